"""Builds terms and plans as the parser recognises them. Each method is named after a rule of the grammar."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple, cast

from lark import Token

from conation.language.source import Place, ProgramError, Source, unsupported
from conation.language.syntax import (
    Body,
    Derivation,
    Fact,
    If,
    InitialGoal,
    Loop,
    Node,
    Plan,
    Simple,
    Step,
    StepKind,
    is_variable,
)
from conation.logic.arithmetic import CONNECTIVES, OPERATORS, signature
from conation.logic.builtins import is_internal
from conation.logic.rules import Rule
from conation.logic.terms import (
    ANNOTATED,
    FALSE,
    NIL,
    OTHERS,
    TRUE,
    Atom,
    Struct,
    Term,
    Terms,
    Var,
    is_ground,
    is_list,
    is_literal,
    listed,
    literal,
    parts,
    unlisted,
)

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", '"': '"', "'": "'"}
_SIGNS = ("+", "-", "-+", "++", "--")


class Parsed(NamedTuple):
    """A term, and where it starts."""

    term: Term
    start_pos: int


def unquoted(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, match[0])

    return re.sub(r"\\([0-3]?[0-7]{1,2}|.)", escaped, text[1:-1])


class PlanBuilder:
    """The part of the language that is AgentSpeak."""

    def begin(self, source: Source) -> None:
        self.source = source
        self.names: dict[str, Var] = {}

    def place(self, piece: Token | Parsed) -> Place:
        return Place(self.source, piece.start_pos or 0)

    def error(self, piece: Token | Parsed, message: str) -> ProgramError:
        return ProgramError(self.place(piece), message)

    def close(self, first: Token | Parsed, dot: Token) -> str:
        """End a statement, and with it the reach of its variables. Gives its text."""
        self.names = {}
        return self.source.text[first.start_pos : dot.end_pos]

    def program(self, statements: list[Node]) -> list[Node]:
        return statements

    def query(self, children: list[Parsed]) -> tuple[Term, dict[str, Var]]:
        return children[0].term, self.names

    def number(self, children: list[Token]) -> Parsed:
        token = children[0]
        if not math.isfinite(float(token)) or len(token) > 400:
            raise self.error(token, "this number is too large")
        return Parsed(int(token) if token.isdigit() else float(token), token.start_pos or 0)

    def string(self, children: list[Token]) -> Parsed:
        return Parsed(unquoted(children[0]), children[0].start_pos or 0)

    def group(self, children: list[Any]) -> Parsed:
        return Parsed(children[1].term, children[0].start_pos)

    def binary(self, children: list[Any]) -> Parsed:
        left, operator, right = children
        return Parsed(Struct(str(operator), (left.term, right.term)), left.start_pos)

    def unary(self, children: list[Any]) -> Parsed:
        operator, (term, _) = children
        if operator != "not" and isinstance(term, (int, float)):
            return Parsed(-term if operator == "-" else term, operator.start_pos)
        return Parsed(Struct(str(operator), (term,)), operator.start_pos)

    def list_(self, children: list[Any]) -> Parsed:
        bracket, *elements, _, tail = children
        if tail and type(tail.term) is not Var and not is_list(tail.term):
            raise self.error(tail, "the tail of a list must be a variable or a list")
        terms = [element.term for element in elements if element]
        return Parsed(listed(terms, tail.term if tail else NIL), bracket.start_pos)

    def _annots(self, written: Parsed | None) -> Terms:
        annots, tail = unlisted(written.term if written else NIL)
        return (*annots,) if tail == NIL else (*annots, Struct(OTHERS, (tail,)))

    def name(self, children: list[Any]) -> Parsed:
        token, *args, annots = children
        name = unquoted(token) if token[0] == "'" else str(token)
        if name.startswith("[") and (args[0] or annots):
            raise self.error(token, "the name of a structure cannot start with `[`")
        return Parsed(literal(name, tuple([arg.term for arg in args if arg]), self._annots(annots)), token.start_pos)

    def variable(self, children: list[Any]) -> Parsed:
        token, written = children
        var = Var() if token == "_" else self.names.setdefault(str(token), Var(str(token)))
        annots = self._annots(written)
        return Parsed(Struct(ANNOTATED, (var,), annots) if annots else var, token.start_pos)

    def negated(self, children: list[Any]) -> Parsed:
        tilde, (term, _) = children
        if is_variable(term):
            raise unsupported(self.place(tilde), "`~` before a variable")
        name, args, annots = parts(term)
        return Parsed(literal("~" + name, args, annots), tilde.start_pos)

    def named(self, piece: Parsed, what: str) -> Term:
        """A literal that is neither a variable nor an internal action."""
        if is_variable(piece.term):
            raise self.error(piece, f"{what} cannot be a variable; names start with a small letter")
        if is_internal(parts(piece.term)[0]):
            raise self.error(piece, f"{what} cannot be an internal action; is a `.` before it meant to be `;`?")
        return piece.term

    def fact(self, children: list[Any]) -> Node:
        head, dot = children
        self.close(head, dot)
        term = self.named(head, "a belief")
        return Fact(self.place(head), term) if is_ground(term) else Derivation(self.place(head), Rule(term, TRUE))

    def rule(self, children: list[Any]) -> Node:
        head, body, dot = children
        self.close(head, dot)
        return Derivation(self.place(head), Rule(self.named(head, "the head of a rule"), body.term))

    def initial_goal(self, children: list[Any]) -> Node:
        bang, goal, dot = children
        self.close(bang, dot)
        return InitialGoal(self.place(bang), self.named(goal, "an initial goal"))

    def directive(self, children: list[Any]) -> Node:
        raise unsupported(self.place(children[0]), "a directive")

    def annotations(self, children: list[Parsed]) -> Parsed:
        return Parsed(literal("", (), self._annots(children[0])), children[0].start_pos)

    def label(self, children: list[Any]) -> Parsed:
        return Parsed(children[1].term, children[0].start_pos)

    def trigger(self, children: list[Any]) -> tuple[str, Parsed]:
        sign, kind, head = children
        return sign + (kind or ""), Parsed(head.term, sign.start_pos)

    def plan(self, children: list[Any]) -> Node:
        label, (event, head), context, body, dot = children
        first = label or head
        text = self.close(first, dot)
        return Plan(
            self.place(first),
            label and label.term,
            event,
            head.term,
            context.term if context else TRUE,
            body or (),
            text,
        )

    def body(self, steps: list[Step]) -> Body:
        return tuple(
            [step for step in steps if not (isinstance(step, Simple) and step.kind == "do" and step.term == TRUE)]
        )

    def block(self, children: list[Body | None]) -> Body:
        return children[0] or ()

    def step(self, children: list[Parsed]) -> Step:
        term, signs = children[0].term, ""
        while isinstance(term, Struct) and signature(term) in (("+", 1), ("-", 1)):
            signs += term.name
            term = term.args[0]
        is_condition = signature(term) in CONNECTIVES or term == FALSE
        is_name = type(term) is Atom or (type(term) is Struct and is_literal(term))
        if not signs and is_condition:
            return Simple(self.place(children[0]), "test", term)
        if is_condition or signature(term) in OPERATORS or not (is_name or is_variable(term)):
            raise self.error(children[0], "this is not a step; is a `;` missing, or an `X =` before it?")
        if signs and (signs not in _SIGNS or (is_name and is_internal(parts(term)[0]))):
            raise self.error(children[0], f"`{signs}` cannot stand before this")
        return Simple(self.place(children[0]), cast(StepKind, signs or "do"), term)

    def prefixed_step(self, children: list[Any]) -> Step:
        prefix, operand = children
        return Simple(self.place(prefix), cast(StepKind, "+" if prefix == "+<" else str(prefix)), operand.term)

    def if_(self, children: list[Any]) -> Step:
        _, *branches, otherwise = children
        rest: Body = otherwise or ()
        for condition, body in reversed(list(zip(branches[::2], branches[1::2], strict=True))):
            rest = (If(self.place(condition), condition.term, body, rest),)
        return rest[0]

    def loop(self, children: list[Any]) -> Step:
        keyword, condition, body = children
        return Loop(self.place(keyword), "while" if keyword == "while" else "for", condition.term, body)
