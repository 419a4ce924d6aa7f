"""A fleet's tables in an SQLite file."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from conation.persistence.connections import PATIENCE, connect
from conation.persistence.format import StoreError
from conation.persistence.shared import OR_REPLACE, POST, STAMP, Connection, Database, Letter, Row, Unavailable
from conation.persistence.sqlite import APPLICATION_ID, FLEET_ID

_WORDS = {
    "now": "((julianday('now') - 2440587.5) * 86400)",
    "unless_locked": "",
    "kept": "",
    "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "clustered": "WITHOUT ROWID",
    "bytewise": "",
}
_POLL = 0.1


@cache
def _spelt(query: str) -> str:
    return query.format(**_WORDS)


class SharedFile(Database):
    """Its threads queue for a lock before they write, which is fairer and quicker than SQLite's own sleeps."""

    def __init__(self, path: str | os.PathLike[str], may_create: bool) -> None:
        super().__init__(os.fspath(path))
        self._path, self._writing = Path(path).resolve(), threading.Lock()
        with self._translating():
            if may_create and not self._path.exists():
                self._path.touch(0o600)
        if not self._path.exists():
            raise StoreError(f"there is no store {self.name}")

    def _connect(self) -> Connection:
        db = connect(self._path, "rw")
        try:
            mark, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id"
            ).fetchone()
            if mark == APPLICATION_ID:
                raise StoreError(f"{self.name} holds one agent, and is not a fleet's store; `move_in` takes it in")
            if mark != FLEET_ID and (mark or tables):
                raise StoreError(f"{self.name} is not a conation store; it was left as it is")
            _use_log(db)
            db.execute("PRAGMA secure_delete = ON")
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            kind = Unavailable if getattr(error, "sqlite_errorcode", 0) & 255 == sqlite3.SQLITE_BUSY else StoreError
            raise kind(f"cannot use {self.name}: {getattr(error, 'strerror', None) or error}") from None
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{self.name} is damaged, or is not a store ({error}); it was left as it is") from None

    @contextmanager
    def _transaction(self, db: Any, kind: str) -> Iterator[None]:
        with nullcontext() if kind == "read" else self._writing, db:
            db.execute(f"PRAGMA synchronous = {'NORMAL' if kind == 'note' else 'FULL'}")
            db.execute("BEGIN" if kind == "read" else "BEGIN IMMEDIATE")
            if kind == "create" and not self._has_tables(db):
                db.execute(f"PRAGMA application_id = {FLEET_ID}")
            yield

    def _save(
        self, stamping: Sequence[Any], name: str, rows: Sequence[Row], taken: Sequence[int], letters: Sequence[Letter]
    ) -> bool:
        with self._in("write") as connection:
            if not (db := cast(sqlite3.Connection, connection)).execute(STAMP, stamping).rowcount:
                return False
            kept, gone = [(name, *row) for row in rows if row[2]], [(name, *row[:2]) for row in rows if not row[2]]
            db.executemany(f"INSERT INTO conation_records VALUES (?, ?, ?, ?, ?) {OR_REPLACE}", kept)
            db.executemany("DELETE FROM conation_records WHERE agent = ? AND kind = ? AND key = ?", gone)
            db.executemany("DELETE FROM conation_inbox WHERE id = ?", [(id,) for id in taken])
            db.executemany(_spelt(POST), letters)
            return True

    def _has_tables(self, db: Connection) -> bool:
        return bool(db.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0])

    def _spelt(self, query: str) -> str:
        return _spelt(query)

    def listening(self, bell: threading.Event) -> AbstractContextManager[float]:
        return nullcontext(_POLL)

    def _announce(self, db: Connection) -> None:
        """A file has no way to tell, so its workers look."""

    def erase(self) -> None:
        with suppress(StoreError), self._borrowed() as db, self._writing:
            db.execute("PRAGMA busy_timeout = 100")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            db.execute(f"PRAGMA busy_timeout = {PATIENCE * 1000}")


def _use_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for another process that makes this switch at the same moment."""
    end = time.monotonic() + PATIENCE
    while time.monotonic() < end:
        with suppress(sqlite3.OperationalError):
            db.execute("PRAGMA journal_mode = WAL")
            return
        time.sleep(0.01)
    db.execute("PRAGMA journal_mode = WAL")
