"""Tasks that need other goals to be achieved first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from conation.language.checks import going_round
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import Term, Terms, bare, is_ground, literal, parts
from conation.state.goals import GoalRow, by_term
from conation.state.state import State


def checked(state: State, goal: Term, written: Sequence[Term]) -> Terms:
    """Return what a new task needs, or raise a Failure if one is no goal, or leads back to the task."""
    needs: Terms = tuple(dict.fromkeys(literal(*parts(need)[:2]) for need in written))
    for need in needs:
        if not is_ground(need):
            raise Failure("wrong_arguments", f"a task needs one certain goal, which {need} is not")
    needed_by = dict.fromkeys(needs, goal)
    for term in (todo := list(needs) if goal in needs or dependents(state, goal) else []):
        if term == goal:
            cycle = [goal]
            while (term := needed_by[term]) != goal:
                cycle.append(term)
            raise Failure("wrong_arguments", going_round([goal, *reversed(cycle)]))
        new = [need for row in state.goals.group(("open", term)) for need in row.awaits if need not in needed_by]
        needed_by |= dict.fromkeys(new, term)
        todo += new
    return needs


def dependents(state: State, goal: Term) -> list[GoalRow]:
    """Return the tasks that wait for a goal."""
    return state.goals.group(("awaits", bare(goal)))


def open_goal(state: State, need: Term) -> GoalRow | None:
    """Return the goal that is to meet a need: of equal ones, the oldest that has a way."""
    equal = state.goals.group(("open", need)) or [row for row in [state.goals.find(by_term(need))] if row]
    return max((goal for goal in equal if goal.is_open), key=lambda goal: goal.way is not None, default=None)


def unmet(state: State, goal: GoalRow, scope: Scope) -> Terms:
    """Return what a task still waits for. A need with no open goal is met if it was achieved last, or is believed."""

    def is_met(need: Term) -> bool:
        if open_goal(state, need):
            return False
        scope.note(state.goals.topic, (0,), (by_term(need),))
        return bool((last := state.goals.last(by_term(need))) and last.state == "achieved") or scope.believes(need)

    return tuple([need for need in goal.awaits if not is_met(need)])


def chained(state: State, goals: Iterable[GoalRow]) -> list[GoalRow]:
    """Return some goals, with all that need them and the waiting ones that they need, and so on."""
    found = {goal.id: goal for goal in goals}
    for goal in (todo := list(found.values())):
        needed = [row for need in goal.awaits if (row := open_goal(state, need)) and row.way is None]
        new = {row.id: row for row in (*needed, *dependents(state, goal.term)) if row.id not in found}
        found |= new
        todo += new.values()
    return todo
