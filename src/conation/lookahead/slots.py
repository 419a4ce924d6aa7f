"""What a plan books, from its `books` and `between`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from conation.language.quantities import deadline, duration, local, moment
from conation.language.syntax import Plan
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import Bindings, Var
from conation.state.bookings import Booked
from conation.state.goals import Slot, Way, Window
from conation.state.state import State

_QUARTER_HOUR = 900
_GRACE = 60


def bookings(plan: Plan, bindings: Bindings, view: View, state: State) -> tuple[tuple[Slot, ...], Window | None] | None:
    """The slots that are fixed, and the window for the rest. None if a fixed one is outside its `between`."""
    if not plan.declared("books", 3):
        return (), None
    slots, lengths, variable = [], {}, ""
    opens, closes = -math.inf, math.inf
    try:
        for first, last in plan.declared("between", 2):
            opens = moment(view.value(first, bindings), state.zone)
            closes = math.ceil(deadline(view.value(last, bindings), state.zone))
        for calendar, written, length in plan.declared("books", 3):
            name, start = (
                state.ledger.stock(view.value(calendar, bindings), calendar=True).name,
                view.value(written, bindings),
            )
            if not (seconds := duration(view.value(length, bindings))):
                raise Failure("wrong_arguments", "a booking must take some time")
            if isinstance(start, Var) and isinstance(written, Var) and closes < math.inf:
                variable, lengths[name] = written.name, seconds
            else:
                slots.append(Slot(name, begins := moment(start, state.zone), begins + seconds))
                local(begins + seconds, state.zone)
    except Failure as error:
        raise Failure(error.kind, f"`books` of the plan at {plan.place}: {error}") from None
    if not lengths:
        return (tuple(slots), None) if all(opens <= slot.start and slot.end <= closes for slot in slots) else None
    soonest = math.ceil(state.now() / _QUARTER_HOUR) * _QUARTER_HOUR
    return tuple(slots), Window(variable, opens if opens >= state.now() else soonest, closes, lengths)


def is_past(way: Way, now: float) -> bool:
    """Whether it is too late for what a way books."""
    is_shut = way.window is not None and way.window.last_start < way.window.opens
    return is_shut or any(slot.start < now - _GRACE for slot in way.slots)


def first_free(window: Window, start: float, taken: Callable[[Slot], Sequence[Booked]]) -> float | None:
    """The earliest start, from this one on, at which nothing is in the way."""
    while start <= window.last_start:
        if not (ends := [row.slot.end for slot in window.slots(start) for row in taken(slot)]):
            return start
        start = max(ends)
    return None
