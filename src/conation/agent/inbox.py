"""What an agent does with a message."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conation.execution.messages import ORDERS, Message, contents, drop_goal
from conation.language.syntax import Advice, Norm
from conation.logic.errors import ConationError
from conation.logic.spelling import spell, text
from conation.logic.terms import literal
from conation.norms.enactment import rank

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def receive(cycle: Cycle, message: Message) -> None:
    if message.performative in ORDERS:
        try:
            _obey(cycle, message)
        except ConationError as error:
            order = f"to {message.performative} {spell(message.content)}"
            cycle.note("refused", f"Refuses the order from {message.sender} {order}: {error}.", message.sender)
        return
    for content in contents(message):
        if message.performative == "tell":
            cycle.believe(content)
        elif message.performative == "untell":
            cycle.disbelieve(content)
        elif message.performative == "achieve":
            cycle.mind.post("+!", content)
        else:
            drop_goal(cycle.mind, literal(*content[:2]))


def _obey(cycle: Cycle, message: Message) -> None:
    sender, _, performative, content = message
    if rank(sender, cycle.program.authorities) is None:
        raise ConationError(f"{sender} is not listed as an authority")
    if performative == "enact":
        cycle.duties.enact(cycle.program.read(Norm, text(content)), sender)
    elif performative == "repeal":
        cycle.duties.repeal(text(content), sender)
    elif performative == "advise":
        cycle.guidance.give(cycle.program.read(Advice, text(content)), sender)
    else:
        for goal in contents(message):
            cycle.goals.delegate(literal(*goal), {})
