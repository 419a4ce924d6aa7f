"""Sets, maps and queues. An unbound variable where one is expected becomes a new one."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable
from copy import copy
from typing import Any

from conation.execution.stdlib.register import arities
from conation.execution.stdlib.sequences import elements
from conation.logic.builtins import BUILTINS, Answers, Builtin, Kind
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.spelling import spell
from conation.logic.terms import Collection, Term, Var, copied, listed, order

Rests = list[tuple[Term, ...]] | bool | None
"""The answers for the arguments after the collection. None succeeds and binds nothing."""
Operation = Callable[..., Rests]


def _on(kinds: str, verb: str, kind: Kind = "effect") -> Callable[[Operation], Operation]:
    def register(operation: Operation) -> Operation:
        for family in kinds.split():

            def answer(scope: Scope, given: Term, *rest: Term, family: str = family) -> Answers:
                held = Collection(family) if isinstance(given, Var) else given
                if not isinstance(held, Collection) or held.kind.replace("priority", "queue") != family:
                    raise Failure("wrong_arguments", f"{spell(given)} is not a {family}")
                found = operation(held, *rest)
                return (
                    found
                    if isinstance(found, bool)
                    else [(held, *more) for more in ([rest] if found is None else found)]
                )

            name = f".{family}.{verb}"
            BUILTINS[name] = Builtin(name, answer, arities(operation), kind)
        return operation

    return register


@_on("set map queue", "create")
def _create(held: Collection, sort: Term | None = None) -> Rests:
    if sort == "priority" and held.kind == "queue":
        held.kind, held.content = "priority", []
    return None


@_on("set queue", "add")
def _add(held: Collection, element: Term) -> Rests:
    (element,) = copied((element,))
    if held.kind == "priority":
        insort(held.content, element, key=order)
    elif held.kind == "queue":
        held.content.append(element)
    else:
        held.content[element] = element
    return None


@_on("set queue", "add_all")
@_on("set", "union")
def _add_all(held: Collection, more: Term) -> Rests:
    for element in elements(more):
        _add(held, element)
    return None


@_on("set", "remove")
def _remove(held: Collection, element: Term) -> Rests:
    return held.content.pop(element, None) is not None


@_on("set", "difference")
def _difference(held: Collection, others: Term) -> Rests:
    for element in elements(others):
        held.content.pop(element, None)
    return None


@_on("set", "intersection")
def _intersection(held: Collection, others: Term) -> Rests:
    held.content = {element: element for element in elements(others) if element in held.content}
    return None


@_on("set map queue", "clear")
def _clear(held: Collection) -> Rests:
    held.content.clear()
    return None


@_on("set map queue", "copy", "query")
def _copy(held: Collection, other: Term) -> Rests:
    return [(Collection(held.kind, copy(held.content)),)]


@_on("set queue", "to_list", "query")
def _to_list(held: Collection, found: Term) -> Rests:
    return [(listed(held.elements()),)]


@_on("queue", "head", "query")
def _head(held: Collection, element: Term) -> Rests:
    return [(held.content[0],)] if held.content else False


@_on("queue", "remove")
def _take(held: Collection, element: Term) -> Rests:
    if not held.content:
        return False
    return [(held.content.popleft() if held.kind == "queue" else held.content.pop(0),)]


@_on("map", "put")
def _put(held: Collection, key: Term, value: Term) -> Rests:
    key, value = copied((key, value))
    held.content[key] = value
    return None


@_on("map", "get", "query")
def _get(held: Collection, key: Term, value: Term, *default: Term) -> Rests:
    found: Any = held.content.get(key, *default[:1])
    return found is not None and [(key, found, *default)]


@_on("map", "remove")
def _forget(held: Collection, key: Term, value: Term) -> Rests:
    return key in held.content and [(key, held.content.pop(key))]


@_on("map", "key", "query")
def _key(held: Collection, key: Term) -> Rests:
    return key in held.content or [(known,) for known in held.content]


@_on("map", "value", "query")
def _value(held: Collection, value: Term) -> Rests:
    return [(known,) for known in held.content.values()]
