"""What compiled steps call. Each function gives the frame to run next, or None to have the interpreter look round."""

from __future__ import annotations

from conation.actions.deeds import Deed
from conation.execution import admission, failure, selection, waiting
from conation.execution.intentions import Frame, Intention, Turns, Wait, detached
from conation.execution.machine import Machine
from conation.language.checks import check
from conation.language.quoting import change_of_code, is_code, quote_trigger, unquote_plan
from conation.language.source import ProgramError
from conation.language.syntax import Plan
from conation.logic.arithmetic import CONNECTIVES, signature
from conation.logic.builtins import is_internal
from conation.logic.errors import Failure, suggestion
from conation.logic.spelling import BODY, NO_STEPS, PLAN, STEP
from conation.logic.terms import (
    FALSE,
    FROM_SELF,
    SELF,
    TRUE,
    Parts,
    Struct,
    Term,
    Terms,
    Var,
    is_a,
    literal,
    parts,
    resolve,
    sourced,
    variables,
)
from conation.policy.gate import Refusal, call_deeds

_LONGEST_LOOP = 20


def stamp(goal: Parts, source: Terms) -> Parts:
    """A goal or a belief with its source. Only the agent's own plans may name another."""
    name, args, annots = goal
    if source != FROM_SELF:
        annots = tuple([annot for annot in annots if not is_a(annot, "source", 1)])
    return name, args, sourced(annots, source)


def caller(m: Machine, it: Intention, f: Frame) -> Frame | None:
    """The parent for a last step that posts its own plan's event: `f` only if something still needs it."""
    name, args, _ = f.goal
    if f.hold is not None or f is it.atomic or m.plans("-!", f"{name}/{len(args)}"):
        return f
    return f if name in m.watched and m.gate.awaits(f.term) else f.parent


def looping(m: Machine, it: Intention, f: Frame) -> Frame | None:
    """The parent for any other last sub-goal. Where last calls have come round to `f`'s plan again, it is a loop."""
    frame = f.parent
    for _ in range(_LONGEST_LOOP):
        if frame is None or frame.step != frame.code.end:
            break
        if frame.code is f.code:
            return caller(m, it, f)
        frame = frame.parent
    return f


def spawn(m: Machine, it: Intention, goal: Parts) -> None:
    """`!!goal`."""
    m.post("+!", detached(goal))


def inquire(m: Machine, it: Intention, f: Frame, goal: Term, source: Terms) -> None:
    """`?goal`, when it is not believed."""
    name, args, _ = asked = stamp(parts(goal), source)
    if not m.plans("+?", f"{name}/{len(args)}"):
        raise untrue("?", goal)
    selection.select(m, it, f, "+?", asked)


def untrue(kind: str, condition: Term) -> Failure:
    if kind == "do":
        return Failure("ia_failed", f"{condition} failed")
    if kind == "?":
        return Failure("test_goal_failed", f"{condition} is not believed")
    return Failure("constraint_failed", f"{condition} does not hold")


def finish(m: Machine, it: Intention, f: Frame) -> None:
    """The end of a plan."""
    failure.leave(m, it, f, "succeeded")
    if f.code.plan.event == "+!" and f.goal[0] in m.watched and m.gate.has_duties():
        m.gate.succeeded(Deed("goal", resolve(literal(*f.goal))))
    if it.top is None:
        failure.end(m, it, "succeeded")


def unbind(cells: list[Var]) -> None:
    for cell in cells:
        cell.ref = None


def next_turn(turns: Turns) -> Terms | None:
    """The next solution of a `for` loop. Its first values are for the variables that were unbound."""
    cells, rows = turns.cells, turns.rows
    unbind(cells)
    if not rows:
        return None
    for cell, value in zip(cells, rows[-1], strict=False):
        cell.ref = value
    return rows.pop()


def perform(m: Machine, it: Intention, f: Frame, step: Term) -> None:
    """A variable as a step: an action, a condition, or a step or a body in braces, which shares its variables."""
    if type(step) is Struct and step.name == STEP:
        step = Struct(BODY, (step, NO_STEPS))
    if not (is_a(step, BODY, 2) or step == NO_STEPS or signature(step) in CONNECTIVES):
        return act(m, it, parts(step))
    shared = literal("body", tuple(variables(step)))
    term = Struct(PLAN, (Var(), quote_trigger("+", shared), TRUE, step))
    plan = f.code.plan
    (enter,) = m.selectors([checked(m, unquote_plan(term, plan.steps[f.step].place, plan.issuer))])
    it.top = enter(m.scope, it, f, parts(shared))
    return None


def change_code(m: Machine, it: Intention, kind: str, term: Term) -> bool:
    """Add or remove a term if it is a plan or a rule, and return whether it is."""
    if is_code(term):
        act(m, it, parts(change_of_code(kind, term)))
    return is_code(term)


def checked(m: Machine, plan: Plan) -> Plan:
    """A plan that was made at run time. One from another agent cannot make resources."""
    try:
        check([plan], m.state.program.resources)
    except ProgramError as error:
        raise Failure("wrong_arguments", error.message) from None
    if plan.issuer != SELF and plan.declared("yields", 2):
        raise Failure("forbidden", f"a plan from {plan.issuer} cannot say that it yields resources")
    return plan


def linger(m: Machine, it: Intention) -> None:
    """The end of the body of a plan with a goal condition, which alone can end the plan."""
    waiting.begin(m, it, Wait("condition", waiting.step_of(it), FALSE))


def act(m: Machine, it: Intention, call: Parts) -> None:
    """An action, internal or external."""
    name, args, _ = call
    if not is_internal(name):
        _act_outside(m, it, call)
    elif name not in m.watched:
        _act_inside(m, name, args)
    elif admission.admit_or_ask(m, it, deeds := call_deeds(name, args), "do", literal(*call)):
        _act_inside(m, name, args)
        if name != ".send":
            m.gate.succeeded(deeds[0])


def _act_inside(m: Machine, name: str, args: Terms) -> None:
    m.stepping = True
    if not any(m.scope.call(name, args, [], admitted=True)):
        raise Failure("ia_failed", f"{literal(name, args)} failed")


def _act_outside(m: Machine, it: Intention, call: Parts) -> None:
    name, args, _ = call
    if (action := m.state.actions.get(name)) is None:
        if against := [one for one in m.gate.judge([Deed("action", literal(*call))]) if one.force != "confirm"]:
            raise Refusal(against[0])
        raise Failure("action_failed", f"there is no action `{name}`{suggestion(name, m.state.actions)}")
    m.host.call(it, action, args)
