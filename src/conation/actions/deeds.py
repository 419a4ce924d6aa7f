"""Deeds, and what can be said against one."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from conation.logic.spelling import MASK, spell
from conation.logic.terms import Struct, Term, Terms, Var, bare, is_literal, literal, parts, subterms

UNKNOWN = Struct("[?]")
"""Stands for a value that look-ahead cannot know."""
ABSENT = Struct("absent")
"""Stands for an argument that is left out and has no default. No comparison with it can be judged."""


def is_unknown(*terms: Term) -> bool:
    return UNKNOWN in subterms(*terms)


def filled(term: Term, value: Callable[[], Term]) -> Term:
    """A predicted term with something in the place of each unknown value."""
    if type(term) is not Struct or not is_unknown(term):
        return term
    return value() if term == UNKNOWN else Struct(term.name, tuple([filled(arg, value) for arg in term.args]))


@dataclass(slots=True, unsafe_hash=True)
class Deed:
    """Something that the agent is about to do. The use of a plan is named by its label.

    An adoption is a created agent's taking on of a goal, which only its makers' advice has a say in.
    """

    kind: Literal["action", "goal", "belief", "effect", "plan", "adoption"]
    term: Term
    required: int | None = None
    """For an external action, how many of its arguments a caller must give."""
    masked: Term | None = None
    """If the term holds secrets, the term without them. Only this may be shown or kept."""
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        return self.term.name if type(self.term) is Struct else parts(self.term)[0]

    @property
    def has_result(self) -> bool:
        """Whether it is a call whose last argument waits for what it gives."""
        return isinstance(self.term, Struct) and not self.term.ground

    @property
    def named(self) -> dict[str, Term]:
        """An external call's arguments by name."""
        return {key: value for key, (value,), _ in map(parts, parts(self.term)[2])}

    @property
    def unnamed(self) -> Terms:
        """Its further arguments, without the one for its result."""
        _, args, annots = parts(self.term)
        return tuple([arg for arg in args[len(annots) :] if type(arg) is not Var])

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
        return bare(self.masked or self.term)

    @property
    def public(self) -> Deed:
        """The deed without its secrets."""
        return self if self.masked is None else Deed(self.kind, self.masked, self.required)

    @property
    def by_name(self) -> str:
        """An external call as its user reads it, such as `pay(to="Ada", amount=5)`."""
        public = self.public
        shown = [f"{key}={spell(value)}" for key, value in public.named.items() if value != ABSENT]
        shown += map(spell, public.unnamed)
        return f"{self.name}({', '.join(shown)})" if shown else self.name

    def redacted(self, text: str) -> str:
        """Return a text with the deed's secrets masked, however they are quoted."""
        for secret in self.secrets:
            for form in (spell(secret)[1:-1], repr(secret)[1:-1], json.dumps(secret)[1:-1], secret):
                text = text.replace(form, MASK)
        return text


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
