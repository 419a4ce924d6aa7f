"""When an instance of a norm begins, and how it ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from datetime import tzinfo
from functools import cached_property

from conation.judging.judge import Judge
from conation.language.formulas import atoms, mapped, remainder
from conation.language.program import Program
from conation.language.quantities import deadline, later
from conation.language.survey import is_judged_per_deed, literals
from conation.language.syntax import Modality, Norm
from conation.language.triggers import Triggers
from conation.logic.arithmetic import is_calculated
from conation.logic.errors import Failure
from conation.logic.names import folded
from conation.logic.scope import Scope, View
from conation.logic.terms import (
    FLAT,
    TRUE,
    Bindings,
    Struct,
    Term,
    Terms,
    Var,
    conjunction,
    is_ground,
    is_literal,
    literal,
    parts,
    subterms,
    variables,
)
from conation.norms.occasions import OLD, pinned
from conation.state.norms import CALL, Instance, NormState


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
        self.call = Var(CALL)
        after, self.pinned = pinned(norm.after, self.call, awaits_end=True)
        is_limited = norm.within is not None or norm.by is not None
        self.is_per_call = bool(self.pinned) and (is_limited or norm.modality is Modality.OBLIGED)
        """Whether each call begins an instance of its own."""
        self.needs_call = bool(self.pinned) and Struct("=", (self.call, OLD)) not in subterms(after)
        """Whether nothing but a call begins one."""
        lasts, self.pinned = (
            (self.lasts, self.pinned) if self.pinned else pinned(self.lasts, self.call, awaits_end=False)
        )
        self.begins = conjunction(after, lasts)
        named = [
            var for var in variables(self.begins) if var.name != "_" and (self.is_per_call or var is not self.call)
        ]
        self.variables = {var.name: var for var in named}
        """Those whose values tell one instance from another."""
        has_sums = any(map(is_calculated, subterms(norm.content)))
        shared = [var for var in variables(norm.content) if all(var in variables(one) for one in atoms(norm.content))]
        self.about = [] if has_sums else [var for var in shared if var.name in self.variables]
        self.is_lasting = not (is_limited or norm.until is not None) and all(one == TRUE for one in literals(norm.when))

    def of_part(self, part: Norm) -> Conditions:
        """Return those of one of its parts, which has the same instances."""
        own = copy(self)
        own.norm, own.applies = part, conjunction(part.company, self.applies)
        own.is_lasting &= not part.beside
        return own

    @cached_property
    def arity(self) -> int:
        return len(parts(self.norm.content)[1]) if is_literal(self.norm.content) else 0

    @cached_property
    def constants(self) -> dict[int, Term]:
        """The values that its content wants, by position, as a ban reads them."""
        args = parts(self.norm.content)[1] if self.arity else ()
        return {at: folded(arg) for at, arg in enumerate(args) if type(arg) in FLAT}

    @cached_property
    def triggers(self) -> Triggers:
        return Triggers(self.begins, None if self.norm.modality is Modality.OBLIGED else self.norm.restricts)


def conditions(norm: Norm) -> Conditions:
    cache = vars(norm)
    if "conditions" not in cache:
        cache["conditions"] = Conditions(norm) if norm.whole is None else conditions(norm.whole).of_part(norm)
    rules: Conditions = cache["conditions"]
    return rules


def bindings_of(norm: Norm, named: Mapping[str, Term]) -> dict[Var, Term]:
    return {conditions(norm).variables[name]: value for name, value in named.items()} if named else {}


def occasions(program: Program, norm: Norm, view: View, seeds: Sequence[Bindings] = ({},)) -> list[dict[str, Term]]:
    """The bindings that extend these seeds, and for which the norm's conditions hold.

    Raises a Failure if the conditions cannot be judged.
    """
    rules = conditions(norm)
    wanted = list(rules.variables.values())
    if rules.begins == TRUE:
        rows: list[Terms] = [()]
    elif norm.modality is Modality.OBLIGED:
        solutions = [one for seed in seeds for one in view.solutions(rules.begins, seed)]
        rows = [tuple([one.get(var, var) for var in wanted]) for one in solutions]
    else:
        judge = Judge(view, program, norm)
        rows = [row for seed in seeds for row in judge.every(rules.begins, seed, wanted, norm.restricts)]
    named = [
        {
            name: one
            for name, one in zip(rules.variables, row, strict=True)
            if is_ground(one) and (name, one) != (CALL, OLD)
        }
        for row in rows
    ]
    return list({tuple(bindings.items()): bindings for bindings in named}.values())


def holds(program: Program, norm: Norm, condition: Term, instance: Instance, view: View) -> bool:
    """Whether a condition holds for an instance. In doubt, a prohibition's does and no other does."""
    if condition is TRUE:
        return True
    bindings = bindings_of(norm, instance.bindings)
    if norm.modality is not Modality.OBLIGED:
        return Judge(view, program, norm).decide(condition, bindings, norm.restricts).holds
    try:
        return view.holds(condition, bindings)
    except Failure:
        return False


def state_of(program: Program, norm: Norm, instance: Instance, view: View) -> NormState:
    """What the beliefs make of an active instance. Fulfilment comes before lapsing."""
    if norm.modality is Modality.OBLIGED and left_of(instance, view) is TRUE:
        return NormState.FULFILLED
    return NormState.ACTIVE if holds(program, norm, conditions(norm).lasts, instance, view) else NormState.LAPSED


def left_of(duty: Instance, view: View) -> Term:
    """Return what an obligation still demands, given what has been done for it and what is believed."""
    return remainder(duty.content, lambda one: one in duty.met or view.believes(one))


def demanded(norm: Norm, named: Mapping[str, Term], scope: Scope) -> Term:
    """What an obligation demands for these bindings, with its arithmetic done."""
    view, bindings = scope.view(), bindings_of(norm, named)
    return mapped(norm.content, lambda one: literal(*parts(view.value(one, bindings))))


def deadline_of(norm: Norm, named: Mapping[str, Term], view: View, now: float, zone: tzinfo) -> float | None:
    bindings = bindings_of(norm, named)
    if norm.within is not None:
        return later(now, view.value(norm.within, bindings), zone)
    return None if norm.by is None else deadline(view.value(norm.by, bindings), zone)
