"""A guard for the function tools of the OpenAI Agents SDK."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, TypeAlias

from conation.api.agent import Agent
from conation.guards.common import Keeper, Output, Tool
from conation.logic.errors import ConationError, extra

with extra("openai-agents"):
    from agents import FunctionTool, RunContextWrapper
    from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
    from agents.tool_context import ToolContext

Context: TypeAlias = RunContextWrapper[Any]


def guard(agent: Agent, tools: Iterable[FunctionTool], conversation: str | Callable[[Context], str]) -> list[Any]:
    """Return guarded copies of some tools. A run has no lasting id, so give a conversation's, or a function for it."""
    keeper, tools = Keeper(agent), list(tools)
    for tool in (tool for tool in tools if not isinstance(tool, FunctionTool)):
        raise ConationError(f"only a function tool can be guarded, and {type(tool).__name__} is not one")
    keeper.learn({tool.name: Tool(tool.description, tool.params_json_schema.copy) for tool in tools})
    naming = (lambda context: conversation) if isinstance(conversation, str) else conversation
    return [_Guarded(keeper, tool, naming).outer for tool in tools]


async def _setting(setting: Any, *args: object) -> bool:
    value = setting(*args) if callable(setting) else setting
    return bool(await value if inspect.isawaitable(value) else value)


class _Guarded:
    """The inner tool raises its errors, so that they are on record before the tool's own handler puts them in words."""

    def __init__(self, keeper: Keeper, tool: FunctionTool, conversation: Callable[[Context], str]) -> None:
        self.keeper, self.tool, self.conversation = keeper, tool, conversation
        self.inner, self.outer = set_function_tool_failure_error_function(copy(tool), None), copy(tool)
        self.outer.is_enabled, self.outer.needs_approval = self.is_enabled, self.needs_approval
        self.outer.on_invoke_tool = self.invoke

    async def is_enabled(self, context: Context, agent: object) -> bool:
        """A call that has been rejected never comes to its tool, so its question is closed here, at the next turn."""
        conversation = self.conversation(context)
        for call in await asyncio.to_thread(self.keeper.held, conversation):
            if call.deed.name == self.tool.name and context.is_tool_approved(self.tool.name, call.ticket) is False:
                await asyncio.to_thread(self.keeper.answer, conversation, call.ticket, False)
        return await _setting(self.tool.is_enabled, context, agent)

    async def needs_approval(self, context: Context, arguments: dict[str, Any], key: str) -> bool:
        """A call that needs no answer is not authorized yet, since the SDK's guardrails may still stop it."""
        held = await asyncio.to_thread(self.keeper.hold, self.conversation(context), key, self.tool.name, arguments)
        return held is not None or await _setting(self.tool.needs_approval, context, arguments, key)

    async def invoke(self, context: ToolContext[Any], text: str) -> Any:
        keeper, named = self.keeper, (self.conversation(context), context.tool_call_id)
        try:
            arguments = dict(json.loads(text or "{}"))
        except (ValueError, TypeError):
            return "Refused, and not made: the arguments are not a JSON object."
        if context.is_tool_approved(self.tool.name, context.tool_call_id):
            await asyncio.to_thread(keeper.answer, *named, True)
        if not (verdict := await asyncio.to_thread(keeper.authorize, *named, self.tool.name, arguments)):
            return verdict.words if verdict.result is None else verdict.result
        try:
            result = await self.inner.on_invoke_tool(context, text)
        except BaseException as error:
            verdict.fail(error)
            if not isinstance(error, Exception):
                raise
            words = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self.tool, context=context, error=error
            )
            if words is None:
                raise
            return f"{words} It may have happened, so do not call it again." if verdict.state == "in doubt" else words
        await asyncio.to_thread(verdict.finish, Output(result))
        return result
