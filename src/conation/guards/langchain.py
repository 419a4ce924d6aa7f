"""A guard for LangChain's agents and LangGraph's `ToolNode`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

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
    from langgraph.types import interrupt

_ANSWERS = {"yes": True, "approve": True, "no": False, "reject": False}


class Guard(AgentMiddleware[Any, Any]):
    """Middleware for `create_agent`. Put it last, so that it judges what the tool gets.

    A thread is a conversation, unless a function of the run's config names another.
    """

    def __init__(self, agent: Agent, conversation: Callable[[RunnableConfig], str] | None = None) -> None:
        super().__init__()
        self._keeper, self._naming = Keeper(agent), conversation

    def node(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, Any]:
        """Return a guarded `ToolNode`, for a graph of your own. It pauses before any of its calls has started."""
        node = ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options)

        def ask_first(state: Any, config: RunnableConfig) -> Any:
            self._learn(node.tools_by_name.values())
            conversation, calls = self._conversation(state, config), _last_calls(state)
            holding = [
                partial(self._keeper.hold, conversation, one["id"] or "", one["name"], one["args"]) for one in calls
            ]
            while held := [
                (call, verdict) for call, hold in zip(calls, holding, strict=True) if (verdict := hold()) is not None
            ]:
                self._ask(state, config, *held[0])
            return state

        def call(state: Any, config: RunnableConfig) -> Any:
            return node.invoke(ask_first(state, config), config)

        async def acall(state: Any, config: RunnableConfig) -> Any:
            return await node.ainvoke(await asyncio.to_thread(ask_first, state, config), config)

        return RunnableLambda(call, acall, name=node.name)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool is None:
            return handler(request)
        if not (verdict := self._verdict(request)):
            return _message(request, verdict)
        with _recording(verdict):
            result = handler(request)
        return _ended(verdict, result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if request.tool is None:
            return await handler(request)
        if not (verdict := await asyncio.to_thread(self._verdict, request)):
            return _message(request, verdict)
        with _recording(verdict):
            result = await handler(request)
        return await asyncio.to_thread(_ended, verdict, result)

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

    def _verdict(self, request: ToolCallRequest) -> Verdict:
        call, state, config = request.tool_call, request.runtime.state, request.runtime.config
        self._learn([*request.runtime.tools, request.tool])
        named = self._conversation(state, config), call["id"] or ""
        while is_held(verdict := self._keeper.authorize(*named, call["name"], call["args"])):
            self._ask(state, config, call, verdict)
        return verdict

    def _ask(self, state: Any, config: RunnableConfig, call: ToolCall, verdict: Verdict) -> None:
        """Interrupt the graph, and take in what it is resumed with."""
        keeper, conversation = self._keeper, self._conversation(state, config)
        reply = interrupt({**keeper.question(verdict), "tool_call_id": call["id"]})
        if isinstance(reply, dict) and (is_yes := _answer(reply.get("answer"))) is not None:
            for meant in (one for one in keeper.held(conversation) if one.question == reply.get("question")):
                keeper.agent.answer(meant.question or 0, "yes" if is_yes else "no")
        elif (is_yes := _answer(reply)) is not None and self._is_alone(state, config):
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


def _ended(verdict: Verdict, result: object) -> object:
    if not isinstance(result, ToolMessage):
        verdict.finish()
    elif result.status == "error":
        verdict.fail(str(result.content))
    else:
        verdict.finish(Output(result.content))
    return result
