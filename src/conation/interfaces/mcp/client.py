"""What a client may ask of the agent itself. It is not the user, and is shown only its own calls."""

from __future__ import annotations

from typing import cast

from pydantic import Field

from conation import Agent, ConationError, Entry, Goal, NormInstance, Question
from conation.api.door import handle_of
from conation.interfaces import requests
from conation.interfaces.requests import Reply, Request
from conation.language.traps import reading
from conation.logic.terms import Struct
from conation.runtime.runtime import Runtime
from conation.state.goals import by_term
from conation.state.norms import CALL
from conation.state.state import State

CLIENT = "client"
"""The source of the tasks that the client gives."""

_OF_CALLS = {
    *("performed", "refused", "retried", "asked", "answered", "withdrawn", "error", "warning", "upgraded", "told"),
    *("active", "fulfilled", "violated", "lapsed"),
}
"""The kinds of entry that may quote a call."""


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


class Result(Request):
    """Get the result of one of your calls that was held. It waits a while for the user's answer."""

    is_input = False
    question: int = Field(description="The number of the question that it was held for.")


def duties_of(agent: Agent, call: int) -> list[NormInstance]:
    """Return the open obligations that a call has begun."""

    def begun(runtime: Runtime) -> list[int]:
        return [row.id for row in runtime.state.instances.group("obliged") if row.bindings.get(CALL) == call]

    return [NormInstance(handle_of(agent), id) for id in handle_of(agent).look(begun)]


def is_shown(agent: Agent, conversation: str, thing: object) -> bool:
    """Whether a conversation may see something. It sees the tasks, and nothing that may tell of another's call."""
    return handle_of(agent).look(lambda runtime: _is_shown(runtime.state, conversation, thing))


def _is_shown(state: State, conversation: str, thing: object) -> bool:
    match thing:
        case Goal():
            return state.goals[thing.id].origin == "task"
        case Question() if call := state.calls.last(("asked", thing.id)):
            return call.conversation == conversation
        case Question():
            return all((goal := state.goals.get(id)) and goal.origin == "task" for id in thing.goals)
        case NormInstance():
            row = state.instances[thing.id]
            call = state.calls.get(cast(int, row.bindings.get(CALL, 0)))
            asks = row.bindings and reading(state.program, state.norms[row.enacted].norm).past
            return not asks or (call is not None and call.conversation == conversation)
        case Entry() if thing.kind in _OF_CALLS:
            return bool(thing.to_dict().get("conversation") == conversation)
        case Entry():
            return all(_is_shown(state, conversation, subject) for subject in thing.subjects)
        case Struct() | str():
            return (goal := state.goals.last(by_term(thing))) is None or goal.origin == "task"
    return True
