"""The actions that the gate let through, kept for those that the program asks about."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from conation.execution.gate import Check
from conation.foresight.reach import ANY
from conation.language.syntax import name_of
from conation.logic.scope import Scope
from conation.logic.terms import Term, copied, is_ground, parts
from conation.logic.unification import overlap
from conation.state.deeds import Deed, Done, Objection, marks

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle


class History(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.done = cycle.state.history
        self.names: set[str] = set()
        self._hidden: Done | None = None
        cycle.mind.gate.install(self)

    def keep(self, names: Collection[str]) -> None:
        for name in sorted(set(names) - self.names) if self.cycle.mind.last_intention else ():
            self.cycle.note(
                "warning", f"`.done` and `.total` count `{name}` only from now on; it was not recorded before."
            )
        self.names.update(names)
        self.cycle.mind.gate.changed()

    def tracked(self) -> Iterable[str]:
        return self.names

    def started(self, deed: Deed, breaches: Sequence[Objection]) -> None:
        if deed.kind == "action" and (deed.name in self.names or ANY in self.names):
            deed = deed if is_ground(deed.term) else replace(deed, term=copied((deed.term,))[0])
            self.done.put(Done(self.done.next_id(), deed, self.cycle.now()))

    def succeeded(self, deed: Deed, result: Term | None) -> None:
        """Give the result to the latest equal deed that has none."""
        for row in self.like(deed.term) if result is not None and deed.kind == "action" else ():
            if row.result is None and parts(row.deed.term)[1][:-1] == parts(deed.term)[1][:-1]:
                self.done.update(row.id, result=result)
                return

    def _row_of(self, deed: Deed) -> Done | None:
        return next((row for row in self.like(deed.term) if overlap(row.deed.term, deed.term)), None)

    def strike(self, deed: Deed) -> None:
        """A deed did not happen after all."""
        if row := self._row_of(deed):
            self.done.delete(row.id)

    @contextmanager
    def without(self, deed: Deed) -> Iterator[None]:
        """Hide the latest record of a deed from `like`."""
        self._hidden = self._row_of(deed)
        try:
            yield
        finally:
            self._hidden = None

    def like(self, pattern: Term, scope: Scope | None = None) -> Iterator[Done]:
        """The rows that may match a pattern, the latest first."""
        if name_of(pattern) == ANY:
            key: Term = ANY
        else:
            key = min(marks(pattern, self._results(pattern)), key=self.done.size)
        if scope is not None:
            scope.note(self.done.topic, (0,), (key,))
        rows = self.done.latest(key)
        return rows if self._hidden is None else (row for row in rows if row is not self._hidden)

    def _results(self, pattern: Term) -> int | None:
        """The position of an action's result, which is not known when its row is filed."""
        action = self.cycle.actions.get(name_of(pattern))
        return len(parts(pattern)[1]) - 1 if action and action.returns else None
