"""A table whose rows outlive their use. With a store, the older of those move to its archive.

All that it has from `Table` sees only the rows in memory, but for looking one up by its id. A row that is changed comes
back to memory, where it hides its old self until it is archived again.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain, islice
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

from conation.logic.terms import Struct
from conation.state.archive import END, Archive, Found, fingerprint, id_at, place
from conation.state.table import Key, Row, Table, frozen

Filings: TypeAlias = list[tuple[Key, float]]
ENDED = "[ended]"
"""The key of the rows that may be forgotten in time."""
_ID = attrgetter("id")
_REMEMBERED = 256


@frozen
class Lasting(Row):
    def filings(self) -> Filings:
        """The keys under which the archive finds it, each with a time to sort by or else 0; none until it has ended."""
        return []


L = TypeVar("L", bound=Lasting)


class _Rows(dict[int, L]):
    def __init__(self, rows: dict[int, L], table: Chronicle[L]) -> None:
        super().__init__(rows)
        self._table = table

    def __missing__(self, id: int) -> L:
        if (row := self._table.get(id)) is None:
            raise KeyError(id)
        return row


class Chronicle(Table[L]):
    archive: Archive | None = None
    archived = horizon = 0
    """How many rows the archive has, and the highest id that it has had. A copy sees no later ones."""

    def attach(self, archive: Archive) -> None:
        self.archive, self.rows = archive, _Rows(self.rows, self)
        self.archived, self.horizon = archive.contents.get(self.topic, (0, 0))
        self.memory: dict[Any, Any] = {}
        """A little of what has been read from the archive. Any change to that clears it."""

    def remember(self, key: Any, value: Any) -> Any:
        if len(self.memory) >= _REMEMBERED:
            del self.memory[next(iter(self.memory))]
        return self.memory.setdefault(key, value)

    @property
    def _archive(self) -> Archive:
        assert self.archive is not None
        return self.archive

    def _label(self, key: Key) -> str:
        return fingerprint(self.topic, Struct("", key) if isinstance(key, tuple) else key)

    def get(self, id: int) -> L | None:
        return self.rows.get(id) or self._archived(id)

    def _archived(self, id: int) -> L | None:
        if not self.archived or id > self.horizon:
            return None
        if (row := self.memory.get(("row", id))) is None and (data := self._archive.get(self.topic, place(0, id))):
            row = self.remember(("row", id), self._archive.decode(data))
        return row

    def visible(self, found: Iterable[Found]) -> Iterator[Found]:
        """Return those places in the archive whose rows are there for this table, as it is now."""
        return (one for one in found if (id := id_at(one[0])) <= self.horizon and id not in self.rows)

    def rows_at(self, found: Iterable[Found]) -> Iterator[L]:
        """Yield the archived rows of some places. Those that lie close together are read at once."""
        ids, count = (id_at(place) for place, _ in self.visible(found)), 1
        while some := list(islice(ids, count)):
            if 1 < len(some) > (max(some) - min(some)) / 4:
                near = dict(self._archive.scan(self.topic, place(0, min(some)), place(0, max(some) + 1)))
                yield from (self._archive.decode(near[at]) for id in some if (at := place(0, id)) in near)
            else:
                yield from filter(None, map(self._archived, some))
            count = min(4 * count, _REMEMBERED)

    def every(self, backwards: bool = False, first: int = 0, end: int | None = None) -> Iterator[L]:
        """Return all the rows from some id on, and before any `end`, in the order of their ids."""
        few = range(first, self.last_id + 1 if end is None else min(end, self.last_id + 1))
        ids = filter(self.rows.__contains__, few) if len(few) < len(self.rows) else filter(few.__contains__, self.rows)
        own = [self.rows[id] for id in sorted(ids, reverse=backwards)]
        if not self.archived or first > self.horizon:
            return iter(own)
        found = self.visible(
            self._archive.scan(self.topic, place(0, first), END if end is None else place(0, end), backwards)
        )
        return self._merged(own, (self._archive.decode(data) for _, data in found), backwards)

    def ever(self, key: Key) -> Iterator[L]:
        """Return a group's rows with those that are archived under its key, the newest first."""
        if not self.archived or ("empty", key) in self.memory:
            return self.latest(key)
        return self._merged(self.group(key)[::-1], self._filed_under(key), backwards=True)

    def _filed_under(self, key: Key) -> Iterator[L]:
        found = self._archive.scan(self._label(key), backwards=True)
        if first := next(found, None):
            yield from self.rows_at(chain([first], found))
        else:
            self.remember(("empty", key), True)

    def _merged(self, own: list[L], archived: Iterator[L], backwards: bool) -> Iterator[L]:
        """The archive is read only once the newer rows have been gone through, which may have moved there by then."""
        newer = sum(row.id > self.horizon for row in own) if backwards else 0
        yield from own[:newer]
        given = set(map(_ID, own))
        yield from merge(own[newer:], (row for row in archived if row.id not in given), key=_ID, reverse=backwards)

    def last(self, key: Key) -> L | None:
        """Return the newest row that has ever been in a group."""
        return next(self.ever(key), None) if self.archived else self.find(key)

    def archived_under(self, key: Key, low: str = "", high: str = END, backwards: bool = False) -> Iterator[L]:
        """Return the archived rows that are filed under a key, from one place up to another."""
        return self.rows_at(self._archive.scan(self._label(key), low, high, backwards)) if self.archived else iter(())

    def older(self, key: Key, time: float) -> Iterator[L]:
        """Yield the rows that are filed under a key before a time, or would be; of the archived, the oldest first."""
        yield from [row for row in self.rows.values() if dict(row.filings()).get(key, math.inf) < time]
        yield from self.archived_under(key, "", place(time))

    def first_time(self, key: Key, time: float) -> float | None:
        """Return the earliest time, from this one on, at which a row is filed under a key or would be."""
        rows = *self.rows.values(), *islice(self.archived_under(key, place(time)), 1)
        return min((at for row in rows for one, at in row.filings() if one == key and at >= time), default=None)

    def put_away(self, rows: Iterable[L]) -> None:
        """Move some rows that have ended to the archive."""
        horizon = self.horizon
        for row in rows:
            if (data := self._archive.encode(row)) is not None:
                if row.id <= horizon and (old := self._archived(row.id)):
                    self._file(old, None)
                self._file(row, data)
                self._leave(row.id, {*self._keys.pop(row.id, ())})
                del self.rows[row.id]
                self.dependencies.mark(self.topic, row.id)

    def drop(self, rows: Iterable[L]) -> None:
        """Forget some rows for good."""
        for row in rows:
            if row.id not in self.rows:
                self._file(row, None)
            elif old := self._archived(self.delete(row.id).id):
                self._file(old, None)

    def _file(self, row: L, data: Any) -> None:
        """Write a row to the archive; or with no data, take it out."""
        archive = self._archive
        archive.put(self.topic, place(0, row.id), data)
        for key, time in row.filings():
            archive.put(self._label(key), place(time, row.id), data and 1)
        self.archived, self.horizon = self.archived + (1 if data else -1), max(self.horizon, row.id)
        archive.contents[self.topic] = [self.archived, self.horizon]
        self.memory.clear()
