"""The states that are left to choose from: those that tie, or those that none beats in every respect."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from conation.commitment.problem import Choice, Group, Limit, Objective, Problem, Selection, at_least, score
from conation.commitment.solver import Solution, solve
from conation.commitment.strategies import ties
from conation.logic.decimals import Exact

MAX_TIES = 4
"""How many equally good states are looked for."""
MAX_FRONT = 8
"""How many states a `pareto` strategy offers."""


def best_states(part: Problem, aims: list[Objective]) -> list[Solution]:
    """The equally good states that adopt different goals."""
    first = solve(part, aims, tied := ties(part.groups))
    if first is None or not first.proven or not part.limits:
        return [first] if first else []
    found, limits = [first], list[Limit]()
    while len(found) < MAX_TIES:
        taken = {choice.candidate for choice in found[-1].selection if choice.adopts}
        others = {c: -1 for group in part.groups for c in group if c.adopts and c.candidate not in taken}
        if others and not limits:
            figures = zip(aims, score(first.selection, aims), strict=True)
            limits = [*part.limits, *(at_least(aim, figure, part.groups) for aim, figure in figures)]
        limits.append(Limit(others, -1))
        if not others or (other := solve(Problem(part.groups, limits), tied[:1], tied[1:])) is None:
            break
        found.append(other._replace(proven=True))
    return found


def preferred(part: Problem, state: Selection, aims: list[Objective]) -> Selection:
    """The same goals, by the ways that advice prefers."""
    has_way = {c.candidate: c.way is not None for c in state if c.kind != "note"}
    same = part.only(lambda c: c.kind == "note" or has_way.get(c.candidate) == (c.way is not None))
    found = solve(same, aims, ties(part.groups))
    return found.selection if found else state


def front(part: Problem, hard: Objective, entries: Sequence[Objective], last: Objective) -> list[Solution]:
    """The non-dominated states among those that are best by `hard`, the best by the first entry first.

    Each search is for a state that beats every earlier one in some entry. The best by each entry come first, and
    then the best by all entries together, so that a front that is cut short is still spread out.
    """
    groups, limits, found = list(part.groups), list(part.limits), list[Solution]()
    together: list[Objective] = []
    while len(found) < MAX_FRONT:
        turn = len(found)
        order = [*entries[turn:], *entries[:turn]] if turn < len(entries) else [*together, *entries]
        solution = solve(Problem(groups, limits), [hard, *order, last], ties(groups))
        if solution is None or (found and score(solution.selection, [hard]) < score(found[0].selection, [hard])):
            break
        found.append(solution := solution._replace(selection=solution.selection[: len(part.groups)]))
        groups.append(notes := [Choice(groups[0][0].candidate, "note") for _ in entries])
        for note, entry, figure in zip(notes, entries, score(solution.selection, entries), strict=True):
            limits.append(_beats(entry, figure, note, part.groups))
        together = [_together(entries, [score(one.selection, entries) for one in found])]
    return sorted(found, key=lambda one: score(one.selection, entries), reverse=True)


def _beats(entry: Objective, figure: Exact, note: Choice, groups: Sequence[Group]) -> Limit:
    """If the note is taken, the entry must be above the figure."""
    least = sum(min(map(entry, group)) for group in groups)
    step = Fraction(1, math.lcm(*(entry(choice).denominator for group in groups for choice in group)))
    always = at_least(entry, least, groups)
    return Limit({**always.weights, note: figure + step - least}, always.bound)


def _together(entries: Sequence[Objective], scores: list[list[Exact]]) -> Objective:
    """The sum of the entries, each as a share of its range."""
    ranges = [max(column) - min(column) or 1 for column in zip(*scores, strict=True)]
    return lambda choice: sum(Fraction(entry(choice), size) for entry, size in zip(entries, ranges, strict=True))
