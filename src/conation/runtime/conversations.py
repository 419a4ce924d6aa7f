"""The commands of a caller that makes its own calls: what it tells in a conversation, and how a call has ended."""

from __future__ import annotations

from dataclasses import dataclass

from conation.actions.outcomes import Outcome
from conation.goals import questions
from conation.logic.errors import Failure
from conation.logic.terms import Term, bare, literal, sourced
from conation.logic.unification import match
from conation.policy import forgetting
from conation.runtime.commands import Command, Tell, Worded
from conation.runtime.runtime import Runtime
from conation.state.calls import CallState
from conation.state.conversations import Told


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
    """Its caller's word on a call with a ticket. That settles any doubt, and closes the question about it."""

    call: int
    result: Term | None = None
    words: str = ""
    reply: Term | None = None
    has_failed: bool = False
    doubt: str = ""
    is_paused: bool = False
    """Whether it has stopped to ask for something, and is to be begun again."""

    def apply(self, runtime: Runtime) -> list[int]:
        """Return the obligations that it begins."""
        state, executor, last = runtime.state, runtime.executor, runtime.state.instances.last_id
        if (call := state.calls.rows.get(self.call)) is None or not call.is_open:
            if (ended := state.calls.get(self.call)) and ended.state is CallState.REFUSED and not self.has_failed:
                state.note(
                    "warning", f"{ended.deed.shown} has happened after all, and no limit counts it.", ended.deed.shown
                )
        elif self.is_paused:
            if call.state is CallState.STARTED:
                executor.calls.update(call.id, state=CallState.DUE)
        elif self.doubt:
            if call.state is CallState.STARTED:
                executor.doubt(call, self.doubt)
        else:
            questions.withdraw(state, call.question)
            if self.has_failed:
                executor.end(call, CallState.FAILED, Failure("action_failed", self.words), is_attended=True)
            else:
                executor.succeed(call, call.deed, Outcome(self.result, self.words, self.reply), is_attended=True)
        return runtime.duties_since(last)
