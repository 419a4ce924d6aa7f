"""One agent's loop: take in what has changed, deliberate if that matters, and take a step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableSequence, Sequence
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

from conation.actions.action import Action
from conation.actions.deeds import Objection
from conation.execution import answers, lifetimes, waiting
from conation.execution.faults import Fault, Outcome
from conation.execution.intentions import Intention, detached
from conation.execution.interpreter import Interpreter
from conation.execution.machine import Event
from conation.goals import budgets, questions, schedules
from conation.goals.lifecycle import GoalLifecycle
from conation.goals.questions import Choices
from conation.language.statements import placed
from conation.language.survey import mentioned
from conation.language.syntax import InitialGoal, Node, Task
from conation.logic.errors import ConationError, Failure
from conation.logic.scope import VOLATILE
from conation.logic.terms import FROM_SELF, SELF, Struct, Term, Terms, parts, sourced
from conation.motives.regions import regions_of
from conation.policy import forgetting, linking, monitor, rules
from conation.runtime import recording
from conation.runtime.executor import Executor
from conation.state import retention
from conation.state.compiled import CompiledProgram
from conation.state.dependencies import MAX_RIPPLES, Changes
from conation.state.percepts import Percept
from conation.state.questions import Question
from conation.state.state import State

if TYPE_CHECKING:
    from conation.deliberation.precedents import Precedents

_KINDS = (
    *monitor.KINDS,
    "duty",
    "ban",
    "goal",
    "ways",
    "dormant",
    "rest",
    "until",
    "wait",
    "asked",
    "schedule",
    "sweep",
    "expiry",
)
_ORDER = {kind: at for at, kind in enumerate(_KINDS)}


class Driver(Protocol):
    """What a runtime needs from whoever gives it its turns."""

    def wake(self, runtime: Any) -> None: ...

    def flush(self) -> None:
        """Deliver the notices so far."""

    def cancel(self, executor: Executor, call: int) -> bool:
        """Cancel a call that is at work, and return whether that could be done."""


class Runtime:
    """Joins one agent's state, interpreter, goals and calls. A part is made when it is first needed."""

    driver: Driver | None = None
    maker: Runtime | None = None
    """The agent that created this one."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.interpreter = Interpreter(state, self)
        self.mailbox: MutableSequence[Any] = []
        """Messages; and goals from other agents, as events."""

    @property
    def founder(self) -> Runtime:
        """The first of its makers, whose user confirms its deeds and whose table has its calls; or else itself."""
        return self if self.maker is None else self.maker.founder

    @cached_property
    def descendants(self) -> dict[str, Runtime]:
        """The created agents that have put a question to this one's user."""
        return {}

    def reply(self, question: Question, reply: Term) -> None:
        """Hand the answer to a closed question to the call or the intention that waits for it."""
        if call := self.state.calls.find(("question", question.id)):
            self.executor.answer(call, reply)
        elif isinstance(question.about, int):
            answers.give(self.interpreter, question.about, question.id, reply)
        elif asker := self.descendants.get(str((about := parts(question.about)[1])[0])):
            answers.give(asker.interpreter, int(str(about[1])), question.id, reply)
            asker.wake()

    @cached_property
    def goals(self) -> GoalLifecycle:
        return GoalLifecycle(self.interpreter)

    @cached_property
    def choices(self) -> Choices:
        return Choices(self.goals)

    @cached_property
    def executor(self) -> Executor:
        return Executor(self) if self.maker is None else self.founder.executor

    @cached_property
    def _precedents(self) -> Precedents:
        from conation.deliberation.precedents import Precedents

        return Precedents(self.goals, self.choices)

    def boot(self) -> None:
        """Apply the program's statements to a new state."""
        state, program, gate = self.state, self.state.program, self.interpreter.gate
        compiled = CompiledProgram.of(program)
        for resource in program.resources.values():
            budgets.declare(state, resource)
        rules.record(gate, compiled.recorded)
        forgetting.expect(state, "history")
        if program.norms:
            rules.enact(gate, program.norms, SELF, quietly=True)
        if program.advice:
            rules.advise(gate, program.advice, SELF, quietly=True)
        self.begin([(sign, detached(belief), key) for sign, belief, key in compiled.events], program.goals)
        for task in program.tasks:
            self.take_on(task)
        for region in range(len(regions_of(state).rules) if program.motives else 0):
            state.dependencies.invalidate(("region", region))
        self.review()

    def take_on(self, task: Task) -> None:
        """Give a `task` statement."""
        with placed(task.place):
            schedules.give(self.goals, self.interpreter.scope.value(task.goal), task.clauses, statement=task.spelt)

    def set_zone(self, zone: tzinfo) -> None:
        """Have its times, schedules and budgets follow another zone from now on."""
        state, old = self.state, self.state.zone
        state.own_zone = zone
        for schedule in list(state.schedules):
            schedules.move(state, schedule, old)
        for stock in state.ledger.stocks:
            budgets.set_timer(state, stock)

    def adopt(self, child: Runtime) -> None:
        """Give a created agent this one's actions, and put it under this one's rules."""
        child.maker = self
        child.interpreter.gate.bind_to(self.interpreter.gate)
        for action in self.state.actions.values():
            linking.register(child.interpreter.gate, action)

    def begin(self, events: Iterable[Event], goals: Iterable[InitialGoal]) -> None:
        """Queue some events, and then some of a program's initial goals."""
        self.interpreter.events += events
        for goal in goals:
            with placed(goal.place):
                name, args, annots = parts(self.interpreter.scope.value(goal.term))
            self.interpreter.post("+!", (name, args, sourced(annots)))

    def duties_since(self, last: int) -> list[int]:
        """Have the norms take in a call. Return the obligations after the instance `last`, which are its doing."""
        instances = self.state.instances
        if instances.rows or self.state.norms.rows:
            self.interpreter.gate.monitor.refresh()
        return [id for id in range(last + 1, instances.last_id + 1) if instances[id].modality == "obliged"]

    def perceive(self, gone: Sequence[Percept], new: Sequence[Percept]) -> None:
        """Those that are gone are seen to lapse before the new ones come."""
        for key, belief in gone:
            self.interpreter.unperceive(key, belief)
        self.review()
        for key, belief in new:
            self.interpreter.perceive(key, belief)

    def is_behind(self) -> bool:
        """Whether `catch_up` might change anything."""
        state, dependencies = self.state, self.state.dependencies
        if state.is_timed and (timer := state.timers.first()) and timer.due <= state.now():
            return True
        if dependencies.stale and any(kind in _ORDER for kind, _ in dependencies.stale):
            return True
        return bool(
            dependencies.topics.get(VOLATILE) and state.has("norms") and self.interpreter.gate.monitor.volatile()
        )

    def catch_up(self, with_schedules: bool = True) -> None:
        """Bring the norms, goals and waits up to now. Timers go off in order.

        While the past is replayed, schedules are left out, so that they see at once all that they have missed.
        So is forgetting, since a new program may need more.
        """
        state, gate, put_off = self.state, self.interpreter.gate, []
        self.review()
        while state.is_timed and (timer := state.timers.first()) and timer.due <= state.now():
            kind, id = state.timers.delete(timer.id).owner
            if kind == "wait":
                waiting.time_is_up(self.interpreter, self.interpreter.intentions[id])
            elif kind == "instance":
                gate.monitor.time_is_up(id)
            elif kind == "goal":
                self.goals.time_is_up(id)
            elif kind == "call":
                if (call := state.calls[id]).state == "started":
                    self.executor.doubt(call, "was not reported as ended in time")
            elif kind == "budget":
                budgets.renew(state, id)
            elif kind == "schedule" and with_schedules:
                schedules.time_is_up(self.goals, id)
            elif kind in ("schedule", "expiry") and not with_schedules:
                put_off.append(timer)
            else:
                state.dependencies.invalidate((kind, id))
            self.review()
        for timer in put_off:
            state.timers.put(timer)
        if state.dependencies.topics.get(VOLATILE) and state.has("norms"):
            gate.monitor.refresh()
            self.review()

    def review(self, cause: Intention | None = None) -> None:
        """Let every stale subscriber but deliberation look again. `cause` is the intention that made the changes."""
        interpreter = self.interpreter
        if interpreter.stale:
            outer, interpreter.cause = interpreter.cause, cause
            try:
                self.state.dependencies.drain(_ORDER, self._look_again)
            finally:
                interpreter.cause = outer

    def _look_again(self, kind: str, id: int, changes: Changes) -> None:
        interpreter = self.interpreter
        if kind == "goal":
            self.goals.review(id)
        elif kind == "wait":
            waiting.recheck(interpreter, interpreter.intentions[id])
        elif kind == "until":
            lifetimes.recheck(interpreter, id)
        elif kind in monitor.KINDS:
            interpreter.gate.monitor.look_again(kind, id, changes)
        elif kind == "duty":
            self.goals.duty_changed(self.state.instances[id])
        elif kind == "ban":
            lifetimes.enforce(interpreter, self.state.instances[id].name)
        elif kind == "ways":
            for goal in self.state.goals.group("open"):
                self.goals.wake(goal.id)
        elif kind == "asked":
            if question := self.state.questions.rows.get(id):
                interpreter.post("+", ("question_asked", (id, question.text), FROM_SELF))
        elif kind == "schedule":
            schedules.review(self.goals, id)
        elif kind not in ("sweep", "expiry"):
            self.goals.wake(id)
        elif self.state.is_fork:
            pass
        elif kind == "sweep":
            retention.sweep(self.state, self._internal_actions())
            self.state.swept = len(self.state.journal.rows) + self.state.journal.archived
        else:
            forgetting.Expiry(interpreter.gate).run()

    def _internal_actions(self) -> set[str]:
        """Those that its program, its plans and its rules mention. Each is surveyed again only once it has changed."""
        state, found = self.state, set[str]()
        sources: list[tuple[dict[Any, Any], Callable[[], Iterable[Node]]]] = [
            (state.library.notes, lambda: (*state.program.statements, *state.library.plans())),
            (state.norms.notes, lambda: (one.norm for one in state.norms)),
            (state.advice.notes, lambda: (one.advice for one in state.advice)),
        ]
        for notes, nodes in sources:
            if mentioned not in notes:
                notes[mentioned] = mentioned(nodes())
            found |= notes[mentioned]
        looks_back = any(one.advice.span for one in state.advice)
        return found | {".goal"} if looks_back else found

    def settle(self, cause: Intention | None = None) -> None:
        """Review, and then deliberate until nothing is stale."""
        self.review(cause)
        stale, ripples = self.interpreter.stale, 0
        while stale:
            if (ripples := ripples + 1) > MAX_RIPPLES:
                raise ConationError(f"{self.state.name} cannot settle on its goals: each decision undoes the last")
            adopted = self._precedents.deliberate()
            if stale:
                with self.goals.after_adopting(adopted):
                    self.review()

    def wake(self) -> None:
        """Ask for a turn."""
        if self.driver is not None:
            self.driver.wake(self)

    def flush(self) -> None:
        if self.driver is not None:
            self.driver.flush()

    def cancel(self, call: int) -> bool:
        return self.driver is not None and self.driver.cancel(self.executor, call)

    def confirm(self, it: Intention, objection: Objection) -> int:
        deed, name, words = objection.deed, objection.name, self.founder.state.words
        reason, about = objection.source(words), cast(Term, it.id)
        if self.maker is not None:
            self.founder.descendants[self.state.name] = self
            reason, about = f"{reason}, and {self.state.name} is about to", Struct("asker", (self.state.name, it.id))
        purpose = questions.purpose(self.interpreter, it)
        return questions.confirm(self.founder.state, words.whole(deed), reason, about, deed, name, purpose=purpose)

    def call(self, it: Intention, action: Action, args: Terms) -> None:
        given = action.given(args)
        try:
            invocation = action.bind(given)
        except Failure as error:
            recording.misfit(self.executor.state, action, given, error)
            raise
        self.executor.request(self, it, invocation, args[-1] if action.returns else None)

    def resumed(self, it: Intention) -> None:
        self.executor.requeue()

    def abandon(self, it: Intention) -> None:
        if it.wait is not None and it.wait.call is not None:
            self.executor.abandon(it.wait)
        elif it.wait is not None:
            questions.withdraw(self.state if it.wait.event == "ask" else self.founder.state, it.wait.question)

    def ended(self, it: Intention, outcome: Outcome) -> None:
        if it.goal is not None:
            self.goals.ended(it, outcome)
        elif isinstance(outcome, Fault):
            self.state.note("error", str(outcome), *outcome.subjects, error=outcome.kind)
