"""Splitting a problem into parts that share nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def components(things: Sequence[T], links: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """The things in groups that are connected by shared links. Groups and members keep their order."""
    leaders = list(range(len(things)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    first: dict[Hashable, int] = {}
    for at, thing in enumerate(things):
        for link in links(thing):
            leaders[leader(at)] = leader(first.setdefault(link, at))
    groups: dict[int, list[T]] = {}
    for at, thing in enumerate(things):
        groups.setdefault(leader(at), []).append(thing)
    return list(groups.values())
