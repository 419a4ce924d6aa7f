"""Text to syntax tree, with errors that say what was expected.

>>> print(parse_term("pay(To, 5)")[0])
pay(To,5)
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken
from platformdirs import user_cache_path

from conation.language.delegation import DelegationBuilder
from conation.language.source import Place, ProgramError, Source
from conation.language.syntax import Node
from conation.logic.errors import ConationError, suggestion
from conation.logic.spelling import spell
from conation.logic.terms import Term, Var
from conation.logic.values import to_term

MAX_NESTING = 1000

_STATEMENTS = """character belief obligation intention desire authority norm worse resource task initiative
    advice strategy autonomy keep actions input say""".split()
_WORDS = """if while for not div mod obliged forbidden permitted never avoid prefer confirm adopt drop change
    use do pareto when unless after until priority value commitment weight by within sanction reward with
    despite because breakable costing fading repeat reusable calendar carry every on from needs missed same hours
    _elif _else _than""".split()
_GAP = r"(\s|\/\/[^\n]*\n|\/\*([^*]|\*(?!\/))*\*\/)*"
_PIECE = r""""([^"\\]|\\.)*"|'([^'\\]|\\.)*'|//.*|/\*[\s\S]*?\*/|\w+"""
_FOREIGN = {"and": "&", "or": "|", "!=": "\\==", "in": ".member(X, List)"}
_SHOWN = {"ATOM": "a name", "VARIABLE": "a variable", "NUMBER": "a number", "PROSE": "a character"}


def _grammar() -> str:
    capitals = "".join(letter for letter in map(chr, range(0x530)) if letter.isupper())
    return "\n".join(
        [
            (Path(__file__).parent / "grammar.lark").read_text(encoding="utf-8"),
            rf"VARIABLE.1: /[_{capitals}]\w*/",
            *(rf"{word.upper()}.2: /{word.lstrip('_')}\b/" for word in _WORDS),
            *(rf"{word.upper()}.2: /{word}\b(?!{_GAP}([(\[.]|:[-:]))/" for word in _STATEMENTS),
        ]
    )


class _Nesting:
    """Refuses brackets that go too deep, before anything is built from them."""

    always_accept = ()

    def __init__(self, builder: DelegationBuilder) -> None:
        self.builder = builder

    def process(self, tokens: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in tokens:
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
            if depth > MAX_NESTING:
                raise self.builder.error(token, f"this is nested more than {MAX_NESTING:,} levels deep")
            yield token


_idle: list[tuple[Lark, DelegationBuilder]] = []
"""The parsers that no thread is using."""


def _new_parser() -> tuple[Lark, DelegationBuilder]:
    """Make a parser. Its tables take a while to work out, so they are kept in the user's cache."""
    tables = user_cache_path("conation") / f"grammar-{sys.implementation.cache_tag}"
    with suppress(OSError):
        tables.parent.mkdir(parents=True, exist_ok=True)
    builder = DelegationBuilder()
    options = {"start": ["program", "query"], "transformer": builder, "postlex": _Nesting(builder)}
    return Lark(_grammar(), parser="lalr", cache=str(tables), **options), builder


def _parse(source: Source, start: str) -> Any:
    try:
        lark, builder = _idle.pop()
    except IndexError:
        lark, builder = _new_parser()
    try:
        builder.begin(source)
        return lark.parse(source.text, start)
    except (UnexpectedToken, UnexpectedCharacters) as error:
        raise _explained(error, source, _expected(error, lark)) from None
    finally:
        _idle.append((lark, builder))


def parse(source: Source) -> list[Node]:
    """The statements of a program."""
    statements: list[Node] = _parse(source, "program")
    return statements


def parse_term(text: str) -> tuple[Term, dict[str, Var]]:
    """A term or a condition, and its variables by name."""
    parsed: tuple[Term, dict[str, Var]] = _parse(Source.of(text, "<text>"), "query")
    return parsed


def filled_in(source: Source, values: Mapping[str, object]) -> Source:
    """The text with values spelt in the place of the variables of those names."""
    pieces, done, unused = [], 0, set(values)
    for token in re.finditer(_PIECE, source.text):
        if token[0] in values:
            pieces += [source.text[done : token.start()], f"({spell(to_term(values[token[0]]))})"]
            done = token.end()
            unused.discard(token[0])
    if unused:
        raise ConationError(f"the text has no variable `{min(unused)}`")
    return Source(source.name, "".join(pieces) + source.text[done:])


def _explained(error: UnexpectedToken | UnexpectedCharacters, source: Source, expected: list[str]) -> ProgramError:
    text = source.text
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = (error.token.end_pos or 0) if isinstance(error, UnexpectedToken) and ended else error.pos_in_stream or 0
    place = Place(source, offset)
    word = "" if ended else re.compile(r"\.?\w+|<-|!=|.", re.DOTALL).findall(text[offset : offset + 40])[0]
    if word in ('"', "'") and not re.compile(rf"{word}.*{word}").match(text, offset):
        return ProgramError(place, f"this quotation is not closed; put {word} before the end of the line")
    if "/*" in text[max(offset - 1, 0) : offset + 2] and "*/" not in text[offset:]:
        return ProgramError(place, "this comment is not closed; end it with */")
    found = "the text ends here" if ended else f"did not expect `{word}` here"
    return ProgramError(place, found + _hint(word, expected, text[:offset]))


def _expected(error: UnexpectedToken | UnexpectedCharacters, lark: Lark) -> list[str]:
    """What could have come next, as a user would write it."""
    names = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    patterns = {terminal.name: terminal.pattern for terminal in lark.terminals}
    words = {word.upper(): word.lstrip("_") for word in _WORDS + _STATEMENTS}
    plain = {name: pattern.value for name, pattern in patterns.items() if pattern.type == "str"} | {
        "DOT": ".",
        "AT_TIME": "at",
    }
    return sorted((words | plain | _SHOWN)[name] for name in names if name in words | plain | _SHOWN)


def _hint(word: str, expected: list[str], before: str) -> str:
    if word and word in "\u201c\u201d\u2018\u2019":
        return '; write quotations with the plain " mark'
    if word in _FOREIGN and "." in expected:
        return f"; write `{_FOREIGN[word]}`"
    if word == "#":
        return "; a comment starts with `//`"
    if word == "-" and before[-1:].isalnum():
        return "; put a name with a dash in single quotes"
    if word.isalpha() and (near := suggestion(word, filter(str.isalpha, expected))):
        return near
    previous = re.findall(r"[\w.]+", before[-60:])[-1:]
    if word.isalpha() and ":-" in expected and previous and (near := suggestion(previous[0], _STATEMENTS)):
        return near
    if re.search(r"[^\s.]\s*\n\s*[+-]?$", before[-200:]) and word in ("!", "?", "@"):
        return "; is a `;` or a `.` missing at the end of the line before?"
    if word.startswith(".") and word[1:] and ";" not in expected and "." in expected:
        return "; put a space after the full stop"
    if "a number" in expected:
        return "; a term is missing"
    closers = [mark for mark in (",", ")", "]", "<-", ";", "}", ".") if mark in expected]
    wanted = [option if option in _SHOWN.values() else f"`{option}`" for option in closers or expected]
    if "+" in expected and "task" in expected:
        return "; a belief, a goal, a plan or another statement should start here"
    return f"; is {', '.join(wanted[:-1])}{' or ' if wanted[1:] else ''}{wanted[-1]} missing?" if wanted else ""
