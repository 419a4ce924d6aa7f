"""What the Python API hands out: goals, norms, verdicts and explanations."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from conation.language.syntax import Modality
from conation.logic.terms import Term, bare
from conation.state.goals import GoalRow, GoalState
from conation.state.journal import Entry
from conation.state.norms import Instance, NormState

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle
    from conation.norms.consistency import Consistency


@dataclass(frozen=True)
class Goal:
    """A task, or a goal that a motive or an initiative raised. It always shows the present state."""

    _cycle: Cycle
    id: int

    @property
    def _row(self) -> GoalRow:
        return self._cycle.state.goals[self.id]

    @property
    def term(self) -> Term:
        return bare(self._row.term)

    @property
    def state(self) -> GoalState:
        """`candidate`, `adopted`, `suspended`, `achieved`, `failed`, `expired` or `cancelled`."""
        return self._row.state

    @property
    def way(self) -> Term | None:
        """The label of the way that it is being, or was, achieved by."""
        way = self._row.way
        return None if way is None else way.name

    def __repr__(self) -> str:
        return f"<Goal {self.term} {self.state}{'' if self.way is None else f' {self.way}'}>"


@dataclass(frozen=True)
class NormInstance:
    """A norm, for one binding of its variables. It always shows the present state."""

    _cycle: Cycle
    id: int

    @property
    def _row(self) -> Instance:
        return self._cycle.state.instances[self.id]

    @property
    def name(self) -> str:
        return self._row.name

    @property
    def modality(self) -> Modality:
        """`obliged`, `forbidden` or `permitted`."""
        return self._row.modality

    @property
    def content(self) -> Term:
        return self._row.content

    @property
    def state(self) -> NormState:
        """`active`, `fulfilled`, `violated` or `lapsed`."""
        return self._row.state

    @property
    def deadline(self) -> datetime | None:
        due, zone = self._row.deadline, self._cycle.clock.zone
        return None if due is None else datetime.fromtimestamp(due, zone).astimezone(zone)

    @property
    def consistency(self) -> Consistency:
        """`strong`, `weak`, `inconsistent` or `no_plan`: whether all, some or none of the ways are consistent.

        For a prohibition or a permission, those are the ways that it leaves to obligations and intentions.
        """
        from conation.agent.grades import graded

        return graded(self._cycle, self._row)

    def __repr__(self) -> str:
        return f"<NormInstance {self.name}: {self.modality} {self.content} {self.state}>"


@dataclass(frozen=True)
class Remark:
    """Something that `Agent.review` has found in a program."""

    kind: str
    """`warning` or `conflict`."""
    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.text}"


@dataclass(frozen=True)
class Explanation:
    """The journal's entries about something, oldest first. It prints as prose."""

    subject: Term
    entries: tuple[Entry, ...]
    now: str = ""
    """For a norm, its statement; for an action that the gate would refuse now, why."""

    def to_dict(self) -> dict[str, Any]:
        return {"subject": str(self.subject), "entries": [entry.to_dict() for entry in self.entries], "now": self.now}

    def __str__(self) -> str:
        return (
            "\n".join(filter(None, (*map(str, self.entries), self.now)))
            or f"Nothing has been decided about {self.subject}."
        )
