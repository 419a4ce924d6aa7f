"""What compiled steps call. Each function gives the frame to run next, or None to have the mind look round."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING

from conation.execution import failure, selection, waiting
from conation.execution.gate import Refusal
from conation.execution.intentions import Frame, Intention, Parts, Wait
from conation.logic.builtins import is_internal
from conation.logic.errors import Failure, suggestion
from conation.logic.rules import Rule
from conation.logic.terms import (
    FROM_SELF,
    TRUE,
    Term,
    Terms,
    Var,
    bare,
    copied,
    distinct,
    is_a,
    is_ground,
    is_plain,
    literal,
    parts,
    resolve,
    sourced,
)
from conation.logic.unification import Trail, includes, match, undo, unify_all
from conation.state.deeds import Deed

if TYPE_CHECKING:
    from conation.execution.mind import Mind


def stamp(goal: Parts, source: Terms) -> Parts:
    """A goal or a belief with its source. Only the agent's own plans may name another."""
    name, args, annots = goal
    if source != FROM_SELF:
        annots = tuple([annot for annot in annots if not is_a(annot, "source", 1)])
    return name, args, sourced(annots, source)


def caller(m: Mind, it: Intention, f: Frame) -> Frame | None:
    """The parent for a last step that posts its own plan's event: `f` only if something still needs it."""
    name, args, _ = f.goal
    if f.hold is not None or f is it.atomic or m.plans("-!", f"{name}/{len(args)}"):
        return f
    return f if name in m.watched and m.gate.awaits(f.term) else f.parent


def achieve(m: Mind, it: Intention, parent: Frame | None, goal: Parts, key: str | None) -> Frame | None:
    """`!goal`."""
    if key is None or goal[0] in m.watched:
        selection.select(m, it, parent, "+!", goal)
        return None
    scope = m.scope
    for enter in m.plans("+!", key):
        if (frame := enter(scope, it, parent, goal)) is not None:
            it.top = frame
            return frame
    raise selection.no_plan(m, "+!", goal)


def spawn(m: Mind, it: Intention, goal: Parts) -> None:
    """`!!goal`."""
    name, args, annots = goal
    terms = copied(args + annots)
    m.post("+!", (name, terms[: len(args)], terms[len(args) :]))


def inquire(m: Mind, it: Intention, f: Frame, goal: Term, source: Terms) -> None:
    """`?goal`, when it is not believed."""
    name, args, _ = asked = stamp(parts(goal), source)
    if not m.plans("+?", f"{name}/{len(args)}"):
        raise untrue("?", goal)
    selection.select(m, it, f, "+?", asked)


def untrue(kind: str, condition: Term) -> Failure:
    if kind == "?":
        return Failure("test_goal_failed", f"{condition} is not believed")
    return Failure("constraint_failed", f"{condition} does not hold")


def finish(m: Mind, it: Intention, f: Frame) -> None:
    """The end of a plan."""
    failure.leave(m, it, f, "succeeded")
    if f.code.plan.event == "+!" and f.goal[0] in m.watched:
        m.gate.succeeded(Deed("goal", resolve(literal(*f.goal))))
    if it.top is None:
        failure.end(m, it, "succeeded")


def unbind(cells: list[Var]) -> None:
    for cell in cells:
        cell.ref = None


def next_turn(cells: list[Var], rows: list[Terms]) -> Terms | None:
    """The next solution of a `for` loop. Its first values are for the variables that were unbound."""
    unbind(cells)
    if not rows:
        return None
    for cell, value in zip(cells, rows[-1], strict=False):
        cell.ref = value
    return rows.pop()


def add(m: Mind, it: Intention, parent: Frame | None, belief: Parts, key: str | None, kind: str) -> Frame | None:
    """`+belief` and its variants. As in Jason, a plan for the event runs within this intention."""
    name, args, annots = belief
    key = key or f"{name}/{len(args)}"
    if name in m.watched:
        m.gate.admit(it, [Deed("belief", literal(*belief))])
    if kind == "-+" and (old := retract(m, key, (name, tuple([Var() for _ in args]), _sources(annots)))):
        m.post("-", old)
    new = store(m, key, belief, last=kind == "+>")
    if new is not None:
        _announce(m, it, parent, "+", (name, args, new), apart=kind == "++")
    return None


def remove(m: Mind, it: Intention, parent: Frame | None, belief: Parts, key: str | None, kind: str) -> Frame | None:
    """`-belief` and `--belief`."""
    if old := retract(m, key or f"{belief[0]}/{len(belief[1])}", belief):
        _announce(m, it, parent, "-", old, apart=kind == "--")
    return None


def _sources(annots: Terms) -> Terms:
    return tuple([annot for annot in annots if is_a(annot, "source", 1)])


def _announce(m: Mind, it: Intention, parent: Frame | None, event: str, belief: Parts, apart: bool) -> None:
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
    trail: Trail = []
    positions = tuple([at for at, arg in enumerate(args) if is_plain(arg)])
    for row in table.lookup(positions, tuple([args[at] for at in positions]), len(args)):
        if unify_all(args, row, trail) and any(includes(table.rows[row], annots, trail)):
            gone = tuple(map(resolve, annots))
            beliefs.remove(key, row, gone)
            return name, row, gone
        undo(trail)
    for rule in table.rules:
        if rule.body == TRUE and match(literal(name, args), bare(rule.head)) is not None:
            beliefs.set_rules(key, [other for other in table.rules if other is not rule])
            return name, copied(args), annots
    return None


def act(m: Mind, it: Intention, call: Parts) -> None:
    """An action, internal or external."""
    name, args, _ = call
    if not is_internal(name):
        _act_outside(m, it, call)
    elif name not in m.watched:
        _act_inside(m, name, args)
    elif selection.pass_gate(m, it, [deed := Deed("action", literal(name, args))], "do", literal(*call)):
        _act_inside(m, name, args)
        m.gate.succeeded(deed)


def _act_inside(m: Mind, name: str, args: Terms) -> None:
    if not any(m.scope.call(name, args, [], admitted=True)):
        raise Failure("ia_failed", f"{literal(name, args)} failed")


def _act_outside(m: Mind, it: Intention, call: Parts) -> None:
    name, args, _ = call
    term, action = literal(*call), m.actions.get(name)
    if action is None:
        if against := [objection for objection in m.gate.judge([Deed("action", term)]) if objection.force != "confirm"]:
            raise Refusal(against[0])
        raise Failure("action_failed", f"there is no action `{name}`{suggestion(name, m.actions)}")
    values, deeds = action.prepare(args)
    if not selection.pass_gate(m, it, deeds, "do", term):
        return
    if it.hold is not None and not action.read_only:
        m.state.ledger.mark_acted(it.hold)
    try:
        result = action.invoke(values)
    except Exception as error:
        raise action.failure(term, error) from error
    if inspect.isawaitable(result):
        waiting.begin(m, it, Wait("action", waiting.step_of(it), term, deeds=tuple(deeds)))
        m.host.await_action(it, result)
    else:
        waiting.acted(m, term, deeds, result)
