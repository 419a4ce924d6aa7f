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
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from conation.language.prose import listing
from conation.logic.errors import Failure, suggestion
from conation.logic.spelling import text
from conation.logic.terms import FALSE, FLAT, TRUE, Atom, Term, is_ground, is_list, items, listed
from conation.logic.values import to_term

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
_OF_TYPES: dict[object, str] = {str: "text", float: "number", int: "integer", date: "date", datetime: "time"}
_OF_JSON = {"string": "text", "number": "number", "integer": "integer", "date": "date", "date-time": "time"}
_TRUTHS = listed([TRUE, FALSE])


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
    if kind == "any":
        kind = "number" if _PLAIN_NUMBER.fullmatch(written.strip()) else "text"
    return read(kind, written)


def of_hint(hint: Any) -> Term:
    """Return the kind of the values that a type hint, or a JSON Schema, allows."""
    if isinstance(hint, dict):
        return _of_schema(hint)
    origin, args = get_origin(hint), [one for one in get_args(hint) if one is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(args) == 1):
        return of_hint(args[0])
    if origin is Literal:
        return _among(args)
    if not isinstance(hint, type):
        return "any"
    if issubclass(hint, Enum):
        return _among([member.value for member in hint])
    return _TRUTHS if hint is bool else _OF_TYPES.get(hint, "any")


def _of_schema(schema: dict[str, Any]) -> Term:
    if "enum" in schema:
        return _among(schema["enum"])
    name = schema["format"] if schema.get("format") in ("date", "date-time") else schema.get("type")
    return _TRUTHS if name == "boolean" else _OF_JSON.get(str(name), "any")


def _among(values: list[Any]) -> Term:
    return listed(map(to_term, values)) if values and FLAT.issuperset(map(type, values)) else "any"
