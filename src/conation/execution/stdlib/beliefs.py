"""Queries over all the solutions of a condition, and over lists."""

from __future__ import annotations

from conation.execution.stdlib.register import internal
from conation.logic.arithmetic import FUNCTIONS, evaluate, number
from conation.logic.builtins import Answers
from conation.logic.scope import Scope
from conation.logic.terms import Term, copied, items, listed


@internal(".findall", conditions=(1,))
def _findall(scope: Scope, template: Term, condition: Term, found: Term) -> Answers:
    values = [copied((evaluate(scope, template),))[0] for _ in scope.solve(condition, [])]
    return [(template, condition, listed(values))]


def _counted(scope: Scope, condition: Term) -> int:
    return sum(scope.solve(condition, []))


FUNCTIONS[".count", 1] = _counted


@internal(".count", conditions=(0,))
def _count(scope: Scope, condition: Term, count: Term) -> Answers:
    return [(condition, _counted(scope, condition))]


@internal(".member")
def _member(scope: Scope, element: Term, elements: Term) -> Answers:
    return ((item, elements) for item in items(elements))


@internal(".length")
def _length(scope: Scope, whole: Term, length: Term) -> Answers:
    return [(whole, len(whole if isinstance(whole, str) else items(whole)))]


@internal(".range")
def _range(scope: Scope, value: Term, first: Term, last: Term) -> Answers:
    return ((n, first, last) for n in range(int(number(first)), int(number(last)) + 1))
