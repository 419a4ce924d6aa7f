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
from typing import Literal, TypeAlias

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
from conation.persistence.shared import Database, gone
from conation.policy import linking
from conation.runtime.runtime import Runtime
from conation.scheduling import interrupts
from conation.scheduling.handle import Handle
from conation.state.clock import Clock
from conation.state.journal import Entry
from conation.state.state import Notice

KEPT = 200
"""How many idle agents a process keeps loaded, in case they come again."""
PATIENCE = 60
"""How many seconds an input or a call waits for its turn."""
SLICE = 0.5
"""After so many seconds a turn ends, as soon as it has no call at work."""
_LONGEST_SLEEP = 0.03
_SOON = 2
"""Workers are told of an agent that is due within so many seconds. They find any other in time by themselves."""

Purpose: TypeAlias = Literal["call", "input", "work", "upkeep", "move in"]
"""What a turn is for. An `input` and a worker's `work` do not wait for it. The last two have it alone."""


@dataclass(frozen=True)
class Equipment:
    """What a process gives each agent that it loads."""

    actions: list[Action]
    clock: Clock
    seed: int
    zone: str | tzinfo | None
    output: Callable[[str, str], object] | None
    told: Callable[[str, Entry], object] | None


@dataclass(eq=False)
class User:
    purpose: Purpose
    thread: int = field(default_factory=threading.get_ident)
    is_first: bool = False

    @property
    def is_alone(self) -> bool:
        return self.purpose in ("move in", "upkeep")


@dataclass(eq=False)
class Seat:
    """One agent's place. All the threads of a process share its turn."""

    turn: Turn
    lock: threading.RLock = field(default_factory=threading.RLock)
    users: list[User] = field(default_factory=list)
    """Those who hold the turn."""
    visitors: int = 0
    """How many hold it or are on their way, which keeps the seat in its process."""
    agent: Agent | None = None
    equipped: tuple[Action, ...] = ()
    """The actions that this process had when the agent was last given them."""
    fault: str | None = None
    """Why it cannot take the fleet's program, or cannot go on."""
    may_be_mended = False
    """Whether it has had an input in this turn, after which a worker tries it again."""
    since = 0.0
    """When its turn began; or between turns, when this process may take it again for a call or for work."""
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
    def holding(self, name: str, purpose: Purpose = "call") -> Iterator[Seat | None]:
        """Give an agent's seat, with its turn but perhaps not loaded; or None if the turn does not come in time."""
        with self._visiting(name) as seat:
            end, sleep, user = time.monotonic() + PATIENCE * (purpose not in ("input", "work")), 0.001, User(purpose)
            while not self._enter(seat, user):
                if time.monotonic() >= end:
                    yield None
                    return
                time.sleep(random.uniform(0, sleep := min(2 * sleep, _LONGEST_SLEEP)))
            try:
                yield seat
            finally:
                self._leave(seat, user)

    def _enter(self, seat: Seat, user: User) -> bool:
        with seat.lock:
            if seat.users:
                seat.turn.is_outdated |= seat.turn.number < self.programs.present[0]
                is_in = not user.is_alone and _admits(seat, user)
            elif user.purpose in ("call", "work") and time.monotonic() < seat.since:
                is_in = False
            elif found := seat.turn.take(may_add=user.purpose not in ("work", "upkeep")):
                self._begin(seat, *found)
                is_in = user.is_first = True
            else:
                is_in = False
            seat.users += [user] * is_in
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

    def _leave(self, seat: Seat, user: User) -> None:
        with seat.lock:
            seat.users.remove(user)
            if seat.users:
                return
            turn = seat.turn
            if _is_spoilt(seat):
                _unload(seat, seat.fault)
            elif seat.agent is not None and turn.summed_up() != turn.summary:
                with suppress(ConationError):
                    turn.write((), ())
            fault = None if seat.may_be_mended else seat.fault
            due, soon = turn.summary.due, self.equipment.clock.now() + _SOON
            turn.let_go(has_work := not fault and ((due is not None and due < soon) or bool(seat.fault)), fault)
            if (now := time.monotonic()) > seat.since + SLICE:
                seat.since = now + 2 * _LONGEST_SLEEP  # Whoever waits in another process comes first.
            if has_work:
                self.bell.set()

    def loaded(self, seat: Seat) -> Agent:
        """Return the agent of a seat that is held. One that cannot take the fleet's program keeps its own."""
        with seat.lock:
            if (agent := seat.agent) is None:
                number, program = self.programs.present
                try:
                    seat.equipped = tuple(self.equipment.actions)
                    agent = seat.agent = self._load(seat.turn, number, program)
                except ConationError as error:
                    if isinstance(error, StoreError) or not (version := self.database.version(seat.turn.agent)):
                        raise
                    seat.fault = f"it cannot take the fleet's program: {error}"
                    agent = seat.agent = self._load(seat.turn, version[1], None)
            if not seat.fault and seat.equipped != (actions := tuple(self.equipment.actions)):
                known = handle_of(agent).runtime.state.actions
                handle_of(agent).change(_equip, [one for one in actions if known.get(one.name) is not one])
                seat.equipped = actions
            transactions = handle_of(agent).transactions
        if transactions.notices and not transactions.is_inside:
            interrupts.holding(transactions.deliver)
        return agent

    def _load(self, turn: Turn, number: int, program: Program | None) -> Agent:
        """Its callbacks are put off, since they may turn to the agent, which is not yet in its seat."""
        own, name, early = self.equipment, turn.agent, list[Notice]()
        turn.runtime, turn.program, turn.letters = None, number, []
        hooks = [hook and partial(hook, name) for hook in (own.output, own.told)]
        output, told = (hook and partial(lambda *notice: early.append(notice), hook) for hook in hooks)
        zone = None if own.zone is None or self.database.version(name) else own.zone
        agent = Agent(
            program, name=name, store=turn, clock=own.clock, seed=own.seed, output=output, told=told, zone=zone
        )
        state = handle_of(_joined(agent, turn, own.actions if program else ())).runtime.state
        state.output, state.told = hooks
        state.notices.extend(early)
        return agent

    def equip(self, action: Action) -> None:
        """Give all its agents an action, in the place of any of that name."""
        with self._lock:
            self.equipment.actions[:] = [*(one for one in self.equipment.actions if one.name != action.name), action]
            for seat in self._seats.values():
                seat.copy = None

    def add(self, name: str) -> None:
        """Make an agent, unless it is there."""
        if self.database.version(name) is None:
            with self.holding(name) as seat:
                self.loaded(seat or busy(name))

    def current(self, name: str, is_own: bool = False) -> Handle:
        """Return a copy of an agent as it was last saved, with its inbox. Only one that `is_own` may be changed."""
        with self._visiting(name) as seat:
            if (version := self.database.version(name)) is None:
                raise gone(name)
            if is_own:
                return Handle(self._copy(name, version[1], is_held=version[3]))
            if (copy := seat.copy) is None or copy[0] != version:
                seat.copy = copy = version, Handle(self._copy(name, version[1], is_held=version[3]))
            return copy[1]

    def _copy(self, name: str, number: int, is_held: bool) -> Runtime:
        records, posted = (reader := Turn(self.database, name, self.seconds)).read()
        if not records:
            raise gone(name)
        own, program = self.programs.present
        clock, given = self.equipment.clock, program if own == number else None
        runtime = loaded(reader, records, clock, given, is_fork=True)[0].runtime
        _equip(runtime, self.equipment.actions if given else ())
        if not is_held:
            runtime.executor.recover(is_shared=True)
        for _, command in posted:
            inbox.deliver(runtime, command)
        return runtime

    def forget(self, seat: Seat) -> None:
        """Drop what this process has of an agent that has left the fleet."""
        _unload(seat)
        seat.copy = None

    def close(self) -> None:
        self._is_closed.set()
        with self._lock:
            seats, self._seats = list(self._seats.values()), OrderedDict()
        for seat in seats:
            _unload(seat)


def _admits(seat: Seat, user: User) -> bool:
    """So that a turn ends, it lets in only its own threads once it has had its slice and its first user has left."""
    if any(other.thread == user.thread for other in seat.users):
        return True
    if _is_spoilt(seat) or any(other.is_alone for other in seat.users):
        return False
    is_open = any(other.is_first for other in seat.users) or time.monotonic() < seat.since + SLICE
    return is_in_action() or (is_open and not seat.turn.is_outdated)


def busy(name: str) -> Seat:
    """Raise the error for an agent whose turn has not come."""
    raise StoreError(f"{name} has been held by another process for {PATIENCE} s; try again")


def _joined(agent: Agent, turn: Turn, actions: Sequence[Action]) -> Agent:
    """Give a loaded agent its actions and its mail."""
    runtime = turn.runtime = handle_of(agent).runtime
    members = agent._scheduler().members  # noqa: SLF001
    m, runtime.executor.tenure = runtime.interpreter, turn
    m.addresses, m.outbox = Addresses(turn, members.numbers), Outbox(turn, members.mail)
    handle_of(agent).change(_equip, actions)
    return agent


def _equip(runtime: Runtime, actions: Sequence[Action]) -> None:
    for action in actions:
        linking.register(runtime.interpreter.gate, action, is_stored=True)
    linking.describe(runtime.state, actions)
    runtime.executor.requeue()


def _is_spoilt(seat: Seat) -> bool:
    """Whether its agent is ahead of the store, and so must be loaded again."""
    handle = seat.agent and handle_of(seat.agent)
    is_faulty = handle and handle.checkpointer and (handle.checkpointer.fault or handle.transactions.fault)
    return seat.turn.is_broken or bool(is_faulty)


def _unload(seat: Seat, fault: str | None = None) -> None:
    agent, seat.agent, seat.fault = seat.agent, None, fault
    if agent is not None:
        with suppress(ConationError):
            agent.close()
