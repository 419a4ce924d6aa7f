"""Another MCP server's tools, as actions of an agent."""

from __future__ import annotations

import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, StdioServerParameters
from mcp.types import CallToolResult, TextContent, Tool

from conation import Agent, ConationError

GONE = "the upstream server has stopped, so the call was not made; this server must be started again"


@dataclass
class Forwarded:
    result: CallToolResult

    def __str__(self) -> str:
        return "\n".join(part.text for part in self.result.content if isinstance(part, TextContent))


class UpstreamError(Exception):
    """A tool has said that it failed, so the call fulfils no duty."""

    def __init__(self, result: CallToolResult) -> None:
        super().__init__(str(Forwarded(result)))
        self.result = result


@dataclass
class Upstream:
    tools: dict[str, Tool] = field(default_factory=dict)
    """By the name of their action, which has `_` for each `.`."""
    is_gone: bool = False


async def attached(agent: Agent, command: str, stack: AsyncExitStack) -> Upstream:
    """Start a server and register its tools."""
    try:
        program, *args = shlex.split(command, posix=os.name != "nt")
        server = StdioServerParameters(command=program, args=args, env=dict(os.environ))
        client = await stack.enter_async_context(Client(server))
        tools = (page := await client.list_tools()).tools
        while page.next_cursor:
            tools += (page := await client.list_tools(cursor=page.next_cursor)).tools
    except* (OSError, ValueError, MCPError) as errors:
        raise ConationError(f"cannot start the upstream server `{command}`: {first(errors)}") from None
    found = Upstream()
    for tool in tools:
        if (name := tool.name.replace(".", "_")) in [action.name for action in agent.actions]:
            raise ConationError(f"the upstream tool `{tool.name}` has the name of another action")
        agent.action(_caller(client, tool.name, found), name=name, schema=tool.input_schema)
        found.tools[name] = tool
    return found


def first(error: BaseException) -> BaseException:
    """The first error in a group."""
    return first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _caller(client: Client, name: str, upstream: Upstream) -> Callable[[dict[str, Any]], Awaitable[Forwarded]]:
    async def call(arguments: dict[str, Any]) -> Forwarded:
        if upstream.is_gone:
            raise ConationError(GONE)
        try:
            result = await client.call_tool(name, arguments)
        except (ConnectionClosedError, RequestTimeoutError) as error:
            upstream.is_gone = isinstance(error, ConnectionClosedError)
            raise TimeoutError(f"the upstream server did not reply ({error})") from None
        if result.is_error:
            raise UpstreamError(result)
        return Forwarded(result)

    return call
