"""What the views of the present show. Each list is cut short, so their cost hardly grows with the agent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date, timedelta
from heapq import nsmallest
from itertools import islice, takewhile
from typing import Any, NamedTuple

from conation.api.views import pursuit, schedule_of
from conation.explain.why import latest_reason
from conation.goals import budgets
from conation.interfaces.web import blanks
from conation.interfaces.web.look import SCREENFUL, Look
from conation.language.quantities import local
from conation.language.recurrence import midnight
from conation.logic.terms import bare
from conation.runtime.runtime import Runtime
from conation.state.bookings import FOREVER, Booked
from conation.state.goals import RECENT, GoalRow
from conation.state.journal import Entry
from conation.state.state import State

PROBLEMS = ("error", "failed", "expired", "violated", "missed", "warning")
"""The kinds of entry that the user should not miss."""
_MOST_PROBLEMS, _ENTRIES_READ, _MOST_FACTS_READ = 3, 200, 20_000


class Card(NamedTuple):
    goal: GoalRow
    reason: str


def is_problem(entry: Entry) -> bool:
    """The user's own no is none."""
    return entry.kind in PROBLEMS and entry.to_dict().get("error") != "declined"


def cards(state: State, goals: Sequence[GoalRow]) -> list[Card]:
    return [Card(goal, latest_reason(state, goal)) for goal in goals]


def now(runtime: Runtime, look: Look) -> dict[str, Any]:
    def shown(group: str) -> tuple[int, list[Card]]:
        if not look.find:
            return goals.size(group), cards(state, list(islice(goals.latest(group), look.most)))
        found = [one for one in goals.latest(group) if look.has(one.term, state.words(bare(one.term)))]
        return len(found), cards(state, found[: look.most])

    state, goals = runtime.state, runtime.state.goals
    asked = [one for one in state.questions.read("open", None) if look.has(one.text, one.purpose)]
    recent = takewhile(lambda entry: entry.time > state.now() - RECENT, state.journal.every(backwards=True))
    problems = (entry for entry in islice(recent, _ENTRIES_READ) if is_problem(entry))
    duties = state.instances.read("obliged", None)
    return {
        "questions": [(question, state.calls.find(("question", question.id))) for question in asked[: look.most]],
        "question_count": len(asked),
        "problems": list(islice(problems, _MOST_PROBLEMS)),
        "goals": {group: shown(group) for group in ("adopted", "candidate", "suspended")},
        "is_crowded": max(goals.size("open"), state.questions.size("open")) > SCREENFUL,
        "duties": nsmallest(look.most + 1, duties, key=lambda duty: duty.deadline or math.inf),
        "schedules": [schedule_of(runtime, row) for row in islice(state.schedules, look.most + 1)],
        "stocks": [(stock, budgets.renewal(state, stock)) for stock in state.ledger.amounts],
        "has_plans": any(key.startswith("+!") for key in state.library.filed),
    }


def new(runtime: Runtime, look: Look) -> dict[str, Any]:
    state = runtime.state
    keys = blanks.goal_keys(state)
    outlines = [blanks.goal_outline(state, key) for key in keys[: look.most]]
    return {"outlines": outlines, "count": len(keys), "stocks": state.ledger.amounts}


def calendar(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, zone, time = runtime.state, runtime.state.zone, runtime.state.now()
    rows = sorted((row for row in state.ledger.bookings if row.slot.end < FOREVER), key=lambda row: row.slot.start)
    day = look.day or local(time, zone).date()
    days = [day + timedelta(number - day.weekday()) for number in range(7)]

    def on(day: date) -> list[Booked]:
        start, end = midnight(day, zone), midnight(day + timedelta(1), zone)
        return [row for row in rows if row.slot.start < end and row.slot.end > start]

    later = midnight(days[-1] + timedelta(1), zone)
    return {
        "days": {day: on(day) for day in days},
        "week": timedelta(7),
        "time": time,
        "next": next((row for row in rows if row.is_own and row.slot.start >= max(later, time)), None),
    }


def facts(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, words = runtime.state, runtime.state.words
    read = list(islice(runtime.interpreter.scope.facts(), _MOST_FACTS_READ if look.find else 2 * look.most + 1))
    found = (fact for fact in read if not look.find or look.has(fact, words(bare(fact))))
    return {
        "facts": list(islice(found, 2 * look.most + 1)),
        "unread": _MOST_FACTS_READ if len(read) == _MOST_FACTS_READ else 0,
        "outlines": [blanks.belief_outline(state, key) for key in blanks.belief_keys(state)[: look.most]],
        "intentions": list(map(pursuit, islice(runtime.interpreter.intentions.values(), look.most + 1))),
    }
