"""The Python API."""

import asyncio
import json
import logging
from dataclasses import dataclass
from datetime import timedelta

import pytest
from support import Subject, ran

from conation import Agent, ConationError, Society


def test_keyword_values_stay_data():
    agent = Subject("")
    tricky = 'x"). +!evil <- .print(1). p("'
    agent.tell("said(Text, More)", Text=tricky, More={"-": [1, None, True], "n": 2.5})
    assert agent.query("said(Text, More)") == [{"Text": tricky, "More": {"-": [1, None, True], "n": 2.5}}]
    assert agent.believes("said(_, object[n(2.5)])")
    agent.enact("norm n: forbidden act(What)", What=tricky)
    assert not agent.check("act(X)", X=tricky)
    assert agent.check("act(other)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.tell("p(X)", X=float("nan")), "not a finite number"),
        (lambda agent: agent.tell("p(X)"), "give each variable a value"),
        (lambda agent: agent.tell("p(Name)", Nmae=1), "did you mean `Name`"),
        (lambda agent: agent.tell("p("), "the text ends here"),
        (lambda agent: agent.delegate("g", by="2020-01-01"), "has already passed"),
        (lambda agent: agent.delegate("g", value=-1), "cannot be negative"),
        (lambda agent: agent.set_resource("fund", 1), "did you mean `funds`"),
        (lambda agent: agent.cancel("g"), "no open goal"),
        (lambda agent: agent.answer(7, "yes"), "is not open"),
        (lambda agent: agent.enact("task g."), "expected only norm"),
        (lambda agent: agent.enact("norm n: forbidden act(1, 2)."), "can never match the action act"),
        (lambda agent: agent.enact("norm n: forbidden act[wat(_)]."), "did you mean `what`"),
        (lambda agent: agent.repeal("n"), "there is no norm `n`"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(call, message):
    agent = ran("resource funds = 1.")
    before = json.dumps(agent.snapshot())
    with pytest.raises(ConationError, match=message):
        call(agent)
    assert json.dumps(agent.snapshot()) == before


def test_arguments_are_validated_before_the_gate_sees_them():
    @dataclass
    class Card:
        number: int

    agent, calls = Subject("norm cap: forbidden pay[amount(A)] when A > 50. +!go(N, C) <- pay(bob, N, C)."), []

    @agent.action
    def pay(to: str, amount: float, card: Card, currency: str = "EUR"):
        calls.append((to, amount, card, currency))

    for amount in ("5", "500", "lots"):
        agent.achieve("go(N, C)", N=amount, C={"number": 1})
    agent.run()
    assert calls == [("bob", 5.0, Card(1), "EUR")]
    assert ["forbids" in error for error in agent.entries("error")] == [True, False]
    assert "cannot take" in str(agent.check("pay(bob, lots, 1)"))


def test_a_declared_effect_is_a_deed():
    agent = Subject("norm n: forbidden lit(barn). +!go(X) <- light(X).")
    agent.action(lambda place: None, name="light", effects=["lit(Place)"])
    assert (agent.check("light(barn)").allowed, agent.check("light(stove)").allowed) == (False, True)


def test_only_its_own_intention_waits_for_an_async_action():
    agent = Subject("!a. !b. +!a <- fetch(2, X); .print(X); fetch(0, _). +!b <- .print(meanwhile).")

    @agent.action(returns=True)
    async def fetch(number: int):
        await asyncio.sleep(0.01)
        return 10 // number

    with agent:
        agent.run()
    assert agent.printed == ["meanwhile", "5"]
    assert "raised ZeroDivisionError" in agent.entries("error")[0]


def test_arun_hears_its_host_and_cancels_the_action_of_a_dropped_goal():
    async def host():
        agent, events = Agent("+!work <- slow."), []

        @agent.action
        async def slow():
            try:
                events.append("started")
                await asyncio.sleep(60)
            finally:
                events.append("cancelled")

        goal = agent.delegate("work")
        running = asyncio.create_task(agent.arun())
        while not events:
            await asyncio.sleep(0)
        agent.cancel(goal)
        await asyncio.wait_for(running, 30)
        return events

    assert asyncio.run(host()) == ["started", "cancelled"]


def test_a_run_sits_out_waits_but_not_deadlines():
    agent = ran("norm n: obliged done within 2 hours. !g. +!g <- .wait(3600000); .print(woke).")
    assert (agent.printed, agent.norms[0].state) == (["woke"], "active")
    agent.run(timedelta(hours=2))
    assert agent.norms[0].state == "violated"


def test_the_same_key_gives_the_same_goal():
    agent = Subject("+!g.")
    assert agent.delegate("g", key="k") == agent.delegate("g", key="k") != agent.delegate("g")


def test_a_suspended_goal_keeps_its_reservation():
    agent = ran("resource funds = 5. task g. @w[cost(funds, 5)] +!g <- .wait(go); .print(went).")
    agent.suspend("g")
    agent.tell("go")
    agent.run()
    assert (agent.printed, agent.believes(".available(funds, 0)")) == ([], True)
    agent.resume("g")
    agent.run()
    assert agent.printed == ["went"]


def test_an_unhandled_failure_is_logged(caplog):
    with caplog.at_level(logging.WARNING, "conation"):
        Agent("!g.", name="ada").run()
    assert "[ada] <program>:1:1: there is no plan for +!g" in caplog.text


def test_deliberation_runs_only_when_what_it_read_has_changed(monkeypatch):
    from conation.deliberation import moves

    agent, runs = ran("task buy(book). +!buy(X) : in_stock(X)."), []
    monkeypatch.setattr(moves, "deliberate", lambda *args, real=moves.deliberate: runs.append(1) or real(*args))
    agent.tell("in_stock(pen)")
    agent.run()
    assert runs == []
    agent.tell("in_stock(book)")
    agent.run()
    assert (bool(runs), agent.goals[0].state) == (True, "achieved")


def test_authorities_rank_below_the_program_and_each_other():
    society = Society(told=lambda name, entry: None)
    (robot,) = society.add("authority law, boss. norm own: forbidden a.", "robot")
    society.add('!go. +!go <- .send(robot, enact, "norm statute: forbidden b.").', "law")
    society.add(
        """!go. +!go <- .wait(1); .send(robot, repeal, statute); .send(robot, enact, "norm own: permitted a.");
           .send(robot, enact, "norm loophole: permitted b despite statute."); .send(robot, delegate, sweep);
           .send(robot, advise, "advice no: never do c.").""",
        "boss",
    )
    society.run()
    assert [robot.check(action).allowed for action in "abcd"] == [False, False, False, True]
    assert [str(goal.term) for goal in robot.goals] == ["sweep"]


def test_a_population_gets_its_own_names_characters_and_beliefs():
    def population():
        society = Society(seed=3)
        return society.add("", "a", 3, character="selfish", beliefs=lambda at, chance: f"n({at}, {chance.random()})")

    assert [(agent.name, agent.query("n(I, _)")) for agent in population()] == [
        (f"a{i + 1}", [{"I": i}]) for i in range(3)
    ]
    assert [agent.query("n(_, R)") for agent in population()] == [agent.query("n(_, R)") for agent in population()]


def test_why_takes_the_name_of_a_motive():
    agent = ran("mail(1). desire polite: reply(M) when mail(M). +!reply(_).")
    assert [entry.kind for entry in agent.why("polite").entries] == ["adopted", "achieved"]
    assert str(agent.why("polite")).endswith("A motive: `desire polite: reply(M) when mail(M)`")


@pytest.mark.parametrize("condition", ["rule(X) & not X", "rule(X) & (false | not X)"])
def test_a_norm_follows_a_literal_that_a_variable_stands_for(condition):
    agent = ran(f"rule(safe). safe. norm n: forbidden act(_) when {condition}.")
    assert agent.check("act(1)").allowed
    agent.untell("safe")
    assert not agent.check("act(1)").allowed
