"""Finding and waking the goals that rest. `deliberation.rest` says when a goal may."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from conation.logic.terms import Term
from conation.motives.regions import regions_of
from conation.state.goals import GoalRow
from conation.state.state import State

KINDS = ("content", "wanting")


def tied(state: State, ties: Iterable[Term], kinds: Sequence[str] = KINDS) -> list[GoalRow]:
    """The resting goals with one of these ties. To be in the same family is no reason to weigh two together."""
    families = regions_of(state.program).families
    return holding(state, [tie for tie in ties if tie not in families], kinds)


def holding(state: State, ties: Iterable[Term], kinds: Sequence[str]) -> list[GoalRow]:
    return [goal for tie in ties for kind in kinds for goal in state.goals.group((kind, tie))]


def rouse(state: State, goals: Collection[GoalRow]) -> bool:
    """Have deliberation weigh these goals again. Return whether any was resting."""
    resting = {goal.id: None for goal in goals if goal.rest}
    for id in resting:
        state.goals.update(id, quietly=True, rest="")
        unsubscribe(state, id)
    return bool(resting)


def unsubscribe(state: State, id: int) -> None:
    """Remove the subscriptions that would wake a goal."""
    state.dependencies.forget(("rest", id))
    state.watch(("dormant", id), ())
