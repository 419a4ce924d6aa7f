"""Questions to the user, and the answers that still hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from conation.actions.kinds import wanted
from conation.logic.terms import Term, Terms
from conation.logic.values import to_python
from conation.state.table import Keys, Row, frozen


@dataclass(frozen=True)
class Option:
    """One answer to a question, with the goals that it takes on and gives up."""

    id: str
    text: str
    adopts: Terms = ()
    drops: Terms = ()
    approves: Terms = ()
    """The moves that it allows, or the members of a dilemma that it keeps."""
    refuses: Terms = ()
    """The moves that it rules out, or the member of a dilemma that it gives up."""
    traits: Mapping[str, float] = field(default_factory=dict, repr=False)
    """What it trades, for learning."""

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return {"id": self.id, "text": self.text, "adopts": [*map(str, self.adopts)], "drops": [*map(str, self.drops)]}


@frozen
class Question(Row):
    """Something that only the user can settle. Answer with the `id` of one of its `options`."""

    text: str
    options: tuple[Option, ...]
    kind: Literal["confirmation", "choice", "trade-off", "dilemma", "doubt", "value"]
    """One of the kind `value` has no options, and takes any answer."""
    about: Term
    """What makes it the same question as another."""
    goals: tuple[int, ...] = ()
    """Its answer holds for as long as these goals are open."""
    topic: str = ""
    """The sort of decision that it is, if its answer may be learnt."""
    answer: Option | None = None
    purpose: str = ""
    """In words, the goal of the plan that waits for it."""
    wants: Term = "any"
    """For one of the kind `value`: `any`, `text`, `number`, `integer`, `date`, `time`, or a list to choose from."""

    def groups(self) -> Keys:
        if self.answer:
            return ("answered",)
        return ("open", "deliberated") if self.kind in ("choice", "trade-off", "dilemma") else ("open", self.kind)

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        data = {"id": self.id, "kind": self.kind, "text": self.text, "options": [o.to_dict() for o in self.options]}
        data |= {"purpose": self.purpose} if self.purpose else {}
        return data | ({"wants": to_python(self.wants)} if self.wants != "any" else {})

    def __str__(self) -> str:
        lines = [f"{option.id}: {option.text}" for option in self.options]
        lines += [f"It is for {self.purpose}."] if self.purpose and not self.options else []
        lines += [f"Give {wanted(self.wants)}."] if self.wants != "any" else []
        return "\n  ".join([self.text, *lines])


@frozen
class Lesson(Row):
    """An answer, as learning keeps it."""

    topic: str
    chosen: Mapping[str, float]
    rejected: tuple[Mapping[str, float], ...]
