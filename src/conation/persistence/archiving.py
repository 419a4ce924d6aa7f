"""Moving what has ended from an agent's memory to the archive in its store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from conation.persistence import tags
from conation.persistence.codec import Codec
from conation.persistence.format import ARCHIVED, Keeper, Record, StoreError
from conation.state import retention
from conation.state.archive import Archive, Found
from conation.state.chronicle import Chronicle
from conation.state.dependencies import Unsaved
from conation.state.state import State

KEPT = 100
"""How many of each table's ended rows stay in memory. They move once there are about as many again."""
CONTENTS = "archive"
"""The kind of the record that has the archive's `contents`."""


class Archivist:
    """After a read has failed, a change may have been broken off or misled, so nothing more may be saved."""

    def __init__(self, state: State, store: Keeper, contents: dict[str, Any]) -> None:
        self.state, self.store = state, store
        self.failure: StoreError | None = None
        self._codec = Codec(tags.STATE, [])
        self.archive = Archive(self._read, self._encode, self._codec.decode, contents)
        self._saved = self.archive.copy().contents
        state.attach(self.archive)
        state.latest = max(state.latest, contents.get("latest", 0))
        self._ended: dict[Chronicle[Any], Callable[[], Sequence[Any]]] = {
            state.goals: lambda: retention.spent_goals(state),
            state.instances: lambda: retention.spent_instances(state),
            state.calls: lambda: [call for call in state.calls if not call.is_open],
            state.facts_told: lambda: list(state.facts_told),
            state.postings: lambda: list(state.postings),
            state.journal: lambda: list(state.journal),
        }
        self._changes = {table: len(table.rows) for table in self._ended}

    def _read(self, low: str, high: str, backwards: bool, count: int) -> list[Found]:
        try:
            return self.store.scan(low, high, backwards, count)
        except StoreError as error:
            self.failure = error
            raise

    def _encode(self, row: Any) -> Any:
        """A collection may still be shared and changed, so a row that has one stays in memory."""
        data = self._codec.encode(row)
        if self._codec.last_collection:
            self._codec = Codec(tags.STATE, [])
            return None
        return data

    def put_away(self, unsaved: Unsaved) -> None:
        """Look through a table once enough of it has changed to pay for that."""
        if self.failure is not None:
            raise self.failure
        for table, ended in self._ended.items():
            self._changes[table] += len(unsaved.get(table.topic, ()))
            if len(table.rows) > 2 * KEPT and self._changes[table] > max(KEPT, len(table.rows) // 4):
                self._changes[table], rows = 0, sorted(ended(), key=attrgetter("id"))
                table.put_away(rows[: max(len(rows) - KEPT, 0)])
                self.archive.contents["latest"] = self.state.latest

    def changes(self) -> list[Record]:
        found: list[Record] = [(ARCHIVED, key, data) for key, data in self.archive.changes()]
        return found if self.archive.contents == self._saved else [*found, (CONTENTS, 0, self.archive.contents)]

    def saved(self) -> None:
        if self.archive.unsaved or self.archive.contents != self._saved:
            self.archive.unsaved = {}
            self._saved = self.archive.copy().contents
