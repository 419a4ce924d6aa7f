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

import json
from collections.abc import Callable, Mapping
from datetime import timedelta, tzinfo
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import conation.execution.stdlib
import conation.runtime.builtins
import conation.scheduling.builtins  # noqa: F401
from conation.actions.marking import action_of
from conation.api import performing
from conation.api.addresses import is_url
from conation.api.door import handle_of
from conation.api.explanations import Explanation, Forecast
from conation.api.guarding import Calling, Conversation, Gateway
from conation.api.inputs import Inputs
from conation.api.outputs import Outputs
from conation.api.performing import Values
from conation.api.views import Goal, NormInstance
from conation.language.character import Character
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.logic.terms import Struct, bare
from conation.policy import linking, rules
from conation.runtime.runtime import Runtime
from conation.runtime.texts import read_literal
from conation.scheduling import interrupts
from conation.scheduling.handle import Handle
from conation.scheduling.scheduler import Scheduler
from conation.state import zones
from conation.state.calls import CallState
from conation.state.clock import Clock, seconds
from conation.state.journal import Entry
from conation.state.state import State

if TYPE_CHECKING:
    from conation.persistence.format import Keeper

F = TypeVar("F", bound=Callable[..., Any])


class Agent(Inputs, Outputs, Gateway, Calling):
    """An agent that runs a program, given as text or as a `Program`.

    `output` is called with the text of each `.print`; by default that goes to standard output. `told` is
    called with each journal entry as it is written; without it, errors and warnings go to `logging`.
    `character` takes the place of the program's, and `zone` that of the clock's.

    With a `store`, the agent is kept in that file, and carries on from it if it exists. `source` may then be None,
    for the program that it had.
    """

    __slots__ = ()

    def __init__(
        self,
        source: str | Program | None,
        *,
        name: str = "agent",
        store: str | PathLike[str] | Keeper | None = None,
        clock: Clock | None = None,
        seed: int = 0,
        output: Callable[[str], object] | None = None,
        told: Callable[[Entry], object] | None = None,
        character: str | Character | None = None,
        zone: str | tzinfo | None = None,
    ) -> None:
        program = Program(source) if isinstance(source, str) else source
        character = Character(character) if isinstance(character, str) else character
        if not (isinstance(character, Character | None) and isinstance(clock, Clock | None)):
            raise ConationError('give one character, such as "social", and a clock such as `VirtualClock()`')

        own_zone = None if zone is None else zones.named(zone)

        def configure(state: State) -> None:
            state.output, state.told, state.character = output, told, character or state.character

        def new(program: Program) -> Runtime:
            configure(state := State(program, name, clock or Clock(), seed))
            if own_zone is not None:
                state.own_zone = own_zone
            runtime = Runtime(state)
            runtime.boot()
            return runtime

        if is_url(store):
            raise ConationError("a database's URL is the store of a `conation.Fleet`; one agent's is a file")
        if store is not None:
            from conation.persistence.opening import opened

            checkpointer = opened(store, program, clock, own_zone, new, configure)
            self._handle = Handle(checkpointer.runtime, checkpointer)
        elif isinstance(program, Program):
            self._handle = Handle(new(program))
        else:
            raise ConationError(
                f"an agent needs a program's text or a `Program`, not {source!r}; for a file, use `load`"
            )
        if self._handle.transactions.notices:
            interrupts.holding(self._handle.transactions.deliver)

    @classmethod
    def load(cls, path: str | PathLike[str], **options: Any) -> Self:
        """An agent that runs a file, and by default has its name."""
        return cls(Program.load(path), **{"name": Path(path).stem, **options})

    @classmethod
    def _of(cls, runtime: Runtime) -> Self:
        agent = cls.__new__(cls)
        agent._handle = Handle(runtime)  # noqa: SLF001
        return agent

    def _scheduler(self) -> Scheduler:
        """Its society's scheduler, or else one of its own, made when it is first needed."""
        handle = self._handle
        performing.check_real(handle.runtime)

        def found() -> Scheduler:
            if not isinstance(scheduler := handle.runtime.driver, Scheduler):
                scheduler = Scheduler(handle.runtime.state.clock, self._created, handle.transactions)
                scheduler.join(handle)
            return scheduler

        return (
            handle.runtime.driver if isinstance(handle.runtime.driver, Scheduler) else handle.transactions.read(found)
        )

    def _runner(self) -> Scheduler:
        """Return the scheduler, after checking that a stored agent has all its actions."""
        if (checkpointer := self._handle.checkpointer) is not None:
            checkpointer.check()
            self.verify()
            if (state := self._handle.runtime.state).actions and state.signatures.keys() - state.actions.keys():
                self._handle.change(lambda runtime: linking.forget_missing(runtime.state))
        return self._scheduler()

    def _created(self, program: Program, name: str) -> Runtime:
        own = self._handle.runtime.state
        new = Agent(
            program, name=name, clock=own.clock, seed=own.seed, output=own.output, told=own.told, zone=own.own_zone
        )
        self._scheduler().join(handle_of(new))
        return handle_of(new).runtime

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
        - `inline`: a run calls it in its own thread, and does nothing else meanwhile;
        - `takes`: for so many seconds on the agent's clock, the plan that has called it does not go on;
        - `schema`: a JSON Schema in place of type hints; the function then takes one dict.
        """
        if function is None:
            return lambda function: self.action(function, **options)
        self._equip(action_of(function, {**getattr(function, "action_options", {}), **options}))
        return function

    def notify(self, url: str, /, *, page: str | None = None, details: bool = False) -> None:
        """Have its runs send questions, failures, expiries and violations to an Apprise URL. Needs the `notify` extra.

        Each notice has a link to the `page`, without any token. It names what it is about, and only with `details` has
        the arguments. Like an action, a URL is not stored: give it each time.
        """
        from conation.scheduling.notifier import Notifier

        handle, errands = self._handle, self._scheduler().errands
        notifier = Notifier(handle, url, page, details)
        if all(getattr(other, "digest", None) != notifier.digest for other in handle.errands):
            handle.errands += (notifier,)
            errands.all.append(notifier)

    def verify(self) -> None:
        """Raise an error if a plan or a rule names an action that has not been registered, or a plan miscalls one."""
        self._read(lambda state: linking.verify(state, is_stored=self._handle.checkpointer is not None))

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
        from conation.explain.tracing import Tracer

        def install(runtime: Runtime) -> None:
            runtime.interpreter.tracer = Tracer(runtime.interpreter, write)
            runtime.interpreter.gate.changed()

        self._look(install)

    def stop(self) -> None:
        """Have the run return after its present round. Any thread, or a signal handler, may call this."""
        self._scheduler().stop()

    def conversation(self, id: str) -> Conversation:
        """One caller's part of this agent, such as one customer's chat. The same id gives the same one."""
        return Conversation(self, id)

    @property
    def _place(self) -> tuple[Gateway, str]:
        return self, ""

    def _make_due_calls(self) -> None:
        if not self._handle.runtime.state.is_fork and not self._scheduler().is_running:
            self.run(0)

    def why(self, subject: Goal | NormInstance | str | Struct, /, **values: object) -> Explanation:
        """What the journal says about a goal, an action or a norm; and for a goal that waits, what would help."""
        return self._why(subject, values, "")

    def _why(self, subject: Goal | NormInstance | str | Struct, values: Values, conversation: str) -> Explanation:
        from conation.api.explaining import explain

        def of_text(runtime: Runtime, text: str | Struct) -> Explanation:
            return explain(runtime, bare(read_literal(text, values, runtime.interpreter.scope)), None, conversation)

        if isinstance(subject, Goal):
            return self._look(explain, subject.term, subject.id)
        if isinstance(subject, NormInstance):
            return self._look(explain, subject.name, None)
        return self._look(of_text, subject)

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
        from conation.api.explaining import forecast, given
        from conation.explain.fork import fork

        def tried(runtime: Runtime) -> Forecast:
            copy = Agent._of(fork(runtime))
            for change in (*given(inputs, resources or {}), *changes):
                if not callable(change):
                    raise ConationError(
                        f"{change!r} is not a remedy or a function; for text, name the input, as in tell=..."
                    )
                change(copy)
            return forecast(runtime, handle_of(copy))

        return self._look(tried)

    def snapshot(self) -> dict[str, Any]:
        """The agent's whole state, as data that `json` can write. Actions and the clock are not in it."""
        from conation.persistence import migrations
        from conation.persistence.records import Records

        handle = self._current()
        is_in_step = handle.transactions.is_inside

        def taken(runtime: Runtime) -> dict[str, Any]:
            if is_in_step or runtime.state.calls.open(CallState.STARTED):
                raise ConationError("cannot take a snapshot while an action is running")
            return {"format": migrations.current(), "records": Records(runtime, [runtime.state.program]).everything()}

        return handle.look(taken)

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
        from conation.persistence import migrations
        from conation.persistence.format import by_kind
        from conation.persistence.records import restored

        if not isinstance(saved, dict) or saved.get("format") not in range(1, migrations.current() + 1):
            raise ConationError(f"this is not a snapshot of format {migrations.current()} or earlier")
        records, _ = migrations.migrated(saved["format"], json.loads(json.dumps(saved["records"])))
        runtime = restored(by_kind(records), clock or Clock()).runtime
        runtime.state.output, runtime.state.told = output, told
        agent = cls._of(runtime)
        handle_of(agent).change(lambda runtime: runtime.executor.recover())
        handle_of(agent).change(lambda runtime: rules.report_traps(runtime.state))
        return agent

    def close(self) -> None:
        """Cancel the async actions that are still running, give the plain ones a moment to end, and close the store."""
        handle = self._handle
        if isinstance(scheduler := handle.runtime.driver, Scheduler):
            scheduler.close([handle])
        else:
            handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"
