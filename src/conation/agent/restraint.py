"""Restraints in a running agent. They make look-ahead and selection prefer the plans that keep to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from conation.agent.wishes import Wish
from conation.execution.gate import Check
from conation.language.quantities import Exact
from conation.language.syntax import name_of
from conation.logic.scope import View
from conation.logic.terms import Struct, Term, complement
from conation.motives.regions import Focus
from conation.state.deeds import Deed
from conation.state.goals import Restraint

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class Restraints(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.table = cycle.state.restraints
        self.names = {name_of(complement(row.term)) for row in self.table}

    def _replaced(self, focus: Focus) -> list[Restraint]:
        """Those that a deliberation decides afresh."""
        keys: list[Term] = [Struct("[region]")]
        for number, atoms in focus.items():
            keys += [Struct("[region]", (number,))] if atoms is None else map(complement, atoms)
        return list({row.id: row for key in keys for row in self.table.group(key)}.values())

    def given(self, wanted: Collection[Term], focus: Focus) -> Callable[[Term], bool]:
        """Whether a literal would be a restraint, if these were those of the regions."""
        replaced = {row.term for row in self._replaced(focus)}
        return lambda term: term in wanted or (self.table.has(term) and term not in replaced)

    def hold(self, wanted: Mapping[Term, Wish], focus: Focus) -> bool:
        """Make these the restraints of the regions. Says whether that is a change."""
        gone = [row for row in self._replaced(focus) if row.term not in wanted]
        new = [wish for term, wish in wanted.items() if not self.table.has(term)]
        if new and self not in self.cycle.mind.gate.checks:
            self.cycle.mind.gate.install(self)
        for row in gone:
            self.table.delete(row.id)
        for wish in new:
            self.table.put(Restraint(self.table.next_id(), wish.term, wish.rule.text, wish.region))
            sentence = f"Will keep from {complement(wish.term)}, because of `{wish.rule.text}`."
            self.cycle.note_once("restraint", sentence, wish.term)
        if not self.names.issuperset(names := [name_of(complement(wish.term)) for wish in new]):
            self.names.update(names)
            self.cycle.mind.gate.changed()
        return bool(gone or new)

    def judged(self) -> Iterable[str]:
        return self.names

    def weight(self, deed: Deed, view: View) -> Exact:
        """A way that goes against a restraint is looked at again when that ends."""
        if deed.kind in ("plan", "action") or not self.table.has(opposite := complement(deed.term)):
            return 0
        view.note(self.table.topic, (0,), (opposite,))
        return -1

    def has_preferences(self) -> bool:
        return bool(self.table.rows)
