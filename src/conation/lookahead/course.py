"""A course: one run of a plan, as look-ahead imagines it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from conation.actions.deeds import Objection, is_unknown
from conation.actions.wording import UNKNOWN
from conation.logic.decimals import Exact
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import (
    Term,
    Terms,
    Var,
    bare,
    complement,
    instantiate,
    is_ground,
    is_literal,
    is_variable,
    literal,
    parts,
    predicate,
    sourced,
    substitute,
    variables,
)
from conation.state.goals import Amounts
from conation.state.table import changed


def supposing(view: View, belief: Term) -> View:
    name, args, annots = parts(belief)
    return view.assuming(f"{name}/{len(args)}", args, sourced(annots))


@dataclass
class Course:
    """It is never changed in place; it is not frozen only because that is slow."""

    view: View
    """The predicted beliefs."""
    bindings: Mapping[Var, Term] = field(default_factory=dict)
    deeds: Terms = ()
    effects: Terms = ()
    objections: tuple[Objection, ...] = ()
    cost: Amounts = field(default_factory=dict)
    bonus: Exact = 0
    preference: Exact = 0
    price: Exact = 0
    broken: Terms = ()
    """As `as_breach` keeps it."""
    called: Terms = ()
    """Its external actions, with the names of their arguments."""
    stuck: Term | None = None
    open: bool = False
    """Whether the world has had a chance to differ from the predicted beliefs."""
    waited: bool = False
    cut: bool = False
    """Whether look-ahead gave up on part of it."""

    def merit(self) -> tuple[bool, Exact, Exact]:
        """Lower is better."""
        return self.stuck is not None, self.price - self.bonus - self.preference, sum(self.cost.values(), 0)

    def knows(self, term: Term) -> bool:
        """Whether a term rests only on values that look-ahead has."""
        return not is_unknown(*(self.bindings[var] for var in variables(term) if var in self.bindings))

    def solutions(self, condition: Term, limit: int) -> list[Course] | None:
        """The course with each solution of a condition, or None if that cannot be known."""
        try:
            found = self.view.solutions(condition, self.bindings, limit) if self.knows(condition) else None
        except Failure:
            return None
        return None if found is None else [changed(self, bindings=bindings) for bindings in found]

    def value(self, term: Term) -> Term | None:
        """A literal with its arguments worked out as far as they can be, or None if even its name is unknown."""
        if is_variable(term):
            term = substitute(term, self.bindings)
            return term if is_literal(term) else None
        name, args, annots = parts(term)
        return literal(name, tuple(map(self._argument, args)), annots and tuple(map(self._argument, annots)))

    def _argument(self, term: Term) -> Term:
        try:
            return self.view.value(term, self.bindings)
        except Failure:
            return UNKNOWN

    def forgetting(self, *terms: Term) -> Course:
        """The course after something unpredictable has bound what is unbound in these terms."""
        if all(map(is_ground, terms)):
            return self
        bindings = dict(self.bindings)
        unbound = variables(*[instantiate(term, bindings) for term in terms])
        if not unbound:
            return self
        unknown = dict.fromkeys(unbound, UNKNOWN)
        return changed(self, bindings={var: substitute(value, unknown) for var, value in bindings.items()})

    def adding(self, belief: Term, predicted: bool = False) -> Course:
        """The course after a belief is added. A predicted effect also displaces its complement."""
        if is_unknown(belief) or not is_ground(belief):
            return changed(self, open=True)
        course = self.removing(complement(belief)) if predicted else self
        return changed(course, view=supposing(course.view, belief), effects=(*course.effects, bare(belief)))

    def removing(self, belief: Term) -> Course:
        effects = tuple([effect for effect in self.effects if effect != bare(belief)])
        return changed(self, view=self.view.assuming(predicate(belief), parts(belief)[1], None), effects=effects)
