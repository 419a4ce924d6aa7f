"""Asking about the calls that have been made.

To a ban, every call that may have happened counts, under any spelling. To what allows, only one that has succeeded in
the same conversation.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

from conation.execution.stdlib import desires
from conation.execution.stdlib.register import internal, machine, state_of
from conation.judging.judge import Judge
from conation.language.quantities import MONTHS, duration, later, unit_of
from conation.language.survey import CALL_OF
from conation.language.syntax import IN_CONVERSATION, name_of
from conation.logic.builtins import Answers
from conation.logic.decimals import numeral
from conation.logic.errors import Failure
from conation.logic.scope import Scope, View
from conation.logic.terms import Struct, Term, Terms, Var, annotated, copied, is_literal
from conation.norms.occasions import OLD
from conation.state.calls import ANY_CALL, Call, CallState, asks_conversation
from conation.state.history import Asked, Kind, is_named

_SURE = Kind(is_loose=False, has_failed=False, has_running=False)
_POSSIBLE = Kind(is_loose=True)


def _kind(scope: Scope, question: Term) -> Kind:
    """`.succeeded` in a ban counts a call that still may, unless a norm is waiting for that call's end."""
    if not isinstance(scope, Judge):
        return Kind() if question == ".done" else _SURE
    scope.budget.allow(Asked, len(state_of(scope).calls.ended) + state_of(scope).calls.archived)
    return Kind(True, question == ".done", question != "ended") if scope.bans else _SURE


def _conversation_of(scope: Scope, pattern: Term) -> str | None:
    """The only one whose calls count, if it is not every one."""
    is_own = isinstance(scope, Judge) and not scope.bans and not asks_conversation(pattern)
    return cast(Judge, scope).conversation if is_own else None


def _asked(scope: Scope, pattern: Term, kind: Kind, conversation: str | None) -> tuple[Asked, Iterable[Call]]:
    is_filed = conversation is not None and is_literal(pattern)
    wanted = annotated(pattern, (Struct(IN_CONVERSATION, (conversation or "",)),)) if is_filed else pattern
    asked = Asked(state_of(scope), wanted, kind, scope)
    return asked, (call for call in asked if conversation in (None, call.conversation))


def _answer(scope: Scope, call: Call, pattern: Term) -> Terms:
    if isinstance(scope, Judge):
        scope.hear(call)
    return *copied((call.seen_by(pattern),)), call.time


def _answers(scope: Scope, question: Term, pattern: Term) -> Iterator[Terms]:
    """A call that has ended never changes. So a rule that has proved its point by one need hear of no others."""
    asked, calls = _asked(scope, pattern, _kind(scope, question), _conversation_of(scope, pattern))
    for call in calls:
        if call.is_open or not isinstance(scope, Judge):
            asked.note()
        yield _answer(scope, call, pattern)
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
    """`.done` or `.succeeded` with the call's id, as `norms.occasions` writes them. A given id is read directly.

    A permission with a deadline begins for a call of any conversation, and then holds only in that one.
    """
    state, kind = state_of(scope), _kind(scope, question)
    conversation = None if isinstance(scope, Judge) and scope.is_timed else _conversation_of(scope, pattern)
    if isinstance(id, Var):
        calls = _asked(scope, pattern, kind, conversation)[1]
    else:
        call = state.calls.get(id) if isinstance(id, int) else None
        if call is None or not (call.counts and is_named(state, name_of(pattern), call.deed.name)):
            return
        if conversation not in (None, call.conversation):
            return
        calls = [call] * (kind.has_running if call.is_open else kind.has_failed or call.state is CallState.SUCCEEDED)
    for call in calls:
        if call.is_open:
            scope.note(state.calls.topic, (1, 3), (ANY_CALL, call.id))
        yield question, call.id if call.last_norm else OLD, *_answer(scope, call, pattern)


@internal(".conversation", "volatile")
def _conversation(scope: Scope, name: Term) -> Answers:
    return [(scope.conversation if isinstance(scope, View) else "",)]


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
