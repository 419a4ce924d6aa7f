"""One deliberation: motives, then dilemmas, then commitment.

What loses is set aside and the deliberation repeats. Within one deliberation that set only grows.

It takes in only what may have changed. A region of the rules is left out until something that it read changes,
and so is a goal that has no usable way, or that rests.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from conation.commitment.advice import is_about_both
from conation.commitment.asking import question
from conation.commitment.calendars import Calendars
from conation.commitment.decision import Decision, Situation, decide
from conation.commitment.problem import Candidate, Level, Problem
from conation.commitment.reasons import Obstacle, Reasons
from conation.commitment.spans import Timeline
from conation.commitment.strategies import in_effect
from conation.deliberation import queues, rest
from conation.deliberation.alternatives import Alternatives
from conation.deliberation.dilemmas import Dilemmas
from conation.deliberation.motives import Motives, Outlook, Wish
from conation.deliberation.prospects import Prospects, changeable, rules
from conation.deliberation.restraints import Restraints
from conation.goals import needs, resting
from conation.goals.lifecycle import GoalLifecycle
from conation.goals.questions import Choices
from conation.language.quantities import at_most
from conation.language.syntax import Advice, Attitude, name_of
from conation.logic.decimals import Exact
from conation.logic.scope import Read
from conation.logic.terms import Term, Terms, bare, complement, is_ground, parts
from conation.lookahead import slots
from conation.lookahead.reach import ANY, has_plan
from conation.motives.expectation import Expectations
from conation.motives.grounding import HEADS
from conation.motives.regions import regions_of
from conation.norms.binding import Binding
from conation.state.archive import place
from conation.state.bookings import Booked
from conation.state.dependencies import RECONSIDERATION
from conation.state.goals import EDITED, GoalRow, GoalState, Slot
from conation.state.ledger import total
from conation.state.library import PLANS
from conation.state.questions import Question
from conation.state.table import Key


class Deliberation:
    def __init__(self, lifecycle: GoalLifecycle, choices: Choices) -> None:
        self.lifecycle, self.choices = lifecycle, choices
        self.machine = machine = lifecycle.machine
        self.state = state = lifecycle.state
        self.restraint = Restraints(machine.gate)
        self.reads: dict[Read, None] = {}
        self.view = machine.scope.view(self.reads)
        self.prospects = Prospects(machine, self.view)
        self.answers: list[Question] = choices.answered()
        self.strategy_reads: dict[Read, None] = {}
        self.strategy = in_effect(state.strategies, self.view.view(self.strategy_reads))
        self.reads |= self.strategy_reads
        self._recheck_unbegun()
        if RECONSIDERATION in self.state.dependencies.stale:
            resting.rouse(state, self.state.goals.group("resting"))
        self._take_in()

    def _take_in(self) -> None:
        """Begin afresh, with the goals that do not rest and the regions that they touch."""
        state = self.state
        self.aside: dict[Term, str] = {}
        """The goals that are not pursued this time, and why."""
        self.obstacles: dict[int, Terms] = {}
        """For those that did not fit, what the user could remove."""
        self.behind: set[int] | None = None
        """Those that are too far back in their queues, once that is known."""
        self.questions: list[Question] = []
        self.outlooks: list[Outlook] = []
        self.grounds: dict[int, Terms] = {}
        """The goals that some motive has raised, each with the literals of that motive's `if`."""
        regions = regions_of(state)
        stale = {
            number: changes for (kind, number), changes in self.state.dependencies.stale.items() if kind == "region"
        }
        while True:
            adopted = [goal for goal in self.state.goals.group("wakeful") if goal.origin != "initiative"]
            in_play = [bare(goal.term) for goal in adopted + self.state.goals.group("weighed")]
            self.duties = self._duties(in_play)
            literals = [*in_play, *self.duties]
            self.focus = regions.focus(stale, literals, self._is_traced, self.machine.scope.view())
            if not (self.state.goals.has("resting") and resting.rouse(state, rest.within(state, self.focus, literals))):
                break
        self.region_reads: dict[int, dict[Read, None]] = {number: {(PLANS, (), ()): None} for number in self.focus}
        views = {number: self.machine.scope.view(reads) for number, reads in self.region_reads.items()}
        self.expectations = Expectations(regions, self.view, changeable(state))
        self.dilemmas = Dilemmas(state, self)
        self.alternatives = Alternatives(self.duties, self.prospects)
        is_anchored = RECONSIDERATION not in self.state.dependencies.stale and bool(self.focus or self.duties)
        obliged = {content: bindings[0].instance.name for content, bindings in self.duties.items()}
        self.motives = Motives(state.character, self.view, obliged, adopted if is_anchored else [])
        self.motives.take_in(regions, self.focus, views, self.expectations.changeable)
        for number, reads in self.region_reads.items():
            if wholes := self._wholes(number):
                others = [read for read in reads if (read[0], (), ()) not in wholes and not read[0].startswith(HEADS)]
                self.region_reads[number] = wholes | dict.fromkeys(others)

    def watch(self, goal: GoalRow, timed: bool = False) -> None:
        """Have a goal woken when something changes that was read in weighing it."""
        self.lifecycle.watch(goal.id, self.prospects.reads[goal.id] | self.strategy_reads, timed)

    def _wholes(self, number: int) -> dict[Read, None]:
        """A family hears of every fact that it might read, since it reads only some each time."""
        family = regions_of(self.state).families.get(number)
        keys = family and family.predicates(self.view)
        return dict.fromkeys([(key, (), ()) for key in (PLANS, *keys)]) if keys else {}

    def _is_traced(self, number: int) -> bool:
        """Whether a family has read nothing but those facts."""
        return self.state.dependencies.reads.get(("region", number)) == tuple(self._wholes(number))

    def _duties(self, in_play: list[Term]) -> dict[Term, list[Binding]]:
        """By content, the obligations that have raised no goal yet, and those behind the goals in play."""
        instances, duties = self.state.instances, dict[Term, list[Binding]]()
        contents = {bare(one): None for instance in instances.group("unraised") for one in instance.owed}
        for content in in_play:
            others = [bare(one) for instance in instances.group(("owed", content)) for one in instance.owed]
            if others[1:] and not any(goal.way for goal in self.state.goals.group(("open", content))):
                self.lifecycle.wake_spares(content)
            contents |= {
                one: None for one in (content, *others) if one == content or self.state.goals.has(("open", one))
            }
        for content in contents:
            for instance in instances.group(("owed", content)):
                duties.setdefault(content, []).append(Binding(self.state.norms[instance.enacted], instance))
        return dict(sorted(duties.items(), key=lambda duty: duty[1][0].instance.id))

    def _recheck_unbegun(self) -> None:
        """A way that has waited for another goal must still be applicable and lawful when its turn comes."""
        for id in [goal.id for goal in self.state.goals.group("wakeful")]:
            if (goal := self.state.goals[id]).way is not None and goal.intention is None and not goal.counts_on:
                ways = self.prospects.of(goal).ways
                is_lawful = any(way.identity == goal.way.identity and way.breaches <= goal.way.breaches for way in ways)
                if not is_lawful or slots.is_past(goal.way, self.state.now()):
                    said = self.state.words(bare(goal.term))
                    sentence = f"Puts {said} aside, because the way chosen for it no longer applies."
                    self.lifecycle.put_aside(goal, sentence)
                    self.prospects.forget()

    def situation(self, candidates: Sequence[Candidate]) -> Situation:
        ledger = self.state.ledger
        returning = [
            {
                name: max(amount - max(r.way.penalty.get(name, 0), r.lapsed.get(name, 0)), 0)
                for name, amount in r.held.items()
            }
            for r in ledger.reservations.group("undoing")
        ]
        spare = total(*(candidate.held for candidate in candidates), *returning)
        own = {candidate.goal.reservation for candidate in candidates} - {None}

        def taken(slot: Slot) -> list[Booked]:
            return [row for row in slots.taken(self.state, slot) if row.reservation not in own]

        advice = [given.advice for given in self.state.advice.group("goals")]
        timeline = Timeline(advice, self._achieved, is_about_both, self.state.now(), self.state.zone)
        return Situation(
            available={stock.name: stock.free + spare.get(stock.name, 0) for stock in ledger.amounts},
            calendars=Calendars(cache(taken), timeline),
            advice=advice,
            strategy=self.strategy,
            autonomy=self.state.autonomy,
            answers=[q.answer for q in self.answers if q.kind != "dilemma" and q.answer],
            offered={id for question in self.answers if question.kind == "trade-off" for id in question.goals},
            contradictions=self.expectations.contradictions,
            chance=self.state.random,
            suspended=[self.prospects.kept(goal) for goal in rest.suspended_near(self.state, candidates)],
        )

    def _achieved(self, advice: Advice) -> Iterator[tuple[Term, Sequence[Slot]]]:
        """The achieved goals that advice may be about, each with the bookings that still stand, or when it ended."""
        goals, bookings = self.state.goals, self.state.ledger.bookings
        names = dict.fromkeys(name_of(one) for one in (advice.pattern, advice.other or advice.pattern))
        keys: list[Key] = ["all"] if ANY in names else [("achieved", name) for name in names]
        since = place(self.state.now() - at_most(advice.span or "day"))
        found = [goal for key in keys for goal in goals.archived_under("achieved" if key == "all" else key, since)]
        for goal in found + [goal for key in keys for goal in goals.group(key) if goal.state == "achieved"]:
            if goal.way and goal.way.slots:
                kept = [
                    one
                    for one in goal.way.slots
                    if any(row.is_own and row.slot == one for row in bookings.overlapping(one))
                ]
                yield bare(goal.term), kept
            else:
                yield bare(goal.term), [Slot("", goal.ended or 0, goal.ended or 0)]

    def decide(self) -> Decision:
        while True:
            parts = self.motives.parts(self.aside)
            if self._set_aside_unusable(parts):
                continue
            if self.behind is None and self._queue_up(parts):
                continue
            if self.duties and self.alternatives.choose({bare(goal.term): goal for goal in self.obliged()}, self.aside):
                continue
            if self.state.goals.has("resting") and resting.rouse(self.state, self._bearing(parts)):
                self._take_in()
                continue
            self.outlooks = self._choose(parts)
            if self.alternatives.replaceable and self.alternatives.set_aside_outranked(
                {term for outlook in self.outlooks for term in outlook.wishes}, self.aside
            ):
                continue
            if self.restraint.hold(self.restraints(self.outlooks), self.focus):
                self.prospects.forget()
            if self.dilemmas.settle():
                continue
            decision = self._commit(self.outlooks)
            if not self._set_aside_unadopted(decision):
                self.questions += [question(proposal, self.state.zone) for proposal in decision.proposals]
                return decision

    def _queue_up(self, parts: list[list[Outlook]]) -> bool:
        """Set aside the backs of the queues, or take in those that have moved up. Return whether either was done."""
        state, self.behind = self.state, set()
        if not queues.are_possible(state):
            return False
        outlooks = [outlook for part in parts for outlook in part]
        alone = self.wanted([part[0] for part in parts if len(part[0].extension.rules) == 1])
        free = {goal.id for goal in alone + state.goals.group("weighed task") if goal.way is None}
        free -= {id for question in self.answers for id in question.goals}
        in_play = [(goal, list(self.prospects.of(goal).ways)) for goal in state.goals.group("weighed")]
        in_play += [(goal, [goal.way]) for goal in state.goals.group("wakeful") if goal.way]
        queues.assign(state, in_play, free, {term for outlook in outlooks for term in outlook.wishes})
        if queues.move_up(state, self.lifecycle.backlog):
            self._take_in()
            return True
        for goal in queues.behind(state):
            self.aside[bare(goal.term)] = queues.BEHIND
            self.behind.add(goal.id)
        return bool(self.behind)

    def _bearing(self, parts: list[list[Outlook]]) -> list[GoalRow]:
        """The resting goals that some way to a goal in play would bear on."""
        goals = self.pursued([outlook for part in parts for outlook in part]) + self.obliged()
        unique = {goal.id: goal for goal in goals if goal.id not in (self.behind or ())}.values()
        found = rest.bearing_on(self.state, [self.prospects.candidate(goal, None, lambda _: False) for goal in unique])
        if self.state.goals.has("awaiting"):
            return needs.chained(self.state, [*found, *(goal for goal in unique if goal.way is None)])
        return found

    def is_restraint(self, term: Term) -> bool:
        return parts(term)[0].startswith("~") and not has_plan(self.state.library, term)

    def is_met(self, wish: Wish) -> bool:
        """Whether it is believed, or each motive behind it has had its goal achieved."""
        if wish.term in self.duties or wish.rule.tag is not None:
            return False
        if is_ground(wish.term) and self.machine.scope.believes(wish.term):
            return True
        satisfied = self.state.goals.group(("satisfied", wish.term))
        spent = {motive for goal in satisfied for motive, _ in goal.raised_by}
        if EDITED in spent:
            self._succeed_edited(satisfied, wish)
            return True
        return all(motive in spent for motive, _ in wish.raised_by)

    def _succeed_edited(self, satisfied: list[GoalRow], wish: Wish) -> None:
        """The motives that now want a goal take the place of the edited ones that had it achieved."""
        for goal in satisfied:
            if EDITED in (raised_by := dict(goal.raised_by)):
                del raised_by[EDITED]
                self.state.goals.update(goal.id, raised_by=tuple((raised_by | dict(wish.raised_by)).items()))
                self.state.dependencies.invalidate(("goal", goal.id))

    def goal_for(self, term: Term, wish: Wish | None = None) -> GoalRow:
        """The open goal for a motive or an obligation, which is raised if there is none."""
        goals, duties = self.state.goals, [binding.instance for binding in self.duties.get(term, ())]
        attitude, priority = wish.rule.standing if wish and wish.rule.tag is None else (Attitude.OBLIGATION, 0)
        goal = self._standing_for(term) or self.lifecycle.open(
            term, origin="motive", attitude=attitude, priority=priority
        )
        changes: dict[str, Any] = {}
        if duties and duties[-1].id > goal.duty:
            changes |= {"duty": duties[-1].id, "dormant": False}
            if self.prospects.level(attitude, priority) > self.prospects.level(goal.attitude, goal.priority):
                changes |= {"attitude": attitude, "priority": priority}
            for duty in duties:
                self.state.instances.update(duty.id, raised=True)
        is_urged = wish and wish.rule.motive and wish.rule.motive.urgency is not None and goal.origin == "motive"
        if is_urged and goal.way is None and (goal.attitude, goal.priority) != (attitude, priority):
            changes |= {"attitude": attitude, "priority": priority}
        if wish and wish.raised_by and [m for m, _ in wish.raised_by] != [m for m, _ in goal.raised_by]:
            changes |= {"raised_by": wish.raised_by, "region": wish.region}
        if changes:
            goal = goals.update(goal.id, **changes)
            self.state.dependencies.invalidate(("goal", goal.id))
        self.grounds.setdefault(goal.id, wish.grounds if wish else ())
        return goal

    def _standing_for(self, term: Term) -> GoalRow | None:
        """Of equal open goals, the one that motives and norms mean: the newest that has a way, if any has."""
        equal = self.state.goals.group(("open", term))
        return max(equal, key=lambda goal: (goal.way is not None, goal.id), default=None)

    def wanted(self, outlooks: Sequence[Outlook]) -> list[GoalRow]:
        return [self.goal_for(wish.term, wish) for wish in self._unmet(outlooks)]

    def _unmet(self, outlooks: Sequence[Outlook]) -> list[Wish]:
        """The wishes that call for a goal."""
        wishes = [wish for outlook in outlooks for wish in outlook.wishes.values()]
        return [wish for wish in wishes if not self.is_restraint(wish.term) and not self.is_met(wish)]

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
        are_coupled = bool(self.state.program.resources) or self.state.advice.has("goals")
        for at, part in enumerate(parts):
            if len(part) > 1:
                others = chosen[:at] + chosen[at + 1 :] if are_coupled else []
                merits = [self._merit([*others, outlook]) for outlook in part]
                levels = sorted({level for worths, _ in merits for level in worths}, reverse=True)
                scores = [([worths.get(level, 0) for level in levels], current) for worths, current in merits]
                best = [outlook for outlook, score in zip(part, scores, strict=True) if score == max(scores)]
                chosen[at] = best[int(self.state.random() * len(best)) if best[1:] else 0]
        return chosen

    def _merit(self, outlooks: list[Outlook]) -> tuple[dict[Level, Exact], int]:
        """The worth at each level, and how much of the extension is already in hand."""
        decision, worths = self._commit(outlooks), dict[Level, Exact]()
        current = sum(choice.kind == "keep" for choice in decision.selection)
        for choice in decision.selection:
            worths[choice.candidate.level] = worths.get(choice.candidate.level, 0) + choice.worth
        for wish in (wish for outlook in outlooks for wish in outlook.wishes.values()):
            if self.is_restraint(wish.term) or self.is_met(wish):
                level = self.prospects.level(*wish.rule.standing)
                worths[level] = worths.get(level, 0) + 1
                current += self.state.restraints.has(wish.term) or not self.is_restraint(wish.term)
        return worths, current

    def displaced(self, outlooks: Sequence[Outlook]) -> dict[int, str]:
        """The adopted goals that have lost their place, and why."""
        lost = {
            id: str(conflict)
            for outlook in outlooks
            for id, conflict in outlook.displaced.items()
            if self.state.goals[id].origin != "task" or not self._are_met(conflict.rivals, outlook)
        }
        if RECONSIDERATION in self.state.dependencies.stale:
            for conflict in (conflict for outlook in outlooks for conflict in outlook.extension.conflicts):
                goals = self.state.goals.group(("open", conflict.wanted))
                lost |= {goal.id: str(conflict) for goal in goals if goal.origin == "motive"}
        adopted = [goal for goal in self.state.goals.group("wakeful") if not goal.finishing]
        return {goal.id: why for goal in adopted if (why := self.aside.get(bare(goal.term)) or lost.get(goal.id))}

    def _are_met(self, rivals: Terms, outlook: Outlook) -> bool:
        """Motives that are met do not keep a task from being adopted, so they do not displace it either."""
        wishes = [outlook.wishes.get(term) for term in rivals]
        return bool(wishes) and all(wish and not self.is_restraint(wish.term) and self.is_met(wish) for wish in wishes)

    def pursued(self, outlooks: Sequence[Outlook]) -> list[GoalRow]:
        """The goals that commitment is to weigh."""
        goals = self.state.goals
        wanted = [goal for goal in self.wanted(outlooks) if goal.state is GoalState.CANDIDATE]
        waiting = [goal for goal in wanted + goals.group("weighed task") if bare(goal.term) not in self.aside]
        found = {goal.id: goal for goal in (*goals.group("wakeful"), *waiting)}
        return [found[id] for id in sorted(found)] + [g for g in self.prospects.initiatives if g.id < 0]

    def candidates(self, outlooks: Sequence[Outlook]) -> list[Candidate]:
        restraints = self.restraint.given(self.restraints(outlooks), self.focus)
        licensed, displaced = self.dilemmas.licensed, self.displaced(outlooks)
        return [
            self.prospects.candidate(goal, licensed.get(goal.id, {}), restraints, displaced.get(goal.id, ""))
            for goal in self.pursued(outlooks)
        ]

    def _commit(self, outlooks: Sequence[Outlook]) -> Decision:
        candidates = self.candidates(outlooks)
        return decide(candidates, self.situation(candidates)) if candidates else Decision(Problem((), ()))

    def _set_aside_unadopted(self, decision: Decision) -> bool:
        """A motive whose goal does not fit gives its turn to those that it kept out or that rest on it."""
        if not (waiting := [choice for choice in decision.selection if choice.kind == "wait"]):
            return False
        entangled = {wish.term for wish in self._unmet([o for o in self.outlooks if len(o.extension.rules) > 1])}
        entangled |= self.alternatives.replaceable
        asked = {c.candidate for proposal in decision.proposals for option in proposal.options for c in option}
        losers = [
            choice
            for choice in waiting
            if bare(choice.goal.term) in entangled and choice.candidate not in asked
            if (meant := self._standing_for(bare(choice.goal.term))) and meant.id == choice.goal.id
        ]
        if not losers:
            return False
        loser = min(losers, key=lambda choice: (choice.candidate.level, -choice.goal.id))
        self.aside[bare(loser.goal.term)], self.obstacles[loser.goal.id] = self.obstacle(
            loser.candidate, Reasons(decision)
        )
        return True

    def obstacle(self, candidate: Candidate, reasons: Reasons) -> Obstacle:
        """Why a candidate that commitment weighed is not adopted."""
        goal = candidate.goal
        if candidate.ways or candidate.enabled:
            return reasons.obstacle(reasons.chosen[candidate])
        prospect = self.prospects.of(goal)
        for way in prospect.ways:
            if way.objections:
                return Obstacle(
                    self.dilemmas.verdicts.get(goal.id) or way.objections[0].told(candidate.words), rules(way)
                )
            for effect in (bare(goal.term), *way.effects):
                if restraint := self.state.restraints.find(complement(effect)):
                    return Obstacle(f"it would bring about {candidate.words(effect)}, against `{restraint.reason}`")
        return Obstacle(prospect.obstacle or "no plan for it applies now")
