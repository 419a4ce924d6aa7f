"""What is worked out once for a program, and shared by every agent that runs it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from conation.language.program import Program
from conation.language.survey import history_asked
from conation.language.syntax import Fact, only
from conation.logic.terms import parts, predicate, sourced
from conation.motives.character import character_of
from conation.state.initial import initial_view
from conation.state.library import Library

if TYPE_CHECKING:
    from conation.motives.regions import Regions


class Blueprint:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.character = character_of(program)
        view = initial_view(program)
        self.tables = view.tables
        self.library = Library(program.plans)
        facts = [fact.term for fact in only(Fact, program.statements)]
        noticed = [parts(view.value(term)) for term in facts if self.library.relevant("+", predicate(term))]
        self.events = [("+", (name, args, sourced(annots)), f"+{name}/{len(args)}") for name, args, annots in noticed]
        """The events that every agent starts with: for its initial beliefs, if a plan is for them."""
        self.recorded = frozenset(history_asked(program.statements))
        self.warned = False

    @cached_property
    def regions(self) -> Regions:
        from conation.motives.regions import Regions

        return Regions(self.program.motives)

    @staticmethod
    def of(program: Program) -> Blueprint:
        cache = vars(program)
        blueprint: Blueprint = cache.get("blueprint") or cache.setdefault("blueprint", Blueprint(program))
        return blueprint
