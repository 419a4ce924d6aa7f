"""How long the page takes to open in a browser, with 10,000 goals and 100,000 journal entries."""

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
    resource funds = 100000. norm quiet: forbidden .print(_).
    @post[cost(funds, 2)] +!send(N) <- .wait(N mod 2 == 0).
    +!fill <- for (.range(N, 1, 10000)) { .delegate(send(N), [priority(0)]) }; for (.range(_, 1, 85000)) { !shout }.
    +!shout <- .print(hello). -!shout.
"""


def openings():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        with Agent(PROGRAM, store=(store := Path(folder, "me.db"))) as agent:
            agent.achieve("fill")
            agent.run()
            assert (len(agent.goals), len(agent.journal)) == (10_000, 100_000)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        command = [Path(sys.executable).with_name("conation"), "serve", "--store", store, "--port", "0", "--quiet"]
        for how in ("running", "joining"):
            runner = Agent(None, store=store) if how == "joining" else nullcontext()
            with (
                runner,
                subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
            ):
                start = time.perf_counter()
                link = server.stdout.readline().split()[-1]
                report(f"{how} the agent: the server's start, in s", time.perf_counter() - start)
                for view, shown in (("goals", ".goal"), ("journal", ".timeline time")):
                    page, start = browser.new_page(), time.perf_counter()
                    page.goto(f"{link}#{view}")
                    page.wait_for_selector(shown)
                    report(f"  opening the view of the {view}, in s", time.perf_counter() - start, most=1)
                    page.close()
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main(openings)
