"""Keeping an agent in its store."""

from __future__ import annotations

from collections.abc import Sequence

from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.persistence import inbox
from conation.persistence.archiving import CONTENTS, Archivist
from conation.persistence.format import Keeper, Posted, Record, StoreError, by_kind
from conation.persistence.records import Records, restored
from conation.state.clock import Clock, VirtualClock
from conation.state.dependencies import Unsaved


class Checkpointer:
    """Once a save has failed the agent is ahead of its store, so it does nothing more."""

    def __init__(self, store: Keeper, records: Records, archivist: Archivist) -> None:
        self._archivist = archivist
        self.store, self.records, self.runtime = store, records, records.runtime
        self.fault = ""
        self._taken: dict[int, None] = {}
        self.runtime.state.dependencies.keep_changes()

    def check(self) -> None:
        """Raise an error if the agent can no longer be saved."""
        self.store.check_process()
        if self.fault:
            raise StoreError(self.fault)

    def check_process(self) -> None:
        self.store.check_process()

    def has_post(self) -> bool:
        return bool(self.store.inbox())

    def poll(self) -> None:
        """Apply the commands in the inbox."""
        self.check()
        self.take(self.store.inbox())

    def take(self, posted: Sequence[Posted]) -> None:
        """Apply some commands of the inbox. They leave it with the next save."""
        for id, data in posted:
            if id not in self._taken:
                inbox.deliver(self.runtime, data)
                self._taken[id] = None
                self.runtime.wake()

    def save(self, whole: bool = False) -> None:
        """Write what has changed, in one transaction."""
        self.check()
        dependencies, calls = self.runtime.state.dependencies, self.runtime.state.calls
        assert dependencies.unsaved is not None
        archivist, unsaved = self._archivist, dependencies.unsaved
        try:
            archivist.put_away(unsaved)
            dependencies.unsaved = Unsaved(dict)
            records = (self.records.everything() if whole else self.records.changes(unsaved)) + archivist.changes()
            if records or self._taken:
                self.store.write(records, list(self._taken))
                self._taken = {}
                archivist.saved()
            if calls.has_erased:
                calls.has_erased = False
                self.store.erase()
        except BaseException as error:
            cause = error if isinstance(error, StoreError) else f"cannot save to {self.store.name}: {error!r}"
            self.fault = f"{cause}. The agent has stopped; all that it had accepted before is in the store"
            if isinstance(error, Exception):
                raise StoreError(self.fault) from None
            raise

    def close(self) -> None:
        self.fault = f"the store {self.store.name} has been closed"
        self.store.close()


def loaded(
    store: Keeper, records: list[Record], clock: Clock | None, program: Program | None, *, is_fork: bool = False
) -> tuple[Records, Archivist]:
    """Return the agent in a store, joined to its archive. A virtual clock goes on from where it stood."""
    try:
        saved = by_kind(records)
        if (time := saved["agent"][0]["virtual time"]) is not None:
            clock = clock or (VirtualClock.at(time) if program is None else None)
            if isinstance(clock, VirtualClock):
                clock.jump_to(time)
        kept = restored(saved, clock or Clock(), program, is_fork=is_fork)
        return kept, Archivist(kept.state, store, saved[CONTENTS].get(0, {}))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise StoreError(f"{store.name} is damaged ({type(error).__name__}: {error}); it was left as it is") from None
    except ConationError as error:
        raise StoreError(f"the program in {store.name} cannot be loaded: {error}") from None
