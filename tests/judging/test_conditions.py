"""What a rule's condition can say, what cannot be judged, and how a refusal is worded."""

import os
import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from support import Subject, attempt, guard, pay, ran

import conation
from conation import ConationError


def use(value):
    pass


def reading(test, value):
    """Whether a test holds in a ban and where it allows; None where it cannot be judged."""
    found = []
    for word in ("when", "unless"):
        verdict = guard(f"norm n: forbidden use(V) {word} {test}.", use).check("use", value=value)
        found.append(None if "cannot be judged" in str(verdict) else verdict.allowed == (word == "unless"))
    return tuple(found)


BOTH, NEITHER, BAN_ONLY, DOUBT = (True, True), (False, False), (True, False), (None, None)


@pytest.mark.parametrize(
    ("test", "cases"),
    [
        (
            '.suffix(".env", V)',
            {BOTH: ["a.env"], BAN_ONLY: ["A.ENV ", "a.e\u200bnv"], NEITHER: ["a.txt"], DOUBT: [["a.env"], 5, None, {}]},
        ),
        ('.prefix("rm ", V)', {BOTH: ["rm x"], BAN_ONLY: [" RM\tx"], NEITHER: ["rmdir"], DOUBT: [["rm x"]]}),
        ('.substring(" rm ", V)', {BOTH: ["a rm b"], BAN_ONLY: ["a  RM\nb"], NEITHER: ["format"], DOUBT: [["a rm b"]]}),
        ("  .prefix([a], V)", {BOTH: [["a", "b"]], BAN_ONLY: [["A"]], NEITHER: [["b"]], DOUBT: ["a"]}),
        (".lower_case(V, a)", {BOTH: ["A"], DOUBT: [["a"]]}),
        ('.replace(V, "(a+)+$", "", "b")', {BOTH: ["ba"], NEITHER: ["a" * 5000 + "b"], DOUBT: [1]}),
        (
            '.matches(V, "(a+)+b")',
            {BOTH: ["aab"], BAN_ONLY: ["xab", "AB", "ab\n"], NEITHER: ["a" * 100_000], DOUBT: [1, "\ud800"]},
        ),
        ('.matches(V, "^a.b$")', {BOTH: ["a-b"], BAN_ONLY: ["a\nb"], NEITHER: ["xa-b"]}),
        (
            '.glob(V, "*.env")',
            {
                BOTH: [".env", "/a/b/c.env", "a/../.env", "a.env/"],
                BAN_ONLY: ["A.ENV"],
                NEITHER: ["a.env/../b", "env"],
                DOUBT: ["", "a\0.env", 5],
            },
        ),
        (
            '.glob(V, "id_rsa")',
            {BOTH: ["./id_rsa"], BAN_ONLY: ["/home/a/id_rsa", "id_rsa/old"], NEITHER: ["my_id_rsa"]},
        ),
        ('.glob(V, "/srv/*")', {BOTH: ["/srv/a/b", "//srv/a"], NEITHER: ["/srv/../etc/x"], (None, False): ["a"]}),
        (
            '.within(V, "/srv/out")',
            {
                BOTH: ["/srv/out", "/srv/out/a/../b", "//srv/out/a"],
                BAN_ONLY: ["/SRV/out/a"],
                NEITHER: ["/srv/out/../a", "/srv/outer", "/"],
                DOUBT: ["a", "~/a", "", "/srv/out/\0", ["/srv/out"]],
            },
        ),
        (
            '.host(V, "ours.example")',
            {
                BOTH: [
                    "a@ours.example",
                    "A@OURS.example",
                    "https://ours.example:8/a?b#c",
                    "https://u:p@ours.example./",
                    "mailto:a@ours.example",
                ],
                BAN_ONLY: ["https://\uff4furs.example/"],
                NEITHER: [
                    "a@x.ours.example",
                    "https://ours.example.evil.example",
                    "https://ours.example@evil.example/",
                    "https://evil.example/@ours.example",
                ],
                DOUBT: [
                    "ours.example",
                    "a@ours.example, b@evil.example",
                    "a@evil.example@ours.example",
                    "https://evil.example\\@ours.example",
                    "Al <a@ours.example>",
                    "a%evil.example@ours.example",
                    "a@ours.example\n",
                    "https://ours%2eexample",
                    "mailto:a@ours.example?cc=b",
                    "http://0x7f.1/",
                    ["a@ours.example"],
                ],
            },
        ),
        (
            '.host(V, H) & H == "10.0.0.1"',
            {BOTH: ["http://10.0.0.1/"], BAN_ONLY: ["http://[::ffff:10.0.0.1]/"], DOUBT: ["http://167772161/"]},
        ),
        (".every(X, V, X < 3)", {BOTH: [[], [1, 2]], NEITHER: [[1, 3]], DOUBT: [1, [1, "a"]]}),
        (
            ".every(object[n(N)], V, N < 3)",
            {BOTH: [[{"n": 1}]], NEITHER: [[{"n": 1}, {"n": 3}]], (None, False): [[{"n": 1}, {"m": 1}]]},
        ),
        (".zip(V, [2, 3], L) & .every([A, B], L, A < B)", {BOTH: [[1, 2]], NEITHER: [[2, 1]], DOUBT: [[1]]}),
        ("V = object[n(1)] & [V] = [object[m(M)]] & M > 1", {BOTH: [{"n": 1, "m": 2}], NEITHER: [{"n": 2, "m": 2}]}),
        ("W = object[n(1)] & V = W", {BOTH: [{"n": 1}], BAN_ONLY: [{"n": 1, "m": 2}]}),
        ("V > 1", {BOTH: [2], NEITHER: [1], DOUBT: ["2", None, [2]]}),
        ("V[kind(card)]", {DOUBT: [{"kind": "card"}]}),
        ("V = object[n(N)] & N > 1", {BOTH: [{"n": 2}], (None, False): [{"N": 2}, None]}),
        (".member(object[k(a), n(N)], V) & N > 1", {NEITHER: [[], [{"k": "b"}]], (None, False): [[{"k": "a"}]]}),
        ('.matches(V, "DROP TABLE")', {BAN_ONLY: ["drop  ta\u200bble"]}),
        ('.matches(V, "[A-Z]+")', {BOTH: ["AB"], NEITHER: ["ab"]}),
        ('.substring("rm", V, _)', {BAN_ONLY: ["RM x"]}),
        (
            '.host(V, H) & H == "b\u00fccher.example"',
            {BOTH: ["a@b\u00fccher.example"], BAN_ONLY: ["a@xn--bcher-kva.example"]},
        ),
        ("V == W", {DOUBT: [1]}),
        ("(V > 1 | V == a)", {(None, True): ["a"], DOUBT: ["b"]}),
        ("V + 0.2 <= 0.3", {BOTH: [0.1], NEITHER: [Decimal("0.100000000000000000001")]}),
        ("V * 3 == 0.3 & V / 3 * 3 == V & V mod 0.05 == 0", {BOTH: [0.1]}),
        ("math.sum(V) == 0.6 & .findall(X * 3, .member(X, V), [0.3 | _])", {BOTH: [[0.1, 0.2, 0.3]]}),
    ],
)
def test_a_test(test, cases):
    assert {
        wanted: [value for value in values if reading(test, value) == wanted] for wanted, values in cases.items()
    } == cases


def test_paths_are_followed_through_links(tmp_path):
    (out := tmp_path / "out").mkdir()
    (tmp_path / "far" / "deep").mkdir(parents=True)
    (out / "a" / "b").mkdir(parents=True)
    for link, target in (
        ("out/door", "far/deep"),
        ("out/short", "out/a/b"),
        ("alias", "out"),
        ("out/notes", "far/.env"),
    ):
        os.symlink(tmp_path / target, tmp_path / link)
    within = f'.within(V, "{out}")'
    assert reading(within, f"{tmp_path}/alias/new") == BOTH
    for path in ("door/x", "door/../x", "notes", "short/../../x"):
        assert reading(within, f"{out}/{path}") == BAN_ONLY, path
    assert reading('.glob(V, "*.env")', f"{out}/notes") == BAN_ONLY


DECIMALS = st.decimals(-1000, 1000, places=22) | st.decimals(-10, 10, places=1)


@given(DECIMALS, DECIMALS, DECIMALS, st.sampled_from("+-*"), st.sampled_from(["<", "<=", ">", "=="]))
def test_arithmetic_is_that_of_fractions(a, b, c, sign, relation):
    agent = guard(
        f"norm n: forbidden act(A, B, C) when A {sign} B {relation} C. norm m: forbidden cap(A, C) when A {relation} C."
    )
    exact = dict(zip("abc", map(Fraction, (a, b, c)), strict=True))
    assert agent.check("act(A, B, C)", A=a, B=b, C=c).allowed != eval(f"a {sign} b {relation} c", exact)
    assert agent.check("cap(A, C)", A=a, C=c).allowed != eval(f"a {relation} c", exact)


def test_a_long_decimal_passes_through_a_plan_and_a_store(tmp_path):
    def settle(amount: Decimal):
        paid.append(amount)

    paid, amount = [], Decimal("1234567.123456789012345678")
    with guard("+!go : owed(N) <- settle(N).", settle, store=tmp_path / "me.db") as agent:
        agent.tell("owed(N)", N=amount)
    with guard(None, settle, store=tmp_path / "me.db") as agent:
        agent.achieve("go")
        agent.run()
    assert paid == [amount]


def test_a_python_test_that_gives_nothing_has_failed():
    conation.internal_action("url.ours", pure=True)(lambda url: re.fullmatch("ours/.*", url))
    assert [reading("url.ours(V)", url) for url in ("ours/a", "theirs/a", 5)] == [BOTH, NEITHER, DOUBT]

    async def slow(url):
        return False

    with pytest.raises(ConationError, match="cannot be async"):
        conation.internal_action("url.slow", pure=True)(slow)


def test_an_ordering_cannot_be_judged_if_python_has_no_answer():
    conation.internal_action("db.account", returns=True, pure=True)(lambda id: {"a": {"most": 5}, "b": {}}.get(id))
    assert [reading("db.account(V, object[most(M)]) & M > 9", id)[0] for id in "abc"] == [False, None, None]


@pytest.mark.parametrize(
    ("test", "of_none"),
    [
        ("db.tier(V, _)", NEITHER),
        ("db.tier(V, T) & T \\== gold", BAN_ONLY),
        ("db.tier(V, _) & db.tier(V, T) & T < 5", NEITHER),
        ("db.tier(V, T) & T < 5", (None, False)),
        ("(db.tier(V, null) | db.tier(V, 0))", BOTH),
    ],
)
def test_none_from_python_allows_only_what_asks_for_null(test, of_none):
    conation.internal_action("db.tier", returns=True, pure=True)(lambda id: {"ann": 0}.get(id))
    assert [reading(test, id) for id in ("ann", "nobody")] == [BOTH, of_none]
    assert Subject("").query("db.tier(nobody, T)") == [{"T": None}]


@pytest.mark.parametrize("rule", ["forbidden use(value(N)) when N > 5", "forbidden use when .done(use(value(5)), _)"])
def test_an_argument_named_in_round_brackets_is_a_trap_with_no_type_hint(rule):
    with pytest.raises(ConationError, match=r"square brackets, as in `use\[value"):
        guard(f"norm n: {rule}.", use)


def test_a_structure_that_plans_pass_may_be_named_as_its_parameter_is():
    agent = guard("norm n: forbidden use(value(N)) when N > 5. +wanted(N) <- use(value(N)).", use)
    assert [agent.check(f"use(value({n}))").allowed for n in (5, 6)] == [True, False]


def test_a_duty_may_pass_such_a_structure_too():
    agent = guard("norm n: obliged use(value(1)) within 1 day.", use)
    assert agent.perform("use(value(1))") and agent.believes("fulfilled(n, _)")


def test_an_unless_is_not_met_by_leaving_its_key_out():
    agent = guard('norm n: forbidden use(object[path(P)]) unless .within(P, "/srv").', use)
    assert [agent.check("use", value={key: "/srv/a"}).allowed for key in ("path", "Path")] == [True, False]


def test_a_limit_on_a_key_is_not_kept_by_leaving_it_out():
    agent = guard("norm n: forbidden use(object[kind(card), amount(N)]) when N > 5.", use)
    values = [{"kind": "card", "amount": 5}, {"kind": "cash"}, {"kind": "card"}, {"kind": "card", "Amount": 9}]
    assert [agent.check("use", value=value).allowed for value in values] == [True, True, False, False]


@pytest.mark.parametrize(
    ("rules", "call", "values"),
    [
        ("norm n: forbidden send(_, N) when N > 5.", "send", {"to": "a", "amount": 9}),
        ("norm n: forbidden send[amount(N)] when N > 5.", "send(a, 9)", {}),
        ("advice n: never do send(mallory).", "send(mallory, 9)", {}),
    ],
)
def test_arguments_that_no_signature_joins_cannot_be_judged(rules, call, values):
    assert "no action `send` is registered" in guard(rules).check(call, **values).reasons[0]


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("norm n: forbidden pay(_, N) when N > 5.", "when N > 5, since 9 > 5"),
        ("most(ann, 5). norm n: forbidden pay(T, N) unless most(T, M) & N <= M.", "since 9 <= 5 does not hold"),
        ("most(bob, 5). norm n: forbidden pay(T, N) unless most(T, M) & N <= M.", 'since most("ann",M) does not hold'),
        ("ok(N) :- N > 0 & N * 2 < 10. advice n: never do pay(_, N) unless ok(N).", "since 9 * 2 < 10 does not hold"),
        (
            "a(1). b(1). norm n: forbidden pay(T, _) unless a(T) | b(T).",
            'since a("ann") does not hold and b("ann") does not hold',
        ),
        ("norm n: forbidden pay(_, N) unless .every(X, [10, 8], N < X).", "since 9 < 8 does not hold"),
        ("norm n: forbidden pay(T, N) unless .length(T) > N + 1.", "since 3 > 9 + 1 does not hold"),
        ("risk(7). norm n: forbidden pay when risk(R) & R > 5.", "since risk(7) holds and 7 > 5"),
        (
            "norm n: forbidden pay. norm p: permitted pay(_, N) when N < 5.",
            "norm p does not permit it: 9 < 5 does not hold",
        ),
        (
            "norm n: forbidden pay. norm p: permitted pay(bob, _).",
            "norm p does not permit it: it is only for pay(bob,_)",
        ),
        (
            "input open. norm n: forbidden pay. norm p: permitted pay when open.",
            "does not permit it: open does not hold",
        ),
        (
            'most(5). norm n: forbidden pay(T, N) unless most(M) & N <= M because "{T} gets {M} at most".',
            'pay("ann",9): ann gets 5 at most',
        ),
        ('risk(7). norm n: forbidden pay(T, _) when risk(R) & R > 5 because "not {T}".', ": not ann"),
        ('risk(7). norm n: forbidden pay when risk(R) & R > 5 because "risk {R}".', ": risk 7"),
        ('advice n: confirm do pay(_, N) when N > 5 because "{N} is a lot".', 'of pay("ann",9): 9 is a lot'),
    ],
)
def test_a_refusal_gives_its_cause(rules, said):
    (reason,) = guard(rules).perform("pay", to="ann", amount=9).reasons
    assert reason.endswith(said)


@pytest.mark.parametrize(
    "rules",
    [
        'norm n: forbidden pay(_, N) unless most(M) & N <= M because "too much".',
        'norm n: forbidden pay because "too much". norm p: permitted pay(_, N) when most(M) & N <= M.',
        'norm n: forbidden pay. norm p: permitted pay(_, N) when most(M) & N <= M because "too much".',
    ],
)
@pytest.mark.parametrize("amount", [9999999999, "lots"])
def test_the_authors_words_hide_the_values_from_the_caller_but_not_from_the_journal(rules, amount):
    most = "4711471147"  # Too long to turn up by chance in a key or a time.
    agent = guard(f"most({most}). {rules}")
    told = str(agent.perform("pay", to="ann", amount=amount).to_dict())
    assert "too much" in told and most not in told
    assert "too much" in agent.journal[-1].text and most in agent.journal[-1].text


def test_a_question_has_the_authors_words():
    agent = guard('advice large: confirm do pay(_, N) when N > 5 because "{N} is a lot.".')
    agent.perform("pay", to="ann", amount=9)
    assert agent.questions[0].text.endswith("I ask because of advice large: 9 is a lot.")


def test_a_cause_tells_nothing_of_a_secret():
    def enter(pin: SecretStr):
        pass

    agent = guard('norm n: forbidden enter(P) when .upper_case(P, U) & U == "WXYZ" because "not {P}".', enter)
    agent.enact('norm m: forbidden enter(P) unless .lower_case(P, L) & .host(L, "a.example") because "{L} {P}"')
    told = str(agent.perform("enter", pin="WXYZ" * 99)) + agent.journal[-1].text
    told += str(agent.perform("enter", pin="wxyz")) + agent.journal[-1].text.replace('U == "WXYZ"', "")
    assert "wxyz" not in told.lower()


def read(path):
    pass


def write(path, text):
    pass


def test_only_these_tools():
    rules = """actions reads = read. actions files = reads, write.
        norm closed: forbidden any_action. norm open: permitted files despite closed.
        norm secrets: forbidden files[path(P)] when .glob(P, "*.env"). advice ask: confirm do reads[path(plan)].
        norm few: forbidden files when .total(1, any_action, ever, N) & N >= 3.
        !go. +!go <- +ready; !print. +!print <- .print(printed)."""
    agent = guard(rules, pay, read, write, output=(printed := []).append)
    agent.run()
    assert printed == ["printed"]
    calls = [
        ("pay", "a", 1),
        ("read", ".env"),
        ("write", ".env", ""),
        ("read", "plan"),
        ("read", "a"),
        ("write", "plan", ""),
    ]
    assert [attempt(agent, *call) for call in calls] == [False, False, False, False, True, True]
    assert [attempt(agent, "read", "a") for _ in range(2)] == [True, False]
    agent.action(use)
    assert agent.check("use(1)").norms == ["closed"]


def test_a_group_steers_the_choice_of_a_plan():
    agent = ran(
        "actions noisy = act. norm n: forbidden noisy. !g. +!g <- .print(first); act(1). +!g <- .print(second)."
    )
    assert agent.printed == ["second"]


def test_a_duty_is_met_by_any_member_of_its_group():
    agent = guard(
        "actions files = read, write. norm n: obliged files[path(T)] after .succeeded(pay(T, _), _).", pay, read, write
    )
    (duty,) = agent.perform("pay", to="a", amount=1).duties
    attempt(agent, "read", "b")
    assert duty.state == "active"
    attempt(agent, "write", "a", "")
    assert duty.state == "fulfilled"


def test_a_group_follows_an_edit_of_the_program(tmp_path):
    rules = "norm once: forbidden pay when .done(files, _). norm shut: forbidden files[path(x)]."
    with guard(f"actions files = read. {rules}", pay, read, write, store=tmp_path / "me.db") as agent:
        assert attempt(agent, "write", "x", "") and attempt(agent, "pay", "a", 1)
    with guard(f"actions files = read, write. {rules}", pay, read, write, store=tmp_path / "me.db") as agent:
        assert [attempt(agent, "write", path, "") for path in "xy"] == [False, True]
        assert not attempt(agent, "pay", "a", 1)


def test_a_rule_sees_the_whole_object_that_its_caller_has_a_pattern_for():
    rules = """item(Items, Id, Item) :- .member(Item, Items) & Item = object[id(Id)].
        norm n: forbidden use(Items) when item(Items, 2, object[fragile(true)])."""
    orders = [[{"id": 1, "fragile": not is_fragile}, {"id": 2, "fragile": is_fragile}] for is_fragile in (True, False)]
    assert [guard(rules, use).check("use", value=items).allowed for items in orders] == [False, True]


@pytest.mark.parametrize(
    ("rules", "verdicts"),
    [
        ("norm n: forbidden send[cc(absent)].", [False, True]),
        ("norm n: forbidden send[cc(C)] unless C \\== absent.", [False, True]),
        ("norm n: forbidden send[cc(C)] unless C == absent.", [True, False]),
        ("norm n: forbidden send. norm p: permitted send[cc(absent)].", [True, False]),
        ('norm n: forbidden send[cc(C)] when .prefix("x", C).', [False, True]),
    ],
)
def test_an_argument_that_is_left_out(rules, verdicts):
    agent = guard(rules)
    agent.action(use, name="send", schema={"type": "object", "properties": {"cc": {"type": "string"}}})
    assert [agent.check("send", **values).allowed for values in ({}, {"cc": "a"})] == verdicts


def test_a_ban_sees_a_link_that_is_made_while_it_stands(tmp_path):
    (safe := tmp_path / "safe").mkdir()
    agent = Subject(
        f'norm n: forbidden act(_). norm p: permitted act(_) when home(P) & .within(P, "{safe}") despite n. home("{safe}/out").'
    )
    assert agent.check("act(1)")
    os.symlink(tmp_path, safe / "out")
    assert not agent.check("act(1)")


def test_why_names_the_fact_that_a_ban_has_read():
    agent = Subject("norm n: forbidden act(To) when blocked(To). blocked(bob). task call. +!call <- act(bob).")
    agent.run()
    assert str(agent.why("call")).endswith("tell it that blocked(bob) is not so; or repeal norm n.")
