"""Plain data as JSON, and back.

Terms go into one flat list and are referred to by position. That keeps what they share, keeps each
variable one variable, and lets a long list be no deeper in JSON than a short one.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from fractions import Fraction
from typing import Any

from conation.language.directives import expanded
from conation.language.program import Program
from conation.language.source import Source
from conation.language.syntax import Node
from conation.logic.terms import Atom, Collection, Struct, Var

_SHARED = (Struct, Var, Collection)


class Encoder:
    def __init__(self, program: Program) -> None:
        self.numbers = {node: number for number, node in enumerate(program.statements)}
        self._terms: list[Struct | Var | Collection] = []
        self._positions: dict[int, int] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return {"kind": type(value).__name__, "member": value.value}
        if isinstance(value, Atom):
            return {"atom": str(value)}
        if isinstance(value, _SHARED):
            return {"term": self._position(value)}
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, Fraction):
            return {"fraction": str(value)}
        if isinstance(value, Node):
            return self._statement(value)
        if is_dataclass(value):
            content = {field.name: self(getattr(value, field.name)) for field in fields(value)}
            return {"kind": type(value).__name__, "fields": content}
        if isinstance(value, Mapping):
            return {"pairs": [[self(key), self(item)] for key, item in value.items()]}
        return [self(item) for item in value]

    def _statement(self, node: Any) -> dict[str, Any]:
        if node in self.numbers:
            return {"number": self.numbers[node]}
        return {"statement": node.text, "file": node.place.source.name}

    def _position(self, term: Struct | Var | Collection) -> int:
        """Number a term, after the structures inside it."""
        todo = [term]
        while todo:
            top = todo[-1]
            inside = top.args + top.annots if isinstance(top, Struct) and id(top) not in self._positions else ()
            if new := [p for p in inside if isinstance(p, _SHARED) and id(p) not in self._positions]:
                todo += new
            elif id(todo.pop()) not in self._positions:
                self._positions[id(top)] = len(self._terms)
                self._terms.append(top)
        return self._positions[id(term)]

    def terms(self) -> list[Any]:
        """The list of terms, once all else is encoded. Values of variables join it as it is read."""
        return [self._entry(term) for term in self._terms]

    def _entry(self, term: Struct | Var | Collection) -> Any:
        if isinstance(term, Struct):
            return [term.name, self(term.args), self(term.annots)]
        if isinstance(term, Var):
            return {"variable": term.name, "value": self(term.ref)}
        return {"collection": term.kind, "value": self(term.content)}


class Decoder:
    """Makes only the kinds of object that it is given. Lists come back as tuples."""

    def __init__(self, program: Program, terms: list[Any], kinds: Iterable[type]) -> None:
        self.kinds = {kind.__name__: kind for kind in kinds}
        self.statements = program.statements
        self.terms: list[Struct | Var | Collection] = []
        for entry in terms:
            match entry:
                case {"variable": name}:
                    self.terms.append(Var(name))
                case {"collection": kind}:
                    self.terms.append(Collection(kind, None))
                case _:
                    self.terms.append(Struct(*self(entry)))
        for term, entry in zip(self.terms, terms, strict=True):
            if isinstance(term, Var):
                term.ref = self(entry["value"])
            elif isinstance(term, Collection):
                term.content = {"queue": deque, "priority": list}.get(term.kind, dict)(self(entry["value"]))

    def __call__(self, data: Any) -> Any:
        match data:
            case list():
                return tuple([self(item) for item in data])
            case {"term": position}:
                return self.terms[position]
            case {"atom": name}:
                return Atom(name)
            case {"fraction": text}:
                return Fraction(text)
            case {"pairs": pairs}:
                return dict(self(pairs))
            case {"kind": kind, "member": member}:
                return self.kinds[kind](member)
            case {"kind": kind, "fields": content}:
                return self.kinds[kind](**{name: self(item) for name, item in content.items()})
            case {"number": number}:
                return self.statements[number]
            case {"statement": text, "file": name}:
                return expanded(Source(name, text), None)[0]
        return data
