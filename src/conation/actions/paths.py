"""Where a text leads, if it is taken as a path."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeAlias
from unicodedata import normalize

_LONGEST = 4096
Leads: TypeAlias = Mapping[str, tuple[str, ...]]
"""Where some paths led at one time."""


def is_path(text: str) -> bool:
    return 0 < len(text) <= _LONGEST and "\0" not in text and text.encode(errors="replace").decode() == text


def normal(path: str) -> str:
    return re.sub("^//", "/", os.path.normpath(path))


def targets(path: str) -> tuple[str, ...]:
    """Return where a path may lead now, or nothing if that cannot be found.

    The system follows a link before the `..` after it, and some tools do not. Some take a name for another Unicode
    form of it.
    """
    spellings = {path, normal(path)}
    try:
        if not path.isascii():
            spellings |= set(map(_respelt, spellings))
        return tuple(sorted({normal(os.path.realpath(one)) for one in spellings}))
    except (OSError, RecursionError):
        return ()


def fixed_folder(pattern: str) -> str:
    """Return the folders of a glob that come before any wildcard, or all of one that has none."""
    wildcard = re.search(r"[*?\[]", pattern)
    return pattern[: pattern.rfind("/", 0, wildcard.start()) + 1].rstrip("/") if wildcard else pattern


def _respelt(path: str) -> str:
    """A path in which each name that does not exist is one beside it that differs only in its Unicode form."""
    found = os.sep if os.path.isabs(path) else os.curdir
    for name in path.split(os.sep):
        found = os.path.join(found, _entry_like(name, found))
    return found


def _entry_like(name: str, folder: str) -> str:
    if name.isascii() or os.path.lexists(os.path.join(folder, name)):
        return name
    wanted = normalize("NFC", name)
    with suppress(OSError):
        return min((one for one in os.listdir(folder) if normalize("NFC", one) == wanted), default=name)
    return name
