"""What `Agent` and `Connection` share: a way to give a command, and a way to look."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

from conation.runtime.commands import Command
from conation.scheduling.handle import Handle

T = TypeVar("T")
Attendance: TypeAlias = Literal["present", "behind", "absent"]
"""Whether whoever runs an agent has taken in all that it was given, has not yet, or is known not to be there."""


class Door:
    __slots__ = ("_handle",)
    _handle: Handle

    def _current(self) -> Handle:
        """The agent as it is now."""
        return self._handle

    def _give(self, command: Command) -> Any:
        return self._handle.change(command.apply)

    def _attendance(self, is_fresh: bool) -> Attendance:
        return "present"

    def _look(self, work: Callable[..., T], *args: Any) -> T:
        return self._current().look(work, *args)

    @property
    def name(self) -> str:
        """What other agents know it by."""
        return self._handle.runtime.state.name


def handle_of(agent: Door) -> Handle:
    """Return an agent's handle. This is for conation's own packages, as `give` is."""
    return agent._current()  # noqa: SLF001


def attendance(agent: Door, is_fresh: bool = False) -> Attendance:
    """Return how an agent's runner stands. With `is_fresh`, the next look shows all that this has taken in."""
    return agent._attendance(is_fresh)  # noqa: SLF001


def give(agent: Door, command: Command) -> Any:
    """Give an agent a command, and return its result."""
    return agent._give(command)  # noqa: SLF001
