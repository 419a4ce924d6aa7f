"""Decorators that register Python functions as internal actions."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from conation.execution.intentions import Intention
from conation.logic.builtins import BUILTINS, Answers, Builtin, Kind
from conation.logic.scope import Scope

if TYPE_CHECKING:
    from conation.execution.mind import Mind

F = TypeVar("F", bound=Callable[..., Answers])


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


def mind(scope: Scope) -> Mind:
    return cast("Mind", scope.host)


def running(scope: Scope) -> Intention:
    """The intention whose step this is."""
    it = mind(scope).current
    assert it is not None
    return it
