"""Changing and searching the plan library, with plans given as terms or as text."""

from __future__ import annotations

import re
from dataclasses import replace

from conation.execution import steps
from conation.execution.machine import Machine
from conation.language.parser import parse_term
from conation.language.quoting import label_of, quote_plan, unquote_plan, unquote_trigger
from conation.language.source import Place, ProgramError, Source
from conation.language.syntax import Plan
from conation.logic.errors import Failure
from conation.logic.spelling import PLAN, spell
from conation.logic.terms import Term, bare, each, is_a, is_variable, predicate, substitute
from conation.logic.unification import match, overlap


def trigger(term: Term) -> tuple[str, Term]:
    """The event and the literal of `{+!goal}` or `"+!goal"`."""
    if not isinstance(term, str) or not (written := re.fullmatch(r"\s*([-+^][!?]?)(.+)", term, re.DOTALL)):
        return unquote_trigger(term)
    try:
        return written[1], parse_term(written[2])[0]
    except ProgramError as error:
        raise Failure("wrong_arguments", f"{spell(term)} is not a trigger: {error.message}") from None


def add(m: Machine, given: Term, issuer: str, first: bool = False, place: Place | None = None) -> None:
    """Add a plan or a list of them: all, or none. Its issuer's earlier plan of the same label gives way."""
    found: list[Plan] = []
    for term in each(given):
        try:
            if isinstance(term, str):
                found += [replace(plan, issuer=issuer) for plan in m.state.program.read(Plan, term)]
            else:
                found.append(
                    unquote_plan(term, place or Place(Source(f"<plan from {issuer}>", spell(term)), 0), issuer)
                )
        except ProgramError as error:
            raise Failure("wrong_arguments", str(error)) from None
    checked = [steps.checked(m, plan) for plan in found]
    for plan in reversed(checked) if first else checked:
        for old in list(m.state.library.filed.get(plan.key, {}).values()) if plan.name is not None else ():
            if (old.name, old.issuer) == (plan.name, plan.issuer):
                m.own_library().remove(old)
        m.add_plan(plan, first)


def remove(m: Machine, given: Term, issuer: str | None) -> None:
    """Remove the plans with these labels, or that unify with these plans; only an issuer's, if one is named."""
    for term in each(given):
        for plan in m.state.library.plans():
            named = quote_plan(plan) if is_a(term, PLAN, 4) else bare(label_of(plan))
            if issuer in (None, plan.issuer) and match(bare(term), named) is not None:
                m.own_library().remove(plan)


def relevant(m: Machine, given: Term) -> list[Plan]:
    event, head = trigger(given)
    library = m.state.library
    plans = library.plans() if is_variable(head) else library.relevant(event, predicate(head))
    return [plan for plan in plans if plan.event == event and overlap(bare(substitute(head, {})), bare(plan.head))]
