"""Actions whose arguments are described by a JSON Schema, such as another server's tools."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from typing import Any

from conation.execution.actions import Action, Parameter
from conation.logic.errors import ConationError, Failure, extra
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, Terms, is_ground
from conation.logic.values import to_python
from conation.state.deeds import Deed, is_unknown

with extra("mcp"):
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

ABSENT = Struct("absent")
"""What the gate sees of an argument that is left out and has no default. No comparison with it can be judged."""


class SchemaAction(Action):
    """Its function takes one dict. Nothing is coerced, and an argument that the schema does not name is refused."""

    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any], **options: Any) -> None:
        self._schema = dict(schema)
        kind = validators.validator_for(self._schema, Draft202012Validator)
        try:
            kind.check_schema(self._schema)
        except SchemaError as error:
            raise ConationError(f"the schema of `{options['name']}` is not valid: {error.message}") from None
        self._validator = kind(self._schema, registry=Registry())  # An empty registry fetches nothing.
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(self._schema))
        super().__init__(function, **options)

    def _parameters(self) -> list[Parameter]:
        """Those that are required come first."""
        required = self._schema.get("required", [])
        properties = {**self._schema.get("properties", {})}
        properties |= {name: {} for name in required if name not in properties}
        defaults = {
            name: one.get("default", ABSENT) if isinstance(one, dict) else ABSENT for name, one in properties.items()
        }
        return [
            *(Parameter(name, one) for name, one in properties.items() if name in required),
            *(Parameter(name, one, defaults[name]) for name, one in properties.items() if name not in required),
        ]

    @property
    def schema(self) -> dict[str, Any]:
        return self._schema

    def _validated(self, parameter: Parameter, arg: Term) -> Any:
        if is_unknown(arg):
            return arg
        if not is_ground(arg):
            raise Failure("wrong_arguments", f"`{self.name}` has no value for `{parameter.name}`")
        if (value := to_python(arg)) != parameter.default or type(value) is not type(parameter.default):
            self._check(parameter.annotation, value, f"`{self.name}` cannot take {spell(arg)} as `{parameter.name}`")
        return value

    def _check(self, schema: Any, value: Any, what: str) -> None:
        try:
            error = next(self._validator.evolve(schema=schema).iter_errors(value), None)
        except Unresolvable as unresolvable:
            raise Failure("wrong_arguments", f"{what}: its schema refers elsewhere ({unresolvable})") from None
        if error is not None:
            raise Failure("wrong_arguments", f"{what}: {error.message}")

    def arguments(self, args: Terms) -> list[Any]:
        """The tool would fill in the defaults inside an argument, so the gate must see them too."""
        pairs = zip(self.parameters, super().arguments(args), strict=True)
        try:
            return [self._completed(parameter.annotation, value) for parameter, value in pairs]
        except (Unresolvable, RecursionError):
            raise Failure("wrong_arguments", f"the defaults in the schema of `{self.name}` cannot be told") from None

    def _completed(self, schema: Any, value: Any) -> Any:
        for form in self._forms(schema, value) if isinstance(value, (dict, list)) else ():
            if isinstance(value, dict):
                known, other = form.get("properties", {}), form.get("additionalProperties")
                defaults = {key: self._default(one) for key, one in known.items() if key not in value}
                value = value | {key: default for key, default in defaults.items() if default is not None}
                value = {key: self._completed(known.get(key, other), item) for key, item in value.items()}
            else:
                schemas = chain(form.get("prefixItems", ()), repeat(form.get("items")))
                value = list(map(self._completed, schemas, value))
        return value

    def _default(self, schema: Any) -> Any:
        return next((form["default"] for form in self._forms(schema, ABSENT) if "default" in form), None)

    def _forms(self, schema: Any, value: Any) -> Iterator[dict[str, Any]]:
        """A schema, and the others that it says a value fits. Of alternatives, that is the first that it does."""
        if isinstance(schema, dict):
            yield schema
            more = [*schema.get("allOf", ())]
            more += [self._resolver.lookup(schema["$ref"]).contents] if "$ref" in schema else []
            for options in (schema.get("anyOf", ()), schema.get("oneOf", ())) if value is not ABSENT else ():
                more += islice((one for one in options if self._validator.evolve(schema=one).is_valid(value)), 1)
            for form in more:
                yield from self._forms(form, value)

    def prepare(self, args: Terms) -> tuple[list[Any], list[Deed]]:
        values, deeds = super().prepare(args)
        if not is_unknown(*args):
            self._check(self._schema, self._by_name(values), f"`{self.name}` cannot take these arguments")
        return values, deeds

    def _by_name(self, values: Sequence[Any]) -> dict[str, Any]:
        """A default is sent as the gate saw it, unless it is null, which schemas often give though they forbid it."""
        pairs = zip(self.parameters, values, strict=True)
        return {p.name: value for p, value in pairs if value != ABSENT and not (value is None and p.default is None)}

    def apply(self, values: Sequence[Any], *first: Any) -> Any:
        return self.function(*first, self._by_name(values))
