"""Whether a deed is forbidden, and not permitted."""

from __future__ import annotations

from collections.abc import Iterator

from conation.actions.deeds import Deed, Objection, filled, is_unknown
from conation.language.syntax import Modality, Norm
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import TRUE, Struct, Term, Terms, Var, bare, is_ground, is_plain, parts, substitute, variables
from conation.logic.unification import match, subsumes
from conation.norms.lifecycle import Conditions, bindings_of, conditions, holds, occasions
from conation.state.norms import Enacted, Instance, active, occasion
from conation.state.state import State


def objections(state: State, deed: Deed, view: View) -> list[Objection]:
    """What the active prohibitions have against a deed. The view must be strict."""
    found = []
    for enacted, instance, doubt in breaches(state, deed, view):
        norm = enacted.norm
        breach = instance.id if norm.breakable and instance.id else None
        found.append(Objection("norm", norm.name, deed.shown, breach, conditions(norm).is_lasting, doubt, norm.clauses))
    return found


def breaches(state: State, deed: Deed, view: View) -> list[tuple[Enacted, Instance, str]]:
    """The instances that a deed breaks, each with the reason why it cannot be judged, if that is why.

    What cannot be judged is forbidden; but to look-ahead, what it cannot know is lawful.
    """
    _, args, annots = parts(deed.term)
    found, is_simple = [], not view.predicting and all(map(is_ground, args))
    for enacted, rules in concerning(state, Modality.FORBIDDEN, deed.name, view):
        if is_simple and rules.is_uniform and _is_clear(rules, deed, args, annots, view):
            continue
        for instance in _in_force(state, enacted, deed, view):
            doubt = _forbids(enacted.norm, instance, deed, view)
            if doubt is not None and not _is_lifted(state, enacted, deed, view):
                found.append((enacted, instance, doubt))
    return found


def concerning(
    state: State, modality: Modality, name: str, view: View | None = None
) -> list[tuple[Enacted, Conditions]]:
    """The norms whose content may be a deed of this name."""
    norms = state.norms
    if view is not None:
        view.note(norms.topic)
    found: list[tuple[Enacted, Conditions]] | None = norms.notes.get((modality, name))
    if found is None:
        named = [enacted for key in {name: None, "_": None} for enacted in norms.group(Struct(modality, (key,)))]
        found = norms.notes[modality, name] = [(enacted, conditions(enacted.norm)) for enacted in named]
    return found


def _is_clear(rules: Conditions, deed: Deed, args: Terms, annots: Terms, view: View) -> bool:
    """A quick way to see that a norm has nothing against a ground deed, whatever instances it has."""
    if len(args) != rules.arity:
        if deed.required is None or len(args) < rules.arity:
            return True
        args = args[: rules.arity]
    try:
        return not rules.test(view, args, annots)
    except Failure:
        return False


def instances_about(state: State, enacted: Enacted, deed: Deed, view: View | None = None) -> list[Instance]:
    """The active instances of a norm, without those whose bindings rule a deed out."""
    norm, about = enacted.norm, conditions(enacted.norm).about
    if not about or state.instances.size(active(enacted.id)) < 2:
        return state.instances.read(active(enacted.id), view)
    bindings = match(norm.content, deed.seen_by(norm.content))
    if bindings is None:
        return []
    if not all(is_plain(bindings[var]) for var in about):
        return state.instances.read(active(enacted.id), view)
    keys = [active(enacted.id, tuple([bindings[var] for var in about])), active(enacted.id, ())]
    return [instance for key in keys for instance in state.instances.read(key, view)]


def _in_force(state: State, enacted: Enacted, deed: Deed, view: View) -> Iterator[Instance]:
    """The instances that are active, or that predicted beliefs would make so."""
    norm, rules = enacted.norm, conditions(enacted.norm)
    for instance in instances_about(state, enacted, deed, view):
        if not view.assumed or holds(norm, rules.lasts, instance, view):
            yield instance
    if view.assumed and rules.begins != TRUE and not norm.breakable:
        for named in _expected(norm, view):
            if not state.instances.has(occasion(enacted.id, named)):
                yield Instance(0, enacted.id, norm.name, norm.modality, norm.content, named)


def _expected(norm: Norm, view: View) -> list[dict[str, Term]]:
    try:
        return occasions(norm, view)
    except Failure:
        return []


def _forbids(norm: Norm, instance: Instance, deed: Deed, view: View) -> str | None:
    """None if the prohibition does not apply. Otherwise why it cannot be judged, or "" if it can."""
    rules, seen = conditions(norm), deed.seen_by(norm.content)
    try:
        if rules.is_uniform and not view.predicting and is_ground(seen):
            _, args, annots = parts(seen)
            return instance.doubt if len(args) == rules.arity and rules.test(view, args, annots) else None
        bindings = match(norm.content, seen, bindings_of(norm, instance.bindings))
        if bindings is None or (view.predicting and is_unknown(*_given(rules.applies, bindings).values())):
            return None
        if unbound := [var for var, value in _given(rules.applies, bindings).items() if not is_ground(value)]:
            return f"{unbound[0]} has no value"
        return instance.doubt if rules.applies == TRUE or view.holds(rules.applies, bindings) else None
    except Failure as error:
        return str(error)


def _is_lifted(state: State, prohibition: Enacted, deed: Deed, view: View) -> bool:
    for enacted, _ in concerning(state, Modality.PERMITTED, deed.name):
        if prohibition.norm.name in enacted.lifts and enacted.rank <= prohibition.rank:
            unknown = view.predicting and is_unknown(deed.term)
            instances = (
                state.instances.read(active(enacted.id), view) if unknown else _in_force(state, enacted, deed, view)
            )
            if any(_permits(enacted.norm, instance, deed, view) for instance in instances):
                return True
    return False


def _permits(norm: Norm, instance: Instance, deed: Deed, view: View) -> bool:
    """A permission covers only instances of its content."""
    term, given = deed.seen_by(norm.content), bindings_of(norm, instance.bindings)
    if view.predicting and is_unknown(term):
        return match(bare(norm.content), filled(bare(term), Var), given) is not None
    bindings = match(norm.content, term, given)
    if bindings is None or not (is_ground(term) or subsumes(substitute(norm.content, given), term)):
        return False
    condition = conditions(norm).applies
    try:
        return all(map(is_ground, _given(condition, bindings).values())) and view.holds(condition, bindings)
    except Failure:
        return False


def _given(condition: Term, bindings: dict[Var, Term]) -> dict[Var, Term]:
    return {var: bindings[var] for var in variables(condition) if var in bindings}
