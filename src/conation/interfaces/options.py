"""The options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import tzinfo
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import click

from conation import ConationError
from conation.api.addresses import is_url
from conation.interfaces.terminal import Notices, WrongCall, actions_in
from conation.state import zones

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def _pair(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not (name and source) or "://" in name:
        raise ValueError("write it as NAME=FILE.ics, with the name of a calendar resource")
    return name, source


def _zone(context: object, parameter: object, name: str | None) -> tzinfo | None:
    try:
        return None if name is None else zones.named(name)
    except ConationError as error:
        raise WrongCall(str(error)) from None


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
_keep = click.option(
    "--store", metavar="DB", help="Keep the agent in this file, and carry on from it; or a fleet's store."
)
where_option = click.option(
    "--store", metavar="DB", required=True, envvar="CONATION_STORE", help="A store's file, or a fleet's URL."
)
_agent = click.option("--agent", metavar="NAME", help="One agent of a fleet.")
calendar_option = click.option(
    "--calendar", "calendars", metavar="NAME=FILE.ics", type=_pair, multiple=True, help="Busy times: a file or a URL."
)
export_option = click.option(
    "--export", "exports", metavar="NAME=FILE.ics", type=_pair, multiple=True, help="Write a calendar's bookings."
)


zone_option = click.option("--zone", callback=_zone, help="The agent's time zone from now on, such as Europe/Oslo.")
_notify = click.option(
    "--notify", metavar="URL", multiple=True, envvar="CONATION_NOTIFY", help="Send notices to this Apprise URL."
)
_details = click.option("--notify-details", "details", is_flag=True, help="Let notices show the arguments of calls.")
_page = click.option("--page", metavar="URL", help="The address of its page, for the link in a notice.")


def servers_options(command: F) -> F:
    """The MCP servers whose tools the rules are to govern."""
    one = click.option("--upstream", metavar="COMMAND", multiple=True, help="An MCP server, by its command.")
    return click.option("--servers", metavar="FILE", type=PATH, help="MCP servers, as `mcpServers` JSON.")(one(command))


def notify_options(command: F) -> F:
    """The command gets them as one `Notices`, under `notices`."""

    @wraps(command)
    def gathered(*, notify: tuple[str, ...], details: bool, page: str | None, **others: Any) -> Any:
        return command(notices=Notices(notify, details, page), **others)

    return cast(F, _notify(_details(_page(gathered))))


class Stored(NamedTuple):
    """Where a stored agent is: in a file of its own, or by name in a fleet's store."""

    store: str
    agent: str | None

    @property
    def is_in_fleet(self) -> bool:
        return is_url(self.store) or self.agent is not None

    @property
    def name(self) -> str:
        """That of the fleet's agent, which must have been given."""
        if self.agent is None:
            raise WrongCall("name one of the fleet's agents with --agent")
        return self.agent


def store_option(command: F) -> F:
    """The options of a command that reaches a stored agent. It gets them as one `Stored`, under `store`."""

    @wraps(command)
    def gathered(*, store: str, agent: str | None, **others: Any) -> Any:
        return command(store=Stored(store, agent), **others)

    return cast(F, where_option(_agent(tests_option(gathered))))


def keep_option(command: F) -> F:
    """The options of a command that runs an agent. It gets a file under `store`, or a `Stored` under `member`."""

    @wraps(command)
    def gathered(*, store: str | None, agent: str | None, **others: Any) -> Any:
        if agent is not None and not (store := store or os.environ.get("CONATION_STORE")):
            raise WrongCall("--agent needs the fleet's --store")
        if store is not None and (where := Stored(store, agent)).is_in_fleet:
            return command(store=None, member=where, **others)
        return command(store=store and Path(store), member=None, **others)

    return cast(F, _keep(_agent(gathered)))
