"""What the parts of `Agent` share."""

from __future__ import annotations

from conation.agent.cycle import Cycle
from conation.agent.inputs import Input, read_literal
from conation.agent.lock import LOCK
from conation.logic.terms import Struct, Term


class Front:
    __slots__ = ("_cycle",)
    _cycle: Cycle

    @property
    def name(self) -> str:
        """What other agents know it by."""
        return self._cycle.name

    def _input(self) -> Input:
        return Input(self._cycle, is_change=True)

    def _look(self) -> Input:
        return Input(self._cycle, is_change=False)

    def _term(self, text: str | Struct, values: dict[str, object]) -> Term:
        with LOCK:
            return read_literal(text, values, self._cycle.mind.scope)
