"""A character: an order on beliefs, obligations, intentions and desires.

>>> Character("social") <= Character("BOID")
True
>>> print(Character("B > O > D, B > I"))
social
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import pairwise, permutations, product
from typing import TypeAlias

from conation.language.program import Program
from conation.language.statements import placed
from conation.language.syntax import Attitude
from conation.logic.errors import Failure, suggestion

Order: TypeAlias = frozenset[tuple[str, str]]
Standing: TypeAlias = tuple[Attitude, float]
"""A rule's attitude and priority, which are all that "outranks" looks at."""

_REALISTIC = "B > O, B > I, B > D"
_NAMED = {
    "realistic": _REALISTIC,
    "stable": f"{_REALISTIC}, I > D",
    "social": f"{_REALISTIC}, O > D",
    "selfish": f"{_REALISTIC}, D > O",
    "dutiful": f"{_REALISTIC}, O > I, O > D",
    "indifferent": "B",
}
_STYLES = ("single_minded", "open_minded", "blind")


class Character:
    """Which attitude wins a conflict. `a <= b` if `b` has every constraint of `a`.

    The text is a name (`realistic`, `stable`, `social`, `selfish`, `dutiful`), a total order (`BOID`), a
    partial one (`B > O > D, B > I`) or `numeric`. It may end in `open_minded` or `blind`.
    """

    def __init__(self, text: str = "dutiful") -> None:
        *words, last = text.split() or [""]
        self.style = last if last in _STYLES else _STYLES[0]
        text = (" ".join(words) or "dutiful") if last in _STYLES else text.strip()
        self.numeric = text == "numeric"
        self.order: Order = frozenset() if self.numeric else _parse(text)

    @staticmethod
    def all() -> list[Character]:
        """Every partial order of the four attitudes, the least constrained first."""
        return [Character(_spell(order)) for order in _orders()]

    @property
    def is_realistic(self) -> bool:
        """Whether beliefs overrule everything else."""
        return self >= Character("realistic")

    def above(self, a: Attitude, b: Attitude) -> bool:
        """Whether one attitude overrules another."""
        return (a, b) in self.order

    def outranks(self, a: Standing, b: Standing) -> bool:
        """Whether one rule comes before another, by its attitude and then its priority."""
        return a[1] > b[1] if self.numeric or a[0] == b[0] else (a[0], b[0]) in self.order

    def tier(self, attitude: Attitude) -> int:
        """The length of the longest chain of attitudes above this one."""
        return _tier(self.order, attitude)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Character) and (self.order, self.numeric) == (other.order, other.numeric)

    def __hash__(self) -> int:
        return hash((self.order, self.numeric))

    def __le__(self, other: Character) -> bool:
        return self.numeric == other.numeric and self.order <= other.order

    def __lt__(self, other: Character) -> bool:
        return self <= other and self != other

    def __str__(self) -> str:
        names = {_parse(name): name for name in _NAMED}
        return "numeric" if self.numeric else names.get(self.order) or _spell(self.order)

    def __repr__(self) -> str:
        return f"Character({str(self)!r})"


@cache
def _parse(text: str) -> Order:
    written = _NAMED.get(text, ">".join(text) if sorted(text) == sorted("BOID") else text)
    chains = [[letter.strip() for letter in chain.split(">")] for chain in written.split(",")]
    if any(letter not in tuple("BOID") for chain in chains for letter in chain):
        forms = "; write a name such as `social`, an order such as `BOID`, or `B > O > D, B > I`"
        hint = suggestion(text.split()[-1] if text else "", [*_NAMED, "numeric", *_STYLES]) or forms
        raise Failure("wrong_arguments", f"`{text}` is not a character{hint}")
    order = _closure(pair for chain in chains for pair in pairwise(chain))
    if circular := sorted(a for a, b in order if a == b):
        raise Failure("wrong_arguments", f"the character `{text}` puts {circular[0]} above itself")
    return order


def _closure(pairs: Iterable[tuple[str, str]]) -> Order:
    order = set(pairs)
    for via, a, b in product("BOID", repeat=3):
        if (a, via) in order and (via, b) in order:
            order.add((a, b))
    return frozenset(order)


@cache
def _orders() -> list[Order]:
    """Each partial order is what some of the total orders agree on."""
    totals = [_closure(pairwise(letters)) for letters in permutations("BOID")]
    orders = set(totals)
    while new := {order & total for order in orders for total in totals} - orders:
        orders |= new
    return sorted(orders, key=lambda order: (len(order), _spell(order)))


def _spell(order: Order) -> str:
    if len(order) == 6:
        return "".join(sorted("BOID", key=lambda letter: sum(b == letter for _, b in order)))
    direct = [(a, b) for a, b in order if not any((a, via) in order and (via, b) in order for via in "BOID")]
    chains: list[str] = []
    for a, b in sorted(direct, key=lambda pair: [(sum(y == x for _, y in order), "BOID".index(x)) for x in pair]):
        ends = [at for at, chain in enumerate(chains) if chain.endswith(a)]
        if ends:
            chains[ends[0]] += f" > {b}"
        else:
            chains.append(f"{a} > {b}")
    return ", ".join(chains) or "indifferent"


def character_of(program: Program) -> Character:
    if program.character is None:
        return Character()
    with placed(program.character.place):
        return Character(program.character.text)


@cache
def _tier(order: frozenset[tuple[Attitude, Attitude]], attitude: Attitude) -> int:
    return max((1 + _tier(order, higher) for higher, lower in order if lower == attitude), default=0)
