"""The occasions on which a norm's instances begin, and where a change can have brought a new one.

The first `.done` or `.succeeded` of a norm's conditions is *pinned*: it also gives the call's id. So a new call is
looked at alone, however many came before it, and it can be an occasion of its own.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Protocol, cast

from conation.language.survey import CALL_OF, is_question
from conation.language.syntax import name_of
from conation.language.triggers import Changes, Triggers
from conation.logic.scope import Read
from conation.logic.terms import Atom, Struct, Term, Var, conjunction, is_a, operands, parts
from conation.state import history
from conation.state.calls import ANY_CALL, EACH_CALL
from conation.state.state import State

OLD = 0
"""In the place of an id: for a call of store format 1, and for a branch that has no call."""


class Watched(Protocol):
    """A norm's conditions, as `lifecycle` sorts them."""

    call: Var
    pinned: list[Term]

    @property
    def triggers(self) -> Triggers: ...


def pinned(condition: Term, call: Var, *, awaits_end: bool) -> tuple[Term, list[Term]]:
    """Return a condition with the first question of each branch pinned, and the patterns of those questions."""
    if is_a(condition, "|", 2):
        branches = [pinned(branch, call, awaits_end=awaits_end) for branch in operands(condition, "|")]
        if patterns := [pattern for _, found in branches for pattern in found]:
            filled = [one if found else conjunction(Struct("=", (call, OLD)), one) for one, found in branches]
            return reduce(lambda a, b: Struct("|", (a, b)), filled), patterns
    elif is_a(condition, "&", 2):
        conjuncts = operands(condition, "&")
        for at, conjunct in enumerate(conjuncts):
            conjuncts[at], patterns = pinned(conjunct, call, awaits_end=awaits_end)
            if patterns:
                return conjunction(*conjuncts), patterns
    elif is_question(condition):
        name, args, _ = parts(condition)
        question = "ended" if awaits_end and name == ".succeeded" else name
        return Struct(CALL_OF, (Atom(question), call, *args)), [args[0]]
    return condition, []


def seeds(state: State, rules: Watched, changes: Changes, is_direct: bool) -> list[dict[Var, Term]] | None:
    """Return bindings that every new occasion extends, or None if one may be anywhere."""
    found: list[dict[Var, Term]] = []
    for topic, row in changes:
        if topic == state.calls.topic and row[1] == EACH_CALL:
            found.append({rules.call: row[3]})
        elif not is_direct:
            return None
        elif topic != state.calls.topic:
            found += rules.triggers.seeds([(topic, row)])
        elif (call := state.calls.get(cast(int, row[3]))) is None:
            return None
        else:
            for pattern in rules.triggers.asked:
                if history.is_named(state, name_of(pattern), call.deed.name):
                    found += rules.triggers.seed(pattern, pattern, call.seen_by(pattern))
    return list({tuple(seed.items()): seed for seed in found}.values())


def subscriptions(state: State, rules: Watched, reads: Iterable[Read], is_direct: bool) -> list[Read]:
    """Return what a norm must hear of, given what it has read. Since seeds read little, that is whole predicates."""
    if is_direct:
        found: list[Read] = [(key, (), ()) for key in rules.triggers.literals]
        found += [read for pattern in rules.triggers.asked for read in history.reads(state, name_of(pattern))]
    elif rules.pinned:
        found = [_widened(state, read) for read in reads if read[:2] != (state.calls.topic, (1, 3))]
    else:
        return list(reads)
    found += [read for pattern in rules.pinned for read in history.reads(state, name_of(pattern), EACH_CALL)]
    return list(dict.fromkeys(found))


def _widened(state: State, read: Read) -> Read:
    topic, positions, values = read
    if topic == state.calls.topic and len(positions) == 3:
        return topic, (0, 1), (values[0], ANY_CALL)
    return (topic, (), ()) if "/" in topic else read
