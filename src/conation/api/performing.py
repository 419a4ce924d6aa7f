"""The gate for callers with a loop of their own, such as an LLM's tool calls."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Mapping
from typing import Any

from conation.actions.action import Invocation
from conation.actions.deeds import Deed
from conation.api.verdict import Verdict
from conation.api.views import NormInstance
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.terms import Struct, Term, literal, parts
from conation.logic.values import to_term
from conation.policy.linking import warn_once
from conation.runtime import recording
from conation.runtime.executor import Job
from conation.runtime.runtime import Runtime
from conation.runtime.texts import name_of_call, read_call, read_literal
from conation.scheduling import interrupts, threads
from conation.scheduling.handle import Handle
from conation.state.calls import CallState
from conation.state.state import logger

Values = Mapping[str, object]


def check_real(runtime: Runtime) -> None:
    """Raise an error for an agent that may not act."""
    if runtime.state.is_fork:
        raise ConationError("this is a copy of the agent, which can deliberate but not act")


def _bound(runtime: Runtime, name: str, text: str | Struct, values: Values) -> Invocation:
    action = runtime.state.actions[name]
    try:
        return action.bind(read_call(text, values, runtime.interpreter.scope, action))
    except RecursionError:
        raise Failure("wrong_arguments", f"the arguments of `{name}` are nested too deeply") from None


def called(deed: Deed) -> Term:
    """A judged call without its secrets, its result, and any names that it has positions for."""
    name, args, annots = parts(deed.shown)
    return literal(name, args[:-1] if deed.has_result else args, annots)


def check(runtime: Runtime, text: str | Struct, values: Values, conversation: str = "") -> Verdict:
    """Return what the gate would say of an action now. The action need not be registered."""
    name, gate = name_of_call(text, values, runtime.state.actions), runtime.interpreter.gate
    try:
        if name in runtime.state.actions:
            deeds = _bound(runtime, name, text, values).deeds
            return Verdict(called(deeds[0]), gate.judge(deeds, conversation))
        if text == name and values:
            term: Term = literal(name, (), parts(to_term(values))[2])
        else:
            term = read_literal(text, values, runtime.interpreter.scope)
        _, args, annots = parts(term)
        deeds = [Deed("action", term, len(args))] if annots else gate.action_deeds(term)
        return Verdict(term, gate.judge(deeds, conversation))
    except Failure as error:
        return Verdict(literal(name), [error])


class Performance:
    """One call from outside. Its function runs in the caller's thread or loop, between two changes."""

    def __init__(self, handle: Handle, text: str | Struct, values: Values, conversation: str) -> None:
        self.handle, self.text, self.values, self.conversation = handle, text, values, conversation
        self._job: Job | None = None
        self._has_begun, self._is_in_step = False, handle.transactions.is_inside
        self._duties: list[NormInstance] = []

    def perform(self) -> Verdict:
        verdict = self._begin()
        if self._job is None:
            return verdict
        try:
            verdict.result = interrupts.allowing(self._call, self._job)
        except BaseException as error:
            self._finish(None, error)
        else:
            self._finish(verdict.result, None)
            verdict.state = CallState.SUCCEEDED
        return verdict

    def _call(self, job: Job) -> Any:
        self._has_begun = True
        return _completed(result) if inspect.isawaitable(result := job.run()) else result

    async def aperform(self) -> Verdict:
        verdict = self._begin()
        if (job := self._job) is None:
            return verdict
        try:
            self._has_begun, action = True, job.invocation.action
            result = job.run() if action.is_async or action.inline else await _in_thread(job)
            verdict.result = await result if inspect.isawaitable(result) else result
        except BaseException as error:
            self._finish(None, error)
        else:
            self._finish(verdict.result, None)
            verdict.state = CallState.SUCCEEDED
        return verdict

    def _begin(self) -> Verdict:
        try:
            return self.handle.change(self._start)
        except BaseException as error:
            if self._job is not None and not isinstance(error, ConationError):
                self._finish(None, error)
            raise

    def _start(self, runtime: Runtime) -> Verdict:
        state = runtime.state
        check_real(runtime)
        warn_once(state)
        if (name := name_of_call(self.text, self.values, state.actions)) not in state.actions:
            raise ConationError(f"there is no action `{name}`{suggestion(name, state.actions)}")
        if state.actions[name].is_deferred:
            raise ConationError("an environment's action can only be a step of a plan")
        try:
            invocation = _bound(runtime, name, self.text, self.values)
        except Failure as error:
            recording.misfit(runtime.executor.state, state.actions[name], self.values, error, self.conversation)
            return Verdict(literal(name), [error], state=CallState.REFUSED)
        state.has_begun, last = True, state.instances.last_id
        id, outcome = runtime.executor.perform(runtime, invocation, self.conversation)
        if not isinstance(outcome, Job):
            waiting = state.calls.rows.get(id)
            standing = waiting.state if waiting else CallState.REFUSED
            return Verdict(called(invocation.deed), outcome.against, outcome.question, call=id, state=standing)
        self._job = outcome
        self._duties += [NormInstance(self.handle, id) for id in runtime.duties_since(last)]
        self._commit_in_step()
        return Verdict(called(invocation.deed), duties=self._duties, call=id, state=CallState.STARTED)

    def _commit_in_step(self) -> None:
        """Other inputs from an internal action are saved with its step, but a call cannot wait for that."""
        if self._is_in_step:
            self.handle.transactions.commit()

    def _finish(self, result: object, error: BaseException | None) -> None:
        """Record the outcome, and raise an error unless the call has succeeded."""
        job = self._job
        assert job is not None

        def record(runtime: Runtime) -> Failure | None:
            if not self._has_begun:
                job.executor.take_back(job, is_attended=True)
                return None
            last = runtime.state.instances.last_id
            failure = job.executor.finish(job, result, error, is_attended=True)
            self._duties += [NormInstance(self.handle, id) for id in runtime.duties_since(last)]
            self._commit_in_step()
            return failure

        try:
            failure = self.handle.change(record)
        except ConationError as cause:
            if error is None:  # The call was made, so its caller gets its result. The next input gets this error.
                return logger.error("The end of %s could not be recorded: %s", job.invocation.deed.shown, cause)
            raise
        if failure is not None and isinstance(error, Exception):
            raise failure from error
        if error is not None:
            raise error
        return None


async def _in_thread(job: Job) -> Any:
    import asyncio
    from concurrent.futures import Future

    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    threads.submit(job.run, lambda *outcome: future.set_result(outcome))
    result, error = await asyncio.wrap_future(future)
    if error is not None:
        raise error
    return result


def _completed(work: Awaitable[Any]) -> Any:
    """The result of an async action, for a caller with no event loop."""
    import asyncio

    async def awaited() -> Any:
        return await work

    return asyncio.run(awaited())
