"""A case is all that a deliberation turns on, if the agent has nothing in hand and only ground rules are stale.

That is its character, the motives that hold, what it believes of their literals, which of them are satisfied, and
which it has already said to have lost.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from conation.agent.prospects import changeable
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import TRUE
from conation.motives.regions import Ground
from conation.state.log import RECONSIDERATION
from conation.state.state import State

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

MAX_REGIONS = 20
"""A change to more is too rare, and too large, to be worth remembering."""

_MOTIVE = _TOPIC = itemgetter(0)


class Case(NamedTuple):
    key: Hashable
    reads: dict[int, dict[Read, None]]
    """What it rests on, for each region."""


def are_steady(reads: Iterable[Read], state: State) -> bool:
    """Whether the answers will be the same a moment later, and once a goal has been raised."""
    return {VOLATILE, state.goals.topic}.isdisjoint(map(_TOPIC, reads))


def _has_something_in_hand(state: State) -> bool:
    has_goals = state.goals.has("open") or state.instances.has("obliged") or state.advice.has("goals")
    return bool(has_goals or state.ledger.stocks.rows or state.questions.rows or state.restraints.rows)


def present(cycle: Cycle) -> Case | None:
    """The case of the deliberation that is due, if it has one."""
    state, program, stale = cycle.state, cycle.program, cycle.state.log.stale
    if program.strategies or program.initiatives or cycle.is_imagined or _has_something_in_hand(state):
        return None
    if RECONSIDERATION in stale or len(stale) > MAX_REGIONS:
        return None
    key: list[Hashable] = [cycle.character.order, cycle.character.numeric]
    reads: dict[int, dict[Read, None]] = {}
    for kind, number in sorted(stale):
        if kind == "region":
            if (region := cycle.blueprint.regions.ground(number)) is None:
                return None
            try:
                key += _findings(cycle, region, reads.setdefault(number, {}))
            except Failure:
                return None
            if not are_steady(reads[number], state):
                return None
    return Case(tuple(key), reads)


def _findings(cycle: Cycle, region: Ground, reads: dict[Read, None]) -> list[Hashable]:
    """It reads just what a deliberation would."""
    state, view = cycle.state, cycle.mind.scope.view(reads)
    found: list[Hashable] = [region]
    for motive, literals in region.rules:
        if motive.when is TRUE or motive.occasions.holds(view):
            found.append(motive)
            for read in literals:
                reads[read] = None
                if read[0] in view.tables and view.believes(term := literals[read]):
                    found += "believed", term, term in changeable(cycle)
    for head in region.heads:
        if (last := state.journal.find(head)) and last.kind == "outranked":
            found += "outranked", head
        for goal in state.goals.group(("satisfied", head)):
            found += "satisfied", head, *map(_MOTIVE, goal.raised_by)
    return found
