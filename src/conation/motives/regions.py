"""A program's rules, in regions that can never bear on each other, so that a change needs only its own."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from conation.language.syntax import Attitude, Motive
from conation.language.triggers import Changes
from conation.logic.arithmetic import is_calculated
from conation.logic.beliefs import Table
from conation.logic.groups import components
from conation.logic.terms import Term, atom_of, is_ground, predicate, subterms
from conation.motives.families import Family, is_simple
from conation.motives.grounding import literals_in

Focus: TypeAlias = Mapping[int, Collection[Term] | None]
"""The regions that are taken in. Of a family, only the rules about these atoms may be."""


class Regions:
    """Two rules share a region if one's head may be about the same atom as the other's head or condition."""

    def __init__(self, motives: Sequence[Motive]) -> None:
        mentioned = {m: [atom_of(literal) for literal in (*m.head, *literals_in(m.condition))] for m in motives}
        varying = (
            a for atoms in mentioned.values() for a in atoms if not is_ground(a) or any(map(is_calculated, subterms(a)))
        )
        self._varying = set(map(predicate, varying))
        heads = {self._key(literal) for motive in motives for literal in motive.head}
        self.rules = components(motives, lambda m: [key for key in map(self._key, mentioned[m]) if key in heads])
        self.standings = {(motive.attitude, motive.priority) for motive in motives}
        self.has_beliefs = any(motive.attitude is Attitude.BELIEF for motive in motives)
        self._mentioning: dict[Term, dict[int, None]] = {}
        for number, region in enumerate(self.rules):
            for atom in (atom for motive in region for atom in mentioned[motive]):
                self._mentioning.setdefault(self._key(atom), {})[number] = None

    @cached_property
    def families(self) -> dict[int, Family]:
        """The regions that are families."""
        varying = {number for key, numbers in self._mentioning.items() if key in self._varying for number in numbers}
        return {number: Family(self.rules[number]) for number in varying if all(map(is_simple, self.rules[number]))}

    def focus(
        self, stale: Mapping[int, Changes | None], literals: Iterable[Term], tables: Mapping[str, Table]
    ) -> Focus:
        """What must be taken in after these changes to regions, with these literals in play."""
        asked: dict[int, list[Term]] = {number: [] for number in stale}
        for literal in literals if self.rules else ():
            for number in self._mentioning.get(self._key(literal), ()):
                asked.setdefault(number, []).append(atom_of(literal))
        return {
            number: family.atoms(stale.get(number, ()), asked[number], tables)
            if (family := self.families.get(number))
            else None
            for number in sorted(asked)
        }

    def _key(self, literal: Term) -> Term:
        atom = atom_of(literal)
        return predicate(atom) if predicate(atom) in self._varying else atom

    def mentioning(self, literals: Iterable[Term]) -> list[int]:
        """The regions with a rule that may be about one of these, in order."""
        keys = map(self._key, literals) if self.rules else ()
        return sorted({number for key in keys for number in self._mentioning.get(key, ())})
