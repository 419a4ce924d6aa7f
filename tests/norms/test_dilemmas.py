"""Dilemmas and the `worse` order, against brute force."""

from itertools import combinations, permutations

from hypothesis import example, given
from hypothesis import strategies as st
from support import Subject

from conation.api.door import handle_of
from conation.logic.terms import Atom, Struct
from conation.norms.dilemmas import minimal_conflict
from conation.norms.worse import WorseOrder

OUTCOMES = "abcde"


@given(st.lists(st.frozensets(st.integers(0, 6), min_size=1), max_size=3))
def test_the_conflict_found_is_minimal(clashes):
    def feasible(members):
        return None if any(clash <= set(members) for clash in clashes) else {}

    found = minimal_conflict(range(7), feasible)
    assert bool(found) == bool(clashes)
    assert not found or feasible(found) is None
    assert not found or all(feasible(rest) is not None for rest in combinations(found, len(found) - 1))


def order_of(source):
    runtime = handle_of(Subject(source)).runtime
    return WorseOrder(runtime.state.program.worse, runtime.interpreter.scope.view())


def reaches(edges, a, b, nodes):
    between = (path for size in range(len(nodes)) for path in permutations(nodes, size))
    return any(all(step in edges for step in zip((a, *path), (*path, b), strict=True)) for path in between)


@given(
    st.sets(st.sampled_from(list(permutations(OUTCOMES, 2))), max_size=5),
    st.lists(st.sets(st.sampled_from(OUTCOMES)), min_size=2, max_size=4),
)
@example({("a", "b"), ("b", "c")}, [{"b"}, {"a", "c"}])  # The worst outcome decides, though the best comes with it.
@example({("e", "a"), ("b", "c")}, [{"a", "b"}, {"a"}, {"c", "e"}])  # Two look worse than each other.
@example({("a", "b"), ("b", "e"), ("c", "d")}, [{"a", "d", "e"}, {"b"}, {"c", "e"}])  # They beat each other in a ring.
@example({("b", "e"), ("b", "d"), ("d", "b")}, [{"b", "e"}, {"d"}])  # Outcomes in a ring tie.
@example({("e", "d")}, [{"d", "e"}, {"e"}])  # A shared outcome cancels, whether it is the worse
@example({("d", "e")}, [{"d", "e"}, {"e"}])  # or the better.
def test_the_best_options_are_those_that_none_beats(stated, options):
    below = {(a, b) for a, b in permutations(OUTCOMES, 2) if reaches(stated, a, b, OUTCOMES)}
    worse = {(a, b) for a, b in below if (b, a) not in below}

    def looks_worse(p, q):
        return any(any((a, b) in worse for b in q - p) and not any((b, a) in worse for b in q - p) for a in p - q)

    numbers = range(len(options))
    loses = {
        (p, q)
        for p, q in permutations(numbers, 2)
        if looks_worse(options[p], options[q]) and not looks_worse(options[q], options[p])
    }
    best = [p for p in numbers if all(reaches(loses, q, p, numbers) for q in numbers if reaches(loses, p, q, numbers))]
    order = order_of("so. " + "".join(f"worse {a} than {b} when so. " for a, b in sorted(stated)))
    assert order.best([[Atom(outcome) for outcome in sorted(option)] for option in options]) == best


@given(st.integers(0, 3), st.integers(0, 3))
def test_variables_join_the_two_sides_of_a_statement_and_its_condition(a, b):
    order = order_of("worse fine(A) than fine(B) when A > B. worse hurt(Who) than upset(Who).")
    assert order.is_worse(Struct("fine", (a,)), Struct("fine", (b,))) == (a > b)
    assert order.is_worse(Struct("hurt", (a,)), Struct("upset", (b,))) == (a == b)


def test_a_statement_whose_condition_cannot_be_worked_out_orders_nothing():
    order = order_of("worse fine(A) than warning when 100 / A > 1.")
    assert order.is_worse(Struct("fine", (10,)), Atom("warning"))
    assert not order.is_worse(Struct("fine", (0,)), Atom("warning"))
