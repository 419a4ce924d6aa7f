"""The user's changes to an agent's calendars."""

from __future__ import annotations

from collections.abc import Callable

from conation.goals.lifecycle import GoalLifecycle
from conation.language.quantities import deadline, moment
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import Term, bare, is_ground, items
from conation.state.bookings import Booked
from conation.state.dependencies import WAYS
from conation.state.goals import Slot
from conation.state.ledger import Stock
from conation.state.state import State


def _is_new(state: State, name: str) -> bool:
    """Whether a name is that of a guest's calendar which has not been given yet."""
    if state.ledger.stocks.has(name) or not state.ledger.stocks.has("[calendar]"):
        return False
    return any(
        not is_ground(calendars) for plan in state.library.plans() for calendars, *_ in plan.declared("books", 3)
    )


def own_events(state: State, name: str) -> list[Booked]:
    """Return the agent's own bookings in a calendar."""
    rows = [] if _is_new(state, name) else state.ledger.bookings.group(state.ledger.stock(name, calendar=True).name)
    return [row for row in rows if row.is_own]


def set_busy(lifecycle: GoalLifecycle, name: str, times: Term, sources: tuple[str, ...] = ()) -> None:
    """Replace a calendar's busy times. Each is a list of a start, an end and a title."""
    state, stocks = lifecycle.state, lifecycle.state.ledger.stocks
    bookings, zone, new = state.ledger.bookings, state.zone, dict[tuple[Slot, Term], None]()
    for one in items(times):
        match items(one):
            case [start, end, title] if (slot := Slot(name, moment(start, zone), deadline(end, zone))).start < slot.end:
                new[slot, text(title)] = None
            case _:
                raise ConationError(f"a busy time is a start, a later end and a title; {one} is not")
    if _is_new(state, name):
        stocks.put(Stock(stocks.next_id(), name, 0, reusable=False, is_calendar=True))
    stocks.update(state.ledger.stock(name, calendar=True).id, quietly=True, sources=sources)
    rows = bookings.group(name)
    old = {(row.slot, row.what) for row in rows if not row.is_own}
    if old == new.keys():
        return
    for row in rows:
        if not row.is_own and (row.slot, row.what) not in new:
            bookings.delete(row.id)
    for slot, title in [busy for busy in new if busy not in old]:
        bookings.put(Booked(bookings.next_id(), slot, title, is_own=False))
    for row in (row for row in rows if row.is_own and row.reservation is None and row.slot.end > state.now()):
        for busy in [other for other in bookings.overlapping(row.slot) if not other.is_own][:1]:
            booking = f"The booking for {state.words(row.what)} at {state.spell(row.slot.start)}"
            sentence = f"{booking} clashes with {text(busy.what)}."
            state.note_once("warning", sentence, row.what)
    lifecycle.rouse(state.goals.group("resting"))


def free(state: State, is_meant: Callable[[Booked], bool], is_one: bool) -> bool:
    """Free the bookings to come of achieved goals, and return whether there were any.

    Unless one certain goal is meant, an open one that is like them comes first, and nothing is freed.
    """
    goals, bookings = state.goals, state.ledger.bookings
    rows = [row for row in bookings if row.is_own and row.slot.end > state.now() and is_meant(row)]
    if any(row.reservation or (not is_one and goals.has(("open", bare(row.what)))) for row in rows):
        return False
    for row in rows:
        bookings.delete(row.id)
        sentence = f"Frees {state.words(row.slot.calendar)} at {state.spell(row.slot.start)}."
        state.note("cancelled", sentence, row.what)
    if rows and any(given.advice.span for given in state.advice):
        state.dependencies.invalidate(WAYS)
    return bool(rows)
