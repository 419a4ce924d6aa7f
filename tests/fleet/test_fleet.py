"""A fleet as one process, or two `Fleet` objects in one, use it."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import START

from conation import Agent, ConationError, Fleet, VirtualClock, action
from conation.interfaces import cli

PROGRAM = """
    norm cap: forbidden pay(N) when .total(X, pay(X), ever, Sum) & Sum + N > 100.
    advice big: confirm do pay(N) when N > 50.
    +!buy(N) <- pay(N); .print(paid).
    +!nap(Ms) <- .wait(Ms); .print(awake).
    +!pass(0, _, _) <- .print(done).
    +!pass(N, To, Me) <- .send(To, achieve, pass(N - 1, Me, To)).
    +!ask(Who) <- .send(Who, askOne, age(_), Reply); .print(Reply).
    -!ask(_)[error_msg(Message)] <- .print(Message).
"""


def pay(n: int):
    return n


class Opened(Fleet):
    def __init__(self, store, program=PROGRAM, actions=(pay,), **options):
        self.printed = []
        output = lambda name, text: self.printed.append(f"{name} {text}")  # noqa: E731
        super().__init__(program, store=store, actions=actions, output=output, **options)


def test_agents_are_made_on_first_use_and_keep_their_own_books(shared_store):
    with Opened(shared_store) as fleet, Opened(shared_store) as other:
        goal = fleet.agent("ann").delegate("buy(40)")
        assert other.agent("bob").perform("pay", n=50).result == 50
        assert goal.state == "candidate"
        other.run()
        assert (other.printed, goal.state, fleet.names) == (["ann paid"], "achieved", ["ann", "bob"])
        allowed = [one.agent(name).perform("pay(30)").allowed for one in (fleet, other) for name in ("ann", "bob")]
        assert allowed == [True, True, True, False]
        assert "Has achieved" in str(fleet.agent("ann").why(goal))
        assert not fleet.agent("ann").check("pay(1)").allowed


def test_questions_are_listed_across_the_fleet_and_answered_from_anywhere(shared_store):
    with Opened(shared_store) as fleet, Opened(shared_store, None, ()) as desk:
        for name, amount in [("ann", 60), ("bob", 5), ("cy", 70)]:
            fleet.agent(name).achieve("buy(N)", N=amount)
        fleet.run()
        assert [name for name, _ in desk.questions] == ["ann", "cy"]
        desk.agent("cy").answer(desk.questions[1][1].id, "yes")
        fleet.run()
        assert (fleet.printed, len(desk.questions)) == (["bob paid", "cy paid"], 1)


def test_timers_wake_agents_that_no_process_has_loaded(shared_store):
    program = PROGRAM + 'task buy(1) every day at "09:00".'
    with Opened(shared_store, program, clock=VirtualClock(START)) as fleet:
        fleet.agent("ann").achieve("nap(60000)")
        fleet.agent("bob").tell("hello")
    with Opened(shared_store, program, clock=VirtualClock(START)) as fleet:
        fleet.run()
        assert fleet.printed == ["ann awake"]
        fleet.run(timedelta(days=2))
        assert fleet.printed[1:] == ["ann paid", "bob paid"] * 2
        assert fleet.clock.now() == START.timestamp() + 60 + 2 * 86400


def test_agents_send_each_other_messages(shared_store):
    with Opened(shared_store) as fleet:
        fleet.agent("bob").tell("age(7)")
        for goal in ("pass(21, bob, ann)", "ask(bob)", "ask(nobody)"):
            fleet.agent("ann").achieve(goal)
        fleet.run()
        assert sorted(fleet.printed) == [
            "ann age(7)[source(bob)]",
            "ann there is no agent `nobody` to send to",
            "bob done",
        ]


def test_threads_share_a_limit_exactly(shared_store):
    with Opened(shared_store) as one, Opened(shared_store) as other, ThreadPoolExecutor(6) as pool:
        verdicts = list(pool.map(lambda n: (one, other)[n % 2].agent("ann").perform("pay(2)"), range(80)))
    assert sum(verdict.allowed for verdict in verdicts) <= 50
    with Opened(shared_store) as fleet:
        more = sum(fleet.agent("ann").perform("pay(2)").allowed for _ in range(51))
    assert sum(verdict.allowed for verdict in verdicts) + more == 50


def test_a_slow_action_holds_up_no_other_agent_and_a_wall_reaches_its_own(shared_store):
    is_in, may_end = threading.Event(), threading.Event()

    @action(name="pay")
    def slow(n: int):
        if n == 1:
            is_in.set()
            assert may_end.wait(60)

    program = PROGRAM + "+!two <- pay(1); pay(2). -!two[error(E)] <- .print(E)."
    with Opened(shared_store, program, [slow], turn=1) as fleet, Opened(shared_store, program) as other:
        other.agent("ann").achieve("two")
        (runner := threading.Thread(target=fleet.run)).start()
        assert is_in.wait(60)
        other.agent("ann").enact("norm stop: forbidden pay(_)")
        goal = other.agent("bob").delegate("buy(3)")
        time.sleep(1.5)  # Longer than a turn.
        while goal.is_open:
            time.sleep(0.05)
        assert other.agent("ann").questions == []
        may_end.set()
        runner.join(60)
        assert fleet.printed == ["bob paid", "ann forbidden"]


def test_async_actions_and_callers(shared_store):
    @action(name="pay")
    async def later(n: int):
        await asyncio.sleep(0.05)
        return n

    with Opened(shared_store, actions=[later]) as fleet:
        assert asyncio.run(fleet.agent("ann").aperform("pay(3)")).result == 3
        fleet.agent("ann").achieve("buy(4)")
        fleet.run()
        assert fleet.printed == ["ann paid"]


def test_a_new_program_reaches_all_and_shuts_out_the_old(shared_store):
    walled = PROGRAM + "norm stop: forbidden pay(_)."
    with Opened(shared_store) as old, Opened(shared_store) as fleet:
        old.agent("ann").tell("hello")
        old.agent("bob").enact("norm stop: forbidden pay(13)")
        with pytest.raises(ConationError, match="holds another program"):
            Opened(shared_store, walled)
        (name, cause), *others = fleet.replace_program(walled).items()
        assert (name, others, "repeal that" in cause) == ("bob", [], True)
        assert not fleet.agent("ann").perform("pay(1)").allowed
        for refused in (lambda: old.agent("ann").perform("pay(1)"), lambda: Opened(shared_store)):
            with pytest.raises(ConationError, match="holds another program"):
                refused()
        with pytest.raises(ConationError, match="bob cannot act"):
            fleet.agent("bob").perform("pay(1)")
        fleet.agent("bob").repeal("stop")
        fleet.run()
        assert (fleet.faults, fleet.agent("bob").perform("pay(1)").norms) == ({}, ["stop"])


def test_an_agent_moves_in_and_out_with_its_books_and_is_deleted(shared_store, tmp_path):
    with Agent(PROGRAM, store=tmp_path / "one.db") as single:
        single.action(pay)
        single.perform("pay(50)")
        single.delegate("buy(40)")
    with Opened(shared_store) as fleet:
        fleet.move_in("ann", tmp_path / "one.db")
        fleet.run()
        assert (fleet.printed, (tmp_path / "one.db").exists()) == (["ann paid"], False)
        fleet.move_out("ann", tmp_path / "two.db")
        fleet.agent("bob").tell("hidden(treasure)")
        fleet.delete("bob")
        assert (fleet.names, fleet.agent("bob").believes("hidden(_)")) == ([], False)
        assert not any(b"treasure" in file.read_bytes() for file in tmp_path.iterdir())
    with Agent(PROGRAM, store=tmp_path / "two.db") as single:
        assert (single.name, single.check("pay(10)").allowed, single.check("pay(11)").allowed) == ("ann", True, False)


def test_an_agent_that_cannot_go_on_stops_no_other(shared_store):
    program = PROGRAM + "desire buy(N) when urge(N, U) priority U."
    with Opened(shared_store, program) as fleet:
        fleet.agent("ann").tell("urge(1, high)")
        fleet.agent("bob").tell("urge(1, 2)")
        fleet.run()
        assert (fleet.printed, list(fleet.faults)) == (["bob paid"], ["ann"])


def test_an_error_of_any_kind_in_one_agents_turn_stops_no_other(shared_store, monkeypatch):
    def run(agent, seconds):
        if agent.name == "ann":
            raise RecursionError("too deep")
        real(agent, seconds)

    real = Agent.run
    monkeypatch.setattr(Agent, "run", run)
    with Opened(shared_store) as fleet:
        for name in ("ann", "bob"):
            fleet.agent(name).achieve("buy(1)")
        fleet.run()
        assert (fleet.printed, fleet.faults) == (["bob paid"], {"ann": "RecursionError: too deep"})


def test_a_busy_agent_lets_others_and_its_callers_in(shared_store):
    program = PROGRAM + "+!spin <- !!spin."
    with Opened(shared_store, program, threads=1) as fleet, Opened(shared_store, program) as other:
        other.agent("ann").achieve("spin")
        (runner := threading.Thread(target=fleet.run)).start()
        goal = other.agent("bob").delegate("buy(1)")
        assert other.agent("ann").perform("pay(1)").allowed
        while goal.is_open:
            time.sleep(0.05)
        fleet.stop()
        runner.join(60)


def test_a_store_of_another_kind_is_left_as_it_is(tmp_path):
    Agent("", store=tmp_path / "one.db").close()
    (tmp_path / "notes.txt").write_text("my notes" * 100)
    with Opened(tmp_path / "fleet.db"), pytest.raises(ConationError, match="holds a fleet"):
        Agent("", store=tmp_path / "fleet.db")
    for name, message in [("one.db", "holds one agent"), ("notes.txt", "is not a store")]:
        before = Path(tmp_path, name).read_bytes()
        with pytest.raises(ConationError, match=message):
            Opened(tmp_path / name)
        assert Path(tmp_path, name).read_bytes() == before


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:SECRET@127.0.0.1:{port}/nothing",
        "postgresql://127.0.0.1:{port}/nothing?password=SECRET",
        "postgresql://me:a@SECRET@127.0.0.1:{port}/x",
        "postgresql://me:SECRET/1@127.0.0.1:{port}/x",
        "postgresql://me:%SECRET@127.0.0.1:{port}/x",
        "mysql://me:SECRET@127.0.0.1:{port}/x",
        "postgresql:/me:SECRET@127.0.0.1:{port}/x",
        "host=127.0.0.1 port={port} password=SECRET",
    ],
)
def test_a_password_is_never_shown(postgres, url):
    for opening in (Opened, lambda store: Agent("", store=store)):
        with pytest.raises(ConationError) as error:
            opening(url.format(port=postgres.port))
        assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("name", ["", "self", "a\0b", "a" * 201, 7])
def test_a_bad_name_is_refused(tmp_path, name):
    with Opened(tmp_path / "fleet.db") as fleet, pytest.raises(ConationError, match="cannot be an agent's name"):
        fleet.agent(name)


def test_what_needs_a_society_is_refused_before_it_is_stored(tmp_path):
    with pytest.raises(ConationError, match="does not work in a fleet"):
        Opened(tmp_path / "fleet.db", '+!g <- .create_agent(bob, "a.asl").')
    assert list(tmp_path.iterdir()) == []


def test_the_command_line_runs_a_fleet_and_reaches_its_agents(shared_store, tmp_path, monkeypatch):
    def said(line, code=0):
        result = CliRunner().invoke(cli.conation, [*line.split(), "--store", shared_store])
        assert (result.exit_code, "SECRET" in result.output) == (code, False), result.output
        return result.output + str(result.exception or "")

    monkeypatch.chdir(tmp_path)
    Path("a.asl").write_text(program := '+!greet <- .ask("Who?", Who); .print(Who).')
    Path("b.asl").write_text(program + " hello.")
    said("fleet run a.asl")
    assert "for a new one" in said("delegate greet --agent ann")
    said("fleet run")
    assert "ann, question 1: Who?" in said("fleet questions")
    said("answer 1 Ada --agent ann")
    said("fleet replace b.asl")
    assert "holds another program" in said("fleet run a.asl", 1)
    assert "[ann] Ada" in said("fleet run b.asl")
    assert "achieved" in said("status --agent ann")
    assert "no agent `bob`" in said("status --agent bob", 1)
    assert "--agent" in said("status", 1)
    assert "for a new one" not in said("delegate greet --agent ann --repeat")
    assert "Who?" in said("run --agent ann")
    assert "only --actions" in said("run --agent ann --trace", 2)
    said("backup copy.db --agent ann")
    assert "Question 2: Who?" in CliRunner().invoke(cli.conation, ["status", "--store", "copy.db"]).output
    said("fleet move-out ann ann.db")
    said("fleet move-in cy ann.db")
    assert said("fleet list").split() == ["cy"]
    said("fleet delete cy --yes")
    assert said("fleet list") == ""


def test_an_agent_that_takes_its_mail_leaves_that_of_others(shared_store):
    program = "+!go <- .send([bob, cy], tell, hello)."
    with Fleet(program, store=shared_store) as fleet:
        for name in ("bob", "cy"):
            fleet.agent(name).tell("ready")
        fleet.agent("ann").achieve("go")
        fleet.run()
        assert [fleet.agent(name).believes("hello") for name in ("bob", "cy")] == [True, True]
