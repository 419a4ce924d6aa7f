"""Finding the dilemmas of one deliberation, and acting on how each comes out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from conation.commitment.decision import Situation, feasible
from conation.commitment.problem import Candidate
from conation.deliberation.motives import Outlook
from conation.deliberation.prospects import Prospects
from conation.language.prose import listing
from conation.language.syntax import Attitude
from conation.logic.scope import View
from conation.logic.terms import Struct, Term, bare
from conation.motives.expectation import Expectations
from conation.norms.binding import Binding
from conation.norms.dilemmas import Dilemma, Member, Option, Scales, minimal_conflict
from conation.norms.worse import WorseOrder
from conation.state import questions
from conation.state.goals import GoalRow, GoalState, Way
from conation.state.questions import Question
from conation.state.state import State


class Weighing(Protocol):
    """What dilemmas need from the deliberation that they arise in."""

    view: View
    prospects: Prospects
    expectations: Expectations
    outlooks: list[Outlook]
    duties: dict[Term, list[Binding]]
    aside: dict[Term, str]
    answers: list[Question]
    questions: list[Question]

    def obliged(self) -> list[GoalRow]: ...
    def pursued(self, outlooks: Sequence[Outlook]) -> list[GoalRow]: ...
    def situation(self, candidates: Sequence[Candidate]) -> Situation: ...


class Dilemmas:
    def __init__(self, state: State, deliberation: Weighing) -> None:
        self.state, self.deliberation = state, deliberation
        self.licensed: dict[int, dict[int, tuple[Dilemma, str]]] = {}
        """For each goal, the prohibitions that its way may break, each with the dilemma and how it ended."""
        self.verdicts: dict[int, str] = {}
        """Why a goal may not break a prohibition."""
        self.decided: list[tuple[Dilemma, str, Member]] = []
        """The dilemmas that went against a goal."""
        self._left: set[int] = set()
        """The goals whose fate is left to commitment."""
        self._goals: dict[int, GoalRow] = {}
        self._prohibitions: dict[int, Binding] = {}

    @property
    def is_empty(self) -> bool:
        """Whether no dilemma was found."""
        return not (self.licensed or self.decided or self._left)

    def settle(self) -> bool:
        """Weigh the dilemmas one by one. Says whether a goal was set aside, which changes the motives."""
        if not self.state.norms.rows:
            return False
        while len(members := self._members()) > 1 and (conflict := minimal_conflict(members, self._feasible)):
            if len(conflict) == 1 or not any(member.norms for member in conflict):
                self._left.add(conflict[-1].goal or 0)
            elif self._resolve(self._scales().weigh(conflict)):
                return True
        return False

    def _members(self) -> list[Member]:
        """The breakable prohibitions in play, then the goals that may be at odds with a norm, strongest first."""
        deliberation, state, prospects = self.deliberation, self.state, self.deliberation.prospects
        obliged = [
            g for g in deliberation.obliged() if g.state != "suspended" and bare(g.term) not in deliberation.aside
        ]
        self._goals = {goal.id: goal for goal in deliberation.pursued(deliberation.outlooks) + obliged}
        goals, breaches = [], set[int]()
        for goal in self._goals.values():
            if goal.id in self._left or goal.origin == "initiative" or bare(goal.term) in deliberation.aside:
                continue
            breaking = [way.dilemmas for way in prospects.of(goal).ways] if goal.state is GoalState.CANDIDATE else []
            breaches.update(*breaking)
            if bare(goal.term) in deliberation.duties or any(breaking) or (self.state.program.worse and obliged):
                goals.append(goal)
        self._prohibitions = {
            id: Binding(state.norms[state.instances[id].enacted], state.instances[id]) for id in sorted(breaches)
        }
        members = [
            Member(b.instance.content, None, (b,), frozenset({Attitude.OBLIGATION}), state.words)
            for b in self._prohibitions.values()
        ]
        goals.sort(key=lambda g: (g.duty > 0, prospects.level(g.attitude, g.priority), g.value, -g.id), reverse=True)
        for goal in goals:
            attitudes = frozenset({goal.attitude, *[Attitude.INTENTION] * (goal.way is not None)})
            duties = tuple(deliberation.duties.get(bare(goal.term), ()))
            members.append(Member(bare(goal.term), goal.id, duties, attitudes, state.words))
        return members

    def _feasible(self, members: Sequence[Member]) -> Mapping[int, Way] | None:
        """Commitment's test. A prohibition that is not among the members may be broken."""
        deliberation = self.deliberation
        required = {member.goal for member in members if member.goal}
        kept = {member.norms[0].instance.id for member in members if member.goal is None}
        restraints = self.state.restraints.has
        candidates = [
            deliberation.prospects.candidate(
                goal, self._prohibitions.keys() - kept | self.licensed.get(id, {}).keys(), restraints
            )
            for id, goal in self._goals.items()
            if id in required or goal.way is not None or goal.origin == "initiative"
        ]
        return feasible(candidates, required, deliberation.situation(candidates))

    def _scales(self) -> Scales:
        deliberation = self.deliberation
        order = WorseOrder(self.state.program.worse, deliberation.view.view(strict=True))
        derived, above = deliberation.expectations.derived, self.state.character.above
        return Scales(self._feasible, derived, order, above, self._prohibitions, deliberation.view)

    def _resolve(self, dilemma: Dilemma) -> bool:
        best = dilemma.best
        if goals := [option.given_up for option in best if not option.given_up.norms]:
            tie = "" if len(goals) == len(best) else "Nothing decides between them, so the norm stands"
            return self._give_up_goal(dilemma, goals[-1], tie)
        if len(best) == 1:
            return self._give_up(dilemma, best[0].given_up, "")
        about = Struct("dilemma", tuple([member.key for member in dilemma.members]))
        for question in self.deliberation.answers:
            if question.about == about and question.answer:
                loser = next(member for member in dilemma.members if member.key in question.answer.refuses)
                return self._give_up(dilemma, loser, "The user chose")
        duties = [option.given_up for option in best if option.given_up.goal]
        if self.state.autonomy == "full":
            losers = duties or [member for member in dilemma.members if member.goal]
            losers = [member for member in losers if self._goals[member.goal or 0].way is None] or losers
            return self._give_up(
                dilemma, losers[int(self.state.random() * len(losers))], "Nothing decides between them"
            )
        self.deliberation.questions.append(self._question(dilemma, about))
        held = duties if len(duties) == len(best) else [member for member in dilemma.members if member.goal]
        for member in held:
            if self._goals[member.goal or 0].way is None:
                self.deliberation.aside[member.content] = "it needs your answer first"
            self._left.add(member.goal or 0)
        return True

    def _give_up_goal(self, dilemma: Dilemma, loser: Member, how: str) -> bool:
        """Unless consequences protect a duty, commitment's own order settles which goals fit beside it."""
        if dilemma.by_consequences and all(member.goal for member in dilemma.members):
            return self._give_up(dilemma, loser, how)
        self._left.add(loser.goal or 0)
        if not all(member.goal for member in dilemma.members):
            self.verdicts[loser.goal or 0] = told(dilemma, how)
            self.decided.append((dilemma, how, loser))
        return False

    def _give_up(self, dilemma: Dilemma, loser: Member, how: str) -> bool:
        if loser.goal:
            self.deliberation.aside[loser.content] = told(dilemma, how)
            self.decided.append((dilemma, how, loser))
            return True
        for member in dilemma.members:
            if member.goal:
                self.licensed.setdefault(member.goal, {})[loser.norms[0].instance.id] = dilemma, how
        return False

    def _question(self, dilemma: Dilemma, about: Term) -> Question:
        def offered(number: int, option: Option) -> questions.Option:
            loser = option.given_up
            kept = [member for member in dilemma.members if member is not loser]
            text = f"keep {listing(kept)} and break {loser}, which leads to {loser.words.listing(option.consequences)}"
            adopts, drops = tuple([m.content for m in kept if m.goal]), (loser.content,) if loser.goal else ()
            return questions.Option(str(number), text, adopts, drops, refuses=(loser.key,))

        options = tuple([offered(number, option) for number, option in enumerate(dilemma.best, 1)])
        goals = tuple([member.goal for member in dilemma.members if member.goal])
        text = told(dilemma, "Nothing decides between them") + ". Which should I keep?"
        return Question(0, text[0].upper() + text[1:], options, "dilemma", about, goals)


def told(dilemma: Dilemma, how: str) -> str:
    """A dilemma as the rest of a sentence, and more sentences."""
    return f"{dilemma}. {how}" if how else str(dilemma)
