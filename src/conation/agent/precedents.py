"""The members of a society meet the same few cases again and again, and decide each as it was decided before.

If all the goals that a case raised were simply adopted, that is a *precedent* for any agent with the same plans whose
ways to them have the same merits. To follow one gives the same state and the same journal as to deliberate in full.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from conation.agent import moves
from conation.agent.cases import Cases
from conation.agent.deliberation import Deliberation, deliberate
from conation.foresight.ways import Lookahead
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import Term, Terms
from conation.state.goals import GoalRow, Way
from conation.state.journal import Entry
from conation.state.library import PLANS
from conation.state.log import DELIBERATION, WAYS
from conation.state.table import changed

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

MAX_PRECEDENTS = 1000
"""With more for one program, all are forgotten."""

Merits: TypeAlias = tuple[Hashable, ...]
_MERITS = attrgetter("merits")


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
        self.cycle, self.state, self.cases = cycle, cycle.state, Cases(cycle)
        self._constant: dict[Term, tuple[int, _Ways]] = {}
        """The ways for which look-ahead read nothing. They hold for as long as the gate has not changed."""
        self.state.log.watch(
            WAYS, [(topic, (), ()) for topic in (PLANS, self.state.norms.topic, self.state.advice.topic)]
        )

    def deliberate(self) -> None:
        cycle, state, case = self.cycle, self.state, self.cases.present()
        if case is None or (adopted := self._follow(case)) is None:
            marks = state.goals.last_id, state.journal.last_id, cycle.draws
            deliberation, adopted = deliberate(cycle)
            if case is not None:
                self.cases.subscribe()
                self._set(case, deliberation, *marks)
        if state.log.stale:
            cycle.goals.review_adopted(adopted)

    def _follow(self, case: Hashable) -> Collection[int] | None:
        """If there is a precedent, make its moves, and give the goals that are adopted."""
        cycle, state, log = self.cycle, self.state, self.state.log
        if (book := state.library.notes.get(_Book)) is None or (known := book.cases.get(case)) is None:
            return None
        goals, precedents = known
        try:
            found = [*map(self._ways, goals)] if goals else ()
        except Failure:
            return None
        if (precedent := precedents.get(found and (*map(_MERITS, found),))) is None:
            return None
        log.stale.clear()
        cycle.watch(DELIBERATION, ())
        self.cases.subscribe()
        adopted = [*map(self._adopt, precedent.adopted, found)] if goals else ()
        for entry in precedent.entries:
            cycle.write(entry.kind, entry.text, entry.subjects, entry.details)
        for id in adopted:
            moves.begin(cycle, state.goals.rows[id])
        return adopted

    def _adopt(self, adoption: tuple[GoalRow, int], found: _Ways) -> int:
        cycle, state, (like, position) = self.cycle, self.state, adoption
        id, way, it = state.goals.next_id(), found.ways[position], cycle.mind.intend()
        held = state.ledger.reserve(like.term, way)
        if found.reads:
            cycle.watch(("dormant", id), found.reads)
        cycle.goals.vouch(id, self.cases.surveys[like.region or 0].reads)
        state.goals.put(changed(like, id=id, created=cycle.now(), way=way, reservation=held, intention=it.id))
        return id

    def _ways(self, goal: Term) -> _Ways:
        """Look-ahead comes here before the goal is raised, so ways that could tell the difference have no merits."""
        mind, state = self.cycle.mind, self.state
        if (known := self._constant.get(goal)) is not None and known[0] == mind.gate.changes:
            return known[1]
        reads: dict[Read, None] = {}
        ways = list(Lookahead(state, mind.gate, mind.scope.view(reads)).ways(goal))
        is_unsure = any(topic in (VOLATILE, state.goals.topic) for topic, _, _ in reads)
        found = _Ways(ways, () if is_unsure else _merits(ways), reads)
        if not reads:
            self._constant[goal] = mind.gate.changes, found
        return found

    def _set(self, case: Hashable, deliberation: Deliberation, last_goal: int, last_entry: int, draws: int) -> None:
        """Make a precedent of a deliberation, if nothing but its case and its ways went into it."""
        state, regions, surveys = self.state, self.cycle.blueprint.regions, self.cases.surveys.values()
        held, believed = [m for one in surveys for m in one.held], [term for one in surveys for term in one.believed]
        goals = [state.goals[id + 1] for id in range(last_goal, state.goals.last_id)]
        entries = [state.journal[id + 1] for id in range(last_entry, state.journal.last_id)]
        if (
            draws != self.cycle.draws
            or deliberation.questions
            or state.restraints.rows
            or (goals and self.cycle.mind.plans("+", "candidate/1"))
            or any(goal.rest != "content" or goal.origin != "motive" for goal in goals)
            or any(entry.kind not in ("adopted", "outranked") for entry in entries)
            or not deliberation.wishes.are_from(held, believed)
        ):
            return
        found = [deliberation.prospects.of(goal).found for goal in goals]
        ways = [way for some in found for way in some]
        reached = regions.mentioning(effect for way in ways for effect in way.effects) if regions.has_beliefs else ()
        if any(way.breaches for way in ways) or not deliberation.focus.keys() >= set(reached):
            return
        book = state.library.notes.get(_Book)
        if book is None or book.size >= MAX_PRECEDENTS:
            book = state.library.notes[_Book] = _Book()
        adopted = [(goal, some.index(goal.way)) for goal, some in zip(goals, found, strict=True)]
        _, precedents = book.cases.setdefault(case, (tuple([goal.term for goal in goals]), {}))
        precedents[tuple(map(_merits, found))] = Precedent(adopted, entries)
        book.size += 1
