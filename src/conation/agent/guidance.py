"""The advice that a running agent has been given, and its place in the gate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from conation.agent.readiness import check_history, check_pattern
from conation.commitment import advice
from conation.execution.gate import Check
from conation.language.quantities import Exact
from conation.language.survey import history_asked
from conation.language.syntax import Advice, name_of
from conation.logic.errors import ConationError
from conation.logic.scope import View
from conation.logic.terms import SELF, Struct
from conation.norms.enactment import rank
from conation.state.deeds import Deed, Objection
from conation.state.log import DELIBERATION
from conation.state.norms import Given

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class Guidance(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.given = cycle.state.advice
        cycle.mind.gate.install(self)

    def give(self, pieces: Sequence[Advice], issuer: str, quietly: bool = False) -> None:
        """Take advice, each piece in place of any of the same name from no higher a source."""
        standing = rank(issuer, self.cycle.program.authorities) or 0
        replaced = [old for piece in pieces if (old := self.given.find(Struct("named", (piece.name,))))]
        if higher := [old for old in replaced if old.rank < standing]:
            raise ConationError(f"advice {higher[0].advice.name} comes from a higher authority than {issuer}")
        for piece in pieces:
            action = self.cycle.actions.get(name_of(piece.pattern)) if piece.move == "do" else None
            check_pattern(piece.place, piece.pattern, action, self.cycle.program)
        check_history(pieces, self.cycle.actions, self.cycle.program)
        for old in replaced:
            self.given.delete(old.id)
        for piece in pieces:
            self.given.put(Given(self.given.next_id(), piece, issuer, standing))
            if not quietly:
                source = "its user" if issuer == SELF else issuer
                self.cycle.note("advised", f"Takes `{' '.join(piece.text.split())}` from {source}.", piece.name)
        if asked := list(history_asked(pieces)):
            self.cycle.history.keep(asked)
        self._changed()

    def withdraw(self, name: str) -> bool:
        """Says whether there was advice of that name."""
        if old := self.given.find(Struct("named", (name,))):
            self.given.delete(old.id)
            self.cycle.note("advised", f"Advice {name} is withdrawn.", name)
            self._changed()
        return old is not None

    def _changed(self) -> None:
        self.cycle.mind.gate.changed()
        if self.cycle.state.has("goals"):
            self.cycle.state.log.touch(DELIBERATION)

    def _on_execution(self) -> list[Advice]:
        return [given.advice for given in self.given if given.advice.move in ("use", "do")]

    def judged(self) -> Iterable[str]:
        return (name_of(piece.pattern) for piece in self._on_execution())

    def objections(self, deed: Deed, view: View) -> Iterable[Objection]:
        return advice.objections(self.cycle.state, deed, view)

    def weight(self, deed: Deed, view: View) -> Exact:
        return sum(map(advice.signed, advice.on_deed(self.cycle.state, deed, view, ("avoid", "prefer"))), 0)

    def has_preferences(self) -> bool:
        return any(map(advice.signed, self._on_execution()))
