"""Moving calls on, from due to their end. A plan's call and a caller's take the same path.

    due ---> started ---> succeeded, failed
     |^         |
     |held   in doubt ---> due, succeeded, refused
     v
    refused

Nothing here calls a function. `start_next` and `perform` give a `Job`, which their caller runs once the start is on
disk and the lock is let go, and whose outcome it brings to `finish`.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from conation.actions.action import Action, Invocation, named_form
from conation.actions.bulk import clipped
from conation.actions.deeds import Deed, Objection, shortened
from conation.actions.doubts import STOPPED, doubt_of
from conation.actions.outcomes import Outcome
from conation.actions.values import guarded, masked
from conation.execution import admission, waiting
from conation.execution.intentions import Intention, Wait
from conation.execution.interpreter import Interpreter
from conation.goals import questions
from conation.logic.errors import Failure
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, literal, parts
from conation.logic.unification import unify
from conation.policy import forgetting
from conation.policy.gate import Refusal
from conation.policy.linking import readings
from conation.runtime import recording
from conation.runtime.invocations import Invocations
from conation.state.calls import Call, Calls, CallState
from conation.state.questions import Option, Question
from conation.state.state import State
from conation.state.table import changed

MAX_ATTEMPTS = 3
"""How often an action that is safe to repeat is started before the user is asked."""
_OPTIONS = (
    Option("done", "it happened; go on"),
    Option("retry", "it did not happen; do it now"),
    Option("failed", "it did not happen; leave it undone"),
)


class Caller(Protocol):
    """An agent whose calls are in the table: its owner, or one that the owner has created."""

    @property
    def state(self) -> State: ...
    @property
    def interpreter(self) -> Interpreter: ...
    def review(self, cause: Intention | None = None) -> None: ...
    def wake(self) -> None: ...
    def cancel(self, call: int) -> bool: ...


class Tenure(Protocol):
    """A process's hold on an agent that others may take."""

    def check(self) -> None:
        """Raise an error, just before a function is called, if this process may no longer act for the agent."""

    def check_program(self) -> None:
        """Raise an error if the agent's program has been replaced."""

    def is_ending(self) -> bool:
        """Whether the calls that are due must wait for the next holder."""


@dataclass(slots=True, eq=False)
class Job:
    """A call that has been judged and recorded as started."""

    executor: Executor
    id: int
    caller: str
    """The name of the agent that makes it."""
    invocation: Invocation
    key: str
    values: dict[str, Any]

    def run(self) -> Any:
        """Call the function. If it is async, return what is to be awaited."""
        if self.executor.tenure is not None:
            self.executor.tenure.check()
        return self.invocation.run(self.key, self.values)


@dataclass(frozen=True, slots=True)
class Stopped:
    """Why a call has not started."""

    against: list[Objection | Failure]
    question: int | None = None


class Executor:
    tenure: Tenure | None = None

    def __init__(self, owner: Caller) -> None:
        self.owner, self.state, self.calls = owner, owner.state, owner.state.calls
        self._callers: dict[str, Caller] = {}
        self.invocations = Invocations(self.calls)
        self._due: deque[int] = deque()
        self._behind: dict[str, deque[int]] = {}
        """For each agent that has a plain action at work for a run, its plain calls that wait for that to end."""
        self._copies: dict[int, list[tuple[Calls, int]]] = {}
        """The rows that a created agent's call has in other tables, for their limits."""

    def recover(self, is_shared: bool = False) -> None:
        """Take up the calls of a stored agent. Those that were at work when it stopped are in doubt.

        If processes share it, whoever makes a call with a ticket may be another one, so that waits for its time-out.
        """
        for call in self.calls.open():
            self.invocations.wait(call)
            if call.state is CallState.STARTED and not (is_shared and call.ticket):
                self.doubt(call, STOPPED)
            elif call.answer is not None:
                self.answer(call, call.answer)
        self.requeue()

    def requeue(self) -> None:
        """Look again at every call that is due, since an action has come or an intention has been resumed."""
        self._due.clear()
        for waiting_calls in self._behind.values():
            waiting_calls.clear()
        for call in self.calls.open(CallState.DUE):
            action = self._action(call)
            if call.doubt and action is not None and not _is_repeatable(action):
                self._ask(call)
            else:
                self._queue(call)

    def request(self, caller: Caller, it: Intention, invocation: Invocation, result: Term | None) -> None:
        """Have an intention wait for a call: an equal one that no plan waits for, or else a new one."""
        twins = self._twins(invocation, "")
        twin = next((call for call in twins if call.intention is None), None) if twins else None
        if twin is None:
            self._queue(call := self.open(caller, invocation, it.id), caller)
        else:
            call = self.calls.update(twin.id, caller=self._name(caller), intention=it.id)
            if call.attempts and not invocation.action.read_only:
                caller.state.ledger.mark_acted(it.hold)
        term = call.deed.term
        if result is not None:
            term = literal(call.deed.name, (*parts(term)[1][:-1], result))
        wait = Wait("action", waiting.step_of(it), term, since=self.state.now(), call=call.id, is_joined=bool(twin))
        waiting.hold(caller.interpreter, it, wait)

    def perform(self, caller: Caller, invocation: Invocation, conversation: str) -> tuple[int, Job | Stopped]:
        """Start a call from outside, unless an equal one waits. Return the id of either, and what has come of it."""
        self.check_program()
        if twin := next(iter(self._twins(invocation, conversation)), None):
            return twin.id, self._join(caller, twin, invocation)
        call = self.open(caller, invocation, None, conversation=conversation)
        return call.id, self.start(call, caller, None, invocation.action, is_attended=True)

    def check_program(self) -> None:
        if self.tenure is not None:
            self.tenure.check_program()

    def _twins(self, invocation: Invocation, conversation: str) -> list[Call]:
        equal = self.invocations.equal_to(invocation)
        return equal and [call for call in equal if call.conversation == conversation and not call.ticket]

    def _join(self, caller: Caller, twin: Call, invocation: Invocation) -> Job | Stopped:
        """A caller has asked for a call that waits. One that only reads may be tried again."""
        if twin.state is CallState.IN_DOUBT and twin.intention is None and invocation.action.read_only:
            questions.withdraw(self.state, twin.question)
            return self.start(self.calls.update(twin.id, doubt=""), caller, None, invocation.action, is_attended=True)
        if twin.state is CallState.HELD and (
            against := caller.interpreter.gate.judge(invocation.deeds, twin.conversation)
        ):
            return Stopped([*against], twin.question)
        if twin.state in (CallState.HELD, CallState.IN_DOUBT):
            verb = "is held" if twin.state is CallState.HELD else "may have happened"
            said = f"an equal call {verb}; the user has question {twin.question} about that, so do not make it again"
        else:
            said = "an equal call is about to be made, or is being made, so do not make it again"
        return Stopped([Failure("in_doubt", said)], twin.question)

    def _name(self, caller: Caller) -> str:
        if caller is self.owner:
            return ""
        self._callers[caller.state.name] = caller
        return caller.state.name

    def open(self, caller: Caller, invocation: Invocation, intention: int | None, **whose: Any) -> Call:
        """Add a call that is due. `whose` has its conversation and its ticket, if any."""
        call = Call(
            self.calls.next_id(),
            invocation.deed.public,
            CallState.DUE,
            is_counted=False,
            arguments=invocation.arguments,
            generated=invocation.generated() if self.state.dependencies.unsaved is not None else {},
            objects=invocation.objects,
            has_secrets=invocation.deed.masked is not None,
            caller=self._name(caller),
            intention=intention,
            **whose,
        )
        self.invocations.keep(call.id, invocation)
        return self.calls.put(call)

    def _caller(self, call: Call) -> Caller:
        """A created agent does not survive a restart, and then its calls are its maker's."""
        return self._callers.get(call.caller, self.owner)

    def _parties(self, call: Call) -> tuple[Caller, Intention | None]:
        """A call's caller, and the intention of that which waits for it, if any does."""
        caller = self._caller(call)
        it = caller.interpreter.intentions.get(call.intention or 0)
        return caller, it if it is not None and it.wait is not None and it.wait.call == call.id else None

    def _action(self, call: Call) -> Action | None:
        return self._caller(call).state.actions.get(call.deed.name)

    def _queue(self, call: Call, in_turn: Caller | None = None) -> None:
        """It starts in its caller's next turn, or at once if that is `in_turn`; or when its ticket is next shown."""
        if call.ticket:
            if (own := self.calls.of_ticket(call.conversation, call.ticket)) and own.id != call.id:
                self.end(call, CallState.REFUSED, None, is_attended=True)  # Another attempt has succeeded.
            return
        self._due.append(call.id)
        caller = in_turn or self._caller(call)
        caller.interpreter.is_calling = True
        if in_turn is None:
            caller.wake()

    def occupy(self, job: Job) -> None:
        """Say that a run is to call a plain action. An agent's plain actions come one at a time."""
        self._behind[job.caller] = deque()

    def rest(self, job: Job) -> None:
        """Say that a plain action has ended."""
        if behind := self._behind.pop(job.caller, None):
            self._due.extendleft(reversed(behind))
            caller = self._callers.get(job.caller, self.owner)
            caller.interpreter.is_calling = True
            caller.wake()

    def has_due(self) -> bool:
        """Whether `start_next` has any call to look at."""
        return bool(self._due)

    def is_next_deferred(self) -> bool:
        """Whether the only call that is due is an environment's, which waits for the end of the round anyway."""
        call = self.calls.rows.get(self._due[0]) if len(self._due) == 1 else None
        action = self._action(call) if call else None
        return action is not None and action.is_deferred

    def start_next(self) -> Job | None:
        """Judge the calls that are due, until one may start. One whose action is missing stays due."""
        while self._due and not (self.tenure and self.tenure.is_ending()):
            call = self.calls.rows.get(self._due.popleft())
            if call is None or call.state != "due":
                continue
            caller, it = self._parties(call)
            if it is not None and it.paused:
                continue
            if (action := caller.state.actions.get(call.deed.name)) is None:
                said = f"Cannot make the call {call.deed.by_name} until it has the action `{call.deed.name}`."
                self.state.note_once("warning", said, call.deed.shown)
            elif caller.state.name in self._behind and not (action.is_async or action.is_deferred):
                self._behind[caller.state.name].append(call.id)
            elif type(job := self.start(call, caller, it, action)) is Job:
                return job
        return None

    def start(
        self, call: Call, caller: Caller, it: Intention | None, action: Action, is_attended: bool = False
    ) -> Job | Stopped:
        """Judge a call as of now, and start it, hold it or refuse it."""
        try:
            invocation = self.invocations.to_start(call, action)
        except Failure as error:
            return self._stop(call, error, [error], is_attended)
        gate, deed = caller.interpreter.gate, invocation.deeds[0].public
        verdicts = gate.verdicts(invocation.deeds, call if call.attempts else None, call.conversation)
        is_plain = deed is call.deed and not (
            call.doubt or call.is_approved or any(verdicts) or self._rival(call, invocation)
        )
        if not is_plain and (stopped := self._objected(call, invocation, verdicts, is_attended)):
            return stopped
        if not call.attempts:
            self._begin(call, caller, it, invocation, verdicts)
        elif call.doubt:
            self.state.note(
                "retried",
                f"Calls {self.state.words(deed.shown)} again, with the same key, because it {call.doubt}.",
                deed.shown,
            )
        started = changed(
            call,
            deed=deed,
            counted_as=None,
            state=CallState.STARTED,
            time=self.state.stamp(),
            is_counted=self.owner.interpreter.gate.counts(deed),
            key=call.key or os.urandom(16).hex(),
            attempts=call.attempts + 1,
            last_norm=call.last_norm if call.attempts else self.owner.interpreter.gate.last_norm,
            is_repeatable=_is_repeatable(action),
            doubt="",
        )
        self.calls.put(self.owner.interpreter.gate.placed(started))
        values = action.completed(invocation.values, readings(gate, action.name))
        return Job(self, call.id, caller.state.name, invocation, started.key, values)

    def _objected(
        self, call: Call, invocation: Invocation, verdicts: list[list[Objection]], is_attended: bool
    ) -> Stopped | None:
        """Refuse a call, hold it or ask about it, unless it may start."""
        (caller, it), against = self._parties(call), [one for objections in verdicts for one in objections]
        if walls := admission.walls(it, against):
            call = self._with_reasons(call, walls)
            return self._stop(
                call, admission.refused(caller.interpreter, walls, **_whose(call)), [*against], is_attended
            )
        if call.is_approved and it and it.wait and (late := waiting.overtaken(caller.interpreter, it, it.wait.since)):
            return self._stop(call, late, [late], is_attended)
        asking = [one for one in against if one.force == "confirm" and not call.is_approved]
        is_other = not _is_as_shown(call, invocation)
        if call.doubt and (is_other or asking or not _is_repeatable(invocation.action)):
            return Stopped([*against], self._ask(call))
        if is_other or asking:
            sources = " and ".join(dict.fromkeys(one.source(self.state.words) for one in asking))
            reason = "its action has changed since the call was shown" if is_other else sources
            call = self._with_reasons(call, asking)
            return Stopped([*asking], self._hold(call, invocation, reason, *(one.name for one in asking[:1])))
        if self._rival(call, invocation):
            reason = f"an equal call{' of another plan' * bool(it)} may have happened"
            return Stopped([Failure("held", reason)], self._hold(call, invocation, reason))
        return None

    def _with_reasons(self, call: Call, against: list[Objection]) -> Call:
        said = (clipped(one.told(self.state.words)) for one in against)
        return self.calls.update(call.id, reasons=tuple(dict.fromkeys((*call.reasons, *said))))

    def _rival(self, call: Call, invocation: Invocation) -> bool:
        """Whether another caller's equal call is in doubt. Only the user knows whether this is that one again."""
        if call.attempts or call.is_approved or invocation.action.read_only or call.is_distinct:
            return False
        return any(other.doubt for other in self.invocations.equal_to(invocation))

    def _begin(
        self, call: Call, caller: Caller, it: Intention | None, invocation: Invocation, verdicts: list[list[Objection]]
    ) -> None:
        """What follows from a call's first start."""
        admission.let_through(caller.interpreter, it, invocation.deeds, verdicts)
        if it is not None and it.hold is not None and not invocation.action.read_only:
            caller.state.ledger.mark_acted(it.hold)
        if it is not None and it.top is not None and invocation.action.is_async:
            caller.interpreter.report(it.top.goal, "waiting")
        if caller is not self.owner:
            gates = [gate for gate in caller.interpreter.gate.chain() if gate.maker is not None]
            rows = [(gate.state.calls, gate.count(invocation.deed, CallState.STARTED)) for gate in gates]
            self._copies[call.id] = [(table, row.id) for table, row in rows if row]

    def _hold(self, call: Call, invocation: Invocation, reason: str, *subjects: Term) -> int:
        deed, (caller, it) = invocation.deed.public, self._parties(call)
        what, purpose = self.state.words.call(deed.term), questions.purpose(caller.interpreter, it)
        about = Struct("call", (call.id,))
        question = questions.confirm(self.state, what, reason, about, deed.shown, *subjects, purpose=purpose)
        self.calls.update(
            call.id,
            deed=deed,
            state=CallState.HELD,
            is_approved=False,
            was_held=True,
            question=question,
            asked=(*call.asked, question),
        )
        self.invocations.wait(call)
        if it is not None and it.top is not None:
            caller.interpreter.report(it.top.goal, "waiting")
        return question

    def _stop(self, call: Call, error: Failure, against: list[Objection | Failure], is_attended: bool) -> Stopped:
        """A call may not start. If an earlier try may have happened, the user must still be asked about that."""
        if call.doubt:
            return Stopped(against, self._ask(call))
        self.end(call, CallState.REFUSED, error, is_attended=is_attended)
        return Stopped(against)

    def is_at_work(self, job: Job) -> bool:
        """Whether a call's end is still to be recorded. It is not if the call has been cancelled."""
        call = self.calls.rows.get(job.id)
        return call is not None and call.state is CallState.STARTED

    def finish(
        self, job: Job, result: object, error: BaseException | None, is_attended: bool = False
    ) -> Failure | None:
        """Record how a call has ended. Return what its caller is to be told, unless it has succeeded."""
        if not self.is_at_work(job):
            return None
        call, invocation = self.calls[job.id], job.invocation
        if error is None:
            is_unheard = call.intention is None and not is_attended
            gate = self._caller(call).interpreter.gate
            outcome = recording.outcome_of(self.calls, gate, call, invocation, result, is_unheard)
            if is_unheard:
                self.state.note(
                    "performed",
                    f"Has performed {self.state.words.call(call.deed.term)}."
                    + f" It gave: {shortened(outcome.words)}" * bool(outcome.words),
                    call.deed.shown,
                    result=outcome.words or "None",
                    **_whose(call),
                )
            self.succeed(call, invocation.deed, outcome, is_attended)
            return None
        if not (doubt := invocation.deed.redacted(doubt_of(error))):
            return self.fail(job, invocation.action.failure(invocation.deed, error), is_attended)
        if not is_attended:
            self.doubt(call, doubt)
            return None
        asked = f"the user has question {self._ask(changed(call, doubt=doubt))} about that, so do not make it again"
        return Failure("in_doubt", f"{call.deed.shown} {doubt}, and may have happened; {asked}")

    def fail(self, job: Job, failure: Failure, is_attended: bool = False) -> Failure:
        """Record that a call which is at work has failed. It still counts, since it may have had its effect."""
        if self.is_at_work(job):
            self.end(self.calls[job.id], CallState.FAILED, failure, is_attended=is_attended)
        return failure

    def take_back(self, job: Job, is_attended: bool = False) -> None:
        """Record that a call was started, but that its function was never called. A run's is due again."""
        if is_attended:
            self.end(self.calls[job.id], CallState.REFUSED, None, is_attended=True)
        else:
            self.pause(job.id)

    def pause(self, id: int) -> None:
        """Make a call that has started, and has had no effect, due again."""
        self._queue(self.calls.update(id, state=CallState.DUE))

    def doubt(self, call: Call, doubt: str) -> None:
        """A call that a run can safely repeat becomes due again. About any other, the user is asked."""
        it = self._parties(call)[1]
        if call.is_repeatable and not call.ticket and call.attempts < MAX_ATTEMPTS and not (it and it.paused):
            self.invocations.wait(call)
            self._queue(self.calls.update(call.id, state=CallState.DUE, doubt=doubt))
        else:
            self._ask(changed(call, doubt=doubt))

    def _ask(self, call: Call) -> int:
        """Ask whether a call has happened; or, once that is known, what it gave."""
        what, about = self.state.words.call(call.deed.term), Struct("call", (call.id,))
        question = Question(0, f"Did {what} happen? It {call.doubt}. Its key is {call.key}.", _OPTIONS, "doubt", about)
        if call.needs_result:
            question = Question(0, f"What did {what} give?", (), "value", about)
        caller, it = self._parties(call)
        question = changed(question, purpose=questions.purpose(caller.interpreter, it))
        goal = it and caller.interpreter.trunk_of(it).goal
        id = questions.ask(self.state, question, call.deed.shown, *([caller.state.goals[goal].term] if goal else ()))
        self.invocations.wait(
            self.calls.put(changed(call, state=CallState.IN_DOUBT, question=id, asked=(*call.asked, id)))
        )
        return id

    def answer(self, call: Call, reply: Term) -> None:
        """Act on the user's answer to the question about a call."""
        call, it = self.calls.update(call.id, answer=None), self._parties(call)[1]
        if call.needs_result:
            self.succeed(call, call.deed, Outcome(reply))
        elif reply == "done" and call.deed.has_result and it is not None:
            self._ask(changed(call, needs_result=True))
        elif reply == "done":
            self.succeed(call, call.deed, Outcome())
        elif reply in ("yes", "retry"):
            self._queue(self.calls.update(call.id, state=CallState.DUE, is_approved=True, doubt=""))
        elif reply == "no":
            self.end(call, CallState.REFUSED, Failure("declined", f"the user declined {call.deed.shown}"))
        else:
            self.end(
                call,
                CallState.REFUSED,
                Failure("action_failed", f"the user says that {call.deed.shown} did not happen"),
            )

    def abandon(self, wait: Wait) -> None:
        """An intention no longer waits for its call. One that may have happened stays, with nobody waiting for it."""
        if (call := self.calls.rows.get(wait.call or 0)) is None or not call.is_open:
            return
        call, action = self.calls.update(call.id, intention=None), self._action(call)
        if wait.is_joined:
            return
        if call.state is CallState.STARTED:
            self.invocations.wait(self.calls.update(call.id, is_repeatable=False))
            if (action and action.is_deferred) or self.owner.cancel(call.id):
                self.end(call, CallState.FAILED, None, is_attended=True)
        elif not call.doubt or (action and action.read_only):
            questions.withdraw(self.state, call.question)
            self._close(call, CallState.FAILED if call.doubt else CallState.REFUSED, Outcome())
        elif call.state is CallState.DUE:
            self._ask(call)

    def _close(self, call: Call, state: CallState, outcome: Outcome) -> None:
        """Erase a call's arguments. Its row stays if a rule counts it, someone may ask for it, or in a store."""
        self.invocations.forget(call)
        self.calls.has_erased |= call.has_secrets
        if call.ticket:
            self.state.timers.cancel(("call", call.id))
        for table, id in ((self.calls, call.id), *self._copies.pop(call.id, ())):
            row = table.rows[id]
            if not (is_counted := row.is_counted and state != "refused"):
                table.delete(id)
            if is_counted or table.is_record or row.ticket or row.asked:
                time = self.state.stamp() if state == "refused" else row.time
                ended = recording.ended(row, state, time, is_counted, outcome)
                gate = self.owner.interpreter.gate
                table.put(forgetting.on_record(gate, gate.placed(ended)) if table is self.calls else ended)
                if not is_counted:
                    forgetting.expect(self.state, "calls")

    def succeed(self, call: Call, deed: Deed, outcome: Outcome, is_attended: bool = False) -> None:
        """End a call that has happened."""
        caller, it = self._parties(call)
        self._close(call, CallState.SUCCEEDED, outcome.without_secrets(deed))
        caller.interpreter.gate.succeeded(deed)
        if it is not None:
            _resume(caller, it, partial(_take, outcome.result if deed.has_result else None), self._action(call))
        if not is_attended:
            caller.review(it)

    def end(self, call: Call, state: CallState, error: Failure | None, is_attended: bool = False) -> None:
        """End a call that has failed, or has not happened. The step that waits for it fails with the error."""
        (caller, it), action = self._parties(call), self._action(call)
        said = "; ".join(call.reasons) if isinstance(error, Refusal) else "" if error is None else str(error)
        self._close(call, state, Outcome(words=clipped(said)))
        if it is not None and error is not None:
            if state is CallState.REFUSED and call.attempts and not (action and action.read_only):
                caller.state.ledger.mark_acted(it.hold, -1)
            _resume(caller, it, waiting.raising(error), action if state is CallState.FAILED else None)
        elif error is not None and not is_attended:
            self.state.note("error", str(error), call.deed.shown, error=error.kind)
        if not is_attended:
            caller.review(it)


def _resume(caller: Caller, it: Intention, rest: Callable[[Wait], None], made: Action | None) -> None:
    """If the call was its plan's last step, the intention goes first, since the end of a plan takes no turn."""
    ready = caller.interpreter.ready
    waiting.resume(caller.interpreter, it, rest)
    if made is not None and made.takes and it.top is not None and it.wait is None:
        caller.interpreter.unschedule(it)
        waiting.begin(caller.interpreter, it, Wait("time", max(it.top.step - 1, 0), made.takes * 1000), made.takes)
    if len(ready) > 1 and ready[-1] is it and it.top is not None and it.top.step == it.top.code.end:
        ready.insert(0, ready.pop())
    caller.wake()


def _whose(call: Call) -> dict[str, str]:
    """The details of a journal entry about a call."""
    return {"conversation": call.conversation} if call.conversation else {}


def _is_repeatable(action: Action) -> bool:
    return action.idempotent or action.read_only


def _is_as_shown(call: Call, invocation: Invocation) -> bool:
    """Whether an invocation has the very arguments that the row has, by name if the row has names."""
    shown, now = call.deed.term, invocation.deed.public.term
    return shown is now or named_form(shown) == named_form(now if parts(shown)[2] else invocation.deed.shown)


def _take(result: Term | None, wait: Wait) -> None:
    if result is not None and not unify(parts(wait.term)[1][-1], guarded(result), []):
        raise Failure("action_failed", f"{wait.term} returned {spell(masked(result))}")
