"""Calendars in deliberation: the starts that are worth trying, and the limits that keep bookings apart.

Any schedule can be moved earlier until each booking begins where its window opens, or where a busy time or another
booking ends, or a rule stops barring it. So those are the only starts that are tried. Even they are too many for a
crowd of goals, which are dealt their starts in turn.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from conation.commitment.choices import Placed
from conation.commitment.crowds import Starts, Taken, deals, neighbourhoods
from conation.commitment.problem import Candidate, Choice, Group, Limit
from conation.commitment.spans import Timeline
from conation.language.quantities import spell_time
from conation.logic.spelling import text
from conation.lookahead.slots import next_try
from conation.state.goals import Slot, Way

MAX_STARTS = 200
"""How many starts, the earliest, are tried for one way."""
CROWD = 50
"""With more goals than this whose windows overlap, they are dealt their starts."""
ADVISED_CROWD = 4
"""The same, where advice over time makes far more starts worth trying."""
_LEFT_OVER = 1000
"""How many starts are tried in all for those of a crowd that were dealt none."""


@dataclass(frozen=True)
class Calendars:
    taken: Taken
    """What is booked during a slot, other than by the candidates."""
    timeline: Timeline
    guessed: set[Candidate] = field(default_factory=set)
    """The goals of a crowd that has not all been served, for which other starts might have done better."""
    owners: dict[int, Candidate] = field(default_factory=dict)
    """By the `id` of each way."""

    def placed(self, candidates: Sequence[Candidate]) -> Placed:
        starts: Starts = {}
        most = min(CROWD, ADVISED_CROWD) if self.timeline.advice else CROWD
        for group in neighbourhoods(candidates):
            goals = [candidate.every_way for candidate in group]
            self.owners.update({id(way): candidate for candidate in group for way in candidate.every_way})
            is_crowd = sum(any(way.window for way in ways) for ways in goals) > most
            starts |= self._for_crowd(group) if is_crowd else self._starts(goals, MAX_STARTS)
        return lambda way: [way.at(at, self.timeline.zone) for at in starts[id(way)]] if way.window else [way]

    def _for_crowd(self, crowd: Sequence[Candidate]) -> Starts:
        first, *others = deals(crowd, self.taken, self._barred_until)
        if not others:
            return first.starts
        self.guessed.update(crowd)
        starts = {
            key: sorted(set(own).union(*(one.starts[key] for one in others))) for key, own in first.starts.items()
        }
        ways = [way for candidate in crowd for way in candidate.every_way]
        fixed = [way.at(at, self.timeline.zone) for way in ways for at in starts.get(id(way), ())]
        left = [way for way in ways if not starts.get(id(way))]
        most = _LEFT_OVER // max(sum(way.window is not None for way in left), 1)
        return starts | self._starts([*([way] for way in left), fixed], max(min(most, MAX_STARTS), 1))

    def _barred_until(self, way: Way, start: float, dealt: Sequence[tuple[Way, float]] = ()) -> float | None:
        """If a rule forbids a start, or advice is against it beside some dealt ones, the next that is worth trying."""
        candidate, timeline = self.owners[id(way)], self.timeline
        if not (timeline.advice or candidate.against):
            return None
        placed, until = way.at(start, timeline.zone), start
        for advice in timeline.advice:
            if advice.force == "never" and (past := timeline.too_near(advice, candidate, placed)):
                return past.end
            if advice.force in ("never", "avoid") and way.window:
                others = [(self.owners[id(one)].goal.term, one.window.slots(at)) for one, at in dealt if one.window]
                until = timeline.first_clear(advice, candidate, way.window, until, others)
        if until > start:
            return until
        return next_try(way, start) if candidate.against and candidate.against(placed) else None

    def _after(self, slots: Iterable[Slot]) -> list[float]:
        """Where some bookings end, and where advice no longer counts them as near."""
        timeline = self.timeline
        return [end for slot in slots for end in (slot.end, *(timeline.clear(one, slot) for one in timeline.advice))]

    def _starts(self, goals: list[list[Way]], most: int) -> Starts:
        """Times are met in order, each with the fewest bookings that lead up to it.

        A way for which nothing is free gets the start of its window, so that there is a reason to give.
        """
        movers = {id(way): way for ways in goals for way in ways}
        windows = {key: way.window for key, way in movers.items() if way.window}
        firsts = {key: window.opens for key, window in windows.items()}
        starts: Starts = {key: [] for key in windows}
        opens = {key: window.opens for key, window in windows.items()}
        movable = sum(any(way.window for way in ways) for ways in goals)
        times = set(opens.values())
        for way in (way for ways in goals for way in ways) if windows else ():
            times.update(self._after(way.slots))
            for advice in self.timeline.advice if way.window else ():
                times.update(shadow.end for shadow in self.timeline.past(advice, self.owners[id(way)]))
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
                elif time < firsts[key] or any(map(self.taken, slots := window.slots(time))):
                    continue
                elif (barred := self._barred_until(movers[key], time)) is not None:
                    firsts[key] = barred
                    heapq.heappush(queue, (barred, depth))
                else:
                    starts[key].append(time)
                    ends.update(self._after(slots))
            for end in ends if depth < movable else ():
                heapq.heappush(queue, (end, depth + 1))
        return {key: found or [opens[key]] for key, found in starts.items()}

    def limits(self, groups: Sequence[Group]) -> Iterator[Limit]:
        """None may fall in a busy time, and no moment may have two."""
        edges: dict[str, list[tuple[float, int, Choice]]] = {}
        for choice in (choice for group in groups for choice in group if choice.way):
            if (
                choice.way
                and choice.is_move
                and (judge := choice.candidate.against)
                and (objection := judge(choice.way))
            ):
                yield Limit({choice: 1}, 0, reason=objection.told(choice.words), advice=objection.name)
            for slot in choice.way.slots if choice.way else ():
                edges.setdefault(slot.calendar, []).extend([(slot.start, 1, choice), (slot.end, -1, choice)])
                for row in self.taken(slot)[:1]:
                    what, time = (
                        (f"has {choice.words(row.what) if row.is_own else text(row.what)}", row.slot.start)
                        if row.id
                        else ("is closed", max(slot.start, row.slot.start))
                    )
                    reason = f"{choice.words(slot.calendar)} {what} at {spell_time(time, self.timeline.zone)}"
                    yield Limit({choice: 1}, 0, slot.calendar, reason)
        for calendar, marks in edges.items():
            during: dict[Choice, int] = {}
            begun = None
            for time, step, choice in sorted(marks, key=lambda mark: mark[:2]):
                if step < 0 and begun is not None and sum(during.values()) > 1:
                    reason = f"it needs {choice.words(calendar)} at {spell_time(begun, self.timeline.zone)}"
                    yield Limit(dict(during), 1, calendar, reason)
                begun, during[choice] = time if step > 0 else None, during.get(choice, 0) + step
                if not during[choice]:
                    del during[choice]
