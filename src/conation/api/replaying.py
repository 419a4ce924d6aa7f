"""What other rules would have made of the calls on an agent's record."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from conation.api.agent import Agent
from conation.api.door import handle_of
from conation.api.views import Call, call_of
from conation.language.program import Program
from conation.language.syntax import Fact, only
from conation.logic.revision import matching
from conation.logic.terms import SELF, parts, predicate
from conation.policy import rules
from conation.policy.linking import check_against_signatures
from conation.runtime.commands import Command, Repeal
from conation.runtime.runtime import Runtime
from conation.state.calls import Call as CallRow
from conation.state.calls import CallState
from conation.state.clock import VirtualClock
from conation.state.conversations import Told
from conation.state.state import State
from conation.state.table import changed

Fate: TypeAlias = Literal["allowed", "held", "refused"]
RECENT = 200
_TIME = attrgetter("time")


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
    old = handle_of(agent).runtime
    check_against_signatures(old.state, program.rulings, program)
    if calls := sorted(filter(_was_judged, old.state.calls.every()), key=_TIME):
        new = _blank(old, program, calls[0].time)
        _take_beliefs(old, new, but={parts(fact.term)[:2] for fact in only(Fact, old.state.program.statements)})
        yield from _replayed(old.state, new, calls, old.state.facts_told.every())


def impact(old: Runtime, change: Command) -> tuple[int, list[Replayed]]:
    """Return how many recent calls there are, and those that would go otherwise after a change of rules.

    Both with and without it, limits count from the first of those calls.
    """
    calls = sorted(filter(_was_judged, islice(old.state.calls.every(backwards=True), RECENT)), key=_TIME)
    if not calls:
        return 0, []
    told = list(islice(old.state.facts_told.every(backwards=True), 10 * RECENT))[::-1]
    before, after = (_like(old, calls[0].time) for _ in range(2))
    change.apply(after)
    pairs = zip(*(_replayed(old.state, new, calls, told) for new in (before, after)), strict=True)
    return len(calls), [then._replace(was=now.would_be) for now, then in pairs if now.would_be != then.would_be]


def _was_judged(call: CallRow) -> bool:
    return not (call.is_open or call.is_forgotten or call.is_misfit)


def _blank(old: Runtime, program: Program, time: float) -> Runtime:
    return handle_of(Agent(program, clock=VirtualClock.at(time), zone=old.state.zone, told=lambda entry: None)).runtime


def _like(old: Runtime, time: float) -> Runtime:
    """A new agent with the rules and the beliefs that another has now."""
    new = _blank(old, old.state.program, time)
    for name in dict.fromkeys(rule.name for rule in new.state.program.rulings):
        Repeal(name).apply(new)
    for fact in [fact for term in list(new.interpreter.scope.facts()) for fact in matching(new.state.beliefs, term)]:
        new.interpreter.disbelieve(fact)
    _take_beliefs(old, new)
    rules.enact(new.interpreter.gate, [one.norm for one in old.state.norms], SELF)
    rules.advise(new.interpreter.gate, [one.advice for one in old.state.advice], SELF)
    return new


def _replayed(old: State, new: Runtime, calls: list[CallRow], told: Iterable[Told]) -> Iterator[Replayed]:
    for row in merge(told, calls, key=_TIME):
        if isinstance(row, Told):
            new.state.facts_told.put(row)
            continue
        assert isinstance(row, CallRow) and isinstance(new.state.clock, VirtualClock)
        new.state.clock.jump_to(row.time)
        new.catch_up()
        against = new.interpreter.gate.judge([row.counted], row.conversation)
        fate: Fate = (
            "allowed" if not against else "held" if all(one.force == "confirm" for one in against) else "refused"
        )
        if fate == "allowed" or (fate == "held" and row.counts):
            _count(new, row)
        yield Replayed(call_of(old, row), _fate(row), fate, list(dict.fromkeys(map(str, against))))


def _take_beliefs(old: Runtime, new: Runtime, but: Container[object] = ()) -> None:
    """Not those that its norms have added."""
    for fact in old.interpreter.scope.facts():
        if parts(fact)[:2] not in but and predicate(fact) not in ("violated/2", "fulfilled/2"):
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
