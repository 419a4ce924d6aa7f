"""The change log. Every table writes to it, and it alone knows who must look again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

from conation.logic.beliefs import Positions
from conation.logic.scope import Read
from conation.logic.terms import Terms

Reader: TypeAlias = tuple[str, int]
"""A kind and a number, such as `("wait", 3)`."""
DELIBERATION: Reader = ("deliberation", 0)
RECONSIDERATION: Reader = ("reconsideration", 0)
WAYS: Reader = ("ways", 0)
"""It reads what the ways to every goal depend on: the plans, the norms and the advice."""
_MOST_CHANGES = 100


READS, INTENTIONS, FACTS = "#reads", "#intentions", "#facts"
Unsaved: TypeAlias = defaultdict[str, dict[Any, None]]


class _EveryTopic(dict[str, Any]):
    """Has every change recorded, whether or not it has readers."""

    def __contains__(self, topic: object) -> bool:
        return True


class Log:
    """Readers subscribe to what they read, by topic and bound arguments. A change makes them stale.

    A change that nobody reads costs one look-up in `topics`.
    """

    __slots__ = ("reads", "stale", "topics", "unsaved")

    def __init__(self) -> None:
        self.topics: dict[str, dict[Positions, dict[Terms, set[Reader]]]] = {}
        self.reads: dict[Reader, tuple[Read, ...]] = {}
        self.stale: dict[Reader, list[tuple[str, Terms]] | None] = {}
        """The readers that must look again, each with the changed rows that it read, if they are known."""
        self.unsaved: Unsaved | None = None
        """For an agent with a store, what has changed since it was saved, by topic."""

    def keep_changes(self) -> None:
        self.topics, self.unsaved = _EveryTopic(self.topics), defaultdict(dict)

    def mark(self, topic: str, key: object) -> None:
        """Note that something must be saved."""
        if self.unsaved is not None:
            self.unsaved[topic][key] = None

    def watch(self, reader: Reader, reads: Iterable[Read]) -> None:
        """Replace a reader's subscriptions. No read may be given twice."""
        old, new, topics = self.reads.get(reader, ()), tuple(reads), self.topics
        if old == new:
            return
        for topic, positions, values in old:
            readers = (shapes := topics[topic])[positions]
            if len(readers[values]) > 1:
                readers[values].remove(reader)
            elif len(readers) > 1:
                del readers[values]
            elif len(shapes) > 1:
                del shapes[positions]
            else:
                del topics[topic]
        for topic, positions, values in new:
            if (known := topics.get(topic)) is None:
                topics[topic] = {positions: {values: {reader}}}
            else:
                known.setdefault(positions, {}).setdefault(values, set()).add(reader)
        if new:
            self.reads[reader] = new
        else:
            del self.reads[reader]
        self.mark(READS, reader)

    def forget(self, reader: Reader) -> None:
        if reader in self.reads:
            self.watch(reader, ())
        if reader in self.stale:
            del self.stale[reader]

    def record(self, topic: str, row: Terms | None) -> None:
        """Note that a row has changed, or with None that any may have."""
        if self.unsaved is not None and "/" in topic:
            self.unsaved[FACTS][topic, row] = None
        for positions, readers in self.topics.get(topic, {}).items():
            if row is None:
                self.stale.update(dict.fromkeys(set().union(*readers.values())))
                continue
            for reader in readers.get(tuple([row[at] for at in positions]) if positions else (), ()):
                self.touch(reader, (topic, row))

    def touch(self, reader: Reader, change: tuple[str, Terms] | None = None) -> None:
        """Have a reader look again: at one more row, or at everything."""
        if change and (changes := self.stale.setdefault(reader, [])) is not None and len(changes) < _MOST_CHANGES:
            changes.append(change)
        else:
            self.stale[reader] = None
