"""The members of a society meet the same few cases again and again, and decide each as it was decided before.

If all the goals that a case raised were simply adopted, that is a *precedent* for any agent with the same plans whose
ways to them have the same merits. To follow one gives the same state and the same journal as to deliberate in full.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from conation.deliberation import cases, moves
from conation.deliberation.cases import Case
from conation.deliberation.deliberation import Deliberation
from conation.goals.lifecycle import GoalLifecycle
from conation.goals.questions import Choices
from conation.logic.errors import Failure
from conation.logic.scope import Read, View
from conation.logic.terms import Term, Terms
from conation.lookahead.ways import Lookahead
from conation.motives.regions import regions_of
from conation.state.dependencies import DELIBERATION
from conation.state.goals import GoalRow, Way
from conation.state.journal import Entry
from conation.state.library import PLANS
from conation.state.memo import key_of
from conation.state.table import changed

MAX_PRECEDENTS = 1000
"""With more for one program, all are forgotten."""

Merits: TypeAlias = tuple[Hashable, ...]
Adoption: TypeAlias = tuple[GoalRow, int, int]
"""A goal as it came to rest, its region, and the position of its way."""
_PLANS: Read = (PLANS, (), ())
_MERITS = attrgetter("merits")


class Precedent(NamedTuple):
    adopted: list[Adoption]
    entries: list[Entry]


class _Ways(NamedTuple):
    ways: Sequence[Way]
    merits: Merits | None
    """None if the ways might be others once their goal is raised, or a moment later."""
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


def _is_constant(found: _Ways) -> bool:
    return not found.reads


class Precedents:
    def __init__(self, lifecycle: GoalLifecycle, choices: Choices) -> None:
        self.lifecycle, self.choices, self.machine, self.state = lifecycle, choices, lifecycle.machine, lifecycle.state

    def deliberate(self) -> Collection[int]:
        """Follow a precedent, or deliberate in full. Return the goals that got ways."""
        state, case = self.state, cases.present(self.machine)
        self.lifecycle.routine.clear()
        if case is None or (adopted := self._follow(case)) is None:
            marks = state.goals.last_id, state.journal.last_id
            deliberation, adopted = moves.deliberate(self.lifecycle, self.choices)
            if case is not None:
                self._set(case, deliberation, *marks)
        return adopted

    def _follow(self, case: Case) -> Collection[int] | None:
        """If there is a precedent, make its moves, and give the goals that are adopted."""
        state = self.state
        if (book := state.library.notes.get(_Book)) is None or (known := book.cases.get(case.key)) is None:
            return None
        terms, precedents = known
        try:
            found = tuple(map(self._ways, terms))
        except Failure:
            return None
        if (precedent := precedents.get(tuple(map(_MERITS, found)))) is None:
            return None
        state.dependencies.stale.clear()
        state.watch(DELIBERATION, ())
        for number, reads in case.reads.items():
            state.dependencies.watch(("region", number), (_PLANS, *reads))
        adopted = list(map(self._adopt, repeat(case), precedent.adopted, found))
        for entry in precedent.entries:
            state.write(entry.kind, entry.text, entry.subjects, entry.details)
        for id in adopted:
            moves.begin(self.machine, state.goals.rows[id])
        return adopted

    def _adopt(self, case: Case, adoption: Adoption, found: _Ways) -> int:
        lifecycle, state, (like, region, position) = self.lifecycle, self.state, adoption
        id, way, it = state.goals.next_id(), found.ways[position], self.machine.intend()
        lifecycle.watch(id, found.reads)
        lifecycle.make_routine(id, case.reads[region])
        held = state.ledger.reserve(like.term, way)
        state.goals.put(changed(like, id=id, created=state.now(), way=way, reservation=held, intention=it.id))
        return id

    def _ways(self, goal: Term) -> _Ways:
        """Those for which look-ahead reads nothing are remembered whole. Of others, it remembers each plan's."""
        view, work = self.machine.scope.view(), partial(self._look_ahead, goal)
        if (memo := self.machine.gate.memo()) and (key := key_of(goal)):
            return memo.recall(key, self.state, view, work, _is_constant)
        return work(view)

    def _look_ahead(self, goal: Term, view: View) -> _Ways:
        reads: dict[Read, None] = {}
        ways = list(Lookahead(self.state, self.machine.gate, view.view(reads)).ways(goal))
        return _Ways(ways, _merits(ways) if cases.are_steady(reads, self.state) else None, reads)

    def _set(self, case: Case, deliberation: Deliberation, last_goal: int, last_entry: int) -> None:
        """Make a precedent of a deliberation, if nothing but its case and its ways went into it."""
        state, regions = self.state, regions_of(self.state.program)
        goals = [state.goals[id + 1] for id in range(last_goal, state.goals.last_id)]
        entries = [state.journal[id + 1] for id in range(last_entry, state.journal.last_id)]
        if (
            any(part[1:] for part in deliberation.motives.parts(()))
            or state.restraints.rows
            or (goals and self.machine.plans("+", "candidate/1"))
            or any(goal.rest != "content" or goal.region is None for goal in goals)
            or any(entry.kind not in ("adopted", "outranked") for entry in entries)
        ):
            return
        found = [deliberation.prospects.of(goal).found for goal in goals]
        effects = [effect for some in found for way in some for effect in way.effects]
        if regions.has_beliefs and not case.reads.keys() >= set(regions.mentioning(effects)):
            return
        book = state.library.notes.get(_Book)
        if book is None or book.size >= MAX_PRECEDENTS:
            book = state.library.notes[_Book] = _Book()
        pairs = zip(goals, found, strict=True)
        adopted = [(goal, goal.region, some.index(goal.way)) for goal, some in pairs if goal.region is not None]
        _, precedents = book.cases.setdefault(case.key, (tuple([goal.term for goal in goals]), {}))
        precedents[tuple(map(_merits, found))] = Precedent(adopted, entries)
        book.size += 1
        for goal, region, _ in adopted:
            self.lifecycle.make_routine(goal.id, case.reads[region])
