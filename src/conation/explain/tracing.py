"""A trace: each event, the plan that was chosen for it, and why the others did not apply."""

from __future__ import annotations

from collections.abc import Callable

from conation.actions.wording import EXACT
from conation.execution.machine import Machine
from conation.language.syntax import Plan
from conation.logic.errors import Failure
from conation.logic.terms import (
    FROM_SELF,
    Struct,
    Term,
    Var,
    bare,
    conjunction,
    literal,
    operands,
    parts,
    predicate,
    sourced,
    substitute,
)
from conation.lookahead.ways import Lookahead


class Tracer:
    def __init__(self, machine: Machine, write: Callable[[str], object]) -> None:
        self.machine, self.write = machine, write

    def __call__(self, event: str, term: Term, chosen: Plan | None) -> None:
        """No step has been taken since the choice, so the beliefs are as they were."""
        plans = self.machine.state.library.relevant(event, predicate(term))
        lines = [f"{event}{bare(term)}" + (": no plan" if not plans else "")]
        for plan in plans:
            verdict = "chosen" if plan is chosen else self._fault(plan, term) or self._passed_over(plan, event, term)
            lines.append(f"  {'' if plan.name is None else f'@{plan.name} '}line {plan.place.line}: {verdict}")
        self.machine.state.notices.append((self.write, "\n".join(lines)))

    def _fault(self, plan: Plan, term: Term) -> str:
        """The first part of the trigger and the context that has no solution."""
        view, event = self.machine.scope.view(), Var()
        view.predicting = True
        name, args, annots = parts(term)
        given = {event: substitute(literal(name, args, sourced(annots, FROM_SELF)), {})}
        conjuncts = [Struct("=", (plan.head, event)), *operands(plan.context, "&")]
        known: dict[Var, Term] = {}
        for at, conjunct in enumerate(conjuncts):
            try:
                found = view.solutions(conjunction(*conjuncts[: at + 1]), given, 1)
            except Failure as error:
                return f"{substitute(conjunct, known)} cannot be judged: {error}"
            if not found:
                return (
                    f"{substitute(conjunct, known)} does not hold" if at else f"{plan.event}{plan.head} does not match"
                )
            known = found[0]
        return ""

    def _passed_over(self, plan: Plan, event: str, term: Term) -> str:
        machine = self.machine
        try:
            ways = [
                w
                for w in Lookahead(machine.state, machine.gate, machine.scope.view()).ways(term, event)
                if w.plan == plan.hash
            ]
        except Failure as error:
            return str(error)
        if ways and all(way.objections for way in ways):
            return str(ways[0].objections[0])
        cost = f", at a cost of {EXACT.amounts(ways[0].cost)}" if ways and ways[0].cost else ""
        return f"applies{cost}, but was not chosen"
