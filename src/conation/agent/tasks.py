"""Taking a task as a candidate goal, with its clauses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from conation.language.quantities import SECONDS, amount, deadline, exact
from conation.language.statements import TASK_CLAUSES
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import TRUE, Term, bare, literal, parts, source_of
from conation.state.goals import GoalRow, by_term

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

RECENT = 7 * SECONDS["day"]
"""How long after it was achieved a task is too soon to repeat unasked."""


def delegate(
    cycle: Cycle, term: Term, clauses: Mapping[str, Term], key: str | None = None, delegator: str = ""
) -> GoalRow:
    """Take a task as a candidate. A mistake in it raises a Failure, and changes nothing."""
    if not isinstance(key, str | None):
        raise Failure("wrong_arguments", f"a key must be a string, not {key!r}")
    if key is not None and (known := cycle.state.goals.find(("key", key))):
        return known
    term = literal(*parts(term))
    fields = _fields(cycle, clauses)
    twin = None if "repeat" in clauses else _twin(cycle, term)
    if twin and twin.is_open and cycle.program.autonomy == "full" and source_of(twin.term) == source_of(term):
        cycle.note("candidate", f"Takes the task {bare(term)} to be the one that is already open.", term)
        return twin
    doubt = "" if twin is None else f"{bare(term)} {'is already a task' if twin.is_open else 'was achieved lately'}"
    return cycle.goals.open(term, origin="task", key=key, doubt=doubt, delegator=delegator, **fields)


def revise(cycle: Cycle, goal: GoalRow, clauses: Mapping[str, Term]) -> None:
    """Give an open task other clauses."""
    goal, timers = cycle.state.goals.update(goal.id, **_fields(cycle, clauses)), cycle.state.timers
    timers.cancel(("goal", goal.id))
    if goal.deadline is not None:
        timers.deadline(("goal", goal.id), goal.deadline)
    cycle.state.log.touch(("goal", goal.id))


def _fields(cycle: Cycle, clauses: Mapping[str, Term]) -> dict[str, Any]:
    for word in clauses:
        if word not in TASK_CLAUSES:
            raise Failure("wrong_arguments", f"a task has no clause `{word}`{suggestion(word, TASK_CLAUSES)}")
    clock = cycle.clock
    due = deadline(clauses["by"], clock.zone) if "by" in clauses else None
    if due is not None and due < cycle.now():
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


def _twin(cycle: Cycle, term: Term) -> GoalRow | None:
    """An equal task that is open, or was achieved lately."""
    since = cycle.now() - RECENT
    for goal in reversed(cycle.state.goals.group(by_term(bare(term)))):
        if goal.origin == "task" and (goal.is_open or (goal.state == "achieved" and (goal.ended or 0) >= since)):
            return goal
    return None
