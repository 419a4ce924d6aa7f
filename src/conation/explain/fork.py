"""A copy of an agent that deliberates and does nothing else."""

from __future__ import annotations

from conation.execution import portable, waiting
from conation.persistence import tags
from conation.persistence.codec import Codec
from conation.runtime.runtime import Runtime
from conation.state.dependencies import DELIBERATION
from conation.state.state import State


def fork(runtime: Runtime) -> Runtime:
    """Return a copy. It shares the beliefs until it changes them, and the other tables' rows, which never change."""
    old = runtime.state
    state = State(old.program, old.name, old.clock, old.seed)
    state.is_fork, state.library, state.character = True, old.library.lent(), old.character
    state.beliefs.tables = dict(old.beliefs.tables)
    state.draws, state.count, state.latest, state.recorded = old.draws, old.count, old.latest, old.recorded
    state.has_begun, state.misfits, state.own_zone = old.has_begun, old.misfits, old.own_zone
    state.registry.update(old.registry)
    state.actions.update(old.actions)
    state.signatures = old.signatures
    for table, original in zip(state.tables().values(), old.tables().values(), strict=True):
        table.fill_from(original)
    if old.archive is not None:
        state.attach(old.archive.copy())
    for subscriber, reads in old.dependencies.reads.items():
        state.dependencies.watch(subscriber, reads)
    state.dependencies.stale.update(dict.fromkeys([*old.dependencies.stale, DELIBERATION]))
    copy, codec = Runtime(state), Codec(tags.STATE, [old.program])
    interpreter, source = copy.interpreter, runtime.interpreter
    interpreter.last_intention = source.last_intention
    interpreter.gate.restrained = source.gate.restrained
    for one in codec.decode(codec.encode(list(map(portable.described, source.intentions.values())))):
        interpreter.intentions[one[0]] = it = portable.rebuilt(*one)
        if it.wait and it.wait.kind == "event":
            waiting.listen(interpreter, it)
    return copy
