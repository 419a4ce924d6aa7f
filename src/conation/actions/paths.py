"""Where a text leads, if it is taken as a path."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TypeAlias

from conation.logic.terms import Term, subterms

_LONGEST = 4096
Detours: TypeAlias = Mapping[str, tuple[str, ...]]
"""Those texts of a call that led through a link, each with its targets."""


def is_path(text: str) -> bool:
    return 0 < len(text) <= _LONGEST and "\0" not in text and text.encode(errors="replace").decode() == text


def normal(path: str) -> str:
    return re.sub("^//", "/", os.path.normpath(path))


def targets(path: str) -> set[str]:
    """Where a path may lead now. The system follows a link before the `..` after it, and some tools do not."""
    return {normal(os.path.realpath(one)) for one in {path, normal(path)}}


def _straight(path: str) -> set[str]:
    return {normal(os.path.abspath(path))}


def led(call: Term, known: Detours | None) -> dict[str, set[str]]:
    """Return where each text of a call led. If its detours are not known, that is where it leads now."""
    texts = {str(one) for one in subterms(call) if isinstance(one, str) and is_path(one)}
    return {text: targets(text) if known is None else set(known.get(text) or _straight(text)) for text in texts}


def detours(call: Term, earlier: Detours | None = None) -> Detours | None:
    """Return those of a call that starts now, with those of an earlier try. None means that they are not known."""
    try:
        found = led(call, None)
        if earlier is not None:
            found = {text: found[text] | then for text, then in led(call, earlier).items()}
        return {text: tuple(sorted(found[text])) for text in sorted(found) if found[text] != _straight(text)}
    except (OSError, RecursionError):
        return earlier
