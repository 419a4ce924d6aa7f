"""Whether a deed is forbidden, and not permitted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

from conation.actions.deeds import Deed, Missed, Objection, filled, is_unknown
from conation.judging import rulings
from conation.judging.judge import OVERHEARD, Judge, Outcome
from conation.judging.rulings import Finding
from conation.language.quantities import amount
from conation.language.syntax import UNDER_WAY, Modality, Norm, name_of
from conation.language.traps import reading
from conation.logic.errors import Failure
from conation.logic.names import folded
from conation.logic.scope import View
from conation.logic.terms import (
    ABSENT,
    FLAT,
    TRUE,
    Bindings,
    Struct,
    Term,
    Var,
    bare,
    conjunction,
    is_ground,
    is_plain,
    listed,
    parts,
    rewrite,
    variables,
)
from conation.logic.unification import match
from conation.norms.lifecycle import Conditions, bindings_of, conditions, holds, occasions
from conation.state.calls import asks_conversation
from conation.state.norms import CALL, Enacted, Instance, active, occasion
from conation.state.state import State

_MOST_MISSED = 3


class Breach(NamedTuple):
    norm: Norm
    """Or the part of one."""
    instance: Instance
    finding: Finding
    missed: Missed
    given: dict[Var, Term]


def objections(state: State, deed: Deed, view: View, begun: Sequence[Term] = ()) -> list[Objection]:
    """What the active prohibitions have against a deed. A wall is named once, however many instances it has."""
    found = []
    for norm, instance, finding, missed, given in breaches(state, deed, view, begun, walls_once=True):
        rules = conditions(norm)
        if rules.lasts is not TRUE and not (instance.doubt or finding.outcome.doubt):
            lasts = rulings.applies(state, norm, rules.lasts, bindings_of(norm, instance.bindings), view.unwatched())
            finding = finding.after(lasts) if lasts else finding
        if view.conversation and rules.pinned and instance.bindings:  # They may be another conversation's values.
            finding = finding._replace(outcome=Outcome(True, (), finding.outcome.doubt and OVERHEARD))
        breach = instance.id if norm.breakable and instance.id else None
        objection = rulings.objection(norm, deed, finding, breach, rules.is_lasting, missed[:_MOST_MISSED])
        found.append(
            _priced(state, objection, norm, deed, given, view) if breach and norm.cost is not None else objection
        )
    return found


def _priced(state: State, objection: Objection, norm: Norm, deed: Deed, given: Bindings, view: View) -> Objection:
    """Of several prices the highest counts. A breach whose price cannot be worked out meets a wall."""
    wanted, bindings = (
        variables(cost := norm.cost or 0),
        rulings.fitted(norm.content, deed.seen_by(norm.content), given, True),
    )
    with suppress(Failure):
        rows = Judge(view, state.program, norm).every(conditions(norm).applies, bindings or given, wanted, True)
        if prices := [amount(view.value(cost, dict(zip(wanted, row, strict=True))), "its cost") for row in rows]:
            return replace(objection, price=max(prices))
    return replace(objection, instance=None, doubt=objection.doubt or f"its cost, {cost}, is not a known amount")


def breaches(
    state: State, deed: Deed, view: View, begun: Sequence[Term] = (), walls_once: bool = False
) -> list[Breach]:
    """The instances that a deed breaks, while these others have begun. What cannot be judged is forbidden."""
    found: list[Breach] = []
    for enacted, rules in _prohibitions(state, deed, view):
        norm, missed = rules.norm, None
        for instance in _in_force(state, enacted, rules, deed, view):
            given = bindings_of(norm, instance.bindings)
            if norm.whole is not None:
                if any(earlier.instance == instance for earlier in found):
                    continue
                given[UNDER_WAY] = listed(_settled(begun))
            if (finding := rulings.restricts(state, norm, rules.applies, deed, view, given)) is None:
                continue
            if (missed := _unless_lifted(state, enacted, deed, view) if missed is None else missed) is None:
                break
            if instance.doubt:
                may_overhear = view.conversation and reading(state.program, norm).past
                finding = finding._replace(outcome=Outcome(True, (), OVERHEARD if may_overhear else instance.doubt))
            found.append(Breach(norm, instance, finding, missed, given))
            if walls_once and not norm.breakable:
                break
    return found


def concerning(state: State, modality: Modality, deed: Deed) -> list[tuple[Enacted, Conditions]]:
    """The norms whose content may be a deed of this name, or for an action, of one of its groups."""
    norms, key = state.norms, (modality, deed.name, deed.kind == "action")
    found: list[tuple[Enacted, Conditions]] | None = norms.notes.get(key)
    if found is None:
        names = rulings.names(state, deed)
        named = {one.id: one for name in names for one in norms.group(Struct(modality, (name,)))}
        every = [(named[id], part) for id in sorted(named) for part in named[id].norm.parts]
        found = norms.notes[key] = [(one, conditions(part)) for one, part in every if name_of(part.content) in names]
    return found


class _Filed:
    """The prohibitions about one name, by the value that they want at the position where most of them want one."""

    def __init__(self, every: list[tuple[Enacted, Conditions]]) -> None:
        shapes = Counter((rules.arity, at) for _, rules in every for at in rules.constants)
        self.every, (self.arity, self.at) = every, max(shapes, key=shapes.__getitem__, default=(-1, 0))
        self.by_value: dict[Term, list[tuple[Enacted, Conditions]]] = {}
        self.others = []
        for enacted, rules in every:
            if rules.arity == self.arity and self.at in rules.constants:
                self.by_value.setdefault(rules.constants[self.at], []).append((enacted, rules))
            else:
                self.others.append((enacted, rules))


def _prohibitions(state: State, deed: Deed, view: View) -> list[tuple[Enacted, Conditions]]:
    """Those that concern a deed, without most of those that are about another name or number."""
    norms, key = state.norms, (deed.name, deed.kind == "action")
    view.note(norms.topic)
    filed: _Filed | None = norms.notes.get(key)
    if filed is None:
        filed = norms.notes[key] = _Filed(concerning(state, Modality.FORBIDDEN, deed))
    if not filed.by_value:
        return filed.every
    args = parts(deed.term)[1]
    fits = len(args) == filed.arity or (deed.required is not None and len(args) > filed.arity >= deed.required)
    if not fits or type(args[filed.at]) not in FLAT:
        return filed.every
    own = filed.by_value.get(folded(args[filed.at]), [])
    return sorted(own + filed.others, key=lambda pair: pair[0].id) if filed.others else own


def instances_about(
    state: State, enacted: Enacted, rules: Conditions, deed: Deed, view: View | None = None
) -> Iterable[Instance]:
    """The active instances of a norm, without those whose bindings rule a deed out."""
    norm, about, every = rules.norm, rules.about, active(enacted.id)
    if about and state.instances.size(every) > 1:
        bindings = rulings.fitted(norm.content, deed.seen_by(norm.content), {}, norm.restricts)
        values = () if bindings is None else tuple([bindings[var] for var in about])
        if values and all(type(one) in FLAT if norm.restricts else is_plain(one) for one in values):
            keys = [active(enacted.id, norm.modality, values), active(enacted.id, norm.modality)]
            return chain(*(state.instances.read(key, view) for key in keys))
    return state.instances.read(every, view)


def _in_force(state: State, enacted: Enacted, rules: Conditions, deed: Deed, view: View) -> Iterable[Instance]:
    """The instances that are active, or that predicted beliefs or a conversation's own would make so."""
    instances = (
        instances_about(state, enacted, rules, deed, view)
        if rules.about
        else state.instances.read(active(enacted.id), view)
    )
    if rules.is_per_call and not rules.norm.restricts and reading(state.program, rules.norm).is_personal:
        instances = (one for one in instances if _may_use(state, rules, one, view))
    if not view.conversation:
        return _predicted(state, enacted, instances, view) if view.assumed else instances
    read = reading(state.program, rules.norm)
    is_alike = rules.begins is TRUE or (not read.is_personal and read.beliefs.isdisjoint(view.assumed))
    return instances if is_alike else _personal(state, enacted, instances, view)


def _may_use(state: State, rules: Conditions, permission: Instance, view: View) -> bool:
    """A permission that a call has begun is for that call's conversation, unless its rule names any."""
    call = state.calls.get(cast(int, permission.bindings.get(CALL, 0)))
    is_shared = all(map(asks_conversation, rules.pinned))
    return is_shared or view.conversation == (call.conversation if call else "")


def _personal(state: State, enacted: Enacted, instances: Iterable[Instance], view: View) -> Iterator[Instance]:
    """Those of a norm whose conditions differ in a conversation. There it holds for as long as they do.

    It has no time to count a deadline from, so with one a prohibition lasts and a permission does not begin.
    """
    norm, rules = enacted.norm, conditions(enacted.norm)
    is_timed = norm.within is not None or norm.by is not None
    kept = rules.lasts if norm.restricts or is_timed or not rules.pinned else rules.begins
    found = [one for one in instances if one.doubt or holds(state.program, norm, kept, one, view)]
    yield from found
    if is_timed and not norm.restricts:
        return
    try:
        expected, doubt = occasions(state.program, norm, view), ""
    except Failure as error:
        expected, doubt = [{}] * norm.restricts, str(error)
    for named in expected:
        is_over = is_timed and state.instances.last(occasion(enacted.id, named))
        if not is_over and all(named != one.bindings for one in found):
            yield Instance(0, enacted.id, norm.name, norm.modality, norm.content, named, doubt=doubt)


def _predicted(state: State, enacted: Enacted, instances: Iterable[Instance], view: View) -> Iterator[Instance]:
    norm, rules = enacted.norm, conditions(enacted.norm)
    yield from (instance for instance in instances if holds(state.program, norm, rules.lasts, instance, view))
    if rules.begins != TRUE and not norm.breakable:
        for named in _expected(state, norm, view):
            key = occasion(enacted.id, named)
            if not (any(state.instances.read(key, view)) or state.instances.last(key)):
                yield Instance(0, enacted.id, norm.name, norm.modality, norm.content, named)


def _expected(state: State, norm: Norm, view: View) -> list[dict[str, Term]]:
    try:
        return occasions(state.program, norm, view)
    except Failure:
        return []


def _unless_lifted(state: State, prohibition: Enacted, deed: Deed, view: View) -> Missed | None:
    """None if a permission lifts a prohibition from a deed. Otherwise why each that might have has not."""
    missed: Missed = ()
    for enacted, rules in concerning(state, Modality.PERMITTED, deed):
        if prohibition.norm.name in enacted.lifts and enacted.rank <= prohibition.rank:
            if (finding := _misses(state, enacted, rules, deed, view)) is None:
                return None
            missed += ((enacted.norm.name, finding.detail, finding.words(enacted.norm, deed)),)
    return missed


def _misses(state: State, enacted: Enacted, rules: Conditions, deed: Deed, view: View) -> Finding | None:
    """None if a permission covers a deed, or for look-ahead, if it may. One with a trap covers nothing."""
    norm = rules.norm
    if doubt := rulings.fault(state, norm):
        return Finding(Outcome(False, (), doubt))
    if view.predicting and is_unknown(deed.term):
        seen = filled(bare(deed.seen_by(norm.content)), Var)
        for instance in state.instances.read(active(enacted.id), view):
            if match(bare(norm.content), seen, bindings_of(norm, instance.bindings)) is not None:
                return None
        return Finding(Outcome(False, (), f"it is only for {norm.content}"))
    finding = None
    for instance in _in_force(state, enacted, rules, deed, view):
        given = bindings_of(norm, instance.bindings)
        if (finding := rulings.misses(state, norm, rules.applies, deed, view, given)) is None:
            return None
        if view.conversation and given and any(map(asks_conversation, rules.pinned)):
            finding = finding._replace(outcome=Outcome(False, (), OVERHEARD))
    if finding is None or rules.about:
        finding = (
            rulings.misses(state, norm, conjunction(norm.after, rules.lasts), deed, view.unwatched(), {}) or finding
        )
    return finding or Finding(Outcome(False, (), "it is not in force now"))


def _settled(terms: Iterable[Term]) -> list[Term]:
    """Some terms with each value that is not known yet as `absent`, which only a free variable matches."""
    known = [filled(term, lambda: ABSENT) for term in terms]
    return [term if is_ground(term) else rewrite(term, lambda var: ABSENT) for term in known]
