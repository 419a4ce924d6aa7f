"""All that an agent knows and is committed to. A table is made when it is first used."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Collection, Mapping, MutableSequence, Sequence
from datetime import tzinfo
from functools import cached_property, lru_cache
from hashlib import blake2b
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

from conation.actions.action import Action
from conation.actions.bulk import abridged, clipped
from conation.actions.signature import Signature
from conation.actions.values import masked, secrets_in
from conation.actions.wording import EXACT, Wording
from conation.language.directives import expanded
from conation.language.program import Program
from conation.language.quantities import spell_time
from conation.language.source import Source
from conation.language.syntax import Autonomy, Motive, Strategy, only
from conation.logic import beliefs
from conation.logic.arithmetic import number
from conation.logic.decimals import Exact
from conation.logic.scope import CLOCK, Read
from conation.logic.terms import Term, Terms, bare
from conation.state import retention
from conation.state.archive import Archive
from conation.state.calls import Calls
from conation.state.chronicle import Chronicle
from conation.state.clock import Clock
from conation.state.compiled import CompiledProgram
from conation.state.conversations import Told
from conation.state.dependencies import SWEEP, Dependencies, Subscriber
from conation.state.goals import GoalRow, Restraint
from conation.state.journal import Entry, Recipient
from conation.state.ledger import Ledger, Posting
from conation.state.library import Library
from conation.state.norms import Direction, Enacted, Episode, Given, Instance, Revision
from conation.state.questions import Lesson, Question
from conation.state.schedules import Schedule
from conation.state.table import Table
from conation.state.timers import Timers

logger = logging.getLogger("conation")

Notice: TypeAlias = tuple[Callable[[Any], object], Any]
"""A callback of the user's, and its argument."""


class State:
    """Changing it calls none of the user's callbacks. They are queued in `notices`."""

    output: Callable[[str], object] | None = None
    told: Callable[[Entry], object] | None = None
    archive: Archive | None = None
    """With a store, the part of it that has the older rows of the chronicles."""
    is_fork = False
    """Whether it is a copy that only deliberates."""
    has_begun = False
    """Whether it has ever run, or made a call."""
    own_zone: tzinfo | None = None
    """The zone that it was given or stored with, which comes before its clock's."""
    as_of: float | None = None
    """While a command from the inbox is applied, the time when it was posted."""
    latest = 0.0
    """The latest time that it has read from its clock, which may since have gone back."""
    draws = count = 0
    history: int | None = None
    """In a simulation, how many of its latest journal entries, ended goals and ended instances it keeps."""
    swept = 0
    """How many journal entries the last sweep left."""
    recorded: frozenset[str] = frozenset()
    """The names of the actions that `.done`, `.succeeded` and `.total` ask about."""
    misfits: Mapping[str, str] = MappingProxyType({})
    """By name, the rules that a stored agent has kept though they do not fit its actions, each with the cause."""
    misnamed: Mapping[str, str] = MappingProxyType({})
    """The same for the permissions that misname an action. The gate works these out."""
    origin: Literal["new", "same", "stored"] = "new"
    """Whether it has been given a new program, or the same one again, or has only the one that it was stored with."""
    equipment: frozenset[str] = frozenset()
    """The names of all the actions that it has ever had."""
    signatures: Mapping[str, Signature] = MappingProxyType({})
    """With a store, those of the actions that its runner has."""

    def __init__(self, program: Program, name: str, clock: Clock, seed: int = 0) -> None:
        compiled = CompiledProgram.of(program)
        self.program, self.name, self.clock, self.seed = program, name, clock, seed
        self.character = compiled.character
        self.is_timed = False
        """Whether it has ever had a timer."""
        self.dependencies = Dependencies()
        self.beliefs = beliefs.Beliefs(self.dependencies, compiled.tables)
        self.library = compiled.library
        self.actions: dict[str, Action] = {}
        self.notices: MutableSequence[Notice] = []

    @property
    def zone(self) -> tzinfo:
        return self.own_zone or self.clock.zone

    @cached_property
    def words(self) -> Wording:
        signatures = {**self.signatures, **{name: action.signature for name, action in self.actions.items()}}
        return Wording(self.program.sayings, signatures) if signatures or self.program.sayings else EXACT

    def equip(self, action: Action) -> None:
        self.actions[action.name] = action
        vars(self).pop("words", None)

    def spell(self, moment: float) -> str:
        return spell_time(moment, self.zone)

    @property
    def autonomy(self) -> str:
        given = self.directions.find("autonomy")
        return given.statement.level if given and isinstance(given.statement, Autonomy) else self.program.autonomy

    @property
    def strategies(self) -> Sequence[Strategy]:
        """Those that it was given as it ran, newest first, and then its program's."""
        given = [one.statement for one in self.directions.latest("strategy") if isinstance(one.statement, Strategy)]
        return given + [one for one in self.program.strategies if not self.directions.has(("named", one.name))]

    @property
    def motives(self) -> Sequence[Motive]:
        """Its program's, but for those that were removed or replaced as it ran; and then those that were added."""
        if not self.has("revisions"):
            return self.program.motives
        kept = [one for one in self.program.motives if not self.revisions.has(one.key)]
        return kept + [_motive(one.statement) for one in self.revisions if one.statement]

    def now(self) -> float:
        now = self.clock.now() if self.as_of is None else self.as_of
        if now > self.latest:
            self.latest = now
        return now

    def stamp(self) -> float:
        """Return the time for something that must not seem older than it is, even if the clock has gone back."""
        self.now()
        return self.latest

    def next_number(self) -> int:
        """Return a number that this agent has not had before."""
        self.count += 1
        return self.count

    def random(self) -> float:
        """Return a number from 0 to 1: a counter keyed by the seed and the agent's name."""
        self.draws += 1
        digest = blake2b(f"{self.seed} {self.name} {self.draws}".encode(errors="replace"), digest_size=7).digest()
        return (int.from_bytes(digest) >> 3) / 2**53

    def print(self, text: str) -> None:
        self.notices.append((_print, f"[{self.name}] {text}") if self.output is None else (self.output, text))

    def note(self, kind: str, text: str, *subjects: Term | GoalRow, **details: Any) -> None:
        """Write to the journal. If the first subject is a goal's row, the entry is that goal's own."""
        goal = subjects[0].id if subjects and type(subjects[0]) is GoalRow else 0
        self.write(kind, clipped(text), tuple(map(_subject, subjects)), json.dumps(details) if details else "{}", goal)

    def note_once(self, kind: str, text: str, subject: Term | GoalRow, *others: Term) -> None:
        """Write to the journal, unless that is the last thing that it says about the subject."""
        last = self.journal.last(_subject(subject))
        if last is None or last.text != clipped(text):
            self.note(kind, text, subject, *others)

    def write(self, kind: str, text: str, subjects: Terms, details: str, goal: int) -> None:
        """Write an entry whose subjects are bare, and whose details are JSON."""
        entry = self.journal.put(Entry(self.journal.next_id(), self.now(), kind, text, subjects, details, goal))
        kept = retention.KEPT if self.history is None else self.history
        if len(self.journal.rows) + self.journal.archived > retention.SLACK * max(kept, self.swept):
            self.dependencies.invalidate(SWEEP)
        if self.told is not None:
            self.notices.append((self.told, entry))
        elif kind in ("error", "warning") and not self.is_fork:
            self.notices.append((logger.warning, f"[{self.name}] {text}"))

    def watch(self, subscriber: Subscriber, reads: Collection[Read], timed: bool = False) -> None:
        """Replace some subscriptions. A timed subscriber also goes stale when the clock may change an answer."""
        if reads or subscriber in self.dependencies.reads:
            self.dependencies.watch(subscriber, [read for read in reads if read[0] != CLOCK])
        if self.is_timed:
            self.timers.cancel(subscriber)
        if timed and (moments := [number(values[0]) for topic, _, values in reads if topic == CLOCK]):
            self.timers.deadline(subscriber, min(moments))

    @cached_property
    def registry(self) -> dict[Term, Term]:
        """Services, subscriptions and the properties of namespaces, which only internal actions read."""
        return {}

    def has(self, table: str) -> bool:
        """Whether a table has been used."""
        return table in self.__dict__

    def own_library(self) -> Library:
        """The library, no longer shared, so that it can be changed."""
        if self.library.dependencies is None:
            self.library = Library(self.library.plans(), self.dependencies)
        return self.library

    @cached_property
    def goals(self) -> Chronicle[GoalRow]:
        return Chronicle(self.dependencies, "#goals")

    @cached_property
    def restraints(self) -> Table[Restraint]:
        return Table(self.dependencies, "#restraints")

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.dependencies, self._post)

    @cached_property
    def postings(self) -> Chronicle[Posting]:
        return Chronicle(self.dependencies, "#postings")

    def _post(self, resource: str, change: Exact, cause: Term) -> None:
        """A member of a simulation keeps no statement, unless it has a store."""
        if self.history is None or self.archive is not None:
            balance, cause = self.ledger.stock(resource).amount, _subject(cause)
            self.postings.put(Posting(self.postings.next_id(), resource, self.now(), change, balance, cause))

    @cached_property
    def norms(self) -> Table[Enacted]:
        return Table(self.dependencies, "#norms")

    @cached_property
    def instances(self) -> Chronicle[Instance]:
        return Chronicle(self.dependencies, "#instances")

    @cached_property
    def advice(self) -> Table[Given]:
        return Table(self.dependencies, "#advice")

    @cached_property
    def directions(self) -> Table[Direction]:
        return Table(self.dependencies, "#directions")

    @cached_property
    def revisions(self) -> Table[Revision]:
        return Table(self.dependencies, "#revisions")

    @cached_property
    def schedules(self) -> Table[Schedule]:
        return Table(self.dependencies, "#schedules")

    @cached_property
    def recipients(self) -> Table[Recipient]:
        return Table(self.dependencies, "#recipients")

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.dependencies, "#calls")

    @cached_property
    def facts_told(self) -> Chronicle[Told]:
        return Chronicle(self.dependencies, "#told")

    @cached_property
    def questions(self) -> Table[Question]:
        return Table(self.dependencies, "#questions")

    @cached_property
    def episodes(self) -> Table[Episode]:
        return Table(self.dependencies, "#episodes")

    @cached_property
    def lessons(self) -> Table[Lesson]:
        return Table(self.dependencies, "#lessons")

    @cached_property
    def timers(self) -> Timers:
        self.is_timed = True
        return Timers(self.dependencies)

    @cached_property
    def journal(self) -> Chronicle[Entry]:
        return Chronicle(self.dependencies, "#journal")

    def attach(self, archive: Archive) -> None:
        self.archive = archive
        for table in (self.goals, self.instances, self.calls, self.facts_told, self.postings, self.journal):
            table.attach(archive)

    def tables(self, with_timers: bool = True) -> dict[str, Table[Any]]:
        """Every table of rows, by topic."""
        ledger = self.ledger
        tables: list[Table[Any]] = [
            self.goals,
            ledger.stocks,
            ledger.reservations,
            ledger.bookings,
            self.lessons,
            self.episodes,
            self.norms,
            self.instances,
        ]
        tables += [self.restraints, self.advice, self.calls, self.questions]
        tables += [self.directions, self.revisions, self.schedules, self.recipients, self.facts_told, self.postings]
        tables += [self.timers, self.journal] if with_timers else [self.journal]
        return {table.topic: table for table in tables}


@lru_cache(1024)
def _motive(statement: str) -> Motive:
    return only(Motive, expanded(Source("<motive>", statement), None))[0]


def _print(text: str) -> None:
    print(text.encode(errors="backslashreplace").decode())


def _subject(subject: Term | GoalRow) -> Term:
    """A term as the journal files it: without annotations, large values, or a secret that an action has given."""
    term = bare(subject.term if isinstance(subject, GoalRow) else subject)
    return abridged(masked(term) if secrets_in(term) else term)
