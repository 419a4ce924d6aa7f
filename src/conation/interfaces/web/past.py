"""What the views of the past show: the goals that have ended, the calls, the journal and the statements."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from conation.api.views import Movement, movement_of
from conation.explain import browsing
from conation.explain.browsing import Span, batch
from conation.goals import budgets
from conation.interfaces.web.look import SCREENFUL, Look
from conation.interfaces.web.present import PROBLEMS, cards
from conation.language.recurrence import midnight
from conation.logic.terms import bare
from conation.runtime.runtime import Runtime
from conation.state.calls import Call
from conation.state.goals import GoalRow
from conation.state.journal import Entry
from conation.state.state import State

_ENTRIES = {
    "decisions": ("adopted", "waiting", "begun", "changed", "dropped", "outranked", "dilemma", "paused", "learnt"),
    "done": ("achieved", "fulfilled", "performed"),
    "questions": ("asked", "answered", "withdrawn"),
    "refused": ("refused",),
    "missed or violated": ("violated", "expired", "missed", "caught"),
    "failed": ("error", "failed", "way failed"),
    "problems": (*PROBLEMS, "way failed"),
    "cancelled": ("cancelled",),
    "rules": ("enacted", "repealed", "advised", "active", "lapsed"),
}
_CALLS = ("allowed", "held", "refused", "failed", "in doubt")
_PLOTTED, _WIDTH, _HEIGHT = 500, 600, 100


def _span(state: State, look: Look) -> Span | None:
    return Span(*(midnight(look.day + timedelta(n), state.zone) for n in (0, 1))) if look.day else None


def done(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, span = runtime.state, _span(runtime.state, look)

    def is_meant(goal: GoalRow) -> bool:
        if (
            goal.is_open
            or look.kind not in ("", goal.state)
            or (span and not span.start <= (goal.ended or 0) < span.end)
        ):
            return False
        return not look.find or look.has(goal.term, state.words(bare(goal.term)), goal.state)

    goals, before = batch(browsing.by_id(state.goals, look.before), is_meant, SCREENFUL)
    return {"goals": cards(state, goals), "before": before, "kinds": ("achieved", "failed", "expired", "cancelled")}


def fate(call: Call) -> str:
    return call.state.value if call.state.value in _CALLS else "allowed"


def calls(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, span = runtime.state, _span(runtime.state, look)

    def is_meant(call: Call) -> bool:
        is_of_kind = look.kind in ("", fate(call)) or (look.kind == "held" and call.was_held)
        is_of_day = not span or span.start <= (call.time or state.now()) < span.end
        if not (is_of_kind and is_of_day and look.conversation in ("", call.conversation)):
            return False
        said = look.find and state.words.call(call.deed.term)
        return look.has(said, call.deed.name, fate(call), call.outcome, call.conversation, *call.reasons)

    if look.conversation:
        source = browsing.calls_in(state, look.conversation, look.before)
    else:
        source = browsing.calls(state, look.before, span, only_refused=look.kind == "refused")
    ended, before = batch(source, is_meant, 2 * SCREENFUL)
    waiting = [] if look.before else list(filter(is_meant, state.calls.open()))[::-1]
    return {"waiting": waiting, "ended": ended, "before": before, "kinds": _CALLS, "fate": fate}


def journal(runtime: Runtime, look: Look) -> dict[str, Any]:
    def is_meant(entry: Entry) -> bool:
        kinds = [name for name, some in _ENTRIES.items() if entry.kind in some] if look.kind or look.find else []
        return look.kind in ("", *kinds) and (
            not look.find or look.has(entry.text, entry.kind, *kinds, *entry.subjects)
        )

    source = browsing.entries(runtime.state, look.before, _span(runtime.state, look))
    entries, before = batch(source, is_meant, 2 * SCREENFUL)
    return {"entries": entries, "before": before, "kinds": list(_ENTRIES)}


def resources(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, accounts = runtime.state, []
    for stock in state.ledger.amounts:
        rows = islice(state.postings.ever(stock.name), max(_PLOTTED, look.most + 1))
        lines = [movement_of(state, row) for row in sorted(rows, key=lambda row: -row.id)]
        holders = [one for one in state.ledger.reservations if one.held.get(stock.name)]
        plot = _plot(lines[::-1], state.now()) if lines else None
        accounts.append((stock, budgets.renewal(state, stock), lines, holders, plot))
    return {"accounts": accounts}


def _plot(lines: Sequence[Movement], now: float) -> dict[str, Any]:
    """A line of steps, with a margin at each end, from the balance before the first change to that of now."""
    balances = [lines[0].balance - lines[0].change, *(line.balance for line in lines)]
    low, high, start = min(0, *balances), max(0, *balances), lines[0].time.timestamp()

    def x(line: Movement) -> float:
        return _WIDTH * (0.04 + 0.92 * (line.time.timestamp() - start) / max(now - start, 1))

    def y(balance: float) -> float:
        return _HEIGHT * (high - balance) / (high - low or 1)

    steps = "".join(f"H{x(line):.0f}V{y(line.balance):.1f}" for line in lines)
    return {"path": f"M0 {y(balances[0]):.1f}{steps}H{_WIDTH}", "low": low, "high": high, "since": lines[0].time}
