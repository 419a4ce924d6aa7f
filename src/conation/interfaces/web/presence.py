"""Whether an agent is running, and whether an input has taken effect."""

from __future__ import annotations

import time
from collections.abc import Callable

from conation import Agent
from conation.api.door import attendance, handle_of

PATIENCE = 3
"""After so many seconds, an agent that has not taken up its work is said not to be running."""
_POLL = 0.02


class Presence:
    def __init__(self) -> None:
        self._behind: dict[str, tuple[float, float]] = {}
        """By agent, when it was first and last seen to be behind."""

    def of(self, agent: Agent) -> bool:
        """Return whether an agent is running, as far as can be told."""
        standing, now = attendance(agent), time.monotonic()
        first, last = self._behind.pop(agent.name, (now, now))
        if standing != "behind":
            return standing == "present"
        self._behind[agent.name] = (first := first if now - last < 5 * PATIENCE else now), now
        return now - first < PATIENCE


def waited_for(test: Callable[[], object], seconds: float = PATIENCE) -> bool:
    """Return whether a test passes within so long."""
    end = time.monotonic() + seconds
    while not (has_passed := bool(test())) and time.monotonic() < end:
        time.sleep(_POLL)
    return has_passed


def has_taken_in(agent: Agent) -> bool:
    """Wait a little for an agent's runner to take in all that it has been given, and return whether it has."""
    waited_for(lambda: attendance(agent) != "behind")
    if attendance(agent, is_fresh=True) != "present":
        return False
    waited_for(lambda: handle_of(agent).look(lambda runtime: runtime.state.is_fork or not runtime.interpreter.stale), 1)
    return True
