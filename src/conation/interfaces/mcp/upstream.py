"""Another MCP server's tools, as actions of an agent."""

from __future__ import annotations

import asyncio
import json
import os
import shlex
from collections.abc import Awaitable, Callable, Container
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, StdioServerParameters
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import ValidationError

from conation import ConationError, InDoubt, action
from conation.actions.values import Wrapped

GONE = "the upstream server has stopped, so the call was not made; this server must be started again"


@dataclass
class Forwarded(Wrapped):
    result: CallToolResult

    def content(self) -> object:
        """Return its structured result; or else its text, read as JSON if that gives an object or a list.

        A server must send an object, so it puts any other value under the one key `result`.
        """
        if (value := self.result.structured_content) is not None:
            return value["result"] if isinstance(value, dict) and value.keys() == {"result"} else value
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(str(self)), (dict, list)):
                return value
        return str(self)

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
    client: Client | None = None

    def actions(self, taken: Container[str]) -> list[Callable[..., Any]]:
        """Return an action for each tool. None may have a name that is taken."""
        for tool in (tool for name, tool in self.tools.items() if name in taken):
            raise ConationError(f"the upstream tool `{tool.name}` has the name of another action")
        return [
            action(self._caller(tool.name), name=name, schema=tool.input_schema) for name, tool in self.tools.items()
        ]

    def _caller(self, name: str) -> Callable[[dict[str, Any]], Awaitable[Forwarded]]:
        """A fleet's worker has an event loop of its own, and the client belongs to this one."""
        home = asyncio.get_running_loop()

        async def call(arguments: dict[str, Any]) -> Forwarded:
            if self.is_gone or self.client is None:
                raise ConationError(GONE)
            try:
                calling = self.client.call_tool(name, arguments)
                is_home = asyncio.get_running_loop() is home
                result = await (
                    calling if is_home else asyncio.wrap_future(asyncio.run_coroutine_threadsafe(calling, home))
                )
            except (ConnectionClosedError, RequestTimeoutError, ValidationError) as error:
                self.is_gone = isinstance(error, ConnectionClosedError)
                raise InDoubt("the upstream server gave no reply that could be read") from error
            if result.is_error:
                raise UpstreamError(result)
            return Forwarded(result)

        return call


async def started(command: str, stack: AsyncExitStack) -> Upstream:
    """Start a server, and list its tools. Its results are passed on as they are, whatever their schemas say."""
    try:
        program, *args = shlex.split(command, posix=os.name != "nt")
        server = StdioServerParameters(command=program, args=args, env=dict(os.environ))
        client = await stack.enter_async_context(Client(server, validate_tool_results=False))
        tools = (page := await client.list_tools()).tools
        while page.next_cursor:
            tools += (page := await client.list_tools(cursor=page.next_cursor)).tools
    except* (OSError, ValueError, MCPError) as errors:
        raise ConationError(f"cannot start the upstream server `{command}`: {first(errors)}") from None
    found = Upstream(client=client)
    for tool in tools:
        if found.tools.setdefault(tool.name.replace(".", "_"), tool) is not tool:
            raise ConationError(f"the upstream tool `{tool.name}` has the name of another action")
    return found


def first(error: BaseException) -> BaseException:
    """The first error in a group."""
    return first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
