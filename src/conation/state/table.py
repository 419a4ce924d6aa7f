"""A table of frozen rows, which writes each change to the log."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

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
T = TypeVar("T")


def changed(old: T, **changes: Any) -> T:
    """What `dataclasses.replace` gives, in a fraction of the time."""
    new = object.__new__(type(old))
    object.__setattr__(new, "__dict__", old.__dict__ | changes)
    return new


class Table(Generic[R]):
    """Rows by number, oldest first."""

    def __init__(self, log: Log, topic: str) -> None:
        self.log = log
        self.topic = topic
        self.rows: dict[int, R] = {}
        self.last_id = 0
        self.notes: dict[Any, Any] = {}
        """What has been worked out from the rows. Any change clears it."""
        self._groups: dict[Term, dict[int, None]] = {}
        self._keys: dict[int, tuple[Term, ...]] = {}

    def __getitem__(self, id: int) -> R:
        return self.rows[id]

    def __iter__(self) -> Iterator[R]:
        return iter(list(self.rows.values()))

    def fill_from(self, other: Self) -> None:
        """Become a copy of another table."""
        self.rows, self.last_id, self._keys = dict(other.rows), other.last_id, dict(other._keys)
        self._groups = {key: dict(ids) for key, ids in other._groups.items()}

    def next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def group(self, key: Term, reader: Scope | None = None) -> list[R]:
        """The rows of a group. A scope notes that it has read them."""
        if reader is not None:
            reader.note(self.topic, (0,), (key,))
        return [self.rows[id] for id in sorted(ids)] if (ids := self._groups.get(key)) else []

    def latest(self, key: Term) -> Iterator[R]:
        """The rows of a group, from the one that joined it last."""
        return map(self.rows.__getitem__, reversed(self._groups.get(key, {})))

    def find(self, key: Term) -> R | None:
        """The row that joined a group last."""
        return self.rows[next(reversed(ids))] if (ids := self._groups.get(key)) else None

    def size(self, key: Term) -> int:
        return len(self._groups.get(key, ()))

    def has(self, key: Term) -> bool:
        return key in self._groups

    def put(self, row: R, quietly: bool = False) -> R:
        """A quiet change is one that no condition can see, so it makes no reader stale."""
        self.rows[row.id] = row
        self._regroup(row.id, tuple(row.groups()), quietly)
        return row

    def update(self, id: int, quietly: bool = False, **changes: Any) -> R:
        return self.put(changed(self.rows[id], **changes), quietly)

    def delete(self, id: int) -> R:
        self._regroup(id, ())
        del self._keys[id]
        return self.rows.pop(id)

    def _regroup(self, id: int, new: tuple[Term, ...], quietly: bool = False) -> None:
        old, self._keys[id] = self._keys.get(id, ()), new
        for key in set(old).symmetric_difference(new) if old != new else ():
            if id not in (ids := self._groups.setdefault(key, {})):
                ids[id] = None
            elif len(ids) > 1:
                del ids[id]
            else:
                del self._groups[key]
        self.notes.clear()
        self.log.mark(self.topic, id)
        for key in old + new if self.topic in self.log.topics and not quietly else ():
            self.log.record(self.topic, (key,))
