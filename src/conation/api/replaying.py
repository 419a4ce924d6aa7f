"""What other rules would have made of the calls on an agent's record."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from conation.api.agent import Agent
from conation.api.door import handle_of
from conation.api.views import Call, call_of
from conation.language.program import Program
from conation.language.syntax import Fact, only
from conation.logic.terms import parts, predicate
from conation.runtime.runtime import Runtime
from conation.state.calls import Call as CallRow
from conation.state.calls import CallState
from conation.state.clock import VirtualClock
from conation.state.conversations import Told
from conation.state.table import changed

Fate: TypeAlias = Literal["allowed", "held", "refused"]


class Replayed(NamedTuple):
    call: Call
    was: Fate
    would_be: Fate
    reasons: list[str]


def replay(agent: Agent, program: Program) -> Iterator[Replayed]:
    """Judge each call that has ended, at its own time and in its own conversation, by the beliefs of today.

    One that would be allowed counts from then on, as if it had succeeded if it was never made. One that would be held
    counts if it was made.
    """
    old = handle_of(agent).runtime.state
    calls = sorted((one for one in old.calls.every() if not (one.is_open or one.is_forgotten)), key=attrgetter("time"))
    if not calls:
        return
    clock = VirtualClock.at(calls[0].time)
    new = handle_of(Agent(program, clock=clock, zone=old.zone, told=lambda entry: None)).runtime
    _take_beliefs(handle_of(agent).runtime, new)
    for row in merge(old.facts_told.every(), calls, key=attrgetter("time")):
        if isinstance(row, Told):
            new.state.facts_told.put(row)
            continue
        assert isinstance(row, CallRow)
        clock.jump_to(row.time)
        new.catch_up()
        against = new.interpreter.gate.judge([row.counted], row.conversation)
        fate: Fate = (
            "allowed" if not against else "held" if all(one.force == "confirm" for one in against) else "refused"
        )
        if fate == "allowed" or (fate == "held" and row.counts):
            _count(new, row)
        yield Replayed(call_of(old, row), _fate(row), fate, list(dict.fromkeys(map(str, against))))


def _take_beliefs(old: Runtime, new: Runtime) -> None:
    """Those that it has been told, and not those of its old program or its old norms."""
    stated = {parts(fact.term)[:2] for fact in only(Fact, old.state.program.statements)}
    for fact in old.interpreter.scope.facts():
        if parts(fact)[:2] not in stated and predicate(fact) not in ("violated/2", "fulfilled/2"):
            new.interpreter.believe(parts(fact))


def _count(runtime: Runtime, call: CallRow) -> None:
    calls, gate = runtime.state.calls, runtime.interpreter.gate
    state = call.state if call.counts else CallState.SUCCEEDED
    if gate.counts(call.deed):
        calls.put(changed(call, id=calls.next_id(), state=state, is_counted=True, last_norm=gate.last_norm))
    if state is CallState.SUCCEEDED:
        gate.succeeded(call.counted)


def _fate(call: CallRow) -> Fate:
    """One that the user was asked about before it started was held, whatever came of that."""
    return "held" if call.was_held else "allowed" if call.key or call.counts else "refused"
