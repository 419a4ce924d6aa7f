"""Putting the statements of a module into its namespace, and calling rules as functions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from conation.language.quoting import mapped, respelt
from conation.language.source import ProgramError
from conation.language.syntax import Derivation, Fact, InitialGoal, Node, Plan, Simple, Step
from conation.logic.arithmetic import CONNECTIVES, signature
from conation.logic.rules import Rule
from conation.logic.terms import (
    FALSE,
    TRUE,
    Atom,
    Struct,
    Term,
    Terms,
    compose,
    is_literal,
    listed,
    literal,
    namespace_of,
    parts,
    qualified,
    rewrite,
)


@dataclass
class Module:
    """What the directives so far say about the statements of one file."""

    this: str = "default"
    current: str = "default"
    local: dict[str, str] = field(default_factory=dict)
    """The unique name of each local namespace."""

    def applied(self, node: Node, functions: Mapping[tuple[str, int], str]) -> Node:
        def resolved(term: Term) -> Term:
            return rewrite(
                term,
                lambda leaf: self._resolved(leaf, (), (), functions) if type(leaf) is Atom else leaf,
                lambda name, args, annots: self._resolved(name, args, annots, functions),
            )

        def placed(term: Term) -> Term:
            return resolved(self._qualified(term))

        def in_step(step: Step) -> Term:
            return resolved(step.term) if isinstance(step, Simple) and step.kind == "do" else placed(step.term)

        match node:
            case Fact() | InitialGoal():
                return replace(node, term=placed(node.term))
            case Derivation(rule=rule):
                return replace(node, rule=Rule(placed(rule.head), placed(rule.body)))
            case Plan():
                head, context, until = placed(node.head), placed(node.context), node.until and placed(node.until)
                return respelt(replace(node, head=head, context=context, until=until, body=mapped(node.body, in_step)))
        if self.current != "default":
            raise ProgramError(node.place, "only beliefs, rules, goals and plans can stand in a namespace")
        return node

    def _qualified(self, term: Term) -> Term:
        """A literal, or those of a condition, in the current namespace. Arguments stay where they are."""
        if self.current == "default" or not is_literal(term) or term in (TRUE, FALSE):
            return term
        name, args, _ = parts(term)
        if signature(term) in CONNECTIVES:
            return Struct(name, tuple(map(self._qualified, args))) if name in ("&", "|", "not") else term
        return term if "." in name or "::" in name else qualified(self.current, term)

    def _resolved(self, name: str, args: Terms, annots: Terms, functions: Mapping[tuple[str, int], str]) -> Term:
        known = {"this_ns": self.this, "default_": "default", **self.local}
        if (name, len(args)) in functions:
            return Struct(".value_of", (Atom(functions[name, len(args)]), listed(args)))
        if type(name) is Atom and name in known:
            return Atom(known[name])
        if "::" in name and not name.startswith("["):
            namespace, local = namespace_of(literal(name, args, annots))
            return qualified(known.get(namespace, namespace), local)
        return name if type(name) is Atom else compose(name, args, annots)
