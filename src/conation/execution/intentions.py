"""Intentions and their frames. All of it is plain data, but for the compiled plan that a hash stands for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from conation.logic.terms import Term, Terms, Var, copied, literal, resolve
from conation.state.deeds import Deed, Objection
from conation.state.goals import Way
from conation.state.table import frozen

if TYPE_CHECKING:
    from conation.execution.compiler import Code

Parts: TypeAlias = tuple[str, Terms, Terms]
"""A literal's name, arguments and annotations, which saves making the literal."""


def detached(goal: Parts) -> Parts:
    """A literal with variables of its own, so that it can leave its intention."""
    name, args, annots = goal
    terms = copied(args + annots)
    return name, terms[: len(args)], terms[len(args) :]


class Frame:
    """A plan in progress. Compiled code makes frames, and sets every field."""

    __slots__ = ("code", "goal", "hold", "parent", "step", "vars")

    code: Code
    step: int
    """The position of the next step in `plan.steps`."""
    vars: list[Any]
    """The values of the plan's variables, then the state of each of its loops."""
    goal: Parts
    """The event that it serves, as it was posted."""
    parent: Frame | None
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

    kind: Literal["time", "condition", "event", "question", "action", "reply", "fork", "alarm"]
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
    question: int | None = None
    deeds: tuple[Deed, ...] = ()
    """The running action as the gate saw it."""
    key: str = ""
    """What tells this call of an action from every other, and is the same when it is tried again."""
    attempts: int = 0
    awaited: Terms = ()
    """The agents whose replies are still to come, or the intentions of a fork's branches."""
    replies: Terms | None = None
    """Those so far, if several agents were asked; or the user's, given while the intention is paused."""


class Intention:
    """A stack of frames, and what it may do."""

    top: Frame | None = None
    wait: Wait | None = None
    paused = False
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
    """What the user has confirmed for the step in hand."""
    trunk: int | None = None
    """For a branch of a fork, the intention that forked."""
    answers: Terms = ()
    """For one that works out the answer to `askOne`: the asker, the message's id and the question."""
    is_plain = False
    """Whether it is known that nothing needs to hear of its success."""

    def __init__(self, id: int) -> None:
        self.id = id
        self.top = self.wait = self.atomic = None
        self.paused = False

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
