"""Internal actions and arithmetic functions that users write in Python. They belong to the whole process.

>>> import conation
>>> @conation.function("text.vowels")
... def vowels(word):
...     return sum(letter in "aeiou" for letter in word)
>>> conation.Agent("").query("N = text.vowels(agent) * 10")
[{'N': 20}]
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from conation.actions.action import Action
from conation.actions.deeds import Deed
from conation.execution.stdlib.register import machine
from conation.judging.judge import Judge
from conation.logic.arithmetic import FUNCTIONS
from conation.logic.builtins import BUILTINS, Builtin
from conation.logic.errors import ConationError
from conation.logic.scope import VOLATILE, Scope
from conation.logic.terms import Term, Terms, Var, literal
from conation.logic.values import to_term

F = TypeVar("F", bound=Callable[..., Any])

_MOST_ARGUMENTS = 100
_END = object()
_own: set[str] = set()

IS_PURE: ContextVar[bool | None] = ContextVar("is_pure", default=None)
"""Inside the user's Python that a step or a condition has called, whether it must change nothing; else None."""


def _claimed(name: str, body: Callable[..., Any], returns: bool) -> tuple[Action, range]:
    if not re.fullmatch(r"(\.?[a-z]\w*)?(\.\w+)+", name):
        raise ConationError(f"`{name}` must have a dot in it, as `lib.{name}` has")
    if name not in _own and (name in BUILTINS or any(name == known for known, _ in FUNCTIONS)):
        raise ConationError(f"`{name}` is part of the language, and cannot be replaced")
    if inspect.iscoroutinefunction(body):
        raise ConationError(f"`{name}` cannot be async, since a condition cannot wait; make it an action")
    _own.add(name)
    action = Action(body, name=name, returns=returns)
    accepted = [arity for arity in range(_MOST_ARGUMENTS) if action.accepts(arity)]
    return action, range(accepted[0], accepted[-1] + 1)


def _results(action: Action, args: Terms, is_pure: bool) -> Iterator[object]:
    values = action.values(action.given(args))
    try:
        result = _calling(is_pure, action.apply, values)
        if not inspect.isgenerator(result):
            yield result
        while inspect.isgenerator(result) and (one := _calling(is_pure, next, result, _END)) is not _END:
            yield one
    except Exception as error:
        raise action.failure(Deed("action", literal(action.name, args)), error) from error


def _calling(is_pure: bool, work: Callable[..., Any], *args: Any) -> Any:
    token = IS_PURE.set(bool(is_pure or IS_PURE.get()))
    try:
        return work(*args)
    finally:
        IS_PURE.reset(token)


def _takes_none(scope: Scope, wanted: Term) -> bool:
    """Whether a result of None is `null`. In a rule it is no answer to `_`, nor to a variable where that allows."""
    if not isinstance(scope, Judge) or type(wanted) is not Var:
        return True
    return scope.bans and not (type(written := scope.written[-1]) is Var and written.name == "_")


def internal_action(name: str, *, returns: bool = False, pure: bool = False) -> Callable[[F], F]:
    """Register an internal action, such as `geo.distance`, before loading the programs that call it.

    It fails if it returns False. With `returns`, its result is unified with one more argument, and a
    generator gives one solution for each value. Only a `pure` one, which changes nothing,
    can be called by look-ahead and by the conditions of norms and motives. That is a test,
    so it also fails on None and whatever else Python takes as false. A rule that asks
    whether one with `returns` has an answer takes None for none.
    """

    def register(body: F) -> F:
        action, arities = _claimed(name, body, returns)

        def answer(scope: Scope, *args: Term) -> Iterator[Terms]:
            if pure:
                scope.note(VOLATILE)
            else:
                machine(scope).host.flush()
            takes_none = returns and _takes_none(scope, args[-1])
            for result in _results(action, args, pure):
                if not returns:
                    if result if pure else result is not False:
                        yield args
                elif result is not None or takes_none:
                    yield (*args[:-1], to_term(result))

        BUILTINS[name] = Builtin(name, answer, arities, "query" if pure else "effect")
        return body

    return register


def function(name: str) -> Callable[[F], F]:
    """Register an arithmetic function, such as `geo.distance(A, B)`. It must have no side effects."""

    def register(body: F) -> F:
        action, arities = _claimed(name, body, returns=False)

        def answer(scope: Scope, *args: Term) -> Term:
            scope.note(VOLATILE)
            return to_term(next(_results(action, args, True)))

        FUNCTIONS.update({(name, arity): answer for arity in arities})
        return body

    return register
