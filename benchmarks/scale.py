"""How memory and time grow with agents, beliefs, plans and source, and how long a start takes."""

import gc
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from measure import main, report, seconds

from conation import Agent, Program, Society

CITIZEN = Program("count(0). likes(tea). likes(rain). !start. +!start : count(N) <- -+count(N + 1). +!poke.")


def crowd(size):
    society = Society()
    society.add(CITIZEN, "a", size)
    society.run()
    return society


def agents():
    crowd(2)
    tracemalloc.start()
    large = crowd(100_000)
    gc.collect()
    report("KB an agent, of 100,000 that have each changed a belief", tracemalloc.get_traced_memory()[0] / 1e8, most=3)
    tracemalloc.stop()

    def poking(society):
        return lambda: lambda: [(society.agents["a1"].achieve("poke"), society.step()) for _ in range(5000)]

    report("a step among 100,000 idle agents, over one among 10", seconds(poking(large)) / seconds(poking(crowd(10))))


def queries():
    def asking(size):
        agent = Agent(f"""
            !fill. +!fill <- for (.range(I, 1, {size})) {{ +price(I, I) }}; ?price(1, _).
            +!ask(0). +!ask(N) : price(N mod 1000 + 1, _) <- !ask(N - 1).""")
        agent.run()
        return seconds(lambda: lambda: (agent.achieve("ask(100000)"), agent.run()), 5)

    report("a query among 1,000,000 beliefs, over one among 1,000", asking(1_000_000) / asking(1000), most=1.25)


def growth():
    def running(text):
        return lambda: Agent(text).run()

    loads = {
        "plans": (500, lambda n: running("!g0." + "".join(f"+!g{i} <- !!g{i + 1}.\n" for i in range(n)) + f"+!g{n}.")),
        "beliefs": (20_000, lambda n: running(f"!g. +!g <- for (.range(I, 1, {n})) {{ +p(I) }}; .count(p(_), _).")),
        "agents": (5000, lambda n: lambda: crowd(n)),
        "source lines": (3000, lambda n: running("".join(f"p({i}, a).\n" for i in range(n)))),
    }
    for what, (size, load) in loads.items():
        small, large = (seconds(lambda: load(n)) for n in (size, 10 * size))  # noqa: B023
        report(f"time for ten times the {what} (from {size:,})", large / small, most=12)


def start():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "one.asl").write_text('!g. +!g <- .print("hello").')
        times = []
        for _ in range(10):
            before = time.perf_counter()
            command = [Path(sys.executable).with_name("conation"), "run", "one.asl"]
            subprocess.run(
                command, cwd=folder, check=True, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
            )
            times.append(time.perf_counter() - before)
    report("seconds for `conation run` of a one-line program", min(times), most=0.3)


main(start, agents, queries, growth)
