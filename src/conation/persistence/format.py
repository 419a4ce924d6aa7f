"""What a store holds, whatever keeps it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias
from zlib import crc32

from conation.logic.errors import ConationError
from conation.state.archive import Found

Record: TypeAlias = tuple[str, int | str, Any]
"""A kind, a key and JSON data. With None for data, it is gone."""
Posted: TypeAlias = tuple[int, Any]
"""A command in the inbox: its number, and JSON data."""
Saved: TypeAlias = dict[str, dict[Any, Any]]
"""One agent's data by kind and key, in order of key."""
ARCHIVED = "#past"
"""The kind of the archive's records, which are not read when an agent is loaded. Their keys are texts."""


class StoreError(ConationError):
    """A store cannot be opened, read or written."""


class HoldsFleet(StoreError):
    """A file has been opened as one agent's, and is a fleet's."""


class Keeper(Protocol):
    """What keeps one agent for whoever runs it: a file of its own, or a turn in a fleet's database."""

    name: str

    def read(self) -> tuple[list[Record], list[Posted]]: ...
    def scan(self, low: str, high: str, backwards: bool, count: int) -> list[Found]: ...
    def inbox(self) -> list[Posted]: ...
    def write(self, records: Iterable[Record], taken: Sequence[int]) -> None: ...
    def erase(self) -> None: ...
    def check_process(self) -> None: ...
    def close(self) -> None: ...


dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def checksum(label: str, data: bytes) -> int:
    return crc32(data, crc32(label.encode(errors="replace")))


def checked(label: str, data: bytes, sum: int) -> Any:
    """Return some stored JSON, or raise a ValueError if it is not as it was written."""
    if not isinstance(data, bytes) or checksum(label, data) != sum:
        raise ValueError(f"the record `{label or 'inbox'}` does not match its checksum")
    return json.loads(data)


def by_kind(records: Iterable[Record]) -> Saved:
    saved: Saved = defaultdict(dict)
    for kind, key, data in records:
        saved[kind][key] = data
    return saved
