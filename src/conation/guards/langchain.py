"""A guard for LangChain's agents and LangGraph's `ToolNode`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from conation.api.agent import Agent
from conation.api.verdict import Verdict
from conation.guards.common import Keeper, Output, is_held
from conation.logic.errors import extra

with extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
    from langchain_core.tools import BaseTool
    from langgraph.errors import GraphBubbleUp, GraphInterrupt
    from langgraph.prebuilt import ToolNode
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.types import interrupt

_ANSWERS = {"yes": True, "approve": True, "no": False, "reject": False}


class Guard(AgentMiddleware[Any, Any]):
    """Middleware for `create_agent`. Put it last, so that it judges what the tool gets.

    A thread is a conversation, unless a function of the tool's runtime names another.
    """

    def __init__(self, agent: Agent, conversation: Callable[[Any], str] | None = None) -> None:
        super().__init__()
        self._keeper, self._conversation = Keeper(agent), conversation or _thread

    def node(self, tools: Sequence[Any], **options: Any) -> ToolNode:
        """Return a guarded `ToolNode`, for a graph of your own."""
        return ToolNode(tools, wrap_tool_call=self.wrap_tool_call, awrap_tool_call=self.awrap_tool_call, **options)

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

    def _verdict(self, request: ToolCallRequest) -> Verdict:
        """Interrupt the graph for as long as the call is held."""
        keeper, call, conversation = self._keeper, request.tool_call, self._conversation(request.runtime)
        keeper.learn({tool.name: partial(_schema, tool) for tool in (*request.runtime.tools, request.tool) if tool})
        asking = partial(keeper.authorize, conversation, call["id"] or "", call["name"], call["args"])
        while is_held(verdict := asking()):
            reply = interrupt({**keeper.question(verdict), "tool_call_id": call["id"]})
            if isinstance(reply, dict) and reply.get("question") == verdict.question:
                if (is_yes := _answer(reply.get("answer"))) is not None:
                    keeper.agent.answer(verdict.question or 0, "yes" if is_yes else "no")
            elif (is_yes := _answer(reply)) is not None and self._is_alone(request, conversation):
                keeper.answer(conversation, call["id"] or "", is_yes)
        return verdict

    def _is_alone(self, request: ToolCallRequest, conversation: str) -> bool:
        """Whether a bare answer can only be for this call. A node hands its answers to any of its calls, in order."""
        if request.runtime.config.get("metadata", {}).get("ls_integration") == "langchain_create_agent":
            return request.runtime.config["metadata"].get("langgraph_node") == "tools"
        last = next((one for one in reversed(_messages(request.runtime)) if isinstance(one, AIMessage)), None)
        rows = [self._keeper.row(conversation, call["id"] or "") for call in (last.tool_calls if last else ())]
        return sum(bool(row and row.asked) for row in rows) == 1


def _answer(reply: object) -> bool | None:
    if isinstance(reply, str):
        return _ANSWERS.get(reply.strip().lower())
    return reply if isinstance(reply, bool) else None


def _messages(runtime: Any) -> Sequence[AnyMessage]:
    state = runtime.state
    found = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return found if isinstance(found, list) else []


def _thread(runtime: Any) -> str:
    """With no thread, a chat is known by its first message."""
    first = next((getattr(message, "id", None) for message in _messages(runtime)), None)
    return str(runtime.config.get("configurable", {}).get("thread_id") or first or runtime.tool_call_id)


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
