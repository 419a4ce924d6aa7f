"""Serving agents to a browser, and some agents to serve."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import conation

CONATION = Path(sys.executable).with_name("conation")
TESTS = Path(__file__).parent
TUTORIAL = (TESTS.parent / "docs/tutorial.md").read_text(encoding="utf-8")
TRAVEL, TRAVEL_ACTIONS = (re.search(f"```{kind}\n(.*?)```", TUTORIAL, re.DOTALL)[1] for kind in ("asl", "python"))
OFFICE = (
    (Path(conation.__file__).parent / "interfaces/demos/office.asl")
    .read_text(encoding="utf-8")
    .partition("// The shop")[0]
)
BANK = """norm cap: forbidden pay[amount(A)] when A > 1000. advice large: confirm do pay[amount(A)] when A > 200.
    norm barred: forbidden pay[to(To)] when blocked(To). blocked(ann). blocked(bob)."""


class Server:
    """`conation serve` on one port, however often it is started."""

    def __init__(self, folder):
        self.folder, self.store, self.process = folder, folder / "me.db", None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self, program=None, *options, actions=None):
        command = [CONATION, "serve", "--store", self.store, "--port", str(self.port), "--quiet", *options]
        for name, text, words in (("me.asl", program, []), ("actions.py", actions, ["--actions"])):
            if text is not None:
                (self.folder / name).write_text(text, encoding="utf-8")
                command += [*words, self.folder / name]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.link = self.process.stdout.readline().split()[-1]
        return self.link

    def stop(self, how=signal.SIGINT):
        if self.process is not None:
            with self.process as process:
                process.send_signal(signal.SIGCONT)
                process.send_signal(how)
                process.stdout.read()
            self.process = None
            assert process.returncode == (0 if how == signal.SIGINT else -how)

    def call(self, method, path, data=None, **headers):
        headers = {"Authorization": "Bearer " + urlsplit(self.link).query.removeprefix("token="), **headers}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, path, data if data is None or isinstance(data, str) else json.dumps(data), headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def page(self, having, view="now"):
        """A view's HTML, once it has some text."""
        for _ in range(200):
            if having in (html := self.call("GET", f"/?view={view}")[1].partition("<main")[2].partition("</main")[0]):
                return html
            time.sleep(0.05)
        raise AssertionError(html)

    def form(self, name, **fields):
        return json.loads(self.call("POST", f"/do/{name}", fields)[1])


@contextmanager
def bank(store, paid=None, program=BANK, **options):
    """The bank's runner, as `conation mcp` is: it has the action, and the page does not."""

    def pay(to: str, amount: float, memo: str | None = None):
        """Pay someone. It cannot be undone."""
        if to == "broken":
            raise ValueError("no such account")
        (paid if paid is not None else []).append(to)
        return "DECLINED" if to == "soft" else "sent"

    with conation.Agent(program, store=store, told=lambda entry: None, **options) as agent:
        agent.action(pay)
        yield agent


CROWDED = """
    resource funds = 5000 every month. resource diary calendar.
    norm cap: forbidden pay[amount(A)] when A > 1000.
    norm barred: forbidden pay[to(To)] when blocked(To) because "{To} is not to be paid".
    norm report: obliged report(Quarter) when due(Quarter) within 3 days.
    norm late: obliged file(taxes) by "2020-01-01".
    advice large: confirm do pay[amount(A)] when A > 200.
    advice keep: never adopt buy(_) with buy(yacht).
    blocked(ann). due(q1). price(laptop, 800). price(sofa, 2500). price(yacht, 90000). price(lamp, 40). price(piano, 3000).
    task buy(laptop). task buy(sofa). task buy(yacht). task water every monday at "09:00". task paint(kitchen).
    task meet(carol). task meet("Dr Wolfeschlegelsteinhausenbergerdorff"). task tip(dave). task tip(erin).
    @shop[cost(funds, P)] +!buy(Thing) : price(Thing, P) <- pay(shop, 100); .wait(delivered(Thing)).
    @slot[books(diary, T, hours(1))] +!meet(Who) <- true.
    @cash[cost(funds, 25)] +!tip(Who) <- pay(Who, 25).
    +!paint(Room) <- .ask("Which colour?", [white, blue], Colour); +colour(Room, Colour).
    +!water.
    say buy(Thing): "buying the {Thing}". say meet(Who): "a meeting with {Who}". say tip(Who): "a tip for {Who}".
    say paint(Room): "painting the {Room}". say report(Quarter): "the report for {Quarter}". say shop: "the shop".
    say price(Thing, Price): "the {Thing} costs {Price}". say blocked(Who): "{Who} is blocked".
    say cap: "the limit of 1000 a payment".
"""


def crowd(store):
    """Leave a store with something in every part of every view."""
    with bank(store, program=CROWDED, zone="Europe/Oslo") as agent:
        agent.run(0.3)
        agent.delegate("buy(piano)", priority=1)
        for to, amount in (
            ("ann", 5000),
            ("broken", 1),
            ("soft", 5),
            ("x" * 300, 7),
            ("cy", "lots"),
            ("acct-2", 450.5),
        ):
            with suppress(conation.ConationError):
                agent.conversation("chat-1").perform("pay", to=to, amount=amount, memo="Rent for <b>May</b>")
        agent.set_resource("funds", 5200)
        agent.run(0.1)
