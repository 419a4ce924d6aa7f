"""Validating by JSON Schema as its authors mean it: with JavaScript's regular expressions, and exact decimals."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import regress
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

from conation.logic.decimals import rational
from conation.logic.errors import ConationError, Failure


@lru_cache(1024)
def _finder(pattern: str) -> Callable[[str], object]:
    """A schema that Python has written may have an expression that only Python reads."""
    for flags in ("u", None):
        with suppress(regress.RegressError):
            return regress.Regex(pattern, flags).find
    try:
        return re.compile(pattern).search
    except re.error:
        raise Failure("wrong_arguments", f"its schema's pattern {pattern!r} cannot be read") from None


def matches(pattern: str, text: str) -> bool:
    return _finder(pattern)(text.encode(errors="replace").decode()) is not None


def schemas_of(form: Mapping[str, Any], key: str) -> list[Any]:
    """Return what an object's schema says of a key by its name, or by a pattern."""
    found = [one for pattern, one in form.get("patternProperties", {}).items() if matches(pattern, key)]
    return found + ([form["properties"][key]] if key in form.get("properties", {}) else [])


def _pattern(validator: Any, pattern: str, value: Any, form: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r:.200} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, form: Any) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        for schema in schemas_of({"patternProperties": patterns}, key):
            yield from validator.descend(value[key], schema, path=key)


def _additional_properties(validator: Any, schema: Any, value: Any, form: Any) -> Iterator[ValidationError]:
    for key in [key for key in value if not schemas_of(form, key)] if isinstance(value, dict) else ():
        if schema is False:
            yield ValidationError(f"{key!r} is not one of its keys")
        else:
            yield from validator.descend(value[key], schema, path=key)


def _multiple_of(validator: Any, step: float, value: Any, form: Any) -> Iterator[ValidationError]:
    if validator.is_type(value, "number") and rational(value) % rational(step):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


@cache
def _extended(kind: Any) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "multipleOf": _multiple_of,
    }
    return validators.extend(kind, keywords)  # type: ignore[no-untyped-call]


def validator_of(schema: Mapping[str, Any], name: str) -> Any:
    """Return a validator, whose `schema` lacks `$schema`, since that would bring back the library's own keywords."""
    kind: Any = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(dict(schema), format_checker=None)
    except SchemaError as error:
        raise ConationError(f"the schema of `{name}` is not valid: {error.message}") from None
    plain = {key: value for key, value in schema.items() if key != "$schema"}
    return _extended(kind)(plain, registry=Registry())  # An empty registry fetches nothing.
