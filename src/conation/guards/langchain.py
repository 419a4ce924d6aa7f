"""A guard for LangChain's agents and LangGraph's `ToolNode`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from conation.api.agent import Agent
from conation.api.verdict import Verdict
from conation.guards.common import Keeper, Output, Tool, is_held
from conation.logic.errors import ConationError, extra

with extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
    from langchain_core.tools import BaseTool
    from langgraph.errors import GraphBubbleUp, GraphInterrupt
    from langgraph.prebuilt import ToolNode
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.types import Command, interrupt

Handler: TypeAlias = Callable[[ToolCallRequest], Any]
_ANSWERS = {"yes": True, "approve": True, "no": False, "reject": False}


class _Replies:
    """Those that the guard takes in one run of a node.

    LangGraph runs a node again after each interrupt, and hands out all its replies by position. So at each interrupt,
    its own or a tool's, the guard notes in the call's row how many it has taken, and the next run skips as many.
    """

    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._count = keeper, 0
        self.shown: set[int | None] = set()
        """The questions that were open before this run. No reply can be meant for another."""

    def catch_up(self, conversation: str, calls: Iterable[ToolCall]) -> None:
        for row in filter(None, [self._keeper.row(conversation, call["id"] or "") for call in calls]):
            self.shown.add(row.question)
            while self._count < row.bookmark:
                self.take({"question": row.question, "text": "Go on?", "tool_call_id": row.ticket})

    def take(self, question: dict[str, Any]) -> object:
        reply = interrupt(question)
        self._count += 1
        return reply

    @contextmanager
    def noting(self, conversation: str, call: ToolCall) -> Iterator[None]:
        try:
            yield
        except GraphInterrupt:
            self._keeper.bookmark(conversation, call["id"] or "", self._count)
            raise


class Guard(AgentMiddleware[Any, Any]):
    """Middleware for `create_agent`. Put it last, so that it judges what the tool gets.

    A thread is a conversation, unless a function of the run's config names another.
    """

    def __init__(self, agent: Agent, conversation: Callable[[RunnableConfig], str] | None = None) -> None:
        super().__init__()
        self._keeper, self._naming = Keeper(agent), conversation

    def node(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, Any]:
        """Return a guarded `ToolNode`, for a graph of your own. It pauses before any of its calls has started."""
        plain = ToolNode(tools, **options)

        def ask_first(state: Any, config: RunnableConfig) -> ToolNode:
            self._learn(known := list(plain.tools_by_name.values()))
            conversation, calls, replies = self._conversation(state, config), _last_calls(state), _Replies(self._keeper)
            replies.catch_up(conversation, calls)
            holding = [
                partial(self._keeper.hold, conversation, one["id"] or "", one["name"], one["args"]) for one in calls
            ]
            while held := [
                (call, verdict) for call, hold in zip(calls, holding, strict=True) if (verdict := hold()) is not None
            ]:
                self._ask(replies, state, config, *held[0])
            wrap, awrap = partial(self._wrap, replies), partial(self._awrap, replies)
            return ToolNode(known, wrap_tool_call=wrap, awrap_tool_call=awrap, **options)

        def call(state: Any, config: RunnableConfig) -> Any:
            return ask_first(state, config).invoke(state, config)

        async def acall(state: Any, config: RunnableConfig) -> Any:
            return await (await asyncio.to_thread(ask_first, state, config)).ainvoke(state, config)

        return RunnableLambda(call, acall, name=plain.name)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return self._wrap(_Replies(self._keeper), request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await self._awrap(_Replies(self._keeper), request, handler)

    def _wrap(self, replies: _Replies, request: ToolCallRequest, handler: Handler) -> Any:
        if request.tool is None:
            return handler(request)
        if not (verdict := self._verdict(replies, request)):
            return _message(request, verdict)
        with replies.noting(self._conversation_of(request), request.tool_call), _recording(verdict):
            result = handler(request)
        return _ended(request, verdict, result)

    async def _awrap(self, replies: _Replies, request: ToolCallRequest, handler: Handler) -> Any:
        if request.tool is None:
            return await handler(request)
        if not (verdict := await asyncio.to_thread(self._verdict, replies, request)):
            return _message(request, verdict)
        with replies.noting(self._conversation_of(request), request.tool_call), _recording(verdict):
            result = await handler(request)
        return await asyncio.to_thread(_ended, request, verdict, result)

    def _learn(self, tools: Iterable[BaseTool | None]) -> None:
        self._keeper.learn({tool.name: Tool(tool.description, partial(_schema, tool)) for tool in tools if tool})

    def _conversation(self, state: Any, config: RunnableConfig) -> str:
        """With no thread, a chat is known by its first message."""
        if self._naming is not None:
            return self._naming(config)
        first = next((getattr(message, "id", None) for message in _messages(state)), None)
        if not (name := config.get("configurable", {}).get("thread_id") or first):
            raise ConationError("this run has no `thread_id`; give it one, or give the guard a `conversation`")
        return str(name)

    def _conversation_of(self, request: ToolCallRequest) -> str:
        return self._conversation(request.runtime.state, request.runtime.config)

    def _verdict(self, replies: _Replies, request: ToolCallRequest) -> Verdict:
        call, state, config = request.tool_call, request.runtime.state, request.runtime.config
        self._learn([*request.runtime.tools, request.tool])
        named = self._conversation_of(request), call["id"] or ""
        replies.catch_up(named[0], [call])
        while is_held(verdict := self._keeper.authorize(*named, call["name"], call["args"])):
            self._ask(replies, state, config, call, verdict)
        return verdict

    def _ask(self, replies: _Replies, state: Any, config: RunnableConfig, call: ToolCall, verdict: Verdict) -> None:
        """Interrupt the graph, and take in what it is resumed with."""
        keeper, conversation = self._keeper, self._conversation(state, config)
        with replies.noting(conversation, call):
            reply = replies.take({**keeper.question(verdict), "tool_call_id": call["id"]})
        if isinstance(reply, dict) and (is_yes := _answer(reply.get("answer"))) is not None:
            for meant in (one for one in keeper.held(conversation) if one.question == reply.get("question")):
                keeper.agent.answer(meant.question or 0, "yes" if is_yes else "no")
        elif (
            (is_yes := _answer(reply)) is not None
            and verdict.question in replies.shown
            and self._is_alone(state, config)
        ):
            keeper.answer(conversation, call["id"] or "", is_yes)

    def _is_alone(self, state: Any, config: RunnableConfig) -> bool:
        """Whether a bare answer can only be for the call in hand. A node hands its answers to any of its calls."""
        metadata = config.get("metadata", {})
        if (metadata.get("ls_integration"), metadata.get("langgraph_node")) == ("langchain_create_agent", "tools"):
            return True  # There each call has a node to itself.
        rows = [self._keeper.row(self._conversation(state, config), call["id"] or "") for call in _last_calls(state)]
        return sum(bool(row and row.asked) for row in rows) == 1


def _answer(reply: object) -> bool | None:
    if isinstance(reply, str):
        return _ANSWERS.get(reply.strip().lower())
    return reply if isinstance(reply, bool) else None


def _messages(state: Any) -> Sequence[AnyMessage]:
    found = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return found if isinstance(found, list) else []


def _last_calls(state: Any) -> list[ToolCall]:
    return next((one.tool_calls for one in reversed(_messages(state)) if isinstance(one, AIMessage)), [])


def _schema(tool: BaseTool) -> dict[str, Any]:
    schema = tool.tool_call_schema
    return schema if isinstance(schema, dict) else schema.model_json_schema()  # type: ignore[union-attr]


def _message(request: ToolCallRequest, verdict: Verdict) -> ToolMessage:
    names: dict[str, Any] = {"name": request.tool_call["name"], "tool_call_id": request.tool_call["id"]}
    if verdict.state == "succeeded":
        return ToolMessage(verdict.words if verdict.result is None else verdict.result, **names)
    return ToolMessage(verdict.words, status="error", **names)


@contextmanager
def _recording(verdict: Verdict) -> Iterator[None]:
    """LangGraph begins a tool again after its own interrupt. One that hands over to a parent graph has ended."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, GraphInterrupt):
            verdict.pause()
        elif isinstance(error, GraphBubbleUp):
            verdict.finish()
        else:
            verdict.fail(error)
        raise


def _ended(request: ToolCallRequest, verdict: Verdict, result: object) -> object:
    """A tool that gives a `Command` has its message among the updates."""
    updates = _messages(result.update) if isinstance(result, Command) else ()
    own = (one for one in updates if isinstance(one, ToolMessage) and one.tool_call_id == request.tool_call["id"])
    if not isinstance(message := next(own, result), ToolMessage):
        verdict.finish()
    elif message.status == "error":
        verdict.fail(str(message.content))
    else:
        verdict.finish(Output(message.content))
    return result
