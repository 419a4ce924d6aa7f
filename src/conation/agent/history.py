"""The actions that the gate let through, kept for those that the program asks about."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.execution.gate import Check
from conation.foresight.reach import ANY
from conation.language.syntax import name_of
from conation.logic.scope import Scope
from conation.logic.terms import Struct, Term, annotated, copied, literal, parts
from conation.state.deeds import Deed, Done, Objection

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class History(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.done = cycle.state.history
        self.names: set[str] = set()
        cycle.mind.gate.install(self)

    def keep(self, names: Iterable[str]) -> None:
        self.names.update(names)
        self.cycle.mind.gate.changed()

    def tracked(self) -> Iterable[str]:
        return self.names

    def started(self, deed: Deed, breaches: Sequence[Objection]) -> None:
        if deed.kind == "action" and (deed.name in self.names or ANY in self.names):
            self.done.put(Done(self.done.next_id(), replace(deed, term=copied((deed.term,))[0]), self.cycle.now()))

    def succeeded(self, deed: Deed, result: Term | None) -> None:
        """Add the result to the oldest equal deed that has none."""
        name, args, annots = parts(deed.term)
        for row in self.done.group(name) if result is not None and deed.kind == "action" else ():
            if parts(row.deed.term)[1][:-1] == args[:-1] and parts(row.deed.term)[2] == annots and result is not None:
                term = annotated(literal(name, (*args[:-1], result), annots), (Struct("result", (result,)),))
                self.done.update(row.id, deed=replace(deed, term=term))
                return

    def like(self, pattern: Term, scope: Scope) -> list[Done]:
        """The rows that have a pattern's name."""
        if name_of(pattern) == ANY:
            scope.note(self.done.topic)
            return list(self.done)
        return self.done.group(name_of(pattern), scope)
