"""What a store holds, whatever keeps it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

from conation.logic.errors import ConationError

Record: TypeAlias = tuple[str, int | str, Any]
"""A kind, a key and JSON data. With None for data, it is gone."""
Posted: TypeAlias = tuple[int, Any]
"""A command in the inbox: its number, and JSON data."""
Saved: TypeAlias = dict[str, dict[Any, Any]]
"""One agent's data by kind and key, in order of key."""


class StoreError(ConationError):
    """A store cannot be opened, read or written."""


def by_kind(records: Iterable[Record]) -> Saved:
    saved: Saved = defaultdict(dict)
    for kind, key, data in records:
        saved[kind][key] = data
    return saved
