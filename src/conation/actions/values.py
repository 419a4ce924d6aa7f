"""The arguments and results of calls, as terms that lose nothing.

A *portable* term is what a store keeps of a value. It differs from what the gate sees only in that it marks secrets,
and keeps decimals, bytes and durations exactly.

>>> from decimal import Decimal
>>> term = Packer().pack({"price": Decimal("9.99")})
>>> judged(term), unpacked(term)
(object[price(9.99)], {'price': Decimal('9.99')})
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, fields, is_dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from itertools import islice
from typing import Any

from conation.logic.decimals import Digits
from conation.logic.errors import Failure
from conation.logic.spelling import MASK, SECRET, text
from conation.logic.terms import (
    Atom,
    Collection,
    Struct,
    Term,
    Terms,
    Var,
    is_a,
    listed,
    order,
    rewrite,
    subterms,
)
from conation.logic.values import MAX_DEPTH, TOO_DEEP, to_python, to_term

MAX_VALUES = 1_000_000
"""How many values one call may hold, at any depth."""

_DECIMAL, _BYTES, _DURATION = ("[decimal]", "[bytes]", "[duration]")
_MARKS = (SECRET, _DECIMAL, _BYTES, _DURATION)
_ListIterator: Any = type(iter([]))


@dataclass(frozen=True)
class Hidden:
    """A value that a schema says is secret."""

    value: Any


class Wrapped(ABC):
    """A result that its caller gets whole, and of which rules and plans see only a part."""

    @abstractmethod
    def content(self) -> object: ...

    @abstractmethod
    def whole(self) -> object: ...


def _is_pydantic(value: object, *kinds: str) -> bool:
    pydantic = sys.modules.get("pydantic")
    return pydantic is not None and isinstance(value, tuple([getattr(pydantic, kind) for kind in kinds]))


def _too_many() -> Failure:
    return Failure("wrong_arguments", f"it has more than {MAX_VALUES:,} values, which is the limit")


class Packer:
    """Makes portable terms. It raises a Failure for a value that no term can stand for."""

    def __init__(self, *, with_computed: bool = False) -> None:
        self._with_computed = with_computed
        self.objects = 0
        """How many values it has met that `unpacked` gives back as another type."""
        self.is_marked = False
        """Whether any term that it has made differs from what the gate is to see."""
        self._left = MAX_VALUES
        self._enclosing: set[int] = set()

    def pack(self, value: Any, depth: int = 0) -> Term:
        self._left -= 1
        if self._left < 0:
            raise _too_many()
        if depth > MAX_DEPTH:
            raise Failure("wrong_arguments", TOO_DEEP)
        if value is None or type(value) in (str, int, float, bool, Atom, Digits):
            return to_term(value)
        if isinstance(value, (Struct, Var)):
            if isinstance(value, Var) or not value.ground:
                raise Failure("wrong_arguments", "it has a variable with no value")
            return value
        if isinstance(value, (Decimal, bytes, bytearray, timedelta, Hidden)) or _is_secret(value):
            self.is_marked = True
            return self._marked(value, depth + 1)
        self.objects += type(value) not in (list, tuple, dict)
        if id(value) in self._enclosing:
            raise Failure("wrong_arguments", "it contains itself")
        self._enclosing.add(id(value))
        try:
            return self._container(value, depth + 1)
        finally:
            self._enclosing.remove(id(value))

    def _marked(self, value: Any, depth: int) -> Term:
        if isinstance(value, Decimal):
            to_term(value)
            return Struct(_DECIMAL, (str(value),))
        if isinstance(value, (bytes, bytearray)):
            return Struct(_BYTES, (value.decode("latin-1"),))
        if isinstance(value, timedelta):
            return Struct(_DURATION, (value.total_seconds(),))
        return Struct(
            SECRET, (self.pack(value.value if isinstance(value, Hidden) else value.get_secret_value(), depth),)
        )

    def _container(self, value: Any, depth: int) -> Term:
        if isinstance(value, Enum):
            return self.pack(value.value, depth)
        if isinstance(value, Collection):
            return self.pack(to_python(value), depth)
        if _is_pydantic(value, "RootModel"):
            return self.pack(value.root, depth)
        if (pairs := _fields(value, self._with_computed)) is not None:
            return Struct("object", (), tuple([Struct(self._key(key), (self.pack(one, depth),)) for key, one in pairs]))
        if isinstance(value, Set):
            return listed(sorted((self.pack(one, depth) for one in value), key=order))
        if isinstance(value, (Sequence, _ListIterator)) and not isinstance(value, str):
            return listed(self.pack(one, depth) for one in (value if isinstance(value, Sequence) else copy(value)))
        if isinstance(value, Iterator):
            raise Failure("wrong_arguments", f"a {type(value).__name__} cannot be read without using it up")
        return to_term(value)

    def _key(self, key: object) -> str:
        self.objects += not isinstance(key, str)
        if (name := str(key.value if isinstance(key, Enum) else key)).startswith("["):
            raise Failure("wrong_arguments", "the key of an object cannot start with `[`")
        return name


class _ResultPacker(Packer):
    """It refuses nothing: what no term can stand for becomes a text that says what it was."""

    def pack(self, value: Any, depth: int = 0) -> Term:
        try:
            return super().pack(value, depth)
        except Exception:
            if depth and self._left < 0:
                raise
            return repr(value) if isinstance(value, (float, Decimal)) else f"<{type(value).__name__}>"

    def _container(self, value: Any, depth: int) -> Term:
        """A model is dumped, so that what its author has excluded stays out."""
        return super()._container(value.model_dump(by_alias=True) if _is_pydantic(value, "BaseModel") else value, depth)

    def _key(self, key: object) -> str:
        return f" {key}" if str(key).startswith("[") else super()._key(key)


def packed_result(value: object) -> Term:
    """Return the portable term for whatever an action gave."""
    return _ResultPacker().pack(value.content() if isinstance(value, Wrapped) else value)


def packed_reply(value: object) -> Term:
    """Return the portable term for all of what an action gave."""
    return _ResultPacker().pack(value.whole() if isinstance(value, Wrapped) else value)


def _is_secret(value: object) -> bool:
    return _is_pydantic(value, "SecretStr", "SecretBytes", "Secret")


def _fields(value: Any, with_computed: bool) -> Iterable[tuple[Any, Any]] | None:
    """The keys and values of a mapping, a dataclass or a model, with the fields that a dump leaves out."""
    if isinstance(value, Mapping):
        return value.items()
    if is_dataclass(value) and not isinstance(value, type):
        pairs, infos = (
            [(one.name, getattr(value, one.name)) for one in fields(value)],
            getattr(value, "__pydantic_fields__", {}),
        )
    elif _is_pydantic(value, "BaseModel"):
        pairs, infos = list(value), type(value).model_fields
        pairs += [(name, getattr(value, name)) for name in type(value).model_computed_fields if with_computed]
    else:
        return None
    return [(_key_of(name, infos[name].validation_alias) if name in infos else name, one) for name, one in pairs]


def _key_of(name: str, alias: Any) -> str:
    """A field's key in its JSON Schema, which is the one that rules are checked against."""
    for choice in getattr(alias, "choices", [alias]):
        if len(path := getattr(choice, "path", [choice])) == 1 and isinstance(path[0], str):
            return path[0]
    return name


def rewound(value: Any) -> Any:
    """Return a value in which each iterator has been read to its end, and replaced by one that can be copied."""
    if isinstance(value, Iterator):
        if len(items := list(islice(value, MAX_VALUES + 1))) > MAX_VALUES:
            raise _too_many()
        return iter(rewound(items))
    if type(value) is list:
        value[:] = map(rewound, value)
    elif type(value) is tuple:
        return tuple(map(rewound, value))
    elif type(value) is dict:
        value.update({key: rewound(one) for key, one in value.items()})
    elif _is_pydantic(value, "BaseModel") or (is_dataclass(value) and not isinstance(value, type)):
        rewound(getattr(value, "__dict__", None))
    return value


def _as_judged(name: str, args: Terms, annots: Terms) -> Term:
    if name not in _MARKS or len(args) != 1:
        return Struct(name, args, annots)
    if name == _DECIMAL:
        return to_term(Decimal(text(args[0])))
    if name == _BYTES:
        return text(args[0]).encode("latin-1").decode(errors="backslashreplace")
    return Struct("seconds", args) if name == _DURATION else args[0]


def judged(term: Term) -> Term:
    """Return what the gate sees of a portable term."""
    return rewrite(term, lambda leaf: leaf, _as_judged)


def masked(term: Term) -> Term:
    """Return what may be shown of a portable term."""
    return rewrite(term, lambda leaf: leaf, lambda name, *rest: MASK if name == SECRET else _as_judged(name, *rest))


def without_secrets(term: Term) -> Term:
    """Return a portable term with its secrets masked, which is still portable."""
    return rewrite(term, lambda leaf: leaf, lambda name, *rest: MASK if name == SECRET else Struct(name, *rest))


def guarded(term: Term) -> Term:
    """Return what a plan gets of a portable term. A secret stays sealed: it prints masked, but can be passed on."""
    return rewrite(term, lambda leaf: leaf, lambda name, *rest: (Struct if name == SECRET else _as_judged)(name, *rest))


def secrets_in(*terms: Term) -> list[Term]:
    """Return the secrets of some portable terms, as the gate sees them."""
    return [judged(term) for term in subterms(*terms) if is_a(term, SECRET, 1)]


def texts_of(secrets: Iterable[Term]) -> tuple[str, ...]:
    """Return the texts that must not be shown of some secrets, the longest first."""
    texts = {text(one) for one in subterms(*secrets) if type(one) in (str, int, float) and one != ""}
    return tuple(sorted(texts, key=len, reverse=True))


def comparable(term: Term) -> Term:
    """Return a term that hashes well, and is the same whatever the order of an object's keys."""
    return rewrite(
        term, lambda leaf: leaf, lambda name, args, annots: Struct(name, (*args, *sorted(annots, key=_name)))
    )


def _name(term: Term) -> str:
    return term.name if isinstance(term, Struct) else text(term)


def unpacked(term: Term) -> Any:
    """Return the Python value of a term, portable or plain."""
    return _unmarked(to_python(term))


def _unmarked(value: Any) -> Any:
    if type(value) is list:
        return list(map(_unmarked, value))
    if type(value) is Digits:
        return Decimal(repr(value))
    if type(value) is dict:
        return {key: _unmarked(one) for key, one in value.items()}
    if type(value) is not Struct or value.name not in _MARKS or len(value.args) != 1:
        return value
    inner = unpacked(value.args[0])
    if value.name == SECRET:
        from pydantic import SecretBytes, SecretStr

        return SecretStr(inner) if isinstance(inner, str) else SecretBytes(inner) if isinstance(inner, bytes) else inner
    if value.name == _BYTES:
        return inner.encode("latin-1")
    return Decimal(inner) if value.name == _DECIMAL else timedelta(seconds=inner)
