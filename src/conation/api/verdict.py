"""What the gate says of an action."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from conation.actions.deeds import Objection
from conation.api.views import NormInstance
from conation.logic.errors import Failure
from conation.logic.terms import Term


@dataclass(slots=True)
class Verdict:
    """What the gate says of an action. It is true if the action is allowed."""

    action: Term
    _against: Sequence[Objection | Failure] = ()
    question: int | None = None
    """After `perform`, the id of the question that the call, or an equal one, waits for."""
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
