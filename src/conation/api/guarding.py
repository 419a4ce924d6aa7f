"""The methods that put a call before the gate, for an agent and for each of its conversations."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import timedelta
from itertools import islice

from conation.actions.action import Action
from conation.api import authorizing, performing
from conation.api.door import Door, give
from conation.api.inputs import terms_of
from conation.api.performing import Performance, Values
from conation.api.verdict import Verdict
from conation.api.views import Call, call_of
from conation.logic.errors import ConationError
from conation.logic.terms import Struct
from conation.policy import linking
from conation.runtime.conversations import TellIn, UntellIn
from conation.runtime.runtime import Runtime
from conation.runtime.tickets import Request
from conation.scheduling import interrupts
from conation.state.calls import Call as CallRow
from conation.state.clock import seconds
from conation.state.compiled import CompiledProgram

_POLL = 0.05


class Gateway(Door):
    """How calls reach an agent. A fleet's agents do this in their turns."""

    __slots__ = ()

    def _check(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        handle = self._current()
        handle.transactions.check()
        if not CompiledProgram.of(handle.runtime.state.program).is_linted:
            handle.change(lambda runtime: linking.warn_once(runtime.state))
        return handle.look(performing.check, action, values, conversation)

    def _perform(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        return interrupts.holding(Performance(self._handle, action, values, conversation).perform)

    async def _aperform(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        return await Performance(self._handle, action, values, conversation).aperform()

    def _authorize(self, request: Request, door: Door) -> Verdict:
        return authorizing.authorize(self._handle, door, request)

    def _equip(self, action: Action) -> None:
        """Register an action, in the place of any of its name."""

        def register(runtime: Runtime) -> None:
            state = runtime.state
            linking.register(runtime.interpreter.gate, action, is_stored=is_stored)
            if is_stored:
                linking.describe(state, [action])
            if state.has("calls"):
                runtime.executor.requeue()

        is_stored = self._handle.checkpointer is not None
        self._handle.change(register)

    def _make_due_calls(self) -> None:
        """Make any call that has been approved, unless a run will."""


class Calling:
    __slots__ = ()

    @property
    def _place(self) -> tuple[Gateway, str]:
        """Its agent, and the name of its conversation."""
        raise NotImplementedError

    def check(self, action: str | Struct, /, **values: object) -> Verdict:
        """What the gate would say of an action now. Nothing is done or recorded.

        After a bare name, keyword arguments are the action's arguments by name.
        """
        agent, conversation = self._place
        return agent._check(action, values, conversation)

    def perform(self, action: str | Struct, /, **values: object) -> Verdict:
        """Call an action if the gate allows it. The verdict has its `result`; an exception becomes a ConationError.

        One that must be confirmed is held: it is judged again and called in the run after the answer yes.
        """
        agent, conversation = self._place
        return agent._perform(action, values, conversation)

    async def aperform(self, action: str | Struct, /, **values: object) -> Verdict:
        """`perform`, inside the caller's event loop."""
        agent, conversation = self._place
        return await agent._aperform(action, values, conversation)

    def authorize(
        self,
        name: str,
        arguments: Mapping[str, object] | None = None,
        *,
        key: str,
        timeout: float | timedelta | None = None,
    ) -> Verdict:
        """Judge and record a call that the caller makes itself. The action need not be registered.

        If the verdict is `allowed`, make the call now, and then end it with the verdict's `finish` or `fail`. The same
        key gives that call's present `state` and `result`, and allows it only once. A call that has not been ended
        after `timeout`, by default ten minutes, is in doubt.
        """
        agent, conversation = self._place
        return agent._authorize(authorizing.request(name, arguments, key, conversation, timeout), agent)

    def wait(self, question: int, timeout: float | timedelta | None = None) -> Call:
        """Return the call that a question is about, once it has ended or is its caller's to make; or after `timeout`.

        If the agent is in this process and is not running, this runs it to make a call that has been approved.
        """
        (agent, conversation), length = self._place, seconds(timeout)
        end = None if length is None else time.monotonic() + length

        def found(runtime: Runtime) -> tuple[CallRow, Call]:
            row = runtime.state.calls.last(("asked", question))
            if row is None or conversation not in ("", row.conversation):
                elsewhere = "; if it was asked in an earlier one, its call may have been made, so ask the user"
                where = f"in this conversation{elsewhere}" if conversation else "here"
                raise ConationError(f"question {question} is about no call that is on record {where}")
            return row, call_of(runtime.state, row)

        while True:
            if (row := agent._look(found)[0]).state in ("due", "started") and not row.ticket:
                agent._make_due_calls()
            row, call = agent._look(found)
            if not row.is_open or (row.ticket and row.state == "due") or (end is not None and time.monotonic() >= end):
                return call
            time.sleep(_POLL)


class Conversation(Calling):
    """One caller's dealings with an agent. Its keys, its held calls and what is told in it are its own.

    What allows a call sees only its earlier calls, and what restricts one sees those of every conversation.
    """

    __slots__ = ("_agent", "id")

    def __init__(self, agent: Gateway, id: str) -> None:
        self._agent, self.id = agent, authorizing.checked_name(id, "a conversation's id")

    @property
    def _place(self) -> tuple[Gateway, str]:
        return self._agent, self.id

    def tell(self, belief: str | Struct, /, **values: object) -> None:
        """Add a belief that only the verdicts on its own calls see."""
        give(self._agent, TellIn(belief, terms_of(values), self.id))

    def untell(self, belief: str | Struct, /, **values: object) -> None:
        """Remove each of those that matches."""
        give(self._agent, UntellIn(belief, terms_of(values), self.id))

    def calls(self, last: int | None = None) -> list[Call]:
        """The last so many of its own calls, oldest first."""

        def found(runtime: Runtime) -> list[Call]:
            rows = islice(runtime.state.calls.ever(("conversation", self.id)), last)
            return [call_of(runtime.state, row) for row in sorted(rows, key=lambda row: row.id)]

        return self._agent._look(found)

    def __repr__(self) -> str:
        return f"<Conversation {self.id}>"
