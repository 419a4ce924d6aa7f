"""The four moves as choices, and the limits that resources and initiatives put on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import TypeAlias

from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.logic.decimals import Exact
from conation.logic.terms import bare
from conation.state.goals import Amounts, Way

Placed: TypeAlias = Callable[[Way], Sequence[Way]]
"""Gives a way once for each start that it might be booked at."""


def groups_for(candidates: Sequence[Candidate], placed: Placed) -> list[Group]:
    """For each candidate: to stay as it is, to be dropped, or to take one of its ways."""
    initiatives = {c: _choices(c, [], placed) for c in candidates if c.goal.origin == "initiative"}
    helpers = [choice for group in initiatives.values() for choice in group if choice.way]
    return [initiatives.get(candidate) or _choices(candidate, helpers, placed) for candidate in candidates]


def _choices(candidate: Candidate, initiatives: list[Choice], placed: Placed) -> list[Choice]:
    goal, ways = candidate.goal, [one for way in candidate.ways for one in placed(way)]
    if (present := goal.way) is not None:
        awaited = tuple([other for other in initiatives if other.kind == "keep" and other.goal.id in goal.counts_on])
        others = [way for way in ways if (way.identity, way.slots) != (present.identity, present.slots)]
        changes = [] if goal.origin == "initiative" else [Choice(candidate, "change", way) for way in others]
        return [Choice(candidate, "keep", present, awaited), Choice(candidate, "drop"), *changes]
    untried = [other for other in initiatives if bare(other.goal.term) not in goal.counted_on]
    starts: list[tuple[Way, tuple[Choice, ...]]] = [(way, ()) for way in ways]
    for way, enabler in candidate.enabled:
        firsts = [other for other in untried if other.way and other.way.identity == enabler.identity]
        starts += [(one, (first,)) for one in placed(way) for first in firsts]
    adoptions = [Choice(candidate, "adopt", way, more) for way, first in starts for more in _help(way, first, untried)]
    return [Choice(candidate, "wait"), *adoptions]


def _help(way: Way, given: tuple[Choice, ...], initiatives: list[Choice]) -> Iterator[tuple[Choice, ...]]:
    """Each set of initiatives that a way might count on: for each resource that it needs, none or one."""
    if not initiatives:
        return iter((given,))
    sources = [[None, *(other for other in initiatives if other.way and name in other.way.yields)] for name in way.cost]
    return iter({tuple(dict.fromkeys((*given, *filter(None, some)))): None for some in product(*sources)})


def limits_for(groups: Sequence[Group], available: Amounts) -> Iterator[Limit]:
    choices = [choice for group in groups for choice in group]
    reliant: dict[Choice, list[Choice]] = {}
    for choice in choices:
        for initiative in choice.counts_on:
            reliant.setdefault(initiative, []).append(choice)
            yield Limit({choice: 1, initiative: -1}, 0)
    initiatives = [choice for choice in choices if choice.goal.origin == "initiative" and choice.way]
    for initiative in initiatives:
        if initiative.kind == "adopt":
            yield Limit({initiative: 1, **dict.fromkeys(reliant.get(initiative, []), -1)}, 0)
    at_once: dict[str, dict[Choice, Exact]] = {name: {} for name in available}
    for choice in choices:
        for name, used in choice.uses(at_once=True).items():
            at_once[name][choice] = used
    for name, amount in available.items():
        yields = {other: other.way.yields[name] for other in initiatives if other.way and name in other.way.yields}
        bound = max(amount, 0)
        yield Limit(at_once[name], bound, name)
        if yields:
            net = {c: used for c in choices if (used := c.uses().get(name, 0) - yields.get(c, 0))}
            yield Limit({c: used + (bound - amount) * (c in yields) for c, used in net.items()}, bound, name)
            yield Limit(dict.fromkeys(yields, 1), 1, reason=f"only one initiative at a time is counted on for {name}")
