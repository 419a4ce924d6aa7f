"""The layout of a store, and the steps that bring an older one up to date."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable

APPLICATION_ID = int.from_bytes(b"cona")
SCHEMA = """
    CREATE TABLE records (
        kind TEXT, key, data TEXT NOT NULL, sum INTEGER NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, data TEXT NOT NULL, sum INTEGER NOT NULL);
"""
MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = []
"""The first takes format 1 to format 2, and so on. They all run in one transaction."""


def current() -> int:
    return len(MIGRATIONS) + 1
