"""Jason's `.mas2j` project files: their agents, with counts, initial beliefs and goals."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from conation.language.parser import parse_term
from conation.language.program import Program
from conation.language.source import Place, ProgramError, Source
from conation.logic.terms import items

_GRAMMAR = r"""
    start: "MAS" WORD "{" _section* "}"
    _section: "infrastructure" ":" infrastructure | "environment" ":" environment | "executionControl" ":" java _at?
            | "agents" ":" agent+ | "directives" ":" (WORD "=" java ";")+
            | "classpath" ":" (STRING ";")* | "aslSourcePath" ":" folder+
    infrastructure: WORD _arguments?
    environment: WORD _arguments? _at?
    folder: STRING ";"
    agent: WORD [WORD | STRING] (_options | _class | count | _at)* ";"
    _options: "[" (option ("," option)*)? "]"
    option: WORD "=" (WORD | STRING)
    _class: ("agentArchClass" | "agentClass" | "beliefBaseClass") java
    java: WORD _arguments?
    count: "#" WORD
    _at: "at" host
    host: STRING
    _arguments: "(" arguments ")" | "[" arguments "]"
    arguments: (WORD | STRING | "," | "=" | _arguments)*
    WORD: /[\w.$-]([\w.$-]|\/(?![\/*]))*/
    STRING: /"([^"\\]|\\.)*"/
    %ignore /\s+/ | /\/\/[^\n]*/ | /\/\*[\s\S]*?\*\//
"""


@dataclass(frozen=True)
class Member:
    name: str
    program: Program
    count: int
    beliefs: list[str]
    goals: list[str]


def members(path: str | PathLike[str], has_environment: bool) -> list[Member]:
    source = Source.read(path)

    def error(token: Token, message: str) -> ProgramError:
        return ProgramError(Place(source, token.start_pos or 0), message)

    try:
        tree = Lark(_GRAMMAR, parser="lalr").parse(source.text)
    except UnexpectedInput as mistake:
        at = len(source.text.rstrip()) if getattr(mistake, "token", None) == "" else mistake.pos_in_stream or 0
        raise ProgramError(Place(source, at), "this is not how a .mas2j file goes on; is `;` or `}` missing?") from None
    for name in _firsts(tree, "java"):
        raise error(name, f"`{name}` is a Java class, which conation cannot run; take it out")
    for name in () if has_environment else _firsts(tree, "environment"):
        how = "write it as a `conation.Environment` in a Python file, and name that with --environment"
        raise error(name, f"the environment `{name}` is a Java class, which conation cannot run; {how}")
    folders = [
        Path(path).parent / folder
        for folder in (".", *(name[1:-1].replace("\\", "/") for name in _firsts(tree, "folder")))
    ]
    found = []
    for agent in tree.find_data("agent"):
        (name, *_) = _firsts(agent, "agent")
        file = str(agent.children[1] or f"{name}.asl").strip('"')
        paths = [folder / each for folder in folders for each in (file, f"{file}.asl") if (folder / each).is_file()]
        if not paths:
            raise error(name, f"there is no file {file} in {' or '.join(map(str, folders))}")
        count: Any = next(iter(_firsts(agent, "count")), "1")
        if not (count.isdecimal() and int(count)):
            raise error(count, "the number of agents must be 1 or more")
        options: dict[Any, Any] = {one.children[0]: one.children[1] for one in agent.find_data("option")}
        for word in options.keys() & {"belief", "goal"}:
            raise error(options[word], f"there is no option `{word}`; did you mean `{word}s`?")
        beliefs, goals = (_literals(options.get(word), source) for word in ("beliefs", "goals"))
        found.append(Member(str(name), Program.load(paths[0]), int(count), beliefs, goals))
    return found


def _firsts(tree: Tree[Any], kind: str) -> list[Any]:
    return [node.children[0] for node in tree.find_data(kind)]


def _literals(written: Token | None, source: Source) -> list[str]:
    if written is None:
        return []
    text = written[1:-1].replace('\\"', '"') if written.type == "STRING" else written
    try:
        return [str(term) for term in items(parse_term(f"[{text}]")[0])]
    except ProgramError as error:
        raise ProgramError(Place(source, written.start_pos or 0), error.message) from None
