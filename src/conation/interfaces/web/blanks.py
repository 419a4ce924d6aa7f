"""A goal or a belief as a form: a field for each argument, with the values that the agent knows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from conation.actions import kinds
from conation.actions.wording import GAP, capitalised
from conation.goals.blanks import kind_taken
from conation.interfaces.web.rendering import digest
from conation.language.statements import PLACEHOLDER
from conation.language.survey import external_actions, is_lookup, literals
from conation.language.syntax import Plan, Saying
from conation.language.traps import Reader
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import FLAT, Atom, Term, Var, is_a, listed, literal, parts, predicate, unlisted
from conation.state.state import State

MOST_KNOWN = 100
_NAME = re.compile(r"[a-z]\w*")


@dataclass(frozen=True)
class Blank:
    label: str
    kind: Term
    known: list[Term]
    """The values that are looked up. One of those may be typed in any case."""
    earlier: Sequence[Term] = ()

    @property
    def offered(self) -> list[Term]:
        return _flat([*self.known, *self.earlier])

    def read(self, written: str) -> Term:
        """Return what has been typed as a value. It is never read as AgentSpeak."""
        for spelling in (str, str.casefold):
            for value in (one for one in self.known if spelling(text(one)) == spelling(written.strip())):
                return value
        value = kinds.typed(self.kind, written)
        return Atom(value) if isinstance(value, str) and _NAME.fullmatch(value) else value


@dataclass(frozen=True)
class Outline:
    key: str
    """A name and an arity, as in `trip/1`."""
    title: str
    is_worded: bool
    blanks: list[Blank]

    @property
    def id(self) -> str:
        """It changes if an edit of the program moves the fields."""
        return digest(self.key, [blank.label for blank in self.blanks])

    def filled(self, values: Sequence[Term]) -> Term:
        return literal(self.key.rpartition("/")[0], tuple(values))


def goal_keys(state: State) -> list[str]:
    """Return those of the goals that have a plan, the ones with a wording first."""
    keys = {
        predicate(plan.head): None for plan in state.library.plans() if plan.key.startswith("+!") and plan.key != "+!_"
    }
    return sorted(keys, key=lambda key: _saying(state, key) is None)


def belief_keys(state: State) -> list[str]:
    """Return those of the beliefs that are inputs, or that have a wording and are neither derived nor goals."""
    if not (state.program.sayings or state.program.inputs):
        return []
    vocabulary, goals = Reader.of(state.program).vocabulary, goal_keys(state)
    actions = {predicate(step.term) for step in external_actions(state.program.plans)}
    said = (key for key in (*vocabulary.defined, *sorted(vocabulary.read - actions)) if _saying(state, key))
    return list({key: None for key in (*vocabulary.inputs, *said) if key not in vocabulary.rules and key not in goals})


def goal_outline(state: State, key: str) -> Outline:
    if not (plans := [plan for plan in state.library.relevant("+!", key) if plan.key != "+!_"]):
        raise ConationError("it no longer has a plan for that")
    given = [goal.term for goal in islice(reversed(state.goals.rows.values()), 10 * MOST_KNOWN)]
    given = [term for term in given if predicate(term) == key]
    blanks = []
    for at, label in enumerate(_labels(state, key, [plan.head for plan in plans])):
        heads = [parts(plan.head)[1][at] for plan in plans]
        known = _flat([*heads, *(one for plan in plans for one in _in_context(state, plan, at))])
        is_fixed = FLAT.issuperset(map(type, heads))
        found = {_kind(state, plan, at) for plan, head in zip(plans, heads, strict=True) if type(head) is Var}
        kind = listed(known) if is_fixed else found.pop() if len(found) == 1 else "any"
        blanks.append(Blank(label, kind, known, [parts(term)[1][at] for term in given if not is_fixed]))
    return _outline(state, key, blanks)


def belief_outline(state: State, key: str) -> Outline:
    declared = [one for line in state.program.inputs for one in line.beliefs if predicate(one) == key]
    blanks = []
    for at, label in enumerate(_labels(state, key, declared)):
        known = _flat(_column(state, key, at))
        is_number = known and all(isinstance(one, (int, float)) for one in known)
        blanks.append(Blank(label, "number", []) if is_number else Blank(label, "any", known))
    return _outline(state, key, blanks)


def _outline(state: State, key: str, blanks: list[Blank]) -> Outline:
    saying, name = _saying(state, key), key.rpartition("/")[0]
    title = PLACEHOLDER.sub(GAP, saying.words) if saying else name.replace("_", " ")
    return Outline(key, capitalised(title), saying is not None, blanks)


def _saying(state: State, key: str) -> Saying | None:
    """The one that is for every term of a name and an arity."""
    for saying in state.program.sayings.get(key.rpartition("/")[0], ()):
        if predicate(saying.pattern) == key and all(type(arg) is Var for arg in parts(saying.pattern)[1]):
            return saying
    return None


def _labels(state: State, key: str, patterns: Sequence[Term]) -> Iterator[str]:
    saying, arity = _saying(state, key), int(key.rpartition("/")[2])
    rows = [parts(one)[1] for one in ([saying.pattern] if saying else []) + list(patterns)]
    for at in range(arity):
        names = [arg.name.strip("_") for row in rows if type(arg := row[at]) is Var]
        name = next(filter(None, names), "What" if arity == 1 else f"Part {at + 1}")
        yield re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).capitalize()


def _kind(state: State, plan: Plan, at: int) -> Term:
    times = [args[1] for args in plan.declared("books", 3)] + [
        one for args in plan.declared("between", 2) for one in args
    ]
    amounts = [args[1] for word in ("cost", "yields", "penalty") for args in plan.declared(word, 2)]
    var = parts(plan.head)[1][at]
    return "time" if var in times else "number" if var in amounts else kind_taken(state, plan, at)


def _in_context(state: State, plan: Plan, at: int) -> Iterator[Term]:
    """The values that the beliefs in a plan's context have in the place of one of its trigger's variables."""
    var = parts(plan.head)[1][at]
    for asked in literals(plan.context) if type(var) is Var else ():
        if is_a(asked, ".member", 2) and parts(asked)[1][0] is var:
            yield from unlisted(parts(asked)[1][1])[0]
        elif is_lookup(asked):
            for position in (position for position, arg in enumerate(parts(asked)[1]) if arg is var):
                yield from _column(state, predicate(asked), position)


def _column(state: State, key: str, at: int) -> Iterator[Term]:
    table = state.beliefs.tables.get(key)
    return (row[at] for row in islice(table.rows if table else (), 10 * MOST_KNOWN))


def _flat(values: Iterable[Term]) -> list[Term]:
    return list(islice({value: None for value in values if type(value) in FLAT}, MOST_KNOWN))
