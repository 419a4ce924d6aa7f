"""Every extension of a ground theory, without going through every ranking.

The search chooses the next rule to fire. Each choice says something about the ranking, which later
choices must respect; that is its *memory*. At every turn it leaves aside the rules that can have no
bearing on a conflict, and splits the rest into parts that are searched one by one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import combinations, tee
from typing import TypeAlias

from conation.language.character import Character, Standing
from conation.logic.errors import ConationError
from conation.logic.groups import components
from conation.motives.derivation import Derivation
from conation.motives.rules import GroundRule, is_applicable, is_contradicted, satisfies

Literals: TypeAlias = frozenset[int]
Rules: TypeAlias = tuple[GroundRule, ...]
Memory: TypeAlias = frozenset[tuple[GroundRule, GroundRule]]
"""Pairs whose first must come before their second, though it does not outrank it. Transitively closed."""
Move: TypeAlias = tuple[Rules, Memory]
"""The rules that fire next, none if the run ends here; and the memory after that."""

MAX_WORK = 2_000_000
"""How many rules the search may look at between one extension and the next."""


class TooHard(ConationError):
    """The search for another extension has reached its limit."""


def after(literals: Literals, fired: Iterable[GroundRule]) -> Literals:
    return literals.union(*(rule.head for rule in fired))


class Search:
    """`guarded` turns on the guard against wishful thinking."""

    def __init__(self, character: Character, guarded: bool) -> None:
        self.character = character
        self.guarded = guarded
        self.work = 0

    def extensions(self, rules: Rules, literals: Literals) -> Iterator[Rules]:
        """For each extension, the rules that fire. The first breaks ties by the order of the program."""
        derivation = Derivation(self.ranked(rules), literals)
        first = tuple(derivation.run_guarded() if self.guarded else derivation.run())
        yield first
        if len(rules) == 1:
            return
        for fired in self._all(rules, literals, frozenset()):
            if after(literals, fired) != derivation.literals:
                self.work = 0
                yield fired

    def ranked(self, rules: Sequence[GroundRule]) -> list[GroundRule]:
        """One ranking that agrees with "outranks"."""
        tiers = {attitude: self.character.tier(attitude) for attitude in {rule.attitude for rule in rules}}
        return sorted(rules, key=lambda rule: (tiers[rule.attitude], -rule.priority, rule.number))

    def _all(self, rules: Rules, literals: Literals, memory: Memory) -> Iterator[Rules]:
        """A depth-first search that visits each state once, and gives each result once."""
        visited: set[tuple[Literals, Memory]] = set()
        results: set[Literals] = set()
        stack: list[tuple[Rules, Iterator[Move]]] = []
        fired: Rules = ()
        while True:
            now = after(literals, fired)
            core = self._core(self._live(rules, now), now)
            memory = _among(memory, set(core))
            ends: Iterable[Rules] = []
            if (now, memory) not in visited:
                visited.add((now, memory))
                parts = self._parts(core, now, memory)
                if len(parts) == 1:
                    stack.append((fired, self._moves(core, now, memory)))
                else:
                    searches = [self._all(part, _seen_by(part, now), _among(memory, set(part))) for part in parts]
                    ends = (fired + end for end in _product(searches))
            while True:
                for end in ends:
                    whole = end + self._aftermath(rules, after(literals, end))
                    if (result := after(literals, whole)) not in results:
                        results.add(result)
                        yield whole
                if not stack:
                    return
                move, ends = next(stack[-1][1], None), []
                if move is None:
                    stack.pop()
                elif not move[0]:
                    ends = [stack[-1][0]]
                else:
                    fired, memory = stack[-1][0] + move[0], move[1]
                    break

    def _aftermath(self, rules: Rules, literals: Literals) -> Rules:
        """The rules that fire once every conflict is settled, in whatever order."""
        live = self._live(rules, literals)
        core = set(self._core(live, literals))
        return tuple(Derivation([rule for rule in live if rule not in core], literals).run())

    def _live(self, rules: Rules, literals: Literals) -> list[GroundRule]:
        """The rules that may still fire, and the belief rules that may still expose a wish."""
        self.work += len(rules)
        if self.work > MAX_WORK:
            raise TooHard(f"there are too many ties to find every extension, around `{rules[0].text}`")
        return [
            rule
            for rule in rules
            if (
                self.guarded and rule.is_belief and not satisfies(literals, rule)
                if is_contradicted(literals, rule)
                else not literals.issuperset(rule.head)
            )
        ]

    def _core(self, live: Sequence[GroundRule], literals: Literals) -> Rules:
        """The rules that are in a conflict, and those that can bring one about."""
        heads = {literal for rule in live for literal in rule.head}
        todo = [rule for rule in live if any(-n in heads or -n in literals for n in rule.head)]
        core, adding = set(todo), dict[int, list[GroundRule]]()
        for rule in live:
            for literal in rule.head:
                adding.setdefault(abs(literal), []).append(rule)
        for rule in todo:
            for atom in _open_atoms(rule.needs, literals):
                todo += (new := [other for other in adding.pop(atom, []) if other not in core])
                core.update(new)
        return tuple([rule for rule in live if rule in core])

    def _parts(self, core: Rules, literals: Literals, memory: Memory) -> list[Rules]:
        """Groups of rules whose runs can be combined freely.

        Sharing no undecided atom is not quite enough. If O1 > O2 and D1 > D2 are all that is known, one
        part may put O2 before D1 and another D2 before O1, but no ranking does both.
        """
        links: dict[GroundRule, list[object]] = {r: [*_open_atoms(r.head + r.needs, literals)] for r in core}
        for pair in memory:
            for rule in pair:
                links[rule].append(pair)
        parts = [tuple(part) for part in components(core, links.__getitem__)]
        mixed = [part for part in parts if self._has_unordered({rule.standing for rule in part})]
        if len(mixed) > 1 and self._has_two_chains({rule.standing for part in mixed for rule in part}):
            return [sum(mixed, ()), *(part for part in parts if part not in mixed)]
        return parts

    def _has_unordered(self, standings: Collection[Standing]) -> bool:
        attitudes, above = {attitude for attitude, _ in standings}, self.character.above
        pairs = combinations(attitudes, 2)
        return not self.character.numeric and any(not above(a, b) and not above(b, a) for a, b in pairs)

    def _has_two_chains(self, standings: Collection[Standing]) -> bool:
        """Whether there are a > b and c > d with neither a > d nor c > b."""
        below = [{b for b in standings if self.character.outranks(a, b)} for a in standings]
        return any(not x <= y and not y <= x for x, y in combinations(below, 2))

    def _moves(self, rules: Rules, literals: Literals, memory: Memory) -> Iterator[Move]:
        applicable = [rule for rule in rules if is_applicable(literals, rule)]
        beliefs = tuple([rule for rule in rules if rule.is_belief])
        if not self.guarded:
            choices = self._choices(applicable, rules, memory)
            return (((rule,), later) for rule, later in choices) if applicable else iter([((), memory)])
        if any(rule.is_belief for rule in applicable):
            return self._closures(beliefs, literals, memory)
        if not _clash(beliefs):
            trial = Derivation(beliefs, literals)
            applicable = [motive for motive in applicable if not trial.attempt(motive, set(), keep=False)]
        return self._guarded_moves(applicable, rules, literals, memory)

    def _guarded_moves(
        self, motives: list[GroundRule], rules: Rules, literals: Literals, memory: Memory
    ) -> Iterator[Move]:
        """Take the first motive that is not wishful, with the belief rules that follow it."""
        if not motives:
            yield (), memory
        beliefs = tuple([rule for rule in rules if rule.is_belief])
        for motive, chosen in self._choices(motives, rules, memory):
            wished = after(literals, [motive])
            for fired, later in self._closures(beliefs, wished, chosen):
                expected = after(wished, fired)
                if any(_exposes(rule, literals, wished, expected) for rule in beliefs):
                    others = [other for other in motives if other is not motive]
                    yield from self._guarded_moves(others, rules, literals, later)
                else:
                    yield (motive, *fired), later

    def _closures(self, beliefs: Rules, literals: Literals, memory: Memory) -> Iterator[Move]:
        """Each way of firing belief rules until none applies."""
        if not _clash([rule for rule in self._live(beliefs, literals) if not is_contradicted(literals, rule)]):
            yield tuple(Derivation(beliefs, literals).run()), memory
            return
        applicable = [rule for rule in beliefs if is_applicable(literals, rule)]
        if not applicable:
            yield (), memory
        for rule, chosen in self._choices(applicable, beliefs, memory):
            for fired, later in self._closures(beliefs, after(literals, [rule]), chosen):
                yield (rule, *fired), later

    def _choices(
        self, applicable: Sequence[GroundRule], rules: Rules, memory: Memory
    ) -> Iterator[tuple[GroundRule, Memory]]:
        """Each rule that can be the first of the applicable ones, with what that adds to the memory."""

        def precedes(a: GroundRule, b: GroundRule) -> bool:
            return self.character.outranks(a.standing, b.standing) or (a, b) in memory

        for rule in applicable:
            self.work += len(rules)
            if not any(precedes(other, rule) for other in applicable):
                others = [other for other in applicable if other is not rule and not precedes(rule, other)]
                earlier = [rule, *(a for a in rules if precedes(a, rule))] if others else []
                later = {*others, *(b for b in rules for other in others if precedes(other, b))}
                self.work += len(others) * len(rules)
                yield rule, memory | {(a, b) for a in earlier for b in later if not precedes(a, b)}


def _exposes(belief: GroundRule, before: Literals, wished: Literals, expected: Literals) -> bool:
    """The guard's test: whether a belief rule shows that a motive is wishful."""
    already = is_contradicted(before, belief) and satisfies(before, belief)
    return is_contradicted(wished, belief) and satisfies(expected, belief) and not already


def _clash(rules: Iterable[GroundRule]) -> bool:
    heads = {literal for rule in rules for literal in rule.head}
    return any(-literal in heads for literal in heads)


def _open_atoms(some: Iterable[int], literals: Literals) -> list[int]:
    return [abs(literal) for literal in some if literal not in literals and -literal not in literals]


def _seen_by(rules: Rules, literals: Literals) -> Literals:
    return frozenset(m for rule in rules for n in rule.head + rule.needs for m in (n, -n) if m in literals)


def _among(memory: Memory, rules: set[GroundRule]) -> Memory:
    return frozenset(pair for pair in memory if rules.issuperset(pair))


def _product(searches: list[Iterator[Rules]]) -> Iterator[Rules]:
    """Every combination of one result from each search, asking each for no more than is needed."""
    starts = [tee(search, 1)[0] for search in searches]
    wheels = [copy(start) for start in starts]
    current = [next(wheel) for wheel in wheels]
    while True:
        yield tuple([rule for fired in current for rule in fired])
        for at, wheel in enumerate(wheels):
            if (fired := next(wheel, None)) is not None:
                current[at] = fired
                break
            wheels[at] = copy(starts[at])
            current[at] = next(wheels[at])
        else:
            return
