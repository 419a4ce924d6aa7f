"""What a type hint, or a JSON Schema, shows of an argument."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from conation.actions.parameters import EMPTY, Parameter
from conation.actions.signature import Argument
from conation.logic.terms import ABSENT, FALSE, FLAT, TRUE, Term, listed
from conation.logic.values import to_term

_TRUTHS = listed([TRUE, FALSE])
_OF_TYPES: dict[object, Term] = {str: "text", int: "integer", float: "number", Decimal: "number", bool: _TRUTHS}
_OF_TYPES |= {date: "date", datetime: "time", EMPTY: "any", Any: "any"}
_OF_JSON: dict[object, Term] = {"string": "text", "integer": "integer", "number": "number", "boolean": _TRUTHS}
_OF_FORMATS = {"date": "date", "date-time": "time"}


def argument_of(parameter: Parameter) -> Argument:
    """Return what a parameter's type hint, or its JSON Schema, shows of it."""
    hint, default = parameter.annotation, parameter.default
    is_schema = isinstance(hint, dict | bool)
    kind, shape, is_nullable = _of_schema(hint) if is_schema else _of_hint(hint)
    if "writeOnly" in str(hint) if is_schema else parameter.may_be_secret:
        kind, shape = "any", "secret"
    return Argument(
        parameter.name, kind, parameter.is_required, shape, is_nullable or default is None or default is ABSENT
    )


class _Type(NamedTuple):
    kind: Term = "any"
    shape: str = "other"
    is_nullable: bool = False

    def as_list(self) -> _Type:
        return _Type(self.kind, "list") if self.shape == "value" else _Type()


def _of_hint(hint: Any) -> _Type:
    origin, args = get_origin(hint), [one for one in get_args(hint) if one is not NoneType]
    if origin is Annotated:
        return _of_hint(args[0])
    if origin in (Union, UnionType):
        kinds = set(map(_of_hint, args))
        one = _Type("number", "value") if set(args) == {int, float} else kinds.pop() if len(kinds) == 1 else _Type()
        return one._replace(is_nullable=NoneType in get_args(hint))
    if origin is Literal:
        return _among(get_args(hint))
    if (origin or hint) in (list, set, frozenset):
        return _of_hint(args[0] if args else Any).as_list()
    if isinstance(hint, type) and issubclass(hint, Enum | PurePath):
        return _among([member.value for member in hint]) if issubclass(hint, Enum) else _Type("text", "value")
    return next((_Type(kind, "value") for known, kind in _OF_TYPES.items() if hint is known), _Type())


def _of_schema(schema: Any) -> _Type:
    if not isinstance(schema, dict):
        return _Type()
    name = schema.get("type")
    forms = (
        [{**schema, "type": one} for one in name]
        if isinstance(name, list)
        else schema.get("anyOf", schema.get("oneOf"))
    )
    if forms:
        kinds = [_of_schema(one) for one in forms if not (isinstance(one, dict) and one.get("type") == "null")]
        return (kinds[0] if len(kinds) == 1 else _Type())._replace(is_nullable=len(kinds) < len(forms))
    if "enum" in schema:
        return _among(schema["enum"])
    if name == "array":
        return _of_schema(schema.get("items")).as_list()
    kind = _OF_FORMATS.get(schema.get("format", "")) or _OF_JSON.get(name)
    return _Type() if kind is None else _Type(kind, "value")


def _among(values: Sequence[Any]) -> _Type:
    plain = [value for value in values if value is not None]
    if not (plain and FLAT.issuperset(map(type, plain))):
        return _Type()
    return _Type(listed(map(to_term, plain)), "value", len(plain) < len(values))
