"""Comparisons that rest on a belief which may be absent.

In `limit(T, L) & N > L`, the look-up *supplies* the ordering. If it finds nothing the condition is false, and a
prohibition with that condition forbids nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set

from conation.language.survey import is_lookup, leaves, literals
from conation.language.syntax import name_of
from conation.language.vocabulary import Vocabulary
from conation.logic.arithmetic import signature
from conation.logic.builtins import BUILTINS
from conation.logic.decimals import ORDERINGS
from conation.logic.terms import Term, Var, bare, is_a, is_ground, is_literal, operands, parts, predicate, variables
from conation.logic.unification import overlap, subsumes


def is_ordering(term: Term) -> bool:
    return any(is_a(term, relation, 2) for relation in ORDERINGS)


def bound_by(conjunct: Term) -> set[Var]:
    """Return the variables that have values once a part of a condition holds."""
    is_test = is_ordering(conjunct) or signature(conjunct) in (("not", 1), ("==", 2), ("\\==", 2), (".every", 3))
    return set() if is_test else set(variables(conjunct))


def negated(condition: Term) -> list[Term]:
    """Return the beliefs whose absence a condition asks about."""
    found: list[Term] = []
    for part in (part for branch in operands(condition, "|") for part in operands(branch, "&")):
        if is_a(part, "not", 1):
            found += filter(is_lookup, literals(part))
        elif is_a(part, "|", 2):
            found += negated(part)
    return found


def is_absence_of(asked: Term, lookup: Term, given: Set[Var]) -> bool:
    """Whether `not asked` holds when a look-up finds nothing: it has the same given values, and any others."""
    if predicate(asked) != predicate(lookup):
        return False
    pairs = zip(parts(asked)[1], parts(lookup)[1], strict=True)
    return all(a == b if given >= set(variables(b)) else not is_ground(a) for a, b in pairs)


def given_to(head: Term, call: Term, given: Set[Var]) -> frozenset[Var]:
    """Return the variables of a rule's head that a call gives values to."""
    pairs = zip(parts(head)[1], parts(call)[1], strict=True)
    return frozenset(variables(*(formal for formal, actual in pairs if given >= set(variables(actual)))))


class Absence:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._ordered: dict[str, set[int]] = {}
        self._inside: set[str] = set()
        """The predicates whose rules `is_present` is looking through."""

    def compared(self, condition: Term) -> set[Var]:
        """Return the variables that a condition orders: in its own comparisons, or in those of its rules."""
        found = set[Var]()
        for leaf in reversed(list(leaves(condition))):
            if is_ordering(leaf) or (is_a(leaf, "=", 2) and not found.isdisjoint(variables(leaf))):
                found.update(variables(leaf))
            elif is_lookup(leaf):
                found.update(variables(*(parts(leaf)[1][at] for at in self._ordered_by(predicate(leaf)))))
        return found

    def tested(self, part: Term) -> set[Var]:
        """Return the variables of a call that one of its rules orders before anything there has given them values."""
        found = set[Var]()
        for node in self._vocabulary.rules.get(predicate(part), ()) if is_lookup(part) else ():
            given, early = set[Var](), set[Var]()
            for conjunct in operands(node.rule.body, "&"):
                early |= set(variables(conjunct)) - given if is_ordering(conjunct) else set()
                given |= bound_by(conjunct)
            pairs = zip(parts(node.rule.head)[1], parts(part)[1], strict=True)
            found.update(variables(*(actual for formal, actual in pairs if formal in early)))
        return found

    def _ordered_by(self, key: str) -> set[int]:
        """The positions of the arguments that a predicate's rules order."""
        if key not in self._ordered:
            found = self._ordered[key] = set()
            for rule in (node.rule for node in self._vocabulary.rules.get(key, ())):
                compared = self.compared(rule.body)
                found.update(at for at, arg in enumerate(parts(rule.head)[1]) if compared.intersection(variables(arg)))
        return self._ordered[key]

    def suppliers(self, conjuncts: Sequence[Term], given: Set[Var]) -> Iterator[tuple[Term, frozenset[Var]]]:
        """Yield each part that reads beliefs for a later ordering, with the variables that have values before it.

        One whose presence an earlier part has asked for is left out, as the second in `limit(T, _) & limit(T, L)`.
        """
        before = [frozenset(given)]
        for conjunct in conjuncts:
            before.append(before[-1] | bound_by(conjunct))
        needed = set[Var]()
        for at, conjunct in reversed(list(enumerate(conjuncts))):
            if needed & (before[at + 1] - before[at]):
                needed.update(variables(conjunct))
                is_guarded = any(_guards(earlier, conjunct) for earlier in conjuncts[:at])
                if not is_guarded and self._reads_facts(conjunct):
                    yield conjunct, before[at]
            needed |= self.compared(conjunct) & before[at]

    def _reads_facts(self, conjunct: Term) -> bool:
        """Whether a part can be false for want of a fact or of an answer from Python, rather than by calculation."""
        todo, seen = [conjunct], set[str]()
        for term in todo:
            if signature(term) in (("&", 2), ("|", 2)):
                todo += parts(term)[1]
            elif signature(term) in ((".min", 3), (".max", 3)):
                todo.append(parts(term)[1][1])
            elif is_literal(term) and name_of(term) in BUILTINS and name_of(term)[0] != ".":
                return True
            elif is_lookup(term) and (key := predicate(term)) not in seen:
                if key in self._vocabulary.facts or key not in self._vocabulary.rules:
                    return True
                seen.add(key)
                todo += [node.rule.body for node in self._vocabulary.rules[key]]
        return False

    def is_present(self, condition: Term, given: Set[Var]) -> bool:
        """Whether the program has a fact or a default for it, whatever values are given."""
        if is_a(condition, "|", 2):
            return any(self.is_present(branch, given) for branch in operands(condition, "|"))
        if is_a(condition, "&", 2):
            first, rest = parts(condition)[1]
            return self.is_present(first, given) and self.is_present(rest, given | bound_by(first))
        if not is_lookup(condition):
            return True
        if (key := predicate(condition)) in self._inside:
            return False
        if any(_covers(fact.term, condition, given) for fact in self._vocabulary.facts.get(key, ())):
            return True
        self._inside.add(key)
        rules = [node.rule for node in self._vocabulary.rules.get(key, ()) if _covers(node.rule.head, condition, given)]
        is_found = any(self.is_present(rule.body, given_to(rule.head, condition, given)) for rule in rules)
        self._inside.remove(key)
        return is_found


def _guards(earlier: Term, lookup: Term) -> bool:
    return is_literal(earlier) and name_of(earlier) == name_of(lookup) and subsumes(earlier, lookup)


def _covers(head: Term, lookup: Term, given: Set[Var]) -> bool:
    """Whether a fact or a rule's head fits a look-up for any values of the given variables."""
    pairs = zip(parts(head)[1], parts(lookup)[1], strict=True)
    is_keyed = any(is_ground(formal) and not given.isdisjoint(variables(actual)) for formal, actual in pairs)
    return not is_keyed and overlap(bare(head), bare(lookup))
