"""What an obligation takes over from one that it replaces, so that an edit neither repeats a duty nor loses one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from conation.language.formulas import alternatives, atoms, remainder
from conation.logic.errors import Failure
from conation.logic.scope import Scope
from conation.logic.terms import (
    TRUE,
    Term,
    Terms,
)
from conation.norms import lifecycle
from conation.state.norms import CALL, Enacted, Instance, NormState, forerunners, likeness, occasion
from conation.state.state import State
from conation.state.table import changed


def inherit(
    state: State, scope: Scope, enacted: Enacted, new: list[dict[str, Term]]
) -> tuple[list[dict[str, Term]], dict[Term, Terms]]:
    """Give an obligation the fulfilled instances that an earlier one had for the same occasion.

    Return the occasions without the calls from before it, which begin a duty only in the place of an earlier one; and
    for those that are not fulfilled, the literals of their formula that have been done.
    """
    heirs, kept, seen, partly = [], [], set[int](), dict[Term, Terms]()
    for named in new:
        content = _demanded(scope, enacted, named) if state.instances.last("superseded") else None
        earlier = [] if content is None else _forerunners(state, enacted, content, named)
        seen.update(one.id for one in earlier)
        if content is not None and earlier:
            partly[occasion(enacted.id, named)] = done = _done(content, earlier)
            was_met = all(one.state is NormState.FULFILLED for one in earlier)
            is_plain = all(len(atoms(one)) == 1 for one in (content, earlier[0].content))
            if was_met and (is_plain or earlier[0].content == content or remainder(content, done.__contains__) is TRUE):
                heirs.append((changed(earlier[0], **{} if is_plain else {"content": content, "met": done}), named))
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
    return kept, partly


def _demanded(scope: Scope, enacted: Enacted, named: dict[str, Term]) -> Term | None:
    try:
        return lifecycle.demanded(enacted.norm, named, scope)
    except Failure:
        return None


def _done(content: Term, earlier: list[Instance]) -> Terms:
    """The literals of a formula that every earlier instance which had them has seen done, and some has."""

    def is_done(one: Term) -> bool:
        having = [old for old in earlier if likeness(one) in map(likeness, atoms(old.content))]
        return bool(having) and all(likeness(one) in map(likeness, _met(old)) for old in having)

    return tuple(filter(is_done, atoms(content)))


def _met(duty: Instance) -> Terms:
    is_whole = duty.state is NormState.FULFILLED and len(alternatives(duty.content)) == 1
    return atoms(duty.content) if is_whole else duty.met


def _forerunners(state: State, enacted: Enacted, content: Term, named: dict[str, Term]) -> list[Instance]:
    """The withdrawn obligations that shared a literal with this content, or for the same call, had the same name."""
    found = {one.id: one for key in forerunners(content, named) for one in list(state.instances.ever(key))[::-1]}
    earlier, own = [one for one in found.values() if one.enacted < enacted.id], set(map(likeness, atoms(content)))
    alike = _for_occasion(named, [one for one in earlier if not own.isdisjoint(map(likeness, atoms(one.content)))])
    return alike or [one for one in earlier if CALL in named and one.name == enacted.norm.name]


def _for_occasion(named: Mapping[str, Term], earlier: list[Instance]) -> list[Instance]:
    """Those with the same values, whatever their variables are called; or else those that differ in no variable."""
    same = [one for one in earlier if set(one.bindings.values()) == set(named.values())]
    return same or [
        one for one in earlier if all(named.get(key, value) == value for key, value in one.bindings.items())
    ]
