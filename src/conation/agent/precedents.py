"""The members of a society meet the same few cases again and again, and decide each as it was decided before.

A *case* is all that a deliberation turns on when an agent has nothing in hand, and only ground rules are stale: its
character, the motives that hold, what it believes of their literals, and which of them are satisfied. If all the goals
that this raised were simply adopted, that is a *precedent* for any agent with the same plans whose ways to them are as
good. To follow one gives the same state and the same journal as to deliberate in full.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from conation.agent import moves
from conation.agent.deliberation import Deliberation, deliberate
from conation.agent.prospects import changeable, standing_reads
from conation.foresight.ways import Lookahead
from conation.language.syntax import Motive
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import TRUE, Term, Terms
from conation.state.goals import GoalRow, Way
from conation.state.journal import Entry
from conation.state.log import DELIBERATION, RECONSIDERATION
from conation.state.table import changed

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

MAX_PRECEDENTS = 1000
"""With more for one program, all are forgotten."""

Merits: TypeAlias = tuple[Hashable, ...]


class Case(NamedTuple):
    key: Hashable
    held: list[Motive]
    believed: list[Term]
    reads: dict[int, dict[Read, None]]
    """By region."""


class Precedent(NamedTuple):
    adopted: list[tuple[GoalRow, int]]
    """Each goal as it came to rest, with the position of its way."""
    entries: list[Entry]


class _Ways(NamedTuple):
    ways: Sequence[Way]
    merits: Merits
    reads: dict[Read, None]


class _Book:
    """What has been decided with one plan library."""

    def __init__(self) -> None:
        self.cases: dict[Hashable, tuple[Terms, dict[tuple[Merits, ...], Precedent]]] = {}
        """The goals that each case raises, and its precedents by the merits of their ways."""
        self.size = 0


def _merits(ways: Sequence[Way]) -> Merits:
    """What commitment and the journal take from some ways that need no resources."""
    figures = [(way.plan, way.quality, way.chance, way.bonus, way.preference, way.takes, way.effects) for way in ways]
    return *figures, *[f"{way.name} {way.stuck} {way.objections}" for way in ways]


class Precedents:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.state = cycle, cycle.state
        self._is_simple = not (cycle.program.strategies or cycle.program.initiatives or cycle.is_imagined)
        self._constant: dict[Term, tuple[int, _Ways]] = {}
        """The ways for which look-ahead read nothing. They hold for as long as the gate has not changed."""

    def deliberate(self) -> None:
        cycle, state = self.cycle, self.state
        case = self._case()
        if case is None or (adopted := self._follow(case)) is None:
            marks = state.goals.last_id, state.journal.last_id, cycle.draws
            deliberation, adopted = deliberate(cycle)
            if case is not None:
                self._subscribe(case)
                self._set(case, deliberation, *marks)
        cycle.goals.review_adopted(adopted)

    def _has_something_in_hand(self) -> bool:
        state = self.state
        return bool(
            state.goals.has("open")
            or state.ledger.stocks.rows
            or state.questions.rows
            or state.restraints.rows
            or state.instances.has("obliged")
            or state.advice.has("goals")
            or RECONSIDERATION in state.log.stale
        )

    def _case(self) -> Case | None:
        if not self._is_simple or self._has_something_in_hand():
            return None
        cycle, goals, journal, tables = self.cycle, self.state.goals, self.state.journal, self.state.beliefs.tables
        regions, view = cycle.blueprint.regions, cycle.mind.scope.view()
        held, believed, past, reads = [], [], list[Hashable](), {}
        for kind, number in sorted(self.state.log.stale):
            if kind != "region":
                continue
            if (region := regions.ground(number)) is None:
                return None
            view.reads = reads[number] = region.reads.copy()
            try:
                held += [motive for motive in region.motives if motive.when is TRUE or motive.occasions.holds(view)]
                believed += [term for key, term in region.literals if key in tables and view.believes(term)]
            except Failure:
                return None
            for head in region.heads:
                if (last := journal.find(head)) is not None and last.kind == "outranked":
                    past.append(head)
                for goal in goals.group(("satisfied", head)):
                    past.append((head, *[motive for motive, _ in goal.raised_by]))
        beliefs = [(term, term in changeable(cycle)) for term in believed] if believed else ()
        key = cycle.character.order, cycle.character.numeric, *reads, *held, *beliefs, None, *past
        return Case(key, held, believed, reads)

    def _subscribe(self, case: Case) -> None:
        for number, reads in case.reads.items():
            self.state.log.watch(("region", number), reads)

    def _follow(self, case: Case) -> Collection[int] | None:
        """If there is a precedent, make its moves, and give the goals that are adopted."""
        cycle, state = self.cycle, self.state
        if (book := state.library.notes.get(_Book)) is None or (known := book.cases.get(case.key)) is None:
            return None
        try:
            found = list(map(self._ways, known[0]))
        except Failure:
            return None
        if (precedent := known[1].get(tuple([one.merits for one in found]))) is None:
            return None
        state.log.stale.clear()
        cycle.watch(DELIBERATION, ())
        self._subscribe(case)
        adopted = []
        for (goal, position), (ways, _, reads) in zip(precedent.adopted, found, strict=True):
            id, way, it = state.goals.next_id(), ways[position], cycle.mind.intend()
            reservation = state.ledger.reserve(goal.term, way)
            cycle.watch(("dormant", id), reads)
            state.goals.put(
                changed(goal, id=id, created=cycle.now(), way=way, reservation=reservation, intention=it.id)
            )
            state.log.touch(("goal", id))
            adopted.append(id)
        for entry in precedent.entries:
            cycle.write(entry.kind, entry.text, entry.subjects, entry.details)
        for id in adopted:
            moves.begin(cycle, state.goals[id])
        return adopted

    def _ways(self, goal: Term) -> _Ways:
        """Look-ahead comes here before the goal is raised, so ways that could tell the difference have no merits."""
        mind, state = self.cycle.mind, self.state
        if (known := self._constant.get(goal)) is not None and known[0] == mind.gate.changes:
            return known[1]
        reads: dict[Read, None] = {}
        ways = list(Lookahead(state, mind.gate, mind.scope.view(reads)).ways(goal))
        is_unsure = any(topic in (VOLATILE, state.goals.topic) for topic, _, _ in reads)
        found = _Ways(ways, () if is_unsure else _merits(ways), standing_reads(state) | reads)
        if not reads:
            self._constant[goal] = mind.gate.changes, found
        return found

    def _set(self, case: Case, deliberation: Deliberation, last_goal: int, last_entry: int, draws: int) -> None:
        """Make a precedent of a deliberation, if nothing but its case and its ways went into it."""
        state, regions = self.state, self.cycle.blueprint.regions
        goals = [state.goals[id + 1] for id in range(last_goal, state.goals.last_id)]
        entries = [state.journal[id + 1] for id in range(last_entry, state.journal.last_id)]
        if (
            draws != self.cycle.draws
            or deliberation.questions
            or state.restraints.rows
            or any(goal.rest != "content" or goal.origin != "motive" for goal in goals)
            or any(entry.kind not in ("adopted", "outranked") for entry in entries)
            or not deliberation.wishes.are_from(case.held, case.believed)
        ):
            return
        found = [deliberation.prospects.of(goal).found for goal in goals]
        ways = [way for some in found for way in some]
        reached = regions.mentioning(effect for way in ways for effect in way.effects) if regions.has_beliefs else ()
        if any(way.breaches for way in ways) or not case.reads.keys() >= set(reached):
            return
        book = state.library.notes.get(_Book)
        if book is None or book.size >= MAX_PRECEDENTS:
            book = state.library.notes[_Book] = _Book()
        adopted = [(goal, some.index(goal.way)) for goal, some in zip(goals, found, strict=True)]
        _, precedents = book.cases.setdefault(case.key, (tuple([goal.term for goal in goals]), {}))
        precedents[tuple(map(_merits, found))] = Precedent(adopted, entries)
        book.size += 1
