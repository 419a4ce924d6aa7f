"""The tables in which many processes keep many agents, in SQL that SQLite and PostgreSQL both read.

An agent's row says who holds it and until when, by the database's clock. Every write is conditional on that row, so a
process that has lost an agent can save nothing.
"""

from __future__ import annotations

import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple, Protocol, TypeAlias

from conation.persistence import migrations
from conation.persistence.format import ARCHIVED, Posted, Record, StoreError, checked, checksum, dumps
from conation.state.archive import Found

SCHEMA = (
    "CREATE TABLE conation_fleet (format INTEGER NOT NULL, number INTEGER NOT NULL, program TEXT NOT NULL)",
    """CREATE TABLE conation_agents (
        name TEXT PRIMARY KEY, holder TEXT, lease DOUBLE PRECISION NOT NULL DEFAULT 0, stamp TEXT NOT NULL DEFAULT '',
        due DOUBLE PRECISION, pauses INTEGER NOT NULL DEFAULT 0, asks INTEGER NOT NULL DEFAULT 0,
        program INTEGER NOT NULL DEFAULT 0, fault TEXT
    )""",
    "CREATE INDEX conation_due ON conation_agents (due) WHERE due IS NOT NULL AND fault IS NULL",
    "CREATE INDEX conation_pausing ON conation_agents (due) WHERE pauses = 1 AND fault IS NULL",
    "CREATE INDEX conation_asking ON conation_agents (name) WHERE asks = 1",
    """CREATE TABLE conation_records (
        agent TEXT, kind TEXT {bytewise}, key TEXT {bytewise}, data TEXT NOT NULL, sum BIGINT NOT NULL,
        PRIMARY KEY (agent, kind, key)
    ) {clustered}""",
    "CREATE TABLE conation_inbox (id {serial}, agent TEXT NOT NULL, data TEXT NOT NULL, sum BIGINT NOT NULL)",
    "CREATE INDEX conation_post ON conation_inbox (agent)",
)
_DUE = """
    SELECT name FROM (
        SELECT name FROM conation_agents WHERE due <= ? AND fault IS NULL AND lease < {now} ORDER BY due LIMIT ?
    ) AS timed UNION SELECT name FROM (
        SELECT DISTINCT name FROM conation_inbox CROSS JOIN conation_agents
        WHERE name = agent AND fault IS NULL AND lease < {now} LIMIT ?
    ) AS posted"""
_NEXT = """SELECT
    (SELECT min(due) FROM conation_agents WHERE due IS NOT NULL AND fault IS NULL),
    EXISTS (SELECT 1 FROM conation_agents WHERE pauses = 1 AND fault IS NULL),
    EXISTS (SELECT 1 FROM conation_inbox CROSS JOIN conation_agents WHERE name = agent AND fault IS NULL)"""
_TAKE = """
    UPDATE conation_agents SET holder = ?, lease = {now} + ?
    WHERE name = (SELECT name FROM conation_agents WHERE name = ? AND lease < {now} {unless_locked})
    RETURNING stamp, (SELECT number FROM conation_fleet)"""
_LET_GO = """
    UPDATE conation_agents SET holder = NULL, lease = 0, fault = ?,
    due = CASE WHEN stamp = '' OR program = (SELECT number FROM conation_fleet) THEN due ELSE 0 END
    WHERE name = ? AND holder = ?"""
_RECORDS = "SELECT kind, key, data, sum FROM conation_records WHERE agent = ? AND kind"
_INBOX = "SELECT id, data, sum FROM conation_inbox WHERE agent = ? ORDER BY id"
_NEWS = "SELECT number, id, data, sum FROM conation_fleet LEFT JOIN conation_inbox ON agent = ? ORDER BY id"
_NEXT_OF_ONE = """
    SELECT due, pauses, EXISTS (SELECT 1 FROM conation_inbox WHERE agent = name), lease > {now}
    FROM conation_agents WHERE name = ? AND fault IS NULL"""
STAMP = """
    UPDATE conation_agents SET stamp = ?, due = ?, pauses = ?, asks = ?, program = ?
    WHERE name = ? AND holder = ? AND stamp != ?"""
POST = "INSERT INTO conation_inbox (agent, data, sum) SELECT name, ?, ? FROM conation_agents WHERE name = ? {kept}"
OR_REPLACE = "ON CONFLICT (agent, kind, key) DO UPDATE SET data = excluded.data, sum = excluded.sum"

Row: TypeAlias = tuple[str, str, str | None, int]
"""A record's kind, key and data as JSON, and its checksum. With no data, it is gone."""
Letter: TypeAlias = tuple[str, int, str]
"""A command as JSON, its checksum, and its receiver."""


class Unavailable(StoreError):
    """The database cannot be reached now."""


class Lost(StoreError):
    """Another process has taken an agent over."""


def lost(name: str) -> Lost:
    return Lost(f"this process has lost its turn with {name}, to another that has taken it over")


class Gone(StoreError):
    """An agent has been deleted, or moved out."""


def gone(name: str) -> Gone:
    return Gone(f"{name} is no longer in the fleet")


def _sealed(letters: Iterable[tuple[str, Any]]) -> list[Letter]:
    return [(data := dumps(command), checksum("", data.encode()), name) for name, command in letters]


class Connection(Protocol):
    def execute(self, query: str, values: Sequence[Any] = ..., /) -> Any: ...
    def close(self) -> None: ...


class Summary(NamedTuple):
    """What is known of an agent without loading it."""

    due: float | None
    pauses: int
    """1 if it waits for a time that a run with no duration sits out."""
    asks: int
    program: int


class Database(ABC):
    """Any thread may use it. `name` is what may be shown of its address."""

    def __init__(self, name: str) -> None:
        self.name, self._process = name, os.getpid()
        self._idle: list[Connection] = []
        self._is_closed = False

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _translating(self) -> AbstractContextManager[None]:
        """Turn the driver's errors into `StoreError`, or `Unavailable` if they may pass."""

    @abstractmethod
    def _transaction(self, db: Connection, kind: str) -> AbstractContextManager[object]:
        """One that is to `read` at one moment, to `write` to the disk, to `note` what may be lost, or to `create`."""

    @abstractmethod
    def _has_tables(self, db: Connection) -> bool: ...

    @abstractmethod
    def _spelt(self, query: str) -> str:
        """A query in its dialect."""

    @abstractmethod
    def listening(self, bell: threading.Event) -> AbstractContextManager[float]:
        """Have a bell rung when there may be new work, and give the seconds after which to look anyway."""

    @abstractmethod
    def _announce(self, db: Connection) -> None:
        """Ring the bells when this transaction has ended."""

    @abstractmethod
    def erase(self) -> None:
        """Remove from its log what has been deleted, as far as it can."""

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise StoreError(f"{self.name} was opened before this process was forked; open the fleet after the fork")

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        """A connection that has had an error is closed, with the idle ones, which may be as dead."""
        self.check_process()
        if self._is_closed:
            raise StoreError(f"{self.name} has been closed")
        with self._translating():
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            except BaseException:
                db.close()
                self._close_idle()
                raise
            self._idle.append(db)

    @contextmanager
    def _in(self, kind: str) -> Iterator[Connection]:
        with self._borrowed() as db, self._transaction(db, kind):
            yield db

    def _run(self, db: Connection, query: str, *values: Any) -> Any:
        return db.execute(self._spelt(query), values)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        """A pooled connection may have died since it was last used, so a second one is tried."""
        with suppress(Unavailable), self._borrowed() as db:
            return list(self._run(db, query, *values))
        with self._borrowed() as db:
            return list(self._run(db, query, *values))

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def close(self) -> None:
        self._is_closed = True
        if os.getpid() == self._process:
            self._close_idle()

    def found(self, program: Any) -> None:
        """Make the tables, with a first program, unless they are there."""
        with self._in("create") as db:
            if not self._has_tables(db):
                if program is None:
                    raise StoreError(f"{self.name} holds no fleet yet; open it with a program")
                for statement in SCHEMA:
                    self._run(db, statement)
                self._run(db, "INSERT INTO conation_fleet VALUES (?, 1, ?)", migrations.current(), dumps(program))
            (version,) = self._run(db, "SELECT format FROM conation_fleet").fetchone()
            if version > migrations.current():
                raise StoreError(f"{self.name} has format {version}, from a newer conation")

    def program(self) -> tuple[int, Any]:
        """Return the number of the present program, and that program."""
        ((number, data),) = self._rows("SELECT number, program FROM conation_fleet")
        return number, json.loads(data)

    def replace_program(self, program: Any) -> None:
        """Every agent becomes due, so that any worker brings it to the new one."""
        with self._in("write") as db:
            self._run(db, "UPDATE conation_fleet SET number = number + 1, program = ?", dumps(program))
            self._run(db, "UPDATE conation_agents SET due = 0, fault = NULL WHERE stamp != ''")

    def names(self, asking: bool = False) -> list[str]:
        where = "asks = 1" if asking else "stamp != ''"
        return sorted(name for (name,) in self._rows(f"SELECT name FROM conation_agents WHERE {where}"))

    def faults(self) -> dict[str, str]:
        rows = self._rows("SELECT name, fault FROM conation_agents WHERE fault IS NOT NULL")
        return {name: json.loads(fault) for name, fault in sorted(rows)}

    def due(self, now: float, most: int, only: str | None) -> list[str]:
        """Return some agents that have something to do, and that nobody holds."""
        if only is None:
            return [name for (name,) in self._rows(_DUE, now, most, most)]
        rows = self._rows(_NEXT_OF_ONE, only)
        return [
            only for due, _, has_post, is_held in rows if not is_held and (has_post or (due is not None and due <= now))
        ]

    def next_due(self, only: str | None) -> tuple[float | None, bool]:
        """Return when any agent next has something to do, and whether any is in a wait that a run sits out."""
        rows = self._rows(_NEXT) if only is None else self._rows(_NEXT_OF_ONE, only)
        due, pauses, has_post, *_ = rows[0] if rows else (None, False, False)
        return 0 if has_post else due, bool(pauses)

    def version(self, name: str) -> tuple[str, int, int | None, bool] | None:
        """Return an agent's last stamp, its program, its last post and whether it is held; or None if there is none."""
        post = "(SELECT max(id) FROM conation_inbox WHERE agent = name)"
        query = f"SELECT stamp, program, {post}, lease > {{now}} FROM conation_agents WHERE name = ? AND stamp != ''"
        return next(iter(self._rows(query, name)), None)

    def take(self, name: str, holder: str, seconds: float, may_add: bool) -> tuple[str, int] | None:
        """Take an agent unless it is held. Return its last stamp, and the number of the present program."""
        with self._in("note") as db:
            row = self._run(db, _TAKE, holder, seconds, name).fetchone()
            if row is None and may_add:
                self._run(db, "INSERT INTO conation_agents (name) VALUES (?) ON CONFLICT DO NOTHING", name)
                row = self._run(db, _TAKE, holder, seconds, name).fetchone()
        return None if row is None else (row[0], row[1])

    def renew(self, name: str, holder: str, seconds: float) -> bool:
        """Hold an agent for longer, and return whether it was still held."""
        query = "UPDATE conation_agents SET lease = {now} + ? WHERE name = ? AND holder = ?"
        with self._in("note") as db:
            return bool(self._run(db, query, seconds, name, holder).rowcount)

    def let_go(self, name: str, holder: str, has_work: bool, fault: str | None) -> None:
        """No worker takes one that has a fault."""
        with self._in("note") as db:
            self._run(db, _LET_GO, fault and dumps(fault), name, holder)
            if has_work:
                self._announce(db)

    def read(self, name: str, whole: bool = False) -> tuple[list[Record], list[Posted]]:
        """Return an agent's records in order of kind and key, and its inbox, as they were at one moment.

        Only the `whole` has the archive.
        """
        query, kind = f"{_RECORDS} {'<=' if whole else '<'} ? UNION ALL {_RECORDS} > ?", dumps(ARCHIVED)
        with self._in("read") as db:
            rows = list(self._run(db, query, name, kind, name, kind))
            posted = self._inbox(self._run(db, _INBOX, name))
        return sorted(self._records(rows), key=lambda record: record[:2]), posted

    def scan(self, name: str, low: str, high: str, backwards: bool, count: int) -> list[Found]:
        """Return so many of the keys of an agent's archive from one up to another, with their data."""
        query = f"{_RECORDS} = ? AND key >= ? AND key < ? ORDER BY key {'DESC' * backwards} LIMIT ?"
        rows = self._rows(query, name, dumps(ARCHIVED), dumps(low)[:-1], dumps(high)[:-1], count)
        return [(str(key), data) for _, key, data in self._records(rows)]

    def _records(self, rows: Iterable[Any]) -> list[Record]:
        return [
            (json.loads(kind), json.loads(key), self._checked(f"{kind} {key}", data, sum))
            for kind, key, data, sum in rows
        ]

    def news(self, name: str) -> tuple[int, list[Posted]]:
        """Return the number of the present program, and an agent's inbox."""
        rows = self._rows(_NEWS, name)
        return rows[0][0], self._inbox(row[1:] for row in rows if row[1] is not None)

    def _inbox(self, rows: Iterable[Any]) -> list[Posted]:
        return [(id, self._checked("", data, sum)) for id, data, sum in rows]

    def _checked(self, label: str, data: str, sum: int) -> Any:
        try:
            return checked(label, data.encode(), sum)
        except ValueError as error:
            raise StoreError(f"{self.name} is damaged ({error}); it was left as it is") from None

    def post(self, name: str, command: Any) -> None:
        with self._in("write") as db:
            if not self._run(db, POST, *_sealed([(name, command)])[0]).rowcount:
                raise gone(name)
            self._announce(db)

    def write(
        self,
        name: str,
        holder: str,
        stamp: str,
        summary: Summary,
        records: Iterable[Record],
        taken: Sequence[int],
        letters: Sequence[tuple[str, Any]],
    ) -> None:
        """Save records, take commands from the inbox and post letters, all or none. To repeat it changes nothing."""
        rows: list[Row] = []
        for (kind, key), data in {(dumps(kind), dumps(key)): data for kind, key, data in records}.items():
            text = None if data is None else dumps(data)
            rows.append((kind, key, text, checksum(f"{kind} {key}", text.encode()) if text else 0))
        is_new = self._save((stamp, *summary, name, holder, stamp), name, rows, taken, _sealed(letters))
        if not is_new and (self.version(name) or [""])[0] != stamp:
            raise lost(name)

    @abstractmethod
    def _save(
        self, stamping: Sequence[Any], name: str, rows: Sequence[Row], taken: Sequence[int], letters: Sequence[Letter]
    ) -> bool:
        """Run `STAMP` with some values. If that finds its row, do the rest too, and return True."""

    def delete(self, name: str, holder: str, keep: Callable[[list[Posted]], object] = len) -> None:
        """Remove an agent. Once nothing more can be posted to it, and before it has gone, `keep` gets its inbox."""
        with self._in("write") as db:
            if not self._run(db, "DELETE FROM conation_agents WHERE name = ? AND holder = ?", name, holder).rowcount:
                raise lost(name)
            keep(self._inbox(self._run(db, _INBOX, name)))
            for table in ("conation_records", "conation_inbox"):
                self._run(db, f"DELETE FROM {table} WHERE agent = ?", name)
        self.erase()
