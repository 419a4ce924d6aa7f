"""One deliberation: motives, then dilemmas, then commitment.

What loses is set aside and the deliberation repeats. Within one deliberation that set only grows.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from conation.agent import moves
from conation.agent.prospects import Prospects
from conation.agent.quandaries import Quandaries
from conation.agent.wishes import Outlook, Wish, Wishes
from conation.commitment.decision import Decision, Situation, decide
from conation.commitment.problem import Candidate, Level
from conation.commitment.reasons import Reasons, question
from conation.commitment.strategies import in_effect
from conation.foresight.reach import Changeable, has_plan
from conation.language.syntax import Attitude, Modality
from conation.logic.arithmetic import number
from conation.logic.scope import CLOCK, Read
from conation.logic.terms import Struct, Term, Terms, bare, complement, is_ground, parts
from conation.motives.expectation import Expectations
from conation.norms.dilemmas import Binding
from conation.state.goals import GoalRow, GoalState
from conation.state.ledger import ZERO, total
from conation.state.library import PLANS
from conation.state.log import DELIBERATION, RECONSIDERATION
from conation.state.questions import Question

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def deliberate(cycle: Cycle) -> None:
    """Decide what to pursue, act on that, and subscribe to all that the decision rested on."""
    log = cycle.state.log
    deliberation = Deliberation(cycle, reconsidering=RECONSIDERATION in log.stale)
    decision = deliberation.decide()
    log.forget(RECONSIDERATION)
    log.forget(DELIBERATION)
    log.watch(DELIBERATION, deliberation.reads)
    moves.make(cycle, deliberation, decision)
    cycle.goals.just_adopted = {choice.goal.id for choice in decision.selection if choice.is_move and choice.way}
    try:
        cycle.review()
    finally:
        cycle.goals.just_adopted = ()
    if not decision.is_ideal or any(goal.intention is None for goal in cycle.state.goals.group("adopted")):
        for topic in (
            cycle.state.ledger.stocks.topic,
            cycle.state.ledger.reservations.topic,
            cycle.state.goals.topic,
        ):
            deliberation.view.note(topic)
    log.watch(DELIBERATION, [read for read in deliberation.reads if read[0] != CLOCK])
    moments = [number(values[0]) for topic, _, values in deliberation.reads if topic == CLOCK]
    if cycle.state.is_timed:
        cycle.state.timers.cancel(DELIBERATION)
    if moments and cycle.state.goals.has("candidate"):
        cycle.state.timers.deadline(DELIBERATION, min(moments))


class Deliberation:
    def __init__(self, cycle: Cycle, reconsidering: bool = False) -> None:
        self.cycle, self.state = cycle, cycle.state
        self.reads: dict[Read, None] = {}
        self.view = cycle.mind.scope.view(self.reads)
        self.view.note(PLANS)
        self.view.note(self.state.norms.topic)
        self.prospects = Prospects(cycle, self.view)
        self.answers = cycle.questions.answered()
        self.aside: dict[Term, str] = {}
        """The goals that are not pursued this time, and why."""
        self.questions: list[Question] = []
        self.outlooks: list[Outlook] = []
        self.grounds: dict[int, Terms] = {}
        """The goals that some motive has raised, each with the literals of that motive's `if`."""
        self.duties = self._duties()
        self._recheck_unbegun()
        changeable = self._changeable()
        self.expectations = Expectations(cycle.program.motives, self.view, changeable)
        self.quandaries = Quandaries(self)
        adopted = [g for g in self.state.goals.group("adopted") if g.origin != "initiative"]
        entering = [] if reconsidering or not (cycle.program.motives or self.duties) else adopted
        obliged = {content: bindings[0].instance.name for content, bindings in self.duties.items()}
        self.wishes = Wishes(cycle.program.motives, cycle.character, self.view, changeable, obliged, entering)

    def _duties(self) -> dict[Term, list[Binding]]:
        """The active obligations by content, but for those whose goal has been pursued to its end."""
        duties: dict[Term, list[Binding]] = {}
        for instance in self.state.instances.group(Modality.OBLIGED.value):
            earlier = self.state.goals.group(Struct("term", (content := bare(instance.content),)))
            if not any(goal.duty >= instance.id and not goal.is_open for goal in earlier):
                duties.setdefault(content, []).append(Binding(self.state.norms[instance.enacted], instance))
        return duties

    def _changeable(self) -> Changeable:
        library = self.state.library
        effects = tuple([term for action in self.cycle.actions.values() for term, _ in action.effects])
        if (Changeable, effects) not in library.notes:
            library.notes[Changeable, effects] = Changeable(library.plans(), self.cycle.program.motives, effects)
        changeable: Changeable = library.notes[Changeable, effects]
        return changeable

    def _recheck_unbegun(self) -> None:
        """A way that has waited for an initiative must still be applicable and lawful when its turn comes."""
        for goal in self.state.goals.group("adopted"):
            if goal.way is not None and goal.intention is None and not goal.counts_on:
                ways = self.prospects.of(goal).ways
                if not any(way.identity == goal.way.identity and way.breaches <= goal.way.breaches for way in ways):
                    sentence = f"Puts {bare(goal.term)} aside, because the way chosen for it no longer applies."
                    self.cycle.goals.close(goal, GoalState.CANDIDATE, sentence, "dropped")

    def situation(self, candidates: Sequence[Candidate]) -> Situation:
        ledger, strict = self.state.ledger, self.view.view(strict=True)
        returning = [
            {name: max(amount - r.way.penalty.get(name, ZERO), ZERO) for name, amount in r.held.items()}
            for r in ledger.reservations.group("undoing")
        ]
        spare = total(*(candidate.held for candidate in candidates), *returning)
        return Situation(
            available={stock.name: stock.free + spare.get(stock.name, ZERO) for stock in ledger.stocks},
            advice=[given.advice for given in self.state.advice.group("goals")],
            strategy=in_effect(self.cycle.program.strategies, self.view),
            autonomy=self.cycle.program.autonomy,
            answers=[q.answer for q in self.answers if q.kind == "choice" and q.answer],
            contradictions=self.expectations.contradictions,
            view=strict,
            chance=self.cycle.random,
        )

    def decide(self) -> Decision:
        while True:
            parts = self.wishes.parts(self.aside)
            if self._set_aside_unusable(parts):
                continue
            self.outlooks = self._choose(parts)
            if self.cycle.restraint.hold(
                {term: wish.rule.text for term, wish in self.restraints(self.outlooks).items()}
            ):
                self.prospects.forget()
            if self.quandaries.settle():
                continue
            decision = self._commit(self.outlooks)
            if not self._set_aside_unadopted(decision):
                self.questions += map(question, decision.proposals)
                return decision

    def is_restraint(self, term: Term) -> bool:
        return parts(term)[0].startswith("~") and not has_plan(self.state.library, term)

    def is_met(self, wish: Wish) -> bool:
        """Whether it is believed, or each motive behind it has had its goal achieved."""
        if wish.term in self.duties or wish.rule.tag is not None:
            return False
        if is_ground(wish.term) and self.view.believes(wish.term):
            return True
        satisfied = self.state.goals.group(Struct("satisfied", (wish.term,)))
        spent = {motive for goal in satisfied for motive, _ in goal.raised_by}
        return all(motive in spent for motive, _ in wish.raised_by)

    def goal_for(self, term: Term, wish: Wish | None = None) -> GoalRow:
        """The open goal for a motive or an obligation, which is raised if there is none."""
        goals, duty = self.state.goals, max((b.instance.id for b in self.duties.get(term, ())), default=0)
        attitude, priority = wish.rule.standing if wish and wish.rule.tag is None else (Attitude.OBLIGATION, 0)
        goal = goals.find(Struct("open", (term,))) or self.cycle.goals.open(
            term, origin="motive", attitude=attitude, priority=priority
        )
        raised_by = wish.raised_by if wish and wish.raised_by else goal.raised_by
        is_stronger = duty and self.prospects.level(attitude, priority) > self.prospects.level(
            goal.attitude, goal.priority
        )
        if is_stronger or duty > goal.duty or [m for m, _ in raised_by] != [m for m, _ in goal.raised_by]:
            standing = {"attitude": attitude, "priority": priority} if is_stronger else {}
            goal = goals.update(goal.id, duty=max(duty, goal.duty), raised_by=raised_by, **standing)
        if goal.id not in self.grounds:
            self.grounds[goal.id] = wish.grounds if wish else ()
            self.state.log.touch(("goal", goal.id))
        return goal

    def wanted(self, outlooks: Sequence[Outlook]) -> list[GoalRow]:
        wishes = [wish for outlook in outlooks for wish in outlook.wishes.values()]
        return [self.goal_for(w.term, w) for w in wishes if not self.is_restraint(w.term) and not self.is_met(w)]

    def obliged(self) -> list[GoalRow]:
        return [self.goal_for(term) for term in self.duties if not self.is_restraint(term)]

    def restraints(self, outlooks: Sequence[Outlook]) -> dict[Term, Wish]:
        return {term: wish for outlook in outlooks for term, wish in outlook.wishes.items() if self.is_restraint(term)}

    def _set_aside_unusable(self, parts: list[list[Outlook]]) -> bool:
        """A motive whose goal has no usable way waits, so that the next gets its turn."""
        before = len(self.aside)
        for goal in self.wanted([outlook for part in parts for outlook in part]) + self.obliged():
            if goal.state is GoalState.SUSPENDED and goal.way is None:
                self.aside.setdefault(bare(goal.term), "it is suspended")
            elif goal.way is None and (obstacle := self.prospects.of(goal).obstacle):
                self.aside.setdefault(bare(goal.term), obstacle)
        return len(self.aside) > before

    def _choose(self, parts: list[list[Outlook]]) -> list[Outlook]:
        """For each part in turn, the extension that commitment finds best. The current one wins a tie."""
        chosen = [part[0] for part in parts]
        for at, part in enumerate(parts):
            if len(part) > 1:
                merits = [self._merit([*chosen[:at], outlook, *chosen[at + 1 :]]) for outlook in part]
                levels = sorted({level for worths, _ in merits for level in worths}, reverse=True)
                scores = [([worths.get(level, ZERO) for level in levels], current) for worths, current in merits]
                best = [outlook for outlook, score in zip(part, scores, strict=True) if score == max(scores)]
                chosen[at] = best[int(self.cycle.random() * len(best)) if best[1:] else 0]
        return chosen

    def _merit(self, outlooks: list[Outlook]) -> tuple[dict[Level, Fraction], int]:
        """The worth at each level, and how much of the extension is already in hand."""
        decision, worths = self._commit(outlooks), dict[Level, Fraction]()
        held = {restraint.term for restraint in self.state.restraints}
        current = sum(choice.kind == "keep" for choice in decision.selection)
        for choice in decision.selection:
            worths[choice.candidate.level] = worths.get(choice.candidate.level, ZERO) + choice.worth
        for wish in (wish for outlook in outlooks for wish in outlook.wishes.values()):
            if self.is_restraint(wish.term) or self.is_met(wish):
                level = self.prospects.level(*wish.rule.standing)
                worths[level] = worths.get(level, ZERO) + 1
                current += wish.term in held or not self.is_restraint(wish.term)
        return worths, current

    def displacement(self, goal: GoalRow, outlooks: Sequence[Outlook]) -> str:
        """Why an adopted goal has lost its place, if it has."""
        if goal.way is None or goal.finishing:
            return ""
        lost = (outlook.displaced.get(goal.id) or _lost(outlook, goal) for outlook in outlooks)
        return self.aside.get(bare(goal.term)) or next(filter(None, lost), "")

    def pursued(self, outlooks: Sequence[Outlook]) -> list[GoalRow]:
        """The goals that commitment is to weigh."""
        goals = self.state.goals
        wanted = [goal for goal in self.wanted(outlooks) if goal.state is GoalState.CANDIDATE]
        tasks = [goal for goal in goals.group("candidate") if goal.origin == "task"]
        waiting = [goal for goal in wanted + tasks if bare(goal.term) not in self.aside]
        found = {goal.id: goal for goal in (*goals.group("adopted"), *waiting)}
        return [found[id] for id in sorted(found)] + [g for g in self.prospects.initiatives if g.id < 0]

    def candidates(self, outlooks: Sequence[Outlook]) -> list[Candidate]:
        restraints, licensed = self.restraints(outlooks), self.quandaries.licensed
        contested = [outlook for outlook in outlooks if outlook.extension.conflicts]
        return [
            self.prospects.candidate(
                goal, licensed.get(goal.id, {}), restraints, bool(self.displacement(goal, contested))
            )
            for goal in self.pursued(outlooks)
        ]

    def _commit(self, outlooks: Sequence[Outlook]) -> Decision:
        candidates = self.candidates(outlooks)
        return decide(candidates, self.situation(candidates))

    def _set_aside_unadopted(self, decision: Decision) -> bool:
        """A motive whose goal does not fit gives its turn to those that it kept out or that rest on it."""
        entangled = {term for o in self.outlooks if len(o.extension.rules) > 1 for term in o.wishes}
        asked = {c.candidate for proposal in decision.proposals for option in proposal.options for c in option}
        losers = [
            choice
            for choice in decision.selection
            if choice.kind == "wait" and bare(choice.goal.term) in entangled and choice.candidate not in asked
        ]
        if not losers:
            return False
        loser = min(losers, key=lambda choice: (choice.candidate.level, -choice.goal.id))
        self.aside[bare(loser.goal.term)] = self.obstacle(loser.candidate, Reasons(decision))
        self.view.note(self.state.ledger.stocks.topic)
        return True

    def obstacle(self, candidate: Candidate, reasons: Reasons) -> str:
        """Why a candidate that commitment weighed is not adopted."""
        goal = candidate.goal
        if candidate.ways or candidate.enabled:
            return reasons.obstacle(reasons.chosen[candidate])
        prospect, restraints = self.prospects.of(goal), self.restraints(self.outlooks)
        for way in prospect.ways:
            if way.objections:
                return self.quandaries.verdicts.get(goal.id) or str(way.objections[0])
            for effect in (bare(goal.term), *way.effects):
                if wish := restraints.get(complement(effect)):
                    return f"it would bring about {effect}, against `{wish.rule.text}`"
        return prospect.obstacle or "no plan for it applies now"


def _lost(outlook: Outlook, goal: GoalRow) -> str:
    """After `.reconsider` an adopted goal has no rule of its own, and falls with its motive."""
    is_unanchored = goal.origin == "motive" and not any(rule.tag == goal.id for rule in outlook.extension.rules)
    lost = (str(conflict) for conflict in outlook.extension.conflicts if conflict.wanted == bare(goal.term))
    return next(lost, "") if is_unanchored else ""
