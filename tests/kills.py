"""Kills a stored agent at random moments, restarts it until it is done, and checks the books of its plans and of `perform`.

python tests/kills.py KILLS [SEED]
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
from pathlib import Path

from ortools.sat.python import cp_model  # noqa: F401  (imported once, and not in every child)

import conation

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


def live(folder):
    """Run the agent to its end, playing its user and its bank."""
    agent = conation.Agent(PROGRAM, store=folder / "me.db")

    def effect(*words):
        time.sleep(0.001)
        append(folder, "world", " ".join(map(str, (*words, conation.action_key()))))
        time.sleep(0.001)

    agent.action(lambda order, amount: effect("pay", order, amount), name="pay")
    agent.action(lambda order, note: effect("notify", order, note), name="notify")

    @agent.action(idempotent=True)
    async def ship(order):
        effect("ship", order, "-")
        await asyncio.sleep(0.002)

    agent.action(lambda waiter, amount: effect("tip", f"w{waiter}", amount), name="tip")
    accepted = {int(line[0]) for line in lines(folder, "accepted")}
    for order in set(range(ORDERS)) - accepted:
        agent.delegate(f"order({order}, {10 * order + 10})", value=order + 1, key=str(order))
        append(folder, "accepted", order)
    for waiter in range(WAITERS):
        # As a client would, it asks again unless it has heard that the call was made. The gate must see to the rest.
        if not agent.believes(".done(tip(W, _), _)", W=waiter) or f"waiter={waiter}" in str(agent.questions):
            agent.perform("tip", waiter=waiter, amount=10 + 4 * waiter)
    agent.run()
    while agent.questions:
        question = agent.questions[0]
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
    agent.close()


def audit(folder, posted):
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
    with conation.connect(folder / "me.db") as agent:
        assert Counter(goal.state for goal in agent.goals) == {"achieved": 2 * ORDERS}, agent.goals
        spent = sum(int(line[2]) for line in world if line[0] == "pay")
        assert [(one.amount, one.reserved) for one in agent.resources] == [(1000 - spent, 0), (2, 0)]
        assert sorted(row["N"] for row in agent.query("posted(N)")) == list(range(posted))
        assert [norm.state for norm in agent.norms if norm.name == "receipt"] == ["fulfilled"] * ORDERS
        assert {f"w{row['W']}": row["N"] for row in agent.query(".done(tip(W, N), _)")} == tips
        retried = sum(entry.kind == "retried" for entry in agent.journal)
    return Counter(retried=retried) + Counter(line[0] for line in lines(folder, "doubts"))


def story(folder, chance):
    kills = posted = 0
    while True:
        if (child := os.fork()) == 0:
            try:
                live(folder)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        time.sleep(chance.uniform(0, 0.08 + 0.002 * kills))
        if (folder / "accepted").exists():
            with conation.connect(folder / "me.db") as agent:
                agent.tell("posted(N)", N=posted)
            posted += 1
        os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        if not os.WIFSIGNALED(status):
            assert status == 0
            return audit(folder, posted) + Counter(kills=kills, runs=1)
        kills += 1


if __name__ == "__main__":
    tally, chance = Counter(), random.Random(sys.argv[2] if sys.argv[2:] else 0)
    with tempfile.TemporaryDirectory() as first:
        live(Path(first))
    while tally["kills"] < int(sys.argv[1]):
        with tempfile.TemporaryDirectory() as name:
            tally += story(Path(name), chance)
    print(dict(tally))
