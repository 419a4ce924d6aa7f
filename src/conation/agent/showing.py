"""The methods of `Agent` that show its state."""

from __future__ import annotations

from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from conation.agent.front import Front
from conation.agent.inputs import parsed, read
from conation.agent.readiness import traps
from conation.agent.views import Advised, Booking, Goal, Learnt, NormInstance, Pursuit, Remark, Resource, pursuit
from conation.execution.actions import Action
from conation.language.program import Program
from conation.language.quantities import local, plain
from conation.logic.terms import Term, Var
from conation.logic.values import to_python
from conation.state.bookings import FOREVER
from conation.state.journal import Entry
from conation.state.questions import Question

if TYPE_CHECKING:
    from conation.norms.recognition import Proposal


class Showing(Front):
    __slots__ = ()

    @property
    def actions(self) -> list[Action]:
        """The registered actions, each with `.name`, `.description`, `.schema`, `.read_only` and `.idempotent`."""
        return list(self._cycle.actions.values())

    @property
    def program(self) -> Program:
        """The program that it runs."""
        return self._cycle.program

    @property
    def now(self) -> datetime:
        """The time on its clock."""
        return local(self._cycle.now(), self._cycle.zone)

    def query(self, query: str, /, **values: object) -> list[dict[str, Any]]:
        """Each solution of a condition, as a dict from the names of its variables to their values."""
        term, given = read(query, values)
        with self._look() as cycle:
            found = cycle.mind.scope.view().solutions(term, given)
        wanted = [var for var in parsed(query)[1].values() if var not in given]
        return [{var.name: to_python(one[var]) for var in wanted if type(one[var]) is not Var} for one in found]

    def believes(self, query: str, /, **values: object) -> bool:
        """Whether a condition has a solution."""
        with self._look() as cycle:
            return cycle.mind.scope.view().holds(*read(query, values))

    @property
    def proposals(self) -> list[Proposal]:
        """The norms that would explain the sanctions that it has witnessed. None binds until it is accepted."""
        from conation.agent.witness import proposals

        with self._look() as cycle:
            return proposals(cycle)

    def export_calendar(self, name: str, /) -> str:
        """A calendar's bookings, without its busy times, as the text of an `.ics` file. Needs the `calendar` extra."""
        from conation.agent import ics

        with self._look() as cycle:
            rows = cycle.state.ledger.bookings.group(cycle.state.ledger.stock(name, calendar=True).name)
            return ics.exported([row for row in rows if row.is_own], cycle.name, cycle.now())

    @property
    def bookings(self) -> list[Booking]:
        """What the calendars hold, the earliest first."""
        with self._look() as cycle:
            rows = sorted(cycle.state.ledger.bookings, key=lambda row: row.slot.start)
        return [
            Booking(slot.calendar, local(slot.start, cycle.zone), local(slot.end, cycle.zone), row.what, row.is_own)
            for row in rows
            if (slot := row.slot).end < FOREVER
        ]

    def review(self) -> list[Remark]:
        """The program's traps, and the norms that can conflict, each with an example. Nothing is run."""
        from conation.norms.conflicts import clashes

        state, view = self._cycle.state, self._cycle.mind.scope.view(strict=True)
        found = [Remark("warning", str(place), message) for place, message in traps(self._cycle)]
        return found + [
            Remark("conflict", str(c.duty.place), str(c)) for c in clashes(list(state.norms), state.library, view)
        ]

    @property
    def goals(self) -> list[Goal]:
        """Every goal that has been a candidate, oldest first."""
        with self._look() as cycle:
            return [Goal(cycle, row.id) for row in cycle.state.goals]

    @property
    def resources(self) -> list[Resource]:
        """How much there is of each resource that has an amount, and how much of it is reserved."""
        with self._look() as cycle:
            return [
                Resource(one.name, plain(one.amount), plain(one.reserved), plain(one.free))
                for one in cycle.state.ledger.amounts
            ]

    @property
    def norms(self) -> list[NormInstance]:
        """Every instance of a norm, oldest first."""
        with self._look() as cycle:
            return [NormInstance(cycle, row.id) for row in cycle.state.instances]

    @property
    def advice(self) -> list[Advised]:
        """The advice in force, each with `.name` and `.text`."""
        with self._look() as cycle:
            return [Advised(given.advice.name, " ".join(given.advice.text.split())) for given in cycle.state.advice]

    def beliefs(self, limit: int | None = None, containing: str = "") -> list[Term]:
        """The facts, with their annotations; or those whose predicate has some text in its name."""
        with self._look() as cycle:
            return list(islice(cycle.mind.scope.facts(containing), limit))

    def intentions(self, limit: int | None = None) -> list[Pursuit]:
        """What it is in the middle of, each with `.goals`, `.place` and `.waiting`."""
        with self._look() as cycle:
            return [pursuit(it) for it in islice(cycle.mind.intentions.values(), limit)]

    @property
    def questions(self) -> list[Question]:
        """The questions that wait for an answer."""
        with self._look() as cycle:
            return cycle.state.questions.group("open")

    @property
    def journal(self) -> list[Entry]:
        """Every decision with its reason, oldest first."""
        with self._look() as cycle:
            return list(cycle.state.journal)

    @property
    def learnt(self) -> Learnt:
        """What `autonomy learning` has made of the answers so far."""
        with self._look() as cycle:
            return Learnt(len(cycle.state.lessons.rows), cycle.questions.taste.likings())
