"""Running agents in rounds. A message sent in one round arrives in the next; an idle agent costs nothing."""

from __future__ import annotations

import heapq
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from inspect import iscoroutinefunction
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar, cast

from conation.agent.clock import Clock, VirtualClock
from conation.agent.flights import Flights
from conation.agent.lock import LOCK
from conation.agent.readiness import check_ready
from conation.execution import failure
from conation.execution.intentions import Intention
from conation.execution.messages import INTERCEPTOR, Message, is_intercepting
from conation.language.program import Program
from conation.logic.errors import ConationError, Failure, suggestion

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

T = TypeVar("T")

STEPS_PER_ROUND = 1000
_RESERVED = ("self", "percept")
_LONGEST_SLEEP = 3600
_POLL = 0.1
"""How many seconds pass between looks at the inbox of a store."""


class Rounds:
    def __init__(self, clock: Clock, create: Callable[[Program, str], Cycle]) -> None:
        self.clock = clock
        self.create = create
        """Makes a new member."""
        self.members: list[Cycle] = []
        self.numbers: dict[Any, int] = {}
        self.awake: set[int] = set()
        self.gone: set[int] = set()
        self.mail: list[tuple[str, int, Any]] = []
        """Messages and ready-made events, each with the name of its sender and the number of its receiver."""
        self.alarms: list[tuple[float, int]] = []
        self.due: dict[int, float] = {}
        """Each member's next timer. An alarm that differs from it is out of date."""
        self.pausing: set[int] = set()
        """The members with a wait that a run sits out."""
        self.flights = Flights()
        self.running = self.flights.running
        self.checked = 0
        self.busy = False
        self._driving = self._is_stopping = False
        self.kept: list[Cycle] = []
        """The members that have a store."""
        self.stop_at = float("inf")
        """When `.stopMAS` ends the run."""
        self.between: Callable[[], None] | None = None
        """If set, it takes over at the end of each round, the mail too."""
        self.requests: list[tuple[Cycle, Intention]] = []
        """The calls of an environment's actions, which it carries out between rounds."""
        self.listed: dict[str, Cycle] = {}
        """The members that the directory has to look at."""

    def join(self, cycle: Cycle) -> None:
        if cycle.name in self.numbers or cycle.name in _RESERVED:
            raise ConationError(f"the name `{cycle.name}` is taken; give this agent another")
        self.numbers[cycle.name] = len(self.members)
        self.members.append(cycle)
        cycle.rounds, cycle.clock = self, self.clock
        cycle.mind.addresses, cycle.mind.outbox = self.numbers, self.mail
        if cycle.state.is_timed:
            self._set_alarm(self.numbers[cycle.name], cycle)
        if cycle.keeper is not None:
            self.kept.append(cycle)
        if cycle.lore:
            self.listed[cycle.name] = cycle
        self.wake(cycle)

    def reserve(self, name: str) -> None:
        """Give a number to a member that runs elsewhere, so that it can be sent to."""
        self.numbers[name] = len(self.members)
        self.members.append(cast("Cycle", None))

    def remove(self, name: str) -> None:
        """End a member. It drops what it is doing, and gets no more turns or messages."""
        cycle = self.members[number := self.numbers.pop(name)]
        self.listed.pop(name, None)
        for it in list(cycle.mind.intentions.values()):
            failure.drop(cycle.mind, it)
        cycle.mind.events.clear()
        self._retire(number)

    def _retire(self, number: int) -> None:
        self.gone.add(number)
        self.awake.discard(number)
        self.pausing.discard(number)
        self.due.pop(number, None)

    def is_alive(self, cycle: Cycle) -> bool:
        number = self.numbers.get(cycle.name)
        return number is not None and self.members[number] is cycle and number not in self.gone

    def wake(self, cycle: Cycle) -> None:
        if self.is_alive(cycle):
            self.awake.add(self.numbers[cycle.name])
        if self._driving:
            self.flights.ring()

    def stop(self) -> None:
        """End the run after this round. The bell is rung from a thread, since a signal handler must take no lock."""
        self._is_stopping = True
        threading.Thread(target=self.flights.ring).start()

    def post(self, message: Message) -> None:
        if message.receiver not in self.numbers:
            hint = suggestion(message.receiver, self.numbers)
            raise Failure("ia_failed", f"there is no agent `{message.receiver}` to send to{hint}")
        self.mail.append((message.sender, self.numbers[message.receiver], message))

    def _prepare(self) -> None:
        """Check the new members, and wake those whose timer is due or whose action has ended."""
        for cycle in filter(None, self.members[self.checked :]):
            check_ready(cycle)
            if "calls" in vars(cycle):
                cycle.calls.recover()
        self.checked = len(self.members)
        while self.alarms and self.alarms[0][0] <= self.clock.now():
            due, number = heapq.heappop(self.alarms)
            if self.due.get(number) == due:
                del self.due[number]
                self.visit(self.members[number], lambda cycle, _: cycle.catch_up(), None)
        for cycle in self.flights.landed() if self.running else ():
            self.wake(cycle)

    def play(self, steps: int, rounds: int) -> None:
        """Give each agent that has something to do a turn, then deliver the messages.

        While that is just one agent at a time, play up to so many rounds before the clock is read again.
        """
        with LOCK:
            keepers = [cycle.keeper for cycle in self.kept if cycle.keeper]
            self.flights.bell.clear()
            for keeper in keepers:
                keeper.poll()
            self.busy = True
            try:
                self._prepare()
                self._play(steps, rounds)
            except BaseException:
                for keeper in keepers:
                    keeper.interrupt()
                self.checked = 0
                raise
            finally:
                self.busy = False
            for keeper in keepers:
                keeper.save()

    def _play(self, steps: int, rounds: int) -> None:
        members, mail, gone, between = self.members, self.mail, self.gone, self.between
        turns = sorted(self.awake)
        self.awake.clear()
        try:
            for _ in range(rounds):
                again = []
                for number in turns:
                    if number in gone:
                        continue
                    cycle = members[number]
                    try:
                        if cycle.inbox:
                            cycle.take_in()
                        if cycle.mind.run(steps):
                            again.append(number)
                    except ConationError as error:
                        self._isolate(cycle, error)
                    if cycle.state.is_timed and number not in gone:
                        self._set_alarm(number, cycle)
                turns = again
                if between is not None:
                    return between()
                if mail:
                    self.deliver(turns)
                if len(turns) != 1 or self.awake or self.alarms or self.running:
                    return None
            return None
        finally:
            self.awake.update([number for number in turns if number not in gone])

    def deliver(self, woken: list[int]) -> None:
        """Hand out the mail in order of sender, and add each receiver to a list."""
        mail = self.mail
        if len(mail) > 1:
            mail.sort(key=itemgetter(0))
        for _, number, message in mail:
            cycle = self.members[number]
            mind = cycle.mind
            if (
                type(message) is not tuple
                or cycle.inbox
                or message[1][0] in mind.watched
                or (mind.code.get(INTERCEPTOR) != () and is_intercepting(mind))
            ):
                cycle.inbox.append(message)
            else:
                mind.events.append(message)
            woken.append(number)
        mail.clear()

    def visit(self, cycle: Cycle, change: Callable[[Cycle, T], object], argument: T) -> None:
        """Change a member between its turns, unless it has ended."""
        if not self.is_alive(cycle):
            return
        self.awake.add(self.numbers[cycle.name])
        try:
            change(cycle, argument)
            cycle.review()
        except ConationError as error:
            self._isolate(cycle, error)

    def _isolate(self, cycle: Cycle, error: ConationError) -> None:
        """A member that cannot go on is taken out, so that the others can."""
        if len(self.members) == 1 or cycle.keeper is not None:
            raise error
        cycle.state.log.stale.clear()
        cycle.note("error", f"Stops for good: {error}")
        self._retire(self.numbers[cycle.name])

    def _set_alarm(self, number: int, cycle: Cycle) -> None:
        timers = cycle.state.timers
        (self.pausing.add if timers.has("pause") else self.pausing.discard)(number)
        if (first := timers.first()) is None:
            self.due.pop(number, None)
        elif self.due.get(number) != first.due:
            self.due[number] = first.due
            heapq.heappush(self.alarms, (first.due, number))

    def next_alarm(self) -> float:
        while self.alarms and self.due.get(self.alarms[0][1]) != self.alarms[0][0]:
            heapq.heappop(self.alarms)
        return self.alarms[0][0] if self.alarms else float("inf")

    def drive(
        self, seconds: float | None, steps: int = STEPS_PER_ROUND, rounds: int = 50
    ) -> Generator[float, None, None]:
        """Run round after round. Between them, yield how long to sleep unless an action ends sooner."""
        self._check_idle()
        self._driving = True
        end = float("inf") if seconds is None else self.clock.now() + seconds
        try:
            while True:
                self.play(steps, rounds)
                with LOCK:
                    pause = self._pause(end, sits_out=seconds is None)
                if pause is None or self._is_stopping:
                    return
                yield min(pause, _POLL) if self.kept else pause
        finally:
            self._driving = self._is_stopping = False
            with LOCK:
                for cycle in self.kept:
                    if cycle.keeper and not cycle.keeper.fault:
                        cycle.keeper.save()

    def _pause(self, end: float, sits_out: bool) -> float | None:
        """How long to sleep before the next round, or None if the run is over. A virtual clock jumps instead."""
        clock, now = self.clock, self.clock.now()
        if now >= self.stop_at:
            self.stop_at = float("inf")
            for name in list(self.numbers):
                self.remove(name)
            return None
        if isinstance(clock, VirtualClock) and (self.awake or self.running):
            return 0 if self.awake else _LONGEST_SLEEP
        if self.awake:
            return 0 if now < end else None
        until = min(self.next_alarm(), self.stop_at)
        is_idle = not self.pausing and not self.running and self.stop_at == float("inf")
        if is_idle if sits_out else now >= end and until > end:
            return None
        if isinstance(clock, VirtualClock) and min(until, end) < float("inf"):
            clock.jump_to(min(until, end))
        return max(min(until - clock.now(), end - clock.now(), _LONGEST_SLEEP), 0)

    def _check_idle(self) -> None:
        if self._driving:
            raise ConationError("this agent is already running")

    def _check_no_loop(self) -> None:
        """Async actions run in a loop of our own, which cannot be done inside another."""
        functions = (action.function for member in self.members for action in member.actions.values())
        if self.flights.has_strangers or (self.flights.is_inside_loop and any(map(iscoroutinefunction, functions))):
            raise ConationError("its async actions belong to an event loop of yours; use `await agent.arun()`")

    def run(self, seconds: float | None) -> None:
        self._check_no_loop()
        with closing(self.drive(seconds)) as pauses:
            for pause in pauses:
                self.flights.block(pause)
        self.flights.block(0)

    def step(self, steps: int) -> bool:
        """One round of a run, and the pause after it. Says whether the run would go on."""
        self._check_no_loop()
        with closing(self.drive(None, steps, rounds=1)) as pauses:
            pause = next(pauses, None)
        self.flights.block(pause or 0)
        return pause is not None

    async def arun(self, seconds: float | None) -> None:
        self._check_idle()
        await self.flights.finish()
        with self.flights.borrowing(), closing(self.drive(seconds)) as pauses:
            for pause in pauses:
                await self.flights.sleep(pause)

    def close(self, member: Cycle | None = None) -> None:
        """Cancel the running actions, and close the store, of one member or of all."""
        self.flights.close(member)
        for cycle in [cycle for cycle in self.kept if member in (None, cycle)]:
            self.kept.remove(cycle)
            self._retire(self.members.index(cycle))
            cycle.close()
