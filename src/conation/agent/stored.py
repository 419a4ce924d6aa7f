"""Opening a stored agent: to run it, or to reach it from outside."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from typing import Any, Self

from conation.agent import diary, letters
from conation.agent.agent import Agent
from conation.agent.clock import Clock
from conation.agent.cycle import Cycle
from conation.agent.keeper import Keeper, loaded
from conation.agent.lock import LOCK
from conation.agent.records import Records
from conation.agent.upgrade import upgrade
from conation.language.program import Program
from conation.motives.character import Character
from conation.state.journal import Entry
from conation.storage.store import Store, StoreError

_MOMENT = 0.1


def opened(
    path: str | PathLike[str],
    program: Program | None,
    new: Callable[[Program], Cycle],
    clock: Clock | None,
    output: Callable[[str], object] | None,
    told: Callable[[Entry], object] | None,
    character: Character | None,
) -> Cycle:
    """The agent in a store, after its inbox, the deadlines that have passed and any change of program; or a new one."""
    store = Store(path, as_runner=True, may_create=program is not None)
    try:
        with LOCK:
            records, inbox = store.read()
            if records:
                kept = loaded(store, records, clock, output, program)
            elif program:
                kept = Records(new(program), [program])
            else:
                raise StoreError(f"{store.name} holds no agent yet")
            cycle, programs = kept.cycle, kept.codec.programs
            cycle.listener, cycle.keeper = told, (keeper := Keeper(store, kept, letters.deliver))
            keeper.take(inbox)
            cycle.catch_up()
            if records and len(programs) > sum(kind == "program" for kind, _, _ in records):
                upgrade(cycle, programs[:-1])
            cycle.character = character or cycle.character
            keeper.save(whole=not records)
            return cycle
    except BaseException:
        store.close()
        raise


class Connection:
    """A stored agent as seen from outside, whether or not it is running. It has the methods of `Agent` that do not act.

    What it shows is a copy, with the inputs that still wait in the inbox. An input is checked against that copy, and
    is on disk when the call returns.
    """

    def __init__(self, path: str | PathLike[str], waits: bool) -> None:
        self._store, self._waits = Store(path, as_runner=False), waits
        self._stamp: int | None = None
        self._turn = threading.RLock()
        try:
            self._refresh()
        except BaseException:
            self._store.close()
            raise

    def _refresh(self) -> None:
        with self._turn:
            if (stamp := self._store.stamp()) != self._stamp:
                records, inbox = self._store.read()
                if not records:
                    raise StoreError(f"{self._store.name} holds no agent yet")
                cycle = loaded(self._store, records, None, lambda text: None, None).cycle
                cycle.imagine()
                for _, letter in inbox:
                    letters.deliver(cycle, letter)
                self._copy, self._stamp = Agent._of(cycle), stamp

    def _refresh_apart(self) -> None:
        """Read in a thread, unless one is reading, and wait for that only a moment."""

        def read() -> None:
            if self._turn.acquire(blocking=False):
                try:
                    with suppress(StoreError):
                        self._refresh()
                finally:
                    self._turn.release()

        (thread := threading.Thread(target=read, daemon=True)).start()
        thread.join(_MOMENT)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        (self._refresh if self._waits else self._refresh_apart)()
        if name in ("action", "witness"):
            raise StoreError(f"`{name}` is only for the process that runs the agent")
        if name == "load_calendar":
            return lambda calendar, *paths: self.set_busy(calendar, diary.read(self._copy._cycle, calendar, paths))
        if name not in letters.VERBS:
            return getattr(self._copy, name)

        def give(*args: object, **options: object) -> object:
            with self._turn:
                self._refresh()
                letter = letters.written(name, args, options, self._copy._cycle.now())
                result = getattr(self._copy, name)(*args, **options)
                try:
                    self._store.post(letter)
                except StoreError:
                    self._stamp = None
                    raise
                return result

        return give

    def close(self) -> None:
        with self._turn:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
