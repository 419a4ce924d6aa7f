"""How an intention can end badly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from conation.language.source import Place
from conation.logic.errors import Failure
from conation.logic.terms import Parts, Terms


class Unmet(Failure):
    """A goal got no frame, so its own handler is the first to try."""

    def __init__(self, goal: Parts, cause: Failure) -> None:
        super().__init__(cause.kind, str(cause), *cause.annots)
        self.goal = goal


def unmet(event: str, goal: Parts, cause: Failure) -> Failure:
    return Unmet(goal, cause) if event == "+!" else cause


@dataclass(frozen=True)
class Fault:
    """A failure that no plan handled."""

    kind: str
    message: str
    place: Place | None
    plan: str
    goals: tuple[str, ...]
    """Innermost first."""
    subjects: Terms

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        within = f"\n  in plan {self.plan}" if self.plan else ""
        return f"{where}{self.message}{within}" + "".join(f"\n  for {goal}" for goal in self.goals)


Outcome: TypeAlias = Literal["succeeded", "dropped"] | Fault
