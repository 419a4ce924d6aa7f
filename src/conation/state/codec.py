"""Plain data as JSON, and back.

Terms go into one flat list and are referred to by position. That keeps what they share, keeps each
variable one variable, and lets a long list be no deeper in JSON than a short one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from fractions import Fraction
from typing import Any

from conation.language.parser import parse
from conation.language.program import Program
from conation.language.source import Source
from conation.language.syntax import Node
from conation.logic.terms import Atom, Struct, Var


class Encoder:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._terms: list[Struct | Var] = []
        self._positions: dict[int, int] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return {"kind": type(value).__name__, "member": value.value}
        if isinstance(value, Atom):
            return {"atom": str(value)}
        if isinstance(value, (Struct, Var)):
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
        if node.place.source is self.program.source:
            return {"offset": node.place.offset}
        return {"statement": node.text, "file": node.place.source.name}

    def _position(self, term: Struct | Var) -> int:
        """Number a term, after the structures inside it."""
        todo = [term]
        while todo:
            top = todo[-1]
            inside = top.args + top.annots if isinstance(top, Struct) and id(top) not in self._positions else ()
            if new := [p for p in inside if isinstance(p, (Struct, Var)) and id(p) not in self._positions]:
                todo += new
            elif id(todo.pop()) not in self._positions:
                self._positions[id(top)] = len(self._terms)
                self._terms.append(top)
        return self._positions[id(term)]

    def terms(self) -> list[Any]:
        """The list of terms, once all else is encoded. Values of variables join it as it is read."""
        return [
            [term.name, self(term.ref)] if isinstance(term, Var) else [term.name, self(term.args), self(term.annots)]
            for term in self._terms
        ]


class Decoder:
    """Makes only the kinds of object that it is given. Lists come back as tuples."""

    def __init__(self, program: Program, terms: list[Any], kinds: Iterable[type]) -> None:
        self.kinds = {kind.__name__: kind for kind in kinds}
        self.statements = {node.place.offset: node for node in program.statements}
        self.terms: list[Struct | Var] = []
        for name, *rest in terms:
            self.terms.append(Var(name) if len(rest) == 1 else Struct(name, *self(rest)))
        for term, (_, ref, *_) in zip(self.terms, terms, strict=True):
            if isinstance(term, Var):
                term.ref = self(ref)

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
            case {"offset": offset}:
                return self.statements[offset]
            case {"statement": text, "file": name}:
                return parse(Source(name, text))[0]
        return data
