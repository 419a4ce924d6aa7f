"""Finding and adding up earlier calls, at a cost that does not grow with their number.

A pattern's *shape* has a variable in the place of each of its values. The calls that have ended are indexed for each
shape that is asked about, by those values, with running sums. The few that have not ended are read one by one. The
archive has the same indexes for its own calls, and each is brought up to date when it is next asked.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, partial
from heapq import merge
from operator import attrgetter
from typing import NamedTuple

from conation.language.syntax import ANY_ACTION, name_of
from conation.logic.arithmetic import evaluate
from conation.logic.builtins import is_internal
from conation.logic.decimals import Exact, rational
from conation.logic.errors import Failure
from conation.logic.names import folded
from conation.logic.scope import CLOCK, Read, Scope
from conation.logic.spelling import spell
from conation.logic.terms import (
    CONS,
    FLAT,
    Struct,
    Term,
    Terms,
    Var,
    bound,
    instantiate,
    is_plain,
    listed,
    rewrite,
    unlisted,
    walk,
)
from conation.logic.unification import match
from conation.state.archive import END, fingerprint
from conation.state.buckets import TIME, ArchivedBucket, Bucket
from conation.state.calls import ANY_CALL, INDEXES, Call, CallState, marks
from conation.state.state import State

MAX_INDEXES = 200
"""With more for one agent, the oldest is dropped."""


class Kind(NamedTuple):
    """Which calls count."""

    is_loose: bool = False
    """Whether a name matches however it is written."""
    has_failed: bool = True
    has_running: bool = True


def is_named(state: State, name: str, action: str) -> bool:
    """Whether a pattern with a name is about an action."""
    if name == ANY_ACTION:
        return not is_internal(action)
    return name == "_" or action in state.program.actions_named(name)


def reads(state: State, pattern: Term, key: str = ANY_CALL) -> list[Read]:
    """Return what to subscribe to, to hear of the calls that may match a pattern."""
    topic, name = state.calls.topic, name_of(pattern)
    if name in ("_", ANY_ACTION):
        return [(topic, (1,), (key,))]
    mark = next(iter(marks(pattern)), None) if key == ANY_CALL else None
    values = mark or (key,)
    return [(topic, (0, 1, 2)[: 1 + len(values)], (action, *values)) for action in state.program.actions_named(name)]


class _Index:
    def __init__(self, shape: Term, slots: list[Var], quantity: Term, kind: Kind) -> None:
        self.shape, self.slots, self.quantity, self.kind = shape, slots, quantity, kind
        self._buckets: dict[Terms, Bucket] = {}
        self._seen = 0
        self._name = ""
        """What the archive knows it by, once it is up to date there."""

    def keys(self, state: State, call: Call) -> list[Terms]:
        """Return what a call is filed under, if it has this shape."""
        if not is_named(state, name_of(self.shape), call.deed.name):
            return []
        bindings = match(self.shape, call.seen_by(self.shape), None, self.kind.is_loose)
        return [] if bindings is None else self.keys_of([bindings[slot] for slot in self.slots])

    def keys_of(self, values: list[Term]) -> list[Terms]:
        """Return the keys for some values of the slots. To a ban, the first list among them is each of its names."""
        if not self.kind.is_loose:
            return [tuple(values)]
        key = tuple(map(folded, values))
        for at, value in enumerate(key):
            if (members := unlisted(value)[0]) and FLAT.issuperset(map(type, members)):
                return [(*key[:at], member, *key[at + 1 :]) for member in dict.fromkeys(members)]
        return [key]

    def _keys_of_ended(self, state: State, call: Call) -> list[Terms]:
        return self.keys(state, call) if self.kind.has_failed or call.state is CallState.SUCCEEDED else []

    def buckets(self, state: State, key: Terms, scope: Scope) -> list[Bucket | ArchivedBucket]:
        """Return the calls that have ended and are filed under a key."""
        calls = state.calls
        for call in calls.ended[self._seen :]:
            for one in self._keys_of_ended(state, call):
                self._buckets.setdefault(one, Bucket()).add(call)
        self._seen = len(calls.ended)
        own = self._buckets.get(key) or Bucket()
        if not calls.archived:
            return [own]
        if not self._name:
            self._update_archive(state, scope)
        return [own, calls.memory.get((self, key)) or calls.remember((self, key), _archived(state, self._name, key))]

    def _update_archive(self, state: State, scope: Scope) -> None:
        calls, named = state.calls, name_of(self.shape)
        assert calls.archive is not None
        traits = f"{self.kind} {getattr(scope, 'is_exact', False)} {state.program.actions_named(named)}"
        name, known = fingerprint(self.shape, self.quantity, traits), calls.archive.contents.setdefault(INDEXES, {})
        if (start := known.get(name, "")) != END:
            actions = [action for action in calls.archived_actions() if is_named(state, named, action)]
            sources = [calls.archived_under(("action", action), start) for action in actions]
            buckets: dict[Terms, ArchivedBucket] = {}
            for call in merge(*sources, key=attrgetter("time", "id")):
                for key in self._keys_of_ended(state, call):
                    if key not in buckets:
                        buckets[key] = _archived(state, name, key).rewound(start)
                    buckets[key].add(call, partial(self.amount, scope=scope))
            known[name] = END
        self._name = name

    def amount(self, call: Call, scope: Scope) -> Exact:
        """Return what a call adds. To a limit, a negative amount gives nothing back."""
        bindings = match(self.shape, call.seen_by(self.shape), None, self.kind.is_loose) or {}
        value = evaluate(scope, instantiate(self.quantity, bound(bindings)))
        if not isinstance(value, (int, float)):
            raise Failure("wrong_arguments", f"what `.total` adds up must be a number, not {spell(value)}")
        return max(rational(value), 0) if self.kind.is_loose else rational(value)


def _archived(state: State, index: str, key: Terms) -> ArchivedBucket:
    assert state.calls.archive is not None
    return ArchivedBucket(state.calls, state.calls.archive, INDEXES + fingerprint(index, *key))


class Asked:
    """The counted calls that match a pattern."""

    def __init__(self, state: State, pattern: Term, kind: Kind, scope: Scope, quantity: Term = 1) -> None:
        self.state, self.pattern, self.scope = state, pattern, scope
        values: list[Term] = []
        cells: dict[Var, Term] = {}
        shape = _abstracted(pattern, values, cells, is_outermost=True)
        key, indexes = (shape, _numbered(quantity, cells), kind, getattr(scope, "is_exact", False)), state.calls.indexes
        if key not in indexes:
            if len(indexes) >= MAX_INDEXES:
                del indexes[next(iter(indexes))]
            indexes[key] = _Index(shape, _slots(len(values)), key[1], kind)
        self._index: _Index = indexes[key]
        wanted = self._index.keys_of(values)
        running = [(call, self._index.keys(state, call)) for call in state.calls.running()] if kind.has_running else []
        running.sort(key=lambda pair: pair[0].time, reverse=True)
        self._groups = [
            (self._index.buckets(state, one, scope), [call for call, keys in running if one in keys]) for one in wanted
        ]
        """For each key, the calls that have ended and those that have not."""

    def note(self) -> None:
        """Have the scope hear of any change to these calls."""
        for read in reads(self.state, self.pattern):
            self.scope.note(*read)

    def __iter__(self) -> Iterator[Call]:
        """Yield the latest first."""
        sources = [some for ended, running in self._groups for some in (running, *(one.latest() for one in ended))]
        calls = merge(*sources, key=TIME, reverse=True)
        return calls if len(self._groups) == 1 else iter({call.id: call for call in calls}.values())

    def total(self, length: float) -> Exact:
        """Return the sum of the quantity over the last so many seconds; for a list, the highest of its members'."""
        self.note()
        return max(self._total(ended, running, length) for ended, running in self._groups)

    def _total(self, ended: list[Bucket | ArchivedBucket], running: list[Call], length: float) -> Exact:
        since, amount = self.state.now() - length, partial(self._index.amount, scope=self.scope)
        found = [(amount(call), call.time) for call in running if call.time > since]
        found += [bucket.total(since, amount) for bucket in ended]
        if (end := min(time for _, time in found) + length) < math.inf:
            self.scope.note(CLOCK, (), (end,))
        return sum(total for total, _ in found)


@cache
def _variable(kind: str, number: int) -> Var:
    """Shapes share their variables, so that equal shapes are equal terms. These are never bound."""
    return Var(f"{kind}{number}")


def _slots(count: int) -> list[Var]:
    return [_variable("Slot", number) for number in range(count)]


def _numbered(term: Term, cells: dict[Var, Term]) -> Term:
    return rewrite(term, lambda var: cells.setdefault(var, _variable("Free", len(cells))))


def _abstracted(term: Term, values: list[Term], cells: dict[Var, Term], is_outermost: bool = False) -> Term:
    """A pattern's shape. Its values are added to `values`, and its variables to `cells`."""
    term = walk(term)
    if is_plain(term) and not is_outermost:
        values.append(term)
        return _variable("Slot", len(values) - 1)
    if type(term) is not Struct:
        return _numbered(term, cells)
    if term.name == CONS and not term.annots:
        members, tail = unlisted(term)
        return listed([_abstracted(one, values, cells) for one in members], _abstracted(tail, values, cells))
    args = tuple([_abstracted(arg, values, cells) for arg in term.args])
    return Struct(term.name, args, tuple([_abstracted(annot, values, cells, True) for annot in term.annots]))
