"""Kills a stored agent at random moments, restarts it until it is done, and checks the books of its plans and of `perform`.

python tests/kills.py KILLS [SEED [sqlite | postgres]]

With a database, the agent is in a fleet of three processes, and any of them is killed.
"""

import asyncio
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from ortools.sat.python import cp_model  # noqa: F401  (imported once, and not in every child)
from servers import Postgres

import conation
from conation.persistence import archiving

ORDERS = WAITERS = 6
PROGRAM = conation.Program("""
    resource funds = 1000. resource hands = 2 reusable.
    advice big: confirm do pay(_, Amount) when Amount > 30.
    norm tips: forbidden tip(_, N) when .total(X, tip(_, X), ever, Sum) & Sum + N > 100.
    advice generous: confirm do tip(_, N) when N > 20.
    norm receipt: obliged file(N) after paid(N) within 1 hour.
    @buy[cost(funds, Price), cost(hands, 1)]
    +!order(N, Price) <- pay(N, Price); +paid(N); .wait(5); ship(N) |&| .ask(note, Note); notify(N, Note).
    +!file(N) <- +filed(N).
""")


def append(folder, name, line):
    with (folder / name).open("a") as file:
        file.write(f"{line}\n")


def lines(folder, name):
    return [line.split() for line in (folder / name).read_text().splitlines()] if (folder / name).exists() else []


def actions(folder):
    def effect(*words):
        time.sleep(0.001)
        append(folder, "world", " ".join(map(str, (*words, conation.action_key()))))
        time.sleep(0.001)

    @conation.action(idempotent=True)
    async def ship(order):
        effect("ship", order, "-")
        await asyncio.sleep(0.002)

    return [
        conation.action(lambda order, amount: effect("pay", order, amount), name="pay"),
        conation.action(lambda order, note: effect("notify", order, note), name="notify"),
        conation.action(lambda waiter, amount: effect("tip", f"w{waiter}", amount), name="tip"),
        ship,
    ]


class Alone:
    """Where the agent lives, and what its processes do."""

    def __init__(self, folder):
        self.folder, self.jobs = folder, [self.live]

    def live(self):
        with conation.Agent(PROGRAM, store=self.folder / "me.db") as agent:
            for action in actions(self.folder):
                agent.action(action)
            play(self.folder, agent)

    def outside(self):
        return conation.connect(self.folder / "me.db")


class InAFleet:
    def __init__(self, folder, store):
        self.folder, self.store, self.jobs = folder, store, [self.live, self.work, self.work]

    def opened(self):
        return conation.Fleet(PROGRAM, store=self.store, actions=actions(self.folder), turn=1)

    def live(self):
        with self.opened() as fleet:
            play(self.folder, fleet.agent("me"))

    def work(self):
        with self.opened() as fleet:
            fleet.run(600)

    @contextmanager
    def outside(self):
        with self.opened() as fleet:
            yield fleet.agent("me")


def play(folder, agent):
    """Run the agent to its end, playing its user and its bank."""
    accepted = {int(line[0]) for line in lines(folder, "accepted")}
    for order in set(range(ORDERS)) - accepted:
        agent.delegate(f"order({order}, {10 * order + 10})", value=order + 1, key=str(order))
        append(folder, "accepted", order)
    for waiter in range(WAITERS):
        # As a client would, it asks again unless it has heard that the call was made. The gate must see to the rest.
        if not agent.believes(".done(tip(W, _), _)", W=waiter) or f"waiter={waiter}" in str(agent.questions):
            agent.perform("tip", waiter=waiter, amount=10 + 4 * waiter)
    agent.run()
    while agent.questions or agent.open_goals:
        if (question := next(iter(agent.questions), None)) is None:
            agent.run(0.01)
            continue
        if question.kind == "doubt":
            key = re.search(r"key is (\w+)", question.text)[1]
            answer = "done" if any(line[-1] == key for line in lines(folder, "world")) else "retry"
            append(folder, "doubts", answer)
        else:
            answer = (
                "thanks"
                if question.kind == "value"
                else question.options[0].id
                if "Give up" not in question.text
                else "no"
            )
        agent.answer(question.id, answer)
        append(folder, "answered", question.id)
        agent.run()


def audit(home, posted):
    folder = home.folder
    world = lines(folder, "world")
    for order in map(str, range(ORDERS)):
        deeds = [(line[0], line[-1]) for line in world if line[1] == order]
        assert [deed for deed, _ in dict.fromkeys(deeds)] == ["pay", "ship", "notify"], deeds
        assert (deeds[0][0], deeds[1][0], deeds[-2][0], deeds[-1][0]) == ("pay", "ship", "ship", "notify"), deeds
        assert len(deeds) - 2 == sum(deed == "ship" for deed, _ in deeds), deeds
    tips = {line[1]: int(line[2]) for line in world if line[0] == "tip"}
    assert len(tips) == sum(line[0] == "tip" for line in world) == WAITERS - 1 and sum(tips.values()) <= 100, world
    answered = [line[0] for line in lines(folder, "answered")]
    assert len(answered) == len(set(answered)), "an accepted answer was lost"
    with home.outside() as agent:
        assert Counter(goal.state for goal in agent.goals) == {"achieved": 2 * ORDERS}, agent.goals
        spent = sum(int(line[2]) for line in world if line[0] == "pay")
        assert [(one.amount, one.reserved) for one in agent.resources] == [(1000 - spent, 0), (2, 0)]
        assert sorted(row["N"] for row in agent.query("posted(N)")) == list(range(posted))
        assert [norm.state for norm in agent.norms if norm.name == "receipt"] == ["fulfilled"] * ORDERS
        assert {f"w{row['W']}": row["N"] for row in agent.query(".done(tip(W, N), _)")} == tips
        retried = sum(entry.kind == "retried" for entry in agent.journal)
    return Counter(retried=retried) + Counter(line[0] for line in lines(folder, "doubts"))


def started(job):
    if (child := os.fork()) == 0:
        try:
            job()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return child


def killed(child):
    """Whether it was still running."""
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert os.WIFSIGNALED(status) or status == 0
    return os.WIFSIGNALED(status)


def story(home, chance):
    """A fleet is left until it acts again, since the turn of a process that was killed must first run out."""
    kills, posted, children = 0, 0, list(map(started, home.jobs))
    while True:
        seen, end = lines(home.folder, "world"), time.monotonic() + 1.2 * (len(children) > 1)
        while time.monotonic() < end and lines(home.folder, "world") == seen:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, (0.08 + 0.002 * kills) / len(children) ** 2))
        if (home.folder / "accepted").exists() and chance.random() < 1 / len(children):
            with home.outside() as agent:
                agent.tell("posted(N)", N=posted)
            posted += 1
        if not killed(children[at := chance.randrange(len(children))]):
            assert all(map(killed, children[1:]))
            return audit(home, posted) + Counter(kills=kills, runs=1)
        children[at], kills = started(home.jobs[at]), kills + 1


def main(kills, seed=0, database=None):
    tally, chance = Counter(), random.Random(seed)
    archiving.KEPT = 3
    with tempfile.TemporaryDirectory() as first:
        Alone(Path(first)).live()
    with closing(Postgres()) if database == "postgres" else nullcontext() as server:
        while tally["kills"] < int(kills):
            with tempfile.TemporaryDirectory() as name:
                store = server.database() if server else Path(name, "fleet.db")
                tally += story(InAFleet(Path(name), store) if database else Alone(Path(name)), chance)
    print(dict(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
