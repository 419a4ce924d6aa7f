"""Commitment's decisions, in plain words."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from datetime import tzinfo
from operator import itemgetter
from typing import NamedTuple

from conation.actions.wording import Wording
from conation.commitment.decision import Decision
from conation.commitment.problem import Choice, Group, Limit
from conation.language.prose import listing
from conation.language.quantities import plain, spell_time
from conation.logic.decimals import Exact
from conation.logic.terms import Struct, Terms


def by(choice: Choice, zone: tzinfo) -> str:
    """How a sentence names a choice's way, and its bookings. One with no label goes unnamed."""
    if (way := choice.way) is None:
        return ""
    times = listing({spell_time(slot.start, zone): None for slot in way.slots})
    return (f" by way of {choice.words(way.name)}" if way.is_labelled else "") + (f" at {times}" if times else "")


def norms(words: Wording, names: Collection[str]) -> str:
    """Return some norms, as in `norm a and b`."""
    return (
        listing(words.named("norm", name) for name in names)
        if any(map(words.has_saying, names))
        else f"norm {listing(names)}"
    )


def worth(choice: Choice) -> str:
    """Return the sum for a way that would break a norm at a price."""
    price = choice.way.price if choice.way else 0
    return f"that is worth {plain(choice.worth + price)} less {plain(price)}, which is {plain(choice.worth)}"


def breaking(choice: Choice) -> str:
    """Return that sum, with the names of the norms."""
    names = {one.name: None for one in (choice.way.objections if choice.way else ()) if one.price}
    return worth(choice).replace("that", f"breaking {norms(choice.words, names)}", 1)


class Obstacle(NamedTuple):
    """Why a goal waits: in words, and as `GoalRow.obstacles` has it."""

    text: str
    terms: Terms = ()


class Reasons:
    """Says what a decision does, and what stands in the way of each goal that it leaves waiting."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        self.chosen = {choice.candidate: choice for choice in decision.selection if choice.kind != "note"}
        self.groups = {group[0].candidate: group for group in decision.problem.groups if group[0].kind != "note"}
        self.asked = {c.candidate for proposal in decision.pending for moves in proposal.options for c in moves}
        taken = set(decision.selection)
        self.limits: dict[Choice, list[Limit]] = {}
        self.taking: dict[Limit, list[Choice]] = {}
        for limit in decision.problem.limits:
            self.taking[limit] = [choice for choice in limit.weights if choice in taken]
            for choice in limit.weights:
                self.limits.setdefault(choice, []).append(limit)
        self._rivals: dict[Limit, list[tuple[Exact, Choice]]] = {}
        self.room = {limit: -limit.excess(choices) for limit, choices in self.taking.items()}

    def purpose(self, choice: Choice) -> str:
        """Why a goal is dropped or changed, or why an initiative is taken."""
        if choice.goal.origin == "initiative" and choice.kind == "adopt":
            served = listing(
                one.said
                for one in self.chosen.values()
                if choice in one.counts_on or any(need.id == choice.goal.id for need in one.candidate.needs)
            )
            gain = choice.words.amounts(choice.way.yields) if choice.way else ""
            return f"it would bring {gain}, which {served} needs" if gain else f"it opens a way to {served}"
        kept = self.groups[choice.candidate][0]
        for other in self.chosen.values() if choice.candidate.needs else ():
            if other.way is None and any(need.id == other.goal.id for need in choice.candidate.needs):
                return f"it needs {other.said}"
        rivals = {
            other.said: None
            for limit in self.limits.get(kept, [])
            if limit.weights[kept] - limit.weights.get(choice, 0) > self.room[limit]
            for other in self.taking[limit]
            if other.is_move and other is not choice and limit.weights[other] > 0
        }
        if rivals:
            return f"that makes room for {listing(rivals)}"
        for limit in self.limits.get(kept, []):
            if limit.resource and limit.weights[kept] > self.room[limit] and (limit.reason or not choice.way):
                return limit.reason or f"there are not enough {choice.words(limit.resource)} left"
        return "that is better"

    def obstacle(self, waiting: Choice) -> Obstacle:
        """The fewest things that keep a goal with ways from being adopted, and what would change that."""
        if waiting.candidate in self.asked:
            return Obstacle("it needs your answer first")
        choices = self.groups[waiting.candidate][1:]
        blocked = {choice: self._blocking(choice) for choice in choices if not choice.forbidden_by}
        if not blocked:
            name = choices[0].forbidden_by
            return Obstacle(
                f"{waiting.words.named('advice', name)} forbids taking it on{choices[0].cause}",
                (Struct("rule", (name,)),),
            )
        nearest = min(blocked, key=lambda c: (len(c.counts_on), len(blocked[c]), self._lack(c, blocked[c])))
        if found := [self._blocked(nearest, limit) for limit in blocked[nearest]]:
            text = ". Also, ".join({obstacle.text: None for obstacle in found})
            return Obstacle(text, tuple([term for obstacle in found for term in obstacle.terms]))
        priced = [one for one in blocked if one.way and one.way.price and not blocked[one]]
        if (best := max(priced, key=lambda one: one.worth, default=None)) and best.way and best.worth <= 0:
            return Obstacle(breaking(best), tuple({Struct("rule", (one.name,)): None for one in best.way.objections}))
        if nearest.avoided_by:
            advice = waiting.words.named("advice", nearest.avoided_by)
            return Obstacle(f"{advice} weighs against it", (Struct("rule", (nearest.avoided_by,)),))
        if nearest.way and nearest.way.bonus < 0:
            return Obstacle("advice weighs against it")
        return Obstacle("leaving it is better, by the strategy and the answers in force")

    def _blocking(self, choice: Choice) -> list[Limit]:
        limits = [limit for limit in self.limits.get(choice, []) if limit.weights[choice] > self.room[limit]]
        return list({limit.resource or id(limit): limit for limit in reversed(limits)}.values())[::-1]

    def _lack(self, choice: Choice, blocking: list[Limit]) -> Exact:
        return sum(limit.weights[choice] - self.room[limit] for limit in blocking)

    def _rivals_in(self, limit: Limit) -> list[tuple[Exact, Choice]]:
        """The goals that take up a limit, each with what giving it up would free, the least and newest first."""
        if limit not in self._rivals:
            others = [other for other in self.taking[limit] if other.way and limit.weights[other] > 0]
            freed = [limit.weights[c] - limit.weights.get(_drop(self.groups[c.candidate]), 0) for c in others]
            self._rivals[limit] = sorted(zip(freed, others, strict=True), key=lambda one: (one[0], -one[1].goal.id))
        return self._rivals[limit]

    def _blocked(self, choice: Choice, limit: Limit) -> Obstacle:
        rivals, need = self._rivals_in(limit), limit.weights[choice]
        lack = need - self.room[limit]
        at = bisect_left(rivals, lack, key=itemgetter(0))
        terms = [Struct("rival", (other.goal.id,)) for _, other in rivals[at : at + 1] or rivals[-1:]]
        if limit.reason or not limit.resource:
            alongside = f", alongside {listing(other.said for _, other in rivals)}" if rivals else ""
            reason = limit.reason or f"it needs {listing(c.said for c in choice.counts_on)} first"
            return Obstacle(reason + alongside, (*terms, *[Struct("rule", (limit.advice,))] * bool(limit.advice)))
        text = f"it needs {choice.words.amount(need, limit.resource)} and {plain(max(self.room[limit], 0))} are free"
        text += f". It fits with {plain(lack)} more"
        for _, other in rivals[at : at + 1]:
            forbidden = _drop(self.groups[other.candidate]).forbidden_by
            text += f", or without {other.said}"
            text += f", which {choice.words.named('advice', forbidden)} forbids" if forbidden else ""
        return Obstacle(text, (Struct("lacks", (limit.resource, plain(lack))), *terms))


def _drop(group: Group) -> Choice:
    return next((choice for choice in group if choice.way is None), group[0])
