"""Wording that reasons, questions and explanations share."""

from __future__ import annotations

from collections.abc import Iterable

_MOST_NAMED = 5


def listing(things: Iterable[object], joint: str = "and") -> str:
    """Return some things as in "a, b and c". Of a long list, only the first are named."""
    *first, last = [str(thing) for thing in things] or [""]
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) - _MOST_NAMED + 1} more"
    return f"{', '.join(first)} {joint} {last}" if first else last
