"""The checks that need an agent's actions, and so are made when it first runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from conation.execution.actions import Action
from conation.language.program import Program
from conation.language.source import Place, ProgramError
from conation.language.survey import external_actions, past_actions
from conation.language.syntax import Modality, Node
from conation.language.traps import warnings
from conation.logic.errors import ConationError, suggestion
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, is_a, is_literal, is_variable, literal, parts, predicate

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def check_ready(cycle: Cycle) -> None:
    if not cycle.blueprint.warned:
        cycle.blueprint.warned = True
        for place, message in traps(cycle):
            cycle.note("warning", f"{place}: warning: {message}")


def check_real(cycle: Cycle) -> None:
    if cycle.is_imagined:
        raise ConationError("this is a copy of the agent, which can deliberate but not act")


def traps(cycle: Cycle) -> Iterator[tuple[Place, str]]:
    effects = [effect for action in cycle.actions.values() for effect, _ in action.effects]
    return warnings(cycle.program, cycle.actions, effects)


def check_patterns(cycle: Cycle, action: Action) -> None:
    """Check the norms and advice in force against a new action."""
    state, name = cycle.state, (action.name,)
    for modality in Modality if state.has("norms") else ():
        for enacted in state.norms.group(Struct(modality, name)):
            check_pattern(enacted.norm.place, enacted.norm.content, action, cycle.program)
    for given in state.advice.group(Struct("do", name)) if state.has("advice") else ():
        check_pattern(given.advice.place, given.advice.pattern, action, cycle.program)
    if "history" in vars(cycle) and action.name in cycle.history.names:
        given_later = [*(enacted.norm for enacted in state.norms), *(given.advice for given in state.advice)]
        check_history([*cycle.program.statements, *given_later], {action.name: action}, cycle.program)


def check_history(nodes: Iterable[Node], actions: Mapping[str, Action], program: Program) -> None:
    """A limit that asks about calls which cannot be made would count nothing."""
    for node, pattern in past_actions(nodes):
        if not is_variable(pattern):
            name, args, annots = parts(pattern)
            plain = literal(name, args, tuple([annot for annot in annots if not is_a(annot, "result", 1)]))
            check_pattern(node.place, plain, actions.get(name) if args or plain != name else None, program)


def check_pattern(place: Place, pattern: Term, action: Action | None, program: Program) -> None:
    """A pattern that the action's signature rules out would protect nothing."""
    if action is None or is_variable(pattern) or _is_goal(pattern, program):
        return
    name, args, annots = parts(pattern)
    keys = [parameter.name for parameter in action.parameters]
    for annot in annots:
        if is_literal(annot) and not any(is_a(annot, key, 1) for key in keys):
            key = parts(annot)[0]
            raise ProgramError(place.at(key), f"the action {action} has no argument `{key}`{suggestion(key, keys)}")
    fits = action.accepts(len(args)) or action.accepts(len(args) + action.returns) or (annots and not args)
    if not fits:
        raise ProgramError(place.at(name), f"{pattern} can never match the action {action}")
    given = dict(zip(keys, args, strict=False))
    given |= {key: parts(annot)[1][0] for annot in annots for key in keys if is_a(annot, key, 1)}
    for parameter in action.parameters:
        value = given.get(parameter.name)
        if _keys(value):
            _check_keys(place, value, action.schema.get("properties", {}).get(parameter.name), action)
        if isinstance(value, (str, int, float)) and (seen := action.judged_as(parameter, value)) != value:
            cause = f"cannot be {spell(value)}" if seen is None else f"is judged as {spell(seen)}, not {spell(value)}"
            raise ProgramError(place.at(name), f"{pattern} can never match {action}: its `{parameter.name}` {cause}")


def _keys(pattern: Term | None) -> dict[str, Term]:
    """What a pattern such as `object[amount(N)]` asks of each key."""
    annots = pattern.annots if isinstance(pattern, Struct) and pattern.name == "object" else ()
    return {one.name: one.args[0] for one in annots if isinstance(one, Struct) and is_literal(one) and one.args}


def _check_keys(place: Place, pattern: Term | None, schema: Any, action: Action) -> None:
    """If a JSON Schema names the keys of an object, a pattern may ask for no others."""
    known: dict[str, Any] = {}
    for one in (forms := [schema]):
        if not isinstance(one, dict) or one.get("additionalProperties") or one.get("patternProperties"):
            return
        known |= one.get("properties", {})
        more = [form for word in ("anyOf", "oneOf", "allOf") for form in one.get(word, ())]
        more += [action.schema.get("$defs", {}).get(one["$ref"].removeprefix("#/$defs/"))] if "$ref" in one else []
        forms += [form for form in more if form not in forms]
    for key, inner in _keys(pattern).items() if known else ():
        if key not in known:
            raise ProgramError(place.at(key), f"the action {action} takes no key `{key}` there{suggestion(key, known)}")
        _check_keys(place, inner, known[key], action)


def _is_goal(pattern: Term, program: Program) -> bool:
    return any(plan.key == "+!" + predicate(pattern) for plan in program.plans)


def check_calls(program: Program, actions: Mapping[str, Action]) -> None:
    """Every external action that a plan calls must be there, and take that many arguments."""
    for step in external_actions(program.plans):
        name, args, _ = parts(step.term)
        if name not in actions:
            is_goal = _is_goal(step.term, program)
            hint = f"; for the goal, write `!{name}`" if is_goal else suggestion(name, actions)
            hint = hint or "; mark a function with @conation.action, in a file of --actions or in the environment"
            raise ProgramError(step.place, f"there is no action `{name}`{hint}")
        if not actions[name].accepts(len(args)):
            raise ProgramError(step.place, f"{step.term} does not fit the action {actions[name]}")
