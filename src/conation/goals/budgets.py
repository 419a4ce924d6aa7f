"""Bringing declared resources into the ledger, and starting each budget afresh when its period does."""

from __future__ import annotations

from datetime import date
from typing import Any

from conation.language.quantities import local, plain
from conation.language.recurrence import midnight, period_of
from conation.language.syntax import Resource
from conation.state.dependencies import DELIBERATION
from conation.state.ledger import Stock
from conation.state.state import State


def declare(state: State, resource: Resource) -> None:
    stocks = state.ledger.stocks
    stock = stocks.put(Stock(stocks.next_id(), resource.name, resource.amount, resource.reusable, resource.is_calendar))
    set_terms(state, stock, resource)


def set_terms(state: State, stock: Stock, resource: Resource) -> None:
    """Make a resource the budget that is declared, or none."""
    if stock.period or resource.period:
        terms: dict[str, Any] = {"period": resource.period, "allowance": resource.amount, "carries": resource.carries}
        renews = _next(local(state.now(), state.zone).date(), resource.period) if resource.period else 0
        set_timer(state, state.ledger.stocks.update(stock.id, renews=renews, **terms))


def _next(day: date, period: str) -> int:
    return period_of(day, period)[1].toordinal()


def renewal(state: State, stock: Stock) -> float | None:
    """Return when a budget is next renewed."""
    return midnight(date.fromordinal(stock.renews), state.zone) if stock.renews else None


def set_timer(state: State, stock: Stock) -> None:
    state.timers.cancel(("budget", stock.id))
    if (due := renewal(state, stock)) is not None:
        state.timers.alarm(("budget", stock.id), due)


def renew(state: State, id: int) -> None:
    """Begin the period that is due."""
    stocks = state.ledger.stocks
    state.ledger.renew(stocks[id].name)
    set_timer(state, stock := stocks.update(id, renews=_next(date.fromordinal(stocks[id].renews), stocks[id].period)))
    sentence = f"A new {stock.period} begins for {state.words(stock.name)}, with {plain(stock.free)} free."
    state.note("renewed", sentence, stock.name)
    state.dependencies.invalidate(DELIBERATION)
