"""Going on with a step that has waited for the user."""

from __future__ import annotations

from conation.execution import selection, steps, waiting
from conation.execution.faults import unmet
from conation.execution.intentions import Intention, Wait
from conation.execution.machine import Machine
from conation.logic.errors import Failure
from conation.logic.terms import TRUE, Parts, Term, parts
from conation.state.table import changed


def give(m: Machine, id: int, question: int, reply: Term) -> None:
    """Keep an answer with the wait that it is for, so that it ends with that wait. The step goes on in the next run."""
    it = m.intentions.get(id)
    if it is not None and it.wait is not None and it.wait.question == question:
        waiting.hold(m, it, changed(it.wait, replies=(reply,)))
        m.events.append(("answer", ("", (id,), ()), ""))


def take(m: Machine, event: Parts) -> None:
    """Go on with a step that the user has confirmed or given a value, or fail it."""
    it = m.intentions.get(int(str(event[1][0])))
    if it is None or it.paused or it.wait is None or it.wait.kind != "question" or not it.wait.replies:
        return
    (reply,) = it.wait.replies
    waiting.resume(
        m, it, lambda wait: waiting.take_reply(wait, reply) if wait.event == "ask" else _go_on(m, it, wait, reply)
    )


def _go_on(m: Machine, it: Intention, wait: Wait, reply: Term) -> None:
    """What the user has confirmed holds for this one step, through any further questions about it."""
    goal = parts(wait.term)
    try:
        if reply != "yes":
            raise unmet(wait.event, goal, Failure("declined", f"the user declined {wait.asked}"))
        if late := waiting.overtaken(m, it, wait.since):
            raise unmet(wait.event, goal, late)
        it.approved = (*wait.approved, wait.asked or TRUE)
        if wait.event == "do":
            steps.act(m, it, goal)
        elif wait.way is not None:
            selection.begin(m, it, it.top, goal, wait.way)
        else:
            selection.select(m, it, it.top, wait.event, goal, announced=True)
    finally:
        it.approved = ()


def take_own(m: Machine, it: Intention) -> bool:
    """Let an atomic plan, which holds up every other event, take its answer. Return whether it can move."""
    for entry in m.events:
        if entry[0] == "answer" and entry[1][1][0] == it.id:
            m.events.remove(entry)
            take(m, entry[1])
            m.host.settle(it)
            return it.wait is None
    return False
