"""The program that a fleet's store holds, and whether this process may run it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from conation.language.program import Program
from conation.language.source import ProgramError
from conation.language.survey import deeds
from conation.language.syntax import name_of
from conation.persistence.format import StoreError
from conation.persistence.shared import Database

_FOR_SOCIETIES = (".all_names", ".broadcast", ".create_agent", ".df_", ".kill_agent", ".stopMAS")


class Outdated(StoreError):
    """This process has another program than its fleet."""


def stored(program: Program) -> list[Any]:
    """Return a program as data, or raise an error if a fleet cannot run it."""
    for plan in program.plans:
        for call in (name_of(deed) for deed in deeds(plan) if name_of(deed).startswith(_FOR_SOCIETIES)):
            raise ProgramError(plan.place.at(call), f"`{call}` does not work in a fleet")
    return [program.source.text, program.source.name, program.included]


def is_same(program: Program, data: list[Any]) -> bool:
    """Where its files are does not count."""
    return (program.source.text, list(program.included.values())) == (data[0], list(data[2].values()))


class Programs:
    """A process that was given no program follows the store's."""

    def __init__(self, database: Database, given: Program | None, check: Callable[[Program], object]) -> None:
        """`check` raises an error for a program that does not fit this process's actions."""
        self.database, self.given, self._check = database, given, check
        database.found(given and stored(given))
        self.present = self._read()
        """Its number, and the program."""

    def _read(self) -> tuple[int, Program]:
        number, data = self.database.program()
        if self.given is not None and not is_same(self.given, data):
            hint = "start this process with that one, or change it with `replace_program`"
            raise Outdated(f"{self.database.name} holds another program than this process has; {hint}")
        if self.given is not None:
            return number, self.given
        self._check(program := Program(*data))
        return number, program

    def follow(self, number: int) -> None:
        """Take note that the store's program has this number, or raise an error if that is not the given one."""
        if number != self.present[0]:
            self.present = self._read()

    def replace(self, program: Program) -> None:
        if not is_same(program, self.database.program()[1]):
            self.database.replace_program(stored(program))
        self.given = self.given and program
        self.present = self._read()
