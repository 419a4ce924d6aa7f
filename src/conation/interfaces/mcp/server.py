"""The server itself. The agent runs in its event loop, and nothing but the protocol reaches standard output."""

from __future__ import annotations

import asyncio
import math
import signal
import sys
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack, redirect_stdout, suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult

from conation import Agent, ConationError
from conation.interfaces.hosting import hosted
from conation.interfaces.mcp.tools import Tools
from conation.interfaces.mcp.upstream import Upstream, first, started
from conation.interfaces.terminal import WrongCall, action_names, actions_in, say
from conation.persistence.claims import claiming

_INSTRUCTIONS = (
    "These tools are governed by the user's rules. A refused call says which rule stands against it: look for a way"
    " that keeps to it. A held call waits for the user's answer. A result may name duties that must now be fulfilled."
)


def serve(upstream: str | None, allowed: Collection[str], actions: Path | None, **options: Any) -> None:
    with redirect_stdout(sys.stderr):
        functions = actions_in(actions)
    try:
        asyncio.run(_serve(upstream, allowed, functions, options))
    except* ConationError as errors:
        raise first(errors) from None


def _opened(functions: list[Callable[..., Any]], upstream: Upstream, options: dict[str, Any]) -> Agent:
    functions = functions + upstream.actions(action_names(functions))
    store, opening = options["store"], partial(hosted, functions=functions, **options)
    with redirect_stdout(sys.stderr):
        if store is not None:
            return claiming(store, action_names(functions), opening)
        agent = opening()
    if options["member"] is not None:
        return agent
    if agent.program.reads_history:
        raise WrongCall("these rules count past actions, which a restart would forget; give a --store")
    if any(advice.force == "confirm" for advice in agent.program.advice):
        say("warning: without a --store, the user has no way to confirm a call that is held", fg="yellow")
    return agent


async def _serve(
    command: str | None, allowed: Collection[str], functions: list[Callable[..., Any]], options: dict[str, Any]
) -> None:
    async with AsyncExitStack() as stack:
        upstream = await started(command, stack) if command else Upstream()
        agent = stack.enter_context(_opened(functions, upstream, options))
        tools = Tools(agent, upstream, allowed)
        agent.verify()
        for remark in agent.review():
            if "matches nothing" in remark.text:
                raise ConationError(f"{remark.place}: {remark.text}")

        async def list_tools(context: object, params: object) -> ListToolsResult:
            return ListToolsResult(tools=tools.listed)

        async def call_tool(context: object, params: CallToolRequestParams) -> CallToolResult:
            return await tools.call(params.name, params.arguments or {})

        version = metadata.version("conation")
        server = Server(
            "conation", version=version, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
        )
        reading, writing = await stack.enter_async_context(stdio_server())
        with redirect_stdout(sys.stderr):
            running = asyncio.create_task(_run(agent))
            with suppress(NotImplementedError):
                for number in (signal.SIGTERM, signal.SIGINT):
                    asyncio.get_running_loop().add_signal_handler(number, _terminate, agent, running, number)
            try:
                await server.run(reading, writing, server.create_initialization_options())
            finally:
                agent.stop()
                await running


def _terminate(agent: Agent, running: asyncio.Task[None], number: int) -> None:
    """Close the store, and then let the signal end the process, since nothing can end a read of standard input."""

    def close(_: object) -> None:
        agent.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    agent.stop()
    running.add_done_callback(close)


async def _run(agent: Agent) -> None:
    """If the agent stops for a fault, its tools go on giving that error."""
    try:
        await agent.arun(math.inf)
    except ConationError as error:
        say(f"error: {error}", fg="red")
