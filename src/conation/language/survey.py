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
from conation.logic.terms import (
    FALSE,
    TRUE,
    Struct,
    Term,
    Var,
    is_a,
    is_literal,
    is_variable,
    operands,
    parts,
    subterms,
    variables,
)

ADDS = ("+", "+>", "++", "-+")
DELETES = ("-", "--", "-+")
QUESTIONS = (".done", ".succeeded")
"""The internal actions that find earlier calls, one at a time."""
CALL_OF = ".call_of"
"""One of those that also gives the call's id. Only `norms.occasions` writes it."""


def leaves(condition: Term) -> Iterator[Term]:
    """The beliefs, internal actions and relations of a condition, inside `.findall` and the like too."""
    todo = [condition]
    while todo:
        term = todo.pop()
        if isinstance(term, Struct) and term.name in ("&", "|", "not", "~") and term.args:
            todo += reversed(term.args)
        elif is_literal(term):
            yield term
            todo += reversed(inner_conditions(term))


def inner_conditions(leaf: Term) -> list[Term]:
    """The conditions that an internal action takes, or that a relation counts the solutions of."""
    name, args, _ = parts(leaf)
    if signature(leaf) in CONNECTIVES:
        return [parts(part)[1][0] for part in subterms(leaf) if signature(part) == (".count", 1)]
    return [args[at] for at in BUILTINS[name].conditions if at < len(args)] if name in BUILTINS else []


def literals(condition: Term) -> Iterator[Term]:
    """The beliefs and internal actions that a condition asks for."""
    return (term for term in leaves(condition) if signature(term) not in CONNECTIVES)


def is_question(term: Term) -> bool:
    return any(is_a(term, name, 2) for name in QUESTIONS)


def recalled(condition: Term, given: Iterable[Var]) -> set[Var]:
    """The variables of a condition that surely take their values from earlier calls.

    There are none if it has any that is given, since it may take an earlier value to stand for that one.
    """
    seen, found = set(given), set[Var]()
    if not seen.isdisjoint(variables(condition)):
        return found
    for at, part in enumerate(conjuncts := operands(condition, "&")):
        branches, new = operands(part, "|"), set(variables(part)) - seen
        is_member = is_a(part, ".member", 2) and type(members := parts(part)[1][1]) is Var and members in found
        if is_member or all(map(is_question, branches)):
            found |= new.intersection(*map(variables, branches))
        elif is_a(part, "not", 1):
            found |= recalled(parts(part)[1][0], seen.union(variables(*conjuncts[at + 1 :])))
        seen |= new
    return found


def is_lookup(term: Term) -> bool:
    """Whether a part of a condition asks for a belief."""
    is_named = is_literal(term) and signature(term) not in CONNECTIVES
    return is_named and term not in (TRUE, FALSE) and not is_internal(name_of(term))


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


def asked(node: Node) -> list[Term]:
    """All the conditions of a statement, and for a plan its steps too."""
    if isinstance(node, Norm):
        return [*conditions(node), *(part.company for part in node.parts if part.beside)]
    return [node.context, *(step.term for step in node.steps)] if isinstance(node, Plan) else conditions(node)


def mentioned(nodes: Iterable[Node]) -> frozenset[str]:
    """The names of the internal actions that some statements may call, even as data."""
    terms = (term for node in nodes for condition in asked(node) for term in subterms(condition))
    return frozenset(term.name for term in terms if isinstance(term, Struct) and is_internal(term.name))


def past_action(call: Term) -> Term | None:
    """The pattern that `.done`, `.succeeded` or `.total` asks about."""
    name, args, _ = parts(call)
    return args[name == ".total"] if name in (*QUESTIONS, ".total") and len(args) > 1 else None


def arguments_read(pattern: Term) -> set[int | str] | None:
    """The positions and names of the arguments that a pattern reads of a call, or None if it may read any."""
    if not is_literal(pattern):
        return None
    _, args, annots = parts(pattern)
    if not all(map(is_literal, annots)):
        return None
    return {*(at for at, arg in enumerate(args) if not (type(arg) is Var and arg.name == "_")), *map(name_of, annots)}


def past_actions(nodes: Iterable[Node]) -> Iterator[tuple[Node, Term]]:
    """The patterns of earlier calls that some statements ask about, each with its statement."""
    for node in nodes:
        for call in (call for condition in asked(node) for call in calls(condition)):
            if (pattern := past_action(call)) is not None:
                yield node, pattern


def history_asked(nodes: Iterable[Node]) -> Iterator[str]:
    """The names of those actions."""
    return (name_of(pattern) for _, pattern in past_actions(nodes))


def periods_asked(nodes: Iterable[Node]) -> Iterator[tuple[str, Term | None]]:
    """The same names, each with the period if it is `.total` that asks."""
    for call in (call for node in nodes for condition in asked(node) for call in calls(condition)):
        if (pattern := past_action(call)) is not None:
            yield name_of(pattern), parts(call)[1][2] if is_a(call, ".total", 4) else None


def chosen_start(plan: Plan) -> Term | None:
    """The variable that may be left unbound in `books`, for the agent to choose a start."""
    free = [start for _, start, _ in plan.declared("books", 3) if is_variable(start)]
    unbound = [start for start in free if start not in variables(plan.head, plan.context)]
    return next(iter(unbound + (free if plan.declared("between", 2) else [])), None)
