"""The gate: the one check that every action, goal and added belief passes.

A verdict is a function of the rules, the beliefs, the calls and the time. The gate reads the instances of the norms,
and brings them up to date itself before each verdict.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from conation.actions.deeds import UNKNOWN, Deed, Objection
from conation.commitment import advice
from conation.language.quantities import Exact
from conation.language.syntax import Advice, Modality, name_of
from conation.logic.builtins import is_internal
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
    rewrite,
    unlisted,
)
from conation.logic.unification import overlap
from conation.lookahead.reach import ANY
from conation.norms import verdicts
from conation.policy.monitor import Believer, NormMonitor
from conation.state.calls import Call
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


class Gate:
    maker: Gate | None = None
    """That of the agent which created this one, whose prohibitions, advice and limits bind it too."""
    observer: Callable[[Deed], None] | None = None
    """Hears of each deed that is let through."""
    _created: tuple[Gate, ...] = ()
    """The gates that it is the maker of."""
    misfits: tuple[tuple[str, Objection], ...] = ()
    """The restrictions that do not fit an action's signature, each with the name of what it therefore refuses."""
    restrained: frozenset[str] = frozenset()
    """The names of the effects that some restraint has been against."""
    version = 0
    """It differs once the rules, the plans or the actions do."""
    _judged: frozenset[str] | None = None
    _monitor: NormMonitor | None = None

    def __init__(self, state: State, scope: Scope, owner: Owner) -> None:
        self.state, self.scope, self._owner = state, scope, owner

    @property
    def monitor(self) -> NormMonitor:
        if self._monitor is None:
            self._monitor = NormMonitor(self.state, self.scope, self._owner)
        return self._monitor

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
        self._judged = None
        self._owner.forget_survey()
        for gate in self._created:
            gate.changed()

    def judged(self) -> frozenset[str]:
        """Return the names of the deeds that it may object to or weigh. `ANY` stands for all."""
        if self._judged is None:
            names = {*self._contents(Modality.FORBIDDEN), *self.restrained, *(name for name, _ in self.misfits)}
            names.update(name_of(piece.pattern) for piece in self._advice())
            self._judged = frozenset(names.union(self.maker.judged() if self.maker else ())) or _NOTHING
        return self._judged

    def tracked(self) -> set[str]:
        """Return the names of the other deeds that it must hear of."""
        return {*self._contents(Modality.OBLIGED), *(name for gate in self.chain() for name in gate.state.recorded)}

    def _contents(self, modality: Modality) -> list[str]:
        norms = [enacted.norm for enacted in self.state.norms] if self.state.has("norms") else []
        return [name_of(norm.content) for norm in norms if norm.modality is modality]

    def _advice(self) -> list[Advice]:
        given = self.state.advice if self.state.has("advice") else ()
        return [one.advice for one in given if one.advice.move in ("use", "do")]

    def verdicts(self, deeds: Sequence[Deed], retried: Call | None = None) -> list[list[Objection]]:
        """Return what stands against each deed now. A call that is `retried` does not count against itself."""
        found = self._own_verdicts(deeds, retried) if self.judged() else [[] for _ in deeds]
        maker = self.maker
        while maker is not None:
            for deed, objections, makers in zip(deeds, found, maker._own_verdicts(deeds, retried), strict=True):  # noqa: SLF001
                objections += [replace(objection, instance=None) for objection in makers]
                if deed.kind == "adoption":
                    objections += advice.on_adoption(maker.state, deed, maker.scope.view(strict=True))
            maker = maker.maker
        return found

    def _own_verdicts(self, deeds: Sequence[Deed], retried: Call | None) -> list[list[Objection]]:
        try:
            if self.state.has("norms"):
                self.monitor.refresh()
        except Exception as error:
            return [[_fault(deed, error)] for deed in deeds]
        view = self.scope.view(strict=True)
        if retried is None or self.maker is not None:
            return [self._objections(deed, view) for deed in deeds]
        with self.state.calls.hiding(retried.id):
            return [self._objections(deed, view) for deed in deeds]

    def judge(self, deeds: Sequence[Deed]) -> list[Objection]:
        """Return all that stands against some deeds now."""
        return [objection for objections in self.verdicts(deeds) for objection in objections]

    def _objections(self, deed: Deed, view: View) -> list[Objection]:
        """If judging goes wrong, that stands against the deed."""
        state, found = self.state, []
        try:
            if deed.kind not in ("plan", "adoption") and state.has("norms"):
                found += verdicts.objections(state, deed, view)
            if state.has("advice"):
                found += advice.objections(state, deed, view)
        except Exception as error:
            found = [_fault(deed, error)]
        if self.misfits:
            found += [replace(one, deed=deed.shown) for name, one in self.misfits if name in (deed.name, ANY)]
        return [replace(one, doubt=deed.redacted(one.doubt)) for one in found] if deed.secrets else found

    def let_through(self, deed: Deed, breaches: Iterable[Objection]) -> None:
        """Take note that a deed starts, perhaps in knowing breach of some prohibitions."""
        for breach in breaches:
            self.monitor.breach(breach)
        if self.observer is not None:
            self.observer(deed.public)

    def counts(self, deed: Deed) -> bool:
        """Whether `.done` or `.total` asks about a deed like this."""
        recorded = self.state.recorded
        return bool(recorded) and deed.kind == "action" and (deed.name in recorded or ANY in recorded)

    def count(self, deed: Deed) -> Call | None:
        """Give a row, if it counts, to an action that has none in this agent's table of calls."""
        if not self.counts(deed):
            return None
        calls, deed = self.state.calls, deed.public
        return calls.put(Call(calls.next_id(), replace(deed, term=copied((deed.term,))[0]), time=self.state.stamp()))

    def succeeded(self, deed: Deed) -> None:
        """Fulfil the obligations that a goal or an action meets by ending well."""
        if self.state.has("norms") and self.state.norms.rows:
            self.monitor.succeeded(deed)

    def awaits(self, goal: Term) -> bool:
        """Whether an obligation needs to hear that this goal has succeeded."""
        obliging = self.monitor.obliging(Deed("goal", goal)) if self.state.has("norms") else ()
        return any(overlap(instance.content, goal) for instance in obliging)

    def expects(self, deed: Deed, view: View) -> tuple[list[Objection], Exact]:
        """For look-ahead, return what would stand against a deed, and the weight of soft advice and restraints."""
        judged, state = self.judged(), self.state
        if deed.name not in judged and ANY not in judged:
            return [], 0
        strict = view.view(strict=True)
        strict.predicting = True
        against = [objection for objection in self._objections(deed, strict) if objection.force != "confirm"]
        weight: Exact = 0
        if state.has("advice"):
            weight = sum(map(advice.signed, advice.on_deed(state, deed, strict, ("avoid", "prefer"))), 0)
        if self.restrained and deed.kind not in ("plan", "action") and state.restraints.has(complement(deed.term)):
            strict.note(state.restraints.topic, (0,), (complement(deed.term),))
            weight -= 1
        return against, weight

    def has_preferences(self) -> bool:
        """Whether soft advice or a restraint can make a later plan better than a faultless earlier one."""
        return any(map(advice.signed, self._advice())) or bool(self.restrained and self.state.restraints.rows)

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
