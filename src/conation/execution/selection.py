"""Choosing a plan for an event, and beginning it.

Where no norm, advice or cost can be reached, the first applicable plan is taken, as in Jason. Elsewhere
look-ahead passes over the ways that are forbidden or do not fit.
"""

from __future__ import annotations

from collections.abc import Iterator

from conation.actions.deeds import Deed, Objection
from conation.execution import admission
from conation.execution.admission import is_licensed
from conation.execution.faults import unmet
from conation.execution.intentions import MAX_DEPTH, Enter, Frame, Intention, too_deep
from conation.execution.machine import Machine
from conation.language.quantities import plain
from conation.language.syntax import Plan
from conation.logic.decimals import Exact
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import Parts, copied, is_ground, literal
from conation.logic.unification import Trail, undo, unify
from conation.lookahead.reach import has_plan, is_priced
from conation.lookahead.slots import first_free, is_past, taken
from conation.lookahead.ways import Lookahead, applicable, declared_deeds
from conation.policy.gate import Refusal
from conation.state.goals import Way


def start(m: Machine, it: Intention, event: str, goal: Parts, way: Way | None = None) -> None:
    """Give a new intention its first frame: by the way that deliberation chose, or by selection."""
    outer, m.current = m.current, it
    try:
        if way is None:
            select(m, it, None, event, goal, announced=True)
        else:
            begin(m, it, None, goal, way)
            if m.tracer is not None:
                m.tracer(event, literal(*goal), m.state.library.by_hash[way.plan])
    except (Failure, RecursionError) as error:
        m.fail(it, error)
    m.current = outer
    if it.top is None and it.wait is None and it.id in m.intentions:
        m.end(it, "dropped")
    m.schedule(it)


def select(m: Machine, it: Intention, parent: Frame | None, event: str, goal: Parts, announced: bool = False) -> None:
    """Put a frame for an event on top of an intention. A goal for which there is none fails."""
    if m.tracer is None:
        return _select(m, it, parent, event, goal, announced)
    before, (posted,) = it.top, copied((literal(*goal),))
    try:
        return _select(m, it, parent, event, goal, announced)
    finally:
        m.tracer(event, posted, it.top.code.plan if it.top and it.top is not before else None)


def _select(m: Machine, it: Intention, parent: Frame | None, event: str, goal: Parts, announced: bool) -> None:
    name, args, _ = goal
    if name in m.watched:
        if not announced:
            m.announce(event, goal)
        if m.is_careful(name):
            return _select_carefully(m, it, parent, event, goal)
    for enter in m.plans(event, f"{name}/{len(args)}"):
        if (frame := enter(m.scope, it, parent, goal)) is not None:
            it.top = frame
            return _entered(m, it, frame) if name in m.watched else None
    if event in ("+!", "+?"):
        raise no_plan(m, event, goal)
    return None


def _select_carefully(m: Machine, it: Intention, parent: Frame | None, event: str, goal: Parts) -> None:
    obstacle: Failure | Objection | None = None
    for option in _options(m, it, event, goal):
        if not isinstance(option, Way):
            if (frame := option(m.scope, it, parent, goal)) is not None:
                it.top = frame
                return _entered(m, it, frame)
        elif against := [objection for objection in option.objections if not is_licensed(it, objection)]:
            obstacle = obstacle or against[0]
        elif option.cost and m.state.ledger.shortfall(option.cost, it.hold):
            obstacle = obstacle or _unaffordable(m, it, option)
        elif (placed := _placed(m, option)) is None:
            obstacle = obstacle or Failure("resources", f"there is no free time for {option.name}")
        else:
            return begin(m, it, parent, goal, placed, reselect=True)
    term = literal(*goal)
    if obstacle is None and event == "+!" and is_ground(term):
        against = [objection for objection in m.gate.judge([Deed("goal", term)]) if not is_licensed(it, objection)]
        obstacle = against[0] if against else None
    if isinstance(obstacle, Objection):
        obstacle = admission.refused(m, [obstacle])
    if event in ("+!", "+?"):
        raise unmet(event, goal, obstacle) if obstacle else no_plan(m, event, goal)
    return None


def _options(m: Machine, it: Intention, event: str, goal: Parts) -> Iterator[Way | Enter]:
    """The ways, best first. While order is all that counts, the harmless plans are tried by their compiled code."""
    if it.hold is not None or m.gate.has_preferences():
        ways = Lookahead(m.state, m.gate, m.scope.view()).ways(literal(*goal), event, m.scope)
        yield from sorted(ways, key=lambda way: _merit(way, planned=it.hold is not None))
        return
    for option in m.options(event, f"{goal[0]}/{len(goal[1])}"):
        if not isinstance(option, Plan):
            yield option
        elif solutions := applicable(option, literal(*goal), m.scope):
            yield from Lookahead(m.state, m.gate, m.scope.view()).ways_by(option, solutions)


def _merit(way: Way, planned: bool) -> tuple[bool, Exact, Exact]:
    """Lower is better. Under a reservation the cheapest way is taken, as look-ahead expected."""
    return planned and way.stuck is not None, -way.bonus - way.preference, planned * sum(way.cost.values())


def _placed(m: Machine, way: Way) -> Way | None:
    """The way in its earliest free slots, if it has any."""
    if not way.stretches:
        return way
    if is_past(way, m.state.now()) or any(taken(m.state, slot) for slot in way.slots):
        return None
    return way if way.window is None else first_free(m.state, way, Lookahead(m.state, m.gate, m.scope.view()).against)


def _unaffordable(m: Machine, it: Intention, way: Way) -> Failure:
    name, lacking = next(iter(m.state.ledger.shortfall(way.cost, it.hold).items()))
    cost = way.cost[name]
    return Failure("resources", f"{way.name} needs {plain(cost)} {name}, and {plain(cost - lacking)} are free")


def no_plan(m: Machine, event: str, goal: Parts) -> Failure:
    name, args, _ = goal
    shown, library = f"{event}{literal(name, args)}", m.state.library
    if has_plan(library, literal(name, args), event):
        return unmet(event, goal, Failure("no_applicable", f"no plan for {shown} has a context that holds"))
    known = [key for key in library.filed if key.startswith(event) and key != f"{event}{name}/{len(args)}"]
    hint = suggestion(f"{event}{name}/{len(args)}", known)
    return unmet(event, goal, Failure("no_relevant", f"there is no plan for {shown}{hint}"))


def begin(m: Machine, it: Intention, parent: Frame | None, goal: Parts, way: Way, reselect: bool = False) -> None:
    """Begin a way: pass the gate, reserve its cost, and make its frame."""
    if parent is not None and parent.depth >= MAX_DEPTH:
        raise too_deep(goal)
    plan = m.state.library.by_hash[way.plan]
    values = dict(zip(way.bindings, copied(tuple(way.bindings.values())), strict=True)) if way.bindings else {}
    is_makers_say = m.gate.maker is not None and not reselect
    if is_makers_say or m.is_judged(plan) or not all(map(is_ground, goal[1] + goal[2])):
        bindings = {var: values[var.name] for var in plan.variables if var.name in values}
        term = literal(*goal)
        trail: Trail = []
        unify(head := m.scope.value(plan.head, bindings), term, trail)
        deeds = declared_deeds(plan, copied((term,))[0], bindings, m.scope)
        if is_makers_say:
            deeds.append(Deed("adoption", deeds[0].term))
        undo(trail)
        try:
            if not admission.admit_or_ask(m, it, deeds, plan.event, term, None if reselect else way):
                return
        except Refusal as refusal:
            raise unmet(plan.event, goal, refusal) from None
        unify(head, term, trail)
    it.top = frame = m.compiled(plan).frame(goal, parent, 0, values)
    if frame.code.atomic and it.atomic is None:
        it.atomic = frame
    if not reselect:
        frame.hold = it.hold
    elif way.cost or is_priced(plan):
        frame.hold = it.hold = m.state.ledger.reserve(frame.term, way, it.hold)
        m.state.ledger.top_up(it.hold)
    _entered(m, it, frame)


def _entered(m: Machine, it: Intention, frame: Frame) -> None:
    plan = frame.code.plan
    m.prioritised |= frame.code.priority is not None
    if plan.event == "+!":
        m.report(frame.goal, "executing")
        if (it.handled or it.trunk) and m.is_for(trunk := m.trunk_of(it), frame.goal):
            m.set_handled(trunk, None)
    if plan.until is not None:
        m.state.dependencies.invalidate(("until", it.id))
