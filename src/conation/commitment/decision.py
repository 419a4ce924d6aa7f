"""One commitment deliberation: the best state, and what must be put to the user first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias

from conation.commitment.advice import advise
from conation.commitment.choices import groups_for, limits_for
from conation.commitment.problem import Candidate, Choice, Limit, Objective, Problem, Selection, not_together
from conation.commitment.solver import solve
from conation.commitment.strategies import cost, objectives
from conation.language.syntax import Advice, Strategy
from conation.logic.scope import View
from conation.logic.terms import Term, Terms, parts
from conation.state.goals import Amounts, Way
from conation.state.questions import Option

MAX_TIES = 4
"""How many equally good states are looked for."""

_REFUSED = "you said no to that"

Contradictions: TypeAlias = Callable[[Collection[Term]], Iterable[tuple[Terms, str]]]


@dataclass(frozen=True)
class Situation:
    """All that commitment is given, besides the candidates."""

    available: Amounts
    """Of each resource, with what the candidates hold."""
    advice: Sequence[Advice]
    strategy: Strategy | None
    autonomy: str
    answers: Sequence[Option]
    contradictions: Contradictions
    view: View
    chance: Callable[[], float]


@dataclass(frozen=True)
class Proposal:
    """Sets of moves for the user to choose from; or one set, to allow or refuse."""

    options: Sequence[Sequence[Choice]]


@dataclass
class Decision:
    problem: Problem
    selection: list[Choice] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    unproven: set[Choice] = field(default_factory=set)
    """The choices made after the search reached its work limit."""
    paused: set[int] = field(default_factory=set)
    """Adopted goals that cannot be paid for, and may not be dropped unasked."""
    is_ideal: bool = True
    """Whether every candidate has its best choice."""


def decide(candidates: Sequence[Candidate], situation: Situation) -> Decision:
    problem = _problem(candidates, situation)
    while True:
        decision = Decision(problem)
        for part in problem.only(lambda choice: not choice.forbidden_by or choice.kind == "drop").parts():
            _decide_part(part, situation, decision)
        proposed = [choice for proposal in decision.proposals for choice in proposal.options[0]]
        replaced = {choice.candidate for choice in proposed}
        ahead = [choice for choice in decision.selection if choice.candidate not in replaced] + proposed
        more = _incoherence(problem, decision.selection, situation) or _incoherence(problem, ahead, situation)
        if not more:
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
    groups = groups_for(candidates)
    limits = list(limits_for(groups, situation.available))
    by_move: dict[Term, list[Choice]] = {}
    for choice in (choice for group in groups for choice in group if choice.is_move):
        choice.asks = _why_ask(choice, situation.autonomy)
        by_move.setdefault(_without_way(choice.move), []).append(choice)
    for advice in situation.advice:
        advise(advice, groups, limits, situation.view)
    for answer in situation.answers:
        refused = [by_move.get(_without_way(move), []) for move in answer.refuses]
        if refused and all(refused):
            limits.append(not_together(refused, _REFUSED))
    return Problem(groups, limits)


def _without_way(move: Term) -> Term:
    name, args, _ = parts(move)
    return f"{name} {args[0]}"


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
    groups = {choice: group for group in problem.groups for choice in group}
    limits = []
    for literals, rule in situation.contradictions(makers):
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


def _decide_part(part: Problem, situation: Situation, decision: Decision) -> None:
    approved = {move for answer in situation.answers for move in answer.approves}
    aims = objectives(situation.strategy, (group[0].candidate.level for group in part.groups))
    aims += [lambda choice: choice.move in approved] * bool(approved)
    lawful = part.only(lambda choice: not choice.forbidden_by)
    states, proven = _best_states(lawful, aims, situation)
    if not states:
        lawful, aims = part, [lambda choice: -bool(choice.forbidden_by), *aims]
        states, proven = _best_states(part, aims, situation)
    unmoved = [group[0] for group in part.groups]
    short = [limit.resource for limit in part.broken(unmoved) if limit.resource]
    unpaid = _unaffordable(part, unmoved)
    for choice in (
        choice for group in part.groups for choice in group if short and choice.kind == "drop" and choice.asks
    ):
        choice.asks = f"there are no longer enough {short[0]} for it"
    if not states:
        is_refused = any(limit.reason == _REFUSED for limit in part.limits)
        states = [
            [
                group[1] if group[0].kind == "keep" and group[0].goal.id in unpaid and not is_refused else group[0]
                for group in part.groups
            ]
        ]
    differing = {
        choice.candidate for choices in zip(*states, strict=True) if len(set(choices)) > 1 for choice in choices
    }
    if situation.autonomy == "full" or not any(candidate.goal.origin == "task" for candidate in differing):
        states, differing = [states[int(situation.chance() * len(states)) if states[1:] else 0]], set()
    selection = states[0]
    held = differing | {
        c.candidate for c in selection if (c.asks or c.forbidden_by) and not _is_approved(c, selection, approved)
    }
    if held:
        free = {choice for choice in selection if choice.candidate not in held or choice.kind == "note"}
        free -= {choice for choice in selection if choice.asks and choice.candidate in held}
        meanwhile = solve(lawful.only(free.union(unmoved).__contains__), aims)
        selection = meanwhile.selection if meanwhile else unmoved
        moves = [[c for c in state if (c.is_move or c.asks) and c not in selection] for state in states]
        decision.proposals.append(Proposal(moves))
    decision.selection += selection
    decision.unproven.update(() if proven else selection)
    decision.paused |= _unaffordable(part, selection)
    decision.is_ideal &= not held and not part.limits


def _is_approved(choice: Choice, selection: Selection, approved: Collection[Term]) -> bool:
    """A note is approved with the move that brings it about."""
    moves = (
        [c for c in selection if c.candidate is choice.candidate and c.is_move] if choice.kind == "note" else [choice]
    )
    return all(move.move in approved for move in moves)


def _best_states(part: Problem, aims: list[Objective], situation: Situation) -> tuple[list[Selection], bool]:
    """The equally good states that adopt different goals, and whether they are proven best."""

    def adopted(choice: Choice) -> bool:
        return choice.way is not None and choice.goal.origin != "initiative"

    def score(selection: Selection) -> list[object]:
        return [sum(map(aim, selection)) for aim in aims]

    order = {choice: at for group in part.groups for at, choice in enumerate(group)}
    ties: list[Objective] = [adopted, lambda c: -len(c.counts_on), lambda c: -cost(c), lambda c: -order[c]]
    first = solve(part, aims + ties)
    if first is None:
        return [], True
    states, limits = [first.selection], list(part.limits)
    while first.proven and part.limits and len(states) < MAX_TIES:
        taken = {choice.candidate for choice in states[-1] if adopted(choice)}
        others = {choice: -1 for choice in order if adopted(choice) and choice.candidate not in taken}
        limits.append(Limit(others, -1))
        other = solve(Problem(part.groups, limits), aims + ties) if others else None
        if other is None or score(other.selection) != score(first.selection):
            break
        states.append(other.selection)
    if any(choice.way and choice.way.preference for choice in order):
        preferring = objectives(situation.strategy, (choice.candidate.level for choice in order), preferring=True)
        states = [_preferred(part, state, [aims[0], *preferring, *ties]) for state in states]
    return states, first.proven


def _preferred(part: Problem, state: Selection, aims: list[Objective]) -> Selection:
    """The same goals, by the ways that advice prefers."""
    has_way: Mapping[Candidate, bool] = {c.candidate: c.way is not None for c in state if c.kind != "note"}
    found = solve(part.only(lambda c: c.kind == "note" or has_way.get(c.candidate) == (c.way is not None)), aims)
    return found.selection if found else state


def _unaffordable(part: Problem, selection: Selection) -> set[int]:
    """The least important of the adopted goals, as many as overdraw a resource."""
    paying = sorted((c for c in selection if c.way), key=lambda c: (c.candidate.level, c.worth, -c.goal.id))
    paused: set[int] = set()
    for limit in part.broken(selection):
        excess = limit.excess(selection) if limit.resource else 0
        for choice in paying:
            if excess > 0 and limit.weights.get(choice, 0) > 0:
                paused.add(choice.goal.id)
                excess -= limit.weights[choice]
    return paused
