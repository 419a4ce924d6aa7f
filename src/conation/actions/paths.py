"""Where a text leads, if it is taken as a path."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TypeAlias

_LONGEST = 4096
Leads: TypeAlias = Mapping[str, tuple[str, ...]]
"""Where some paths led at one time."""


def is_path(text: str) -> bool:
    return 0 < len(text) <= _LONGEST and "\0" not in text and text.encode(errors="replace").decode() == text


def normal(path: str) -> str:
    return re.sub("^//", "/", os.path.normpath(path))


def targets(path: str) -> tuple[str, ...]:
    """Return where a path may lead now, or nothing if that cannot be found.

    The system follows a link before the `..` after it, and some tools do not.
    """
    try:
        return tuple(sorted({normal(os.path.realpath(one)) for one in {path, normal(path)}}))
    except (OSError, RecursionError):
        return ()


def fixed_folder(pattern: str) -> str:
    """Return the folders of a glob that come before any wildcard, or all of one that has none."""
    wildcard = re.search(r"[*?\[]", pattern)
    return pattern[: pattern.rfind("/", 0, wildcard.start()) + 1].rstrip("/") if wildcard else pattern
