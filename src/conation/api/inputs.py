"""The methods of `Agent` that give it an input. Each builds a command."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from os import PathLike
from typing import Any, overload

from conation.api.door import Door
from conation.api.views import Goal, Schedule, schedule_of
from conation.goals.calendars import own_events
from conation.language.character import Character
from conation.logic.errors import ConationError
from conation.logic.terms import TRUE, Struct, Term
from conation.logic.values import to_term
from conation.runtime import commands
from conation.runtime.commands import OnGoal
from conation.state.goals import GoalRow


def terms_of(values: Mapping[str, object]) -> dict[str, Term]:
    return {name: to_term(value) for name, value in values.items()}


def _in_days(every: object) -> object:
    """Whole days stay days, which a schedule counts on the calendar."""
    return Struct("days", (every.days,)) if isinstance(every, timedelta) and not every % timedelta(1) else every


class Inputs(Door):
    __slots__ = ()

    def tell(self, belief: str | Struct, /, **values: object) -> None:
        """Add a belief. Its source is `self` unless it names another."""
        self._give(commands.Tell(belief, terms_of(values)))

    def untell(self, belief: str | Struct, /, **values: object) -> None:
        """Remove every belief that matches, from whatever source unless one is named."""
        self._give(commands.Untell(belief, terms_of(values)))

    def achieve(self, goal: str | Struct, /, **values: object) -> None:
        """Start a plain goal, as `!goal` does. It is not deliberated on, but it does pass the gate."""
        self._give(commands.Achieve(goal, terms_of(values)))

    @overload
    def delegate(self, goal: str | Struct, /, *, every: str | timedelta, **clauses: Any) -> Schedule: ...
    @overload
    def delegate(self, goal: str | Struct, /, **clauses: Any) -> Goal: ...
    def delegate(
        self,
        goal: str | Struct,
        /,
        *,
        priority: float = 0,
        value: float = 1,
        from_: str | date | None = None,
        by: str | date | None = None,
        within: str | timedelta | None = None,
        fading: bool = False,
        commitment: float = 0,
        when: str | None = None,
        until: str | None = None,
        repeat: bool = False,
        needs: str | Goal | Sequence[str | Goal] = (),
        every: str | timedelta | None = None,
        on: str | int | None = None,
        at: str | time | None = None,
        missed: str | None = None,
        key: str | None = None,
        source: str | None = None,
        **values: object,
    ) -> Goal | Schedule:
        """Give the agent a task, as a `task` statement does; or with `every`, a schedule.

        The same `key` gives the same one. With a `source`, the task is that one's and not the user's, whatever source
        its text may claim.
        """
        needed = [
            str(one.term if isinstance(one, Goal) else one)
            for one in ([needs] if isinstance(needs, str | Goal) else needs)
        ]
        given: dict[str, object] = {
            "priority": priority,
            "value": value,
            "commitment": commitment,
            "when": when,
            "until": until,
        }
        given |= {"from": from_, "by": by, "within": within, "needs": f"[{', '.join(needed)}]" if needed else None}
        given |= {"every": _in_days(every), "on": on, "at": at and str(at), "missed": missed}
        clauses = terms_of({word: one for word, one in given.items() if one is not None})
        clauses |= {word: TRUE for word, wanted in (("fading", fading), ("repeat", repeat)) if wanted}
        row = self._give(commands.Delegate(goal, terms_of(values), clauses, key, source))
        return Goal(self._handle, row.id) if isinstance(row, GoalRow) else self._look(schedule_of, row)

    def _on_goal(self, kind: type[OnGoal], goal: Goal | str, values: Mapping[str, object]) -> None:
        if not isinstance(goal, Goal):
            self._give(kind(goal, terms_of(values)))
        elif goal._is_of(self._current()):  # noqa: SLF001
            self._give(kind(goal.term, goal=goal.id))
        else:
            raise ConationError(f"{goal.term} is another agent's goal")

    def cancel(self, goal: Goal | Schedule | str, /, **values: object) -> None:
        """End a goal. What it reserved comes back, less any penalty. If it was achieved, what it booked is freed.

        A text ends the schedules that it matches, if there are any. If it matches no task, it stops a plain goal.
        """
        if isinstance(goal, Schedule):
            self._give(commands.CancelSchedule(goal.identity))
        else:
            self._on_goal(commands.Cancel, goal, values)

    def suspend(self, goal: Goal | str, /, **values: object) -> None:
        """Stop working on a goal until it is resumed. It keeps what it has reserved."""
        self._on_goal(commands.Suspend, goal, values)

    def resume(self, goal: Goal | str, /, **values: object) -> None:
        """Take up a suspended goal again."""
        self._on_goal(commands.Resume, goal, values)

    def advise(self, text: str, /, **values: object) -> None:
        """Give `advice`, `strategy` or `autonomy` statements. One replaces any of the same name."""
        self._give(commands.Advise(text, terms_of(values)))

    def enact(self, text: str, /, **values: object) -> None:
        """Bring `norm` statements into force. One replaces any of the same name."""
        self._give(commands.Enact(text, terms_of(values)))

    def repeal(self, name: str) -> None:
        """Withdraw a norm or a piece of advice; or a strategy, or with `autonomy` the level, that `advise` gave."""
        self._give(commands.Repeal(name))

    def witness(self, deeds: Iterable[str], circumstances: Iterable[str] = (), *, sanctioned: bool = False) -> None:
        """Show it what someone did, in which circumstances, and whether a sanction followed."""
        done, facts = ((some,) if isinstance(some, str) else tuple(some) for some in (deeds, circumstances))
        self._give(commands.Witness(done, facts, bool(sanctioned)))

    def accept(self, name: str, /) -> None:
        """Bring a proposed norm into force."""
        self._give(commands.Accept(name))

    def add_plan(self, text: str, /, **values: object) -> None:
        """Add plans, after those that the agent has."""
        self._give(commands.AddPlan(text, terms_of(values)))

    def add_motive(self, text: str, /, **values: object) -> None:
        """Add `belief`, `obligation`, `intention` or `desire` statements. One replaces any of the same name."""
        self._give(commands.AddMotive(text, terms_of(values)))

    def remove_motive(self, name: str, /) -> None:
        """Remove a motive by its name or its text, with the open goals that nothing else wants."""
        self._give(commands.RemoveMotive(str(name)))

    def set_character(self, character: str | Character, /) -> None:
        """Have another character settle its conflicts from now on."""
        character = character if isinstance(character, Character) else Character(str(character))
        self._give(commands.SetCharacter(f"{character} {character.style}"))

    def set_resource(self, name: str, quantity: float, /) -> None:
        """Say how much of a resource there is, counting what is reserved."""
        self._give(commands.SetResource(name, to_term(quantity)))

    def set_busy(
        self, name: str, times: Iterable[tuple[datetime | str | float, datetime | str | float, str]], /
    ) -> None:
        """Replace a calendar's busy times. Each is a start, an end and a title."""
        self._give(commands.SetBusy(name, to_term(list(times))))

    def load_calendar(self, name: str, /, *paths: str | PathLike[str]) -> None:
        """Have a calendar's busy times be those of some `.ics` files or URLs. A run reads them again when they change.

        It needs the `calendar` extra.
        """
        from conation.goals import ics, sources

        state, rows = self._look(lambda runtime: (runtime.state, own_events(runtime.state, name)))
        given = tuple(map(sources.absolute, paths))
        times = ics.busy_times({source: sources.read(source) for source in given}, state, rows)
        self._give(commands.SetBusy(name, to_term(times), given))

    def answer(self, id: int, option_id: object) -> None:
        """Answer an open question with one of its options; or, if it comes from `.ask`, with any value."""
        self._give(commands.Answer(int(id) if str(id).isdecimal() else id, to_term(option_id)))

    def unlearn(self) -> None:
        """Forget all that has been learnt from answers."""
        self._give(commands.Unlearn())
