"""The table of calls. Limits, confirmations and recovery all read it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from enum import StrEnum
from itertools import islice
from typing import Any, Self

from conation.actions.action import Action
from conation.actions.deeds import Deed
from conation.language.syntax import IN_CONVERSATION
from conation.logic.names import folded
from conation.logic.terms import ABSENT, FLAT, Struct, Term, is_a, literal, parts, unlisted
from conation.state.archive import id_at, place
from conation.state.chronicle import Chronicle, Filings, Lasting
from conation.state.dependencies import Dependencies
from conation.state.table import Key, Keys, changed, frozen

ANY_CALL, EACH_CALL = "[any]", "[each]"
"""The first is for a condition that reads an action's calls, the second for a norm that takes them one by one."""
INDEXES = "index"
"""What the archive's contents have of the indexes of `state.history`, and how their labels begin."""
_OPEN, _RUNNING = ("calls", "open"), ("calls", "running")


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


_MADE = frozenset({CallState.SUCCEEDED, CallState.FAILED})
_ENDED = _MADE | {CallState.REFUSED}


@frozen
class Call(Lasting):
    """A call of an external action, or of an internal one that a rule counts."""

    deed: Deed
    """As it was judged and shown, without its secrets."""
    state: CallState = CallState.SUCCEEDED
    time: float = 0
    """When it last started."""
    is_counted: bool = True
    """Whether it may have happened, and a rule has asked about its action since before it ended."""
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
    """How often it has started. Once one with a ticket has ended: which attempt ended it."""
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
    last_norm: int = 0
    """The id of the latest norm when it first started. It begins no duty under a later one."""
    outcome: str = ""
    """For the record, in words: what it gave, or why it failed or was refused."""
    reasons: tuple[str, ...] = ()
    """In words, all that has stood against it."""
    reply: Term | None = None
    """All that it gave, if its caller may come back for that."""
    asked: tuple[int, ...] = ()
    """Every question that there has been about it."""
    was_held: bool = False
    conversation: str = ""
    ticket: str = ""
    """For a call that its caller makes itself, the caller's key."""
    digest: str = ""
    """That of the action and the arguments which the ticket was first given with."""
    bookmark: int = 0
    """What its caller has noted, to find its place again."""
    is_distinct: bool = False
    """Whether its caller vouches that it is no second try of a call in doubt."""
    is_misfit: bool = False
    """Whether it was refused for its arguments, before any rule saw it."""
    is_forgotten: bool = False
    """Whether only its ticket and its state are left."""
    places: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Where its paths, and the folders that rules then tested them against, led when it started and ended."""

    @property
    def is_open(self) -> bool:
        return self.state not in _ENDED

    @property
    def counts(self) -> bool:
        """Whether `.done` and `.total` see it."""
        return self.is_counted or (self.state in _MADE and not self.is_forgotten)

    def filings(self) -> Filings:
        found: Filings = [] if self.is_open else [(key, 0) for key in self._handles()]
        if self.is_open or self.is_forgotten:
            return found
        return [*found, (("action", self.deed.name) if self.counts else "refused", self.time)]

    def _handles(self) -> Keys:
        """What its caller, or whoever was asked about it, can find it by."""
        keys: Keys = tuple([("asked", id) for id in self.asked])
        keys += (("conversation", self.conversation),) if self.conversation and not self.is_forgotten else ()
        return (*keys, _by_ticket(self.conversation, self.ticket)) if self.ticket else keys

    def groups(self) -> Keys:
        keys = self._handles() if self.asked or self.conversation or self.ticket else ()
        if self.state in _ENDED:
            return keys
        keys += (_OPEN, _RUNNING) if self.is_counted else (_OPEN,)
        return (*keys, ("question", self.question)) if self.question else keys

    @property
    def counted(self) -> Deed:
        return self.counted_as or self.deed

    def seen_by(self, pattern: Term) -> Term:
        """Return the call in a pattern's shape. One that has not succeeded has no result.

        No argument of the caller's can pass for its result or its conversation.
        """
        deed = self.counted
        is_placed = asks_conversation(pattern)
        if self.result is None and not (deed.has_result or is_placed or _asks(pattern, "result")):
            return deed.seen_by(pattern)
        name, args, annots = parts(without_conversation(deed.term))
        annots = tuple([annot for annot in annots if not is_a(annot, "result", 1)])
        if is_placed:
            annots = (*annots, Struct(IN_CONVERSATION, (self.conversation,)))
        if self.result is not None:
            annots = (*annots, Struct("result", (self.result,)))
        if deed.has_result:
            args = (*args[:-1], ABSENT if self.result is None else self.result)
        return Deed("action", literal(name, args, annots), deed.required).seen_by(pattern)


def _by_ticket(conversation: str, ticket: str) -> Key:
    return "ticket", Struct("", (conversation, ticket))


def _asks(pattern: Term, name: str) -> bool:
    return type(pattern) is Struct and any(is_a(annot, name, 1) for annot in pattern.annots)


def asks_conversation(pattern: Term) -> bool:
    return _asks(pattern, IN_CONVERSATION)


def without_conversation(term: Term) -> Term:
    if not asks_conversation(term):
        return term
    name, args, annots = parts(term)
    return literal(name, args, tuple([annot for annot in annots if not is_a(annot, IN_CONVERSATION, 1)]))


def marks(term: Term, with_members: bool = False) -> list[tuple[Term, Term]]:
    """Return the position or the name of each simple argument of a call or a pattern, with its value folded."""
    _, args, annots = parts(without_conversation(term))
    named = [(one.name, one.args[0]) for one in annots if isinstance(one, Struct) and len(one.args) == 1]
    pairs: list[tuple[Term, Term]] = [*enumerate(args), *named]
    pairs += [(key, member) for key, value in pairs if with_members for member in unlisted(value)[0]]
    return [(key, folded(value)) for key, value in pairs if type(value) in FLAT]


class Calls(Chronicle[Call]):
    """A change to a counted call is reported as rows of an action's name, a key, a value and the call's id.

    There is one for each of its `marks`, one with the key `ANY_CALL`, and one with the key `EACH_CALL`.
    """

    has_erased = False
    """Whether a secret or a call has been erased, of which a store may still hold old copies."""
    keeps_all = False
    """Whether it keeps a record of every call even with no store."""
    hidden: int | None = None
    """A call that does not count just now, because it is being judged for a retry."""

    def __init__(self, dependencies: Dependencies, topic: str) -> None:
        super().__init__(dependencies, topic)
        self.ended: list[Call] = []
        """Those in memory that were made and have ended, in that order. Only `recount` ever changes one."""
        self.indexes: dict[Any, Any] = {}
        """What has been worked out from those and the archived ones. It is dropped when any of them moves."""
        self.gaps: dict[str, float] = {}
        """By action, or `_` for all, the time of the latest call that is no longer on record whole."""

    @property
    def is_record(self) -> bool:
        """Whether a call that has ended stays, though no rule counts it."""
        return self.keeps_all or self.archive is not None

    def fill_from(self, other: Self) -> None:
        super().fill_from(other)
        self.ended, self.gaps = list(other.ended), dict(other.gaps)

    def put(self, row: Call, quietly: bool = False) -> Call:
        if row.state in _MADE and not row.is_forgotten:
            self.ended.append(row)
        if row.is_counted:
            self._report(row)
        return super().put(row, quietly=True)

    def delete(self, id: int) -> Call:
        if self.rows[id].is_counted:
            self._report(self.rows[id])
        return super().delete(id)

    def _report(self, call: Call) -> None:
        if self.dependencies.topics.get(self.topic):
            deed = call.counted
            seen = deed.term if call.result is None else call.seen_by(deed.term)
            for key, value in ((ANY_CALL, 0), (EACH_CALL, 0), *marks(seen, with_members=True)):
                self.dependencies.record(self.topic, (deed.name, key, value, call.id))

    def of_ticket(self, conversation: str, ticket: str) -> Call | None:
        """Return a ticket's call. If two attempts have a row each, it is one that has succeeded."""
        rows = self.ever(_by_ticket(conversation, ticket))
        return max(rows, key=lambda call: (call.state is CallState.SUCCEEDED, call.id), default=None)

    def open(self, state: CallState | None = None) -> list[Call]:
        """Return the calls that have not ended, or those of them in one state, oldest first."""
        return [call for call in self.group(_OPEN) if state in (None, call.state)]

    def running(self) -> list[Call]:
        """Return the counted calls that have not ended."""
        return [call for call in self.latest(_RUNNING) if call.id != self.hidden]

    def archived_actions(self) -> list[str]:
        return list(self.archive.contents.get("actions", ())) if self.archive else []

    def recount(self, action: Action) -> Call | None:
        """Have limits see an action's earlier calls in its present signature. Return one that changes, if any does.

        The archived ones all have one signature, so the latest shows whether they need be read.
        """

        def restated(calls: Iterable[Call]) -> list[Call]:
            deeds = ((call, action.restated(call.deed, call.counted_as)) for call in calls)
            return [changed(call, counted_as=deed) for call, deed in deeds if deed != call.counted]

        key, archived = ("action", action.name), []
        if restated(islice(self.archived_under(key, backwards=True), 1)):
            archived = restated(self.archived_under(key))
            self._unindex(lambda id: True)
            self._archive.contents.pop(INDEXES, None)
        own = (one for one in self.rows.values() if one.deed.name == action.name and (one.counts or one.attempts))
        if not (moved := archived + restated(own)):
            return None
        for call in moved:
            self.put(call)
        self.put_away(archived)
        return moved[-1]

    def put_away(self, rows: Iterable[Call]) -> None:
        """Each index in the archive is told from where on it is out of date."""
        super().put_away(rows := list(rows))
        self._index_afresh()
        if made := [call for call in rows if call.counts]:
            contents, first = self._archive.contents, min(place(call.time, call.id) for call in made)
            contents["actions"] = sorted({*self.archived_actions(), *(call.deed.name for call in made)})
            contents[INDEXES] = {name: min(since, first) for name, since in contents.get(INDEXES, {}).items()}

    def drop(self, rows: Iterable[Call]) -> None:
        super().drop(rows := list(rows))
        self._index_afresh()
        self.has_erased |= bool(rows)
        for call in rows:
            if call.counts:
                self.note_gap(call)

    def uncount(self, ids: Container[int]) -> None:
        """Take some calls that have been dropped out of the archive's indexes."""
        self._unindex(ids.__contains__)

    def note_gap(self, call: Call) -> None:
        self.gaps[call.deed.name] = max(self.gaps.get(call.deed.name, call.time), call.time)

    def _index_afresh(self) -> None:
        self.ended = [self.rows[id] for id in {call.id: None for call in self.ended} if id in self.rows]
        self.indexes = {}

    def _unindex(self, is_meant: Callable[[int], bool]) -> None:
        if self.archive is not None and INDEXES in self.archive.contents:
            self.archive.discard(INDEXES, lambda place: is_meant(id_at(place)))

    @contextmanager
    def hiding(self, id: int) -> Iterator[None]:
        """Leave a call out, so that it does not count against its own retry."""
        self.hidden = id
        try:
            yield
        finally:
            self.hidden = None
