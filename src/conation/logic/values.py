"""Python values as terms, and back."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from conation.logic.decimals import MAX_DIGITS, Digits, numeral
from conation.logic.errors import Failure
from conation.logic.terms import FALSE, NIL, TRUE, Atom, Collection, Struct, Term, Var, listed, unlisted

NULL = Atom("null")
MAX_DEPTH = 100
TOO_DEEP = f"a value is nested more than {MAX_DEPTH} levels deep, or contains itself"
_CONSTANTS = {TRUE: True, FALSE: False, NULL: None}


def to_term(value: object, depth: int = 0) -> Term:
    """A dict becomes `object[key(Value), ...]`, a sequence a list; a string stays a string."""
    if type(value) is str or (type(value) is int and -1e300 < value < 1e300):
        return value
    if value is None or isinstance(value, bool):
        return NULL if value is None else TRUE if value else FALSE
    if isinstance(value, (Atom, Struct, Var, Collection, Digits)):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (int, float, Decimal, Fraction)):
        if (isinstance(value, Decimal) and value.is_nan()) or not -sys.float_info.max <= value <= sys.float_info.max:
            raise Failure("wrong_arguments", "a value is too large, or is not a finite number")
        if isinstance(value, Decimal) and abs(int(value.as_tuple().exponent)) > MAX_DIGITS:
            raise Failure("wrong_arguments", f"a number has more than {MAX_DIGITS:,} digits")
        if isinstance(value, Decimal):
            return numeral(Fraction(value))
        return float(value) if isinstance(value, float) or value != int(value) else int(value)
    if depth > MAX_DEPTH:
        raise Failure("wrong_arguments", TOO_DEEP)
    if isinstance(value, Mapping):
        if any(str(key).startswith("[") for key in value):
            raise Failure("wrong_arguments", "the key of an object cannot start with `[`")
        pairs = tuple([Struct(str(key), (to_term(item, depth + 1),)) for key, item in value.items()])
        return Struct("object", (), pairs)
    if isinstance(value, (list, tuple)):
        return listed(to_term(item, depth + 1) for item in value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return Struct("seconds", (value.total_seconds(),))
    from pydantic_core import to_jsonable_python

    try:
        return to_term(to_jsonable_python(value), depth + 1)
    except ValueError:
        raise Failure("wrong_arguments", f"a {type(value).__name__} cannot be made into a term") from None


def to_python(term: Term) -> object:
    """The reverse of `to_term`. Other atoms and structures stay as they are."""
    if type(term) is Atom:
        return _CONSTANTS.get(term, term)
    if isinstance(term, Collection):
        is_map = term.kind == "map"
        return {k: to_python(v) for k, v in term.content.items()} if is_map else list(map(to_python, term.elements()))
    if type(term) is not Struct:
        return term
    elements, tail = unlisted(term)
    if tail == NIL:
        return [to_python(element) for element in elements]
    pairs = [annot for annot in term.annots if type(annot) is Struct and len(annot.args) == 1]
    if term.name == "object" and not term.args and len(pairs) == len(term.annots):
        return {pair.name: to_python(pair.args[0]) for pair in pairs}
    return term
