"""What the page and an MCP client can ask of an agent: each request's fields, and what it does."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from conation import Agent, ConationError, Goal
from conation.api.door import give
from conation.runtime import commands

Reply = dict[str, Any]
_FORESEEN = ("adopts", "drops", "questions", "entries")
_SPACES = re.compile(r"""("(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?)|\s+""")


class Request(BaseModel):
    """A mistake that the agent finds is put down to the first field."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    is_input: ClassVar[bool] = True
    _shows: Callable[[object], bool] = PrivateAttr(default=bool)
    _conversation: str = PrivateAttr(default="")

    def showing(self, test: Callable[[object], bool], conversation: str) -> Self:
        """Have its reply be for a conversation, without the goals, questions, norms and entries that fail a test."""
        self._shows, self._conversation = test, conversation
        return self

    def __call__(self, agent: Agent) -> Reply:
        raise NotImplementedError

    def culprit(self, error: ConationError) -> str:
        fields = list(type(self).model_fields)
        return "by" if "by" in fields and any(word in str(error) for word in ("deadline", "a time")) else fields[0]


class Task(Request):
    goal: str = Field(description='An AgentSpeak literal, such as buy(lamp) or visit("New York").')
    value: float = Field(1, ge=0, description="What it is worth, beside other tasks.")
    by: str | None = Field(None, description="The deadline, in ISO 8601.")
    repeat: bool = Field(False, description="It is meant, though an equal task is open or was achieved lately.")
    key: str | None = Field(None, description="A second task with the same key is the same task.")


class Delegate(Task):
    """Give the agent a task."""

    priority: float = Field(0, description="A higher priority beats any value.")

    def __call__(self, agent: Agent) -> Reply:
        goal: Goal = agent.delegate(self.goal, **self.model_dump(exclude={"goal"}))
        return goal.to_dict()


def _unspaced(term: object) -> str:
    """Without the spaces outside its strings."""
    return _SPACES.sub(r"\1", str(term))


class _OnGoal(Request):
    goal: int | str = Field(description="The id of a goal, or its text.")

    def found(self, agent: Agent) -> Goal:
        wanted = _unspaced(self.goal)
        for goal in reversed(agent.open_goals):
            if wanted in (str(goal.id), _unspaced(goal.term)):
                return goal
        raise ConationError(f"there is no open goal {self.goal}")


class Cancel(_OnGoal):
    """End a goal."""

    def __call__(self, agent: Agent) -> Reply:
        agent.cancel(goal := self.found(agent))
        return {"cancelled": str(goal.term)}


class Resume(_OnGoal):
    """Take up a suspended goal again."""

    def __call__(self, agent: Agent) -> Reply:
        agent.resume(goal := self.found(agent))
        return {"resumed": str(goal.term)}


class Answer(Request):
    """Answer one of the agent's questions."""

    answer: Any = Field(description="The id of an option; or any value, if the question has no options.")
    question: int

    def __call__(self, agent: Agent) -> Reply:
        agent.answer(self.question, self.answer)
        return {}

    def culprit(self, error: ConationError) -> str:
        return "question" if "is not open" in str(error) else "answer"


class Tell(Request):
    """Add a belief, or remove those that match."""

    belief: str
    remove: bool = False

    def __call__(self, agent: Agent) -> Reply:
        give(agent, commands.Untell(self.belief, is_typed=True) if self.remove else commands.Tell(self.belief))
        return {}


class Advise(Request):
    """Give `advice` statements."""

    statement: str
    replace: bool = Field(True, description="Whether it may take the place of a rule of the same name.")

    def __call__(self, agent: Agent) -> Reply:
        give(agent, commands.Advise(self.statement, may_replace=self.replace))
        return {}


class Enact(Request):
    """Bring `norm` statements into force."""

    statement: str
    replace: bool = Field(True, description="Whether it may take the place of a rule of the same name.")

    def __call__(self, agent: Agent) -> Reply:
        give(agent, commands.Enact(self.statement, may_replace=self.replace))
        return {}


class Repeal(Request):
    """Withdraw a norm or a piece of advice."""

    name: str

    def __call__(self, agent: Agent) -> Reply:
        agent.repeal(self.name)
        return {}


class SetResource(Request):
    """Say how much of a resource there is, counting what is reserved."""

    name: str
    amount: float = Field(ge=0)

    def __call__(self, agent: Agent) -> Reply:
        agent.set_resource(self.name, self.amount)
        return {}


class Why(Request):
    """Explain a goal, an action or a norm. For a goal that waits, this also says what would get it adopted."""

    is_input = False
    subject: str = Field(description="A goal or an action as a literal, or the name of a norm.")

    def __call__(self, agent: Agent) -> Reply:
        why = agent._why(self.subject, {}, self._conversation)  # noqa: SLF001
        why = replace(why, entries=tuple(filter(self._shows, why.entries)))
        return {"text": str(why), **why.to_dict()}


class WhatIf(Request):
    """See what the agent would decide after some changes. Nothing is changed or done."""

    is_input = False
    delegate: str | None = Field(None, description="A task to try.")
    priority: float = 0
    cancel: str | None = Field(None, description="A goal to do without.")
    tell: str | None = Field(None, description="A belief to assume.")
    resources: dict[str, float] = Field({}, description="Other amounts, by the name of the resource.")

    def __call__(self, agent: Agent) -> Reply:
        forecast = agent.what_if(**self.model_dump(exclude_none=True))
        shown: dict[str, Any] = {name: list(filter(self._shows, getattr(forecast, name))) for name in _FORESEEN}
        forecast = replace(forecast, **shown)
        return {"text": str(forecast), **forecast.to_dict()}

    def culprit(self, error: ConationError) -> str:
        given = [name for name in ("delegate", "cancel", "tell") if getattr(self, name) is not None]
        named = [name for name in given if getattr(self, name) in str(error)]
        return (named or ["resources"] * bool(self.resources) or given or ["delegate"])[0]


class Status(Request):
    """The agent's questions, goals, schedules, resources, bookings, norms and advice, and its latest decisions."""

    is_input = False
    limit: int = Field(
        50, ge=1, le=1_000_000, description="The most to give of each list. Open goals come first, then the newest."
    )

    def __call__(self, agent: Agent) -> Reply:
        goals, now = agent.open_goals + agent.ended_goals(self.limit), agent.now
        lists: dict[str, list[Any]] = {
            "questions": agent.questions,
            "goals": sorted(goals, key=lambda goal: (not goal.is_open, -goal.id)),
            "schedules": agent.schedules,
            "resources": agent.resources,
            "bookings": [booking for booking in agent.bookings if booking.end > now],
            "norms": agent.active_norms,
            "journal": agent.entries(self.limit),
        }
        found = {
            name: [one.to_dict() for one in islice(filter(self._shows, some), self.limit)]
            for name, some in lists.items()
        }
        return {"name": agent.name, **found, "advice": [vars(advice) for advice in agent.advice]}
