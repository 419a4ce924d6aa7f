"""An agent's state as records, each small and saved only when it has changed.

A record has a kind, a key, and JSON data. The kinds are `program`, `agent`, `collection`, `event`, `predicate`,
`signatures`, `#frames`, the topics of the tables, and for facts their predicate, such as `price/2`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from operator import attrgetter
from typing import Any

from conation.execution import portable, waiting
from conation.execution.intentions import Intention
from conation.language.character import Character
from conation.language.program import Program
from conation.logic.beliefs import Table
from conation.logic.terms import FROM_SELF, Collection, Terms
from conation.persistence import tags
from conation.persistence.codec import Codec
from conation.persistence.format import Record, Saved
from conation.persistence.stacks import Stacks
from conation.runtime.runtime import Runtime
from conation.state import zones
from conation.state.chronicle import Chronicle
from conation.state.clock import Clock, VirtualClock
from conation.state.compiled import CompiledProgram
from conation.state.dependencies import FACTS, INTENTIONS, READS, Changes, Subscriber, Unsaved
from conation.state.library import PLANS, Library
from conation.state.state import State


def _keeps_turn(it: Intention | None) -> bool:
    """Whether the intention in hand takes the next step. A save may come just as its step has ended."""
    return it is not None and it.top is not None and not it.paused and (it.wait is None or it.atomic is not None)


def restored(saved: Saved, clock: Clock, program: Program | None = None, *, is_fork: bool = False) -> Records:
    """Return the agent that some records describe. A program that is not the one that it had comes after that one."""
    texts, head = list(saved["program"].values()), saved["agent"][0]
    is_same = program is not None and (program.source.text, list(program.included.values())) == (
        texts[-1][0],
        list(texts[-1][2].values()),
    )
    is_to_run = program is None and not is_fork
    programs = [Program(*text, is_checked=True) for text in texts[: len(texts) - (is_same or is_to_run)]]
    programs += [Program(*texts[-1])] if is_to_run else filter(None, [program])
    state = State(programs[-1], head["name"], clock, head["seed"])
    state.is_fork, state.origin = is_fork, "stored" if program is None else "same" if is_same else "new"
    CompiledProgram.of(state.program).is_linted |= state.origin != "new"
    records = Records(Runtime(state), programs)
    records.load(saved)
    return records


class Records:
    """Knows what has been saved of one agent."""

    def __init__(self, runtime: Runtime, programs: list[Program]) -> None:
        self.runtime, self.state, self.interpreter = runtime, runtime.state, runtime.interpreter
        self.codec = Codec(tags.STATE, programs)
        self._stacks = Stacks(self.codec)
        self._programs = 0
        self._tables = self.state.tables()
        self._places: dict[str, dict[Terms, tuple[int, Terms]]] = {}
        """By predicate, each fact's key, which gives its place in the order, and the fact as it is spelt."""
        self._predicates: dict[str, int] = {}
        self._last_place = 0
        self._signatures = State.signatures
        self._head: dict[str, Any] = {}
        self._trunks: dict[int, int] = {}
        """The record that each intention is in. Branches share variables with their trunk, and so a record."""
        self._moving: list[int] = []
        self._events: dict[int, tuple[int, object]] = {}
        """By `id`, each event's key."""
        self._collections: dict[int, Any] = {}

    def everything(self) -> list[Record]:
        """Return the whole agent, with its archived rows among the others."""
        state, unsaved = self.state, Unsaved(dict)
        unsaved.update({topic: dict.fromkeys(table.rows) for topic, table in self._tables.items()})
        unsaved[FACTS] = {
            (key, row): None for key, table in state.beliefs.tables.items() for row in (None, *table.rows)
        }
        unsaved[READS], unsaved[INTENTIONS] = (
            dict.fromkeys(state.dependencies.reads),
            dict.fromkeys(self.interpreter.intentions),
        )
        unsaved[PLANS] = {0: None}
        chronicles = [table for table in self._tables.values() if isinstance(table, Chronicle) and table.archived]
        rows = [(table.topic, row) for table in chronicles for row in table.every() if row.id not in table.rows]
        return [*self.changes(unsaved), *((topic, row.id, self.codec.encode(row)) for topic, row in rows)]

    def changes(self, unsaved: Unsaved) -> list[Record]:
        state, encode = self.state, self.codec.encode
        found: list[Record] = []
        for number, program in list(enumerate(self.codec.programs))[self._programs :]:
            found.append(("program", number, [program.source.text, program.source.name, program.included]))
        self._programs = len(self.codec.programs)
        for topic, keys in unsaved.items():
            if topic in self._tables:
                rows = self._tables[topic].rows
                found += [(topic, id, encode(rows[id]) if id in rows else None) for id in keys]
        for subscriber in unsaved.get(READS, ()):
            reads = state.dependencies.reads.get(subscriber)
            found.append((READS, f"{subscriber[0]} {subscriber[1]}", reads and encode((subscriber, reads))))
        if PLANS in unsaved:
            found.append((PLANS, 0, encode((state.library.plans(), state.library.by_hash.values()))))
        if state.signatures is not self._signatures:
            self._signatures = state.signatures
            found.append(("signatures", 0, encode(tuple(state.signatures.values()))))
        found += self._facts(unsaved.get(FACTS, {}))
        found += self._intentions(unsaved.get(INTENTIONS, {}))
        found += self._queue()
        return [*found, *self._shared()] if self.codec.last_collection else found

    def _facts(self, changed: Iterable[tuple[str, Terms | None]]) -> Iterator[Record]:
        """A new fact is at one end of its table, so it gets a key beyond all the others at that end."""
        tables, encode = self.state.beliefs.tables, self.codec.encode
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

    def _intentions(self, changed: Iterable[int]) -> list[Record]:
        """One that could move may have ended without being marked."""
        interpreter = self.interpreter
        present, ended = interpreter.intentions, [id for id in self._moving if id not in interpreter.intentions]
        current = [interpreter.current.id] if interpreter.current else []
        self._moving = [*current, *[it.id for it in interpreter.ready]]

        trunks: dict[int, None] = {}
        for id in (*changed, *current, *ended):
            if id in present:
                self._trunks[id] = interpreter.trunk_of(present[id]).id
            if id in self._trunks:
                trunks[self._trunks[id] if id in present else self._trunks.pop(id)] = None
        records: list[Record] = []
        for id in trunks:
            loose = self._stacks.seal(id, present.get(id), records)
            family = [present[id]] if id in present else []
            for it in family:
                family += self._branches(it)
            described = [portable.described(it, loose if it.id == id else None) for it in family]
            records.append((INTENTIONS, id, self.codec.encode(described) if family else None))
        return records

    def _branches(self, it: Intention) -> list[Intention]:
        awaited = it.wait.awaited if it.wait and it.wait.kind == "fork" else ()
        return [self.interpreter.intentions[int(str(id))] for id in awaited]

    def _queue(self) -> Iterator[Record]:
        """The events and messages, and the record that has their order and all else that is small."""
        state, interpreter, known = self.state, self.interpreter, self._events
        self._events = {}
        own = [message for _, to, message in interpreter.outbox or () if to == interpreter.addresses.get(state.name)]
        inbox = [*self.runtime.mailbox, *own]
        for entry in (*interpreter.events, *inbox):
            if id(entry) in known:
                self._events[id(entry)] = known.pop(id(entry))
            elif id(entry) not in self._events:
                self._last_place += 1
                self._events[id(entry)] = self._last_place, entry
                yield "event", self._last_place, self.codec.encode(entry)
        yield from (("event", key, None) for key, _ in known.values())
        is_virtual = isinstance(state.clock, VirtualClock)
        head = {
            "name": state.name,
            "character": f"{state.character} {state.character.style}",
            "virtual time": state.clock.now() if is_virtual else None,
            "zone": zones.name_of(state.zone),
            "seed": state.seed,
            "counters": [state.draws, state.count, interpreter.last_intention, self._last_place],
            "last ids": {topic: table.last_id for topic, table in self._tables.items() if table.last_id},
            "registry": self.codec.encode(state.registry) if state.registry else None,
            "recorded": sorted(state.recorded),
            "equipment": sorted(state.equipment),
            "has begun": state.has_begun,
            "gaps": dict(state.calls.gaps),
            "stale": [self._stale(*one) for one in state.dependencies.stale.items()],
            "prioritised": interpreter.prioritised,
            "moving": self._moving,
            "has turn": interpreter.current is not None,
            "listening": [id for ids in interpreter.listening.values() for id in ids],
            "events": [self._events[id(entry)][0] for entry in interpreter.events],
            "inbox": [self._events[id(entry)][0] for entry in inbox],
        }
        if head != self._head:
            self._head = head
            yield "agent", 0, head

    def _stale(self, subscriber: Subscriber, changes: Changes) -> list[Any]:
        """A norm that did not know what has changed would have to look at every earlier call."""
        return [*subscriber, self.codec.encode(changes)] if subscriber[0] == "norm" and changes else [*subscriber]

    def _shared(self) -> Iterator[Record]:
        """A collection changes without being marked, so each that can is compared with what was saved."""
        known, self._collections = self._collections, {}
        while new := [(n, one) for n, one in self.codec.collections.items() if n not in self._collections]:
            for number, collection in new:
                if collection.kind == "fixed" and number in known:
                    self._collections[number] = known.pop(number)
                    continue
                self._collections[number] = data = [collection.kind, self.codec.encode(collection.content)]
                if known.pop(number, None) != data:
                    yield "collection", number, data
        yield from (("collection", number, None) for number in known)

    def load(self, saved: Saved) -> None:
        """Fill a runtime that has not been booted."""
        state, decode, head = self.state, self.codec.decode, saved["agent"][0]
        self._programs, self._collections = len(saved["program"]), dict(saved["collection"])
        shared = {self.codec.enrol(one := Collection(kind), n): one for n, (kind, _) in saved["collection"].items()}
        for number, (kind, content) in saved["collection"].items():
            shared[number].content = Collection(kind, decode(content)).content
        state.character, state.seed = Character(head["character"]), head["seed"]
        state.draws, state.count, self.interpreter.last_intention, self._last_place = head["counters"]
        state.registry.update(decode(head["registry"]) if head["registry"] else {})
        state.recorded, state.equipment = frozenset(head["recorded"]), frozenset(head["equipment"])
        state.has_begun, state.own_zone = head["has begun"], head["zone"] and zones.named(head["zone"])
        for data in saved["signatures"].values():
            self._signatures = state.signatures = {one.name: one for one in decode(data)}
        self._load_facts(saved)
        in_order, known = decode(saved[PLANS][0])
        state.library = Library(in_order)
        state.library.by_hash.update({plan.hash: plan for plan in known})
        state.library.dependencies, self.interpreter.code = state.dependencies, state.library.code
        for topic, last_id in head["last ids"].items():
            self._tables[topic].last_id = last_id
            rows = map(decode, saved[topic].values())
            for row in sorted(rows, key=attrgetter("time")) if topic == state.calls.topic else rows:
                self._tables[topic].put(row)
        last = next(reversed(state.calls.rows.values()), None), next(reversed(state.journal.rows.values()), None)
        state.latest = max((row.time for row in last if row), default=0)
        for data in saved[READS].values():
            state.dependencies.watch(*decode(data))
        for kind, id, *changes in head["stale"]:
            state.dependencies.stale[kind, id] = list(decode(changes[0])) if changes else None
        state.calls.gaps = dict(head["gaps"])
        self.interpreter.gate.restrain(row.term for row in state.restraints)
        self._load_interpreter(saved, head)

    def _load_facts(self, saved: Saved) -> None:
        beliefs = self.state.beliefs
        beliefs.tables.clear()
        for key, rules in map(self.codec.decode, saved["predicate"].values()):
            table, places = beliefs.tables.setdefault(key, Table(beliefs)), self._places.setdefault(key, {})
            table.rules, self._predicates[key] = rules, len(self._predicates)
            for place in sorted(saved[key]):
                row, annots, behind = self.codec.decode(saved[key][place])
                table.rows[row], places[row] = FROM_SELF if annots is None else annots, (place, row)
                if behind is not None:
                    table.behind[row] = behind

    def _load_interpreter(self, saved: Saved, head: dict[str, Any]) -> None:
        interpreter = self.interpreter
        found = [(one, trunk) for trunk, data in saved[INTENTIONS].items() for one in self.codec.decode(data)]
        for one, trunk in sorted(found, key=lambda pair: pair[0][0]):
            interpreter.intentions[one[0]], self._trunks[one[0]] = self._stacks.rebuilt(saved, *one), trunk
        self._moving, interpreter.prioritised = head["moving"], head["prioritised"]
        current = interpreter.intentions.get(self._moving[0]) if head["has turn"] else None
        interpreter.current = current if _keeps_turn(current) else None
        interpreter.ready.extend(interpreter.intentions[id] for id in self._moving[head["has turn"] :])
        for number in head["listening"]:
            waiting.listen(interpreter, interpreter.intentions[number])
        entries = {key: self.codec.decode(data) for key, data in saved["event"].items()}
        self._events = {id(entry): (key, entry) for key, entry in entries.items()}
        interpreter.events.extend(entries[key] for key in head["events"])
        self.runtime.mailbox.extend(entries[key] for key in head["inbox"])
