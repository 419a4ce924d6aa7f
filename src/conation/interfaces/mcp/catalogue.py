"""The tools of all the upstream servers, under the names that clients and rules know them by."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mcp.shared.exceptions import MCPError
from mcp.types import Tool, ToolAnnotations

from conation import Agent, ConationError, action
from conation.actions.marking import action_of
from conation.interfaces.mcp.upstream import Upstream
from conation.interfaces.terminal import say


class Listing(NamedTuple):
    upstream: Upstream
    tool: Tool
    """As its server lists it."""
    name: str
    """As a client sees it."""

    @property
    def hints(self) -> ToolAnnotations:
        """What its server says of it, if that is trusted."""
        return (self.upstream.settings.trusted and self.tool.annotations) or ToolAnnotations()


def _action_name(name: str) -> str:
    return name.replace(".", "_")


class Catalogue:
    """Tools whose names clash at the start get their server's name in front. No name changes after that."""

    def __init__(self, upstreams: Sequence[Upstream], taken: Collection[str], timeout: float) -> None:
        self.upstreams, self.taken, self._timeout = upstreams, set(taken), timeout
        self.listings: dict[str, Listing] = {}
        """By the name of its action, each tool that can be called now."""
        counts = Counter([*taken, *(name for one in upstreams for name in {_action_name(t.name) for t in one.tools})])
        self._clashing = {name for name, count in counts.items() if count > 1}
        self._owners: dict[str, tuple[Upstream, str]] = {}
        self.functions = [function for upstream in upstreams for function in self._take(upstream)]
        """The actions for the tools that there were at the start."""

    def _take(self, upstream: Upstream) -> Iterator[Callable[..., Any]]:
        """List a server's present tools, and yield an action for each that is new or has changed."""
        old = {name: self.listings.pop(name) for name, one in list(self.listings.items()) if one.upstream is upstream}
        for tool in upstream.tools:
            prefix = re.sub(r"\W", "_", upstream.name)[:30] + "_" if _action_name(tool.name) in self._clashing else ""
            listing, name = Listing(upstream, tool, prefix + tool.name), _action_name(prefix + tool.name)
            if name in self.taken or self._owners.setdefault(name, (upstream, tool.name)) != (upstream, tool.name):
                _leave_out(listing, "another tool has its name")
            elif old.get(name) == listing:
                self.listings[name] = listing
            else:
                yield self._function(name, listing)

    def _function(self, name: str, listing: Listing) -> Callable[..., Any]:
        """A tool whose schema cannot be used still gets an action, so that the rules which name it can be read."""
        caller, hints = listing.upstream.caller(listing.tool.name), listing.hints
        # A server may describe a tool as anything, so the user is always shown its name too.
        caller.__doc__ = listing.tool.description and f"{listing.name}: {listing.tool.description}"
        options: dict[str, Any] = {
            "name": name,
            "schema": listing.tool.input_schema,
            "timeout": self._timeout,
            "read_only": bool(hints.read_only_hint),
            "idempotent": bool(hints.idempotent_hint),
        }
        try:
            action_of(caller, options)
        except ConationError as error:
            _leave_out(listing, error)
            names = listing.tool.input_schema.get("properties")
            schema = {"properties": dict.fromkeys(names if isinstance(names, dict) else (), True), "not": True}
            return action(caller, name=name, schema=schema)
        self.listings[name] = listing
        return action(caller, **options)

    async def refresh(self, agent: Agent) -> None:
        """Follow the servers whose tools have changed. A tool that the rules do not fit is left out."""
        for upstream in [one for one in self.upstreams if one.is_stale]:
            with suppress(MCPError, TimeoutError, ValueError):
                await upstream.list_tools()
            for function in self._take(upstream):
                options = function.action_options  # type: ignore[attr-defined]
                try:
                    agent._equip(action_of(function, options))  # noqa: SLF001
                except ConationError as error:
                    if listing := self.listings.pop(options["name"], None):
                        _leave_out(listing, error)


def _leave_out(listing: Listing, cause: object) -> None:
    say(f"warning: leaves out the tool `{listing.tool.name}` of {listing.upstream.name}: {cause}", fg="yellow")
