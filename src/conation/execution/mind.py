"""The engine of one agent: it turns events into intentions, and gives each intention a step in turn."""

from __future__ import annotations

from bisect import insort
from collections import deque
from collections.abc import Awaitable, Container, Mapping
from datetime import tzinfo
from typing import Protocol, TypeAlias

from conation.execution import failure, lifetimes, selection, waiting
from conation.execution.actions import Action
from conation.execution.compiler import Code, Enter
from conation.execution.gate import EVERYTHING, Gate, Refusal, call_deeds
from conation.execution.intentions import Intention, Parts
from conation.execution.messages import Message
from conation.language.program import Program
from conation.language.syntax import Plan
from conation.logic.builtins import BUILTINS
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import Terms
from conation.state.deeds import Objection
from conation.state.state import State

Event: TypeAlias = tuple[str, Parts]
"""A kind such as `+` or `+!`, and a literal. `answer` names an intention whose question was answered."""


class Host(Protocol):
    """What the engine needs from the agent around it."""

    name: str
    program: Program

    @property
    def zone(self) -> tzinfo | None: ...

    def now(self) -> float: ...

    def random(self) -> float: ...

    def output(self, text: str) -> None: ...

    def send(self, message: Message) -> None: ...

    def next_number(self) -> int:
        """One that this agent has not had before."""

    def settle(self) -> None:
        """Deal with the log's stale readers."""

    def settle_step(self, it: Intention) -> None:
        """The same, straight after an intention's step, which is then the cause of each change."""

    def refused(self, objection: Objection) -> None: ...

    def ask(self, it: Intention, objection: Objection) -> int:
        """Put a confirmation to the user. Gives the question's id."""

    def abandon(self, it: Intention) -> None:
        """An intention no longer waits for its question or its action."""

    def await_action(self, it: Intention, work: Awaitable[object]) -> None:
        """Run an async action, and call `waiting.action_ended` with its outcome."""

    def ended(self, it: Intention, outcome: failure.Outcome) -> None: ...


class Mind:
    __slots__ = (
        "actions",
        "current",
        "events",
        "gate",
        "host",
        "intentions",
        "last_intention",
        "listening",
        "prioritised",
        "ready",
        "scope",
        "state",
        "stepping",
        "watched",
    )

    def __init__(self, state: State, host: Host, actions: Mapping[str, Action]) -> None:
        self.state = state
        self.host = host
        self.actions = actions
        self.scope = Scope(state.beliefs.tables, self)
        self.gate = Gate(self)
        self.watched: Container[str] = EVERYTHING
        """The names for which compiled code must leave its fast path."""
        self.events: deque[Event] = deque()
        self.ready: deque[Intention] = deque()
        self.intentions: dict[int, Intention] = {}
        self.listening: dict[str, tuple[int, ...]] = {}
        """The intentions that wait for an event, by its name."""
        self.current: Intention | None = None
        """The intention that is taking a step, or that is in an atomic plan."""
        self.last_intention = 0
        self.stepping = False
        """Whether the internal action in hand is a step, rather than part of a condition."""
        self.prioritised = False
        """Whether a plan with a priority has begun."""

    def plans(self, event: str, key: str) -> tuple[Enter, ...]:
        """For each plan for an event on a predicate, the function that tries it."""
        library = self.state.library
        if event + key not in library.code:
            library.code[event + key] = tuple([Code.of(plan).enter for plan in library.relevant(event, key)])
        entries: tuple[Enter, ...] = library.code[event + key]
        return entries

    def add_plan(self, plan: Plan, first: bool = False) -> None:
        self.state.own_library().add(plan, first)
        self.gate.changed()

    def announce(self, event: str, goal: Parts) -> None:
        """Tell the intentions that wait for an event, and the plans that follow a goal's state."""
        if self.listening:
            waiting.notify(self, event, goal)
        if event == "+!":
            lifetimes.report(self, goal, "pending")

    def post(self, event: str, goal: Parts) -> None:
        """Queue an event for a new intention. A belief event that no plan is for goes no further."""
        if goal[0] in self.watched:
            self.announce(event, goal)
        if event == "+!" or self.plans(event, f"{goal[0]}/{len(goal[1])}"):
            self.events.append((event, goal))

    def intend(self) -> Intention:
        """A new intention, with no frame yet."""
        self.last_intention += 1
        it = self.intentions[self.last_intention] = Intention(self.last_intention)
        return it

    def schedule(self, it: Intention) -> None:
        """Give an intention its place in the queue, if it can move."""
        if it.top is not None and it.wait is None and not it.paused and it is not self.current:
            if it.atomic is not None:
                self.ready.appendleft(it)
            elif self.prioritised:
                insort(self.ready, it, key=lambda other: -_priority(other))
            else:
                self.ready.append(it)

    def trunk_of(self, it: Intention) -> Intention:
        """The intention that a branch belongs to."""
        while it.trunk in self.intentions:
            it = self.intentions[it.trunk]
        return it

    def pause(self, it: Intention, paused: bool) -> None:
        """Suspend an intention with its branches, or resume it."""
        if it.paused != paused:
            it.paused = paused
            (self.unschedule if paused else self.schedule)(it)
            for frame in it.frames():
                lifetimes.report(self, frame.goal, "suspended" if paused else "resumed")
        for branch in it.wait.awaited if it.wait and it.wait.kind == "fork" else ():
            self.pause(self.intentions[int(str(branch))], paused)

    def unschedule(self, it: Intention) -> None:
        if it in self.ready:
            self.ready.remove(it)

    def admit_call(self, name: str, args: Terms) -> None:
        """An internal action in a condition cannot wait to be confirmed, so it is refused instead."""
        if BUILTINS[name].kind == "step" or (name == ".send" and len(args) > 3):
            raise Failure("ia_failed", f"`{name}` can only be a step of a plan, not part of a condition")
        self.stepping = False
        if name in self.watched and (held := self.gate.admit(self.current, call_deeds(name, args))):
            raise Refusal(held)

    @property
    def can_move(self) -> bool:
        if (it := self.current) is not None:
            return it.wait is None or any(event == "answer" and goal[1][0] == it.id for event, goal in self.events)
        return bool(self.ready or self.events)

    def run(self, steps: int) -> None:
        """Take up to so many steps. Before each, one event gets its plan, as in Jason."""
        events, ready, stale, host = self.events, self.ready, self.state.log.stale, self.host
        while steps > 0:
            if stale:
                host.settle()
            it = self.current
            if it is None:
                if events:
                    steps -= not ready
                    self._react(*events.popleft())
                    if stale:
                        host.settle()
                if not ready:
                    if events:
                        continue
                    return
                it = self.current = ready.popleft()
            elif it.wait is not None and not waiting.take_answer(self, it):
                return
            frame = it.top
            try:
                turn = steps if it.atomic or not (ready or events) else 1
                while frame is not None and turn:
                    turn -= 1
                    steps -= 1
                    frame = frame.code.steps[frame.step](self, it, frame)
            except (Failure, RecursionError) as error:
                failure.fail(self, it, error)
            if stale:
                host.settle_step(it)
            if it.atomic is None or it.paused or (it.wait and it.wait.kind == "fork"):
                self.current = None
                self.schedule(it)

    def _react(self, event: str, goal: Parts) -> None:
        if event == "answer":
            waiting.answered(self, goal)
        else:
            selection.start(self, self.intend(), event, goal)


def _priority(it: Intention) -> float:
    """That of the innermost plan that has one."""
    if it.atomic is not None:
        return float("inf")
    return next((frame.code.priority for frame in it.frames() if frame.code.priority is not None), 0)
