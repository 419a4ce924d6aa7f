"""When an instance of a norm begins, and how it ends."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import tzinfo
from functools import cached_property

from conation.language.quantities import deadline, duration
from conation.language.survey import is_judged_per_deed, literals
from conation.language.syntax import Modality, Norm
from conation.language.triggers import Changes, Triggers
from conation.logic.arithmetic import is_calculated
from conation.logic.compiler import Test, compile_test
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import (
    TRUE,
    Struct,
    Term,
    Var,
    conjunction,
    is_ground,
    is_literal,
    parts,
    subterms,
    variables,
)
from conation.state.norms import Instance, NormState


class Conditions:
    """A norm's clauses, sorted by when they are judged."""

    def __init__(self, norm: Norm) -> None:
        self.norm = norm
        clauses = [
            (norm.when, norm.when),
            *([] if norm.until is None else [(norm.until, Struct("not", (norm.until,)))]),
        ]
        self.applies = conjunction(*(query for clause, query in clauses if is_judged_per_deed(norm, clause)))
        """Judged on each deed."""
        self.lasts = conjunction(*(query for clause, query in clauses if not is_judged_per_deed(norm, clause)))
        """Must hold for as long as an instance is active."""
        self.begins = conjunction(norm.after, self.lasts)
        self.variables = {var.name: var for var in variables(self.begins) if var.name != "_"}
        """Those whose values tell one instance from another."""
        has_sums = any(map(is_calculated, subterms(norm.content)))
        self.about = [] if has_sums else [var for var in variables(norm.content) if var.name in self.variables]
        self.arity = len(parts(norm.content)[1]) if is_literal(norm.content) else -1
        self.is_uniform = (
            self.arity >= 0
            and not has_sums
            and set(variables(self.begins)).isdisjoint(variables(norm.content, self.applies))
        )
        """Whether all its instances say the same of a deed."""
        is_timed = norm.until is not None or norm.within is not None or norm.by is not None
        self.is_lasting = not is_timed and all(term == TRUE for term in literals(norm.when))

    @cached_property
    def test(self) -> Test:
        return compile_test(self.norm.content, self.applies)

    @cached_property
    def triggers(self) -> Triggers:
        return Triggers(self.begins)


def conditions(norm: Norm) -> Conditions:
    cache = vars(norm)
    rules: Conditions = cache.get("conditions") or cache.setdefault("conditions", Conditions(norm))
    return rules


def bindings_of(norm: Norm, named: Mapping[str, Term]) -> dict[Var, Term]:
    return {conditions(norm).variables[name]: value for name, value in named.items()}


def occasions(norm: Norm, view: View, changes: Changes | None = None) -> list[dict[str, Term]]:
    """The bindings for which the norm's conditions hold; only those that these changed rows can bear on, if given.

    Raises a Failure if the conditions cannot be judged.
    """
    rules = conditions(norm)
    seeds = [{}] if changes is None else rules.triggers.seeds(changes)
    solutions = [{}] if rules.begins == TRUE else [one for seed in seeds for one in view.solutions(rules.begins, seed)]
    named = [
        {name: one[var] for name, var in rules.variables.items() if is_ground(one.get(var, var))} for one in solutions
    ]
    return list({tuple(bindings.items()): bindings for bindings in named}.values())


def holds(norm: Norm, condition: Term, instance: Instance, view: View) -> bool:
    """Whether a condition holds for an instance. In doubt, a prohibition's does and no other does."""
    try:
        return condition is TRUE or view.holds(condition, bindings_of(norm, instance.bindings))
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
