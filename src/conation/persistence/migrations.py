"""The steps that bring an agent's records from an older format to the present one."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from conation.persistence import format1
from conation.persistence.format import Posted, Record, Saved, by_kind

MIGRATIONS: list[Callable[[Saved, list[Posted]], None]] = [format1.migrate]
"""The first takes format 1 to format 2, and so on. Each changes the records and the inbox in place."""


def current() -> int:
    return len(MIGRATIONS) + 1


def migrated(
    version: int, records: Iterable[Record], inbox: Iterable[Posted] = ()
) -> tuple[list[Record], list[Posted]]:
    """Return an agent's records and inbox in the present format. The given ones may be changed."""
    saved, posted = by_kind(records), list(inbox)
    for migrate in MIGRATIONS[version - 1 :] if saved else ():
        migrate(saved, posted)
    return [(kind, key, data) for kind, some in saved.items() for key, data in some.items()], posted
