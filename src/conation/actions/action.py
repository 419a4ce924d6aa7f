"""External actions: Python functions that plans and callers call.

>>> def pay(to: str, amount: float = 10) -> None: ...
>>> Action(pay).bind({"to": "Ada"}).deed.by_name
'pay(to="Ada", amount=10)'
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, MappingView
from contextlib import suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from typing import Any, TypeAlias, cast

from conation.actions.bulk import abridged
from conation.actions.deeds import Deed, is_unknown, shortened
from conation.actions.parameters import EMPTY, Parameter
from conation.actions.signature import Signature, summary_of
from conation.actions.values import Packer, comparable, judged, masked, rewound, secrets_in, texts_of, unpacked
from conation.actions.wording import UNKNOWN
from conation.language.parser import parse_term
from conation.logic.decimals import Digits
from conation.logic.errors import ConationError, Failure
from conation.logic.spelling import MASK, spell
from conation.logic.terms import (
    ABSENT,
    FLAT,
    Atom,
    Collection,
    Struct,
    Term,
    Terms,
    Var,
    is_ground,
    literal,
    resolve,
    substitute,
    variables,
)

Given: TypeAlias = Mapping[str, Any]
"""Arguments as Python values or as terms, by name. The name of one that is given by position is `*0`, `*1`, ..."""

_Kind = inspect.Parameter
_KEY: ContextVar[str] = ContextVar("key")


def action_key() -> str:
    """Inside an action, the key of this call. It is the same if the call is made again, after a crash or a time-out."""
    if (key := _KEY.get(None)) is None:
        raise ConationError("only a running action has a key")
    return key


def is_in_action() -> bool:
    """Whether the code in hand has been called by an action's function."""
    return _KEY.get(None) is not None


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
        inline: bool = False,
        takes: float | timedelta = 0,
    ) -> None:
        self.function, self.timeout, self.inline = function, timeout, inline
        self.name: str = name or function.__name__
        self.returns, self.idempotent, self.read_only = returns, idempotent, read_only
        self.is_async = inspect.iscoroutinefunction(function)
        if timeout is not None and not (self.is_async and timeout > 0):
            raise ConationError(f"a time-out must be above 0, and for an async function; `{self.name}` cannot have it")
        self.takes = takes.total_seconds() if isinstance(takes, timedelta) else takes
        if not (isinstance(self.takes, (int, float)) and 0 <= self.takes < math.inf):
            raise ConationError(f"`takes` must be seconds or a timedelta; `{self.name}` cannot have {takes!r}")
        every = self._parameters()
        self.parameters = [p for p in every if p.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)]
        self.more = next((p for p in every if p.kind is _Kind.VAR_POSITIONAL), None)
        self.required = sum(p.is_required for p in self.parameters)
        self._named = {p.name: p for p in self.parameters}
        self._defaults = {p.name: p.default for p in self.parameters}
        self._keywords = [p.name for p in self.parameters if p.kind is _Kind.KEYWORD_ONLY]
        self.effects = [self._effect(one) for one in ([effects] if isinstance(effects, str) else effects)]

    def _parameters(self) -> list[Parameter]:
        try:
            found = inspect.signature(self.function, eval_str=True).parameters.values()
        except NameError as error:
            raise ConationError(f"cannot read the type hints of action `{self.name}`: {error}") from None
        return list(map(Parameter.of, found))

    @property
    def outline(self) -> Hashable:
        """It is equal for two actions that make the same deeds of the same arguments."""
        is_plain = all(p.annotation in (EMPTY, int, float, str) and p.is_required for p in self.parameters)
        if not is_plain or self.effects or self.more:
            return self
        hints = tuple([(p.name, p.annotation) for p in self.parameters])
        return cast(Hashable, (type(self), self.name, self.returns, self.function.__doc__, hints))

    @property
    def description(self) -> str:
        return "" if isinstance(self.function, partial) else inspect.getdoc(self.function) or ""

    @cached_property
    def signature(self) -> Signature:
        from conation.actions.hints import argument_of

        arguments = tuple(map(argument_of, self.parameters))
        return Signature(self.name, summary_of(self.description), arguments, self.returns, self.read_only)

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments by name."""
        from pydantic import ConfigDict, Field, PydanticUserError, create_model

        fields: dict[str, Any] = {}
        for at, p in enumerate(self.parameters):
            options: dict[str, Any] = {"default_factory": p.factory, "description": p.description, "alias": p.name}
            options = {word: value for word, value in options.items() if value is not None}
            options |= {} if p.default is EMPTY else {"default": p.default}
            fields[f"p{at}"] = Any if p.annotation is EMPTY else p.annotation, Field(**options)
        try:
            return dict(create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields).model_json_schema())
        except PydanticUserError:
            raise ConationError(f"the action {self} takes a type that JSON cannot give") from None

    def _effect(self, written: str) -> tuple[Term, dict[Var, int]]:
        """An effect, and for each of its variables the position of the parameter of that name."""
        term, _ = parse_term(written)
        positions = {p.name.replace("_", "").lower(): at for at, p in enumerate(self.parameters)}
        try:
            return term, {var: positions[var.name.replace("_", "").lower()] for var in variables(term)}
        except KeyError as error:
            raise ConationError(f"the effect {written} names {error}, which `{self.name}` does not take") from None

    def __str__(self) -> str:
        names = [p.name for p in self.parameters] + ["..."] * bool(self.more) + ["Result"] * self.returns
        return f"{self.name}({', '.join(names)})"

    def accepts(self, arity: int) -> bool:
        """Whether a plan may call it with so many arguments."""
        given = arity - self.returns
        return self.required <= given and (self.more is not None or given <= len(self.parameters))

    def given(self, args: Terms) -> dict[str, Term]:
        """Return the arguments of a plan's step by name, without the one for the result."""
        inputs = args[: len(args) - self.returns]
        if len(args) < self.returns or (self.more is None and len(inputs) > len(self.parameters)):
            raise Failure("wrong_arguments", f"{len(args)} arguments do not fit the action {self}")
        named = dict(zip(self._named, map(resolve, inputs), strict=False)) if inputs else {}
        if len(named) == len(inputs):
            return named
        return named | {f"*{at}": resolve(inputs[at]) for at in range(len(named), len(inputs))}

    def _by_name(self, given: Given) -> Given:
        if given.keys() <= self._named.keys():
            return given
        named: dict[str, Any] = {}
        for key, value in given.items():
            at = int(key[1:]) if key[:1] == "*" and key[1:].isdecimal() else None
            name = self.parameters[at].name if at is not None and at < len(self.parameters) else key
            if name in named or not (name in self._named or (at is not None and self.more)):
                what = f"argument `{name}`" if at is None else f"argument, as its number {at + 1}"
                raise Failure("wrong_arguments", f"the action {self} has no further {what}")
            named[name] = value
        return named

    def _is_simple(self, given: Given) -> bool:
        """Whether each parameter, in order, has a string or a number that is its own term and needs no validation."""
        if len(given) != len(self.parameters):
            return False
        for parameter, (name, value) in zip(self.parameters, given.items(), strict=True):
            kind = type(value)
            if name != parameter.name or not (parameter.annotation is kind or parameter.annotation is EMPTY):
                return False
            if not (kind is str or ((kind is int or kind is float) and -1e300 < value < 1e300)):
                return False
        return True

    def _parameter(self, name: str) -> Parameter:
        found = self._named.get(name, self.more)
        assert found is not None
        return found

    def _python(self, parameter: Parameter, arg: Any) -> Any:
        """An argument as a Python value that its caller can no longer change."""
        if type(arg) in FLAT:
            return unpacked(arg) if type(arg) is Atom and parameter.annotation is not str else arg
        if isinstance(arg, (Struct, Var, Collection, Digits)):
            if not is_ground(arg):
                raise Failure("wrong_arguments", f"`{self.name}` has no value for `{parameter.name}`")
            return arg if is_unknown(arg) else unpacked(arg)
        with _Blaming(self, parameter):
            if isinstance(arg, (Iterator, MappingView)):
                return rewound(iter(arg))  # type: ignore[arg-type]
            Packer().pack(arg)
            return deepcopy(arg)

    def _validated(self, parameter: Parameter, value: Any) -> Any:
        return parameter.validated(value)

    def may_be_secret(self, parameter: Parameter) -> bool:
        """Whether an argument may have a secret in it, at any depth."""
        return parameter.may_be_secret

    def values(self, given: Given) -> dict[str, Any]:
        """Return some arguments as the function is to get them, with no defaults. Raise a Failure if one is wrong."""
        if self._is_simple(given):
            return dict(given)
        given = self._by_name(given)
        return self._values({name: self._python(self._parameter(name), arg) for name, arg in given.items()})

    def _values(self, given: Given) -> dict[str, Any]:
        values = {}
        for name, value in given.items():
            parameter = self._parameter(name)
            if type(value) is parameter.annotation or (type(value) is Struct and is_unknown(value)):
                values[name] = value
            else:
                with _Blaming(self, parameter, value):
                    values[name] = self._validated(parameter, value)
        for parameter in self.parameters:
            if parameter.name not in values and parameter.factory is not None:
                with _Blaming(self, parameter):
                    values[parameter.name] = parameter.factory()
            elif parameter.name not in values and parameter.default is EMPTY:
                raise Failure("wrong_arguments", f"the action {self} needs `{parameter.name}`")
        return values

    def bind(self, given: Given) -> Invocation:
        """Validate some arguments, and work out what the gate is to judge. Raise a Failure if one is wrong."""
        if self._is_simple(given):
            simple = dict(given)
            return Invocation(self, simple, simple, simple, self._deeds(tuple(simple.values())), 0)
        python, arguments, packer = {}, {}, Packer(with_computed=True)
        for name, arg in self._by_name(given).items():
            python[name] = self._python(self._parameter(name), arg)
            with _Blaming(self, self._parameter(name)):
                arguments[name] = Packer().pack(python[name]) if type(arg) is not Atom else arg
        values, terms = self._values(python), {}
        for name, value in self._as_taken(values).items():
            with _Blaming(self, self._parameter(name)):
                terms[name] = packer.pack(value)
        portable = {p.name: terms[p.name] if p.name in terms else _default(p, packer) for p in self.parameters} | terms
        deeds = self._deeds(tuple(map(judged, portable.values())) if packer.is_marked else tuple(portable.values()))
        if packer.is_marked and (secrets := secrets_in(*portable.values())):
            for deed, shown in zip(deeds, self._deeds(tuple(map(masked, portable.values()))), strict=True):
                deed.masked, deed.secrets = shown.term, texts_of(secrets)
        return Invocation(self, arguments, values, terms, deeds, packer.objects)

    def as_given(self, given: Given) -> Deed:
        """Return a call whose arguments do not fit, for the record. Any that may be a secret is masked."""
        has_secrets, named = any(map(self.may_be_secret, self.parameters)), list[Term]()
        for name, arg in given.items():
            parameter = self._named.get(name)
            shown: Term = MASK
            with suppress(Exception):
                if not (self.may_be_secret(parameter) if parameter else has_secrets):
                    shown = judged(masked(Packer().pack(unpacked(arg) if isinstance(arg, Struct) else arg)))
            named.append(Struct(name, (shown,)))
        return Deed("action", abridged(literal(self.name, (), tuple(named))), 0)

    def _as_taken(self, values: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function will understand them."""
        return values

    def _deeds(self, terms: Terms) -> list[Deed]:
        named = terms and tuple(map(Struct, self._named, zip(terms)))
        deeds = [
            Deed("action", literal(self.name, (*terms, Var("Result")) if self.returns else terms, named), self.required)
        ]
        for effect, positions in self.effects:
            deeds.append(Deed("effect", substitute(effect, {var: terms[at] for var, at in positions.items()})))
        return deeds

    def restated(self, made: Deed, restated: Deed | None = None) -> Deed:
        """Return an earlier call in this signature, given how it was made and how it was last restated.

        Arguments go by name. A parameter in the place of one that has gone is that one renamed. Any other new one has
        its default, or is absent.
        """
        last = restated or made
        names, values = list(last.named), made.named | last.named
        is_same = names == list(self._named) and (last.required, last.has_result) == (self.required, self.returns)
        if is_same or last.required is None:
            return last
        for old, new in zip(names, self._named, strict=False):
            if old not in self._named and new not in values:
                values[new] = values[old]
        for parameter in [one for one in self.parameters if one.name not in values]:
            values[parameter.name] = ABSENT if parameter.default is EMPTY else masked(_default(parameter, Packer()))
        return self._deeds((*map(values.__getitem__, self._named), *last.unnamed))[0]

    def judged_as(self, parameter: Parameter, arg: Term) -> Term | None:
        """Return what the gate would see of an argument; None if the action cannot take it."""
        if parameter.default is not EMPTY and judged(_default(parameter, Packer())) == arg:
            return arg
        try:
            with _Blaming(self, parameter):
                return judged(Packer().pack(self._validated(parameter, self._python(parameter, arg))))
        except Failure:
            return None

    def completed(self, values: dict[str, Any], patterns: Iterable[Term]) -> dict[str, Any]:
        """Return the values to call it with, given the patterns through which rules read its calls."""
        return values

    def apply(self, values: Mapping[str, Any], *first: Any) -> Any:
        """Call the function, with the defaults that the gate saw."""
        full = {**self._defaults, **values}
        keywords = {name: full.pop(name) for name in self._keywords} if self._keywords else {}
        return self.function(*first, *full.values(), **keywords)

    def failure(self, deed: Deed, error: BaseException) -> Failure:
        """Return an exception from the function as the failure of a step."""
        place, trace = "", error.__traceback__
        while trace is not None:
            code = trace.tb_frame.f_code
            if code is getattr(self.function, "__code__", None) and not _is_ours(self.function):
                place = f" at {code.co_filename}:{trace.tb_lineno}"
            trace = trace.tb_next
        said = deed.redacted(described(error))
        return Failure("action_failed", f"{deed.shown} raised {type(error).__name__}{said and ': '}{said}{place}")


def _is_ours(function: Callable[..., Any]) -> bool:
    return str(function.__module__).startswith("conation.")


def is_awaitable(result: object) -> bool:
    """What `inspect.isawaitable` gives, but quickly for the commonest results."""
    return result is not None and type(result) not in FLAT and inspect.isawaitable(result)


def described(thing: object) -> str:
    """Return `str(thing)`, or its type if that raises."""
    with suppress(Exception):
        return str(thing)
    return f"<{type(thing).__name__}>"


def _default(parameter: Parameter, packer: Packer) -> Term:
    """A default may be something that no term can stand for, such as a client. It is the author's, not the caller's."""
    objects = packer.objects
    try:
        return packer.pack(parameter.default)
    except Failure:
        return UNKNOWN
    finally:
        packer.objects = objects


class _Blaming:
    """Turns whatever goes wrong with an argument into a Failure that names it, and shows it unless it may be secret."""

    __slots__ = ("action", "parameter", "value")

    def __init__(self, action: Action, parameter: Parameter, value: Any = EMPTY) -> None:
        self.action, self.parameter, self.value = action, parameter, value

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not isinstance(error, Exception):
            return
        action, is_secret, shown = self.action, self.action.may_be_secret(self.parameter), "this"
        with suppress(Exception):
            if self.value is not EMPTY and not is_secret:
                shown = shortened(spell(masked(Packer().pack(self.value))))
        cause = str(error) if isinstance(error, Failure) else type(error).__name__ if is_secret else repr(error)
        raise Failure(
            "wrong_arguments", f"`{action.name}` cannot take {shown} as `{self.parameter.name}`: {cause}"
        ) from None


@dataclass(eq=False, repr=False)
class Invocation:
    """An action with validated arguments."""

    action: Action
    arguments: dict[str, Term]
    """As they were given, in portable terms."""
    values: dict[str, Any]
    """As the function is to get them."""
    terms: dict[str, Term]
    """Those values, in portable terms."""
    deeds: list[Deed]
    """What the gate judges: the call, and then its declared effects."""
    objects: int

    @property
    def deed(self) -> Deed:
        return self.deeds[0]

    @cached_property
    def likeness(self) -> set[Term]:
        """Two calls are equal if they share one of these: the arguments as they were given, or as they are judged."""
        given = Struct("given", (self.action.name,), tuple(map(Struct, self.arguments, zip(self.arguments.values()))))
        return {comparable(judged(given)), comparable(named_form(self.deed.term))}

    def generated(self) -> dict[str, Term]:
        """Return the values that must be kept beside the given ones, for another process to make the same call."""
        if self.terms is self.arguments:
            return {}
        packed = {name: Packer().pack(value) for name, value in self.values.items()}
        kept = {name: term for name, term in packed.items() if term != self.arguments.get(name)}
        with suppress(Failure):
            if kept and self.action.bind(self.arguments).terms != self.terms:
                return kept
        return {}

    def run(self, key: str, values: Mapping[str, Any]) -> Any:
        """Call the function with a copy of these values. If it is async, this gives what is to be awaited."""
        if not FLAT.issuperset(map(type, values.values())):
            values = {name: deepcopy(one) for name, one in values.items()}
        token = _KEY.set(key)
        try:
            result = self.action.apply(values)
        finally:
            _KEY.reset(token)
        return self._awaited(result, key) if is_awaitable(result) else result

    async def _awaited(self, work: Awaitable[Any], key: str) -> Any:
        import asyncio

        token = _KEY.set(key)
        try:
            return await asyncio.wait_for(work, self.action.timeout)
        finally:
            _KEY.reset(token)


def named_form(call: Term) -> Term:
    """Return a judged call in a form that does not depend on the order of its action's parameters."""
    if not isinstance(call, Struct):
        return call
    return Struct(call.name, tuple([arg for arg in call.args[len(call.annots) :] if type(arg) is not Var]), call.annots)
