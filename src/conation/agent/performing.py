"""The gate for callers with a loop of their own, such as an LLM's tool calls."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from conation.execution import steps
from conation.execution.gate import Refusal
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.terms import Term, Var, literal, parts
from conation.logic.values import to_term
from conation.state.deeds import Deed, Objection

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


@dataclass(slots=True)
class Verdict:
    """What the gate says of an action. It is true if the action is allowed."""

    action: Term
    _against: Sequence[Objection | Failure] = ()
    question: int | None = None
    """After `perform`, the id of the confirmation that the action waits for."""
    result: Any = field(default=None, repr=False)
    """After `perform`, what the function returned."""

    @property
    def allowed(self) -> bool:
        return not self._against

    @property
    def reasons(self) -> list[str]:
        """What stands against it, in words."""
        return list(dict.fromkeys(map(str, self._against)))

    @property
    def norms(self) -> list[str]:
        """The names of the norms and the advice that stand against it."""
        return list(dict.fromkeys(against.name for against in self._against if isinstance(against, Objection)))

    @property
    def needs_confirmation(self) -> bool:
        """Whether all that stands against it is advice that wants the user asked first."""
        return not self.allowed and all(isinstance(o, Objection) and o.force == "confirm" for o in self._against)

    def __bool__(self) -> bool:
        return self.allowed

    def to_dict(self) -> dict[str, Any]:
        names = ("allowed", "reasons", "norms", "needs_confirmation", "question")
        return {"action": str(self.action), **{name: getattr(self, name) for name in names}}

    def __str__(self) -> str:
        return f"{self.action} is {'allowed' if self.allowed else 'not allowed: '}{'; '.join(self.reasons)}."


def _prepared(cycle: Cycle, term: Term) -> tuple[Term, list[Any], list[Deed]]:
    """The call as a plan would make it, its Python arguments, and its deeds. A caller gives no result argument."""
    name, args, annots = parts(term)
    action = cycle.actions.get(name)
    if action is None:
        by_name = [Deed("action", term, len(args))] if annots else None
        return term, [], by_name or cycle.mind.gate.action_deeds(term)
    args = action.positional(args, annots)
    if action.returns and not (args and isinstance(args[-1], Var)):
        args += (Var("Result"),)
    return literal(name, args), *action.prepare(args)


def check(cycle: Cycle, term: Term) -> Verdict:
    try:
        return Verdict(term, cycle.mind.gate.judge(_prepared(cycle, term)[2]))
    except Failure as error:
        return Verdict(term, [error])


@dataclass
class Performance:
    """An action that the gate has judged, and if it is allowed, recorded."""

    cycle: Cycle
    verdict: Verdict
    values: Sequence[Any] = ()
    deeds: Sequence[Deed] = ()

    @classmethod
    def begin(cls, cycle: Cycle, term: Term) -> Performance:
        """One that must be confirmed becomes an intention that waits for the answer."""
        name, mind = parts(term)[0], cycle.mind
        if name not in cycle.actions:
            raise ConationError(f"there is no action `{name}`{suggestion(name, cycle.actions)}")
        try:
            call, values, deeds = _prepared(cycle, term)
            held = mind.gate.admit(None, deeds)
        except Failure as error:
            return cls(cycle, check(cycle, term) if isinstance(error, Refusal) else Verdict(term, [error]))
        if held is None:
            return cls(cycle, Verdict(term), values, deeds)
        steps.act(mind, it := mind.intend(), parts(call))
        return cls(cycle, Verdict(term, [held], it.wait.question if it.wait else None))

    def invoke(self) -> Any:
        return self.cycle.actions[self.deeds[0].name].invoke(list(self.values))

    def failure(self, error: Exception) -> Failure:
        return self.cycle.actions[self.deeds[0].name].failure(self.verdict.action, error)

    def succeed(self, result: Any) -> Verdict:
        self.verdict.result = result
        value = to_term(result) if self.cycle.actions[self.deeds[0].name].returns else None
        for deed in self.deeds:
            self.cycle.mind.gate.succeeded(deed, value)
        return self.verdict


def completed(work: Awaitable[Any]) -> Any:
    """The result of an async action, for a caller with no event loop."""
    import asyncio

    async def awaited() -> Any:
        return await work

    return asyncio.run(awaited())
