"""Asking about the calls that have been made.

To a ban, every call that may have happened counts, under any spelling. To what allows, only one that has succeeded.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from conation.execution.stdlib import desires
from conation.execution.stdlib.register import internal, machine, state_of
from conation.judging.judge import Judge
from conation.language.quantities import MONTHS, duration, later, unit_of
from conation.language.survey import CALL_OF
from conation.language.syntax import name_of
from conation.logic.builtins import Answers
from conation.logic.decimals import numeral
from conation.logic.errors import Failure
from conation.logic.scope import Scope, View
from conation.logic.terms import Term, Terms, Var, copied
from conation.norms.occasions import OLD
from conation.state.calls import ANY_CALL, Call, CallState
from conation.state.history import Asked, Kind, is_named

_SURE = Kind(is_loose=False, has_failed=False, has_running=False)
_POSSIBLE = Kind(is_loose=True)


def _kind(scope: Scope, question: Term) -> Kind:
    """`.succeeded` in a ban counts a call that still may, unless a norm is waiting for that call's end."""
    if not isinstance(scope, Judge):
        return Kind() if question == ".done" else _SURE
    scope.budget.allow(Asked, len(state_of(scope).calls.ended) + state_of(scope).calls.archived)
    return Kind(True, question == ".done", question != "ended") if scope.bans else _SURE


def _answer(call: Call, pattern: Term) -> Terms:
    return *copied((call.seen_by(pattern),)), call.time


def _answers(scope: Scope, question: Term, pattern: Term) -> Iterator[Terms]:
    """A call that has ended never changes. So a rule that has proved its point by one need hear of no others."""
    asked = Asked(state_of(scope), pattern, _kind(scope, question), scope)
    for call in asked:
        if call.is_open or not isinstance(scope, Judge):
            asked.note()
        yield _answer(call, pattern)
    asked.note()


@internal(".done")
def _done(scope: Scope, pattern: Term | None = None, time: Term | None = None) -> Answers:
    """With no arguments this is Jason's `.done`, a step that ends a goal."""
    if pattern is None and not isinstance(scope, View) and machine(scope).stepping:
        return desires.done(scope)
    if pattern is None or time is None:
        raise Failure("wrong_arguments", "`.done` takes an action and a time; or nothing, as a step")
    return _answers(scope, ".done", pattern)


@internal(".succeeded")
def _succeeded(scope: Scope, pattern: Term, time: Term) -> Answers:
    return _answers(scope, ".succeeded", pattern)


@internal(CALL_OF)
def _call_of(scope: Scope, question: Term, id: Term, pattern: Term, time: Term) -> Iterator[Terms]:
    """`.done` or `.succeeded` with the call's id, as `norms.occasions` writes them. A given id is read directly."""
    state, kind = state_of(scope), _kind(scope, question)
    if isinstance(id, Var):
        calls: Iterable[Call] = Asked(state, pattern, kind, scope)
    else:
        call = state.calls.get(id) if isinstance(id, int) else None
        if call is None or not (call.counts and is_named(state, name_of(pattern), call.deed.name)):
            return
        calls = [call] * (kind.has_running if call.is_open else kind.has_failed or call.state is CallState.SUCCEEDED)
    for call in calls:
        if call.is_open:
            scope.note(state.calls.topic, (1, 3), (ANY_CALL, call.id))
        yield question, call.id if call.last_norm else OLD, *_answer(call, pattern)


@internal(".total", "volatile")
def _total(scope: Scope, quantity: Term, pattern: Term, period: Term, total: Term) -> Answers:
    state, length = state_of(scope), float("inf") if period == "ever" else duration(period)
    if unit_of(period) in MONTHS:
        length = (now := state.now()) - later(now, period, state.zone, -1)
    if isinstance(scope, Judge):
        found = scope.either(
            *(Asked(state, pattern, kind, scope, quantity).total(length) for kind in (_POSSIBLE, _SURE))
        )
    else:
        found = Asked(state, pattern, Kind(), scope, quantity).total(length)
    return [(quantity, pattern, period, numeral(found))]
