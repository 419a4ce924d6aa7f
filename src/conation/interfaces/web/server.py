"""Listening on loopback, with the agent in a thread of its own."""

from __future__ import annotations

import math
import os
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

from conation import Agent, AlreadyRunning, ConationError, connect
from conation.interfaces.hosting import hosted
from conation.interfaces.terminal import WrongCall, say, show
from conation.interfaces.web.app import application


def serve(port: int, **options: Any) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise WrongCall(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; give another --port") from None
    try:
        agent, is_ours = hosted(**options), True
    except AlreadyRunning:
        agent, is_ours = connect(options["store"], wait=False), False
        say(f"Joining the agent that is running on {options['store']}, with the program and actions that it has.")
    token = secrets.token_urlsafe(24)
    server = uvicorn.Server(uvicorn.Config(application(agent, token), log_level="warning", lifespan="off", ws="none"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, agent, _running(agent, server, is_ours), suppress(KeyboardInterrupt):
        show(f"Open http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
        say("Ctrl-C stops.", dim=True)
        server.run([listener])


@contextmanager
def _running(agent: Agent, server: uvicorn.Server, is_ours: bool) -> Iterator[None]:
    """If the agent stops for a fault, so does the server."""
    faults: list[ConationError] = []

    def run() -> None:
        try:
            agent.run(math.inf)
        except ConationError as error:
            faults.append(error)
        finally:
            server.should_exit = True

    if not is_ours:
        yield
        return
    agent.verify()
    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield
    finally:
        agent.stop()
        thread.join()
    if faults:
        raise faults[0]
