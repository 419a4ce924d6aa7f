"""The calls that have the same values, in order of time and with running sums: in memory, or in the archive."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeAlias

from conation.logic.decimals import Exact
from conation.logic.errors import Failure
from conation.state.archive import END, Archive, place
from conation.state.calls import Call, Calls

Amount: TypeAlias = Callable[[Call], Exact]
"""What a call adds. It raises a Failure for one that has no amount."""
TIME = attrgetter("time")


@dataclass(slots=True)
class Bucket:
    calls: list[Call] = field(default_factory=list)
    sums: list[tuple[Exact, int]] = field(default_factory=lambda: [(0, -1)])
    """For each of the first so many: the sum before it, and the position of the last that has no amount."""

    def add(self, call: Call) -> None:
        at = bisect_right(self.calls, call.time, key=TIME)
        self.calls.insert(at, call)
        del self.sums[at + 1 :]

    def latest(self) -> Iterator[Call]:
        return reversed(self.calls)

    def total(self, since: float, amount: Amount) -> tuple[Exact, float]:
        """Return the sum of the calls after a time, and the time of the first of them, or infinity."""
        sums, first = self.sums, bisect_right(self.calls, since, key=TIME)
        for at in range(len(sums) - 1, len(self.calls)):
            try:
                sums.append((sums[-1][0] + amount(self.calls[at]), sums[-1][1]))
            except Failure:
                sums.append((sums[-1][0], at))
        if sums[-1][1] >= first:
            amount(self.calls[sums[-1][1]])
        return sums[-1][0] - sums[first][0], self.calls[first].time if first < len(self.calls) else math.inf


class _Mark(NamedTuple):
    """What the archive has of one call in a bucket."""

    time: float = -math.inf
    before: Exact = 0
    after: Exact = 0
    unreadable: int = 0
    """The id of the last call so far that has no amount."""

    @classmethod
    def of(cls, data: Any) -> _Mark:
        time, before, after, unreadable = data
        return cls(time, _exact(before), _exact(after), unreadable)


def _exact(text: str) -> Exact:
    return Fraction(text) if "/" in text else int(text)


@dataclass(slots=True)
class ArchivedBucket:
    """A sum needs two of its marks. It remembers those, so it must not outlive a change to the archived calls."""

    table: Calls
    archive: Archive
    label: str
    _last: _Mark | None = None
    _first: tuple[float, _Mark] | None = None
    """A time, and the first mark after it."""

    def rewound(self, start: str) -> Self:
        """Make it ready to be given again, in order, all its calls from some place on."""
        self._last = self._mark("", start, backwards=True) if start else _Mark()
        return self

    def add(self, call: Call, amount: Amount) -> None:
        assert self._last is not None
        _, _, before, unreadable = self._last
        try:
            after = before + amount(call)
        except Failure:
            after, unreadable = before, call.id
        self._last = _Mark(call.time, before, after, unreadable)
        self.archive.put(self.label, place(call.time, call.id), [call.time, str(before), str(after), unreadable])

    def _mark(self, low: str, high: str, backwards: bool) -> _Mark:
        found = self.table.visible(self.archive.scan(self.label, low, high, backwards))
        return next((_Mark.of(data) for _, data in found), _Mark())

    def latest(self) -> Iterator[Call]:
        return self.table.rows_at(self.archive.scan(self.label, backwards=True))

    def total(self, since: float, amount: Amount) -> tuple[Exact, float]:
        last = self._last = self._last or self._mark("", END, backwards=True)
        if last.time <= since:
            return 0, math.inf
        if self._first is None or not self._first[0] <= since < self._first[1].time:
            self._first = since, self._mark(place(math.nextafter(since, math.inf)), END, backwards=False)
        if last.unreadable and (call := self.table.get(last.unreadable)) and call.time > since:
            amount(call)
        return last.after - self._first[1].before, self._first[1].time
