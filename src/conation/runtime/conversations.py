"""The commands of a caller that makes its own calls: what it tells in a conversation, and how a call has ended."""

from __future__ import annotations

from dataclasses import dataclass

from conation.actions.outcomes import Outcome
from conation.goals import questions
from conation.logic.errors import ConationError, Failure
from conation.logic.terms import Term, bare, literal, sourced
from conation.logic.unification import match
from conation.policy import forgetting
from conation.runtime.commands import Command, Tell, Worded
from conation.runtime.runtime import Runtime
from conation.state.calls import Call, CallState
from conation.state.conversations import Told
from conation.state.table import changed


@dataclass(eq=False, repr=False)
class TellIn(Tell):
    conversation: str = ""

    def apply(self, runtime: Runtime) -> None:
        state, (name, args, annots) = runtime.state, self.fact(runtime)
        table, fact = state.facts_told, literal(name, args, sourced(annots))
        table.drop([row for row in table.ever(("conversation", self.conversation)) if bare(row.fact) == bare(fact)])
        table.put(Told(table.next_id(), self.conversation, fact, state.stamp()))
        forgetting.expect(state, "calls")


@dataclass(eq=False, repr=False)
class UntellIn(Worded):
    conversation: str = ""

    def apply(self, runtime: Runtime) -> None:
        table, pattern = runtime.state.facts_told, self.term(runtime)
        told = table.ever(("conversation", self.conversation))
        table.drop([row for row in told if match(pattern, row.fact) is not None])


@dataclass(eq=False, repr=False)
class Bookmark(Command):
    """Leaves a number in the row of a call that is open, by which its caller finds its place again."""

    call: int
    place: int

    def apply(self, runtime: Runtime) -> None:
        if (call := runtime.state.calls.rows.get(self.call)) and call.is_open:
            runtime.state.calls.update(call.id, bookmark=self.place)


@dataclass(eq=False, repr=False)
class EndCall(Command):
    """Its caller's word on one attempt at a call with a ticket.

    That settles any doubt, and closes the question about it. Of an attempt that a later one has followed, only a
    success still matters.
    """

    call: int
    key: str
    """The call's own. An agent that has taken another's name has the same ids, but other keys."""
    attempt: int
    result: Term | None = None
    words: str = ""
    reply: Term | None = None
    has_failed: bool = False
    doubt: str = ""
    is_paused: bool = False
    """Whether it has stopped to ask for something, and is to be begun again."""

    def apply(self, runtime: Runtime) -> list[int]:
        """Return the obligations that it begins."""
        last, call = runtime.state.instances.last_id, runtime.state.calls.get(self.call)
        if call is None or call.key != self.key:
            raise ConationError(f"that call is not on the record of {runtime.state.name}")
        if not (self.has_failed or self.is_paused):
            self._succeed(runtime, call)
        elif call.is_open and call.attempts == self.attempt:
            self._stop(runtime, call)
        return runtime.duties_since(last)

    def _succeed(self, runtime: Runtime, call: Call) -> None:
        """An attempt gets a row of its own if the call's is for another, which may have happened too."""
        state, calls = runtime.state, runtime.state.calls
        if call.state is CallState.REFUSED:
            calls.drop([call])
            call = self._started_after_all(runtime, call)
        elif call.attempts != self.attempt and call.state not in (CallState.DUE, CallState.HELD):
            call = self._started_after_all(runtime, changed(call, id=calls.next_id(), asked=(), question=None))
        elif call.is_open:
            questions.withdraw(state, call.question)
            call = calls.update(call.id, attempts=self.attempt)
        else:
            return
        runtime.executor.succeed(call, call.deed, Outcome(self.result, self.words, self.reply), is_attended=True)

    def _started_after_all(self, runtime: Runtime, call: Call) -> Call:
        state, is_counted = runtime.state, runtime.interpreter.gate.counts(call.deed)
        state.note("warning", f"{call.deed.shown} has happened after all, and limits count it.", call.deed.shown)
        started = changed(
            call, state=CallState.STARTED, time=state.stamp(), result=None, is_counted=is_counted, attempts=self.attempt
        )
        return state.calls.put(started)

    def _stop(self, runtime: Runtime, call: Call) -> None:
        if not (self.is_paused or self.doubt):
            questions.withdraw(runtime.state, call.question)
            runtime.executor.end(call, CallState.FAILED, Failure("action_failed", self.words), is_attended=True)
        elif call.state is CallState.STARTED and self.is_paused:
            runtime.executor.pause(call.id)
        elif call.state is CallState.STARTED:
            runtime.executor.doubt(call, self.doubt)
