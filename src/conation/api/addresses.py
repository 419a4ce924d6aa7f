"""Telling a database's address from a file's name."""

from __future__ import annotations

import re

from conation.logic.errors import ConationError


def is_url(store: object) -> bool:
    """Whether a store is a database's URL. Any other address is refused unseen, since it may have a password."""
    if not isinstance(store, str):
        return False
    if re.match(r"\s*postgres(ql)?://", store):
        return True
    if re.search(r"://|^\s*postgres(ql)?:|\b(password|host|dbname)\s*=", store, re.IGNORECASE):
        raise ConationError("a store is a file, or for a fleet a URL that begins with postgresql://")
    return False
