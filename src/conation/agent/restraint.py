"""Restraints in a running agent. They make look-ahead and selection prefer the plans that keep to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from conation.execution.gate import Check
from conation.language.syntax import name_of
from conation.logic.scope import View
from conation.logic.terms import Term, complement
from conation.state.deeds import Deed
from conation.state.goals import Restraint

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class Restraints(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.table = cycle.state.restraints
        cycle.mind.gate.install(self)

    def hold(self, wanted: Mapping[Term, str]) -> bool:
        """Hold these, each for its reason, and no others. Says whether that is a change."""
        gone = [row for row in self.table if row.term not in wanted]
        new = [term for term in wanted if not self.table.has(term)]
        for row in gone:
            self.table.delete(row.id)
        for term in new:
            self.table.put(Restraint(self.table.next_id(), term))
            self.cycle.note_once("restraint", f"Will keep from {complement(term)}, because of `{wanted[term]}`.", term)
        if gone or new:
            self.cycle.mind.gate.changed()
        return bool(gone or new)

    def judged(self) -> Iterable[str]:
        return (name_of(complement(row.term)) for row in self.table)

    def weight(self, deed: Deed, view: View) -> Fraction:
        return Fraction(-(deed.kind not in ("plan", "action") and self.table.has(complement(deed.term))))

    def has_preferences(self) -> bool:
        return bool(self.table.rows)
