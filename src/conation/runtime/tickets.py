"""Calls that their caller makes itself. It shows its ticket, and hears where that call stands or that it may start."""

from __future__ import annotations

from typing import NamedTuple

from conation.actions.action import Action, Given, Invocation
from conation.actions.unregistered import unregistered
from conation.actions.values import Packer, comparable, judged, masked, secrets_in
from conation.goals import questions
from conation.language.survey import past_actions
from conation.language.syntax import name_of
from conation.logic.errors import ConationError, Failure
from conation.logic.terms import is_literal, parts
from conation.policy.links import in_force
from conation.runtime import recording
from conation.runtime.executor import Job, Stopped
from conation.runtime.runtime import Runtime
from conation.state.archive import fingerprint
from conation.state.calls import Call, CallState

TIMEOUT = 600
"""After so many seconds a call that has not been ended is in doubt, unless its caller or its action gives another."""
OWN_TOOLS = "(the tools of its caller)"
"""Stands among an agent's actions, so that the page does not take its store from that caller."""


class Request(NamedTuple):
    name: str
    arguments: Given
    ticket: str
    conversation: str
    timeout: float | None = None
    is_wary: bool = False
    """Whether its caller may try a call again under a new ticket, as a model does."""


def authorize(runtime: Runtime, request: Request) -> tuple[Call, Job | Stopped]:
    """Return the ticket's call, and what has come of asking. Raise a Failure if the arguments do not fit."""
    state, executor = runtime.state, runtime.executor
    executor.check_program()
    call = state.calls.of_ticket(request.conversation, request.ticket)
    action = state.actions.get(request.name) or _unregistered(runtime, request)
    try:
        digest = _digest(request, invocation := action.bind(request.arguments))
    except Failure as error:
        if call is None:
            recording.misfit(executor.state, action, request.arguments, error, request.conversation)
            raise
        raise ConationError(f"the key `{request.ticket}` has a call, but {error}") from None
    if call is not None and (call.digest != digest or _has_other_secrets(call, invocation)):
        raise ConationError(f"the key `{request.ticket}` was given with another action, or other arguments")
    if call is None:
        whose = {"conversation": request.conversation, "ticket": request.ticket, "digest": digest}
        call = executor.open(runtime, invocation, None, is_distinct=not request.is_wary, **whose)
        if state.archive is not None:
            state.equipment |= {OWN_TOOLS}
    if call.state is CallState.HELD and _meets_wall(runtime, call, invocation):
        questions.withdraw(state, call.question)
    elif call.state is not CallState.DUE:
        return call, _standing(runtime, call, invocation)
    executor.invocations.keep(call.id, invocation)
    if isinstance(outcome := executor.start(call, runtime, None, action, is_attended=True), Job):
        state.timers.alarm(("call", call.id), state.now() + (request.timeout or action.timeout or TIMEOUT))
    return state.calls[call.id], outcome


def _unregistered(runtime: Runtime, request: Request) -> Action:
    """Its calls have no positions, so a limit that asks for them by position would count none."""
    state, name = runtime.state, request.name
    if "result" in request.arguments and name in runtime.interpreter.gate.links.results:
        cause = f"a rule asks for the `result` of earlier calls of `{name}`, so no argument may have that name"
        raise Failure("wrong_arguments", cause)
    for _, pattern in past_actions([*state.program.statements, *in_force(state)]):
        if is_literal(pattern) and parts(pattern)[1] and name in state.program.actions_named(name_of(pattern)):
            cause = f"no action `{name}` is registered, so nothing says how its arguments fit {pattern}"
            raise Failure("wrong_arguments", cause)
    return unregistered(name)


def _digest(request: Request, invocation: Invocation) -> str:
    """That of the arguments as they were given. One with a secret counts as it is shown, so it gives none away."""
    terms = invocation.terms
    given = {
        name: masked(terms[name] if secrets_in(terms.get(name, 0)) else one)
        for name, one in invocation.arguments.items()
    }
    return fingerprint(request.name, comparable(Packer().pack(given)))


def _has_other_secrets(call: Call, invocation: Invocation) -> bool:
    """Only a call that is open still has its secrets."""
    if not (call.is_open and call.has_secrets):
        return False
    kept, given = (comparable(judged(Packer().pack(dict(one.arguments)))) for one in (call, invocation))
    return kept != given


def _meets_wall(runtime: Runtime, call: Call, invocation: Invocation) -> bool:
    """If so its caller goes on without it, and would never come back after a yes."""
    return any(one.force != "confirm" for one in runtime.interpreter.gate.judge(invocation.deeds, call.conversation))


def _standing(runtime: Runtime, call: Call, invocation: Invocation) -> Stopped:
    """Why a call that is not due is not to be made now."""
    if call.state is CallState.HELD:
        against = runtime.interpreter.gate.judge(invocation.deeds, call.conversation)
        return Stopped([*against] or [Failure("held", "the user has not answered yet")], call.question)
    said = {
        CallState.STARTED: "this call is being made",
        CallState.IN_DOUBT: f"this call may have happened, and the user has question {call.question} about that",
        CallState.SUCCEEDED: "this call has been made",
        CallState.FAILED: f"this call has been made, and failed{call.outcome and ': '}{call.outcome}",
    }.get(call.state)
    cause = (call.outcome or "this call has been refused") if said is None else f"{said}, so do not make it again"
    return Stopped([Failure(call.state.name.lower(), cause)], call.question)
