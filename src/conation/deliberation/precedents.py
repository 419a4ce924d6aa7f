"""A deliberation that only adopted new goals is remembered as a *precedent*, for any agent that reads the same.

Its key is the *case*: what the stale ground rules come to. What it read beyond that is overheard. The ways to its goals
are remembered by their merits, and each group of rows that it found empty must be so again. If it read anything else,
it is not remembered. So to follow a precedent gives the same state and the same journal as to deliberate.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from contextlib import ExitStack
from operator import attrgetter, itemgetter
from typing import NamedTuple

from conation.deliberation import moves
from conation.deliberation.prospects import changeable
from conation.goals.lifecycle import GoalLifecycle
from conation.goals.questions import Choices
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import TRUE, Term
from conation.lookahead.ways import Lookahead
from conation.motives.regions import Ground, regions_of
from conation.state.dependencies import RECONSIDERATION
from conation.state.goals import EDITED, GoalRow, Way
from conation.state.journal import Entry
from conation.state.library import PLANS
from conation.state.memo import Memo
from conation.state.table import Key, changed

MAX_REGIONS = 20
"""A change to more is too rare, and too large, to be worth remembering."""

_FIRST, _MERITS = itemgetter(0), attrgetter("merits")


class Case(NamedTuple):
    key: Hashable
    reads: dict[int, dict[Read, None]]
    """By region."""


class Precedent(NamedTuple):
    adopted: list[tuple[GoalRow, int]]
    """Each goal as it came to rest, and the position of its way."""
    entries: list[Entry]
    empty: dict[str, list[Key]]
    """By the topic of their table."""


class Precedents:
    def __init__(self, lifecycle: GoalLifecycle, choices: Choices) -> None:
        self.lifecycle, self.choices, self.machine, self.state = lifecycle, choices, lifecycle.machine, lifecycle.state
        self._tables = self.state.tables(with_timers=False)
        self._ways: dict[Term, tuple[Sequence[Way], dict[Read, None]]] = {}
        """For the goals of the precedent in hand, the ways and what was read to find them."""

    def deliberate(self) -> Collection[int]:
        """Follow a precedent, or deliberate in full. Return the goals that got ways."""
        memo, case = self.machine.gate.memo(), self._case()
        self.lifecycle.routine.clear()
        if memo is None or case is None:
            return moves.deliberate(self.lifecycle, self.choices)[1]
        self._ways.clear()
        precedent: Precedent | None = memo.find(case.key, self._merits)
        if precedent and self._are_empty(precedent.empty):
            return self._follow(precedent, case)
        return self._set(memo, case)

    def _are_empty(self, groups: dict[str, list[Key]]) -> bool:
        for topic, keys in groups.items():
            if (table := self._tables[topic]).rows and not table.has_none(keys):
                return False
        return True

    def _case(self) -> Case | None:
        """None where a precedent is not worth looking for."""
        state, stale, regions = self.state, self.state.dependencies.stale, regions_of(self.state)
        if state.goals.has("open") or state.ledger.stocks.rows or state.is_fork:
            return None
        if RECONSIDERATION in stale or len(stale) > MAX_REGIONS:
            return None
        key: list[Hashable] = [state.character.order, state.character.numeric]
        reads: dict[int, dict[Read, None]] = {}
        for kind, number in sorted(stale):
            if kind == "region":
                if (region := regions.ground(number)) is None:
                    return None
                try:
                    key += self._findings(region, reads.setdefault(number, {(PLANS, (), ()): None}))
                except Failure:
                    return None
                if not self._are_steady(reads[number]):
                    return None
        return None if EDITED in key else Case(tuple(key), reads)

    def _findings(self, region: Ground, reads: dict[Read, None]) -> list[Hashable]:
        """The motives that hold, what is believed of their literals, and which are satisfied or said to have lost."""
        state, view = self.state, self.machine.scope.view(reads)
        found: list[Hashable] = [region]
        for motive, literals in region.rules:
            if motive.when is TRUE or motive.occasions.holds(view):
                found.append(motive)
                for read in literals:
                    reads[read] = None
                    if read[0] in view.tables and view.believes(term := literals[read]):
                        found += "believed", term, term in changeable(state)
        for head in region.heads:
            if (last := state.journal.last(head)) and last.kind == "outranked":
                found += "outranked", head
            for goal in state.goals.group(("satisfied", head)):
                found += "satisfied", head, *map(_FIRST, goal.raised_by)
        return found

    def _are_steady(self, reads: Collection[Read]) -> bool:
        """Whether the answers will be the same a moment later, and once a goal has been raised."""
        return {VOLATILE, self.state.goals.topic}.isdisjoint(map(_FIRST, reads))

    def _merits(self, goal: Term) -> Hashable:
        reads: dict[Read, None] = {}
        try:
            ways = list(Lookahead(self.state, self.machine.gate, self.machine.scope.view(reads)).ways(goal))
        except Failure:
            return None
        self._ways[goal] = ways, reads
        return tuple(map(_MERITS, ways)) if self._are_steady(reads) else None

    def _follow(self, precedent: Precedent, case: Case) -> Collection[int]:
        state, lifecycle, adopted = self.state, self.lifecycle, list[int]()
        moves.subscribe(state, case.reads, ())
        for like, position in precedent.adopted:
            id, (ways, reads), it = state.goals.next_id(), self._ways[like.term], self.machine.intend()
            lifecycle.watch(id, reads)
            lifecycle.make_routine(id, case.reads[like.region or 0])
            way, held = ways[position], state.ledger.reserve(like.term, ways[position])
            state.goals.put(changed(like, id=id, created=state.now(), way=way, reservation=held, intention=it.id))
            adopted.append(id)
        for entry in precedent.entries:
            goal = entry.goal and adopted[0] + entry.goal - precedent.adopted[0][0].id
            state.write(entry.kind, entry.text + self._passed_over(entry), entry.subjects, entry.details, goal)
        for id in adopted:
            moves.begin(self.machine, state.goals.rows[id])
        return adopted

    def _passed_over(self, entry: Entry) -> str:
        return moves.passed_over(self.state.words, self._ways[entry.subjects[0]][0]) if entry.kind == "adopted" else ""

    def _set(self, memo: Memo, case: Case) -> Collection[int]:
        """Deliberate in full, and make that a precedent if it can be one."""
        state = self.state
        last_goal, last_entry, draws = state.goals.last_id, state.journal.last_id, state.draws
        last_intention = self.machine.last_intention
        with ExitStack() as stack:
            asked = {topic: stack.enter_context(table.overhearing()) for topic, table in self._tables.items()}
            deliberation, adopted = moves.deliberate(self.lifecycle, self.choices)
        goals = [state.goals[id + 1] for id in range(last_goal, state.goals.last_id)]
        entries = [state.journal[id + 1] for id in range(last_entry, state.journal.last_id)]
        if (
            any(goal.rest != "content" or goal.region not in case.reads for goal in goals)
            or any(entry.kind not in ("adopted", "outranked") for entry in entries)
            or (state.draws, self.machine.last_intention) != (draws, last_intention + len(goals))
            or state.restraints.rows
        ):
            return adopted
        merits = [(goal.term, self._merits(goal.term)) for goal in goals]
        if (
            deliberation.reads
            or deliberation.region_reads.keys() != case.reads.keys()
            or any(not reads.keys() <= case.reads[n].keys() for n, reads in deliberation.region_reads.items())
            or any(found is None for _, found in merits)
            or any(deliberation.prospects.reads[goal.id] != self._ways[goal.term][1] for goal in goals)
            or (empty := self._found_empty(asked, case)) is None
        ):
            return adopted
        entries = [changed(entry, text=entry.text.removesuffix(self._passed_over(entry))) for entry in entries]
        positions = [self._ways[goal.term][0].index(goal.way) for goal in goals]
        memo.keep(case.key, merits, Precedent(list(zip(goals, positions, strict=True)), entries, empty))
        for goal in goals:
            self.lifecycle.make_routine(goal.id, case.reads[goal.region or 0])
        return adopted

    def _found_empty(self, asked: dict[str, dict[Key, bool]], case: Case) -> dict[str, list[Key]] | None:
        """The groups that neither the memo, the case nor the ways account for. None if one of them had rows."""
        state, regions = self.state, regions_of(self.state)
        heads = [head for number in case.reads if (region := regions.ground(number)) for head in region.heads]
        known: set[Hashable] = {(topic, *values) for _, reads in self._ways.values() for topic, _, values in reads}
        known |= {(state.journal.topic, head) for head in heads}
        known |= {(state.goals.topic, ("satisfied", head)) for head in heads}
        empty: dict[str, list[Key]] = {}
        for topic in asked.keys() - {state.norms.topic, state.advice.topic}:
            for key in [key for key in asked[topic] if (topic, key) not in known]:
                if asked[topic][key]:
                    return None
                empty.setdefault(topic, []).append(key)
        return empty
