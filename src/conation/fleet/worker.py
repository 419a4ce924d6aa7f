"""Giving a turn to each agent of a fleet that has something to do."""

from __future__ import annotations

import math
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from conation.api.agent import Agent
from conation.api.door import handle_of
from conation.fleet.seats import SLICE, Seats
from conation.fleet.turns import Turn, can_move
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.persistence.shared import Unavailable
from conation.scheduling import threads
from conation.state.clock import VirtualClock
from conation.state.state import logger

PATIENCE = 0.02
"""How long a turn has the worker to itself, before the next begins beside it."""
_BATCH = 100
_BREATH, _GLANCE = 0.05, 0.001
_RETRY = 1


class Worker:
    """Turns run in threads, so that a slow action holds up no other agent. On a virtual clock they come one by one."""

    def __init__(self, seats: Seats, most: int, verify: Callable[[Program], None], only: str | None) -> None:
        """`verify` raises an error for a program that needs an action which this process lacks."""
        self._verify, self._only, self._verified = verify, only, 0
        self.seats, self.database, self.clock = seats, seats.database, seats.equipment.clock
        self._most = 1 if isinstance(self.clock, VirtualClock) else most
        self._playing: dict[str, threading.Event] = {}
        self._error: BaseException | None = None
        self._is_stopping = self._is_closing = False
        self._running, self._has_returned = threading.Lock(), threading.Event()

    def stop(self) -> None:
        self._is_stopping = True
        self.seats.bell.set()

    def run(self, seconds: float | None) -> None:
        if not self._running.acquire(blocking=False):
            raise ConationError("this fleet is already running in this process")
        try:
            self._has_returned = threading.Event()
            self._check_actions()
            with self.database.listening(self.seats.bell) as poll:
                self._drive(math.inf if seconds is None else self.clock.now() + seconds, seconds is None, poll)
        finally:
            self._is_stopping = False
            self._has_returned.set()
            self._running.release()

    def _check_actions(self) -> None:
        number, program = self.seats.programs.present
        if number != self._verified:
            self._verify(program)
            self._verified = number

    def _drive(self, end: float, sits_out: bool, poll: float) -> None:
        is_away = False
        while not self._is_stopping:
            self.seats.bell.clear()
            try:
                has_begun = self._begin_turns(end)
                pause, is_away = self._pause(end, sits_out, has_begun), False
            except Unavailable as error:
                if not is_away:
                    logger.warning("Waits, since it %s", error)
                pause, is_away = _RETRY if self.clock.now() < end else None, True
            if (failure := self._error) is not None:
                self._error = None
                raise failure
            if pause is None:
                return
            self.seats.bell.wait(min(pause, poll))

    def _begin_turns(self, end: float) -> bool:
        """Workers take a batch in different orders, so that they seldom meet."""
        names = [name for name in self.database.due(self.clock.now(), _BATCH, self._only) if name not in self._playing]
        names.sort() if self._most == 1 else random.shuffle(names)
        for name in names:
            while len(self._playing) >= self._most and not self._is_over(end):
                time.sleep(0.001)
            self._playing[name] = done = threading.Event()
            threads.submit(lambda name=name: self._play(name), lambda _, error, name=name: self._ended(name, error))  # type: ignore[misc]
            done.wait(None if isinstance(self.clock, VirtualClock) else PATIENCE)
            if self._is_over(end):
                break
        return bool(names)

    def _is_over(self, end: float) -> bool:
        return self._is_stopping or self._error is not None or self.clock.now() > end

    def _ended(self, name: str, error: BaseException | None) -> None:
        self._error = self._error or error
        self._playing.pop(name).set()
        self.seats.bell.set()

    def _pause(self, end: float, sits_out: bool, has_begun: bool) -> float | None:
        """How long to sleep, or None if the run is over. A virtual clock jumps instead."""
        clock, now = self.clock, self.clock.now()
        if now >= end and not isinstance(clock, VirtualClock):
            return None
        if has_begun:
            return _GLANCE
        is_playing, (due, pauses) = bool(self._playing), self.database.next_due(self._only)
        due = math.inf if due is None else due
        if due <= now or (is_playing and sits_out):
            return _BREATH
        if not pauses if sits_out else now >= end:
            return None
        if isinstance(clock, VirtualClock) and min(due, end) < math.inf:
            clock.jump_to(min(due, end))
        return max(min(due, end) - clock.now(), 0)

    def _play(self, name: str) -> None:
        """An agent that cannot go on is marked, and stops no other."""
        with suppress(Unavailable), self.seats.holding(name, "work") as seat:
            if seat is None:
                return
            self._check_actions()
            try:
                agent = self.seats.loaded(seat)
                if not seat.fault:
                    self._run_slice(agent, seat.turn)
            except ConationError as error:
                seat.fault = None if seat.turn.is_broken or isinstance(error, Unavailable) else str(error)
                if not seat.fault:
                    logger.warning("[%s] %s", name, error)
            except Exception as error:
                seat.fault = f"{type(error).__name__}: {error}"
            if seat.fault:
                logger.error("[%s] Stops, since %s", name, seat.fault)

    def _run_slice(self, agent: Agent, turn: Turn) -> None:
        """Run an agent until it rests, its time is up or the run has ended, and then until its calls have ended."""
        handle, workers, end = handle_of(agent), agent._scheduler().workers, time.monotonic() + SLICE  # noqa: SLF001
        has_returned = self._has_returned

        def is_at_work() -> bool:
            return bool(workers.tasks or workers.plain)

        def is_over() -> bool:
            return self._is_stopping or has_returned.is_set() or (time.monotonic() > end and not is_at_work())

        if handle.runtime.executor.has_due():
            handle.change(lambda runtime: runtime.executor.requeue())
        turn.is_over = is_over
        try:
            while not self._is_closing:
                agent.run(_BREATH if is_at_work() else 0)
                if not is_at_work() and (turn.is_ending() or not handle.transactions.read(can_move, handle.runtime)):
                    return
            agent.close()
        finally:
            turn.is_over = bool

    def close(self) -> None:
        """End the turns that are under way, as `Agent.close` does."""
        self._is_closing = self._is_stopping = True
        for done in list(self._playing.values()):
            done.wait()
