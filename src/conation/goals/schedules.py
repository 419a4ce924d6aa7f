"""Tasks that come round again. An occurrence is a task, given in the same change that records it as given."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from itertools import islice, pairwise, takewhile

from conation.goals import tasks
from conation.goals.lifecycle import GoalLifecycle, holds
from conation.language.delegation import TIMING
from conation.language.quantities import SECONDS, deadline, duration, local, moment
from conation.language.recurrence import Recurrence, midnight, period_of
from conation.logic.errors import Failure
from conation.logic.scope import Read
from conation.logic.spelling import text
from conation.logic.terms import FALSE, TRUE, Struct, Term, annotated, bare, each, literal, parts
from conation.state.calls import CallState
from conation.state.goals import GoalRow, GoalState
from conation.state.schedules import Schedule
from conation.state.state import State

GRACE = 60
"""How many seconds late an occurrence may be found, and not count as missed."""
MAX_MADE_UP = 1000
_TIMES = ("every", "on", "at", "from")
_PERIODS = (("month", 27.9), ("week", 6.9), ("day", 0.9))
"""Each with the fewest days between two occurrences, if it is to have one at most."""


def give(
    lifecycle: GoalLifecycle, term: Term, clauses: Mapping[str, Term], key: str | None = None, statement: str = ""
) -> GoalRow | Schedule:
    """Take a task, or with `every` a schedule. To give a schedule that it already has changes nothing."""
    state, table = lifecycle.state, lifecycle.state.schedules
    if not isinstance(key, str | None):
        raise Failure("wrong_arguments", f"a key must be a string, not {key!r}")
    if "every" not in clauses:
        return tasks.delegate(lifecycle, term, clauses, key)
    tasks.fields(state, term := literal(*parts(term)), clauses)
    if known := (key and table.find(("key", key))) or _twin(state, term, clauses):
        return known
    schedule = table.put(Schedule(table.next_id(), term, clauses, *_beginning(state, clauses), None, key, statement))
    first = "" if (due := next_time(state, schedule)) is None else f", first at {state.spell(due)}"
    state.note("scheduled", f"Will take on {state.words(bare(term))} {wording(schedule)}{first}.", term)
    set_timer(state, schedule)
    return schedule


def _twin(state: State, term: Term, clauses: Mapping[str, Term]) -> Schedule | None:
    """Return the schedule that is equal to a new one. One that would only double its occurrences is an error."""

    now = state.now()

    def occasions(own: Mapping[str, Term]) -> Hashable:
        times = [moment(own[word], state.zone) if word in own else None for word in ("from", "by")]
        return Recurrence.of(own).key, *times, str(own.get("when")), str(own.get("until"))

    def rest(own: Mapping[str, Term]) -> str:
        others = {word: one for word, one in own.items() if word not in (*_TIMES, "by")}
        return f"{tasks.fields(state, term, others, now)} {own.get('missed', 'once')}"

    alike = [one for one in state.schedules.group(("term", bare(term))) if one.term == term]
    alike = [one for one in alike if occasions(one.clauses) == occasions(clauses)]
    equal = next((one for one in alike if rest(one.clauses) == rest(clauses)), None)
    if alike and equal is None and "repeat" not in clauses:
        cause = f"{bare(term)} already comes round {wording(alike[0])}, with other clauses"
        raise Failure("wrong_arguments", f"{cause}; cancel that first, or to have both, add `repeat`")
    return equal


def _beginning(state: State, clauses: Mapping[str, Term]) -> tuple[float, float]:
    """The anchor of a schedule that begins now, and the time after which its occurrences count."""
    now = state.stamp()
    if "from" in clauses:
        anchor = moment(clauses["from"], state.zone)
        return anchor, math.nextafter(max(anchor, now), -math.inf)
    return now // 1, now if Recurrence.of(clauses).is_plain else math.nextafter(now, -math.inf)


def wording(schedule: Schedule) -> str:
    """Return when a schedule comes round, such as `every saturday at 10:00`."""

    def spelt(term: Term) -> str:
        if isinstance(term, Struct) and len(term.args) == 1:
            unit = term.name.removesuffix("s")
            return unit if term.args[0] == 1 else f"{term.args[0]} {unit}s"
        return ", ".join(map(text, each(term)))

    return " ".join(f"{word} {spelt(schedule.clauses[word])}" for word in TIMING if word in schedule.clauses)


def _times(state: State, schedule: Schedule, after: float) -> Iterator[float]:
    """They end with its `by`, or with the calendar."""
    end = deadline(schedule.clauses["by"], state.zone) if "by" in schedule.clauses else math.inf
    try:
        recurrence = Recurrence.of(schedule.clauses)
        if recurrence.on is not None and recurrence.at is None and "from" in schedule.clauses:
            recurrence = replace(recurrence, at=local(schedule.anchor, state.zone).time())
        yield from takewhile(lambda time: time <= end, recurrence.after(after, schedule.anchor, state.zone))
    except Failure:
        return


def next_time(state: State, schedule: Schedule) -> float | None:
    return next(_times(state, schedule, schedule.last), None)


def set_timer(state: State, schedule: Schedule) -> None:
    """One that has no time left is due at once, to be ended."""
    due = next_time(state, schedule)
    state.timers.alarm(("schedule", schedule.id), state.now() if due is None else due)
    if "until" in schedule.clauses:
        state.dependencies.invalidate(("schedule", schedule.id))


def _shortest_gap(state: State, schedule: Schedule) -> float:
    times = list(islice(Recurrence.of(schedule.clauses).after(schedule.last, schedule.anchor, state.zone), 8))
    return min((later - earlier for earlier, later in pairwise(times)), default=math.inf)


def move(state: State, schedule: Schedule, old: tzinfo) -> None:
    """Have a schedule go on from where it stood on the wall clock of the zone that its agent has left."""

    def moved(time: float) -> float:
        return time + (local(time // 1, old).replace(tzinfo=state.zone).timestamp() - time // 1)

    step = Recurrence.of(schedule.clauses).step
    is_exact = step and duration(step) % SECONDS["day"]
    if not is_exact and _shortest_gap(state, schedule) > abs(moved(schedule.last) - schedule.last):
        schedule = state.schedules.update(schedule.id, anchor=moved(schedule.anchor), last=moved(schedule.last))
    set_timer(state, schedule)


def review(lifecycle: GoalLifecycle, id: int) -> None:
    """End a schedule whose `until` has come to hold, once it has given what was due before."""
    state, reads = lifecycle.state, dict[Read, None]()
    schedule = state.schedules.rows.get(id)
    if schedule and holds(schedule.clauses.get("until", FALSE), lifecycle.machine.scope.view(reads)):
        _end(state, _catch_up(lifecycle, schedule))
    state.dependencies.watch(("schedule", id), reads if id in state.schedules.rows else ())


def time_is_up(lifecycle: GoalLifecycle, id: int) -> None:
    """Give the occurrences that are due, and end a schedule that has no more."""
    state, schedule = lifecycle.state, lifecycle.state.schedules[id]
    is_over = holds(schedule.clauses.get("until", FALSE), lifecycle.machine.scope.view())
    if is_over or next_time(state, schedule := _catch_up(lifecycle, schedule)) is None:
        _end(state, schedule)
    else:
        set_timer(state, schedule)


def _end(state: State, schedule: Schedule) -> None:
    state.schedules.delete(schedule.id)
    state.timers.cancel(("schedule", schedule.id))
    state.note("scheduled", f"The schedule for {state.words(bare(schedule.term))} has come to its end.", schedule.term)


def _catch_up(lifecycle: GoalLifecycle, schedule: Schedule) -> Schedule:
    state, now = lifecycle.state, lifecycle.state.now()
    if (first := next_time(state, schedule)) is None or first > now:
        return schedule
    earlier = [] if schedule.clauses.get("missed") == "all" else _unbegun(lifecycle, schedule)
    for time in (due := _due(state, schedule, now)):
        _occur(lifecycle, schedule, time)
    for goal in earlier:
        lifecycle.close(
            goal,
            GoalState.EXPIRED,
            f"{lifecycle.state.words.opening(bare(goal.term))} was not begun before it came round again.",
        )
    return state.schedules.update(schedule.id, last=now, given=due[-1] if due else schedule.given)


def _due(state: State, schedule: Schedule, now: float) -> list[float]:
    """The occurrences to give now. The journal tells of any that are passed over."""

    def since(time: float) -> list[float]:
        return list(islice(takewhile(lambda due: due <= now, _times(state, schedule, time)), MAX_MADE_UP + 1))

    times, missed = since(schedule.last), schedule.clauses.get("missed")
    if missed == "skip":
        due = since(max(schedule.last, now - GRACE))[-1:]
    else:
        due = times[:MAX_MADE_UP] if missed == "all" else times[-1:]
    if missed not in ("skip", "all") and times[MAX_MADE_UP:]:
        due = since(now - (times[-1] - times[0]) / 2)[-1:] or due
    if len(due) < len(times):
        count = f"over {MAX_MADE_UP:,}" if times[MAX_MADE_UP:] else len(times)
        sentence = (
            f"{state.words.opening(bare(schedule.term))} has come round {count} time{'s' * (len(times) > 1)}"
            f" since {state.spell(times[0])}"
        )
        state.note("missed", f"{sentence}, and is given {len(due):,} time{'s' * (len(due) != 1)}.", schedule.term)
    return due


def _occur(lifecycle: GoalLifecycle, schedule: Schedule, time: float) -> None:
    """Its `within` counts from now, so that one which was missed can still be made up."""
    state = lifecycle.state
    left_out = (*TIMING, "from", "by", *["until"] * (schedule.clauses.get("missed") == "all"))
    clauses = {word: term for word, term in schedule.clauses.items() if word not in left_out}
    term = annotated(schedule.term, (Struct("scheduled", (local(time, state.zone).isoformat(),)),))
    try:
        tasks.delegate(lifecycle, term, {**clauses, "repeat": TRUE}, schedule=schedule.id)
    except Failure as error:
        state.note("error", f"Cannot take on {state.words(bare(term))}, which has come round: {error}", term)


def _unbegun(lifecycle: GoalLifecycle, schedule: Schedule) -> list[GoalRow]:
    """Its open occurrences that have not begun, or have got no further than to ask for a confirmation."""
    goals = lifecycle.state.goals.group(("schedule", schedule.id))
    return [goal for goal in goals if not goal.has_begun or _only_asks(lifecycle, goal)]


def _only_asks(lifecycle: GoalLifecycle, goal: GoalRow) -> bool:
    state, it = lifecycle.state, lifecycle.machine.intentions.get(goal.intention or 0)
    reservation = state.ledger.reservations.rows.get(goal.reservation or 0)
    if it is None or it.wait is None or it.acted or reservation is None or reservation.acted:
        return False
    return it.wait.call is not None and state.calls[it.wait.call].state is CallState.HELD


def cancel(lifecycle: GoalLifecycle, schedule: Schedule) -> None:
    """End a schedule, and those of its occurrences that have not begun."""
    state = lifecycle.state
    state.schedules.delete(schedule.id)
    state.timers.cancel(("schedule", schedule.id))
    state.note("cancelled", f"The schedule for {state.words(bare(schedule.term))} is cancelled.", schedule.term)
    for goal in _unbegun(lifecycle, schedule):
        lifecycle.cancel(state.goals[goal.id])


def revise(lifecycle: GoalLifecycle, id: int, term: Term, clauses: Mapping[str, Term], statement: str) -> None:
    """Give a schedule another goal or other clauses. What it had missed by its old times is dealt with first.

    With other days it then begins afresh. A day, week or month that has had its one occurrence gets no second.
    """
    state, old = lifecycle.state, lifecycle.state.schedules[id].clauses
    tasks.fields(state, term, clauses)
    meanwhile = {word: one for word, one in clauses.items() if word not in _TIMES}
    meanwhile |= {word: one for word, one in old.items() if word in _TIMES}
    schedule = _catch_up(lifecycle, state.schedules.update(id, term=term, clauses=meanwhile, statement=statement))
    anchor, last = schedule.anchor, schedule.last
    if any(old.get(word) != clauses.get(word) for word in _TIMES if word != "at"):
        anchor, last = _beginning(state, clauses)
    gap = min(_shortest_gap(state, one) for one in (schedule, replace(schedule, clauses=clauses, anchor=anchor)))
    period = next((period for period, days in _PERIODS if gap >= days * SECONDS["day"]), "day" * ("at" in clauses))
    if period and schedule.given is not None:
        following = period_of(local(schedule.given, state.zone).date(), period)[1]
        last = max(last, math.nextafter(midnight(following, state.zone), -math.inf))
    set_timer(state, state.schedules.update(id, clauses=clauses, anchor=anchor, last=max(last, schedule.last)))
