"""Arithmetic. Whole numbers stay exact, and no result is ever infinite or NaN."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import TypeAlias

from conation.logic.errors import Incalculable
from conation.logic.spelling import BODY, PLAN, RELATIONS, RULE, TRIGGER, spell
from conation.logic.terms import Atom, Struct, Term, Terms, Var, compose, resolve, walk

Number: TypeAlias = int | float


def _quotient(a: Number, b: Number) -> int:
    a, b = int(a), int(b)
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _remainder(a: Number, b: Number) -> Number:
    return a % abs(b) if a >= 0 else -(-a % abs(b))


def _power(a: Number, b: Number) -> Number:
    rough = math.pow(a, b)
    return int(a**b) if type(a) is int and type(b) is int and b >= 0 else rough


OPERATORS: dict[tuple[str, int], Callable[..., Number]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): operator.truediv,
    ("div", 2): _quotient,
    ("mod", 2): _remainder,
    ("**", 2): _power,
    ("-", 1): operator.neg,
    ("+", 1): operator.pos,
}

FUNCTIONS: dict[tuple[str, int], Callable[..., Term]] = {}
"""Functions such as `math.abs`, by name and arity. Each takes the caller's scope, then its arguments."""

CONNECTIVES = frozenset({("&", 2), ("|", 2), ("not", 1), *((relation, 2) for relation in RELATIONS)})
"""A term made with one of these is a condition: the arithmetic in it waits until it is proved."""

QUOTING = {*CONNECTIVES, (".count", 1), (BODY, 2), (PLAN, 4), (RULE, 2), (TRIGGER, 2)}


def number(term: Term) -> Number:
    """The number that a term stands for."""
    term = walk(term)
    if isinstance(term, (int, float)):
        return term
    raise Incalculable(f"{term} has no value" if isinstance(term, Var) else f"{spell(term)} is not a number")


def calculate(scope: object, name: str, *args: Term) -> Term:
    """Apply an operator or a function."""
    try:
        if operation := OPERATORS.get((name, len(args))):
            result: Term = operation(*map(number, args))
        else:
            result = FUNCTIONS[name, len(args)](scope, *map(resolve, args))
    except (ArithmeticError, ValueError) as error:
        cause = "division by zero" if isinstance(error, ZeroDivisionError) else "out of range"
        raise Incalculable(f"{Struct(name, args)} has no result: {cause}") from None
    if isinstance(result, (int, float)) and not abs(result) <= sys.float_info.max:
        raise Incalculable(f"the result of `{name}` is too large")
    return result


def signature(term: Term) -> tuple[str, int] | None:
    if type(term) is Struct:
        return term.name, len(term.args)
    return (term, 0) if type(term) is Atom else None


def is_calculated(term: Term) -> bool:
    """Whether a term is an operator or a function with its operands."""
    return (shape := signature(term)) in OPERATORS or shape in FUNCTIONS


def evaluate(scope: object, term: Term) -> Term:
    """The term with the arithmetic in it done, and its variables' values filled in as they are."""
    done: list[Term] = []
    todo: list[Term | tuple[Struct]] = [term]
    while todo:
        next_ = todo.pop()
        if isinstance(next_, tuple):
            old = next_[0]
            start = len(done) - len(old.args) - len(old.annots)
            done[start:] = [_rebuilt(scope, old, tuple(done[start:]))]
        elif type(term := next_) is not Struct:
            done.append(calculate(scope, str(term)) if is_calculated(term) else resolve(term))
        elif signature(term) in QUOTING:
            done.append(calculate(scope, term.name, *term.args) if is_calculated(term) else resolve(term))
        elif term.args or term.annots:
            todo += [(term,), *reversed(term.args + term.annots)]
        else:
            done.append(term)
    return done[0]


def _rebuilt(scope: object, old: Struct, new: Terms) -> Term:
    if is_calculated(old):
        return calculate(scope, old.name, *new)
    if all(map(operator.is_, new, old.args + old.annots)):
        return old
    return compose(old.name, new[: len(old.args)], new[len(old.args) :])
