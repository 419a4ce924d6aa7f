"""Actions whose arguments are described by a JSON Schema, such as another server's tools."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from conation.actions.action import Action, Given
from conation.actions.deeds import is_unknown
from conation.actions.parameters import Parameter
from conation.actions.values import Packer, judged
from conation.logic.errors import ConationError, Failure, extra
from conation.logic.terms import ABSENT, Struct, Term, Var, is_literal, parts
from conation.logic.values import to_python

with extra("mcp"):
    from referencing.exceptions import Unresolvable

    from conation.actions.defaults import Defaults
    from conation.actions.validators import validator_of

OTHERS = "other_arguments"
"""The parameter that has, as one object, the arguments which a schema allows and does not name."""


class SchemaAction(Action):
    """Its function takes one dict. Nothing is coerced, and an argument that the schema does not expect is refused.

    The gate sees the defaults that the schema gives, at any depth. The function gets only those that a rule reads.
    """

    _has_others = False

    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any], **options: Any) -> None:
        self._given, self._validator = dict(schema), validator_of(schema, options["name"])
        self._schema = self._validator.schema
        self._has_secrets = "writeOnly" in str(self._schema)
        try:
            self._walker = Defaults(self._validator)
            super().__init__(function, **options)
        except RecursionError:
            raise ConationError(f"the schema of `{options['name']}` refers to itself without end") from None

    def _parameters(self) -> list[Parameter]:
        """Those that are required come first. One that only some alternatives have is checked with the whole call."""
        every, certain = self._walker.forms(self._schema), self._walker.certain(self._schema)
        required = [name for form in certain for name in form.get("required", ())]
        names = [*(name for form in every for name in form.get("properties", ())), *required]
        properties: dict[str, Any] = {name: {} for name in names}
        properties |= {name: one for form in reversed(certain) for name, one in form.get("properties", {}).items()}
        is_open = any(
            form.get("additionalProperties", False) is not False or form.get("patternProperties") for form in every
        )
        if OTHERS not in properties and (
            is_open or not any("properties" in form or "additionalProperties" in form for form in every)
        ):
            properties[OTHERS], self._has_others = {}, True
        defaults = {
            name: one.get("default", ABSENT) if isinstance(one, dict) else ABSENT for name, one in properties.items()
        }
        return [
            *(Parameter(name, one) for name, one in properties.items() if name in required),
            *(Parameter(name, one, defaults[name]) for name, one in properties.items() if name not in required),
        ]

    def _by_name(self, given: Given) -> Given:
        return super()._by_name(self._gathered(given) if self._has_others and not _is_gathered(given) else given)

    def _gathered(self, given: Given) -> dict[str, Any]:
        own = {
            name: value for name, value in given.items() if (name in self._named and name != OTHERS) or name[:1] == "*"
        }
        others = {name: value for name, value in given.items() if name not in own}
        return own | {OTHERS: others} if others else own

    def _spread(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if not (self._has_others and isinstance(others := values.get(OTHERS), dict)):
            return dict(values)
        if clash := others.keys() & (self._named.keys() - {OTHERS}):
            raise Failure("wrong_arguments", f"`{min(clash)}` is an argument of its own")
        return {name: value for name, value in values.items() if name != OTHERS} | others

    @property
    def schema(self) -> dict[str, Any]:
        return self._given

    def _is_simple(self, given: Given) -> bool:
        return False

    def may_be_secret(self, parameter: Parameter) -> bool:
        return self._has_secrets

    @property
    def outline(self) -> Hashable:
        return self

    def _validated(self, parameter: Parameter, value: Any) -> Any:
        value = to_python(judged(Packer().pack(value)))
        if not _is_default(parameter, value):
            self._check(parameter.annotation, value)
        return value

    def _check(self, schema: Any, value: Any) -> None:
        try:
            error = next(self._validator.evolve(schema=schema).iter_errors(value), None)
        except Unresolvable as unresolvable:
            raise Failure("wrong_arguments", f"its schema refers elsewhere ({unresolvable})") from None
        except re.error as unread:
            raise Failure("wrong_arguments", f"a pattern in its schema cannot be read ({unread})") from None
        if error is not None:
            raise Failure(
                "wrong_arguments", f"it fails the check `{error.validator}`" if self._has_secrets else error.message
            )

    def _as_taken(self, values: dict[str, Any]) -> dict[str, Any]:
        try:
            values = self._spread({name: value for name, value in values.items() if value != ABSENT})
            if not any(isinstance(value, Struct) and is_unknown(value) for value in values.values()):
                nulls = [name for name, value in values.items() if value is None is self._defaults.get(name, ABSENT)]
                self._check(self._schema, {name: value for name, value in values.items() if name not in nulls})
            whole = self._walker.completed(self._schema, values)
            whole = self._walker.hidden(self._schema, whole) if self._has_secrets else whole
        except RecursionError:
            raise Failure("wrong_arguments", f"the defaults in the schema of `{self.name}` have no end") from None
        except Failure as error:
            raise Failure("wrong_arguments", f"`{self.name}` cannot take these arguments: {error}") from None
        return (
            self._gathered(whole) if self._has_others else {name: whole[name] for name in whole if name in self._named}
        )

    def completed(self, values: dict[str, Any], patterns: Iterable[Term]) -> dict[str, Any]:
        sent = self._spread({name: value for name, value in values.items() if value != ABSENT})
        whole = self._walker.completed(self._schema, sent)
        effects = [Struct(self.parameters[at].name, (var,)) for _, used in self.effects for var, at in used.items()]
        for _, args, annots in (*map(parts, patterns), ("", (), tuple(effects))):
            by_position = tuple(map(Struct, self._named, zip(args)))
            sent = _with_read(sent, whole, Struct("object", (), by_position + annots))
        return sent

    def apply(self, values: Mapping[str, Any], *first: Any) -> Any:
        return self.function(*first, dict(values))


def _is_gathered(given: Given) -> bool:
    """Whether some arguments are those of a call that has been taken in before, and so are terms."""
    return isinstance(given.get(OTHERS), Struct)


def _is_default(parameter: Parameter, value: Any) -> bool:
    """Schemas often give a default, such as null, that they themselves forbid."""
    return bool(value == parameter.default and type(value) is type(parameter.default))


def _with_read(sent: Any, whole: Any, pattern: Term) -> Any:
    """A value with those of its defaults that a pattern reads."""
    if type(pattern) is Var and pattern.name == "_":
        return sent
    if not (isinstance(pattern, Struct) and pattern.name == "object" and isinstance(sent, dict)):
        return whole
    found = dict(sent)
    for key, inner, _ in (parts(annot) for annot in pattern.annots if is_literal(annot)):
        if key in whole and inner and not (type(inner[0]) is Var and inner[0].name == "_"):
            found[key] = _with_read(found[key], whole[key], inner[0]) if key in found else whole[key]
    return found
