"""Putting questions to the user, withdrawing them, and taking the answers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.actions import kinds
from conation.actions.bulk import clipped
from conation.actions.values import masked
from conation.execution.intentions import Intention
from conation.execution.machine import Machine
from conation.goals.lifecycle import GoalLifecycle
from conation.logic.errors import ConationError
from conation.logic.spelling import spell, text, visible
from conation.logic.terms import Term, bare, parts, resolve
from conation.state.dependencies import DELIBERATION
from conation.state.questions import Lesson, Option, Question
from conation.state.state import State

if TYPE_CHECKING:
    from conation.commitment.learning import Taste

MAX_LESSONS = 200
"""How many answers, the latest, are kept."""


def ask(state: State, question: Question, *subjects: Term) -> int:
    """Open a question, and return its id. Any character in it that could hide or reorder text is made visible."""
    options = tuple([replace(option, text=visible(option.text)) for option in question.options])
    question = replace(question, id=state.questions.next_id(), text=visible(question.text), options=options)
    question = replace(question, purpose=visible(question.purpose))
    state.questions.put(question)
    goals = [state.goals[id].term for id in question.goals]
    state.note("asked", f"Asks: {question.text}", *goals, *subjects, question=question.id)
    if state.library.filed.get("+question_asked/2"):
        state.dependencies.invalidate(("asked", question.id))
    return question.id


def confirm(state: State, what: str, reason: str, about: Term, *subjects: Term, purpose: str = "") -> int:
    """Ask whether to go ahead with a deed."""
    options = (Option("yes", f"go ahead with {clipped(what)}"), Option("no", "do not go ahead"))
    question = Question(
        0, f"Go ahead with {what}? I ask because {reason}.", options, "confirmation", about, purpose=purpose
    )
    return ask(state, question, *subjects)


def purpose(machine: Machine, it: Intention | None) -> str:
    """Return in words the goal that an intention serves, if any."""
    if it is None:
        return ""
    state, trunk = machine.state, machine.trunk_of(it)
    if trunk.goal is not None:
        term = state.goals[trunk.goal].term
    elif (frames := trunk.frames()) and frames[-1].code.plan.event == "+!":
        term = frames[-1].term
    else:
        return ""
    return clipped(state.words(masked(bare(resolve(term)))))


def withdraw(state: State, id: int | None) -> None:
    """Close a question that no longer needs an answer, if it is open."""
    if id is not None and id in state.questions.rows:
        text = f"Withdraws a question that events have overtaken: {state.questions.delete(id).text}"
        state.note("withdrawn", text, question=id)


def take_answer(state: State, id: int, given: Term) -> tuple[Question, Option | Term]:
    """Check an answer and write it in the journal. Return its question, and its option or its value."""
    question = state.questions.rows.get(id)
    if question is None or question.answer is not None:
        raise ConationError(f"question {id} is not open; it has been answered or withdrawn, or was never asked")
    option = next((option for option in question.options if option.id == text(given)), None)
    if option is None and question.kind != "value":
        choices = ", ".join(option.id for option in question.options)
        raise ConationError(f"question {id} has no option `{text(given)}`; it has {choices}")
    given = kinds.read(question.wants, given)
    terms = [state.goals[goal].term for goal in question.goals]
    state.note("answered", f"The user answers: {option.text if option else spell(given)}.", *terms, question=id)
    return question, option or given


class Choices:
    """The questions that deliberation asks, and the answers to them that still hold."""

    def __init__(self, lifecycle: GoalLifecycle) -> None:
        self.lifecycle, self.state = lifecycle, lifecycle.state
        self.table = self.state.questions
        self._guesses: list[tuple[Question, Option, float]] = []

    def keep_only(self, needed: Sequence[Question]) -> None:
        """Leave open the questions that deliberation still has, and no others of its own."""
        goals, wanted = self.state.goals, {question.about: question for question in needed}
        standing = {q.about: q for q in self.table.group("deliberated")}
        for about, question in standing.items():
            if about not in wanted and not (question.goals and all(goals[id].rest for id in question.goals)):
                withdraw(self.state, question.id)
        for about, question in wanted.items():
            if about not in standing and not self._guessed(question):
                ask(self.state, question)

    @property
    def taste(self) -> Taste:
        from conation.commitment.learning import Taste

        lessons = self.state.lessons
        taste: Taste = lessons.notes.get(Taste) or lessons.notes.setdefault(Taste, Taste(list(lessons)))
        return taste

    def _guessed(self, question: Question) -> bool:
        """Whether what has been learnt gives the answer. It takes effect in `answer_alone`."""
        is_learnt = self.state.autonomy == "learning" and question.topic
        if not is_learnt or (guess := self.taste.guess(question)) is None:
            return False
        self._guesses.append((question, question.options[guess[0]], guess[1]))
        return True

    def answer_alone(self) -> None:
        while self._guesses:
            question, option, sure = self._guesses.pop(0)
            terms = [self.state.goals[id].term for id in question.goals]
            count = len(self.state.lessons.rows)
            sentence = f"Does not ask: {question.text} From the {count} answers that it has learnt from, it is "
            sentence += f"{min(sure, 0.99):.0%} sure that you would {option.text}."
            self.state.note("learnt", sentence, *terms, confidence=sure, answer=option.id)
            self._take(replace(question, id=self.table.next_id()), option)

    def unlearn(self) -> None:
        for lesson in (lessons := self.state.lessons):
            lessons.delete(lesson.id)
        self.state.note("learnt", "Forgets what it has learnt from the user's answers.")

    def answered(self) -> list[Question]:
        """The answers that still hold: those whose goals are all open."""
        goals = self.state.goals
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

    def choose(self, question: Question, option: Option) -> None:
        """Take the user's answer to one of deliberation's questions."""
        if self.state.autonomy == "learning" and question.topic:
            self._learn(question, option)
        self._take(question, option)

    def _learn(self, question: Question, option: Option) -> None:
        lessons, rejected = (
            self.state.lessons,
            [other.traits for other in question.options if other is not option],
        )
        lessons.put(Lesson(lessons.next_id(), question.topic, option.traits, tuple(rejected)))
        if len(lessons.rows) > MAX_LESSONS:
            lessons.delete(next(iter(lessons.rows)))

    def _take(self, question: Question, option: Option) -> None:
        """Let an answer count in deliberation."""
        self.table.put(replace(question, answer=option))
        self.state.dependencies.invalidate(DELIBERATION)
        goals = [self.state.goals[id] for id in question.goals]
        self.lifecycle.rouse(goals)
        refused = {parts(move)[1][0] for move in option.refuses if parts(move)[0] == "adopt"}
        for goal in goals:
            if goal.doubt and goal.id in refused:
                self.lifecycle.decline(goal)
