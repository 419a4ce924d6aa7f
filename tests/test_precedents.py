"""To follow a precedent changes nothing but the time that it takes."""

import gc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Subject, ran

import conation
from conation import Environment, Program, Society, VirtualClock
from conation.agent import precedents
from conation.agent.cases import Cases
from conation.interfaces.demos import commons

GOALS = st.sampled_from(["a", "a", "b", "~a", "c(1)", "~x"])
WHENS = st.sampled_from(["p", "p", "q", "not q", "n(_)", "n(N) & N > 0", "p & not x", "d", ".goal(b, achieved)"])
CONTEXTS = st.sampled_from([*["true"] * 6, "q", "n(N)", ".my_name(one)", ".goal(a, candidate)", ".desire(b)"])
STEPS = st.sampled_from([*["act(a)"] * 3, "act(N0)", "+x", "+a", "+~x", "-p", ".wait(1500)", "boom", "!sub", "pay"])


def filled(template, *parts):
    return st.builds(template.format, *parts)


PLANS = filled("[quality({})] +!{} : {} <- {}.", st.sampled_from([1, 1, 0.5]), GOALS, CONTEXTS, STEPS)
MOTIVES = filled(
    "{} {}{} when {} priority {}.",
    st.sampled_from(["desire", "obligation", "intention"]),
    GOALS,
    st.sampled_from(["", "", "", " if a", " if ~x | q"]),
    WHENS,
    st.integers(0, 2),
)
EXTRAS = st.sampled_from(
    [
        "belief ~a if b.",
        "belief ~b if x when q.",
        "belief ~x if y when .my_name(one).",
        "norm quiet: forbidden act(_) when q.",
        "norm cheap: forbidden x when q breakable.",
        "norm due: obliged b when n(1).",
        "advice wary: confirm do act(a) when q.",
        "advice shy: avoid use way0 when q.",
        "+candidate(b) <- act(weighing).",
        "a :- n(0) & q.",
        "autonomy supervised.",
        "+!sub <- +y.",
    ]
)
FACTS = st.sampled_from(["p", "p", "p", "q", "n(0)", "n(1)", "x", "~a", "a"])
INPUTS = st.one_of(
    *[st.tuples(st.sampled_from(["tell", "untell"]), FACTS)] * 6,
    st.tuples(st.just("delegate"), GOALS),
    st.sampled_from([("enact", "norm late: forbidden pay."), ("advise", "advice no: never adopt a.")]),
)
CHARACTERS = st.sampled_from(["BOID", "BOID", "BDIO", "realistic", "BOID open_minded"])


def lives(source, members):
    program, found = Program(source), []
    for number, (character, inputs) in enumerate(members):
        agent = Subject(program, name=["one", "two"][number % 2], character=character)
        agent.action(lambda: None, name="pay", effects=["x"] * (number % 3 == 2))
        agent.run(1)
        for verb, text in inputs:
            getattr(agent, verb)(text)
            agent.run(1)
            found.append([*map(repr, agent._cycle.state.goals), *map(str, agent.questions)])
        found.append(([entry.to_dict() for entry in agent.journal], agent.printed, agent._cycle.draws))
    return found


@given(
    st.lists(PLANS, min_size=3, max_size=6),
    st.lists(MOTIVES, min_size=1, max_size=4),
    st.sets(EXTRAS, max_size=2),
    st.lists(st.tuples(CHARACTERS, st.lists(INPUTS, min_size=4, max_size=10)), min_size=2, max_size=3),
)
def test_agrees_with_deliberating_in_full(plans, motives, extras, members):
    lines = [f"@way{n}{plan}".replace("N0", "N" if "n(N)" in plan else "b") for n, plan in enumerate(plans)]
    source = "\n".join(["d :- p & not q.", *lines, *motives, *sorted(extras)])
    with patch.object(Cases, "present", return_value=None):
        expected = lives(source, members * 2)
    assert lives(source, members * 2) == expected


@pytest.fixture
def in_full():
    with patch.object(precedents, "deliberate", side_effect=precedents.deliberate) as counted:
        yield counted


def test_the_commons_deliberates_in_full_only_for_its_few_cases(in_full):
    rows = commons.experiment(0.1, fishers=30, seasons=20)
    assert in_full.call_count < 40
    with patch.object(Cases, "present", return_value=None):
        assert commons.experiment(0.1, fishers=30, seasons=20) == rows


def test_a_follower_takes_its_own_bindings(in_full):
    program = Program("desire greet when awake. awake. +!greet : friend(F) <- .print(F).")
    agents = [Subject(program) for _ in range(3)]
    for agent, friend in zip(agents, ("ann", "bob", "cy"), strict=True):
        agent.tell("friend(F)", F=friend)
        agent.run()
    assert [agent.printed for agent in agents] == [["ann"], ["bob"], ["cy"]]
    assert in_full.call_count == 2


def test_a_precedent_does_not_get_past_a_norm_or_outlast_a_plan():
    program = Program("desire tidy when mess. +!tidy <- act(bin). +!tidy <- act(shelve).")
    first, second = ran(program), ran(program)
    for agent, change in [
        (first, lambda: None),
        (second, lambda: None),
        (second, lambda: second.enact("norm keep: forbidden act(bin).")),
        (first, lambda: first.add_plan("@new[quality(1)] +!tidy : false <- act(burn).")),
    ]:
        change()
        for verb in (agent.tell, agent.untell):
            verb("mess")
            agent.run()
    assert (first.printed, second.printed) == (["bin", "bin"], ["bin", "shelve"])


def test_a_function_that_changes_its_answer_in_a_deliberation_sets_no_precedent():
    answers = iter([0, 1])
    conation.function("test.flicker")(lambda: next(answers, 0))
    program = Program("desire go when test.flicker > 0. +!go <- act(gone).")
    assert [ran(program).printed for _ in range(2)] == [["gone"], []]


def test_precedents_are_forgotten_at_their_limit(in_full):
    program = Program("desire go when now. +!go : n(N) <- act(N). @way(N) +!go : m(N) <- act(N).")
    with patch.object(precedents, "MAX_PRECEDENTS", 3):
        for number in [*range(10), 0]:
            agent = Subject(program)
            agent.tell("m(N)", N=number)
            agent.tell("now")
            before = in_full.call_count
            agent.run()
    assert agent.printed == ["0"]
    assert in_full.call_count > before


def test_a_large_society_collects_garbage_less_often_only_while_it_runs():
    class Probe(Environment):
        @conation.action
        def look(self, agent):
            seen.append(gc.get_threshold())

    seen, usual = [], gc.get_threshold()
    society = Society(environment=Probe(), clock=VirtualClock())
    society.add("!go. +!go <- look.", "a", 200)
    society.run()
    assert seen[0][0] > usual[0]
    assert gc.get_threshold() == usual
