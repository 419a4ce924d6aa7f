"""Putting questions to the user, withdrawing them, and taking the answers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.execution.intentions import Intention
from conation.logic.errors import ConationError
from conation.logic.terms import FALSE, TRUE, Term, parts
from conation.state.deeds import Objection
from conation.state.log import DELIBERATION
from conation.state.questions import Option, Question

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class Questions:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.table = cycle.state.questions

    def _ask(self, question: Question, *subjects: Term) -> int:
        question = self.table.put(replace(question, id=self.table.next_id()))
        goals = [self.cycle.state.goals[id].term for id in question.goals]
        self.cycle.note("asked", f"Asks: {question.text}", *goals, *subjects, question=question.id)
        return question.id

    def confirm(self, it: Intention, objection: Objection) -> int:
        text = f"Go ahead with {objection.deed}? I ask because of advice {objection.name}."
        options = (Option("yes", f"go ahead with {objection.deed}"), Option("no", "do not; the step fails"))
        return self._ask(Question(0, text, options, "confirmation", it.id), objection.deed, objection.name)

    def withdraw(self, id: int) -> None:
        if id in self.table.rows:
            text = f"Withdraws a question that events have overtaken: {self.table.delete(id).text}"
            self.cycle.note("withdrawn", text, question=id)

    def keep_only(self, needed: Sequence[Question]) -> None:
        """Leave open the questions that deliberation still has, and no others of its own."""
        standing = {q.about: q for q in self.table.group("open") if q.kind != "confirmation"}
        wanted = {question.about: question for question in needed}
        for about, question in standing.items():
            if about not in wanted:
                self.withdraw(question.id)
        for about, question in wanted.items():
            if about not in standing:
                self._ask(question)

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
            if question.kind == "choice" and question.answer and any(m in moves for m in question.answer.approves):
                self.table.delete(question.id)

    def answer(self, id: int, option_id: str) -> None:
        question = self.table.rows.get(id)
        if question is None or question.answer is not None:
            raise ConationError(f"question {id} is not open; it has been answered or withdrawn, or was never asked")
        option = next((option for option in question.options if option.id == option_id), None)
        if option is None:
            choices = ", ".join(option.id for option in question.options)
            raise ConationError(f"question {id} has no option `{option_id}`; it has {choices}")
        goals = [self.cycle.state.goals[goal] for goal in question.goals]
        self.cycle.note("answered", f"The user answers: {option.text}.", *(g.term for g in goals), question=id)
        if question.kind == "confirmation":
            self.table.delete(id)
            self.cycle.mind.events.append(
                ("answer", ("", (question.about, TRUE if option_id == "yes" else FALSE), ()), "")
            )
            return
        self.table.update(id, answer=option)
        self.cycle.state.log.touch(DELIBERATION)
        refused = {parts(move)[1][0] for move in option.refuses if parts(move)[0] == "adopt"}
        for goal in goals:
            if goal.doubt and goal.id in refused:
                self.cycle.goals.decline(goal)
