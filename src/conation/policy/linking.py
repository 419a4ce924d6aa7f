"""Joining rules and plans to the signatures of the actions that they name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from conation.actions.action import Action
from conation.actions.deeds import Objection
from conation.language.lints import warnings
from conation.language.program import Program
from conation.language.source import Place, ProgramError
from conation.language.survey import conditions, external_actions, past_actions
from conation.language.syntax import Advice, Derivation, Modality, Node, Norm, name_of
from conation.logic.errors import suggestion
from conation.logic.spelling import spell
from conation.logic.terms import (
    Struct,
    Term,
    Var,
    is_a,
    is_literal,
    is_variable,
    literal,
    parts,
    predicate,
    substitute,
    subterms,
    variables,
)
from conation.lookahead.reach import ANY
from conation.policy.gate import Gate
from conation.state.compiled import CompiledProgram
from conation.state.state import State

_ANYTHING = {"additionalProperties": True}


def lints(state: State) -> Iterator[tuple[Place, str]]:
    """Yield the warnings about an agent's program, given its actions."""
    effects = [effect for action in state.actions.values() for effect, _ in action.effects]
    return warnings(state.program, state.actions, effects)


def warn_once(state: State) -> None:
    """Put the warnings in the journal, unless another agent of the program has."""
    if not (compiled := CompiledProgram.of(state.program)).is_linted:
        compiled.is_linted = True
        for place, message in lints(state):
            state.note("warning", f"{place}: warning: {message}")


def _rules(state: State) -> list[Norm | Advice]:
    norms = [enacted.norm for enacted in state.norms] if state.has("norms") else []
    return [*norms, *(given.advice for given in (state.advice if state.has("advice") else ()))]


def _pattern(rule: Norm | Advice) -> Term | None:
    """What a rule says of deeds."""
    return rule.content if isinstance(rule, Norm) else rule.pattern if rule.move == "do" else None


def register(gate: Gate, action: Action, *, is_stored: bool = False) -> None:
    """Give an agent an action, or raise an error if a rule in force can never match it.

    A stored agent may have accepted such a rule while it did not know its actions. It must still run, so there the
    error goes to the journal, and a restriction refuses all that it is about.
    """
    state, actions, misfits = gate.state, {action.name: action}, []
    is_counted = action.name in state.recorded
    if is_counted:
        check_history(
            [node for node in state.program.statements if not isinstance(node, (Norm, Advice))], actions, state.program
        )
    for rule in _rules(state):
        try:
            if is_counted or name_of(_pattern(rule) or ANY) == action.name:
                check_rule(rule, actions, state.program)
        except ProgramError as error:
            if not is_stored or rule in state.program.positions:
                raise
            misfits.append((rule, error.message))
    state.actions[action.name] = action
    if state.has("calls") and (call := state.calls.recount(action)) and call.counted_as:
        said = f"Limits now count the earlier call {call.deed.by_name} as {call.counted_as.by_name}, and others alike."
        state.note("upgraded", said, call.deed.shown)
    for rule, message in misfits:
        state.note_once(
            "warning", f"The rule {rule.name} cannot be judged, so repeal or replace it: {message}.", rule.name
        )
        restricts = (
            rule.modality is Modality.FORBIDDEN if isinstance(rule, Norm) else rule.force in ("never", "confirm")
        )
        if restricts and (pattern := _pattern(rule)):
            objection = Objection("norm" if isinstance(rule, Norm) else "never", rule.name, "", doubt=message)
            gate.misfits += ((name_of(pattern), objection),)
    gate.changed()


def check_rule(rule: Norm | Advice, actions: Mapping[str, Action], program: Program) -> None:
    """Raise an error if a rule has a pattern that these actions' signatures rule out."""
    if (pattern := _pattern(rule)) is not None:
        check_pattern(rule.place, pattern, actions.get(name_of(pattern)), program)
    check_history([rule], actions, program)


def readings(gate: Gate, name: str) -> Iterator[Term]:
    """Yield the patterns through which rules read an action, with `_` for each variable that nothing else uses."""
    for state in (one.state for one in gate.chain()):
        rules = _rules(state)
        found = [(rule, pattern) for rule in rules if (pattern := _pattern(rule))]
        for node, pattern in (*found, *past_actions([*state.program.statements, *rules])):
            if name_of(pattern) == name:
                uses = Counter(subterms(*_mentioned(node)))
                yield substitute(pattern, {var: Var() for var in variables(pattern) if uses[var] == 1})


def _mentioned(node: Node) -> list[Term]:
    """The terms of a statement in which a pattern's variable may be used. For a plan or a rule, none are known."""
    own = [node.content, node.sanction, node.reward] if isinstance(node, Norm) else [getattr(node, "pattern", None)]
    return [] if isinstance(node, Derivation) else [*conditions(node), *filter(None, own)]


def check_history(nodes: Iterable[Node], actions: Mapping[str, Action], program: Program) -> None:
    """A limit that asks about calls which cannot be made would count nothing."""
    for node, pattern in past_actions(nodes):
        if not is_variable(pattern):
            name, args, annots = parts(pattern)
            plain = literal(name, args, tuple([annot for annot in annots if not is_a(annot, "result", 1)]))
            if (action := actions.get(name)) and (args or plain != name):
                check_pattern(node.place, plain, action, program)
                _check_no_secret(node, plain, action)


def _check_no_secret(node: Node, pattern: Term, action: Action) -> None:
    """A secret is not kept, so a rule that asked about a past one would never match."""
    uses, given = Counter(subterms(*_mentioned(node))), _arguments(pattern, action)

    def reads_secret(value: Term, schema: Any) -> bool:
        if type(value) is Var and (value.name[0] == "_" or uses[value] == 1):
            return False
        forms = _forms(schema, action)
        if (keys := _keys(value)) and not any(form.get("writeOnly") for form in forms):
            inner = [(one, form.get("properties", {}).get(key)) for key, one in keys.items() for form in forms]
            return any(reads_secret(*pair) for pair in inner)
        return _has_secret(schema, action, [])

    for parameter in [one for one in action.parameters if one.name in given and action.may_be_secret(one)]:
        if reads_secret(given[parameter.name], action.schema.get("properties", {}).get(parameter.name)):
            cause = f"`{parameter.name}` of `{action.name}` holds a secret, which is not kept"
            raise ProgramError(node.place.at(action.name), f"{cause}; write `_` for it, or name only its other keys")


def _forms(schema: Any, action: Action) -> list[Any]:
    """A JSON Schema, and the others that it joins or refers to."""
    forms = [schema] if isinstance(schema, dict) else []
    for one in forms:
        more = [form for word in ("anyOf", "oneOf", "allOf") for form in one.get(word, ())]
        more += (
            [action.schema.get("$defs", {}).get(one["$ref"].removeprefix("#/$defs/"), _ANYTHING)]
            if "$ref" in one
            else []
        )
        forms += [
            form
            for form in (_ANYTHING if one is True else one for one in more)
            if isinstance(form, dict) and form not in forms
        ]
    return forms


def _has_secret(schema: Any, action: Action, seen: list[Any]) -> bool:
    for form in [form for form in _forms(schema, action) if form not in seen]:
        seen.append(form)
        inner = [
            *form.get("properties", {}).values(),
            *form.get("prefixItems", ()),
            form.get("items"),
            form.get("additionalProperties"),
        ]
        if form.get("writeOnly") or any(_has_secret(one, action, seen) for one in inner):
            return True
    return False


def _arguments(pattern: Term, action: Action) -> dict[str, Term]:
    """What a pattern asks of each argument, by name."""
    _, args, annots = parts(pattern)
    keys = [parameter.name for parameter in action.parameters]
    named = {key: parts(annot)[1][0] for annot in annots for key in keys if is_a(annot, key, 1)}
    return dict(zip(keys, args, strict=False)) | named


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
    given = _arguments(pattern, action)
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
    forms = _forms(schema, action)
    if any(form.get("additionalProperties") or form.get("patternProperties") for form in forms):
        return
    known = {key: inner for form in forms for key, inner in form.get("properties", {}).items()}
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
