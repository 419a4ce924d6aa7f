"""A family is a region like `desire reply(M) when mail(M)`, whose instances meet only if they are about one atom."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from conation.language.syntax import Motive
from conation.language.triggers import Changes, Triggers
from conation.logic.arithmetic import is_calculated
from conation.logic.beliefs import Table
from conation.logic.terms import (
    TRUE,
    Term,
    atom_of,
    complement,
    conjunction,
    is_ground,
    literal,
    predicate,
    substitute,
    subterms,
)


def is_simple(motive: Motive) -> bool:
    """Whether it has no `if`, and one head, whose variables its `when` looks up."""
    is_single = motive.condition == TRUE and len(motive.head) == 1
    has_sums = any(map(is_calculated, subterms(*motive.head)))
    return is_single and not has_sums and Triggers(motive.when).looked_up.issuperset(motive.needed)


class Family:
    def __init__(self, motives: Sequence[Motive]) -> None:
        self._rules = [(atom_of(motive.head[0]), Triggers(motive.when)) for motive in motives]
        heads = [term for head, _ in self._rules for term in (head, complement(head))]
        self._heads = {predicate(head) for head in heads}
        self._all = Triggers(conjunction(*heads, *(motive.when for motive in motives)))
        self.predicates = list(self._all.literals)

    def is_direct(self, tables: Mapping[str, Table]) -> bool:
        """Whether it reads nothing but the facts of its predicates."""
        return self._all.are_direct(tables)

    def atoms(
        self, changes: Changes | None, asked: Sequence[Term], tables: Mapping[str, Table]
    ) -> Collection[Term] | None:
        """The atoms that some changes may bear on, newest first, and those asked for. None if that cannot be told."""
        if changes is None or not self.is_direct(tables):
            return None
        found: list[Term] = []
        for key, row in reversed(list(changes)):
            if key not in self._all.literals:
                return None
            found += [atom_of(literal(key.rpartition("/")[0], row))] if key in self._heads else []
            found += [substitute(head, seed) for head, when in self._rules for seed in when.seeds([(key, row)])]
        return dict.fromkeys([*found, *asked]) if all(map(is_ground, [*found, *asked])) else None
