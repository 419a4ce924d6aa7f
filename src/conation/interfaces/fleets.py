"""`conation fleet`: running a fleet, and looking after its agents."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from conation import Program
from conation.interfaces.options import PATH, Stored, actions_option, quiet_option, tests_option, where_option
from conation.interfaces.signals import interrupt_on_sigterm, stopping
from conation.interfaces.terminal import actions_in, existing, load_calendars, say, show, tell

if TYPE_CHECKING:
    from conation import Fleet


def opened(store: str, file: Path | None = None, **options: Any) -> Fleet:
    """Return a fleet that is closed when the command ends."""
    from conation import Fleet

    program = None if file is None else Program.load(existing(file))
    return click.get_current_context().with_resource(Fleet(program, store=store, **options))


def _report(faults: dict[str, str]) -> None:
    for name, cause in faults.items():
        say(f"{name} has stopped, since {cause}", fg="red")
    sys.exit(bool(faults))


@click.group()
def fleet() -> None:
    """Many agents of one program, in an SQLite file or in PostgreSQL."""


@fleet.command()
@click.argument("file", type=PATH, required=False)
@where_option
@actions_option
@click.option("--stay", is_flag=True, help="Stay up and wait for work, until Ctrl-C.")
@quiet_option
def run(file: Path | None, store: str, actions: Path | None, stay: bool, quiet: bool) -> None:
    """Be a worker. A FILE founds the fleet, or must be the program that it has."""
    work(Stored(store, None), file, math.inf if stay else None, actions, quiet)


def work(
    where: Stored,
    file: Path | None,
    duration: float | None,
    actions: Path | None,
    quiet: bool,
    calendars: Sequence[tuple[str, str]] = (),
    **options: Any,
) -> None:
    """Run a fleet, or one of its agents, until it is done or a signal comes. The options are a `Fleet`'s."""
    hooks = {"output": lambda name, text: show(f"[{name}] {text}"), "told": partial(tell, quiet=quiet)}
    interrupt_on_sigterm()
    whole = opened(where.store, file, actions=actions_in(actions), **hooks, **options)
    runner = whole if where.agent is None else whole.agent(where.agent)
    if calendars:
        load_calendars(whole.agent(where.name), calendars)
    with stopping(lambda _: runner.stop()):
        runner.run(duration)


@fleet.command("list")
@where_option
@tests_option
def list_agents(store: str) -> None:
    """Name its agents, and those that have stopped."""
    for name in (found := opened(store)).names:
        show(name)
    _report(found.faults)


@fleet.command()
@where_option
@tests_option
def questions(store: str) -> None:
    """Show every open question."""
    for name, question in opened(store).questions:
        show(f"{name}, question {question.id}: {question}")


@fleet.command()
@click.argument("file", type=PATH)
@where_option
@actions_option
def replace(file: Path, store: str, actions: Path | None) -> None:
    """Bring every agent to another program. Workers that have the old one stop."""
    _report(opened(store, actions=actions_in(actions)).replace_program(Program.load(existing(file))))


@fleet.command()
@click.argument("name")
@where_option
@tests_option
@click.confirmation_option(prompt="Delete this agent for good?")
def delete(name: str, store: str) -> None:
    """Remove an agent for good."""
    opened(store).delete(name)


@fleet.command("move-in")
@click.argument("name")
@click.argument("file", type=PATH)
@where_option
@tests_option
def move_in(name: str, file: Path, store: str) -> None:
    """Take in the agent of a single store."""
    opened(store).move_in(name, existing(file))


@fleet.command("move-out")
@click.argument("name")
@click.argument("file", type=PATH)
@where_option
@tests_option
def move_out(name: str, file: Path, store: str) -> None:
    """Move an agent to a new single store."""
    opened(store).move_out(name, file)
