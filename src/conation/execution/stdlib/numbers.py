"""Arithmetic functions."""

from __future__ import annotations

import math
from collections.abc import Callable

from conation.logic.arithmetic import FUNCTIONS, Number, number


def _numeric(name: str, arity: int, function: Callable[..., Number]) -> None:
    FUNCTIONS[f"math.{name}", arity] = lambda scope, *args: function(*map(number, args))


for _name in ("floor", "ceil", "sqrt", "log", "sin", "cos", "tan", "asin", "acos", "atan"):
    _numeric(_name, 1, getattr(math, _name))
_numeric("abs", 1, abs)
_numeric("round", 1, lambda value: math.floor(value + 0.5))
_numeric("min", 2, min)
_numeric("max", 2, max)
_numeric("pi", 0, lambda: math.pi)
_numeric("e", 0, lambda: math.e)
