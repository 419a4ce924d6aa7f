"""The life of a goal, from candidate to its end. Deliberation decides the moves in between."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from conation.actions.wording import Wording
from conation.execution import failure, mail, selection
from conation.execution.faults import Fault, Outcome
from conation.execution.intentions import Intention
from conation.execution.machine import Machine
from conation.goals import needs, resting, stakes
from conation.goals.queues import Backlog
from conation.language.formulas import atoms
from conation.logic.errors import Failure
from conation.logic.queries import query
from conation.logic.scope import Read, View
from conation.logic.terms import (
    FROM_SELF,
    TRUE,
    Atom,
    Struct,
    Term,
    Var,
    bare,
    copied,
    is_ground,
    parts,
    predicate,
)
from conation.lookahead.ways import Lookahead
from conation.motives.regions import regions_of
from conation.state.dependencies import DELIBERATION, WAYS
from conation.state.goals import SPARE, GoalRow, GoalState
from conation.state.library import PLANS
from conation.state.norms import Instance, NormState

_RELEASED: dict[str, Any] = {
    "way": None,
    "reservation": None,
    "intention": None,
    "counts_on": (),
    "ties": (),
    "obstacles": (),
    "waiting": "",
    "rest": "",
    "queue": None,
    "finishing": False,
    "unpaid": False,
    "progress": 0,
}


def holds(condition: Term, view: View) -> bool:
    """A condition that cannot be judged does not."""
    try:
        return condition is TRUE or query(condition).holds(view)
    except Failure:
        return False


def waiting_sentence(words: Wording, term: Term, reason: str) -> str:
    return f"Does not take on {words(term)} for now, because {reason}."


class GoalLifecycle:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.state = state = machine.state
        self.table = state.goals
        self.dependencies = state.dependencies
        self._just_adopted: Collection[int] = ()
        """The goals whose reservations made the changes that are being dealt with."""
        self.routine: set[int] = set()
        """The goals of a precedent, until anything that their motives read changes or the agent deliberates again.

        To achieve one leaves nothing to look at again: its motives hold and are satisfied, and it kept no other out.
        """
        self._common = tuple([(topic, (), ()) for topic in (PLANS, state.norms.topic, state.advice.topic)])

    @cached_property
    def backlog(self) -> Backlog:
        return Backlog(self.table)

    def _said(self, goal: GoalRow, kind: str = "") -> str:
        """A goal in words, or else with what kind of thing it is."""
        words, term = self.state.words, bare(goal.term)
        return words.named(kind, term) if kind else words(term)

    def open(self, term: Term, **fields: Any) -> GoalRow:
        """A new candidate. If there is a `+candidate` plan for it, it is weighed when that has ended."""
        machine = self.machine
        goal = self.table.put(GoalRow(self.table.next_id(), term, created=self.state.now(), **fields))
        if goal.deadline is not None:
            self.state.timers.deadline(("goal", goal.id), goal.deadline)
        if goal.origin == "task":
            self.dependencies.invalidate(DELIBERATION)
            self.dependencies.invalidate(("goal", goal.id))
        if goal.origin != "initiative" and machine.plans("+", "candidate/1") and not self.state.is_fork:
            it = machine.intend()
            it.goal = self.table.update(goal.id, intention=it.id).id
            selection.start(machine, it, "+", ("candidate", copied((bare(term),)), FROM_SELF))
        return self.table[goal.id]

    def report(self, delegator: str, term: Term, state: str, reason: str) -> None:
        """Tell an agent how the task that it gave now stands, in place of what it was told before."""
        if delegator and self.machine.outbox is not None:
            for verb, more in (("untell", (Var(), Var())), ("tell", (Atom(state), reason))):
                mail.send_back(self.machine, delegator, "", verb, Struct("delegated", (bare(term), *more)))

    @contextmanager
    def after_adopting(self, ids: Collection[int]) -> Iterator[None]:
        """Count the changes that are dealt with inside this as those goals' own doing."""
        self._just_adopted = ids
        try:
            yield
        finally:
            self._just_adopted = ()

    def is_own_doing(self, goal: GoalRow) -> bool:
        cause = self.machine.cause
        return goal.id in self._just_adopted or (
            cause is not None and self.machine.trunk_of(cause).id == goal.intention
        )

    def watch(self, id: int, reads: Collection[Read], timed: bool = False) -> None:
        """Have a goal woken when one of these changes, or the plans, the norms or the advice do."""
        if WAYS not in self.dependencies.reads:
            self.dependencies.watch(WAYS, self._common)
        self.state.watch(("dormant", id), reads, timed)

    def make_routine(self, id: int, reads: Collection[Read]) -> None:
        """By these reads the goal is not believed and its motives hold, so it needs no review until they change."""
        self.routine.add(id)
        self.dependencies.stale.pop(("goal", id), None)
        self.dependencies.watch(("goal", id), reads)

    def review(self, id: int) -> None:
        """See what a change in the beliefs means for a goal."""
        self.routine.discard(id)
        reads: dict[Read, None] = {}
        goal, view = self.table.rows[id], self.machine.scope.view(reads)
        if goal.raised_by and not goal.is_open:
            self._review_satisfied(goal, view)
        elif goal.is_open and not goal.finishing:
            self._review_open(goal, view)
        goal = self.table.rows[id]
        self.dependencies.watch(("goal", id), reads if goal.raised_by or goal.is_open else ())

    def _review_satisfied(self, goal: GoalRow, view: View) -> None:
        """A motive raises its goal again when its `when` has lapsed, or the goal is no longer believed."""
        believed = view.believes(goal.term)
        lost = goal.believed and not believed
        raised_by = tuple([motive for motive in goal.raised_by if holds(motive[1], view) and not lost])
        if (has_lapsed := len(raised_by) < len(goal.raised_by)) or believed != goal.believed:
            self.table.update(goal.id, raised_by=raised_by, believed=believed)
        if has_lapsed:
            self.reconsider(goal.term)

    def _review_open(self, goal: GoalRow, view: View) -> None:
        is_open_minded = goal.origin == "motive" and self.state.character.style == "open_minded"
        if goal.origin == "motive" and view.believes(goal.term):
            self._overtaken(goal, GoalState.ACHIEVED, "has come about")
        elif goal.until is not None and holds(goal.until, view):
            self._overtaken(goal, GoalState.EXPIRED, f"is no longer wanted, since {self.state.words(goal.until)}")
        elif is_open_minded and goal.raised_by and not any(holds(when, view) for _, when in goal.raised_by):
            self._overtaken(goal, GoalState.CANCELLED, "is no longer wanted, since its motive has lapsed")
        elif not holds(goal.when, view) and goal.way is not None:
            self._overtaken(
                goal, GoalState.CANDIDATE, f"is put aside, since {self.state.words(goal.when)} no longer holds"
            )

    def _overtaken(self, goal: GoalRow, state: GoalState, reason: str) -> None:
        """A way whose own step brought that about runs to its end."""
        if self.is_own_doing(goal):
            self.table.update(goal.id, finishing=True)
        else:
            self.close(goal, state, f"{self._said(goal, 'The goal')} {reason}.")

    def duty_changed(self, duty: Instance) -> None:
        """End the goals for what an obligation no longer demands."""
        self.dependencies.invalidate(DELIBERATION)
        for content in atoms(duty.content):
            if content is duty.content:
                self._no_longer_owed(content, duty.state)
            elif duty.state is not NormState.ACTIVE or content not in duty.owed:
                unmet = NormState.VIOLATED if duty.state is NormState.VIOLATED else NormState.LAPSED
                is_met = content in duty.met or self.machine.scope.believes(content)
                self._no_longer_owed(content, NormState.FULFILLED if is_met else unmet)

    def wake_spares(self, content: Term) -> None:
        """Weigh again the goals that lie dormant because this one was to meet an obligation instead."""
        for other in (one for duty in self.state.instances.group(("owed", bare(content))) for one in duty.owed):
            for goal in self.table.group(("open", bare(other))):
                if goal.dormant and SPARE in goal.obstacles:
                    self.table.update(goal.id, quietly=True, dormant=False)

    def _no_longer_owed(self, content: Term, state: NormState) -> None:
        self.reconsider(content)
        for goal in self.table.group(("open", bare(content))):
            others = self.state.instances.has(("owed", bare(content)))
            if goal.origin != "motive" or goal.finishing or not goal.duty:
                continue
            if state is NormState.FULFILLED:
                self._overtaken(goal, GoalState.ACHIEVED, "has come about")
            elif not others and not goal.raised_by:
                ending = GoalState.EXPIRED if state is NormState.VIOLATED else GoalState.CANCELLED
                self._overtaken(goal, ending, "is given up, since its norm has ended")

    def time_is_up(self, id: int) -> None:
        goal = self.table[id]
        self.close(goal, GoalState.EXPIRED, f"The deadline for {self._said(goal)} has passed.")

    def disown(self, goal: GoalRow) -> None:
        """End a goal whose motives are gone. A way that has itself removed them runs to its end."""
        it = self.machine.current
        if it is not None and self.machine.trunk_of(it).id == goal.intention:
            self.table.update(goal.id, finishing=True)
        else:
            self.close(goal, GoalState.CANCELLED, f"No longer wants {self._said(goal)}.")

    def cancel(self, goal: GoalRow) -> None:
        if goal.is_open:
            self.close(goal, GoalState.CANCELLED, f"{self._said(goal, 'The goal')} is cancelled.")

    def decline(self, goal: GoalRow) -> None:
        """The user does not want a doubtful goal taken on."""
        state = GoalState.FAILED if goal.tried else GoalState.CANCELLED
        self.close(goal, state, f"Leaves {self._said(goal)}, since the answer is no.")

    def suspend(self, goal: GoalRow, cause: str = "") -> None:
        """Stop working on a goal. It keeps its way and its reservation."""
        if goal.state in (GoalState.CANDIDATE, GoalState.ADOPTED):
            self._disturb(goal)
            self.table.update(goal.id, state=GoalState.SUSPENDED, rest="")
            self.pause(goal, True)
            self.reconsider(goal.term)
            self.state.note("suspended", f"Suspends {self._said(goal)}{cause}.", goal)
            self.dependencies.invalidate(DELIBERATION)

    def resume(self, goal: GoalRow) -> None:
        if goal.state is GoalState.SUSPENDED:
            self.table.update(
                goal.id,
                state=GoalState.ADOPTED if goal.way else GoalState.CANDIDATE,
                waiting="",
                dormant=False,
            )
            self.pause(goal, False)
            self.state.note("resumed", f"Resumes {self._said(goal)}.", goal)
            self.dependencies.invalidate(DELIBERATION)

    def pause(self, goal: GoalRow, paused: bool) -> None:
        if it := self.machine.intentions.get(goal.intention or 0):
            self.machine.pause(it, paused)

    def release(self, goal: GoalRow, **changes: Any) -> GoalRow:
        """Give up a goal's way, if it has one."""
        machine = self.machine
        self._disturb(goal, changes.get("state") == "achieved")
        released = self.table.update(goal.id, **_RELEASED | changes)
        if goal.duty:
            self.wake_spares(goal.term)
        if it := machine.intentions.get(goal.intention or 0):
            it.goal = None
            if goal.way is not None:
                failure.drop(machine, it)
            if it.acted and not machine.plans("+", "dropped/2"):
                doubt = "its last way had already acted, and was not undone" if released.is_open else ""
                released = self.table.update(goal.id, has_acted=True, doubt=released.doubt or doubt)
        elif goal.intention is None and goal.reservation is not None:
            self.state.ledger.close(goal.reservation, {})
        return released

    def close(self, goal: GoalRow, state: GoalState, sentence: str, kind: str = "") -> None:
        """Take a goal to a state in which it has no way, and say why. That passes down to the tasks that need it."""
        self._close(goal, state, sentence, kind)
        if self.table.has("awaiting"):
            self.pass_down(goal, state, sentence)

    def pass_down(self, goal: GoalRow, state: GoalState, cause: str = "") -> None:
        """Deal with the tasks that wait for a goal which has left its way.

        An occurrence says nothing to one whose time has not come, since there may be another before then.
        """

        def dependents(need: Term) -> list[GoalRow]:
            found = needs.dependents(self.state, need)
            is_early = goal.schedule and need == bare(goal.term)
            return [task for task in found if not (is_early and task.start > self.state.now())]

        if state is GoalState.ACHIEVED:
            for task in dependents(bare(goal.term)):
                self.wake(self.table.update(task.id, awaits=tuple([n for n in task.awaits if n != bare(goal.term)])).id)
            return
        is_over = state is not GoalState.CANDIDATE and (goal.origin != "initiative" or state is GoalState.FAILED)
        ending = GoalState.CANCELLED if state is GoalState.CANCELLED else GoalState.FAILED
        for need in (todo := [bare(goal.term)]):
            other, because = needs.open_goal(self.state, need), f"because it needs {self.state.words(need)}."
            for id in [task.id for task in dependents(need)]:
                task, term = self.table[id], bare(self.table[id].term)
                if is_over and other is None and task.is_open:
                    verb = "is cancelled" if ending is GoalState.CANCELLED else "has failed"
                    self._close(task, ending, f"{self._said(task, 'The task')} {verb}, {because} {cause}")
                elif task.way is not None and not (other and other.way):
                    self._close(task, GoalState.CANDIDATE, f"Puts {self._said(task)} aside, {because}", "dropped")
                else:
                    self.wake(id)
                    continue
                todo.append(term)

    def _close(self, goal: GoalRow, state: GoalState, sentence: str, kind: str = "") -> None:
        is_achieved = state == "achieved"
        if goal.reservation in self.state.ledger.reservations.rows and self.state.ledger.stocks.rows:
            sentence += stakes.account(self.machine, goal)
        self.state.note(kind or str(state), sentence, goal)
        is_routine = is_achieved and goal.id in self.routine
        self.report(goal.delegator, goal.term, "waiting" if state == "candidate" else str(state), sentence)
        if not is_routine and (not is_achieved or goal.origin != "task" or goal.intention in self.machine.intentions):
            self.dependencies.invalidate(DELIBERATION)
        if state == "candidate":
            self.release(goal, state=state)
            return
        kept = {"way": goal.way, "progress": 1} if is_achieved else {"raised_by": ()}
        self.release(goal, state=state, ended=self.state.now(), **kept)
        if goal.ticket:
            mail.conclude(self.machine, goal.delegator, goal.ticket, state.value, sentence)
        if self.state.library.filed.get("+goal_ended/3"):
            self.machine.post(
                "+", ("goal_ended", (*copied((bare(goal.term),)), Atom(state.value), sentence), FROM_SELF)
            )
        if is_routine:
            return
        self.state.watch(("dormant", goal.id), ())
        self.reconsider(goal.term)
        self.dependencies.invalidate(("goal", goal.id))
        if goal.deadline is not None:
            self.state.timers.cancel(("goal", goal.id))
        if goal.origin == "initiative":
            self._initiative_ended(goal, state)

    def _initiative_ended(self, initiative: GoalRow, state: GoalState) -> None:
        for goal in self.table.group("adopted") + self.table.group("suspended"):
            if initiative.id in self.table[goal.id].counts_on:
                others = tuple([id for id in goal.counts_on if id != initiative.id])
                goal = self.table.update(
                    goal.id, counts_on=others, counted_on=(*goal.counted_on, bare(initiative.term))
                )
                if state is not GoalState.ACHIEVED:
                    sentence = f"Puts {self._said(goal)} aside, because it counted on {self._said(initiative)}."
                    self.put_aside(goal, sentence)

    def put_aside(self, goal: GoalRow, sentence: str) -> None:
        """Take a goal's way from it. An initiative is no candidate, so that ends it."""
        self.close(
            goal, GoalState.CANCELLED if goal.origin == "initiative" else GoalState.CANDIDATE, sentence, "dropped"
        )

    def ended(self, it: Intention, outcome: Outcome) -> None:
        """The intention of a goal's way, or of its `+candidate` plan, is over."""
        goal = self.table[it.goal or 0]
        if goal.way is None:
            self.table.update(goal.id, intention=None)
            self.dependencies.invalidate(DELIBERATION)
            if isinstance(outcome, Fault):
                self.state.note("error", str(outcome), goal, error=outcome.kind)
        elif outcome == "succeeded" and goal.duty and self._is_still_owed(goal):
            self._way_failed(
                goal, it, Fault("unfulfilled", "its failure was handled, but the duty remains", None, "", (), ())
            )
        elif outcome == "succeeded" and it.handled and (it.handled[1] or not self.machine.scope.believes(goal.term)):
            sentence = (
                f"{self.state.words.opening(bare(goal.term))} has failed, and a plan has handled that: {it.handled[0]}."
            )
            self.close(goal, GoalState.FAILED, sentence)
            self.table.update(goal.id, raised_by=goal.raised_by)
        elif outcome == "succeeded":
            self.close(goal, GoalState.ACHIEVED, f"Has achieved {self._said(goal)}.")
        elif isinstance(outcome, Fault):
            self._way_failed(goal, it, outcome)
        else:
            self.close(goal, GoalState.CANCELLED, f"{self._said(goal, 'The goal')} is dropped by a plan.")

    def _is_still_owed(self, goal: GoalRow) -> bool:
        owed = self.state.instances.group(("owed", bare(goal.term)))
        return any(instance.id <= goal.duty for instance in owed)

    def _is_seen_to_be_forbidden(self, goal: GoalRow) -> bool:
        """If so, its way need not count as tried: it will wait until it is lawful."""
        ways = Lookahead(self.state, self.machine.gate, self.machine.scope.view()).ways(goal.term)
        with suppress(Failure):
            alike = [way for way in ways if goal.way and way.identity == goal.way.identity]
            return all(way.objections and goal.way and way.objections != goal.way.objections for way in alike)
        return False

    def _way_failed(self, goal: GoalRow, it: Intention, fault: Fault) -> None:
        assert goal.way is not None
        self.dependencies.invalidate(DELIBERATION)
        self.state.note("way failed", f"A way to {self._said(goal)} has failed: {fault}", goal, error=fault.kind)
        if goal.origin == "initiative":
            self.close(goal, GoalState.FAILED, f"{self._said(goal, 'The initiative')} has failed.")
        elif fault.kind == "declined":
            self.suspend(self.release(goal, state=GoalState.CANDIDATE), ", since the answer is no")
        else:
            is_waiting = fault.kind == "too_late" or (fault.kind == "forbidden" and self._is_seen_to_be_forbidden(goal))
            tried = goal.tried if is_waiting else (*goal.tried, goal.way.identity)
            doubt = "its last way had already acted when it failed" if it.acted else ""
            self.release(
                goal, state=GoalState.CANDIDATE, tried=tried, doubt=doubt, has_acted=goal.has_acted or it.acted
            )
        if self.table[goal.id].is_open:
            self.pass_down(goal, GoalState.CANDIDATE)

    def wake(self, id: int) -> None:
        """Something has changed that a goal's plans, or advice about it, read. Ways that failed may try again."""
        self.state.watch(("dormant", id), ())
        goal = self.table[id]
        if goal.dormant:
            self.table.update(id, quietly=True, dormant=False, tried=() if goal.origin == "motive" else goal.tried)
        resting.rouse(self.state, [goal])
        if goal.is_open:
            self.dependencies.invalidate(DELIBERATION)

    def rouse(self, goals: Collection[GoalRow]) -> None:
        """Have the next deliberation weigh these, if they are resting."""
        if resting.rouse(self.state, goals):
            self.dependencies.invalidate(DELIBERATION)

    def _disturb(self, goal: GoalRow, is_achieved: bool = False) -> None:
        """A goal is to leave its state and its rest, so those that may have waited for that rest no longer."""
        if self.table.has("wanting"):
            self.rouse(resting.disturbed_by(self.state, goal, is_achieved))
        if goal.rest:
            resting.unsubscribe(self.state, goal.id)

    def reconsider(self, term: Term) -> None:
        """Have the next deliberation take in the rules that are about a goal."""
        if (regions := regions_of(self.state)).rules:
            term = bare(term)
            for number in regions.about(term):
                is_instance = number in regions.families and is_ground(term)
                self.dependencies.invalidate(
                    ("region", number), (predicate(term), parts(term)[1]) if is_instance else None
                )
