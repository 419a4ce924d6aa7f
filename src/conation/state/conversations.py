"""What has been told in conversations. A conversation is only a name; the empty one is the agent's own."""

from __future__ import annotations

from conation.logic.terms import Term
from conation.state.chronicle import ENDED, Filings, Lasting
from conation.state.table import Keys, frozen


@frozen
class Told(Lasting):
    """A fact that the gate believes when it judges a call of one conversation."""

    conversation: str
    fact: Term
    time: float

    def groups(self) -> Keys:
        return (("conversation", self.conversation),)

    def filings(self) -> Filings:
        return [(("conversation", self.conversation), 0), (ENDED, self.time)]
