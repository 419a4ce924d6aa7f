"""The plan library."""

from __future__ import annotations

from conation.execution import plans
from conation.execution.stdlib.register import internal, issuer, machine, running
from conation.language.quoting import label_of, quote_plan
from conation.logic.builtins import Answers
from conation.logic.scope import Scope
from conation.logic.spelling import PLAN, spell, text
from conation.logic.terms import SELF, Struct, Term, copied, distinct, is_a, listed
from conation.state.library import PLANS


def _acting_for(scope: Scope, source: Term) -> str:
    """Only the agent's own plans may name another source."""
    return text(source) if issuer(scope) == SELF else issuer(scope)


@internal(".add_plan", "step")
def _add_plan(scope: Scope, plan: Term, source: Term = SELF, where: Term = "end") -> Answers:
    frame = running(scope).top
    place = frame.code.plan.steps[frame.step].place if frame else None
    plans.add(machine(scope), plan, _acting_for(scope, source), where == "begin", place)
    return True


@internal(".remove_plan", "step")
def _remove_plan(scope: Scope, label: Term, source: Term | None = None) -> Answers:
    is_any = source is None and issuer(scope) == SELF
    plans.remove(machine(scope), label, None if is_any else _acting_for(scope, source or SELF))
    return True


@internal(".relevant_plans")
def _relevant_plans(scope: Scope, trigger: Term, found: Term, labels: Term | None = None) -> Answers:
    scope.note(PLANS)
    relevant = plans.relevant(machine(scope), trigger)
    answer = (
        trigger,
        listed(distinct(quote_plan(plan)) for plan in relevant),
        listed(copied(tuple(map(label_of, relevant)))),
    )
    return [answer[: 2 if labels is None else 3]]


@internal(".relevant_plan")
def _relevant_plan(scope: Scope, trigger: Term, plan: Term) -> Answers:
    scope.note(PLANS)
    return [(trigger, distinct(quote_plan(plan))) for plan in plans.relevant(machine(scope), trigger)]


@internal(".plan_label")
def _plan_label(scope: Scope, plan: Term, label: Term) -> Answers:
    if isinstance(plan, Struct) and is_a(plan, PLAN, 4):
        return [(plan, plan.args[0])]
    scope.note(PLANS)
    return (copied((quote_plan(known), label_of(known))) for known in machine(scope).state.library.plans())


@internal(".list_plans", "effect")
def _list_plans(scope: Scope, trigger: Term | None = None) -> Answers:
    m = machine(scope)
    for plan in m.state.library.plans() if trigger is None else plans.relevant(m, trigger):
        m.state.print(spell(quote_plan(plan))[2:-2])
    return True
