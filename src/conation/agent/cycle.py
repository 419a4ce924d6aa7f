"""One agent's cycle: take in what has changed, deliberate if that matters, and take a step."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Collection, Iterable
from datetime import tzinfo
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from conation.agent import inbox, tasks
from conation.agent.blueprint import Blueprint
from conation.agent.clock import Clock
from conation.agent.lock import LOCK
from conation.execution import lifetimes, revision, waiting
from conation.execution.actions import Action
from conation.execution.failure import Fault, Outcome
from conation.execution.intentions import Intention, Parts
from conation.execution.messages import Message
from conation.execution.mind import Event, Mind
from conation.language.statements import placed
from conation.language.syntax import InitialGoal, Plan
from conation.logic.arithmetic import number
from conation.logic.errors import ConationError
from conation.logic.scope import CLOCK, Read
from conation.logic.terms import SELF, Term, Terms, bare, literal, parts, sourced, substitute
from conation.logic.unification import match
from conation.motives.character import Character
from conation.state import retention
from conation.state.deeds import Deed, Objection
from conation.state.journal import Entry
from conation.state.ledger import Stock
from conation.state.log import Reader
from conation.state.norms import Instance
from conation.state.state import State

if TYPE_CHECKING:
    from conation.agent.calls import Calls
    from conation.agent.duties import Duties
    from conation.agent.goals import Goals
    from conation.agent.guidance import Guidance
    from conation.agent.history import History
    from conation.agent.keeper import Keeper
    from conation.agent.precedents import Precedents
    from conation.agent.questions import Questions
    from conation.agent.restraint import Restraints
    from conation.agent.rounds import Rounds

logger = logging.getLogger("conation")

_READERS = ("action", "instance", "norm", "derived", "goal", "ways", "dormant", "rest", "until", "wait")
_ORDER = {kind: at for at, kind in enumerate(_READERS)}
_MAX_RIPPLES = 10_000


class Cycle:
    """Wires the parts together. A part is imported and made when it is first needed."""

    is_imagined = False
    """Whether it is a copy that only deliberates."""
    keeper: Keeper | None = None
    tracer: Callable[[str, Term, Plan | None], None] | None = None
    as_of: float | None = None
    """While an input from the inbox is taken, the time when it was posted."""

    def __init__(
        self,
        blueprint: Blueprint,
        name: str,
        clock: Clock,
        seed: int,
        output: Callable[[str], object] | None,
        state: State | None = None,
    ) -> None:
        self.blueprint = blueprint
        self.program = blueprint.program
        self.character: Character = blueprint.character
        self.name = name
        self.clock = clock
        self.seed = seed
        self.draws = self.count = 0
        self.lore: dict[Term, Term] = {}
        """Services, subscriptions and the properties of namespaces, which only internal actions read."""
        self.print = output
        self.actions: dict[str, Action] = {}
        self.state = state or State(blueprint.tables, blueprint.library)
        self.mind = Mind(self.state, self, self.actions)
        self.inbox: list[Any] = []
        """Messages; and goals from other agents, as events."""
        self.rounds: Rounds | None = None
        self.listener: Callable[[Entry], object] | None = None
        self.cause: Intention | None = None
        """The intention whose step made the changes that are being dealt with."""

    @cached_property
    def duties(self) -> Duties:
        from conation.agent.duties import Duties

        return Duties(self)

    @cached_property
    def calls(self) -> Calls:
        from conation.agent.calls import Calls

        return Calls(self)

    @cached_property
    def guidance(self) -> Guidance:
        from conation.agent.guidance import Guidance

        return Guidance(self)

    @cached_property
    def history(self) -> History:
        from conation.agent.history import History

        return History(self)

    @cached_property
    def goals(self) -> Goals:
        from conation.agent.goals import Goals

        return Goals(self)

    @cached_property
    def precedents(self) -> Precedents:
        from conation.agent.precedents import Precedents

        return Precedents(self)

    @cached_property
    def questions(self) -> Questions:
        from conation.agent.questions import Questions

        return Questions(self)

    @cached_property
    def restraint(self) -> Restraints:
        from conation.agent.restraint import Restraints

        return Restraints(self)

    def boot(self) -> None:
        """Apply the program's statements."""
        program, mind = self.program, self.mind
        for resource in program.resources.values():
            stocks = self.state.ledger.stocks
            stocks.put(Stock(stocks.next_id(), resource.name, resource.amount, resource.reusable, resource.is_calendar))
        if self.blueprint.recorded:
            self.history.keep(self.blueprint.recorded)
        if program.norms:
            self.duties.enact(program.norms, SELF, quietly=True)
        if program.advice:
            self.guidance.give(program.advice, SELF, quietly=True)
        self.begin(self.blueprint.events, program.goals)
        for task in program.tasks:
            with placed(task.place):
                tasks.delegate(self, mind.scope.value(task.goal), task.clauses)
        for region in range(len(self.blueprint.regions.rules) if program.motives else 0):
            self.state.log.touch(("region", region))
        self.review()

    def imagine(self) -> None:
        """Become a copy that tells nobody anything, and whose conditions have no side effects."""
        self.is_imagined, self.listener = True, lambda entry: None
        self.mind.scope = view = self.mind.scope.view()
        view.predicting = True

    def close(self) -> None:
        if self.keeper is not None:
            with LOCK:
                self.keeper.close()

    def guard(self, recorded: Collection[str]) -> None:
        """Give the gate its checks, for tables that were filled from elsewhere."""
        state = self.state
        used = {"duties": state.norms.last_id, "guidance": state.advice.last_id, "restraint": state.restraints.last_id}
        self.mind.gate.checks = tuple([getattr(self, part) for part in used if used[part]])
        if recorded:
            self.history.names.update(recorded)

    def begin(self, events: Iterable[Event], goals: Iterable[InitialGoal]) -> None:
        self.mind.events += events
        for goal in goals:
            with placed(goal.place):
                name, args, annots = parts(self.mind.scope.value(goal.term))
            self.mind.post("+!", (name, args, sourced(annots)))

    def take_in(self) -> None:
        for entry in self.inbox:
            self.review()
            inbox.receive(self, entry)
        self.inbox.clear()

    @property
    def busy(self) -> bool:
        """Whether a round is being played, so that a call comes from an action or a callback."""
        return self.rounds is not None and self.rounds.busy

    def catch_up(self) -> None:
        """Bring the norms, goals and waits up to now. Timers go off in order."""
        self.review()
        while self.state.is_timed and (timer := self.state.timers.first()) and timer.due <= self.now():
            kind, id = self.state.timers.delete(timer.id).owner
            if kind == "wait":
                waiting.time_is_up(self.mind, self.mind.intentions[id])
            elif kind in ("instance", "goal"):
                (self.duties if kind == "instance" else self.goals).time_is_up(id)
            else:
                self.state.log.touch((kind, id))
            self.review()

    def watch(self, reader: Reader, reads: Collection[Read], timed: bool = False) -> None:
        """Replace a reader's subscriptions. A timed one also wakes when an answer may change with the clock."""
        if reads or reader in self.state.log.reads:
            self.state.log.watch(reader, [read for read in reads if read[0] != CLOCK])
        if self.state.is_timed:
            self.state.timers.cancel(reader)
        if timed and (moments := [number(values[0]) for topic, _, values in reads if topic == CLOCK]):
            self.state.timers.deadline(reader, min(moments))

    def review(self) -> None:
        """Let every stale reader but deliberation look again, until they set off no more."""
        stale, ripples = self.state.log.stale, 0
        while stale:
            readers = []
            for reader in stale:
                if reader[0] in _ORDER:
                    readers.append((_ORDER[reader[0]], reader))
            if not readers:
                return
            if (ripples := ripples + 1) > _MAX_RIPPLES:
                raise ConationError(f"the norms of {self.name} set each other off without end")
            readers.sort()
            for _, reader in readers:
                if reader in stale:
                    self._look_again(*reader, stale.pop(reader))

    def _look_again(self, kind: str, id: int, changes: list[tuple[str, Terms]] | None) -> None:
        if kind == "goal":
            self.goals.review(id)
        elif kind == "action":
            self.calls.start(id)
        elif kind == "wait":
            waiting.recheck(self.mind, self.mind.intentions[id])
        elif kind == "until":
            lifetimes.recheck(self.mind, id)
        elif kind == "norm":
            self.duties.look_for_occasions(id, changes)
        elif kind in ("instance", "derived"):
            (self.duties.review if kind == "instance" else self.duties.look_at_derived)(id)
        elif kind == "ways":
            for goal in self.state.goals.group("open"):
                self.goals.wake(goal.id)
        else:
            self.goals.wake(id)

    def settle(self) -> None:
        self.review()
        self._deliberate()

    def _deliberate(self) -> None:
        ripples = 0
        while self.state.log.stale:
            if (ripples := ripples + 1) > _MAX_RIPPLES:
                raise ConationError(f"{self.name} cannot settle on its goals: each decision undoes the last")
            self.precedents.deliberate()

    def review_step(self, it: Intention) -> None:
        self.cause = it
        try:
            self.review()
        finally:
            self.cause = None

    def settle_step(self, it: Intention) -> None:
        self.review_step(it)
        self._deliberate()

    def believe(self, belief: Parts, again: bool = False) -> None:
        """Add a belief that no plan added. With `again`, its event comes even if it is known."""
        name, args, annots = belief
        new = revision.store(self.mind, f"{name}/{len(args)}", belief)
        if new is not None or again:
            self.mind.post("+", (name, args, annots if again else new or ()))
        if new is not None and not again and name in self.mind.watched and self.state.has("instances"):
            self.duties.observe(Deed("belief", literal(*belief)))

    def disbelieve(self, pattern: Parts) -> bool:
        old = revision.retract(self.mind, f"{pattern[0]}/{len(pattern[1])}", pattern)
        if old is not None:
            self.mind.post("-", old)
        return old is not None

    def forget(self, pattern: Term) -> None:
        """Remove every fact that matches, from whatever source unless the pattern names one."""
        name, args, annots = parts(pattern)
        table = self.state.beliefs.tables.get(f"{name}/{len(args)}")
        facts = [(row, table.rows[row]) for row in table.like(args)] if table else []
        for row, known in facts:
            if (bindings := match(pattern, literal(name, row, known))) is not None:
                named = parts(substitute(pattern, bindings))[2]
                self.disbelieve((name, row, named if annots and named == sourced(named) else known))

    def duty_ended(self, instance: Instance) -> None:
        self.goals.duty_ended(instance.content, instance.state)

    def violated(self, norm: str, content: Term, sanction: Term | None = None) -> None:
        """A norm has been broken. An agent needs only the journal and the beliefs that follow."""

    def note(self, kind: str, text: str, *subjects: Term, **details: Any) -> None:
        """Write to the journal."""
        self.write(kind, text, tuple(map(bare, subjects)), json.dumps(details) if details else "{}")

    def write(self, kind: str, text: str, subjects: Terms, details: str) -> None:
        journal = self.state.journal
        entry = journal.put(Entry(journal.next_id(), self.now(), kind, text, subjects, details))
        if entry.id % retention.EVERY == 0:
            retention.trim(self.state)
        if self.listener is not None:
            self.listener(entry)
        elif kind in ("error", "warning"):
            logger.warning("[%s] %s", self.name, text)

    def note_once(self, kind: str, text: str, subject: Term, *others: Term) -> None:
        """Write to the journal, unless that is the last thing that it says about the subject."""
        last = self.state.journal.find(bare(subject))
        if last is None or last.text != text:
            self.note(kind, text, subject, *others)

    @property
    def zone(self) -> tzinfo | None:
        return self.clock.zone

    def now(self) -> float:
        return self.clock.now() if self.as_of is None else self.as_of

    def next_number(self) -> int:
        self.count += 1
        return self.count

    def random(self) -> float:
        """From 0 to 1: a counter keyed by the seed and the agent's name."""
        self.draws += 1
        digest = blake2b(f"{self.seed} {self.name} {self.draws}".encode(), digest_size=7).digest()
        return (int.from_bytes(digest) >> 3) / 2**53

    def output(self, text: str) -> None:
        if self.print is None:
            print(f"[{self.name}] {text}")
        else:
            self.print(text)

    def send(self, message: Message) -> None:
        assert self.rounds is not None
        self.rounds.post(message)

    def refused(self, objection: Objection) -> None:
        self.note("refused", f"Does not go ahead, because {objection}.", objection.deed, objection.name)

    def ask(self, it: Intention, objection: Objection) -> int:
        return self.questions.confirm(it, objection)

    def abandon(self, it: Intention) -> None:
        if it.wait is not None and it.wait.question is not None:
            self.questions.withdraw(it.wait.question)
        elif self.rounds is not None:
            self.rounds.flights.abandon(it)

    def call(self, it: Intention, values: list[Any]) -> None:
        self.calls.queue(it, values)

    def resolve(self, it: Intention, reply: Term) -> None:
        self.calls.resolve(it, reply)

    def ended(self, it: Intention, outcome: Outcome) -> None:
        if it.goal is not None:
            self.goals.ended(it, outcome)
        elif isinstance(outcome, Fault):
            self.note("error", str(outcome), *outcome.subjects, error=outcome.kind)
