"""The four moves as choices, and the limits that resources, initiatives and needs put on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, product
from typing import TypeAlias

from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.logic.decimals import Exact
from conation.logic.terms import bare
from conation.state.goals import Amounts, GoalRow, Way
from conation.state.ledger import total

Placed: TypeAlias = Callable[[Way], Sequence[Way]]
"""Gives a way once for each start that it might be booked at."""
MAX_CHAIN = 4
"""How many initiatives may each count on the next."""
MAX_LINKS = 2
"""How many ways of counting on others are tried for one initiative, at each place in a chain."""
MAX_SETS = 64
"""How many sets of initiatives, the smallest first, are tried for one resource, beside the likeliest of each size."""


def groups_for(candidates: Sequence[Candidate], placed: Placed, available: Amounts) -> list[Group]:
    """For each candidate: to stay as it is, to be dropped, or to take one of its ways."""
    initiatives = {c: _choices(c, [], placed) for c in candidates if c.goal.origin == "initiative"}
    helpers = latest = [choice for group in initiatives.values() for choice in group if choice.way]
    for kept in [choice for choice in helpers if choice.kind == "keep"]:
        kept.counts_on = _awaited(kept.candidate, helpers)
    for _ in range(MAX_CHAIN - 1 if len(initiatives) > 1 else 0):
        links = [islice(_links(one, helpers, latest, placed, available), MAX_LINKS) for one in initiatives]
        latest = list(chain(*links))
        helpers = helpers + latest
        for link in latest:
            initiatives[link.candidate].append(link)
    return [initiatives.get(candidate) or _choices(candidate, helpers, placed) for candidate in candidates]


def _links(
    initiative: Candidate, helpers: list[Choice], latest: list[Choice], placed: Placed, available: Amounts
) -> Iterator[Choice]:
    """The adoptions of an initiative that can be only after others, one of which is among the latest."""
    others = [one for one in helpers if all(link.candidate is not initiative for link in (one, *one.chain))]
    for choice in _choices(initiative, others, placed, available) if initiative.goal.way is None else ():
        if choice.way and not set(latest).isdisjoint(choice.counts_on):
            at_hand = total(available, *(one.way.yields for one in choice.counts_on if one.way))
            if all(amount <= at_hand.get(name, 0) for name, amount in choice.way.cost.items()):
                yield choice


def _awaited(candidate: Candidate, initiatives: list[Choice]) -> tuple[Choice, ...]:
    return tuple([one for one in initiatives if one.kind == "keep" and one.goal.id in candidate.goal.counts_on])


def _choices(
    candidate: Candidate, initiatives: list[Choice], placed: Placed, sure: Amounts | None = None
) -> list[Choice]:
    """No initiative is counted on for a resource of which it is `sure` to have enough."""
    goal, ways = candidate.goal, [one for way in candidate.ways for one in placed(way)]
    if (present := goal.way) is not None:
        others = [way for way in ways if (way.identity, way.slots) != (present.identity, present.slots)]
        changes = [] if goal.origin == "initiative" else [Choice(candidate, "change", way) for way in others]
        return [
            Choice(candidate, "keep", present, _awaited(candidate, initiatives)),
            Choice(candidate, "drop"),
            *changes,
        ]
    untried = [other for other in initiatives if bare(other.goal.term) not in goal.counted_on]
    starts: list[tuple[Way, tuple[Choice, ...]]] = [(way, ()) for way in ways]
    for way, enabler in candidate.enabled:
        firsts = [other for other in untried if other.way and other.way.identity == enabler.identity]
        starts += [(one, (first,)) for one in placed(way) for first in firsts]
    adoptions = [
        Choice(candidate, "adopt", way, more)
        for way, first in starts
        for more in _help(way, first, untried, sure or {})
    ]
    return [Choice(candidate, "wait"), *adoptions]


def _help(
    way: Way, given: tuple[Choice, ...], initiatives: list[Choice], sure: Amounts
) -> Iterable[tuple[Choice, ...]]:
    """Each set of initiatives that a way might count on: for each resource, some of those that yield it."""
    if not initiatives:
        return (given,)
    sources = [_yielding(name, initiatives) for name, amount in way.cost.items() if amount > sure.get(name, 0)]
    return {tuple(dict.fromkeys(sum(some, given))): None for some in product(*sources)}


def _yielding(name: str, initiatives: list[Choice]) -> list[tuple[Choice, ...]]:
    yields = {one: one.way.yields[name] for one in initiatives if one.way and name in one.way.yields}
    sets = chain.from_iterable(combinations(yields, size) for size in range(2, len(yields) + 1))
    best = {one.candidate: one for one in sorted(yields, key=lambda one: (one.chance, yields[one]))}
    ranked = sorted(best.values(), key=lambda one: (one.chance, yields[one]), reverse=True)
    several = [
        *islice(sets, MAX_SETS),
        *(tuple(one for one in yields if one in ranked[:n]) for n in range(2, len(ranked) + 1)),
    ]
    return [
        (),
        *zip(yields),
        *dict.fromkeys(some for some in several if len({one.candidate for one in some}) == len(some)),
    ]


def limits_for(groups: Sequence[Group], available: Amounts) -> Iterator[Limit]:
    choices = [choice for group in groups for choice in group]
    reliant: dict[Choice, list[Choice]] = {}
    for choice in choices:
        for initiative in choice.counts_on:
            reliant.setdefault(initiative, []).append(choice)
            yield Limit({choice: 1, initiative: -1}, 0)
    for need, own, theirs in _needs(groups):
        for choice in theirs:
            reliant.setdefault(choice, []).extend(own)
        reason = f"it needs {choices[0].words(bare(need.term))} first"
        yield Limit(dict.fromkeys(own, 1) | dict.fromkeys(theirs, -1), 0, reason=reason)
    initiatives = [choice for choice in choices if choice.goal.origin == "initiative" and choice.way]
    for initiative in initiatives:
        if initiative.kind == "adopt":
            yield Limit({initiative: 1, **dict.fromkeys(reliant.get(initiative, []), -1)}, 0)
    at_once: dict[str, dict[Choice, Exact]] = {name: {} for name in available}
    for choice in choices:
        for name, used in choice.uses(at_once=True).items():
            at_once[name][choice] = used
    for name, amount in available.items():
        yield Limit(at_once[name], max(amount, 0), name)
        if yields := {one: one.way.yields[name] for one in initiatives if one.way and name in one.way.yields}:
            yield from _pooled(name, amount, yields, choices)


def _needs(groups: Sequence[Group]) -> Iterator[tuple[GoalRow, list[Choice], list[Choice]]]:
    """Each goal that is needed and may be left with no way, with the ways of the one that needs it, and its own."""
    needing = [group for group in groups if group[0].candidate.needs]
    ways = {group[0].goal.id: [choice for choice in group if choice.way] for group in groups} if needing else {}
    for group in needing:
        for need in group[0].candidate.needs:
            if need.id in ways or need.way is None:
                yield need, ways[group[0].goal.id], ways.get(need.id, [])


def _pooled(name: str, amount: Exact, yields: Mapping[Choice, Exact], choices: Sequence[Choice]) -> Iterator[Limit]:
    """What initiatives yield pays any debt, and then goes into one pool. Whoever waits for that waits for them all."""
    net = {choice: used for choice in choices if (used := choice.uses().get(name, 0) - yields.get(choice, 0))}
    yield Limit(net, max(amount, 0), name)
    for initiative in yields if amount < 0 else ():
        yield Limit(net | {initiative: net.get(initiative, 0) - amount}, 0, name)
    for choice in choices:
        if choice.way and name in choice.way.cost and name in choice.awaited:
            own = {link.candidate for link in (choice, *choice.chain)}
            if others := [one for one in yields if one.candidate not in own and choice not in one.chain]:
                reason = f"other initiatives are already counted on for {name}"
                yield Limit({choice: len(others), **dict.fromkeys(others, 1)}, len(others), reason=reason)
