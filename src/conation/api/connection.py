"""Reaching a stored agent from outside, whether or not it is running."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from conation.api.addresses import is_url
from conation.api.agent import Agent
from conation.api.door import Attendance
from conation.persistence import inbox
from conation.persistence.checkpointer import loaded
from conation.persistence.format import StoreError
from conation.persistence.sqlite import Store
from conation.runtime.commands import Answer, Command
from conation.scheduling.handle import Handle

_MOMENT = 0.1


def back_up(store: str | PathLike[str], target: str | PathLike[str]) -> None:
    """Copy a store, which may be in use, to one file. It overwrites only a store that is not running."""
    source = Store(store, as_runner=False, may_migrate=False)
    try:
        source.back_up(Path(target))
    finally:
        source.close()


class Connection(Agent):
    """It shows a copy, with the commands that wait in the inbox. A command is tried on that before it is posted."""

    def __init__(self, path: str | PathLike[str], waits: bool) -> None:
        if is_url(path):
            raise StoreError("a database's URL is the store of a `conation.Fleet`; one agent's is a file")
        self._store, self._waits = Store(path, as_runner=False), waits
        self._version: tuple[int, bool] | None = None
        self._turn = threading.RLock()
        try:
            self._refresh()
        except BaseException:
            self._store.close()
            raise

    def _refresh(self) -> None:
        """With no runner, the copy finds the calls in doubt as the next runner will."""
        self._store.check_process()
        with self._turn:
            has_runner = self._store.has_runner()
            if (version := (self._store.data_version(), has_runner)) == self._version:
                return
            records, posted = self._store.read()
            if not records:
                raise StoreError(f"{self._store.name} holds no agent yet")
            runtime = loaded(self._store, records, None, None, is_fork=True)[0].runtime
            if not (has_runner or self._store.has_runner()):
                runtime.executor.recover()
            for _, command in posted:
                inbox.deliver(runtime, command)
            self._handle, self._version = Handle(runtime), version

    def _refresh_apart(self) -> None:
        """Read in a thread, unless one is reading, and wait for that only a moment."""

        def read() -> None:
            if self._turn.acquire(blocking=False):
                try:
                    with suppress(StoreError):
                        self._refresh()
                finally:
                    self._turn.release()

        (thread := threading.Thread(target=read, daemon=True)).start()
        thread.join(_MOMENT)

    def _current(self) -> Handle:
        (self._refresh if self._waits else self._refresh_apart)()
        return self._handle

    def _attendance(self, is_fresh: bool) -> Attendance:
        if not self._store.has_runner():
            return "absent"
        if self._store.inbox():
            return "behind"
        if is_fresh:
            self._refresh()
        return "present"

    def _give(self, command: Command) -> Any:
        self._store.check_process()
        with self._turn:
            self._refresh()
            state = self._handle.runtime.state
            if isinstance(command, Answer) and (question := state.questions.rows.get(command.question)):
                command = replace(command, asked=command.asked or question.text)
            data = inbox.encoded(command, state.now())
            try:
                result = self._handle.change(command.apply)
                self._store.post(data)
            except BaseException as error:
                if isinstance(error, StoreError) or not isinstance(error, Exception):
                    self._version = None
                raise
            return result

    def action(self, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        raise StoreError("`action` is only for the process that runs the agent")

    def close(self) -> None:
        self._store.close()
