"""Building Python from templates.

A template is Python of our own whose capitalised names are holes. A hole takes an `ast` node, a list of
nodes, or an identifier that the compiler made up. A user's text gets in through `Unit.constant` alone.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any, TypeAlias

Hole: TypeAlias = str | ast.expr | Sequence[ast.stmt] | Sequence[ast.expr]
Block: TypeAlias = list[ast.stmt]

_constants = count()
"""Constants are numbered across units, so that code from several can be joined."""


def block(template: str, **holes: Hole) -> Block:
    statements: Block = _fill(_parsed(template), holes)
    return statements


def expression(template: str, **holes: Hole) -> ast.expr:
    node: ast.expr = _fill(_parsed(template)[0].value, holes)
    return node


@cache
def _parsed(template: str) -> Any:
    return ast.parse(template).body


def _fill(node: Any, holes: Mapping[str, Hole]) -> Any:
    if isinstance(node, list):
        filled = []
        for child in node:
            made = _fill(child, holes)
            filled += made if isinstance(made, list) else [made]
        return filled
    if isinstance(node, ast.Name) and node.id in holes:
        hole = holes[node.id]
        return ast.Name(hole, node.ctx, lineno=1, col_offset=0) if isinstance(hole, str) else hole
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Name) and node.value.id in holes:
        return holes[node.value.id]
    if isinstance(node, ast.AST) and node._fields:
        fields = {field: _fill(getattr(node, field, None), holes) for field in node._fields}
        made = type(node)(**fields)
        if isinstance(node, (ast.stmt, ast.expr, ast.arg, ast.keyword, ast.excepthandler)):
            made.lineno, made.col_offset = 1, 0  # type: ignore[attr-defined]
        if isinstance(made, ast.FunctionDef):
            made.name = str(holes.get(made.name, made.name))
        return made
    return node


class Unit:
    """Some generated functions, and the globals that they need."""

    def __init__(self, runtime: Mapping[str, object]) -> None:
        self.body: Block = []
        self.globals: dict[str, Any] = dict(runtime)
        self._numbers = count()

    def fresh(self, stem: str) -> str:
        """An identifier that nothing else has."""
        return f"{stem}{next(self._numbers)}"

    def constant(self, value: Any) -> ast.expr:
        elements = value if type(value) is tuple else (value,)
        if all(element is None or type(element) in (bool, int, float, str) for element in elements):
            return ast.Constant(value, lineno=1, col_offset=0)
        name = f"k{next(_constants)}"
        self.globals[name] = value
        return expression("NAME", NAME=name)

    def run(self) -> dict[str, Any]:
        """Define the functions. Gives the globals, with them."""
        exec(compile(ast.Module(self.body, []), "<conation>", "exec"), self.globals)
        return self.globals

    def __str__(self) -> str:
        constants = [f"# {name} = {value!r}" for name, value in self.globals.items() if name[1:].isdigit()]
        return "\n".join([*constants, ast.unparse(ast.Module(self.body, []))])
