"""What an agent keeps of its past, by age; and what a new rule cannot see of it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import TypeAlias, cast

from conation.actions.bulk import abridged, is_bulky
from conation.actions.deeds import Deed
from conation.language.quantities import SECONDS, at_most, duration, later
from conation.language.survey import arguments_read, past_actions, periods_asked
from conation.language.syntax import Derivation, Modality, Node, name_of
from conation.language.traps import reading
from conation.logic.terms import Atom, Term, bare
from conation.norms.lifecycle import conditions, holds
from conation.policy.gate import Gate
from conation.policy.links import in_force
from conation.state import retention
from conation.state.calls import Call
from conation.state.chronicle import ENDED, Chronicle, L
from conation.state.dependencies import EXPIRY, Subscriber
from conation.state.goals import RECENT
from conation.state.history import is_named
from conation.state.journal import FAILURES, Entry
from conation.state.norms import CALL, Instance, active
from conation.state.state import State
from conation.state.table import Key, changed

AT_ONCE = 50_000
"""How many rows of one kind are dropped in one step."""
Periods: TypeAlias = Iterable[tuple[str, Term | None]]


def _statements(state: State) -> list[Node]:
    """All that may ask about calls, with the rules that its plans have added."""
    statements = state.program.statements
    derived = [
        Derivation(one.place, rule)
        for one in statements[:1]
        for table in state.beliefs.tables.values()
        for rule in table.rules
    ]
    return [*statements, *derived, *state.library.plans(), *in_force(state)]


def on_record(gate: Gate, call: Call) -> Call:
    """Return a call that has ended as it is kept: without the large values that no rule reads."""
    if not call.is_counted and call.result is not None and is_bulky(call.result):
        call = changed(call, result=None)
    if not is_bulky(call.deed.term) or call.deed.name in gate.links.causes:
        return call
    read: set[int | str] = set()
    for _, pattern in past_actions(_statements(gate.state)) if call.counts else ():
        if is_named(gate.state, name_of(pattern), call.deed.name):
            if (own := arguments_read(pattern)) is None:
                return call
            read |= own
    deed, counted_as = (one and replace(one, term=abridged(one.term, read)) for one in (call.deed, call.counted_as))
    if call.counts and deed != call.deed:
        gate.state.calls.note_gap(call)
    return changed(call, deed=deed, counted_as=counted_as)


def warn_of_gaps(state: State, periods: Periods) -> None:
    """Say which of some new questions about earlier calls reach back to a call that is no longer on record whole."""
    for name, period in dict.fromkeys(periods) if state.has("calls") else ():
        since = -math.inf if period is None else state.now() - at_most(period)
        for action, time in state.calls.gaps.items():
            if time > since and is_named(state, name, action):
                calls = "calls" if action == "_" else f"calls of `{action}`"
                said = f"`.done` and `.total` may miss {calls} up to {state.spell(time)}, which were not kept whole."
                state.note_once("warning", said, name)


def expect(state: State, what: str) -> None:
    """Have the agent look again, at the latest when the `calls` or the `history` of this moment must go."""
    if (span := state.program.keeps[what]) is not None:
        due, timer = later(state.now(), span, state.zone), state.timers.of(EXPIRY)
        if timer is None or due < timer.due:
            state.timers.alarm(EXPIRY, due)


def _stub(call: Call) -> Call:
    """All that is kept for ever of a call with a ticket, so that it is never made again."""
    whose = {"conversation": call.conversation, "ticket": call.ticket, "digest": call.digest}
    return changed(
        Call(call.id, Deed("action", Atom(call.deed.name)), call.state, call.time, False), is_forgotten=True, **whose
    )


class Expiry:
    """One look for what has grown too old. The next comes when more has, but no sooner than a day later."""

    def __init__(self, gate: Gate) -> None:
        self.gate, self.state = gate, gate.state
        self._wait = math.inf
        """The seconds until the next look."""

    def run(self) -> None:
        state = self.state
        self._calls()
        if (span := state.program.keeps["history"]) is not None:
            self._history(span)
        state.timers.cancel(EXPIRY)
        if self._wait < math.inf:
            state.timers.alarm(EXPIRY, state.now() + self._wait)
        expect(state, "history")

    def _cutoff(self, span: Term, reach: float = 0) -> float:
        return min(later(now := self.state.now(), span, self.state.zone, -1), now - reach)

    def _old(self, table: Chronicle[L], key: Key, span: Term | None, reach: float = 0) -> Iterator[L]:
        """Yield the rows under a key that are older than a span, and than what a rule looks back over."""
        if span is None or reach == math.inf:
            return
        cutoff = self._cutoff(span, reach)
        for row in table.older(key, cutoff):
            self._look_again(0, span)  # It may be needed for a while yet.
            yield row
        if (next_time := table.first_time(key, cutoff)) is not None:
            self._look_again(next_time - cutoff, span)

    def _look_again(self, seconds: float, span: Term) -> None:
        self._wait = min(self._wait, max(seconds, min(duration(span), SECONDS["day"])))

    def _some(self, rows: Iterable[L]) -> list[L]:
        if len(some := list(islice(rows, AT_ONCE))) == AT_ONCE:
            self._wait = 1
        return some

    def _calls(self) -> None:
        """What the journal says of a call goes when its record would."""
        state, calls, keeps = self.state, self.state.calls, self.state.program.keeps
        limits = [(name, at_most(period)) for name, period in periods_asked(_statements(state)) if period is not None]
        self._drop(self._some(self._old(calls, "refused", keeps["calls"])))
        self._entries(self._some(self._old(state.journal, FAILURES, keeps["calls"])))
        state.facts_told.drop(self._some(self._old(state.facts_told, ENDED, keeps["calls"])))
        needed = {one.bindings.get(CALL) for one in state.instances if one.state == "active"}
        for name in sorted({*calls.archived_actions(), *(call.deed.name for call in calls), *state.equipment}):
            is_read = self.gate.counts(Deed("action", name))
            span = keeps["history" if is_read else "calls"]
            reach = max((length for asked, length in limits if is_named(state, asked, name)), default=0)
            old = self._some(call for call in self._old(calls, ("action", name), span, reach) if call.id not in needed)
            self._drop(old)
            if old and is_read:
                self._uncount(old)
            self._entries(self._some(self._old(state.journal, ("refused", name), keeps["calls"])))
            self._entries(self._some(self._old(state.journal, ("call", name), span)))

    def _drop(self, calls: list[Call]) -> None:
        self.state.calls.drop(calls)
        for call in calls:
            if call.ticket:
                self.state.calls.put(_stub(call))

    def _uncount(self, calls: list[Call]) -> None:
        """All who have read calls look again, but for the norms that only a new call can begin."""
        state = self.state
        state.calls.uncount({call.id for call in calls})
        readers = state.dependencies.subscribers(state.calls.topic).union(self._proved_by_calls())
        for kind, id in sorted(readers):
            if not (kind == "norm" and conditions(state.norms[id].norm).is_per_call):
                state.dependencies.invalidate((kind, id))

    def _proved_by_calls(self) -> Iterator[Subscriber]:
        """A restriction or a permission does not subscribe to a call that has proved it, so these are looked for.

        An instance that still lasts is left alone, or the next such call would begin a second one.
        """
        state, program, view = self.state, self.state.program, self.gate.scope.view()
        for enacted in state.norms:
            norm, rules = enacted.norm, conditions(enacted.norm)
            if norm.modality is Modality.OBLIGED or not reading(program, norm).past:
                continue
            yield "norm", enacted.id
            for one in state.instances.group(active(enacted.id)):
                if not (one.doubt or holds(program, norm, rules.lasts, one, view)):
                    yield "instance", one.id
            if not rules.is_per_call:
                standing = state.instances.ever(("standing", enacted.id))
                yield from (("instance", one.id) for one in standing if one.state != "active")

    def _entries(self, entries: list[Entry]) -> None:
        journal, gone = self.state.journal, {one.id: one for one in retention.needless(self.state, entries)}
        for asked in [entry for entry in gone.values() if entry.kind == "asked"]:
            gone |= {one.id: one for one in journal.older(("question", asked.to_dict()["question"]), math.inf)}
        journal.drop(gone.values())
        self.state.calls.has_erased |= bool(gone)

    def _history(self, span: Term) -> None:
        """A goal stays while advice or another task may look back to it, and an instance while its call does."""
        state = self.state
        goals, instances = state.goals, state.instances
        reach = max([RECENT, *(at_most(one.advice.span) for one in state.advice if one.advice.span)])
        spent = {goal.id for goal in retention.spent_goals(state)}
        old_goals = (one for one in self._old(goals, ENDED, span, reach) if not goals.has(("awaits", bare(one.term))))
        goals.drop(self._some(goal for goal in old_goals if goal.id in spent or goal.id not in goals.rows))
        spent = {one.id for one in retention.spent_instances(state)}
        old = (one for one in self._old(instances, ENDED, span) if one.id in spent or one.id not in instances.rows)
        instances.drop(self._some(filter(self._is_free, old)))
        state.postings.drop(self._some(self._old(state.postings, ENDED, span)))
        cutoff = self._cutoff(span, reach)
        self._entries(self._some(takewhile(lambda entry: entry.time < cutoff, state.journal.every())))
        if first := next((entry for entry in state.journal.every() if entry.time >= cutoff), None):
            self._look_again(first.time - cutoff, span)

    def _is_free(self, instance: Instance) -> bool:
        """Whether it no longer stops a norm from beginning again."""
        if instance.bindings.get(CALL):
            return self.state.calls.get(cast(int, instance.bindings[CALL])) is None
        return not instance.standing and instance.superseded is None
