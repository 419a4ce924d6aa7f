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
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import conation.agent.community
import conation.agent.queries
import conation.execution.stdlib  # noqa: F401
from conation.agent import diary, performing
from conation.agent.blueprint import Blueprint
from conation.agent.clock import Clock, seconds
from conation.agent.cycle import Cycle
from conation.agent.inputs import Input, named, parsed, read, read_call, read_literal
from conation.agent.lock import LOCK
from conation.agent.performing import Performance, Verdict
from conation.agent.readiness import check_calls, check_patterns, check_ready, check_real, traps
from conation.agent.rounds import Rounds
from conation.agent.views import (
    Advised,
    Booking,
    Explanation,
    Forecast,
    Goal,
    Learnt,
    NormInstance,
    Pursuit,
    Remark,
    Resource,
    pursuit,
)
from conation.execution.actions import Action
from conation.execution.messages import from_source
from conation.language.program import Program
from conation.language.quantities import amount, local, plain
from conation.language.syntax import Advice, Norm, Plan
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.terms import (
    SELF,
    TRUE,
    Struct,
    Term,
    Var,
    bare,
    bound,
    instantiate,
    is_ground,
    literal,
    parts,
    resolve,
    sourced,
)
from conation.logic.unification import match
from conation.logic.values import to_python, to_term
from conation.motives.character import Character
from conation.state.bookings import FOREVER
from conation.state.goals import GoalRow
from conation.state.journal import Entry
from conation.state.log import DELIBERATION
from conation.state.questions import Question

if TYPE_CHECKING:
    from conation.norms.recognition import Proposal

F = TypeVar("F", bound=Callable[..., Any])


class Agent:
    """An agent that runs a program, given as text or as a `Program`.

    `output` is called with the text of each `.print`; by default that goes to standard output. `told` is
    called with each journal entry as it is written; without it, errors and warnings go to `logging`.
    `character` takes the place of the program's.

    With a `store`, the agent is kept in that file, and carries on from it if it exists. `source` may then be None,
    for the program that it had.
    """

    __slots__ = ("_cycle",)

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
    def name(self) -> str:
        return self._cycle.name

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

    def _input(self) -> Input:
        return Input(self._cycle, is_change=True)

    def _look(self) -> Input:
        return Input(self._cycle, is_change=False)

    def _term(self, text: str | Struct, values: dict[str, object]) -> Term:
        with LOCK:
            return read_literal(text, values, self._cycle.mind.scope)

    @overload
    def action(self, function: F, /, **options: Any) -> F: ...
    @overload
    def action(self, /, **options: Any) -> Callable[[F], F]: ...
    def action(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        returns: bool = False,
        idempotent: bool = False,
        read_only: bool = False,
        effects: Iterable[str] = (),
        timeout: float | None = None,
        schema: Mapping[str, Any] | None = None,
        **unknown: Any,
    ) -> F | Callable[[F], F]:
        """Let plans call a function, plain or async. Use it as a decorator, with or without options.

        An exception fails the step. With `returns`, the result is unified with one more argument. A way has
        not acted by calling one that is `read_only`. `effects` are literals that it makes true, whose
        variables are named after its parameters. If a crash or a `timeout`, in seconds, leaves a call in doubt, one
        that is `idempotent` is made again with the same `action_key()`; otherwise the user is asked. With a JSON
        `schema` in place of type hints, the function takes one dict.
        """
        if unknown:
            raise ConationError(f"an action has no option `{next(iter(unknown))}`")

        def register(function: F) -> F:
            cycle = self._cycle
            if not callable(function) or inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise ConationError(f"an action must be a function, and not a generator; {function!r} is not")
            options: dict[str, Any] = {"name": name or function.__name__, "returns": returns, "timeout": timeout}
            options |= {"idempotent": idempotent, "read_only": read_only, "effects": effects}
            if schema is None:
                new = Action(function, **options)
            else:
                from conation.execution.schemas import SchemaAction

                new = SchemaAction(function, schema, **options)
            with LOCK:
                check_patterns(cycle, new)
                cycle.actions[new.name] = new
                cycle.mind.gate.changed()
            return function

        return register if function is None else register(function)

    @property
    def actions(self) -> list[Action]:
        """The registered actions, each with `.name`, `.description`, `.schema`, `.read_only` and `.idempotent`."""
        return list(self._cycle.actions.values())

    @property
    def program(self) -> Program:
        return self._cycle.program

    @property
    def now(self) -> datetime:
        """The time on its clock."""
        return local(self._cycle.now(), self._cycle.zone)

    def verify(self) -> None:
        """Raise an error if a plan calls an action that has not been registered, or with the wrong arguments."""
        check_calls(self._cycle.program, self._cycle.actions)

    def tell(self, belief: str | Struct, /, **values: object) -> None:
        """Add a belief. Its source is `self` unless it names another."""
        name, args, annots = parts(term := self._term(belief, values))
        if not is_ground(term):
            raise ConationError(f"cannot tell {term}: give each variable a value, or write it as a small-lettered name")
        with self._input() as cycle:
            cycle.believe((name, args, sourced(annots)))

    def untell(self, belief: str | Struct, /, **values: object) -> None:
        """Remove every belief that matches, from whatever source unless one is named."""
        with self._input() as cycle:
            cycle.forget(self._term(belief, values))

    def query(self, query: str, /, **values: object) -> list[dict[str, Any]]:
        """Each solution of a condition, as a dict from the names of its variables to their values."""
        term, given = read(query, values)
        with self._look() as cycle:
            found = cycle.mind.scope.view().solutions(term, given)
        wanted = [var for var in parsed(query)[1].values() if var not in given]
        return [{var.name: to_python(one[var]) for var in wanted if type(one[var]) is not Var} for one in found]

    def believes(self, query: str, /, **values: object) -> bool:
        """Whether a condition has a solution."""
        with self._look() as cycle:
            return cycle.mind.scope.view().holds(*read(query, values))

    def achieve(self, goal: str | Struct, /, **values: object) -> None:
        """Start a plain goal, as `!goal` does. It is not deliberated on, but it does pass the gate."""
        name, args, annots = parts(self._term(goal, values))
        with self._input() as cycle:
            cycle.mind.post("+!", (name, args, sourced(annots)))

    def delegate(
        self,
        goal: str | Struct,
        /,
        *,
        priority: float = 0,
        value: float = 1,
        by: str | date | None = None,
        fading: bool = False,
        commitment: float = 0,
        when: str | None = None,
        until: str | None = None,
        repeat: bool = False,
        key: str | None = None,
        source: str | None = None,
        **values: object,
    ) -> Goal:
        """Give the agent a task, as a `task` statement does. The same `key` gives the same goal.

        With a `source`, the task is that one's and not the user's, whatever source its text may claim.
        """
        clauses = {"priority": priority, "value": value, "commitment": commitment, "by": by}
        given = {word: to_term(figure) for word, figure in clauses.items() if figure is not None}
        given |= {word: TRUE for word, wanted in (("fading", fading), ("repeat", repeat)) if wanted}
        conditions = {word: text for word, text in (("when", when), ("until", until)) if text is not None}
        for word, text in conditions.items():
            term, bindings = read(text, {name: v for name, v in values.items() if name in parsed(text)[1]})
            given[word] = resolve(instantiate(term, bound(bindings)))
        used = {name for text in conditions.values() for name in parsed(text)[1]}
        own = {name: v for name, v in values.items() if name not in used or name in parsed(str(goal))[1]}
        with self._input() as cycle:
            term = self._term(goal, own)
            term = term if source is None else literal(*from_source(term, source))
            return Goal(cycle, cycle.goals.delegate(term, given, key).id)

    def _open_goal(self, goal: Goal | str, values: dict[str, object]) -> GoalRow:
        goals = self._cycle.state.goals
        if isinstance(goal, Goal):
            if goal != Goal(self._cycle, goal.id) and not (self._cycle.is_imagined and goal.id in goals.rows):
                raise ConationError(f"{goal.term} is another agent's goal")
            return goals[goal.id]
        pattern = self._term(goal, values)
        for row in reversed(list(goals)):
            if row.is_open and match(pattern, row.term) is not None:
                return row
        hint = suggestion(str(pattern), [str(bare(row.term)) for row in goals if row.is_open])
        raise ConationError(f"there is no open goal {pattern}{hint}")

    def cancel(self, goal: Goal | str, /, **values: object) -> None:
        """End a goal. What it reserved comes back, less any penalty. If it was achieved, what it booked is freed."""
        with self._input() as cycle:
            term = goal.term if isinstance(goal, Goal) else self._term(goal, values)
            if not diary.free(cycle, term):
                cycle.goals.cancel(self._open_goal(goal, values))

    def suspend(self, goal: Goal | str, /, **values: object) -> None:
        """Stop working on a goal until it is resumed. It keeps what it has reserved."""
        with self._input() as cycle:
            cycle.goals.suspend(self._open_goal(goal, values))

    def resume(self, goal: Goal | str, /, **values: object) -> None:
        """Take up a suspended goal again."""
        with self._input() as cycle:
            cycle.goals.resume(self._open_goal(goal, values))

    def advise(self, text: str, /, **values: object) -> None:
        """Give `advice` statements. One replaces any of the same name."""
        with self._input() as cycle:
            cycle.guidance.give(cycle.program.read(Advice, text, values), SELF)

    def enact(self, text: str, /, **values: object) -> None:
        """Bring `norm` statements into force. One replaces any of the same name."""
        with self._input() as cycle:
            cycle.duties.enact(cycle.program.read(Norm, text, values), SELF)

    def repeal(self, name: str) -> None:
        """Withdraw a norm, or else a piece of advice."""
        with self._input() as cycle:
            if cycle.state.norms.has(Struct("named", (name,))) or not cycle.guidance.withdraw(name):
                cycle.duties.repeal(name, SELF)

    def witness(self, deeds: Iterable[str], circumstances: Iterable[str] = (), *, sanctioned: bool) -> None:
        """Show it what someone did, in which circumstances, and whether a sanction followed."""
        from conation.agent.witness import observe

        with self._input() as cycle:
            texts = ([some] if isinstance(some, str) else some for some in (deeds, circumstances))
            done, facts = (tuple([self._term(text, {}) for text in some]) for some in texts)
            observe(cycle, done, facts, bool(sanctioned))

    @property
    def proposals(self) -> list[Proposal]:
        """The norms that would explain the sanctions that it has witnessed. None binds until it is accepted."""
        from conation.agent.witness import proposals

        with self._look() as cycle:
            return proposals(cycle)

    def accept(self, name: str, /) -> None:
        """Bring a proposed norm into force."""
        from conation.agent.witness import accept

        with self._input() as cycle:
            accept(cycle, name)

    def add_plan(self, text: str, /, **values: object) -> None:
        """Add plans, after those that the agent has."""
        with self._input() as cycle:
            for plan in cycle.program.read(Plan, text, values):
                cycle.mind.add_plan(plan)

    def set_resource(self, name: str, quantity: float, /) -> None:
        """Say how much of a resource there is, counting what is reserved."""
        with self._input() as cycle:
            ledger = cycle.state.ledger
            ledger.stocks.update(ledger.stock(name).id, amount=amount(to_term(quantity), "an amount"))
            cycle.state.log.touch(DELIBERATION)

    def set_busy(
        self, name: str, times: Iterable[tuple[datetime | str | float, datetime | str | float, str]], /
    ) -> None:
        """Replace a calendar's busy times. Each is a start, an end and a title."""
        with self._input() as cycle:
            diary.set_busy(cycle, name, to_term(list(times) if not isinstance(times, Struct) else times))

    def load_calendar(self, name: str, /, *paths: str | PathLike[str]) -> None:
        """Replace a calendar's busy times with those of some `.ics` files. Needs the `calendar` extra."""
        with self._look() as cycle:
            times = diary.read(cycle, name, paths)
        self.set_busy(name, times)

    def export_calendar(self, name: str, /) -> str:
        """A calendar's bookings, without its busy times, as the text of an `.ics` file. Needs the `calendar` extra."""
        from conation.agent import ics

        with self._look() as cycle:
            rows = cycle.state.ledger.bookings.group(cycle.state.ledger.stock(name, calendar=True).name)
            return ics.exported([row for row in rows if row.is_own], cycle.name, cycle.now())

    @property
    def bookings(self) -> list[Booking]:
        """What the calendars hold, the earliest first."""
        with self._look() as cycle:
            rows = sorted(cycle.state.ledger.bookings, key=lambda row: row.slot.start)
        return [
            Booking(slot.calendar, local(slot.start, cycle.zone), local(slot.end, cycle.zone), row.what, row.is_own)
            for row in rows
            if (slot := row.slot).end < FOREVER
        ]

    def run(self, duration: float | timedelta | None = None) -> None:
        """Run until only the outside world can move the agent, or for so long on its clock.

        With no duration it sits out `.wait(ms)` and running actions, but not deadlines.
        """
        self._runner().run(seconds(duration))

    async def arun(self, duration: float | timedelta | None = None) -> None:
        """`run`, inside the caller's event loop."""
        await self._runner().arun(seconds(duration))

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

    def review(self) -> list[Remark]:
        """The program's traps, and the norms that can conflict, each with an example. Nothing is run."""
        from conation.norms.conflicts import clashes

        state, view = self._cycle.state, self._cycle.mind.scope.view(strict=True)
        found = [Remark("warning", str(place), message) for place, message in traps(self._cycle)]
        return found + [
            Remark("conflict", str(c.duty.place), str(c)) for c in clashes(list(state.norms), state.library, view)
        ]

    @property
    def goals(self) -> list[Goal]:
        """Every goal that has been a candidate, oldest first."""
        with self._look() as cycle:
            return [Goal(cycle, row.id) for row in cycle.state.goals]

    @property
    def resources(self) -> list[Resource]:
        """How much there is of each resource that has an amount, and how much of it is reserved."""
        with self._look() as cycle:
            return [
                Resource(one.name, plain(one.amount), plain(one.reserved), plain(one.free))
                for one in cycle.state.ledger.amounts
            ]

    @property
    def norms(self) -> list[NormInstance]:
        """Every instance of a norm, oldest first."""
        with self._look() as cycle:
            return [NormInstance(cycle, row.id) for row in cycle.state.instances]

    @property
    def advice(self) -> list[Advised]:
        """The advice in force, each with `.name` and `.text`."""
        with self._look() as cycle:
            return [Advised(given.advice.name, " ".join(given.advice.text.split())) for given in cycle.state.advice]

    def beliefs(self, limit: int | None = None, containing: str = "") -> list[Term]:
        """The facts, with their annotations; or those whose predicate has some text in its name."""
        with self._look() as cycle:
            return list(islice(cycle.mind.scope.facts(containing), limit))

    def intentions(self, limit: int | None = None) -> list[Pursuit]:
        """What it is in the middle of, each with `.goals`, `.place` and `.waiting`."""
        with self._look() as cycle:
            return [pursuit(it) for it in islice(cycle.mind.intentions.values(), limit)]

    @property
    def questions(self) -> list[Question]:
        """The questions that wait for an answer."""
        with self._look() as cycle:
            return cycle.state.questions.group("open")

    def answer(self, id: int, option_id: object) -> None:
        """Answer an open question with one of its options; or, if it comes from `.ask`, with any value."""
        with self._input() as cycle:
            if not (cycle.busy or cycle.is_imagined or cycle.as_of):
                cycle.settle()
            cycle.questions.answer(int(id) if str(id).isdecimal() else id, option_id)

    @property
    def journal(self) -> list[Entry]:
        """Every decision with its reason, oldest first."""
        with self._look() as cycle:
            return list(cycle.state.journal)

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

    @property
    def learnt(self) -> Learnt:
        """What `autonomy learning` has made of the answers so far."""
        with self._look() as cycle:
            return Learnt(len(cycle.state.lessons.rows), cycle.questions.taste.likings())

    def unlearn(self) -> None:
        """Forget all that has been learnt from answers."""
        with self._input() as cycle:
            cycle.questions.unlearn()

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
