"""The answers of recursive rules, worked out until no new one comes, so that a cycle in the facts does no harm."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from conation.judging.budget import STEPS_PER_GOAL, Budget
from conation.logic.terms import Struct, Term, copied, is_ground, substitute, variables


@dataclass(eq=False, slots=True)
class Answers:
    """Those of one goal."""

    goal: Term
    found: list[Term] = field(default_factory=list)
    known: set[Term] = field(default_factory=set)
    readers: dict[Answers, None] = field(default_factory=dict)
    """The goals whose proofs use them."""
    is_cyclic: bool = False
    """Whether its proofs may go round, so that they cannot be counted."""
    doubt: str = ""
    """Why some may be missing."""


def variant(term: Term) -> Term:
    """Return a term that is equal for all that differ only in the names of their variables."""
    if is_ground(term):
        return term
    return substitute(term, {var: Struct("[var]", (number,)) for number, var in enumerate(variables(term))})


class Fixpoint:
    """The goals that one recursive call leads to. `complete` has those of earlier calls, and gets these."""

    def __init__(self, complete: dict[Hashable, Answers], budget: Budget) -> None:
        self._complete, self._budget = complete, budget
        self._open: dict[Hashable, Answers] = {}
        self._agenda: dict[Answers, None] = {}
        self._reader: Answers | None = None

    def answers(self, goal: Term) -> Answers:
        """Return a goal's answers so far. Whoever is being proved is proved again if there come to be more."""
        self._budget.weigh(goal)
        if (table := self._complete.get(key := variant(goal))) is not None:
            return table
        if (table := self._open.get(key)) is None:
            table = self._open[key] = Answers(copied((goal,))[0])
            self._agenda[table] = None
        if self._reader is not None:
            table.readers[self._reader] = None
        return table

    def finish(self, prove: Callable[[Answers], Iterable[Term]]) -> None:
        """Find every answer. `prove` gives those that follow from a goal's rules and the answers so far."""
        while self._agenda:
            table = self._reader = self._agenda.popitem()[0]
            self._budget.spend(STEPS_PER_GOAL)
            for answer in prove(table):
                self._budget.weigh(answer)
                if (key := variant(answer)) not in table.known:
                    table.known.add(key)
                    table.found.append(answer)
                    self._budget.spend(len(table.readers) / 20)
                    self._agenda.update(table.readers)
        tables = self._open.values()
        is_cyclic, doubt = _has_cycle(tables), next((table.doubt for table in tables if table.doubt), "")
        for table in tables:
            table.is_cyclic, table.doubt = is_cyclic, doubt
        self._complete.update(self._open)


def _has_cycle(tables: Iterable[Answers]) -> bool:
    try:
        TopologicalSorter({table: table.readers for table in tables}).prepare()
    except CycleError:
        return True
    return False
