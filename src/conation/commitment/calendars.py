"""Calendars in deliberation: the starts that are worth trying, and the limits that keep bookings apart.

Any schedule can be moved earlier until each booking begins where its window opens, or where a busy time or another
booking ends. So those are the only starts that are tried.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from conation.commitment.choices import Placed
from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.language.quantities import spell_time
from conation.logic.spelling import text
from conation.state.bookings import Booked
from conation.state.goals import Slot, Way

MAX_STARTS = 200
"""How many starts, the earliest, are tried for one way."""


@dataclass(frozen=True)
class Calendars:
    taken: Callable[[Slot], Sequence[Booked]]
    """What is booked during a slot, other than by the candidates."""
    zone: tzinfo | None

    def placed(self, candidates: Sequence[Candidate]) -> Placed:
        """A way for which nothing is free gets the start of its window, so that there is a reason to give."""
        starts = self._starts([candidate.every_way for candidate in candidates])

        def each(way: Way) -> list[Way]:
            return [way.at(at, self.zone) for at in starts[id(way)] or [way.window.opens]] if way.window else [way]

        return each

    def _starts(self, goals: list[list[Way]]) -> dict[int, list[float]]:
        """By the `id` of each way. Times are met in order, each with the fewest bookings that lead up to it."""
        windows = {id(way): way.window for ways in goals for way in ways if way.window}
        starts: dict[int, list[float]] = {key: [] for key in windows}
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
                if time > window.last_start or len(starts[key]) == MAX_STARTS:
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
