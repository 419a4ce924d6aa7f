"""What an agent's rules come to, given its actions. The gate works this out again when either changes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from conation.language.mistakes import Trap
from conation.language.program import Program
from conation.language.slips import slip_for
from conation.language.survey import past_actions
from conation.language.syntax import ANY_ACTION, Advice, Modality, Node, Norm, Ruling, name_of, parts_of
from conation.language.traps import Reader, Reading, reading
from conation.language.vocabulary import any_of
from conation.logic.terms import Term, is_a, is_literal, parts, predicate
from conation.lookahead.reach import ANY
from conation.state.state import State


@dataclass(frozen=True)
class Links:
    misfits: dict[str, list[tuple[Ruling, str]]] = field(default_factory=dict)
    """By action, the restrictions that cannot judge any call of it, each with the cause."""
    void: dict[str, str] = field(default_factory=dict)
    """By name, the permissions that misname an action, each with the cause."""
    limits: dict[str, list[Ruling]] = field(default_factory=dict)
    """By action, the rules that add up its calls."""
    results: set[str] = field(default_factory=set)
    """The actions whose results some condition asks for by name."""
    followed: dict[str, list[tuple[Term, Reading]]] = field(default_factory=dict)
    """By action, the patterns through which rules that test paths read its earlier calls, with those rules."""
    paired: set[str] = field(default_factory=set)
    """The names of the literals that some prohibition forbids together with others."""
    causes: set[str] = field(default_factory=set)
    """The actions that declare one of those as an effect, where the program does not keep it as a belief."""


_NONE = Links()


def in_force(state: State) -> list[Ruling]:
    """Return the rules, with each norm about a formula as its parts."""
    norms = [enacted.norm for enacted in state.norms] if state.has("norms") else []
    return parts_of([*norms, *(given.advice for given in (state.advice if state.has("advice") else ()))])


def expanded(program: Program, pattern: Term) -> tuple[str, ...]:
    """Return the names that a pattern may match. `ANY` stands for all."""
    return (ANY,) if (name := name_of(pattern)) == ANY_ACTION else program.actions_named(name)


def is_about_deeds(rule: Ruling) -> bool:
    return not isinstance(rule, Advice) or rule.move == "do"


def _is_permission(rule: Ruling) -> bool:
    return isinstance(rule, Norm) and rule.modality is Modality.PERMITTED


def links(state: State) -> Links:
    program, found, rules = state.program, Links(), in_force(state)
    for rule in rules:
        read = reading(program, rule)
        summed = {name: None for _, one in read.totals for name in expanded(program, one)}
        for name in summed:
            found.limits.setdefault(name, []).append(rule)
        for _, pattern in read.past if read.tests_paths else ():
            for name in expanded(program, pattern):
                found.followed.setdefault(name, []).append((pattern, read))
        if isinstance(rule, Norm) and rule.restricts:
            found.paired.update(name for other in rule.beside for name in expanded(program, other))
        if rule.restricts and is_about_deeds(rule):
            causes = [(name, state.misfits.get(rule.name)) for name in expanded(program, rule.pattern)]
            causes += [(name, trap.message) for trap, names in misnamed(state, rule) for name in names]
            for name, cause in causes:
                if cause:
                    found.misfits.setdefault(name, []).append((rule, cause))
        elif _is_permission(rule):
            found.void.update((rule.name, trap.message) for trap, _ in misnamed(state, rule))
    for action in state.actions.values() if found.paired else ():
        effects = [one for one, _ in action.effects if predicate(one) not in Reader.of(program).vocabulary.defined]
        found.causes.update([action.name] * any(name_of(effect) in found.paired for effect in effects))
    for _, pattern in past_actions([*program.statements, *rules]) if state.recorded else ():
        if is_literal(pattern) and any(is_a(annot, "result", 1) for annot in parts(pattern)[2]):
            found.results.update(expanded(program, pattern))
    return _NONE if found == _NONE else found


def misnamed(state: State, rule: Ruling) -> Iterator[tuple[Trap, tuple[str, ...]]]:
    """Yield each name in a rule that the actions show to be wrong, with those that it would let through."""
    if not (rule.restricts or _is_permission(rule)):
        return
    program, own = state.program, [(rule, rule.pattern)] * (rule.restricts and is_about_deeds(rule))
    reader = Reader.of(program)
    for key, place in reading(program, rule).unknown.items():
        if name_of(call := any_of(key)) in (*state.actions, *program.groups) and key not in state.beliefs.tables:
            message = f"calling `{name_of(call)}` adds no belief; for the call, write `.done({call}, _)`"
            yield Trap(place, f"{message}, or for a belief, `input {call}.`"), expanded(program, rule.pattern)
    asked: list[tuple[Node, Term]] = [*own, *reading(program, rule).past]
    for node, pattern in asked:
        for name in program.actions_named(name_of(pattern)):
            if name in state.actions or name in (ANY, ANY_ACTION):
                continue
            if pattern is not rule.pattern and state.actions and predicate(pattern) in reader.vocabulary.rules:
                cause = f"`{name}` is a rule, and only an action has earlier calls; collect its answers with `.findall`"
                yield Trap(node.place.at(name), cause), expanded(program, rule.pattern)
            if name in reader.doable:
                continue
            if meant := slip_for(name, [*state.actions, *program.groups, ANY_ACTION, *reader.doable]):
                trap = Trap(node.place.at(name), f"there is no action `{name}`; did you mean `{meant}`?")
                yield trap, expanded(program, meant if pattern is rule.pattern else rule.pattern)
