"""The user's changes to an agent's calendars."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from conation.language.quantities import deadline, moment
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import Term, bare, items
from conation.logic.unification import match
from conation.state.bookings import Booked
from conation.state.goals import Slot

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def read(cycle: Cycle, name: str, paths: Iterable[str | PathLike[str]]) -> list[tuple[float, float, str]]:
    """The busy times in some files, other than the agent's own bookings."""
    from conation.agent import ics

    ledger = cycle.state.ledger
    rows = ledger.bookings.group(ledger.stock(name, calendar=True).name)
    own = {(ics.uid(row, cycle.name), row.slot.start, row.slot.end) for row in rows if row.is_own}
    return [busy for path in paths for busy in ics.busy_times(Path(path), cycle.now(), cycle.zone, own)]


def set_busy(cycle: Cycle, name: str, times: Term) -> None:
    bookings, zone = cycle.state.ledger.bookings, cycle.zone
    rows, new = bookings.group(cycle.state.ledger.stock(name, calendar=True).name), list[tuple[Slot, str]]()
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
    for row in (row for row in rows if row.is_own and row.reservation is None and row.slot.end > cycle.now()):
        for busy in [other for other in bookings.overlapping(row.slot) if not other.is_own][:1]:
            sentence = (
                f"The booking for {row.what} at {cycle.clock.spell(row.slot.start)} clashes with {text(busy.what)}."
            )
            cycle.note_once("warning", sentence, row.what)
    cycle.goals.rouse(cycle.state.goals.group("resting"))


def free(cycle: Cycle, pattern: Term) -> bool:
    """Free the bookings to come of achieved goals, unless a goal like them is open. Says whether there were any."""
    goals, bookings = cycle.state.goals, cycle.state.ledger.bookings
    rows = [
        row for row in bookings if row.is_own and row.slot.end > cycle.now() and match(pattern, row.what) is not None
    ]
    if any(row.reservation or goals.has(("open", bare(row.what))) for row in rows):
        return False
    for row in rows:
        bookings.delete(row.id)
        cycle.note("cancelled", f"Frees {row.slot.calendar} at {cycle.clock.spell(row.slot.start)}.", row.what)
    return bool(rows)
