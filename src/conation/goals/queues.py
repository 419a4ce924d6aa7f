"""The goals that rest at the back of a queue, in order. `deliberation.queues` says which those are."""

from __future__ import annotations

import heapq
import math
from typing import TypeAlias

from conation.logic.decimals import Exact
from conation.logic.terms import Term
from conation.state.goals import GoalRow
from conation.state.table import Table

Place: TypeAlias = tuple[float, Exact, float, int]


def place(goal: GoalRow) -> Place:
    """Return what orders the goals of one queue. The least comes first."""
    return -goal.priority, -goal.value, goal.due or math.inf, goal.id


class Backlog:
    """A heap for each queue. An entry whose goal has since left it is passed over."""

    def __init__(self, goals: Table[GoalRow]) -> None:
        self.goals = goals
        self.heaps: dict[Term, list[Place]] = {}
        for goal in goals.group("queued"):
            self.add(goal)

    def add(self, goal: GoalRow) -> None:
        assert goal.queue is not None
        heap = self.heaps.setdefault(goal.queue, [])
        heapq.heappush(heap, place(goal))
        if len(heap) > 2 * self.goals.size("queued"):
            heap[:] = sorted({entry for entry in heap if self._goal(goal.queue, entry)})

    def first(self, queue: Term) -> GoalRow | None:
        heap = self.heaps[queue]
        while heap:
            if goal := self._goal(queue, heap[0]):
                return goal
            heapq.heappop(heap)
        del self.heaps[queue]
        return None

    def _goal(self, queue: Term, entry: Place) -> GoalRow | None:
        goal = self.goals.rows.get(entry[-1])
        return goal if goal and (goal.rest, goal.queue, place(goal)) == ("queued", queue, entry) else None
