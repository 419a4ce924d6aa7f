"""A case is all that a deliberation turns on, if the agent has nothing in hand and only ground rules are stale.

That is its character, the motives that hold, what it believes of their literals, which of them are satisfied, and
which it has already said to have lost.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from conation.agent.goals import A_GOAL
from conation.agent.prospects import changeable
from conation.language.syntax import Motive
from conation.logic.errors import Failure
from conation.logic.scope import Read
from conation.logic.terms import TRUE, Term
from conation.motives.regions import Ground
from conation.state.log import RECONSIDERATION, Reader

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

_ONLY_A_GOAL = [A_GOAL]


class Survey(NamedTuple):
    """What the beliefs make of one region."""

    reader: Reader
    reads: tuple[Read, ...]
    held: list[Motive]
    believed: list[Term]


class Cases:
    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.state = cycle, cycle.state
        self.surveys: list[Survey] = []
        """Those behind the last deliberation, if it had a case."""
        self._view = cycle.mind.scope.view()
        self._is_simple = not (cycle.program.strategies or cycle.program.initiatives or cycle.is_imagined)

    def _has_something_in_hand(self) -> bool:
        state = self.state
        return bool(
            state.goals.has("open")
            or state.ledger.stocks.rows
            or state.questions.rows
            or state.restraints.rows
            or (state.instances.rows and state.instances.has("obliged"))
            or (state.advice.rows and state.advice.has("goals"))
            or RECONSIDERATION in state.log.stale
        )

    def present(self) -> Hashable | None:
        """The case of the deliberation that is due, if it has one. This must be asked before each."""
        cycle, state, earlier, self.surveys = self.cycle, self.state, self.surveys, []
        if not self._is_simple or self._has_something_in_hand():
            return None
        case: list[Hashable] = [cycle.character.order, cycle.character.numeric]
        surveys, stale = [], state.log.stale
        for reader in sorted(stale):
            if reader[0] != "region":
                continue
            if (region := cycle.blueprint.regions.ground(reader[1])) is None:
                return None
            is_unchanged = earlier and earlier[0].reader == reader and stale[reader] == _ONLY_A_GOAL
            try:
                surveys.append(survey := earlier[0] if is_unchanged else self._survey(reader, region))
            except Failure:
                return None
            case += region, *survey.held
            for term in survey.believed:
                case += "believed", term, term in changeable(cycle)
            for head in region.heads:
                if (last := state.journal.find(head)) and last.kind == "outranked":
                    case += "outranked", head
                for goal in state.goals.group(("satisfied", head)):
                    case += "satisfied", head, *[motive for motive, _ in goal.raised_by]
        self.surveys = surveys
        return tuple(case)

    def _survey(self, reader: Reader, region: Ground) -> Survey:
        view, held, believed = self._view, [], []
        view.reads = reads = region.reads.copy()
        for motive in region.motives:
            if motive.when is TRUE or motive.occasions.holds(view):
                held.append(motive)
        for key, term in region.literals:
            if key in view.tables and view.believes(term):
                believed.append(term)
        return Survey(reader, tuple(reads), held, believed)
