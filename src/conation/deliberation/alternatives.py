"""Which alternative to pursue, for each obligation that can be met in several ways."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from math import prod

from conation.deliberation.prospects import Prospects
from conation.language.formulas import alternatives
from conation.logic.decimals import Exact
from conation.logic.terms import Term, bare
from conation.norms.binding import Binding
from conation.state.goals import GoalRow, Way


class Alternatives:
    """Each literal of such an obligation has a goal. Those that are not in the best alternative are set aside."""

    def __init__(self, duties: Mapping[Term, Sequence[Binding]], prospects: Prospects) -> None:
        self.prospects = prospects
        self.instances = {binding.instance.id: binding.instance for some in duties.values() for binding in some}
        self.spare: dict[Term, str] = {}
        """The goals that are not needed, each with the reason."""
        self.replaceable: set[Term] = set()
        """Those of each chosen alternative that has another behind it."""

    def choose(self, goals: Mapping[Term, GoalRow], aside: dict[Term, str]) -> bool:
        """Choose among the alternatives that nothing else has set aside, and return whether `aside` has changed."""
        blocked, needed, spare = aside.keys() - self.spare.keys(), set[Term](), dict[Term, str]()
        self.replaceable.clear()
        for duty in self.instances.values():
            every = [tuple(map(bare, one)) for one in alternatives(duty.left or duty.content)]
            wanted = [one for one in every if all(term in goals for term in one)]
            possible = [one for one in wanted if blocked.isdisjoint(one)]
            possible = (
                possible or [one for one in wanted if not blocked.issuperset(one)][:1]
            )  # One may enable the rest.
            if len(every) == 1:
                needed.update(every[0])
                continue
            best = max(possible, key=lambda one: self._merit([goals[term] for term in one], needed), default=())
            needed.update(best)
            self.replaceable.update(best if possible[1:] else ())
            words = self.prospects.words
            reason = f"{words.listing(best)} is to meet {words.named('norm', duty.name)} instead"
            reason = reason if best else "that alone would not be enough"
            spare |= {bare(term): reason for term in duty.owed}
        spare = {
            term: reason
            for term, reason in spare.items()
            if term not in needed and term not in blocked and term in goals and not _is_wanted_anyway(goals[term])
        }
        if spare == self.spare:
            return False
        for term in self.spare:
            del aside[term]
        self.spare = spare
        aside |= spare
        return True

    def set_aside_outranked(self, wishes: Container[Term], aside: dict[Term, str]) -> bool:
        """Give the next alternative its turn where a chosen goal is in no extension, and return whether one is."""
        lost = [term for term in self.replaceable if term not in wishes and term not in aside]
        aside |= dict.fromkeys(lost, "a belief or a stronger motive stands against it")
        return bool(lost)

    def _merit(self, goals: list[GoalRow], needed: set[Term]) -> tuple[Exact, ...]:
        """What is lawful comes first, then what is pursued anyway, what is worth most, and what costs least."""
        ways = [goal.way or max(self._ways(goal), key=_of_way, default=None) for goal in goals]
        found = [way for way in ways if way]
        return (
            any(goal.way is not None and not _is_wanted_anyway(goal) for goal in goals),
            len(found) == len(ways) and not any(way.dilemmas for way in found),
            all(_is_wanted_anyway(goal) or bare(goal.term) in needed for goal in goals),
            prod(way.quality * way.chance for way in found) + sum(way.bonus for way in found),
            -sum(sum(way.cost.values()) for way in found),
        )

    def _ways(self, goal: GoalRow) -> tuple[Way, ...]:
        prospect = self.prospects.of(goal)
        return (*prospect.ways, *(way for way, _ in prospect.enabled))


def _of_way(way: Way) -> tuple[Exact, ...]:
    return not way.dilemmas, way.quality * way.chance + way.bonus, -sum(way.cost.values())


def _is_wanted_anyway(goal: GoalRow) -> bool:
    return goal.origin != "motive" or bool(goal.raised_by)
