"""A store: records that one runner writes, and an inbox that anyone may add to. All of it is JSON, with checksums."""

from __future__ import annotations

import json
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeAlias
from zlib import crc32

from conation.logic.errors import AlreadyRunning, ConationError
from conation.storage import format

Record: TypeAlias = tuple[str, int | str, Any]
"""A kind, a key and data. With None for data, it is gone."""
Letter: TypeAlias = tuple[int, Any]
"""An input in the inbox, with its number."""

_KEEP = "REPLACE INTO records VALUES (?, ?, ?, ?)"
_PATIENCE = 30
"""How many seconds a writer waits for another."""
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class StoreError(ConationError):
    """A store cannot be opened, read or written."""


class Store:
    """A file that is not a sound store of a known format is refused before anything is written to it."""

    def __init__(self, path: str | os.PathLike[str], *, as_runner: bool, may_create: bool = False) -> None:
        self.name, self.path = os.fspath(path), Path(path).resolve()
        self._connections: list[sqlite3.Connection] = []
        try:
            with self._trying("open"):
                self._open(as_runner, may_create)
        except BaseException:
            self.close()
            raise

    def _open(self, as_runner: bool, may_create: bool) -> None:
        version = self._version()
        if version is None and not may_create:
            raise StoreError(f"there is no store {self.name}; make it with `conation run FILE --store {self.name}`")
        if as_runner or (version or 0) < format.current():
            self._lock()
        if version is None and self._version() is None:
            self._create()
        self._db = self._connect(self.path, "rw", _PATIENCE)
        self._db.execute("PRAGMA synchronous = FULL")
        if (version := self._db.execute("PRAGMA user_version").fetchone()[0]) < format.current():
            with self._transaction("IMMEDIATE"):
                for migrate in format.MIGRATIONS[version - 1 :]:
                    migrate(self._db)
                self._db.execute(f"PRAGMA user_version = {format.current()}")

    def _connect(self, path: Path, mode: str, patience: float) -> sqlite3.Connection:
        uri = f"{path.as_uri()}?mode={mode}"
        db = sqlite3.connect(uri, timeout=patience, isolation_level=None, check_same_thread=False, uri=True)
        self._connections.append(db)
        return db

    def _version(self) -> int | None:
        """None if there is no file, or an empty one."""
        if not self.path.exists() or not self.path.stat().st_size:
            return None
        if self._peek("ro&immutable=1", "application_id") != format.APPLICATION_ID:
            raise StoreError(f"{self.name} is not a conation store; it was left as it is")
        has_log = Path(f"{self.path}-wal").exists()
        mode = "ro" if has_log else "ro&immutable=1"
        if (version := self._peek(mode, "user_version")) > format.current():
            raise StoreError(f"{self.name} has format {version}, from a newer conation; this reads {format.current()}")
        return int(version)

    def _peek(self, mode: str, pragma: str) -> Any:
        """In the middle of a checkpoint the header counts pages that only the log has; `writable_schema` allows it."""
        with closing(self._connect(self.path, mode, _PATIENCE)) as db:
            db.execute("PRAGMA writable_schema = ON")
            return db.execute(f"PRAGMA {pragma}").fetchone()[0]

    def _lock(self) -> None:
        """A transaction on an empty file beside the store, which the system ends if the process dies."""
        try:
            lock = self._connect(Path(f"{self.path}-lock"), "rwc", 0)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            hint = "reach it with the commands that take --store, or with `conation.connect`"
            raise AlreadyRunning(f"the agent in {self.name} is already running; {hint}") from None

    def _create(self) -> None:
        """It is made apart, readable by its owner only, and appears whole."""
        handle, draft = tempfile.mkstemp(dir=self.path.parent, prefix=f".{self.path.name}.")
        os.close(handle)
        try:
            with closing(sqlite3.connect(draft)) as db:
                marks = f"PRAGMA application_id = {format.APPLICATION_ID}; PRAGMA user_version = {format.current()}"
                db.executescript(f"BEGIN; {format.SCHEMA} {marks}; COMMIT; PRAGMA journal_mode = WAL")
            for suffix in ("-wal", "-shm"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            os.replace(draft, self.path)
        finally:
            Path(draft).unlink(missing_ok=True)

    @contextmanager
    def _trying(self, verb: str) -> Iterator[None]:
        try:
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
        self._db.execute(f"BEGIN {kind}")
        with self._db:
            yield

    def read(self) -> tuple[list[Record], list[Letter]]:
        """The records in order of kind and key, and the inbox, as they were at one moment."""
        with self._trying("read"), self._transaction("DEFERRED"):
            if (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            rows = self._db.execute("SELECT kind, key, CAST(data AS BLOB), sum FROM records ORDER BY kind, key")
            return [(kind, key, _checked(f"{kind} {key}", data, sum)) for kind, key, data, sum in rows], self.letters()

    def letters(self) -> list[Letter]:
        with self._trying("read"):
            rows = self._db.execute("SELECT id, CAST(data AS BLOB), sum FROM inbox ORDER BY id").fetchall()
            return [(id, _checked("", data, sum)) for id, data, sum in rows]

    def stamp(self) -> int:
        """A number that differs once another process has written."""
        with self._trying("read"):
            return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def write(self, records: Iterable[Record], taken: Sequence[int] = ()) -> None:
        """Save records and take letters from the inbox, all or none, and wait until that is on the disk."""
        kept, gone = [], []
        for (kind, key), data in {(kind, key): data for kind, key, data in records}.items():
            if data is None:
                gone.append((kind, key))
            else:
                kept.append((kind, key, text := _dumps(data), _sum(f"{kind} {key}", text.encode())))
        with self._trying("write to"):
            if len(kept) == 1 and not (gone or taken):  # One statement is a transaction of its own.
                self._db.execute(_KEEP, kept[0])
                return
            with self._transaction("IMMEDIATE"):
                self._db.executemany("DELETE FROM records WHERE kind = ? AND key = ?", gone)
                self._db.executemany(_KEEP, kept)
                self._db.executemany("DELETE FROM inbox WHERE id = ?", [(id,) for id in taken])

    def post(self, letter: Any) -> None:
        data = _dumps(letter)
        with self._trying("write to"):
            self._db.execute("INSERT INTO inbox (data, sum) VALUES (?, ?)", (data, _sum("", data.encode())))

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()


def _sum(label: str, data: bytes) -> int:
    return crc32(data, crc32(label.encode(errors="replace")))


def _checked(label: str, data: bytes, sum: int) -> Any:
    if not isinstance(data, bytes) or _sum(label, data) != sum:
        raise sqlite3.DatabaseError(f"the record `{label or 'inbox'}` does not match its checksum")
    return json.loads(data)
