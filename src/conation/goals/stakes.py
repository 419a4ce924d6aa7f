"""What giving up a goal's way would lose, bring back and free."""

from __future__ import annotations

from conation.execution.machine import Machine
from conation.language.prose import listing
from conation.logic.scope import View
from conation.logic.terms import Struct
from conation.lookahead.ways import Lookahead
from conation.state.goals import Amounts, GoalRow
from conation.state.ledger import Reservation, total


def reservations_of(machine: Machine, goal: GoalRow) -> list[Reservation]:
    """Return those of a goal's way and of its sub-ways."""
    it = machine.intentions.get(goal.intention or 0) if goal.way else None
    holds = [goal.reservation] if it is None else [frame.hold for frame in it.frames()] or [it.hold]
    rows = machine.state.ledger.reservations.rows
    return [rows[id] for id in holds if id in rows]


def loss(machine: Machine, goal: GoalRow, view: View | None) -> Amounts:
    """Return what leaving its way takes for good. With a view, a way that a plan can undo there counts as undone."""
    reservations, ledger = reservations_of(machine, goal), machine.state.ledger
    if not (goal.way and goal.intention in machine.intentions):
        return total(*(one.lapsed for one in reservations))
    return total(*(ledger.loss(one.id, undone=bool(view and _can_undo(machine, one, view))) for one in reservations))


def _can_undo(machine: Machine, reservation: Reservation, view: View) -> bool:
    if not machine.plans("+", "dropped/2"):
        return False
    event = Struct("dropped", (reservation.goal, reservation.way.name))
    return any(not undo.objections for undo in Lookahead(machine.state, machine.gate, view).ways(event, "+"))


def account(machine: Machine, goal: GoalRow) -> str:
    """Return sentences, each after a space, about what comes of a goal's reservations if it is given up now."""
    state, reservations = machine.state, reservations_of(machine, goal)
    words, ledger = state.words, state.ledger
    least, most = loss(machine, goal, machine.scope.view()), loss(machine, goal, None)
    left = _less(total(*(one.held for one in reservations)), most)
    freed = [words.amount(amount, name) for name, amount in left.items() if ledger.stock(name).reusable]
    booked = [row.slot for one in reservations for row in ledger.bookings.held_by(one.id)]
    freed += [f"{words(slot.calendar)} at {state.spell(slot.start)}" for slot in booked]
    spent = total(*(_less(one.way.own_cost, one.due) for one in reservations))
    back = {name: amount for name, amount in left.items() if not ledger.stock(name).reusable}
    said = {
        "That loses {}.": words.amounts(total(least, spent)),
        "It gets back {}.": words.amounts(back),
        "It gets back {} only if undoing it succeeds.": words.amounts(_less(most, least)),
        "It frees {}.": listing(freed),
    }
    return "".join(" " + sentence.format(what) for sentence, what in said.items() if what)


def _less(first: Amounts, second: Amounts) -> Amounts:
    return {name: left for name, amount in first.items() if (left := amount - second.get(name, 0)) > 0}
