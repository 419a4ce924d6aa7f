"""A case is all that a deliberation turns on, if the agent has nothing in hand and only ground rules are stale.

That is its character, the motives that hold, what it believes of their literals, which of them are satisfied, and
which it has already said to have lost.
"""

from __future__ import annotations

from collections.abc import Hashable
from operator import itemgetter
from typing import TYPE_CHECKING

from conation.agent.goals import A_GOAL
from conation.agent.prospects import changeable
from conation.language.syntax import Motive
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read
from conation.logic.terms import TRUE, Term
from conation.motives.regions import Ground
from conation.state.log import RECONSIDERATION
from conation.state.table import frozen

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

MAX_REGIONS = 20
"""A change to more is too rare, and too large, to be worth remembering."""

_ONLY_A_GOAL = [A_GOAL]
_MOTIVE = itemgetter(0)


@frozen
class Survey:
    """What the beliefs make of one region."""

    region: Ground
    reads: tuple[Read, ...]
    held: list[Motive]
    believed: list[Term]
    """Of the literals of those motives."""


class Cases:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.state = cycle, (state := cycle.state)
        self.surveys: dict[int, Survey] = {}
        """By region, those behind the last deliberation, if it had a case."""
        self._view = cycle.mind.scope.view()
        self._is_simple = not (cycle.program.strategies or cycle.program.initiatives or cycle.is_imagined)
        self._must_be_empty = [table.rows for table in (state.ledger.stocks, state.questions, state.restraints)]

    def present(self) -> Hashable | None:
        """The case of the deliberation that is due, if it has one. This must be asked before each."""
        cycle, state, earlier, self.surveys = self.cycle, self.state, self.surveys, {}
        goals, stale = state.goals, state.log.stale
        if not self._is_simple or goals.has("open") or any(self._must_be_empty) or RECONSIDERATION in stale:
            return None
        if state.instances.has("obliged") or state.advice.has("goals") or len(stale) > MAX_REGIONS:
            return None
        case: list[Hashable] = [cycle.character.order, cycle.character.numeric]
        surveys, journal = {}, state.journal
        for (kind, number), changes in sorted(stale.items()):
            if kind != "region":
                continue
            survey = earlier.get(number) if changes == _ONLY_A_GOAL else None
            if survey is None and (survey := self._survey(number)) is None:
                return None
            surveys[number] = survey
            case += survey.region, *survey.held
            for term in survey.believed:
                case += "believed", term, term in changeable(cycle)
            for head in survey.region.heads:
                if (last := journal.find(head)) and last.kind == "outranked":
                    case += "outranked", head
                for goal in goals.group(("satisfied", head)):
                    case += "satisfied", head, *map(_MOTIVE, goal.raised_by)
        self.surveys = surveys
        return tuple(case)

    def _survey(self, number: int) -> Survey | None:
        """It reads what a deliberation would. There is none if that may change with no word to the log."""
        if (region := self.cycle.blueprint.regions.ground(number)) is None:
            return None
        view, held, believed = self._view, [], []
        reads: dict[Read, None] = {}
        view.reads = reads
        try:
            for motive, literals in region.rules:
                if motive.when is TRUE or motive.occasions.holds(view):
                    held.append(motive)
                    for read in literals:
                        reads[read] = None
                        if read[0] in view.tables and view.believes(literals[read]):
                            believed.append(literals[read])
        except Failure:
            return None
        return None if (VOLATILE, (), ()) in reads else Survey(region, tuple(reads), held, believed)
