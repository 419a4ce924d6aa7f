"""Deliberating, making the moves that were chosen, and writing down why."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from conation.actions.wording import Wording
from conation.commitment.decision import Decision
from conation.commitment.problem import Choice
from conation.commitment.reasons import Obstacle, Reasons, breaking, by, norms, worth
from conation.deliberation import queues, rest
from conation.deliberation.deliberation import Deliberation
from conation.deliberation.dilemmas import told
from conation.deliberation.prospects import rules
from conation.execution import selection
from conation.execution.machine import Machine
from conation.goals.lifecycle import GoalLifecycle, waiting_sentence
from conation.goals.questions import Choices
from conation.language.prose import listing
from conation.language.quantities import plain
from conation.logic.scope import Read
from conation.logic.terms import SELF, Terms, bare, complement, parts, source_of, sourced, substitute
from conation.motives.extension import Conflict
from conation.state.dependencies import DELIBERATION, RECONSIDERATION
from conation.state.goals import SPARE, GoalRow, GoalState, Way
from conation.state.state import State


def deliberate(lifecycle: GoalLifecycle, choices: Choices) -> tuple[Deliberation, set[int]]:
    """Decide what to pursue, act on that, and subscribe to what it rested on. Also return the goals that got ways."""
    state, deliberation = lifecycle.state, Deliberation(lifecycle, choices)
    decision = deliberation.decide()
    subscribe(state, deliberation.region_reads, deliberation.reads)
    for choice in decision.selection:
        if choice.goal.id > 0 and choice.kind not in ("note", "wait"):
            deliberation.watch(choice.goal)
    _make(deliberation, decision)
    rest.lay_down(state, decision, may_want=deliberation.dilemmas.is_empty)
    for goal in [state.goals[id] for id in sorted(deliberation.behind or ())]:
        if goal.is_open:
            rest.send_back(state, lifecycle.backlog, goal, deliberation.prospects.of(goal).ways)
    if state.goals.has("weighed") or state.goals.has("wakeful"):
        for table in (state.ledger.stocks, state.ledger.reservations, state.ledger.bookings, state.goals):
            deliberation.view.note(table.topic)
    state.watch(DELIBERATION, deliberation.reads, timed=state.goals.has("weighed"))
    choices.answer_alone()
    return deliberation, {choice.goal.id for choice in decision.selection if choice.is_move and choice.way}


def subscribe(state: State, by_region: Mapping[int, Collection[Read]], reads: Collection[Read]) -> None:
    """Say that the rules have been taken in, and what they and the rest of a deliberation have read."""
    dependencies = state.dependencies
    for subscriber in (RECONSIDERATION, DELIBERATION):
        dependencies.stale.pop(subscriber, None)
    for number in by_region:
        dependencies.stale.pop(("region", number), None)
        dependencies.watch(("region", number), by_region[number])
    state.watch(DELIBERATION, reads)


def passed_over(words: Wording, ways: Iterable[Way]) -> str:
    """Return a sentence about the first way that meets a wall, if any does."""
    for way in ways:
        if way.objections and (wall := way.wall(words)):
            name = words(way.name) if way.is_labelled else "another plan"
            return f" It passes over {name}, because {wall}."
    return ""


def _make(deliberation: Deliberation, decision: Decision) -> None:
    moves, state = _Moves(deliberation, decision), deliberation.state
    chosen = [choice for choice in decision.selection if choice.is_move]
    chosen.sort(key=lambda choice: (choice.kind == "adopt", choice.goal.origin != "initiative", choice.goal.id))
    chosen.sort(key=lambda choice: len(choice.chain))
    for choice in chosen:
        if choice.kind != "adopt":
            moves.leave(choice)
    for choice in chosen:
        if choice.way is not None:
            moves.adopt(choice)
    moves.explain_the_rest()
    deliberation.choices.use_up({choice.move for choice in chosen})
    deliberation.choices.keep_only(deliberation.questions)
    for goal in sorted(state.goals.group("wakeful"), key=_turn_to_reserve):
        moves.pause(goal)
        if goal.intention is None:
            _begin_if_ready(deliberation, goal)


def _turn_to_reserve(goal: GoalRow) -> int:
    """What was counted on to be free goes first to those who can begin with it, and last to the end of a chain."""
    if goal.counts_on:
        return 2 if goal.origin == "initiative" else 3
    return 1 if goal.needs else 0


def _begin_if_ready(deliberation: Deliberation, goal: GoalRow) -> None:
    """A goal begins when all its cost is reserved, and the goals that it needs or counts on have succeeded."""
    assert goal.way is not None and goal.reservation is not None
    state, machine, prospects = deliberation.state, deliberation.machine, deliberation.prospects
    is_paid = state.ledger.top_up(goal.reservation, but=prospects.deferred(goal) if goal.needs else ())
    if is_paid and not goal.counts_on and not (goal.awaits and prospects.needed(goal)):
        if goal.waiting:
            state.note("begun", f"Begins {state.words(bare(goal.term))}, now that what it waited for is there.", goal)
        begin(machine, state.goals.update(goal.id, intention=machine.intend().id, waiting="", awaits=()))


def begin(machine: Machine, goal: GoalRow) -> None:
    """Start a goal's way in the intention that was made for it."""
    if goal.way is not None and (it := machine.intentions.get(goal.intention or 0)):
        it.goal, it.hold, it.licences = goal.id, goal.reservation, goal.way.objections
        name, args, annots = parts(substitute(goal.term, {}))
        selection.start(machine, it, "+!", (name, args, sourced(annots)), goal.way)


def _lacks_the_same(goal: GoalRow, obstacles: Terms) -> bool:
    """Whether a goal waits for the same resources as before, and only the amounts or its rivals differ."""
    old, new = (
        {(name, args[0]) for name, args, _ in map(parts, terms) if name != "rival"}
        for terms in (goal.obstacles, obstacles)
    )
    return bool(goal.waiting) and old == new and any(name == "lacks" for name, _ in new)


class _Moves:
    def __init__(self, deliberation: Deliberation, decision: Decision) -> None:
        self.deliberation, self.decision = deliberation, decision
        self.lifecycle, self.state, self.goals = deliberation.lifecycle, deliberation.state, deliberation.state.goals
        self.reasons, self.words = Reasons(decision), self.state.words
        self.wishes = {term: wish for outlook in deliberation.outlooks for term, wish in outlook.wishes.items()}
        self.ids: dict[int, int] = {}
        """The rows that new initiatives got."""

    def leave(self, choice: Choice) -> None:
        goal, candidate = choice.goal, choice.candidate
        assert goal.way is not None
        if self.goals[goal.id].way is None:
            return  # It has gone with a goal that it counted on.
        why = candidate.displaced or self.reasons.purpose(choice)
        move = f"Gives up {choice.said}"
        if choice.way is not None:
            move = f"Changes {choice.said} from {self.words(goal.way.name)} to {self.words(choice.way.name)}"
            if choice.way.identity == goal.way.identity:
                move = f"Moves {choice.said} to {self.state.spell(choice.way.slots[-1].start)}"
        sentence = f"{move}, because {why}.{self._aside(choice)}"
        if goal.origin == "initiative":
            self.lifecycle.close(goal, GoalState.CANCELLED, sentence, "dropped")
        else:
            sentence += f" That loses {self.words.amounts(candidate.loss)}." if candidate.loss else ""
            self.state.note("changed" if choice.way else "dropped", sentence, goal)
            if choice.way is None:
                self.lifecycle.report(goal.delegator, goal.term, "waiting", sentence)
            self.lifecycle.release(self.goals[goal.id], state=GoalState.CANDIDATE, changed=bool(choice.way))

    def adopt(self, choice: Choice) -> None:
        goal, way, state, lifecycle = choice.goal, choice.way, self.state, self.lifecycle
        assert way is not None
        if goal.id < 0:
            goal = lifecycle.open(goal.term, origin="initiative", value=goal.value, key=goal.key)
            self.ids[choice.goal.id] = goal.id
        counts_on = tuple([self.ids.get(other.goal.id, other.goal.id) for other in choice.counts_on])
        awaited = [bare(row.term) for row in (*(other.goal for other in choice.counts_on), *choice.candidate.needs)]
        waiting = self.words.listing(awaited)
        reservation = state.ledger.reserve(bare(goal.term), way, series=f"{goal.id} {goal.created}")
        self.goals.update(
            goal.id,
            state=GoalState.ADOPTED,
            way=way,
            reservation=reservation,
            counts_on=counts_on,
            doubt="",
            waiting=waiting,
            obstacles=(),
        )
        if priced := {objection.name: None for objection in way.objections if objection.price is not None}:
            sentence = f"Decides to break {norms(self.words, priced)} for {choice.said}, because {worth(choice)}"
            others = [one for one in self.reasons.groups[choice.candidate] if one.way and not one.way.breaches]
            if lawful := max(others, key=lambda one: one.worth, default=None):
                sentence += f", and the best lawful way {plain(lawful.worth)}"
            state.note("dilemma", sentence + ".", goal, *priced, cost=plain(way.price), worth=plain(choice.worth))
        for breach in sorted(way.dilemmas):
            dilemma, how = self.deliberation.dilemmas.licensed[goal.id][breach]
            name = state.instances[breach].name
            sentence = f"Decides to break {self.words.named('norm', name)}, because {told(dilemma, how)}."
            names = [binding.instance.name for member in dilemma.members for binding in member.norms]
            state.note("dilemma", sentence, goal, *names, **dilemma.to_dict())
        if choice.kind == "adopt":
            sentence = f"Takes on {choice.said}{by(choice, state.zone)}, because {self._motive(choice)}."
            sentence += f" It costs {self.words.amounts(way.cost)}." if way.cost else ""
            sentence += self._too_dear(choice)
            sentence += passed_over(self.words, self.deliberation.prospects.of(choice.goal).passed_over)
            sentence += f" It begins once {waiting} {'have' if awaited[1:] else 'has'} succeeded." if waiting else ""
            state.note("adopted", sentence + self._aside(choice), goal, way=str(way.name))
            lifecycle.report(goal.delegator, goal.term, "adopted", sentence)

    def _too_dear(self, chosen: Choice) -> str:
        """Return a sentence about the best way that would break a norm at a price, if a lawful one is taken."""
        priced = [one for one in self.reasons.groups[chosen.candidate] if one.way and one.way.price]
        if not priced or (chosen.way and chosen.way.breaches):
            return ""
        best = max(priced, key=lambda one: one.worth)
        return f" That is worth {plain(chosen.worth)}, and {breaking(best)}."

    def _motive(self, choice: Choice) -> str:
        goal = choice.goal
        if goal.origin == "initiative":
            return self.reasons.purpose(choice)
        if duties := self.deliberation.duties.get(bare(goal.term)):
            return f"{self.words.named('norm', duties[0].instance.name)} obliges it"
        if goal.origin == "motive" and (wish := self.wishes.get(bare(goal.term))):
            return f"it is one of its {wish.rule.attitude.word}s (`{wish.rule.text}`)"
        given = "" if (source := source_of(goal.term)) == SELF else f" from {source}"
        return f"it is a task{given}" + f" of priority {goal.priority:g}" * bool(goal.priority and not given)

    def _aside(self, choice: Choice) -> str:
        unproven = " This is the best state found within the work limit; it is not proven best."
        return unproven if choice in self.decision.unproven else ""

    def pause(self, goal: GoalRow) -> None:
        is_paused = goal.id in self.decision.paused
        if is_paused != goal.unpaid:
            self.lifecycle.pause(self.goals.update(goal.id, unpaid=is_paused), is_paused)
            if not is_paused:
                self.state.note("resumed", f"Goes on with {self.words(bare(goal.term))}, which fits again.", goal)
        if is_paused:
            self.state.note_once("paused", f"Pauses {self.words(bare(goal.term))}, because it no longer fits.", goal)

    def explain_the_rest(self) -> None:
        """Say why each candidate waits and each motive lost, and end the goals that have nothing left."""
        deliberation = self.deliberation
        weighed = {choice.goal.id: choice for choice in self.decision.selection if choice.kind != "note"}
        lost = {c.wanted: (c, o) for o in deliberation.outlooks for c in o.extension.conflicts if not c.loser.is_belief}
        for goal in {goal.id: goal for goal in self.goals.group("weighed") + self._in_focus()}.values():
            term, choice = bare(goal.term), weighed.get(goal.id)
            if not self.goals[goal.id].is_open:
                continue
            if choice and choice.kind == "drop":
                self.lifecycle.reconsider(term)
                self.lifecycle.pass_down(goal, GoalState.CANDIDATE)
            elif goal.origin == "motive" and goal.id not in deliberation.grounds and not self._is_owed(goal):
                self.lifecycle.close(goal, GoalState.CANCELLED, f"No longer wants {self.words(term)}.")
            elif goal.intention is None and not goal.dormant:
                if goal.id in (deliberation.behind or ()):
                    self._wait(goal, queues.obstacle(self.state, deliberation.prospects.of(goal).ways))
                elif term in deliberation.aside:
                    self._wait(goal, Obstacle(deliberation.aside[term], deliberation.obstacles.get(goal.id, ())))
                elif choice:
                    self._wait(goal, deliberation.obstacle(choice.candidate, self.reasons))
                else:
                    self._wait(goal, Obstacle(self._lost(lost[term][0]) if term in lost else self._unraised(goal)))
        for conflict, outlook in lost.values():
            last = self.state.journal.last(conflict.wanted)
            is_news = (last is None or last.kind != "outranked") and not self.goals.has(("open", conflict.wanted))
            if conflict.loser.tag is None and is_news:
                self._outranked(conflict, deliberation.motives.would_win(conflict, outlook.extension))

    def _in_focus(self) -> list[GoalRow]:
        """The candidates that were raised by the rules that are taken in."""
        found = []
        for number, atoms in self.deliberation.focus.items():
            terms = [term for atom in atoms or () for term in (atom, complement(atom))]
            keys = [("region", number)] if atoms is None else [("open", term) for term in terms]
            goals = [goal for key in keys for goal in self.goals.group(key) if goal.state is GoalState.CANDIDATE]
            found += sorted((goal for goal in goals if goal.region == number), key=lambda goal: goal.id)
        return found

    def _is_owed(self, goal: GoalRow) -> bool:
        return self.state.instances.has(("owed", bare(goal.term)))

    def _outranked(self, conflict: Conflict, characters: list[str] | None) -> None:
        wanted = f"{conflict.loser.attitude.word} {self.words(conflict.wanted)}"
        sentence = f"Does not pursue its {wanted}, because {self._lost(conflict)}."
        if characters and characters != ["realistic"]:
            sentence += f" It would win under the character {listing(characters, 'or')}."
        winners = [rule.text for rule in conflict.winners]
        self.state.note(
            "outranked", sentence, conflict.wanted, conflict=conflict.type, lost_to=winners, wins_under=characters
        )

    def _unraised(self, goal: GoalRow) -> str:
        """Why a motive's goal is in no chosen extension, though nothing there contradicts it."""
        needed = [term for term in self.deliberation.grounds.get(goal.id, ()) if term in self.deliberation.aside]
        return (
            f"it is wanted only with {self.words(needed[0])}, which waits"
            if needed
            else "an equally good motive was chosen"
        )

    def _lost(self, conflict: Conflict) -> str:
        character, loser = self.state.character, conflict.loser.attitude
        higher = [
            rule.attitude for rule in conflict.winners if not rule.is_belief and character.above(rule.attitude, loser)
        ]
        return conflict.told(self.words) + (
            f". Its character ({character}) puts {higher[0].word}s above {loser.word}s" if higher else ""
        )

    def _wait(self, goal: GoalRow, obstacle: Obstacle) -> None:
        """A task whose ways have all failed has failed. Any other goal with no way lies dormant."""
        deliberation, term = self.deliberation, bare(goal.term)
        prospect, reason = deliberation.prospects.of(goal), obstacle.text
        obstacles = (*obstacle.terms, *rules(*prospect.passed_over))
        obstacles += (SPARE,) * (is_spare := term in deliberation.alternatives.spare)
        if prospect.exhausted and goal.origin == "task":
            sentence = f"Every way to {self.words.named('the task', term)} has failed."
            self.lifecycle.close(goal, GoalState.FAILED, sentence, "error")
            return
        if prospect.exhausted:
            sentence = f"Every way to {self.words(term)} has failed. It waits for the world to change."
            self.state.note("error", sentence, goal)
        elif reason != goal.waiting and (self.state.is_fork or not _lacks_the_same(goal, obstacles)):
            lost = [dilemma for dilemma, _, loser in deliberation.dilemmas.decided if loser.goal == goal.id]
            names = [b.instance.name for dilemma in lost for member in dilemma.members for b in member.norms]
            names += [binding.instance.name for binding in deliberation.duties.get(term, ())]
            details = lost[0].to_dict() if lost else {}
            sentence = waiting_sentence(self.words, term, reason)
            self.state.note("waiting", sentence, goal, *names, **details)
            self.lifecycle.report(goal.delegator, term, "waiting", sentence)
        self.goals.update(
            goal.id, quietly=True, waiting=reason, obstacles=obstacles, dormant=is_spare or bool(prospect.obstacle)
        )
        deliberation.watch(goal, timed=True)
