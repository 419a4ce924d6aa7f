"""Fork and join. Each branch is an intention of its own, on a copy of the frame that forked."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

from conation.execution import waiting
from conation.execution.intentions import Frame, Intention, Wait
from conation.execution.machine import Machine
from conation.logic.errors import Failure
from conation.logic.terms import Atom


def fork(m: Machine, it: Intention, f: Frame, kind: str) -> None:
    ids = []
    for first in f.code.branches[f.step]:
        branch = m.intend()
        branch.trunk, branch.hold, branch.licences, branch.broken = it.id, it.hold, it.licences, it.broken
        branch.top = frame = copy(f)
        frame.step, frame.vars, frame.parent, frame.hold = first, list(f.vars), None, None
        ids.append(branch.id)
        m.schedule(branch)
    waiting.begin(m, it, Wait("fork", f.step, Atom(kind), awaited=tuple(ids)))


def join(m: Machine, it: Intention, f: Frame) -> None:
    """The end of a branch."""
    trunk, wait = _leave(m, it)
    if wait.term == "|||" or not wait.awaited:
        waiting.resume(m, trunk, lambda wait: None)


def failed(m: Machine, it: Intention, error: Failure) -> None:
    """A branch has failed. So does the fork, unless it is a race that another branch may still win."""
    trunk, wait = _leave(m, it)
    if wait.term == "|&|" or not wait.awaited:
        waiting.resume(m, trunk, waiting.raising(Failure(error.kind, str(error), *error.annots)))


def _leave(m: Machine, it: Intention) -> tuple[Intention, Wait]:
    trunk, it.top = m.intentions[it.trunk or 0], None
    assert trunk.wait is not None
    trunk.wait = replace(trunk.wait, awaited=tuple([id for id in trunk.wait.awaited if id != it.id]))
    trunk.acted |= it.acted
    m.end(it, "dropped")
    return trunk, trunk.wait
