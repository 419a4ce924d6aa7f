"""The user's changes to an agent's calendars."""

from __future__ import annotations

from collections.abc import Callable

from conation.goals.lifecycle import GoalLifecycle
from conation.language.quantities import deadline, moment
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import Term, bare, items
from conation.state.bookings import Booked
from conation.state.goals import Slot
from conation.state.state import State


def own_events(state: State, name: str) -> list[Booked]:
    """Return the agent's own bookings in a calendar."""
    rows = state.ledger.bookings.group(state.ledger.stock(name, calendar=True).name)
    return [row for row in rows if row.is_own]


def set_busy(lifecycle: GoalLifecycle, name: str, times: Term) -> None:
    """Replace a calendar's busy times. Each is a list of a start, an end and a title."""
    state = lifecycle.state
    bookings, zone = state.ledger.bookings, state.zone
    rows, new = bookings.group(state.ledger.stock(name, calendar=True).name), list[tuple[Slot, str]]()
    for one in items(times):
        match items(one):
            case [start, end, title] if (slot := Slot(name, moment(start, zone), deadline(end, zone))).start < slot.end:
                new.append((slot, text(title)))
            case _:
                raise ConationError(f"a busy time is a start, a later end and a title; {one} is not")
    for row in rows:
        if not row.is_own:
            bookings.delete(row.id)
    for slot, title in new:
        bookings.put(Booked(bookings.next_id(), slot, title, is_own=False))
    for row in (row for row in rows if row.is_own and row.reservation is None and row.slot.end > state.now()):
        for busy in [other for other in bookings.overlapping(row.slot) if not other.is_own][:1]:
            sentence = (
                f"The booking for {row.what} at {state.clock.spell(row.slot.start)} clashes with {text(busy.what)}."
            )
            state.note_once("warning", sentence, row.what)
    lifecycle.rouse(state.goals.group("resting"))


def free(state: State, is_meant: Callable[[Term], bool]) -> bool:
    """Free the bookings to come of achieved goals, unless a goal like them is open. Return whether there were any."""
    goals, bookings = state.goals, state.ledger.bookings
    rows = [row for row in bookings if row.is_own and row.slot.end > state.now() and is_meant(row.what)]
    if any(row.reservation or goals.has(("open", bare(row.what))) for row in rows):
        return False
    for row in rows:
        bookings.delete(row.id)
        state.note("cancelled", f"Frees {row.slot.calendar} at {state.clock.spell(row.slot.start)}.", row.what)
    return bool(rows)
