"""External actions: Python functions that plans call."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any, NamedTuple

from conation.language.parser import parse_term
from conation.logic.errors import ConationError, Failure
from conation.logic.spelling import spell
from conation.logic.terms import Struct, Term, Terms, Var, is_ground, is_literal, literal, parts, substitute, variables
from conation.logic.values import to_python, to_term
from conation.state.deeds import UNKNOWN, Deed, is_unknown

_Kind = inspect.Parameter
_EMPTY = inspect.Parameter.empty
_KEY: ContextVar[str] = ContextVar("key")


def action_key() -> str:
    """Inside an action, the key of this call. It is the same if the call is made again, after a crash or a time-out."""
    if (key := _KEY.get(None)) is None:
        raise ConationError("only a running action has a key")
    return key


class Parameter(NamedTuple):
    """Unlike Python's, it may have any name."""

    name: str
    annotation: Any
    default: Any = _EMPTY
    kind: object = None


class Action:
    """A function, and what the agent may assume about it."""

    is_deferred = False
    """Whether it is an environment's, and so is carried out between rounds."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        returns: bool = False,
        idempotent: bool = False,
        read_only: bool = False,
        effects: Iterable[str] = (),
        timeout: float | None = None,
    ) -> None:
        self.function, self.timeout = function, timeout
        self.name: str = name or function.__name__
        self.returns, self.idempotent, self.read_only = returns, idempotent, read_only
        if timeout is not None and not (inspect.iscoroutinefunction(function) and timeout > 0):
            raise ConationError(f"a time-out must be above 0, and for an async function; `{self.name}` cannot have it")
        every = self._parameters()
        self.parameters = [p for p in every if p.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)]
        self.more = next((p for p in every if p.kind is _Kind.VAR_POSITIONAL), None)
        self.required = sum(p.default is _EMPTY for p in self.parameters)
        self._names = [p.name for p in self.parameters]
        self._keywords = [p.name for p in self.parameters if p.kind is _Kind.KEYWORD_ONLY]
        kinds = tuple([p.annotation for p in self.parameters])
        self._simple = kinds if not returns and all(kind in (int, float, str) for kind in kinds) else None
        """The types of the arguments of a call that needs no validation, if there can be one."""
        self.effects = [self._effect(text) for text in ([effects] if isinstance(effects, str) else effects)]

    def _parameters(self) -> list[Parameter]:
        try:
            found = inspect.signature(self.function, eval_str=True).parameters.values()
        except NameError as error:
            raise ConationError(f"cannot read the type hints of action `{self.name}`: {error}") from None
        return [Parameter(p.name, p.annotation, p.default, p.kind) for p in found]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments by name."""
        from pydantic import ConfigDict, Field, PydanticUserError, create_model

        fields: dict[str, Any] = {
            f"p{at}": (
                Any if p.annotation is _EMPTY else p.annotation,
                Field(... if p.default is _EMPTY else p.default, alias=p.name),
            )
            for at, p in enumerate(self.parameters)
        }
        try:
            return dict(create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields).model_json_schema())
        except PydanticUserError:
            raise ConationError(f"the action {self} takes a type that JSON cannot give") from None

    def _effect(self, text: str) -> tuple[Term, dict[Var, int]]:
        """An effect, and for each of its variables the position of the parameter of that name."""
        term, _ = parse_term(text)
        positions = {p.name.replace("_", "").lower(): at for at, p in enumerate(self.parameters)}
        try:
            return term, {var: positions[var.name.replace("_", "").lower()] for var in variables(term)}
        except KeyError as error:
            raise ConationError(f"the effect {text} names {error}, which `{self.name}` does not take") from None

    def __str__(self) -> str:
        names = [p.name for p in self.parameters] + ["..."] * bool(self.more) + ["Result"] * self.returns
        return f"{self.name}({', '.join(names)})"

    def accepts(self, arity: int) -> bool:
        """Whether a plan may call it with so many arguments."""
        given = arity - self.returns
        return self.required <= given and (self.more is not None or given <= len(self.parameters))

    def positional(self, args: Terms, named: Terms) -> Terms:
        """The arguments of a call that gives some by name, as in `refund(a1)[amount(5)]`."""
        by_name = {
            parts(annot)[0]: parts(annot)[1][0] for annot in named if is_literal(annot) and len(parts(annot)[1]) == 1
        }
        rest = self.parameters[len(args) :]
        if unknown := [key for key in by_name if key not in [parameter.name for parameter in rest]]:
            raise Failure("wrong_arguments", f"the action {self} has no further argument `{unknown[0]}`")
        while rest and rest[-1].name not in by_name:
            rest = rest[:-1]
        if missing := [p.name for p in rest if p.name not in by_name and p.default is _EMPTY]:
            raise Failure("wrong_arguments", f"the action {self} needs `{missing[0]}`")
        return args + tuple([by_name[p.name] if p.name in by_name else to_term(p.default) for p in rest])

    def arguments(self, args: Terms) -> list[Any]:
        """A call's Python arguments, validated and with defaults."""
        if tuple(map(type, args)) == self._simple:
            return list(args)
        if not self.accepts(len(args)):
            missing = self.parameters[max(len(args) - self.returns, 0) : self.required]
            needs = f"; it needs `{missing[0].name}`" if missing else ""
            raise Failure("wrong_arguments", f"{literal(self.name, args)} does not fit the action {self}{needs}")
        given = args[: len(args) - self.returns]
        formal = self.parameters + [self.more] * (len(given) - len(self.parameters)) if self.more else self.parameters
        values = [self._validated(parameter, arg) for parameter, arg in zip(formal, given, strict=False)]
        return values + [parameter.default for parameter in self.parameters[len(given) :]]

    def prepare(self, args: Terms) -> tuple[list[Any], list[Deed]]:
        """A call's Python arguments, and the deeds that the gate must judge."""
        values = self.arguments(args)
        terms = tuple(map(_judged, self._as_taken(values)))
        named = tuple(map(Struct, self._names, zip(terms)))
        deeds = [Deed("action", literal(self.name, (*terms, Var()) if self.returns else terms, named), self.required)]
        for effect, positions in self.effects:
            deeds.append(Deed("effect", substitute(effect, {var: terms[at] for var, at in positions.items()})))
        return values, deeds

    def _as_taken(self, values: list[Any]) -> list[Any]:
        """The arguments as the function will understand them."""
        return values

    def judged_as(self, parameter: Parameter, arg: Term) -> Term | None:
        """What the gate would see of an argument; None if the action cannot take it."""
        if parameter.default is not _EMPTY and _judged(parameter.default) == arg:
            return arg
        try:
            return _judged(self._validated(parameter, arg))
        except Failure:
            return None

    def _validated(self, parameter: Parameter, arg: Term) -> Any:
        kind = parameter.annotation
        if is_unknown(arg):
            return arg
        if not is_ground(arg):
            raise Failure("wrong_arguments", f"`{self.name}` has no value for `{parameter.name}`")
        if kind is str and isinstance(arg, str):
            return arg
        value = to_python(arg)
        if kind is _EMPTY or type(value) is kind:
            return value
        from pydantic import ValidationError

        try:
            return self._adapters[parameter.name].validate_python(value)
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            message = f"`{self.name}` cannot take {spell(arg)} as `{parameter.name}`: {cause[0].lower()}{cause[1:]}"
            raise Failure("wrong_arguments", message) from None

    @cached_property
    def _adapters(self) -> dict[str, Any]:
        from pydantic import ConfigDict, PydanticUserError, TypeAdapter

        def adapter(kind: Any) -> Any:
            try:
                return TypeAdapter(kind, config=ConfigDict(arbitrary_types_allowed=True))
            except PydanticUserError:  # A model or a dataclass brings its own configuration.
                return TypeAdapter(kind)

        return {p.name: adapter(p.annotation) for p in (*self.parameters, *filter(None, [self.more]))}

    def apply(self, values: Sequence[Any], *first: Any) -> Any:
        if not self._keywords:
            return self.function(*first, *values)
        by_name = {name: value for name, value in zip(self._names, values, strict=False) if name in self._keywords}
        return self.function(*first, *values[: len(values) - len(by_name)], **by_name)

    def invoke(self, values: Sequence[Any], key: str) -> Any:
        """Call the function under a key. If it is async, this gives what is to be awaited."""
        token = _KEY.set(key)
        try:
            result = self.apply(values)
        finally:
            _KEY.reset(token)
        return self._awaited(result, key) if inspect.isawaitable(result) else result

    async def _awaited(self, work: Awaitable[Any], key: str) -> Any:
        import asyncio

        token = _KEY.set(key)
        try:
            return await asyncio.wait_for(work, self.timeout)
        finally:
            _KEY.reset(token)

    def failure(self, call: Term, error: BaseException) -> Failure:
        """An exception from the function, as the failure of a step."""
        name, args, _ = parts(call)
        place, trace = "", error.__traceback__
        while trace is not None:
            code = trace.tb_frame.f_code
            if code is getattr(self.function, "__code__", None):
                place = f" at {code.co_filename}:{trace.tb_lineno}"
            trace = trace.tb_next
        cause = f"{type(error).__name__}{': ' if str(error) else ''}{error}"
        return Failure("action_failed", f"{literal(name, args)} raised {cause}{place}")


def _judged(value: Any) -> Term:
    """An argument as the gate sees it. A default may be something that no term can stand for."""
    try:
        return to_term(value)
    except Failure:
        if isinstance(value, (float, list, dict)):
            raise
        return UNKNOWN
