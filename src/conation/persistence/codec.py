"""Plain data as JSON data, and back.

The terms of one value go into a flat list and are referred to by position. That keeps what they share, keeps each
variable one variable, and lets a long list be no deeper in JSON than a short one. A statement of a program is referred
to by number, and so is a collection, which several values may share and which is encoded apart.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from fractions import Fraction
from functools import cache
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary, WeakValueDictionary

from conation.language.directives import expanded
from conation.language.program import Program
from conation.language.source import Source
from conation.language.syntax import Node
from conation.logic.decimals import Digits
from conation.logic.terms import SELF, Atom, Collection, Struct, Var

_AS_IT_IS = {type(None), bool, int, float, str}
_LONG = 1000
"""A longer text is listed with the terms, so that it is written once however often it occurs."""


@cache
def _fields(kind: Any) -> dict[str, tuple[str, Any]]:
    """By its stored name, each field's name and default. A field that has its default is left out."""
    return {one.metadata.get("stored", one.name): (one.name, one.default) for one in fields(kind)}


class Codec:
    """Makes only the kinds of object that it is given, each by its tag. Lists come back as tuples.

    A field is stored under its name, or under `metadata["stored"]` if it has been renamed since.
    """

    def __init__(self, kinds: Mapping[str, type], programs: list[Program]) -> None:
        self.kinds, self.tags = kinds, {kind: tag for tag, kind in kinds.items()}
        self.fields = {kind: _fields(kind) for kind in kinds.values() if is_dataclass(kind)}
        self.programs = programs
        """The agent's program, after those that it had before."""
        self.collections: WeakValueDictionary[int, Collection] = WeakValueDictionary()
        self.numbers: WeakKeyDictionary[Collection, int] = WeakKeyDictionary()
        self.last_collection = 0
        self._parsed: dict[tuple[str, str, str], Any] = {}

    def encode(self, value: Any) -> list[Any]:
        encoder = _Encoder(self)
        return [encoder(value), *map(encoder.entry, encoder.terms)]

    def decode(self, data: list[Any]) -> Any:
        return _Decoder(self, data[1:])(data[0])

    def enrol(self, collection: Collection, number: int | None = None) -> int:
        if collection not in self.numbers:
            self.numbers[collection] = number = number or self.last_collection + 1
            self.collections[number], self.last_collection = collection, max(self.last_collection, number)
        return self.numbers[collection]

    def reference(self, node: Any) -> dict[str, Any]:
        for number, program in enumerate(self.programs):
            if node in program.positions:
                return {"number": [number, program.positions[node]]}
        return {"statement": [node.text, node.place.source.name, getattr(node, "issuer", SELF)]}

    def statement(self, text: str, file: str, issuer: str) -> Any:
        if (text, file, issuer) not in self._parsed:
            node: Any = expanded(Source(file, text), None)[0]
            self._parsed[text, file, issuer] = node if issuer == SELF else replace(node, issuer=issuer)
        return self._parsed[text, file, issuer]


def _is_listed(value: object) -> TypeGuard[Struct | Var | str]:
    return type(value) is Struct or type(value) is Var or (type(value) is str and len(value) > _LONG)


class _Encoder:
    def __init__(self, codec: Codec) -> None:
        self.codec = codec
        self.terms: list[Struct | Var | str] = []
        """The values of variables join it as it is read."""
        self._positions: dict[int, int] = {}

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind is str and len(value) > _LONG:
            return {"term": self._position(value)}
        if kind in _AS_IT_IS:
            return value
        if kind is tuple or kind is list:
            return [item if type(item) is int else self(item) for item in value]
        if kind is Struct or kind is Var:
            return {"term": self._position(value)}
        if kind is Atom:
            return {"atom": str(value)}
        if kind is Fraction:
            return {"fraction": str(value)}
        if kind is Digits:
            return {"digits": str(value.exact)}
        if kind is Collection:
            return {"collection": self.codec.enrol(value)}
        if (known := self.codec.fields.get(kind)) is not None:
            own = {
                key: self(item) for key, (name, usual) in known.items() if (item := getattr(value, name)) is not usual
            }
            return {"object": [self.codec.tags[kind], own]}
        if isinstance(value, Enum):
            return {"member": [self.codec.tags[kind], value.value]}
        if isinstance(value, Node):
            return self.codec.reference(value)
        if isinstance(value, Mapping):
            return {"pairs": [[self(key), self(item)] for key, item in value.items()]}
        return str(value) if isinstance(value, str) else [self(item) for item in value]

    def _position(self, term: Struct | Var | str) -> int:
        """Number a term, after the listed ones inside it."""
        todo, positions = [term], self._positions
        while todo:
            top = todo[-1]
            inside = top.args + top.annots if type(top) is Struct and id(top) not in positions else ()
            if new := [part for part in inside if _is_listed(part) and id(part) not in positions]:
                todo += new
            elif id(todo.pop()) not in positions:
                positions[id(top)] = len(self.terms)
                self.terms.append(top)
        return positions[id(term)]

    def entry(self, term: Struct | Var | str) -> Any:
        if isinstance(term, Struct):
            return [term.name, self(term.args), self(term.annots)] if term.annots else [term.name, self(term.args)]
        return term if isinstance(term, str) else {"variable": term.name, "value": self(term.ref)}


class _Decoder:
    def __init__(self, codec: Codec, entries: list[Any]) -> None:
        self.codec = codec
        self.terms: list[Struct | Var | str] = []
        for entry in entries:
            kind = type(entry)
            self.terms.append(
                Struct(*self(entry)) if kind is list else Var(entry["variable"]) if kind is dict else entry
            )
        for term, entry in zip(self.terms, entries, strict=True):
            if type(term) is Var:
                term.ref = self(entry["value"])

    def __call__(self, data: Any) -> Any:
        if type(data) is list:
            return tuple([item if type(item) in _AS_IT_IS else self(item) for item in data])
        if type(data) is not dict:
            return data
        ((tag, content),) = data.items()
        return _READERS[tag](self, content)

    def object(self, tag: str, stored: dict[str, Any]) -> Any:
        known = self.codec.fields[kind := self.codec.kinds[tag]]
        return kind(**{known[key][0]: self(item) for key, item in stored.items()})


_READERS: dict[str, Callable[[_Decoder, Any], Any]] = {
    "term": lambda d, position: d.terms[position],
    "atom": lambda d, name: Atom(name),
    "fraction": lambda d, text: Fraction(text),
    "digits": lambda d, text: Digits(Fraction(text)),
    "collection": lambda d, number: d.codec.collections[number],
    "pairs": lambda d, pairs: dict(d(pairs)),
    "member": lambda d, pair: d.codec.kinds[pair[0]](pair[1]),
    "object": lambda d, pair: d.object(*pair),
    "number": lambda d, pair: d.codec.programs[pair[0]].statements[pair[1]],
    "statement": lambda d, content: d.codec.statement(*content),
}
