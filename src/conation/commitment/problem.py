"""Commitment as a problem: pick one choice for each candidate, within linear limits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from conation.actions.deeds import Objection
from conation.actions.wording import EXACT, Wording
from conation.logic.decimals import Exact
from conation.logic.groups import components
from conation.logic.scope import View
from conation.logic.terms import Struct, Term, Terms, bare
from conation.state.goals import Amounts, GoalRow, Way
from conation.state.ledger import total

Level: TypeAlias = tuple[int, float]
"""Minus the tier, and the priority: higher comes first."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """An open goal, and all that deliberation needs to know of it."""

    goal: GoalRow
    level: Level
    value: Exact
    view: View
    """In which advice about it is judged."""
    ways: tuple[Way, ...] = ()
    """Those that are applicable, lawful and in time, other than the one that it has."""
    enabled: tuple[tuple[Way, Way], ...] = ()
    """More ways, each with the way of an initiative whose effects would make it applicable."""
    held: Amounts = field(default_factory=dict)
    loss: Amounts = field(default_factory=dict)
    """What leaving its present way takes for good."""
    begun: bool = False
    acted: bool = False
    displaced: str = ""
    """Why it has lost its place to a motive or in a dilemma, if it is adopted and has."""
    needs: tuple[GoalRow, ...] = ()
    """The open goals without which it cannot have a way."""
    deferred: Container[str] = ()
    """The reusable resources that it takes only when its turn comes."""
    against: Callable[[Way], Objection | None] | None = None
    """What a rule has against one of its ways, now that a start has been chosen for that."""
    words: Wording = EXACT

    @property
    def every_way(self) -> list[Way]:
        return [*filter(None, (self.goal.way,)), *self.ways, *(way for way, _ in self.enabled)]


@dataclass(eq=False)
class Choice:
    """One thing that can be done about a candidate. A `note` stands for soft advice about two goals."""

    candidate: Candidate
    kind: Literal["wait", "keep", "adopt", "drop", "change", "note"]
    way: Way | None = None
    counts_on: tuple[Choice, ...] = ()
    advised: Exact = 0
    avoided_by: str = ""
    forbidden_by: str = ""
    """The `never` advice that rules it out."""
    asks: str = ""
    """Why the user must agree to it first."""
    confirmed: bool = False
    """Whether it is `confirm` advice that asks."""
    cause: str = ""
    """The achieved goal for which advice forbids it, as the rest of a sentence."""

    @property
    def goal(self) -> GoalRow:
        return self.candidate.goal

    @property
    def term(self) -> Term:
        return bare(self.goal.term)

    @property
    def words(self) -> Wording:
        return self.candidate.words

    @property
    def said(self) -> str:
        """Its goal in words."""
        return self.words(self.term)

    @property
    def is_move(self) -> bool:
        return self.kind in ("adopt", "drop", "change")

    @property
    def subject(self) -> Term:
        """What stands for its goal in a move. An initiative has no number until it is adopted."""
        return self.goal.term if self.goal.origin == "initiative" else self.goal.id

    @property
    def move(self) -> Term:
        """Its name in a question, which is the same in every deliberation."""
        way = (self.way.identity, *(slot.start for slot in self.way.slots)) if self.way else ()
        return Struct(self.kind, (self.subject, *way))

    @property
    def adopts(self) -> bool:
        """Whether it leaves a goal, other than an initiative, with a way."""
        return self.way is not None and self.goal.origin != "initiative"

    @property
    def literals(self) -> Terms:
        """What it makes true."""
        return (self.term, *self.way.effects) if self.way else ()

    @property
    def chance(self) -> Exact:
        chance = self.way.chance if self.way else 0
        for initiative in set(self.chain) if self.counts_on else ():
            chance *= initiative.way.chance if initiative.way else 0
        return chance

    @property
    def worth(self) -> Exact:
        """Value times quality times chance, less lost commitment, with soft advice."""
        if self.way is None:
            return self.advised - (self.goal.commitment if self.kind == "drop" else 0)
        expected, advised = self.candidate.value * self.chance * self.way.quality, self.way.bonus + self.advised
        return expected + advised if advised else expected

    @property
    def awaited(self) -> set[str]:
        """The resources that the initiatives which it counts on yield."""
        return {name for other in self.counts_on if other.way for name in other.way.yields}

    @property
    def chain(self) -> list[Choice]:
        """The initiatives that it counts on, and those that they do."""
        return [link for other in self.counts_on for link in (other, *other.chain)]

    def uses(self, at_once: bool = False) -> Amounts:
        """What it takes of each resource; or takes at once, before the initiatives that it counts on yield."""
        candidate, cost = self.candidate, self.way.cost if self.way else {}
        if self.kind == "keep" and candidate.begun:
            return candidate.held
        deferred = self.awaited if at_once and self.counts_on else ()
        if deferred or candidate.deferred:
            held = candidate.held if self.kind == "keep" else {}
            cost = {
                name: held.get(name, 0) if name in deferred or name in candidate.deferred else n
                for name, n in cost.items()
            }
        return total(candidate.loss, cost) if candidate.loss and self.kind in ("drop", "change") else cost


Group: TypeAlias = Sequence[Choice]
"""The choices of which exactly one is taken. The first is to leave things as they are."""
Selection: TypeAlias = Sequence[Choice]
"""A state: one choice from each group."""
Objective: TypeAlias = Callable[[Choice], Exact]


@dataclass(frozen=True, eq=False)
class Limit:
    """The weights of the choices that are taken may add up to the bound at most."""

    weights: Mapping[Choice, Exact]
    bound: Exact
    resource: str = ""
    reason: str = ""
    """Unless it is that an amount runs out."""
    advice: str = ""

    def excess(self, chosen: Iterable[Choice]) -> Exact:
        return sum(self.weights.get(choice, 0) for choice in chosen) - self.bound


def not_together(groups: Sequence[Collection[Choice]], reason: str, advice: str = "") -> Limit:
    """Rule out taking a choice from every one of these sets, each of which is about one candidate."""
    return Limit({choice: 1 for group in groups for choice in group}, len(groups) - 1, reason=reason, advice=advice)


@dataclass(frozen=True)
class Problem:
    groups: Sequence[Group]
    limits: Sequence[Limit]

    def is_feasible(self, selection: Selection) -> bool:
        return not any(self.broken(selection))

    def broken(self, selection: Selection) -> Iterator[Limit]:
        chosen = set(selection)
        for limit in self.limits:
            if limit.excess(chosen if len(chosen) < len(limit.weights) else chosen.intersection(limit.weights)) > 0:
                yield limit

    def only(self, allowed: Callable[[Choice], object]) -> Problem:
        return Problem([[choice for choice in group if allowed(choice)] for group in self.groups], self.limits)

    def spans(self) -> Iterator[tuple[Limit, dict[int, tuple[Exact, Exact]]]]:
        """For each limit, the least and the most that each group it touches can add to it."""
        position = {choice: at for at, group in enumerate(self.groups) for choice in group} if self.limits else {}
        for limit in self.limits:
            weights: dict[int, list[Exact]] = {}
            for choice, weight in limit.weights.items():
                if (at := position.get(choice)) is not None:
                    weights.setdefault(at, []).append(weight)
            for at, values in weights.items():
                if len(values) < len(self.groups[at]):
                    values.append(0)
                values.sort()
            yield limit, {at: (values[0], values[-1]) for at, values in weights.items()}

    def pruned(self, passes: int = 10) -> Problem:
        """Without the choices that break a limit whatever else is chosen, as far as so many passes show."""
        hopeless: set[Choice] = set()
        for limit, spans in self.spans():
            slack = limit.bound - sum(least for least, _ in spans.values())
            for at, (least, most) in spans.items():
                if most - least > slack:
                    hopeless.update(c for c in self.groups[at] if limit.weights.get(c, 0) - least > slack)
        return self.only(lambda choice: choice not in hopeless).pruned(passes - 1) if hopeless and passes else self

    def parts(self) -> list[Problem]:
        """Problems that share no limit which could bind."""
        binding: dict[int, list[Limit]] = {at: [] for at in range(len(self.groups))}
        for limit, spans in self.spans():
            if sum(most for _, most in spans.values()) > limit.bound:
                for at in spans:
                    binding[at].append(limit)
        return [
            Problem([self.groups[at] for at in part], list({limit: None for at in part for limit in binding[at]}))
            for part in components(list(binding), binding.__getitem__)
        ]


def score(selection: Selection, aims: Sequence[Objective]) -> list[Exact]:
    return [sum(map(aim, selection)) for aim in aims]


def at_least(aim: Objective, figure: Exact, groups: Sequence[Group]) -> Limit:
    return Limit({choice: -gain for group in groups for choice in group if (gain := aim(choice))}, -figure)
