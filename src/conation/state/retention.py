"""What the journal keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from conation.logic.terms import Struct, bare
from conation.state.goals import GoalRow
from conation.state.journal import Entry
from conation.state.norms import Instance
from conation.state.questions import Question
from conation.state.table import Table

KEPT = 100_000
"""How many of the latest entries are always kept."""
EVERY = 10_000
"""How many entries are written between trims."""


def trim(
    journal: Table[Entry],
    goals: Table[GoalRow],
    instances: Table[Instance],
    questions: Table[Question],
    rules: Sequence[Table[Any]],
) -> None:
    """Drop the older entries, but for those about an open goal, obligation or question, or a rule that is in force."""
    subjects = {bare(goal.term) for goal in goals if goal.is_open}
    subjects |= {bare(instance.content) for instance in instances.group("obliged")}

    def is_needed(entry: Entry) -> bool:
        if entry.kind == "asked" and entry.to_dict()["question"] in questions.rows:
            return True
        name = Struct("named", entry.subjects)
        if entry.kind in ("enacted", "advised") and any(table.has(name) for table in rules):
            return True
        return not subjects.isdisjoint(entry.subjects)

    for entry in journal:
        if entry.id > journal.last_id - KEPT:
            break
        if not is_needed(entry):
            journal.delete(entry.id)
