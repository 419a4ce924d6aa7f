"""Rules over facts with cycles, against a plain fixpoint; and rules and plans that never end."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Subject, guard, ran

from conation.api.door import handle_of

CLOSURES = [
    "over(X, Y) :- boss(X, Y). over(X, Y) :- boss(X, Z) & over(Z, Y).",
    "over(X, Y) :- over(X, Z) & boss(Z, Y). over(X, Y) :- boss(X, Y).",
    "over(X, Y) :- boss(X, Y) | over(X, Z) & over(Z, Y).",
    "over(X, Y) :- boss(X, Z) & self_or_over(Z, Y). self_or_over(X, X). self_or_over(X, Y) :- over(X, Y).",
]
NAMES = ["ann", "bob", "Bob", "cat", "dan"]


def closure(edges, same):
    found = set(edges)
    while more := {(a, d) for a, b in found for c, d in found if same(b) == same(c)} - found:
        found |= more
    return {(same(a), same(b)) for a, b in found}


@given(st.sampled_from(CLOSURES), st.sets(st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES)), max_size=9))
def test_a_verdict_is_that_of_the_least_fixpoint(rules, edges):
    facts = "".join(f'boss("{a}", "{b}"). ' for a, b in sorted(edges))
    agent = guard(
        f"""input boss(_, _). {facts} {rules}
        norm a: forbidden ban(X, Y) when over(X, Y).
        norm b: forbidden allow(X, Y) unless over(X, Y).
        norm c: forbidden top(X) unless not over(X, _).
        norm d: forbidden few(X) when .setof(Y, over(X, Y), All) & .length(All) < 2."""
    )
    exact, loose = closure(edges, str), closure(edges, str.lower)
    for a in NAMES:
        assert agent.check("top(X)", X=a).allowed != any(x == a.lower() for x, _ in loose)
        assert agent.check("few(X)", X=a).allowed == (sum(x == a for x, _ in exact) >= 2)
        for b in NAMES:
            assert agent.check("ban(X, Y)", X=a, Y=b).allowed != ((a.lower(), b.lower()) in loose)
            assert agent.check("allow(X, Y)", X=a, Y=b).allowed == ((a, b) in exact)


@pytest.mark.parametrize("rules", CLOSURES[:2])
def test_a_long_ring(rules):
    ring = "".join(f"boss({n}, {(n + 1) % 3000}). " for n in range(3000))
    agent = guard(f"{ring} {rules} norm n: forbidden go(X) when over(0, X).")
    assert [agent.check("go(X)", X=n).allowed for n in (2999, 3000)] == [False, True]


def test_each_proof_counts_where_there_is_no_cycle():
    agent = guard(
        """part(kit, a). part(kit, b). part(a, nut). part(b, nut). price(nut, 5).
        cost(P, C) :- price(P, C). cost(P, C) :- part(P, Q) & cost(Q, C).
        norm n: forbidden buy(P, Most) when .findall(C, cost(P, C), All) & math.sum(All) > Most."""
    )
    assert [agent.check("buy(kit, N)", N=n).allowed for n in (9, 10)] == [False, True]


def test_much_data_is_no_runaway():
    agent = guard("norm n: forbidden go(L) unless .every(X, L, X >= 0).")
    assert agent.check("go(L)", L=list(range(200_000))).allowed


@pytest.mark.parametrize(
    ("rules", "traced"),
    [
        ("p(N) :- p(N + 1).", False),
        ("p(X) :- p(f(X, X)).", False),
        ('p(X) :- .concat(X, X, "x", Y) & p(Y).', True),
        ("p(_) :- q([a]). q(L) :- .concat(L, L, M) & q(M).", True),
        ("p(_) :- q([]). q(L) :- .length(L, N) & q([N | L]).", False),
        ("p(X) :- not p(X).", False),
        ("p(_) :- .range(X, 0, 1e18) & X < 0.", False),
        ("p(_) :- .findall(X, .range(X, 0, 1e18), _).", False),
        ("p(_) :- n(X) & X < 0. n(0). n(N) :- n(M) & N = M + 1.", False),
        ("p(_) :- .range(A, 1, 999) & .range(B, 1, 999) & .range(C, 1, 999) & A + B + C < 0.", False),
    ],
)
@pytest.mark.parametrize("word", ["when", "unless"])
def test_a_runaway_is_refused_with_its_place(rules, traced, word):
    agent = guard(f"{rules.replace('n(X) & X', 'n(_) & n(X) & X')}\nnorm n: forbidden go(X) {word} p(X).")
    if traced and word == "when":
        tracemalloc.start()
    (reason,) = agent.check("go(1)").reasons
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "cannot be judged: its condition at <program>:2:1" in reason
    assert peak < 150_000_000


def test_a_plan_that_recurses_without_end_fails():
    (error,) = ran("!g(0). +!g(N) <- !g(N + 1); .print(N).").entries("error")
    assert "the plans for g/1 go deeper than 200,000" in error


@pytest.mark.parametrize(
    ("plans", "most"),
    [
        ("+!a(N) <- !b(N - 1). +!b(N) <- if (N >= 0) { !c(N) }. +!c(N) <- !a(N).", 5),
        ("+!a(N) <- !a(N - 1). -!a(_).", None),
    ],
)
def test_a_last_call_adds_no_depth(plans, most):
    agent, frames = Subject(f"!a(210000). +!a(0) <- count. {plans}"), []
    agent.action(lambda: frames.append(len(handle_of(agent).runtime.interpreter.intentions[1].frames())), name="count")
    agent.run()
    assert agent.entries("error") == [] and frames[0] <= (most or frames[0])
