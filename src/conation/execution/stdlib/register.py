"""Decorators that register Python functions as internal actions."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from conation.actions.deeds import shortened
from conation.execution.intentions import Intention
from conation.execution.machine import Machine
from conation.judging.judge import Judge
from conation.logic.arithmetic import FUNCTIONS, number
from conation.logic.builtins import BUILTINS, Answers, Builtin, Kind
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.spelling import spell
from conation.logic.terms import SELF, Term
from conation.logic.values import to_python
from conation.state.state import State

F = TypeVar("F", bound=Callable[..., Answers])
G = TypeVar("G", bound=Callable[..., Term])


def arities(function: Any, skipped: int = 0) -> range:
    """How many arguments a function takes, after the first few."""
    code = function.__code__
    most = code.co_argcount - skipped
    has_varargs = code.co_flags & 4
    return range(most - len(function.__defaults__ or ()), sys.maxsize if has_varargs else most + 1)


def internal(name: str, kind: Kind = "query", **options: Any) -> Callable[[F], F]:
    """Register a function of a scope and the arguments. It gives a bool, or the tuples that it answers with."""

    def register(function: F) -> F:
        BUILTINS[name] = Builtin(name, function, arities(function, 1), kind, **options)
        return function

    return register


def machine(scope: Scope) -> Machine:
    return cast("Machine", scope.host)


def state_of(scope: Scope) -> State:
    """Return the state that a query is about. An audit has one too, though it has no interpreter."""
    return machine(scope).state


def running(scope: Scope) -> Intention:
    """The intention whose step this is."""
    it = machine(scope).current
    assert it is not None
    return it


def issuer(scope: Scope) -> str:
    """Whose plan takes this step."""
    top = running(scope).top
    return SELF if top is None else top.code.plan.issuer


def own_plans_only(scope: Scope, name: str) -> None:
    """A plan that came from another agent does not get this agent's authority."""
    if not machine(scope).stepping:
        raise Failure("forbidden", f"{name} can only be a step of a plan")
    if (source := issuer(scope)) != SELF:
        raise Failure("forbidden", f"a plan from {source} cannot use {name}")


def function(name: str, *counts: int) -> Callable[[G], G]:
    """Register an arithmetic function of a scope and so many arguments."""

    def register(body: G) -> G:
        FUNCTIONS.update({(name, count): body for count in counts})
        return body

    return register


def string(term: Term) -> str:
    if not isinstance(term, str):
        raise Failure("wrong_arguments", f"{spell(term)} is not a string")
    return str(term)


def text_of(term: Term) -> str:
    """Return a string or a name, for a test of text. `null`, `true` and `false` are not text."""
    if not isinstance(to_python(term) if isinstance(term, str) else term, str):
        raise Failure("wrong_arguments", f"{shortened(spell(term))} is not text")
    return str(term)


def bans(scope: Scope) -> bool:
    """Whether more is refused if the internal action in hand holds."""
    return isinstance(scope, Judge) and scope.bans


def whole(term: Term) -> int:
    return int(number(term))
