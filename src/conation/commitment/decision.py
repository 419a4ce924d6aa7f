"""One commitment deliberation: the best state, and what must be put to the user first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias

from conation.commitment.advice import advise, advise_over_time
from conation.commitment.calendars import Calendars
from conation.commitment.choices import groups_for, limits_for
from conation.commitment.problem import Candidate, Choice, Limit, Objective, Problem, Selection, not_together
from conation.commitment.separating import separately
from conation.commitment.solver import Solution, solve
from conation.commitment.states import best_states, front, preferred
from conation.commitment.strategies import objectives
from conation.language.syntax import Advice, Strategy
from conation.logic.terms import Term, Terms, parts
from conation.state.goals import Amounts, Way
from conation.state.questions import Option

_REFUSED = "you said no to that"

Contradictions: TypeAlias = Callable[[Collection[Term]], Iterable[tuple[Terms, str]]]


@dataclass(frozen=True)
class Situation:
    """All that commitment is given, besides the candidates."""

    available: Amounts
    """Of each resource, with what the candidates hold."""
    calendars: Calendars
    advice: Sequence[Advice]
    strategy: Strategy | None
    autonomy: str
    answers: Sequence[Option]
    offered: Collection[Term]
    """The goals, by number, whose trade-offs the user has already settled."""
    contradictions: Contradictions
    chance: Callable[[], float]
    suspended: Sequence[Candidate]
    """They keep their ways, which no other goal may be at odds with. What they hold is not available."""


@dataclass(frozen=True)
class Proposal:
    """Sets of moves for the user to choose from; or one set, to allow or refuse."""

    options: Sequence[Sequence[Choice]]
    traded: Sequence[int] = ()
    """For the options of a `pareto` strategy, all the goals that they settle."""


@dataclass
class Decision:
    problem: Problem
    selection: list[Choice] = field(default_factory=list)
    pending: list[Proposal] = field(default_factory=list)
    """All the moves that wait for the user."""
    proposals: list[Proposal] = field(default_factory=list)
    """Those to ask about now, one decision each."""
    unproven: set[Choice] = field(default_factory=set)
    """The choices made after the search reached its work limit."""
    paused: set[int] = field(default_factory=set)
    """Adopted goals that cannot be paid for, and may not be dropped unasked."""
    content: set[Candidate] = field(default_factory=set)
    """Those that have the choice that they would have with no rivals."""


def decide(candidates: Sequence[Candidate], situation: Situation) -> Decision:
    problem = _problem(candidates, situation)
    while True:
        decision = Decision(problem)
        parts = problem.only(lambda choice: not choice.forbidden_by or choice.kind == "drop").parts()
        if situation.strategy and situation.strategy.is_pareto:
            parts = _trade_off(parts, situation, decision)
        for part in parts:
            _decide_part(part, situation, decision)
        proposed = [choice for proposal in decision.pending for choice in proposal.options[0]]
        replaced = {choice.candidate for choice in proposed}
        ahead = [choice for choice in decision.selection if choice.candidate not in replaced] + proposed
        more = _incoherence(problem, decision.selection, situation)
        if proposed and not more:
            more = _incoherence(problem, ahead, situation)
        if not more:
            decision.unproven.update(c for c in decision.selection if c.candidate in situation.calendars.guessed)
            return decision
        problem = Problem(problem.groups, [*problem.limits, *more])


def feasible(candidates: Sequence[Candidate], required: Collection[int], situation: Situation) -> dict[int, Way] | None:
    """Ways by which all the required goals can be adopted together, if there are any."""
    problem = _problem(candidates, situation).only(
        lambda c: not c.forbidden_by and (c.way or c.kind == "note" or c.goal.id not in required)
    )
    wishes: list[Objective] = [
        lambda c: -len(c.way.breaches) if c.way and c.is_move else 0,
        lambda c: -c.is_move,
    ]
    while all(problem.groups):
        solutions = [solve(part, wishes) for part in problem.parts()]
        if None in solutions:
            break
        selection = [choice for solution in solutions if solution for choice in solution.selection]
        if not (more := _incoherence(problem, selection, situation)):
            return {choice.goal.id: choice.way for choice in selection if choice.way and choice.goal.id in required}
        problem = Problem(problem.groups, [*problem.limits, *more])
    return None


def _problem(candidates: Sequence[Candidate], situation: Situation) -> Problem:
    groups = groups_for(candidates, situation.calendars.placed(candidates), situation.available)
    limits = [*limits_for(groups, situation.available), *situation.calendars.limits(groups)]
    groups += [[Choice(candidate, "keep", candidate.goal.way)] for candidate in situation.suspended]
    moves: dict[Term, list[Choice]] = {}
    for choice in (choice for group in groups for choice in group if choice.is_move):
        choice.asks = _why_ask(choice, situation.autonomy)
        moves.setdefault(choice.subject, []).append(choice)
    for advice in situation.advice:
        if advice.span is None:
            advise(advice, groups, limits)
        else:
            advise_over_time(advice, groups, limits, situation.calendars.timeline)
    for answer in situation.answers:
        refused = [_like(move, moves, is_loose=len(answer.refuses) > 1) for move in answer.refuses]
        if refused and all(refused):
            limits.append(not_together(refused, _REFUSED))
    return Problem(groups, limits)


def _like(move: Term, moves: Mapping[Term, list[Choice]], is_loose: bool) -> list[Choice]:
    """The same move by any way. Loosely, to adopt a goal and to change its way are the same."""
    kind, (subject, *_), _ = parts(move)
    kinds = ("adopt", "change") if is_loose and kind != "drop" else (kind,)
    return [choice for choice in moves.get(subject, ()) if choice.kind in kinds]


def _why_ask(choice: Choice, autonomy: str) -> str:
    """What the level of autonomy has against making a move unasked."""
    if autonomy == "full":
        return ""
    if choice.kind == "drop" and choice.goal.origin == "task":
        return "it is a task that you gave"
    if choice.kind == "change" and choice.candidate.acted:
        return "its present way has already acted"
    if choice.kind == "adopt" and choice.goal.doubt:
        return choice.goal.doubt
    return "every move is supervised" * (autonomy == "supervised")


def _incoherence(problem: Problem, selection: Selection, situation: Situation) -> list[Limit]:
    """Limits that rule out the contradictions in a state, other than those among goals that only go on."""
    makers: dict[Term, list[Choice]] = {}
    for choice in selection:
        for literal in choice.literals:
            makers.setdefault(literal, []).append(choice)
    found, limits = list(situation.contradictions(makers)), []
    groups = {choice: group for group in problem.groups for choice in group} if found else {}
    for literals, rule in found:
        for culprits in product(*(makers[literal] for literal in literals)):
            needs: dict[Choice, set[Term]] = {}
            for choice, literal in zip(culprits, literals, strict=True):
                needs.setdefault(choice, set()).add(literal)
            if any(choice.is_move for choice in needs):
                alike = [[c for c in groups[choice] if made.issubset(c.literals)] for choice, made in needs.items()]
                told = " and ".join(map(str, literals))
                reason = f"{told} cannot hold together" if literals[1:] else f"{told} cannot hold"
                limits.append(not_together(alike, f"{reason}, given `{rule}`" if rule else reason))
    return limits


def _trade_off(parts: list[Problem], situation: Situation, decision: Decision) -> list[Problem]:
    """Decide together the parts in which a goal that is new to the user may be adopted. Gives the others."""

    def is_new(part: Problem) -> bool:
        adoptions = (c for group in part.groups for c in group if c.kind == "adopt" and c.adopts)
        return any(choice.goal.id not in situation.offered for choice in adoptions)

    new = [part for part in parts if is_new(part)]
    whole = Problem([group for part in new for group in part.groups], [one for part in new for one in part.limits])
    lawful = whole.only(lambda choice: not choice.forbidden_by)
    hard, *entries, last = objectives(situation.strategy, ())
    if not new or not (states := front(lawful, hard, entries, last)):
        return parts
    is_tasks = any(choice.goal.origin == "task" for choice in _differing([state.selection for state in states]))
    _settle(lawful, states if is_tasks and situation.autonomy != "full" else states[:1], situation, decision, True)
    return [part for part in parts if not is_new(part)]


def _aims(part: Problem, situation: Situation, preferring: bool = False) -> list[Objective]:
    """After a trade-off has been settled, only what was approved is done."""
    approved = {move for answer in situation.answers for move in answer.approves}
    hard, *aims = objectives(situation.strategy, (group[0].candidate.level for group in part.groups), preferring)
    agreed: list[Objective] = [lambda choice: choice.move in approved] * bool(approved)
    if situation.strategy and situation.strategy.is_pareto:
        return [hard, *agreed, lambda choice: -choice.is_move, *aims]
    return [hard, *aims, *agreed]


def _decide_part(part: Problem, situation: Situation, decision: Decision) -> None:
    aims, lawful = _aims(part, situation), part.only(lambda choice: not choice.forbidden_by)
    if not (states := best_states(lawful, aims)):
        lawful, states = part, best_states(part, [lambda choice: -bool(choice.forbidden_by), *aims])
    if any(choice.way and choice.way.preference for group in part.groups for choice in group):
        preferring = _aims(part, situation, preferring=True)
        states = [one._replace(selection=preferred(lawful, one.selection, preferring)) for one in states]
    differing = _differing([state.selection for state in states])
    if len({choice.term for choice in differing}) == 1:
        states = [
            min(states, key=lambda state: sum(c.goal.id for c in state.selection if c.way))
        ]  # The oldest of equals.
    is_tasks = any(choice.goal.origin == "task" for choice in differing)
    if states[1:] and (situation.autonomy == "full" or not is_tasks):
        states = [states[int(situation.chance() * len(states))]._replace(is_ideal=False)]
    _settle(lawful, states or [Solution(_last_resort(part))], situation, decision)


def _differing(states: Sequence[Selection]) -> list[Choice]:
    return [choice for choices in zip(*states, strict=True) if len(set(choices)) > 1 for choice in choices]


def _last_resort(part: Problem) -> Selection:
    """When no state is feasible: to drop what cannot be paid for, unless the user has said no."""
    unmoved = [group[0] for group in part.groups]
    unpaid = () if any(limit.reason == _REFUSED for limit in part.limits) else _unaffordable(part, unmoved)
    return [group[1] if group[0].kind == "keep" and group[0].goal.id in unpaid else group[0] for group in part.groups]


def _settle(
    part: Problem, found: Sequence[Solution], situation: Situation, decision: Decision, is_trade_off: bool = False
) -> None:
    """Take the moves that need no answer, and propose the rest."""
    approved = {move for answer in situation.answers for move in answer.approves}
    states, unmoved = [one.selection for one in found], [group[0] for group in part.groups]
    selection = states[0]
    for limit in part.broken(unmoved):
        for choice in selection if limit.resource else ():
            if choice.kind == "drop" and choice.asks:
                choice.asks = limit.reason or f"there are no longer enough {choice.words(limit.resource)} for it"
    held = {choice.candidate for choice in _differing(states)}
    held |= {c.candidate for c in selection if (c.asks or c.forbidden_by) and not _is_approved(c, selection, approved)}
    if held:
        free = {c for c in selection if c.candidate not in held or (c.kind == "note" and not c.asks)}
        aims = objectives(situation.strategy, (choice.candidate.level for choice in unmoved))
        meanwhile = solve(part.only(free.union(unmoved).__contains__), aims)
        selection = meanwhile.selection if meanwhile else unmoved
        done = set(selection)
        moves = [[c for c in state if (c.is_move or c.asks) and c not in done] for state in states]
        decision.pending.append(whole := Proposal(moves, [c.goal.id for c in unmoved if c.goal.id > 0] * is_trade_off))
        apart = separately(part, selection, states[0], held) if len(states) == 1 and not is_trade_off else []
        decision.proposals += [Proposal([some]) for some in apart] or [whole]
    elif found[0].is_ideal:
        decision.content.update(choice.candidate for choice in selection if choice.way)
    decision.selection += selection
    decision.unproven.update(() if found[0].proven else selection)
    decision.paused |= _unaffordable(part, selection)


def _is_approved(choice: Choice, selection: Selection, approved: Collection[Term]) -> bool:
    """A note is approved with the move that brings it about."""
    moves = (
        [c for c in selection if c.candidate is choice.candidate and c.is_move] if choice.kind == "note" else [choice]
    )
    return all(move.move in approved for move in moves)


def _unaffordable(part: Problem, selection: Selection) -> set[int]:
    """The least important of the adopted goals, as many as overdraw a resource."""
    paused: set[int] = set()
    for limit in part.broken(selection):
        paying = sorted((c for c in selection if c.way), key=lambda c: (c.candidate.level, c.worth, -c.goal.id))
        excess = limit.excess(selection) if limit.resource else 0
        for choice in paying:
            if excess > 0 and limit.weights.get(choice, 0) > 0:
                paused.add(choice.goal.id)
                excess -= limit.weights[choice]
    return paused
