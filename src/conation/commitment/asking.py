"""Commitment's questions, in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo
from typing import Literal

from conation.commitment.decision import Proposal
from conation.commitment.learning import topic, traits
from conation.commitment.problem import Choice
from conation.commitment.reasons import by
from conation.language.prose import listing
from conation.language.quantities import plain
from conation.logic.terms import Struct, Term
from conation.state.questions import Option, Question

_NOTHING = "leave things as they are"


def question(proposal: Proposal, zone: tzinfo) -> Question:
    """A proposal as a question, which has no number yet."""
    sets = [[choice for choice in choices if choice.is_move] for choices in proposal.options]
    about: Term = Struct("moves", tuple([Struct("option", tuple([c.move for c in moves])) for moves in sets]))
    goals = {choice.goal.id: choice.said for moves in sets for choice in moves if choice.goal.id > 0}
    options = [_option(str(n), moves, zone, bool(proposal.traded)) for n, moves in enumerate(sets, 1)]
    if len(sets) == 1:
        text, options = _permission(proposal.options[0], zone)
    elif proposal.traded:
        text = f"No way of going about {listing(goals.values())} is best in every respect. Which do you prefer?"
    else:
        rivals = {choice.goal.id: choice for moves in sets for choice in moves if choice.goal.id > 0}.values()
        names = listing(c.said if at else c.words.opening(c.term) for at, c in enumerate(rivals))
        text = f"{names} do not {'both' if len(goals) == 2 else 'all'} fit, and are equally good. Which?"
    kind: Literal["trade-off", "choice"] = "trade-off" if proposal.traded else "choice"
    return Question(
        0, text, tuple(options), kind, about, tuple(dict.fromkeys((*goals, *proposal.traded))), topic(proposal)
    )


def _permission(choices: Sequence[Choice], zone: tzinfo) -> tuple[str, list[Option]]:
    moves = [choice for choice in choices if choice.is_move]
    flagged = [choice for choice in choices if choice.asks or choice.forbidden_by]
    asked = [choice for choice in moves if choice.candidate in {c.candidate for c in flagged}]
    served = [choice for choice in moves if choice.kind == "adopt" and choice not in asked]
    ask = listing(_action(choice, zone) for choice in asked)
    ask += f" so that {listing(c.said for c in served)} fits" if served else ""
    why = listing({_why(choice): None for choice in flagged})
    ended = listing(choice.said for choice in asked + served if choice.kind == "adopt" and choice.goal.doubt)
    no = Option(
        "no",
        f"go without {ended}, for good" if ended else _NOTHING,
        refuses=tuple([choice.move for choice in asked + served]),
    )
    return f"{ask[0].upper()}{ask[1:]}? I ask because {why}.", [_option("yes", moves, zone), no]


def _why(choice: Choice) -> str:
    if choice.forbidden_by:
        return f"it cannot be paid for, though {choice.words.named('advice', choice.forbidden_by)} forbids giving it up"
    return choice.asks


def _action(choice: Choice, zone: tzinfo) -> str:
    term = choice.said
    if choice.kind == "change":
        return f"pursue {term}{by(choice, zone) or ' in another way'} instead"
    return f"give up {term}" if choice.kind == "drop" else f"take on {term}{by(choice, zone)}"


def _option(id: str, moves: Sequence[Choice], zone: tzinfo, with_worth: bool = False) -> Option:
    def told(choice: Choice) -> str:
        way, loss = choice.way, choice.candidate.loss
        figures = [f"worth {plain(choice.worth):g}"] * (with_worth and choice.adopts)
        figures += [f"costs {choice.words.amounts(way.cost)}"] if way and way.cost else []
        figures += [f"a chance of {float(choice.chance):.0%}"] * (way is not None and choice.chance < 1)
        figures += [f"loses {choice.words.amounts(loss)}"] * bool(loss)
        figures += [f"{float(choice.goal.progress):.0%} done"] * (choice.goal.progress > 0)
        return _action(choice, zone) + f" ({', '.join(figures)})" * bool(figures)

    adopts, drops = (tuple([c.term for c in moves if c.kind == kind]) for kind in ("adopt", "drop"))
    approves = tuple([choice.move for choice in moves])
    return Option(id, listing(map(told, moves)) or _NOTHING, adopts, drops, approves, traits=traits(moves))
