"""A BOID theory and its extensions.

>>> theory = Theory.parse("belief ~dry if out. desire dry priority 2. desire out.")
>>> list(theory.extensions())
[{dry}]
>>> list(theory.extensions(wishful=True))
[{dry, out}]
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Self

from conation.language.character import Character, Standing, character_of
from conation.language.program import Program
from conation.language.source import ProgramError
from conation.language.syntax import Fact, only
from conation.logic.terms import bare, complement
from conation.motives.extension import Extension
from conation.motives.grounding import Grounding
from conation.motives.rules import GroundRule
from conation.motives.search import Literals, Rules, Search, after
from conation.state.initial import initial_view


def is_guarded(character: Character, standings: Collection[Standing]) -> bool:
    """Whether every belief rule outranks every motive."""
    weakest = min((standing for standing in standings if standing[0] == "B"), default=None)
    strongest = dict(sorted(standing for standing in standings if standing[0] != "B"))
    return weakest is not None and all(character.outranks(weakest, standing) for standing in strongest.items())


def observed(grounding: Grounding, rules: Iterable[GroundRule]) -> set[int]:
    """The literals that the rules mention, either way round, and that are believed."""
    atoms = sorted({abs(number) for rule in rules for number in rule.head + rule.needs})
    return {n for atom in atoms for n in (atom, -atom) if grounding.view.believes(grounding.term(n))}


def outcomes(
    search: Search, rules: Rules, fixed: Literals, changeable: Literals = frozenset()
) -> Iterator[tuple[Literals, Rules]]:
    """For each extension, what is observed and what fires.

    A changeable belief enters last, below every rule, if nothing contradicts it.
    """
    for fired in search.extensions(rules, fixed):
        reached = after(fixed, fired)
        late = frozenset(number for number in changeable - reached if -number not in reached)
        for more in search.extensions(rules, reached | late) if late else [()]:
            yield fixed | late, fired + more


class Theory:
    """The facts and the `belief`, `obligation`, `intention` and `desire` statements of a program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.character = character_of(program)
        facts = {bare(fact.term): fact for fact in only(Fact, program.statements)}
        for term, fact in reversed(facts.items()):
            if complement(term) in facts:
                raise ProgramError(fact.place, f"{term} contradicts {complement(term)}, which is also observed")

    @classmethod
    def parse(cls, text: str) -> Self:
        """The theory that the text of a program states."""
        return cls(Program(text))

    @cached_property
    def _ground(self) -> tuple[Grounding, Literals]:
        grounding = Grounding(initial_view(self.program))
        grounding.add_all(self.program.motives)
        facts = {
            grounding.number(bare(grounding.view.value(fact.term))) for fact in only(Fact, self.program.statements)
        }
        return grounding, frozenset(facts | observed(grounding, grounding.rules))

    def extensions(self, character: Character | str | None = None, *, wishful: bool = False) -> Iterator[Extension]:
        """Each extension once, computed when it is asked for. `wishful` turns the guard off."""
        character = Character(character) if isinstance(character, str) else character or self.character
        grounding, observations = self._ground
        search = Search(character, not wishful and is_guarded(character, {rule.standing for rule in grounding.rules}))
        rules = tuple(grounding.rules)
        return (Extension(grounding, rules, *outcome) for outcome in outcomes(search, rules, observations))
