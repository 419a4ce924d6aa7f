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
CAP = "norm short: forbidden sleep[seconds(S)] when S > 100."
RULES = "norm few: forbidden sleep[seconds(S)] when .total(X, sleep[seconds(X)], days(1), Sum) & Sum + S > 100."
CALLS = 300


async def timed(client):
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        assert not (await client.call_tool("sleep", {"seconds": 0})).is_error
        times.append(time.perf_counter() - start)
    return median(times) * 1000


async def compared(folder, text, *options):
    (rules := Path(folder, "rules.asl")).write_text(text)
    program, words = str(Path(sys.executable).with_name("conation")), ["--upstream", shlex.join(SERVER), "--quiet"]
    gate = StdioServerParameters(command=program, args=["mcp", str(rules), *options, *words])
    plain = StdioServerParameters(command=SERVER[0], args=SERVER[1:])
    async with (
        Client(plain, validate_tool_results=False) as direct,
        Client(gate, validate_tool_results=False) as guarded,
    ):
        return [(await timed(direct), await timed(guarded)) for _ in range(5)]


def calls():
    for what, text, is_stored in (
        ("under a cap", CAP, True),
        ("under a sum", RULES, True),
        ("with no store", CAP, False),
    ):
        with tempfile.TemporaryDirectory(dir=".") as folder:
            options = ["--store", f"{folder}/gate.db"] if is_stored else []
            direct, guarded = map(median, zip(*asyncio.run(compared(folder, text, *options)), strict=True))
        note = f"{guarded / direct:.1f} times the {direct:.2f} without it"
        report(f"ms that the gate adds to a call {what}", guarded - direct, most=2, note=note)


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
