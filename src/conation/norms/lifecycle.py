"""When an instance of a norm begins, and how it ends."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from conation.language.quantities import deadline, duration
from conation.language.survey import is_judged_per_deed
from conation.language.syntax import Modality, Norm
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import TRUE, Struct, Term, Var, conjunction, is_ground, variables
from conation.state.norms import Instance, NormState


class Conditions(NamedTuple):
    """A norm's clauses, sorted by when they are judged."""

    begins: Term
    lasts: Term
    """Must hold for as long as an instance is active."""
    applies: Term
    """Judged on each deed."""
    variables: dict[str, Var]
    key: list[Var]
    """The variables whose values tell one instance from another."""


@lru_cache(maxsize=100_000)
def conditions(norm: Norm) -> Conditions:
    clauses = [(norm.when, norm.when), *([] if norm.until is None else [(norm.until, Struct("not", (norm.until,)))])]
    applies = conjunction(*(query for clause, query in clauses if is_judged_per_deed(norm, clause)))
    lasts = conjunction(*(query for clause, query in clauses if not is_judged_per_deed(norm, clause)))
    named = {var.name: var for var in variables(norm.after, lasts) if var.name != "_"}
    return Conditions(conjunction(norm.after, lasts), lasts, applies, named, list(named.values()))


def bindings_of(norm: Norm, named: Mapping[str, Term]) -> dict[Var, Term]:
    return {conditions(norm).variables[name]: value for name, value in named.items()}


def occasions(norm: Norm, view: View) -> list[dict[str, Term]]:
    """The bindings for which the norm's conditions hold. Raises a Failure if they cannot be judged."""
    rules = conditions(norm)
    found = [{}] if rules.begins == TRUE else view.solutions(rules.begins)
    named = [{var.name: one[var] for var in rules.key if var in one and is_ground(one[var])} for one in found]
    return list({tuple(bindings.items()): bindings for bindings in named}.values())


def holds(norm: Norm, condition: Term, instance: Instance, view: View) -> bool:
    """Whether a condition holds for an instance. In doubt, a prohibition's does and no other does."""
    try:
        return condition == TRUE or view.holds(condition, bindings_of(norm, instance.bindings))
    except Failure:
        return norm.modality is Modality.FORBIDDEN


def state_of(norm: Norm, instance: Instance, view: View) -> NormState:
    """What the beliefs make of an active instance. Fulfilment comes before lapsing."""
    if norm.modality is Modality.OBLIGED and view.believes(instance.content):
        return NormState.FULFILLED
    return NormState.ACTIVE if holds(norm, conditions(norm).lasts, instance, view) else NormState.LAPSED


def deadline_of(norm: Norm, named: Mapping[str, Term], view: View, now: float, zone: tzinfo | None) -> float | None:
    bindings = bindings_of(norm, named)
    if norm.within is not None:
        return now + duration(view.value(norm.within, bindings))
    return None if norm.by is None else deadline(view.value(norm.by, bindings), zone)
