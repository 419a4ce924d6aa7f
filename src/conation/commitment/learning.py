"""Learning which trade-offs the user prefers.

An option's appeal is a weighted sum of its traits. The user is taken to choose by a softmax of the appeals, but for
some answers that are slips. The weights get a normal prior, and Laplace's approximation says how sure they are.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

from conation.commitment.decision import Proposal
from conation.commitment.problem import Choice
from conation.logic.terms import Term, literal, parts
from conation.state.questions import Lesson, Question

CONFIDENCE = 0.8
"""How sure it must be of the user's choice to act alone."""
LEAST_ANSWERS = 3
"""How often the user must have answered a sort of question before it is decided alone."""
_SLIPS = 0.1
_SPREAD = 2.0
"""The standard deviation of the prior, for a trait of usual size."""
_PARTICULAR = 0.5
"""The size of a trait that is about one argument of a goal or a way."""


def topic(proposal: Proposal) -> str:
    """The sort of decision; or nothing if it is not to be learnt, since advice has a say in it."""
    choices = [choice for moves in proposal.options for choice in moves]
    if any(choice.confirmed or choice.forbidden_by for choice in choices):
        return ""
    sorts = {_sort(choice) for choice in choices if choice.asks}
    return ", ".join(sorted(sorts | ({"choosing among options"} if proposal.options[1:] else set())))


def _sort(choice: Choice) -> str:
    if choice.kind == "adopt":
        return "trying again after acting" if "acted" in choice.goal.doubt else "repeating a task"
    return "giving up a task" if choice.kind == "drop" else "changing a way that has acted"


def traits(moves: Sequence[Choice]) -> dict[str, float]:
    """What some moves gain, less what they lose. Each name completes "The user likes ..."."""
    found: dict[str, float] = defaultdict(float)

    def count(name: str, size: Any) -> None:
        found[name] += float(size)

    for choice in moves:
        for sign, way in ((1, choice.way), (-1, choice.goal.way)):
            if way is not None:
                names = _named("the goal", choice.term) | (_named("the way", way.name) if way.is_labelled else {})
                figures = {"value": choice.candidate.value * way.quality, "priority": choice.goal.priority}
                figures |= {"risk": 1 - way.chance, **{f"spending {name}": cost for name, cost in way.cost.items()}}
                for name, size in (*names.items(), *figures.items()):
                    count(name, sign * size)
        for name, loss in choice.candidate.loss.items():
            count(f"spending {name}", loss)
        count("losing progress", choice.goal.progress)
        count(_sort(choice), bool(choice.asks))
    return {name: size for name, size in found.items() if size}


def _named(what: str, term: Term) -> dict[str, float]:
    """A term's name, and that with each argument that is a word."""
    name, args, _ = parts(term)
    blanks = ["_"] * len(args)
    shapes = [[*blanks[:at], str(arg), *blanks[at + 1 :]] for at, arg in enumerate(args) if isinstance(arg, str)]
    return {f"{what} {literal(name, ())}": 1, **{f"{what} {name}({','.join(shape)})": _PARTICULAR for shape in shapes}}


class Taste:
    """What some answers show of the user's preferences."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        import numpy as np

        self.topics = Counter(lesson.topic for lesson in lessons)
        gaps = [[_gap(other, lesson.chosen) for other in lesson.rejected] for lesson in lessons]
        sizes: dict[str, list[float]] = {}
        for name, size in (item for rows in gaps for gap in rows for item in gap.items()):
            sizes.setdefault(name, []).append(size)
        self.units = {
            name: 1 if name.startswith("the ") else math.hypot(*v) / len(v) ** 0.5 for name, v in sizes.items()
        }
        tables = [np.array([self._vector(gap) for gap in rows]) for rows in gaps]
        prior = np.eye(len(self.units)) / _SPREAD**2
        self.weights, curvature = np.zeros(len(self.units)), prior
        for _ in range(50 if tables and self.units else 0):
            slope, curvature = -prior @ self.weights, prior.copy()
            for table in tables:
                odds = np.exp(np.clip(table @ self.weights, -50, 50))
                shares = odds / (1 + odds.sum())
                meant = (1 - _SLIPS) * (1 - shares.sum())
                meant /= meant + _SLIPS / (len(table) + 1)
                mean = shares @ table
                slope -= meant * mean
                curvature += meant * ((table.T * shares) @ table - np.outer(mean, mean))
            self.weights = self.weights + (step := np.linalg.solve(curvature, slope))
            if abs(step).max() < 1e-4:
                break
        self.covariance = np.linalg.inv(curvature)

    def _vector(self, gap: Mapping[str, float]) -> list[float]:
        return [gap.get(name, 0) / unit for name, unit in self.units.items()]

    def _prefers(self, first: Mapping[str, float], second: Mapping[str, float]) -> float:
        """The probability that the first has more appeal. A trait never seen adds to the doubt."""
        gap = _gap(first, second)
        vector, unseen = self._vector(gap), sum(size**2 for name, size in gap.items() if name not in self.units)
        doubt = math.sqrt(vector @ self.covariance @ vector + unseen * _SPREAD**2)
        return NormalDist().cdf(float(self.weights @ vector) / doubt) if doubt else 0.5

    def guess(self, question: Question) -> tuple[int, float] | None:
        """The position of the option that the user would choose, and how sure that is, if sure enough."""
        if self.topics[question.topic] < LEAST_ANSWERS:
            return None
        options = question.options
        sure = [1 - sum(self._prefers(b.traits, a.traits) for b in options if b is not a) for a in options]
        return (sure.index(max(sure)), round(max(sure), 6)) if max(sure) >= CONFIDENCE else None

    def likings(self) -> dict[str, float]:
        """For each trait, the probability that the user likes it, the surest first."""
        found = {name: round(self._prefers({name: 1}, {}), 2) for name in self.units}
        return dict(sorted(found.items(), key=lambda item: -abs(item[1] - 0.5)))


def _gap(first: Mapping[str, float], second: Mapping[str, float]) -> dict[str, float]:
    return {name: size for name in {**first, **second} if (size := first.get(name, 0) - second.get(name, 0))}
