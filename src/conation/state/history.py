"""Finding and adding up earlier calls, at a cost that does not grow with their number.

A pattern's *shape* has a variable in the place of each of its values. The calls that have ended are indexed for each
shape that is asked about, by those values, with running sums. The few that have not ended are read one by one.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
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
from conation.logic.terms import Struct, Term, Terms, Var, bound, instantiate, is_plain, rewrite, walk
from conation.logic.unification import match
from conation.state.calls import ANY_CALL, Call, CallState, marks
from conation.state.state import State

MAX_INDEXES = 200
"""With more for one agent, the oldest is dropped."""
_TIME = attrgetter("time")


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
    mark = next(marks(pattern), None) if key == ANY_CALL else None
    values = mark or (key,)
    return [(topic, (0, 1, 2)[: 1 + len(values)], (action, *values)) for action in state.program.actions_named(name)]


@dataclass(slots=True)
class _Bucket:
    """The calls with the same values, in order of time."""

    calls: list[Call] = field(default_factory=list)
    sums: list[tuple[Exact, int]] = field(default_factory=lambda: [(0, -1)])
    """For each of the first so many: the sum before it, and the position of the last that has no amount."""

    def add(self, call: Call) -> None:
        at = bisect_right(self.calls, call.time, key=_TIME)
        self.calls.insert(at, call)
        del self.sums[at + 1 :]

    def total(self, first: int, amount: Callable[[Call], Exact]) -> Exact:
        sums = self.sums
        for at in range(len(sums) - 1, len(self.calls)):
            try:
                sums.append((sums[-1][0] + amount(self.calls[at]), sums[-1][1]))
            except Failure:
                sums.append((sums[-1][0], at))
        if sums[-1][1] >= first:
            amount(self.calls[sums[-1][1]])
        return sums[-1][0] - sums[first][0]


class _Index:
    def __init__(self, shape: Term, slots: list[Var], quantity: Term, kind: Kind) -> None:
        self.shape, self.slots, self.quantity, self.kind = shape, slots, quantity, kind
        self._buckets: dict[Terms, _Bucket] = {}
        self._seen = 0

    def key(self, state: State, call: Call) -> Terms | None:
        """Return a call's values in the slots, if it has this shape."""
        if not is_named(state, name_of(self.shape), call.deed.name):
            return None
        if (bindings := match(self.shape, call.seen_by(self.shape), None, self.kind.is_loose)) is None:
            return None
        return tuple([folded(bindings[slot]) if self.kind.is_loose else bindings[slot] for slot in self.slots])

    def bucket(self, state: State, key: Terms) -> _Bucket:
        ended = state.calls.ended
        for call in ended[self._seen :]:
            is_meant = self.kind.has_failed or call.state is CallState.SUCCEEDED
            if is_meant and (own := self.key(state, call)) is not None:
                self._buckets.setdefault(own, _Bucket()).add(call)
        self._seen = len(ended)
        return self._buckets.get(key) or _Bucket()

    def amount(self, call: Call, scope: Scope) -> Exact:
        """Return what a call adds. To a limit, a negative amount gives nothing back."""
        bindings = match(self.shape, call.seen_by(self.shape), None, self.kind.is_loose) or {}
        value = evaluate(scope, instantiate(self.quantity, bound(bindings)))
        if not isinstance(value, (int, float)):
            raise Failure("wrong_arguments", f"what `.total` adds up must be a number, not {spell(value)}")
        return max(rational(value), 0) if self.kind.is_loose else rational(value)


class Asked:
    """The counted calls that match a pattern."""

    def __init__(
        self, state: State, pattern: Term, kind: Kind, scope: Scope, quantity: Term = 1, is_watched: bool = True
    ) -> None:
        self.state, self.scope = state, scope
        for read in reads(state, pattern) if is_watched else ():
            scope.note(*read)
        values: list[Term] = []
        cells: dict[Var, Term] = {}
        shape = _abstracted(pattern, values, cells, is_outermost=True)
        key = shape, _numbered(quantity, cells), kind, getattr(scope, "is_exact", False)
        indexes = state.calls.indexes
        if key not in indexes:
            if len(indexes) >= MAX_INDEXES:
                del indexes[next(iter(indexes))]
            indexes[key] = _Index(shape, _slots(len(values)), key[1], kind)
        self._index: _Index = indexes[key]
        wanted = tuple(map(folded, values) if kind.is_loose else values)
        self._bucket = self._index.bucket(state, wanted)
        running = state.calls.running() if kind.has_running else ()
        self._running = [call for call in running if self._index.key(state, call) == wanted]

    def __iter__(self) -> Iterator[Call]:
        """Yield the latest first."""
        running = sorted(self._running, key=_TIME, reverse=True)
        return merge(running, reversed(self._bucket.calls), key=_TIME, reverse=True)

    def total(self, length: float) -> Exact:
        """Return the sum of the quantity over the calls of the last so many seconds."""
        since, ended = self.state.now() - length, self._bucket.calls
        first = bisect_right(ended, since, key=_TIME)
        running = [call for call in self._running if call.time > since]
        if length != float("inf") and (recent := [*ended[first : first + 1], *running]):
            self.scope.note(CLOCK, (), (min(map(_TIME, recent)) + length,))

        def amount(call: Call) -> Exact:
            return self._index.amount(call, self.scope)

        return sum(map(amount, running), self._bucket.total(first, amount))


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
    args = tuple([_abstracted(arg, values, cells) for arg in term.args])
    return Struct(term.name, args, tuple([_abstracted(annot, values, cells, True) for annot in term.annots]))
