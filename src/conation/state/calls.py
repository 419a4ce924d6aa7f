"""The table of calls. Limits, confirmations and recovery all read it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from enum import StrEnum

from conation.actions.action import Action
from conation.actions.deeds import Deed
from conation.logic.scope import Scope
from conation.logic.terms import Struct, Term, is_variable, literal, parts
from conation.state.table import Keys, Row, Table, changed, frozen

_EVERY, _OPEN = "_", ("calls", "open")


class CallState(StrEnum):
    DUE = "due"
    """It is to be judged, and then started."""
    HELD = "held"
    STARTED = "started"
    IN_DOUBT = "in doubt"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REFUSED = "refused"
    """It did not happen."""


_ENDED = frozenset({CallState.SUCCEEDED, CallState.FAILED, CallState.REFUSED})


@frozen
class Call(Row):
    """A call of an external action, or of an internal one that a rule counts."""

    deed: Deed
    """As it was judged and shown, without its secrets."""
    state: CallState = CallState.SUCCEEDED
    time: float = 0
    """When it last started."""
    is_counted: bool = True
    """Whether `.done` and `.total` see it: it may have happened, and a rule asks about its action."""
    counted_as: Deed | None = None
    """The deed in its action's present signature, if that has changed since."""
    result: Term | None = None
    arguments: Mapping[str, Term] = field(default_factory=dict)
    """As the caller gave them, by name. They are erased when the call ends."""
    generated: Mapping[str, Term] = field(default_factory=dict)
    """The arguments that validation completed with values which might differ another time."""
    objects: int = 0
    """How many of its values are Python objects that only a type hint can rebuild."""
    has_secrets: bool = False
    key: str = ""
    """What tells it from every other call, and is the same when it is tried again."""
    attempts: int = 0
    is_repeatable: bool = False
    is_approved: bool = False
    doubt: str = ""
    """Why it may have happened, until the user has said that it has not."""
    caller: str = ""
    """The created agent that makes it, if this one does not."""
    intention: int | None = None
    """The caller's intention that waits for it."""
    question: int | None = None
    """The latest that was asked about it."""
    answer: Term | None = None
    """The answer to that, until it has been acted on."""
    needs_result: bool = False
    """Whether the question is what it gave."""

    @property
    def is_open(self) -> bool:
        return self.state not in _ENDED

    def groups(self) -> Keys:
        keys: Keys = (_EVERY, *_marks((self.counted_as or self.deed).term)) if self.is_counted else ()
        if self.state in _ENDED:
            return keys
        return (*keys, _OPEN, ("question", self.question)) if self.question else (*keys, _OPEN)

    def seen_by(self, pattern: Term) -> Term:
        """Return the deed in a pattern's shape, with its result once that is known."""
        deed = self.counted_as or self.deed
        if self.result is None or not deed.has_result:
            return deed.seen_by(pattern)
        name, args, annots = parts(deed.term)
        term = literal(name, (*args[:-1], self.result), (*annots, Struct("result", (self.result,))))
        return Deed("action", term, deed.required).seen_by(pattern)


def _marks(term: Term, result: int | None = None) -> list[Term]:
    """The groups that a counted call is in: its name, and that with each simple argument but its result."""
    name, args, annots = parts(term)
    named = [(a.name, a.args[0]) for a in annots if isinstance(a, Struct) and len(a.args) == 1 and a.name != "result"]
    pairs = [*(pair for pair in enumerate(args) if pair[0] != result), *named]
    return [name, *(Struct(f"{name} {key}", (value,)) for key, value in pairs if isinstance(value, (str, int, float)))]


class Calls(Table[Call]):
    """Within each group, the counted calls are in order of time."""

    has_erased_secret = False
    """Whether a call with a secret has ended, of which a store may still hold old copies."""
    _hidden: int | None = None

    def open(self, state: CallState | None = None) -> list[Call]:
        """Return the calls that have not ended, or those of them in one state, oldest first."""
        return [call for call in self.group(_OPEN) if state in (None, call.state)]

    def put_last(self, call: Call) -> None:
        """Store a call whose time is no earlier than any other's, in the last place of its groups."""
        if call.is_counted and self.rows[call.id].is_counted:
            self.delete(call.id)
        self.put(call)

    def recount(self, action: Action) -> Call | None:
        """Have limits see an action's earlier calls in its present signature. Return one that changes, if any does."""
        deeds = {call.id: action.restated(call.deed, call.counted_as) for call in self.latest(action.name)}
        moved = [id for id, deed in deeds.items() if deed != (self.rows[id].counted_as or self.rows[id].deed)]
        if not moved:
            return None
        for call in reversed(list(self.latest(_EVERY))):
            self.put_last(changed(call, counted_as=deeds[call.id]) if call.id in deeds else call)
        return self.rows[moved[0]]

    def like(self, pattern: Term, result: int | None, scope: Scope) -> Iterator[Call]:
        """Yield the counted calls that may match a pattern, the latest first. `result` is the result's position."""
        key = _EVERY if is_variable(pattern) else min(_marks(pattern, result), key=self.size)
        scope.note(self.topic, (0,), (key,))
        rows = self.latest(key)
        return rows if self._hidden is None else (row for row in rows if row.id != self._hidden)

    @contextmanager
    def hiding(self, id: int) -> Iterator[None]:
        """Leave a call out of `like`, so that it does not count against its own retry."""
        self._hidden = id
        try:
            yield
        finally:
            self._hidden = None
