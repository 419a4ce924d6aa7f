"""Running agents in rounds. Steps are taken with the lock held; actions, callbacks and sleep come without it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import filterfalse
from threading import get_ident
from typing import TypeAlias

from conation.actions.doubts import is_exit
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.policy.linking import warn_once
from conation.runtime import messages
from conation.runtime.executor import Executor, Job
from conation.runtime.runtime import Runtime
from conation.scheduling import interrupts
from conation.scheduling.errands import Errands
from conation.scheduling.handle import Handle
from conation.scheduling.members import Members
from conation.scheduling.transactions import Transactions
from conation.scheduling.workers import Workers
from conation.state.clock import STANDSTILL, Clock, Standstill, VirtualClock

STEPS_PER_ROUND = 1000
PATIENCE = 0.5
"""How many real seconds a run waits for a plain action, before it goes on with all else."""
_ROUNDS_AT_ONCE = 250
_LONGEST_SLEEP = 3600
_POLL = 0.1
"""How many seconds pass between looks at the inbox of a store."""

Turns: TypeAlias = Generator[Job | bool, None, None]
"""It stops to have its notices delivered, with True; or to wait for a plain action, with that call."""


class Scheduler:
    def __init__(self, clock: Clock, create: Callable[[Program, str], Runtime], transactions: Transactions) -> None:
        self.clock, self.transactions = clock, transactions
        self.create = create
        """Makes a new member."""
        self.members = Members(clock)
        self.workers = Workers(self._landed)
        self.errands = Errands(self.workers.ring)
        self.stop_at = math.inf
        """When `.stopMAS` ends the run."""
        self.between: Callable[[], None] | None = None
        """If set, it takes over at the end of each round, the mail too. The lock is not held."""
        self.requests: list[Job] = []
        """The calls of an environment's actions, which it carries out between rounds."""
        self._is_stopping = self._goes_on = self._is_playing = False
        self._prepared = 0
        self._plain: Job | None = None
        """A plain call that is recorded as started, and is to be made once that is on disk."""
        self._broken_off: BaseException | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.transactions.runner)

    def join(self, handle: Handle) -> None:
        """Take in an agent. From now on it shares this lock and this clock."""

        def add() -> None:
            self.members.add(handle.runtime)
            handle.runtime.driver = self
            if handle.transactions is not self.transactions:
                handle.share(self.transactions)
            self.errands.all += handle.errands
            if any(resource.is_calendar for resource in handle.runtime.state.program.resources.values()):
                from conation.scheduling.feeds import Feeds

                self.errands.all.append(Feeds(handle))
            self.wake(handle.runtime)

        self.transactions.read(add)

    def wake(self, runtime: Runtime) -> None:
        members = self.members
        if members.numbers.get(runtime.state.name) not in members.awake:
            members.wake(runtime)
        if self.transactions.runner and not self._is_playing:
            self.workers.ring()

    def flush(self) -> None:
        self.transactions.deliver()

    def cancel(self, executor: Executor, call: int) -> bool:
        return self.workers.cancel(executor, call)

    def stop(self) -> None:
        """End the run after this round. It takes no lock."""
        self._is_stopping = self.workers.is_hurried = True
        self.workers.ring()

    def run(self, seconds: float | None) -> None:
        """Run for so long on the clock; or with None, until only the outside world can move any member."""
        interrupts.holding(self._block, self._drive(seconds, STEPS_PER_ROUND, _ROUNDS_AT_ONCE))

    def step(self, steps: int) -> bool:
        """Play one round of a run, and the pause after it. Return whether the run would go on."""
        interrupts.holding(self._block, self._drive(None, steps, 1, once=True))
        return self._goes_on

    def play_round(self, steps: int) -> None:
        """Play one round, and leave the clock alone."""
        self._block(self._play(steps, 1))

    def _block(self, pauses: Generator[float, None, None]) -> None:
        workers = self.workers
        if (workers.tasks and workers.has_strangers) or (workers.is_inside_loop and self._has_async_actions()):
            raise ConationError("its async actions belong to an event loop of yours; use `await agent.arun()`")
        try:
            for pause in pauses:
                interrupts.allowing(workers.block, pause)
        finally:
            pauses.close()
        if workers.has_loop:
            interrupts.allowing(workers.block, 0)

    def _has_async_actions(self) -> bool:
        members = filter(None, self.members.runtimes)
        return any(action.is_async for member in members for action in member.state.actions.values())

    async def arun(self, seconds: float | None) -> None:
        self._check_idle()
        await self.workers.finish()
        with self.workers.borrowing(), closing(self._drive(seconds, STEPS_PER_ROUND, _ROUNDS_AT_ONCE)) as pauses:
            for pause in pauses:
                await self.workers.sleep(pause)

    def _check_idle(self) -> None:
        if self.is_running or self.transactions.is_inside:
            raise ConationError("this agent is already running")

    def _drive(
        self, seconds: float | None, steps: int, rounds: int, once: bool = False
    ) -> Generator[float, None, None]:
        """Play round after round. Yield how long to sleep, unless an action ends or an input comes sooner."""
        self._check_idle()
        self.transactions.runner = get_ident()
        end = math.inf if seconds is None else self.clock.now() + seconds
        self.workers.is_hurried = True
        errands, is_virtual = self.errands.all, isinstance(self.clock, VirtualClock)
        still = Standstill(math.inf if seconds is None else STANDSTILL)
        try:
            if errands:
                yield from self._run_errands(waits=True)
            while True:
                yield from self._play(steps, rounds)
                if errands:
                    yield from self._run_errands(waits=is_virtual)
                pause = self.transactions.read(self._pause, end, seconds is None, still)
                self._goes_on = pause is not None and not self._is_stopping
                if pause is not None and self._goes_on:
                    yield min(pause, _POLL) if self.transactions.stores or errands else pause
                if errands:
                    yield from self._run_errands(waits=is_virtual or not self._goes_on)
                if once or not self._goes_on:
                    self.workers.is_hurried = self._is_stopping
                    return
        finally:
            self.transactions.runner, self._is_stopping = 0, False
            if self.workers.plain:
                self.workers.wait_at_exit()
            if self.transactions.stores or self.workers.plain:
                self._collect_apart()

    def _run_errands(self, waits: bool) -> Iterator[float]:
        """A run waits for them as it begins and ends, and a virtual clock always does, so that a run repeats."""
        self.transactions.read(self.errands.start)
        while waits and self.errands.busy and not self._is_stopping:
            yield _POLL

    def _play(self, steps: int, rounds: int) -> Generator[float, None, None]:
        """Give each member that has something to do a turn, then deliver the messages. Yield how long to sleep.

        While a message just goes from one member to the next, play up to so many rounds before the clock is read again.
        """
        turns, is_over = self._turns(steps, rounds), False
        try:
            while stop := self.transactions.change(self._go_on, turns):
                if isinstance(stop, Job):
                    yield from self._call_plain(stop)
                if self._broken_off is not None:
                    break
            is_over = self._broken_off is None
        finally:
            if not is_over:
                self.transactions.read(self._leave, turns)
        if (error := self._broken_off) is not None:
            self._broken_off = None
            raise error
        if self.between is not None:
            self.between()

    def _go_on(self, turns: Turns) -> Job | bool:
        """Take the inboxes and the calls that have ended, and play until the lock must be let go."""
        try:
            self._is_playing = True
            self.workers.hush()
            if self.transactions.stores:
                self._poll()
            if self.workers.plain or self.workers.tasks:
                self._collect()
            return self._broken_off is None and next(turns, False)
        except Exception as error:
            if self.transactions.stores and not isinstance(error, ConationError):
                self.transactions.halt()
            raise
        finally:
            self._is_playing = False

    def _poll(self) -> None:
        for store in self.transactions.stores:
            store.poll()

    def _leave(self, turns: Turns) -> None:
        turns.close()
        if (job := self._plain) is not None:
            self._plain = None
            job.executor.take_back(job)
            job.executor.rest(job)

    def _prepare(self) -> None:
        """Have the members that have joined since the last round begin."""
        for runtime in filter(None, self.members.runtimes[self._prepared :]):
            runtime.state.has_begun = True
            warn_once(runtime.state)
        self._prepared = len(self.members.runtimes)

    def _turns(self, steps: int, rounds: int) -> Turns:
        members = self.members
        runtimes, mail, gone, alarms, awake = (
            members.runtimes,
            members.mail,
            members.gone,
            members.alarms,
            members.awake,
        )
        tasks, plain, deliver = self.workers.tasks, self.workers.plain, members.deliver
        if self._prepared < len(runtimes):
            self._prepare()
        if alarms:
            members.ring_alarms()
        turns = sorted(members.awake)
        members.awake.clear()
        is_busy = False
        try:
            for _ in range(rounds):
                again = []
                for number in turns:
                    if number in gone:
                        continue
                    runtime = runtimes[number]
                    interpreter = runtime.interpreter
                    try:
                        has_more = messages.take_turn(runtime, steps) if runtime.mailbox else interpreter.run(steps)
                        if interpreter.is_calling:
                            has_more = yield from self._calls(runtime)
                            if not (has_more or runtime.mailbox):
                                members.awake.discard(number)  # What woke it meanwhile is done.
                        if has_more:
                            again.append(number)
                            is_busy = True
                    except ConationError as error:
                        members.isolate(runtime, error)
                    if runtime.state.is_timed and number not in gone:
                        members.set_alarm(number, runtime)
                turns = again
                if self.between is not None:
                    return
                if mail:
                    deliver(turns)
                if is_busy or len(turns) != 1 or awake or alarms or tasks or plain:
                    return
        finally:
            members.awake.update(filterfalse(gone.__contains__, turns))

    def _calls(self, runtime: Runtime) -> Generator[Job | bool, None, bool]:
        """Start a member's due calls, and play the rest of its turn. Return whether it may have more to do."""
        interpreter, executor, has_more = runtime.interpreter, runtime.executor, True
        while interpreter.is_calling and not self._is_stopping:
            if self.transactions.notices and not executor.is_next_deferred():
                yield True
            if runtime.state.is_timed:
                runtime.catch_up()
            if (job := executor.start_next()) is None:
                interpreter.is_calling = False
            elif self._start(job):
                yield job
            if not executor.has_due():
                interpreter.is_calling = False
                left, interpreter.steps_left = interpreter.steps_left, 0
                has_more = messages.take_turn(runtime, left) if self.members.is_alive(runtime) else False
        return has_more or interpreter.is_calling

    def _start(self, job: Job) -> bool:
        """Set a call to work, or return True for a plain one, which must wait until the lock is let go."""
        action = job.invocation.action
        if action.is_deferred:
            self.requests.append(job)
            return False
        if action.is_async:
            self.transactions.commit()
            self.workers.start_async(job)
        else:
            self._plain = job
            job.executor.occupy(job)
        return not action.is_async

    def _call_plain(self, job: Job) -> Iterator[float]:
        """Call a plain action, and wait for it. A virtual clock stands still meanwhile, so that a run repeats."""
        plain, self._plain = self.workers.plain, None
        if job.invocation.action.inline:
            try:
                plain[job] = interrupts.allowing(job.run), None
            except BaseException as error:
                plain[job] = None, error
            return
        self.workers.start_plain(job)
        end = time.monotonic() + PATIENCE
        while job in plain and plain[job] is None:
            if (left := end - time.monotonic()) > 0:
                yield left
            elif self._is_stopping or not isinstance(self.clock, VirtualClock):
                return
            else:
                self.transactions.change(self._poll)
                yield _POLL

    def _landed(self) -> None:
        """A plain action has ended, and this is its thread. If there is no run to record that, it does so itself."""
        if self.is_running:
            self.workers.ring()
        else:
            self._collect_apart()

    def _collect_apart(self) -> None:
        with suppress(ConationError):
            self.transactions.change(self._collect)

    def _collect(self) -> None:
        """Record the calls that have ended. An action that has raised something like `SystemExit` ends the run.

        A fleet's agent saves an end with the steps that follow it, which spares a trip to the database.
        """
        for job, result, error in self.workers.ended(may_await=self.is_running):
            job.executor.finish(job, result, error)
            job.executor.owner.wake()
            if error is not None and is_exit(error) and self.is_running:
                self._broken_off = error
            if self.transactions.stores and job.executor.tenure is None:
                self.transactions.commit()

    def _pause(self, end: float, sits_out: bool, still: Standstill) -> float | None:
        """How long to sleep before the next round, or None if the run is over. A virtual clock jumps instead."""
        clock, now, members = self.clock, self.clock.now(), self.members
        is_working = bool(self.workers.tasks or self.workers.plain)
        if now >= self.stop_at:
            self.stop_at = math.inf
            for name in list(members.numbers):
                members.remove(name)
            return None
        if isinstance(clock, VirtualClock) and members.awake:
            if not still.is_over():
                return 0
            clock.jump_to(min(members.next_alarm(), self.stop_at, end))
        elif isinstance(clock, VirtualClock) and is_working:
            return _LONGEST_SLEEP
        if members.awake:
            return 0 if now < end else None
        still.rounds = 0
        until = min(members.next_alarm(), self.stop_at)
        is_idle = not members.pausing and not is_working and self.stop_at == math.inf
        if is_idle if sits_out else now >= end and until > end:
            return None
        if isinstance(clock, VirtualClock) and min(until, end) < math.inf:
            clock.jump_to(min(until, end))
        return max(min(until - clock.now(), end - clock.now(), _LONGEST_SLEEP), 0)

    def close(self, handles: list[Handle]) -> None:
        """Cancel some members' async actions, give the plain ones time to end, and close their stores."""

        def close() -> None:
            for handle in handles:
                if self.workers.tasks and handle.runtime.maker is None:
                    self.workers.cancel(handle.runtime.executor)
                if handle.checkpointer in self.transactions.stores:
                    self.members.retire(self.members.runtimes.index(handle.runtime))
                    handle.close()

        if (self.workers.plain or self.workers.tasks) and not self.transactions.is_inside:
            self.workers.wait_for_plain()
            self._collect_apart()
        self.transactions.read(close)
        self.workers.close()
