"""What an agent keeps of its past, by number."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Protocol

from conation.logic.terms import Struct, bare
from conation.state.chronicle import Chronicle
from conation.state.dependencies import Dependencies
from conation.state.goals import GoalRow
from conation.state.journal import Entry
from conation.state.norms import Enacted, Given, Instance, NormState
from conation.state.questions import Question
from conation.state.table import Table

KEPT = 100_000
"""How many of the latest journal entries an agent keeps, unless it is a member of a simulation."""
KEPT_IN_SIMULATION = 100
SLACK = 1.1
"""By what factor the journal grows between sweeps."""
_OF_GOALS, _OF_INSTANCES = ("goal", "dormant"), ("instance", "superseded", "duty", "ban")


class Past(Protocol):
    """The part of the state that a sweep needs."""

    dependencies: Dependencies
    history: int | None

    @property
    def journal(self) -> Chronicle[Entry]: ...
    @property
    def goals(self) -> Chronicle[GoalRow]: ...
    @property
    def instances(self) -> Chronicle[Instance]: ...
    @property
    def questions(self) -> Table[Question]: ...
    @property
    def norms(self) -> Table[Enacted]: ...
    @property
    def advice(self) -> Table[Given]: ...


def spent_goals(state: Past) -> list[GoalRow]:
    """Return the goals in memory that have ended, and that no motive, question or subscriber still needs."""
    asked = {id for question in state.questions for id in question.goals}
    ended = (goal for goal in state.goals if not (goal.is_open or goal.raised_by or goal.id in asked))
    return [goal for goal in ended if not _is_watched(state, _OF_GOALS, goal.id)]


def spent_instances(state: Past) -> list[Instance]:
    """Return the instances in memory that have ended, and that nothing can change but a new set of norms."""
    ended = (one for one in state.instances if one.state is not NormState.ACTIVE)
    return [one for one in ended if not _is_watched(state, _OF_INSTANCES, one.id)]


def _is_watched(state: Past, kinds: Collection[str], id: int) -> bool:
    return any((kind, id) in state.dependencies.reads or (kind, id) in state.dependencies.stale for kind in kinds)


def sweep(state: Past, asked: Collection[str]) -> None:
    """Drop what is neither recent nor needed. `asked` has the internal actions that the agent may call."""
    if state.history is not None:
        if ".goal" not in asked:
            _sweep_goals(state, state.history)
        if ".norm" not in asked:
            _sweep_instances(state, state.history)
    last = state.journal.last_id - (KEPT if state.history is None else state.history)
    state.journal.drop(needless(state, list(takewhile(lambda entry: entry.id <= last, state.journal.every()))))


def _sweep_goals(state: Past, kept: int) -> None:
    """Tasks stay, and so does a goal that still satisfies a motive, or that a question is about."""
    goals, dependencies = state.goals, state.dependencies
    ended = sorted([(goal.ended, goal.id) for goal in goals.rows.values() if goal.ended is not None])
    asked = {id for question in state.questions for id in question.goals}
    for _, id in ended[: max(len(ended) - kept, 0)]:
        if not (goals[id].origin == "task" or goals[id].raised_by or id in asked):
            goals.delete(id)
            for kind in _OF_GOALS:
                dependencies.forget((kind, id))


def _sweep_instances(state: Past, kept: int) -> None:
    """One whose occasion still stands stays, so that it does not begin again."""
    stale = state.dependencies.stale
    ended = [one for one in state.instances.rows.values() if one.state is not NormState.ACTIVE]
    for one in ended[: max(len(ended) - kept, 0)]:
        if not (one.standing or one.superseded is not None or ("duty", one.id) in stale or ("ban", one.id) in stale):
            state.instances.delete(one.id)


def needless(state: Past, entries: Iterable[Entry]) -> list[Entry]:
    """Return the entries that are about no open goal, obligation or question, and gave no rule that is in force.

    A simulation raises the same goals again and again, so it keeps only the last about each, and about each task.
    """
    journal, is_brief = state.journal, state.history is not None
    subjects = {
        bare(goal.term) for goal in state.goals.rows.values() if goal.is_open or (is_brief and goal.origin == "task")
    }
    subjects |= {bare(one) for instance in state.instances.group("obliged") for one in instance.owed}

    def is_needed(entry: Entry) -> bool:
        if entry.kind == "asked" and entry.to_dict()["question"] in state.questions.rows:
            return True
        is_rule = entry.kind in ("enacted", "advised")
        if is_rule and any(table.has(Struct("named", entry.subjects)) for table in (state.norms, state.advice)):
            return True
        return any(one in subjects and (not is_brief or journal.find(one) is entry) for one in entry.subjects)

    return [entry for entry in entries if not is_needed(entry)]
