"""What kind of value a plan needs for one of its variables, going by what it does with it."""

from __future__ import annotations

from collections.abc import Callable

from conation.language.syntax import Plan, Simple, name_of
from conation.logic.decimals import ORDERINGS
from conation.logic.terms import Struct, Term, Var, is_literal, parts, predicate, subterms
from conation.state.state import State

_DEEPEST = 3
"""How many sub-goals down it looks."""


def kind_needed(state: State, plan: Plan, name: str, first_step: int = 0, depth: int = 0) -> Term:
    """Return the kind that the first step to use a variable takes it as, or `any` if that does not show."""

    def is_it(term: Term) -> bool:
        return type(term) is Var and term.name == name

    step = next((step for step in plan.steps[first_step:] if any(map(is_it, subterms(step.term)))), None)
    if step is not None and any(_is_reckoned(term, is_it) for term in subterms(step.term)):
        return "number"
    if not (isinstance(step, Simple) and is_literal(step.term)):
        return "any"
    at = next((at for at, arg in enumerate(parts(step.term)[1]) if is_it(arg)), None)
    signature = state.words.signatures.get(name_of(step.term))
    if at is not None and step.kind == "do" and signature and at < len(signature.arguments):
        return argument.kind if (argument := signature.arguments[at]).shape == "value" else "any"
    if at is None or step.kind not in ("!", "!!") or depth == _DEEPEST:
        return "any"
    kinds = {kind_taken(state, other, at, depth + 1) for other in state.library.relevant("+!", predicate(step.term))}
    return kinds.pop() if len(kinds) == 1 else "any"


def _is_reckoned(term: Term, is_it: Callable[[Term], bool]) -> bool:
    """Whether a term does arithmetic on the variable, or compares its size with a number."""
    if not (isinstance(term, Struct) and len(term.args) == 2 and any(map(is_it, term.args))):
        return False
    has_number = any(isinstance(arg, (int, float)) for arg in term.args)
    return term.name in ("-", "*", "/", "div", "mod") or (has_number and term.name in ("+", *ORDERINGS))


def kind_taken(state: State, plan: Plan, position: int, depth: int = 0) -> Term:
    """Return the same for an argument of a plan's trigger."""
    given = parts(plan.head)[1][position] if plan.is_positional else None
    return kind_needed(state, plan, given.name, 0, depth) if type(given) is Var else "any"
