"""Warnings: statements that are allowed, but that seldom do what their author meant."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from conation.language.formulas import alternatives, atoms
from conation.language.mistakes import lone_variables
from conation.language.program import Program
from conation.language.source import Place
from conation.language.survey import QUESTIONS, calls, conditions, deeds, external_actions, literals, past_actions
from conation.language.syntax import ANY_ACTION, Advice, Attitude, Derivation, Fact, Norm, Plan, Simple, name_of, only
from conation.language.traps import reading
from conation.language.vocabulary import Vocabulary
from conation.logic.builtins import is_internal
from conation.logic.errors import suggestion
from conation.logic.terms import (
    Struct,
    Term,
    bare,
    conjunction,
    is_literal,
    is_variable,
    parts,
    predicate,
    variables,
)
from conation.logic.unification import overlap

_DECLARED = ("cost/2", "yields/2", "penalty/2", "effect/1", "quality/1", "chance/1", "takes/1")


def warnings(program: Program, actions: Collection[str], effects: Iterable[Term]) -> Iterator[tuple[Place, str]]:
    """Each warning with its place. `actions` names the external actions, which callers may use directly."""
    goals = [plan.head for plan in program.plans if plan.event == "+!"]
    possible = [*goals, *(deed for plan in program.plans for deed in deeds(plan))]
    possible += [call for rule in only(Derivation, program.statements) for call in calls(*conditions(rule))]
    possible += effects
    possible += [plan.head for plan in program.plans if plan.event == "+"]
    labels = [plan.name for plan in program.plans if plan.name is not None]
    called = {name_of(step.term) for step in external_actions(program.plans)}
    called |= {name for name in map(name_of, possible) if is_internal(name)}
    by_name: dict[str, list[Term]] = {}
    for deed in possible:
        by_name.setdefault(name_of(deed), []).append(deed)

    def unmatched(place: Place, what: str, pattern: Term, among: list[Term]) -> Iterator[tuple[Place, str]]:
        name = name_of(pattern)
        is_action = (
            name in actions or name in program.groups or name == ANY_ACTION or (pattern == name and name in called)
        )
        if (program.plans or actions) and not is_action and not any(_may_match(pattern, other) for other in among):
            known = {predicate(other) for other in possible + labels if not is_variable(other)}
            hint = (
                ""
                if name == "_"
                else suggestion(predicate(pattern), sorted(known - {predicate(pattern)})) or suggestion(name, actions)
            )
            yield (place.at(name), f"{what} matches nothing that this program can do{hint}")

    def doable(pattern: Term) -> list[Term]:
        return possible if is_variable(pattern) else by_name.get(name_of(pattern), []) + by_name.get("_", [])

    for node, pattern in past_actions(program.statements):
        if isinstance(node, Norm) and pattern in atoms(node.content) and node.parts[0].whole:
            continue
        if not is_variable(pattern) and not is_internal(name_of(pattern)) and name_of(pattern) not in by_name:
            yield from unmatched(node.place, f"the past action {pattern}", pattern, by_name.get("_", []))

    steps = [step for plan in program.plans for step in plan.steps if isinstance(step, Simple)]
    believed = {name_of(step.term) for step in steps if "+" in step.kind}
    believed |= {name_of(fact.term) for fact in only(Fact, program.statements)}
    believed |= {name_of(derivation.rule.head) for derivation in only(Derivation, program.statements)}
    for norm in program.norms:
        for together in alternatives(norm.content) if norm.restricts else ():
            found = [[*unmatched(norm.place, f"norm `{norm.name}`", one, doable(one))] for one in together]
            yield from found[0] if all(found) else ()
        yield from _norm_traps(norm, program)
        for term in literals(conjunction(norm.after, norm.when)):
            if name_of(term) in actions and name_of(term) not in believed:
                message = f"norm `{norm.name}` waits for a belief {term}, which calling the action does not add"
                yield (norm.place.at(name_of(term)), f"{message}; for the call, write `.succeeded({term}, _)`")
    for advice in program.advice:
        among = _subjects(advice, goals, labels) or doable(advice.pattern) * (advice.move == "do")
        yield from unmatched(advice.place, f"advice `{advice.name}`", advice.pattern, among)
        yield from _undeliberated(advice, program, steps)
    for rule in program.rulings:
        yield from reading(program, rule).warnings
    for plan in program.plans:
        yield from _label_traps(plan, bool(program.resources))
    for fact in only(Fact, program.statements):
        by_name.setdefault(name_of(fact.term), []).append(fact.term)
    yield from _unused_sayings(program, actions)
    for motive in program.motives:
        for wish in motive.head if motive.attitude is Attitude.DESIRE and program.plans else ():
            if not name_of(wish).startswith("~") and not any(overlap(wish, other) for other in doable(wish)):
                yield (motive.place, f"{wish} is desired, but is not believed and no plan achieves it")


def names_in(program: Program) -> set[str]:
    """Return the names of a program's goals, ways, beliefs and groups, and of all that its plans do."""
    vocabulary = Vocabulary(program.statements)
    terms = [term for plan in program.plans for term in (plan.head, plan.name or plan.head, *deeds(plan))]
    beliefs = [key.rpartition("/")[0] for key in vocabulary.known | vocabulary.read]
    return {*map(name_of, terms), *beliefs, *program.groups, ANY_ACTION}


def _unused_sayings(program: Program, actions: Collection[str]) -> Iterator[tuple[Place, str]]:
    """Those whose names are nearly, but not, those of something in the program."""
    if not program.sayings:
        return
    known = {*names_in(program), *actions, *program.resources}
    known |= {name for rule in program.rulings for name in (rule.name, name_of(rule.pattern))}
    for name in sorted(program.sayings.keys() - known):
        if near := get_close_matches(name, sorted(known), 1, 0.8):
            yield program.sayings[name][0].place.at(name), f"nothing here is called `{name}`; did you mean `{near[0]}`?"


def _undeliberated(advice: Advice, program: Program, steps: list[Simple]) -> Iterator[tuple[Place, str]]:
    """Goal advice about what the program only ever posts as a plain goal."""
    if advice.move in ("use", "do") or is_variable(advice.pattern):
        return
    plain = [step.term for step in steps if step.kind in ("!", "!!")] + [goal.term for goal in program.goals]
    weighed = [parts(step.term)[1][0] for step in steps if name_of(step.term) == ".delegate" and step.kind == "do"]
    weighed += [task.goal for task in program.tasks] + [initiative.goal for initiative in program.initiatives]
    weighed += [content for norm in program.norms for content in atoms(norm.content)]
    weighed += [head for motive in program.motives for head in motive.head]
    if any(_may_match(advice.pattern, goal) for goal in plain) and not any(
        _may_match(advice.pattern, g) for g in weighed
    ):
        message = f"advice `{advice.name}` has no say over `!{advice.pattern}`, which is not deliberated on"
        yield (advice.place, f"{message}; use a norm, or `use` or `do` advice")


def _label_traps(plan: Plan, has_resources: bool) -> Iterator[tuple[Place, str]]:
    for annot in filter(is_literal, plan.annots):
        if predicate(annot) not in _DECLARED and (near := get_close_matches(predicate(annot), _DECLARED, 1, 0.8)):
            yield (plan.place.at(name_of(annot)), f"`{predicate(annot)}` means nothing here; did you mean `{near[0]}`?")
    for annot in filter(is_literal, plan.head.annots if isinstance(plan.head, Struct) and has_resources else ()):
        if predicate(annot) in _DECLARED:
            yield (plan.place.at(name_of(annot)), f"{annot} belongs in the plan's label, as in `@name[{annot}]`")


def _subjects(advice: Advice, goals: list[Term], labels: list[Term]) -> list[Term]:
    return [] if advice.move == "do" else labels if advice.move == "use" else goals


def _may_match(pattern: Term, deed: Term) -> bool:
    """Arguments are left out, since most are worked out at run time."""
    if is_variable(pattern) or is_variable(deed):
        return True
    is_by_name = not parts(pattern)[1] and bool(parts(pattern)[2])
    return name_of(pattern) == name_of(deed) and (is_by_name or predicate(bare(pattern)) == predicate(deed))


def _norm_traps(norm: Norm, program: Program) -> Iterator[tuple[Place, str]]:
    if norm.modality == "obliged":
        used = variables(norm.content, norm.when, *(term for term in (norm.within, norm.by) if term))
        for var in variables(norm.after):
            if var not in used and not var.name.startswith("_"):
                message = f"{norm.content} leaves out {var}, so doing it once fulfils the duty for every {var}"
                yield (norm.place.at(var.name), message)
        if not any(name_of(term) in QUESTIONS for term in literals(norm.after)):
            for node, pattern in reading(program, norm).past:
                if isinstance(node, Derivation) and predicate(node.rule.head) in map(predicate, literals(norm.after)):
                    message = f"norm `{norm.name}` begins once for each solution of a rule, not for each call"
                    yield (norm.place.at("after"), f"{message}; for that, write `after .succeeded({pattern}, _)`")
    if norm.modality == "permitted":
        for var in [var for var in lone_variables(norm) if var in variables(norm.content)]:
            message = f"{var} is a variable, so norm `{norm.name}` permits any"
            yield (norm.place.at(var.name), f'{message}; write `_` for that, or `"{var}"` for the name')
