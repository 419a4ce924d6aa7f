"""The kinds of value that a person can be asked for, and reading what they give.

A kind is a term: one of `KINDS`, or a list of the values to choose from.

>>> read("number", "1,200")
1200
>>> read("text", 90210)
'90210'
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime

from conation.language.prose import listing
from conation.logic.errors import Failure, suggestion
from conation.logic.spelling import text
from conation.logic.terms import Atom, Term, is_ground, is_list, items

KINDS = {
    "any": "an answer",
    "text": "some text",
    "number": "a number in digits, such as 3 or 1,200.50",
    "integer": "a whole number in digits, such as 3",
    "date": "a date, such as 2027-02-01",
    "time": "a date and a time, such as 2027-02-01 09:00",
}
_NUMBER = re.compile(r"[-+]?([0-9]{1,15}|[1-9][0-9]{0,2}(,[0-9]{3}){1,4})(\.[0-9]{1,15})?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{2}0")


def choices(kind: Term) -> list[Term]:
    """Return the values of a kind that is a list; otherwise none."""
    return list(items(kind)) if is_list(kind) else []


def check(kind: Term) -> None:
    """Raise a Failure unless a term is a kind."""
    if not (is_ground(kind) and (choices(kind) or kind in KINDS)):
        hint = suggestion(text(kind), KINDS) or f"; write {listing(KINDS, 'or')}, or a list to choose from"
        raise Failure("wrong_arguments", f"{kind} is not a kind of answer{hint}")


def wanted(kind: Term) -> str:
    """Return in words what a kind asks for."""
    return f"one of {', '.join(map(text, choices(kind)))}" if is_list(kind) else KINDS[text(kind)]


def read(kind: Term, given: Term) -> Term:
    """Return a value as one of a kind, or raise a Failure that says what to give."""
    if kind == "any" or given in choices(kind):
        return given
    written = text(given).strip()
    with suppress(ValueError):
        if written and (value := _converted(kind, given, written)) is not None:
            return value
    shown = f"“{written[:80]}” will not do" if written else "this is blank"
    raise Failure("wrong_arguments", f"{shown}; give {wanted(kind)}")


def _converted(kind: Term, given: Term, written: str) -> Term | None:
    if is_list(kind):
        return next((one for one in choices(kind) if text(one).casefold() == written.casefold()), None)
    if kind == "text":
        return given if isinstance(given, Atom) else written
    if kind == "date":
        return date.fromisoformat(written).isoformat()
    if kind == "time":
        return datetime.fromisoformat(written).isoformat() if ":" in written else None
    if not (isinstance(given, (int, float)) or _NUMBER.fullmatch(written)):
        return None
    number = given if isinstance(given, (int, float)) else float(written.replace(",", ""))
    return int(number) if number % 1 == 0 else number if kind == "number" else None


def typed(kind: Term, written: str) -> Term:
    """Return what someone has typed. Where any kind will do, it is a number if it is written as a plain one."""
    if kind == "number" and _TWO_WAYS.fullmatch(written := written.strip()):
        raise Failure(
            "wrong_arguments",
            f"“{written}” can be read in two ways; write {written.replace('.', '')} or {float(written):g}",
        )
    if kind == "any":
        kind = "number" if _PLAIN_NUMBER.fullmatch(written.strip()) else "text"
    return read(kind, written)
