"""Joining rules and plans to the signatures of the actions that they name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from conation.actions.action import Action
from conation.actions.deeds import Deed
from conation.actions.unregistered import StandIn
from conation.language.lints import warnings
from conation.language.mistakes import Trap
from conation.language.program import Program
from conation.language.source import Place, ProgramError
from conation.language.survey import conditions, external_actions, past_actions
from conation.language.syntax import ANY_ACTION, ActionGroup, Norm, Ruling, only, parts_of
from conation.language.traps import reading
from conation.logic.builtins import is_internal
from conation.logic.errors import ConationError, suggestion
from conation.logic.terms import (
    TRUE,
    Term,
    Var,
    is_literal,
    parts,
    substitute,
    subterms,
    variables,
)
from conation.lookahead.reach import ANY
from conation.policy.gate import Gate
from conation.policy.links import expanded, in_force, is_about_deeds, misnamed
from conation.policy.signatures import check_history, check_rule, is_goal, used
from conation.state.compiled import CompiledProgram
from conation.state.state import State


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


def register(gate: Gate, action: Action, *, is_stored: bool = False) -> None:
    """Give an agent an action, or raise an error if a rule in force can never match it.

    A stored agent may have accepted such a rule while it did not know its actions, or before it was known as a trap.
    It must still run, so there the error goes to the journal. A restriction then refuses all that it is about, and a
    permission lifts nothing.
    """
    state, program, actions, misfits = gate.state, gate.state.program, {action.name: action}, {}
    if action.name in (*program.groups, ANY_ACTION):
        raise ConationError(f"`{action.name}` is the name of a group of actions, so no action can have it")
    is_counted = gate.counts(Deed("action", action.name))
    for rule in in_force(state):
        try:
            if is_counted or action.name in expanded(program, rule.pattern):
                check_rule(rule, actions, program)
            if is_counted:
                check_history([node for node, _ in reading(program, rule).past if node is not rule], actions, program)
        except ProgramError as error:
            if not _is_kept(state, rule, error, is_stored):
                raise
            misfits[rule.name] = error.message
    if is_counted and not misfits:
        check_history([node for node in program.statements if not isinstance(node, Ruling)], actions, program)
    state.equip(action)
    if state.has("calls") and (call := state.calls.recount(action)) and call.counted_as:
        said = f"Limits now count the earlier call {call.deed.by_name} as {call.counted_as.by_name}, and others alike."
        state.note("upgraded", said, call.deed.shown)
    for name, message in misfits.items():
        report_fault(state, name, message)
        state.misfits = {**state.misfits, name: message}
    gate.changed()
    gate.record_causes()


def check_against_signatures(state: State, rules: Iterable[Ruling], program: Program) -> None:
    """Raise an error if a rule cannot match an action that the agent's runner has, though this process lacks it."""
    actions = {name: StandIn(one) for name, one in state.signatures.items() if name not in state.actions}
    for rule in parts_of(rules):
        check_rule(rule, actions, program)


def describe(state: State, actions: Sequence[Action]) -> None:
    """Have a store know of some actions."""
    state.equipment |= {action.name for action in actions}
    if new := {one.name: one.signature for one in actions if state.signatures.get(one.name) != one.signature}:
        state.signatures = {**state.signatures, **new}


def forget_missing(state: State) -> None:
    """Have a store no longer describe the actions that its runner lacks."""
    state.signatures = {name: one for name, one in state.signatures.items() if name in state.actions}


def _is_kept(state: State, rule: Ruling, error: ProgramError, is_stored: bool) -> bool:
    is_old = state.origin == "stored" or (state.origin == "same" and isinstance(error, Trap))
    return is_old or (is_stored and rule not in state.program.positions)


def report_fault(state: State, name: str, cause: str) -> None:
    """Say in the journal what is wrong with a rule that a stored agent keeps."""
    state.note_once("warning", f"The rule {name} cannot be judged, so repeal or replace it: {cause.rstrip('.')}.", name)


def readings(gate: Gate, name: str) -> Iterator[Term]:
    """Yield the patterns through which rules read an action, with `_` for each variable that nothing else uses."""
    for state in (one.state for one in gate.chain()):
        rules = in_force(state)
        found = [(rule, rule.pattern) for rule in rules if is_about_deeds(rule)]
        for node, pattern in (*found, *past_actions([*state.program.statements, *rules])):
            if name in expanded(state.program, pattern):
                uses = Counter(subterms(*used(node)))
                yield substitute(pattern, {var: Var() for var in variables(pattern) if uses[var] == 1})


def is_always_forbidden(state: State, name: str) -> bool:
    """Whether a rule refuses every call of an action, whatever is believed, with no permission that could lift it."""
    rules = [
        rule
        for rule in in_force(state)
        if is_about_deeds(rule) and {name, ANY} & {*expanded(state.program, rule.pattern)}
    ]
    permissions = [one for one in state.norms if any(part in rules for part in one.norm.parts) and one.lifts]
    for rule in rules:
        args, annots = parts(rule.pattern)[1:] if is_literal(rule.pattern) else ((), ())
        is_for_all = not annots and all(type(arg) is Var for arg in args) and len({*args}) == len(args)
        if is_for_all and rule.restricts and all(one == TRUE for one in conditions(rule)):
            if isinstance(rule, Norm) and not (rule.beside or rule.within or rule.by):
                if not any(rule.name in one.lifts for one in permissions):
                    return True
            elif getattr(rule, "force", "") == "never":
                return True
    return False


def verify(state: State, *, is_stored: bool) -> None:
    """Raise an error if, now that all the actions are there, a plan or a rule names one that is not."""
    program, actions = state.program, state.actions
    for step in external_actions(program.plans):
        name, args, _ = parts(step.term)
        if name not in actions:
            hint = f"; for the goal, write `!{name}`" if is_goal(step.term, program) else suggestion(name, actions)
            hint = hint or "; mark a function with @conation.action, in a file of --actions or in the environment"
            raise ProgramError(step.place, f"there is no action `{name}`{hint}")
        if not actions[name].accepts(len(args)):
            raise ProgramError(step.place, f"{step.term} does not fit the action {actions[name]}")
    for group in only(ActionGroup, program.statements) if actions else ():
        for name in program.groups[group.name]:
            if name not in actions and not is_internal(name):
                raise ProgramError(group.place.at(name), f"there is no action `{name}`{suggestion(name, actions)}")
    for rule in in_force(state):
        for trap, _ in misnamed(state, rule):
            if not (_is_kept(state, rule, trap, is_stored)):
                raise trap
