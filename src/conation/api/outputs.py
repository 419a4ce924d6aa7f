"""The methods of `Agent` that show its state."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from conation.actions.action import Action
from conation.api.door import Door
from conation.api.views import (
    Advised,
    Booking,
    Call,
    Goal,
    Learnt,
    Movement,
    NormInstance,
    Pursuit,
    Remark,
    Resource,
    Schedule,
    call_of,
    movement_of,
    pursuit,
    schedule_of,
)
from conation.goals import budgets
from conation.goals.calendars import own_events
from conation.language.character import Character
from conation.language.program import Program
from conation.language.quantities import local, plain
from conation.logic.errors import ConationError
from conation.logic.terms import Term, Var
from conation.logic.values import to_python
from conation.policy.linking import lints
from conation.policy.rules import one_line
from conation.runtime.runtime import Runtime
from conation.runtime.texts import parsed, read
from conation.scheduling.handle import Handle
from conation.state.bookings import FOREVER
from conation.state.calls import Call as CallRow
from conation.state.chronicle import Chronicle, L
from conation.state.journal import Entry
from conation.state.ledger import Stock
from conation.state.questions import Question
from conation.state.state import State
from conation.state.table import Row

if TYPE_CHECKING:
    from conation.norms.recognition import Proposal

T = TypeVar("T")


class Outputs(Door):
    __slots__ = ()

    def _read(self, work: Callable[[State], T]) -> T:
        return self._look(lambda runtime: work(runtime.state))

    def _views(self, view: Callable[[Handle, int], T], rows: Callable[[State], Iterable[Row]]) -> list[T]:
        handle = self._current()
        return handle.look(lambda runtime: [view(handle, row.id) for row in rows(runtime.state)])

    @property
    def actions(self) -> list[Action]:
        """The registered actions, each with `.name`, `.description`, `.schema`, `.read_only` and `.idempotent`."""
        return list(self._current().runtime.state.actions.values())

    @property
    def program(self) -> Program:
        """The program that it runs."""
        return self._current().runtime.state.program

    @property
    def now(self) -> datetime:
        """The time on its clock."""
        state = self._current().runtime.state
        return local(state.now(), state.zone)

    def query(self, query: str, /, **values: object) -> list[dict[str, Any]]:
        """Each solution of a condition, as a dict from the names of its variables to their values."""
        term, given = read(query, values)
        found = self._look(lambda runtime: runtime.interpreter.scope.view().solutions(term, given))
        wanted = [var for var in parsed(query)[1].values() if var not in given]
        return [{var.name: to_python(one[var]) for var in wanted if type(one[var]) is not Var} for one in found]

    def believes(self, query: str, /, **values: object) -> bool:
        """Whether a condition has a solution."""
        term, given = read(query, values)
        return bool(self._look(lambda runtime: runtime.interpreter.scope.view().holds(term, given)))

    @property
    def proposals(self) -> list[Proposal]:
        """The norms that would explain the sanctions that it has witnessed. None binds until it is accepted."""
        from conation.runtime.witness import proposals

        return self._read(proposals)

    def export_calendar(self, name: str, /) -> str:
        """A calendar's bookings, without its busy times, as the text of an `.ics` file. Needs the `calendar` extra."""
        from conation.goals import ics

        return self._read(lambda state: ics.exported(own_events(state, name), state.name, state.now()))

    @property
    def bookings(self) -> list[Booking]:
        """What the calendars hold, the earliest first."""
        rows, zone = self._read(lambda state: (list(state.ledger.bookings), state.zone))
        return [
            Booking(slot.calendar, local(slot.start, zone), local(slot.end, zone), row.what, row.is_own)
            for row in sorted(rows, key=lambda row: row.slot.start)
            if (slot := row.slot).end < FOREVER
        ]

    def review(self) -> list[Remark]:
        """The program's traps, and the norms that can conflict, each with an example. Nothing is run."""
        return self._look(_remarks)

    @property
    def goals(self) -> list[Goal]:
        """Every goal that has been a candidate, oldest first."""
        return self._views(Goal, lambda state: state.goals.every())

    @property
    def open_goals(self) -> list[Goal]:
        """The goals that have not ended, oldest first."""
        return self._views(Goal, lambda state: state.goals.group("open"))

    def ended_goals(self, last: int | None = None) -> list[Goal]:
        """The last so many goals that have ended, oldest first."""
        return self._views(Goal, lambda state: _last(state.goals, last, lambda goal: not goal.is_open))

    @property
    def resources(self) -> list[Resource]:
        """How much there is of each resource that has an amount, and how much of it is reserved."""
        return self._read(lambda state: [_resource(state, stock) for stock in state.ledger.amounts])

    def statement(self, resource: str, /, last: int | None = None) -> list[Movement]:
        """The last so many changes in a resource, oldest first, each with `.time`, `.change`, `.balance`, `.cause`."""

        def found(state: State) -> list[Movement]:
            rows = islice(state.postings.ever(state.ledger.stock(resource).name), _checked(last))
            return [movement_of(state, row) for row in sorted(rows, key=lambda row: row.id)]

        return self._read(found)

    def in_words(self, subject: str | Term, /) -> str:
        """A goal, an action, a belief or a name as prose has it. A string is read as AgentSpeak."""
        return self._read(lambda state: state.words(parsed(subject)[0] if type(subject) is str else subject))

    @property
    def schedules(self) -> list[Schedule]:
        """The tasks that come round again, each with `.term`, `.timing` and `.next`."""
        return self._look(lambda runtime: [schedule_of(runtime, row) for row in runtime.state.schedules])

    @property
    def norms(self) -> list[NormInstance]:
        """Every instance of a norm, oldest first."""
        return self._views(NormInstance, lambda state: state.instances.every())

    @property
    def active_norms(self) -> list[NormInstance]:
        """The instances that bind it now, oldest first."""
        return self._views(NormInstance, lambda state: [one for one in state.instances if one.state == "active"])

    def ended_norms(self, last: int | None = None) -> list[NormInstance]:
        """The last so many instances that have ended, oldest first."""
        return self._views(NormInstance, lambda state: _last(state.instances, last, lambda one: one.state != "active"))

    def calls(self, last: int | None = None) -> list[Call]:
        """The last so many calls on record, oldest first. With no store, an ended one is kept only for a rule."""
        return self._read(lambda state: [call_of(state, row) for row in _last(state.calls, last, _is_on_record)])

    @property
    def advice(self) -> list[Advised]:
        """The advice in force, and the strategies and autonomy that `advise` gave, each with `.name` and `.text`."""
        rows = self._read(
            lambda state: [one.advice for one in state.advice] + [one.statement for one in state.directions]
        )
        return [Advised(one.name, one_line(one)) for one in rows]

    @property
    def motives(self) -> list[str]:
        """The statements of its motives and `belief` rules, with those that were added as it ran."""
        return self._read(lambda state: [motive.text.strip() for motive in state.motives])

    @property
    def character(self) -> Character:
        """What settles its conflicts now."""
        return self._read(lambda state: state.character)

    def beliefs(self, limit: int | None = None, containing: str = "") -> list[Term]:
        """The facts, with their annotations; or those whose predicate has some text in its name."""
        return self._look(lambda runtime: list(islice(runtime.interpreter.scope.facts(containing), limit)))

    def intentions(self, limit: int | None = None) -> list[Pursuit]:
        """What it is in the middle of, each with `.goals`, `.place` and `.waiting`."""
        return self._look(lambda runtime: list(map(pursuit, islice(runtime.interpreter.intentions.values(), limit))))

    @property
    def questions(self) -> list[Question]:
        """The questions that wait for an answer."""
        return self._read(lambda state: state.questions.group("open"))

    @property
    def journal(self) -> list[Entry]:
        """Every decision with its reason, oldest first."""
        return self._read(lambda state: list(state.journal.every()))

    def entries(self, last: int | None = None, containing: str = "") -> list[Entry]:
        """The last so many of the journal's entries, or of those with some text in them, oldest first."""
        text = containing.lower()
        return self._read(lambda state: _last(state.journal, last, lambda entry: text in entry.text.lower()))

    @property
    def learnt(self) -> Learnt:
        """What `autonomy learning` has made of the answers so far."""
        return self._look(lambda runtime: Learnt(len(runtime.state.lessons.rows), runtime.choices.taste.likings()))


def _checked(count: int | None) -> int | None:
    if count is not None and not (isinstance(count, int) and count >= 0):
        raise ConationError(f"`last` must be a whole number from 0 up, not {count!r}")
    return count


def _last(table: Chronicle[L], count: int | None, is_meant: Callable[[L], bool] | None = None) -> list[L]:
    return list(islice(filter(is_meant, table.every(backwards=True)), _checked(count)))[::-1]


def _is_on_record(call: CallRow) -> bool:
    return not call.is_forgotten


def _resource(state: State, stock: Stock) -> Resource:
    renews = None if (due := budgets.renewal(state, stock)) is None else local(due, state.zone)
    return Resource(stock.name, plain(stock.amount), plain(stock.reserved), plain(stock.free), renews)


def _remarks(runtime: Runtime) -> list[Remark]:
    from conation.norms.conflicts import clashes

    state, view = runtime.state, runtime.interpreter.scope.view(strict=True)
    conflicts = clashes(list(state.norms), state.library, view)
    found = [Remark("warning", str(place), message) for place, message in lints(state)]
    return found + [Remark("conflict", str(clash.duty.place), str(clash)) for clash in conflicts]
