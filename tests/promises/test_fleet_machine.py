"""The state machine of the promises, on a fleet of three processes that take turns, are killed, and stall."""

import os
import signal
import sqlite3
import tempfile
import threading
from contextlib import closing, nullcontext
from functools import partial
from itertools import count
from multiprocessing.connection import Client, Listener

import psycopg
import pytest
from branches import FORKS, SharedClock, ask, branch, listen
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule, run_state_machine_as_test
from servers import Postgres
from support import START
from test_machine import PAYEES, Crash, Promises, Waiting


class Crew:
    """The three processes. Inside one of their actions or callbacks, `inside` has that process and its connection."""

    def __init__(self, folder):
        self.folder, self.numbers, self.time = folder, count(), FORKS.RawValue("d")
        self.listener, self.inside = Listener(f"{folder}/model"), threading.local()
        self.processes = [self.started(number) for number in range(3)]
        threading.Thread(target=listen, args=[self.listener, self.serve], daemon=True).start()

    def started(self, number):
        address, (waiting, is_ready) = f"{self.folder}/{next(self.numbers)}", FORKS.Pipe()
        process = FORKS.Process(target=branch, args=(number, self.listener.address, address, self.time, is_ready))
        process.start()
        assert waiting.poll(60)
        process.address = address
        return process

    def serve(self, connection, number, name, args):
        outer, self.inside.of = self.caller, (number, connection)
        try:
            return getattr(Promises.current, name)(*args)
        finally:
            self.inside.of = outer

    @property
    def caller(self):
        return getattr(self.inside, "of", None)

    def ask(self, number, name, /, *args, **options):
        is_inside = self.caller and self.caller[0] == number
        try:
            with nullcontext(self.caller[1]) if is_inside else Client(self.processes[number].address) as connection:
                return ask(connection, (name, args, options), self.serve)
        except (EOFError, ConnectionError):
            raise Crash from None

    def kill(self, number):
        process, self.processes[number] = self.processes[number], None
        if process:
            process.kill()
            process.join()

    def close(self):
        for number in range(3):
            self.kill(number)
        self.listener.close()


class Remote:
    """The agent as some process has it. `choose` says which, given the name of a method."""

    def __init__(self, crew, choose):
        self.crew, self.choose = crew, choose

    def __getattr__(self, name):
        method = partial(self.crew.ask, self.choose(name), name)
        return method() if name in ("questions", "now") else method

    def close(self):
        for number, process in enumerate(self.crew.processes):
            if process:
                self.crew.ask(number, "close")


class PromisesInAFleet(Promises):
    """Each request goes to the next process, but a call cannot while another holds the agent.

    A turn is long, and the model ends that of a process which has died or stalled, as the database's clock would.
    """

    def __init__(self, crew, server):
        self.crew, self.server, self.turns = crew, server, count()
        self.store = self.holder = None
        super().__init__()

    def open(self):
        crew, is_new = self.crew, self.store is None
        if is_new:
            self.store = self.server.database() if self.server else str(self.home / "fleet.db")
            self.clock = SharedClock(crew.time)
            self.clock.time = START.timestamp()
        for number, process in enumerate(crew.processes):
            crew.processes[number] = process or crew.started(number)
        crew.ask(0, "open", self.store, self.program if is_new else None, self.is_swapped)
        self.end_the_turn()
        assert crew.ask(0, "replace_program", self.program) == {}
        for number in (1, 2):
            crew.ask(number, "open", self.store, self.program, self.is_swapped)
        self.agent = Remote(crew, self.choose)
        self.agent.verify()

    def choose(self, method):
        if self.crew.caller:
            return self.crew.caller[0]
        is_view = method in ("check", "questions", "believes", "now")
        return self.holder if self.runner and self.holder is not None and not is_view else next(self.turns) % 3

    def authorize(self, *ticket):
        return self.agent.authorize(*ticket)

    def outside(self):
        return nullcontext(Remote(self.crew, lambda method: next(self.turns) % 3))

    def block(self):
        self.holder = self.crew.caller[0]
        super().block()
        self.holder = None

    def end_the_turn(self):
        with closing(psycopg.connect(self.store) if self.server else sqlite3.connect(self.store)) as db, db:
            db.execute("UPDATE conation_agents SET lease = 0")

    def pull_the_plug(self):
        self.crew.kill(self.choose("kill"))

    def bank(self, to, amount, key):
        """A call that stalls does reach the bank. Another process takes the agent over before it returns."""
        is_stalled, self.outcome = self.outcome == "stall", self.outcome.replace("stall", "ok")
        super().bank(to, amount, key)
        if is_stalled:
            self.waiting.append(Waiting(to, amount, "doubt", key))
            os.kill(pid := self.crew.processes[number := self.crew.caller[0]].pid, signal.SIGSTOP)
            try:
                self.end_the_turn()
                self.crew.ask((number + 1) % 3, "tell", "overtaken")
            finally:
                os.kill(pid, signal.SIGCONT)

    @precondition(lambda self: not self.runner)
    @rule(to=PAYEES, is_planned=st.booleans())
    def stall_past_the_turn(self, to, is_planned):
        self.have_a_plan_pay(20, "stall") if is_planned else self.perform(to, 20, "stall", "here")

    @precondition(lambda self: self.server)
    @rule()
    def restart_the_database(self):
        """It may forget that a turn has ended, which then runs out."""
        self.server.crash()
        self.server.start()
        if not self.runner:
            self.end_the_turn()

    @rule()
    def skip_a_process(self):
        next(self.turns)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_promises_hold_in_a_fleet_of_three_processes(database):
    options = settings(max_examples=settings().max_examples // 40, stateful_step_count=40)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Crew(folder)) as crew,
        closing(Postgres()) if database == "postgres" else nullcontext() as server,
    ):
        run_state_machine_as_test(lambda: PromisesInAFleet(crew, server), settings=options)
