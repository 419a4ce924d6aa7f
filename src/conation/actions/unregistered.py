"""Actions that the agent does not have: of one it knows only the name, and of another only the signature."""

from __future__ import annotations

from functools import lru_cache

from conation.actions.action import Action, Given, Invocation
from conation.actions.deeds import Deed
from conation.actions.parameters import EMPTY, Parameter
from conation.actions.signature import Signature
from conation.actions.values import Packer, judged, masked, secrets_in, texts_of
from conation.logic.terms import ABSENT, Term, literal, parts


class Unregistered(Action):
    """It takes any arguments by name, as they are."""

    def bind(self, given: Given) -> Invocation:
        packed = Packer().pack(given)
        terms = {key: value for key, (value,), _ in map(parts, parts(packed)[2])}
        deed = Deed("action", self._called(judged(packed)), 0)
        if secrets := secrets_in(packed):
            deed.masked, deed.secrets = self._called(masked(packed)), texts_of(secrets)
        return Invocation(self, terms, dict(given), terms, [deed], 0)

    def _called(self, arguments: Term) -> Term:
        return literal(self.name, (), parts(arguments)[2])

    def restated(self, made: Deed, restated: Deed | None = None) -> Deed:
        return restated or made


class StandIn(Action):
    """It shows whether a rule fits, and is never called."""

    def __init__(self, signature: Signature) -> None:
        self._arguments = signature.arguments
        super().__init__(lambda: None, name=signature.name, returns=signature.returns)

    def _parameters(self) -> list[Parameter]:
        return [Parameter(one.name, default=EMPTY if one.is_required else ABSENT) for one in self._arguments]


@lru_cache(1024)
def unregistered(name: str) -> Action:
    return Unregistered(lambda: None, name=name)
