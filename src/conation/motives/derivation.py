"""One run of the rules under one ranking, in near-linear time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from conation.motives.rules import GroundRule, is_applicable, is_contradicted, satisfies


class Derivation:
    """Fires the first applicable rule until none applies. A rule is looked at again only when an atom
    that it mentions has been decided.
    """

    def __init__(self, ranking: Sequence[GroundRule], literals: Iterable[int]) -> None:
        self.ranking = ranking
        self.literals = set(literals)
        self.fired: list[GroundRule] = []
        self._added: list[int] = []
        self._needing: dict[int, list[int]] = {}
        self._heading: dict[int, list[GroundRule]] = {}
        for rank, rule in enumerate(ranking):
            for literal in rule.needs:
                self._needing.setdefault(abs(literal), []).append(rank)
            for literal in rule.head if rule.is_belief else ():
                self._heading.setdefault(literal, []).append(rule)

    def run(self) -> list[GroundRule]:
        """The paper's Figure 1."""
        self._saturate(list(range(len(self.ranking))), beliefs_only=False)
        return self.fired

    def run_guarded(self) -> list[GroundRule]:
        """The same with no wishful thinking. Belief rules must come first in the ranking."""
        self._saturate([rank for rank, rule in enumerate(self.ranking) if rule.is_belief], beliefs_only=True)
        queue = [rank for rank, rule in enumerate(self.ranking) if not rule.is_belief]
        passed_over: dict[int, list[int]] = {}
        while queue:
            rank = heappop(queue)
            if not is_applicable(self.literals, self.ranking[rank]):
                continue
            mark, looked_at = len(self._added), set[int]()
            if self.attempt(self.ranking[rank], looked_at):
                for atom in looked_at:
                    passed_over.setdefault(atom, []).append(rank)
            for atom in map(abs, self._added[mark:]):
                for other in {*self._needing.get(atom, ()), *passed_over.pop(atom, ())}:
                    if not self.ranking[other].is_belief:
                        heappush(queue, other)
        return self.fired

    def attempt(self, motive: GroundRule, looked_at: set[int], keep: bool = True) -> GroundRule | None:
        """Fire a motive and the belief rules after it. If that is wishful, take it all back and give the
        belief rule that shows it. `looked_at` gets the atoms on which that verdict rests.
        """
        literals, marks = self.literals, (len(self._added), len(self.fired))
        queue: list[int] = []
        self._fire(motive, queue, beliefs_only=True)
        wished = self._added[marks[0] :]
        self._saturate(queue, beliefs_only=True)
        new = self._added[marks[0] :]
        touched = {self.ranking[rank] for literal in new for rank in self._needing.get(abs(literal), ())}
        touched.update(rule for literal in wished for rule in self._heading.get(-literal, ()))
        suspects = [r for r in touched if r.is_belief and is_contradicted(literals, r) and satisfies(literals, r)]
        witness = None
        if suspects:
            literals.difference_update(new[len(wished) :])
            suspects = [rule for rule in suspects if is_contradicted(literals, rule)]
            literals.difference_update(wished)
            guilty = [r for r in suspects if not (is_contradicted(literals, r) and satisfies(literals, r))]
            witness = min(guilty, key=hash, default=None)
            literals.update(new)
        if witness or not keep:
            literals.difference_update(new)
            del self._added[marks[0] :], self.fired[marks[1] :]
            looked_at.update(abs(n) for rule in (motive, *touched) for n in rule.head + rule.needs)
        return witness

    def _fire(self, rule: GroundRule, queue: list[int], beliefs_only: bool) -> None:
        self.fired.append(rule)
        for literal in rule.head:
            if literal not in self.literals:
                self.literals.add(literal)
                self._added.append(literal)
                for rank in self._needing.get(abs(literal), ()):
                    if not beliefs_only or self.ranking[rank].is_belief:
                        heappush(queue, rank)

    def _saturate(self, queue: list[int], beliefs_only: bool) -> None:
        while queue:
            rule = self.ranking[heappop(queue)]
            if is_applicable(self.literals, rule):
                self._fire(rule, queue, beliefs_only)
