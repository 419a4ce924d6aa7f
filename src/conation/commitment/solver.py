"""The best state of a problem: at once if every best choice fits, and otherwise with CP-SAT."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from conation.commitment.problem import Choice, Limit, Objective, Problem, Selection

WORK_LIMIT = 2.0
"""CP-SAT's deterministic time for each objective. It counts work, so it is the same on every machine."""

_PRESOLVE_UP_TO = 1000
_LARGEST = 2**53


class Solution(NamedTuple):
    selection: Selection
    proven: bool


def solve(problem: Problem, objectives: Sequence[Objective]) -> Solution | None:
    """The state that is best by each objective in turn, or None if no state is feasible."""
    problem = problem.pruned()
    if not all(problem.groups):
        return None
    scores = {choice: [objective(choice) for objective in objectives] for group in problem.groups for choice in group}
    favourites = [max(group, key=scores.__getitem__) for group in problem.groups]
    if problem.is_feasible(favourites):
        return Solution(favourites, True)
    if all(len(group) == 1 for group in problem.groups):
        return None
    return _search(problem, scores, _greedy(problem, scores))


def _greedy(problem: Problem, scores: Mapping[Choice, list[Fraction | int]]) -> Selection | None:
    """Leave things as they are, then make each improvement that fits, the greatest first."""
    selection = [group[0] for group in problem.groups]
    room = {limit: -limit.excess(selection) for limit in problem.limits}
    if any(left < 0 for left in room.values()):
        return None
    touching: dict[Choice, list[Limit]] = {choice: [] for choice in scores}
    for limit in problem.limits:
        for choice in limit.weights:
            touching.get(choice, []).append(limit)
    switches = [(at, choice) for at, group in enumerate(problem.groups) for choice in group[1:]]
    for at, new in sorted(switches, key=lambda switch: scores[switch[1]], reverse=True):
        old = selection[at]
        more = {limit: limit.weights.get(new, 0) - limit.weights.get(old, 0) for limit in touching[new] + touching[old]}
        if scores[new] > scores[old] and all(amount <= room[limit] for limit, amount in more.items()):
            selection[at] = new
            room.update({limit: room[limit] - amount for limit, amount in more.items()})
    return selection


def _scale(values: Sequence[Fraction | int]) -> Fraction:
    """The factor that makes the values whole, or the nearest to that which the solver's integers allow."""
    exact = Fraction(math.lcm(*(value.denominator for value in values)), math.gcd(*(v.numerator for v in values)) or 1)
    size = sum(max(value, -value) for value in values)
    return exact if size * exact <= _LARGEST else Fraction(_LARGEST) / size


def _search(problem: Problem, scores: Mapping[Choice, list[Fraction | int]], best: Selection | None) -> Solution | None:
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    taken = {choice: model.new_bool_var("") for choice in scores}

    def linear(weights: Mapping[Choice, int]) -> Any:
        return cp_model.LinearExpr.weighted_sum([taken[choice] for choice in weights], list(weights.values()))

    for group in problem.groups:
        model.add_exactly_one(taken[choice] for choice in group)
    for limit in problem.limits:
        weights = {choice: weight for choice, weight in limit.weights.items() if choice in taken}
        scale = _scale([*weights.values(), limit.bound])
        whole = {choice: math.ceil(weight * scale) for choice, weight in weights.items()}
        model.add(linear(whole) <= math.floor(limit.bound * scale))

    solver, proven = cp_model.CpSolver(), True
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = WORK_LIMIT
    solver.parameters.cp_model_presolve = len(taken) <= _PRESOLVE_UP_TO
    solver.parameters.catch_sigint_signal = False
    columns = [dict(zip(scores, column, strict=True)) for column in zip(*scores.values(), strict=True)]
    varying = [col for col in columns if any(col[c] != col[group[0]] for group in problem.groups for c in group)]
    for column in varying or [{}]:
        scale = _scale(list(column.values()))
        gains = {choice: round(value * scale) for choice, value in column.items() if value}
        model.maximize(linear(gains))
        model.clear_hints()  # type: ignore[no-untyped-call]
        hinted = set(best or ())
        for choice, variable in taken.items() if best else ():
            model.add_hint(variable, choice in hinted)
        status = solver.solve(model)
        proven &= status == cp_model.OPTIMAL
        if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            found = [next(choice for choice in group if solver.value(taken[choice])) for group in problem.groups]
            best = max(found, best or found, key=lambda selection: sum(gains.get(c, 0) for c in selection))
        if best is None:
            return None
        model.add(linear(gains) >= sum(gains.get(choice, 0) for choice in best))
    return None if best is None else Solution(best, proven)
