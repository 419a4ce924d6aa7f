"""Whether a deed is forbidden, and not permitted."""

from __future__ import annotations

from collections.abc import Iterator

from conation.language.survey import literals
from conation.language.syntax import Modality, Norm
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import TRUE, Bindings, Struct, Term, bare, is_ground, parts, substitute, variables
from conation.logic.unification import match, subsumes
from conation.norms.lifecycle import bindings_of, conditions, holds, occasions
from conation.state.deeds import Deed, Objection, as_pattern, is_unknown
from conation.state.norms import Enacted, Instance, occasion
from conation.state.state import State


def objections(state: State, deed: Deed, view: View) -> Iterator[Objection]:
    """The active prohibitions that a deed breaks. The view must be strict.

    What cannot be judged is forbidden; but to look-ahead, what it cannot know is lawful.
    """
    for enacted, instance in _in_force(state, Modality.FORBIDDEN, deed, view):
        doubt = _forbids(enacted.norm, instance, deed, view)
        if doubt is not None and not _is_lifted(state, enacted, deed, view):
            breach = instance.id if enacted.norm.breakable and instance.id else None
            yield Objection("norm", instance.name, deed.shown, breach, _is_lasting(enacted.norm), doubt)


def breaches(state: State, belief: Deed, view: View) -> Iterator[Instance]:
    """The instances of prohibitions that a belief from outside violates. Doubt is no proof of that."""
    for enacted, instance in _in_force(state, Modality.FORBIDDEN, belief, view):
        if _forbids(enacted.norm, instance, belief, view) == "" and not _is_lifted(state, enacted, belief, view):
            yield instance


def _in_force(state: State, modality: Modality, deed: Deed, view: View) -> Iterator[tuple[Enacted, Instance]]:
    """The instances that may concern a deed: the active ones, or those that predicted beliefs would make so."""
    for name in (deed.name, "_"):
        for enacted in state.norms.group(Struct(modality, (name,)), view):
            norm, rules = enacted.norm, conditions(enacted.norm)
            for instance in state.instances.group(Struct("active", (enacted.id,)), view):
                if not view.assumed or holds(norm, rules.lasts, instance, view):
                    yield enacted, instance
            if view.assumed and rules.begins != TRUE and not norm.breakable:
                for named in _expected(norm, view):
                    if not state.instances.has(occasion(enacted.id, named)):
                        yield enacted, Instance(0, enacted.id, norm.name, modality, norm.content, named)


def _expected(norm: Norm, view: View) -> list[dict[str, Term]]:
    try:
        return occasions(norm, view)
    except Failure:
        return []


def _forbids(norm: Norm, instance: Instance, deed: Deed, view: View) -> str | None:
    """None if the prohibition does not apply. Otherwise why it cannot be judged, or "" if it can."""
    bindings = match(norm.content, deed.seen_by(norm.content), bindings_of(norm, instance.bindings))
    condition = conditions(norm).applies
    if bindings is None or (view.predicting and _rests_on_unknown(condition, bindings)):
        return None
    if unbound := [var for var in variables(condition) if var in bindings and not is_ground(bindings[var])]:
        return f"{unbound[0]} has no value"
    try:
        return instance.doubt if condition == TRUE or view.holds(condition, bindings) else None
    except Failure as error:
        return str(error)


def _is_lifted(state: State, prohibition: Enacted, deed: Deed, view: View) -> bool:
    return any(
        prohibition.norm.name in enacted.lifts
        and enacted.rank <= prohibition.rank
        and _permits(enacted.norm, instance, deed, view)
        for enacted, instance in _in_force(state, Modality.PERMITTED, deed, view)
    )


def _permits(norm: Norm, instance: Instance, deed: Deed, view: View) -> bool:
    """A permission covers only instances of its content."""
    term, given = deed.seen_by(norm.content), bindings_of(norm, instance.bindings)
    if view.predicting and is_unknown(term):
        return match(bare(norm.content), as_pattern(bare(term)), given) is not None
    bindings = match(norm.content, term, given)
    if bindings is None or not (is_ground(term) or subsumes(substitute(norm.content, given), term)):
        return False
    condition = conditions(norm).applies
    try:
        is_bound = all(is_ground(bindings[var]) for var in variables(condition) if var in bindings)
        return is_bound and view.holds(condition, bindings)
    except Failure:
        return False


def _rests_on_unknown(condition: Term, bindings: Bindings) -> bool:
    return is_unknown(*(bindings[var] for var in variables(condition) if var in bindings))


def _is_lasting(norm: Norm) -> bool:
    is_timed = norm.until is not None or norm.within is not None or norm.by is not None
    return not is_timed and not any(parts(term)[0] != TRUE for term in literals(norm.when))
