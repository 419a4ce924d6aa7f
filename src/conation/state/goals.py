"""Goals that are deliberated on, and the ways to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import Literal, TypeAlias

from conation.language.syntax import Attitude
from conation.logic.terms import TRUE, Struct, Term, Terms, bare, is_a, is_ground
from conation.state.deeds import Objection
from conation.state.table import Row

Amounts: TypeAlias = Mapping[str, Fraction]


@dataclass(frozen=True)
class Way:
    """A plan with one solution of its context, and what look-ahead expects of it."""

    plan: str
    """The plan's hash."""
    name: Term
    bindings: Mapping[str, Term]
    cost: Amounts = field(default_factory=dict)
    """With that of its cheapest lawful sub-ways."""
    own_cost: Amounts = field(default_factory=dict)
    yields: Amounts = field(default_factory=dict)
    penalty: Amounts = field(default_factory=dict)
    quality: Fraction = Fraction(1)
    chance: Fraction = Fraction(1)
    takes: float = 0
    deeds: Terms = ()
    effects: Terms = ()
    objections: tuple[Objection, ...] = ()
    stuck: Term | None = None
    """A sub-goal for which no plan will apply."""
    bonus: Fraction = Fraction(0)
    """What soft advice adds to its worth, or takes away."""
    preference: Fraction = Fraction(0)
    """The weight of `prefer use` advice, which only chooses among a goal's ways."""

    @property
    def is_labelled(self) -> bool:
        """A way with no label is named `plan(Line)`."""
        return not is_a(self.name, "plan", 1)

    @property
    def identity(self) -> Term:
        """What tells it from the other ways to the same goal."""
        named = self.name.args if isinstance(self.name, Struct) and self.is_labelled else ()
        values = named or tuple(self.bindings.values())
        return Struct(self.plan, tuple(filter(is_ground, values)))

    @property
    def walls(self) -> list[Objection]:
        return [objection for objection in self.objections if objection.instance is None]

    @property
    def breaches(self) -> frozenset[int]:
        """The instances of breakable prohibitions that it would break."""
        return frozenset(objection.instance for objection in self.objections if objection.instance)


class GoalState(StrEnum):
    CANDIDATE = "candidate"
    ADOPTED = "adopted"
    SUSPENDED = "suspended"
    ACHIEVED = "achieved"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Restraint(Row):
    """A negative literal that a motive added and no plan achieves. No way with the opposite effect is chosen."""

    term: Term
    reason: str
    region: int | None

    def groups(self) -> Iterable[Term]:
        return self.term, Struct("[region]", () if self.region is None else (self.region,))


@dataclass(frozen=True)
class GoalRow(Row):
    term: Term
    origin: Literal["task", "motive", "initiative"]
    attitude: Attitude = Attitude.DESIRE
    priority: float = 0
    value: Fraction = Fraction(1)
    commitment: Fraction = Fraction(0)
    created: float = 0
    deadline: float | None = None
    fading: bool = False
    repeat: bool = False
    when: Term = TRUE
    until: Term | None = None
    key: str | None = None
    duty: int = 0
    """The newest instance of an obligation that it serves."""
    raised_by: tuple[tuple[Term, Term], ...] = ()
    """The motives behind it, each with its `when`. Once it is achieved, those that it still satisfies."""

    state: GoalState = GoalState.CANDIDATE
    ended: float | None = None
    way: Way | None = None
    reservation: int | None = None
    intention: int | None = None
    counts_on: tuple[int, ...] = ()
    """The initiatives that must succeed before it begins."""
    progress: Fraction = Fraction(0)
    tried: Terms = ()
    """The ways that have failed."""
    counted_on: Terms = ()
    """The initiatives that have had their turn for it."""
    changed: bool = False
    doubt: str = ""
    """Why the user should be asked before it is adopted."""
    waiting: str = ""
    """The last reason given for not adopting it."""
    finishing: bool = False
    """Whether its own way has achieved it or ended its norm, and so runs to its end."""
    region: int | None = None
    """The region of the rules that raised it."""
    dormant: bool = False
    """Whether it has no usable way, and is left out of deliberation until what that rested on changes."""
    ties: Terms = ()
    """While it is under way and rests, the atoms and regions through which something may come to bear on it."""
    believed: bool = False
    unpaid: bool = False
    """Whether it is paused because it cannot be paid for."""

    @property
    def is_open(self) -> bool:
        return self.state in (GoalState.CANDIDATE, GoalState.ADOPTED, GoalState.SUSPENDED)

    def groups(self) -> Iterable[Term]:
        yield from ("all", self.state.value, Struct("term", (bare(self.term),)))
        if self.state is GoalState.CANDIDATE and not self.dormant:
            yield from ("weighed", f"weighed {self.origin}")
        if self.state is GoalState.CANDIDATE and self.region is not None:
            yield Struct("region", (self.region,))
        if self.state is GoalState.ADOPTED:
            yield from (Struct("tied", (tie,)) for tie in dict.fromkeys(self.ties)) if self.ties else ("wakeful",)
        if self.is_open:
            yield Struct("initiative" if self.origin == "initiative" else "open", (bare(self.term),))
        if self.state is GoalState.ACHIEVED and self.raised_by:
            yield Struct("satisfied", (bare(self.term),))
        if self.key is not None:
            yield Struct("key", (self.key,))
