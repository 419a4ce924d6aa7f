"""The async actions that are at work, and sleeping until one ends or an input comes."""

from __future__ import annotations

import sys
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from conation.agent.lock import LOCK
from conation.execution.intentions import Intention, Wait

if TYPE_CHECKING:
    import asyncio

    from conation.agent.cycle import Cycle

_CLEAN_UP = 5
"""How many seconds a cancelled action gets to end."""


class Flights:
    """A plain run has an event loop of its own, made when it is first needed. `arun` borrows its caller's."""

    def __init__(self) -> None:
        self.running: dict[Intention, tuple[Cycle, Wait, asyncio.Future[Any]]] = {}
        self.bell = threading.Event()
        """Set when an input comes, to end a sleep."""
        self._cancelled: list[asyncio.Future[Any]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._nudge: asyncio.Future[None] | None = None

    @property
    def _tasks(self) -> list[asyncio.Future[Any]]:
        return [task for _, _, task in list(self.running.values())]

    def ring(self) -> None:
        with LOCK:
            self.bell.set()
            if self._nudge is not None:
                self._nudge.get_loop().call_soon_threadsafe(self._nudge.cancel)

    def launch(self, cycle: Cycle, it: Intention, work: Awaitable[object]) -> None:
        import asyncio

        self._loop = self._loop or asyncio.new_event_loop()
        task = asyncio.ensure_future(work, loop=self._loop)
        if it.wait is None:
            task.cancel()
        else:
            self.running[it] = cycle, it.wait, task

    def abandon(self, it: Intention) -> None:
        """The action is cancelled in its own loop, which may be another thread's."""
        if it in self.running and not (task := self.running.pop(it)[2]).done():
            self._cancelled.append(task)
            task.get_loop().call_soon_threadsafe(task.cancel)

    def landed(self) -> Iterator[Cycle]:
        """Hand each action that has ended to its agent, and give that agent."""
        import asyncio

        for it, (cycle, wait, task) in list(self.running.items()):
            if task.done() and it in self.running:
                del self.running[it]
                error = asyncio.CancelledError() if task.cancelled() else task.exception()
                cycle.calls.ended(it, wait, None if error else task.result(), error)
                cycle.settle_step(it)
                yield cycle

    @property
    def is_inside_loop(self) -> bool:
        return "asyncio" in sys.modules and sys.modules["asyncio"]._get_running_loop() is not None

    @property
    def has_strangers(self) -> bool:
        """Whether an action is at work in a loop that a plain run cannot drive."""
        return any(task.get_loop() is not self._loop and not task.done() for task in self._tasks)

    def block(self, seconds: float) -> None:
        """Sleep in a plain run. Actions that have been cancelled get to clean up first."""
        loop = self._loop
        while self._cancelled:
            import asyncio

            if (task := self._cancelled.pop()).get_loop() is loop and loop and not loop.is_running():
                loop.run_until_complete(asyncio.wait([task], timeout=_CLEAN_UP))
        if loop and not all(task.done() for task in self._tasks):
            loop.run_until_complete(self.sleep(seconds))
        elif seconds and not self.running:
            self.bell.wait(seconds)

    async def sleep(self, seconds: float) -> None:
        import asyncio

        if not seconds:
            return await asyncio.sleep(0)
        with LOCK:
            self._nudge = asyncio.get_running_loop().create_future()
            self._cancelled[:] = [task for task in self._cancelled if not task.done()]
            awaited, timeout = [self._nudge, *self._tasks], 0 if self.bell.is_set() else seconds
        try:
            await asyncio.wait(awaited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            with LOCK:
                self._nudge = None
        return None

    async def finish(self) -> None:
        """See to their end the actions that a plain run has left at work."""
        import asyncio

        if self._loop and (left := [task for task in self._tasks if task.get_loop() is self._loop]):
            await asyncio.to_thread(self._loop.run_until_complete, asyncio.wait(left))

    @contextmanager
    def borrowing(self) -> Iterator[None]:
        """Start actions in the caller's loop."""
        import asyncio

        own, self._loop = self._loop, asyncio.get_running_loop()
        try:
            yield
        finally:
            self._loop = own

    def close(self, member: Cycle | None) -> None:
        """Cancel the actions that one member, or any, is still running."""
        for it, (cycle, _, _) in list(self.running.items()):
            if member in (None, cycle):
                self.abandon(it)
        if self._loop is not None and not self._loop.is_running() and not self.running:
            if not self.is_inside_loop:
                self.block(0)
            self._loop.close()
            self._loop = None
