"""What the MCP gate adds to a call over stdio, with a store; and what a conversation costs."""

import asyncio
import shlex
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters
from measure import main, report

from conation import Agent

SERVER = [sys.executable, str(Path(__file__).parents[1] / "tests" / "standin.py")]
RULES = "norm few: forbidden sleep[seconds(S)] when .total(X, sleep[seconds(X)], days(1), Sum) & Sum + S > 100."
CALLS = 300


async def timed(client):
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        assert not (await client.call_tool("sleep", {"seconds": 0})).is_error
        times.append(time.perf_counter() - start)
    return median(times) * 1000


async def compared(folder):
    (rules := Path(folder, "rules.asl")).write_text(RULES)
    program, words = str(Path(sys.executable).with_name("conation")), ["--upstream", shlex.join(SERVER), "--quiet"]
    gate = StdioServerParameters(command=program, args=["mcp", str(rules), "--store", f"{folder}/gate.db", *words])
    async with Client(StdioServerParameters(command=SERVER[0], args=SERVER[1:])) as direct, Client(gate) as guarded:
        return [(await timed(direct), await timed(guarded)) for _ in range(5)]


def calls():
    with tempfile.TemporaryDirectory(dir=".") as folder:
        direct, guarded = map(median, zip(*asyncio.run(compared(folder)), strict=True))
    report("ms that the gate adds to a stored call", guarded - direct, most=2, note=f"{direct:.2f} without it")
    report("a call through it, over one without", guarded / direct)


def conversations():
    with tempfile.TemporaryDirectory(dir=".") as folder, Agent(RULES, store=f"{folder}/shop.db") as shop:
        for number in range(500):
            chat = shop.conversation(f"old {number}")
            chat.tell("known")
            chat.authorize("sleep", {"seconds": 0}, key="k").finish()
        start = time.perf_counter()
        assert all(shop.conversation(str(number)).check("sleep", seconds=0) for number in range(1000))
        report("a new conversation and its first verdict, in ms", time.perf_counter() - start, most=1)


if __name__ == "__main__":
    main(calls, conversations)
