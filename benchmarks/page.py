"""How long the page takes to start and to open in a browser, on a store of 100,000 calls and 10,000 goals."""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from measure import main, report
from playwright.sync_api import sync_playwright

from conation import Agent

PROGRAM = """
    resource funds = 100000. resource diary calendar.
    norm cap: forbidden pay(_, N) when N > 5.
    @post[cost(funds, 2)] +!send(N) <- .wait(not open(N)).
    say send(N): "parcel {N}".
"""
ACTIONS = """
import conation

@conation.action
def pay(to: int, amount: int) -> str:
    "Pay someone."
    return "sent"
"""
VIEWS = ["now", "new", "calendar", "resources", "done", "calls", "journal", "rules", "facts"]
SEARCHES = [
    "calls&kind=failed",
    "calls&conversation=7",
    "calls&day=2020-01-01",
    "journal&find=nothing",
    "done&kind=failed",
]


def fill(store, still_open):
    def pay(to: int, amount: int) -> str:
        return "sent"

    with Agent(PROGRAM, store=store, told=lambda entry: None) as agent:
        agent.action(pay)
        for number in range(10_000):
            if number % (10_000 // still_open) == 0:
                agent.tell("open(N)", N=number)
            agent.delegate("send(N)", N=number)
            for amount in range(10):
                agent.conversation(str(number % 100)).perform("pay", to=number, amount=amount)
            if number % 50 == 49:
                agent.run()
        assert (len(agent.open_goals), agent.calls(1)[0].id) == (still_open, 100_000)


def openings(still_open):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        fill(store := Path(folder, "me.db"), still_open)
        (actions := Path(folder, "actions.py")).write_text(ACTIONS)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        command = [Path(sys.executable).with_name("conation"), "serve", "--store", store, "--port", "0", "--quiet"]
        for how, options in (("running", ["--actions", actions]), ("joining", [])):
            with nullcontext() if options else Agent(None, store=store):
                start = time.perf_counter()
                server = subprocess.Popen(
                    [*command, *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
                )
                link = server.stdout.readline().split()[-1]
                report(
                    f"{still_open:,} goals open, {how}: the server's start, in s", time.perf_counter() - start, most=2
                )
                for what, queries in (("view", VIEWS), ("search", SEARCHES)):
                    took, slowest = max((opened(browser, f"{link}&view={query}"), query) for query in queries)
                    report(f"  opening the slowest {what}, in s", took, most=1, note=slowest)
                server.send_signal(signal.SIGINT)
                server.communicate()


def opened(browser, link):
    with browser.new_page() as page:
        start = time.perf_counter()
        assert page.goto(link).ok
        return time.perf_counter() - start


if __name__ == "__main__":
    main(lambda: openings(100), lambda: openings(2000))
