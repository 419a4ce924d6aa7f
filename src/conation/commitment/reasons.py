"""Commitment's decisions and questions, in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from conation.commitment.decision import Decision, Proposal
from conation.commitment.problem import Choice, Group, Limit
from conation.language.quantities import plain
from conation.logic.terms import Struct, Term
from conation.state.goals import Amounts, Way
from conation.state.questions import Option, Question

_MOST_NAMED = 5


def listing(things: Iterable[object], joint: str = "and") -> str:
    *first, last = [str(thing) for thing in things] or [""]
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) - _MOST_NAMED + 1} more"
    return f"{', '.join(first)} {joint} {last}" if first else last


def amounts(some: Amounts) -> str:
    return listing(f"{plain(amount)} {name}" for name, amount in some.items())


def by(way: Way | None) -> str:
    """How a sentence names a way. One with no label goes unnamed."""
    return "" if way is None or not way.is_labelled else f" by way of {way.name}"


class Reasons:
    """Says what a decision does, and what stands in the way of each goal that it leaves waiting."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        self.chosen = {choice.candidate: choice for choice in decision.selection if choice.kind != "note"}
        self.groups = {group[0].candidate: group for group in decision.problem.groups if group[0].kind != "note"}
        self.asked = {c.candidate for proposal in decision.proposals for moves in proposal.options for c in moves}
        taken = set(decision.selection)
        self.limits: dict[Choice, list[Limit]] = {}
        self.taking: dict[Limit, list[Choice]] = {}
        for limit in decision.problem.limits:
            self.taking[limit] = [choice for choice in limit.weights if choice in taken]
            for choice in limit.weights:
                self.limits.setdefault(choice, []).append(limit)
        self.room = {limit: -limit.excess(choices) for limit, choices in self.taking.items()}

    def purpose(self, choice: Choice) -> str:
        """Why a goal is dropped or changed, or why an initiative is taken."""
        if choice.goal.origin == "initiative" and choice.kind == "adopt":
            served = listing(other.goal.term for other in self.chosen.values() if choice in other.counts_on)
            gain = amounts(choice.way.yields) if choice.way else ""
            return f"it would bring {gain}, which {served} needs" if gain else f"it opens a way to {served}"
        kept = self.groups[choice.candidate][0]
        rivals = {
            other.goal.term: None
            for limit in self.limits.get(kept, [])
            if limit.weights[kept] - limit.weights.get(choice, 0) > self.room[limit]
            for other in self.chosen.values()
            if other.is_move and other is not choice and limit.weights.get(other, 0) > 0
        }
        if rivals:
            return f"that makes room for {listing(rivals)}"
        short = [limit.resource for limit in self.limits.get(kept, []) if limit.weights[kept] > self.room[limit]]
        return f"there are not enough {short[0]} left" if any(short) and not choice.way else "that is better"

    def obstacle(self, waiting: Choice) -> str:
        """Why a goal that has ways is not adopted, and what would change that."""
        if waiting.candidate in self.asked:
            return "it needs your answer first"
        choices = self.groups[waiting.candidate][1:]
        allowed = [choice for choice in choices if not choice.forbidden_by]
        if not allowed:
            return f"advice {choices[0].forbidden_by} forbids taking it on"
        nearest = min(
            allowed,
            key=lambda choice: (len(choice.counts_on), len(self._blocking(choice)), self._lack(choice)),
        )
        blocking = self._blocking(nearest)
        if not blocking:
            advised = nearest.avoided_by or nearest.way is None or nearest.way.bonus < 0
            named = f"advice {nearest.avoided_by}" if nearest.avoided_by else "advice"
            return (
                f"{named} weighs against it"
                if advised
                else "leaving it scores higher, by the advice and strategy in force"
            )
        return ". Also, ".join(dict.fromkeys(self._blocked(nearest, limit) for limit in blocking))

    def _blocking(self, choice: Choice) -> list[Limit]:
        limits = [limit for limit in self.limits.get(choice, []) if limit.weights[choice] > self.room[limit]]
        return list({limit.resource or id(limit): limit for limit in reversed(limits)}.values())[::-1]

    def _lack(self, choice: Choice) -> Fraction | int:
        return sum(limit.weights[choice] - self.room[limit] for limit in self._blocking(choice))

    def _blocked(self, choice: Choice, limit: Limit) -> str:
        others = [other for other in self.taking[limit] if other.way and limit.weights[other] > 0]
        if not limit.resource:
            alongside = f", alongside {listing(other.goal.term for other in others)}" if others else ""
            return (limit.reason or f"it needs {listing(c.goal.term for c in choice.counts_on)} first") + alongside
        need, free = Fraction(limit.weights[choice]), Fraction(max(self.room[limit], 0))
        lack = need - self.room[limit]
        remedy = f"It fits with {plain(lack)} more"
        for other in others:
            drop = _drop(self.groups[other.candidate])
            if limit.weights[other] - limit.weights.get(drop, 0) >= lack:
                forbidden = f", which advice {drop.forbidden_by} forbids" if drop.forbidden_by else ""
                remedy += f", or without {other.goal.term}{forbidden}"
                break
        return f"it needs {plain(need)} {limit.resource} and {plain(free)} are free. {remedy}"


def _drop(group: Group) -> Choice:
    return next(choice for choice in group if choice.way is None)


def _action(choice: Choice) -> str:
    term = choice.goal.term
    if choice.kind == "drop":
        return f"give up {term}"
    if choice.kind == "change" and choice.way:
        return f"change {term} to {choice.way.name}"
    return f"take on {term}{by(choice.way)}"


def _gains_and_losses(moves: Sequence[Choice]) -> str:
    def told(choice: Choice) -> str:
        cost = f"costs {amounts(choice.way.cost)}" if choice.way and choice.way.cost else ""
        loss = f"loses {amounts(choice.candidate.loss)}" if choice.candidate.loss else ""
        return _action(choice) + (f" ({', '.join(filter(None, (cost, loss)))})" if cost or loss else "")

    return listing(map(told, moves)) or "leave things as they are"


def _option(id: str, moves: Sequence[Choice]) -> Option:
    adopts, drops = (tuple([c.goal.term for c in moves if c.kind == kind]) for kind in ("adopt", "drop"))
    return Option(id, _gains_and_losses(moves), adopts, drops, approves=tuple([choice.move for choice in moves]))


def question(proposal: Proposal) -> Question:
    """A proposal as a question, which has no number yet."""
    sets = [[choice for choice in choices if choice.is_move] for choices in proposal.options]
    about: Term = Struct("moves", tuple([Struct("option", tuple([c.move for c in moves])) for moves in sets]))
    goals = tuple({choice.goal.id: None for moves in sets for choice in moves if choice.goal.id > 0})
    if len(sets) > 1:
        terms = {choice.goal.term: None for moves in sets for choice in moves if choice.goal.id > 0}
        text = f"{listing(terms)} do not {'both' if len(terms) == 2 else 'all'} fit, and are equally good. Which?"
        options = tuple([_option(str(number), moves) for number, moves in enumerate(sets, 1)])
        return Question(0, text, options, "choice", about, goals)
    flagged = [c for c in proposal.options[0] if c.asks or c.forbidden_by]
    asked = [choice for choice in sets[0] if choice.candidate in {c.candidate for c in flagged}]
    served = [choice for choice in sets[0] if choice.kind == "adopt" and choice not in asked]
    ask = listing(map(_action, asked)) + (f" so that {listing(c.goal.term for c in served)} fits" if served else "")
    why = listing(
        {
            f"it cannot be paid for, though advice {c.forbidden_by} forbids giving it up"
            if c.forbidden_by
            else c.asks: None
            for c in flagged
        }
    )
    no = Option("no", "leave things as they are", refuses=tuple([choice.move for choice in asked + served]))
    return Question(
        0,
        f"{ask[0].upper()}{ask[1:]}? I ask because {why}.",
        (_option("yes", sets[0]), no),
        "choice",
        about,
        goals,
    )
