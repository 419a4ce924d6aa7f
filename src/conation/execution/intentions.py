"""Intentions and their frames. All of it is plain data, but for the compiled plan that a hash stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from conation.actions.deeds import Objection
from conation.language.syntax import Plan
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import Collection, Parts, Term, Terms, Var, copied, literal, resolve
from conation.state.goals import Way
from conation.state.table import frozen

MAX_DEPTH = 200_000


def too_deep(goal: Parts) -> Failure:
    return Failure(
        "too_deep", f"the plans for {goal[0]}/{len(goal[1])} go deeper than {MAX_DEPTH:,}; do they ever end?"
    )


def detached(goal: Parts) -> Parts:
    """A literal with variables of its own, so that it can leave its intention."""
    name, args, annots = goal
    terms = copied(args + annots)
    return name, terms[: len(args)], terms[len(args) :]


Enter: TypeAlias = Callable[[Scope, "Intention", "Frame | None", Parts], "Frame | None"]
"""Tries some plans for an event, and gives the frame of the first that applies."""


class CompiledPlan(Protocol):
    """What a frame knows of its plan. `compiler.Code` describes each field."""

    plan: Plan
    end: int
    atomic: bool
    priority: float | None
    slots: dict[Var, int]
    loops: dict[int, int]
    known: dict[int, frozenset[Var]]
    after: dict[int, int]
    branches: dict[int, list[int]]
    steps: list[Callable[[Any, Intention, Frame], Frame | None]]

    def frame(self, goal: Parts, parent: Frame | None, step: int, values: dict[str, Any]) -> Frame: ...


class Turns:
    """The state of a loop. Each turn begins with `cells` unbound, and a `for` takes its last row."""

    __slots__ = ("blocks", "cells", "rows")

    def __init__(self, cells: list[Var], rows: list[Terms], blocks: Sequence[Collection] = ()) -> None:
        self.cells, self.rows = cells, rows
        self.blocks = blocks
        """A long loop's rows as they were when it was first saved. Later saves only say how many are left."""


class Frame:
    """A plan in progress. Compiled code makes frames, and sets every field."""

    __slots__ = ("code", "depth", "goal", "hold", "parent", "step", "vars")

    code: CompiledPlan
    step: int
    """The position of the next step in `plan.steps`."""
    vars: list[Any]
    """The values of the plan's variables, then the `Turns` of each of its loops."""
    goal: Parts
    """The event that it serves, as it was posted."""
    parent: Frame | None
    depth: int
    """How many frames there are from it outwards that still have something to do."""
    hold: int | None
    """Its reservation."""

    @property
    def term(self) -> Term:
        """Its goal as far as it has been bound."""
        return resolve(literal(self.goal[0], self.goal[1]))

    def bindings(self) -> dict[Var, Term]:
        """The variables that the plan has met before this step."""
        slots = self.code.slots
        return {var: self.vars[slots[var]] for var in slots if var in self.code.known[self.step]}


@frozen
class Wait:
    """Why an intention cannot take its next step."""

    kind: Literal["time", "condition", "event", "question", "action", "reply", "outcome", "fork", "alarm"]
    step: int
    """The step that waits, which is the one at fault if the wait ends badly."""
    term: Term
    """The condition, the event's literal, or the goal or action that is held up."""
    event: str = ""
    elapsed: Term | None = None
    """Takes the milliseconds waited. Without it, a time-out is a failure."""
    since: float = 0
    way: Way | None = None
    asked: Term | None = None
    """The deed that the user is asked to confirm."""
    approved: Terms = ()
    """The deeds of the same step that the user has confirmed already."""
    question: int | None = None
    call: int | None = None
    """The call that it waits for, whether that is held, at work or in doubt."""
    is_joined: bool = False
    """Whether that call was there before it asked for an equal one."""
    awaited: Terms = ()
    """The agents whose replies are still to come, or the intentions of a fork's branches."""
    replies: Terms | None = None
    """Those so far, if several agents were asked; or the user's answer to the question."""


class Intention:
    """A stack of frames, and what it may do."""

    top: Frame | None = None
    wait: Wait | None = None
    paused = False
    is_resuming = False
    """Whether it has been resumed, and has not had its turn since."""
    atomic: Frame | None = None
    """The outermost frame of an atomic plan."""
    goal: int | None = None
    """The adopted goal that it pursues."""
    hold: int | None = None
    """The innermost reservation."""
    acted = False
    """Whether a way of it had acted before it failed or was given up."""
    undoes: int | None = None
    """The reservation that comes back if it succeeds."""
    licences: tuple[Objection, ...] = ()
    """The breaches that deliberation chose."""
    broken: Terms = ()
    """The goals and effects for which a breach has been recorded."""
    approved: Terms = ()
    """What the user has confirmed for the step in hand. It is empty between steps."""
    trunk: int | None = None
    """For a branch of a fork, the intention that forked."""
    answers: Terms = ()
    """For one that works out the answer to `askOne`: the asker, the message's id and the question."""
    handled: tuple[str, bool] | None = None
    """If a `-!` plan has taken over from its adopted goal: the error, and whether the goal was believed then."""
    is_plain = False
    """Whether it is known that nothing needs to hear of its success."""

    def __init__(self, id: int) -> None:
        """What each step reads is set here, and by the interpreter for the intentions that it makes itself."""
        self.id, self.is_plain, self.paused = id, False, False
        self.top = self.wait = self.atomic = None

    def own_frames(self) -> list[Frame]:
        """Its frames, without a branch's copy of the one that forked."""
        return self.frames()[: -1 if self.trunk else None]

    def frames(self) -> list[Frame]:
        """Innermost first."""
        frames, frame = [], self.top
        while frame is not None:
            frames.append(frame)
            frame = frame.parent
        return frames
