"""Rules about earlier calls, and the duties that calls begin."""

import threading
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SetClock, attempt, guard, pay

from conation import ConationError, InDoubt


def login(email):
    if "@" not in email:
        raise LookupError(email)
    return email.partition("@")[0]


def profile(user):
    pass


def mail(to):
    pass


@pytest.mark.parametrize("asked", ["login[result(U)]", "login(_, U)"])
def test_only_a_login_that_succeeded_lets_its_own_user_in(asked):
    agent = guard(f"norm own: forbidden profile(U) unless .succeeded({asked}, _).", profile)
    agent.action(login, returns="result" not in asked)
    assert attempt(agent, "login", email="bob") and not attempt(agent, "profile", "bob")
    assert attempt(agent, "login", email="ann@a")
    assert [attempt(agent, "profile", user) for user in ("ann", "Ann", "bob")] == [True, False, False]


def test_a_failed_call_counts_but_has_no_result():
    agent = guard("norm few: forbidden login when .total(1, login(_, _), ever, N) & N >= 1.", profile)
    agent.action(login, returns=True)
    assert [attempt(agent, "login", email="bob") for _ in range(2)] == [True, False]
    assert agent.believes(".done(login, _) & not .done(login(_, bob), _) & not .done(login[result(_)], _)")


def test_a_result_is_kept_only_if_a_rule_asks_for_it():
    agent = guard("norm n: forbidden profile when .done(login, _).", login, profile)
    attempt(agent, "login", email="ann@a")
    assert agent.believes(".succeeded(login, _) & not .done(login[result(_)], _)")


def test_a_call_that_may_yet_succeed_bans_but_does_not_allow():
    def pay(to, amount):
        inside.extend(attempt(agent, name, "ann") for name in ("mail", "profile"))

    rules = "norm a: forbidden mail when .succeeded(pay, _). norm b: forbidden profile unless .succeeded(pay, _)."
    agent, inside = guard(rules, pay, mail, profile), []
    attempt(agent, "pay", "ann", 1)
    assert inside == [False, False] and attempt(agent, "profile", "ann")


def test_a_credit_counts_only_what_has_surely_come():
    def spend(to, amount):
        pass

    rules = """norm n: forbidden spend(To, N)
        unless .total(X, pay(To, X), ever, In) & .total(Y, spend(To, Y), ever, Out) & Out + N <= In."""
    agent = guard(rules, pay, spend)
    assert all(attempt(agent, "pay", to, 10) for to in ("ann", "Ann", "nobody"))
    assert not attempt(agent, "spend", "nobody", 1)
    assert [attempt(agent, "spend", to, n) for to, n in (("ann", 11), ("ann", 6), ("Ann", 6), ("Ann", 4))] == [
        False,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("amount", [-5, "5", None])
def test_a_call_that_would_spoil_a_total_is_refused(amount):
    agent = guard(
        "paid(S) :- .total(X, pay(_, X), ever, S). norm n: forbidden mail(To) when To == a & paid(S) & S > 9.",
        pay,
        mail,
    )
    assert "`.total` would add it up" in agent.perform("pay", to="ann", amount=amount).reasons[0]
    assert attempt(agent, "pay", "ann", 0) and attempt(agent, "mail", "a")


def test_a_negative_amount_from_before_the_limit_gives_nothing_back():
    agent = guard("+!sum : .total(X, pay(_, X), ever, S).")
    assert attempt(agent, "pay", "ann", -50) and agent.believes(".total(X, pay(_, X), ever, -50)")
    agent.enact("norm n: forbidden pay(_, N) when .total(X, pay(_, X), ever, S) & S + N > 10")
    assert [attempt(agent, "pay", "ann", n) for n in (11, 10)] == [False, True]


STEPS = st.tuples(
    st.sampled_from(["ann", "Ann", "bob"]),
    st.sampled_from([0.1, 0.2, 3]),
    st.sampled_from(["ok", "ok", "error", "doubt", "answer done", "answer failed"]),
    st.sampled_from([0, 0, 30, 61]),
)


@given(st.lists(STEPS, max_size=14))
def test_sums_and_searches_agree_with_a_plain_list(steps):
    def pay(to, amount, outcome, number):
        if outcome != "ok":
            raise InDoubt("pending") if outcome == "doubt" else ValueError

    rules = """norm most: forbidden most(To, N) when .total(X, pay[to(To), amount(X)], hours(1), S) & S > N.
        norm least: forbidden least(To, N) unless .total(X, pay[to(To), amount(X)], hours(1), S) & S >= N.
        norm any: forbidden any(To) when .done(pay[to(To)], _).
        norm sure: forbidden sure(To) unless .succeeded(pay[to(To)], _)."""
    agent, books = guard(rules, pay, clock=(clock := SetClock())), []
    for number, (to, amount, outcome, minutes) in enumerate(steps):
        clock.time += 60 * minutes
        if not outcome.startswith("answer"):
            attempt(agent, "pay", to, amount, outcome, number)
            books.append([to, Fraction(str(amount)), outcome, clock.time])
        elif agent.questions:
            agent.answer(agent.questions[0].id, outcome.split()[1])
            next(row for row in books if row[2] == "doubt")[2] = "ok" if "done" in outcome else "struck"
        for name in ("ann", "bob"):
            possible = [row for row in books if row[0].lower() == name and row[2] != "struck"]
            sure = [row for row in books if (row[0], row[2]) == (name, "ok")]
            wide, narrow = (
                float(sum(n for _, n, _, time in some if time > clock.time - 3600)) for some in (possible, sure)
            )
            asked = [("most", wide), ("most", wide - 0.01), ("least", narrow), ("least", narrow + 0.01)]
            assert [agent.check(f"{verb}({name}, N)", N=n).allowed for verb, n in asked] == [True, False, True, False]
            assert (agent.check(f"any({name})").allowed, agent.check(f"sure({name})").allowed) == (
                not possible,
                bool(sure),
            )
            assert len(agent.query(f".done(pay[to({name})], T)")) == sum(row[0] == name for row in possible)


WATCHED = [
    "bad(X) & not good(X)",
    "bad(X) & seen(X)",
    "seen(ann) & not good(ann)",
    ".done(pay(X, _), _) & bad(X)",
    "bad(X) & .done(pay(X, _), _) & not .succeeded(mail(X), _)",
    "bad(X) & not .succeeded(pay(X, _), _)",
    ".done(pay(X, _), _) & derived(X) & not .succeeded(mail(X), _)",
    "(.succeeded(pay(ann, _), _) | bad(bob) | .done(mail(bob), _))",
    ".done(pay(X, _), _) & .done(mail(X), _)",
    ".done(mail(_), T) & not bad(ann)",
    "level(L) & L > 3",
    "bad(X) & level(L) & L < 4 & not good(X)",
]
INPUTS = st.tuples(
    st.sampled_from(["+bad", "+good", "+seen", "-bad", "-good", "-seen", "+level", "-level", "pay", "mail"]),
    st.sampled_from(["ann", "Ann", "bob", "nobody"]),
)


@given(st.sampled_from(WATCHED), st.lists(INPUTS, max_size=10))
def test_a_watched_ban_agrees_with_one_that_is_judged_afresh(condition, inputs):
    rules = f"""input bad(_), good(_), seen(_). derived(X) :- bad(X). level(3).
        norm watched: forbidden one when {condition}. norm afresh: forbidden other when .now(_) & {condition}."""
    agent = guard(rules, pay, mail)
    for verb, name in inputs:
        if verb[0] in "+-":
            (agent.tell if verb[0] == "+" else agent.untell)(f"{verb[1:]}(X)", X=len(name) if "level" in verb else name)
        else:
            attempt(agent, verb, name, *[1] * (verb == "pay"))
        assert agent.check("one").allowed == agent.check("other").allowed


def states(agent):
    return [(str(norm.content), norm.state.value) for norm in agent.norms if norm.modality == "obliged"]


@pytest.mark.parametrize("more", ["", "& big(N)"])
def test_each_call_begins_its_own_duty(more):
    agent = guard(
        f"big(N) :- N > 0. norm n: obliged mail(To) after .succeeded(pay(To, N), _) {more} within 1 day.", pay, mail
    )
    assert [len(agent.perform("pay", to="bob", amount=1).duties) for _ in range(2)] == [1, 1]
    attempt(agent, "pay", "nobody", 1)
    attempt(agent, "mail", "bob")
    attempt(agent, "pay", "bob", 1)
    assert [state for _, state in states(agent)] == ["fulfilled", "fulfilled", "active"]


def test_only_the_first_call_that_is_asked_about_begins_a_duty():
    agent = guard("norm n: obliged mail(To) after .done(pay(To, _), _) & .done(login, _).", pay, mail, login)
    for call in [("login", "a@"), ("pay", "bob", 1), ("login", "b@"), ("pay", "bob", 1)]:
        attempt(agent, *call)
    assert len(states(agent)) == 2


def test_a_call_has_only_one_duty_however_its_condition_comes_and_goes():
    agent = guard("norm n: obliged mail(To) after .done(pay(To, _), _) & not exempt(To).", pay, mail)
    for call in [("pay", "bob", 1), ("mail", "bob"), ("pay", "bob", 1)]:
        attempt(agent, *call)
    agent.tell("exempt(bob)")
    agent.untell("exempt(bob)")
    assert [state for _, state in states(agent)] == ["fulfilled", "active"]


def test_a_new_duty_is_for_the_calls_that_start_after_it():
    agent = guard("advice a: confirm do pay(bob, _). norm n: forbidden pay when .done(pay(x, _), _).", pay, mail)
    attempt(agent, "pay", "ann", 1)
    held = agent.perform("pay", to="bob", amount=1)
    agent.enact("norm receipt: obliged mail(To) after .done(pay(To, _), _)")
    agent.answer(held.question, "yes")
    agent.run()
    assert states(agent) == [('mail("bob")', "active")]
    attempt(agent, "mail", "bob")
    agent.enact("norm receipt: obliged mail[to(To)] after .done(pay(To, _), _)")
    assert [state for _, state in states(agent)] == ["fulfilled"]


def test_a_list_of_names_gets_no_second_allowance():
    agent = guard("norm n: forbidden mail(To) when .total(1, mail(To), ever, N) & N >= 1.", mail)
    sent = ["bob", ["Bob"], ["ann", "eve"], "ann", ["cat", "eve"], ["cat"]]
    assert [attempt(agent, "mail", to) for to in sent] == [True, False, True, False, False, True]


def test_each_use_of_a_derived_sum_has_its_own_reading():
    def move(kind, amount):
        assert amount != 100

    rules = """sum(K, S) :- .total(X, move(K, X), ever, S).
        norm n: forbidden move(out, N) when sum(in, In) & sum(out, Out) & Out + N > In."""
    agent = guard(rules, move)
    assert [attempt(agent, "move", *call) for call in (("in", 50), ("OUT", 50), ("in", 100), ("out", 50))] == [
        True,
        True,
        True,
        False,
    ]


def test_each_call_begins_its_own_pause():
    agent = guard("norm pause: forbidden pay after .done(pay, _) within 1 hour.")
    for _ in range(3):
        assert [attempt(agent, "pay", "ann", 1) for _ in range(2)] == [True, False]
        agent.run(3601)


def test_an_edit_repeats_no_duty_and_loses_none(tmp_path):
    rules = "norm n: obliged mail(To) after .done(pay(To, _), _) within {} days."
    with guard(rules.format(1), pay, mail, store=tmp_path / "me.db") as agent:
        for call in [("pay", "bob", 1), ("mail", "bob"), ("pay", "bob", 1)]:
            attempt(agent, *call)
    with guard(rules.format(2), pay, mail, store=tmp_path / "me.db") as agent:
        attempt(agent, "pay", "bob", 1)
        assert sorted(state for _, state in states(agent)) == ["active", "active", "fulfilled", "lapsed"]


def test_threads_share_one_allowance_under_many_spellings():
    agent, made = guard("norm n: forbidden pay(To, N) when .total(X, pay(To, X), ever, S) & S + N > 2."), []
    threads = [
        threading.Thread(target=lambda to=to: made.extend(attempt(agent, "pay", to, 0.1) for _ in range(15)))
        for to in ("bob", "BOB", "Bob ")
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sum(made) == 20


def test_an_argument_cannot_pass_for_a_result():
    with pytest.raises(ConationError, match="`result` is also an argument"):
        guard("norm n: forbidden profile(U) unless .succeeded(report[result(U)], _).").action(
            lambda result: 1, name="report"
        )
