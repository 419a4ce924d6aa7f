"""Messages between agents, and what Jason's performatives do."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from conation.execution import failure, steps
from conation.execution.intentions import Parts
from conation.logic.terms import Atom, Struct, Term, is_list, items, literal, parts
from conation.logic.unification import match

if TYPE_CHECKING:
    from conation.execution.mind import Mind

PERFORMATIVES = ("tell", "untell", "achieve", "unachieve")
ORDERS = ("enact", "repeal", "delegate", "advise")
"""The performatives that are heeded only from an authority."""


class Message(NamedTuple):
    sender: str
    receiver: str
    performative: str
    content: Term


def contents(message: Message) -> list[Parts]:
    """The literals in a message. Their source is the sender, whatever they say."""
    source = (Struct("source", (Atom(message.sender),)),)
    content = message.content
    return [steps.stamp(parts(term), source) for term in (items(content) if is_list(content) else [content])]


def drop_goal(m: Mind, goal: Term) -> None:
    """Drop the events and the intentions that serve a goal."""
    kept = [event for event in m.events if event[0] != "+!" or match(goal, literal(*event[1])) is None]
    m.events.clear()
    m.events.extend(kept)
    for it in list(m.intentions.values()):
        if any(f.code.plan.event == "+!" and match(goal, literal(*f.goal)) is not None for f in it.frames()):
            failure.drop(m, it)
