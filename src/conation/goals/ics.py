"""iCalendar files: busy times in, and bookings out."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, date, datetime, time, tzinfo
from pathlib import Path
from typing import Any

from conation.language.quantities import SECONDS, local
from conation.language.source import MAX_SIZE, Unreadable
from conation.logic.errors import ConationError, extra
from conation.logic.spelling import text
from conation.state.bookings import FOREVER, Booked

with extra("calendar"):
    import icalendar
    import recurring_ical_events

HORIZON = 731 * SECONDS["day"]
"""How far ahead a file is read. If it has events beyond that, all later time counts as busy."""
MAX_EVENTS = 100_000
_TOO_OFTEN = {"SECONDLY", "MINUTELY"}
_ZONES = threading.Lock()
"""The library keeps one table of zones for the process. No agent's lock is held while a file is read."""


def uid(row: Booked, agent: str) -> str:
    return f"{row.id}-{round(row.slot.start)}-{agent}@conation"


def busy_times(
    path: Path, now: float, zone: tzinfo | None, own: Collection[tuple[str, float, float]]
) -> list[tuple[float, float, str]]:
    """The start, end and title of each event to come that takes up time, and is not one of our own bookings."""
    try:
        if path.stat().st_size > MAX_SIZE:
            raise ValueError(f"it is larger than {MAX_SIZE:,} bytes, which is the limit")
        with _ZONES:
            icalendar.timezone.tzp.use(icalendar.timezone.tzp.name)  # Forget the zones that other files defined.
            calendars = icalendar.Calendar.from_ical(path.read_text(encoding="utf-8-sig").strip() + "\n", multiple=True)
        if not calendars or any(calendar.name != "VCALENDAR" for calendar in calendars):
            raise ValueError("it does not run from BEGIN:VCALENDAR to END:VCALENDAR")
        return [busy for calendar in calendars for busy in _busy(calendar, now, zone, own)]
    except OSError as error:
        raise Unreadable(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ConationError(f"{path} cannot be read as a calendar: {error}") from None


def _busy(
    calendar: Any, now: float, zone: tzinfo | None, own: Collection[tuple[str, float, float]]
) -> Iterator[tuple[float, float, str]]:
    seen: set[tuple[str, int]] = set()
    for number, event in enumerate(calendar.walk("VEVENT")):
        _check(event)
        _widen(event)
        if "RECURRENCE-ID" not in event:
            if (version := (event.uid, event.sequence)) in seen:
                event["UID"] = f"{event.uid} {number}"
            seen.add(version)
    for block in calendar.walk("VFREEBUSY"):
        periods = block.get("FREEBUSY", [])
        for period in periods if isinstance(periods, list) else [periods]:
            if period.params.get("FBTYPE") != "FREE":
                yield _seconds(period.start, zone), _seconds(period.end, zone), "a busy time"
    query: Any = recurring_ical_events.of(calendar)
    end = now + HORIZON
    for count, event in enumerate(query.after(local(now - SECONDS["day"], UTC))):
        start, stop = (_seconds(event[key].dt, zone) for key in ("DTSTART", "DTEND"))
        if count > MAX_EVENTS:
            raise ValueError(f"it has more than {MAX_EVENTS:,} events in the next two years, which is the limit")
        if start > end + SECONDS["day"]:
            yield end, FOREVER, "times beyond the two years that were read"
            return
        is_free = str(event.get("TRANSP")).upper() == "TRANSPARENT" or str(event.get("STATUS")).upper() == "CANCELLED"
        if not is_free and (event.get("UID"), start, stop) not in own and stop > max(start, now):
            yield start, stop, str(event.get("SUMMARY") or "an event")


def _check(event: Any) -> None:
    """The parser lets a bad line pass, and a time in an unknown zone. Either would leave a busy time free."""
    title = f'the event "{event.get("SUMMARY") or event.get("UID", "")}"'
    for name, message in event.errors:
        raise ValueError(f"{title} has a bad {name or 'line'}: {message}")
    if "DTSTART" not in event:
        raise ValueError(f"{title} has no DTSTART")
    for value in filter(None, (event.get(key) for key in ("DTSTART", "DTEND"))):
        if isinstance(value.dt, datetime) and value.dt.tzinfo is None and "TZID" in value.params:
            raise ValueError(f"{title} is in the unknown time zone {value.params['TZID']}")
    if any(_TOO_OFTEN.intersection(rule.get("FREQ", ())) for rule in event.rrules):
        raise ValueError(f"{title} recurs more often than hourly, which is the limit")


def _widen(event: Any) -> None:
    """Some programs give the last day where the standard wants the moment after it."""
    start = event["DTSTART"].dt
    if not isinstance(start, datetime) and "DTEND" in event and event["DTEND"].dt == start:
        del event["DTEND"]
    for rule in event.rrules if isinstance(start, datetime) else ():
        for until in [until for until in rule.get("UNTIL", ()) if not isinstance(until, datetime)]:
            last = datetime.combine(until, time(23, 59, 59), start.tzinfo)
            rule["UNTIL"] = [last.astimezone(UTC) if start.tzinfo else last]


def _seconds(when: date, zone: tzinfo | None) -> float:
    """A whole day, or a time with no zone, is in the agent's zone."""
    moment = when if isinstance(when, datetime) else datetime.combine(when, time.min)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def exported(rows: Iterable[Booked], agent: str, now: float) -> str:
    calendar = icalendar.Calendar(PRODID="-//conation//EN", VERSION="2.0")
    for row in rows:
        event = icalendar.Event(UID=uid(row, agent), SUMMARY=text(row.what))
        for name, seconds in (("DTSTAMP", now), ("DTSTART", row.slot.start), ("DTEND", row.slot.end)):
            event.add(name, local(seconds, UTC))
        calendar.add_component(event)
    written: str = calendar.to_ical().decode()
    return written
