"""Goals that are deliberated on, and the ways to them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Literal, TypeAlias

from conation.actions.deeds import Objection, filled
from conation.actions.wording import Wording
from conation.language.quantities import SECONDS, local
from conation.language.syntax import Attitude
from conation.logic.decimals import Exact
from conation.logic.terms import TRUE, Struct, Term, Terms, atom_of, bare, is_a, is_ground, parts
from conation.state.chronicle import ENDED, Filings, Lasting
from conation.state.table import Keys, Row, frozen

Amounts: TypeAlias = Mapping[str, Exact]
RECENT = 7 * SECONDS["day"]
"""How long after it was achieved a task is too soon to repeat unasked."""


@dataclass(frozen=True)
class Slot:
    """A stretch of one calendar."""

    calendar: str
    start: float
    end: float


@dataclass(frozen=True)
class Window:
    """The times between which a way's bookings must fit, while their start is still to be chosen."""

    variable: str
    opens: float
    closes: float
    lengths: Mapping[str, float]
    """For each calendar."""

    def slots(self, start: float) -> list[Slot]:
        return [Slot(calendar, start, start + length) for calendar, length in self.lengths.items()]

    @property
    def last_start(self) -> float:
        return self.closes - max(self.lengths.values())


@frozen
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
    quality: Exact = 1
    chance: Exact = 1
    takes: float = 0
    deeds: Terms = ()
    effects: Terms = ()
    objections: tuple[Objection, ...] = ()
    stuck: Term | None = None
    """A sub-goal for which no plan will apply."""
    bonus: Exact = 0
    """What soft advice adds to its worth or takes away, less its price."""
    preference: Exact = 0
    """The weight of `prefer use` advice, which only chooses among a goal's ways."""
    slots: tuple[Slot, ...] = ()
    window: Window | None = None
    unplaced: Term | None = None
    """If its start was chosen, the identity that it shares with every other choice of start."""
    price: Exact = 0
    """What the prohibitions that it would break take from its worth."""

    def at(self, start: float, zone: tzinfo) -> Way:
        """The way with its start chosen."""
        assert self.window is not None
        spelt = local(start, zone).isoformat()
        return replace(
            self,
            name=filled(self.name, lambda: spelt),
            bindings={**self.bindings, self.window.variable: spelt},
            slots=(*self.slots, *self.window.slots(start)),
            window=None,
            unplaced=self.identity,
        )

    @property
    def stretches(self) -> list[Slot]:
        """What it books, or might."""
        window = self.window
        return (
            [*self.slots, *(Slot(c, window.opens, window.closes) for c in window.lengths)] if window else [*self.slots]
        )

    @property
    def is_labelled(self) -> bool:
        """A way with no label is named `plan(Line)`."""
        return not is_a(self.name, "plan", 1)

    @property
    def identity(self) -> Term:
        """What tells it from the other ways to the same goal."""
        named = self.name.args if isinstance(self.name, Struct) and self.is_labelled else ()
        values = named or tuple(self.bindings.values())
        return self.unplaced or Struct(self.plan, tuple(filter(is_ground, values)))

    @cached_property
    def merits(self) -> Hashable:
        """It is equal for two ways that need no resources, and of which commitment makes the same."""
        against = repr(self.objections) if self.breaches else bool(self.objections)
        figures = self.quality, self.chance, self.bonus, self.preference, self.takes
        return f"{self.plan} {self.name} {figures} {self.effects} {self.stuck} {against}"

    def wall(self, words: Wording) -> str:
        """Return the first wall that it meets, in words; or nothing. Agents that share a way share their words."""
        if (said := vars(self).get("_wall")) is None:
            said = vars(self)["_wall"] = next((wall.told(words) for wall in self.walls), "")
        return said

    @property
    def walls(self) -> list[Objection]:
        return [objection for objection in self.objections if objection.instance is None]

    @property
    def breaches(self) -> frozenset[int]:
        """The instances of breakable prohibitions that it would break."""
        return frozenset([objection.instance for objection in self.objections if objection.instance])

    @property
    def dilemmas(self) -> frozenset[int]:
        """Those of them that have no price, so that only a dilemma can let it."""
        return frozenset([one.instance for one in self.objections if one.instance and one.price is None])


class GoalState(StrEnum):
    CANDIDATE = "candidate"
    ADOPTED = "adopted"
    SUSPENDED = "suspended"
    ACHIEVED = "achieved"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


OPEN = frozenset({GoalState.CANDIDATE, GoalState.ADOPTED, GoalState.SUSPENDED})


@frozen
class Restraint(Row):
    """A negative literal that a motive added and no plan achieves. No way with the opposite effect is chosen."""

    term: Term
    reason: str
    region: int | None

    def groups(self) -> Keys:
        return self.term, Struct("[region]", () if self.region is None else (self.region,))


SPARE = Struct("spare", (0,))
"""The obstacle of a goal whose obligation another is to meet."""
EDITED = Struct("[edited]")
"""Stands for a motive that an upgrade has changed or removed, among those that an achieved goal satisfies."""


@lru_cache(1024)
def by_term(term: Term) -> Struct:
    """The group of the goals for a term, ended or not. One object is quicker to look up than its equals."""
    return Struct("term", (term,))


def done(term: Term, start: float) -> Struct:
    """What the archive files the tasks that are done for a term under: those for one time, or with 0 all."""
    return Struct("done", (term, start))


@frozen
class GoalRow(Lasting):
    term: Term
    origin: Literal["task", "motive", "initiative"]
    attitude: Attitude = Attitude.DESIRE
    priority: float = 0
    value: Exact = 1
    commitment: Exact = 0
    created: float = 0
    deadline: float | None = None
    fading: bool = False
    when: Term = TRUE
    until: Term | None = None
    key: str | None = None
    delegator: str = ""
    """The agent that gave it, and hears how it goes."""
    ticket: Term = ""
    """The id of that agent's message, if a plan of it waits for the outcome."""
    start: float = 0
    """It is not taken on before this time."""
    schedule: int = 0
    """The schedule of which it is an occurrence."""
    needs: Terms = ()
    awaits: Terms = ()
    """Until it has begun, the goals that it needs and that have not been achieved since it was given."""
    duty: int = 0
    """The newest instance of an obligation that it serves."""
    raised_by: tuple[tuple[Term, Term], ...] = ()
    """The motives behind it, each with its `when`. Once it has ended, those that do not raise it again."""

    state: GoalState = GoalState.CANDIDATE
    ended: float | None = None
    way: Way | None = None
    reservation: int | None = None
    intention: int | None = None
    counts_on: tuple[int, ...] = ()
    """The initiatives that must succeed before it begins."""
    progress: Exact = 0
    tried: Terms = ()
    """The ways that have failed."""
    counted_on: Terms = ()
    """The initiatives that have had their turn for it."""
    changed: bool = False
    doubt: str = ""
    """Why the user should be asked before it is adopted."""
    waiting: str = ""
    """The last reason given for not adopting it."""
    obstacles: Terms = ()
    """What the user could remove of that: `lacks(Resource, Amount)`, `rival(Id)` and `rule(Name)`."""
    finishing: bool = False
    """Whether its own way has achieved it or ended its norm, and so runs to its end."""
    region: int | None = None
    """The region of the rules that raised it."""
    dormant: bool = False
    """Whether it has no usable way, and is left out of deliberation until what that rested on changes."""
    ties: Terms = ()
    """The atoms, regions, resources and advice through which it bears on other goals."""
    rest: Literal["", "content", "wanting", "queued"] = ""
    """Why deliberation leaves it out: it has its best way, or the best that others leave to it, or is far behind."""
    queue: Term | None = None
    """What it has in common with the goals that could take its place."""
    due: float | None = None
    """In a queue, the earliest of its own deadline and its duties'."""
    believed: bool = False
    has_acted: bool = False
    """Whether a way that it has left had acted."""
    unpaid: bool = False
    """Whether it is paused because it cannot be paid for."""

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def is_done(self) -> bool:
        """Whether to give it again might do something twice."""
        return self.state == "achieved" or (self.state == "cancelled" and self.has_acted)

    @property
    def has_begun(self) -> bool:
        """Whether a way to it is being carried out."""
        return self.way is not None and self.intention is not None

    @cached_property
    def _by_term(self) -> Struct:
        """It stays the same through every change to the row."""
        return by_term(bare(self.term))

    def _links(self) -> Keys:
        keys: Keys = ("awaiting", *zip(repeat("awaits"), self.awaits)) if self.awaits else ()
        keys += (("schedule", self.schedule),) if self.schedule else ()
        return (*keys, ("ticket", f"{self.delegator} {self.ticket}")) if self.ticket else keys

    def groups(self) -> Keys:
        state, named = self.state, self._by_term
        keys: Keys = ("all", named)
        if state in OPEN:
            keys += ("open", state) if self.origin == "initiative" else ("open", state, ("open", named.args[0]))
            if state == "candidate" and self.region is not None:
                keys += (("region", self.region),)
            if state == "suspended" and self.way is not None:
                keys += tuple([("suspended", atom_of(term)) for term in (named.args[0], *self.way.effects)])
            if self.awaits or self.schedule or self.ticket:
                keys += self._links()
            if self.queue is not None and state == "candidate" and self.rest != "queued":
                keys += (("front", self.queue),)
            if self.rest:
                keys += "resting", *zip(repeat(self.rest), self.ties)
                keys += (self.rest,) * (self.rest != "content")
                if any(is_a(term, "lacks", 2) for term in self.obstacles):
                    keys += tuple([("fits without", parts(t)[1][0]) for t in self.obstacles if is_a(t, "rival", 1)])
            elif state == "adopted":
                keys += ("wakeful",)
            elif state == "candidate" and not self.dormant:
                keys += "weighed", f"weighed {self.origin}"
        else:
            keys += (("satisfied", named.args[0]),) if self.raised_by else ()
            keys += (("achieved", parts(self.term)[0]),) if state == "achieved" else ()
        return keys if self.key is None else (*keys, ("key", self.key))

    @property
    def last_time(self) -> float:
        """When it ended, or when the last of its bookings does."""
        return max([self.ended or 0, *(slot.end for slot in (self.way.slots if self.way else ()))])

    def filings(self) -> Filings:
        if self.is_open:
            return []
        filings: Filings = [(self._by_term, 0), *([] if self.key is None else [(("key", self.key), 0)])]
        if self.state == "achieved":
            filings += [("achieved", self.last_time), (("achieved", parts(self.term)[0]), self.last_time)]
        if self.is_done and self.origin == "task":
            filings += [(done(bare(self.term), start), self.ended or 0) for start in {0, self.start}]
        return filings if self.origin == "task" and self.key is not None else [*filings, (ENDED, self.last_time)]
