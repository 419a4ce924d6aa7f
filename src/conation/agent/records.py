"""An agent's state as records, each small and saved only when it has changed.

A record has a kind, a key, and JSON data. The kinds are `program`, `agent`, `collection`, `event`, `predicate`, the
topics of the change log, and for facts their predicate, such as `price/2`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from typing import Any, TypeAlias

from conation.agent.blueprint import Blueprint
from conation.agent.clock import Clock, VirtualClock
from conation.agent.cycle import Cycle
from conation.execution import portable, waiting
from conation.execution.intentions import Intention, Wait
from conation.execution.messages import Message
from conation.language.program import Program
from conation.language.syntax import Attitude, Modality
from conation.logic.beliefs import Table
from conation.logic.rules import Rule
from conation.logic.terms import FROM_SELF, Collection, Terms
from conation.motives.character import Character
from conation.state.bookings import Booked
from conation.state.codec import Codec
from conation.state.deeds import Deed, Done, Episode, Objection
from conation.state.goals import GoalRow, GoalState, Restraint, Slot, Way, Window
from conation.state.journal import Entry
from conation.state.ledger import Reservation, Stock
from conation.state.library import PLANS, Library
from conation.state.log import FACTS, INTENTIONS, READS, Unsaved
from conation.state.norms import Enacted, Given, Instance, NormState
from conation.state.questions import Lesson, Option, Question
from conation.state.timers import Timer
from conation.storage.store import Record

Saved: TypeAlias = dict[str, dict[Any, Any]]
"""Data by kind and key, in order of key."""

_ROWS = (Booked, Done, Enacted, Entry, Given, GoalRow, Instance, Lesson, Question, Reservation, Restraint, Stock, Timer)
KINDS = (
    *_ROWS,
    Episode,
    Attitude,
    Deed,
    GoalState,
    Modality,
    NormState,
    Objection,
    Option,
    Rule,
    Slot,
    Wait,
    Way,
    Window,
)


def _keeps_turn(it: Intention | None) -> bool:
    """Whether the intention in hand takes the next step. A save may come just as its step has ended."""
    return it is not None and it.top is not None and not it.paused and (it.wait is None or it.atomic is not None)


def by_kind(records: Iterable[Record]) -> Saved:
    saved: Saved = defaultdict(dict)
    for kind, key, data in records:
        saved[kind][key] = data
    return saved


def restored(
    saved: Saved, clock: Clock, output: Callable[[str], object] | None, program: Program | None = None
) -> Records:
    """The agent that some records describe. A program that is not the one that it had comes after that one."""
    texts, head = list(saved["program"].values()), saved["agent"][0]
    is_same = program is not None and (program.source.text, list(program.included.values())) == (
        texts[-1][0],
        list(texts[-1][2].values()),
    )
    programs = [*(Program(*text) for text in texts[: len(texts) - is_same]), *filter(None, [program])]
    records = Records(Cycle(Blueprint.of(programs[-1]), head["name"], clock, head["seed"], output), programs)
    records.cycle.blueprint.warned |= len(programs) == len(texts)
    records.load(saved)
    return records


class Records:
    """Knows what has been saved of one agent."""

    def __init__(self, cycle: Cycle, programs: list[Program]) -> None:
        self.cycle, self.codec = cycle, Codec(KINDS, programs)
        self._programs = 0
        self._tables = cycle.state.tables()
        self._places: dict[str, dict[Terms, tuple[int, Terms]]] = {}
        """By predicate, each fact's key, which gives its place in the order, and the fact as it is spelt."""
        self._predicates: dict[str, int] = {}
        self._last_place = 0
        self._head: dict[str, Any] = {}
        self._trunks: dict[int, int] = {}
        """The record that each intention is in. Branches share variables with their trunk, and so a record."""
        self._moving: list[int] = []
        self._events: dict[int, tuple[int, object]] = {}
        """By `id`, each event's key."""
        self._collections: dict[int, Any] = {}

    def everything(self) -> list[Record]:
        state, unsaved = self.cycle.state, Unsaved(dict)
        unsaved.update({topic: dict.fromkeys(table.rows) for topic, table in self._tables.items()})
        unsaved[FACTS] = {
            (key, row): None for key, table in state.beliefs.tables.items() for row in (None, *table.rows)
        }
        unsaved[READS], unsaved[INTENTIONS] = dict.fromkeys(state.log.reads), dict.fromkeys(self.cycle.mind.intentions)
        unsaved[PLANS] = {0: None}
        return self.changes(unsaved)

    def changes(self, unsaved: Unsaved) -> list[Record]:
        state, encode = self.cycle.state, self.codec.encode
        found: list[Record] = []
        for number, program in list(enumerate(self.codec.programs))[self._programs :]:
            found.append(("program", number, [program.source.text, program.source.name, program.included]))
        self._programs = len(self.codec.programs)
        for topic, keys in unsaved.items():
            if topic in self._tables:
                rows = self._tables[topic].rows
                found += [(topic, id, encode(rows[id]) if id in rows else None) for id in keys]
        for reader in unsaved.get(READS, ()):
            reads = state.log.reads.get(reader)
            found.append((READS, f"{reader[0]} {reader[1]}", reads and encode((reader, reads))))
        if PLANS in unsaved:
            found.append((PLANS, 0, encode((state.library.plans(), state.library.by_hash.values()))))
        found += self._facts(unsaved.get(FACTS, {}))
        found += self._intentions(unsaved.get(INTENTIONS, {}))
        found += self._queue()
        return [*found, *self._shared()] if self.codec.last_collection else found

    def _facts(self, changed: Iterable[tuple[str, Terms | None]]) -> Iterator[Record]:
        """A new fact is at one end of its table, so it gets a key beyond all the others at that end."""
        tables, encode = self.cycle.state.beliefs.tables, self.codec.encode
        new = islice(reversed(tables), len(tables) - len(self._places))
        by_predicate: dict[str, dict[Any, None]] = {key: {None: None} for key in reversed(list(new))}
        for key, row in changed:
            by_predicate.setdefault(key, {})[row] = None
        for key, rows in by_predicate.items():
            table, places = tables[key], self._places.setdefault(key, {})
            if None in rows:
                yield "predicate", self._predicates.setdefault(key, len(self._predicates)), encode((key, table.rules))
            front = list(takewhile(rows.__contains__, table.rows))
            back = list(takewhile(rows.__contains__, reversed(table.rows))) if len(front) < len(table.rows) else []
            for row in (*front, *back, *(row for row in rows if row not in table.rows)):
                if row in places:
                    yield key, places.pop(row)[0], None
            for sign, end in ((-1, front), (1, back)):
                for row in reversed(end):
                    self._last_place += 1
                    places[row] = sign * self._last_place, row
            for place, row in (places[row] for row in rows if row in places):
                yield (
                    key,
                    place,
                    encode((row, None if table.rows[row] == FROM_SELF else table.rows[row], table.behind.get(row))),
                )

    def _intentions(self, changed: Iterable[int]) -> Iterator[Record]:
        """One that could move may have ended with no word to the log."""
        mind = self.cycle.mind
        present, ended = mind.intentions, [id for id in self._moving if id not in mind.intentions]
        current = [mind.current.id] if mind.current else []
        self._moving = [*current, *[it.id for it in mind.ready]]

        trunks: dict[int, None] = {}
        for id in (*changed, *current, *ended):
            if id in present:
                self._trunks[id] = mind.trunk_of(present[id]).id
            if id in self._trunks:
                trunks[self._trunks[id] if id in present else self._trunks.pop(id)] = None
        for id in trunks:
            family = [present[id]] if id in present else []
            for it in family:
                family += self._branches(it)
            yield INTENTIONS, id, self.codec.encode(list(map(portable.described, family))) if family else None

    def _branches(self, it: Intention) -> list[Intention]:
        awaited = it.wait.awaited if it.wait and it.wait.kind == "fork" else ()
        return [self.cycle.mind.intentions[int(str(id))] for id in awaited]

    def _queue(self) -> Iterator[Record]:
        """The events and messages, and the record that has their order and all else that is small."""
        cycle, mind, known = self.cycle, self.cycle.mind, self._events
        self._events = {}
        own = [message for _, to, message in mind.outbox or () if to == mind.addresses.get(cycle.name)]
        inbox = [*cycle.inbox, *own]
        for entry in (*mind.events, *inbox):
            if id(entry) in known:
                self._events[id(entry)] = known.pop(id(entry))
            elif id(entry) not in self._events:
                self._last_place += 1
                self._events[id(entry)] = self._last_place, entry
                yield "event", self._last_place, self.codec.encode(entry)
        yield from (("event", key, None) for key, _ in known.values())
        is_virtual = isinstance(cycle.clock, VirtualClock)
        head = {
            "name": cycle.name,
            "character": f"{cycle.character} {cycle.character.style}",
            "virtual time": cycle.clock.now() if is_virtual else None,
            "seed": cycle.seed,
            "counters": [cycle.draws, cycle.count, mind.last_intention, self._last_place],
            "last ids": {topic: table.last_id for topic, table in self._tables.items() if table.last_id},
            "lore": self.codec.encode(cycle.lore) if cycle.lore else None,
            "recorded": sorted(cycle.history.names) if "history" in vars(cycle) else [],
            "stale": list(cycle.state.log.stale),
            "prioritised": mind.prioritised,
            "moving": self._moving,
            "has turn": mind.current is not None,
            "listening": [id for ids in mind.listening.values() for id in ids],
            "events": [self._events[id(entry)][0] for entry in mind.events],
            "inbox": [self._events[id(entry)][0] for entry in inbox],
        }
        if head != self._head:
            self._head = head
            yield "agent", 0, head

    def _shared(self) -> Iterator[Record]:
        """A collection changes with no word to the log, so each is compared with what was saved."""
        known, self._collections = self._collections, {}
        while new := [(n, one) for n, one in self.codec.collections.items() if n not in self._collections]:
            for number, collection in new:
                self._collections[number] = data = [collection.kind, self.codec.encode(collection.content)]
                if known.pop(number, None) != data:
                    yield "collection", number, data
        yield from (("collection", number, None) for number in known)

    def load(self, saved: Saved) -> None:
        """Fill a cycle that has not been booted."""
        cycle, state, decode, head = self.cycle, self.cycle.state, self.codec.decode, saved["agent"][0]
        self._programs, self._collections = len(saved["program"]), dict(saved["collection"])
        shared = {self.codec.enrol(one := Collection(kind), n): one for n, (kind, _) in saved["collection"].items()}
        for number, (kind, content) in saved["collection"].items():
            shared[number].content = Collection(kind, decode(content)).content
        cycle.character, cycle.seed = Character(head["character"]), head["seed"]
        cycle.draws, cycle.count, cycle.mind.last_intention, self._last_place = head["counters"]
        cycle.lore = decode(head["lore"] or [{"pairs": []}])
        self._load_facts(saved)
        in_order, known = decode(saved[PLANS][0])
        state.library = Library(in_order)
        state.library.by_hash.update({plan.hash: plan for plan in known})
        state.library.log, cycle.mind.code = state.log, state.library.code
        for topic, last_id in head["last ids"].items():
            self._tables[topic].last_id = last_id
            for data in saved[topic].values():
                self._tables[topic].put(decode(data))
        for data in saved[READS].values():
            state.log.watch(*decode(data))
        state.log.stale.update(dict.fromkeys(map(tuple, head["stale"])))
        cycle.guard(head["recorded"])
        self._load_mind(saved, head)

    def _load_facts(self, saved: Saved) -> None:
        beliefs = self.cycle.state.beliefs
        beliefs.tables.clear()
        for key, rules in map(self.codec.decode, saved["predicate"].values()):
            table, places = beliefs.tables.setdefault(key, Table(beliefs)), self._places.setdefault(key, {})
            table.rules, self._predicates[key] = rules, len(self._predicates)
            for place in sorted(saved[key]):
                row, annots, behind = self.codec.decode(saved[key][place])
                table.rows[row], places[row] = FROM_SELF if annots is None else annots, (place, row)
                if behind is not None:
                    table.behind[row] = behind

    def _load_mind(self, saved: Saved, head: dict[str, Any]) -> None:
        cycle, mind = self.cycle, self.cycle.mind
        found = [(one, trunk) for trunk, data in saved[INTENTIONS].items() for one in self.codec.decode(data)]
        for one, trunk in sorted(found, key=lambda pair: pair[0][0]):
            mind.intentions[one[0]], self._trunks[one[0]] = portable.rebuilt(*one), trunk
        self._moving, mind.prioritised = head["moving"], head["prioritised"]
        current = mind.intentions.get(self._moving[0]) if head["has turn"] else None
        mind.current = current if _keeps_turn(current) else None
        mind.ready.extend(mind.intentions[id] for id in self._moving[head["has turn"] :])
        for number in head["listening"]:
            waiting.listen(mind, mind.intentions[number])
        entries = {key: self.codec.decode(data) for key, data in saved["event"].items()}
        entries = {key: entry if len(entry) == 3 else Message(*entry) for key, entry in entries.items()}
        self._events = {id(entry): (key, entry) for key, entry in entries.items()}
        mind.events.extend(entries[key] for key in head["events"])
        cycle.calls.lost = [it for it in mind.intentions.values() if it.wait and it.wait.kind == "action"]
        cycle.inbox += [entries[key] for key in head["inbox"]]
