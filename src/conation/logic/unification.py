"""Unification.

It binds variables in place and notes them on a trail, so that the caller can take the bindings back.
`match` wraps that in a pure function.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TypeAlias

from conation.logic.names import is_alike
from conation.logic.terms import (
    ABSENT,
    ANNOTATED,
    NEGATED,
    OTHERS,
    QUALIFIED,
    WRAPPERS,
    Bindings,
    Struct,
    Term,
    Terms,
    Var,
    annotated,
    bare,
    complement,
    copied,
    instantiate,
    is_a,
    is_list,
    is_literal,
    is_plain,
    is_variable,
    listed,
    namespace_of,
    parts,
    resolve,
    substitute,
    variables,
    walk,
)

Trail: TypeAlias = list[Var]

_OPEN = frozenset({Var, Struct})
_NOTHING = (ABSENT, "null")
_WIDE = 16


class LooseTrail(list[Var]):
    """With this for a trail, a name unifies with every way to write it."""

    needed: Container[str] = ()
    """A variable of one of these names is `absent` if the key that should give it a value is missing."""


def loose_trail(needed: Container[str]) -> Trail:
    trail = LooseTrail()
    trail.needed = needed
    return trail


def unify(a: Term, b: Term, trail: Trail) -> bool:
    """Make two terms equal. As in Jason, `b` may have more annotations than `a`.

    Bindings made before a failure stay on the trail.
    """
    if type(b) is Var and b.ref is None and type(a) not in _OPEN:
        b.ref = a
        trail.append(b)
        return True
    if type(a) is Var and a.ref is None and type(b) not in _OPEN:
        a.ref = b
        trail.append(a)
        return True
    todo: list[tuple[Term, Term]] = []
    while True:
        while type(a) is Var and a.ref is not None:
            a = a.ref
        while type(b) is Var and b.ref is not None:
            b = b.ref
        if a is b:
            pass
        elif type(a) is Var:
            if not _bind(a, b, trail):
                return False
        elif type(b) is Var:
            if not _bind(b, a, trail):
                return False
        elif type(a) is Struct or type(b) is Struct:
            if not _descend(a, b, todo, trail):
                return False
        elif a != b and not (type(trail) is LooseTrail and is_alike(a, b)):
            return False
        if not todo:
            return True
        a, b = todo.pop()


def _bind(var: Var, value: Term, trail: Trail) -> bool:
    if type(value) is Struct and not value.ground and var in variables(value):
        return False
    var.ref = value
    trail.append(var)
    return True


def _descend(a: Term, b: Term, todo: list[tuple[Term, Term]], trail: Trail) -> bool:
    """Compare the outsides of two terms, and leave their arguments to do."""
    if is_variable(a) or is_variable(b):
        a, b = resolve(a), resolve(b)
    if _is_pattern(b) and not _is_pattern(a):
        a, b = b, a
    if type(trail) is LooseTrail and type(a) is not type(b) and (is_list(a) or is_list(b)):
        return is_alike(a, b)
    if type(trail) is LooseTrail and trail.needed and type(a) is Struct and a.name == "object" and b in _NOTHING:
        return not a.ground and any(includes((), a.annots, trail))
    if type(a) is not type(b) and ABSENT in (a, b):
        return ABSENT.name in (a, b)
    if type(a) is not Struct:
        todo.append((a, bare(b)))
        return type(b) is not Struct or bool(b.annots)
    if a.annots:
        if a.ground and a == b:
            return True
        todo.append((a.args[0], bare(b)) if a.name == ANNOTATED else (bare(a), b))
        return any(includes(b.annots if type(b) is Struct else (), a.annots, trail))
    if a.name == QUALIFIED and is_literal(b):
        todo += zip(a.args, namespace_of(b), strict=True)
    elif a.name == NEGATED and is_literal(b) and parts(b)[0].startswith("~"):
        todo.append((a.args[0], annotated(complement(b), parts(b)[2])))
    elif type(b) is Struct and a.name == b.name and len(a.args) == len(b.args):
        todo += zip(reversed(a.args), reversed(b.args), strict=True)
    else:
        return False
    return True


def _is_pattern(term: Term) -> bool:
    """Whether it takes the other term apart, on whichever side it stands."""
    return type(term) is Struct and (term.name in WRAPPERS or any(is_a(annot, OTHERS, 1) for annot in term.annots))


def unify_all(a: Terms, b: Terms, trail: Trail) -> bool:
    return all(x is y or unify(x, y, trail) for x, y in zip(a, b, strict=True))


def includes(have: Terms, wanted: Terms, trail: Trail, used: Terms = ()) -> Iterator[bool]:
    """Succeed once for each way in which every wanted annotation unifies with one that is there."""
    if not wanted:
        yield True
        return
    if len(wanted) > _WIDE and all(map(_is_key, (*have, *wanted))):
        yield from _includes_by_halves(have, wanted, trail)
        return
    first, mark = wanted[0], len(trail)
    if type(first) is Struct and first.name == OTHERS:
        if unify(first.args[0], listed(annot for annot in have if annot not in used), trail):
            yield True
        undo(trail, mark)
        return
    for annot in have:
        if unify(first, annot, trail):
            yield from includes(have, wanted[1:], trail, (*used, annot))
        undo(trail, mark)
    if type(trail) is LooseTrail and trail.needed and _is_missing(first, have, trail):
        yield from includes(have, wanted[1:], trail, used)
    undo(trail, mark)


def _is_key(annot: Term) -> bool:
    """Whether only an annotation of the same name can unify with it."""
    return type(annot) is Struct and annot.name != OTHERS and not _is_pattern(annot)


def _includes_by_halves(have: Terms, wanted: Terms, trail: Trail) -> Iterator[bool]:
    """For an object with many keys, so that neither the depth nor the scans grow with each key."""

    def of(keys: Terms) -> Iterator[bool]:
        names = {parts(key)[0] for key in keys}
        return includes(tuple([annot for annot in have if parts(annot)[0] in names]), keys, trail)

    for _ in of(wanted[: len(wanted) // 2]):
        yield from of(wanted[len(wanted) // 2 :])


def _is_missing(key: Term, have: Terms, trail: LooseTrail) -> bool:
    """Whether a key that is needed is not there. If so, its variables are bound to `absent`."""
    if type(key) is not Struct or any(type(annot) is Struct and annot.name == key.name for annot in have):
        return False
    return (
        len(key.args) == 1
        and any(var.name in trail.needed for var in variables(key))
        and unify(key.args[0], ABSENT, trail)
    )


def split(term: Term, name: str, arity: int, trail: Trail) -> Terms | None:
    """The arguments of a term, if it has this name and arity or can be bound to one that has."""
    term = walk(term)
    if type(term) is Struct and term.name == name:
        return term.args if len(term.args) == arity else None
    if is_variable(term):
        args = tuple([Var() for _ in range(arity)])
        return args if unify(Struct(name, args), term, trail) else None
    return None


def undo(trail: Trail, mark: int = 0) -> None:
    """Unbind all but the first `mark` variables of the trail."""
    while len(trail) > mark:
        trail.pop().ref = None


def match(
    pattern: Term, term: Term, bindings: Bindings | None = None, loosely: bool = False, needed: Container[str] = ()
) -> dict[Var, Term] | None:
    """The bindings, extended so that the pattern unifies with the term. Neither term changes."""
    found = dict(bindings or {})
    if not (found or loosely) and is_plain(pattern) and is_plain(term):
        return found if pattern == term else None
    trail = loose_trail(needed) if loosely else []
    unified = unify(instantiate(pattern, found), substitute(term, {}), trail)
    result = frozen(found) if unified else None
    undo(trail)
    return result


def frozen(bindings: Bindings) -> dict[Var, Term]:
    """Bindings as they are now, safe from later bindings and from undoing."""
    return dict(zip(bindings, copied(tuple(bindings.values())), strict=True))


def overlap(a: Term, b: Term, loosely: bool = False) -> bool:
    """Whether two patterns have an instance in common."""
    return match(a, b, None, loosely) is not None or match(b, a, None, loosely) is not None


def subsumes(pattern: Term, term: Term) -> bool:
    """Whether the term is an instance of the pattern, whatever its own variables turn out to be."""
    constants = {var: Struct("[var]", (number,)) for number, var in enumerate(variables(term))}
    return match(pattern, substitute(term, constants)) is not None
