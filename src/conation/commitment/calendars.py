"""Calendars in deliberation: the starts that are worth trying, and the limits that keep bookings apart.

Any schedule can be moved earlier until each booking begins where its window opens, or where a busy time or another
booking ends. So those are the only starts that are tried. Even they are too many for a crowd of goals, which are
dealt their starts in turn.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from conation.commitment.choices import Placed
from conation.commitment.crowds import Starts, Taken, deals, neighbourhoods
from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.language.quantities import spell_time
from conation.logic.spelling import text
from conation.state.goals import Way

MAX_STARTS = 200
"""How many starts, the earliest, are tried for one way."""
CROWD = 50
"""With more goals than this whose windows overlap, they are dealt their starts."""
_LEFT_OVER = 1000
"""How many starts are tried in all for those of a crowd that were dealt none."""


@dataclass(frozen=True)
class Calendars:
    taken: Taken
    """What is booked during a slot, other than by the candidates."""
    zone: tzinfo | None
    guessed: set[Candidate] = field(default_factory=set)
    """The goals of a crowd that has not all been served, for which other starts might have done better."""

    def placed(self, candidates: Sequence[Candidate]) -> Placed:
        starts: Starts = {}
        for group in neighbourhoods(candidates):
            goals = [candidate.every_way for candidate in group]
            is_crowd = sum(any(way.window for way in ways) for ways in goals) > CROWD
            starts |= self._for_crowd(group) if is_crowd else self._starts(goals, MAX_STARTS)
        return lambda way: [way.at(at, self.zone) for at in starts[id(way)]] if way.window else [way]

    def _for_crowd(self, crowd: Sequence[Candidate]) -> Starts:
        first, *others = deals(crowd, self.taken)
        if not others:
            return first.starts
        self.guessed.update(crowd)
        starts = {
            key: sorted(set(own).union(*(one.starts[key] for one in others))) for key, own in first.starts.items()
        }
        ways = [way for candidate in crowd for way in candidate.every_way]
        fixed = [way.at(at, self.zone) for way in ways for at in starts.get(id(way), ())]
        left = [way for way in ways if not starts.get(id(way))]
        most = _LEFT_OVER // max(sum(way.window is not None for way in left), 1)
        return starts | self._starts([*([way] for way in left), fixed], max(min(most, MAX_STARTS), 1))

    def _starts(self, goals: list[list[Way]], most: int) -> Starts:
        """Times are met in order, each with the fewest bookings that lead up to it.

        A way for which nothing is free gets the start of its window, so that there is a reason to give.
        """
        windows = {id(way): way.window for ways in goals for way in ways if way.window}
        starts: Starts = {key: [] for key in windows}
        opens = {key: window.opens for key, window in windows.items()}
        movable = sum(any(way.window for way in ways) for ways in goals)
        times = set(opens.values())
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
        return {key: found or [opens[key]] for key, found in starts.items()}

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
