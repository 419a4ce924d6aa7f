"""Amounts, durations and times, as programs write them."""

from __future__ import annotations

from datetime import UTC, date, datetime, time, tzinfo
from fractions import Fraction
from functools import lru_cache

from conation.logic.decimals import Exact, rational
from conation.logic.errors import Failure
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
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


def duration(term: Term) -> float:
    """The seconds in a term such as `hours(2)`."""
    if isinstance(term, Struct) and len(term.args) == 1 and term.name.removesuffix("s") in SECONDS:
        return float(amount(term.args[0], "a duration") * SECONDS[term.name.removesuffix("s")])
    raise Failure("wrong_arguments", f"{spell(term)} is not a duration; give it a unit, `seconds` to `weeks`")


def moment(term: Term, zone: tzinfo | None, of_day: time = time.min) -> float:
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


def deadline(term: Term, zone: tzinfo | None) -> float:
    """A time by which something must be. A bare date means the end of that day."""
    return moment(term, zone, time.max)


def local(seconds: float, zone: tzinfo | None) -> datetime:
    """A time in a zone, or in the machine's."""
    try:
        return datetime.fromtimestamp(seconds, UTC).astimezone(zone)
    except (OverflowError, ValueError, OSError):
        raise Failure("wrong_arguments", f"{seconds} is out of the range of times") from None


def spell_time(seconds: float, zone: tzinfo | None) -> str:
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
