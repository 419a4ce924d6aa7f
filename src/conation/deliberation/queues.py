"""Goals that differ only in priority, value and deadline, and bear on others only through their costs, form a *queue*.

Any member can take a later one's place in a state, and make it no worse. So deliberation needs only as many from the
front as the resources could serve, and a few more for the ties that it offers. The others rest until the queue moves.
"""

from __future__ import annotations

from bisect import insort
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from fractions import Fraction

from conation.commitment.reasons import Obstacle
from conation.commitment.states import MAX_TIES
from conation.deliberation.rest import literals_of
from conation.goals import needs, resting
from conation.goals.queues import Backlog, place
from conation.language.quantities import plain
from conation.logic.terms import Struct, Term, atom_of, bare, complement, parts
from conation.logic.unification import overlap
from conation.motives.regions import regions_of
from conation.state.goals import GoalRow, Way
from conation.state.norms import Instance
from conation.state.state import State

BEHIND = "other goals come before it"
_SPARE = MAX_TIES - 1


def are_possible(state: State) -> bool:
    """Strategies and `worse` may rank goals otherwise, and initiatives may bring more of a resource."""
    program = state.program
    return bool(program.resources) and not (state.strategies or program.worse or program.initiatives)


def assign(
    state: State, in_play: Sequence[tuple[GoalRow, Sequence[Way]]], free: Container[int], wished: Container[Term]
) -> None:
    """Give each waiting goal its queue, or none. The `free` ones are wanted whatever becomes of any other."""
    makers = Counter(atom for goal, ways in in_play for atom in set(map(atom_of, literals_of(goal.term, ways))))

    def is_own(literal: Term) -> bool:
        atom, opposite = atom_of(literal), complement(literal)
        is_opposed = opposite in wished or state.restraints.has(opposite) or state.goals.has(("suspended", atom))
        return makers[atom] == 1 and not is_opposed and not resting.holding(state, [atom], resting.KINDS)

    for goal, ways in in_play:
        literals = literals_of(goal.term, ways)
        is_apart = goal.id in free and all(map(is_own, literals)) and not _is_singled_out(state, goal, literals)
        duties = state.instances.group(("owed", bare(goal.term))) if is_apart else []
        queue = _queue(goal, ways, duties) if is_apart else None
        due = min(filter(None, (goal.deadline, *(duty.deadline for duty in duties))), default=None) if queue else None
        if (queue, due) != (goal.queue, goal.due):
            state.goals.update(goal.id, quietly=True, queue=queue, due=due)


def _is_singled_out(state: State, goal: GoalRow, literals: Iterable[Term]) -> bool:
    """Whether a goal is in a chain; or advice, or a rule that ties it to other goals, may be about it."""
    if goal.awaits or needs.dependents(state, goal.term):
        return True
    regions, advice = regions_of(state), [given.advice for given in state.advice.group("goals")]
    if any(regions.beliefs or number not in regions.families for number in regions.mentioning(literals)):
        return True
    patterns = [pattern for one in advice for pattern in (one.pattern, one.other) if pattern is not None]
    return any(overlap(pattern, goal.term, True) for pattern in patterns)


def _queue(goal: GoalRow, ways: Sequence[Way], duties: Sequence[Instance]) -> Term | None:
    """All that the members have in common, and then each way's cost."""
    are_plain = all(
        way.cost and way.quality * way.chance and not (way.bonus or way.objections or way.stretches) for way in ways
    )
    if not (ways and are_plain) or goal.value <= 0 or goal.fading or goal.doubt:
        return None
    norms = sorted({duty.enacted for duty in duties})
    kind = [goal.origin, goal.attitude.word, *norms, *(f"{way.quality}/{way.chance}" for way in ways)]
    costs = [Struct("cost", tuple([Struct(name, (str(n),)) for name, n in way.cost.items()])) for way in ways]
    return Struct("queue", (" ".join(map(str, kind)), *costs))


def _room(state: State, queue: Term) -> int:
    """How many of a queue are weighed."""
    room = _SPARE
    for cost in parts(queue)[1][1:]:
        uses = map(parts, parts(cost)[1])
        room += min(max(state.ledger.stock(name).amount, 0) // Fraction(str(need)) for name, (need,), _ in uses)
    return room


def move_up(state: State, backlog: Backlog) -> bool:
    """Wake the goals that now belong at the front of their queues. Return whether there are any."""
    has_moved = False
    for queue in list(backlog.heaps):
        if (room := _room(state, queue)) <= state.goals.size(("front", queue)) and not state.goals.has("weighed"):
            continue
        front = sorted(map(place, state.goals.group(("front", queue))))
        while (goal := backlog.first(queue)) and (len(front) < room or place(goal) < front[room - 1]):
            has_moved |= resting.rouse(state, [goal])
            insort(front, place(goal))
    return has_moved


def behind(state: State) -> list[GoalRow]:
    """Return the goals in play that are too far back to be weighed."""
    queues = {goal.queue: None for goal in state.goals.group("weighed") if goal.queue is not None}
    backs = [sorted(state.goals.group(("front", queue)), key=place)[_room(state, queue) :] for queue in queues]
    return [goal for back in backs for goal in back if not goal.rest]


def obstacle(state: State, ways: Sequence[Way]) -> Obstacle:
    """Why a goal at the back of its queue waits."""
    way = min(ways, key=lambda way: sum(way.cost.values()))
    lacking = state.ledger.shortfall(way.cost, None)
    terms = tuple([Struct("lacks", (name, plain(amount))) for name, amount in lacking.items()])
    return Obstacle(f"it needs {state.words.amounts(way.cost)}, and {BEHIND}", terms)
