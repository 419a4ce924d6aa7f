"""One deliberation: motives, then dilemmas, then commitment.

What loses is set aside and the deliberation repeats. Within one deliberation that set only grows.

It takes in only what may have changed. A region of the rules is left out until something that it read changes,
and so is a goal that has no usable way, or that rests.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from conation.agent import moves, rest
from conation.agent.prospects import Prospects
from conation.agent.quandaries import Quandaries
from conation.agent.wishes import Outlook, Wish, Wishes
from conation.commitment.decision import Decision, Situation, decide
from conation.commitment.problem import Candidate, Level
from conation.commitment.reasons import Reasons, question
from conation.commitment.strategies import in_effect
from conation.foresight.reach import Changeable, has_plan
from conation.language.syntax import Attitude
from conation.logic.scope import Read, View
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
    state, log = cycle.state, cycle.state.log
    decision = None
    while decision is None:
        deliberation = Deliberation(cycle)
        decision = deliberation.decide()
    for reader in (RECONSIDERATION, DELIBERATION):
        log.forget(reader)
    for number, view in deliberation.views.items():
        log.forget(("region", number))
        log.watch(("region", number), view.reads or ())
    cycle.watch(DELIBERATION, deliberation.reads)
    if not deliberation.questions:
        rest.lay_down(cycle, decision, deliberation.prospects.reads)
    moves.make(cycle, deliberation, decision)
    if not decision.is_ideal or any(goal.intention is None for goal in state.goals.group("wakeful")):
        for table in (state.ledger.stocks, state.ledger.reservations, state.goals):
            deliberation.view.note(table.topic)
    cycle.watch(DELIBERATION, deliberation.reads, timed=state.goals.has("weighed"))
    cycle.goals.just_adopted = {choice.goal.id for choice in decision.selection if choice.is_move and choice.way}
    try:
        cycle.review()
    finally:
        cycle.goals.just_adopted = ()


class Deliberation:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.state = cycle, cycle.state
        self.reads: dict[Read, None] = {}
        self.view = cycle.mind.scope.view(self.reads)
        self.prospects = Prospects(cycle, self.view)
        self.answers = cycle.questions.answered()
        self.aside: dict[Term, str] = {}
        """The goals that are not pursued this time, and why."""
        self.questions: list[Question] = []
        self.outlooks: list[Outlook] = []
        self.grounds: dict[int, Terms] = {}
        """The goals that some motive has raised, each with the literals of that motive's `if`."""
        self._recheck_unbegun()
        regions, changeable = cycle.blueprint.regions, self._changeable()
        stale = [number for kind, number in self.state.log.stale if kind == "region"]
        if RECONSIDERATION in self.state.log.stale:
            rest.rouse(cycle, self.state.goals.group("adopted"))
        while True:
            adopted = [goal for goal in self.state.goals.group("wakeful") if goal.origin != "initiative"]
            in_play = [bare(goal.term) for goal in adopted + self.state.goals.group("weighed")]
            self.duties = self._duties(in_play)
            if not rest.rouse(cycle, rest.tied(cycle, [*in_play, *self.duties], stale)):
                break
        self.views = {n: self._region_view() for n in sorted({*stale, *regions.mentioning([*in_play, *self.duties])})}
        """The regions that are taken in."""
        self.expectations = Expectations(regions, self.view, changeable)
        self.quandaries = Quandaries(self)
        is_anchored = RECONSIDERATION not in self.state.log.stale and bool(self.views or self.duties)
        obliged = {content: bindings[0].instance.name for content, bindings in self.duties.items()}
        self.wishes = Wishes(cycle.character, self.view, obliged, adopted * is_anchored)
        self.wishes.take_in(regions, self.views, changeable)

    def _region_view(self) -> View:
        view = self.cycle.mind.scope.view({})
        view.note(PLANS)
        return view

    def _duties(self, in_play: list[Term]) -> dict[Term, list[Binding]]:
        """By content, the obligations that have raised no goal yet, and those behind the goals in play."""
        instances, duties = self.state.instances, dict[Term, list[Binding]]()
        contents = {bare(instance.content): None for instance in instances.group("unraised")} | dict.fromkeys(in_play)
        for content in contents:
            for instance in instances.group(Struct("owed", (content,))):
                duties.setdefault(content, []).append(Binding(self.state.norms[instance.enacted], instance))
        return dict(sorted(duties.items(), key=lambda duty: duty[1][0].instance.id))

    def _changeable(self) -> Changeable:
        library = self.state.library
        effects = tuple([term for action in self.cycle.actions.values() for term, _ in action.effects])
        if (Changeable, effects) not in library.notes:
            library.notes[Changeable, effects] = Changeable(library.plans(), self.cycle.program.motives, effects)
        changeable: Changeable = library.notes[Changeable, effects]
        return changeable

    def _recheck_unbegun(self) -> None:
        """A way that has waited for an initiative must still be applicable and lawful when its turn comes."""
        for goal in self.state.goals.group("wakeful"):
            if goal.way is not None and goal.intention is None and not goal.counts_on:
                ways = self.prospects.of(goal).ways
                if not any(way.identity == goal.way.identity and way.breaches <= goal.way.breaches for way in ways):
                    sentence = f"Puts {bare(goal.term)} aside, because the way chosen for it no longer applies."
                    self.cycle.goals.close(goal, GoalState.CANDIDATE, sentence, "dropped")
                    self.prospects.forget()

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

    def decide(self) -> Decision | None:
        """None if some way turns out to bear on a resting goal, so that the deliberation must begin again."""
        while True:
            parts = self.wishes.parts(self.aside)
            if self._set_aside_unusable(parts):
                continue
            if rest.rouse(self.cycle, rest.tied(self.cycle, self._effects(parts))):
                return None
            self.outlooks = self._choose(parts)
            if self.cycle.restraint.hold(self.restraints(self.outlooks), self.views):
                self.prospects.forget()
            if self.quandaries.settle():
                continue
            decision = self._commit(self.outlooks)
            if not self._set_aside_unadopted(decision):
                self.questions += map(question, decision.proposals)
                return decision

    def _effects(self, parts: list[list[Outlook]]) -> list[Term]:
        """What any way to a goal in play would make true."""
        goals = self.pursued([outlook for part in parts for outlook in part]) + self.obliged()
        ways = [way for goal in goals if not goal.finishing for way in self.prospects.of(goal).ways]
        return [effect for way in ways + [goal.way for goal in goals if goal.way] for effect in way.effects]

    def is_restraint(self, term: Term) -> bool:
        return parts(term)[0].startswith("~") and not has_plan(self.state.library, term)

    def is_met(self, wish: Wish) -> bool:
        """Whether it is believed, or each motive behind it has had its goal achieved."""
        if wish.term in self.duties or wish.rule.tag is not None:
            return False
        if is_ground(wish.term) and self.cycle.mind.scope.believes(wish.term):
            return True
        satisfied = self.state.goals.group(Struct("satisfied", (wish.term,)))
        spent = {motive for goal in satisfied for motive, _ in goal.raised_by}
        return all(motive in spent for motive, _ in wish.raised_by)

    def goal_for(self, term: Term, wish: Wish | None = None) -> GoalRow:
        """The open goal for a motive or an obligation, which is raised if there is none."""
        goals, duties = self.state.goals, [binding.instance for binding in self.duties.get(term, ())]
        attitude, priority = wish.rule.standing if wish and wish.rule.tag is None else (Attitude.OBLIGATION, 0)
        goal = goals.find(Struct("open", (term,)))
        goal = goal or self.cycle.goals.open(term, origin="motive", attitude=attitude, priority=priority)
        changes: dict[str, object] = {}
        if duties and duties[-1].id > goal.duty:
            changes |= {"duty": duties[-1].id, "dormant": False}
            if self.prospects.level(attitude, priority) > self.prospects.level(goal.attitude, goal.priority):
                changes |= {"attitude": attitude, "priority": priority}
            for duty in duties:
                self.state.instances.update(duty.id, raised=True)
        if wish and wish.raised_by and [m for m, _ in wish.raised_by] != [m for m, _ in goal.raised_by]:
            changes |= {"raised_by": wish.raised_by, "region": wish.region}
        if changes:
            goal = goals.update(goal.id, **changes)
            self.state.log.touch(("goal", goal.id))
        self.grounds.setdefault(goal.id, wish.grounds if wish else ())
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
        are_coupled = bool(self.cycle.program.resources) or self.state.advice.has("goals")
        for at, part in enumerate(parts):
            if len(part) > 1:
                others = chosen[:at] + chosen[at + 1 :] if are_coupled else []
                merits = [self._merit([*others, outlook]) for outlook in part]
                levels = sorted({level for worths, _ in merits for level in worths}, reverse=True)
                scores = [([worths.get(level, ZERO) for level in levels], current) for worths, current in merits]
                best = [outlook for outlook, score in zip(part, scores, strict=True) if score == max(scores)]
                chosen[at] = best[int(self.cycle.random() * len(best)) if best[1:] else 0]
        return chosen

    def _merit(self, outlooks: list[Outlook]) -> tuple[dict[Level, Fraction], int]:
        """The worth at each level, and how much of the extension is already in hand."""
        decision, worths = self._commit(outlooks), dict[Level, Fraction]()
        current = sum(choice.kind == "keep" for choice in decision.selection)
        for choice in decision.selection:
            worths[choice.candidate.level] = worths.get(choice.candidate.level, ZERO) + choice.worth
        for wish in (wish for outlook in outlooks for wish in outlook.wishes.values()):
            if self.is_restraint(wish.term) or self.is_met(wish):
                level = self.prospects.level(*wish.rule.standing)
                worths[level] = worths.get(level, ZERO) + 1
                current += self.state.restraints.has(wish.term) or not self.is_restraint(wish.term)
        return worths, current

    def displaced(self, outlooks: Sequence[Outlook]) -> dict[int, str]:
        """The adopted goals that have lost their place, and why."""
        lost = {id: why for outlook in outlooks for id, why in outlook.displaced.items()}
        if RECONSIDERATION in self.state.log.stale:
            for conflict in (conflict for outlook in outlooks for conflict in outlook.extension.conflicts):
                goals = self.state.goals.group(Struct("open", (conflict.wanted,)))
                lost |= {goal.id: str(conflict) for goal in goals if goal.origin == "motive"}
        adopted = [goal for goal in self.state.goals.group("wakeful") if not goal.finishing]
        return {goal.id: why for goal in adopted if (why := self.aside.get(bare(goal.term)) or lost.get(goal.id))}

    def pursued(self, outlooks: Sequence[Outlook]) -> list[GoalRow]:
        """The goals that commitment is to weigh."""
        goals = self.state.goals
        wanted = [goal for goal in self.wanted(outlooks) if goal.state is GoalState.CANDIDATE]
        waiting = [goal for goal in wanted + goals.group("weighed task") if bare(goal.term) not in self.aside]
        found = {goal.id: goal for goal in (*goals.group("wakeful"), *waiting)}
        return [found[id] for id in sorted(found)] + [g for g in self.prospects.initiatives if g.id < 0]

    def candidates(self, outlooks: Sequence[Outlook]) -> list[Candidate]:
        restraints = self.cycle.restraint.given(self.restraints(outlooks), self.views)
        licensed, displaced = self.quandaries.licensed, self.displaced(outlooks)
        return [
            self.prospects.candidate(goal, licensed.get(goal.id, {}), restraints, displaced.get(goal.id, ""))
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
        prospect = self.prospects.of(goal)
        for way in prospect.ways:
            if way.objections:
                return self.quandaries.verdicts.get(goal.id) or str(way.objections[0])
            for effect in (bare(goal.term), *way.effects):
                if restraint := self.state.restraints.find(complement(effect)):
                    return f"it would bring about {effect}, against `{restraint.reason}`"
        return prospect.obstacle or "no plan for it applies now"
