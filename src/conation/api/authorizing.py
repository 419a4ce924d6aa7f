"""The gate for a caller that makes the call itself, such as an LLM framework."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from conation.actions.action import described
from conation.actions.bulk import clipped
from conation.actions.deeds import Deed
from conation.actions.doubts import doubt_of
from conation.actions.outcomes import Outcome, in_words
from conation.actions.values import packed_reply, packed_result
from conation.api.door import Door, give, handle_of
from conation.api.performing import called, check_real
from conation.api.verdict import Verdict
from conation.api.views import NormInstance, result_of
from conation.logic.builtins import is_internal
from conation.logic.errors import ConationError, Failure
from conation.logic.names import as_stored
from conation.logic.terms import literal
from conation.policy.linking import warn_once
from conation.runtime import tickets
from conation.runtime.conversations import EndCall
from conation.runtime.executor import Job
from conation.runtime.runtime import Runtime
from conation.runtime.tickets import Request
from conation.scheduling.handle import Handle
from conation.state.calls import CallState
from conation.state.clock import seconds

LONGEST_NAME = 500


def checked_name(name: object, what: str) -> str:
    if not (isinstance(name, str) and 0 < len(name) <= LONGEST_NAME):
        raise ConationError(f"{what} must be a text of 1 to {LONGEST_NAME} characters, not {name!r:.50}")
    return as_stored(name)


def request(
    name: str, arguments: Mapping[str, object] | None, key: str, conversation: str, timeout: float | timedelta | None
) -> Request:
    """Return what a caller asks for, or raise an error if it has asked wrongly."""
    if is_internal(name := checked_name(name, "an action's name")) or name.startswith("["):
        raise ConationError(f"`{name}` cannot be the name of an external action")
    if not isinstance(arguments, Mapping | None):
        raise ConationError(f"give the arguments of `{name}` as a dict, by name")
    if (length := seconds(timeout)) is not None and not 0 < length < math.inf:
        raise ConationError("a time-out must be above 0, and finite")
    return Request(
        name, {str(k): v for k, v in (arguments or {}).items()}, checked_name(key, "a key"), conversation, length
    )


def authorize(handle: Handle, door: Door, request: Request) -> Verdict:
    """Judge a call, and record it as started if it is allowed. Its end goes through the door."""

    def start(runtime: Runtime) -> Verdict:
        check_real(runtime)
        warn_once(state := runtime.state)
        state.has_begun, last = True, state.instances.last_id
        try:
            call, outcome = tickets.authorize(runtime, request)
        except Failure as error:
            return Verdict(literal(request.name), [error], state=CallState.REFUSED)
        verdict = Verdict(called(call.deed), call=call.id, state=call.state)
        if isinstance(outcome, Job):
            verdict.duties = [NormInstance(handle, id) for id in runtime.duties_since(last)]
            verdict.arguments = outcome.values
            verdict._ending = _Ending(door, outcome.invocation.deed, EndCall(call.id, call.key, call.attempts))  # noqa: SLF001
            if is_in_step:  # Other inputs are saved with their step, but a call cannot wait for that.
                handle.transactions.commit()
            return verdict
        return Verdict(
            verdict.action, outcome.against, outcome.question, result_of(call), call=call.id, state=call.state
        )

    is_in_step = handle.transactions.is_inside
    return handle.change(start)


@dataclass
class _Ending:
    door: Door
    deed: Deed
    attempt: EndCall
    """It names the call and the attempt, and says nothing yet of their end."""

    def finish(self, verdict: Verdict, result: object) -> None:
        outcome = Outcome(packed_result(result), in_words(self.deed, result), packed_reply(result))
        self._give(verdict, **outcome.without_secrets(self.deed)._asdict())
        verdict.state, verdict.result = CallState.SUCCEEDED, result

    def fail(self, verdict: Verdict, error: BaseException | str) -> None:
        doubt = self.deed.redacted(doubt_of(error)) if isinstance(error, BaseException) else ""
        words = f"{type(error).__name__}: {described(error)}" if isinstance(error, BaseException) else str(error)
        self._give(verdict, has_failed=True, words=clipped(self.deed.redacted(words)), doubt=doubt)
        verdict.state = CallState.IN_DOUBT if doubt else CallState.FAILED

    def pause(self, verdict: Verdict) -> None:
        self._give(verdict, is_paused=True)
        verdict.state = CallState.DUE

    def _give(self, verdict: Verdict, **how: Any) -> None:
        begun = give(self.door, replace(self.attempt, **how))
        verdict._ending = None  # noqa: SLF001
        verdict.duties += [NormInstance(handle_of(self.door), id) for id in begun]
