"""Taking a task as a candidate goal, with its clauses."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Any

from conation.goals import needs
from conation.goals.lifecycle import GoalLifecycle
from conation.language.delegation import check_clauses
from conation.language.quantities import amount, as_duration, deadline, exact, later, moment
from conation.language.slips import check_no_variables
from conation.logic.errors import Failure
from conation.logic.terms import NIL, TRUE, Term, bare, each, literal, parts, source_of
from conation.state.archive import place
from conation.state.goals import RECENT, GoalRow, by_term, done
from conation.state.state import State

_AS_TWIN = {"achieved": "was achieved lately", "cancelled": "had already been acted on when it was cancelled"}


def delegate(
    lifecycle: GoalLifecycle, term: Term, clauses: Mapping[str, Term], key: str | None = None, **links: Any
) -> GoalRow:
    """Take a task as a candidate. A mistake in it raises a Failure, and changes nothing.

    The links are fields of the goal that say where it comes from.
    """
    state = lifecycle.state
    if key is not None and (known := state.goals.last(("key", key))):
        return known
    term = literal(*parts(term))
    own = fields(state, term, clauses)
    twin = None if "repeat" in clauses else _twin(state, term, own["start"])
    may_join = state.autonomy == "full" and "ticket" not in links
    if twin and twin.is_open and may_join and source_of(twin.term) == source_of(term):
        state.note(
            "candidate", f"Takes {state.words.named('the task', bare(term))} to be the one that is already open.", term
        )
        return twin
    doubt = "" if twin is None else f"{state.words(bare(term))} {_AS_TWIN.get(twin.state, 'is already a task')}"
    return lifecycle.open(term, origin="task", key=key, doubt=doubt, **own, **links)


def revise(lifecycle: GoalLifecycle, goal: GoalRow, clauses: Mapping[str, Term]) -> None:
    """Give an open task other clauses. Its `within` still counts from when it was given."""
    state = lifecycle.state
    own = fields(state, goal.term, clauses, goal.created)
    if goal.has_begun:
        del own["awaits"]
    goal = state.goals.update(goal.id, **own)
    state.timers.cancel(("goal", goal.id))
    if goal.deadline is not None:
        state.timers.deadline(("goal", goal.id), goal.deadline)
    state.dependencies.invalidate(("goal", goal.id))


def fields(state: State, term: Term, clauses: Mapping[str, Term], given: float | None = None) -> dict[str, Any]:
    """Return what a task's clauses say of its goal, or raise a Failure if something is wrong with them."""
    check_no_variables(term, "a task")
    check_clauses(clauses)
    now, zone = state.now(), state.zone
    start = moment(clauses["from"], zone) if "from" in clauses else 0
    due = deadline(clauses["by"], zone) if "by" in clauses else None
    if due is not None and due < max(now, start):
        cause = "has already passed" if due < now else "is before the task's `from`"
        raise Failure("wrong_arguments", f"the deadline {state.spell(due)} {cause}")
    if "within" in clauses:
        end = later(start or given or now, as_duration(clauses["within"]), zone)
        due = end if due is None else min(due, end)
    needed = needs.checked(state, bare(term), each(clauses.get("needs", NIL)))
    return {
        "priority": float(exact(clauses.get("priority", 0), "a priority")),
        "value": amount(clauses.get("value", 1), "a value"),
        "commitment": amount(clauses.get("commitment", 0), "a commitment"),
        "start": start,
        "deadline": due,
        "fading": "fading" in clauses,
        "when": clauses.get("when", TRUE),
        "until": clauses.get("until"),
        "needs": needed,
        "awaits": needed,
    }


def _twin(state: State, term: Term, start: float) -> GoalRow | None:
    """An equal task that is open, or was done lately. One that is given a time of its own is meant for that."""
    since = state.now() - RECENT
    archived = islice(state.goals.archived_under(done(bare(term), start), place(since), backwards=True), 1)
    for goal in sorted([*state.goals.group(by_term(bare(term))), *archived], key=lambda goal: -goal.id):
        is_near = goal.is_open or (goal.is_done and (goal.ended or 0) >= since)
        if goal.origin == "task" and is_near and start in (0, goal.start):
            return goal
    return None
