"""What an obligation takes over from one that it replaces, so that an edit neither repeats a duty nor loses one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import (
    Term,
)
from conation.norms import lifecycle
from conation.state.norms import CALL, Enacted, Instance, NormState, forerunners, likeness
from conation.state.state import State
from conation.state.table import changed


def inherit(state: State, scope: Scope, enacted: Enacted, new: list[dict[str, Term]]) -> list[dict[str, Term]]:
    """Give an obligation the fulfilled instances that an earlier one had for the same content and occasion.

    Return the occasions without the calls from before it, which begin a duty only in the place of an earlier one.
    """
    heirs, kept, seen = [], [], set[int]()
    for named in new:
        earlier = _forerunners(state, scope, enacted, named) if state.instances.has("superseded") else []
        seen.update(one.id for one in earlier)
        if earlier and all(one.state is NormState.FULFILLED for one in earlier):
            heirs.append((earlier[0], named))
        if CALL in named:
            is_since = state.calls[cast(int, named[CALL])].last_norm >= enacted.id
        else:
            is_since = not lifecycle.conditions(enacted.norm).needs_call
        if earlier or is_since:
            kept.append(named)
    for id in sorted(seen):
        state.instances.update(id, superseded=None)
        state.dependencies.forget(("superseded", id))
    for old, named in heirs:
        id = state.instances.next_id() if state.instances[old.id].standing else old.id
        own = {"enacted": enacted.id, "name": enacted.norm.name, "bindings": named}
        state.instances.put(changed(old, id=id, standing=True, superseded=None, **own))
        state.dependencies.invalidate(("instance", id))
    return kept


def _forerunners(state: State, scope: Scope, enacted: Enacted, named: dict[str, Term]) -> list[Instance]:
    """The withdrawn obligations that had the same content, or for the same call, the same name."""
    try:
        content = lifecycle.demanded(enacted.norm, named, scope)
    except Failure:
        return []
    earlier = [one for one in state.instances.group(forerunners(content, named)) if one.enacted < enacted.id]
    alike = _for_occasion(named, [one for one in earlier if likeness(one.content) == likeness(content)])
    return alike or [one for one in earlier if CALL in named and one.name == enacted.norm.name]


def _for_occasion(named: Mapping[str, Term], earlier: list[Instance]) -> list[Instance]:
    """Those with the same values, whatever their variables are called; or else those that differ in no variable."""
    same = [one for one in earlier if set(one.bindings.values()) == set(named.values())]
    return same or [
        one for one in earlier if all(named.get(key, value) == value for key, value in one.bindings.items())
    ]
