"""Ctrl-C and SIGTERM, for the commands that keep a store open."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def interrupt_on_sigterm() -> None:
    """Have SIGTERM do what Ctrl-C does, even in a background job, which begins with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


@contextmanager
def stopping(stop: Callable[[int], object]) -> Iterator[None]:
    """Have either signal call `stop` with its number, and break nothing off.

    `stop` may be called between any two steps of the main thread, so it must take no lock.
    """
    before = {one: signal.signal(one, lambda number, _: stop(number)) for one in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
