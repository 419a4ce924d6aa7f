"""Adding and removing beliefs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conation.execution import selection
from conation.execution.intentions import Frame, Intention, Parts
from conation.logic.rules import Rule
from conation.logic.terms import TRUE, Terms, Var, copied, distinct, is_a, is_ground, is_plain, literal, resolve
from conation.logic.unification import Trail, includes, match, undo, unify_all
from conation.state.deeds import Deed

if TYPE_CHECKING:
    from conation.execution.mind import Mind


def add(m: Mind, it: Intention, parent: Frame | None, belief: Parts, kind: str) -> None:
    """`+belief` and its variants. As in Jason, a plan for the event runs within this intention."""
    name, args, annots = belief
    key = f"{name}/{len(args)}"
    if name in m.watched:
        m.gate.admit(it, [Deed("belief", literal(*belief))])
    if kind == "-+":
        sources = tuple([annot for annot in annots if is_a(annot, "source", 1)])
        if old := retract(m, key, (name, tuple([Var() for _ in args]), sources)):
            m.post("-", old)
    if (new := store(m, key, belief, last=kind == "+>")) is not None:
        _raise(m, it, parent, "+", (name, args, new), apart=kind == "++")


def remove(m: Mind, it: Intention, parent: Frame | None, belief: Parts, kind: str) -> None:
    """`-belief` and `--belief`."""
    if old := retract(m, f"{belief[0]}/{len(belief[1])}", belief):
        _raise(m, it, parent, "-", old, apart=kind == "--")


def add_quickly(m: Mind, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
    """`+belief` with no annotations. `keys` are its predicate and the triggers of its two events.

    This and the next two are short cuts for when the gate does not watch it and it is ground.
    """
    if (plans := m.code.get(keys[1])) is None:
        add(m, it, f, belief, "+")
        return None
    if m.beliefs.add(keys[0], belief[1], belief[2]) is not None:
        for enter in plans:
            if (frame := enter(m.scope, it, f, belief)) is not None:
                f = it.top = frame
                break
    return None if m.stale else f


def remove_quickly(m: Mind, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
    _, args, annots = belief
    table = m.beliefs.tables.get(keys[0])
    if table is None or table.rows.get(args) is not annots or m.code.get(keys[2]) != ():
        remove(m, it, f, belief, "-")
        return None
    m.beliefs.remove(keys[0], args, annots)
    return None if m.stale else f


def replace_quickly(m: Mind, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
    _, args, annots = belief
    table, code = m.beliefs.tables.get(keys[0]), m.code
    if table is not None and code.get(keys[1]) == () == code.get(keys[2]):
        for old in table.rows:
            if table.rows[old] is annots:
                m.beliefs.remove(keys[0], old, annots)
                m.beliefs.add(keys[0], args, annots)
                return None if m.stale else f
            break
    add(m, it, f, belief, "-+")
    return None


def _raise(m: Mind, it: Intention, parent: Frame | None, event: str, belief: Parts, apart: bool) -> None:
    if apart:
        m.post(event, belief)
    else:
        selection.select(m, it, parent, event, belief)


def store(m: Mind, key: str, belief: Parts, last: bool = False) -> Terms | None:
    """Add a belief, with no event. Gives the annotations that are new, or None if nothing is."""
    _, args, annots = belief
    beliefs = m.state.beliefs
    if all(map(is_ground, args + annots)):
        return beliefs.add(key, args, annots, last)
    beliefs.set_rules(key, (*beliefs.writable(key).rules, Rule(distinct(literal(*belief)), TRUE)))
    return annots


def retract(m: Mind, key: str, pattern: Parts) -> Parts | None:
    """Remove the first belief that unifies, with no event, and bind the pattern to it. Gives what went."""
    name, args, annots = pattern
    beliefs = m.state.beliefs
    table = beliefs.tables.get(key)
    if table is None:
        return None
    if table.rows.get(args) is annots and all(map(is_plain, args)):
        beliefs.remove(key, args, annots)
        return pattern
    trail: Trail = []
    for row in table.like(args):
        if unify_all(args, row, trail) and any(includes(known := table.rows[row], annots, trail)):
            wanted = tuple(map(resolve, annots))
            gone = tuple([annot for annot in known if any(match(one, annot) is not None for one in wanted)])
            beliefs.remove(key, row, gone)
            return name, row, gone
        undo(trail)
    for rule in table.rules:
        if rule.body == TRUE and match(literal(name, args, annots), rule.stamped_head) is not None:
            beliefs.set_rules(key, [other for other in table.rules if other is not rule])
            return name, copied(args), annots
    return None
