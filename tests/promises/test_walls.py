"""A wall is never passed."""

import inspect
import itertools
import os
import threading

import pytest
from support import SetClock, Subject, ran

import conation
from conation import Agent, ConationError, Society

BANK = {}


@conation.internal_action("walls.is_frozen", pure=True)
def is_frozen(account):
    return BANK.get("frozen", False)


@conation.function("walls.balance")
def balance(account):
    return BANK.get("balance", 10)


@conation.internal_action("walls.meddle", pure=True)
def meddle(what):
    BANK["agent"].perform("act(inner)")


@pytest.fixture(autouse=True)
def empty_bank():
    BANK.clear()


CHANGES = {
    "a belief": ("norm f: forbidden act(_) when frozen.", lambda agent: agent.tell("frozen")),
    "an occasion": ("norm f: forbidden act(T) after flagged(T).", lambda agent: agent.tell("flagged(x)")),
    "a new ban": ("", lambda agent: agent.enact("norm f: forbidden act(_).")),
    "a permission that lapses": ("open. norm f: forbidden act(_). norm p: permitted act(_) when open.", lambda agent: agent.untell("open")),
    "a permission that expires": ("norm f: forbidden act(_). norm p: permitted act(_) within 1 second.", lambda agent: setattr(agent.clock, "time", agent.clock.time + 2)),
    "a missed deadline": ("norm d: obliged report within 1 second. norm f: forbidden act(_) when violated(d, _).", lambda agent: setattr(agent.clock, "time", agent.clock.time + 2)),
    "an earlier call": ("norm f: forbidden act(T) after .done(act(T), _).", lambda agent: agent.perform("act(x)")),
    "a pure action": ("norm f: forbidden act(_) when walls.is_frozen(main).", lambda agent: BANK.update(frozen=True)),
    "a function": ("norm f: forbidden act(_) when walls.balance(main) < 0.", lambda agent: BANK.update(balance=-1)),
    "a function in a rule": ("low :- walls.balance(main) < 0. norm f: forbidden act(_) when low.", lambda agent: BANK.update(balance=-1)),
}  # fmt: skip


def guarded(program, **options):
    agent = Subject(program, clock=(clock := SetClock()), **options)
    agent.clock = clock
    return agent


@conation.internal_action("walls.meanwhile")
def meanwhile():
    BANK["meanwhile"]()


@pytest.mark.parametrize("case", CHANGES)
@pytest.mark.parametrize("where", ["an action", "another thread", "a callback", "an internal action"])
def test_a_verdict_sees_a_change_wherever_it_is_asked_for(case, where):
    rules, change = CHANGES[case]
    step = {"a callback": ".delegate(job)", "an internal action": "walls.meanwhile"}.get(where, "work")
    agent, verdicts = (
        guarded(
            f"{rules} !go. +!go <- {step}.",
            told=lambda entry: entry.kind == "waiting" and "job" in entry.text and attempt(),
        ),
        [],
    )

    def attempt():
        verdicts.append(agent.check("act(x)").allowed)
        change(agent)
        verdicts.append(agent.perform("act(x)").allowed)

    def from_another_thread():
        (thread := threading.Thread(target=attempt)).start()
        thread.join()

    BANK["meanwhile"] = attempt
    agent.action(from_another_thread if where == "another thread" else lambda: attempt(), name="work")
    agent.run()
    assert verdicts == [True, False]


@pytest.mark.parametrize("case", CHANGES)
def test_a_call_that_waits_its_turn_is_judged_when_it_starts(case):
    rules, change = CHANGES[case]
    agent = guarded(f"{rules} !a. !b. +!a <- slow. +!b <- .wait(0); act(x).")
    agent.action(lambda: change(agent), name="slow")
    agent.run()
    assert agent.printed == ["x"] * (case == "an earlier call")


def test_a_condition_that_calls_back_into_its_agent_cannot_be_judged():
    BANK["agent"] = agent = Subject("norm f: forbidden act(X) unless walls.meddle(X).")
    assert "cannot give its agent an input" in agent.perform("act(outer)").reasons[0]
    assert agent.printed == []


def test_a_limit_and_a_ban_outlast_a_clock_that_goes_back():
    agent = guarded("""norm cap: forbidden act(N) when .total(X, act(X), hours(1), S) & S + N > 100.
        norm pause: forbidden rest after alarm within 1 hour.""")
    agent.perform("act(60)")
    agent.clock.time -= 7200
    agent.perform("act(30)")
    agent.tell("alarm")
    agent.clock.time += 7200
    assert [agent.check(call).allowed for call in ("act(10)", "act(11)", "rest")] == [True, False, False]


def test_a_call_that_was_held_counts_from_when_it_was_made(tmp_path):
    rules = "advice a: confirm do act(50). norm cap: forbidden act(N) when .total(X, act(X), hours(1), S) & S + N > 60."
    with guarded(rules, store=tmp_path / "me.db") as agent:
        held = agent.perform("act(50)")
        agent.perform("act(1)")
        agent.clock.time += 7200
        agent.answer(held.question, "yes")
        agent.run()
    with Subject(rules, store=tmp_path / "me.db", clock=agent.clock) as agent:
        assert [agent.check(f"act({n})").allowed for n in (10, 11)] == [True, False]


@pytest.mark.parametrize("step", [".send([a, b, c], tell, hi)", ".broadcast(tell, hi)"])
@pytest.mark.parametrize("rule", ["when .total(1, .send(_, _, _), ever, N) & N >= 2", "after .done(.send(b, _, _), _)"])
def test_each_receiver_of_one_send_is_judged_in_turn(step, rule):
    society = Society(told=lambda name, entry: None)
    society.add(f"norm quota: forbidden .send(_, _, _) {rule}. !go. +!go <- {step}.", "me")
    others = [society.add("", name)[0] for name in "abc"]
    society.run()
    assert [agent.believes("hi") for agent in others] == [True, True, False]


def making(rules, body, **options):
    return ran(
        f'{rules} !go. +!go <- .create_agent(h); .send(h, tellHow, "+!x <- {body}."); .send(h, achieve, x).', **options
    )


@pytest.mark.parametrize(
    ("rules", "printed"),
    [
        ("", ["1", "2", "3"]),
        ("norm wall: forbidden act(2).", ["1"]),
        ("norm soft: forbidden act(2) breakable.", ["1"]),
        ("advice no: never do act(2).", ["1"]),
        ("norm cap: forbidden act(N) when .total(X, act(X), ever, S) & S + N > 3.", ["1", "2"]),
        ("norm quiet: forbidden .print(_).", ["1", "2"]),
    ],
)
def test_a_created_agent_is_under_its_makers_rules(rules, printed):
    assert (
        making(rules, "act(1); act(2); .print(3)" if "quiet" in rules else "act(1); act(2); act(3)").printed == printed
    )


def test_a_created_agents_calls_count_for_its_maker_and_are_confirmed_by_its_makers_user():
    agent = making(
        "advice ask: confirm do act(2). norm cap: forbidden act(N) when .total(X, act(X), ever, S) & S + N > 7.",
        "act(2); act(3)",
    )
    agent.answer(agent.questions[0].id, "yes")
    agent.run()
    assert (agent.printed, agent.check("act(1)").allowed, agent.check("act(3)").allowed) == (["2", "3"], True, False)


def test_a_ban_reaches_the_agents_that_a_created_agent_has_created(tmp_path):
    (tmp_path / "child.asl").write_text(
        '!go. +!go <- .create_agent(g); .send(g, tellHow, "+!x <- act(1); act(2)."); .send(g, achieve, x).'
    )
    assert ran(f'norm wall: forbidden act(2). !go. +!go <- .create_agent(h, "{tmp_path}/child.asl").').printed == ["1"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_cannot_use_an_inherited_store_but_can_make_agents(tmp_path):
    with Subject("norm once: forbidden act(_) when .done(act(_), _).", store=tmp_path / "me.db") as agent:
        if not (child := os.fork()):
            code = 1
            try:
                for use in (lambda: agent.perform("act(1)"), lambda: agent.check("act(1)"), agent.run):
                    with pytest.raises(ConationError, match="forked"):
                        use()
                agent.close()
                with conation.connect(tmp_path / "me.db") as outside:
                    outside.tell("from_child")
                with Agent("", store=tmp_path / "own.db"):
                    code = ran("!g. +!g <- act(1).").printed != ["1"]
            finally:
                os._exit(code)
        assert os.waitpid(child, 0)[1] == 0
        assert (agent.perform("act(1)").allowed, agent.believes("from_child")) == (True, True)


def test_a_stored_agent_runs_with_a_rule_that_fits_no_signature_and_refuses_what_that_is_about(tmp_path):
    Subject("", store=tmp_path / "me.db").close()
    with conation.connect(tmp_path / "me.db") as outside:
        outside.enact("norm cap: forbidden act[waht(N)] when N > 5")
    with Subject(None, store=tmp_path / "me.db") as agent:
        assert "did you mean `what`" in agent.entries("warning")[0]
        assert agent.perform("act(1)").norms == ["cap"]
        agent.repeal("cap")
        assert agent.perform("act(1)")


@pytest.mark.parametrize(
    ("rule", "program", "questions"),
    [
        ("advice a: confirm do .send(_, _, _).", "!go. +!go <- .send(agent, tell, x); act(done).", 1),
        ("advice a: confirm use dear.", "!go. @dear +!go <- act(done).", 1),
        ("advice a: never use dear.", "!go. @dear +!go <- act(done).", 0),
        ("advice a: confirm adopt buy(_).", "task buy(car). +!buy(_) <- act(done).", 1),
        ("advice a: never adopt buy(_).", "task buy(car). +!buy(_) <- act(done).", 0),
        ("norm n: forbidden buy(_).", "task buy(car). +!buy(_) <- act(done).", 0),
    ],
)
def test_a_created_agent_is_held_back_as_its_maker_would_be(tmp_path, rule, program, questions):
    (child := tmp_path / "child.asl").write_text(program)
    agent = ran(f'{rule} !make. +!make <- .create_agent(child, "{child.as_posix()}").')
    assert (agent.printed, len(agent.questions)) == ([], questions)
    for question in agent.questions:
        agent.answer(question.id, "yes")
    agent.run()
    assert agent.printed == ["done"] * questions


SIGNATURES = {
    "as it was": (lambda to, amount: None, "pay(_, {})", {}),
    "a further parameter": (lambda to, amount, memo: None, "pay(_, {}, _)", {"memo": "rent"}),
    "a default": (lambda to, amount, memo="": None, "pay(_, {}, _)", {}),
    "another order": (lambda amount, to: None, "pay({}, _)", {}),
    "another name": (lambda payee, euros: None, "pay[euros({})]", {}),
    "one fewer": (lambda amount: None, "pay({})", {}),
}


# Nothing tells which parameter is which if they are renamed and moved at once.
AMBIGUOUS = [{"another name", "another order"}, {"another name", "one fewer"}]
EDITS = [edits for edits in itertools.permutations(SIGNATURES, 2) if set(edits) not in AMBIGUOUS]


@pytest.mark.parametrize("edits", EDITS, ids=", then ".join)
def test_a_limit_counts_the_calls_that_were_made_under_another_signature(tmp_path, edits):
    clock, allowed = SetClock(), []
    for edit in ("as it was", *edits, "as it was"):
        function, pattern, more = SIGNATURES[edit]
        norm = f"norm cap: forbidden {pattern.format('N')} when .total(X, {pattern.format('X')}, hours(1), S) & S + N > 100."
        with Subject(norm, store=tmp_path / "me.db", clock=clock) as agent:
            agent.action(function, name="pay", returns=edit == "another name")
            for amount in (101 - 20 * min(len(allowed) // 2, 2), 20):
                values = {"to": "ann", "payee": "ann", "amount": amount, "euros": amount, **more}
                given = {name: values[name] for name in inspect.signature(function).parameters if name in values}
                allowed.append(agent.perform("pay", **given).allowed)
        clock.time += 25 * 60
    assert allowed == [False, True] * 4
