"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from conation.interfaces.terminal import actions_in

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def _pair(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise ValueError(f"write {text!r} as NAME=FILE.ics, with the name of a calendar resource")
    return name, Path(path)


def _load(context: object, parameter: object, path: Path | None) -> None:
    actions_in(path)


actions_option = click.option(
    "--actions", metavar="FILE.py", type=PATH, help="Functions marked @conation.action, and tests that rules call."
)
tests_option = click.option(
    "--actions", metavar="FILE.py", type=PATH, callback=_load, expose_value=False, help="The tests that rules call."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Report as JSON.")
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Do not tell the decisions.")
keep_option = click.option(
    "--store", metavar="DB", type=PATH, help="Keep the agent in this file, and carry on from it."
)
_store = click.option("--store", metavar="DB", type=PATH, required=True, help="The file that holds the agent.")
calendar_option = click.option(
    "--calendar", "calendars", metavar="NAME=FILE.ics", type=_pair, multiple=True, help="Busy times for a calendar."
)
export_option = click.option(
    "--export", "exports", metavar="NAME=FILE.ics", type=_pair, multiple=True, help="Write a calendar's bookings."
)


def store_option(command: F) -> F:
    """The options of a command that reaches a stored agent."""
    return _store(tests_option(command))
