"""What the user is told of losses, reasons, forecasts and questions."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Subject, ran

import conation
from conation import ConationError

TRIP = """
    resource funds = 1000. resource car = 1 reusable. resource diary calendar. task trip.
    @fly[cost(funds, 300), cost(car, 1), penalty(funds, 20), books(diary, "2027-02-01T09:00", hours(1))]
    +!trip <- {}; .wait(flown).
"""
FREED = " It frees 1 car and diary at 2027-02-01 09:00."


@pytest.mark.parametrize(
    ("step", "more", "account", "left"),
    [
        ("true", "", "That loses 20 funds. It gets back 280 funds.", 980),
        ("act(book)", "", "That loses 300 funds.", 700),
        (".spend(funds, 50)", "", "That loses 70 funds. It gets back 230 funds.", 930),
        (
            "act(book)",
            "+dropped(_, _).",
            "That loses 20 funds. It gets back 280 funds only if undoing it succeeds.",
            980,
        ),
    ],
)
def test_a_cancellation_is_foreseen_and_accounted_for(step, more, account, left):
    agent, said = ran(TRIP.format(step) + more), f"The goal trip is cancelled. {account}{FREED}"
    assert str(agent.what_if(cancel="trip")) == said
    agent.cancel("trip")
    agent.run()
    assert (agent.goals[0].reason, agent.resources[0].free, agent.statement("funds")[-1].balance) == (said, left, left)


@pytest.mark.parametrize(("step", "questions"), [("true", 0), ("act(book)", 1)])
def test_a_task_that_was_cancelled_after_acting_is_not_done_again_unasked(tmp_path, monkeypatch, step, questions):
    monkeypatch.setattr("conation.persistence.archiving.KEPT", 0)
    with ran(TRIP.format(step), store=tmp_path / "me.db") as agent:
        agent.cancel("trip")
        agent.run()
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.delegate("trip")
        agent.run()
        assert (len(agent.questions), agent.printed) == (questions, [])


def test_a_statement_has_every_change_across_a_restart_and_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr("conation.persistence.archiving.KEPT", 1)
    program = "resource funds = {} every day. @a[cost(funds, 0.1)] +!buy(_). @b[yields(funds, 2)] +!earn."
    with Subject(program.format(10), store=tmp_path / "me.db") as agent:
        for goal in ("buy(1)", "buy(2)", "earn"):
            agent.delegate(goal)
            agent.run()
        agent.set_resource("funds", 3)
        agent.run(86400)
    with Subject(program.format(20), store=tmp_path / "me.db") as agent:
        lines = [(line.cause, line.change, line.balance) for line in agent.statement("funds")]
        assert agent.statement("funds", last=2) == agent.statement("funds")[-2:]
    assert lines == [
        ("buy(1)", -0.1, 9.9),
        ("buy(2)", -0.1, 9.8),
        ("earn", 2, 11.8),
        ("a new amount", -8.8, 3),
        ("a new period", 7, 10),
        ("a new amount", 10, 20),
    ]


def test_goals_with_the_same_text_each_have_their_own_reason():
    agent = ran("resource funds = 1. @w[cost(funds, 1)] +!buy. task buy.")
    agent.delegate("buy", repeat=True)
    agent.run()
    assert [goal.reason[:16] for goal in agent.goals] == ["Has achieved buy", "Does not take on"]
    assert [len(agent.why(goal).entries) for goal in agent.goals] == [2, 1]
    assert agent.delegate("buy", repeat=True).reason == ""


def test_a_forecast_says_when_it_rests_on_a_plan_that_has_not_run():
    agent = ran("+candidate(trip(C)) <- +fare(C). +!trip(C) : fare(C). +!stay : false.")
    forecast = agent.what_if(delegate=["trip(oslo)", "stay"])
    assert (forecast.unsure, [str(entry.subjects[0]) for entry in forecast.entries]) == (["trip(oslo)"], ["stay"])
    assert "It cannot be sure about trip(oslo)" in str(forecast)


BUSY = "resource funds = {}. @w[cost(funds, N)] +!job(_, N) <- .wait(over(N)). "


def test_a_question_holds_one_decision_and_its_no_says_what_it_ends():
    agent = ran(BUSY.format(11) + "over(1). task job(laptop, 1). task job(aamas, 9).")
    agent.delegate("job(laptop, 1)")
    agent.delegate("job(ijcai, 8)", priority=1)
    agent.run()
    swap, again = sorted(agent.questions, key=lambda question: question.text)
    assert swap.text.startswith("Give up job(aamas,9) so that job(ijcai,8) fits?")
    assert (again.text[:21], again.options[1].text) == ("Take on job(laptop,1)", "go without job(laptop,1), for good")
    agent.answer(swap.id, "no")
    agent.run()
    assert [question.id for question in agent.questions] == [again.id]


@settings(max_examples=settings().max_examples // 4)
@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.lists(st.integers(1, 6), min_size=1, max_size=3),
    st.booleans(),
)
def test_no_question_has_a_move_that_its_decision_does_not_need_and_yes_to_all_gives_the_best(old, new, is_supervised):
    def prepared(autonomy):
        agent = ran(BUSY.format(10) + "".join(f"task job({at}, {cost}) value {2**at}. " for at, cost in enumerate(old)))
        agent.advise(f"autonomy {autonomy}")
        for at, cost in enumerate(new, 3):
            agent.delegate(f"job({at}, {cost})", priority=1, value=2**at)
        agent.run()
        return agent

    agent = prepared("supervised" if is_supervised else "consult")
    for _ in range(10):
        for question in agent.questions:
            yes, free = question.options[0], agent.resources[0].free
            gains, losses = ([term.args[1] for term in terms] for terms in (yes.adopts, yes.drops))
            assert sum(gains) <= free + sum(losses)
            assert len(gains) == 1 or (losses and not is_supervised)
            assert all(
                sum(gains) > free + sum(fewer) for fewer in (combinations(losses, len(losses) - 1) if losses else ())
            )
        if agent.questions:
            agent.answer(agent.questions[0].id, "yes")
            agent.run()
    assert (agent.questions, [one.state for one in agent.goals]) == ([], [one.state for one in prepared("full").goals])


@pytest.mark.parametrize(
    ("kind", "wrong", "right", "value"),
    [
        ("text", "  ", 90210, "90210"),
        ("number", "three", "1,200.5", 1200.5),
        ("integer", 1.5, " 3 ", 3),
        ("date", "2027-02-30", "2027-02-01", "2027-02-01"),
        ("time", "2027-02-01", "2027-02-01 09:00", "2027-02-01T09:00:00"),
        ("[red, 2]", "blue", "RED", "red"),
    ],
)
def test_a_wrong_answer_leaves_the_question_open(tmp_path, kind, wrong, right, value):
    ran(f'task go. +!go <- .ask("Which?", {kind}, X); +got(X).', store=tmp_path / "me.db").close()
    with conation.connect(tmp_path / "me.db") as outside:
        with pytest.raises(ConationError, match="; give "):
            outside.answer(1, wrong)
        outside.answer(1, right)
    with ran(None, store=tmp_path / "me.db") as agent:
        assert agent.query("got(X)") == [{"X": value}]


@pytest.mark.parametrize(
    ("rest", "wants"),
    [
        ("send(X, 1)", "text"),
        ("!on(X)", "integer"),
        ("X \\== none; send(a, X)", "any"),
        ("+got(X)", "any"),
        ("+got(X * 2)", "number"),
    ],
)
def test_without_a_kind_it_asks_for_what_the_next_action_takes(rest, wants):
    def send(code: str, count: int): ...

    agent = Subject(f'!go. +!go <- .ask("Which?", X); {rest}. +!on(N) <- send(a, N).')
    agent.action(send)
    agent.run()
    assert agent.questions[0].wants == wants


def test_a_misspelt_kind_does_not_load():
    with pytest.raises(ConationError, match="did you mean `number`"):
        conation.Program('+!go <- .ask("Which?", numbr, X).')


def test_a_reason_does_not_outlive_its_cause():
    agent = ran("resource funds = 5. advice keep: never drop _. @w[cost(funds, 5)] +!go <- .wait(never). task go.")
    for amount, reason in ((1, "Pauses go"), (9, "Goes on with go")):
        agent.set_resource("funds", amount)
        agent.run()
        assert agent.goals[0].reason.startswith(reason)


def test_a_goal_whose_ways_meet_different_rules_names_each():
    agent = ran("norm a: forbidden act(1). norm b: forbidden act(2). task go. +!go <- act(1). +!go <- act(2).")
    assert agent.goals[0].reason.count("forbids") == 2
