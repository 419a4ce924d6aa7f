"""The defaults that a tool with a JSON Schema fills in for itself, and its secrets, at any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from conation.actions.validators import schemas_of
from conation.actions.values import Hidden

_MISSING, _NO_ALTERNATIVE = object(), object()


class Defaults:
    def __init__(self, validator: Any) -> None:
        self._validator = validator
        self._resolver = Registry().resolver_with_root(Resource.from_contents(validator.schema, DRAFT202012))

    def completed(self, schema: Any, value: Any) -> Any:
        """Return a copy of a value with every default but null."""
        for form in self._forms(schema, value) if isinstance(value, (dict, list)) else ():
            if isinstance(value, dict):
                defaults = {
                    key: self._default(one) for key, one in form.get("properties", {}).items() if key not in value
                }
                value = value | {key: default for key, default in defaults.items() if default is not None}
            value = _mapped(self.completed, form, value)
        return value

    def hidden(self, schema: Any, value: Any) -> Any:
        """Return a copy of a value in which all that any form of the schema calls `writeOnly` is marked."""
        for form in self._forms(schema, _MISSING):
            if form.get("writeOnly") and value is not None and not isinstance(value, Hidden):
                return Hidden(value)
            if isinstance(value, (dict, list)):
                value = _mapped(self.hidden, form, value)
        return value

    def forms(self, schema: Any) -> list[dict[str, Any]]:
        """Return a schema with all that it refers to, or that it gives as an alternative."""
        return list(self._forms(schema, _MISSING))

    def certain(self, schema: Any) -> list[dict[str, Any]]:
        """Return those of its forms that every value must fit."""
        return list(self._forms(schema, _NO_ALTERNATIVE))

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
            for options in () if value is _NO_ALTERNATIVE else (schema.get("anyOf", ()), schema.get("oneOf", ())):
                fitting = (one for one in options if self._validator.evolve(schema=one).is_valid(value))
                more += options if value is _MISSING else islice(fitting, 1)
        for form in more:
            yield from self._forms(form, value)


def _mapped(change: Callable[[Any, Any], Any], form: dict[str, Any], value: Any) -> Any:
    """An object or an array in which each member has been changed, given its own schema."""
    if isinstance(value, list):
        first, others = form.get("prefixItems", ()), form.get("items")
        if isinstance(others, list):
            first, others = others, form.get("additionalItems")
        return list(map(change, chain(first, repeat(others)), value))
    found = {}
    for key, item in value.items():
        found[key] = change({"allOf": schemas_of(form, key) or [form.get("additionalProperties")]}, item)
    return found
