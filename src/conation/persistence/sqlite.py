"""A store in an SQLite file: records that one runner writes, and an inbox that anyone may add to.

All of it is JSON, with checksums.
"""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from conation.logic.errors import AlreadyRunning
from conation.persistence import migrations, wal
from conation.persistence.connections import PATIENCE, Held, connect, draft, drop_inherited, is_run_in_format_1
from conation.persistence.format import ARCHIVED, HoldsFleet, Posted, Record, StoreError, checked, checksum, dumps
from conation.persistence.locks import FileLock, beside, is_locked
from conation.state.archive import Found

APPLICATION_ID, FLEET_ID = int.from_bytes(b"cona"), int.from_bytes(b"conf")
_SCHEMA = (
    """CREATE TABLE records (
        agent TEXT, kind TEXT, key, data TEXT NOT NULL, sum INTEGER NOT NULL, PRIMARY KEY (agent, kind, key)
    ) WITHOUT ROWID""",
    "CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT, data TEXT NOT NULL, sum INTEGER NOT NULL)",
)
_AGENT = ""
"""The key of a store's only agent."""
_PROBE = 0.2
"""How many seconds a runner waits for the lock, which others hold for a moment to see whether it is free."""
_QUIET = 0.4
"""After so many seconds without a write, the log is folded into the file."""
_IN_USE = {"": (0x40000002, 510), "-shm": (128, 1)}
"""The bytes of each file that SQLite keeps locked, so that no other process deletes or resets the log under it."""


def no_store(name: str) -> str:
    """Return the error for a path that has no store."""
    return f"there is no store {name}; check the path, or make one with `conation run FILE --store {name}`"


class Store:
    """A file that is not a sound store of a known format is refused before anything is written to it."""

    def __init__(
        self, path: str | os.PathLike[str], *, as_runner: bool, may_create: bool = False, may_migrate: bool = True
    ) -> None:
        self.name, self.path, self._process = os.fspath(path), Path(path).resolve(), os.getpid()
        self._mutex = threading.RLock()
        self._written, self._timer = 0.0, threading.Timer(0, int)
        self._holds_secret = False
        self._held = Held(self.path)
        self._release = weakref.finalize(self, self._held.release)
        try:
            with self._trying("open"):
                self._open(as_runner, may_create, may_migrate)
        except BaseException:
            self.close()
            raise

    def _open(self, as_runner: bool, may_create: bool, may_migrate: bool) -> None:
        drop_inherited(self.path)
        version = self._version()
        if version is None and not may_create:
            raise StoreError(no_store(self.name))
        must_migrate = may_migrate and version is not None and version < migrations.current()
        if as_runner or must_migrate:
            self._lock(must_migrate)
        if version is None and self._version() is None:
            with draft(self.path) as db:
                marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {migrations.current()}"
                db.executescript(f"BEGIN; {'; '.join(_SCHEMA)}; {marks}")
                db.execute(wal.FIRST, (wal.UNSTAMPED,))
                db.execute(wal.RESTAMP)
        self._db = self._held.db = connect(self.path, "rw")
        self._db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        self._pragma("user_version")
        for suffix, place in _IN_USE.items():
            if beside(self.path, suffix).exists():
                self._held.pins.append((pin := FileLock(beside(self.path, suffix), os.O_RDONLY), place))
                pin.share(*place)
        if must_migrate:
            self._migrate()
            if not as_runner and self._held.lock:
                self._held.lock.close()

    def _pragma(self, name: str) -> Any:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    def _version(self) -> int | None:
        """None if there is no file, or an empty one."""
        if not self.path.exists() or not self.path.stat().st_size:
            return None
        mark = self._peek("PRAGMA application_id")
        if FLEET_ID in (mark, mark or self._peek("PRAGMA application_id", beside(self.path, "-wal").exists())):
            raise HoldsFleet(f"{self.name} holds a fleet; name one of its agents with --agent, or use `conation.Fleet`")
        if mark != APPLICATION_ID:
            raise StoreError(f"{self.name} is not a conation store; it was left as it is")
        self._set_aside_foreign_log()
        version = int(self._peek("PRAGMA user_version", with_log=beside(self.path, "-wal").exists()))
        if version > migrations.current():
            raise StoreError(
                f"{self.name} has format {version}, from a newer conation; this reads {migrations.current()}"
            )
        return version

    def _peek(self, query: str, with_log: bool = False) -> Any:
        """In the middle of a checkpoint the header counts pages that only the log has; `writable_schema` allows it."""
        with closing(connect(self.path, "ro" if with_log else "ro&immutable=1")) as db:
            db.execute("PRAGMA writable_schema = ON")
            return db.execute(query).fetchone()[0]

    def _set_aside_foreign_log(self) -> None:
        """A log that another process is writing changes under this check, and is then left alone."""
        log = beside(self.path, "-wal")

        def look() -> tuple[bytes, str]:
            is_stamped = self._peek("PRAGMA user_version") > 1
            return wal.header(log), self._peek(wal.READ) if is_stamped else wal.UNSTAMPED

        with suppress(sqlite3.DatabaseError, FileNotFoundError, TypeError):
            if wal.header(log) and wal.is_foreign(log, (seen := look())[1]) and look() == seen:
                beside(self.path, "-shm").unlink(missing_ok=True)
                log.replace(beside(self.path, "-wal.foreign"))

    def _lock(self, is_old: bool) -> None:
        self._held.lock = FileLock(beside(self.path, "-lock"))
        if (is_old and is_run_in_format_1(beside(self.path, "-lock"))) or not self._held.lock.acquire(_PROBE):
            hint = "reach it with the commands that take --store, or with `conation.connect`"
            raise AlreadyRunning(f"the agent in {self.name} is already running; {hint}")

    def _migrate(self) -> None:
        """Bring the file to the present format, in one transaction."""
        with self._transaction("IMMEDIATE"):
            version = self._pragma("user_version")
            try:
                records, inbox = migrations.migrated(version, self._records(version), self._inbox())
            except (LookupError, TypeError, ValueError) as error:
                raise sqlite3.DatabaseError(f"{type(error).__name__}: {error}") from error
            stamp = wal.UNSTAMPED if version == 1 else self._db.execute(wal.READ).fetchone()[0]
            for statement in ("DROP TABLE records", "DROP TABLE inbox", *_SCHEMA):
                self._db.execute(statement)
            self._db.execute(wal.FIRST, (stamp,))
            self._write(records, ())
            for _, command in inbox:
                self._post(command)
            self._db.execute(f"PRAGMA user_version = {migrations.current()}")
            self._restamp()

    def check_process(self) -> None:
        """Raise an error in a process that has inherited the store."""
        if os.getpid() != self._process:
            hint = "open it after the fork, in one process, and reach it from the others with `conation.connect`"
            raise StoreError(f"the store {self.name} was opened before this process was forked; {hint}")

    @contextmanager
    def _trying(self, verb: str) -> Iterator[None]:
        self.check_process()
        try:
            with self._mutex:
                yield
        except (OSError, sqlite3.OperationalError) as error:
            raise StoreError(f"cannot {verb} {self.name}: {getattr(error, 'strerror', None) or error}") from None
        except sqlite3.ProgrammingError:
            raise StoreError(f"the store {self.name} has been closed") from None
        except sqlite3.DatabaseError as error:
            is_other = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_NOTADB
            problem = "not a conation store" if is_other else f"damaged ({error})"
            raise StoreError(f"{self.name} is {problem}; it was left as it is") from None

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    def read(self, whole: bool = False) -> tuple[list[Record], list[Posted]]:
        """Return the records in order of kind and key, and the inbox, as they were at one moment.

        Only the `whole` has the archive. Until there is one, the file is small enough to check every page.
        """
        with self._trying("read"), self._transaction("DEFERRED"):
            if whole or not self._select("kind = ? LIMIT 1", ARCHIVED):
                return self._records(migrations.current()), self._inbox()
            halves = (self._select(f"kind {side} ? ORDER BY kind, key", ARCHIVED) for side in "<>")
            return [record for half in halves for record in half], self._inbox()

    def _records(self, version: int) -> list[Record]:
        if (verdict := self._pragma("quick_check(1)")) != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        if version > 1:
            return self._select("TRUE ORDER BY kind, key")
        rows = self._db.execute("SELECT kind, key, CAST(data AS BLOB), sum FROM records ORDER BY kind, key")
        return [(kind, key, _checked(f"{kind} {key}", data, sum)) for kind, key, data, sum in rows]

    def _select(self, condition: str, *values: object) -> list[Record]:
        query = f"SELECT kind, key, CAST(data AS BLOB), sum FROM records WHERE agent = ? AND {condition}"
        return [
            (json.loads(f'"{kind}"') if "\\" in kind else kind, key, _checked(f"{kind} {key}", data, sum))
            for kind, key, data, sum in self._db.execute(query, (_AGENT, *values))
            if kind != wal.KIND
        ]

    def scan(self, low: str, high: str, backwards: bool, count: int) -> list[Found]:
        """Return so many of the archive's keys from one up to another, with their data. It may have been closed."""
        if not self._release.alive:
            with closing(Store(self.path, as_runner=False)) as again:
                return again.scan(low, high, backwards, count)
        with self._trying("read"):
            condition = f"kind = ? AND key >= ? AND key < ? ORDER BY key {'DESC' * backwards} LIMIT ?"
            return [(str(key), data) for _, key, data in self._select(condition, ARCHIVED, low, high, count)]

    def inbox(self) -> list[Posted]:
        with self._trying("read"):
            return self._inbox()

    def _inbox(self) -> list[Posted]:
        rows = self._db.execute("SELECT id, CAST(data AS BLOB), sum FROM inbox ORDER BY id").fetchall()
        return [(id, _checked("", data, sum)) for id, data, sum in rows]

    def record(self, kind: str, key: int) -> Any:
        """Return the data of one record, or None."""
        with self._trying("read"):
            return next((data for _, _, data in self._select("kind = ? AND key = ?", kind, key)), None)

    def data_version(self) -> int:
        """Return a number that differs once another connection has written."""
        with self._trying("read"):
            return int(self._pragma("data_version"))

    def has_runner(self) -> bool:
        with self._trying("read"):
            return is_locked(beside(self.path, "-lock"))

    def write(self, records: Iterable[Record], taken: Sequence[int] = ()) -> None:
        """Save records and take commands from the inbox, all or none, and wait until that is on the disk."""
        with self._trying("write to"), self._transaction("IMMEDIATE"):
            self._write(records, taken)
            self._restamp()

    def _write(self, records: Iterable[Record], taken: Sequence[int]) -> None:
        kept, gone = [], []
        for (kind, key), data in {(dumps(kind)[1:-1], key): data for kind, key, data in records}.items():
            if data is None:
                gone.append((_AGENT, kind, key))
            else:
                kept.append((_AGENT, kind, key, text := dumps(data), checksum(f"{kind} {key}", text.encode())))
        if gone:
            self._db.executemany("DELETE FROM records WHERE agent = ? AND kind = ? AND key = ?", gone)
        if taken:
            self._db.executemany("DELETE FROM inbox WHERE id = ?", [(id,) for id in taken])
        self._db.executemany("REPLACE INTO records VALUES (?, ?, ?, ?, ?)", kept)

    def post(self, command: Any) -> None:
        """Put an encoded command in the inbox, and wait until that is on the disk."""
        with self._trying("write to"), self._transaction("IMMEDIATE"):
            self._post(command)
            self._restamp()

    def _post(self, command: Any) -> None:
        row = _AGENT, (data := dumps(command)), checksum("", data.encode())
        self._db.execute("INSERT INTO inbox (agent, data, sum) VALUES (?, ?, ?)", row)

    def _restamp(self) -> None:
        self._db.execute(wal.RESTAMP)
        if not self._written:
            self._fold_after(_QUIET)
        self._written = time.monotonic()

    def _fold_after(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._fold)
        self._timer.daemon = True
        self._timer.start()

    def _fold(self) -> None:
        """Once the store is quiet, make the file whole without its log."""
        with suppress(StoreError, RuntimeError), self._trying("write to"):
            written, self._written = self._written, 0
            if (left := written + _QUIET - time.monotonic()) > 0 or not self._checkpoint():
                self._fold_after(left if left > 0 else _QUIET)
                self._written = written

    def _checkpoint(self) -> bool:
        """Copy the log to the file, and empty it if it holds a secret. Return False if a reader is in the way."""
        self._pragma("busy_timeout = 0")
        try:
            mode = "TRUNCATE" if self._holds_secret else "PASSIVE"
            is_busy, logged, copied = self._db.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        finally:
            self._pragma(f"busy_timeout = {PATIENCE * 1000}")
        self._holds_secret &= bool(is_busy)
        return not is_busy and logged == copied

    def erase(self) -> None:
        """Remove from the log what has been deleted: now, or else as soon as no reader is in the way."""
        self._holds_secret = True
        with suppress(StoreError), self._trying("write to"):
            self._checkpoint()

    def back_up(self, target: Path) -> None:
        """Copy the store, as it is at one moment, to a file that is whole by itself. Only a store is overwritten."""
        if target.resolve() == self.path:
            raise StoreError(f"{target} is the store itself; give another file")
        old = Store(target, as_runner=True, may_migrate=False) if target.exists() and target.stat().st_size else None
        try:
            with self._trying("back up"), draft(target.resolve()) as db:
                self._db.backup(db)
                if self._pragma("user_version") > 1:
                    db.executescript(f"{wal.RESTAMP}; {wal.RESTAMP}")
                if old is not None:
                    old._held.disconnect()  # noqa: SLF001
        finally:
            if old is not None:
                old.close()

    def close(self) -> None:
        if os.getpid() == self._process:
            with self._mutex:
                self._timer.cancel()
                self._release()


def _checked(label: str, data: bytes, sum: int) -> Any:
    try:
        return checked(label, data, sum)
    except ValueError as error:
        raise sqlite3.DatabaseError(error) from None
