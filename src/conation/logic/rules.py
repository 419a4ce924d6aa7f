"""Rules, each compiled to a Python function when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conation.logic.arithmetic import CONNECTIVES, signature
from conation.logic.compiler import compile_rule, without_arithmetic
from conation.logic.terms import Term, Terms, Var, conjunction, literal, operands, parts, sourced, variables


@dataclass(frozen=True, eq=False)
class Rule:
    """`head :- body`. A belief with variables is a rule whose body is `true`."""

    head: Term
    body: Term

    @property
    def stamped_head(self) -> Term:
        """The head with its source."""
        name, args, annots = parts(self.head)
        return literal(name, args, sourced(annots))

    @cached_property
    def clause(self) -> tuple[Terms, Terms, Term]:
        """The head's arguments and annotations, and the body followed by any sums that the head has."""
        args, sums = without_arithmetic(parts(self.head)[1])
        return args, parts(self.stamped_head)[2], conjunction(self.body, sums)

    @cached_property
    def looked_up(self) -> set[int]:
        """The positions of the head's variables that the body first gives to a belief or an internal action."""
        first: dict[Var, Term] = {}
        for conjunct in operands(self.body, "&"):
            first = dict.fromkeys(variables(conjunct), conjunct) | first
        found = {
            var for var, part in first.items() if signature(part) == ("|", 2) or signature(part) not in CONNECTIVES
        }
        return {at for at, arg in enumerate(parts(self.head)[1]) if arg in found}

    @cached_property
    def code(self) -> Callable[..., Any]:
        function: Callable[..., Any] = compile_rule(self.head, self.body).run()["rule"]
        return function
