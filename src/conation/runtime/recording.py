"""What the record keeps of a call that has ended."""

from __future__ import annotations

from conation.actions.action import Action, Given, Invocation
from conation.actions.bulk import LARGEST_KEPT, clipped
from conation.actions.outcomes import Outcome, in_words
from conation.actions.values import packed_reply, packed_result
from conation.logic.errors import Failure
from conation.lookahead.reach import ANY
from conation.policy import forgetting
from conation.policy.gate import Gate
from conation.state.calls import Call, Calls, CallState
from conation.state.state import State
from conation.state.table import changed


def outcome_of(
    calls: Calls, gate: Gate, call: Call, invocation: Invocation, result: object, is_unheard: bool
) -> Outcome:
    """Return a call's result in the forms that someone may read. `gate` is its caller's."""
    is_kept = calls.is_record or bool(call.asked) or is_unheard
    words = in_words(invocation.deed, result) if is_kept else ""
    is_taken = invocation.action.returns and (call.is_counted or call.intention or call.caller)
    is_read = is_taken or _is_asked_for(gate, call) or (is_kept and len(words) < LARGEST_KEPT)
    return Outcome(packed_result(result) if is_read else None, words, packed_reply(result) if call.asked else None)


def _is_asked_for(gate: Gate, call: Call) -> bool:
    """Whether a rule reads a call's result by name."""
    gates = gate.chain() if call.is_counted or call.caller else ()
    return any(not one.links.results.isdisjoint((call.deed.name, ANY)) for one in gates)


def ended(call: Call, state: CallState, time: float, is_counted: bool, outcome: Outcome) -> Call:
    """Return a call's row without what only an open call needs, such as its secrets."""
    return Call(
        call.id,
        call.deed,
        state,
        time,
        is_counted,
        call.counted_as,
        outcome.result,
        key=call.key,
        attempts=call.attempts if call.ticket else 0,
        last_norm=call.last_norm,
        outcome=outcome.words,
        reasons=call.reasons,
        reply=outcome.reply,
        asked=call.asked,
        was_held=call.was_held,
        conversation=call.conversation,
        ticket=call.ticket,
        digest=call.digest,
        bookmark=call.bookmark,
        places=call.places,
    )


def misfit(state: State, action: Action, given: Given, error: Failure, conversation: str = "") -> None:
    """Put on record a call that is refused for its arguments."""
    if state.calls.is_record:
        row = Call(state.calls.next_id(), action.as_given(given), CallState.REFUSED, state.stamp(), is_counted=False)
        state.calls.put(changed(row, outcome=clipped(str(error)), conversation=conversation, is_misfit=True))
        forgetting.expect(state, "calls")
