"""`conation rules`: a first policy for some servers' tools."""

from __future__ import annotations

import asyncio
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from conation.actions.action import Action
from conation.actions.marking import action_of
from conation.interfaces.mcp.catalogue import Catalogue
from conation.interfaces.mcp.settings import Settings
from conation.interfaces.mcp.upstream import started
from conation.logic.spelling import spell, visible
from conation.logic.terms import Atom

_WIDTH = 118


def first_policy(servers: Sequence[Settings]) -> str:
    """Return rules that forbid everything, but allow the tools that read, and the others once the user has agreed."""

    async def listed() -> Catalogue:
        async with started(servers, asyncio.Event()) as upstreams:
            return Catalogue(upstreams, (), 1)

    catalogue = asyncio.run(listed())
    actions = [action_of(one, one.action_options) for one in catalogue.functions]  # type: ignore[attr-defined]
    actions = [action for action in actions if action.name in catalogue.listings]
    reads, writes = (_unlike(word, actions) for word in ("reads", "writes"))
    lines = [
        "// Every tool is forbidden, even one that a server adds later, unless it is in a group below.",
        'norm closed: forbidden any_action because "the user has not allowed this tool".',
    ]
    if some := [action for action in actions if action.read_only]:
        lines += [
            "",
            "// These go ahead.",
            *_group(reads, some, catalogue),
            f"norm reading: permitted {reads} despite closed.",
        ]
    if some := [action for action in actions if not action.read_only]:
        lines += ["", "// These wait for your yes.", *_group(writes, some, catalogue)]
        lines += [f"norm writing: permitted {writes} despite closed.", f"advice ask: confirm do {writes}."]
    return "\n".join(lines)


def _unlike(name: str, actions: Sequence[Action]) -> str:
    return _unlike(f"all_{name}", actions) if any(action.name == name for action in actions) else name


def _group(name: str, actions: Sequence[Action], catalogue: Catalogue) -> Iterator[str]:
    yield f"actions {name} ="
    for action in actions:
        listing = catalogue.listings[action.name]
        arguments = ", ".join(
            f"{_name(one.name)}{'' if one.is_required else '?'}{_kind(one.annotation)}" for one in action.parameters
        )
        claims = bool(listing.tool.annotations and listing.tool.annotations.read_only_hint and not action.read_only)
        said = (arguments or "no arguments") + "; its server is not `trusted`, and says that it only reads" * claims
        yield from textwrap.wrap(visible(said), _WIDTH, initial_indent="    // ", subsequent_indent="    //   ")
        yield f"    {_name(action.name)}{'.' if action is actions[-1] else ','}"


def _name(name: str) -> str:
    return spell(Atom(name))


def _kind(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return f": {kind}" if isinstance(kind, str) else ""
