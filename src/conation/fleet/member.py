"""One agent of a fleet, as its callers have it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn, cast

from conation.actions.action import Action
from conation.api.agent import Agent
from conation.api.door import Attendance, Door, give
from conation.api.performing import Values
from conation.api.verdict import Verdict
from conation.fleet.programs import Outdated
from conation.fleet.seats import Seat, Seats, busy
from conation.fleet.turns import Superseded
from conation.fleet.worker import Worker
from conation.logic.errors import ConationError
from conation.logic.terms import Struct
from conation.persistence import inbox
from conation.persistence.shared import gone
from conation.runtime.commands import Answer, Command, Delegate
from conation.runtime.conversations import EndCall
from conation.runtime.tickets import Request
from conation.scheduling.handle import Handle
from conation.state.clock import seconds


@dataclass(frozen=True)
class _Latest:
    """Stands for the handle of an agent as it is now, so that a `Goal` shows the present in any process."""

    seats: Seats
    agent: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.seats.current(self.agent), name)


class Member(Agent):
    """A look reads the store. An input or a call takes the agent's turn, and is on disk when it returns."""

    def __init__(self, seats: Seats, name: str, worker: Callable[[str], Worker]) -> None:
        self._seats, self._name, self._worker = seats, name, partial(worker, name)
        self._handle = cast(Handle, _Latest(seats, name))

    @property
    def name(self) -> str:
        return self._name

    def _current(self) -> Handle:
        self._seats.add(self._name)
        return self._handle

    def _attendance(self, is_fresh: bool) -> Attendance:
        database = self._seats.database
        _, _, post, is_held = database.version(self._name) or ("", 0, None, False)
        due = database.next_due(self._name)[0]
        is_late = due is not None and due <= self.now.timestamp() and not is_held
        return "absent" if self._name in database.faults() else "behind" if post or is_late else "present"

    def _give(self, command: Command) -> Any:
        """The end of a call makes no new agent. It is taken even from a process whose program has been replaced."""
        if not isinstance(command, EndCall):
            return self._deliver(command)
        if self._seats.database.version(self._name) is None:
            raise gone(self._name)
        with suppress(Outdated):
            return self._deliver(command)
        return self._post(command)

    def _deliver(self, command: Command) -> Any:
        """While another process holds the agent, an input goes to its inbox, so that a new wall need not wait.

        A task waits for its turn, since only then does it get its number.
        """
        if not isinstance(command, Delegate):
            with self._seats.holding(self._name, "input") as seat:
                if seat is not None:
                    return self._apply(seat, command)
            if self._seats.database.version(self._name):
                return self._post(command)
        with self._seats.holding(self._name) as seat:
            return self._apply(seat or busy(self._name), command)

    def _apply(self, seat: Seat, command: Command) -> Any:
        result, seat.may_be_mended = give(self._seats.loaded(seat), command), True
        return result

    def _post(self, command: Command) -> Any:
        """It is tried on a copy first."""
        copy = self._seats.current(self._name, is_own=True)
        if isinstance(command, Answer) and (question := copy.runtime.state.questions.rows.get(command.question)):
            command = replace(command, asked=command.asked or question.text)
        data, result = inbox.encoded(command, copy.runtime.state.now()), copy.change(command.apply)
        self._seats.database.post(self._name, data)
        return result

    @contextmanager
    def _acting(self) -> Iterator[Agent]:
        with self._seats.holding(self._name) as seat:
            yield self._able(seat or busy(self._name))

    def _able(self, seat: Seat) -> Agent:
        agent = self._seats.loaded(seat)
        if seat.fault:
            raise ConationError(f"{self._name} cannot act, since {seat.fault}")
        return agent

    def _check(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        """While another process holds the agent, it judges by what that has last saved."""
        with self._seats.holding(self._name, "input") as seat:
            if seat is not None:
                return self._able(seat)._check(action, values, conversation)
        return super()._check(action, values, conversation)

    def _in_turn(self, work: Callable[[Agent], Verdict]) -> Verdict:
        """If the fleet's program has just been replaced, it waits for a turn under the new one."""
        with suppress(Superseded), self._acting() as agent:
            return self._own(work(agent))
        with self._acting() as agent:
            return self._own(work(agent))

    def _perform(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        return self._in_turn(lambda agent: agent._perform(action, values, conversation))

    def _authorize(self, request: Request, door: Door) -> Verdict:
        return self._in_turn(lambda agent: agent._authorize(request, door))

    async def _aperform(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        with suppress(Superseded):
            return await self._aperform_once(action, values, conversation)
        return await self._aperform_once(action, values, conversation)

    async def _aperform_once(self, action: str | Struct, values: Values, conversation: str) -> Verdict:
        import asyncio

        with ExitStack() as stack:
            waiting = asyncio.ensure_future(asyncio.to_thread(stack.enter_context, self._acting()))
            try:
                agent = await asyncio.shield(waiting)
            except asyncio.CancelledError:
                await asyncio.wait([waiting])
                raise
            return self._own(await agent._aperform(action, values, conversation))

    def _equip(self, action: Action) -> None:
        """It is for every agent that this process loads."""
        with self._acting() as agent:
            agent._equip(action)
        self._seats.equip(action)

    def _make_due_calls(self) -> None:
        """Its workers do."""

    def _own(self, verdict: Verdict) -> Verdict:
        verdict.duties[:] = [replace(duty, _handle=self._handle) for duty in verdict.duties]
        return verdict

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise ConationError("that is not for one agent of a fleet; give the `Fleet` its actions and its `told`")

    action = notify = trace = _refuse

    def run(self, duration: float | timedelta | None = None) -> None:
        """Be a worker for this agent alone."""
        self._seats.add(self._name)
        self._worker().run(seconds(duration))

    async def arun(self, duration: float | timedelta | None = None) -> None:
        import asyncio

        try:
            await asyncio.to_thread(self.run, duration)
        except asyncio.CancelledError:
            self.stop()
            raise

    def stop(self) -> None:
        self._worker().stop()

    def close(self) -> None:
        """There is nothing to close but the fleet."""
