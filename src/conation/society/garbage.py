"""Python collects garbage after a fixed number of new objects, which suits one agent but not a thousand."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_TURN = 50


@contextmanager
def collecting_for(members: int) -> Iterator[None]:
    """Collect about once a round, so that what lives only for a round or two is never taken to be old."""
    usual, *older = gc.get_threshold()
    if is_too_often := 0 < usual < members * _OBJECTS_PER_TURN:
        gc.set_threshold(members * _OBJECTS_PER_TURN, *older)
    try:
        yield
    finally:
        if is_too_often:
            gc.set_threshold(usual, *older)
