"""What the journal says about something."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import takewhile

from conation.actions.bulk import abridged
from conation.goals.lifecycle import waiting_sentence
from conation.logic.terms import SELF, Struct, Term, bare, is_ground
from conation.logic.unification import match
from conation.policy.rules import one_line
from conation.state.goals import GoalRow
from conation.state.journal import Entry
from conation.state.state import State


def entries_about(state: State, pattern: Term) -> tuple[Entry, ...]:
    """Return the entries with a subject that matches a pattern, oldest first."""
    if is_ground(pattern):
        return tuple(state.journal.ever(abridged(pattern)))[::-1]
    return tuple(
        [entry for entry in state.journal.every() if any(match(pattern, one) is not None for one in entry.subjects)]
    )


def is_own(entry: Entry, goal: GoalRow) -> bool:
    """Whether an entry about a goal's text is about this goal. One that names none counts if it is of its time."""
    return entry.goal == goal.id if entry.goal else goal.created <= entry.time <= (goal.ended or math.inf)


def own_entries(state: State, goal: GoalRow) -> Iterator[Entry]:
    """Return those about a goal, newest first."""
    entries = state.journal.ever(abridged(bare(goal.term)))
    since = takewhile(lambda entry: entry.goal == goal.id or entry.time >= goal.created, entries)
    return (entry for entry in since if is_own(entry, goal))


def last_decision(state: State, goal: GoalRow) -> Entry | None:
    """Return the last entry about a goal that is its own; or else the last that is no question or answer."""
    first = None
    for entry in own_entries(state, goal):
        if entry.goal:
            return entry
        first = first or (None if entry.kind in ("asked", "answered") else entry)
    return first


def latest_reason(state: State, goal: GoalRow) -> str:
    """Return the last decision about a goal. One that waits has today's figures, which the journal may not."""
    last = last_decision(state, goal)
    if last and last.kind == "waiting" and goal.state == "candidate" and goal.obstacles:
        return waiting_sentence(state.words, bare(goal.term), goal.waiting)
    return last.text if last else ""


def statement_named(state: State, name: Term) -> tuple[tuple[Entry, ...], str] | None:
    """Return the entries about the norm or the motive of this name, and its statement in words."""
    if norm := state.norms.find(Struct("named", (name,))):
        issuer = "the program or its user" if norm.issuer == SELF else norm.issuer
        return entries_about(state, name), f"In force, from {issuer}: `{one_line(norm.norm)}`"
    if motive := next((motive for motive in state.motives if motive.name == name), None):
        found = {entry.id: entry for about in (name, *motive.head) for entry in entries_about(state, bare(about))}
        return tuple([found[id] for id in sorted(found)]), f"A motive: `{motive.text}`"
    return None
