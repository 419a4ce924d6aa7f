"""`@conation.action`, for files of actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])


@overload
def action(function: F, /, **options: Any) -> F: ...
@overload
def action(**options: Any) -> Callable[[F], F]: ...
def action(function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
    """Mark a function in an `--actions` file as an action of every agent. The options are `Agent.action`'s."""

    def mark(function: F) -> F:
        function.action_options = options  # type: ignore[attr-defined]
        return function

    return mark if function is None else mark(function)


def marked(owner: object) -> list[tuple[Callable[..., Any], dict[str, Any]]]:
    """The marked methods of a class or an object, each with its options."""
    kind = owner if isinstance(owner, type) else type(owner)
    names = [name for name in dir(kind) if isinstance(getattr(getattr(kind, name, None), "action_options", None), dict)]
    return [(method := getattr(owner, name), method.action_options) for name in names]
