"""The gate: the one check that every action, goal and added belief passes.

A verdict is a function of the rules, the beliefs, the calls and the time. The gate reads the instances of the norms,
and brings them up to date itself before each verdict.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Protocol
from weakref import WeakValueDictionary

from conation.actions.deeds import Deed, Objection, terms_of
from conation.actions.wording import UNKNOWN
from conation.commitment import advice
from conation.judging import rulings
from conation.judging.judge import Outcome
from conation.judging.rulings import Finding
from conation.language.syntax import ANY_ACTION, Advice, Modality, name_of
from conation.language.traps import reading
from conation.logic.builtins import is_internal
from conation.logic.decimals import Exact
from conation.logic.errors import Failure
from conation.logic.scope import Scope, View
from conation.logic.terms import (
    Atom,
    Struct,
    Term,
    Terms,
    complement,
    copied,
    is_list,
    literal,
    parts,
    predicate,
    rewrite,
    unlisted,
)
from conation.logic.unification import overlap
from conation.lookahead.reach import ANY
from conation.norms import verdicts
from conation.policy import pairs
from conation.policy.links import Links, expanded, in_force, links
from conation.policy.monitor import Believer, NormMonitor
from conation.policy.places import with_places
from conation.state.calls import Call, CallState
from conation.state.memo import Memo
from conation.state.state import State

_NOTHING: frozenset[str] = frozenset()


class Refusal(Failure):
    """The gate stopped a deed."""

    def __init__(self, objection: Objection) -> None:
        source = Struct("norm" if objection.force == "norm" else "advice", (Atom(objection.name),))
        super().__init__("forbidden", str(objection), source)
        self.objection = objection


class Owner(Believer, Protocol):
    def forget_survey(self) -> None:
        """Drop what has been worked out from the rules, the plans or the actions."""

    def under_way(self, paired: Container[str]) -> Iterable[Term]:
        """Return the goals and the declared effects, of these names, of the plans that have begun and not ended."""


class Gate:
    maker: Gate | None = None
    """That of the agent which created this one, whose prohibitions, advice and limits bind it too."""
    observer: Callable[[Deed], None] | None = None
    """Hears of each deed that is let through."""
    _created: tuple[Gate, ...] = ()
    """The gates that it is the maker of."""
    restrained: frozenset[str] = frozenset()
    """The names of the effects that some restraint has been against."""
    version = 0
    """It differs once the rules, the plans or the actions do."""
    _judged: frozenset[str] | None = None
    _links: Links | None = None
    _is_advised: bool | None = None
    _monitor: NormMonitor | None = None
    _memo: tuple[int, Memo | None] = -1, None

    def __init__(self, state: State, scope: Scope, owner: Owner) -> None:
        self.state, self.scope, self._owner = state, scope, owner

    @property
    def monitor(self) -> NormMonitor:
        if self._monitor is None:
            self._monitor = NormMonitor(self.state, self.scope, self._owner, self._holding)
        return self._monitor

    @property
    def links(self) -> Links:
        if self._links is None:
            self._links = links(self.state)
            if self._links.void or self.state.misnamed:
                self.state.misnamed = self._links.void
        return self._links

    @property
    def last_norm(self) -> int:
        return self.state.norms.last_id if self.state.has("norms") else 0

    def chain(self) -> Iterator[Gate]:
        """Yield this gate, and then those of its agent's makers."""
        gate: Gate | None = self
        while gate is not None:
            yield gate
            gate = gate.maker

    def bind_to(self, maker: Gate) -> None:
        self.maker = maker
        maker._created += (self,)
        self.changed()

    def restrain(self, literals: Iterable[Term]) -> None:
        """Have look-ahead weigh the effects that go against these restraints."""
        if not self.restrained.issuperset(names := [name_of(complement(term)) for term in literals]):
            self.restrained = self.restrained.union(names)
            self.changed()

    def changed(self) -> None:
        """Say that the rules, the plans or the actions are not what they were."""
        self.version += 1
        self._judged = self._links = self._is_advised = None
        self._owner.forget_survey()
        for gate in self._created:
            gate.changed()

    def judged(self) -> frozenset[str]:
        """Return the names of the deeds that it may object to or weigh. `ANY` stands for all."""
        if self._judged is None:
            names = {*self._contents(Modality.FORBIDDEN), *self.restrained, *self.links.misfits, *self.links.limits}
            names.update(name for piece in self._advice() for name in expanded(self.state.program, piece.pattern))
            self._judged = frozenset(names.union(self.maker.judged() if self.maker else ())) or _NOTHING
        return self._judged

    def tracked(self) -> set[str]:
        """Return the names of the other deeds that it must hear of."""
        return {*self._contents(Modality.OBLIGED), *(name for gate in self.chain() for name in gate.state.recorded)}

    def _contents(self, modality: Modality) -> list[str]:
        norms = [part for one in self.state.norms for part in one.norm.parts] if self.state.has("norms") else []
        return [name for one in norms if one.modality is modality for name in expanded(self.state.program, one.content)]

    def _advice(self) -> list[Advice]:
        given = self.state.advice if self.state.has("advice") else ()
        return [one.advice for one in given if one.advice.move in ("use", "do")]

    def verdicts(
        self, deeds: Sequence[Deed], retried: Call | None = None, conversation: str = ""
    ) -> list[list[Objection]]:
        """Return what stands against each deed now. A call that is `retried` does not count against itself."""
        found = self._own_verdicts(deeds, retried, self, conversation) if self.judged() else [[] for _ in deeds]
        maker = self.maker
        while maker is not None:
            for deed, objections, makers in zip(deeds, found, maker._own_verdicts(deeds, retried, self), strict=True):  # noqa: SLF001
                objections += [replace(objection, instance=None) for objection in makers]
                if deed.kind == "adoption":
                    objections += advice.on_adoption(maker.state, deed, maker.scope.view())
            maker = maker.maker
        return found

    def _own_verdicts(
        self, deeds: Sequence[Deed], retried: Call | None, doer: Gate, conversation: str = ""
    ) -> list[list[Objection]]:
        try:
            if self.state.has("norms"):
                self.monitor.refresh()
        except Exception as error:
            return [[_fault(deed, error)] for deed in deeds]
        if len(deeds) == 1 and self.judged().isdisjoint((deeds[0].name, ANY)):
            return [[]]
        view = self._view_in(conversation) if conversation else self.scope.view()
        if retried is None or self.maker is not None:
            return self._each(deeds, view, doer)
        with self.state.calls.hiding(retried.id):
            return self._each(deeds, view, doer)

    def _view_in(self, conversation: str) -> View:
        """The beliefs with those that have been told in a conversation."""
        view, told = self.scope.view(), dict[str, dict[Terms, Terms | None]]()
        for row in self.state.facts_told.ever(("conversation", conversation)):
            told.setdefault(predicate(row.fact), {})[parts(row.fact)[1]] = parts(row.fact)[2]
        view.conversation, view.assumed = conversation, told
        return view

    def _each(self, deeds: Sequence[Deed], view: View, doer: Gate) -> list[list[Objection]]:
        if not self.links.paired:
            return [self._objections(deed, view) for deed in deeds]
        begun = self._holding(doer)
        return [self._objections(deed, view, begun + terms_of(deeds[:at])) for at, deed in enumerate(deeds)]

    def _holding(self, doer: Gate | None = None) -> list[Term]:
        """What counts as holding for a pair, when this agent acts or one that it has created does."""
        if not (paired := self.links.paired):
            return []
        found = [*self._owner.under_way(paired), *pairs.effects_of_calls(self.state, self.links.causes)]
        for gate in takewhile(lambda gate: gate is not self, (doer or self).chain()):
            found += [*gate._owner.under_way(paired), *pairs.facts(gate.state, paired)]  # noqa: SLF001
        return found

    def judge(self, deeds: Sequence[Deed], conversation: str = "") -> list[Objection]:
        """Return all that stands against some deeds now."""
        return [objection for objections in self.verdicts(deeds, None, conversation) for objection in objections]

    def _objections(self, deed: Deed, view: View, begun: Sequence[Term] = ()) -> list[Objection]:
        """If judging goes wrong, that stands against the deed."""
        state, found = self.state, []
        try:
            if deed.kind not in ("plan", "adoption") and state.has("norms"):
                found += verdicts.objections(state, deed, view, begun)
            if state.has("advice"):
                found += advice.objections(state, deed, view)
            if deed.kind == "action" and ((known := self.links).misfits or known.limits):
                doubts = {one.name: one for one in self.doubts(deed, view)}
                found = [*(one for one in found if one.name not in doubts), *doubts.values()]
        except Exception as error:
            found = [_fault(deed, error)]
        return found

    def doubts(self, call: Deed, view: View) -> Iterator[Objection]:
        """Yield the rules that cannot judge a call, whether or not their own patterns match it."""
        for name in (call.name, ANY):
            for rule, cause in self.links.misfits.get(name, ()):
                yield rulings.objection(rule, call, Finding(Outcome(True, (), cause)))
            for rule in self.links.limits.get(name, ()):
                if finding := rulings.uncountable(self.state, rule, call, view):
                    yield rulings.objection(rule, call, finding)

    def let_through(self, deed: Deed, breaches: Iterable[Objection]) -> None:
        """Take note that a deed starts, perhaps in knowing breach of some prohibitions."""
        for breach in breaches:
            self.monitor.breach(breach)
        if self.observer is not None:
            self.observer(deed.public)

    def counts(self, deed: Deed) -> bool:
        """Whether `.done` or `.total` asks about a deed like this."""
        recorded = self.state.recorded
        if not recorded or deed.kind != "action":
            return False
        return deed.name in recorded or ANY in recorded or (ANY_ACTION in recorded and not is_internal(deed.name))

    def record_causes(self) -> None:
        """Count the actions whose effects a prohibition pairs. It is stored, so it holds before they are registered."""
        if any(action.effects for action in self.state.actions.values()) and self.links.causes - self.state.recorded:
            self.state.recorded |= self.links.causes
            self.changed()

    def count(self, deed: Deed, state: CallState = CallState.SUCCEEDED, result: Term | None = None) -> Call | None:
        """Give a row, if it counts, to an action that has none in this agent's table of calls."""
        if not self.counts(deed):
            return None
        calls, deed = self.state.calls, deed.public
        deed = replace(deed, term=copied((deed.term,))[0])
        call = Call(calls.next_id(), deed, state, self.state.stamp(), result=result, last_norm=self.last_norm)
        return calls.put(self.placed(call))

    def placed(self, call: Call) -> Call:
        """Return a call with where its paths lead now, if a rule will ask."""
        return with_places(call, self.links, self.state.beliefs.tables)

    def succeeded(self, deed: Deed) -> None:
        """Fulfil the obligations that a goal or an action meets by ending well."""
        if self.has_duties():
            self.monitor.succeeded(deed)

    def has_duties(self) -> bool:
        return self.state.has("instances") and self.state.instances.has("obliged")

    def awaits(self, goal: Term) -> bool:
        """Whether an obligation needs to hear that this goal has succeeded."""
        obliging = self.monitor.obliging(Deed("goal", goal)) if self.state.has("norms") else ()
        return any(overlap(owed, goal) for instance in obliging for owed in instance.owed)

    def expects(self, deed: Deed, view: View, begun: Sequence[Term] = ()) -> tuple[list[Objection], Exact]:
        """For look-ahead, return what would stand against a deed, and the weight of soft advice and restraints."""
        judged, state = self.judged(), self.state
        if deed.name not in judged and ANY not in judged:
            return [], 0
        strict = view.view(strict=True)
        if self.links.causes:
            strict.note(state.calls.topic)
            begun = [*begun, *pairs.effects_of_calls(state, self.links.causes)]
        strict.predicting = True
        against = [objection for objection in self._objections(deed, strict, begun) if objection.force != "confirm"]
        weight = advice.weight(state, deed, strict) if state.has("advice") else 0
        if self.restrained and deed.kind not in ("plan", "action") and state.restraints.has(complement(deed.term)):
            strict.note(state.restraints.topic, (0,), (complement(deed.term),))
            weight -= 1
        return against, weight

    def memo(self) -> Memo | None:
        """Return the memo of all agents with these plans, rules and actions. One that has more to heed has none."""
        if self._memo[0] != self.version:
            self._memo = self.version, self._shared_memo()
        return self._memo[1]

    def _shared_memo(self) -> Memo | None:
        state = self.state
        norms = tuple([(one.id, one.norm, one.rank, one.lifts) for one in state.norms]) if state.has("norms") else ()
        advice = tuple([one.advice for one in state.advice]) if state.has("advice") else ()
        rules = in_force(state)
        if self.maker or self.restrained or state.misfits or any(reading(state.program, one).traps for one in rules):
            return None
        actions = tuple([action.outline for action in state.actions.values()])
        memos: WeakValueDictionary[Hashable, Memo] = state.library.notes.setdefault(Memo, WeakValueDictionary())
        return memos.setdefault((state.program, norms, advice, actions), Memo())

    def has_preferences(self) -> bool:
        """Whether soft advice or a restraint can make a later plan better than a faultless earlier one."""
        if self._is_advised is None:
            self._is_advised = any(map(advice.signed, self._advice()))
        return self._is_advised or bool(self.restrained and self.state.restraints.rows)

    def action_deeds(self, call: Term) -> list[Deed]:
        """Return an action's step as the gate would see it, and then its declared effects."""
        name, args, _ = parts(call)
        if is_internal(name):
            return call_deeds(name, args)
        if (action := self.state.actions.get(name)) is None:
            return [Deed("action", call)]
        try:
            return action.bind(action.given(args)).deeds
        except Failure:
            return [Deed("action", rewrite(call, lambda _: UNKNOWN))]


def _fault(deed: Deed, error: Exception) -> Objection:
    return Objection("never", "gate", deed.shown, doubt=deed.redacted(f"{type(error).__name__}: {error}"))


def call_deeds(name: str, args: Terms) -> list[Deed]:
    """Return an internal action as the gate sees it. Sending lists is sending each element to each receiver."""
    if name != ".send" or len(args) < 3:
        return [Deed("action", literal(name, args), 3 if name == ".send" else None)]
    receivers, contents = (unlisted(arg)[0] if is_list(arg) else [arg] for arg in (args[0], args[2]))
    return [Deed("action", Struct(name, (to, args[1], one, *args[3:])), 3) for to in receivers for one in contents]
