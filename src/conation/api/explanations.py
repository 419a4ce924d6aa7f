"""What `why` and `what_if` hand out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from conation.api.door import Door, give, handle_of
from conation.api.views import Goal
from conation.language.prose import listing
from conation.logic.terms import Term
from conation.scheduling.handle import Handle
from conation.state.journal import Entry
from conation.state.questions import Question

if TYPE_CHECKING:
    from conation.explain.remedies import Changes, Premise


@dataclass(frozen=True)
class Remedy:
    """Changes that together get a goal adopted. Give it to `Agent.what_if`, or call it with the agent to make them."""

    _changes: Changes

    def __call__(self, agent: Door) -> None:
        for change in self._changes:
            for command in handle_of(agent).change(change.commands):
                give(agent, command)

    @property
    def is_costly(self) -> bool:
        """Whether it gives up a goal or a rule, or answers a question."""
        return any(change.verb in ("cancel", "repeal", "agree") for change in self._changes)

    def __str__(self) -> str:
        return listing(change.text for change in self._changes)

    def __repr__(self) -> str:
        return f"<Remedy: {self}>"


@dataclass(frozen=True)
class Explanation:
    """The journal's entries about something, oldest first. It prints as prose."""

    subject: Term
    entries: tuple[Entry, ...]
    now: str = ""
    """For a norm or a motive, its statement; for an action that the gate would refuse now, why; and for a goal that
    waits, its reason, if the figures have changed since the last entry."""
    beliefs: Sequence[Premise] = ()
    """For a goal that has no usable way, the beliefs that block it, each with `.term` and `.sources`."""
    remedies: Sequence[Remedy] = ()
    """For a goal that waits, the smallest changes that would get it adopted."""
    fits: datetime | None = None
    """For a goal that waits for a budget, when a new period will let it go ahead, unless more is given meanwhile."""

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return {
            "subject": str(self.subject),
            "entries": [entry.to_dict() for entry in self.entries],
            "now": self.now,
            "beliefs": [belief.to_dict() for belief in self.beliefs],
            "remedies": [str(remedy) for remedy in self.remedies],
            "fits": self.fits and self.fits.isoformat(),
        }

    def __str__(self) -> str:
        lines = [*map(str, self.entries), self.now]
        lines += [f"That is because {'; '.join(map(str, self.beliefs))}."] * bool(self.beliefs)
        lines += [f"It will fit on {self.fits:%Y-%m-%d}, when its budget is renewed."] if self.fits else []
        lines += [f"To have it taken on, {'; or '.join(map(str, self.remedies))}."] * bool(self.remedies)
        return "\n".join(filter(None, lines)) or f"Nothing has been decided about {self.subject}."


@dataclass(frozen=True)
class Forecast:
    """What an agent would decide after some changes. It prints as prose."""

    _copy: Handle = field(repr=False)
    adopts: list[Term]
    drops: list[Term]
    questions: list[Question]
    entries: list[Entry]
    """What the journal would gain."""
    unsure: list[str] = field(default_factory=list)
    """In words, the new goals that have a `+candidate` plan. It has not run, and may find them other ways."""

    @property
    def goals(self) -> list[Goal]:
        """Every goal, as it would be."""
        return self._copy.look(lambda runtime: [Goal(self._copy, row.id) for row in runtime.state.goals.every()])

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return {
            "adopts": [str(term) for term in self.adopts],
            "drops": [str(term) for term in self.drops],
            "questions": [question.to_dict() for question in self.questions],
            "entries": [entry.to_dict() for entry in self.entries],
            "unsure": self.unsure,
        }

    def __str__(self) -> str:
        lines = [
            f"It cannot be sure about {goal}, because it first runs a plan to find out more." for goal in self.unsure
        ]
        return "\n".join([*map(str, self.entries), *lines]) or "It would decide nothing new."
