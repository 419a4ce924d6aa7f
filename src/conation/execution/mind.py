"""The engine of one agent: it turns events into intentions, and gives each intention a step in turn."""

from __future__ import annotations

from bisect import insort
from collections import deque
from collections.abc import Callable, Container, Mapping, MutableSequence
from datetime import tzinfo
from typing import Any, Protocol, TypeAlias

from conation.execution import failure, lifetimes, selection, waiting
from conation.execution.actions import Action
from conation.execution.compiler import Enter, selectors
from conation.execution.gate import EVERYTHING, Gate, Refusal, call_deeds
from conation.execution.intentions import Intention, Parts
from conation.execution.messages import Message
from conation.language.program import Program
from conation.language.syntax import Plan
from conation.logic.builtins import BUILTINS
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import Atom, Term, Terms, from_agent, literal
from conation.state.deeds import Objection
from conation.state.library import Library
from conation.state.log import INTENTIONS
from conation.state.state import State

Event: TypeAlias = tuple[str, Parts, str]
"""A kind such as `+!`, a literal, and their trigger. `answer` names an intention whose question was answered."""

_LONG = 100
_NOBODY: Mapping[Any, int] = {}


class Host(Protocol):
    """What the engine needs from the agent around it."""

    name: str
    program: Program
    tracer: Callable[[str, Term, Plan | None], None] | None
    """Hears of each event, and of the plan that was chosen for it."""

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

    def call(self, it: Intention, values: list[Any]) -> None:
        """Call the action that an intention waits for, as its step ends, and then `waiting.action_ended`."""

    def resolve(self, it: Intention, reply: Term) -> None:
        """Act on what the user says of an action that was in doubt."""

    def ended(self, it: Intention, outcome: failure.Outcome) -> None: ...


class Mind:
    __slots__ = (
        "actions",
        "addresses",
        "beliefs",
        "code",
        "current",
        "events",
        "gate",
        "host",
        "intentions",
        "last_intention",
        "listening",
        "name",
        "outbox",
        "prioritised",
        "ready",
        "scope",
        "source",
        "stale",
        "state",
        "stepping",
        "watched",
    )

    def __init__(self, state: State, host: Host, actions: Mapping[str, Action]) -> None:
        self.state = state
        self.host = host
        self.name, self.source = Atom(host.name), from_agent(host.name)
        self.beliefs, self.stale, self.code = state.beliefs, state.log.stale, state.library.code
        self.actions = actions
        self.addresses: Mapping[Any, int] = _NOBODY
        self.outbox: Any = None
        """With `addresses`, set by whoever runs it: a list of (sender, receiver's address, message or event)."""
        self.scope = Scope(state.beliefs.tables, self)
        self.gate = Gate(self)
        self.watched: Container[str] = EVERYTHING
        """The names for which compiled code must leave its fast path."""
        self.events: MutableSequence[Event] = []
        self.ready: MutableSequence[Intention] = []
        """This and `events` start as lists, which are small, and become deques if they grow long."""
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
        """The functions that try the plans for an event on a predicate."""
        library = self.state.library
        if event + key not in library.code:
            library.code[event + key] = selectors(library.relevant(event, key))
        entries: tuple[Enter, ...] = library.code[event + key]
        return entries

    def add_plan(self, plan: Plan, first: bool = False) -> None:
        self.own_library().add(plan, first)

    def own_library(self) -> Library:
        """The plan library, about to be changed."""
        library = self.state.own_library()
        self.code = library.code
        self.gate.changed()
        return library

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
        if self.plans(event, key := f"{goal[0]}/{len(goal[1])}") or event == "+!":
            self.events.append((event, goal, event + key))
        elif self.host.tracer is not None:
            self.host.tracer(event, literal(*goal), None)

    def intend(self) -> Intention:
        """A new intention, with no frame yet."""
        self.last_intention += 1
        it = self.intentions[self.last_intention] = Intention(self.last_intention)
        return it

    def schedule(self, it: Intention) -> None:
        """Give an intention its place in the queue, if it can move."""
        self.mark(it)
        if it.top is not None and it.wait is None and not it.paused and it is not self.current:
            if it.atomic is not None:
                self.ready.insert(0, it)
            elif self.prioritised:
                insort(self.ready, it, key=lambda other: -_priority(other))
            else:
                self.ready.append(it)

    def mark(self, it: Intention) -> None:
        """Note that an intention has changed, and so must be saved."""
        if (unsaved := self.state.log.unsaved) is not None:
            unsaved[INTENTIONS][it.id] = None

    def trunk_of(self, it: Intention) -> Intention:
        """The intention that a branch belongs to."""
        while it.trunk in self.intentions:
            it = self.intentions[it.trunk]
        return it

    def pause(self, it: Intention, paused: bool) -> None:
        """Suspend an intention with its branches, or resume it."""
        if it.paused != paused:
            it.paused = paused
            self.mark(it)
            (self.unschedule if paused else self.schedule)(it)
            if it.wait and it.wait.kind == "question" and it.wait.replies and not paused:
                self.events.append(("answer", ("", (it.id, *it.wait.replies), ()), ""))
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

    def run(self, steps: int) -> bool:
        """Take up to so many steps, and say whether there may be more to take.

        Before each step one event gets its plan, as in Jason.
        """
        events, ready, stale = self.events, self.ready, self.stale
        while steps > 0:
            if stale:
                self.host.settle()
            it = self.current
            if it is None:
                if events:
                    event = events[0]
                    del events[0]
                    it = self._react(event)
                if it is None:
                    if not ready:
                        steps -= 1
                        if events:
                            continue
                        return False
                    it = self.current = ready[0]
                    del ready[0]
            elif it.wait is not None and not waiting.take_answer(self, it):
                return False
            frame = it.top
            try:
                while frame is not None:
                    frame = frame.code.steps[frame.step](self, it, frame)
                    steps -= 1
                    if steps <= 0 or ((ready or events) and it.atomic is None):
                        break
            except (Failure, RecursionError) as error:
                steps -= 1
                failure.fail(self, it, error)
            if stale:
                self.host.settle_step(it)
            if (frame := it.top) is None:
                self.current = None
                if not (ready or events):
                    return False
            elif it.wait is None and not it.paused and frame.step == frame.code.end:
                steps += 1
            elif it.atomic is None or it.paused or (it.wait and it.wait.kind == "fork"):
                self.current = None
                self.schedule(it)
        if type(events) is list and len(events) + len(ready) > _LONG:
            self.events, self.ready = deque(events), deque(ready)
        return True

    def _react(self, entry: Event) -> Intention | None:
        """Give an event its intention. Gives that intention if it is the only one, and so has the turn."""
        event, goal, key = entry
        if event == "answer":
            waiting.answered(self, goal)
        elif (plans := self.code.get(key)) is None or goal[0] in self.watched or self.ready:
            selection.start(self, self.intend(), event, goal)
        else:
            self.last_intention = id = self.last_intention + 1
            it = self.current = self.intentions[id] = Intention(id)
            it.is_plain = True
            try:
                for enter in plans:
                    if (frame := enter(self.scope, it, None, goal)) is not None:
                        it.top = frame
                        return it
                if event == "+!":
                    raise selection.no_plan(self, event, goal)
                del self.intentions[id]
            except (Failure, RecursionError) as error:
                failure.fail(self, it, error)
            self.current = None
            self.schedule(it)
        if self.stale:
            self.host.settle()
        return None


def _priority(it: Intention) -> float:
    """That of the innermost plan that has one."""
    if it.atomic is not None:
        return float("inf")
    return next((frame.code.priority for frame in it.frames() if frame.code.priority is not None), 0)
