"""Leaving out the goals that rest changes no decision."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st
from support import Subject

from conation.agent import rest
from conation.agent.prospects import Prospects

GOALS = st.sampled_from(["a", "b", "c", "d", "~a", "~x"])
EFFECTS = st.sampled_from(["true", "+x", "+~x", "+y", "+~b", "-p", "+q", ".reconsider"])
CONTEXTS = st.sampled_from(["true", "true", "p", "not p", "q"])
PRIORITIES = st.integers(0, 3)


def filled(template, *parts):
    return st.builds(template.format, *parts)


PLANS = filled(
    "[quality({})] +!{} : {} <- act(begun); .wait({}000); {}.",
    st.sampled_from([0.5, 1]),
    GOALS,
    CONTEXTS,
    st.integers(2, 9),
    EFFECTS,
)
STATEMENTS = st.one_of(
    filled("desire {} when {} priority {}.", GOALS, CONTEXTS, PRIORITIES),
    filled("obligation {} when {} priority {}.", GOALS, CONTEXTS, PRIORITIES),
    filled("belief ~{} if {}.", st.sampled_from("abx"), st.sampled_from("cdyq")),
    filled("norm NAME: obliged {} when {}.", GOALS, CONTEXTS),
    filled("norm NAME: forbidden {} when {} breakable.", st.sampled_from("xyc"), CONTEXTS),
)
INPUTS = st.one_of(
    st.tuples(st.sampled_from(["tell", "untell"]), st.sampled_from("pq")),
    st.tuples(st.just("delegate"), GOALS),
    st.tuples(st.just("advise"), filled("advice NAME: never adopt {} with {}.", GOALS, GOALS)),
)


def story(program, inputs):
    agent, states = Subject(program), []
    agent.run(1)
    for number, (verb, text) in enumerate(inputs):
        getattr(agent, verb)(text.replace("NAME", f"given{number}"))
        agent.run(1)
        states.append((sorted(map(repr, agent.goals)), [question.text for question in agent.questions]))
    return states, agent.printed


@given(
    st.lists(PLANS, min_size=4, max_size=8), st.lists(STATEMENTS, max_size=4), st.lists(INPUTS, min_size=3, max_size=8)
)
def test_agrees_with_weighing_every_goal(plans, statements, inputs):
    lines = [f"@way{n}{plan}" for n, plan in enumerate(plans)]
    program = "\n".join(lines + [line.replace("NAME", f"n{n}") for n, line in enumerate(statements)])
    with patch.object(rest, "lay_down"):
        expected = story(program, inputs)
    assert story(program, inputs) == expected


def test_the_end_of_one_goal_does_not_weigh_all_the_others():
    program = "".join(f"due({n}). " for n in range(1, 41)) + "norm n: obliged t(N) after due(N). +!t(N) <- .wait(N)."
    agent = Subject(program)
    with patch.object(Prospects, "ways", autospec=True, side_effect=Prospects.ways) as ways:
        agent.run()
    assert [goal.state for goal in agent.goals] == ["achieved"] * 40
    assert ways.call_count <= 3 * 40
