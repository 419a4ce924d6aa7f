"""Calendars in deliberation: the starts that are worth trying, and the limits that keep bookings apart.

Any schedule can be moved earlier until each booking begins where its window opens, or where a busy time or another
booking ends. So those are the only starts that are tried. Even they are too many for a crowd of goals, which are
dealt their starts in turn.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import TypeAlias

from conation.commitment.choices import Placed
from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.language.quantities import spell_time
from conation.logic.spelling import text
from conation.state.bookings import Booked
from conation.state.goals import Slot, Way, Window

MAX_STARTS = 200
"""How many starts, the earliest, are tried for one way."""
CROWD = 50
"""With more goals than this to place, they are dealt their starts."""
_LEFT_OVER = 1000
"""How many starts are tried in all for those of a crowd that were dealt none."""

Starts: TypeAlias = dict[int, list[float]]
"""By the `id` of each way."""


class _Diary:
    """The busy stretches of one calendar, joined where they touch."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []

    def add(self, slot: Slot) -> None:
        first, last = bisect_left(self.ends, slot.start), bisect_right(self.starts, slot.end)
        self.starts[first:last] = [min([slot.start, *self.starts[first:last]])]
        self.ends[first:last] = [max([slot.end, *self.ends[first:last]])]

    def busy_until(self, slot: Slot) -> float:
        """The end of the last stretch that a slot runs into; or else the slot's start."""
        last = bisect_left(self.starts, slot.end)
        return max(self.ends[last - 1], slot.start) if last else slot.start


def _closes(ways: list[Way]) -> float:
    return min((way.window.closes for way in ways if way.window), default=math.inf)


@dataclass(frozen=True)
class Calendars:
    taken: Callable[[Slot], Sequence[Booked]]
    """What is booked during a slot, other than by the candidates."""
    zone: tzinfo | None

    def placed(self, candidates: Sequence[Candidate]) -> Placed:
        """A way for which nothing is free gets the start of its window, so that there is a reason to give."""
        goals = [candidate.every_way for candidate in candidates]
        is_crowd = sum(any(way.window for way in ways) for ways in goals) > CROWD
        starts = self._for_crowd(candidates) if is_crowd else self._starts(goals, MAX_STARTS)

        def each(way: Way) -> list[Way]:
            return [way.at(at, self.zone) for at in starts[id(way)] or [way.window.opens]] if way.window else [way]

        return each

    def _for_crowd(self, candidates: Sequence[Candidate]) -> Starts:
        """Deal to the most urgent first. If that leaves any out, also to the most valuable first."""
        ranked = sorted(candidates, key=lambda one: (one.goal.way is None, one.level, one.value), reverse=True)
        waiting = [one.every_way for one in ranked if one.goal.way is None]
        adopted = [one.every_way for one in ranked if one.goal.way is not None]
        goals, starts = waiting + adopted, self._dealt(sorted(waiting, key=_closes) + adopted)
        if all(starts.values()):
            return starts
        starts = {key: sorted({*starts[key], *more}) for key, more in self._dealt(goals).items()}
        fixed = [way.at(at, self.zone) for ways in goals for way in ways for at in starts.get(id(way), ())]
        left = [[way for way in ways if not starts.get(id(way))] for ways in goals]
        count = sum(not found for found in starts.values())
        return starts | self._starts([*left, fixed], max(min(_LEFT_OVER // max(count, 1), MAX_STARTS), 1))

    def _dealt(self, goals: list[list[Way]]) -> Starts:
        """For each way, the first start that no fixed booking and no way of an earlier goal may need, if any."""
        diaries, starts = defaultdict[str, _Diary](_Diary), Starts()
        for slot in (slot for ways in goals for way in ways for slot in way.slots):
            diaries[slot.calendar].add(slot)
        for ways in goals:
            slots = []
            for way, window in [(way, way.window) for way in ways if way.window]:
                start = self._first_free(window, diaries)
                starts[id(way)] = [] if start is None else [start]
                slots += [] if start is None else window.slots(start)
            for slot in slots:
                diaries[slot.calendar].add(slot)
        return starts

    def _first_free(self, window: Window, diaries: Mapping[str, _Diary]) -> float | None:
        """The diaries learn of each booking that this meets, so that no later search stops at it."""
        start = window.opens
        while start <= window.last_start:
            slots = window.slots(start)
            if (later := max(diaries[slot.calendar].busy_until(slot) for slot in slots)) > start:
                start = later
            elif booked := [row.slot for slot in slots for row in self.taken(slot)]:
                for slot in booked:
                    diaries[slot.calendar].add(slot)
            else:
                return start
        return None

    def _starts(self, goals: list[list[Way]], most: int) -> Starts:
        """Times are met in order, each with the fewest bookings that lead up to it."""
        windows = {id(way): way.window for ways in goals for way in ways if way.window}
        starts: Starts = {key: [] for key in windows}
        movable = sum(any(way.window for way in ways) for ways in goals)
        times = {window.opens for window in windows.values()}
        for way in (way for ways in goals for way in ways) if windows else ():
            times.update(slot.end for slot in way.slots)
            times.update(row.slot.end for stretch in way.stretches for row in self.taken(stretch))
        queue, last = sorted((time, 1) for time in times), None
        while queue and windows:
            time, depth = heapq.heappop(queue)
            if time == last:
                continue
            last, ends = time, set[float]()
            for key, window in list(windows.items()):
                if time > window.last_start or len(starts[key]) == most:
                    del windows[key]
                elif time >= window.opens and not any(map(self.taken, slots := window.slots(time))):
                    starts[key].append(time)
                    ends.update(slot.end for slot in slots)
            for end in ends if depth < movable else ():
                heapq.heappush(queue, (end, depth + 1))
        return starts

    def limits(self, groups: Sequence[Group]) -> Iterator[Limit]:
        """None may fall in a busy time, and no moment may have two."""
        edges: dict[str, list[tuple[float, int, Choice]]] = {}
        for choice in (choice for group in groups for choice in group if choice.way):
            for slot in choice.way.slots if choice.way else ():
                edges.setdefault(slot.calendar, []).extend([(slot.start, 1, choice), (slot.end, -1, choice)])
                for row in self.taken(slot)[:1]:
                    reason = f"{slot.calendar} has {text(row.what)} at {spell_time(row.slot.start, self.zone)}"
                    yield Limit({choice: 1}, 0, slot.calendar, reason)
        for calendar, marks in edges.items():
            during: dict[Choice, int] = {}
            begun = None
            for time, step, choice in sorted(marks, key=lambda mark: mark[:2]):
                if step < 0 and begun is not None and sum(during.values()) > 1:
                    yield Limit(dict(during), 1, calendar, f"it needs {calendar} at {spell_time(begun, self.zone)}")
                begun, during[choice] = time if step > 0 else None, during.get(choice, 0) + step
                if not during[choice]:
                    del during[choice]
