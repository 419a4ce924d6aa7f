"""Actions whose arguments are described by a JSON Schema, such as another server's tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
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

    from conation.execution.defaults import Defaults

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
        self._defaults = Defaults(self._validator)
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

    def _as_taken(self, values: list[Any]) -> list[Any]:
        try:
            whole = self._defaults.completed(self._schema, self._by_name(values))
        except RecursionError:
            raise Failure("wrong_arguments", f"the defaults in the schema of `{self.name}` have no end") from None
        return [whole.get(parameter.name, value) for parameter, value in zip(self.parameters, values, strict=True)]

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
