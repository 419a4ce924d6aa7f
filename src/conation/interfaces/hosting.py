"""Opening the one agent that `serve` and `mcp` stand in front of."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

from conation import Agent, Program
from conation.interfaces.fleets import opened
from conation.interfaces.options import Stored
from conation.interfaces.terminal import Notices, WrongCall, equip, existing, load_calendars, say, tell


def hosted(
    file: Path | None,
    functions: Sequence[Callable[..., Any]],
    store: Path | None,
    member: Stored | None,
    calendars: Sequence[tuple[str, str]],
    quiet: bool,
    notices: Notices,
    zone: tzinfo | None,
) -> Agent:
    """Return the agent. With no file, it has the store's program, or else none. It prints to standard error."""
    if member is not None:
        if notices.urls:
            raise WrongCall("a fleet sends no notices")
        name, hooks = (
            member.name,
            {"output": lambda name, text: say(f"[{name}] {text}"), "told": partial(tell, quiet=quiet)},
        )
        agent = opened(member.store, file, actions=functions, zone=zone, **hooks).agent(name)
        load_calendars(agent, calendars)
        return agent
    is_stored = store is not None and store.exists()
    program = Program.load(existing(file)) if file else None if is_stored else Program("")
    name = (file or store or Path("agent")).stem
    told = partial(tell, name, quiet=quiet)
    agent = Agent(program, name=name, store=store, zone=zone, output=lambda text: say(f"[{name}] {text}"), told=told)
    try:
        equip(agent, functions)
        load_calendars(agent, calendars)
        notices.give(agent, has_page=store is not None)
    except BaseException:
        agent.close()
        raise
    return agent


def listening(port: int) -> socket.socket:
    """Return a socket that only this machine can reach."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise WrongCall(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; give another") from None
