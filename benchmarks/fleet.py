"""A fleet of many idle agents; and durable calls on PostgreSQL beside DBOS steps, both with synchronous commit."""

import multiprocessing
import os
import random
import resource
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from measure import main, report
from peers import dbos

from conation import Fleet, action

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import Postgres

LOOP = "+!loop(0). +!loop(N) <- work(N); !loop(N - 1)."
PROGRAM = f"{LOOP} norm cap: forbidden work(N) when N > 1000000. task loop(1) every month on 1."
STEPS, AGENTS = 1000, 8
SPAWN = multiprocessing.get_context("spawn")


def opened(store, program=PROGRAM, done=None):
    return Fleet(program, store=store, actions=[action(lambda n: done is None or done.append(n), name="work")])


def crowded(store, count):
    """One agent is made, and its rows are copied under other names."""
    with opened(store) as fleet:
        fleet.agent("first").tell("hello")
        fleet.run()
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("CREATE TEMP TABLE names (new)")
        db.executemany("INSERT INTO names VALUES (?)", [(f"agent{n}",) for n in range(count)])
        for table, columns in (
            ("agents", "holder, lease, stamp, due, pauses, asks, program, fault"),
            ("records", "kind, key, data, sum"),
        ):
            db.execute(f"INSERT INTO conation_{table} SELECT new, {columns} FROM names, conation_{table}")


def idle(store, results):
    with opened(store) as fleet:
        fleet.run(1)
        start = time.process_time()
        fleet.run(10)
        results.put(((time.process_time() - start) * 10, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def cold_call(store, count):
    with opened(store) as fleet:
        times = []
        for number in random.Random(0).sample(range(count), 100):
            start = time.perf_counter()
            assert fleet.agent(f"agent{number}").perform("work(1)").allowed
            times.append(time.perf_counter() - start)
    return median(times) * 1000


def many():
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for count in (100, 100_000):
            crowded(Path(folder, f"{count}.db"), count)
        SPAWN.Process(target=idle, args=(Path(folder, "100000.db"), results := SPAWN.Queue())).start()
        share, memory = results.get()
        report("an idle worker among 100,000 agents, in % of a core", share, most=1)
        report("its memory, in MB", memory, most=200)
        few, lots = (cold_call(Path(folder, f"{count}.db"), count) for count in (100, 100_000))
        report("a call to a cold agent among 100,000, over one among 100", lots / few, most=2, note=f"{lots:.1f} ms")


def worker(store, program, barrier, results):
    with opened(store, program, done := []) as fleet:
        barrier.wait()
        barrier.wait()
        fleet.run()
    results.put(len(done))


def ours(store, workers, program=LOOP):
    """Calls a second, from the moment when the workers are ready."""
    barrier, results = SPAWN.Barrier(workers + 1), SPAWN.Queue()
    with opened(store, program) as fleet:
        for _ in range(workers):
            SPAWN.Process(target=worker, args=(store, program, barrier, results)).start()
        barrier.wait()
        for number in range(AGENTS):
            fleet.agent(f"agent{number}").achieve(f"loop({STEPS // 2})")
        barrier.wait()
        start, calls = time.perf_counter(), sum(results.get() for _ in range(workers))
    assert calls == AGENTS * STEPS // 2
    return calls / (time.perf_counter() - start)


def performed(store):
    """Calls a second from one thread, each in a turn of its own."""
    with opened(store) as fleet:
        agents, start = [fleet.agent(f"agent{number}") for number in range(AGENTS)], time.perf_counter()
        for number in range(STEPS):
            assert agents[number % AGENTS].perform("work", n=number).allowed
        return STEPS / (time.perf_counter() - start)


def rate(work):
    start = time.perf_counter()
    return work() / (time.perf_counter() - start)


def server_seconds(server):
    """The CPU time of the server's processes so far, with those that have ended."""
    first = (server.folder / "data" / "postmaster.pid").read_text().split()[0]
    ids = [first, *Path(f"/proc/{first}/task/{first}/children").read_text().split()]
    ticks = [Path(f"/proc/{id}/stat").read_text().split()[13:17] for id in ids]
    return sum(int(tick) for four in ticks for tick in four) / os.sysconf("SC_CLK_TCK")


def on_postgres():
    """DBOS has no rules, so the loop that is set beside it has none."""
    with closing(Postgres()) as server:
        workflow, stop = dbos(server.database(), STEPS)
        rounds = [(rate(workflow), ours(server.database(), 1), ours(server.database(), 2)) for _ in range(5)]
        stop()
        peer, one, two = map(median, zip(*rounds, strict=True))
        report("durable calls a second, over DBOS's steps", one / peer, least=1, note=f"{one:.0f} and {peer:.0f}")
        report("two workers over one", two / one, least=1.6, note=f"{two:.0f} a second")
        rounds = [[ours(server.database(), workers, PROGRAM) for workers in (1, 2)] for _ in range(3)]
        one, two = map(median, zip(*rounds, strict=True))
        report("two workers over one, under a norm", two / one, least=1.6, note=f"{two:.0f} and {one:.0f}")
        report("calls of `perform` a second, under a norm", performed(server.database()))
        store, before = server.database(), server_seconds(server)
        ours(store, 1)
        time.sleep(1)
        report("the server's CPU time for a call, in ms", (server_seconds(server) - before) * 2000 / (AGENTS * STEPS))


if __name__ == "__main__":
    main(on_postgres, many)
