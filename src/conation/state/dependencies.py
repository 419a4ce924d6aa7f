"""Who has read what. Every table reports its changes here, which tells who must look again and what must be saved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from conation.logic.beliefs import Positions, picked
from conation.logic.errors import ConationError
from conation.logic.scope import Read
from conation.logic.terms import Terms

Subscriber: TypeAlias = tuple[str, int]
"""A kind and a number, such as `("wait", 3)`."""
DELIBERATION: Subscriber = ("deliberation", 0)
RECONSIDERATION: Subscriber = ("reconsideration", 0)
WAYS: Subscriber = ("ways", 0)
"""It reads what the ways to every goal depend on: the plans, the norms and the advice."""
SWEEP: Subscriber = ("sweep", 0)
"""It is stale when the past has outgrown what is kept of it."""
EXPIRY: Subscriber = ("expiry", 0)
"""It is stale when some of the past may have grown too old to keep."""
MAX_RIPPLES = 10_000
_MOST_CHANGES = 100

Changes: TypeAlias = list[tuple[str, Terms]] | None
"""The changed rows that a subscriber read, each with its topic; None if any may have changed."""


READS, INTENTIONS, FACTS = "#reads", "#intentions", "#facts"
Unsaved: TypeAlias = defaultdict[str, dict[Any, None]]


class _EveryTopic(dict[str, Any]):
    """Has every change recorded, whether or not it has subscribers."""

    def __contains__(self, topic: object) -> bool:
        return True


class Dependencies:
    """Each subscriber names what it read, by topic and bound arguments. A change to that makes it stale.

    A change that nobody reads costs one look-up in `topics`.
    """

    __slots__ = ("reads", "stale", "topics", "unsaved")

    def __init__(self) -> None:
        self.topics: dict[str, dict[Positions, dict[Terms, set[Subscriber]]]] = {}
        self.reads: dict[Subscriber, tuple[Read, ...]] = {}
        self.stale: dict[Subscriber, Changes] = {}
        """The subscribers that must look again, each with the changed rows that it read, if they are known."""
        self.unsaved: Unsaved | None = None
        """For an agent with a store, what has changed since it was saved, by topic."""

    def keep_changes(self) -> None:
        self.topics, self.unsaved = _EveryTopic(self.topics), defaultdict(dict)

    def mark(self, topic: str, key: object) -> None:
        """Note that something must be saved."""
        if self.unsaved is not None:
            self.unsaved[topic][key] = None

    def watch(self, subscriber: Subscriber, reads: Iterable[Read]) -> None:
        """Replace a subscriber's subscriptions. No read may be given twice."""
        old, new, topics = self.reads.get(subscriber, ()), tuple(reads), self.topics
        if old == new:
            return
        for topic, positions, values in old:
            subscribers = (shapes := topics[topic])[positions]
            if len(subscribers[values]) > 1:
                subscribers[values].remove(subscriber)
            elif len(subscribers) > 1:
                del subscribers[values]
            elif len(shapes) > 1:
                del shapes[positions]
            else:
                del topics[topic]
        for topic, positions, values in new:
            if (known := topics.get(topic)) is None:
                topics[topic] = {positions: {values: {subscriber}}}
            else:
                known.setdefault(positions, {}).setdefault(values, set()).add(subscriber)
        if new:
            self.reads[subscriber] = new
        else:
            del self.reads[subscriber]
        self.mark(READS, subscriber)

    def subscribers(self, topic: str) -> set[Subscriber]:
        """Return all who have read anything of a topic."""
        return {one for shapes in self.topics.get(topic, {}).values() for some in shapes.values() for one in some}

    def forget(self, subscriber: Subscriber) -> None:
        """Remove a subscriber's subscriptions, and its staleness."""
        if subscriber in self.reads:
            self.watch(subscriber, ())
        if subscriber in self.stale:
            del self.stale[subscriber]

    def record(self, topic: str, row: Terms | None) -> None:
        """Note that a row has changed, or with None that any may have."""
        if self.unsaved is not None and "/" in topic:
            self.unsaved[FACTS][topic, row] = None
        for positions, subscribers in self.topics.get(topic, {}).items():
            if row is None:
                self.stale.update(dict.fromkeys(set().union(*subscribers.values())))
                continue
            for subscriber in subscribers.get(picked(row, positions) if positions else (), ()):
                self.invalidate(subscriber, (topic, row))

    def invalidate(self, subscriber: Subscriber, change: tuple[str, Terms] | None = None) -> None:
        """Make a subscriber stale: for one more row, or for everything."""
        if change and (changes := self.stale.setdefault(subscriber, [])) is not None and len(changes) < _MOST_CHANGES:
            changes.append(change)
        else:
            self.stale[subscriber] = None

    def drain(self, order: Mapping[str, int], look: Callable[[str, int, Changes], None]) -> None:
        """Have the stale subscribers of some kinds look again, in that order, until none is stale."""
        stale, ripples = self.stale, 0
        while due := [(order[one[0]], one) for one in stale if one[0] in order]:
            if (ripples := ripples + 1) > MAX_RIPPLES:
                raise ConationError("its norms set each other off without end")
            due.sort()
            for _, one in due:
                if one in stale:
                    look(*one, stale.pop(one))
            if not stale:
                return
