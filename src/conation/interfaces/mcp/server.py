"""The server itself. The agent runs in its event loop, and nothing but the protocol reaches standard output."""

from __future__ import annotations

import asyncio
import math
import secrets
import signal
import sys
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, TypeAlias

import click
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ToolsListChanged
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult

from conation import Agent, ConationError, Conversation
from conation.interfaces.hosting import hosted, listening
from conation.interfaces.mcp import http
from conation.interfaces.mcp.catalogue import Catalogue
from conation.interfaces.mcp.settings import Settings
from conation.interfaces.mcp.tools import Tools
from conation.interfaces.mcp.upstream import PROGRESS, first, started
from conation.interfaces.signals import stopping
from conation.interfaces.terminal import WrongCall, action_names, actions_in, say
from conation.persistence.claims import claiming

Context: TypeAlias = ServerRequestContext[Any, Any]
_INSTRUCTIONS = (
    "These tools are governed by the user's rules. A refused call says which rule stands against it: look for a way"
    " that keeps to it. A held call waits for the user's answer. A result may name duties that must now be fulfilled."
)
_GLANCE = 1
"""How many seconds pass between looks at whether a change of rules has hidden or shown a tool."""
_MOST_LISTENERS = 1000


@dataclass
class Options:
    servers: Sequence[Settings]
    allowed: Collection[str]
    timeout: float
    port: int | None
    conversation: str | None


def serve(options: Options, actions: Path | None, **hosting: Any) -> None:
    with redirect_stdout(sys.stderr):
        functions = actions_in(actions)
    try:
        asyncio.run(_until_signalled(partial(_serve, options, functions, hosting)))
    except* ConationError as errors:
        raise first(errors) from None


def _opened(functions: list[Callable[..., Any]], options: dict[str, Any]) -> Agent:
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


class Gate(Server[Any]):
    """Over stdio it has one conversation, and over HTTP one for each client."""

    def __init__(self, tools: Tools, conversation: str | None) -> None:
        self.tools, self._bus = tools, InMemorySubscriptionBus()
        self._own = tools.agent.conversation(conversation or secrets.token_hex(8))
        self._listeners: dict[str, Context] = {}
        """By conversation, the last request for the list of tools."""
        self._listed = tools.listed()
        super().__init__(
            "conation",
            version=metadata.version("conation"),
            instructions="\n\n".join(
                filter(None, [_INSTRUCTIONS, *(u.instructions for u in tools.catalogue.upstreams)])
            ),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )

    def create_initialization_options(self, *args: Any, **options: Any) -> Any:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    def _conversation(self, context: Context) -> Conversation:
        request = context.request
        return self._own if request is None else self.tools.agent.conversation(http.conversation_of(request))

    async def _list_tools(self, context: Context, params: object) -> ListToolsResult:
        self._listeners[self._conversation(context).id] = context
        if len(self._listeners) > _MOST_LISTENERS:
            del self._listeners[next(iter(self._listeners))]
        return ListToolsResult(tools=self.tools.listed())

    async def _call_tool(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        is_followed = (context.meta or {}).get("progress_token") is not None
        PROGRESS.set(context.session.report_progress if is_followed else None)
        return await self.tools.call(self._conversation(context), params.name, params.arguments or {})

    async def follow(self, has_changed: asyncio.Event) -> None:
        """Tell the clients whenever the list of tools has changed."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(has_changed.wait(), _GLANCE)
            has_changed.clear()
            with suppress(ConationError):
                await self.tools.catalogue.refresh(self.tools.agent)
                if (listed := self.tools.listed()) != self._listed:
                    self._listed = listed
                    await self._bus.publish(ToolsListChanged())
                    for context in list(self._listeners.values()):
                        await context.session.send_tool_list_changed()


async def _until_signalled(serve: Callable[[asyncio.Future[int]], Awaitable[None]]) -> None:
    """A signal ends the process once all but the streams is closed, since nothing can end a read of standard input."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[int] = loop.create_future()

    def note(number: int) -> None:
        if not signalled.done():
            signalled.set_result(number)

    with stopping(lambda number: loop.call_soon_threadsafe(note, number)):
        await serve(signalled)
        if signalled.done():
            click.get_current_context().close()  # It holds the fleet, if there is one.
            signal.signal(signalled.result(), signal.SIG_DFL)
            signal.raise_signal(signalled.result())


async def _serve(
    options: Options,
    functions: list[Callable[..., Any]],
    hosting: dict[str, Any],
    signalled: asyncio.Future[int],
) -> None:
    async with AsyncExitStack() as stack:
        listener = None if options.port is None else stack.enter_context(listening(options.port))
        has_changed = asyncio.Event()
        starting = asyncio.create_task(stack.enter_async_context(started(options.servers, has_changed)))
        await _any_of(starting, signalled)
        if starting.cancel():
            await _any_of(starting)
            return
        catalogue = Catalogue(starting.result(), own := action_names(functions), options.timeout)
        agent = stack.enter_context(_opened(functions + catalogue.functions, hosting))
        agent.verify()
        for remark in agent.review():
            if "matches nothing" in remark.text:
                raise ConationError(f"{remark.place}: {remark.text}")
        gate = Gate(Tools(agent, catalogue, own, options.allowed), options.conversation)
        stack.callback(asyncio.create_task(gate.follow(has_changed)).cancel)
        if listener is None:
            has_streams = asyncio.Future[None]()
            await _any_of(serving := asyncio.create_task(_over_stdio(gate, has_streams)), has_streams)
        else:
            serving = asyncio.create_task(http.serve(gate, listener))
        with redirect_stdout(sys.stderr):
            running = asyncio.create_task(_run(agent))
            await _any_of(serving, signalled)
            agent.stop()
            await running
        if serving.done():
            serving.result()


async def _over_stdio(gate: Gate, has_streams: asyncio.Future[None]) -> None:
    """It needs a task of its own, since a client that has gone away cancels the one that holds the streams."""
    try:
        async with stdio_server() as (reading, writing):
            has_streams.set_result(None)
            await gate.run(reading, writing, gate.create_initialization_options())
    except* BrokenPipeError:
        pass


async def _any_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


async def _run(agent: Agent) -> None:
    """If the agent stops for a fault, its tools go on giving that error."""
    try:
        await agent.arun(math.inf)
    except ConationError as error:
        say(f"error: {error}", fg="red")
