"""All that an agent knows and is committed to. A table is made when it is first used."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from conation.logic import beliefs
from conation.state.deeds import Done, Episode
from conation.state.goals import GoalRow, Restraint
from conation.state.journal import Entry
from conation.state.ledger import Ledger
from conation.state.library import Library
from conation.state.log import Log
from conation.state.norms import Enacted, Given, Instance
from conation.state.questions import Lesson, Question
from conation.state.table import Table
from conation.state.timers import Timers


class State:
    def __init__(self, facts: Mapping[str, beliefs.Table], library: Library) -> None:
        self.log = Log()
        self.beliefs = beliefs.Beliefs(self.log, facts)
        self.library = library
        self.is_timed = False
        """Whether it has ever had a timer."""

    def has(self, table: str) -> bool:
        """Whether a table has been used."""
        return table in vars(self)

    def own_library(self) -> Library:
        """The library, no longer shared, so that it can be changed."""
        if self.library.log is None:
            self.library = Library(self.library.plans(), self.log)
        return self.library

    @cached_property
    def goals(self) -> Table[GoalRow]:
        return Table(self.log, "#goals")

    @cached_property
    def restraints(self) -> Table[Restraint]:
        return Table(self.log, "#restraints")

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.log)

    @cached_property
    def norms(self) -> Table[Enacted]:
        return Table(self.log, "#norms")

    @cached_property
    def instances(self) -> Table[Instance]:
        return Table(self.log, "#instances")

    @cached_property
    def advice(self) -> Table[Given]:
        return Table(self.log, "#advice")

    @cached_property
    def history(self) -> Table[Done]:
        return Table(self.log, "#history")

    @cached_property
    def questions(self) -> Table[Question]:
        return Table(self.log, "#questions")

    @cached_property
    def episodes(self) -> Table[Episode]:
        return Table(self.log, "#episodes")

    @cached_property
    def lessons(self) -> Table[Lesson]:
        return Table(self.log, "#lessons")

    @cached_property
    def timers(self) -> Timers:
        self.is_timed = True
        return Timers(self.log)

    @cached_property
    def journal(self) -> Table[Entry]:
        return Table(self.log, "#journal")

    def tables(self) -> dict[str, Table[Any]]:
        """Every table of rows, by topic."""
        ledger = self.ledger
        tables: list[Table[Any]] = [
            self.goals,
            ledger.stocks,
            ledger.reservations,
            ledger.bookings,
            self.lessons,
            self.episodes,
            self.norms,
            self.instances,
        ]
        tables += [self.restraints, self.advice, self.history, self.questions, self.timers, self.journal]
        return {table.topic: table for table in tables}
