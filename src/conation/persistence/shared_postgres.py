"""A fleet's tables in PostgreSQL."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from conation.logic.errors import extra
from conation.persistence.format import StoreError, dumps
from conation.persistence.shared import OR_REPLACE, STAMP, Connection, Database, Letter, Row, Unavailable

with extra("postgres"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

_WORDS = {
    "now": "date_part('epoch', clock_timestamp())",
    "unless_locked": "FOR NO KEY UPDATE SKIP LOCKED",
    "kept": "FOR KEY SHARE",
    "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "clustered": "",
    "bytewise": 'COLLATE "C"',
}
_BEGIN = {
    "read": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    "write": "BEGIN",
    "note": "BEGIN; SET LOCAL synchronous_commit = off",
    "create": "BEGIN; SELECT pg_advisory_xact_lock(hashtext('conation'))",
}
_RECORDS = f"""
    WITH held AS ({STAMP} RETURNING name),
    new AS (
        SELECT name, one->>0 AS kind, one->>1 AS key, one->>2 AS data, (one->>3)::bigint AS sum
        FROM held, jsonb_array_elements(?::jsonb) AS one
    ),
    kept AS (INSERT INTO conation_records SELECT * FROM new WHERE data IS NOT NULL {OR_REPLACE}),
    gone AS (DELETE FROM conation_records WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM conation_records WHERE (agent, kind, key) = (new.name, new.kind, new.key))
        FROM new WHERE data IS NULL
    )))"""
_SAVE = f"{_RECORDS} SELECT 1 FROM held"
_SAVE_WITH_MAIL = f"""{_RECORDS},
    taken AS (DELETE FROM conation_inbox WHERE id = ANY (ARRAY(
        SELECT ids.value::bigint FROM held, jsonb_array_elements_text(?::jsonb) AS ids
    ))),
    posted AS (
        INSERT INTO conation_inbox (agent, data, sum) SELECT one->>2, one->>0, (one->>1)::bigint
        FROM held, jsonb_array_elements(?::jsonb) WITH ORDINALITY AS letters (one, place)
        WHERE EXISTS (SELECT 1 FROM conation_agents WHERE name = one->>2 FOR KEY SHARE) ORDER BY place
    ) SELECT pg_notify('conation', '') FROM held"""
_SETTINGS = "SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off"
"""A plan that is prepared while the tables are small must use their indexes all the same."""
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
_POLL = 1
_PASSING = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,
)


@cache
def _spelt(query: str) -> str:
    return query.format(**_WORDS).replace("?", "%s")


class Server(Database):
    """It ends the session of a process that stalls in a transaction for a `turn`, which frees its locks."""

    def __init__(self, url: str, turn: float) -> None:
        try:
            if not re.fullmatch(r"\w+://([^@/?]*@)?[^@]*", url):
                raise psycopg.ProgrammingError
            self._address: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            hint = "write it as postgresql://user:password@host/database, with %40 for an `@` and %2F for a `/`"
            raise StoreError(f"cannot read the database's URL; {hint}") from None
        super().__init__(f"the database {self._address.get('dbname', '')} at {self._address.get('host', 'localhost')}")
        self._turn = turn

    def _connect(self) -> Any:
        db = psycopg.connect(autocommit=True, **self._address)
        db.execute(f"SET idle_in_transaction_session_timeout = {round(self._turn * 1000)}")
        db.execute(_SETTINGS)
        return db

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            is_passing = isinstance(error, _PASSING)
            cause = " ".join(str(error).splitlines()[0].split())
            raise (Unavailable if is_passing else StoreError)(f"cannot use {self.name}: {cause}") from None

    @contextmanager
    def _transaction(self, db: Any, kind: str) -> Iterator[None]:
        """After an error the connection is closed, which rolls it back."""
        db.execute(_BEGIN[kind], prepare=False)
        yield
        db.execute("COMMIT", prepare=False)

    def _save(
        self, stamping: Sequence[Any], name: str, rows: Sequence[Row], taken: Sequence[int], letters: Sequence[Letter]
    ) -> bool:
        """It is one statement, and so one trip to the server, in which this process cannot stall."""
        mail = [dumps(list(taken)), dumps(letters)] if taken or letters else []
        with self._borrowed() as db:
            return (
                self._run(db, _SAVE_WITH_MAIL if mail else _SAVE, *stamping, dumps(rows), *mail).fetchone() is not None
            )

    def _has_tables(self, db: Connection) -> bool:
        return db.execute("SELECT to_regclass('conation_fleet')").fetchone()[0] is not None

    def _spelt(self, query: str) -> str:
        return _spelt(query)

    @contextmanager
    def listening(self, bell: threading.Event) -> Iterator[float]:
        is_over = threading.Event()

        def listen() -> None:
            while not is_over.is_set():
                with suppress(psycopg.Error), self._connect() as db:
                    db.execute("LISTEN conation")
                    while not is_over.is_set():
                        for _ in db.notifies(timeout=_POLL, stop_after=1):
                            bell.set()
                is_over.wait(_POLL)

        threading.Thread(target=listen, daemon=True).start()
        try:
            yield _POLL
        finally:
            is_over.set()

    def _announce(self, db: Connection) -> None:
        db.execute("NOTIFY conation")

    def erase(self) -> None:
        """Its log and its backups are its operator's."""
