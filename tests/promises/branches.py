"""Processes that each open a fleet and do what the test tells them. Their actions and callbacks happen in the test.

Whoever waits for a reply serves the requests that come meanwhile, so a callback can turn to its agent in its own thread.
"""

import logging
import multiprocessing
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from types import SimpleNamespace

import test_machine
from support import SetClock

from conation import ConationError, Fleet, Verdict
from conation.persistence import archiving
from conation.scheduling import scheduler

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["hypothesis", "pydantic", "psycopg", "conation.fleet.fleet", "pytest"])


def ask(connection, request, serve):
    """Send a request, and return its reply or raise its exception."""
    connection.send(("request", request))
    while (message := connection.recv())[0] == "request":
        answer(connection, message[1], serve)
    if message[0] == "error":
        raise message[1]
    return message[1]


def answer(connection, request, serve):
    try:
        reply = "reply", serve(connection, *request)
    except ConationError as error:
        reply = "error", ConationError(str(error))
    except Exception as error:
        reply = "error", error
    connection.send(reply)


def listen(listener, serve):
    """Answer each connection's one request in a thread of its own."""

    def handle(connection):
        with connection, suppress(EOFError, OSError, test_machine.Crash):
            answer(connection, connection.recv()[1], serve)

    with suppress(OSError):
        while True:
            threading.Thread(target=handle, args=[listener.accept()], daemon=True).start()


class SharedClock(SetClock):
    def __init__(self, value):
        self.value = value

    time = property(lambda self: self.value.value, lambda self, time: setattr(self.value, "value", time))


class Branch:
    """In a child. Any attribute that it lacks is a method of the test's model."""

    def __init__(self, number, home, clock):
        self.number, self.home, self.clock, self.fleet = number, home, clock, None

    def __getattr__(self, name):
        def forward(*args):
            with Client(self.home) as connection:
                return ask(connection, (self.number, name, args), self.serve)

        return forward

    def serve(self, connection, name, args, options):
        if name == "open":
            return self.open(*args)
        if name in ("run", "close", "replace_program"):
            return getattr(self.fleet, name)(*args)
        agent = self.fleet.agent("agent")
        if name == "authorize":
            return test_machine.authorize(agent, *args)
        if name in ("questions", "now"):
            found = getattr(agent, name)
            return found if name == "now" else [SimpleNamespace(id=q.id, kind=q.kind, text=q.text) for q in found]
        if isinstance(found := getattr(agent, name)(*args, **options), Verdict):
            return SimpleNamespace(allowed=found.allowed, needs_confirmation=found.needs_confirmation, text=str(found))
        return found if name == "believes" else None

    def open(self, store, program, is_swapped):
        def told(name, entry):
            if entry.kind == "advised":
                self.told(SimpleNamespace(kind=entry.kind))

        actions = test_machine.actions(self, is_swapped)
        self.fleet = Fleet(program, store=store, actions=actions, clock=self.clock, told=told, turn=600)


def branch(number, home, address, time, is_ready):
    scheduler.PATIENCE, archiving.KEPT = 600, 2
    logging.disable()
    test_machine.Promises.current = own = Branch(number, home, SharedClock(time))
    with Listener(address) as listener:
        is_ready.send(True)
        listen(listener, own.serve)
