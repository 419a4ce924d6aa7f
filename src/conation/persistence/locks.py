"""Locks on files that end with their process, are not inherited by a fork, and survive a copy of their folder.

A process loses its ordinary record locks on a file as soon as it closes any descriptor of it, as copying does. These
belong to one descriptor instead.
"""

from __future__ import annotations

import os
import struct
import sys
import time
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_RETRY = 0.01
_open: set[FileLock] = set()


class FileLock:
    """It is released by `close`."""

    def __init__(self, path: str | Path, flags: int = os.O_RDWR | os.O_CREAT) -> None:
        self.descriptor: int | None = os.open(path, flags, 0o600)
        _open.add(self)

    def acquire(self, patience: float = 0) -> bool:
        """Take the lock on the whole file, and return whether that could be done within so many seconds."""
        assert self.descriptor is not None
        end = time.monotonic() + patience
        while True:
            try:
                if sys.platform == "win32":
                    os.lseek(self.descriptor, 1 << 30, os.SEEK_SET)
                    msvcrt.locking(self.descriptor, msvcrt.LK_NBLCK, 1)
                else:
                    fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= end:
                    return False
                time.sleep(_RETRY)

    def share(self, start: int, length: int, is_held: bool = True) -> None:
        """Take or give up a shared record lock on some bytes. Only Linux has the kind that is needed."""
        if sys.platform == "linux" and self.descriptor is not None:
            kind = fcntl.F_RDLCK if is_held else fcntl.F_UNLCK
            fcntl.fcntl(
                self.descriptor, fcntl.F_OFD_SETLKW, struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)
            )

    def close(self) -> None:
        _open.discard(self)
        if (descriptor := self.descriptor) is not None:
            self.descriptor = None
            os.close(descriptor)


def beside(store: Path, suffix: str) -> Path:
    """Return the path of a file that goes with a store, such as its lock. The store's path must be resolved."""
    return Path(f"{store}{suffix}")


def is_locked(path: str | Path) -> bool:
    """Whether somebody holds the lock on a file. To find out, this holds it for a moment."""
    if not os.path.exists(path):
        return False
    lock = FileLock(path, os.O_RDONLY)
    try:
        return not lock.acquire()
    finally:
        lock.close()


def _close_all() -> None:
    for lock in list(_open):
        lock.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_all)
