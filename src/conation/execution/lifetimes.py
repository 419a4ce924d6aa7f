"""Following a goal from outside its plan: goal conditions, and ending it early."""

from __future__ import annotations

from collections.abc import Iterator

from conation.execution import admission, failure, waiting
from conation.execution.intentions import Frame, Intention
from conation.execution.machine import Machine
from conation.logic.errors import Failure
from conation.logic.scope import Read
from conation.logic.terms import Term, copied, literal
from conation.logic.unification import match
from conation.lookahead.ways import declared_deeds
from conation.policy.gate import Refusal


def recheck(m: Machine, id: int) -> None:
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
    m.state.dependencies.watch(("until", id), reads if id in m.intentions else ())


def serving(m: Machine, goal: Term) -> Iterator[tuple[Intention, Frame]]:
    """Each intention with a frame for a goal, and the outermost such frame."""
    for it in list(m.intentions.values()):
        for frame in reversed(it.own_frames()):
            if frame.code.plan.event == "+!" and match(goal, literal(*frame.goal)) is not None:
                yield it, frame
                break


def plain(m: Machine, goal: Term) -> Iterator[Intention]:
    """The intentions that run a goal, or wait to post it, and that serve nothing that is deliberated on."""
    running = {it.id: it for it in (m.trunk_of(branch) for branch, _ in serving(m, goal))}
    for it in list(m.intentions.values()):
        is_set = it.wait and it.wait.kind == "alarm" and it.wait.event == "+!" and match(goal, it.wait.term) is not None
        if it.goal is None and (is_set or it.id in running):
            yield it


def enforce(m: Machine, name: str) -> None:
    """Stop each intention whose open goals or declared effects a new prohibition of this name forbids."""
    for it in list(m.intentions.values()):
        frames = it.own_frames()
        while frames and it.wait is None and frames[0].step == len(frames[0].code.plan.steps):
            del frames[0]
        for frame in reversed(frames):
            goal = copied((literal(*frame.goal),))[0]
            deeds = declared_deeds(frame.code.plan, goal, frame.bindings(), m.scope)
            against = [one for one in m.gate.judge(deeds) if one.force == "norm" and one.name == name]
            if against := admission.walls(it, against):
                admission.note_refusal(m, "Stops", against, name, against[0].deed)
                abort(m, it, frame, Refusal(against[0]))
                break


def succeed(m: Machine, it: Intention, frame: Frame) -> None:
    """End a frame as if its plan had, and drop those above it."""
    _interrupt(m, it)
    while it.top is not frame and it.top is not None:
        failure.leave(m, it, it.top, "dropped")
    failure.leave(m, it, frame, "succeeded")
    if it.top is None:
        failure.end(m, it, "succeeded")
    m.schedule(it)


def abort(m: Machine, it: Intention, frame: Frame, error: Failure) -> None:
    """Fail a frame, whatever handlers those above it have."""
    _interrupt(m, it)
    failure.fail(m, it, error, start=frame)
    m.schedule(it)


def _interrupt(m: Machine, it: Intention) -> None:
    m.unschedule(it)
    waiting.cancel(m, it)
    it.paused = False
