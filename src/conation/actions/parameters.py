"""The parameters of an action, and checking a value against one's type hint."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from conation.actions.values import rewound
from conation.logic.errors import Failure

EMPTY: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    """Unlike Python's, it may have any name."""

    name: str
    annotation: Any = EMPTY
    default: Any = EMPTY
    kind: object = None
    factory: Callable[..., Any] | None = None
    """What makes its default, if that is new for each call."""
    description: str | None = None

    @staticmethod
    def of(found: inspect.Parameter) -> Parameter:
        """Read a function's parameter. A `Field(...)` gives its default and its constraints, wherever it stands."""
        annotation, fields = found.annotation, sys.modules.get("pydantic.fields")
        marks = (found.default, *getattr(annotation, "__metadata__", ()))
        if fields is None or not any(isinstance(mark, fields.FieldInfo) for mark in marks):
            return Parameter(found.name, annotation, found.default, found.kind)
        annotation = Any if annotation is EMPTY else annotation
        if found.default is EMPTY:
            info = fields.FieldInfo.from_annotation(annotation)
        else:
            info = fields.FieldInfo.from_annotated_attribute(annotation, found.default)
        checks = [*info.metadata, *([fields.Field(discriminator=info.discriminator)] if info.discriminator else ())]
        annotation = Annotated[(info.annotation, *checks)] if checks else info.annotation
        default = EMPTY if info.is_required() or info.default_factory else info.default
        return Parameter(found.name, annotation, default, found.kind, info.default_factory, info.description)

    @property
    def is_required(self) -> bool:
        return self.default is EMPTY and self.factory is None

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import ConfigDict, PydanticUserError, TypeAdapter

        try:
            return TypeAdapter(self.annotation, config=ConfigDict(arbitrary_types_allowed=True))
        except PydanticUserError:  # A model or a dataclass brings its own configuration.
            return TypeAdapter(self.annotation)

    @cached_property
    def may_be_secret(self) -> bool:
        """Whether its type has a secret in it, at any depth."""
        if self.annotation in (EMPTY, int, float, str, bool):
            return False
        with suppress(Exception):
            return "writeOnly" in str(self._adapter.json_schema())
        return "Secret" in str(self._adapter.core_schema)

    def validated(self, value: Any) -> Any:
        """Return the value as the function is to get it, or raise a Failure that gives the cause."""
        if (
            self.annotation is EMPTY
            or type(value) is self.annotation
            or (self.annotation is str and isinstance(value, str))
        ):
            return value
        from pydantic import ValidationError

        try:
            return rewound(self._adapter.validate_python(value))
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"it fails the check `{first['type']}`" if self.may_be_secret else first["msg"]
            where = f" at `{'.'.join(map(str, first['loc']))}`" if first["loc"] else ""
            raise Failure("wrong_arguments", f"{cause[0].lower()}{cause[1:]}{where}") from None
