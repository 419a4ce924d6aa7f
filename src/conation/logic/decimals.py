"""Arithmetic that is exact on decimals as they are written, for the conditions of rules.

>>> numeral(rational(0.1) + rational(0.2))
0.3
>>> numeral(rational(10**20) + rational(0.5))
100000000000000000000.5
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self, TypeAlias

from conation.logic.errors import Incalculable

Exact: TypeAlias = int | Fraction
"""A number with no rounding error. A whole one is an int, which is far quicker."""

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MAX_DIGITS = 1000
_MOST_BITS = 4 * MAX_DIGITS
_SURE_DIGITS = 15
_LARGEST = int(sys.float_info.max)


class Digits(float):
    """A number that no float spells. As a float, it lies on the same side as itself of every short decimal."""

    exact: Fraction

    def __new__(cls, exact: Fraction) -> Self:
        near = float(exact)
        if float(short := Fraction(f"{near:.{_SURE_DIGITS}g}")) == near:
            near = math.nextafter(near, math.inf if exact > short else -math.inf)
        number = super().__new__(cls, near)
        number.exact = exact
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return Digits, (self.exact,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Digits) and self.exact == other.exact

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.exact)

    def __repr__(self) -> str:
        """All its digits, if they come to an end."""
        places = self.exact.denominator.bit_length()
        scaled = self.exact * 10**places
        return f"{Decimal(f'{scaled}e-{places}'):f}".rstrip("0") if scaled.denominator == 1 else super().__repr__()


def rational(number: int | float) -> Exact:
    """Return the number that is spelt as this one is."""
    if isinstance(number, int):
        return number
    return number.exact if isinstance(number, Digits) else _spelt(number)


@lru_cache(maxsize=4096)
def _spelt(number: float) -> Fraction:
    return Fraction(Decimal(repr(number)))


def numeral(exact: Exact) -> int | float:
    """Return the term for an exact number. The reverse of `rational`."""
    if abs(exact.numerator) > exact.denominator * _LARGEST:
        raise Incalculable("a number is too large")
    if exact.denominator == 1:
        return exact.numerator
    if exact.denominator.bit_length() > _MOST_BITS:
        raise Incalculable(f"a number has more than {MAX_DIGITS:,} digits")
    return near if _spelt(near := float(exact)) == exact else Digits(Fraction(exact))


def is_ordered(relation: str, a: int | float, b: int | float) -> bool:
    """Whether `a < b` or the like holds of two numbers as they are spelt."""
    if type(a) is type(b) is not Digits:
        return ORDERINGS[relation](a, b)
    return ORDERINGS[relation](rational(a), rational(b))
