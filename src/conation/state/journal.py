"""The journal: each decision with its reason, written down when it is made."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from conation.logic.terms import Term, Terms
from conation.state.table import Row


@dataclass(frozen=True)
class Entry(Row):
    """One decision or event. It prints as a sentence."""

    time: float
    kind: str
    text: str
    subjects: Terms = ()
    """The goals, deeds and names of norms that it is about."""
    details: Mapping[str, Any] = field(default_factory=dict)

    def groups(self) -> Iterable[Term]:
        return dict.fromkeys(self.subjects)

    def to_dict(self) -> dict[str, Any]:
        time = datetime.fromtimestamp(self.time, UTC).isoformat()
        subjects = [str(subject) for subject in self.subjects]
        return {"time": time, "kind": self.kind, "text": self.text, "subjects": subjects, **self.details}

    def __str__(self) -> str:
        return self.text
