"""Restraints in a running agent. They make look-ahead and selection prefer the plans that keep to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from conation.deliberation.motives import Wish
from conation.logic.terms import Struct, Term, complement
from conation.motives.regions import Focus
from conation.policy.gate import Gate
from conation.state.goals import Restraint


class Restraints:
    def __init__(self, gate: Gate) -> None:
        self.gate, self.state, self.table = gate, gate.state, gate.state.restraints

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
        for row in gone:
            self.table.delete(row.id)
        for wish in new:
            self.table.put(Restraint(self.table.next_id(), wish.term, wish.rule.text, wish.region))
            sentence = f"Will keep from {self.state.words(complement(wish.term))}, because of `{wish.rule.text}`."
            self.state.note_once("restraint", sentence, wish.term)
        self.gate.restrain(wish.term for wish in new)
        return bool(gone or new)
