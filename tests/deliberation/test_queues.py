"""To leave out the back of a queue changes no decision, and a backlog costs no more for being long."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import START, Subject, filled

from conation import Agent, VirtualClock
from conation.deliberation import queues, rest
from conation.deliberation.prospects import Prospects

RESOURCES = "resource funds = 2. resource hands = 1 reusable. "
WAYS = filled(
    "[cost({}, {})] +!t(N) : {} <- .wait({}500); {}.",
    st.sampled_from(["funds", "hands", "hands"]),
    st.integers(1, 2),
    st.sampled_from(["true", "true", "not off(N)", "N mod 2 == 0", "p"]),
    st.integers(0, 2),
    st.sampled_from(["true", "true", "+done(N)", "+~x", ".fail"]),
)
EXTRAS = st.sampled_from(
    [
        "advice apart: never adopt t(7) with t(0).",
        "advice keen: prefer adopt t(0) weight 4096.",
        "advice no: never adopt t(6) when not p.",
        "norm quiet: forbidden done(5) when p.",
        "desire ~t(7) when p priority 2.",
        "desire ~done(N) when off(N).",
        "task u value 0.25. @u[cost(funds, 1), cost(hands, 1)] +!u <- .wait(1500); +x.",
    ]
)
NUMBERS = st.integers(0, 9)
ORDERS = st.one_of(
    st.tuples(st.sampled_from(["delegate", "delegate", "cancel", "suspend", "resume"]), NUMBERS),
    st.tuples(st.sampled_from(["tell", "untell"]), st.just("p") | filled("off({})", NUMBERS)),
    st.tuples(st.sampled_from(["funds", "hands"]), st.integers(0, 5)),
    st.tuples(st.just("run"), st.just(1)),
)


def history(program, first, orders, value):
    agent, states = Subject(program), []
    for verb, what in [*(("start", n) for n in first), *orders]:
        goals = [goal for goal in agent.goals if str(goal.term) == f"t({what})" and goal.state != "achieved"]
        if verb in ("start", "delegate") and not goals:
            agent.delegate(f"t({what})", value=value(what), priority=int(what == 3), repeat=True)
        elif verb in ("funds", "hands"):
            agent.set_resource(verb, what)
        elif verb in ("cancel", "suspend", "resume", "tell", "untell"):
            for subject in [what] if verb.endswith("tell") else [g for g in goals if g.state in OPEN]:
                getattr(agent, verb)(subject)
        if verb != "start":
            agent.run(1)
            states.append([(goal.term, goal.state) for goal in agent.goals])
    return states


OPEN = ("candidate", "adopted", "suspended")


@settings(max_examples=settings().max_examples // 2)
@given(
    st.lists(WAYS, min_size=1, max_size=2, unique_by=lambda way: way[:11]),
    st.sets(EXTRAS, max_size=2),
    st.permutations(range(8)),
    st.lists(ORDERS, min_size=3, max_size=8),
)
def test_agrees_with_weighing_the_whole_queue_afresh(ways, extras, first, orders):
    """No two sets of these tasks are worth the same, and one way's cost tells it from the other's."""
    ways = [f"@way{n}" + way.replace(")] +!", f"), quality({[1, 0.9371][n]})] +!") for n, way in enumerate(ways)]
    story = "\n".join(["autonomy full.", RESOURCES, *ways, *sorted(extras)]), first, orders, lambda n: 2**n
    with patch.object(queues, "are_possible", return_value=False), patch.object(rest, "lay_down"):
        expected = history(*story)
    with patch.object(queues, "_SPARE", 1):
        assert history(*story) == expected


JOB = "autonomy full. resource hands = 1 reusable. @work[cost(hands, 1)] +!job(N) <- .wait(1000). "


@pytest.mark.parametrize(
    "rule", ["", "desire job(N) when mail(N).", "norm n: obliged job(N) after mail(N) within 1 day."]
)
def test_the_work_for_each_goal_does_not_grow_with_the_backlog(rule):
    def work(size):
        agent = Subject(JOB + rule)
        for n in range(size):
            agent.tell("mail(N)", N=n) if rule else agent.delegate("job(N)", N=n)
        with patch.object(Prospects, "ways", autospec=True, side_effect=Prospects.ways) as ways:
            agent.run()
        assert [goal.state for goal in agent.goals] == ["achieved"] * size
        return ways.call_count / size, len(agent.journal) / size

    for short, long in zip(work(20), work(60), strict=True):
        assert long < 1.25 * short


def test_a_queue_keeps_its_order_through_a_restart(tmp_path):
    values, done = [3, 9, 1, 7, 12, 5, 2, 11, 8, 4, 10, 6], []
    program = JOB.replace(".wait(1000)", "work(N); .wait(1000)")
    clock = VirtualClock(START)
    for life in range(3):
        with Agent(program + f"life({life // 2}).", store=tmp_path / "me.db", clock=clock) as agent:
            agent.action(lambda n: done.append(n), name="work")
            for value in values * (life == 0):
                agent.delegate("job(N)", N=value, value=value)
            agent.run(2.5 if life < 2 else 20)
    assert done == sorted(values, reverse=True)


def test_the_last_in_a_queue_says_why_and_what_would_help():
    agent = Subject("resource funds = 0. @shop[cost(funds, 5)] +!buy(N).")
    last = [agent.delegate("buy(N)", N=n, value=10 - n) for n in range(8)][-1]
    agent.run()
    assert str(agent.why(last)).splitlines() == [
        "Does not take on buy(7) for now, because it needs 5 funds, and other goals come before it.",
        "To have it taken on, raise funds to 40.",
    ]


def test_other_figures_are_no_news_for_the_journal_but_why_has_them():
    agent = Subject("resource funds = 1. task buy. @shop[cost(funds, 5)] +!buy.")
    for amount in (1, 2, 3):
        agent.set_resource("funds", amount)
        agent.run()
    assert [entry.kind for entry in agent.journal].count("waiting") == 1
    assert "it needs 5 funds and 3 are free" in agent.why("buy").now


@pytest.mark.parametrize(
    "resource",
    [
        "resource funds = 30. @work[cost(funds, 1)]",
        'resource d calendar. @work[books(d, S, hours(1)), between("2027-02-01T00:00Z", "2027-02-02T06:00Z")]',
    ],
)
def test_a_success_that_frees_nothing_has_nobody_weighed_again(resource):
    agent = Subject(resource + " +!job(N) <- .wait(N * 1000 + 1000).")
    for n in range(60):
        agent.delegate("job(N)", N=n, value=100 - n)
    with patch.object(Prospects, "ways", autospec=True, side_effect=Prospects.ways) as ways:
        agent.run()
    assert [goal.state for goal in agent.goals] == ["achieved"] * 30 + ["candidate"] * 30
    assert ways.call_count < 3 * 60


def test_a_reason_does_not_suggest_giving_up_what_is_achieved():
    agent = Subject("resource funds = 5. task a(1) value 2. task a(2). @w[cost(funds, 5)] +!a(N) <- .wait(2000).")
    agent.run(1)
    assert agent.goals[1].reason.endswith("or without a(1).")
    agent.run()
    assert agent.goals[1].reason.endswith("It fits with 5 more.")


def test_the_duties_that_are_due_first_are_at_the_front():
    agent = Subject(JOB + "norm n: obliged job(N) after mail(N, Due) by Due.")
    for n in range(12):
        agent.tell("mail(N, D)", N=n, D=(START + timedelta(days=20 - n)).isoformat())
    agent.run(0)
    assert [goal.term.args[0] for goal in agent.goals if "come before it" not in goal.reason] == [8, 9, 10, 11]
