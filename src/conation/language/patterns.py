"""The plan patterns for declarative goals, as in `{ begin dg(clean) } ... { end }`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from conation.language.parser import parse
from conation.language.quoting import respelt
from conation.language.source import Place, ProgramError, Source
from conation.language.syntax import Node, Plan, Simple
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, bare, conjunction, distinct, is_literal, parts
from conation.logic.unification import overlap

_ARITIES = {"dg": (1,), "bdg": (1,), "ebdg": (1,), "bc": (1, 2), "smc": (2,), "rc": (2,), "omc": (3,), "mg": (1, 2)}


def applied(pattern: Term, nodes: Sequence[Node], place: Place) -> list[Node]:
    """The plans between `begin` and `end`, with what the pattern adds to them."""
    name, args, _ = parts(distinct(pattern))
    if len(args) not in _ARITIES.get(name, ()) or not all(map(is_literal, args)):
        known = ", ".join(_ARITIES)
        raise ProgramError(place, f"there is no pattern {name}/{len(args)}; there are namespace, {known}")
    goal, *others = map(spell, args)

    def written(text: str) -> list[Node]:
        found = parse(Source("<pattern>", text))
        return [replace(node, place=place) for node in found]

    def inside(default: str, given: Sequence[Term] = ()) -> list[Node]:
        return applied(given[0] if given else Struct(default, args[:1]), nodes, place)

    if name in ("dg", "ebdg"):
        own = [_checked(node, args[0], number, name == "ebdg") for number, node in enumerate(nodes)]
        forget = f".abolish(p__f(_, {goal})); " * (name == "ebdg")
        retry = f"-!{goal} <- !{goal} ." * (name == "ebdg")
        return [*written(f"+!{goal} : {goal} ."), *own, *written(f"{retry} +{goal} <- {forget}.succeed_goal({goal}).")]
    if name == "bdg":
        return inside("dg") + written(f"-!{goal} <- !{goal} .")
    if name == "bc":
        return inside("bdg", args[1:]) + written(f"+!{goal} <- !{goal} .")
    if name == "mg":
        return written(f"{goal}[source(percept)]. -{goal} <- !{goal} .") + inside("bc", args[1:])
    impossible = f"+{others[0]} <- .fail_goal({goal})." * (name != "rc")
    unmotivated = f"-{others[-1]} <- .succeed_goal({goal})." * (name != "smc")
    return inside("bc") + written(f"{impossible} {unmotivated}")


def _checked(node: Node, goal: Term, number: int, only_once: bool) -> Node:
    """A plan for the goal ends by testing it. With `only_once`, it is not tried a second time."""
    if not (isinstance(node, Plan) and node.event == "+!" and overlap(node.head, goal)):
        return node
    tried = Struct("p__f", (number, bare(node.head)))
    body = (*[Simple(node.place, "+", tried)] * only_once, *node.body, Simple(node.place, "?", bare(node.head)))
    context = conjunction(Struct("not", (tried,)), node.context) if only_once else node.context
    return respelt(replace(node, context=context, body=body))
