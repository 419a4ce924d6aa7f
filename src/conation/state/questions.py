"""Questions to the user, and the answers that still hold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from conation.logic.terms import Term, Terms
from conation.state.table import Row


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


@dataclass(frozen=True)
class Question(Row):
    """Something that only the user can settle. Answer with the `id` of one of its `options`."""

    text: str
    options: tuple[Option, ...]
    kind: Literal["confirmation", "choice", "dilemma"]
    about: Term
    """What makes it the same question as another."""
    goals: tuple[int, ...] = ()
    """Its answer holds for as long as these goals are open."""
    answer: Option | None = None

    def groups(self) -> Iterable[Term]:
        return ("answered" if self.answer else "open",)

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"  {option.id}: {option.text}" for option in self.options)])
