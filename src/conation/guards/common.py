"""What the guards of all frameworks do."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

from conation.actions.action import Action
from conation.actions.marking import action_of
from conation.actions.values import Wrapped
from conation.api.agent import Agent
from conation.api.authorizing import checked_name, request
from conation.api.door import give, handle_of
from conation.api.verdict import Verdict
from conation.logic.errors import ConationError
from conation.runtime.conversations import Bookmark
from conation.runtime.runtime import Runtime
from conation.state.calls import Call


@dataclass
class Output(Wrapped):
    """A tool's output as the model gets it. Rules see a text that is a JSON object or list as that."""

    value: object

    def content(self) -> object:
        with suppress(ValueError, RecursionError):
            if isinstance(self.value, str) and isinstance(found := json.loads(self.value), dict | list):
                return found
        return self.value

    def whole(self) -> object:
        return self.value

    def __str__(self) -> str:
        return str(self.value)


class Tool(NamedTuple):
    description: str | None
    schema: Callable[[], Mapping[str, Any]]

    def action(self, name: str) -> Action:
        def elsewhere(arguments: object) -> None:
            raise ConationError("this is a tool of a framework, so only that can call it")

        elsewhere.__doc__ = self.description
        return action_of(elsewhere, {"name": name, "schema": self.schema()})


class Keeper:
    """One agent, as a framework's guard uses it. A call is named by its conversation and its key."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self._lock = agent, Lock()
        self._known: set[str] = set()

    def learn(self, tools: Mapping[str, Tool]) -> None:
        """Register tools by their schemas, so that a rule which misnames an argument is an error, and defaults count.

        An action that the user has registered stays.
        """
        with self._lock:
            new = [name for name in tools if name not in self._known]
            own = {action.name for action in self.agent.actions} if new else set()
            for name in (name for name in new if name not in own):
                self.agent._equip(tools[name].action(name))  # noqa: SLF001
            self._known.update(new)

    def authorize(self, conversation: str, key: str, name: str, arguments: Mapping[str, object]) -> Verdict:
        """A model may try a call in doubt again under a new key, so the user is asked about an equal one."""
        asked = request(name, arguments, key, checked_name(conversation, "a conversation's id"), None)
        return self.agent._authorize(asked._replace(is_wary=True), self.agent)  # noqa: SLF001

    def hold(self, conversation: str, key: str, name: str, arguments: Mapping[str, object]) -> Verdict | None:
        """Return the verdict on a call that must wait for the user. Any other is not begun."""
        if (call := self.row(conversation, key)) is not None and call.state != "held":
            return None
        chat = self.agent.conversation(conversation)
        if call is None and not (name in self._known and chat.check(name, **arguments).needs_confirmation):
            return None
        if verdict := self.authorize(conversation, key, name, arguments):
            verdict.pause()
        return verdict if is_held(verdict) else None

    def bookmark(self, conversation: str, key: str, place: int) -> None:
        if (call := self.row(conversation, key)) and call.bookmark != place:
            give(self.agent, Bookmark(call.id, place))

    def row(self, conversation: str, key: str) -> Call | None:
        def found(runtime: Runtime) -> Call | None:
            return runtime.state.calls.of_ticket(conversation, key)

        return handle_of(self.agent).look(found)

    def held(self, conversation: str) -> list[Call]:
        def found(runtime: Runtime) -> list[Call]:
            return [call for call in runtime.state.calls.group(("conversation", conversation)) if call.state == "held"]

        return handle_of(self.agent).look(found)

    def answer(self, conversation: str, key: str, is_yes: bool) -> None:
        """Take a framework's word on a held call. It does not say which question it is for, so it is for the first."""
        if (call := self.row(conversation, key)) and call.state == "held" and call.question == call.asked[0]:
            with suppress(ConationError):  # It may just have been answered elsewhere.
                self.agent.answer(call.asked[0], "yes" if is_yes else "no")

    def question(self, verdict: Verdict) -> dict[str, Any]:
        """Return what a framework is to show of a held call."""
        text = next((one.text for one in self.agent.questions if one.id == verdict.question), verdict.words)
        return {"question": verdict.question, "text": text}


def is_held(verdict: Verdict) -> bool:
    return verdict.state == "held" and verdict.needs_confirmation
