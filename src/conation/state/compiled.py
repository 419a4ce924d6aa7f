"""What is worked out once for a program, and shared by every agent that runs it."""

from __future__ import annotations

from conation.language.character import character_of
from conation.language.program import Program
from conation.language.survey import history_asked
from conation.language.syntax import Fact, only
from conation.logic.terms import parts, predicate, sourced
from conation.state.initial import initial_view
from conation.state.library import Library


class CompiledProgram:
    """No agent changes it. An agent copies a table of beliefs, or the library, before it first writes to it."""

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
        self.is_linted = False
        """Whether some agent has given the program's warnings."""

    @staticmethod
    def of(program: Program) -> CompiledProgram:
        """Return a program's compiled form, which is made once."""
        cache = vars(program)
        compiled: CompiledProgram = cache.get("compiled") or cache.setdefault("compiled", CompiledProgram(program))
        return compiled
