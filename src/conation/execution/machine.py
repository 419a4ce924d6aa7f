"""The registers and queues of one agent's interpreter, on which the rest of this package works."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable, Container, Iterator, Mapping, MutableSequence, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Protocol, TypeAlias

from conation.actions.action import Action
from conation.actions.deeds import Deed, Objection
from conation.execution.faults import Outcome
from conation.execution.intentions import CompiledPlan, Enter, Intention, detached
from conation.language.syntax import Plan, name_of
from conation.logic.errors import Failure
from conation.logic.revision import retract, store
from conation.logic.scope import Scope
from conation.logic.terms import Atom, Parts, Struct, Term, Terms, bare, copied, from_agent, literal, parts, substitute
from conation.logic.unification import overlap
from conation.lookahead.reach import ANY, is_harmless, leading_to
from conation.policy.gate import Gate
from conation.state.dependencies import INTENTIONS
from conation.state.library import Library
from conation.state.state import State

Event: TypeAlias = tuple[str, Parts, str]
"""A kind such as `+!`, a literal, and their trigger. `answer` names an intention whose question was answered."""

_NOBODY: Mapping[Any, int] = {}
_NO_NAMES = frozenset[str]()
"""Shared, since even an empty set takes 216 bytes."""


@dataclass(slots=True)
class Message:
    sender: str
    receiver: str
    performative: str
    content: Term
    source: str
    """Whom the receiver takes it to be from: `self` if it sent it to itself."""
    id: Term = ""
    """That of a question or a task, in it and in its reply."""
    clauses: Mapping[str, Term] | None = None
    """Those of a task."""


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


EVERYTHING: Container[str] = _Everything()


class Host(Protocol):
    """What the interpreter needs from the agent around it."""

    def settle(self, cause: Intention | None = None) -> None:
        """Deal with the stale subscribers. `cause` is the intention whose step has just made the changes."""

    def confirm(self, it: Intention, objection: Objection) -> int:
        """Put a confirmation to the user, and return the question's id."""

    def call(self, it: Intention, action: Action, args: Terms) -> None:
        """Have an intention wait for a call, or raise a Failure if the arguments do not fit."""

    def resumed(self, it: Intention) -> None:
        """An intention that waits for a call is no longer paused."""

    def abandon(self, it: Intention) -> None:
        """An intention no longer waits for its question or its call."""

    def flush(self) -> None:
        """Deliver the notices so far, because the user's Python is about to have effects of its own."""

    def ended(self, it: Intention, outcome: Outcome) -> None: ...


class Machine(ABC):
    """Failing, waiting, selecting and compiling all lead to each other. The abstract methods close that circle."""

    __slots__ = (
        "_careful", "_is_followed", "_judged", "addresses", "beliefs", "cause", "code", "current", "events", "gate",
        "host", "intentions", "intercepts",
        "is_calling", "last_intention", "listening", "name", "outbox", "prioritised", "ready",
        "scope", "source", "stale", "state", "stepping", "steps_left", "tracer", "watched",
    )  # fmt: skip

    def __init__(self, state: State, host: Host) -> None:
        self.state = state
        self.host = host
        self.name, self.source = Atom(state.name), from_agent(state.name)
        self.beliefs, self.stale, self.code = state.beliefs, state.dependencies.stale, state.library.code
        self.addresses: Mapping[Any, int] = _NOBODY
        self.outbox: Any = None
        """With `addresses`, set by whoever runs it: a list of (sender, receiver's address, message or event)."""
        self.scope = Scope(state.beliefs.tables, self)
        if state.is_fork:
            self.scope = view = self.scope.view()
            view.predicting = True
        self.gate = Gate(state, self.scope, self)
        self.watched: Container[str] = EVERYTHING
        """The names for which compiled code must leave its fast path."""
        self._careful: Container[str] | None = None
        self._judged: frozenset[str]
        self._is_followed = True
        """Whether some plan may be for a goal's state."""
        self.intercepts = True
        """Whether some plan may be for `+!kqml_received`."""
        self.tracer: Callable[[str, Term, Plan | None], None] | None = None
        """Hears of each event, and of the plan that was chosen for it."""
        self.events: MutableSequence[Event] = []
        self.ready: MutableSequence[Intention] = []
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
        self.cause: Intention | None = None
        """The intention whose step made the changes that are being dealt with."""
        self.is_calling = False
        """Whether a call is due, so that it must take no step until that has been started."""
        self.steps_left = 0
        """What is left of the turn that a call has interrupted."""

    @abstractmethod
    def fail(self, it: Intention, error: Failure | RecursionError) -> None:
        """Unwind an intention to the nearest goal with a handler that applies. With none, end it."""

    @abstractmethod
    def end(self, it: Intention, outcome: Outcome) -> None:
        """Remove an intention that has no frames left."""

    @abstractmethod
    def drop(self, it: Intention) -> None:
        """Give an intention up, with no failure."""

    @abstractmethod
    def notify(self, event: str, goal: Parts) -> None:
        """Wake the intentions that wait for an event."""

    @abstractmethod
    def admit_call(self, name: str, args: Terms) -> None:
        """Raise a Failure if an internal action may not be carried out as part of a condition."""

    @abstractmethod
    def compiled(self, plan: Plan) -> CompiledPlan: ...

    @abstractmethod
    def selectors(self, plans: Sequence[Plan]) -> tuple[Enter, ...]:
        """Return functions that try these plans in order, and give the frame of the first that applies."""

    def plans(self, event: str, key: str) -> tuple[Enter, ...]:
        """Return the functions that try the plans for an event on a predicate."""
        library = self.state.library
        if event + key not in library.code:
            library.code[event + key] = self.selectors(library.relevant(event, key))
        entries: tuple[Enter, ...] = library.code[event + key]
        return entries

    def is_careful(self, name: str) -> bool:
        """Whether choosing a plan for this name needs look-ahead."""
        if self._careful is None:
            self._careful = self._survey()
        return name in self._careful

    def is_judged(self, plan: Plan) -> bool:
        """Whether the gate may have something against beginning a plan."""
        if self._careful is None:
            self._careful = self._survey()
        judged, names = self._judged, plan.own_names
        return bool(judged) and (ANY in judged or ANY in names or not judged.isdisjoint(names))

    def options(self, event: str, key: str) -> list[Enter | Plan]:
        """Return in order the plans for an event that need look-ahead, and the functions that try the others."""
        library, judged = self.state.library, self._judged
        if (found := library.notes.get((event, key, judged))) is None:
            runs = groupby(library.relevant(event, key), lambda plan: is_harmless(library, plan, judged))
            found = [one for harmless, plans in runs for one in (self.selectors([*plans]) if harmless else plans)]
            library.notes[event, key, judged] = found
        return found

    def under_way(self, paired: Container[str]) -> Iterator[Term]:
        for frame in (frame for it in self.intentions.values() for frame in it.frames()):
            plan = frame.code.plan
            effects = [substitute(effect, frame.bindings()) for (effect,) in plan.declared("effect", 1)]
            for term in [*[literal(*frame.goal)] * (plan.event == "+!"), *effects]:
                if ANY in paired or name_of(term) in paired:
                    yield copied((term,))[0]

    def forget_survey(self) -> None:
        self._careful, self.watched, self._is_followed, self.intercepts = None, EVERYTHING, True, True

    def _survey(self) -> Container[str]:
        """Work out which names compiled code must bring to the gate."""
        library, judged = self.state.library, self.gate.judged()
        actions = self.state.actions.values()
        judged |= {action.name for action in actions if any(parts(e)[0] in judged for e, _ in action.effects)}
        self._judged, careful = judged or _NO_NAMES, leading_to(library, judged)
        self._is_followed = bool(_followed(library))
        self.intercepts = bool(library.relevant("+!", "kqml_received/4"))
        if ANY in judged or ANY in careful:
            return EVERYTHING
        tracked = self.gate.tracked() | set(self.listening) | _followed(library)
        tracked |= {
            name_of(self.state.goals[it.goal].term) for it in self.intentions.values() if it.handled and it.goal
        }
        self.watched = EVERYTHING if ANY in tracked or self.tracer else careful | judged | tracked or careful
        return careful

    def believe(self, belief: Parts, again: bool = False) -> None:
        """Add a belief that no plan added. With `again`, its event comes even if it is known."""
        name, args, annots = belief
        new = store(self.beliefs, f"{name}/{len(args)}", belief)
        if new is not None or again:
            self.post("+", (name, args, annots if again else new or ()))
        if new is not None and not again and name in self.watched and self._may_be_judged(name):
            self.gate.monitor.observe(Deed("belief", literal(*belief)))

    def perceive(self, key: str, fact: Parts) -> None:
        """Do what `believe` does, for a ground fact of a known predicate."""
        if fact[0] in self.watched or self.code.get("+" + key) != ():
            self.believe(fact)
        else:
            self.beliefs.add(key, fact[1], fact[2])

    def unperceive(self, key: str, fact: Parts) -> None:
        """Do the same for `disbelieve`."""
        if fact[0] in self.watched or self.code.get("-" + key) != () or not self.beliefs.discard(key, *fact[1:]):
            self.disbelieve(fact)

    def _may_be_judged(self, name: str) -> bool:
        return self.state.has("instances") and not self.gate.judged().isdisjoint((name, ANY))

    def disbelieve(self, pattern: Parts) -> None:
        """Remove the first belief that unifies."""
        if (old := retract(self.beliefs, f"{pattern[0]}/{len(pattern[1])}", pattern)) is not None:
            self.post("-", old)

    def report(self, goal: Parts, *states: str) -> None:
        """Raise `^!goal[state(S)]`, ahead of the ordinary events."""
        if self._is_followed and goal[0] in self.watched and self.plans("^!", f"{goal[0]}/{len(goal[1])}"):
            name, args, annots = detached(goal)
            for state in states:
                at = next((at for at, (event, _, _) in enumerate(self.events) if event != "^!"), len(self.events))
                self.events.insert(at, ("^!", (name, args, (*annots, Struct("state", (Atom(state),)))), ""))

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
            self.notify(event, goal)
        if event == "+!":
            self.report(goal, "pending")

    def post(self, event: str, goal: Parts) -> None:
        """Queue an event for a new intention. A belief event that no plan is for goes no further."""
        if goal[0] in self.watched:
            self.announce(event, goal)
        trigger = f"{event}{goal[0]}/{len(goal[1])}"
        if event == "+!" or (self.code.get(trigger) != () and self.plans(event, trigger[len(event) :])):
            self.events.append((event, goal, trigger))
        elif self.tracer is not None:
            self.tracer(event, literal(*goal), None)

    def intend(self) -> Intention:
        """A new intention, with no frame yet."""
        self.last_intention += 1
        it = self.intentions[self.last_intention] = Intention(self.last_intention)
        return it

    def schedule(self, it: Intention) -> None:
        """Give an intention its place in the queue, if it can move."""
        self.mark(it)
        it.is_resuming = False
        if it.top is not None and it.wait is None and not it.paused and it is not self.current:
            if it.atomic is not None:
                self.ready.insert(0, it)
            elif self.prioritised:
                insort(self.ready, it, key=lambda other: -_priority(other))
            else:
                self.ready.append(it)

    def mark(self, it: Intention) -> None:
        """Note that an intention has changed, and so must be saved."""
        if (unsaved := self.state.dependencies.unsaved) is not None:
            unsaved[INTENTIONS][it.id] = None

    def is_for(self, it: Intention, goal: Parts) -> bool:
        """Whether a goal is the adopted one that an intention pursues."""
        row = self.state.goals.rows.get(it.goal) if it.goal else None
        return row is not None and row.way is not None and overlap(bare(row.term), literal(goal[0], goal[1]))

    def set_handled(self, it: Intention, handled: tuple[str, bool] | None) -> None:
        """While its goal's failure stands, that goal is watched, since to post it again takes the failure back."""
        it.handled = handled
        self.mark(it)
        if handled and name_of(self.state.goals[it.goal or 0].term) not in self.watched:
            self.forget_survey()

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
            it.is_resuming = not paused and it.wait is None and not (self.current and self.current.atomic)
            if it.wait and it.wait.kind == "question" and it.wait.replies and not paused:
                self.events.append(("answer", ("", (it.id,), ()), ""))
            elif it.wait and it.wait.call and not paused:
                self.host.resumed(it)
            for frame in it.frames():
                self.report(frame.goal, "suspended" if paused else "resumed")
        for branch in it.wait.awaited if it.wait and it.wait.kind == "fork" else ():
            self.pause(self.intentions[int(str(branch))], paused)

    def unschedule(self, it: Intention) -> None:
        if it in self.ready:
            self.ready.remove(it)


def _priority(it: Intention) -> float:
    """That of the innermost plan that has one."""
    if it.atomic is not None:
        return float("inf")
    return next((frame.code.priority for frame in it.frames() if frame.code.priority is not None), 0)


def _followed(library: Library) -> set[str]:
    """The names of the triggers whose frames must be reported."""
    if _followed not in library.notes:
        plans = [plan for plan in library.plans() if plan.event == "^!" or plan.until or plan.declared("priority", 1)]
        library.notes[_followed] = {name_of(plan.head) for plan in plans}
    names: set[str] = library.notes[_followed]
    return names
