"""The moments at which something must happen."""

from __future__ import annotations

import heapq
import math
from typing import Self

from conation.logic.terms import Struct
from conation.state.dependencies import Dependencies, Subscriber
from conation.state.table import Keys, Row, Table, frozen


@frozen
class Timer(Row):
    owner: Subscriber
    due: float
    is_deadline: bool

    def groups(self) -> Keys:
        return Struct("for", self.owner), "deadline" if self.is_deadline else "pause"


class Timers(Table[Timer]):
    """Timers in order of time. Each owner has at most one."""

    def __init__(self, dependencies: Dependencies) -> None:
        super().__init__(dependencies, "#timers")
        self._queue: list[tuple[float, int]] = []

    def put(self, row: Timer, quietly: bool = False) -> Timer:
        if len(self._queue) > 2 * len(self.rows) + 16:
            self._queue = sorted((timer.due, timer.id) for timer in self.rows.values())
        heapq.heappush(self._queue, (row.due, row.id))
        return super().put(row, quietly)

    def fill_from(self, other: Self) -> None:
        super().fill_from(other)
        self._queue = list(other._queue)

    def pause(self, owner: Subscriber, until: float) -> None:
        """Set a timer that a run sits out."""
        self.put(Timer(self.next_id(), owner, until, False))

    def alarm(self, owner: Subscriber, time: float) -> None:
        """Set a timer that a run does not sit out, in place of any that its owner has."""
        self.cancel(owner)
        self.put(Timer(self.next_id(), owner, time, True))

    def deadline(self, owner: Subscriber, time: float) -> None:
        """Set a timer for the first instant after a time, so that all that happens at that time is in time."""
        self.put(Timer(self.next_id(), owner, math.nextafter(time, math.inf), True))

    def of(self, owner: Subscriber) -> Timer | None:
        return self.find(Struct("for", owner))

    def cancel(self, owner: Subscriber) -> None:
        if timer := self.of(owner):
            self.delete(timer.id)

    def due(self, now: float) -> list[Timer]:
        """Return the timers that are due, the earliest first."""
        found, places = [], [0]
        for at in places:
            if at < len(self._queue) and self._queue[at][0] <= now:
                found.append(self._queue[at])
                places += 2 * at + 1, 2 * at + 2
        return [self.rows[id] for _, id in sorted(found) if id in self.rows]

    def first(self) -> Timer | None:
        while self._queue and self._queue[0][1] not in self.rows:
            heapq.heappop(self._queue)
        return self.rows[self._queue[0][1]] if self._queue else None
