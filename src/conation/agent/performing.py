"""The gate for callers with a loop of their own, such as an LLM's tool calls."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from conation.agent.inputs import Input, named, read_call
from conation.agent.readiness import check_ready, check_real
from conation.agent.views import NormInstance
from conation.execution import failure, steps
from conation.execution.gate import Refusal
from conation.execution.intentions import Wait
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.terms import Struct, Term, Var, literal, parts
from conation.logic.unification import overlap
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
    duties: list[NormInstance] = field(default_factory=list, repr=False)
    """After `perform`, the obligations that the call has begun."""

    @property
    def allowed(self) -> bool:
        """Whether nothing stands against it."""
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
        """As data that `json` can write."""
        names = ("allowed", "reasons", "norms", "needs_confirmation", "question")
        return {
            "action": str(self.action),
            **{name: getattr(self, name) for name in names},
            "duties": [duty.to_dict() for duty in self.duties],
        }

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


_IN_DOUBT = "an equal call may have happened; the user has question {} about that, so do not make it again"


class Performance:
    """A caller's action. If the gate allows it, it is recorded, and the caller invokes it inside `with`."""

    def __init__(self, cycle: Cycle, action: str | Struct, values: dict[str, object]) -> None:
        self.cycle, self._duties = cycle, list[NormInstance]()
        with self._input():
            check_real(cycle)
            check_ready(cycle)
            try:
                term = read_call(action, values, cycle)
            except Failure as error:
                self.verdict = Verdict(named(action, cycle), [error])
            else:
                self.verdict = self._begin(term)

    def _begin(self, term: Term) -> Verdict:
        """One that must be confirmed becomes an intention that waits for the answer, unless an equal one does."""
        name, cycle, mind = parts(term)[0], self.cycle, self.cycle.mind
        if name not in cycle.actions:
            raise ConationError(f"there is no action `{name}`{suggestion(name, cycle.actions)}")
        try:
            call, self._values, deeds = _prepared(cycle, term)
            if doubted := self._asking("doubt", deeds[0]):
                return Verdict(term, [Failure("in_doubt", _IN_DOUBT.format(doubted))], doubted)
            held = mind.gate.admit(None, deeds)
        except Failure as error:
            return check(cycle, term) if isinstance(error, Refusal) else Verdict(term, [error])
        if held is not None:
            if not self._asking("confirmation", deeds[0]):
                steps.act(mind, mind.intend(), parts(call))
            return Verdict(term, [held], self._asking("confirmation", deeds[0]))
        self._action, self._it = cycle.actions[name], mind.intend()
        self._it.wait = self._wait = Wait("action", 0, call, deeds=tuple(deeds))
        self._key = cycle.calls.record(self._it)
        return Verdict(term, duties=self._duties)

    def _asking(self, kind: str, deed: Deed) -> int | None:
        """The open question of this kind about an equal call from outside, if there is one."""
        for question in self.cycle.state.questions.group(kind):
            it = self.cycle.mind.intentions[int(str(question.about))]
            asked = it.wait and (it.wait.deeds[0].shown if it.wait.deeds else it.wait.asked)
            if it.top is None and asked and overlap(asked, deed.shown):
                return question.id
        return None

    @contextmanager
    def _input(self) -> Iterator[Cycle]:
        """An input that notes the obligations which it begins."""
        with Input(self.cycle, is_change=True) as cycle:
            instances = cycle.state.instances
            last = instances.last_id
            yield cycle
            if not cycle.busy:
                cycle.review()
            begun = (instances[id] for id in range(last + 1, instances.last_id + 1))
            self._duties += [NormInstance(cycle, row.id) for row in begun if row.modality == "obliged"]

    def invoke(self) -> Any:
        return self._action.invoke(self._values, self._key)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """One that timed out or was broken off may have happened, so it is left in doubt."""
        with self._input() as cycle:
            if isinstance(error, TimeoutError) or not isinstance(error, Exception | None):
                cycle.calls.ask(self._it, "timed out" if isinstance(error, TimeoutError) else "was broken off")
            else:
                failure.drop(cycle.mind, self._it)
            if error is None:
                value = to_term(self.verdict.result) if self._action.returns else None
                for deed in self._wait.deeds:
                    cycle.mind.gate.succeeded(deed, value)
        if isinstance(error, TimeoutError) and self._it.wait:
            asked = f"the user has question {self._it.wait.question} about that, so do not make it again"
            raise Failure(
                "in_doubt", f"{self._wait.deeds[0].shown} got no reply, and may have happened; {asked}"
            ) from error
        if isinstance(error, Exception):
            raise self._action.failure(self.verdict.action, error) from error


def completed(work: Awaitable[Any]) -> Any:
    """The result of an async action, for a caller with no event loop."""
    import asyncio

    async def awaited() -> Any:
        return await work

    return asyncio.run(awaited())
