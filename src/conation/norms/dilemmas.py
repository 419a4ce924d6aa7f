"""Dilemmas: norms and goals that cannot all be honoured, and which of them gives way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from conation.actions.wording import EXACT, Wording
from conation.language.syntax import Attitude
from conation.logic.scope import Scope
from conation.logic.terms import Struct, Term, Terms, complement
from conation.norms.binding import Binding
from conation.norms.worse import WorseOrder
from conation.state.goals import Way


@dataclass(frozen=True, eq=False)
class Member:
    """A goal, with the obligations behind it if there are any; or a breakable prohibition."""

    content: Term
    goal: int | None
    norms: tuple[Binding, ...]
    attitudes: frozenset[Attitude]
    words: Wording = EXACT

    @property
    def key(self) -> Term:
        return Struct("norm", (self.norms[0].instance.id,)) if self.norms else Struct("goal", (self.goal or 0,))

    @property
    def rank(self) -> int:
        return min(binding.enacted.rank for binding in self.norms)

    def __str__(self) -> str:
        if not self.norms:
            return self.words.named("the goal", self.content)
        return f"{self.norm} ({self.norms[0].instance.modality} {self.words(self.content)})"

    @property
    def norm(self) -> str:
        """Its first norm, in words."""
        return self.words.named("norm", self.norms[0].instance.name)


Feasible: TypeAlias = Callable[[Sequence[Member]], Mapping[int, Way] | None]
"""Commitment's test: a way for each goal among the members that honours them all, if there is one."""


@dataclass(frozen=True, eq=False)
class Option:
    """A maximal subset of a dilemma that can be honoured: all of it but one member."""

    given_up: Member
    consequences: Terms

    def __str__(self) -> str:
        return f"{'breaking' if self.given_up.norms else 'giving up'} {self.given_up}"


@dataclass(frozen=True)
class Dilemma:
    members: tuple[Member, ...]
    options: tuple[Option, ...]
    best: tuple[Option, ...]
    reasons: tuple[str, ...]
    by_consequences: bool
    """Whether `worse` ruled out an option that breaks a norm."""

    def __str__(self) -> str:
        *others, last = map(str, self.members)
        clash = f"{', '.join(others)} and {last} cannot {'both' if len(others) == 1 else 'all'} be honoured"
        return ". ".join([clash, *(reason[0].upper() + reason[1:] for reason in self.reasons)])

    def to_dict(self) -> dict[str, Any]:
        options = [
            {
                "gives_up": str(o.given_up),
                "consequences": list(map(str, o.consequences)),
                "best": o in self.best,
            }
            for o in self.options
        ]
        return {"options": options, "comparison": list(self.reasons)}


def minimal_conflict(members: Sequence[Member], feasible: Feasible) -> list[Member]:
    """A minimal subset that cannot be honoured, made of members as early as can be; empty if all can."""
    if feasible(members) is not None:
        return []
    found: list[Member] = []
    end = len(members)
    while end and (not found or feasible(found) is not None):
        low, high = 0, end - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if feasible([*members[: middle + 1], *found]) is None else (middle + 1, high)
        found.insert(0, members[low])
        end = low
    return found


@dataclass(frozen=True)
class Scales:
    """What a dilemma is weighed with."""

    feasible: Feasible
    derived: Callable[[Collection[Term]], list[Term]]
    order: WorseOrder
    above: Callable[[Attitude, Attitude], bool]
    prohibitions: Mapping[int, Binding]
    view: Scope

    def consequences(self, kept: Sequence[Member], given_up: Member) -> Terms:
        ways = (self.feasible(kept) or {}).values()
        found = [member.content for member in kept if member.goal]
        found += [term for way in ways for term in way.deeds + way.effects]
        for objection in (objection for way in ways for objection in way.objections):
            if objection.instance and objection.instance in self.prohibitions:
                found += self.prohibitions[objection.instance].outcome("violated", objection.deed, self.view)
        if given_up.goal:
            found.append(complement(given_up.content))
            found += [
                term for binding in given_up.norms for term in binding.outcome("violated", given_up.content, self.view)
            ]
        found += [
            term for m in kept for binding in m.norms for term in binding.outcome("fulfilled", m.content, self.view)[1:]
        ]
        return tuple(dict.fromkeys(found + self.derived(found)))

    def weigh(self, members: Sequence[Member]) -> Dilemma:
        """Compare consequences; then keep the norm of the higher issuer; then let character decide."""
        options = [Option(m, self.consequences([k for k in members if k is not m], m)) for m in members]
        best = [options[n] for n in self.order.best([option.consequences for option in options])]
        beaten = [option for option in options if option not in best]
        reasons = [self._comparison(option, [*best, *beaten]) for option in beaten]
        for prevails in (self._by_issuer, self._by_character):
            verdicts = {o: next(filter(None, (prevails(o.given_up, b.given_up) for b in best)), "") for o in best}
            reasons += filter(None, verdicts.values())
            best = [option for option, verdict in verdicts.items() if not verdict]
        by_consequences = any(option.given_up.norms for option in beaten)
        return Dilemma(tuple(members), tuple(options), tuple(best), tuple(reasons), by_consequences)

    def _comparison(self, option: Option, others: list[Option]) -> str:
        pairs = (self.order.worse(option.consequences, other.consequences) for other in others)
        bad, lesser = next(filter(None, pairs))
        words = option.given_up.words
        return f"{option} would lead to {words(bad)}, which is worse than {words(lesser)}"

    def _by_issuer(self, a: Member, b: Member) -> str:
        if not (a.norms and b.norms and a.rank < b.rank):
            return ""
        source = "is the agent's own" if a.rank == 0 else f"comes from {a.norms[0].enacted.issuer}"
        return f"{a.norm} {source}, so it outranks {b.norm} from {b.norms[0].enacted.issuer}"

    def _by_character(self, a: Member, b: Member) -> str:
        for high in sorted(a.attitudes):
            if all(self.above(high, low) for low in b.attitudes):
                return f"the agent's character puts {high.word}s above {min(b.attitudes).word}s"
        return ""
