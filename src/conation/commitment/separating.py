"""Taking apart the moves that wait for the user, so that each question holds one decision."""

from __future__ import annotations

from collections.abc import Collection

from conation.commitment.problem import Candidate, Choice, Problem, Selection

MAX_QUESTIONS = 20
"""About one problem at a time. The others come as those are answered."""
_MOST_MOVES = 200
"""With more, a move that needs others is not told apart from them."""


def separately(part: Problem, present: Selection, best: Selection, held: Collection[Candidate]) -> list[list[Choice]]:
    """Return sets of the moves that lead from a present state to the best, each feasible without the others.

    A set has one goal that gains a way, the fewest moves that make room for it, and any other goal that fits by those
    and needs no answer of its own. No `held` goal is in two. With no such sets, the moves are one decision.
    """
    before, after = _by_goal(present), _by_goal(best)
    moved = [goal for goal in after if after[goal] != before[goal]]

    def fits(goals: Collection[Candidate]) -> bool:
        return part.is_feasible([choice for goal in before for choice in (after if goal in goals else before)[goal]])

    def with_room(goal: Candidate) -> set[Candidate]:
        if fits({goal}):
            return {goal}
        needed = set(moved)
        for other in moved[::-1] if len(moved) <= _MOST_MOVES else ():
            if other is not goal and fits(needed - {other}):
                needed.remove(other)
        return needed

    if len(held) < 2 or not fits(()):
        return []
    gains = [goal for goal in moved if any(choice.is_move and choice.adopts for choice in after[goal])]
    found: list[set[Candidate]] = []
    for goal in sorted(gains, key=lambda goal: goal in held)[: 2 * MAX_QUESTIONS]:
        asked = (needed := with_room(goal)).intersection(held)
        sharing = [other for other in found if other & asked]
        if asked and not sharing:
            found.append(needed)
        elif asked and asked <= sharing[0] and fits(needed | sharing[0]):
            sharing[0] |= needed
    return [
        [choice for goal in moved if goal in goals for choice in after[goal] if _is_news(choice, before[goal])]
        for goals in found[:MAX_QUESTIONS]
    ]


def _by_goal(selection: Selection) -> dict[Candidate, list[Choice]]:
    found: dict[Candidate, list[Choice]] = {}
    for choice in selection:
        found.setdefault(choice.candidate, []).append(choice)
    return found


def _is_news(choice: Choice, before: Collection[Choice]) -> bool:
    return (choice.is_move or bool(choice.asks)) and choice not in before
