"""The motives of a running agent: which goals they raise, given its beliefs, duties and commitments."""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field
from itertools import islice

from conation.language.syntax import Attitude, Motive
from conation.logic.groups import components
from conation.logic.scope import View
from conation.logic.terms import Struct, Term, Terms, bare, is_ground, substitute
from conation.motives.character import Character
from conation.motives.extension import Extension
from conation.motives.grounding import Grounding
from conation.motives.rules import ALWAYS, GroundRule, satisfies
from conation.motives.search import Rules, Search, TooHard
from conation.motives.theory import extensions, is_guarded, observed
from conation.state.goals import GoalRow

MAX_EXTENSIONS = 16
"""How many extensions of one part of the theory are weighed."""


@dataclass(frozen=True)
class Wish:
    """A literal that a motive added to an extension."""

    term: Term
    rule: GroundRule
    grounds: Terms
    """The literals of that motive's `if`."""
    raised_by: tuple[tuple[Term, Term], ...]
    """Each statement's instance that wants it, and that instance's `when`."""


@dataclass
class Outlook:
    """One extension of one part of the theory, as deliberation needs it."""

    extension: Extension
    wishes: dict[Term, Wish] = field(default_factory=dict)
    displaced: dict[int, str] = field(default_factory=dict)
    """The adopted goals that have no place in it, and why."""


class Wishes:
    """Kept obligations enter the theory as O rules. Adopted goals enter as I rules, and keep their attitude."""

    def __init__(
        self,
        motives: Sequence[Motive],
        character: Character,
        view: View,
        changeable: Container[Term],
        obliged: dict[Term, str],
        adopted: Sequence[GoalRow],
    ) -> None:
        self.character = character
        self.grounding = grounding = Grounding(view)
        for goal in adopted:
            for attitude in dict.fromkeys((Attitude.INTENTION, goal.attitude)):
                text = f"the adopted goal {bare(goal.term)}"
                grounding.add(attitude, goal.priority, (bare(goal.term),), ALWAYS, text, tag=goal.id)
        for content, name in obliged.items():
            grounding.add(Attitude.OBLIGATION, 0, (content,), ALWAYS, f"norm {name}: obliged {content}")
        grounding.add_all(motives)
        believed = [number for number in observed(grounding) if is_ground(grounding.term(number))]
        self.late = {number for number in believed if grounding.term(number) in changeable}
        self.fixed = set(believed) - self.late
        self.guarded = is_guarded(character, grounding.rules)
        self._outlooks: dict[Rules, list[Outlook]] = {}

    def parts(self, aside: Collection[Term]) -> list[list[Outlook]]:
        """The extensions of each part that shares no undecided atom with another, without the motives set aside."""
        banned = {self.grounding.number(term) for term in aside if self.grounding.mentions(term)}
        rules = [rule for rule in self.grounding.rules if rule.is_belief or banned.isdisjoint(rule.head)]
        parts = components(rules, lambda rule: [abs(n) for n in rule.head + rule.needs if not self.fixed & {n, -n}])
        return [self._of(tuple(part)) for part in parts]

    def _of(self, rules: Rules) -> list[Outlook]:
        if rules not in self._outlooks:
            mentioned = {sign * number for rule in rules for number in rule.head + rule.needs for sign in (1, -1)}
            fixed, late = frozenset(mentioned & self.fixed), frozenset(mentioned & self.late)
            found = extensions(Search(self.character, self.guarded), self.grounding, rules, fixed, late)
            self._outlooks[rules] = outlooks = []
            try:
                for extension in islice(found, MAX_EXTENSIONS):
                    outlooks.append(self._outlook(extension))
            except TooHard:
                pass
        return self._outlooks[rules]

    def _outlook(self, extension: Extension) -> Outlook:
        outlook, term = Outlook(extension), self.grounding.term
        behind: dict[int, list[tuple[Term, Term]]] = {}
        for rule in extension.rules:
            if rule.motive and not rule.is_belief and satisfies(extension.numbers, rule):
                bindings = rule.bindings or {}
                instance = Struct("motive", (rule.motive.place.offset, *bindings.values()))
                for number in rule.head:
                    behind.setdefault(number, []).append((instance, substitute(rule.motive.when, bindings)))
        for number, rule in extension.added_by.items():
            if not rule.is_belief:
                outlook.wishes[term(number)] = Wish(
                    term(number), rule, tuple(map(term, rule.needs)), tuple(behind.get(number, ()))
                )
        for conflict in extension.conflicts:
            is_impossible = all(rule.is_belief for rule in conflict.winners)
            if conflict.loser.tag is not None and not (is_impossible and self.character.style == "blind"):
                outlook.displaced[conflict.loser.tag] = str(conflict)
        return outlook
