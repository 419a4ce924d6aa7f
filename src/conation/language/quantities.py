"""Amounts, durations and times, as programs write them."""

from __future__ import annotations

import math
import re
from datetime import UTC, date, datetime, time, tzinfo
from fractions import Fraction
from functools import lru_cache

from conation.logic.decimals import Exact, rational
from conation.logic.errors import Failure
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, parts

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
MONTHS = {"month": 1, "year": 12}
_LENGTHS = SECONDS | {unit: months * 30 * SECONDS["day"] for unit, months in MONTHS.items()}
_SHORT = {"s": "second", "m": "minute", "min": "minute", "h": "hour", "d": "day", "w": "week"}
_PLACES = 9


def exact(term: Term, what: str) -> Exact:
    """A number as the decimal that was written, to nine places, so that 0.1 + 0.2 is 0.3."""
    if not isinstance(term, (int, float)):
        raise Failure("wrong_arguments", f"{what} must be a number, not {spell(term)}")
    return term if isinstance(term, int) else _decimal(term)


@lru_cache(maxsize=1024)
def _decimal(number: float) -> Exact:
    return int(number) if number.is_integer() else round(Fraction(rational(number)), _PLACES)


def amount(term: Term, what: str) -> Exact:
    if (value := exact(term, what)).numerator < 0:
        raise Failure("wrong_arguments", f"{what} cannot be negative, and is {spell(term)}")
    return value


def share(term: Term, what: str) -> Exact:
    if (value := amount(term, what)).numerator > value.denominator:
        raise Failure("wrong_arguments", f"{what} must be from 0 to 1, and is {spell(term)}")
    return value


def plain(value: Exact) -> int | float:
    """An amount as a term."""
    return int(value) if value.denominator == 1 else float(value)


def unit_of(term: Term) -> str:
    """The unit of a duration such as `hours(2)`, in the singular; or nothing, for any other term."""
    unit = term.name.removesuffix("s") if isinstance(term, Struct) and len(term.args) == 1 else ""
    return unit if unit in _LENGTHS else ""


def duration(term: Term) -> float:
    """The seconds in a term such as `hours(2)`. A month counts as 30 days."""
    if not (unit := unit_of(term)):
        raise Failure("wrong_arguments", f"{spell(term)} is not a duration; give it a unit, `seconds` to `years`")
    count = amount(parts(term)[1][0], "a duration")
    if unit in MONTHS and count.denominator > 1:
        raise Failure("wrong_arguments", f"{spell(term)} is not a whole number of {unit}s")
    return float(count * _LENGTHS[unit])


def at_most(term: Term) -> float:
    """The most seconds that a duration or a calendar's period can have. Anything else may be endless."""
    term = Struct(term, (1,)) if isinstance(term, str) else term
    try:
        return duration(term) * (31 / 30 if unit_of(term) in MONTHS else 1) + SECONDS["hour"]
    except Failure:
        return math.inf


def as_duration(term: Term) -> Term:
    """A text such as `2h`, `14 days` or `month` as a duration. Any other term stays as it is."""
    written = re.fullmatch(r"\s*(\d{1,12}(?:\.\d+)?)?\s*([a-z]+)\s*", term.lower()) if isinstance(term, str) else None
    if written is None:
        return term
    unit, count = _SHORT.get(written[2], written[2].removesuffix("s")), Fraction(written[1] or 1)
    return Struct(f"{unit}s", (plain(count),)) if unit in _LENGTHS else term


def later(seconds: float, length: Term, zone: tzinfo, times: int = 1) -> float:
    """The time so many durations after another. Months go by the calendar, and the rest is exact."""
    exactly = seconds + times * duration(length)
    return on_the_calendar(seconds, length, zone, times) if unit_of(length) in MONTHS else exactly


def on_the_calendar(seconds: float, length: Term, zone: tzinfo, times: int = 1) -> float:
    """The same, but whole days keep the time of day too, across a change of summer time."""
    from dateutil.relativedelta import relativedelta

    days, rest = divmod(exactly := duration(length), SECONDS["day"])
    if rest or unit_of(length) in ("second", "minute", "hour"):
        return seconds + times * exactly
    steps = times * int(days)
    step = relativedelta(months=steps // 30) if unit_of(length) in MONTHS else relativedelta(days=steps)
    try:
        return (local(seconds, zone) + step).timestamp()
    except (OverflowError, ValueError):
        raise Failure("wrong_arguments", f"{spell(length)} leads out of the range of times") from None


def moment(term: Term, zone: tzinfo, of_day: time = time.min) -> float:
    """The seconds since the epoch of an ISO 8601 time. A bare date means the start of that day."""
    if isinstance(term, (int, float)):
        return term
    try:
        read = datetime.fromisoformat(term if isinstance(term, str) else "")
    except ValueError:
        example = '"2027-02-01" or "2027-02-01T09:00"'
        raise Failure("wrong_arguments", f"{spell(term)} is not a time; write it as {example}") from None
    if _is_date(str(term)):
        read = datetime.combine(read, of_day)
    try:
        return read.replace(tzinfo=read.tzinfo or zone).timestamp()
    except (OverflowError, ValueError):
        raise Failure("wrong_arguments", f"{spell(term)} is out of the range of times") from None


def deadline(term: Term, zone: tzinfo) -> float:
    """A time by which something must be. A bare date means the end of that day."""
    return moment(term, zone, time.max)


def local(seconds: float, zone: tzinfo) -> datetime:
    """A time in a zone."""
    try:
        return datetime.fromtimestamp(seconds, UTC).astimezone(zone)
    except (OverflowError, ValueError, OSError):
        raise Failure("wrong_arguments", f"{seconds} is out of the range of times") from None


def spell_time(seconds: float, zone: tzinfo) -> str:
    """A time as a sentence gives it."""
    try:
        return datetime.fromtimestamp(seconds, zone).isoformat(" ", "minutes").removesuffix("+00:00")
    except (OverflowError, ValueError, OSError):
        return "a time beyond the calendar"


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
