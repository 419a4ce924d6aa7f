"""Recognising norms from what others do, and from the sanctions that follow.

A hypothesis is a deed that is done, or left undone, under up to two conditions. It is scored by how much likelier it
makes the sanctions that no other hypothesis explains, less the cost of naming it among all that might have been
named. So a chance pattern, and a condition that adds nothing, do not pay for themselves. A set of episodes is an int.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal, NamedTuple

from conation.logic.spelling import spell
from conation.logic.terms import Terms, literal, parts
from conation.state.norms import Episode

_DOUBT = math.log(1000)
"""Beyond its name, what a hypothesis must pay: random sanctions give one about once in a thousand."""
_MOST_FEATURES = 60
_MOST_THRESHOLDS = 20
_MOST_NORMS = 20
_LEAST_SEEN = 5


@dataclass(frozen=True)
class Proposal:
    """A norm that the agent thinks is in force, with its evidence. It binds only once it is accepted."""

    modality: Literal["forbidden", "obliged"]
    content: str
    conditions: tuple[str, ...]
    breaches: int
    """How many episodes break it, and no other proposal."""
    sanctioned: int
    """How many of those had a sanction."""
    usual: float
    """The share of sanctions among the episodes that break no proposal."""

    @property
    def _statement(self) -> str:
        return f"{self.modality} {self.content}" + f" when {' & '.join(self.conditions)}" * bool(self.conditions)

    @property
    def name(self) -> str:
        return "seen_" + blake2b(self._statement.encode(errors="replace"), digest_size=3).hexdigest()

    @property
    def text(self) -> str:
        """As a `norm` statement."""
        return f"norm {self.name}: {self._statement}."

    def __str__(self) -> str:
        evidence = f"{self.sanctioned} of {self.breaches} breaches were sanctioned, against {self.usual:.0%} otherwise"
        return f"{self._statement} ({evidence})"


class _Feature(NamedTuple):
    pattern: str
    test: str
    """A comparison of the pattern's variable, if it has one."""
    episodes: int


class _Hypothesis(NamedTuple):
    modality: Literal["forbidden", "obliged"]
    deed: _Feature
    conditions: tuple[_Feature, ...]
    breaches: int


def proposals(episodes: Sequence[Episode]) -> list[Proposal]:
    """Add the best hypothesis while one pays, and after each, choose the earlier ones again given the others."""
    search, found = _Search(episodes), list[_Hypothesis]()
    for _ in range(_MOST_NORMS):
        if (new := search.best(found)) is None:
            break
        earlier, found = found, [*found, new]
        for old in [*earlier, new] if earlier else ():
            found = [other for other in found if other is not old]
            found += filter(None, [search.best(found)])
    rest = search.unexplained(found)
    usual = (rest & search.sanctioned).bit_count() / max(rest.bit_count(), 1)
    return [_proposal(one, search, found, usual) for one in sorted(found)]


def _proposal(one: _Hypothesis, search: _Search, found: Sequence[_Hypothesis], usual: float) -> Proposal:
    own = one.breaches & search.unexplained([other for other in found if other is not one])
    conditions = [one.deed.test, *(text for feature in one.conditions for text in (feature.pattern, feature.test))]
    sanctioned = (own & search.sanctioned).bit_count()
    return Proposal(one.modality, one.deed.pattern, tuple(filter(None, conditions)), own.bit_count(), sanctioned, usual)


class _Search:
    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.every = (1 << len(episodes)) - 1
        self.sanctioned = sum(episode.is_sanctioned << at for at, episode in enumerate(episodes))
        deeds = _features([episode.deeds for episode in episodes], "N")
        self.starts = [_Hypothesis("forbidden", deed, (), deed.episodes) for deed in deeds]
        self.starts += [
            _Hypothesis("obliged", deed, (), self.every & ~deed.episodes) for deed in deeds if not deed.test
        ]
        facts = _features([episode.circumstances for episode in episodes], "X")
        self.conditions = facts + [
            _Feature(f"not {f.pattern}", "", self.every & ~f.episodes) for f in facts if not f.test
        ]

    def unexplained(self, found: Sequence[_Hypothesis]) -> int:
        rest = self.every
        for hypothesis in found:
            rest &= ~hypothesis.breaches
        return rest

    def best(self, others: Sequence[_Hypothesis]) -> _Hypothesis | None:
        """Of equally good ones, the first. A branch is left once even a perfect narrowing could not win."""
        rest = self.unexplained(others)
        count, sanctioned = rest.bit_count(), rest & self.sanctioned
        hits, best, most = sanctioned.bit_count(), None, _DOUBT
        plain, price = _fit(hits, count), math.log(len(self.conditions) + 1) + 1
        level, cost = [(start, 0) for start in self.starts], math.log(len(self.starts) + 1)
        for depth in range(3):
            promising = []
            for one, first in level:
                inside, caught = (one.breaches & rest).bit_count(), (one.breaches & sanctioned).bit_count()
                gain = _fit(caught, inside) + _fit(hits - caught, count - inside) - plain - cost
                if gain > most and caught * count > hits * inside:
                    best, most = one, gain
                promising.append((_fit(hits - caught, count - caught) - plain - cost - price, one, first))
            cost += price
            level = [
                more
                for hope, one, first in promising
                if hope > most and depth < 2
                for more in self._narrowed(one, first)
            ]
        return best

    def _narrowed(self, one: _Hypothesis, first: int) -> Iterator[tuple[_Hypothesis, int]]:
        for at, condition in enumerate(self.conditions[first:], first):
            breaches = one.breaches & condition.episodes
            yield _Hypothesis(one.modality, one.deed, (*one.conditions, condition), breaches), at + 1


def _fit(hits: int, count: int) -> float:
    """The log-likelihood of so many sanctions, at the rate that fits them best."""
    return hits * math.log(hits / count) + (count - hits) * math.log(1 - hits / count) if 0 < hits < count else 0


def _features(seen: Sequence[Terms], variable: str) -> list[_Feature]:
    """The commonest patterns: a name, that with one argument that is no number, or with a bound on one that is."""
    plain: dict[str, int] = {}
    numbers: dict[tuple[str, int, int], dict[float, int]] = {}
    for at, terms in enumerate(seen):
        for name, args, _ in map(parts, terms):
            words = [(place, spell(arg)) for place, arg in enumerate(args) if not isinstance(arg, (int, float))]
            for pattern in (_pattern(name, len(args), *word) for word in [(-1, ""), *words]):
                plain[pattern] = plain.get(pattern, 0) | 1 << at
            for place, arg in enumerate(args):
                if isinstance(arg, (int, float)):
                    values = numbers.setdefault((name, len(args), place), {})
                    values[arg] = values.get(arg, 0) | 1 << at
    common = sorted(plain, key=lambda pattern: -plain[pattern].bit_count())[:_MOST_FEATURES]
    found = [_Feature(pattern, "", plain[pattern]) for pattern in common]
    for number, (shape, values) in enumerate(list(numbers.items())[: _MOST_FEATURES // 10], 1):
        found += _bounds(_pattern(*shape, named := f"{variable}{number}"), named, values)
    return [feature for feature in found if feature.episodes.bit_count() >= _LEAST_SEEN]


def _pattern(name: str, arity: int, place: int, argument: str) -> str:
    head = spell(literal(name, ()))
    return f"{head}({', '.join(argument if at == place else '_' for at in range(arity))})" if arity else head


def _bounds(pattern: str, variable: str, values: dict[float, int]) -> Iterator[_Feature]:
    ordered = sorted(values)
    for relation, side in ((">", ordered[::-1]), ("<", ordered)):
        episodes, step = 0, math.ceil(len(side) / _MOST_THRESHOLDS)
        for at, value in enumerate(side):
            if at and at % step == 0:
                yield _Feature(pattern, f"{variable} {relation} {spell(value)}", episodes)
            episodes |= values[value]
