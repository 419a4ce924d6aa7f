"""What a program's statements mention: the calls in its conditions, and the deeds in its plans."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from conation.language.syntax import (
    Advice,
    Derivation,
    Motive,
    Node,
    Norm,
    Plan,
    Simple,
    Strategy,
    Task,
    Worse,
    name_of,
)
from conation.logic.arithmetic import CONNECTIVES, is_calculated, signature
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.terms import Struct, Term, is_literal, is_variable, parts, subterms, variables

ADDS = ("+", "+>", "++", "-+")
DELETES = ("-", "--", "-+")


def literals(condition: Term) -> Iterator[Term]:
    """The beliefs and internal actions that a condition asks for, inside `.findall` and the like too."""
    todo = [condition]
    while todo:
        term = todo.pop()
        if isinstance(term, Struct) and term.name in ("&", "|", "not", "~") and term.args:
            todo += reversed(term.args)
        elif isinstance(term, Struct) and signature(term) in CONNECTIVES:
            todo += [parts(part)[1][0] for part in subterms(term) if signature(part) == (".count", 1)]
        elif is_literal(term):
            yield term
            name, args, _ = parts(term)
            if name in BUILTINS:
                todo += [args[at] for at in BUILTINS[name].conditions if at < len(args)]


def calls(condition: Term) -> Iterator[Term]:
    """The internal actions that a condition calls."""
    return (term for term in literals(condition) if "." in parts(term)[0] and not is_calculated(term))


def conditions(node: Node) -> list[Term]:
    """The conditions of a statement other than a plan."""
    match node:
        case Derivation(rule=rule):
            return [rule.body]
        case Norm():
            return [term for term in (node.when, node.after, node.until) if term is not None]
        case Task():
            return [node.clauses[word] for word in ("when", "until") if word in node.clauses]
        case Motive() | Worse() | Advice() | Strategy():
            return [node.when]
    return []


def is_volatile(condition: Term) -> bool:
    names = [parts(term)[0] for term in calls(condition)]
    return any(name in BUILTINS and BUILTINS[name].kind == "volatile" for name in names)


def is_judged_per_deed(norm: Norm, condition: Term) -> bool:
    """Whether a norm's `when` or `until` is about each deed, rather than about when the norm is in force."""
    open_variables = set(variables(norm.content)) - set(variables(norm.after))
    about_deed = not open_variables.isdisjoint(variables(condition)) or is_volatile(condition)
    if condition is norm.until is not norm.when and is_judged_per_deed(norm, norm.when):
        about_deed |= not (set(variables(norm.when)) - set(variables(norm.after))).isdisjoint(variables(condition))
    return norm.modality != "obliged" and condition is not norm.after and about_deed


def deeds(plan: Plan) -> Iterator[Term]:
    """What a plan's own steps may do: its goals, actions, added beliefs and declared effects."""
    yield from (effect for (effect,) in plan.declared("effect", 1))
    yield from calls(plan.context)
    for step in plan.steps:
        if isinstance(step, Simple) and step.kind in ("!", "!!", "do", *ADDS):
            yield step.term
            yield from calls(step.term) if step.kind == "do" else ()
        else:
            yield from calls(step.term)


def external_actions(plans: Iterable[Plan]) -> Iterator[Simple]:
    for plan in plans:
        for step in plan.steps:
            is_action = isinstance(step, Simple) and step.kind == "do" and not is_variable(step.term)
            if isinstance(step, Simple) and is_action and not is_internal(parts(step.term)[0]):
                yield step


def past_actions(nodes: Iterable[Node]) -> Iterator[tuple[Node, Term]]:
    """The patterns that `.done` and `.total` ask about, each with its statement."""
    for node in nodes:
        asking = [node.context, *(step.term for step in node.steps)] if isinstance(node, Plan) else conditions(node)
        for name, args, _ in (parts(call) for condition in asking for call in calls(condition)):
            if name in (".done", ".total") and len(args) > 1:
                yield node, args[name == ".total"]


def history_asked(nodes: Iterable[Node]) -> Iterator[str]:
    """The names of those actions."""
    return (name_of(pattern) for _, pattern in past_actions(nodes))


def chosen_start(plan: Plan) -> Term | None:
    """The variable that may be left unbound in `books`, for a start to be chosen `between` two times."""
    starts = [start for _, start, _ in plan.declared("books", 3)] if plan.declared("between", 2) else []
    free = [start for start in starts if is_variable(start)]
    return next((start for start in free if start not in variables(plan.head, plan.context)), next(iter(free), None))
