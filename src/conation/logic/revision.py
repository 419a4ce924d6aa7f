"""Adding and removing beliefs, with no events."""

from __future__ import annotations

from collections.abc import Iterator

from conation.logic.beliefs import Beliefs
from conation.logic.rules import Rule
from conation.logic.terms import (
    TRUE,
    Parts,
    Term,
    Terms,
    copied,
    distinct,
    is_ground,
    is_plain,
    literal,
    parts,
    resolve,
    sourced,
    substitute,
)
from conation.logic.unification import Trail, includes, match, undo, unify_all


def store(beliefs: Beliefs, key: str, belief: Parts, last: bool = False) -> Terms | None:
    """Add a belief. Gives the annotations that are new, or None if nothing is."""
    _, args, annots = belief
    if all(map(is_ground, args + annots)):
        return beliefs.add(key, args, annots, last)
    beliefs.set_rules(key, (*beliefs.writable(key).rules, Rule(distinct(literal(*belief)), TRUE)))
    return annots


def retract(beliefs: Beliefs, key: str, pattern: Parts) -> Parts | None:
    """Remove the first belief that unifies and bind the pattern to it. Gives what went."""
    name, args, annots = pattern
    table = beliefs.tables.get(key)
    if table is None:
        return None
    if table.rows.get(args) is annots and all(map(is_plain, args)):
        beliefs.remove(key, args, annots)
        return pattern
    trail: Trail = []
    for row in table.like(args):
        if unify_all(args, row, trail) and any(includes(known := table.rows[row], annots, trail)):
            wanted = tuple(map(resolve, annots))
            gone = tuple([annot for annot in known if any(match(one, annot) is not None for one in wanted)])
            beliefs.remove(key, row, gone)
            return name, row, gone
        undo(trail)
    for rule in table.rules:
        if rule.body == TRUE and match(literal(name, args, annots), rule.stamped_head) is not None:
            beliefs.set_rules(key, [other for other in table.rules if other is not rule])
            return name, copied(args), annots
    return None


def matching(beliefs: Beliefs, pattern: Term) -> Iterator[Parts]:
    """Yield each fact that matches, with the annotations to retract: all, unless the pattern names a source."""
    name, args, annots = parts(pattern)
    table = beliefs.tables.get(f"{name}/{len(args)}")
    facts = [(row, table.rows[row]) for row in table.like(args)] if table else []
    for row, known in facts:
        if (bindings := match(pattern, literal(name, row, known))) is not None:
            named = parts(substitute(pattern, bindings))[2]
            yield name, row, named if annots and named == sourced(named) else known
