"""What a prohibition of two things together counts as holding, besides its agent's beliefs and calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from conation.actions.action import Action
from conation.logic.terms import Term, literal, parts, substitute
from conation.state.calls import Call
from conation.state.state import State


def effects_of_calls(state: State, actions: set[str]) -> Iterator[Term]:
    """Yield the declared effects of the calls of some actions that may have happened."""
    for name in sorted(actions):
        calls, action = state.calls, state.actions[name]
        if calls.archived and action not in calls.indexes:
            calls.indexes[action] = list(dict.fromkeys(_effects(action, calls.archived_under(("action", name)))))
        yield from calls.indexes.get(action, ())
        yield from _effects(action, [call for call in calls if call.counts and call.deed.name == name])


def _effects(action: Action, calls: Iterable[Call]) -> Iterator[Term]:
    for call in calls:
        args = parts(call.counted.term)[1]
        for effect, positions in action.effects:
            yield substitute(effect, {var: args[at] for var, at in positions.items() if at < len(args)})


def facts(state: State, names: set[str]) -> Iterator[Term]:
    """Yield the facts of some names, which a created agent's maker does not have."""
    for key, table in state.beliefs.tables.items():
        if (name := key.rpartition("/")[0]) in names:
            yield from (literal(name, row) for row in table.rows)
