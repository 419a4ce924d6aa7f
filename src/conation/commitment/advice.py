"""Advice: on the moves of deliberation, and on plans and actions as they start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, cast

from conation.actions.deeds import Deed, Objection, is_unknown
from conation.actions.wording import EXACT
from conation.commitment.problem import Candidate, Choice, Group, Limit, not_together
from conation.commitment.spans import Shadow, Timeline, are_near
from conation.judging import rulings
from conation.language.quantities import spell_time
from conation.language.survey import literals
from conation.language.syntax import Advice
from conation.logic.decimals import Exact
from conation.logic.errors import Failure
from conation.logic.scope import CLOCK, View
from conation.logic.terms import TRUE, Struct, Term, is_ground, parts, variables
from conation.logic.unification import match, overlap
from conation.state.state import State


def applies(advice: Advice, goal: Term, other: Term | None, view: View) -> bool:
    """Whether advice holds for a goal, or for two. What cannot be judged does for `never` and `confirm`."""
    bindings = match(advice.pattern, goal, None, advice.restricts)
    if bindings is not None and advice.other is not None and other is not None:
        bindings = match(advice.other, other, bindings, advice.restricts)
    if bindings is None or advice.when == TRUE:
        return bindings is not None
    if advice.restricts:
        return rulings.applies(cast(Any, view.host).state, advice, advice.when, bindings, view) is not None
    values = [bindings[var] for var in variables(advice.when) if var in bindings]
    if (view.predicting and is_unknown(*values)) or not all(map(is_ground, values)):
        return False
    try:
        return view.holds(advice.when, bindings)
    except Failure:
        return False


def signed(advice: Advice) -> Exact:
    return {"prefer": advice.weight, "avoid": -advice.weight}.get(advice.force, 0)


def _about(state: State, deed: Deed, view: View) -> Iterator[Advice]:
    """The execution advice whose pattern may be a plan's label or an action."""
    if move := {"plan": "use", "action": "do"}.get(deed.kind):
        for name in rulings.names(state, deed):
            yield from (given.advice for given in state.advice.read(Struct(move, (name,)), view))


def weight(state: State, deed: Deed, view: View) -> Exact:
    """What soft advice makes of a deed."""
    soft = (advice for advice in _about(state, deed, view) if not advice.restricts)
    return sum((signed(advice) for advice in soft if applies(advice, deed.seen_by(advice.pattern), None, view)), 0)


def on_adoption(state: State, deed: Deed, view: View) -> Iterator[Objection]:
    """Yield what a maker's hard advice about one goal has against a created agent's adopting it."""
    advised = (given.advice for given in state.advice.group("goals"))
    meant = [advice for advice in advised if advice.move == "adopt" and advice.other is None]
    return _objections(state, meant, deed, view)


def objections(state: State, deed: Deed, view: View) -> Iterator[Objection]:
    return _objections(state, _about(state, deed, view), deed, view)


def _objections(state: State, pieces: Iterable[Advice], deed: Deed, view: View) -> Iterator[Objection]:
    for advice in pieces:
        if advice.restricts and (finding := rulings.restricts(state, advice, advice.when, deed, view, {})):
            lasting = all(parts(term)[0] == TRUE for term in literals(advice.when))
            yield rulings.objection(advice, deed, finding, lasting=lasting)


def is_about_both(advice: Advice, candidate: Candidate, other: Term) -> bool:
    """Whether advice about two goals holds for these, either way round."""
    term, view = candidate.goal.term, candidate.view
    return applies(advice, term, other, view) or applies(advice, other, term, view)


def advise_over_time(advice: Advice, groups: list[Group], limits: list[Limit], timeline: Timeline) -> None:
    """Apply advice that has a span: against the achieved goals, and then between the open ones."""
    patterns = advice.pattern, advice.other or ""
    goals = [
        (group[0].candidate, {c: timeline.shadows(advice, c.term, c.way) for c in group if c.way})
        for group in groups
        if group[0].kind != "note" and any(overlap(one, group[0].goal.term, advice.restricts) for one in patterns)
    ]
    for candidate, ways in goals:
        for choice in ways:
            if choice.is_move and choice.way and (past := timeline.too_near(advice, candidate, choice.way)):
                when = spell_time(past.start, timeline.zone)
                _mark(advice, choice, f", so near to {choice.words(past.goal)} of {when}")
                if not choice.way.slots:
                    candidate.view.note(CLOCK, (), (past.end,))
    for (candidate, ways), (other, others) in combinations(goals, 2):
        if any(choice.is_move for choice in (*ways, *others)) and is_about_both(advice, candidate, other.goal.term):
            for both in _near(ways, others):
                _link(advice, both, groups, limits)


def _near(ways: Mapping[Choice, list[Shadow]], others: Mapping[Choice, list[Shadow]]) -> Iterator[list[list[Choice]]]:
    """Sets of two goals' choices, each of the one near to each of the other. Those that are moves come first."""
    alike: dict[tuple[Choice, ...], list[Choice]] = {}
    for choice, shadows in ways.items():
        near = tuple([one for one in others if (one.is_move or choice.is_move) and are_near(shadows, others[one])])
        if near and choice.is_move:
            alike.setdefault(near, []).append(choice)
        elif near:
            yield [list(near), [choice]]
    yield from ([own, list(near)] for near, own in alike.items())


def advise(advice: Advice, groups: list[Group], limits: list[Limit]) -> None:
    """Apply goal advice to the choices. Advice about two goals adds limits, and if soft, groups."""
    goals = [group for group in groups if group[0].kind != "note"]
    others = [group for group in goals if advice.other and overlap(advice.other, group[0].goal.term, advice.restricts)]
    pairs: set[frozenset[int]] = set()
    for group in goals:
        term, view = group[0].goal.term, group[0].candidate.view
        moves = [choice for choice in group if _is_meant(advice, choice)]
        if advice.other is None:
            for choice in moves if moves and applies(advice, term, None, view) else ():
                _mark(advice, choice)
            continue
        for other in others if match(advice.pattern, term, None, advice.restricts) is not None else ():
            pair = frozenset((id(group), id(other)))
            if other is group or pair in pairs:
                continue
            if not applies(advice, term, other[0].goal.term, view):
                continue
            both = [moves, [choice for choice in other if choice.way]]
            if advice.move == "adopt":
                pairs.add(pair)
                if not moves and other[0].kind == "wait":
                    both = [both[1], [choice for choice in group if choice.way]]
            if all(both):
                _link(advice, both, groups, limits)


def _is_meant(advice: Advice, choice: Choice) -> bool:
    """So that nothing spins, a preferred drop or adoption counts for staying so, and a preferred change counts once."""
    if advice.force == "prefer" and advice.move != "change":
        return (choice.way is None) == (advice.move == "drop")
    return choice.kind == advice.move and not (
        advice.force == "prefer" and choice.kind == "change" and choice.goal.changed
    )


def _mark(advice: Advice, choice: Choice, cause: str = "") -> None:
    choice.advised += signed(advice)
    if advice.force == "avoid":
        choice.avoided_by = advice.name
    if advice.force == "never" and not choice.forbidden_by:
        choice.forbidden_by, choice.cause = advice.name, cause
    elif advice.force == "confirm":
        choice.asks = f"{choice.words.named('advice', advice.name)} asks for confirmation{cause}"
        choice.confirmed = True


def _link(advice: Advice, both: Sequence[list[Choice]], groups: list[Group], limits: list[Limit]) -> None:
    """A note is taken exactly when both sets of choices are."""
    words = next((choice.words for choices in both for choice in choices), EXACT)
    together = not_together(both, f"{words.named('advice', advice.name)} forbids it", advice.name)
    if advice.force == "never":
        limits.append(together)
        return
    candidate = both[0][0].candidate
    note = Choice(candidate, "note")
    _mark(advice, note)
    groups.append([Choice(candidate, "note"), note])
    limits.append(Limit({**together.weights, note: -1}, 1))
    limits += [Limit({note: 1, **dict.fromkeys(choices, -1)}, 0) for choices in both]
