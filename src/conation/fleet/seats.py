"""The agents of a fleet as one process has them: loaded for a turn, or copied for a look."""

from __future__ import annotations

import random
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial

from conation.actions.action import Action, is_in_action
from conation.api.agent import Agent
from conation.api.door import handle_of
from conation.fleet.programs import Programs
from conation.fleet.turns import Addresses, Outbox, Turn
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.persistence import inbox
from conation.persistence.checkpointer import loaded
from conation.persistence.format import StoreError
from conation.persistence.shared import Database
from conation.policy import linking
from conation.runtime.runtime import Runtime
from conation.scheduling.handle import Handle
from conation.state.clock import Clock
from conation.state.journal import Entry

KEPT = 200
"""How many idle agents a process keeps loaded, in case they come again."""
PATIENCE = 60
"""How many seconds an input or a call waits for its turn."""
SLICE = 0.5
"""After so many seconds a turn ends, as soon as it has no call at work."""
_LONGEST_SLEEP = 0.03


@dataclass(frozen=True)
class Equipment:
    """What a process gives each agent that it loads."""

    actions: Sequence[Action]
    clock: Clock
    seed: int
    zone: str | tzinfo | None
    output: Callable[[str, str], object] | None
    told: Callable[[str, Entry], object] | None


@dataclass(eq=False)
class Seat:
    """One agent's place. All the threads of a process share its turn."""

    turn: Turn
    lock: threading.RLock = field(default_factory=threading.RLock)
    users: int = 0
    """How many hold the turn."""
    opener: object = None
    """Whoever began the turn, until they leave."""
    visitors: int = 0
    """How many hold it or are on their way, which keeps the seat in its process."""
    agent: Agent | None = None
    fault: str | None = None
    """Why it cannot take the fleet's program, or cannot go on."""
    may_be_mended = False
    """Whether it has had an input in this turn, after which a worker tries it again."""
    since = 0.0
    """When its turn began; or between turns, when this process may take it again."""
    copy: tuple[object, Handle] | None = None
    """What a look last found, with its version."""


class Seats:
    def __init__(self, database: Database, programs: Programs, equipment: Equipment, seconds: float) -> None:
        self.database, self.programs, self.equipment, self.seconds = database, programs, equipment, seconds
        self.bell = threading.Event()
        """Rung when an agent that has more to do is let go."""
        self._seats: OrderedDict[str, Seat] = OrderedDict()
        self._lock, self._is_closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    def _renew(self) -> None:
        """A process that lives keeps its turns, however long an action takes."""
        while not self._is_closed.wait(self.seconds / 4):
            with self._lock:
                held = [seat.turn for seat in self._seats.values() if seat.turn.holder]
            for turn in held:
                with suppress(ConationError):
                    turn.renew()

    @contextmanager
    def _visiting(self, name: str) -> Iterator[Seat]:
        with self._lock:
            seat = self._seats.get(name) or self._seats.setdefault(name, Seat(Turn(self.database, name, self.seconds)))
            self._seats.move_to_end(name)
            seat.visitors += 1
        try:
            yield seat
        finally:
            with self._lock:
                seat.visitors -= 1
                idle = (name for name, one in self._seats.items() if not one.visitors)
                oldest = next(idle, None) if len(self._seats) > KEPT else None
                old = None if oldest is None else self._seats.pop(oldest)
            if old is not None:
                _unload(old)

    @contextmanager
    def holding(self, name: str, patience: float = PATIENCE, may_add: bool = True) -> Iterator[Seat | None]:
        """Give an agent's seat, with its turn but perhaps not loaded; or None if another process holds it too long."""
        with self._visiting(name) as seat:
            end, sleep, ticket = time.monotonic() + patience, 0.001, object()
            while not self._enter(seat, may_add, ticket):
                if time.monotonic() >= end:
                    yield None
                    return
                time.sleep(random.uniform(0, sleep := min(2 * sleep, _LONGEST_SLEEP)))
            try:
                yield seat
            finally:
                self._leave(seat, ticket)

    def _enter(self, seat: Seat, may_add: bool, ticket: object) -> bool:
        """So that a turn ends, it lets only its own actions in once it has had its slice and its opener has left."""
        with seat.lock:
            if seat.users:
                is_open = seat.opener is not None or time.monotonic() < seat.since + SLICE or is_in_action()
                is_in = is_open and not _is_spoilt(seat)
            elif found := time.monotonic() >= seat.since and seat.turn.take(may_add):
                self._begin(seat, *found)
                is_in, seat.opener = True, ticket
            else:
                is_in = False
            seat.users += is_in
            return is_in

    def _begin(self, seat: Seat, stamp: str, number: int) -> None:
        try:
            self.programs.follow(number)
        except BaseException:
            seat.turn.let_go(has_work=False)
            raise
        if (stamp, number) != (seat.turn.stamp, seat.turn.program) or seat.fault:
            _unload(seat)
        seat.since, seat.may_be_mended = time.monotonic(), False

    def _leave(self, seat: Seat, ticket: object) -> None:
        with seat.lock:
            if seat.opener is ticket:
                seat.opener = None
            seat.users -= 1
            if seat.users:
                return
            turn = seat.turn
            if _is_spoilt(seat):
                _unload(seat, seat.fault)
            elif seat.agent is not None and turn.summed_up() != turn.summary:
                with suppress(ConationError):
                    turn.write((), ())
            fault = None if seat.may_be_mended else seat.fault
            turn.let_go(has_work := not fault and (turn.summary.due is not None or bool(seat.fault)), fault)
            if (now := time.monotonic()) > seat.since + SLICE:
                seat.since = now + 2 * _LONGEST_SLEEP  # Whoever waits in another process comes first.
            if has_work:
                self.bell.set()

    def loaded(self, seat: Seat) -> Agent:
        """Return the agent of a seat that is held. One that cannot take the fleet's program keeps its own."""
        with seat.lock:
            if seat.agent is None:
                number, program = self.programs.present
                try:
                    seat.agent = self._load(seat.turn, number, program)
                except ConationError as error:
                    if isinstance(error, StoreError) or not (version := self.database.version(seat.turn.agent)):
                        raise
                    seat.fault = f"it cannot take the fleet's program: {error}"
                    seat.agent = self._load(seat.turn, version[1], None)
            return seat.agent

    def _load(self, turn: Turn, number: int, program: Program | None) -> Agent:
        own, name = self.equipment, turn.agent
        turn.runtime, turn.program, turn.letters = None, number, []
        output, told = (hook and partial(hook, name) for hook in (own.output, own.told))
        zone = None if own.zone is None or self.database.version(name) else own.zone
        agent = Agent(
            program, name=name, store=turn, clock=own.clock, seed=own.seed, output=output, told=told, zone=zone
        )
        return _joined(agent, turn, own.actions if program else ())

    def current(self, name: str, is_own: bool = False) -> Handle:
        """Return a copy of an agent as it was last saved, with its inbox. Only one that `is_own` may be changed."""
        with self._visiting(name) as seat:
            if (version := self.database.version(name)) is None:
                with self.holding(name) as held:
                    self.loaded(held or busy(name))
                return self.current(name, is_own)
            if is_own:
                return Handle(self._copy(seat, version[1], is_held=version[3]))
            if (copy := seat.copy) is None or copy[0] != version:
                seat.copy = copy = version, Handle(self._copy(seat, version[1], is_held=version[3]))
            return copy[1]

    def _copy(self, seat: Seat, number: int, is_held: bool) -> Runtime:
        records, posted = seat.turn.read()
        own, program = self.programs.present
        clock, given = self.equipment.clock, program if own == number else None
        runtime = loaded(seat.turn, records, clock, given, is_fork=True)[0].runtime
        _equip(runtime, self.equipment.actions if given else ())
        if not is_held:
            runtime.executor.recover()
        for _, command in posted:
            inbox.deliver(runtime, command)
        return runtime

    def close(self) -> None:
        self._is_closed.set()
        with self._lock:
            seats, self._seats = list(self._seats.values()), OrderedDict()
        for seat in seats:
            _unload(seat)


def busy(name: str) -> Seat:
    """Raise the error for an agent whose turn has not come."""
    raise StoreError(f"{name} has been held by another process for {PATIENCE} s; try again")


def _joined(agent: Agent, turn: Turn, actions: Sequence[Action]) -> Agent:
    """Give a loaded agent its actions and its mail."""
    runtime = turn.runtime = handle_of(agent).runtime
    members = agent._scheduler().members  # noqa: SLF001
    m, runtime.executor.last_check = runtime.interpreter, turn.check
    m.addresses, m.outbox = Addresses(turn, members.numbers), Outbox(turn, members.mail)
    handle_of(agent).change(_equip, actions)
    return agent


def _equip(runtime: Runtime, actions: Sequence[Action]) -> None:
    for action in actions:
        linking.register(runtime.interpreter.gate, action, is_stored=True)
    runtime.state.equipment |= {action.name for action in actions}
    runtime.executor.requeue()


def _is_spoilt(seat: Seat) -> bool:
    """Whether its agent is ahead of the store, and so must be loaded again."""
    handle = seat.agent and handle_of(seat.agent)
    return bool(handle and handle.checkpointer and (handle.checkpointer.fault or handle.transactions.fault))


def _unload(seat: Seat, fault: str | None = None) -> None:
    agent, seat.agent, seat.fault = seat.agent, None, fault
    if agent is not None:
        with suppress(ConationError):
            agent.close()
