"""The steps that add and remove beliefs."""

from __future__ import annotations

from conation.actions.deeds import Deed
from conation.execution import admission, selection
from conation.execution.intentions import Frame, Intention
from conation.execution.machine import Machine
from conation.logic.revision import retract, store
from conation.logic.terms import Parts, Var, is_a, literal


def add(m: Machine, it: Intention, parent: Frame | None, belief: Parts, kind: str) -> None:
    """`+belief` and its variants. As in Jason, a plan for the event runs within this intention."""
    name, args, annots = belief
    key = f"{name}/{len(args)}"
    if name in m.watched:
        admission.admit(m, it, [Deed("belief", literal(*belief))])
    if kind == "-+":
        sources = tuple([annot for annot in annots if is_a(annot, "source", 1)])
        if old := retract(m.beliefs, key, (name, tuple([Var() for _ in args]), sources)):
            m.post("-", old)
    if (new := store(m.beliefs, key, belief, last=kind == "+>")) is not None:
        _raise(m, it, parent, "+", (name, args, new), apart=kind == "++")


def remove(m: Machine, it: Intention, parent: Frame | None, belief: Parts, kind: str) -> None:
    """`-belief` and `--belief`."""
    if old := retract(m.beliefs, f"{belief[0]}/{len(belief[1])}", belief):
        _raise(m, it, parent, "-", old, apart=kind == "--")


def add_quickly(m: Machine, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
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


def remove_quickly(m: Machine, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
    _, args, annots = belief
    table = m.beliefs.tables.get(keys[0])
    if table is None or table.rows.get(args) is not annots or m.code.get(keys[2]) != ():
        remove(m, it, f, belief, "-")
        return None
    m.beliefs.remove(keys[0], args, annots)
    return None if m.stale else f


def replace_quickly(m: Machine, it: Intention, f: Frame, belief: Parts, keys: tuple[str, str, str]) -> Frame | None:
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


def _raise(m: Machine, it: Intention, parent: Frame | None, event: str, belief: Parts, apart: bool) -> None:
    if apart:
        m.post(event, belief)
    else:
        selection.select(m, it, parent, event, belief)
