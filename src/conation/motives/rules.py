"""Ground rules over numbered literals: `n` is an atom and `-n` its negation."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from conation.language.character import Standing
from conation.language.syntax import Attitude, Motive
from conation.logic.terms import Bindings

Formula: TypeAlias = int | tuple[bool, tuple["Formula", ...]]
"""A literal, or a conjunction (True) or disjunction (False) of formulas."""

ALWAYS: Formula = (True, ())
NEVER: Formula = (False, ())


@dataclass(eq=False, slots=True)
class GroundRule:
    number: int
    attitude: Attitude
    priority: float
    head: tuple[int, ...]
    condition: Formula
    needs: tuple[int, ...]
    """The literals of its condition."""
    text: str
    motive: Motive | None = None
    """The statement that it is an instance of."""
    bindings: Bindings | None = None
    tag: int | None = None
    """For a rule that a running agent supplied, the goal that it stands for."""

    @property
    def standing(self) -> Standing:
        return self.attitude, self.priority

    @property
    def is_belief(self) -> bool:
        return self.attitude is Attitude.BELIEF

    def __hash__(self) -> int:
        return self.number


def literals_of(formula: Formula) -> Iterator[int]:
    todo = [formula]
    for part in todo:
        if isinstance(part, int):
            yield part
        else:
            todo += part[1]


def satisfies(literals: Container[int], rule: GroundRule) -> bool:
    """Whether the literals entail a rule's condition classically, so that `p | ~p` always holds."""
    if _holds(rule.condition, literals):
        return True
    if len(rule.needs) < 2:
        return False
    undecided = {n for n in rule.needs if n not in literals and -n not in literals}
    both_ways = sorted(n for n in undecided if n > 0 and -n in undecided)
    return bool(both_ways) and _in_every_case(rule.condition, {n for n in rule.needs if n in literals}, both_ways)


def _holds(formula: Formula, literals: Container[int]) -> bool:
    if isinstance(formula, int):
        return formula in literals
    is_conjunction, parts = formula
    for part in parts:
        if _holds(part, literals) != is_conjunction:
            return not is_conjunction
    return is_conjunction


def _in_every_case(formula: Formula, true: set[int], open_atoms: list[int]) -> bool:
    if _holds(formula, true):
        return True
    if not _holds(formula, true.union(open_atoms, [-atom for atom in open_atoms])):
        return False
    atom, *rest = open_atoms
    return all(_in_every_case(formula, true | {case}, rest) for case in (atom, -atom))


def is_contradicted(literals: Container[int], rule: GroundRule) -> bool:
    for literal in rule.head:
        if -literal in literals:
            return True
    return False


def is_applicable(literals: Container[int], rule: GroundRule) -> bool:
    """The paper's "strictly applicable"."""
    lacks = False
    for literal in rule.head:
        if -literal in literals:
            return False
        lacks = lacks or literal not in literals
    return lacks and satisfies(literals, rule)
