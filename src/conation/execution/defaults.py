"""The defaults that a tool with a JSON Schema fills in for itself, at any depth."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

_MISSING = object()


class Defaults:
    def __init__(self, validator: Any) -> None:
        self._validator = validator
        self._resolver = Registry().resolver_with_root(Resource.from_contents(validator.schema, DRAFT202012))

    def completed(self, schema: Any, value: Any) -> Any:
        """A copy of a value with every default but null."""
        for form in self._forms(schema, value) if isinstance(value, (dict, list)) else ():
            value = self._object(form, value) if isinstance(value, dict) else self._array(form, value)
        return value

    def _object(self, form: dict[str, Any], value: dict[str, Any]) -> dict[str, Any]:
        known = form.get("properties", {})
        defaults = {key: self._default(schema) for key, schema in known.items() if key not in value}
        found = value | {key: default for key, default in defaults.items() if default is not None}
        for key, item in found.items():
            schemas = [one for pattern, one in form.get("patternProperties", {}).items() if re.search(pattern, key)]
            schemas += [known[key]] if key in known else []
            found[key] = self.completed({"allOf": schemas or [form.get("additionalProperties")]}, item)
        return found

    def _array(self, form: dict[str, Any], value: list[Any]) -> list[Any]:
        first, others = form.get("prefixItems", ()), form.get("items")
        if isinstance(others, list):
            first, others = others, form.get("additionalItems")
        return list(map(self.completed, chain(first, repeat(others)), value))

    def _default(self, schema: Any) -> Any:
        return next((form["default"] for form in self._forms(schema, _MISSING) if "default" in form), None)

    def _forms(self, schema: Any, value: Any) -> Iterator[dict[str, Any]]:
        """A schema, and the others that it says a value fits. Of alternatives, that is the first that it does."""
        if not isinstance(schema, dict):
            return
        yield schema
        more = [*schema.get("allOf", ())]
        with suppress(Unresolvable):
            more += [self._resolver.lookup(schema["$ref"]).contents] if "$ref" in schema else []
            for options in (schema.get("anyOf", ()), schema.get("oneOf", ())):
                fitting = (one for one in options if self._validator.evolve(schema=one).is_valid(value))
                more += options if value is _MISSING else islice(fitting, 1)
        for form in more:
            yield from self._forms(form, value)
