"""Arithmetic functions, and chance."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import count

from conation.execution.stdlib.register import function, internal, state_of, whole
from conation.execution.stdlib.sequences import elements
from conation.logic.arithmetic import Number, number
from conation.logic.builtins import Answers
from conation.logic.errors import Incalculable
from conation.logic.scope import Scope, Unforeseeable, View
from conation.logic.terms import Term, is_list, items, listed


def _of_numbers(name: str, arity: int, body: Callable[..., Number]) -> None:
    function(f"math.{name}", arity)(lambda scope, *args: body(*map(number, args)))


def _of_a_list(names: str, body: Callable[[list[Number]], Number], lenient: bool = False) -> None:
    """A lenient function passes over what is not a number."""

    def answer(scope: Scope, term: Term) -> Number:
        values = [number(value) for value in elements(term) if isinstance(value, (int, float)) or not lenient]
        try:
            return body(values)
        except (ValueError, ZeroDivisionError, IndexError):
            raise Incalculable(f"math.{names.split()[0]} has no value for an empty list") from None

    for name in names.split():
        function(f"math.{name}", 1)(answer)


def _median(values: list[Number]) -> Number:
    values = sorted(values)
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


def _deviation(values: list[Number]) -> Number:
    mean = math.fsum(values) / len(values) if values else 0
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1))


for _name in ("floor", "ceil", "sqrt", "log", "sin", "cos", "tan", "asin", "acos", "atan"):
    _of_numbers(_name, 1, getattr(math, _name))
_of_numbers("abs", 1, abs)
_of_numbers("round", 1, lambda value: math.floor(value + 0.5))
_of_numbers("min", 2, min)
_of_numbers("max", 2, max)
_of_numbers("pi", 0, lambda: math.pi)
_of_numbers("e", 0, lambda: math.e)
_of_a_list("min", min, lenient=True)
_of_a_list("max", max, lenient=True)
_of_a_list("sum", sum, lenient=True)
_of_a_list("mean average", lambda values: math.fsum(values) / len(values))
_of_a_list("median", _median)
_of_a_list("std_dev", _deviation)


@function("math.random", 0, 1)
def _chance(scope: Scope, scale: Term = 1) -> float:
    if isinstance(scope, View):
        raise Unforeseeable("side_effect", "`math.random` has a side effect, so this condition cannot use it")
    return state_of(scope).random() * number(scale)


@internal(".random", "effect")
def _random(scope: Scope, first: Term, *rest: Term) -> Answers:
    """`.random(X)` or `.random(List, X)`; a last argument says how many times, with 0 for ever."""
    times = rest[is_list(first) :]
    turns = (range(whole(times[0])) if times[0] != 0 else count()) if times else range(1)
    if not is_list(first):
        return ((_chance(scope), *times) for _ in turns)
    choices = items(first)
    return bool(choices and rest) and ((first, choices[int(_chance(scope, len(choices)))], *times) for _ in turns)


@internal(".shuffle", "effect")
def _shuffle(scope: Scope, term: Term, result: Term) -> Answers:
    return [(term, listed(sorted(items(term), key=lambda _: _chance(scope))))]
