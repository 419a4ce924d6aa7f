"""A table of frozen rows, which writes each change to the log."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from conation.logic.scope import Scope
from conation.logic.terms import Term
from conation.state.log import Log


@dataclass(frozen=True)
class Row:
    id: int

    def groups(self) -> Iterable[Term]:
        """The keys under which the row can be found, and watched."""
        return ()


R = TypeVar("R", bound=Row)


class Table(Generic[R]):
    """Rows by number, oldest first."""

    def __init__(self, log: Log, topic: str) -> None:
        self.log = log
        self.topic = topic
        self.rows: dict[int, R] = {}
        self.last_id = 0
        self._groups: dict[Term, set[int]] = {}

    def __getitem__(self, id: int) -> R:
        return self.rows[id]

    def __iter__(self) -> Iterator[R]:
        return iter(list(self.rows.values()))

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def group(self, key: Term, reader: Scope | None = None) -> list[R]:
        """The rows of a group. A scope notes that it has read them."""
        if reader is not None:
            reader.note(self.topic, (0,), (key,))
        return [self.rows[id] for id in sorted(self._groups.get(key, ()))]

    def find(self, key: Term) -> R | None:
        """The newest row of a group."""
        ids = self._groups.get(key)
        return self.rows[max(ids)] if ids else None

    def has(self, key: Term) -> bool:
        return key in self._groups

    def put(self, row: R) -> R:
        self._ungroup(row.id)
        self.rows[row.id] = row
        for key in row.groups():
            self._groups.setdefault(key, set()).add(row.id)
            self.log.record(self.topic, (key,))
        return row

    def update(self, id: int, **changes: Any) -> R:
        return self.put(replace(self.rows[id], **changes))

    def delete(self, id: int) -> R:
        self._ungroup(id)
        return self.rows.pop(id)

    def _ungroup(self, id: int) -> None:
        for key in self.rows[id].groups() if id in self.rows else ():
            self._groups[key].discard(id)
            if not self._groups[key]:
                del self._groups[key]
            self.log.record(self.topic, (key,))
