"""Keeping an agent in its store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from conation.agent.clock import Clock, VirtualClock
from conation.agent.cycle import Cycle
from conation.agent.records import Records, by_kind, restored
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.state.log import Unsaved
from conation.storage.store import Letter, Record, Store, StoreError


class Keeper:
    """Once a save has failed the agent is ahead of its store, so it does nothing more."""

    def __init__(self, store: Store, records: Records, deliver: Callable[[Cycle, Any], object]) -> None:
        self.store, self.records, self.cycle, self._deliver = store, records, records.cycle, deliver
        self.fault = ""
        self._is_taking = False
        self._taken: list[int] = []
        self.cycle.state.log.keep_changes()

    def check(self) -> None:
        if self.fault:
            raise StoreError(self.fault)

    def interrupt(self) -> None:
        """Something has broken off a step, so what is in memory is not fit to save."""
        self.fault = self.fault or f"the agent was interrupted; open {self.store.name} again to carry on"

    def prepare(self, is_change: bool) -> None:
        """Before an input comes whatever is in the inbox."""
        if is_change:
            self.check()
        if not (self.fault or self.cycle.busy or self._is_taking):
            self.poll()

    def poll(self) -> bool:
        """Take what the inbox holds, and say whether there was anything."""
        self.check()
        if letters := self.store.letters():
            self.take(letters)
            self.save()
        return bool(letters)

    def take(self, letters: Sequence[Letter]) -> None:
        self._is_taking = True
        try:
            for id, letter in letters:
                self._deliver(self.cycle, letter)
                self._taken.append(id)
        finally:
            self._is_taking = False

    def save(self, whole: bool = False) -> None:
        self.check()
        log = self.cycle.state.log
        unsaved, log.unsaved = log.unsaved or Unsaved(dict), Unsaved(dict)
        try:
            records = self.records.everything() if whole else self.records.changes(unsaved)
            if records or self._taken:
                self.store.write(records, self._taken)
                self._taken = []
        except StoreError as error:
            self.fault = f"{error}. The agent has stopped; all that it had accepted before is in the store"
            raise StoreError(self.fault) from None
        except BaseException:
            self.interrupt()
            raise

    def close(self) -> None:
        self.fault = f"the store {self.store.name} has been closed"
        self.store.close()


def loaded(
    store: Store,
    records: list[Record],
    clock: Clock | None,
    output: Callable[[str], object] | None,
    program: Program | None,
) -> Records:
    """The agent in a store. A virtual clock goes on from where it stood."""
    try:
        saved = by_kind(records)
        if (time := saved["agent"][0]["virtual time"]) is not None:
            clock = clock or (VirtualClock.at(time) if program is None else None)
            if isinstance(clock, VirtualClock):
                clock.jump_to(time)
        return restored(saved, clock or Clock(), output, program)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise StoreError(f"{store.name} is damaged ({type(error).__name__}: {error}); it was left as it is") from None
    except ConationError as error:
        raise StoreError(f"the program in {store.name} cannot be loaded: {error}") from None
