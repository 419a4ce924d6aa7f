"""The tools that a client gets: some about tasks, and one for each action, which is called through the gate."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Collection
from functools import partial
from typing import Any

from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import ValidationError

from conation import Agent, Call, ConationError, Conversation, Goal, NormInstance, Verdict
from conation.api.door import handle_of
from conation.api.views import as_json
from conation.interfaces import requests
from conation.interfaces.mcp.catalogue import Catalogue
from conation.interfaces.mcp.client import ClientCancel, ClientTask, RankedTask, Result, duties_of, is_shown
from conation.interfaces.mcp.upstream import GONE, Forwarded, UpstreamError
from conation.interfaces.requests import Reply, Request
from conation.policy.linking import is_always_forbidden

PATIENCE = 25
"""How many seconds `result` waits for the user, which is less than clients do for a tool."""
_MOMENT = 0.05
_BASIC: dict[str, type[Request]] = {
    "delegate": ClientTask,
    "cancel": ClientCancel,
    "status": requests.Status,
    "result": Result,
    "why": requests.Why,
    "what_if": requests.WhatIf,
}
_POWERS: dict[str, dict[str, type[Request]]] = {
    "answer": {"answer": requests.Answer},
    "tell": {"tell": requests.Tell},
    "advise": {"advise": requests.Advise},
    "enact": {"enact": requests.Enact},
    "repeal": {"repeal": requests.Repeal},
    "cancel": {"cancel": requests.Cancel},
    "priority": {"delegate": RankedTask},
    "status": {},
}


class Tools:
    """One of ours whose name an action has at the start gets the prefix `conation_`."""

    def __init__(self, agent: Agent, catalogue: Catalogue, own: Collection[str], allowed: Collection[str]) -> None:
        """`own` has the names of the actions that are Python functions."""
        self.agent, self.catalogue = agent, catalogue
        self._sees_all = not {"status", "answer"}.isdisjoint(allowed)
        self._own = {
            action.name: Tool(
                name=action.name,
                description=action.description,
                input_schema=action.schema,
                annotations=ToolAnnotations(read_only_hint=action.read_only, idempotent_hint=action.idempotent),
            )
            for action in agent.actions
            if action.name in own
        }
        ours = _BASIC | {name: request for power in allowed for name, request in _POWERS[power].items()}
        taken = {*own, *catalogue.listings}
        self._requests = {"conation_" * (name in taken) + name: request for name, request in ours.items()}
        catalogue.taken.update(self._requests)
        self._result = next(name for name, request in self._requests.items() if request is Result)

    def listed(self) -> list[Tool]:
        """Those that there are now, without any that is always forbidden."""
        listings = self.catalogue.listings.items()
        tools = self._own | {name: one.tool.model_copy(update={"name": one.name}) for name, one in listings}
        found = handle_of(self.agent).look(
            lambda runtime: [tool for name, tool in tools.items() if not is_always_forbidden(runtime.state, name)]
        )
        for name, request in self._requests.items():
            hints, schema = ToolAnnotations(read_only_hint=not request.is_input), request.model_json_schema()
            found.append(Tool(name=name, description=inspect.getdoc(request), input_schema=schema, annotations=hints))
        return found

    async def call(self, conversation: Conversation, name: str, arguments: dict[str, Any]) -> CallToolResult:
        """A client checks any structured content against the tool's output schema, even that of an error."""
        listing = self.catalogue.listings.get(name.replace(".", "_"))
        is_structured = listing is None or listing.tool.output_schema is None
        try:
            if name in self._requests:
                return await self._ask(conversation, self._requests[name].model_validate(arguments))
            if name not in self._own and (listing is None or listing.name != name):
                raise ConationError(f"there is no tool `{name}`")
            if listing is not None and listing.upstream.is_gone:
                raise ConationError(GONE)
            verdict = await conversation.aperform(name.replace(".", "_") if listing else name, **arguments)
            return _made(verdict) if verdict else _error(self._words(verdict), verdict.to_dict(), is_structured)
        except ValidationError as error:
            text = "; ".join(f"`{'.'.join(map(str, one['loc']))}`: {one['msg']}" for one in error.errors())
            return _error(text, {"error": text}, is_structured)
        except ConationError as error:
            if isinstance(error.__cause__, UpstreamError):
                return error.__cause__.result
            return _error(str(error), {"error": str(error)}, is_structured)

    def _words(self, verdict: Verdict) -> str:
        after = f" If they agree it is made once, and the tool `{self._result}` gives what it gave."
        return verdict.words + after * (verdict.state == "held")

    async def _ask(self, conversation: Conversation, request: Request) -> CallToolResult:
        if isinstance(request, Result):
            return self._outcome(await _awaited(conversation, request.question))
        if not self._sees_all:
            request.showing(partial(is_shown, self.agent, conversation.id), conversation.id)
        reply = _public(request(self.agent))
        if isinstance(request, ClientTask):
            await asyncio.sleep(_MOMENT)
            reply = Goal(handle_of(self.agent), reply["id"]).to_dict()
        elif isinstance(request, requests.Status):
            calls = (self.agent if self._sees_all else conversation).calls(request.limit)
            reply["calls"] = [{**call.to_dict(), "result": None} for call in calls]
        return _result(reply.get("text") or json.dumps(reply), reply)

    def _outcome(self, call: Call) -> CallToolResult:
        if call.state != "succeeded":
            still = " Ask again later." * (call.state not in ("failed", "refused"))
            return _error(f"The call {call}.{still}", call.to_dict(), is_structured=True)
        if call.action in self._own or not (isinstance(call.result, dict) and "content" in call.result):
            result = _of_python(call.result, {})
        else:
            result = CallToolResult.model_validate(as_json(call.result))
        return _with_duties(result, duties_of(self.agent, call.id))


async def _awaited(conversation: Conversation, question: int) -> Call:
    end = asyncio.get_running_loop().time() + PATIENCE
    while (call := conversation.wait(question, 0)).state in ("held", "due", "started"):
        if asyncio.get_running_loop().time() > end:
            break
        await asyncio.sleep(_MOMENT)
    return call


def _public(reply: Reply) -> Reply:
    """A reply without what the journal has beside the words of a rule's `because`."""
    for entry in [*reply.get("entries", ()), *reply.get("journal", ())]:
        if public := entry.pop("public", None):
            if "text" in reply:
                reply["text"] = reply["text"].replace(entry["text"], public)
            entry["text"] = public
    return reply


def _result(text: str, data: Reply) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=data)


def _error(text: str, data: Reply, is_structured: bool) -> CallToolResult:
    fields: dict[str, Any] = {"structured_content": data} if is_structured else {}
    return CallToolResult(
        content=[TextContent(type="text", text=text)], is_error=True, _meta={"conation": data}, **fields
    )


def _of_python(result: object, data: Reply) -> CallToolResult:
    value = as_json(result)
    return _result(
        "Done." if value is None else value if isinstance(value, str) else json.dumps(value), {**data, "result": value}
    )


def _made(verdict: Verdict) -> CallToolResult:
    """A call's result, with the duties that it has begun."""
    is_forwarded = isinstance(verdict.result, Forwarded)
    result: CallToolResult = verdict.result.result if is_forwarded else _of_python(verdict.result, verdict.to_dict())
    return _with_duties(result, verdict.duties)


def _with_duties(result: CallToolResult, duties: list[NormInstance]) -> CallToolResult:
    for duty in duties:
        due = f" by {duty.deadline.isoformat(timespec='minutes')}" if duty.deadline else ""
        result.content.append(TextContent(type="text", text=f"Norm {duty.name} now obliges {duty.content}{due}."))
    return result
