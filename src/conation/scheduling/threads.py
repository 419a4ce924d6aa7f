"""The threads in which a run calls plain actions, so that one which hangs holds up nothing else.

They are daemons, unlike those of `concurrent.futures`, which a process waits for when it exits. The one that was idle
last is used first, so actions that come one after another have the same thread.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread
from typing import Any

_idle: list[SimpleQueue[Any]] = []

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


def submit(work: Callable[[], object], done: Callable[[object, BaseException | None], None]) -> None:
    """Call a function in another thread, in a copy of this context, and there call `done(result, exception)`."""
    try:
        tasks = _idle.pop()
    except IndexError:
        tasks = SimpleQueue()
        Thread(target=_serve, args=(tasks,), name="conation action", daemon=True).start()
    tasks.put((copy_context(), work, done))


def _serve(tasks: SimpleQueue[Any]) -> None:
    while True:
        _do(tasks, *tasks.get())


def _do(tasks: SimpleQueue[Any], context: Any, work: Callable[[], object], done: Callable[..., None]) -> None:
    outcome: tuple[object, BaseException | None]
    try:
        outcome = context.run(work), None
    except BaseException as error:
        outcome = None, error
    _idle.append(tasks)
    done(*outcome)
