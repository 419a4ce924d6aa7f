"""What an old agent costs beside a young one. Their lives take most of an hour, unless a scale below 1 is given."""

import sys
import tempfile
import tracemalloc
from pathlib import Path

from click.testing import CliRunner
from measure import main, report, seconds

from conation import Agent, connect
from conation.interfaces.inputs import status

PROGRAM = """
    norm cap: forbidden pay(To, N) when .total(X, pay(To, X), ever, Sum) & Sum + N > 1000000.
    +!errand(_).
"""
FEW, SCALE = 1000, float(sys.argv[1]) if sys.argv[1:] else 1


def opened(store):
    agent = Agent(PROGRAM, store=store)
    agent.action(lambda to, amount: None, name="pay")
    return agent


def make_calls(agent, count):
    for number in range(count):
        assert agent.perform("pay", to=number % 100, amount=1).allowed


def do_tasks(agent, count):
    for number in range(count):
        agent.delegate(f"errand({number})", key=str(number))
        agent.run()


def costs(store):
    def first_call():
        with opened(store) as agent:
            assert agent.perform("pay(7, 1)").allowed

    def show():
        assert CliRunner().invoke(status, ["--store", str(store), "--json"]).exit_code == 0

    works = {
        "opening": lambda: opened(store).close(),
        "`connect`": lambda: connect(store).close(),
        "`status --json`": show,
        "opening and a call": first_call,
    }
    found = {what: (1000 * seconds(lambda work=work: work, 9), "ms") for what, work in works.items()}
    tracemalloc.start()
    with opened(store) as agent:
        agent.check("pay(7, 1)")
        found["memory"] = tracemalloc.get_traced_memory()[0] / 1000, "KB"
    tracemalloc.stop()
    return found


def compare(what, live, many):
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for count in (FEW, many):
            with opened(Path(folder, f"{count}.db")) as agent:
                live(agent, count)
        young, old = (costs(Path(folder, f"{count}.db")) for count in (FEW, many))
        for name, (cost, unit) in old.items():
            title = f"{name} after {many:,} {what}, over {FEW:,}"
            report(title, cost / young[name][0], most=2, note=f"{cost:,.1f} {unit}")
        report(f"bytes in the store for each of the {what}", Path(folder, f"{many}.db").stat().st_size / many)


if __name__ == "__main__":
    main(
        lambda: compare("calls", make_calls, round(1_000_000 * SCALE)),
        lambda: compare("tasks", do_tasks, round(100_000 * SCALE)),
    )
