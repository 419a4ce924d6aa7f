"""A parsed and checked program, which any number of agents can run.

>>> program = Program("resource funds = 10. task buy(milk).")
>>> program.tasks[0].goal
buy(milk)
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from typing import Self, cast

from conation.language.checks import check
from conation.language.directives import expanded
from conation.language.parser import filled_in
from conation.language.source import ProgramError, Source
from conation.language.survey import history_asked
from conation.language.syntax import (
    ANY_ACTION,
    ActionGroup,
    Advice,
    Authority,
    Autonomy,
    CharacterLine,
    Derivation,
    InitialGoal,
    Initiative,
    Inputs,
    Keep,
    Motive,
    N,
    Node,
    Norm,
    Plan,
    Resource,
    Saying,
    Strategy,
    Task,
    Worse,
    name_of,
    only,
    parts_of,
)
from conation.logic.builtins import is_internal
from conation.logic.errors import ConationError
from conation.logic.terms import Struct, Term

_KEEPS: dict[str, Term | None] = {"calls": Struct("days", (90,)), "history": None}


class Program:
    """The statements of an `.asl` text. A mistake in it raises a `ConationError` that names the place.

    Its rules are searched for traps when an agent takes them on. One that `is_checked` has been loaded before, and
    can be read without the Python that it calls.
    """

    def __init__(
        self,
        text: str | Source,
        name: str = "<program>",
        included: Mapping[str, str] | None = None,
        *,
        is_checked: bool = False,
    ) -> None:
        self.source = text if isinstance(text, Source) else Source.of(text, name)
        self.included = dict(included or {})
        """The text of each file that it includes. One that is given is not read again."""
        self.statements = nodes = expanded(self.source, self.included)
        self.goals = only(InitialGoal, nodes)
        self.plans = only(Plan, nodes)
        self.character = next(iter(only(CharacterLine, nodes)), None)
        self.motives = only(Motive, nodes)
        self.authorities = tuple([name for line in only(Authority, nodes) for name in line.names])
        self.norms = only(Norm, nodes)
        self.worse = only(Worse, nodes)
        self.resources = {resource.name: resource for resource in only(Resource, nodes)}
        self.tasks = only(Task, nodes)
        self.initiatives = only(Initiative, nodes)
        self.advice = only(Advice, nodes)
        self.rulings = parts_of((*self.norms, *self.advice))
        """Each norm about a formula is there as its parts."""
        self.inputs = only(Inputs, nodes)
        self.strategies = only(Strategy, nodes)
        self.autonomy = next((line.level for line in only(Autonomy, nodes)), "consult")
        self.keeps = _KEEPS | {line.what: line.span for line in only(Keep, nodes)}
        """For how long its `calls` and its `history` are kept."""
        self.sayings: dict[str, list[Saying]] = {}
        """By the name of what they are about."""
        for saying in only(Saying, nodes):
            self.sayings.setdefault(name_of(saying.pattern), []).append(saying)
        self.groups = _groups(only(ActionGroup, nodes))
        """The actions of each group."""
        if not is_checked:
            check(nodes, self.resources)

    def actions_named(self, name: str) -> tuple[str, ...]:
        """Return the members of a group, or else the name alone."""
        return self.groups.get(name, (name,))

    def groups_of(self, action: str) -> list[str]:
        """Return the names of the groups that an action is in."""
        found = [group for group, members in self.groups.items() if action in members]
        return found if is_internal(action) else [*found, ANY_ACTION]

    @cached_property
    def positions(self) -> dict[Node, int]:
        """Where each statement stands among them."""
        found = {node: number for number, node in enumerate(self.statements)}
        return found | {part: found[norm] for norm in self.norms for part in norm.parts}

    @property
    def reads_history(self) -> bool:
        """Whether a norm or a piece of advice asks about past actions, as `.done` and `.total` do."""
        return any(history_asked([*self.rulings, *only(Derivation, self.statements)]))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a program from a UTF-8 file."""
        return cls(Source.read(path))

    def read(
        self, kind: type[N] | tuple[type[N], ...], text: str, values: Mapping[str, object] | None = None
    ) -> tuple[N, ...]:
        """Statements of some kinds that arrive while the program runs. The last full stop may be left out.

        The values take the place of the variables of those names.
        """
        what = (kind[0] if isinstance(kind, tuple) else kind).__name__.lower()
        if not isinstance(text, str):
            raise ConationError(f"expected the text of a {what} statement, not {text!r}")
        source = Source.of(text if text.rstrip().endswith(".") else text + "\n.", f"<{what}>")
        nodes = expanded(filled_in(source, values) if values else source, None)
        for node in nodes:
            if not isinstance(node, kind):
                raise ProgramError(node.place, f"expected only {what} statements here")
        check(nodes, self.resources)
        return cast(tuple[N, ...], tuple(nodes))


def _groups(statements: tuple[ActionGroup, ...]) -> dict[str, tuple[str, ...]]:
    """A group may take in those above it."""
    groups: dict[str, tuple[str, ...]] = {}
    for group in statements:
        if later := [other.name for other in statements if other.name in group.members and other.name not in groups]:
            raise ProgramError(group.place, f"`{later[0]}` is a group, so it must be given above any that has it")
        groups[group.name] = tuple({name: None for member in group.members for name in groups.get(member, (member,))})
    return groups
