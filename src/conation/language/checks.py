"""The mistakes that show only when statements are read together, or beside the internal actions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC
from graphlib import CycleError, TopologicalSorter

from conation.language.quantities import amount, deadline, duration, exact, moment, share
from conation.language.source import Place, ProgramError
from conation.language.statements import placed
from conation.language.survey import (
    QUESTIONS,
    calls,
    chosen_start,
    conditions,
    is_judged_per_deed,
    is_volatile,
    literals,
)
from conation.language.syntax import (
    ActionGroup,
    Advice,
    Autonomy,
    CharacterLine,
    Derivation,
    InitialGoal,
    Keep,
    Motive,
    Node,
    Norm,
    Plan,
    Resource,
    Simple,
    Strategy,
    Task,
    Worse,
    name_of,
    only,
)
from conation.logic.arithmetic import is_calculated
from conation.logic.builtins import BUILTINS, LEFT_OUT
from conation.logic.errors import suggestion
from conation.logic.spelling import text
from conation.logic.terms import (
    NIL,
    TRUE,
    Struct,
    Term,
    Var,
    bare,
    conjunction,
    each,
    is_a,
    is_ground,
    is_list,
    parts,
    predicate,
    subterms,
    unlisted,
    variables,
)
from conation.logic.unification import subsumes

_CALLED = {
    ".contains": ".substring",
    ".startswith": ".prefix",
    ".endswith": ".suffix",
    ".all": ".every",
    ".forall": ".every",
}
"""What other languages call some internal actions."""


def check(nodes: Sequence[Node], resources: Mapping[str, Resource]) -> None:
    _check_names(nodes)
    rules: dict[str, list[Term]] = {}
    for derivation in only(Derivation, nodes):
        rules.setdefault(predicate(derivation.rule.head), []).append(derivation.rule.body)
    for node in nodes:
        for condition in conditions(node):
            _check_calls(condition, node.place)
            if not isinstance(node, Derivation):
                _check_harmless(node, condition, rules)
        match node:
            case Plan():
                _check_plan(node, resources)
            case InitialGoal():
                _check_no_deadline(node.term, node.place)
            case Motive():
                _check_bound(node.place, node.head, [node.when, node.condition], "`when` or `if`")
                _check_bound(node.place, [node.urgency or 0], [node.when], "`when`")
            case Norm():
                outcomes = [term for term in (node.sanction, node.reward, node.cost) if term is not None]
                _check_bound(node.place, outcomes, [node.content, node.when, node.after], "the rest of the norm")
                times = [term for term in (node.within, node.by) if term is not None]
                _check_bound(node.place, times, [node.when, node.after], "`when` or `after`")
            case Strategy():
                for measure in (measure for entry in node.entries for measure in entry):
                    if is_a(measure, "cost", 1):
                        _check_resource(parts(measure)[1][0], node.place, resources)
    _check_worse(only(Worse, nodes))
    _check_needs(only(Task, nodes))


def _check_no_deadline(goal: Term, place: Place) -> None:
    if isinstance(goal, Struct) and any(is_a(annot, "hard_deadline", 1) for annot in goal.annots):
        raise ProgramError(place, "conation has no `hard_deadline`; delegate the goal with `by`")


def _check_names(nodes: Sequence[Node]) -> None:
    seen: dict[str, Node] = {}
    for node in nodes:
        if isinstance(node, (Norm, Advice, Resource, Strategy, Motive, ActionGroup)) and node.name:
            what = f"{type(node).__name__.lower().removeprefix('action')} `{node.name}`"
        elif isinstance(node, (CharacterLine, Autonomy)):
            what = "`character`" if isinstance(node, CharacterLine) else "`autonomy`"
        elif isinstance(node, Keep):
            what = f"`keep {node.what}`"
        else:
            continue
        if seen.setdefault(what, node) is not node:
            raise ProgramError(node.place, f"{what} is already given on line {seen[what].place.line}")


def _check_calls(condition: Term, place: Place, step: Term | None = None) -> None:
    for call in calls(condition):
        name, args, _ = parts(call)
        here = place.at(name)
        if name not in BUILTINS:
            alike = [known for known in BUILTINS if known.partition(".")[0] == name.partition(".")[0]]
            own = "; write it in Python, with @conation.internal_action"
            hint = f"; {LEFT_OUT[name]}" if name in LEFT_OUT else suggestion(_CALLED.get(name, name), alike) or own
            raise ProgramError(here, f"there is no internal action `{name}`{hint}")
        builtin = BUILTINS[name]
        if mistake := builtin.miscalled(len(args)):
            raise ProgramError(here, mistake)
        if builtin.kind == "step" and call is not step:
            raise ProgramError(here, f"`{name}` can only be a step of a plan, not part of a condition")
        if name in QUESTIONS and args and isinstance(args[-1], str):
            raise ProgramError(here, f"the second argument of `{name}` is the action's time; for any time, write `_`")
        with placed(here):
            builtin.check(*args)


def _check_harmless(node: Node, condition: Term, rules: dict[str, list[Term]]) -> None:
    """The conditions of the added statements are judged at any time, and most are watched for change."""
    judged = isinstance(node, (Advice, Worse, Strategy))
    judged |= isinstance(node, Norm) and is_judged_per_deed(node, condition)
    todo, seen = [condition], set()
    for part in todo:
        for call in calls(part):
            name = parts(call)[0]
            place = node.place.at(name) if part is condition else node.place
            if name in BUILTINS and BUILTINS[name].kind == "effect":
                pure = "" if name.startswith(".") else "; if it changes nothing, register it with `pure=True`"
                raise ProgramError(place, f"`{name}` has a side effect, so this condition cannot use it{pure}")
            if is_volatile(call) and not judged:
                hint = "for a deadline, use `within` or `by`"
                hint = "put it in a prohibition's `when`" if name == ".total" else hint
                raise ProgramError(place, f"this condition is watched, so it cannot use `{name}`; {hint}")
        for key in map(predicate, literals(part)):
            if key not in seen:
                seen.add(key)
                todo += rules.get(key, [])


def _check_bound(place: Place, terms: Iterable[Term], binders: list[Term], where: str) -> None:
    known = variables(*binders)
    for var in variables(*terms):
        if var not in known:
            raise ProgramError(place.at(var.name), f"nothing gives `{var}` a value; bind it in {where}")


def _check_resource(name: Term, place: Place, resources: Mapping[str, Resource], calendar: bool = False) -> None:
    if isinstance(name, Var):
        return
    if (resource := resources.get(text(name))) is None:
        declared = f"resource {name} {'calendar' if calendar else '= 100'}."
        hint = suggestion(str(name), resources) or f"; declare it, as in `{declared}`"
        raise ProgramError(place.at(str(name)), f"no resource `{name}`{hint}")
    if resource.is_calendar != calendar:
        wrong = "is not a calendar" if calendar else "is a calendar, which has no amount; use `books`"
        raise ProgramError(place.at(str(name)), f"`{name}` {wrong}")


def _check_plan(plan: Plan, resources: Mapping[str, Resource]) -> None:
    if plan.event in ("-?", "^?"):
        raise ProgramError(plan.place, f"conation raises no `{plan.event}` events")
    if plan.event == "+" and name_of(plan.head) in ("jag_sleeping", "jag_awaking"):
        raise ProgramError(plan.place, f"conation does not signal `{plan.head}`")
    _check_calls(conjunction(plan.context, plan.until or TRUE), plan.place)
    for step in plan.steps:
        if not isinstance(step, Simple) or step.kind in ("do", "test", "?"):
            _check_calls(step.term, step.place, step.term if isinstance(step, Simple) else None)
        _check_no_deadline(step.term, step.place)
        if isinstance(step, Simple) and is_a(step.term, ".spend", 2):
            _check_resource(parts(step.term)[1][0], step.place, resources)
    for annot in plan.annots:
        if isinstance(annot, Struct) and annot.args:
            with placed(plan.place.at(annot.name)):
                _check_annotation(plan, annot, resources)


def _is_known(term: Term) -> bool:
    return is_ground(term) and not any(map(is_calculated, subterms(term)))


def _check_annotation(plan: Plan, annot: Struct, resources: Mapping[str, Resource]) -> None:
    figure, place = annot.args[-1], plan.place.at(annot.name)
    is_known = _is_known(figure)
    match predicate(annot):
        case "cost/2" | "yields/2" | "penalty/2":
            _check_resource(annot.args[0], place, resources)
            _ = is_known and amount(figure, f"the amount in `{annot.name}`")
        case "quality/1" | "chance/1":
            _ = is_known and share(figure, f"a {annot.name}")
        case "takes/1":
            _ = is_known and duration(figure)
        case "books/3":
            for name in unlisted(annot.args[0])[0] if is_list(annot.args[0]) else annot.args[:1]:
                _check_resource(name, place, resources, calendar=True)
            _ = is_known and duration(figure)
            _ = _is_known(annot.args[1]) and moment(annot.args[1], UTC)
            annot = Struct("books", annot.args[::2]) if annot.args[1] is chosen_start(plan) else annot
        case "between/2":
            if not plan.declared("books", 3) or plan.declared("between", 2)[1:]:
                raise ProgramError(place, "a plan can have one `between`, and only beside `books`")
            if all(map(_is_known, annot.args)) and moment(annot.args[0], UTC) > deadline(figure, UTC):
                raise ProgramError(place, f"{annot} ends before it begins")
        case "priority/1":
            exact(figure, "a priority")
        case _:
            return
    _check_bound(place, [annot], [plan.head, plan.context], "the trigger or the context")


def _check_worse(statements: Sequence[Worse]) -> None:
    always = [statement for statement in statements if statement.when == TRUE]
    follows = {a: [b for b in always if subsumes(b.worse, a.better) or subsumes(a.better, b.worse)] for a in always}
    for statement in always:
        if variables(statement.worse) and set(variables(statement.worse)) & set(variables(statement.better)):
            follows[statement] = [other for other in follows[statement] if other is not statement]
    try:
        TopologicalSorter(follows).prepare()
    except CycleError as error:
        cycle: list[Worse] = error.args[1][::-1]
        chain = " is worse than ".join(str(statement.worse) for statement in cycle)
        raise ProgramError(cycle[0].place, f"`worse` goes in a circle: {chain}") from None


def _check_needs(tasks: Sequence[Task]) -> None:
    needs: dict[Term, list[Term]] = {}
    for task in tasks:
        needs.setdefault(bare(task.goal), []).extend(each(task.clauses.get("needs", NIL)))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle: list[Term] = error.args[1][::-1]
        place = next(task.place for task in tasks if bare(task.goal) == cycle[0] and "needs" in task.clauses)
        raise ProgramError(place.at("needs"), going_round(cycle)) from None


def going_round(cycle: Sequence[Term]) -> str:
    return f"`needs` goes in a circle: {' needs '.join(map(str, cycle))}"
