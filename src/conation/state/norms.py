"""The norms and advice in force, and the instances of the norms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from conation.language.syntax import Advice, Modality, Norm, name_of
from conation.logic.terms import Struct, Term, bare
from conation.state.table import Row


@dataclass(frozen=True)
class Enacted(Row):
    """A norm in force: an entry of the paper's abstract norm base."""

    norm: Norm
    issuer: str
    rank: int
    """0 for the program and its user, then 1, 2, ... down the list of authorities."""
    lifts: tuple[str, ...] = ()
    """For a permission, the prohibitions that it is an exception to."""

    def groups(self) -> Iterable[Term]:
        norm = self.norm
        return Struct("named", (norm.name,)), Struct(norm.modality.value, (name_of(norm.content),))


class NormState(StrEnum):
    ACTIVE = "active"
    FULFILLED = "fulfilled"
    VIOLATED = "violated"
    LAPSED = "lapsed"


@dataclass(frozen=True)
class Instance(Row):
    """A norm that has begun to bind: an entry of the paper's norm instance base."""

    enacted: int
    name: str
    modality: Modality
    content: Term
    bindings: Mapping[str, Term]
    deadline: float | None = None
    state: NormState = NormState.ACTIVE
    broken: bool = False
    raised: bool = False
    """Whether an obligation has been given its goal."""
    doubt: str = ""
    """For a prohibition that applies because its conditions cannot be judged, why they cannot."""
    standing: bool = True
    """Whether the condition that began it has held ever since, so that it cannot begin another."""

    def groups(self) -> Iterable[Term]:
        yield "all"
        if self.state is NormState.ACTIVE:
            yield from (self.modality.value, Struct("active", (self.enacted,)))
            if self.modality is Modality.OBLIGED:
                yield Struct("owed", (bare(self.content),))
                yield from ["unraised"] * (not self.raised)
        if self.standing:
            yield Struct("standing", (self.enacted,))
            yield occasion(self.enacted, self.bindings)


def occasion(enacted: int, bindings: Mapping[str, Term]) -> Term:
    """The group of the instance that a norm has for these bindings."""
    return Struct("occasion", (enacted, *(Struct(name, (value,)) for name, value in bindings.items())))


@dataclass(frozen=True)
class Given(Row):
    """A piece of advice in force."""

    advice: Advice
    issuer: str
    rank: int

    def groups(self) -> Iterable[Term]:
        advice = self.advice
        subject = Struct(advice.move, (name_of(advice.pattern),)) if advice.move in ("use", "do") else "goals"
        return Struct("named", (advice.name,)), subject
