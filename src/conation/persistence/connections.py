"""Connections to SQLite files: making one, and giving it back, even after a fork."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from conation.persistence.locks import FileLock, beside

PATIENCE = 30
"""How many seconds a writer waits for another."""


class Held:
    """What a store must give back, even if it is never closed."""

    def __init__(self, path: Path) -> None:
        self.path, self.process = path, os.getpid()
        self.db: sqlite3.Connection | None = None
        self.lock: FileLock | None = None
        self.pins: list[tuple[FileLock, tuple[int, int]]] = []
        """Copies of SQLite's own locks, which last when this process opens and closes the files."""
        _held.add(self)

    def disconnect(self) -> None:
        for pin, place in self.pins:
            pin.share(*place, is_held=False)
        if self.db is not None:
            self.db.close()
            self.db = None
        for pin, _ in self.pins:
            pin.close()

    def release(self) -> None:
        if os.getpid() == self.process:
            self.disconnect()
            if self.lock is not None:
                self.lock.close()


_held: weakref.WeakSet[Held] = weakref.WeakSet()


def drop_inherited(path: Path) -> None:
    """While a connection that came with a fork is open, SQLite takes this process to hold its parent's locks."""
    for one in list(_held):
        if one.path == path and one.process != os.getpid() and one.db is not None and not one.db.in_transaction:
            one.db.close()
            one.db = None


def connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True)


@contextmanager
def draft(path: Path) -> Iterator[sqlite3.Connection]:
    """A database that is made apart, is readable by its owner only, and then appears whole at a path."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    os.close(handle)
    try:
        with closing(sqlite3.connect(name)) as db:
            yield db
            db.executescript("PRAGMA journal_mode = WAL")
        for suffix in ("-wal", "-shm"):
            beside(path, suffix).unlink(missing_ok=True)
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


def is_run_in_format_1(lock: Path) -> bool:
    """Such a runner holds an SQLite transaction on the lock file, and must not have its store migrated under it."""
    try:
        with closing(sqlite3.connect(lock, timeout=0)) as db:
            db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
