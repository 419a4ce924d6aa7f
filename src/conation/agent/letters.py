"""Inputs as data, for the inbox of a store."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from conation.agent.agent import Agent
from conation.agent.cycle import Cycle
from conation.agent.views import Goal
from conation.logic.errors import ConationError
from conation.logic.terms import Atom
from conation.logic.values import to_python, to_term
from conation.state.codec import Codec

VERBS = (
    *("tell", "untell", "achieve", "delegate", "cancel", "suspend", "resume", "answer"),
    *("advise", "enact", "repeal", "add_plan", "set_resource", "set_busy", "unlearn", "accept"),
)


def written(verb: str, args: Sequence[object], options: Mapping[str, object], time: float) -> Any:
    """A goal goes by its term, with its number to tell it from an equal one."""
    goal = next((arg.id for arg in args if isinstance(arg, Goal)), None)
    terms = [to_term(arg.term if isinstance(arg, Goal) else arg) for arg in args]
    return Codec((), []).encode((verb, terms, {name: to_term(value) for name, value in options.items()}, goal, time))


def deliver(cycle: Cycle, letter: Any) -> None:
    """Give an input as of the time when it was posted, so that it comes before any later deadline."""
    verb, terms, options, goal, time = Codec((), []).decode(letter)
    args: list[object] = list(terms)
    if goal in cycle.state.goals.rows and Goal(cycle, goal).term == terms[0]:
        args[0] = Goal(cycle, goal)
    values = {name: to_python(term) if type(term) is Atom else term for name, term in options.items()}
    cycle.as_of = min(time, cycle.clock.now())
    try:
        if verb not in VERBS:
            raise ConationError("there is no such input")
        getattr(Agent._of(cycle), verb)(*args, **values)
    except ConationError as error:
        cycle.note("warning", f"Cannot {verb} {' '.join(map(str, terms))}, as its inbox says: {error}")
    finally:
        cycle.as_of = None
