"""Calling external actions: each is recorded before it starts and after it ends, and in between may be in doubt."""

from __future__ import annotations

import inspect
import os
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from conation.agent.lock import LOCK
from conation.execution import lifetimes, waiting
from conation.execution.gate import Refusal, is_licensed
from conation.execution.intentions import Intention, Wait
from conation.logic.errors import Failure
from conation.logic.terms import Term, bare, parts
from conation.state.questions import Option
from conation.state.table import changed

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

MAX_ATTEMPTS = 3
"""How often an action that is safe to repeat is started before the user is asked."""
_OPTIONS = (
    Option("done", "it happened; go on"),
    Option("retry", "it did not happen; do it now"),
    Option("failed", "it did not happen; the step fails"),
)


def _wait(it: Intention) -> Wait:
    assert it.wait is not None
    return it.wait


class Calls:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.mind = cycle, cycle.mind
        self.due: dict[int, list[Any]] = {}
        """The arguments of the calls that are about to start."""
        self.lost: list[Intention] = []
        """Those whose action was at work when the agent stopped."""

    def queue(self, it: Intention, values: list[Any]) -> None:
        """A call starts once its step has ended. An environment's is only asked for, which need not wait for that."""
        self.due[it.id] = values
        if self.cycle.keeper is None and self.cycle.rounds and self.cycle.actions[parts(_wait(it).term)[0]].is_deferred:
            self.start(it.id)
        else:
            self.cycle.state.log.touch(("action", it.id))

    def record(self, it: Intention) -> str:
        """Put on disk that an action is to start. Gives its key."""
        wait = _wait(it)
        key = wait.key or os.urandom(16).hex()
        waiting.hold(self.mind, it, changed(wait, kind="action", key=key, attempts=wait.attempts + 1))
        if self.cycle.keeper is not None:
            self.cycle.keeper.save()
        return key

    def start(self, id: int) -> None:
        values, it = self.due.pop(id, None), self.mind.intentions.get(id)
        if values is None or it is None or it.wait is None:
            return None
        key, wait = self.record(it), _wait(it)
        if (action := self.cycle.actions[parts(wait.term)[0]]).is_deferred and self.cycle.rounds is not None:
            return self.cycle.rounds.requests.append((self.cycle, it))
        try:
            with LOCK.released():
                result = action.invoke(values, key)
        except Exception as error:
            return self.ended(it, wait, None, error)
        except BaseException:
            self.lost.append(it)
            self.mind.current = it if it.atomic else None
            raise
        if not inspect.isawaitable(result):
            return self.ended(it, wait, result, None)
        assert self.cycle.rounds is not None
        if it.top is not None:
            lifetimes.report(self.mind, it.top.goal, "waiting")
        return self.cycle.rounds.flights.launch(self.cycle, it, result)

    def ended(self, it: Intention, wait: Wait, result: object, error: BaseException | None) -> None:
        if it.wait is not wait:
            return
        if isinstance(error, TimeoutError) or not isinstance(error, Exception | None):
            self._doubt(it, "timed out" if isinstance(error, TimeoutError) else "was broken off")
        else:
            if it.top is None and error is None:
                self.cycle.note("performed", f"Has performed {bare(wait.term)}.", wait.term, result=str(result))
            failure = None if error is None else self.cycle.actions[parts(wait.term)[0]].failure(wait.term, error)
            waiting.action_ended(self.mind, it, result, failure)
        if self.cycle.keeper is not None:
            self.cycle.keeper.save()

    def recover(self) -> None:
        while self.lost:
            if (it := self.lost.pop(0)).wait is not None:
                self._doubt(it, "was under way when the agent stopped")

    def _doubt(self, it: Intention, cause: str) -> None:
        wait = _wait(it)
        action, call = self.cycle.actions.get(parts(wait.term)[0]), bare(wait.term)
        is_safe = action is not None and (action.idempotent or action.read_only) and not it.paused
        if is_safe and wait.attempts < MAX_ATTEMPTS and self._retried(it) is None:
            self.cycle.note("retried", f"Calls {call} again, with the same key, because it {cause}.", call)
        else:
            self.ask(it, cause)

    def ask(self, it: Intention, cause: str) -> None:
        """Ask the user whether an action happened."""
        if (wait := it.wait) is not None:
            text = f"Did {bare(wait.term)} happen? It {cause}. Its key is {wait.key}."
            waiting.hold(self.mind, it, changed(wait, kind="question", question=self._ask(it, text, _OPTIONS)))

    def _ask(self, it: Intention, text: str, options: tuple[Option, ...]) -> int:
        goal = self.mind.trunk_of(it).goal
        subjects = [self.cycle.state.goals[goal].term] if goal else []
        return self.cycle.questions.request(it, text, options, _wait(it).term, *subjects)

    def _retried(self, it: Intention) -> Failure | None:
        """Queue a call again, or say why not. The gate judges it afresh, as if the first had not been recorded."""
        wait, cycle = _wait(it), self.cycle
        name, args, _ = parts(wait.term)
        if name not in cycle.actions:
            return Failure("action_failed", f"there is no action `{name}`")
        try:
            values, deeds = cycle.actions[name].prepare(args)
        except Failure as error:
            return error
        with cycle.history.without(wait.deeds[0]) if "history" in vars(cycle) else nullcontext():
            against = [
                one for one in self.mind.gate.judge(deeds) if one.force != "confirm" and not is_licensed(it, one)
            ]
        if against:
            return Refusal(against[0])
        waiting.hold(self.mind, it, changed(wait, kind="action", question=None, replies=None))
        self.queue(it, values)
        return None

    def resolve(self, it: Intention, reply: Term) -> None:
        """If an action that gives a result did happen, the user is asked for that too."""
        wait = _wait(it)
        action = self.cycle.actions.get(parts(wait.term)[0])
        if wait.event == "result" or (reply == "done" and not (action and action.returns and it.top)):
            waiting.action_ended(self.mind, it, reply if wait.event else None, None)
        elif reply == "done":
            question = self._ask(it, f"What did {bare(wait.term)} give?", ())
            waiting.hold(self.mind, it, changed(wait, event="result", question=question, replies=None))
        elif reply == "failed":
            if "history" in vars(self.cycle):
                self.cycle.history.strike(wait.deeds[0])
            if it.hold is not None and action and not action.read_only:
                self.cycle.state.ledger.mark_acted(it.hold, -1)
            error = Failure("action_failed", f"the user says that {bare(wait.term)} did not happen")
            waiting.action_ended(self.mind, it, None, error)
        elif refusal := self._retried(it):
            waiting.action_ended(self.mind, it, None, refusal)
