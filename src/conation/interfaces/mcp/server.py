"""The server itself. The agent runs in its event loop, and nothing but the protocol reaches standard output."""

from __future__ import annotations

import asyncio
import math
import sys
from collections.abc import Collection
from contextlib import AsyncExitStack, redirect_stdout
from importlib import metadata
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult

from conation import Agent, ConationError
from conation.interfaces.hosting import hosted
from conation.interfaces.mcp.tools import Tools
from conation.interfaces.mcp.upstream import Upstream, attached, first
from conation.interfaces.terminal import WrongCall, say

_INSTRUCTIONS = (
    "These tools are governed by the user's rules. A refused call says which rule stands against it: look for a way"
    " that keeps to it. A held call waits for the user's answer. A result may name duties that must now be fulfilled."
)


def serve(upstream: str | None, allowed: Collection[str], **options: Any) -> None:
    with redirect_stdout(sys.stderr):
        agent = hosted(**options)
    with agent:
        if options["store"] is None and agent.program.reads_history:
            raise WrongCall("these rules count past actions, which a restart would forget; give a --store")
        if options["store"] is None and any(advice.force == "confirm" for advice in agent.program.advice):
            say("warning: without a --store, the user has no way to confirm a call that is held", fg="yellow")
        try:
            asyncio.run(_serve(agent, upstream, allowed))
        except* ConationError as errors:
            raise first(errors) from None


async def _serve(agent: Agent, upstream: str | None, allowed: Collection[str]) -> None:
    async with AsyncExitStack() as stack:
        tools = Tools(agent, await attached(agent, upstream, stack) if upstream else Upstream(), allowed)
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
            try:
                await server.run(reading, writing, server.create_initialization_options())
            finally:
                agent.stop()
                await running


async def _run(agent: Agent) -> None:
    """If the agent stops for a fault, its tools go on giving that error."""
    try:
        await agent.arun(math.inf)
    except ConationError as error:
        say(f"error: {error}", fg="red")
