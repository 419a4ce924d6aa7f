"""Warnings: statements that are allowed, but that seldom do what their author meant."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from conation.language.program import Program
from conation.language.source import Place
from conation.language.survey import calls, conditions, deeds
from conation.language.syntax import Advice, Attitude, Derivation, Fact, Norm, name_of, only
from conation.logic.arithmetic import CONNECTIVES, signature
from conation.logic.builtins import is_internal
from conation.logic.errors import suggestion
from conation.logic.terms import Struct, Term, bare, is_literal, is_variable, operands, parts, predicate, variables
from conation.logic.unification import overlap

_ORDERINGS = ("<", "<=", ">", ">=")


def warnings(program: Program, actions: Collection[str]) -> Iterator[str]:
    """Each warning with its place. `actions` names the external actions, which callers may use directly."""
    goals = [plan.head for plan in program.plans if plan.event == "+!"]
    possible = [*goals, *(deed for plan in program.plans for deed in deeds(plan))]
    possible += [call for rule in only(Derivation, program.statements) for call in calls(*conditions(rule))]
    possible += [plan.head for plan in program.plans if plan.event == "+"]
    labels = [plan.name for plan in program.plans if plan.name is not None]
    by_name: dict[str, list[Term]] = {}
    for deed in possible:
        by_name.setdefault(name_of(deed), []).append(deed)

    def unmatched(place: Place, what: str, pattern: Term, among: list[Term]) -> Iterator[str]:
        name = name_of(pattern)
        if program.plans and name not in actions and not any(_may_match(pattern, other) for other in among):
            known = {predicate(other) for other in possible + labels if not is_variable(other)}
            hint = "" if name == "_" else suggestion(predicate(pattern), sorted(known - {predicate(pattern)}))
            yield _warning(place.at(name), f"{what} matches nothing that this program can do{hint}")

    def doable(pattern: Term) -> list[Term]:
        return possible if is_variable(pattern) else by_name.get(name_of(pattern), []) + by_name.get("_", [])

    for norm in program.norms:
        if norm.modality == "forbidden":
            yield from unmatched(norm.place, f"norm `{norm.name}`", norm.content, doable(norm.content))
        yield from _norm_traps(norm)
    for advice in program.advice:
        among = _subjects(advice, goals, labels) or doable(advice.pattern) * (advice.move == "do")
        yield from unmatched(advice.place, f"advice `{advice.name}`", advice.pattern, among)
    for fact in only(Fact, program.statements):
        by_name.setdefault(name_of(fact.term), []).append(fact.term)
    for motive in program.motives:
        for wish in motive.head if motive.attitude is Attitude.DESIRE and program.plans else ():
            if not name_of(wish).startswith("~") and not any(overlap(wish, other) for other in doable(wish)):
                yield _warning(motive.place, f"{wish} is desired, but is not believed and no plan achieves it")


def _subjects(advice: Advice, goals: list[Term], labels: list[Term]) -> list[Term]:
    return [] if advice.move == "do" else labels if advice.move == "use" else goals


def _may_match(pattern: Term, deed: Term) -> bool:
    """Arguments are left out, since most are worked out at run time."""
    if is_variable(pattern) or is_variable(deed):
        return True
    is_by_name = not parts(pattern)[1] and bool(parts(pattern)[2])
    return name_of(pattern) == name_of(deed) and (is_by_name or predicate(bare(pattern)) == predicate(deed))


def _norm_traps(norm: Norm) -> Iterator[str]:
    if norm.modality == "obliged":
        used = variables(norm.content, norm.when, *(term for term in (norm.within, norm.by) if term))
        for var in variables(norm.after):
            if var not in used and not var.name.startswith("_"):
                message = f"{norm.content} leaves out {var}, so doing it once fulfils the duty for every {var}"
                yield _warning(norm.place.at(var.name), message)
    if norm.modality == "forbidden":
        conjuncts = operands(norm.when, "&")
        given = set(variables(norm.content, norm.after))
        compared = variables(*(c for c in conjuncts if isinstance(c, Struct) and c.name in _ORDERINGS))
        for lookup in conjuncts:
            is_belief = is_literal(lookup) and signature(lookup) not in CONNECTIVES
            if is_belief and not is_internal(name_of(lookup)) and set(variables(lookup)) - given & set(compared):
                message = f"if {lookup} is not believed, norm `{norm.name}` forbids nothing"
                yield _warning(norm.place.at(name_of(lookup)), f"{message}; to require it, use `unless`")


def _warning(place: Place, message: str) -> str:
    return f"{place}: warning: {message}"
