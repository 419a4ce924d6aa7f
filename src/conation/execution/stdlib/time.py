"""The clock, and waiting."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime

from conation.execution import plans, waiting
from conation.execution.intentions import Wait, detached
from conation.execution.stdlib.register import function, internal, issuer, machine, running, state_of, string
from conation.execution.steps import stamp
from conation.language.quantities import SECONDS, amount
from conation.logic.arithmetic import evaluate, is_calculated
from conation.logic.builtins import Answers
from conation.logic.errors import Failure
from conation.logic.scope import CLOCK, VOLATILE, Scope
from conation.logic.spelling import BODY, TRIGGER, spell
from conation.logic.terms import Parts, Term, Var, from_agent, is_a, literal, parts

_UNITS = {"": 0.001, "ms": 0.001, **SECONDS, **{word[0]: seconds for word, seconds in SECONDS.items()}}


def _read_clock(scope: Scope) -> float:
    """A decision that rests on the time is made again at the next whole minute."""
    now = state_of(scope).now()
    scope.note(CLOCK, (), ((now // 60 + 1) * 60,))
    return now


def _today(scope: Scope) -> datetime:
    return datetime.fromtimestamp(_read_clock(scope), state_of(scope).zone)


@internal(".now", "volatile")
def _now(scope: Scope, time: Term) -> Answers:
    return [(_read_clock(scope),)]


@internal(".nano_time", "volatile")
def _nano_time(scope: Scope, time: Term) -> Answers:
    return [(round(_read_clock(scope) * 1e6) * 1000,)]


@function("system.time", 0)
def _milliseconds(scope: Scope) -> int:
    scope.note(VOLATILE)
    return round(_read_clock(scope) * 1000)


@internal(".date", "volatile")
def _date(scope: Scope, year: Term, month: Term, day: Term) -> Answers:
    return [_today(scope).timetuple()[:3]]


@internal(".time", "volatile")
def _time(scope: Scope, hour: Term, minute: Term, second: Term, millisecond: Term | None = None) -> Answers:
    now = _today(scope)
    return [(now.hour, now.minute, now.second, now.microsecond // 1000)[: 3 if millisecond is None else 4]]


@internal(".wait", "step", conditions=(0,))
def _wait(scope: Scope, awaited: Term, timeout: Term | None = None, elapsed: Term | None = None) -> Answers:
    """For milliseconds; or for a condition or an event, with a time-out and a variable for the time taken."""
    m, it = machine(scope), running(scope)
    if isinstance(awaited, Var):
        raise Failure("wrong_arguments", f"`.wait` has no value for {awaited}")
    wait = Wait("condition", waiting.step_of(it), awaited, elapsed=elapsed, since=m.state.now())
    if isinstance(awaited, (int, float)) or is_calculated(awaited):
        timeout = evaluate(scope, awaited)
        wait = replace(wait, kind="time", term=timeout)
    elif type(awaited) is str or is_a(awaited, BODY, 2) or is_a(awaited, TRIGGER, 2):
        event, head = plans.trigger(awaited)
        wait = replace(wait, kind="event", event=event, term=evaluate(scope, head))
    seconds = None if timeout is None else float(amount(evaluate(scope, timeout), "a time to wait")) / 1000
    waiting.begin(m, it, wait, seconds)
    return True


def _event(scope: Scope, trigger: Term) -> tuple[str, Parts]:
    event, head = plans.trigger(trigger)
    return event, detached(stamp(parts(evaluate(scope, head)), from_agent(issuer(scope))))


@internal(".at", "step")
def _at(scope: Scope, when: Term, trigger: Term) -> Answers:
    """An intention with no frames waits, and then posts the event."""
    written = re.fullmatch(r"\s*now\s*(?:\+\s*(\d+\.?\d*)\s*(ms|[a-z]*?)s??)?\s*", string(when))
    unit = (written[2] or "s" * string(when).rstrip().endswith("s")) if written else None
    if written is None or unit not in _UNITS:
        raise Failure("wrong_arguments", f'{spell(when)} is not a time such as "now +3 minutes"')
    m, (event, goal) = machine(scope), _event(scope, trigger)
    waiting.begin(m, m.intend(), Wait("alarm", 0, literal(*goal), event), float(written[1] or 0) * _UNITS[unit or ""])
    return True


@internal(".signal", "step")
def _signal(scope: Scope, trigger: Term, kind: Term | None = None) -> Answers:
    machine(scope).post(*_event(scope, trigger))
    return True
