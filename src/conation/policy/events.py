"""Reading the time and the event of one record of a log."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from conation.language.parser import parse_term
from conation.language.source import ProgramError
from conation.logic.errors import ConationError
from conation.logic.names import plainly
from conation.logic.spelling import spell
from conation.logic.terms import Atom, Term, Terms, is_ground, parts

_ARGUMENT = r'\s*(?:(?!(?:not|true|false)\b)[a-z]\w*|-?\d{1,15}(?:\.\d+)?|"[^"\\\n,]*")\s*'
_FLAT = re.compile(rf"(?!not\b)([a-z]\w*)(?:\(({_ARGUMENT}(?:,{_ARGUMENT})*)\))?", re.ASCII)
_NAME = re.compile(r"([+-]?)\s*([^\W\d][\w-]*)(?=\s*(?:[(\[]|$))")
_DAY, _MONTH = r"\d\d?(?:st|nd|rd|th)?", r"[a-z]{3,9}\.?"
_WHOLE_DATE = re.compile(
    rf"""(?:[a-z]{{3,9}},?\s+)??
    (?: \d{{4}}[-/.](?:0?[1-9]|1[0-2]|{_MONTH})[-/.]\d\d? | (?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]\d{{4}}
      | {_DAY}[-/.\s]+{_MONTH}[-/,\s]+\d{{4}}
      | {_MONTH}\s+{_DAY},?\s+(?:[\d:]{{5,8}}\s+(?:[a-z]+\s+)?)?\d{{4}} )(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
"""A date with its day, its month and its whole year. The library would guess at any that is missing."""
_LONGEST_TIME = 100


def read_moment(written: Any, zone: tzinfo) -> datetime:
    """Return the time that a number of seconds, a `datetime` or a text gives. One with no offset is in the zone."""
    try:
        if isinstance(written, (int, float)) and not isinstance(written, bool):
            return datetime.fromtimestamp(written, zone)
        found = written if isinstance(written, datetime) else _read(written.strip())
    except (ValueError, AttributeError, OverflowError, OSError) as error:
        cause = str(error) if isinstance(error, _Ambiguous) else "is not a time"
        raise ConationError(f"{written!r} {cause}; write it as 2027-01-04T08:00:00Z") from None
    return found if found.tzinfo else found.replace(tzinfo=zone)


class _Ambiguous(ValueError):
    pass


def _read(text: str) -> datetime:
    """ISO 8601, which most logs have, is read a hundred times as quickly by Python itself."""
    try:
        return datetime.fromisoformat(text.upper())
    except ValueError:
        from dateutil.parser import parse

    date = _WHOLE_DATE.match(text)
    numbers = {int(date["first"]), int(date["second"])} if date and date["first"] else set()
    if (len(numbers) == 2 and max(numbers) <= 12) or (not date and re.match(r"\d\d?[/.-]\d\d?[/.-]\d", text)):
        raise _Ambiguous("could have the day or the month first")
    if date is None or len(text) > _LONGEST_TIME:
        raise ValueError(text)
    if re.search(r"(?i)(GMT|UTC)[+-]", text):
        raise _Ambiguous("has an offset that could be east or west")
    return parse(text, default=datetime.min, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name is not None:
        raise _Ambiguous(f"has the zone {name}, which could be one of several")
    return None if offset is None else timezone(timedelta(seconds=offset))


def read_event(text: Any, names: Mapping[str, str]) -> tuple[str, str, Terms, Terms]:
    """Return a sign, and a literal's parts. Its name is spelt as in `names`, which has each under its small letters."""
    if not isinstance(text, str) or not (text := text.strip()):
        raise ConationError("it has no `event`")
    sign = text[0] if text[0] in "+-" else ""
    if flat := _FLAT.fullmatch(text, len(sign)):  # Most are flat, and are read without the parser.
        args = tuple(map(_argument, flat[2].split(","))) if flat[2] else ()
        return sign, _spelt(flat[1], names), args, ()
    named = _NAME.match(text)
    try:
        term = parse_term(spell(Atom(_spelt(named[2], names))) + text[named.end() :] if named else text[len(sign) :])[0]
    except ProgramError as error:
        raise ConationError(f"cannot read the event {text!r}: {error.message}") from None
    if not is_ground(term):
        raise ConationError(f"the event {text!r} has a variable; put a name with a capital letter in quotes")
    return sign, *parts(term)


def _spelt(name: str, names: Mapping[str, str]) -> str:
    return names.get(name) or names.get(plain := plainly(name)) or plain


@lru_cache(maxsize=4096)
def _argument(word: str) -> Term:
    if (word := word.strip())[0] == '"':
        return word[1:-1]
    return Atom(word) if word[0].isalpha() else float(word) if "." in word else int(word)
