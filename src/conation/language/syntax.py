"""The syntax tree. Conditions and patterns are terms; a statement's variables are its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from hashlib import blake2b
from typing import Literal, TypeAlias, TypeVar

from conation.language.formulas import alternatives, atoms, joined
from conation.language.prose import listing
from conation.language.recurrence import Hours
from conation.language.source import Place
from conation.logic.builtins import is_internal
from conation.logic.decimals import Exact
from conation.logic.queries import Query, query
from conation.logic.rules import Rule
from conation.logic.terms import (
    SELF,
    TRUE,
    Struct,
    Term,
    Terms,
    Var,
    bare,
    conjunction,
    is_variable,
    parts,
    predicate,
    variables,
)

IN_CONVERSATION = "in_conversation"
"""The annotation that gives an earlier call's conversation, in the place of any argument of that name."""
ANY_ACTION = "any_action"
"""The name of the group of all external actions."""
UNDER_WAY = Var("UnderWay")
"""What counts as holding for a pair, besides beliefs and calls. `policy.pairs` lists it."""


class Attitude(StrEnum):
    BELIEF = "B"
    OBLIGATION = "O"
    INTENTION = "I"
    DESIRE = "D"

    @property
    def word(self) -> str:
        return self.name.lower()


class Modality(StrEnum):
    OBLIGED = "obliged"
    FORBIDDEN = "forbidden"
    PERMITTED = "permitted"


@dataclass(frozen=True, eq=False)
class Node:
    place: Place


StepKind: TypeAlias = Literal["!", "!!", "?", "+", "+>", "++", "-", "--", "-+", "do", "test"]


@dataclass(frozen=True, eq=False)
class Simple(Node):
    """A step with no steps inside it. `do` is an action; `test` is a condition such as `X = 1`."""

    kind: StepKind
    term: Term


@dataclass(frozen=True, eq=False)
class If(Node):
    term: Term
    body: Body
    otherwise: Body


@dataclass(frozen=True, eq=False)
class Loop(Node):
    kind: Literal["while", "for"]
    term: Term
    body: Body


@dataclass(frozen=True, eq=False)
class Fork(Node):
    """Branches that run side by side, until all have ended (`|&|`) or one has (`|||`)."""

    kind: str
    branches: tuple[Body, ...]
    term: Term = TRUE


Step: TypeAlias = Simple | If | Loop | Fork
Body: TypeAlias = tuple[Step, ...]


def steps_of(body: Body) -> Iterator[Step]:
    """Every step of a body, nested ones too, in the order of the source."""
    todo = list(reversed(body))
    while todo:
        yield (step := todo.pop())
        if isinstance(step, If):
            todo += reversed(step.body + step.otherwise)
        elif isinstance(step, Loop):
            todo += reversed(step.body)
        elif isinstance(step, Fork):
            todo += reversed([inner for branch in step.branches for inner in branch])


def name_of(term: Term) -> str:
    """A pattern's name, or `_` if it is a variable."""
    return "_" if is_variable(term) else parts(term)[0]


def trigger_key(event: str, term: Term) -> str:
    """What plans are filed under: `+!go/1`, or `+!_` for `+!Goal`."""
    return event + ("_" if is_variable(term) else predicate(term))


@dataclass(frozen=True, eq=False)
class Plan(Node):
    label: Term | None
    event: str
    """`+`, `-`, `+!`, `-!`, `+?` or `^!`."""
    head: Term
    context: Term
    body: Body
    text: str
    issuer: str = SELF
    """The source of the beliefs and goals that it adds."""
    until: Term | None = None
    """Its goal condition."""

    @cached_property
    def key(self) -> str:
        return trigger_key(self.event, self.head)

    @cached_property
    def hash(self) -> str:
        return blake2b(f"{self.issuer}\n{self.text}".encode(errors="replace"), digest_size=8).hexdigest()

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """All its steps. A frame's step is a position in this."""
        return tuple(steps_of(self.body))

    @cached_property
    def annots(self) -> Terms:
        return self.label.annots if isinstance(self.label, Struct) else ()

    @cached_property
    def name(self) -> Term | None:
        """Its label without the annotations."""
        return None if self.label is None or parts(self.label)[0] == "" else bare(self.label)

    @cached_property
    def variables(self) -> list[Var]:
        terms = [self.head, self.context, self.label or TRUE, self.until or TRUE, *(step.term for step in self.steps)]
        return [var for var in variables(*terms) if var.name != "_"]

    @cached_property
    def applies(self) -> Query:
        """Its context, given the event's arguments; or, unless it `is_positional`, the whole event."""
        wanted = parts(self.head)[1] if self.is_positional else (self.head,)
        given = [Var("Given") for _ in wanted]
        equations = [Struct("=", pair) for pair in zip(wanted, given, strict=True)]
        return Query(conjunction(*equations, self.context), given)

    @cached_property
    def is_positional(self) -> bool:
        """Whether its trigger asks for nothing but arguments."""
        return not is_variable(self.head) and not parts(self.head)[2]

    @cached_property
    def own_names(self) -> frozenset[str]:
        """The names of the deeds that it is to begin it: its trigger, its label and its declared effects."""
        effects = [effect for (effect,) in self.declared("effect", 1)]
        return frozenset(map(name_of, (self.head, self.name or self.head, *effects)))

    def declared(self, name: str, arity: int) -> list[Terms]:
        """The arguments of each annotation such as `cost(funds, 10)`."""
        return self._declared.get((name, arity), [])

    @cached_property
    def _declared(self) -> dict[tuple[str, int], list[Terms]]:
        found: dict[tuple[str, int], list[Terms]] = {}
        for annot in self.annots:
            if isinstance(annot, Struct):
                found.setdefault((annot.name, len(annot.args)), []).append(annot.args)
        return found


@dataclass(frozen=True, eq=False)
class SubPlans(Node):
    """Plans that are relevant only while the plan before them runs."""

    nodes: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Directive(Node):
    term: Term
    begins: bool


@dataclass(frozen=True, eq=False)
class Fact(Node):
    term: Term


@dataclass(frozen=True, eq=False)
class Derivation(Node):
    """`head :- body.`"""

    rule: Rule


@dataclass(frozen=True, eq=False)
class InitialGoal(Node):
    term: Term


@dataclass(frozen=True, eq=False)
class CharacterLine(Node):
    text: str


@dataclass(frozen=True, eq=False)
class Motive(Node):
    """A rule of one of the four attitudes."""

    attitude: Attitude
    name: str | None
    head: Terms
    condition: Term
    when: Term
    priority: float
    text: str
    written: str = ""
    """Its text with its layout and its full stop, from which it can be read again."""
    urgency: Term | None = None
    """Its priority, if that depends on its `when`."""

    @cached_property
    def term(self) -> Term:
        """What stands for it in a goal that it raised, if it needs no variables."""
        return Struct("motive", (self.text,))

    @property
    def key(self) -> str:
        """Its name, or else its text."""
        return self.name or self.text.strip()

    @cached_property
    def occasions(self) -> Query:
        return query(self.when)

    @cached_property
    def needed(self) -> list[Var]:
        """The variables that an instance must have values for."""
        return variables(self.condition, *self.head, self.urgency or 0)

    @cached_property
    def identifying(self) -> list[Var]:
        """Those whose values tell its instances apart."""
        return variables(self.condition, *self.head)


@dataclass(frozen=True, eq=False)
class Authority(Node):
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Norm(Node):
    name: str
    modality: Modality
    content: Term
    when: Term
    """With `unless C` as `not C`."""
    after: Term
    until: Term | None
    within: Term | None
    by: Term | None
    sanction: Term | None
    reward: Term | None
    breakable: bool
    cost: Term | None
    """What breaking it takes from the worth of a way."""
    despite: tuple[str, ...]
    clauses: str
    """Its `when`, `unless` and `until`, as they are written."""
    because: str
    text: str
    whole: Norm | None = None
    """For a part, the norm that it is of."""
    beside: Terms = ()
    """For a part of a prohibition or a permission, the other literals that must hold for it to apply."""

    @cached_property
    def parts(self) -> tuple[Norm, ...]:
        """It alone; or if its content is a formula, a norm about each literal in each of its alternatives."""
        if (literals := atoms(self.content)) == (self.content,):
            return (self,)
        if self.modality is Modality.OBLIGED:
            return tuple([replace(self, content=one, whole=self) for one in literals])
        found = []
        for together in alternatives(self.content):
            for at, one in enumerate(together):
                beside = together[:at] + together[at + 1 :]
                clauses = f"together with {listing(beside)} {self.clauses}".strip() if beside else self.clauses
                found.append(replace(self, content=one, whole=self, beside=beside, clauses=clauses))
        return tuple(found)

    @cached_property
    def company(self) -> Term:
        """The condition that those others hold: each is believed, has been called, or is among `UNDER_WAY`."""
        asked = ".done" if self.restricts else ".succeeded"
        tests = [[one, Struct(asked, (one, Var())), Struct(".member", (one, UNDER_WAY))] for one in self.beside]
        kept = [ways[is_internal(name_of(ways[0])) : 2 + self.restricts] for ways in tests]
        return conjunction(*(joined("|", ways) for ways in kept))

    @property
    def pattern(self) -> Term:
        return self.content

    @property
    def restricts(self) -> bool:
        return self.modality is Modality.FORBIDDEN


@dataclass(frozen=True, eq=False)
class ActionGroup(Node):
    name: str
    members: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Inputs(Node):
    """Declares the beliefs that come from outside."""

    beliefs: Terms


@dataclass(frozen=True, eq=False)
class Worse(Node):
    worse: Term
    better: Term
    when: Term


@dataclass(frozen=True, eq=False)
class Resource(Node):
    name: str
    amount: Exact
    reusable: bool
    is_calendar: bool
    period: str = ""
    """For a budget, `day`, `week`, `month` or `year`."""
    carries: bool = False
    hours: Hours = ()
    """When a calendar is open, unless it always is."""


@dataclass(frozen=True, eq=False)
class Task(Node):
    goal: Term
    clauses: dict[str, Term]
    """By keyword; one that takes nothing, such as `fading`, maps to `true`."""

    @property
    def spelt(self) -> str:
        return spelt_task(self.goal, self.clauses)


def spelt_task(goal: Term, clauses: Mapping[str, Term]) -> str:
    """It is equal for two tasks that differ only in layout, or in the order of their clauses."""
    return " ".join(map(str, [goal, *sum(sorted(clauses.items()), ())]))


@dataclass(frozen=True, eq=False)
class Initiative(Node):
    goal: Term


@dataclass(frozen=True, eq=False)
class Advice(Node):
    name: str
    force: str
    """`never`, `avoid`, `prefer` or `confirm`."""
    move: str
    """`adopt`, `drop`, `change`, `use` or `do`."""
    pattern: Term
    other: Term | None
    when: Term
    """With `unless C` as `not C`."""
    weight: Exact
    because: str
    text: str
    span: Term | None = None
    """How near in time its two goals are: a duration, or the name of a calendar period. With none, they are at once."""

    @property
    def restricts(self) -> bool:
        return self.force in ("never", "confirm")


Ruling: TypeAlias = Norm | Advice


@dataclass(frozen=True, eq=False)
class Strategy(Node):
    name: str
    entries: tuple[dict[Term, Exact], ...]
    """What to maximise, most important first: each a sum of measures such as `cost(funds)`, weighted."""
    when: Term
    is_pareto: bool
    """Whether the entries are equally important, and the user chooses among the states that none beats in all."""
    text: str


@dataclass(frozen=True, eq=False)
class Autonomy(Node):
    level: str
    text: str
    name = "autonomy"


@dataclass(frozen=True, eq=False)
class Keep(Node):
    what: str
    """`calls` or `history`."""
    span: Term | None
    """A duration, or None for ever."""
    text: str


@dataclass(frozen=True, eq=False)
class Saying(Node):
    """How prose puts a goal, action, belief, way, rule or resource."""

    pattern: Term
    words: str
    """With variables of the pattern in braces."""


N = TypeVar("N", bound=Node)


def only(kind: type[N], nodes: Iterable[Node]) -> tuple[N, ...]:
    return tuple(node for node in nodes if isinstance(node, kind))


def parts_of(rules: Iterable[Ruling]) -> list[Ruling]:
    """Return some rules, with each norm about a formula taken apart."""
    return [part for rule in rules for part in (rule.parts if isinstance(rule, Norm) else (rule,))]
