"""Many agents of one program in one store.

>>> import tempfile
>>> with tempfile.TemporaryDirectory() as folder, Fleet("+!greet <- .print(hello).", store=f"{folder}/a.db") as fleet:
...     goal = fleet.agent("ann").delegate("greet")
...     fleet.run()
...     print(goal.state)
[ann] hello
achieved
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta, tzinfo
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from conation.actions.marking import action_of
from conation.api.addresses import is_url
from conation.api.agent import Agent
from conation.api.door import handle_of
from conation.fleet.member import Member
from conation.fleet.programs import Programs, stored
from conation.fleet.seats import Equipment, Seats, busy
from conation.fleet.worker import Worker
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.persistence.format import Posted, StoreError
from conation.persistence.locks import beside
from conation.persistence.shared import Database, Gone
from conation.persistence.shared_sqlite import SharedFile
from conation.persistence.sqlite import Store
from conation.policy import linking
from conation.state.clock import Clock, seconds
from conation.state.journal import Entry
from conation.state.questions import Question

_LONGEST_NAME = 200


def _database(store: str | PathLike[str], turn: float, may_create: bool) -> Database:
    if not is_url(store):
        return SharedFile(store, may_create)
    from conation.persistence.shared_postgres import Server

    return Server(str(store).strip(), turn)


@contextmanager
def _drafting(path: Path) -> Iterator[Store]:
    """Give a new single store, which gets its name once it is whole. After an error, one with an agent in it stays."""
    draft = beside(path, ".moving")
    if there := next((one for one in (path, draft) if one.exists()), None):
        raise ConationError(f"{there} is there already; give a new file")
    try:
        with closing(Store(draft, as_runner=True, may_create=True)) as store:
            try:
                yield store
            finally:
                if store.record("agent", 0) is None:
                    draft.unlink()
        draft.rename(path)
    finally:
        beside(draft, "-lock").unlink(missing_ok=True)


def _post_all(store: Store, posted: list[Posted]) -> None:
    for _, command in posted:
        store.post(command)


class Fleet:
    """Agents that share a program and a store, which is an SQLite file or a PostgreSQL URL.

    Any number of processes may open it, and any thread may use it. With None for a program, it follows the store's.
    A process that has not been heard from for `turn` seconds loses its agents. A run gives up to `threads` agents
    their turns at once. `output` and `told` are as a `Society`'s, and `zone` is that of new agents.
    """

    def __init__(
        self,
        program: str | Program | None,
        *,
        store: str | PathLike[str],
        actions: Iterable[Callable[..., Any]] = (),
        clock: Clock | None = None,
        seed: int = 0,
        zone: str | tzinfo | None = None,
        output: Callable[[str, str], object] | None = None,
        told: Callable[[str, Entry], object] | None = None,
        turn: float = 10,
        threads: int = 16,
    ) -> None:
        if not (0.1 <= turn < math.inf and threads >= 1):
            raise ConationError("a turn must be at least 0.1 seconds, and there must be at least one thread")
        self.clock, given = clock or Clock(), Program(program) if isinstance(program, str) else program
        if not isinstance(given, Program | None):
            raise ConationError(f"a fleet needs a program's text or a `Program`, not {given!r:.50}")
        self._actions = [action_of(function, getattr(function, "action_options", {})) for function in actions]
        if given is not None:
            self._try(given)
        self._database = _database(store, turn, may_create=given is not None)
        try:
            self._programs = Programs(self._database, given, self._try if self._actions else str)
        except BaseException:
            self._database.close()
            raise
        equipment = Equipment(self._actions, self.clock, seed, zone, output, told)
        self._seats = Seats(self._database, self._programs, equipment, turn)
        self._threads, self._workers = threads, dict[str | None, Worker]()

    def _worker(self, only: str | None = None) -> Worker:
        """The one for all agents, or for one."""
        new = Worker(self._seats, self._threads, lambda program: self._try(program).verify(), only)
        return self._workers.setdefault(only, new)

    def _try(self, program: Program) -> Agent:
        """Return an agent in memory. A program that none could take on must not get into the store."""
        stored(program)
        agent = Agent(program, clock=self.clock, output=lambda text: None, told=lambda entry: None)
        for action in self._actions:
            linking.register(handle_of(agent).runtime.interpreter.gate, action)
        return agent

    def agent(self, name: str) -> Agent:
        """Return an agent, which is made when it is first used. It has all of `Agent`'s inputs and views."""
        is_name = isinstance(name, str) and name.isprintable() and 0 < len(name) <= _LONGEST_NAME
        if not is_name or name in ("self", "percept"):
            rule = f"1 to {_LONGEST_NAME} printable characters, and not `self` or `percept`"
            raise ConationError(f"{name!r:.50} cannot be an agent's name, which must be {rule}")
        return Member(self._seats, str(name), self._worker)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.isprintable() and self._database.version(name) is not None

    @property
    def program(self) -> Program:
        """The one that this process runs."""
        return self._programs.present[1]

    @property
    def names(self) -> list[str]:
        """Those of all its agents, in order."""
        return self._database.names()

    @property
    def asking(self) -> list[str]:
        """The names of the agents that have an open question."""
        return self._database.names(asking=True)

    @property
    def questions(self) -> list[tuple[str, Question]]:
        """Every open question, with the name of its agent."""
        found = []
        for name in self.asking:
            with suppress(Gone):
                asked = self._seats.current(name).look(lambda runtime: runtime.state.questions.group("open"))
                found += [(name, question) for question in asked]
        return found

    @property
    def faults(self) -> dict[str, str]:
        """The agents that have stopped, each with the cause. An input or a new program has one tried again."""
        return self._database.faults()

    def run(self, duration: float | timedelta | None = None) -> None:
        """Give agents their turns until only the outside world can move any, or for so long on the clock."""
        self._worker().run(seconds(duration))

    def stop(self) -> None:
        """Have the run return. Any thread, or a signal handler, may call this."""
        self._worker().stop()

    def replace_program(self, program: str | Program) -> dict[str, str]:
        """Bring every agent to another program. Return those that cannot take it, each with the cause.

        From now on a process that has the old one is refused. If this is broken off, the workers finish it.
        """
        self._try(program := Program(program) if isinstance(program, str) else program)
        self._programs.replace(program)
        for name in self.names:
            with self._seats.holding(name, "upkeep") as seat:
                try:
                    self._seats.loaded(seat or busy(name))
                except StoreError as error:
                    if seat is None or seat.turn.is_broken:
                        raise
                    seat.fault = str(error)
        return self.faults

    def _check_known(self, name: str) -> None:
        if name not in self:
            raise ConationError(f"there is no agent `{name}` in {self._database.name}")

    def delete(self, name: str) -> None:
        """Remove an agent for good, with all that it has stored."""
        self._check_known(name)
        with self._seats.holding(name, "upkeep") as seat:
            self._database.delete(name, (seat := seat or busy(name)).turn.holder)
            self._seats.forget(seat)

    def move_in(self, name: str, store: str | PathLike[str]) -> None:
        """Take in the agent of a single store. That file first gets the ending `.moved`, so that it acts no more."""
        self.agent(name)
        with self._seats.holding(name, "move in") as seat:
            turn = (seat := seat or busy(name)).turn
            if name in self:
                raise ConationError(f"there is already an agent `{name}` in {self._database.name}")
            with closing(Store(store, as_runner=True)) as source:
                records, posted = source.read(whole=True)
                if not records:
                    raise StoreError(f"{source.name} holds no agent yet")
                source.back_up(beside(source.path, ".moved"))
                for suffix in ("", "-wal", "-shm"):
                    beside(source.path, suffix).unlink(missing_ok=True)
            turn.runtime, turn.program, turn.letters = None, 0, [(name, command) for _, command in posted]
            turn.write(
                [(kind, key, data | {"name": name} if kind == "agent" else data) for kind, key, data in records], ()
            )
            self._seats.loaded(seat)

    def move_out(self, name: str, store: str | PathLike[str]) -> None:
        """Move an agent to a new single store. That has the ending `.moving` until the fleet has let go of it."""
        self._check_known(name)
        with _drafting(Path(store)) as target, self._seats.holding(name, "upkeep") as seat:
            turn = (seat := seat or busy(name)).turn
            target.write(turn.read(whole=True)[0])
            self._database.delete(name, turn.holder, partial(_post_all, target))
            self._seats.forget(seat)

    def back_up(self, name: str, store: str | PathLike[str]) -> None:
        """Copy an agent, as it is at one moment, to a new single store."""
        self._check_known(name)
        records, posted = self._database.read(name, whole=True)
        with _drafting(Path(store)) as target:
            target.write(records)
            _post_all(target, posted)

    def close(self) -> None:
        """Give the actions that are at work a moment to end, and let go of the store."""
        for worker in list(self._workers.values()):
            worker.close()
        self._seats.close()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
