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
        state, executor = runtime.state, runtime.executor
        if call.is_open:
            questions.withdraw(state, call.question)
            call = state.calls.update(call.id, attempts=self.attempt)
        elif call.state is CallState.REFUSED or call.attempts != self.attempt:
            said = "after all" if call.state is CallState.REFUSED else "once more"
            state.note("warning", f"{call.deed.shown} has happened {said}, and limits count it.", call.deed.shown)
            call = state.calls.put(self._further(runtime, call))
        else:
            return
        executor.succeed(call, call.deed, Outcome(self.result, self.words, self.reply), is_attended=True)

    def _further(self, runtime: Runtime, ended: Call) -> Call:
        """A row for an attempt that has happened, though its call has ended without it."""
        started = changed(ended, id=runtime.state.calls.next_id(), state=CallState.STARTED, result=None, asked=())
        is_counted = runtime.interpreter.gate.counts(ended.deed)
        return changed(started, time=runtime.state.stamp(), attempts=self.attempt, is_counted=is_counted)

    def _stop(self, runtime: Runtime, call: Call) -> None:
        if not (self.is_paused or self.doubt):
            questions.withdraw(runtime.state, call.question)
            runtime.executor.end(call, CallState.FAILED, Failure("action_failed", self.words), is_attended=True)
        elif call.state is CallState.STARTED and self.is_paused:
            runtime.state.calls.update(call.id, state=CallState.DUE)
        elif call.state is CallState.STARTED:
            runtime.executor.doubt(call, self.doubt)
