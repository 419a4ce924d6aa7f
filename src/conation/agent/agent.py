"""The Python front of one agent.

    >>> agent = Agent('+!greet(Who) <- .print("hello ", Who).', name="ada")
    >>> goal = agent.delegate("greet(Who)", Who="world")
    >>> agent.run()
    [ada] hello world
    >>> print(agent.why(goal))
    Takes on greet("world"), because it is a task.
    Has achieved greet("world").

Wherever text is parsed, capitalised keyword arguments bind its variables, as SQL parameters do.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import conation.agent.community
import conation.agent.queries
import conation.execution.stdlib  # noqa: F401
from conation.agent import performing
from conation.agent.blueprint import Blueprint
from conation.agent.clock import Clock, seconds
from conation.agent.cycle import Cycle
from conation.agent.inputs import named, read_call
from conation.agent.lock import LOCK
from conation.agent.marking import action_of
from conation.agent.performing import Performance, Verdict
from conation.agent.readiness import check_calls, check_patterns, check_ready, check_real
from conation.agent.rounds import Rounds
from conation.agent.showing import Showing
from conation.agent.telling import Telling
from conation.agent.views import Explanation, Forecast, Goal, NormInstance
from conation.language.program import Program
from conation.logic.errors import ConationError, Failure
from conation.logic.terms import Struct, bare
from conation.motives.character import Character
from conation.state.journal import Entry

F = TypeVar("F", bound=Callable[..., Any])


class Agent(Telling, Showing):
    """An agent that runs a program, given as text or as a `Program`.

    `output` is called with the text of each `.print`; by default that goes to standard output. `told` is
    called with each journal entry as it is written; without it, errors and warnings go to `logging`.
    `character` takes the place of the program's.

    With a `store`, the agent is kept in that file, and carries on from it if it exists. `source` may then be None,
    for the program that it had.
    """

    __slots__ = ()

    def __init__(
        self,
        source: str | Program | None,
        *,
        name: str = "agent",
        store: str | PathLike[str] | None = None,
        clock: Clock | None = None,
        seed: int = 0,
        output: Callable[[str], object] | None = None,
        told: Callable[[Entry], object] | None = None,
        character: str | Character | None = None,
    ) -> None:
        program = Program(source) if isinstance(source, str) else source
        character = Character(character) if isinstance(character, str) else character
        if not (isinstance(character, Character | None) and isinstance(clock, Clock | None)):
            raise ConationError('give one character, such as "social", and a clock such as `VirtualClock()`')

        def new(program: Program) -> Cycle:
            cycle = Cycle(Blueprint.of(program), name, clock or Clock(), seed, output)
            cycle.listener, cycle.character = told, character or cycle.character
            cycle.boot()
            return cycle

        if store is not None:
            from conation.agent.stored import opened

            self._cycle = opened(store, program, new, clock, output, told, character)
        elif isinstance(program, Program):
            with LOCK:
                self._cycle = new(program)
        else:
            raise ConationError(
                f"an agent needs a program's text or a `Program`, not {source!r}; for a file, use `load`"
            )

    @classmethod
    def load(cls, path: str | PathLike[str], **options: Any) -> Self:
        """An agent that runs a file, and by default has its name."""
        return cls(Program.load(path), **{"name": Path(path).stem, **options})

    @classmethod
    def _of(cls, cycle: Cycle) -> Self:
        agent = cls.__new__(cls)
        agent._cycle = cycle
        return agent

    @property
    def _rounds(self) -> Rounds:
        check_real(self._cycle)
        if self._cycle.keeper is not None:
            self._cycle.keeper.check()
        if self._cycle.rounds is None:
            Rounds(self._cycle.clock, self._sibling).join(self._cycle)
        assert self._cycle.rounds is not None
        return self._cycle.rounds

    def _runner(self) -> Rounds:
        """A stored agent may be half way through a task, which an action that is missing would fail for good."""
        if self._cycle.keeper is not None and not self._rounds.checked:
            self.verify()
        return self._rounds

    def _sibling(self, program: Program, name: str) -> Cycle:
        """An agent that this one creates."""
        own = self._cycle
        new = Agent(program, name=name, clock=own.clock, seed=own.seed, output=own.print, told=own.listener)
        self._rounds.join(new._cycle)
        return new._cycle

    @overload
    def action(self, function: F, /, **options: Any) -> F: ...
    @overload
    def action(self, /, **options: Any) -> Callable[[F], F]: ...
    def action(self, function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
        """Let plans call a function, plain or async. Use it as a decorator, with or without options.

        An exception fails the step. The options, which `@conation.action` may have given already, are:

        - `name`, in place of the function's;
        - `returns`: the result is unified with one more argument;
        - `read_only`: a way has not acted by calling it;
        - `effects`: literals that it makes true, whose variables are named after its parameters;
        - `timeout`, in seconds, and `idempotent`: a call that is in doubt is made again, with the same `action_key()`;
        - `schema`: a JSON Schema in place of type hints; the function then takes one dict.
        """
        if function is None:
            return lambda function: self.action(function, **options)
        new = action_of(function, {**getattr(function, "action_options", {}), **options})
        with LOCK:
            check_patterns(self._cycle, new)
            self._cycle.actions[new.name] = new
            self._cycle.mind.gate.changed()
        return function

    def verify(self) -> None:
        """Raise an error if a plan calls an action that has not been registered, or with the wrong arguments."""
        check_calls(self._cycle.program, self._cycle.actions)

    def run(self, duration: float | timedelta | None = None) -> None:
        """Run until only the outside world can move the agent, or for so long on its clock.

        With no duration it sits out `.wait(ms)` and running actions, but not deadlines.
        """
        self._runner().run(seconds(duration))

    async def arun(self, duration: float | timedelta | None = None) -> None:
        """`run`, inside the caller's event loop."""
        await self._runner().arun(seconds(duration))

    def trace(self, write: Callable[[str], object] = print) -> None:
        """From now on, tell of each event, the plan that is chosen for it, and why the others do not apply."""
        from conation.agent.tracing import Tracer

        with self._look() as cycle:
            cycle.tracer = Tracer(cycle, write)

    def stop(self) -> None:
        """Have the run return after its present round. Any thread, or a signal handler, may call this."""
        (self._cycle.rounds or self._rounds).stop()

    def check(self, action: str | Struct, /, **values: object) -> Verdict:
        """What the gate would say of an action now. Nothing is done or recorded.

        After a bare name, keyword arguments are the action's arguments by name.
        """
        with self._look() as cycle:
            check_ready(cycle)
            try:
                return performing.check(cycle, read_call(action, values, cycle))
            except Failure as error:
                return Verdict(named(action, cycle), [error])

    def perform(self, action: str | Struct, /, **values: object) -> Verdict:
        """Call an action if the gate allows it. The verdict has its `result`; an exception becomes a ConationError.

        One that must be confirmed is held: it is judged again and called in the run after the answer yes.
        """
        performance = Performance(self._cycle, action, values)
        if verdict := performance.verdict:
            with performance:
                result = performance.invoke()
                verdict.result = performing.completed(result) if inspect.isawaitable(result) else result
        return verdict

    async def aperform(self, action: str | Struct, /, **values: object) -> Verdict:
        """`perform`, inside the caller's event loop."""
        performance = Performance(self._cycle, action, values)
        if verdict := performance.verdict:
            with performance:
                result = performance.invoke()
                verdict.result = await result if inspect.isawaitable(result) else result
        return verdict

    def why(self, subject: Goal | NormInstance | str | Struct, /, **values: object) -> Explanation:
        """What the journal says about a goal, an action or a norm; and for a goal that waits, what would help."""
        from conation.agent.explaining import explain

        with self._look():
            if isinstance(subject, (Goal, NormInstance)):
                term = subject.term if isinstance(subject, Goal) else subject.name
                return explain(self, term, subject.id if isinstance(subject, Goal) else None)
            return explain(self, bare(self._term(subject, values)), None)

    def what_if(
        self,
        *changes: Callable[[Agent], object],
        resources: Mapping[str, float] | None = None,
        **inputs: Any,
    ) -> Forecast:
        """What the agent would decide after some changes. It deliberates on a copy, and performs nothing.

        A change is a remedy from `why`, or any function that gives inputs to the copy. For short, `tell`, `untell`,
        `delegate`, `cancel`, `suspend`, `resume`, `advise`, `enact` and `repeal` each take a text or a list of them.
        The clauses of a task, such as `priority`, go with `delegate`.
        """
        from conation.agent.explaining import forecast, given

        with self._look():
            return forecast(self, [*given(inputs, resources or {}), *changes])

    def snapshot(self) -> dict[str, Any]:
        """The agent's whole state, as data that `json` can write. Actions and the clock are not in it."""
        from conation.agent.records import Records

        with self._look() as cycle:
            if cycle.busy or any(it.wait and it.wait.kind == "action" for it in cycle.mind.intentions.values()):
                raise ConationError("cannot take a snapshot while an action is running")
            return {"format": 1, "records": Records(cycle, [cycle.program]).everything()}

    @classmethod
    def restore(
        cls,
        saved: dict[str, Any],
        *,
        clock: Clock | None = None,
        output: Callable[[str], object] | None = None,
        told: Callable[[Entry], object] | None = None,
    ) -> Self:
        """An agent that carries on from a snapshot. Register its actions again."""
        from conation.agent.records import by_kind, restored

        if not isinstance(saved, dict) or saved.get("format") != 1:
            raise ConationError("this is not a snapshot of format 1")
        cycle = restored(by_kind(saved["records"]), clock or Clock(), output).cycle
        cycle.listener = told
        return cls._of(cycle)

    def close(self) -> None:
        """Cancel the async actions that are still running, and close the store."""
        if self._cycle.rounds is not None:
            self._cycle.rounds.close(self._cycle)
        self._cycle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"
