"""The lock that is held by whoever runs any agent or gives it an input.

It is one for the process, since agents share their programs' terms, whose variables are bound in place.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Lock:
    """Re-entrant; and fair, in that a run cannot take it back while an input waits for it."""

    def __init__(self) -> None:
        self._lock, self._door = threading.Lock(), threading.Lock()
        self._owner = 0
        self.depth = 0

    def __enter__(self) -> None:
        if self._owner != (thread := threading.get_ident()):
            with self._door:
                self._lock.acquire()
            self._owner = thread
        self.depth += 1

    def __exit__(self, *exception: object) -> None:
        self.depth -= 1
        if not self.depth:
            self._owner = 0
            self._lock.release()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let others in while an action is at work."""
        depth, self.depth = self.depth, 1
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
            self.depth = depth


LOCK = Lock()
