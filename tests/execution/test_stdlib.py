"""Every internal action and arithmetic function."""

import re

import pytest
from support import TESTS, Subject, output, ran

import conation
from conation.logic.arithmetic import FUNCTIONS
from conation.logic.builtins import BUILTINS

FACTS = "p(3). p(1). p(2)[source(bob)]. q(X) :- p(X). shop::open."

# Each is a condition, and every value that it gives to X.
SOLUTIONS = [
    (".findall(Y * 2, p(Y), X)", "[6,2,4]"),
    (".setof(Y mod 2, p(Y), X)", "[0,1]"),
    (".count(p(Y) & Y > 1, X)", "2"),
    ("X = .count(q(_)) + .length([a])", "4"),
    (".belief(p(X)) & not .belief(q(_))", "3 1 2"),
    (".eval(X, 1 > 2) | .eval(X, p(1))", "false true"),
    (".relevant_rules(q(_), [{ X :- _ }]) & X = q(1)", "q(1)"),
    (".member(X, [a, b])", "a b"),
    (".member(X, [[1, 3], [1, 4], []]) & .every(Y, X, p(Y))", "[1,3] []"),
    ('.length("abc", X) & .empty([]) & not .empty("a")', "3"),
    ('.concat([a], [b], [c], X) | .concat("a", 1, b, X)', '[a,b,c] "a1b"'),
    ('.delete(a, [a, b, a], X) | .delete(0, "ab", X) | .delete(1, 3, [a, b, c, d], X)', '[b] "b" [a,d]'),
    ('.reverse([a, b], X) | .reverse("ab", X)', '[b,a] "ba"'),
    (".nth(1, [a, b], X) | .nth(X, [a, b, a], a)", "b 0 2"),
    (".min([b, 2, [1]], X) | .max([f(1), z], X) | .max(Y, p(Y), X)", "2 f(1) 3"),
    (".sort([~a, b(2), b(1), c, [1, 2], [3], 4], X)", "[4,[3],[1,2],c,b(1),b(2),~a]"),
    (".prefix(X, [a, b])", "[a,b] [a] []"),
    ('.suffix(X, "ab")', '"ab" "b" ""'),
    (".sublist(X, [a, b])", "[a,b] [a] [b] []"),
    (".union([b, a], [c, a], X) | .intersection([b, a], [a], X) | .difference([b, a], [a], X)", "[a,b,c] [a] [b]"),
    (".range(X, 5, 1, -2) | .range(2, 1, 3) & X = yes", "5 3 1 yes"),
    ('.substring("a", "banana", X) | .substring(X, "banana", 1, 3)', '1 3 5 "an"'),
    ('.replace("a-b", "(.)-(.)", "$2$1", X) | .lower_case("Ab", X) | .upper_case(ab, X)', '"ba" "ab" "AB"'),
    ('.member(X, [a, ~a, "a", 1, [], f(_)]) & .atom(X)', "a"),
    ('.member(X, [a, "a", 1, []]) & (.string(X) | .number(X) | .list(X))', '"a" 1 []'),
    ('.member(X, [a, "a", 1, [], f(1)]) & .literal(X) & .structure(X) & .ground(X)', "a f(1)"),
    (".type(a, X)", "atom literal structure ground"),
    ('.term2string(f("a"), X) | .term2string(X, "g(1)")', '"f(\\"a\\")" g(1)'),
    (".add_annot([a, b], c, X)", "[a[c],b[c]]"),
    (".add_nested_source(a[source(b)], c, X)", "a[source(c)[source(b)]]"),
    (".remove_source_annot(a[b, source(c)], X)", "a[b]"),
    (".copy_term(f(Y), f(1)) & .rename_apart(f(Y), f(2)) & Y = 3 & X = Y", "3"),
    (".member(X, [.fail, fail]) & .internal_action(X)", ".fail"),
    (".namespace(X)", "default shop"),
    (
        ".namespace_set_prop(shop, size, 4) & (.namespace_get_prop(shop, size, X) | .namespace_get_prop(shop, a, X, 0))",
        "4 0",
    ),
    ("shop::p(1)[a] =.. X | X =.. [f, [1], [a]]", "[shop,p,[1],[a]] f(1)[a]"),
    (
        "X = [math.abs(-1), math.round(1.5), math.floor(1.9), math.ceil(1.1), math.sqrt(9), math.log(math.e)]",
        "[1,2,1,2,3,1]",
    ),
    ("X = [math.sin(0), math.cos(math.pi), math.tan(0), math.asin(0), math.acos(1), math.atan(0)]", "[0,-1,0,0,0,0]"),
    (
        "X = [math.min(1, 2), math.max([1, a, 3]), math.sum([1, a, 3]), math.mean([1, 2]), math.average([4])]",
        "[1,3,4,1.5,4]",
    ),
    ("X = [math.median([3, 1, 2]), math.std_dev([1, 2, 3])]", "[2,1]"),
    (
        ".set_random_seed(1) & .random(A) & .set_random_seed(1) & A == math.random & A < 1 & X = .count(.random(_, 4))",
        "4",
    ),
    (".shuffle([1, 2, 3], L) & .sort(L, X) & .random([z], z)", "[1,2,3]"),
    (".date(Y, M, D) & .time(H, _, _) & X = [Y, M, D, H]", "[2027,1,4,8]"),
    (".now(T) & .nano_time(N) & N == T * 1e9 & X = system.time / T", "1000"),
    (".my_name(Me) & .all_names(X) & X == [Me] & .version(V) & .string(V)", "[agent]"),
    (".set.create(S) & .set.add(S, b) & .set.add_all(S, [c, a, b]) & .set.remove(S, c) & .member(X, S)", "a b"),
    (".set.union(S, [1, 2, 3]) & .set.difference(S, [1]) & .set.intersection(S, [1, 2]) & .set.to_list(S, X)", "[2]"),
    (".set.add(S, 1) & .set.copy(S, X) & .set.clear(S) & .empty(S)", "{1}"),
    (
        ".queue.create(Q) & .queue.add(Q, b) & .queue.add_all(Q, [a, c]) & .queue.remove(Q, b) & .queue.to_list(Q, X)",
        "[a,c]",
    ),
    (
        ".queue.create(Q, priority) & .queue.add_all(Q, [b, a]) & .queue.copy(Q, R) & .queue.clear(Q) & .queue.head(R, X)",
        "a",
    ),
    (".map.create(M) & .map.put(M, a, 1) & .map.put(M, b, 2) & (.map.key(M, X) | .map.value(M, X))", "a b 1 2"),
    (".map.put(M, a, 1) & .map.copy(M, N) & .map.clear(M) & (.map.get(M, a, X, no) | .map.remove(N, a, X))", "no 1"),
]


@pytest.mark.parametrize(("condition", "expected"), SOLUTIONS, ids=[condition for condition, _ in SOLUTIONS])
def test_solutions(condition, expected):
    printed = output(f"{FACTS} !g. +!g <- for ({condition}) {{ .print([X]) }}.")
    assert " ".join(text[1:-1] for text in printed) == expected


SLOW = "+!slow(N) <- .wait(10); .print(done, N). -!slow(N) <- .print(failed, N)."
TWO = "!!slow(1); !!slow(2); .wait(1);"

# Each is the body of a plan, and what is printed.
STEPS = [
    ('.println(a); .printf("%05.1f %s%n", 2, b); .log(info, c); .log(fine, d)', "a|002.0 b|c"),
    (".asserta(p(0)); .assertz(p(9)); .abolish(p(2)); .findall(X, p(X), L); .print(L)", "[0,3,1,9]"),
    (".abolish(_[source(bob)]); .print(.count(p(_)))", "2"),
    (
        "+{ r(X) :- p(X) & X > 2 }; ?r(Y); .print(Y); -{ q(_) :- _ }; .list_rules",
        "3|r(X)[source(self)] :- (p(X) & (X>2))",
    ),
    (
        ".add_plan({ @a +!h <- .print(a) }); .add_plan({ @b +!h <- .print(b) }, self, begin); !h; .remove_plan(b); !h",
        "b|a",
    ),
    ("X = 1; +{ +!h : true <- .print(X) }; !h; -{ +!h <- _ }; .relevant_plans({ +!h }, L); .print(L)", "1|[]"),
    (
        ".add_plan({ @a +!h <- go }); .plan_label(P, a); .relevant_plan({ +!h }, P); .list_plans({ +!h })",
        "@a[source(self)] +!h : true <- go",
    ),
    (f"{TWO} .findall(N, .intend(slow(N)), L); .print(L); .drop_intention(slow(1))", "[1,2]|done2"),
    (f"{TWO} .drop_desire(slow(_)); .print(.count(.desire(slow(_))))", "0"),
    (f"{TWO} .drop_all_intentions; .print(alone); .drop_intention; .print(no)", "alone"),
    (f"{TWO} .drop_all_desires; .drop_all_events; .drop_event(slow(_)); .print(alone)", "alone"),
    (f"{TWO} .succeed_goal(slow(1)); .fail_goal(slow(2))", "failed2"),
    (f"{TWO} .suspend(slow(1)); .wait(50); .suspended(slow(N), _); .print(N); .resume(slow(1))", "done2|1|done1"),
    (
        f"{TWO} .findall(S, .intention(_, S), L); .current_intention(intention(_, [im(_, T, _, _)])); .print(L, T)",
        "[running,waiting,waiting]{ +!g[source(self)] }|done1|done2",
    ),
    ('.at("now +2 minutes", { +!slow(1) }); .at("now +1 s", "+!slow(2)"); .signal({ +!slow(3) })', "done3|done2|done1"),
    ("!!slow(1); .wait({ +!slow(2) }, 5, T); .print(T)", "5|done1"),
    (
        ".df_register(tea); .df_subscribe(tea); .df_search(tea, L); ?provider(A, S); .df_deregister(tea); .df_search(tea, []); .print(L, A, S)",
        "[agent]agenttea",
    ),
    (f"{TWO} .stopMAS; .print(no)", ""),
    (f"{TWO} .stopMAS(15); .wait(100); .print(no)", "done1|done2"),
    ("+done_with(1); .delegate(slow(1)); .wait(1); ?.goal(slow(1), S); .print(S); .cancel(slow(_))", "adopted"),
]


@pytest.mark.parametrize(("body", "expected"), STEPS, ids=[body for body, _ in STEPS])
def test_steps(body, expected):
    assert "|".join(output(f"{FACTS} {SLOW} !g. +!g <- {body}.")) == expected


def test_queries_on_goals_norms_and_history():
    agent = Subject("""
        resource funds = 9. norm n: forbidden act(0) when .done(quote(_, _), _). task g.
        @w[cost(funds, 2)] +!g <- quote(tea, _); .report_progress(0.5); .wait(over).""")
    agent.action(lambda item: 3, name="quote", returns=True)
    agent.run()
    query = ".cost(g, R, N) & .progress(g, P) & .norm(n, M, _, S) & .done(quote[item(I), result(Q)], _)"
    assert agent.query(query) == [{"R": "funds", "N": 2, "P": 0.5, "M": "forbidden", "S": "active", "I": "tea", "Q": 3}]


def test_every_internal_action_and_function_is_tested():
    tests = " ".join(path.read_text() for path in TESTS.rglob("*") if path.suffix in (".py", ".md"))
    hidden = {".inside", ".value_of", ".call_of"}  # What sub-plans, `register_function` and a norm's `.done` turn into.
    names = {*BUILTINS, *(name for name, _ in FUNCTIONS)} - hidden - {"text.vowels"}
    assert [name for name in sorted(names) if not re.search(re.escape(name) + r"\b", tests)] == []


@pytest.mark.parametrize("name", sorted(set(BUILTINS) - {".stopMAS", ".ask"}))
def test_wrong_arguments_fail_the_step_and_nothing_else(name):
    odd = ["X", "-1", '"a"', "[]", "[1|T]", "f(Y)", "{ +b }"]
    arities = BUILTINS[name].arities[:3]
    calls = [
        [odd[(at + shift * n) % len(odd)] for n in range(arity)]
        for arity in arities
        for at in range(7)
        for shift in (0, 1, 3)
    ]
    written = {f"{name}({', '.join(args)})" if args else name for args in calls}
    for call in sorted(written):
        agent = Subject('+!g(Call) <- Call. -!g(_) <- .print("failed").')
        agent.achieve(f"g({{ {call} }})")
        agent.run(1)
        assert agent.entries("error") == []


def test_users_add_their_own():
    @conation.internal_action("lib.divisors", returns=True, pure=True)
    def divisors(number: int):
        yield from (n for n in range(1, number + 1) if number % n == 0)

    conation.internal_action("lib.even")(lambda number: number % 2 == 0)
    conation.function("lib.half")(lambda number: number / 2)
    assert output("!g. +!g <- for (lib.divisors(6, D) & lib.even(D)) { .print(lib.half(D)) }.") == ["1", "3"]
    assert "raised TypeError" in ran("!g. +!g <- .print(lib.half(a)).").entries("error")[0]
    with pytest.raises(conation.ConationError, match="cannot be replaced"):
        conation.internal_action(".print")(print)
