"""Putting questions to the user, withdrawing them, and taking the answers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.execution.intentions import Intention
from conation.logic.errors import ConationError
from conation.logic.spelling import spell
from conation.logic.terms import Atom, Term, parts
from conation.logic.values import to_term
from conation.state.deeds import Objection
from conation.state.log import DELIBERATION
from conation.state.questions import Lesson, Option, Question

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle
    from conation.commitment.learning import Taste


class Questions:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.table = cycle.state.questions
        self._guesses: list[tuple[Question, Option, float]] = []

    def _ask(self, question: Question, *subjects: Term) -> int:
        question = self.table.put(replace(question, id=self.table.next_id()))
        goals = [self.cycle.state.goals[id].term for id in question.goals]
        self.cycle.note("asked", f"Asks: {question.text}", *goals, *subjects, question=question.id)
        return question.id

    def confirm(self, it: Intention, objection: Objection) -> int:
        text = f"Go ahead with {objection.deed}? I ask because of advice {objection.name}."
        options = (Option("yes", f"go ahead with {objection.deed}"), Option("no", "do not; the step fails"))
        return self._ask(Question(0, text, options, "confirmation", it.id), objection.deed, objection.name)

    def request(self, it: Intention, text: str, options: tuple[Option, ...] = (), *subjects: Term) -> int:
        """Ask about an action in doubt; or with no options, for a value."""
        return self._ask(Question(0, text, options, "doubt" if options else "value", it.id), *subjects)

    def withdraw(self, id: int) -> None:
        if id in self.table.rows:
            text = f"Withdraws a question that events have overtaken: {self.table.delete(id).text}"
            self.cycle.note("withdrawn", text, question=id)

    def keep_only(self, needed: Sequence[Question]) -> None:
        """Leave open the questions that deliberation still has, and no others of its own."""
        goals, wanted = self.cycle.state.goals, {question.about: question for question in needed}
        standing = {q.about: q for q in self.table.group("deliberated")}
        for about, question in standing.items():
            if about not in wanted and not (question.goals and all(goals[id].rest for id in question.goals)):
                self.withdraw(question.id)
        for about, question in wanted.items():
            if about not in standing and not self._guessed(question):
                self._ask(question)

    @property
    def taste(self) -> Taste:
        from conation.commitment.learning import Taste

        lessons = self.cycle.state.lessons
        taste: Taste = lessons.notes.get(Taste) or lessons.notes.setdefault(Taste, Taste(list(lessons)))
        return taste

    def _guessed(self, question: Question) -> bool:
        """Whether what has been learnt gives the answer. It takes effect in `answer_alone`."""
        is_learnt = self.cycle.program.autonomy == "learning" and question.topic
        if not is_learnt or (guess := self.taste.guess(question)) is None:
            return False
        self._guesses.append((question, question.options[guess[0]], guess[1]))
        return True

    def answer_alone(self) -> None:
        while self._guesses:
            question, option, sure = self._guesses.pop(0)
            terms = [self.cycle.state.goals[id].term for id in question.goals]
            count = len(self.cycle.state.lessons.rows)
            sentence = f"Does not ask: {question.text} From the {count} answers that it has learnt from, it is "
            sentence += f"{min(sure, 0.99):.0%} sure that you would {option.text}."
            self.cycle.note("learnt", sentence, *terms, confidence=sure, answer=option.id)
            self._take(replace(question, id=self.table.next_id()), option)

    def unlearn(self) -> None:
        for lesson in (lessons := self.cycle.state.lessons):
            lessons.delete(lesson.id)
        self.cycle.note("learnt", "Forgets what it has learnt from the user's answers.")

    def answered(self) -> list[Question]:
        """The answers that still hold: those whose goals are all open."""
        goals = self.cycle.state.goals
        for question in self.table.group("answered"):
            if not all(goals[id].is_open for id in question.goals):
                self.table.delete(question.id)
        return self.table.group("answered")

    def use_up(self, moves: Collection[Term]) -> None:
        """An approval covers a move once."""
        for question in self.table.group("answered"):
            if question.answer and any(move in moves for move in question.answer.approves):
                if question.kind == "choice":
                    self.table.delete(question.id)
                elif question.kind == "trade-off":
                    self.table.update(question.id, answer=replace(question.answer, approves=()))

    def answer(self, id: int, given: object) -> None:
        question = self.table.rows.get(id)
        if question is None or question.answer is not None:
            raise ConationError(f"question {id} is not open; it has been answered or withdrawn, or was never asked")
        if question.kind == "value":
            value = to_term(given)
            self.cycle.note("answered", f"The user answers: {spell(value)}.", question=id)
            return self._reply(question, value)
        option = next((option for option in question.options if option.id == str(given)), None)
        if option is None:
            choices = ", ".join(option.id for option in question.options)
            raise ConationError(f"question {id} has no option `{given}`; it has {choices}")
        terms = [self.cycle.state.goals[goal].term for goal in question.goals]
        self.cycle.note("answered", f"The user answers: {option.text}.", *terms, question=id)
        if question.kind in ("confirmation", "doubt"):
            return self._reply(question, Atom(option.id))
        if self.cycle.program.autonomy == "learning" and question.topic:
            self._learn(question, option)
        return self._take(question, option)

    def _reply(self, question: Question, value: Term) -> None:
        """Hand an answer to the intention that waits for it."""
        self.table.delete(question.id)
        self.cycle.mind.events.append(("answer", ("", (question.about, value), ()), ""))

    def _learn(self, question: Question, option: Option) -> None:
        from conation.commitment.learning import MAX_LESSONS

        lessons, rejected = (
            self.cycle.state.lessons,
            [other.traits for other in question.options if other is not option],
        )
        lessons.put(Lesson(lessons.next_id(), question.topic, option.traits, tuple(rejected)))
        if len(lessons.rows) > MAX_LESSONS:
            lessons.delete(next(iter(lessons.rows)))

    def _take(self, question: Question, option: Option) -> None:
        """Let an answer count in deliberation."""
        self.table.put(replace(question, answer=option))
        self.cycle.state.log.touch(DELIBERATION)
        goals = [self.cycle.state.goals[id] for id in question.goals]
        self.cycle.goals.rouse(goals)
        refused = {parts(move)[1][0] for move in option.refuses if parts(move)[0] == "adopt"}
        for goal in goals:
            if goal.doubt and goal.id in refused:
                self.cycle.goals.decline(goal)
