"""Other MCP servers, whose tools become an agent's actions."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from mcp.types import CallToolResult, TextContent, Tool, ToolListChangedNotification
from pydantic import ValidationError

from conation import ConationError, InDoubt
from conation.actions.values import Wrapped
from conation.interfaces.mcp.settings import Settings

GONE = "the upstream server has stopped, so the call was not made; this server must be started again"
PROGRESS: ContextVar[Any] = ContextVar("progress", default=None)
"""Tells the client whose call is in hand how far that has got."""
_PATIENCE = 120
"""How many seconds a server has to start, or to list its tools."""
_MOST_TOOLS = 10_000
_UNSENT = "HTTP request failed"
"""How the SDK tells a request that failed from a reply that it could not go on reading."""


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

    def whole(self) -> object:
        return self.result.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def __str__(self) -> str:
        return "\n".join(part.text for part in self.result.content if isinstance(part, TextContent))


class UpstreamError(Exception):
    """A tool has said that it failed, so the call fulfils no duty."""

    def __init__(self, result: CallToolResult) -> None:
        super().__init__(str(Forwarded(result)))
        self.result = result


class Upstream:
    """One server. Its results are passed on as they are, whatever their schemas say."""

    def __init__(self, settings: Settings, has_changed: asyncio.Event) -> None:
        self.settings, self.name = settings, settings.name
        self.tools: list[Tool] = []
        self.instructions = ""
        self.is_gone = self.is_stale = False
        self._has_changed, self._loop = has_changed, asyncio.get_running_loop()

    async def keep(self, started: asyncio.Future[None]) -> None:
        """Start it, and stay connected until this task is cancelled."""
        try:
            async with AsyncExitStack() as stack:
                self._client = await stack.enter_async_context(await self._new_client(stack))
                await self.list_tools()
                self.instructions = self._client.instructions or ""
                if (tools := self._client.server_capabilities.tools) and tools.list_changed:
                    with suppress(ListenNotSupportedError, MCPError):
                        changes = await stack.enter_async_context(self._client.listen(tools_list_changed=True))
                        started.set_result(None)
                        with suppress(SubscriptionLost):
                            async for _ in changes:
                                self._note_change()
                if not started.done():
                    started.set_result(None)
                await asyncio.Future()
        except Exception as error:
            if not started.done():
                cause = self._told(first(error))
                started.set_exception(ConationError(f"cannot start the upstream server `{self.name}`: {cause}"))
        finally:
            self.is_gone = True

    def _told(self, error: BaseException) -> str:
        """A URL may have a key in it."""
        text = str(error) or type(error).__name__
        return text.replace(self.settings.url, "its URL") if self.settings.url else text

    async def _new_client(self, stack: AsyncExitStack) -> Client:
        own = self.settings
        server: Any
        if own.url:
            timeout = httpx2.Timeout(30, read=None)
            http = httpx2.AsyncClient(headers=own.headers, timeout=timeout, event_hooks={"response": [_check_status]})
            server = streamable_http_client(
                own.url, http_client=await stack.enter_async_context(http), keep_open_on_network_error=True
            )
        else:
            server = StdioServerParameters(command=own.command or "", args=own.args, env=own.env, cwd=own.cwd)
        return Client(server, validate_tool_results=False, cache=None, message_handler=self._hear)

    async def _hear(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._note_change()

    def _note_change(self) -> None:
        self.is_stale = True
        self._has_changed.set()

    async def list_tools(self) -> None:
        self.is_stale = False
        async with asyncio.timeout(_PATIENCE):
            tools = (page := await self._client.list_tools()).tools
            while page.next_cursor and len(tools) < _MOST_TOOLS:
                tools += (page := await self._client.list_tools(cursor=page.next_cursor)).tools
        self.tools = tools

    def caller(self, name: str) -> Callable[[dict[str, Any]], Awaitable[Forwarded]]:
        """A fleet's worker has an event loop of its own, and the client belongs to this one."""

        async def call(arguments: dict[str, Any]) -> Forwarded:
            if asyncio.get_running_loop() is self._loop:
                return await self._call(name, arguments)
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(name, arguments), self._loop))

        return call

    async def _call(self, name: str, arguments: dict[str, Any]) -> Forwarded:
        if self.is_gone:
            raise ConationError(GONE)
        try:
            result = await self._client.call_tool(name, arguments, progress_callback=PROGRESS.get())
        except (ConnectionClosedError, RequestTimeoutError, ValidationError) as error:
            if isinstance(error.__cause__, httpx2.ConnectError) and str(error).startswith(_UNSENT):
                raise ConationError("the upstream server cannot be reached, so the call was not made") from None
            self.is_gone = isinstance(error, ConnectionClosedError) and not self.settings.url
            raise InDoubt("the upstream server gave no reply that could be read") from error
        if result.is_error:
            raise UpstreamError(result)
        return Forwarded(result)


async def _check_status(response: httpx2.Response) -> None:
    """A proxy gives a 5xx even if its server has made the call, so that is no better than a lost connection."""
    request = response.request
    if response.is_server_error and b'"tools/call"' in await request.aread():
        raise httpx2.RemoteProtocolError(f"status {response.status_code}", request=request)


@asynccontextmanager
async def started(servers: Sequence[Settings], has_changed: asyncio.Event) -> AsyncIterator[list[Upstream]]:
    """Start some servers at once. The event is set when the tools of any may have changed."""
    upstreams = [Upstream(settings, has_changed) for settings in servers]
    starts = [asyncio.Future[None]() for _ in upstreams]
    tasks = [asyncio.create_task(one.keep(start)) for one, start in zip(upstreams, starts, strict=True)]
    try:
        await asyncio.wait(starts, timeout=_PATIENCE) if starts else None
        failures = [start.exception() for start in starts if start.done()]
        for error in filter(None, failures):
            raise error
        for late in (one for one, start in zip(upstreams, starts, strict=True) if not start.done()):
            raise ConationError(f"the upstream server `{late.name}` has not started within {_PATIENCE} s")
        yield upstreams
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def first(error: BaseException) -> BaseException:
    """The first error in a group."""
    return first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
