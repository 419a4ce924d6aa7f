"""Intentions that wait: for a time, a condition, an event, an answer or an async action."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.execution import failure, lifetimes, messages, selection, steps
from conation.execution.intentions import Intention, Parts, Wait
from conation.foresight.slots import is_past
from conation.language.syntax import name_of
from conation.logic.errors import Failure
from conation.logic.scope import Read
from conation.logic.spelling import spell
from conation.logic.terms import TRUE, Atom, Term, bare, copied, literal, parts, resolve
from conation.logic.unification import Trail, undo, unify
from conation.logic.values import to_term
from conation.state.deeds import Deed
from conation.state.goals import Way

if TYPE_CHECKING:
    from conation.execution.mind import Mind


def step_of(it: Intention) -> int:
    return it.top.step if it.top else 0


def hold(m: Mind, it: Intention, wait: Wait) -> None:
    """Set what an intention waits for, with no word to the plans that follow its goal."""
    it.wait = wait
    m.mark(it)


def begin(m: Mind, it: Intention, wait: Wait, seconds: float | None = None) -> None:
    hold(m, it, wait)
    if it.top is not None:
        lifetimes.report(m, it.top.goal, "waiting")
    if seconds is not None:
        m.state.timers.pause(("wait", it.id), m.host.now() + seconds)
    if wait.kind == "condition":
        m.state.log.touch(("wait", it.id))
    elif wait.kind == "event":
        listen(m, it)


def listen(m: Mind, it: Intention) -> None:
    assert it.wait is not None
    name = name_of(it.wait.term)
    m.listening[name] = (*m.listening.get(name, ()), it.id)
    if name not in m.watched:
        m.gate.changed()


def cancel(m: Mind, it: Intention) -> None:
    """Stop waiting, without moving on."""
    if (wait := it.wait) is None:
        return
    if wait.kind in ("question", "action"):
        m.host.abandon(it)
    elif m.state.is_timed:
        m.state.timers.cancel(("wait", it.id))
    for branch in wait.awaited if wait.kind == "fork" else ():
        if branch in m.intentions:
            failure.drop(m, m.intentions[int(str(branch))])
    if wait.kind == "event":
        name = name_of(wait.term)
        m.listening[name] = tuple([id for id in m.listening[name] if id != it.id])
        if not m.listening[name]:
            del m.listening[name]
    m.state.log.forget(("wait", it.id))
    it.wait = None


def resume(m: Mind, it: Intention, rest: Callable[[Wait], object]) -> None:
    """End a wait, and do the rest of the step that began it."""
    wait, frame, after = it.wait, it.top, step_of(it)
    assert wait is not None
    cancel(m, it)
    outer, m.current = m.current, it
    if frame is not None:
        frame.step = wait.step
    try:
        rest(wait)
        if frame is not None:
            frame.step = after
    except (Failure, RecursionError) as error:
        failure.fail(m, it, error)
    if it.top is None and it.wait is None and it.id in m.intentions:
        failure.end(m, it, "dropped")
    m.current = outer
    m.schedule(it)


def _woken(m: Mind, wait: Wait) -> None:
    if wait.elapsed is not None:
        unify(wait.elapsed, round((m.host.now() - wait.since) * 1000), [])


def time_is_up(m: Mind, it: Intention) -> None:
    def rest(wait: Wait) -> None:
        if wait.kind == "alarm":
            m.post(wait.event, parts(wait.term))
        elif wait.kind == "reply":
            messages.take_reply(wait, Atom("timeout"))
        elif wait.kind != "time" and wait.elapsed is None:
            raise Failure("wait_timeout", f"the wait for {wait.event}{wait.term} timed out")
        _woken(m, wait)

    resume(m, it, rest)


def recheck(m: Mind, it: Intention) -> None:
    """Something that a waiting intention's condition read has changed."""
    assert it.wait is not None
    reads: dict[Read, None] = {}
    try:
        holds = any(m.scope.view(reads).solve(it.wait.term, []))
    except Failure as error:
        resume(m, it, raising(error))
        return
    if holds:
        resume(m, it, lambda wait: _woken(m, wait))
    else:
        m.state.log.watch(("wait", it.id), reads)


def raising(error: Failure) -> Callable[[Wait], None]:
    def rest(wait: Wait) -> None:
        raise error

    return rest


def notify(m: Mind, event: str, goal: Parts) -> None:
    """Wake the intentions that wait for this event."""
    for id in m.listening.get(goal[0], ()) + m.listening.get("_", ()):
        it = m.intentions[id]
        trail: Trail = []
        if it.wait and it.wait.event == event and unify(it.wait.term, copied((literal(*goal),))[0], trail):
            resume(m, it, lambda wait: _woken(m, wait))
        else:
            undo(trail)


def answered(m: Mind, answer: Parts) -> None:
    """Go on with a step that the user has confirmed or given a value, or fail it."""
    _, (id, reply), _ = answer
    it = m.intentions.get(int(str(id)))
    if it is None or it.wait is None or it.wait.kind != "question":
        return None
    if it.paused:
        return hold(m, it, replace(it.wait, replies=(reply,)))
    if it.wait.key:
        return m.host.resolve(it, reply)

    def rest(wait: Wait) -> None:
        if wait.event == "ask":
            return messages.take_reply(wait, reply)
        goal = parts(wait.term)
        if reply != "yes":
            declined = Failure("declined", f"the user declined {wait.asked}")
            raise failure.unmet(wait.event, goal, declined)
        if way := _overtaken(m, it, wait.since):
            late = Failure("too_late", f"the time that {way.name} was to book passed before the user agreed")
            raise failure.unmet(wait.event, goal, late)
        it.approved += (wait.asked or TRUE,)
        if wait.event == "do":
            steps.act(m, it, goal)
        elif wait.way is not None:
            selection.begin(m, it, it.top, goal, wait.way)
        else:
            selection.select(m, it, it.top, wait.event, goal, announced=True)
        return None

    return resume(m, it, rest)


def _overtaken(m: Mind, it: Intention, since: float) -> Way | None:
    """A way of the intention that has not acted yet, and whose booking has come to be in the past."""
    hold = it.hold
    while hold is not None:
        held = m.state.ledger.reservations[hold]
        if not held.acted and is_past(held.way, m.host.now()) and not is_past(held.way, since):
            return held.way
        hold = held.parent
    return None


def take_answer(m: Mind, it: Intention) -> bool:
    """An atomic plan holds up every event but the answer to its own question."""
    for entry in m.events:
        if entry[0] == "answer" and entry[1][1][0] == it.id:
            m.events.remove(entry)
            answered(m, entry[1])
            m.host.settle_step(it)
            return it.wait is None
    return False


def acted(m: Mind, call: Term, deeds: Sequence[Deed], result: object) -> None:
    """An external action has returned."""
    name, args, _ = parts(call)
    value = to_term(result) if name in m.actions and m.actions[name].returns else None
    for deed in deeds:
        m.gate.succeeded(deed, value)
    if value is not None and not unify(args[-1], value, []):
        raise Failure("action_failed", f"{bare(resolve(call))} returned {spell(value)}")


def action_ended(m: Mind, it: Intention, result: object, error: Failure | None) -> None:
    """An external action has returned or raised."""

    def rest(wait: Wait) -> None:
        if error is not None:
            raise error
        acted(m, wait.term, wait.deeds, result)

    resume(m, it, rest)
