"""The engine of one agent: it turns events into intentions, and gives each intention a step in turn."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Container, Mapping
from typing import Protocol, TypeAlias

from conation.execution import failure, selection, waiting
from conation.execution.actions import Action
from conation.execution.compiler import Code, Enter
from conation.execution.gate import EVERYTHING, Gate, Refusal
from conation.execution.intentions import Intention, Parts
from conation.execution.messages import Message
from conation.language.program import Program
from conation.language.syntax import Plan
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import Terms, literal
from conation.state.deeds import Deed, Objection
from conation.state.state import State

Event: TypeAlias = tuple[str, Parts]
"""A kind such as `+` or `+!`, and a literal. `answer` names an intention whose question was answered."""


class Host(Protocol):
    """What the engine needs from the agent around it."""

    name: str
    program: Program

    def now(self) -> float: ...

    def random(self) -> float: ...

    def output(self, text: str) -> None: ...

    def send(self, message: Message) -> None: ...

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
        "ready",
        "scope",
        "state",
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

    def awaited(self) -> set[str]:
        return set(self.listening)

    def post(self, event: str, goal: Parts) -> None:
        """Queue an event for a new intention. A belief event that no plan is for goes no further."""
        if self.listening:
            waiting.notify(self, event, goal)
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
            (self.ready.append if it.atomic is None else self.ready.appendleft)(it)

    def unschedule(self, it: Intention) -> None:
        if it in self.ready:
            self.ready.remove(it)

    def admit_call(self, name: str, args: Terms) -> None:
        """An internal action in a condition cannot wait to be confirmed, so it is refused instead."""
        if name in self.watched and (held := self.gate.admit(self.current, [Deed("action", literal(name, args))])):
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
            if it.atomic is None or it.paused:
                self.current = None
                self.schedule(it)

    def _react(self, event: str, goal: Parts) -> None:
        if event == "answer":
            waiting.answered(self, goal)
        else:
            selection.start(self, self.intend(), event, goal)
