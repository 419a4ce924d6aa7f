"""The part of a store that is read only on demand: JSON data under labels, each in the order of its places."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from heapq import merge
from itertools import chain
from operator import itemgetter
from typing import Any, TypeAlias

from conation.logic.decimals import Digits
from conation.logic.terms import Struct, Term, Terms, Var, rewrite

Found: TypeAlias = tuple[str, Any]
END = "~"
"""It comes after every place."""
_FIRST_READ, _LONGEST_READ = 2, 256
_ID_DIGITS = 10


def place(time: float, id: int = 0) -> str:
    """Return a text that sorts as a time and then an id do."""
    bits = int.from_bytes(struct.pack(">d", time + 0.0))
    return f"{bits ^ (2**64 - 1 if time < 0 else 2**63):016x}{id:0{_ID_DIGITS}x}"


def id_at(place: str) -> int:
    return int(place[-_ID_DIGITS:], 16)


def fingerprint(*terms: Term) -> str:
    """Return a short text that is the same for equal terms, in any process. Variables go by their names."""
    return str(rewrite(Struct("", terms), _of_leaf, _of_structure))


def _of_leaf(leaf: Term) -> str:
    if isinstance(leaf, Digits):
        return f"digits {leaf.exact}"
    if isinstance(leaf, int | float):
        return hex(int(leaf)) if isinstance(leaf, int) or leaf.is_integer() else leaf.hex()
    return f"text {leaf}" if isinstance(leaf, str) else f"variable {leaf}" if type(leaf) is Var else "collection"


def _of_structure(name: str, args: Terms, annots: Terms) -> str:
    return blake2b(ascii((str(name), args, sorted(map(str, set(annots))))).encode(), digest_size=10).hexdigest()


@dataclass
class Archive:
    """What is put in it can be read at once, and is written with the agent's next save."""

    read: Callable[[str, str, bool, int], list[Found]]
    """Gives so many of the stored keys from one up to another, with their data; if asked, from the last."""
    encode: Callable[[Any], Any]
    """Gives None for a row that cannot be kept apart from its agent."""
    decode: Callable[[Any], Any]
    contents: dict[str, Any] = field(default_factory=dict)
    """What its users must know of it without reading it, as JSON data."""
    unsaved: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By label and place. None stands for what has gone."""

    def copy(self) -> Archive:
        unsaved = {label: dict(some) for label, some in self.unsaved.items()}
        return replace(self, contents=deepcopy(self.contents), unsaved=unsaved)

    def put(self, label: str, place: str, data: Any) -> None:
        self.unsaved.setdefault(label, {})[place] = data

    def changes(self) -> list[Found]:
        return [(f"{label}/{place}", data) for label, some in self.unsaved.items() for place, data in some.items()]

    def get(self, label: str, place: str) -> Any:
        if place in (own := self.unsaved.get(label, {})):
            return own[place]
        return next((data for _, data in self._stored(f"{label}/{place}", f"{label}/{place}{END}", False)), None)

    def scan(self, label: str, low: str = "", high: str = END, backwards: bool = False) -> Iterator[Found]:
        """Return the places of a label from one up to another, with their data."""
        own = {place: data for place, data in self.unsaved.get(label, {}).items() if low <= place < high}
        stored = self._stored(f"{label}/{low}", f"{label}/{high}", backwards)
        old = ((place, data) for key, data in stored if (place := key[len(label) + 1 :]) not in own)
        new = [(place, own[place]) for place in sorted(own, reverse=backwards) if own[place] is not None]
        return merge(old, new, key=itemgetter(0), reverse=backwards) if new else old

    def discard(self, prefix: str, is_meant: Callable[[str], bool]) -> None:
        """Remove some places from every label that has a prefix."""
        for key, _ in chain(self.changes(), self._stored(prefix, prefix + END, False)):
            label, place = key.split("/")
            if label.startswith(prefix) and is_meant(place):
                self.put(label, place, None)

    def _stored(self, low: str, high: str, backwards: bool) -> Iterator[Found]:
        count = _FIRST_READ
        while True:
            yield from (found := self.read(low, high, backwards, count))
            if len(found) < count:
                return
            low, high = (low, found[-1][0]) if backwards else (found[-1][0] + END, high)
            count = min(8 * count, _LONGEST_READ)
