"""What the gate says of an action."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from conation.actions.deeds import Objection
from conation.api.views import NormInstance
from conation.logic.errors import ConationError, Failure
from conation.logic.terms import Term
from conation.state.calls import CallState


class Ending(Protocol):
    def finish(self, verdict: Verdict, result: object) -> None: ...
    def fail(self, verdict: Verdict, error: BaseException | str) -> None: ...
    def pause(self, verdict: Verdict) -> None: ...


@dataclass(slots=True)
class Verdict:
    """What the gate says of an action. It is true if the action is allowed."""

    action: Term
    _against: Sequence[Objection | Failure] = ()
    question: int | None = None
    """After `perform`, the id of the question that the call, or an equal one, waits for."""
    result: Any = field(default=None, repr=False)
    """After `perform`, what the function returned; after `authorize`, what an earlier call with that key gave."""
    duties: list[NormInstance] = field(default_factory=list, repr=False)
    """After `perform`, or `authorize` and `finish`, the obligations that the call has begun."""
    call: int | None = field(default=None, repr=False)
    """The call's id. `check` gives none, and nor do arguments that do not fit."""
    state: CallState | None = field(default=None, repr=False)
    """Where that stands: `held`, `due`, `started`, `in doubt`, `succeeded`, `failed` or `refused`."""
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """If `authorize` allows a call, the values to make it with."""
    _ending: Ending | None = field(default=None, repr=False)

    def finish(self, result: object = None) -> None:
        """Say that a call which `authorize` has allowed has succeeded."""
        self._open_ending().finish(self, result)

    def fail(self, error: BaseException | str) -> None:
        """Say that it has failed. After an error such as a time-out, it is in doubt instead."""
        self._open_ending().fail(self, error)

    def pause(self) -> None:
        """Say that it has stopped before it had any effect. The next `authorize` with its key may allow it again."""
        self._open_ending().pause(self)

    def _open_ending(self) -> Ending:
        if self._ending is None:
            raise ConationError("only a call that `authorize` has allowed can be ended, and only once")
        return self._ending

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
        """Whether all that stands against it is that the user must be asked first."""
        asks = (one.force == "confirm" if isinstance(one, Objection) else one.kind == "held" for one in self._against)
        return not self.allowed and all(asks)

    @property
    def words(self) -> str:
        """What to tell a model, above all one whose call is not to be made now."""
        if self.allowed:
            return "Made." if self.state == "succeeded" else "Allowed."
        walls = [one for one in self._against if not (isinstance(one, Objection) and one.force == "confirm")]
        reasons = "; ".join(dict.fromkeys(map(str, walls or self._against)))
        if self.needs_confirmation and self.question is not None:
            return f"Held, and not made yet: {reasons}. The user has question {self.question}, so do not call it again."
        return f"{'Refused, and not made' if self.state in (None, 'refused') else 'Not made now'}: {reasons}."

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
