"""Deciding which of two processes runs a stored agent: the one with the actions.

A runner that is only standing in, as the page does, gives way to a process that claims the store and has every action
that the stand-in has.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from conation.logic.errors import AlreadyRunning
from conation.persistence.locks import FileLock, beside, is_locked
from conation.persistence.sqlite import Store

T = TypeVar("T")

_PATIENCE = 5
"""How many seconds a stand-in gets to give way."""


@contextmanager
def standing_in(store: Path) -> Iterator[None]:
    """Let others know that this runner may give way."""
    with closing(FileLock(beside(store.resolve(), "-stand-in"))) as lock:
        lock.acquire(1)
        yield


def claiming(store: Path, actions: Collection[str], open: Callable[[], T]) -> T:
    """Open a store with a function. If a stand-in is running it, first ask that to give way."""
    try:
        return open()
    except AlreadyRunning:
        if not is_locked(beside(store.resolve(), "-stand-in")):
            raise
    path, end = beside(store.resolve(), "-claim"), time.monotonic() + _PATIENCE
    with closing(FileLock(path)) as lock:
        if lock.acquire(1):
            path.write_text(json.dumps(sorted(actions)), encoding="utf-8")
            while time.monotonic() < end:
                with suppress(AlreadyRunning):
                    return open()
        return open()


def claimed(store: Path) -> set[str] | None:
    """Return the actions of a process that is asking for the store, or None if none is."""
    with suppress(OSError, ValueError):
        if is_locked(path := beside(store.resolve(), "-claim")):
            return set(json.loads(path.read_text(encoding="utf-8")))
    return None


def is_free(store: Path) -> bool:
    """Whether no process is running the store or asking for it."""
    return not (is_locked(beside(store.resolve(), "-claim")) or is_locked(beside(store.resolve(), "-lock")))


def equipment(store: Path) -> set[str]:
    """Return the names of all the actions that a stored agent has had."""
    if not (store.exists() and store.stat().st_size):
        return set()
    with closing(Store(store, as_runner=False)) as opened:
        return set((opened.record("agent", 0) or {}).get("equipment", ()))
