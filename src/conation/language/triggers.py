"""Where a change to the facts can make a difference to a condition."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from conation.language.survey import calls, literals
from conation.logic.arithmetic import CONNECTIVES, is_calculated, signature
from conation.logic.beliefs import Table
from conation.logic.terms import (
    Term,
    Terms,
    Var,
    is_literal,
    is_variable,
    literal,
    operands,
    parts,
    predicate,
    subterms,
    variables,
)
from conation.logic.unification import match

Changes: TypeAlias = Iterable[tuple[str, Terms]]
"""Rows, each with its predicate."""


def _asks_variable(condition: Term) -> bool:
    """Whether a variable stands for one of its literals."""
    todo = [condition]
    for term in todo:
        todo += parts(term)[1] if signature(term) in (("&", 2), ("|", 2), ("not", 1)) else ()
    return any(map(is_variable, todo))


class Triggers:
    def __init__(self, condition: Term) -> None:
        self.literals: dict[str, list[Term]] = {}
        for term in literals(condition):
            self.literals.setdefault(predicate(term), []).append(term)
        conjuncts, first = operands(condition, "&"), dict[Var, bool]()
        for conjunct in conjuncts:
            for var in variables(conjunct):
                first.setdefault(var, is_literal(conjunct) and signature(conjunct) not in CONNECTIVES)
        self.looked_up = {var for var, is_looked_up in first.items() if is_looked_up}
        """The variables that a plain look-up binds before anything else sees them."""
        is_open = _asks_variable(condition) or any(map(is_calculated, subterms(condition)))
        self._is_plain = not (is_open or any(calls(condition)))

    def are_direct(self, tables: Mapping[str, Table]) -> bool:
        """Whether the condition reads nothing but the facts that its literals name."""
        return self._is_plain and not any(key in tables and tables[key].rules for key in self.literals)

    def seeds(self, changes: Changes) -> Iterator[dict[Var, Term]]:
        """If they are direct, every solution that has come or gone extends one of these bindings."""
        for key, row in changes:
            for term in self.literals.get(key, ()):
                if (found := match(literal(*parts(term)[:2]), literal(parts(term)[0], row))) is not None:
                    yield {var: value for var, value in found.items() if var in self.looked_up}
