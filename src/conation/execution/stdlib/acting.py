"""Printing, waiting, sending, and changing the plan library."""

from __future__ import annotations

import re
from dataclasses import replace

from conation.execution import waiting
from conation.execution.intentions import Wait
from conation.execution.messages import ORDERS, PERFORMATIVES, Message
from conation.execution.stdlib.register import internal, mind, running
from conation.language.parser import parse_term
from conation.language.quantities import amount
from conation.language.source import ProgramError
from conation.language.syntax import Plan
from conation.logic.arithmetic import evaluate, is_calculated
from conation.logic.builtins import Answers
from conation.logic.errors import Failure, suggestion
from conation.logic.scope import Scope
from conation.logic.spelling import text
from conation.logic.terms import Atom, Term, Var, copied, is_list, items, parts

_LATER = ("askOne", "askAll", "tellHow", "untellHow", "askHow", "signal")


@internal(".print", "effect")
def _print(scope: Scope, *args: Term) -> Answers:
    mind(scope).host.output("".join(map(text, args)))
    return True


@internal(".fail")
def _fail(scope: Scope) -> Answers:
    return False


@internal(".my_name")
def _my_name(scope: Scope, name: Term) -> Answers:
    return [(Atom(mind(scope).host.name),)]


@internal(".now", "volatile")
def _now(scope: Scope, time: Term) -> Answers:
    return [(mind(scope).host.now(),)]


@internal(".wait", "step", conditions=(0,))
def _wait(scope: Scope, awaited: Term, timeout: Term | None = None, elapsed: Term | None = None) -> Answers:
    """`.wait(Milliseconds)`, or `.wait(Condition)` with a time-out and a variable for the time taken."""
    m, it = mind(scope), running(scope)
    if isinstance(awaited, Var):
        raise Failure("wrong_arguments", f"`.wait` has no value for {awaited}")
    wait = Wait("condition", waiting.step_of(it), awaited, elapsed=elapsed, since=m.host.now())
    if isinstance(awaited, (int, float)) or is_calculated(awaited):
        wait, timeout = replace(wait, kind="time"), awaited
    elif type(awaited) is str and (trigger := re.fullmatch(r"\s*([+-][!?]?)(.+)", awaited)):
        wait = replace(wait, kind="event", event=trigger[1], term=parse_term(trigger[2])[0])
    seconds = None if timeout is None else float(amount(evaluate(scope, timeout), "a time to wait")) / 1000
    waiting.begin(m, it, wait, seconds)
    return True


def _check_send(receivers: Term, performative: Term, content: Term) -> None:
    if performative in _LATER:
        raise Failure("wrong_arguments", f"the performative `{performative}` is not supported yet")
    if not isinstance(performative, Var) and performative not in PERFORMATIVES + ORDERS:
        hint = suggestion(str(performative), PERFORMATIVES + ORDERS)
        raise Failure("wrong_arguments", f"there is no performative `{performative}`{hint}")


@internal(".send", "effect", check=_check_send)
def _send(scope: Scope, receivers: Term, performative: Term, content: Term) -> Answers:
    _check_send(receivers, parts(performative)[0], content)
    host = mind(scope).host
    for part in items(content) if is_list(content) else [content]:
        parts(part)
    for receiver in items(receivers) if is_list(receivers) else [receivers]:
        host.send(Message(host.name, text(receiver), text(performative), copied((content,))[0]))
    return True


@internal(".add_plan", "effect")
def _add_plan(scope: Scope, source: Term) -> Answers:
    m = mind(scope)
    try:
        plans = m.host.program.read(Plan, text(source))
    except ProgramError as error:
        raise Failure("wrong_arguments", str(error)) from None
    for plan in plans:
        m.add_plan(plan)
    return True
