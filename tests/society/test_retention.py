"""A simulation keeps only so much of its past, and that changes nothing that its members do."""

import math

import pytest
from support import START

from conation import Agent, ConationError, Environment, Society, VirtualClock
from conation.api.door import handle_of

PROGRAM = """task begin. +!begin.
    desire eat when day(_). +!eat : day(N) <- .print(N).
    norm chore: obliged sweep when day(N) & N mod 2 == 0. +!sweep.
    desire once when born. born. +!once <- .print(once).
"""


class Days(Environment):
    day = 0

    def tick(self):
        self.day += 1
        self.update("day(N)", N=self.day)


def lived(days, program=PROGRAM, **options):
    said = []
    society = Society(
        environment=Days(), clock=VirtualClock(START), output=lambda _, text: said.append(text), **options
    )
    (agent,) = society.add(program, "a")
    for _ in range(days):
        society.tick()
    return agent, said


def size(agent):
    state = handle_of(agent).runtime.state
    return sum(len(table.rows) for table in state.tables().values()) + len(state.dependencies.reads)


def test_the_state_stops_growing():
    assert size(lived(800)[0]) < 1.1 * size(lived(250)[0])


def test_a_short_history_changes_no_deed():
    assert lived(60, history=1)[1] == lived(60, history=math.inf)[1]


def test_tasks_stay_with_their_reasons():
    agent, _ = lived(60, history=3)
    assert agent.goals[0].reason == "Has achieved begin."
    assert len(agent.goals) < 12


@pytest.mark.parametrize(("query", "count"), [(".goal(eat, achieved)", 60), (".norm(chore, _, _, fulfilled)", 30)])
def test_what_the_program_can_ask_about_stays(query, count):
    agent, _ = lived(60, f"{PROGRAM} past(N) :- .count({query}, N).", history=3)
    assert agent.query("past(N)") == [{"N": count}]


def test_all_is_kept_if_asked_or_by_an_agent_that_was_made_apart():
    society = Society(environment=Days(), clock=VirtualClock(START), history=3)
    joined = society.join(Agent(PROGRAM, output=lambda text: None))
    for _ in range(150):
        society.tick()
    assert len(joined.goals) == len(lived(150, history=math.inf)[0].goals) == 227


def test_a_goal_that_is_no_longer_kept_says_so():
    society = Society(environment=Days(), clock=VirtualClock(START), history=2, output=lambda *_: None)
    (agent,) = society.add("desire eat when day(_). +!eat.", "a")
    society.tick()
    (first,) = agent.goals
    for _ in range(10):
        society.tick()
    with pytest.raises(ConationError, match="keep `history` for longer"):
        assert first.state
    assert repr(first) == "<Goal, no longer kept>"


@pytest.mark.parametrize("history", [0, -1, 2.5, "all"])
def test_a_history_must_be_a_count(history):
    with pytest.raises(ConationError, match="`history` must be"):
        Society(history=history)
