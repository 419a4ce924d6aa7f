"""The `worse` order on consequences, and the order that it gives to sets of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from conation.language.syntax import Worse
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import Bindings, Term, Var, substitute
from conation.logic.unification import match

_MAX_CHAIN = 1000


class WorseOrder:
    """The transitive closure of the `worse` statements whose conditions hold."""

    def __init__(self, statements: Sequence[Worse], view: View) -> None:
        self.statements = statements
        self.view = view
        self._leads = cache(self._search)

    def is_worse(self, a: Term, b: Term) -> bool:
        """A cycle counts as a tie."""
        return self._leads(a, b) and not self._leads(b, a)

    def _search(self, start: Term, goal: Term) -> bool:
        reached, seen = [start], {str(start)}
        for term in reached:
            for statement in self.statements:
                if (bindings := match(statement.worse, term)) is None:
                    continue
                direct = match(statement.better, goal, bindings)
                if direct is not None and self._solutions(statement, direct):
                    return True
                for solution in self._solutions(statement, bindings):
                    better = substitute(statement.better, solution)
                    if str(better) not in seen and len(seen) < _MAX_CHAIN:
                        seen.add(str(better))
                        reached.append(better)
        return False

    def _solutions(self, statement: Worse, bindings: Bindings) -> list[dict[Var, Term]]:
        try:
            return self.view.solutions(statement.when, bindings, _MAX_CHAIN)
        except Failure:
            return []

    def looks_worse(self, p: Collection[Term], q: Collection[Term]) -> tuple[Term, Term] | None:
        """A consequence of P that is worse than one of Q and better than none, once shared ones cancel."""
        own, other = [a for a in p if a not in q], [b for b in q if b not in p]
        for a in own:
            if not any(self.is_worse(b, a) for b in other):
                for b in other:
                    if self.is_worse(a, b):
                        return a, b
        return None

    def worse(self, p: Collection[Term], q: Collection[Term]) -> tuple[Term, Term] | None:
        """The comparison that makes P worse than Q: it looks worse, and Q does not."""
        return None if self.looks_worse(q, p) else self.looks_worse(p, q)

    def best(self, options: Sequence[Collection[Term]]) -> list[int]:
        """The options that none beats. Those in a cycle of beating tie."""
        numbers = range(len(options))
        beaten_by = [{other for other in numbers if self.worse(options[n], options[other])} for n in numbers]
        for via in numbers:
            for betters in beaten_by:
                betters |= beaten_by[via] if via in betters else set()
        return [n for n in numbers if all(n in beaten_by[other] for other in beaten_by[n])]
