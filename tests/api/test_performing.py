"""The gate for callers with their own loop."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from support import Subject, ran

from conation import Agent, ConationError

DAILY = "norm daily: forbidden refund(_, _) when .total(1, refund(_, _), days(1), Count) & Count >= 3."
IN_ALL = "norm cap: forbidden refund(Who, N) when .total(X, refund(Who, X), ever, Sum) & Sum + N > 500."


def shop(program):
    agent, paid = Subject(program), []

    @agent.action(returns=True)
    def refund(customer: str, amount: float = 10):
        time.sleep(0.001)
        paid.append((customer, amount))
        return len(paid)

    return agent, paid


def test_an_allowed_action_gives_its_result_and_a_refused_one_its_norm():
    agent, paid = shop("norm big: forbidden refund[amount(A)] when A > 50.")
    assert agent.perform("refund(C, 20)", C="Ada").result == 1
    verdict = agent.perform("refund[amount(A), customer(ada)]", A="60")
    assert (verdict.allowed, verdict.norms, paid) == (False, ["big"], [("Ada", 20)])


def test_checking_records_nothing():
    agent, paid = shop(DAILY)
    assert all(agent.check("refund(ada, 1)") for _ in range(9))
    assert paid == []


def test_a_daily_limit_frees_up():
    agent, _ = shop(DAILY)
    assert [agent.perform("refund(ada, 1)").allowed for _ in range(4)] == [True, True, True, False]
    agent.run(timedelta(days=1, seconds=1))
    assert agent.perform("refund(ada, 1)").allowed


def test_threads_cannot_exceed_a_limit():
    agent, paid = shop(IN_ALL)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: agent.perform("refund(C, 90)", C="ab"[n % 2]), range(40)))
    assert sorted(paid) == [("a", 90)] * 5 + [("b", 90)] * 5


def test_concurrent_async_calls_cannot_exceed_a_limit():
    agent = Subject(DAILY)

    @agent.action
    async def refund(customer, amount):
        await asyncio.sleep(0)

    async def together():
        return await asyncio.gather(*(agent.aperform("refund(ada, 1)") for _ in range(9)))

    assert sum(map(bool, asyncio.run(together()))) == 3


@pytest.mark.parametrize(("answer", "count"), [("yes", 2), ("no", 0)])
def test_held_calls_are_judged_again_and_done_once(answer, count):
    agent, paid = shop(f"{IN_ALL} advice ask: confirm do refund(_, _).")
    held = [agent.perform("refund(ada, N)", N=amount) for amount in (200, 201, 202)]
    assert all(verdict.needs_confirmation for verdict in held)
    assert paid == []
    for verdict in held:
        agent.answer(verdict.question, answer)
    agent.run()
    agent.run()
    assert len(paid) == count


def test_performing_fulfils_a_duty_and_can_begin_one():
    agent, _ = shop("owed(ada). norm pay_back: obliged refund(C, 5) after owed(C) within 1 day.")
    agent.perform("refund(ada, 5)")
    assert agent.believes("fulfilled(pay_back, _)")


def test_mistakes():
    agent, paid = shop("")
    with pytest.raises(ConationError, match="no action `refnud`; did you mean `refund`"):
        agent.perform("refnud(ada, 1)")
    with pytest.raises(ConationError, match="ZeroDivisionError"):
        agent.perform("boom")
    assert "amount" in agent.perform("refund(ada, lots)").reasons[0]
    assert not agent.perform("refund(Anyone, 1)").allowed
    assert paid == []


def test_why_an_action_was_refused():
    agent, _ = shop("norm big: forbidden refund(_, A) when A > 50.")
    agent.perform("refund(ada, 60)")
    assert "norm big forbids refund(ada,60" in str(agent.why("refund(ada, 60)"))
    assert "In force" in str(agent.why("big"))


def test_a_belief_that_a_rule_derives_breaks_a_prohibition():
    agent = ran("overdrawn :- balance(B) & B < 0. norm solvent: forbidden overdrawn sanction fined.")
    assert not agent.believes("fined")
    agent.tell("balance(-1)")
    assert agent.believes("fined")


VALUES = st.sampled_from(["1", "2", "2.5", "a", "b", '"a"', "f(a)", "[3]"])
CONDITIONS = st.recursive(
    st.sampled_from(["p(X)", "q(X, Y)", "q(Y, Z) & p(Z)", "X == Y", "X \\== a", "X = f(_)", ".member(Y, [1, a])"]),
    lambda inner: st.builds(str.format, st.sampled_from(["({} & {})", "({} | {})", "(not ({}))"]), inner, inner),
    max_leaves=4,
)


@given(CONDITIONS, st.lists(st.tuples(VALUES, VALUES), max_size=4), VALUES, VALUES)
def test_a_verdict_agrees_with_a_query(condition, facts, x, y):
    agent = Subject(
        f"norm n: forbidden do(X, Y) when {condition}." + "".join(f" p({a}). q({a}, {b})." for a, b in facts)
    )
    assert agent.check(f"do({x}, {y})").allowed != agent.believes(f"X = {x} & Y = {y} & {condition}")


@given(
    st.sampled_from(["p(X)", "p(X) & q(X)", "p(X) & not q(X)", "r(X)", "p(X) & q(_)", "(p(X) | q(X))"]),
    st.lists(st.tuples(st.sampled_from(["tell", "untell"]), st.sampled_from("pq"), st.integers(1, 3)), max_size=12),
)
def test_the_active_instances_are_the_answers_to_the_condition(condition, changes):
    agent = Subject(f"r(X) :- p(X) & q(X). norm n: obliged done(X) when {condition}.")
    for verb, name, value in changes:
        getattr(agent, verb)(f"{name}({value})")
        active = sorted(str(norm.content) for norm in agent.norms if norm.state == "active")
        assert active == sorted({f"done({found['X']})" for found in agent.query(condition)})


def test_a_bare_name_takes_arguments_by_name():
    agent, paid = shop("norm big: forbidden refund(_, A) when A > 50.")
    calls = [
        {"amount": 5, "customer": "Ada"},
        {"customer": "a", "amount": 60},
        {"customer": "a", "x": 1},
        {"amount": 5},
    ]
    calls += [{"customer": "a", "amount": float("nan")}]
    assert [agent.check("refund", **call).allowed for call in calls] == [True, False, False, False, False]
    assert [agent.perform("refund", **call).allowed for call in calls] == [True, False, False, False, False]
    assert paid == [("Ada", 5)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("refund(18, _)", "`customer` cannot be 18"),
        ('refund[amount("5")]', '`amount` is judged as 5, not "5"'),
        ("refund(C, _) when .done(refund(C, _), ever)", "for any time, write `_`"),
    ],
)
def test_a_prohibition_that_could_never_apply_is_an_error(pattern, message):
    with pytest.raises(ConationError, match=message):
        shop(f"norm n: forbidden {pattern}.")


def test_a_duty_after_a_call():
    agent, _ = shop("norm n: obliged notify(C) after refund(C, _).")
    assert "write `.succeeded(refund(C,_), _)`" in agent.review()[0].text
    agent, _ = shop("norm n: obliged notify(C) after .done(refund(C, _), _).")
    agent.perform("refund(ada, 5)")
    assert ([str(norm.content) for norm in agent.norms], agent.review()) == (["notify(ada)"], [])


def test_equal_calls_join_one_question_and_one_that_did_not_happen_is_not_counted():
    rules = "advice a: confirm do pay(N) when N > 50. norm n: forbidden pay(N) when .total(X, pay(X), ever, S) & S + N > 100."
    agent, calls = Agent(rules, told=lambda entry: None), []

    @agent.action
    def pay(amount: int, note: str | None = None):
        calls.append(amount)
        raise TimeoutError

    assert agent.perform("pay(60)").question == agent.perform("pay", amount="60", note=None).question == 1
    with pytest.raises(ConationError, match="may have happened; the user has question 2"):
        agent.perform("pay(45)")
    assert (agent.perform("pay(45)").question, calls, agent.check("pay(60)").norms) == (2, [45], ["n", "a"])
    agent.answer(2, "failed")
    agent.run()
    assert agent.check("pay(60)").norms == ["a"]


class Price(BaseModel):
    amount: float


class Order(BaseModel):
    price: Price | None
    notes: dict[str, str] = {}


def refund(order: Order): ...


@pytest.mark.parametrize("typo", ["object[prise(P)]", "object[price(object[amout(P)])]"])
def test_a_pattern_may_not_ask_for_a_key_that_an_argument_lacks(typo):
    agent = Agent(f"norm cap: forbidden refund[order({typo})] when P > 100.")
    with pytest.raises(ConationError, match=r"takes no key `(prise|amout)`.*`(price|amount)`"):
        agent.action(refund)


def test_a_pattern_reaches_into_nested_and_open_objects():
    agent = Agent("""
        norm cap: forbidden refund(object[price(object[amount(P)])]) when P > 100.
        norm rude: forbidden refund(object[notes(object[tone(rude)])]).""")
    agent.action(refund)
    orders = [{"price": {"amount": 5}}, {"price": {"amount": 500}}, {"price": None, "notes": {"tone": "rude"}}]
    assert [agent.check("refund(O)", O=order).allowed for order in orders] == [True, False, False]


def test_a_pattern_may_name_keys_that_a_schema_leaves_open():
    agent = Agent("norm cap: forbidden refund[order(object[amount(N)])] when N > 100.")
    agent.action(lambda arguments: None, name="refund", schema={"type": "object", "required": ["order"]})
    assert [agent.check("refund", order={"amount": n}).allowed for n in (5, 500)] == [True, False]
