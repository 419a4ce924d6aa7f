"""Deeds, what can be said against one, and the record of those that were done."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from conation.logic.terms import Struct, Term, Terms, bare, is_literal, literal, parts, subterms
from conation.state.table import Keys, Row, frozen

UNKNOWN = Struct("[?]")
"""Stands for a value that look-ahead cannot know."""


def is_unknown(*terms: Term) -> bool:
    return UNKNOWN in subterms(*terms)


def filled(term: Term, value: Callable[[], Term]) -> Term:
    """A predicted term with something in the place of each unknown value."""
    if type(term) is not Struct or not is_unknown(term):
        return term
    return value() if term == UNKNOWN else Struct(term.name, tuple([filled(arg, value) for arg in term.args]))


@frozen
class Deed:
    """Something that the agent is about to do. The use of a plan is named by its label."""

    kind: Literal["action", "goal", "belief", "effect", "plan"]
    term: Term
    required: int | None = None
    """For an external action, how many of its arguments a caller must give."""

    @property
    def name(self) -> str:
        return self.term.name if type(self.term) is Struct else parts(self.term)[0]

    def seen_by(self, pattern: Term) -> Term:
        """The term in the pattern's shape: an action may be matched by name, or without its defaults."""
        if self.required is None or not is_literal(pattern):
            return self.term
        name, args, annots = parts(self.term)
        _, wanted, named = parts(pattern)
        fits = len(wanted) >= self.required or (named and not wanted)
        return literal(name, args[: len(wanted)], annots) if fits else self.term

    @property
    def shown(self) -> Term:
        return bare(self.term)


@dataclass(frozen=True, slots=True)
class Objection:
    """A norm or a piece of advice that stands against a deed."""

    force: Literal["norm", "never", "confirm"]
    name: str
    deed: Term
    instance: int | None = None
    """The prohibition's instance, if it may be broken."""
    lasting: bool = True
    """Whether it holds whatever is believed, and whenever the deed is done."""
    doubt: str = ""
    """Why its condition could not be judged, if that is why it applies."""
    clauses: str = ""
    """Its conditions, as they are written."""

    def __str__(self) -> str:
        if self.force == "confirm":
            return f"advice {self.name} asks for confirmation of {self.deed}"
        clauses = f" {self.clauses}" if self.clauses else ""
        doubt = f" (which cannot be judged: {self.doubt})" if self.doubt else ""
        return f"{'norm' if self.force == 'norm' else 'advice'} {self.name} forbids {self.deed}{clauses}{doubt}"


@frozen
class Done(Row):
    """An action that the gate let through."""

    deed: Deed
    time: float
    result: Term | None = None

    def groups(self) -> Keys:
        return "_", *marks(self.deed.term)

    def seen_by(self, pattern: Term) -> Term:
        """The deed in a pattern's shape, with its result once that is known."""
        if self.result is None:
            return self.deed.seen_by(pattern)
        name, args, annots = parts(self.deed.term)
        term = literal(name, (*args[:-1], self.result), (*annots, Struct("result", (self.result,))))
        return Deed("action", term, self.deed.required).seen_by(pattern)


def marks(term: Term, result: int | None = None) -> list[Term]:
    """The groups of the history that a deed is in: its name, and that with each simple argument but its result."""
    name, args, annots = parts(term)
    named = [(a.name, a.args[0]) for a in annots if isinstance(a, Struct) and len(a.args) == 1 and a.name != "result"]
    pairs = [*(pair for pair in enumerate(args) if pair[0] != result), *named]
    return [name, *(Struct(f"{name} {key}", (value,)) for key, value in pairs if isinstance(value, (str, int, float)))]


@frozen
class Episode(Row):
    """What someone was seen to do in some circumstances, and whether a sanction followed."""

    deeds: Terms
    circumstances: Terms
    is_sanctioned: bool
