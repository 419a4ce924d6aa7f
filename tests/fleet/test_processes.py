"""Three worker processes on one store, which race, are killed and frozen, and lose their database."""

import multiprocessing
import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from servers import Postgres

import conation
from conation import ConationError, Fleet

PROGRAM = """
    norm cap: forbidden tip(N) when .total(X, tip(X), ever, Sum) & Sum + N > 100.
    +!order(N) <- pay(N); .send(clerk, achieve, file(N)); .wait(5); pay(N + 100).
    +!file(N)[source(Who)] <- pay(Who, N).
"""
NAMES, ORDERS = ("ann", "bob", "cy"), 8
SPAWN = multiprocessing.get_context("spawn")


def opened(store, books, delay=0.002):
    def record(*words):
        time.sleep(delay)
        with Path(books).open("a") as file:
            file.write(f"{conation.action_key()} {'-'.join(map(str, words))}\n")
        time.sleep(delay)

    actions = [conation.action(name=name)(lambda *words: record(*words)) for name in ("pay", "tip")]
    return Fleet(PROGRAM, store=store, actions=actions, turn=1)


def work(store, books, delay):
    with opened(store, books, delay) as fleet:
        books.with_name(f"ready {os.getpid()}").touch()
        fleet.run(200)


def race(store, books, start):
    with opened(store, books, 0) as fleet:
        start.wait()
        for _ in range(400):
            verdict = fleet.agent("ann").perform("tip(1)")
            if verdict.norms:
                return


@pytest.fixture
def start():
    started = []

    def one(target, *args):
        started.append(process := SPAWN.Process(target=target, args=args))
        process.start()
        return process

    yield one
    for process in started:
        process.kill()
        process.join()


def lines(books):
    return [line.split() for line in books.read_text().splitlines()] if books.exists() else []


def until(condition):
    end = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def order_all(fleet):
    fleet.agent("clerk").tell("ready")
    return [fleet.agent(name).delegate(f"order({10 * at + n})") for at, name in enumerate(NAMES) for n in range(ORDERS)]


def settle_and_audit(fleet, goals, books):
    """Answer each doubt from the books until all is done. Then every payment is there, once."""
    expected = [f"{10 * at + n + more}" for at in range(len(NAMES)) for n in range(ORDERS) for more in (0, 100)]
    expected += [f"{name}-{10 * at + n}" for at, name in enumerate(NAMES) for n in range(ORDERS)]

    def is_done():
        for name, question in fleet.questions:
            key = re.search(r"key is (\w+)", question.text)[1]
            with suppress(ConationError):
                fleet.agent(name).answer(question.id, "done" if key in dict(lines(books)) else "retry")
        return all(goal.state == "achieved" for goal in goals) and len(lines(books)) >= len(expected)

    until(is_done)
    assert Counter(what for _, what in lines(books)) == Counter(expected)
    assert fleet.faults == {}


def test_three_processes_that_race_on_a_limit_spend_exactly_that(shared_store, tmp_path, start):
    barrier = SPAWN.Barrier(3)
    for process in [start(race, shared_store, tmp_path / "books", barrier) for _ in range(3)]:
        process.join(120)
        assert process.exitcode == 0
    assert len(lines(tmp_path / "books")) == 100


def test_workers_that_are_killed_lose_nothing_and_repeat_nothing(shared_store, tmp_path, start):
    books, chance = tmp_path / "books", random.Random(0)
    with opened(shared_store, books) as fleet:
        goals, workers = order_all(fleet), [start(work, shared_store, books, 0.05) for _ in range(3)]
        for kill in range(6):
            until(lambda kill=kill: len(lines(books)) > 5 * kill or fleet.questions)
            time.sleep(chance.uniform(0, 0.3))
            workers.pop(0).kill()
            workers.append(start(work, shared_store, books, 0.05))
        settle_and_audit(fleet, goals, books)


def test_a_worker_that_is_frozen_past_its_turn_can_neither_save_nor_call(shared_store, tmp_path, start):
    with opened(shared_store, books := tmp_path / "books") as fleet:
        fleet.agent("clerk").tell("ready")
        goal, frozen = fleet.agent("ann").delegate("order(1)"), start(work, shared_store, books, 0.4)
        until(lambda: lines(books))
        os.kill(frozen.pid, signal.SIGSTOP)
        fleet.run()
        ((name, doubt),) = fleet.questions
        fleet.agent(name).answer(doubt.id, "done")
        fleet.run()
        journal = fleet.agent("ann").journal
        os.kill(frozen.pid, signal.SIGCONT)
        time.sleep(2)
        assert (goal.state, fleet.agent("ann").journal, frozen.is_alive()) == ("achieved", journal, True)
        assert sorted(what for _, what in lines(books)) == ["1", "101", "ann-1"]


@pytest.mark.parametrize("seconds", [0, 2])
def test_a_database_that_crashes_in_mid_run_loses_nothing(tmp_path, start, seconds):
    with closing(Postgres()) as server, opened(store := server.database(), books := tmp_path / "books") as fleet:
        goals, workers = order_all(fleet), [start(work, store, books, 0.02) for _ in range(3)]
        until(lambda: len(lines(books)) > 10 and len(list(tmp_path.glob("ready *"))) == 3)
        server.crash()
        with pytest.raises(ConationError, match="cannot use the database fleet1"):
            fleet.agent("ann").tell("lost")
        time.sleep(seconds)
        server.start()
        settle_and_audit(fleet, goals, books)
        assert all(worker.is_alive() for worker in workers)
