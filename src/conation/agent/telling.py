"""The methods of `Agent` that give it an input."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime
from os import PathLike

from conation.agent import diary, tasks
from conation.agent.front import Front
from conation.agent.inputs import parsed, read
from conation.agent.views import Goal
from conation.execution.messages import from_source
from conation.language.quantities import amount
from conation.language.syntax import Advice, Norm, Plan
from conation.logic.errors import ConationError, suggestion
from conation.logic.terms import (
    SELF,
    TRUE,
    Struct,
    bare,
    bound,
    instantiate,
    is_ground,
    literal,
    parts,
    resolve,
    sourced,
)
from conation.logic.unification import match
from conation.logic.values import to_term
from conation.state.goals import GoalRow
from conation.state.log import DELIBERATION


class Telling(Front):
    __slots__ = ()

    def tell(self, belief: str | Struct, /, **values: object) -> None:
        """Add a belief. Its source is `self` unless it names another."""
        name, args, annots = parts(term := self._term(belief, values))
        if not is_ground(term):
            raise ConationError(f"cannot tell {term}: give each variable a value, or write it as a small-lettered name")
        with self._input() as cycle:
            cycle.believe((name, args, sourced(annots)))

    def untell(self, belief: str | Struct, /, **values: object) -> None:
        """Remove every belief that matches, from whatever source unless one is named."""
        with self._input() as cycle:
            cycle.forget(self._term(belief, values))

    def achieve(self, goal: str | Struct, /, **values: object) -> None:
        """Start a plain goal, as `!goal` does. It is not deliberated on, but it does pass the gate."""
        name, args, annots = parts(self._term(goal, values))
        with self._input() as cycle:
            cycle.mind.post("+!", (name, args, sourced(annots)))

    def delegate(
        self,
        goal: str | Struct,
        /,
        *,
        priority: float = 0,
        value: float = 1,
        by: str | date | None = None,
        fading: bool = False,
        commitment: float = 0,
        when: str | None = None,
        until: str | None = None,
        repeat: bool = False,
        key: str | None = None,
        source: str | None = None,
        **values: object,
    ) -> Goal:
        """Give the agent a task, as a `task` statement does. The same `key` gives the same goal.

        With a `source`, the task is that one's and not the user's, whatever source its text may claim.
        """
        clauses = {"priority": priority, "value": value, "commitment": commitment, "by": by}
        given = {word: to_term(figure) for word, figure in clauses.items() if figure is not None}
        given |= {word: TRUE for word, wanted in (("fading", fading), ("repeat", repeat)) if wanted}
        conditions = {word: text for word, text in (("when", when), ("until", until)) if text is not None}
        for word, text in conditions.items():
            term, bindings = read(text, {name: v for name, v in values.items() if name in parsed(text)[1]})
            given[word] = resolve(instantiate(term, bound(bindings)))
        used = {name for text in conditions.values() for name in parsed(text)[1]}
        own = {name: v for name, v in values.items() if name not in used or name in parsed(str(goal))[1]}
        with self._input() as cycle:
            term = self._term(goal, own)
            term = term if source is None else literal(*from_source(term, source))
            return Goal(cycle, tasks.delegate(cycle, term, given, key).id)

    def _open_goal(self, goal: Goal | str, values: dict[str, object]) -> GoalRow:
        goals = self._cycle.state.goals
        if isinstance(goal, Goal):
            if goal != Goal(self._cycle, goal.id) and not (self._cycle.is_imagined and goal.id in goals.rows):
                raise ConationError(f"{goal.term} is another agent's goal")
            return goals[goal.id]
        pattern = self._term(goal, values)
        for row in reversed(list(goals)):
            if row.is_open and match(pattern, row.term) is not None:
                return row
        hint = suggestion(str(pattern), [str(bare(row.term)) for row in goals if row.is_open])
        raise ConationError(f"there is no open goal {pattern}{hint}")

    def cancel(self, goal: Goal | str, /, **values: object) -> None:
        """End a goal. What it reserved comes back, less any penalty. If it was achieved, what it booked is freed."""
        with self._input() as cycle:
            term = goal.term if isinstance(goal, Goal) else self._term(goal, values)
            if not diary.free(cycle, term):
                cycle.goals.cancel(self._open_goal(goal, values))

    def suspend(self, goal: Goal | str, /, **values: object) -> None:
        """Stop working on a goal until it is resumed. It keeps what it has reserved."""
        with self._input() as cycle:
            cycle.goals.suspend(self._open_goal(goal, values))

    def resume(self, goal: Goal | str, /, **values: object) -> None:
        """Take up a suspended goal again."""
        with self._input() as cycle:
            cycle.goals.resume(self._open_goal(goal, values))

    def advise(self, text: str, /, **values: object) -> None:
        """Give `advice` statements. One replaces any of the same name."""
        with self._input() as cycle:
            cycle.guidance.give(cycle.program.read(Advice, text, values), SELF)

    def enact(self, text: str, /, **values: object) -> None:
        """Bring `norm` statements into force. One replaces any of the same name."""
        with self._input() as cycle:
            cycle.duties.enact(cycle.program.read(Norm, text, values), SELF)

    def repeal(self, name: str) -> None:
        """Withdraw a norm, or else a piece of advice."""
        with self._input() as cycle:
            if cycle.state.norms.has(Struct("named", (name,))) or not cycle.guidance.withdraw(name):
                cycle.duties.repeal(name, SELF)

    def witness(self, deeds: Iterable[str], circumstances: Iterable[str] = (), *, sanctioned: bool) -> None:
        """Show it what someone did, in which circumstances, and whether a sanction followed."""
        from conation.agent.witness import observe

        with self._input() as cycle:
            texts = ([some] if isinstance(some, str) else some for some in (deeds, circumstances))
            done, facts = (tuple([self._term(text, {}) for text in some]) for some in texts)
            observe(cycle, done, facts, bool(sanctioned))

    def accept(self, name: str, /) -> None:
        """Bring a proposed norm into force."""
        from conation.agent.witness import accept

        with self._input() as cycle:
            accept(cycle, name)

    def add_plan(self, text: str, /, **values: object) -> None:
        """Add plans, after those that the agent has."""
        with self._input() as cycle:
            for plan in cycle.program.read(Plan, text, values):
                cycle.mind.add_plan(plan)

    def set_resource(self, name: str, quantity: float, /) -> None:
        """Say how much of a resource there is, counting what is reserved."""
        with self._input() as cycle:
            ledger = cycle.state.ledger
            ledger.stocks.update(ledger.stock(name).id, amount=amount(to_term(quantity), "an amount"))
            cycle.state.log.touch(DELIBERATION)

    def set_busy(
        self, name: str, times: Iterable[tuple[datetime | str | float, datetime | str | float, str]], /
    ) -> None:
        """Replace a calendar's busy times. Each is a start, an end and a title."""
        with self._input() as cycle:
            diary.set_busy(cycle, name, to_term(list(times) if not isinstance(times, Struct) else times))

    def load_calendar(self, name: str, /, *paths: str | PathLike[str]) -> None:
        """Replace a calendar's busy times with those of some `.ics` files. Needs the `calendar` extra."""
        with self._look() as cycle:
            times = diary.read(cycle, name, paths)
        self.set_busy(name, times)

    def answer(self, id: int, option_id: object) -> None:
        """Answer an open question with one of its options; or, if it comes from `.ask`, with any value."""
        with self._input() as cycle:
            if not (cycle.busy or cycle.is_imagined or cycle.as_of):
                cycle.settle()
            cycle.questions.answer(int(id) if str(id).isdecimal() else id, option_id)

    def unlearn(self) -> None:
        """Forget all that has been learnt from answers."""
        with self._input() as cycle:
            cycle.questions.unlearn()
