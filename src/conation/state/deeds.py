"""Deeds, what can be said against one, and the record of those that were done."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from conation.logic.terms import Struct, Term, Var, bare, is_literal, literal, parts, subterms
from conation.state.table import Row

UNKNOWN = Struct("[?]")
"""Stands for a value that look-ahead cannot know."""


def is_unknown(*terms: Term) -> bool:
    return any(part is UNKNOWN or part == UNKNOWN for part in subterms(*terms) if type(part) is Struct)


def as_pattern(term: Term) -> Term:
    """A predicted deed with a variable for each unknown value, so that it matches the real one."""
    if type(term) is not Struct or not is_unknown(term):
        return term
    return Var() if term == UNKNOWN else Struct(term.name, tuple(map(as_pattern, term.args)))


@dataclass(frozen=True, slots=True)
class Deed:
    """Something that the agent is about to do. The use of a plan is named by its label."""

    kind: Literal["action", "goal", "belief", "effect", "plan"]
    term: Term
    required: int | None = None
    """For an external action, how many of its arguments a caller must give."""

    @property
    def name(self) -> str:
        return parts(self.term)[0]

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

    def __str__(self) -> str:
        if self.force == "confirm":
            return f"advice {self.name} asks for confirmation of {self.deed}"
        doubt = f" (its condition cannot be judged: {self.doubt})" if self.doubt else ""
        return f"{'norm' if self.force == 'norm' else 'advice'} {self.name} forbids {self.deed}{doubt}"


@dataclass(frozen=True)
class Done(Row):
    """An action that the gate let through."""

    deed: Deed
    time: float

    def groups(self) -> Iterable[Term]:
        return (self.deed.name,)
