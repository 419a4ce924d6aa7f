"""Resources, and what is reserved of them. Amounts are exact."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import field

from conation.language.quantities import plain
from conation.logic.decimals import Exact
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import TRUE, Struct, Term
from conation.state.bookings import Bookings
from conation.state.chronicle import ENDED, Filings, Lasting
from conation.state.dependencies import Dependencies
from conation.state.goals import Amounts, Way
from conation.state.table import Keys, Row, Table, frozen

FREE = "#free"
"""The topic whose rows are the names of the resources of which more or less has become free."""


@frozen
class Stock(Row):
    name: str
    amount: Exact
    """With what is reserved. Below zero it is a debt."""
    reusable: bool
    is_calendar: bool
    reserved: Exact = 0
    period: str = ""
    allowance: Exact = 0
    carries: bool = False
    renews: int = 0
    """These four are a budget's. The last is the ordinal of the day on which its next period begins."""
    sources: tuple[str, ...] = ()
    """For a calendar, the files and URLs that its busy times come from."""

    @property
    def free(self) -> Exact:
        return self.amount - self.reserved

    def groups(self) -> Keys:
        return self.name, "[calendar]" if self.is_calendar else "[amount]"


@frozen
class Reservation(Row):
    """What one way holds. A sub-way's reservation draws on its parent's before it takes what is free."""

    goal: Term
    way: Way
    parent: int | None
    due: Amounts
    """What the way itself will use up when it succeeds."""
    held: Amounts = field(default_factory=dict)
    drawn: Amounts = field(default_factory=dict)
    acted: int = 0
    """How many external actions it has started that are not `read_only`, and how many of its sub-ways have acted."""
    undoing: bool = False
    lapsed: Amounts = field(default_factory=dict)
    """What it holds from a budget's earlier periods. That is used first, and does not come back."""
    series: str = ""
    """What its bookings have in common with those of the earlier ways to the same goal."""

    def groups(self) -> Keys:
        return ("undoing",) if self.undoing else ()


SET, RENEWED = Struct("[set]"), Struct("[renewed]")


@frozen
class Posting(Lasting):
    """A change in the amount of a resource."""

    resource: str
    time: float
    change: Exact
    balance: Exact
    cause: Term
    """A goal; `SET`, by the user or an edit; `RENEWED`; or `true`, for a plan that holds nothing."""

    def groups(self) -> Keys:
        return (self.resource,)

    def filings(self) -> Filings:
        return [(self.resource, 0), (ENDED, self.time)]


class Stocks(Table[Stock]):
    def put(self, row: Stock, quietly: bool = False) -> Stock:
        if (old := self.rows.get(row.id)) is None or old.free != row.free:
            self.dependencies.record(FREE, (row.name,))
        return super().put(row, quietly)


def _negated(amounts: Amounts) -> dict[str, Exact]:
    return {name: -amount for name, amount in amounts.items()}


def _least(first: Amounts, second: Amounts) -> dict[str, Exact]:
    """Of each resource that both have some of, the lesser amount."""
    return {name: least for name in first if (least := min(first[name], second.get(name, 0))) > 0}


def _most(*some: Amounts) -> dict[str, Exact]:
    return {name: max(other.get(name, 0) for other in some) for amounts in some for name in amounts}


def total(*amounts: Amounts) -> dict[str, Exact]:
    result: dict[str, Exact] = {}
    for part in amounts:
        for name, amount in part.items():
            result[name] = result.get(name, 0) + amount
    return {name: amount for name, amount in result.items() if amount}


class Ledger:
    """Nothing is reserved that is not there."""

    def __init__(self, dependencies: Dependencies, post: Callable[[str, Exact, Term], None]) -> None:
        """`post` is told of each change in an amount, with its cause."""
        self._post = post
        self.stocks = Stocks(dependencies, "#resources")
        self.reservations: Table[Reservation] = Table(dependencies, "#reservations")
        self.bookings = Bookings(dependencies, "#bookings")

    @property
    def amounts(self) -> list[Stock]:
        """The resources that are not calendars."""
        return self.stocks.group("[amount]")

    def stock(self, name: Term, calendar: bool = False) -> Stock:
        if stock := self.stocks.find(name):
            if stock.is_calendar != calendar:
                raise Failure("wrong_arguments", f"`{name}` is {'not ' * calendar}a calendar")
            return stock
        hint = suggestion(str(name), [stock.name for stock in self.stocks])
        raise Failure("wrong_arguments", f"no resource `{name}`{hint}")

    def shortfall(self, cost: Amounts, parent: int | None) -> dict[str, Exact]:
        """How much of a cost neither the parent can spare nor is free."""
        at_hand = {name: self._spare(parent, name) + max(self.stock(name).free, 0) for name in cost}
        return {name: amount - at_hand[name] for name, amount in cost.items() if amount > at_hand[name]}

    def reserve(self, goal: Term, way: Way, parent: int | None = None, series: str = "") -> int:
        """Open a reservation with what its parent can spare. `top_up` adds to it from what is free."""
        drawn = total({name: min(n, self._spare(parent, name)) for name, n in way.cost.items()}) if parent else {}
        id = self.reservations.next_id()
        lapsed, series = {}, series if parent is None else self.reservations[parent].series
        if parent is not None and drawn:
            lapsed = _least(drawn, self.reservations[parent].lapsed)
            self._hold(parent, _negated(drawn), from_free=False)
        self.reservations.put(Reservation(id, goal, way, parent, way.own_cost, drawn, drawn, 0, False, lapsed, series))
        for slot in way.slots:
            self.bookings.book(slot, goal, id, series or f"{id} {slot.start}")
        return id

    def lacking(self, id: int) -> dict[str, Exact]:
        """What a way has still to reserve."""
        reservation = self.reservations[id]
        return total(reservation.way.cost, _negated(reservation.held))

    def top_up(self, id: int, but: Container[str] = ()) -> bool:
        """Reserve what a way still lacks, as far as that is free, but for some resources. Say if it now has all."""
        lacking = self.lacking(id)
        taken = _least(lacking, {name: max(self.stock(name).free, 0) for name in lacking if name not in but})
        self._hold(id, taken)
        return taken == lacking

    def set_amount(self, name: str, amount: Exact) -> None:
        self._change(name, amount - self.stock(name).amount, cause=SET)

    def renew(self, name: str) -> None:
        """Begin a budget's next period. A debt is always carried over."""
        stock = self.stock(name)
        self._change(name, stock.allowance if stock.carries else stock.allowance - max(stock.free, 0), cause=RENEWED)
        for reservation in () if stock.carries else self.reservations:
            if name in reservation.held:
                self.reservations.update(reservation.id, lapsed={**reservation.lapsed, name: reservation.held[name]})

    def spend(self, id: int | None, name: str, amount: Exact) -> None:
        """Use up part of a reservation at once, and beyond it what is free."""
        reservation = self.reservations[id] if id else None
        covered = min(amount, reservation.held.get(name, 0)) if reservation else 0
        if amount - covered > (free := max(self.stock(name).free, 0)):
            raise Failure("resources", f"cannot spend {plain(amount)} {name}: {plain(covered + free)} are at hand")
        if reservation:
            self._hold(reservation.id, {name: -covered})
            left = max(reservation.due.get(name, 0) - amount, 0)
            self.reservations.update(reservation.id, due=total({**reservation.due, name: left}))
        self._change(name, -amount, cause=reservation.goal if reservation else TRUE)

    def mark_acted(self, id: int | None, more: int = 1) -> None:
        """Count one more action of a way, or one less. Its parent hears only when that changes whether it has acted."""
        while id is not None and id in self.reservations.rows:
            old = self.reservations[id]
            new = self.reservations.update(id, acted=max(old.acted + more, 0))
            id = new.parent if bool(new.acted) != bool(old.acted) else None

    def used_up(self, id: int) -> dict[str, Exact]:
        """What a way takes for good if it succeeds, or has acted and is not undone."""
        due = self.reservations[id].due
        return {name: amount for name, amount in due.items() if not self.stock(name).reusable}

    def loss(self, id: int, undone: bool) -> dict[str, Exact]:
        """What giving up a begun way takes for good."""
        reservation = self.reservations[id]
        gone = {} if undone or not reservation.acted else self.used_up(id)
        return _most(gone, reservation.way.penalty, reservation.lapsed)

    def close(self, id: int, used: Amounts, gained: Amounts | None = None) -> None:
        """End a reservation. What is left goes back to where it came from."""
        reservation = self.reservations.delete(id)
        self.bookings.free(id)
        if not (used or gained or reservation.held):
            return
        parent = self.reservations.rows.get(reservation.parent or 0)
        back = _least(reservation.drawn, total(reservation.held, _negated(used))) if parent else {}
        lapsed = _least(back, total(reservation.lapsed, _negated(used)))
        net = total(gained or {}, _negated(_most(used, total(reservation.lapsed, _negated(lapsed)))))
        for name in {**reservation.held, **net}:
            self._change(name, net.get(name, 0), -reservation.held.get(name, 0), reservation.goal)
        if parent and back:
            self._hold(parent.id, back)
            self.reservations.update(parent.id, lapsed=total(parent.lapsed, lapsed))

    def _spare(self, id: int | None, name: str) -> Exact:
        if id is None:
            return 0
        reservation = self.reservations[id]
        return max(reservation.held.get(name, 0) - reservation.due.get(name, 0), 0)

    def _hold(self, id: int, more: Amounts, from_free: bool = True) -> None:
        if more:
            old = self.reservations[id]
            lapsed = old.lapsed and _least(old.lapsed, total(old.lapsed, more))
            self.reservations.update(id, held=total(old.held, more), lapsed=lapsed)
        for name, amount in more.items() if from_free else ():
            self._change(name, reserved=amount)

    def _change(self, name: str, amount: Exact = 0, reserved: Exact = 0, cause: Term = TRUE) -> None:
        stock = self.stock(name)
        self.stocks.update(stock.id, amount=stock.amount + amount, reserved=stock.reserved + reserved)
        if amount:
            self._post(name, amount, cause)
