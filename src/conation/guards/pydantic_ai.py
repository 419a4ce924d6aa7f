"""A guard for Pydantic AI's agents."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from conation.actions.doubts import InDoubt
from conation.api.agent import Agent
from conation.guards.common import Keeper, Output, Tool, is_held
from conation.logic.errors import extra

with extra("pydantic-ai"):
    from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, RunContext, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import ToolCallPart, ToolReturnPart
    from pydantic_ai.tools import ToolDefinition


class Guard(AbstractCapability[Any]):
    """A capability that guards every function tool. It judges the arguments as the model has sent them.

    A run's `conversation_id` is the conversation, unless a function of its context names another.
    """

    def __init__(self, agent: Agent, conversation: Callable[[RunContext[Any]], str] | None = None) -> None:
        self._keeper = Keeper(agent)
        self._conversation = conversation or (lambda context: str(context.conversation_id or context.run_id))

    async def prepare_tools(self, ctx: RunContext[Any], tool_defs: list[ToolDefinition]) -> list[ToolDefinition]:
        schemas = {tool.name: Tool(tool.description, tool.parameters_json_schema.copy) for tool in tool_defs}
        await asyncio.to_thread(self._keeper.learn, schemas)
        return tool_defs

    async def before_model_request(self, ctx: RunContext[Any], request_context: Any) -> Any:
        """A call that has been denied never comes to its tool, so its question is closed here."""
        for part in (part for message in request_context.messages[-1:] for part in message.parts):
            if isinstance(part, ToolReturnPart) and part.outcome == "denied":
                await asyncio.to_thread(self._keeper.answer, self._conversation(ctx), part.tool_call_id, False)
        return request_context

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        keeper, named = self._keeper, (self._conversation(ctx), call.tool_call_id)
        if ctx.tool_call_approved:
            await asyncio.to_thread(keeper.answer, *named, True)
        verdict = await asyncio.to_thread(partial(keeper.authorize, *named, tool_def.name, call.args_as_dict()))
        if is_held(verdict):
            raise ApprovalRequired(keeper.question(verdict))
        if verdict.state == "succeeded":
            return verdict.words if verdict.result is None else verdict.result
        if not verdict:
            raise ToolFailed(verdict.words)
        try:
            result = await handler(args)
        except ApprovalRequired:
            verdict.pause()
            raise
        except BaseException as error:
            verdict.fail(_what_went_wrong(error))
            raise
        await asyncio.to_thread(
            verdict.finish, Output(result.return_value if isinstance(result, ToolReturn) else result)
        )
        return result


def _what_went_wrong(error: BaseException) -> BaseException:
    """Pydantic AI hides its own time-out behind a request that the model try again."""
    if isinstance(error, CallDeferred):
        return InDoubt("its tool has put it off")
    for retry in (error, error.__cause__):
        if isinstance(retry, ModelRetry) and isinstance(retry.__context__, TimeoutError):
            return retry.__context__
    return error
