"""What a query sees: beliefs and internal actions, as they are or as they would be."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Protocol, TypeAlias

from conation.logic.arithmetic import FUNCTIONS, evaluate, is_calculated
from conation.logic.beliefs import PREDICATES, Overlay, Positions, Table
from conation.logic.builtins import BUILTINS
from conation.logic.decimals import ORDERINGS
from conation.logic.errors import Failure, Incalculable, suggestion
from conation.logic.proof import Proof
from conation.logic.spelling import BODY, NO_STEPS, PLAN, STEP, TRIGGER
from conation.logic.terms import (
    FLAT,
    Atom,
    Bindings,
    Struct,
    Term,
    Terms,
    Var,
    bound,
    instantiate,
    is_a,
    is_ground,
    is_literal,
    is_plain,
    items,
    listed,
    literal,
    namespace_of,
    order,
    parts,
    qualified,
    resolve,
    substitute,
    unlisted,
    walk,
)
from conation.logic.unification import Trail, frozen, undo, unify, unify_all

Read: TypeAlias = tuple[str, Positions, Terms]
"""Something that a query looked for: a topic, and the values that it knew at some positions."""

CLOCK = "#clock"
"""The topic of an answer that changes with the time. Its values say when it next may."""
VOLATILE = "#volatile"
"""The topic of an answer that may change without any table changing."""

_NOTHING: Mapping[Any, Any] = {}
_SIMPLE = frozenset({int, float, str})


class Host(Protocol):
    """The agent in which a query runs."""

    @property
    def watched(self) -> Container[str]:
        """The names that the gate must hear of."""

    def admit_call(self, name: str, args: Terms) -> None:
        """Raise a Failure if the gate refuses this internal action."""


class Scope:
    """The agent's beliefs as they are. Internal actions pass the gate, and have their effects."""

    __slots__ = ("host", "tables")

    def __init__(self, tables: Mapping[str, Table], host: Host) -> None:
        self.tables = tables
        self.host = host

    def table(self, key: str, positions: Positions, values: Terms) -> Table | None:
        return self.tables.get(key)

    def note(self, topic: str, positions: Positions = (), values: Terms = ()) -> None:
        """Say that the answer in hand depends on this part of the agent's state."""

    def find(self, key: str, arity: int, positions: Positions, values: Terms, trail: Trail) -> Iterable[Terms]:
        """The arguments of each belief that unifies with these values at these positions."""
        if not values or all(map(is_plain, values)):
            table = self.table(key, positions, values)
            if table is None:
                return ()
            if not table.rules:
                return table.lookup(positions, values, arity)
        given = dict(zip(positions, values, strict=True))
        args = tuple([given[at] if at in given else Var() for at in range(arity)])
        return (tuple(map(walk, args)) for _ in self.derive(key, args, (), trail))

    def derive(self, key: str, args: Terms, annots: Terms, trail: Trail) -> Iterator[bool]:
        """Succeed once for each belief that unifies with a literal."""
        proof = Proof(self, trail)
        return proof.run(proof.call(key, args, annots, proof.solved, 0))

    def solve(self, condition: Term, trail: Trail) -> Iterator[bool]:
        """Succeed once for each solution of a condition."""
        proof = Proof(self, trail)
        return proof.run(proof.prove(condition, proof.solved))

    def facts(self, containing: str = "") -> Iterator[Term]:
        """Every belief that is not derived, and whose predicate has this text in it."""
        for key in list(self.tables):
            name, _, arity = key.rpartition("/")
            if containing in key and (table := self.table(key, (), ())):
                for row in table.lookup((), (), int(arity)):
                    yield literal(name, row, table.annots(row) or ())

    def call(self, name: str, args: Terms, trail: Trail, admitted: bool = False) -> Iterator[bool]:
        """Succeed once for each answer of an internal action. It passes the gate, unless it has."""
        args = tuple(map(resolve, args))
        builtin = BUILTINS.get(name)
        if builtin is None:
            raise Failure("ia_failed", f"there is no internal action `{name}`{suggestion(name, BUILTINS)}")
        if mistake := builtin.miscalled(len(args)):
            raise Failure("wrong_arguments", mistake)
        answers = builtin.answer(self, *args) if admitted or self.permits(name, args) else True
        if answers is True:
            yield True
        elif answers is not False:
            mark = len(trail)
            for answer in answers:
                if unify_all(args, answer, trail):
                    yield True
                undo(trail, mark)

    def watches(self, name: str) -> bool:
        """Whether an internal action that only asks needs to be permitted."""
        return name in self.host.watched

    def permits(self, name: str, args: Terms) -> bool:
        """Whether to carry out an internal action. If not, it counts as having succeeded."""
        self.host.admit_call(name, args)
        return True

    def relate(self, relation: str, a: Term, b: Term, trail: Trail) -> bool:
        """Judge `a = b`, `a < b` and the like."""
        if relation == "=":
            return unify(a, b, trail)
        a, b = resolve(a), resolve(b)
        if relation == "=..":
            return _univ(a, b, trail)
        if relation not in ORDERINGS:
            return (a == b) == (relation == "==")
        if isinstance(a, (int, float)) and isinstance(b, (int, float)):
            return ORDERINGS[relation](a, b)
        return self.compare_terms(relation, a, b)

    def compare_terms(self, relation: str, a: Term, b: Term) -> bool:
        return ORDERINGS[relation](order(a), order(b))

    def solutions(
        self, condition: Term, bindings: Bindings | None = None, limit: int | None = None
    ) -> list[dict[Var, Term]]:
        """The bindings, extended by each solution of a condition. No term changes."""
        found = bound(bindings or {})
        trail: Trail = []
        try:
            return [frozen(found) for _ in islice(self.solve(instantiate(condition, found), trail), limit)]
        finally:
            undo(trail)

    def holds(self, condition: Term, bindings: Bindings | None = None) -> bool:
        return bool(self.solutions(condition, bindings, 1))

    def believes(self, fact: Term) -> bool:
        """Whether a literal is believed. Unlike a condition, it is data: nothing in it is evaluated."""
        if isinstance(fact, str):
            rows = self.find(fact + "/0", 0, (), (), [])
        else:
            name, args, _ = parts(fact if is_ground(fact) else substitute(fact, {}))
            rows = self.find(f"{name}/{len(args)}", len(args), tuple(range(len(args))), args, [])
        for _ in rows:
            return True
        return False

    def value(self, term: Term, bindings: Bindings | None = None) -> Term:
        """A copy of a term with these bindings, and with its arithmetic done."""
        given = bindings or {}
        if type(term) is Var:
            if type(known := given.get(term, term)) in FLAT:
                return known
        elif type(term) is not Struct:
            if type(term) is not Atom or (term, 0) not in FUNCTIONS:
                return term
        elif not term.annots and term.name[:1] != "[" and not is_calculated(term):
            args = tuple([given.get(arg, arg) if type(arg) is Var else arg for arg in term.args])
            if _SIMPLE.issuperset(map(type, args)):
                return Struct(term.name, args)
        return evaluate(self, instantiate(term, bound(bindings or {})))

    def view(self, reads: dict[Read, None] | None = None, *, strict: bool = False) -> View:
        """A scope for conditions that are judged or watched, not run."""
        return View(self.tables, self.host, reads, strict)


class Unforeseeable(Failure):
    """A condition that is judged, not run, reached an internal action with a side effect."""


class View(Scope):
    """A scope that has no side effects, notes what it reads, and may assume changes to the beliefs.

    In a strict view, ordering anything but numbers is an error.
    """

    __slots__ = ("assumed", "conversation", "glances", "predicting", "reads", "strict")

    def __init__(self, tables: Mapping[str, Table], host: Host, reads: dict[Read, None] | None, strict: bool):
        self.tables = tables
        self.host = host
        self.reads = reads
        self.glances: dict[Read, None] | None = None
        """Where to note what is read `unwatched`."""
        self.strict = strict
        self.predicting = False
        self.conversation = ""
        """That of the call which is being judged."""
        self.assumed: Mapping[str, Mapping[Terms, Terms | None]] = _NOTHING

    def view(self, reads: dict[Read, None] | None = None, *, strict: bool = False) -> View:
        other = View(self.tables, self.host, self.reads if reads is None else reads, strict)
        other.assumed, other.glances, other.conversation = self.assumed, self.glances, self.conversation
        return other

    def unwatched(self) -> View:
        """This view, for reading that no subscription is to follow."""
        other = self.view({} if self.glances is None else self.glances, strict=self.strict)
        other.predicting = self.predicting
        return other

    def assuming(self, key: str, row: Terms, annots: Terms | None) -> View:
        """This view, with a fact believed; or with None for its annotations, not believed."""
        other = self.view(strict=self.strict)
        other.predicting = self.predicting
        other.assumed = {**self.assumed, key: {**self.assumed.get(key, {}), row: annots}}
        return other

    def note(self, topic: str, positions: Positions = (), values: Terms = ()) -> None:
        if self.reads is not None:
            self.reads[topic, positions, values] = None

    def table(self, key: str, positions: Positions, values: Terms) -> Table | None:
        self.note(key, positions, values)
        table = self.tables.get(key)
        return Overlay(table or Table(None), self.assumed[key]) if key in self.assumed else table

    def find(self, key: str, arity: int, positions: Positions, values: Terms, trail: Trail) -> Iterable[Terms]:
        if not values and self.reads is not None and key not in self.assumed:
            self.reads[key, (), ()] = None
            if (table := self.tables.get(key)) is None:
                return ()
            if not table.rules:
                return table.rows
        return super().find(key, arity, positions, values, trail)

    def facts(self, containing: str = "") -> Iterator[Term]:
        self.note(PREDICATES)
        return super().facts(containing)

    def watches(self, name: str) -> bool:
        return False

    def permits(self, name: str, args: Terms) -> bool:
        if (kind := BUILTINS[name].kind) == "volatile":
            self.note(VOLATILE)
        if kind in ("query", "volatile"):
            return True
        if self.predicting and all(map(is_ground, args)):
            return False
        raise Unforeseeable("side_effect", f"`{name}` has a side effect, so this condition cannot use it")

    def compare_terms(self, relation: str, a: Term, b: Term) -> bool:
        if self.strict:
            raise Incalculable(f"{Struct(relation, (a, b))} does not compare two numbers")
        return super().compare_terms(relation, a, b)


def _univ(term: Term, pieces: Term, trail: Trail) -> bool:
    """`ns::p(1)[a] =.. [ns, p, [1], [a]]`, in either direction. The namespace may be left out.

    A plan's pieces are its label, its trigger, its context and its body.
    """
    if type(term) is Struct and term.name == PLAN:
        return unify(pieces, listed(term.args), trail)
    if is_literal(term):
        namespace, local = namespace_of(term)
        name, args, annots = parts(local)
        whole = [namespace, Atom(name), listed(args), listed(annots)]
        return unify(pieces, listed(whole[len(unlisted(pieces)[0]) == 3 :]), trail)
    match items(pieces):
        case [label, trigger, context, body] if is_a(body, BODY, 2) or body == NO_STEPS:
            return unify(term, Struct(PLAN, (label, _as_trigger(trigger), _as_context(context), body)), trail)
        case [*first, functor, arguments, annotations] if len(first) < 2:
            made = literal(parts(functor)[0], (*items(arguments),), (*items(annotations),))
            return unify(term, qualified(parts(first[0])[0], made) if first else made, trail)
    raise Failure("wrong_arguments", f"`=..` needs a name, arguments and annotations, not {pieces}")


def _as_context(term: Term) -> Term:
    """A condition in braces is read as a body of one step."""
    return term.args[0] if type(term) is Struct and term.name == BODY and term.args[1] == NO_STEPS else term


def _as_trigger(term: Term) -> Term:
    """So is `{+belief}`."""
    step = _as_context(term)
    return Struct(TRIGGER, step.args) if type(step) is Struct and step.name == STEP else term
