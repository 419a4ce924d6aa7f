"""The search through rules, on a stack of its own.

Each part of a proof is a generator. It binds variables, yields the generator that proves the rest, and
unbinds them when it is resumed. One loop runs them all, so a rule's depth is not bound by Python's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

from conation.logic.arithmetic import CONNECTIVES, evaluate, signature
from conation.logic.beliefs import Positions, Table
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.errors import Failure
from conation.logic.rules import Rule
from conation.logic.terms import FALSE, TRUE, Struct, Term, Terms, is_plain, is_variable, parts, resolve, walk
from conation.logic.unification import Trail, includes, undo, unify, unify_all

Search: TypeAlias = Iterator[Any]
Rest: TypeAlias = Callable[[], Search]

MAX_DEPTH = 1_000_000
_MAX_OPEN = 5 * MAX_DEPTH


class Knowledge(Protocol):
    """What a proof consults."""

    def table(self, key: str, positions: Positions, values: Terms) -> Table | None: ...
    def facts(self) -> Iterator[Term]: ...
    def call(self, name: str, args: Terms, trail: Trail) -> Iterator[bool]: ...
    def relate(self, relation: str, a: Term, b: Term, trail: Trail) -> bool: ...


class Proof:
    """One query's search."""

    __slots__ = ("scope", "stack", "trail")

    def __init__(self, scope: Knowledge, trail: Trail) -> None:
        self.scope = scope
        self.trail = trail
        self.stack: list[Search] = []

    def solved(self) -> Search:
        """The rest of a proof that is complete."""
        yield True

    def run(self, search: Search) -> Iterator[bool]:
        """Succeed once for each solution. A caller that stops early keeps that solution's bindings."""
        stack = self.stack
        stack.append(search)
        try:
            while stack:
                step = next(stack[-1], None)
                if step is None:
                    stack.pop()
                elif step is True:
                    yield True
                else:
                    stack.append(step)
        finally:
            stack.clear()

    def call(self, key: str, args: Terms, annots: Terms, rest: Rest, depth: int) -> Search:
        """Prove a literal from facts and rules."""
        if depth > MAX_DEPTH or len(self.stack) > _MAX_OPEN:
            raise Failure("too_deep", f"the rules for {key} go deeper than {MAX_DEPTH:,}; do they ever end?")
        args = tuple(map(walk, args))
        positions = tuple([at for at, arg in enumerate(args) if is_plain(arg)])
        values = tuple([args[at] for at in positions])
        table = self.scope.table(key, positions, values)
        if table is None:
            return iter(())
        rows = table.lookup(positions, values, len(args))
        clauses: Any = rows
        if table.rules:
            clauses = [*rows, *table.rules]
            if table.behind:
                clauses.sort(key=lambda clause: _rank(table, clause))
        return self._clauses(table, clauses, args, annots, rest, depth)

    def _clauses(self, table: Table, clauses: Any, args: Terms, annots: Terms, rest: Rest, depth: int) -> Search:
        trail = self.trail
        mark = len(trail)
        for clause in clauses:
            if type(clause) is Rule:
                yield clause.code(self, self.scope, trail, args, annots, rest, depth + 1)
            elif unify_all(args, clause, trail):
                if annots:
                    for _ in includes(table.annots(clause) or (), annots, trail):
                        yield rest()
                else:
                    yield rest()
            undo(trail, mark)

    def unless(self, condition: Callable[[Rest], Search], rest: Rest) -> Search:
        """Go on if the condition has no solution."""
        height, mark = len(self.stack), len(self.trail)

        def found() -> Search:
            undo(self.trail, mark)
            del self.stack[height:]  # `run` then pops one more, which is the search that `unless` is.
            yield from ()

        yield condition(found)
        undo(self.trail, mark)
        yield rest()

    def prove(self, condition: Term, rest: Rest, depth: int = 0) -> Search:
        """Prove a condition that is known only at run time."""
        scope, trail = self.scope, self.trail
        condition = walk(condition)
        if is_variable(condition):
            condition = resolve(condition)
        if type(condition) is Struct and signature(condition) in CONNECTIVES:
            yield self._connective(condition, rest, depth)
        elif condition == TRUE:
            yield rest()
        elif is_variable(condition):
            mark = len(trail)
            for belief in scope.facts():
                if unify(condition, belief, trail):
                    yield rest()
                undo(trail, mark)
        elif condition != FALSE:
            name, args, annots = parts(condition)
            if not (name in BUILTINS and BUILTINS[name].conditions):
                args = tuple([evaluate(scope, arg) for arg in args])
            if is_internal(name):
                for _ in scope.call(name, args, trail):
                    yield rest()
            else:
                yield self.call(f"{name}/{len(args)}", args, annots, rest, depth)

    def _connective(self, condition: Struct, rest: Rest, depth: int) -> Search:
        name, left, right = condition.name, condition.args[0], condition.args[-1]
        if name == "&":
            yield self.prove(left, lambda: self.prove(right, rest, depth), depth)
        elif name == "|":
            yield self.prove(left, rest, depth)
            yield self.prove(right, rest, depth)
        elif name == "not":
            yield self.unless(lambda found: self.prove(left, found, depth), rest)
        else:
            mark, scope = len(self.trail), self.scope
            if scope.relate(name, evaluate(scope, left), evaluate(scope, right), self.trail):
                yield rest()
            undo(self.trail, mark)


def _rank(table: Table, clause: Rule | Terms) -> float:
    return table.rules.index(clause) + 0.5 if isinstance(clause, Rule) else table.behind.get(clause, 0)
