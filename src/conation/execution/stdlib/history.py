"""Asking about the calls that have been made."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import cast

from conation.execution.stdlib import desires
from conation.execution.stdlib.register import internal, machine, state_of
from conation.language.quantities import Exact, duration, exact, plain
from conation.language.syntax import name_of
from conation.logic.arithmetic import evaluate
from conation.logic.builtins import Answers
from conation.logic.errors import Failure
from conation.logic.scope import CLOCK, Scope, View
from conation.logic.terms import Term, Var, copied, parts, substitute
from conation.logic.unification import undo, unify
from conation.state.calls import Call


def _like(scope: Scope, pattern: Term) -> Iterator[Call]:
    state = state_of(scope)
    action = state.actions.get(name_of(pattern))
    return state.calls.like(pattern, len(parts(pattern)[1]) - 1 if action and action.returns else None, scope)


@internal(".done")
def _done(scope: Scope, pattern: Term | None = None, time: Term | None = None) -> Answers:
    """With no arguments this is Jason's `.done`, a step that ends a goal."""
    if pattern is None and not isinstance(scope, View) and machine(scope).stepping:
        return desires.done(scope)
    if pattern is None or time is None:
        raise Failure("wrong_arguments", "`.done` takes an action and a time; or nothing, as a step")
    return [(*copied((row.seen_by(pattern),)), row.time) for row in _like(scope, pattern)]


@internal(".total", "volatile")
def _total(scope: Scope, quantity: Term, pattern: Term, period: Term, total: Term) -> Answers:
    found = cast(Exact, 0)
    length = float("inf") if period == "ever" else duration(period)
    since, trail = state_of(scope).now() - length, list[Var]()
    for row in takewhile(lambda row: row.time > since, _like(scope, pattern)):
        try:
            if unify(pattern, substitute(row.seen_by(pattern), {}), trail):
                value = evaluate(scope, quantity)
                found += value if type(value) is int else exact(value, "what `.total` adds up")
                if period != "ever":
                    scope.note(CLOCK, (), (row.time + length,))
        finally:
            undo(trail)
    return [(quantity, pattern, period, plain(found))]
