"""Following a goal from outside its plan: meta-events, goal conditions, and ending it early."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from conation.execution import failure, waiting
from conation.execution.intentions import Frame, Intention, Parts, detached
from conation.language.syntax import name_of
from conation.logic.errors import Failure
from conation.logic.scope import Read
from conation.logic.terms import Atom, Struct, Term, literal
from conation.logic.unification import match
from conation.state.library import Library

if TYPE_CHECKING:
    from conation.execution.mind import Mind


def followed(library: Library) -> set[str]:
    """The names of the triggers whose frames must be reported here."""
    if followed not in library.notes:
        plans = [plan for plan in library.plans() if plan.event == "^!" or plan.until or plan.declared("priority", 1)]
        library.notes[followed] = {name_of(plan.head) for plan in plans}
    names: set[str] = library.notes[followed]
    return names


def report(m: Mind, goal: Parts, *states: str) -> None:
    """Raise `^!goal[state(S)]`, ahead of the ordinary events."""
    if goal[0] in m.watched and m.plans("^!", f"{goal[0]}/{len(goal[1])}"):
        name, args, annots = detached(goal)
        for state in states:
            at = next((at for at, (event, _, _) in enumerate(m.events) if event != "^!"), len(m.events))
            m.events.insert(at, ("^!", (name, args, (*annots, Struct("state", (Atom(state),)))), ""))


def entered(m: Mind, it: Intention, frame: Frame) -> None:
    plan = frame.code.plan
    m.prioritised |= frame.code.priority is not None
    if plan.event == "+!":
        report(m, frame.goal, "executing")
    if plan.until is not None:
        m.state.log.touch(("until", it.id))


def recheck(m: Mind, id: int) -> None:
    """End the outermost frame whose goal condition holds."""
    reads: dict[Read, None] = {}
    for frame in reversed(m.intentions[id].frames()) if id in m.intentions else ():
        until = frame.code.plan.until
        try:
            if until is not None and m.scope.view(reads).holds(until, frame.bindings()):
                succeed(m, m.intentions[id], frame)
                break
        except Failure as error:
            abort(m, m.intentions[id], frame, error)
            break
    m.state.log.watch(("until", id), reads if id in m.intentions else ())


def serving(m: Mind, goal: Term) -> Iterator[tuple[Intention, Frame]]:
    """Each intention with a frame for a goal, and the outermost such frame."""
    for it in list(m.intentions.values()):
        for frame in reversed(it.own_frames()):
            if frame.code.plan.event == "+!" and match(goal, literal(*frame.goal)) is not None:
                yield it, frame
                break


def succeed(m: Mind, it: Intention, frame: Frame) -> None:
    """End a frame as if its plan had, and drop those above it."""
    _interrupt(m, it)
    while it.top is not frame and it.top is not None:
        failure.leave(m, it, it.top, "dropped")
    failure.leave(m, it, frame, "succeeded")
    if it.top is None:
        failure.end(m, it, "succeeded")
    m.schedule(it)


def abort(m: Mind, it: Intention, frame: Frame, error: Failure) -> None:
    """Fail a frame, whatever handlers those above it have."""
    _interrupt(m, it)
    failure.fail(m, it, error, start=frame)
    m.schedule(it)


def _interrupt(m: Mind, it: Intention) -> None:
    m.unschedule(it)
    waiting.cancel(m, it)
    it.paused = False
