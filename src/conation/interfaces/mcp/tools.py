"""The tools that a client gets: some about tasks, and one for each action, which is called through the gate."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Collection
from typing import Any

from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from conation import Agent, ConationError, Goal, Verdict
from conation.actions.action import described
from conation.api.door import handle_of
from conation.interfaces import requests
from conation.interfaces.mcp.upstream import GONE, Forwarded, Upstream, UpstreamError
from conation.interfaces.requests import Reply, Request

CLIENT = "client"
"""The source of the tasks that the client gives."""
_MOMENT = 0.05


class ClientTask(requests.Task):
    """Give the agent a task. It decides whether and how to take it on; `status` and `why` show how it goes."""

    def __call__(self, agent: Agent) -> Reply:
        """It ranks below the user's tasks, so that it cannot displace them."""
        clauses = {"priority": -1, **self.model_dump(exclude={"goal"}), "key": self.key and f"{CLIENT} {self.key}"}
        goal: Goal = agent.delegate(self.goal, source=CLIENT, **clauses)
        return goal.to_dict()


class RankedTask(ClientTask, requests.Delegate):
    __doc__ = ClientTask.__doc__


class ClientCancel(requests.Cancel):
    """End a task that you gave."""

    def __call__(self, agent: Agent) -> Reply:
        if (goal := self.found(agent)).source != CLIENT:
            raise ConationError(f"{goal.term} is not a task that you gave; only the user can cancel it")
        return requests.Cancel(goal=goal.id)(agent)


_BASIC: dict[str, type[Request]] = {
    "delegate": ClientTask,
    "cancel": ClientCancel,
    "status": requests.Status,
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
}


class Tools:
    """One of ours whose name an action has taken gets the prefix `conation_`."""

    def __init__(self, agent: Agent, upstream: Upstream, allowed: Collection[str]) -> None:
        self.agent, self.listed, self._actions = agent, list[Tool](), dict[str, str]()
        self._upstream = upstream
        for action in agent.actions:
            hints = ToolAnnotations(read_only_hint=action.read_only, idempotent_hint=action.idempotent)
            own = Tool(name=action.name, description=action.description, input_schema=action.schema, annotations=hints)
            self.listed.append(tool := upstream.tools.get(action.name, own))
            self._actions[tool.name] = action.name
        ours = _BASIC | {name: request for power in allowed for name, request in _POWERS[power].items()}
        self._requests = {"conation_" * (name in self._actions) + name: request for name, request in ours.items()}
        for name, request in self._requests.items():
            hints, schema = ToolAnnotations(read_only_hint=not request.is_input), request.model_json_schema()
            self.listed.append(
                Tool(name=name, description=inspect.getdoc(request), input_schema=schema, annotations=hints)
            )

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            if self._upstream.is_gone and self._actions.get(name) in self._upstream.tools:
                raise ConationError(GONE)
            if name in self._actions:
                return _told(await self.agent.aperform(self._actions[name], **arguments))
            if name not in self._requests:
                raise ConationError(f"there is no tool `{name}`")
            reply = _public((request := self._requests[name].model_validate(arguments))(self.agent))
            if isinstance(request, ClientTask):
                await asyncio.sleep(_MOMENT)
                reply = Goal(handle_of(self.agent), reply["id"]).to_dict()
            return _result(reply.get("text") or json.dumps(reply), reply)
        except ValidationError as error:
            text = "; ".join(f"`{'.'.join(map(str, one['loc']))}`: {one['msg']}" for one in error.errors())
            return _result(text, {"error": text}, is_error=True)
        except ConationError as error:
            if isinstance(error.__cause__, UpstreamError):
                return error.__cause__.result
            return _result(str(error), {"error": str(error)}, is_error=True)


def _public(reply: Reply) -> Reply:
    """A reply without what the journal has beside the words of a rule's `because`."""
    for entry in [*reply.get("entries", ()), *reply.get("journal", ())]:
        if public := entry.pop("public", None):
            if "text" in reply:
                reply["text"] = reply["text"].replace(entry["text"], public)
            entry["text"] = public
    return reply


def _result(text: str, data: Reply, is_error: bool = False) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=data, is_error=is_error)


def _jsonable(result: object) -> Any:
    """The call was made, so the client gets its result in some form, whatever that is."""
    try:
        value = to_jsonable_python(result, fallback=described, bytes_mode="utf8", inf_nan_mode="strings")
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"), parse_constant=str)
    except Exception:
        return (
            to_jsonable_python(result, bytes_mode="base64") if isinstance(result, bytes) else ascii(described(result))
        )


def _told(verdict: Verdict) -> CallToolResult:
    """A call's result, with the duties that it has begun; or why it was not made."""
    if verdict.needs_confirmation:
        text = f"Held, and not made yet: {'; '.join(verdict.reasons)}. The user has question {verdict.question}."
        text += " If they agree it is made once, so do not call it again. The `status` tool shows the outcome."
        return _result(text, verdict.to_dict(), is_error=True)
    if not verdict:
        return _result(f"Refused, and not made: {'; '.join(verdict.reasons)}.", verdict.to_dict(), is_error=True)
    if isinstance(verdict.result, Forwarded):
        result = verdict.result.result
    else:
        value = _jsonable(verdict.result)
        text = "Done." if value is None else value if isinstance(value, str) else json.dumps(value)
        result = _result(text, {**verdict.to_dict(), "result": value})
    for duty in verdict.duties:
        due = f" by {duty.deadline.isoformat(timespec='minutes')}" if duty.deadline else ""
        result.content.append(TextContent(type="text", text=f"Norm {duty.name} now obliges {duty.content}{due}."))
    return result
