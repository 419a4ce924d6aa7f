"""Terms, indexes and compiled queries, against plain references."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from support import Subject, output

from conation.api.door import handle_of
from conation.language.parser import parse_term
from conation.logic.beliefs import Overlay, Table
from conation.logic.queries import ASKS_BEFORE_COMPILING, Query
from conation.logic.spelling import spell
from conation.logic.terms import Atom, Struct, Var, is_ground, listed, substitute
from conation.logic.unification import match
from conation.logic.values import to_python, to_term

X, Y = Var("X"), Var("Y")
numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
names = st.text("ab_Z .'\\\"\n~é(", max_size=4) | st.sampled_from(["not", "div", "if", "task", "+", "<", "&"])
data = st.recursive(
    numbers | names | names.map(Atom),
    lambda inner: (
        st.lists(inner, max_size=3).map(listed)
        | st.builds(Struct, names, st.tuples(inner, inner), st.lists(inner, max_size=1).map(tuple))
    ),
    max_leaves=6,
)
patterns = st.recursive(
    st.sampled_from([X, Y, Atom("a"), 1]),
    lambda inner: st.builds(Struct, st.just("f"), st.tuples(inner, inner)),
    max_leaves=4,
)


@given(data)
def test_a_spelt_term_reads_back_the_same(term):
    read, _ = parse_term(spell(term))
    assert read == term
    assert type(read) is type(term) or isinstance(term, float)


@given(patterns, st.tuples(patterns, patterns).filter(lambda values: all(map(is_ground, values))), patterns)
def test_matching_finds_the_bindings_if_there_are_any(pattern, values, other):
    bindings = dict(zip((X, Y), values, strict=True))
    instance, unrelated = substitute(pattern, bindings), substitute(other, bindings)
    assert substitute(pattern, match(pattern, instance)) == instance
    if (found := match(pattern, unrelated)) is not None:
        assert substitute(pattern, found) == unrelated


@given(
    st.recursive(
        st.none() | st.booleans() | numbers | names,
        lambda inner: st.lists(inner) | st.dictionaries(names, inner),
        max_leaves=6,
    )
)
def test_python_values_come_back_as_they_went(value):
    assert to_python(to_term(value)) == value


rows = st.tuples(st.integers(0, 1), st.integers(0, 15))
shapes = st.sampled_from([(), (0,), (1,), (0, 1)])


@given(st.lists(st.tuples(rows, st.sampled_from(["first", "last", "last", "delete"]), shapes), max_size=60))
def test_an_index_agrees_with_a_scan(changes):
    table, plain = Table(None), []
    for row, change, positions in changes:
        if change == "delete" and row in plain:
            assert list(Overlay(table, {row: None}).lookup((), (), 2)) == [other for other in plain if other != row]
            table.delete(row)
            plain.remove(row)
        elif change != "delete" and row not in plain:
            table.put(row, (), change == "last")
            plain.insert(len(plain) if change == "last" else 0, row)
        values = tuple(row[at] for at in positions)
        assert list(table.lookup(positions, values, 2)) == [
            r for r in plain if all(r[at] == row[at] for at in positions)
        ]


operands = st.sampled_from(["X", "Y", "0", "1", "2"])
conditions = st.recursive(
    st.tuples(st.sampled_from(["p", "q", "<", "==", "\\==", "="]), operands, operands),
    lambda inner: st.tuples(st.just("not"), inner) | st.tuples(st.sampled_from("&&|"), inner, inner),
    max_leaves=20,
)
pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), unique=True)


def written(condition):
    name, *args = condition
    if name in "pq":
        return f"{name}({args[0]}, {args[1]})"
    if name == "not":
        return f"(not {written(args[0])})"
    return f"({f' {name} '.join(map(written, args) if name in '&|' else args)})"


def true_of(condition, facts, values):
    name, *args = condition
    if name in ("not", "&", "|"):
        truths = [true_of(arg, facts, values) for arg in args]
        return not truths[0] if name == "not" else all(truths) if name == "&" else any(truths)
    a, b = (values[arg] if arg in values else int(arg) for arg in args)
    return {"p": (a, b) in facts, "q": (b, a) in facts, "<": a < b, "\\==": a != b}.get(name, a == b)


@given(conditions, pairs)
def test_plans_rules_and_run_time_queries_agree_with_brute_force(condition, facts):
    query = f"d(X) & d(Y) & {written(condition)}"
    program = "d(0). d(1). d(2). q(A, B) :- p(B, A). " + "".join(f"p({a}, {b}). " for a, b in facts)
    expected = [f"{x}{y}" for x, y in product(range(3), repeat=2) if true_of(condition, facts, {"X": x, "Y": y})]
    in_a_plan = output(f"{program} !g. +!g <- for ({query}) {{ .print(X, Y) }}.")
    in_a_rule = output(f"{program} r(X, Y) :- {query}. !g. +!g <- for (r(X, Y)) {{ .print(X, Y) }}.")
    at_run_time = [f"{found['X']}{found['Y']}" for found in Subject(program).query(query)]
    assert in_a_plan == in_a_rule == at_run_time
    assert list(dict.fromkeys(in_a_plan)) == expected


@given(conditions, pairs, st.integers(0, 2), st.none() | st.integers(0, 2))
def test_a_query_reads_and_answers_the_same_once_it_is_compiled(condition, facts, value, limit):
    program = "d(0). d(1). d(f(Z)). q(A, B) :- p(B, A). " + "".join(f"p({a}, {b}). " for a, b in facts)
    term, named = parse_term(f"d(_) & (d(Y) | true) & X = X & {written(condition)}")
    query, scope = Query(term, [named["X"]]), handle_of(Subject(program)).runtime.interpreter.scope

    def ask():
        view = scope.view({})
        found = query.solutions(view, (value,), limit)
        return [
            {var.name: str(term) if is_ground(term) else None for var, term in one.items()} for one in found
        ], view.reads

    proved = ask()
    query.asks = ASKS_BEFORE_COMPILING
    assert ask() == proved


def test_a_negation_that_fails_binds_nothing():
    agent = Subject("p(0). r(Y) :- (not p(Y) | true) & Y = 1.")
    assert agent.query("r(Y)") == agent.query("(not p(Y) | true) & Y = 1") == [{"Y": 1}]
