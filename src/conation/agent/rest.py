"""A goal that is under way rests: deliberation leaves it out until something bears on it.

Without resources, strategies, initiatives or advice on goals, goals bear on each other only through what they make
true. A resting goal is *tied* to those atoms, and to the regions of the rules that mention them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from conation.commitment.decision import Decision
from conation.logic.scope import Read
from conation.logic.terms import Struct, Term, Terms
from conation.motives.regions import atom_of
from conation.state.goals import GoalRow

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def _ties(cycle: Cycle, literals: Collection[Term], regions: Iterable[int] = ()) -> Terms:
    return (*map(atom_of, literals), *regions, *cycle.blueprint.regions.mentioning(literals))


def lay_down(cycle: Cycle, decision: Decision, reads: Mapping[int, Collection[Read]]) -> None:
    """Let the goals that only go on rest. Each wakes when something changes that its plans read."""
    program, goals = cycle.program, cycle.state.goals
    if program.resources or program.strategies or program.initiatives or cycle.state.advice.has("goals"):
        return
    for choice in decision.selection:
        if choice.kind == "keep" and choice.candidate.begun and choice.goal.id in reads:
            goals.update(choice.goal.id, ties=_ties(cycle, choice.literals))
            cycle.watch(("dormant", choice.goal.id), reads[choice.goal.id])


def rouse(cycle: Cycle, goals: Collection[GoalRow]) -> bool:
    """Says whether there were any."""
    for goal in goals:
        cycle.state.goals.update(goal.id, ties=())
    return bool(goals)


def tied(cycle: Cycle, literals: Collection[Term], regions: Iterable[int] = ()) -> list[GoalRow]:
    """The resting goals on which these bear."""
    keys = {Struct("tied", (tie,)): None for tie in _ties(cycle, literals, regions)}
    return [goal for key in keys for goal in cycle.state.goals.group(key)]
