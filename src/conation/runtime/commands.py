"""Every input, as plain data. Python, the command line, the page, MCP and the inbox all give the same commands.

A command that is refused raises a `ConationError` from `apply`, and has changed nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from conation.execution import failure, lifetimes, messages
from conation.goals import calendars, minds, questions, schedules
from conation.language.character import Character
from conation.language.quantities import amount
from conation.language.slips import check_no_variables
from conation.language.syntax import Advice, Autonomy, Motive, Node, Norm, Plan, Strategy, only
from conation.language.traps import Reader
from conation.logic.errors import ConationError, suggestion
from conation.logic.names import as_stored
from conation.logic.revision import matching
from conation.logic.terms import (
    SELF,
    Atom,
    Parts,
    Term,
    Terms,
    bare,
    bound,
    instantiate,
    is_ground,
    literal,
    parts,
    resolve,
    sourced,
)
from conation.logic.unification import match, subsumes
from conation.policy import directions, rules
from conation.runtime.runtime import Runtime
from conation.runtime.texts import parsed, read, read_literal
from conation.state.bookings import Booked
from conation.state.dependencies import DELIBERATION
from conation.state.goals import GoalRow
from conation.state.percepts import Percept
from conation.state.questions import Option
from conation.state.schedules import Schedule
from conation.state.state import State


@dataclass(eq=False, repr=False)
class Command:
    def apply(self, runtime: Runtime) -> Any:
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class Worded(Command):
    """A command with an AgentSpeak text, and values for its variables."""

    text: Any
    """A string, or a term that has been read already."""
    values: Mapping[str, Term] = field(default_factory=dict)

    def term(self, runtime: Runtime) -> Term:
        return read_literal(self.text, self.values, runtime.interpreter.scope)


@dataclass(eq=False, repr=False)
class Tell(Worded):
    def apply(self, runtime: Runtime) -> None:
        name, args, annots = self.fact(runtime)
        runtime.interpreter.believe((name, args, sourced(annots)))

    def fact(self, runtime: Runtime) -> Parts:
        name, args, annots = _fact(self.term(runtime))
        _check_declared(runtime.state, f"{name}/{len(args)}")
        return name, args, annots


def _fact(term: Term) -> Parts:
    if not is_ground(term):
        raise ConationError(f"cannot tell {term}: give each variable a value, or write it as a small-lettered name")
    return parts(term)


def _check_declared(state: State, key: str) -> None:
    if state.program.inputs and key not in state.beliefs.tables:
        Reader.of(state.program).vocabulary.check_told(key)


@dataclass(eq=False, repr=False)
class Perceive(Command):
    gone: Sequence[Percept]
    new: Sequence[Percept]

    def apply(self, runtime: Runtime) -> None:
        for key, _ in self.new if runtime.state.program.inputs else ():
            _check_declared(runtime.state, key)
        runtime.perceive(self.gone, self.new)


@dataclass(eq=False, repr=False)
class Untell(Worded):
    is_typed: bool = False
    """Whether a person or a model wrote it, who may not know that a capital letter makes a variable."""

    def apply(self, runtime: Runtime) -> None:
        pattern, state = self.term(runtime), runtime.state
        if self.is_typed:
            check_no_variables(pattern, "a belief to remove")
        facts = list(matching(state.beliefs, pattern))
        for fact in facts:
            runtime.interpreter.disbelieve(fact)
        if self.is_typed and facts:
            count = f", which removes {len(facts)} beliefs" if facts[1:] else ""
            state.note("told", f"Is told {_denial(state, pattern)}{count}.", pattern)


def _denial(state: State, belief: Term) -> str:
    is_worded = state.words.has_saying(belief)
    return f"that it is not so that {state.words(belief)}" if is_worded else f"that {belief} is not so"


@dataclass(eq=False, repr=False)
class Correct(Tell):
    """Add a belief in the place of some others."""

    old: Terms = ()

    def apply(self, runtime: Runtime) -> None:
        state, (name, args, _) = runtime.state, self.fact(runtime)
        for fact in [fact for pattern in self.old for fact in matching(state.beliefs, pattern)]:
            runtime.interpreter.disbelieve(fact)
        super().apply(runtime)
        instead = f", in the place of {state.words.listing(self.old)}" if self.old else ""
        state.note("told", f"Is told that {state.words(new := literal(name, args))}{instead}.", new, *self.old)


@dataclass(eq=False, repr=False)
class Achieve(Worded):
    def apply(self, runtime: Runtime) -> None:
        name, args, annots = parts(self.term(runtime))
        runtime.interpreter.post("+!", (name, args, sourced(annots)))


@dataclass(eq=False, repr=False)
class Delegate(Worded):
    clauses: Mapping[str, Term] = field(default_factory=dict)
    """Those of a `task` statement. `when`, `until` and `needs` are texts, whose variables `values` binds too."""
    key: str | None = None
    source: str | None = None

    def apply(self, runtime: Runtime) -> GoalRow | Schedule:
        clauses, own = dict(self.clauses), dict(self.values)
        for word in clauses.keys() & {"when", "until", "needs"}:
            names = parsed(text := str(clauses[word]))[1]
            term, bindings = read(text, {name: value for name, value in self.values.items() if name in names})
            clauses[word] = resolve(instantiate(term, bound(bindings)))
            own = {name: value for name, value in own.items() if name not in names or name in parsed(str(self.text))[1]}
        term = read_literal(self.text, own, runtime.interpreter.scope)
        term = term if self.source is None else literal(*messages.from_source(term, self.source))
        key = as_stored(self.key) if isinstance(self.key, str) else self.key
        return schedules.give(runtime.goals, term, clauses, key)


@dataclass(eq=False, repr=False)
class OnGoal(Worded):
    """It is about the goal with the id. Without one, it is about the newest open goal that its text matches."""

    goal: int | None = None

    def row(self, runtime: Runtime) -> GoalRow:
        """Return the goal. An id that was given to a copy of the agent counts only if its goal has the same text."""
        goals, pattern = runtime.state.goals, self.term(runtime)
        if (row := self.numbered(runtime)) and _is_same(pattern, bare(row.term)):
            return row
        for row in reversed(goals.group("open")):
            if match(pattern, row.term) is not None if self.goal is None else _is_same(pattern, bare(row.term)):
                return row
        hint = suggestion(str(pattern), [str(bare(row.term)) for row in goals.group("open")])
        raise ConationError(f"there is no open goal {pattern}{hint}")

    def numbered(self, runtime: Runtime) -> GoalRow | None:
        goals = runtime.state.goals
        if self.goal is not None and self.goal <= goals.last_id and goals.get(self.goal) is None:
            raise ConationError(f"{self.text} has ended, and is no longer kept")
        return None if self.goal is None else goals.get(self.goal)

    def term(self, runtime: Runtime) -> Term:
        """A goal's own term is data, and is not read again."""
        return super().term(runtime) if self.goal is None else self.text


def _is_same(a: Term, b: Term) -> bool:
    return subsumes(a, b) and subsumes(b, a)


@dataclass(eq=False, repr=False)
class Cancel(OnGoal):
    def apply(self, runtime: Runtime) -> None:
        pattern = self.term(runtime)
        is_open = (row := self.numbered(runtime)) is not None and row.is_open

        def is_meant(booked: Booked) -> bool:
            if row and row.way and row.way.slots and _is_same(pattern, bare(row.term)):
                return booked.slot in row.way.slots
            return match(pattern, booked.what) is not None if self.goal is None else _is_same(pattern, booked.what)

        if self.goal is None and _stop(runtime, pattern):
            return
        if is_open or not calendars.free(runtime.state, is_meant, is_one=row is not None):
            runtime.goals.cancel(self.row(runtime))


def _stop(runtime: Runtime, pattern: Term) -> bool:
    """Cancel the schedules that match, with all such tasks; or with no such goal open, the plain goals that do."""
    state, m = runtime.state, runtime.interpreter
    found = [schedule for schedule in state.schedules if match(pattern, schedule.term) is not None]
    for schedule in found:
        schedules.cancel(runtime.goals, schedule)
    for goal in state.goals.group("open") if found else ():
        if goal.origin == "task" and match(pattern, goal.term) is not None:
            runtime.goals.cancel(state.goals[goal.id])
    if found or any(match(pattern, goal.term) is not None for goal in state.goals.group("open")):
        return bool(found)
    running, pending = list(lifetimes.plain(m, pattern)), messages.drop_events(m, pattern)
    for it in running:
        failure.drop(m, it)
    if running or pending:
        state.note("cancelled", f"Stops !{pattern}.", pattern)
    return bool(running or pending)


@dataclass(eq=False, repr=False)
class Free(Command):
    """Free, in every calendar, what an achieved goal has booked at one time."""

    what: Term
    start: float

    def apply(self, runtime: Runtime) -> None:
        def is_meant(booked: Booked) -> bool:
            return booked.slot.start == self.start and _is_same(self.what, booked.what)

        if not calendars.free(runtime.state, is_meant, is_one=True):
            raise ConationError(f"there is no booking for {self.what} at {runtime.state.spell(self.start)} to free")


@dataclass(eq=False, repr=False)
class CancelSchedule(Command):
    spelt: str

    def apply(self, runtime: Runtime) -> None:
        if (schedule := runtime.state.schedules.find(("spelt", self.spelt))) is None:
            raise ConationError(f"there is no schedule `{self.spelt}`")
        schedules.cancel(runtime.goals, schedule)


@dataclass(eq=False, repr=False)
class Suspend(OnGoal):
    def apply(self, runtime: Runtime) -> None:
        runtime.goals.suspend(self.row(runtime))


@dataclass(eq=False, repr=False)
class Resume(OnGoal):
    def apply(self, runtime: Runtime) -> None:
        runtime.goals.resume(self.row(runtime))


@dataclass(eq=False, repr=False)
class Advise(Worded):
    may_replace: bool = True

    def apply(self, runtime: Runtime) -> None:
        kinds: tuple[type[Node], ...] = Advice, Strategy, Autonomy
        nodes = runtime.state.program.read(kinds, self.text, self.values)
        given = [node for node in nodes if isinstance(node, Strategy | Autonomy)]
        directions.check(runtime.state, given, may_replace=self.may_replace)
        rules.advise(runtime.interpreter.gate, only(Advice, nodes), SELF, may_replace=self.may_replace)
        directions.give(runtime.state, given)


@dataclass(eq=False, repr=False)
class Enact(Worded):
    may_replace: bool = True

    def apply(self, runtime: Runtime) -> None:
        norms = runtime.state.program.read(Norm, self.text, self.values)
        rules.enact(runtime.interpreter.gate, norms, SELF, may_replace=self.may_replace)


@dataclass(eq=False, repr=False)
class AddPlan(Worded):
    def apply(self, runtime: Runtime) -> None:
        for plan in runtime.state.program.read(Plan, self.text, self.values):
            runtime.interpreter.add_plan(plan)


@dataclass(eq=False, repr=False)
class AddMotive(Worded):
    def apply(self, runtime: Runtime) -> None:
        minds.add_motives(runtime.goals, runtime.state.program.read(Motive, self.text, self.values))


@dataclass(eq=False, repr=False)
class RemoveMotive(Command):
    name: str

    def apply(self, runtime: Runtime) -> None:
        minds.remove_motive(runtime.goals, self.name)


@dataclass(eq=False, repr=False)
class SetCharacter(Command):
    name: str

    def apply(self, runtime: Runtime) -> None:
        minds.set_character(runtime.goals, Character(self.name))


@dataclass(eq=False, repr=False)
class Receive(Command):
    """A message from another agent of its fleet."""

    message: Any

    def apply(self, runtime: Runtime) -> None:
        runtime.mailbox.append(self.message)


@dataclass(eq=False, repr=False)
class Repeal(Command):
    name: str

    def apply(self, runtime: Runtime) -> None:
        if not (directions.withdraw(runtime.state, self.name) or rules.withdraw(runtime.interpreter.gate, self.name)):
            rules.repeal(runtime.interpreter.gate, self.name, SELF)


@dataclass(eq=False, repr=False)
class Accept(Command):
    name: str

    def apply(self, runtime: Runtime) -> None:
        from conation.runtime.witness import accept

        accept(runtime.interpreter.gate, self.name)


@dataclass(eq=False, repr=False)
class Witness(Command):
    deeds: tuple[Any, ...]
    circumstances: tuple[Any, ...]
    is_sanctioned: bool

    def apply(self, runtime: Runtime) -> None:
        from conation.runtime.witness import observe

        deeds, facts = (
            tuple([Worded(text).term(runtime) for text in some]) for some in (self.deeds, self.circumstances)
        )
        observe(runtime.interpreter, deeds, facts, self.is_sanctioned)


@dataclass(eq=False, repr=False)
class SetResource(Command):
    name: str
    amount: Term

    def apply(self, runtime: Runtime) -> None:
        runtime.state.ledger.set_amount(self.name, amount(self.amount, "an amount"))
        runtime.state.dependencies.invalidate(DELIBERATION)


@dataclass(eq=False, repr=False)
class SetBusy(Command):
    name: str
    times: Term
    sources: tuple[str, ...] = ()
    """The files and URLs that they were read from, and are to be read from again."""

    def apply(self, runtime: Runtime) -> None:
        calendars.set_busy(runtime.goals, self.name, self.times, self.sources)


@dataclass(eq=False, repr=False)
class Unlearn(Command):
    def apply(self, runtime: Runtime) -> None:
        runtime.choices.unlearn()


@dataclass(eq=False, repr=False)
class Answer(Command):
    question: int
    reply: Term
    asked: str | None = None
    """The question's text, if its id was read from a copy of the agent. No other question gets the answer."""

    def apply(self, runtime: Runtime) -> None:
        state = runtime.state
        found = state.questions.rows.get(self.question)
        if found and self.asked not in (None, found.text):
            raise ConationError(f"question {self.question} is not the one that was answered")
        if found and found.kind not in ("confirmation", "doubt", "value") and not (state.is_fork or state.as_of):
            runtime.settle()
        question, taken = questions.take_answer(state, self.question, self.reply)
        if isinstance(taken, Option) and question.kind not in ("confirmation", "doubt"):
            return runtime.choices.choose(question, taken)
        state.questions.delete(question.id)
        return runtime.reply(question, Atom(taken.id) if isinstance(taken, Option) else taken)
