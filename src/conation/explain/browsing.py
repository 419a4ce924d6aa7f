"""Looking through an agent's past, the newest first, at a cost that does not grow with its length."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from conation.state.archive import END, id_at, place
from conation.state.calls import Call
from conation.state.chronicle import Chronicle, L
from conation.state.journal import Entry
from conation.state.state import State
from conation.state.table import Key

T = TypeVar("T")
MOST_READ = 2000
"""How many rows are read for one batch."""


class Batch(NamedTuple, Generic[T]):
    rows: list[T]
    before: str
    """Where to go on from, unless there are no more."""


class Span(NamedTuple):
    start: float
    end: float


def batch(found: Iterable[tuple[str, T]], is_meant: Callable[[T], object], size: int) -> Batch[T]:
    """Return the first rows that are meant, of some that come with their places."""
    rows: list[T] = []
    last = ""
    for number, (at, row) in enumerate(found):
        if number == MOST_READ or (len(rows) == size and is_meant(row)):
            return Batch(rows, last)
        rows += [row] if is_meant(row) else []
        last = at
    return Batch(rows, "")


def by_id(table: Chronicle[L], before: str, first: int = 0, end: int | None = None) -> Iterator[tuple[str, L]]:
    """Return a table's rows from before a place, among some ids."""
    end = min(table.last_id + 1 if end is None else end, id_at(before) if before else table.last_id + 1)
    return ((place(0, row.id), row) for row in table.every(backwards=True, first=first, end=end))


def entries(state: State, before: str, span: Span | None) -> Iterator[tuple[str, Entry]]:
    """Return the journal's entries, or those of some time."""
    journal = state.journal

    def time_from(id: int) -> float:
        return next((entry.time for entry in journal.every(first=id)), state.latest)

    if span is None:
        return by_id(journal, before)
    first, end = (bisect_left(range(journal.last_id + 1), time, key=time_from) for time in span)
    return by_id(journal, before, first, end)


def calls(state: State, before: str, span: Span | None, only_refused: bool = False) -> Iterator[tuple[str, Call]]:
    """Return the calls that have ended, by their times; or those of some time."""
    table = state.calls
    low, high = map(place, span) if span else ("", END)
    high = min(high, before or END)
    keys: list[Key] = ["refused", *(("action", name) for name in table.archived_actions() if not only_refused)]
    own = sorted((row for row in table if not (row.is_open or row.is_forgotten)), key=_place, reverse=True)
    sources: list[Iterable[Call]] = [[row for row in own if low <= _place(row) < high]]
    sources += [table.archived_under(key, low, high, backwards=True) for key in keys]
    return merge(*(((_place(row), row) for row in rows) for rows in sources), key=itemgetter(0), reverse=True)


def calls_in(state: State, conversation: str, before: str) -> Iterator[tuple[str, Call]]:
    """Return those of one conversation."""
    found = ((place(0, row.id), row) for row in state.calls.ever(("conversation", conversation)) if not row.is_open)
    return (one for one in found if one[0] < (before or END))


def _place(call: Call) -> str:
    return place(call.time, call.id)
