"""A case is all that a deliberation turns on, if the agent has nothing in hand and only ground rules are stale.

That is its character, the motives that hold, what it believes of their literals, which of them are satisfied, and
which it has already said to have lost.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from operator import itemgetter
from typing import NamedTuple

from conation.deliberation.prospects import changeable
from conation.execution.machine import Machine
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import TRUE
from conation.motives.regions import Ground, regions_of
from conation.state.dependencies import RECONSIDERATION
from conation.state.goals import EDITED
from conation.state.state import State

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


def present(machine: Machine) -> Case | None:
    """The case of the deliberation that is due, if it has one."""
    state = machine.state
    program, stale = state.program, state.dependencies.stale
    if program.strategies or program.initiatives or state.is_fork or _has_something_in_hand(state):
        return None
    if RECONSIDERATION in stale or len(stale) > MAX_REGIONS:
        return None
    key: list[Hashable] = [state.character.order, state.character.numeric]
    reads: dict[int, dict[Read, None]] = {}
    for kind, number in sorted(stale):
        if kind == "region":
            if (region := regions_of(state.program).ground(number)) is None:
                return None
            try:
                key += _findings(machine, region, reads.setdefault(number, {}))
            except Failure:
                return None
            if not are_steady(reads[number], state):
                return None
    return None if EDITED in key else Case(tuple(key), reads)


def _findings(machine: Machine, region: Ground, reads: dict[Read, None]) -> list[Hashable]:
    """It reads just what a deliberation would."""
    state, view = machine.state, machine.scope.view(reads)
    found: list[Hashable] = [region]
    for motive, literals in region.rules:
        if motive.when is TRUE or motive.occasions.holds(view):
            found.append(motive)
            for read in literals:
                reads[read] = None
                if read[0] in view.tables and view.believes(term := literals[read]):
                    found += "believed", term, term in changeable(state)
    for head in region.heads:
        if (last := state.journal.find(head)) and last.kind == "outranked":
            found += "outranked", head
        for goal in state.goals.group(("satisfied", head)):
            found += "satisfied", head, *map(_MOTIVE, goal.raised_by)
    return found
