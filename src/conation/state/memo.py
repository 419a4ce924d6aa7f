"""Results that are remembered with what was read to get them, for any agent whose reads give the same answers.

The same work makes the same first read, and then the same next one for the same answer. So what is known of one piece
of work is a tree, with a read at each fork and a result at each leaf.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from conation.logic.scope import Host, Read, View
from conation.logic.terms import FROM_SELF, Atom, Struct, Term, Terms
from conation.state.state import State

MAX_RESULTS = 10_000
"""With more, all are forgotten."""
_MOST_READS = _MOST_ROWS = 20
_DEEPEST, _LONGEST = 8, 200

T = TypeVar("T")


class _Unfit(Exception):
    """Something is too large, or too changeable, to be part of a key."""


def _exactly(terms: Terms, depth: int = 0) -> tuple[Hashable, ...]:
    """Unlike the terms, it tells a name from a string."""
    if terms is FROM_SELF:
        return (None,)
    found: list[Hashable] = []
    for term in terms:
        if type(term) is Atom or type(term) is int:
            found.append(term)
        elif type(term) is Struct and depth < _DEEPEST:
            args, annots = term.args, term.annots
            found.append((term.name, args and _exactly(args, depth + 1), annots and _exactly(annots, depth + 1)))
        elif type(term) is float or (type(term) is str and len(term) <= _LONGEST):
            found.append((term,))
        else:
            raise _Unfit
    return tuple(found)


def key_of(*terms: Term) -> tuple[Hashable, ...] | None:
    """Return a key for some terms, unless they are large or have variables."""
    try:
        return _exactly(terms)
    except _Unfit:
        return None


class _Tap:
    """Stands in for the agent, to show whether an internal action has turned to it for something that is no read."""

    def __init__(self, host: Host) -> None:
        self._host, self.was_used = host, False

    def __getattr__(self, name: str) -> Any:
        self.was_used = True
        return getattr(self._host, name)


class _Fork(NamedTuple):
    read: Hashable
    branches: dict[Hashable, Any]


def _answer(state: State, read: Read) -> Hashable:
    """All that a read can find. Raise `_Unfit` if that cannot be told, as for the clock or the user's Python."""
    topic, positions, values = read
    if "/" in topic:
        if (table := state.beliefs.tables.get(topic)) is None:
            return ()
        rows: list[Hashable] = [*table.rules]
        for row in table.lookup(positions, values, int(topic.rpartition("/")[2])):
            if len(rows) > _MOST_ROWS:
                raise _Unfit
            rows.append((_exactly(row), _exactly(table.rows[row]), table.behind.get(row)))
        return tuple(rows)
    if topic != state.instances.topic or state.instances.size(values[0]) > _MOST_ROWS:
        raise _Unfit
    if state.instances.archived and not state.instances.has(values[0]) and state.instances.last(values[0]):
        raise _Unfit
    return tuple(
        [
            (one.doubt, *one.bindings, _exactly((*one.bindings.values(),)))
            for one in state.instances.read(values[0], None)
        ]
    )


class Memo:
    """For agents that have the same plans, rules and actions, so that to read those is no cause to differ."""

    def __init__(self) -> None:
        self._trees: dict[Hashable, Any] = {}
        self._size = 0

    def find(self, key: Hashable, answer: Callable[[Any], Hashable]) -> Any:
        """Return the result of some work whose reads had these answers, or None."""
        node = self._trees.get(key)
        while type(node) is _Fork:
            node = node.branches.get(answer(node.read))
        return node

    def keep(self, key: Hashable, answers: Iterable[tuple[Hashable, Hashable]], result: object) -> None:
        """Remember a result with its reads and their answers. Threads share it, so a branch is added only whole."""
        if self._size >= MAX_RESULTS:
            self._trees, self._size = {}, 0
        branches, path = self._trees, list(answers)
        while path and type(fork := branches.get(key)) is _Fork and fork.read == path[0][0]:
            branches, key = fork.branches, path.pop(0)[1]
        for read, answer in reversed(path):
            result = _Fork(read, {answer: result})
        branches[key] = result
        self._size += 1

    def recall(
        self, key: Hashable, state: State, view: View, work: Callable[[View], T], is_lasting: Callable[[T], bool]
    ) -> T:
        """Return what some work gives in a view that assumes nothing. The view notes the same reads either way.

        Only a result that `is_lasting` is remembered.
        """
        try:
            known: tuple[T, dict[Read, None]] | None = self.find(key, partial(_answer, state))
        except _Unfit:
            return work(view)
        if known is not None:
            if view.reads is not None:
                view.reads.update(known[1])
            return known[0]
        reads: dict[Read, None] = {}
        watched, tap = view.view(reads), _Tap(view.host)
        watched.host, watched.predicting, watched.glances = (
            cast(Host, tap),
            view.predicting,
            (glances := dict[Read, None]()),
        )
        try:
            result = work(watched)
        finally:
            if view.reads is not None:
                view.reads.update(reads)
        if not tap.was_used and len(reads) <= _MOST_READS and is_lasting(result):
            varying = [read for read in reads | glances if read[0] not in (state.norms.topic, state.advice.topic)]
            with suppress(_Unfit):
                self.keep(key, [(read, _answer(state, read)) for read in varying], (result, reads))
        return result
