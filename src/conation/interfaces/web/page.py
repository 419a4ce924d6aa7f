"""The page as HTML. Each list is cut to one screenful at a time, so its cost hardly grows with the agent."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, Literal

from jinja2 import Environment, PackageLoader
from pydantic import BaseModel, Field

from conation import Agent, Booking, Goal

_STATES = ("adopted", "candidate", "suspended", "achieved", "failed", "expired", "cancelled")
_LATEST = 4
"""How many screenfuls of ended goals are read."""
_FEW = 25
_LAST = datetime.fromisoformat("9999-01-01T00:00Z")


class Look(BaseModel):
    """What the user is looking at."""

    view: Literal["goals", "norms", "journal", "mind"] = "goals"
    more: int = Field(default=1, ge=1, le=200)
    """How many screenfuls of each list."""
    week: int = Field(default=0, ge=-5000, le=5000)
    find: str = ""


def _figure(number: float) -> str:
    return f"{number:,.9f}".rstrip("0").rstrip(".")


def _when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"


_templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_templates.filters.update(figure=_figure, when=_when)


def whole(agent: Agent) -> tuple[str, str]:
    """The page, and the policy that lets nothing run in it but its own script."""
    nonce = secrets.token_urlsafe()
    html = _templates.get_template("page.html").render(name=agent.name, nonce=nonce, parts=parts(agent, Look()))
    own = f"script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:"
    return html, f"default-src 'none'; {own}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def parts(agent: Agent, look: Look) -> dict[str, str]:
    """The HTML of each part that is on show, by its id."""
    most, today = look.more * _FEW, agent.now.date()
    shown: dict[str, dict[str, Any]] = {"questions": {"questions": agent.questions}}
    if look.view == "goals":
        ended = agent.ended_goals(_LATEST * most + 1)
        shown["goals"] = {"states": _by_state([*ended, *agent.open_goals]), "is_whole": len(ended) <= _LATEST * most}
        shown["means"] = {"resources": agent.resources, "days": _week(agent.bookings, agent.now, look.week)}
    elif look.view == "norms":
        active = sorted(agent.active_norms, key=lambda norm: norm.deadline or _LAST)
        shown["norms"] = {"active": active, "ended": agent.ended_norms(most)[::-1], "advice": agent.advice}
    elif look.view == "journal":
        entries, zone = agent.entries(2 * most + 1, look.find), agent.now.tzinfo
        times = {entry.id: datetime.fromtimestamp(entry.time, zone) for entry in entries[-2 * most :]}
        shown["journal"] = {"entries": entries[::-1], "times": times}
    else:
        shown["mind"] = {"beliefs": agent.beliefs(4 * most + 1, look.find), "intentions": agent.intentions(most + 1)}
    return {
        id: _templates.get_template(f"{id}.html").render(most=most, today=today, **values)
        for id, values in shown.items()
    }


def _by_state(goals: Sequence[Goal]) -> dict[str, list[Goal]]:
    found: dict[str, list[Goal]] = {state: [] for state in _STATES}
    for goal in reversed(goals):
        found[goal.state].append(goal)
    return {state: some for state, some in found.items() if some}


def _week(bookings: Sequence[Booking], now: datetime, offset: int) -> dict[date, list[Booking]]:
    """Weeks are counted from that of the agent's next booking, or else from this one."""
    first = next((booking.start for booking in bookings if booking.is_own and booking.end > now), now).date()
    monday = first + timedelta(days=-first.weekday(), weeks=offset)
    spans = [(one.start.date(), (one.end - timedelta(microseconds=1)).date(), one) for one in bookings]
    days = [monday + timedelta(days=n) for n in range(7)] if bookings else []
    return {day: [one for start, end, one in spans if start <= day <= end] for day in days}
