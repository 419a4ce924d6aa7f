"""What an agent does with a message."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conation.agent import tasks
from conation.execution import messages
from conation.execution.messages import ORDERS, Message, contents
from conation.execution.mind import Event
from conation.language.syntax import Advice, Norm
from conation.logic.errors import ConationError
from conation.logic.spelling import spell, text
from conation.logic.terms import each, literal, parts
from conation.norms.enactment import rank

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


def receive(cycle: Cycle, message: Message | Event) -> None:
    if not isinstance(message, Message):
        name, args, (source,) = message[1]
        sender = text(parts(source)[1][0])
        message = Message(sender, cycle.name, "achieve", literal(name, args), sender)
    try:
        if message.performative in ORDERS:
            _obey(cycle, message)
        elif not messages.intercepted(cycle.mind, message):
            _heed(cycle, message)
    except ConationError as error:
        what = f"{message.performative} {spell(message.content)}"
        cycle.note("refused", f"Refuses the message from {message.sender}, {what}: {error}.", message.sender)
        for goal in each(message.content) if message.performative == "delegate" else ():
            cycle.goals.report(message.sender, goal, "refused", f"{error}.")


def _heed(cycle: Cycle, message: Message) -> None:
    if message.performative == "tell":
        for belief in contents(message):
            cycle.believe(belief)
    elif message.performative == "untell":
        for belief in contents(message):
            cycle.disbelieve(belief)
    else:
        messages.heed(cycle.mind, message)


def _obey(cycle: Cycle, message: Message) -> None:
    sender, _, performative, content, *_ = message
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
            tasks.delegate(cycle, literal(*goal), {}, delegator=sender)
