"""A fleet whose program is replaced, whose agents leave, or whose database falters, while work is under way."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import count

import psycopg
import pytest
from servers import Postgres
from support import START

import conation
from conation import Agent, ConationError, Fleet, VirtualClock, action
from conation.fleet.programs import Outdated

LOOP = "+!loop(N) <- pay(N); !loop(N + 1). +!slow <- slow."
WALL = f"{LOOP} norm wall: forbidden pay(_)."


class Bank:
    def __init__(self):
        self.paid, self.is_slow, self.may_go_on = [], threading.Event(), threading.Event()
        self.actions = [action(lambda n: self.paid.append(n), name="pay"), action(lambda: self.slow(), name="slow")]

    def slow(self):
        self.is_slow.set()
        assert self.may_go_on.wait(60)

    def fleet(self, program, store, **options):
        return Fleet(program, store=store, actions=self.actions, **{"told": lambda *_: None, **options})


def until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)


@contextmanager
def running(fleet):
    with ThreadPoolExecutor() as pool:
        try:
            yield pool.submit(fleet.run, 120)
        finally:
            fleet.stop()


def test_a_callback_that_acts_while_its_agent_is_being_loaded_counts_against_the_limit(shared_store):
    program = "norm cap: forbidden pay(N) when .total(X, pay(X), ever, S) & S + N > 100."
    bank, clock = Bank(), VirtualClock(START)
    with bank.fleet(program, shared_store, clock=clock) as fleet:
        fleet.agent("ann").delegate("ship", within="1 hour", when="never")
    clock.jump_to(clock.now() + 7200)

    def told(name, entry):
        if entry.kind == "expired":
            fleet.agent(name).perform("pay(60)")

    with bank.fleet(program, shared_store, clock=clock, told=told) as fleet:
        fleet.run()
        assert (fleet.agent("ann").perform("pay(70)").norms, bank.paid) == (["cap"], [60])


def test_an_agent_that_moves_out_in_mid_plan_repeats_no_call(shared_store, tmp_path):
    bank = Bank()
    with bank.fleet(LOOP, shared_store) as fleet, running(fleet):
        fleet.agent("ann").achieve("loop(0)")
        until(lambda: bank.paid)
        fleet.move_out("ann", tmp_path / "ann.db")
    with Agent(LOOP, store=tmp_path / "ann.db") as agent:
        for one in bank.actions:
            agent.action(one)
        before = len(bank.paid)
        agent.run(0.1)
    assert bank.paid == list(range(len(bank.paid))) != list(range(before))


def test_an_input_that_was_accepted_during_a_move_is_in_one_store_or_the_other(shared_store, tmp_path):
    accepted, is_moved = [], threading.Event()

    def tell():
        for number in count():
            with suppress(ConationError):
                other.agent("ann").tell("heard(N)", N=number)
                accepted.append(number)
            if is_moved.is_set():
                return

    with Fleet("", store=shared_store) as fleet, Fleet("", store=shared_store) as other, ThreadPoolExecutor() as pool:
        telling = pool.submit(tell)
        until(lambda: accepted)
        fleet.move_out("ann", tmp_path / "ann.db")
        is_moved.set()
        telling.result()
        with conation.connect(tmp_path / "ann.db") as moved:
            assert sorted(row["N"] for one in (moved, fleet.agent("ann")) for row in one.query("heard(N)")) == accepted


@pytest.mark.parametrize("is_own", [True, False], ids=["by this process", "by another"])
def test_a_call_in_a_turn_that_began_before_a_new_wall_meets_that_wall(shared_store, is_own):
    bank = Bank()
    with (
        bank.fleet(LOOP, shared_store) as fleet,
        bank.fleet(None, shared_store) as other,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(fleet.agent("ann").perform, "slow")
        assert bank.is_slow.wait(60)
        replacing = pool.submit((fleet if is_own else other).replace_program, WALL)
        until(lambda: "wall" in other._database.program()[1][0])
        paying = pool.submit(fleet.agent("ann").perform, "pay(999)")
        time.sleep(0.2)
        bank.may_go_on.set()
        assert (slow.result().allowed, replacing.result(), fleet.questions) == (True, {}, [])
        assert paying.result().norms == ["wall"] if is_own else isinstance(paying.exception(), Outdated)
    assert bank.paid == []


def test_a_plan_that_calls_without_end_lets_others_in_and_stops_with_its_program(shared_store):
    bank = Bank()
    with bank.fleet(LOOP, shared_store) as fleet, bank.fleet(None, shared_store) as other, running(fleet) as run:
        fleet.agent("ann").achieve("loop(0)")
        until(lambda: bank.paid)
        assert other.agent("ann").perform("pay(-1)").allowed
        other._database.replace_program([WALL, "<program>", {}])
        before = len(bank.paid)
        assert isinstance(run.exception(60), Outdated)
        assert len(bank.paid) <= before + 1


def test_a_run_that_is_stopped_starts_no_more_calls_and_the_next_goes_on(shared_store):
    bank = Bank()
    with bank.fleet(LOOP, shared_store) as fleet:
        fleet.agent("ann").achieve("loop(0)")
        for _ in range(2):
            with running(fleet):
                until(lambda before=len(bank.paid): len(bank.paid) > before + 1)  # noqa: B008
            before = len(bank.paid)
            time.sleep(0.3)
            assert len(bank.paid) <= before + 1
        assert (bank.paid, fleet.questions) == (list(range(len(bank.paid))), [])


def test_a_goal_of_a_deleted_agent_does_not_bring_it_back(shared_store):
    with Fleet("task welcome.", store=shared_store) as fleet:
        (goal,) = fleet.agent("ann").goals
        fleet.delete("ann")
        with pytest.raises(ConationError, match="ann is no longer in the fleet"):
            print(goal.state)
        assert fleet.names == []


def test_an_agent_does_not_cancel_the_goal_of_another(shared_store):
    with Fleet("task welcome.", store=shared_store) as fleet:
        with pytest.raises(ConationError, match="another agent's goal"):
            fleet.agent("bob").cancel(fleet.agent("ann").goals[0])
        fleet.agent("ann").cancel(fleet.agent("ann").goals[0])
        assert [fleet.agent(name).goals[0].state for name in ("ann", "bob")] == ["cancelled", "candidate"]


def test_a_worker_that_lacks_a_new_programs_action_ends_and_stops_no_agent(shared_store):
    bank = Bank()
    with Fleet("", store=shared_store) as old, Fleet(None, store=shared_store) as follower:
        old.agent("ann").tell("hello")
        with running(follower) as run, bank.fleet(None, shared_store) as new:
            time.sleep(0.2)
            new.replace_program("task job. +!job <- pay(1).")
            assert "there is no action `pay`" in str(run.exception(60))
            new.run()
            assert (new.faults, bank.paid) == ({}, [1])


def test_one_agent_can_be_run_alone_and_backed_up(shared_store, tmp_path):
    bank = Bank()
    with bank.fleet("+!job(N) <- .wait(10); pay(N).", shared_store) as fleet:
        goals = [fleet.agent(name).delegate(f"job({name})") for name in ("ann", "bob")]
        fleet.agent("bob").run()
        fleet.back_up("bob", tmp_path / "bob.db")
        assert ([goal.state for goal in goals], fleet.names) == (["candidate", "achieved"], ["ann", "bob"])
    with conation.connect(tmp_path / "bob.db") as copy:
        assert [call.text for call in copy.calls()] == ["pay(n=bob)"]


def test_a_database_that_is_away_as_a_message_is_sent_stops_no_agent():
    printed = []
    with closing(Postgres()) as server:

        @conation.internal_action("seams.crash")
        def crash():
            if not printed:
                printed.append(server.crash())
                threading.Timer(1, server.start).start()

        program = "+!go <- seams.crash; .send(bob, achieve, hear). +!hear <- .print(heard)."
        with Fleet(program, store=server.database(), turn=3, output=lambda _, text: printed.append(text)) as fleet:
            fleet.agent("bob").tell("ready")
            fleet.agent("ann").achieve("go")
            fleet.run()
            assert (fleet.faults, printed) == ({}, [None, "heard"])


def test_a_worker_waits_while_its_database_can_only_be_read(postgres):
    bank, store = Bank(), postgres.database()

    def switch(value):
        with psycopg.connect(store, autocommit=True, options="-c default_transaction_read_only=off") as db:
            db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = {value}")
            others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
            db.execute(f"SELECT pg_terminate_backend(pid) {others}")

    with bank.fleet("+!job <- pay(1).", store) as fleet:
        fleet.agent("ann").achieve("job")
        switch("on")
        with running(fleet) as run:
            time.sleep(1)
            switch("off")
            until(lambda: bank.paid or run.done())
    assert bank.paid == [1]
