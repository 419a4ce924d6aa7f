"""An extension, and the trace of how it came about."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conation.language.syntax import Attitude
from conation.logic.terms import Term, Terms
from conation.motives.derivation import Derivation
from conation.motives.grounding import Grounding
from conation.motives.rules import GroundRule, is_applicable, is_contradicted, satisfies
from conation.motives.search import Literals, Rules, after


@dataclass(frozen=True)
class Conflict:
    """A rule that lost, and to what."""

    loser: GroundRule
    wanted: Term
    winners: Rules
    """The rules that stood in its way, the nearest first. With none, it lost to an observation."""
    is_wishful: bool
    """Whether the guard passed it over."""
    type: str
    """The attitudes involved, such as `BOD`: one of the paper's 15 types."""
    rivals: Terms
    """The literals that rule it out, or that it would be at odds with."""

    def __str__(self) -> str:
        return self.told(str)

    def told(self, words: Callable[[Term], str]) -> str:
        rivals = " and ".join(map(words, self.rivals)) or "it"
        if not self.winners:
            return f"it believes {rivals}"
        rule = self.winners[0]
        if not rule.is_belief:
            return f"it conflicts with the {rule.attitude.word} {rivals}"
        if not self.rivals:
            return f"it believes that to be impossible (`{rule.text}`)"
        return f"it believes that this cannot go with {rivals} (`{rule.text}`)"


class Extension:
    """One consistent outcome that the rules can lead to."""

    def __init__(self, grounding: Grounding, rules: Rules, observed: Literals, fired: Rules) -> None:
        self.grounding = grounding
        self.rules = rules
        self.observed = observed
        self.fired = fired
        self.numbers = after(observed, fired)

    @cached_property
    def literals(self) -> frozenset[Term]:
        """All that holds in it."""
        return frozenset(map(self.grounding.term, self.numbers))

    @cached_property
    def added_by(self) -> dict[int, GroundRule]:
        found: dict[int, GroundRule] = {}
        for rule in self.fired:
            for number in rule.head:
                if number not in self.observed:
                    found.setdefault(number, rule)
        return found

    @property
    def goals(self) -> frozenset[Term]:
        """The literals that motives added. What a belief rule added is expected, not wanted."""
        return frozenset(self.grounding.term(n) for n, rule in self.added_by.items() if not rule.is_belief)

    @property
    def trace(self) -> dict[Term, str]:
        """For each literal that is not observed, in order, the rule that added it."""
        return {self.grounding.term(number): rule.text for number, rule in self.added_by.items()}

    @cached_property
    def conflicts(self) -> list[Conflict]:
        """Each rule whose condition holds and whose head does not."""
        found = []
        trial = Derivation([rule for rule in self.rules if rule.is_belief], self.numbers)
        for rule in self.rules:
            if is_contradicted(self.numbers, rule) and satisfies(self.numbers, rule):
                wanted = next(number for number in rule.head if -number in self.numbers)
                found.append(self._conflict(rule, wanted, [-wanted], ()))
            elif is_applicable(self.numbers, rule):
                wanted = next(number for number in rule.head if number not in self.numbers)
                witness = trial.attempt(rule, set(), keep=False) or rule
                grounds = [*(-number for number in witness.head), *witness.needs]
                found.append(self._conflict(rule, wanted, grounds, (witness,) * (witness is not rule)))
        return found

    def _conflict(self, loser: GroundRule, wanted: int, grounds: Iterable[int], witness: Rules) -> Conflict:
        todo = [number for number in grounds if number in self.numbers]
        winners, attitudes = dict.fromkeys(witness), {loser.attitude}
        for number in todo:
            rule = self.added_by.get(number)
            if rule is None:
                attitudes.update([Attitude.BELIEF] * (number == -wanted))
            elif rule not in winners:
                winners[rule] = None
                todo += [needed for needed in rule.needs if needed in self.numbers]
        attitudes.update(rule.attitude for rule in winners)
        kind = "".join(attitude for attitude in Attitude if attitude in attitudes)
        nearest = next(iter(winners), None)
        rivals = [-wanted] if nearest is None or not nearest.is_belief else [*nearest.needs]
        rivals += [-number for number in nearest.head] if nearest and witness else []
        held = tuple([self.grounding.term(number) for number in rivals if number in self.numbers])
        return Conflict(loser, self.grounding.term(wanted), tuple(winners), bool(witness), kind, held)

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        conflicts = [
            {
                "rule": c.loser.text,
                "wanted": str(c.wanted),
                "type": c.type,
                "lost_to": [r.text for r in c.winners],
                "reason": str(c),
            }
            for c in self.conflicts
        ]
        found: dict[str, Any] = {"literals": _sorted(self.literals), "goals": _sorted(self.goals)}
        return found | {"trace": {str(term): rule for term, rule in self.trace.items()}, "conflicts": conflicts}

    def __repr__(self) -> str:
        return "{" + ", ".join(_sorted(self.literals)) + "}"


def _sorted(literals: Iterable[Term]) -> list[str]:
    return sorted(map(str, literals), key=lambda text: text.lstrip("~"))
