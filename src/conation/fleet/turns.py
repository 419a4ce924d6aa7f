"""Holding one of a fleet's agents: the store that it has meanwhile, and its mail."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from conation.logic.errors import ConationError, Failure
from conation.persistence import inbox
from conation.persistence.format import Posted, Record, StoreError
from conation.persistence.shared import Database, Lost, Summary, Unavailable, lost
from conation.runtime.commands import Receive
from conation.runtime.runtime import Runtime
from conation.state.archive import Found
from conation.state.calls import CallState

T = TypeVar("T")

_RETRY = 0.2


class Superseded(StoreError):
    """A call was not made, since its turn began under a program that has been replaced."""


class Turn:
    """The keeper of a loaded agent. It lasts from one turn to the next, for as long as nobody else saves the agent."""

    def __init__(self, database: Database, agent: str, seconds: float) -> None:
        self.database, self.agent, self.seconds = database, agent, seconds
        self.name = f"{agent} in {database.name}"
        self.holder = self.stamp = ""
        self.until = 0.0
        """The time, on this process's monotonic clock, before which nobody can take the agent from it."""
        self.program = self.number = 0
        """The numbers of the agent's program, and of the fleet's when the turn began."""
        self.is_outdated = False
        """Whether the fleet's has been replaced since."""
        self.is_over: Callable[[], bool] = bool
        """Whether whoever runs the agent wants to let it go."""
        self.runtime: Runtime | None = None
        self.summary = Summary(0, 0, 0, 0)
        """As it was last saved."""
        self.letters: list[tuple[str, Any]] = []
        """Those that go with the next save."""
        self.is_broken = False
        """Whether the agent has been lost, or the database."""

    def take(self, may_add: bool) -> tuple[str, int] | None:
        """Hold the agent unless another does. Return its last stamp, and the number of the fleet's program."""
        holder, start = os.urandom(12).hex(), time.monotonic()
        if found := self._patiently(self.database.take, self.agent, holder, self.seconds, may_add, wait=_RETRY):
            self.holder, self.until, self.is_broken = holder, start + self.seconds, False
            self.number, self.is_outdated = found[1], False
        return found

    def renew(self) -> None:
        start, holder = time.monotonic(), self.holder
        if holder and self.database.renew(self.agent, holder, self.seconds) and holder == self.holder:
            self.until = start + self.seconds

    def check(self) -> None:
        """Raise an error unless the agent is still held."""
        if time.monotonic() > self.until:
            self._patiently(self.renew)
        if time.monotonic() > self.until:
            self.is_broken = True
            raise lost(self.agent)

    def check_program(self) -> None:
        if self.is_outdated:
            raise Superseded(f"the fleet's program has been replaced while this process was acting for {self.agent}")

    def is_ending(self) -> bool:
        return self.is_outdated or self.is_over()

    def knows(self, name: str) -> bool:
        """Whether the fleet has an agent."""
        return self._patiently(self.database.version, name) is not None

    def let_go(self, has_work: bool, fault: str | None = None) -> None:
        """If the database is away, the turn runs out by itself."""
        holder, self.holder, self.until = self.holder, "", 0
        with suppress(ConationError):
            self.database.let_go(self.agent, holder, has_work, fault)

    def _patiently(self, work: Callable[..., T], *args: Any, wait: float | None = None) -> T:
        """Wait for a database that has gone away, by default for a turn. Only the connection may have, at first."""
        end, pause = time.monotonic() + (self.seconds if wait is None else wait), 0.0
        try:
            while time.monotonic() < end:
                with suppress(Unavailable):
                    return work(*args)
                time.sleep(pause)
                pause = _RETRY
            return work(*args)
        except (Unavailable, Lost):
            self.is_broken = True
            raise

    def read(self, whole: bool = False) -> tuple[list[Record], list[Posted]]:
        return self._patiently(self.database.read, self.agent, whole)

    def scan(self, low: str, high: str, backwards: bool, count: int) -> list[Found]:
        return self._patiently(self.database.scan, self.agent, low, high, backwards, count)

    def inbox(self) -> list[Posted]:
        number, posted = self._patiently(self.database.news, self.agent)
        self.is_outdated |= number != self.number
        return posted

    def write(self, records: Iterable[Record], taken: Sequence[int]) -> None:
        """While it is being loaded, it is saved as due. A step that lost the database half way is not saved."""
        if self.is_broken:
            raise lost(self.agent)
        stamp, summary = os.urandom(12).hex(), self.summed_up()
        given = self.agent, self.holder, stamp, summary, list(records), taken, self.letters
        self._patiently(self.database.write, *given)
        self.stamp, self.summary, self.letters = stamp, summary, []

    def summed_up(self) -> Summary:
        if (runtime := self.runtime) is None:
            return Summary(0, 0, 1, self.program)
        state, timer = runtime.state, runtime.state.timers.first()
        is_at_work = any(not call.ticket for call in state.calls.open(CallState.STARTED))
        is_due = can_move(runtime) or is_at_work  # If this process dies, that call is in doubt.
        due = 0 if is_due else None if timer is None else timer.due
        return Summary(due, int(state.timers.has("pause")), int(state.questions.has("open")), self.program)

    def erase(self) -> None:
        self.database.erase()

    def check_process(self) -> None:
        self.database.check_process()

    def close(self) -> None:
        """The database is the fleet's."""


def can_move(runtime: Runtime) -> bool:
    m = runtime.interpreter
    if runtime.mailbox or m.stale or m.is_calling or runtime.executor.has_due() or any(m.outbox or ()):
        return True
    if m.current is not None and m.current.wait is not None:
        return any(event == "answer" for event, _, _ in m.events)
    return bool(m.current or m.events or m.ready)


class Addresses(dict[Any, Any]):
    """An agent's own number, and for each other agent of its fleet, that one's name."""

    def __init__(self, turn: Turn, own: dict[Any, int]) -> None:
        super().__init__(own)
        self._turn = turn

    def get(self, name: Any, default: Any = None, /) -> Any:
        if name in self:
            return self[name]
        is_known = isinstance(name, str) and name.isprintable() and self._turn.knows(str(name))
        return str(name) if is_known else default


class Outbox:
    """What an agent sends to another is saved with the step that sent it."""

    def __init__(self, turn: Turn, own: list[tuple[str, int, Any]]) -> None:
        self._turn, self._own = turn, own

    def __iter__(self) -> Iterator[tuple[str, int, Any]]:
        return iter(self._own)

    def append(self, letter: tuple[str, Any, Any]) -> None:
        _, to, message = letter
        if not isinstance(to, str):
            return self._own.append(letter)
        assert self._turn.runtime is not None
        try:
            return self._turn.letters.append((to, inbox.encoded(Receive(message), self._turn.runtime.state.now())))
        except ConationError as error:
            raise Failure("ia_failed", str(error)) from None
