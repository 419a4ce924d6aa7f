"""What the journal keeps."""

from __future__ import annotations

from conation.logic.terms import Struct, bare
from conation.state.journal import Entry
from conation.state.state import State

KEPT = 100_000
"""How many of the latest entries are always kept."""
EVERY = 10_000
"""How many entries are written between trims."""


def trim(state: State) -> None:
    """Drop the older entries, but for those about an open goal, obligation or question, or a rule that is in force."""
    journal = state.journal
    subjects = {bare(goal.term) for goal in state.goals if goal.is_open}
    subjects |= {bare(instance.content) for instance in state.instances.group("obliged")}

    def is_needed(entry: Entry) -> bool:
        if entry.kind == "asked" and entry.to_dict()["question"] in state.questions.rows:
            return True
        name = Struct("named", entry.subjects)
        if entry.kind in ("enacted", "advised") and (state.norms.has(name) or state.advice.has(name)):
            return True
        return not subjects.isdisjoint(entry.subjects)

    for entry in journal:
        if entry.id > journal.last_id - KEPT:
            break
        if not is_needed(entry):
            journal.delete(entry.id)
