"""Many goals for one calendar."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Subject

from conation.commitment import calendars

ZERO = datetime(2027, 3, 1, tzinfo=UTC)
PROGRAM = """autonomy full. resource diary calendar.
    @book[books(diary, Start, hours(Length)), between(From, To)]
    +!job(N, Length, From, To) <- +at(N, Start)."""
JOBS = st.tuples(st.integers(1, 3), st.integers(0, 12), st.integers(0, 14)).map(lambda j: (j[0], j[1], sum(j)))


def hour(n):
    return (ZERO + timedelta(hours=n)).isoformat()


def booked(jobs, busy=(), value=lambda n: 1, program=PROGRAM):
    """The hour at which each job starts. A job is its length and its window."""
    agent = Subject(program)
    agent.set_busy("diary", [(hour(n), hour(n + 1), "busy") for n in busy])
    for n, (length, opens, closes) in enumerate(jobs):
        agent.delegate("job(N, L, F, T)", N=n, L=length, F=hour(opens), T=hour(closes), value=value(n))
    agent.run()
    starts = {row["N"]: datetime.fromisoformat(row["S"]) for row in agent.query("at(N, S)")}
    return {n: (start - ZERO) // timedelta(hours=1) for n, start in starts.items()}


def in_turn(jobs, order, busy):
    taken, starts = set(busy), {}
    for n in order:
        length, opens, closes = jobs[n]
        for start in range(opens, closes - length + 1):
            if taken.isdisjoint(hours := range(start, start + length)):
                taken.update(hours)
                starts[n] = start
                break
    return starts


@given(st.lists(JOBS, min_size=1, max_size=8), st.sets(st.integers(0, 20), max_size=6))
def test_a_crowd_does_as_well_as_booking_in_turn_by_urgency_or_by_value(jobs, busy):
    with patch.object(calendars, "CROWD", 0):
        starts = booked(jobs, busy, lambda n: 2**n)
    hours = [*busy, *(start + n for job, start in starts.items() for n in range(jobs[job][0]))]
    assert len(hours) == len(set(hours))
    assert all(jobs[n][1] <= start <= jobs[n][2] - jobs[n][0] for n, start in starts.items())
    by_value = range(len(jobs))[::-1]
    urgent = in_turn(jobs, sorted(by_value, key=lambda n: jobs[n][2]), busy)
    if len(urgent) == len(jobs):
        assert starts == urgent
    assert sum(2**n for n in starts) >= max(sum(2**n for n in one) for one in (urgent, in_turn(jobs, by_value, busy)))


def test_300_tasks_for_an_empty_calendar_are_booked_end_to_end():
    assert booked([(1, 0, 3000)] * 300) == {n: n for n in range(300)}


def test_a_crowd_fills_two_rooms():
    annex = PROGRAM.replace("autonomy full.", "").replace("diary", "annex").replace("@book", "@annex")
    assert sorted(booked([(1, 0, 40)] * 80, program=PROGRAM + annex).values()) == sorted([*range(40)] * 2)


@pytest.mark.parametrize("others", [(1, 24, 200), (1, 0, 200)])
def test_a_crowd_does_not_shut_out_a_goal_that_must_go_first(others):
    assert len(booked([(1, 10, 13), (3, 9, 13), *[others] * 60], busy=range(9))) == 62


def test_a_crowd_that_does_not_all_fit_is_not_said_to_be_best():
    agent = Subject(PROGRAM)
    for n in range(60):
        agent.delegate("job(N, 1, F, T)", N=n, F=hour(0), T=hour(5), value=n + 1)
    agent.run()
    assert [goal.state for goal in agent.goals] == ["candidate"] * 55 + ["achieved"] * 5
    assert all("not proven best" in entry.text for entry in agent.journal if entry.kind == "adopted")
