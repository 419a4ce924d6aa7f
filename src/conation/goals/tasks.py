"""Taking a task as a candidate goal, with its clauses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from conation.goals.lifecycle import GoalLifecycle
from conation.language.quantities import SECONDS, amount, deadline, exact
from conation.language.slips import check_no_variables
from conation.language.statements import TASK_CLAUSES
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import TRUE, Term, bare, literal, parts, source_of
from conation.state.goals import GoalRow, by_term
from conation.state.state import State

RECENT = 7 * SECONDS["day"]
"""How long after it was achieved a task is too soon to repeat unasked."""


def delegate(
    lifecycle: GoalLifecycle, term: Term, clauses: Mapping[str, Term], key: str | None = None, delegator: str = ""
) -> GoalRow:
    """Take a task as a candidate. A mistake in it raises a Failure, and changes nothing."""
    state = lifecycle.state
    if not isinstance(key, str | None):
        raise Failure("wrong_arguments", f"a key must be a string, not {key!r}")
    if key is not None and (known := state.goals.find(("key", key))):
        return known
    term = literal(*parts(term))
    check_no_variables(term, "a task")
    fields = _fields(state, clauses)
    twin = None if "repeat" in clauses else _twin(state, term)
    if twin and twin.is_open and state.program.autonomy == "full" and source_of(twin.term) == source_of(term):
        state.note("candidate", f"Takes the task {bare(term)} to be the one that is already open.", term)
        return twin
    doubt = "" if twin is None else f"{bare(term)} {'is already a task' if twin.is_open else 'was achieved lately'}"
    return lifecycle.open(term, origin="task", key=key, doubt=doubt, delegator=delegator, **fields)


def revise(state: State, goal: GoalRow, clauses: Mapping[str, Term]) -> None:
    """Give an open task other clauses."""
    goal, timers = state.goals.update(goal.id, **_fields(state, clauses)), state.timers
    timers.cancel(("goal", goal.id))
    if goal.deadline is not None:
        timers.deadline(("goal", goal.id), goal.deadline)
    state.dependencies.invalidate(("goal", goal.id))


def _fields(state: State, clauses: Mapping[str, Term]) -> dict[str, Any]:
    for word in clauses:
        if word not in TASK_CLAUSES:
            raise Failure("wrong_arguments", f"a task has no clause `{word}`{suggestion(word, TASK_CLAUSES)}")
    clock = state.clock
    due = deadline(clauses["by"], clock.zone) if "by" in clauses else None
    if due is not None and due < state.now():
        raise Failure("wrong_arguments", f"the deadline {clock.spell(due)} has already passed")
    if "fading" in clauses and due is None:
        raise Failure("wrong_arguments", "a `fading` task needs a deadline, given with `by`")
    return {
        "priority": float(exact(clauses.get("priority", 0), "a priority")),
        "value": amount(clauses.get("value", 1), "a value"),
        "commitment": amount(clauses.get("commitment", 0), "a commitment"),
        "deadline": due,
        "fading": "fading" in clauses,
        "when": clauses.get("when", TRUE),
        "until": clauses.get("until"),
    }


def _twin(state: State, term: Term) -> GoalRow | None:
    """An equal task that is open, or was achieved lately."""
    since = state.now() - RECENT
    for goal in reversed(state.goals.group(by_term(bare(term)))):
        if goal.origin == "task" and (goal.is_open or (goal.state == "achieved" and (goal.ended or 0) >= since)):
            return goal
    return None
