"""What is judged is what is run."""

import enum
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AliasChoices, BaseModel, Field, SecretStr, computed_field
from support import Subject

from conation import ConationError
from conation.actions.values import Packer, judged, unpacked


class Colour(enum.Enum):
    RED = "red"


class Line(BaseModel):
    price: Decimal = Field(alias="unitPrice")
    fee: Decimal = Field(Decimal(0), exclude=True)
    id: uuid.UUID = Field(default_factory=uuid.uuid4)


class Login(BaseModel):
    password: SecretStr


@dataclass
class Box:
    items: Iterable[int]


def taking(hint, rules="", **options):
    """An agent with the action `take(x: hint)`, and the values that this has got."""
    agent, got = Subject(rules, **options), []

    def take(x):
        got.append(x)

    take.__annotations__ = {} if hint is None else {"x": hint}
    agent.action(take)
    return agent, got


EXACT = [
    (Decimal, Decimal("1.234567890123456789")),
    (SecretStr, SecretStr("hunter2")),
    (Login, Login(password="hunter2")),
    (Line, Line(unitPrice="0.10", fee="7")),
    (bytes, b"\x89PNG"),
    (timedelta, timedelta(hours=1)),
    (date, date(2027, 1, 4)),
    (Colour, Colour.RED),
    (set[int], {1, 2}),
    (dict[int, bool], {1: True}),
    (str, "true"),
    (None, {"a": [Decimal("0.1"), None, b"\xff"]}),
    (None, {f"k{n}": n for n in range(2000)}),
]


@pytest.mark.parametrize(("hint", "value"), EXACT)
def test_the_function_gets_exactly_the_value_at_once_and_after_a_restart(tmp_path, hint, value):
    agent, got = taking(hint, store=tmp_path / "me.db")
    with agent:
        assert agent.perform("take", x=value) and agent.perform("take(X)", X=value)
        agent.advise("advice ask: confirm do take(_)")
        agent.answer(agent.perform("take", x=value).question, "yes")
    agent, later = taking(hint, None, store=tmp_path / "me.db")
    with agent:
        agent.run()
    assert [(one, type(one)) for one in got + later] == [(value, type(value))] * 3


def test_an_object_that_no_hint_can_rebuild_is_not_replaced_by_another_after_a_restart(tmp_path):
    agent, got = taking(None, "advice ask: confirm do take(_).", store=tmp_path / "me.db")
    with agent:
        agent.answer(agent.perform("take", x=date(2027, 1, 4)).question, "yes")
    agent, got = taking(None, None, store=tmp_path / "me.db")
    with agent:
        agent.run()
        assert got == [] and "only exact type hints can rebuild" in agent.entries("error")[0]


def test_a_default_that_is_made_anew_is_the_one_that_was_shown(tmp_path):
    agent, got = taking(Line, "advice ask: confirm do take(_).", store=tmp_path / "me.db")
    with agent:
        question = agent.perform("take", x={"unitPrice": 1}).question
        text = agent.questions[0].text
    agent, got = taking(Line, None, store=tmp_path / "me.db")
    with agent:
        assert agent.perform("take", x={"unitPrice": 1}).question == question
        agent.answer(question, "yes")
        agent.run()
    assert str(got[0].id) in text


@pytest.mark.parametrize(
    "make", [lambda: [1, 99], lambda: iter([1, 99]), lambda: (n for n in (1, 99)), lambda: {1: 0, 99: 0}.keys()]
)
def test_an_iterable_is_judged_whole_and_arrives_whole(make):
    agent, got = taking(Iterable[int], "norm big: forbidden take(L) when careful & .member(N, L) & N > 50.")
    assert agent.perform("take", x=make()) and list(got[0]) == [1, 99]
    agent.tell("careful")
    assert agent.perform("take", x=make()).norms == ["big"]


def test_an_iterable_inside_another_value_is_too():
    agent, got = taking(Box, "norm big: forbidden take(object[items([_, 99])]).")
    assert [agent.perform("take", x={"items": ["1", n]}).allowed for n in (2, 99)] == [True, False]
    assert list(got[0].items) == [1, 2]


def test_the_gate_sees_excluded_fields_and_decimals_as_numbers():
    agent, _ = taking(
        list[Line], "norm cap: forbidden take(L) when .member(object[unitPrice(P), fee(F)], L) & P + F > 100."
    )
    lines = [{"unitPrice": "50", "fee": "50"}, {"unitPrice": "50", "fee": "51"}]
    assert [agent.check("take", x=[line]).allowed for line in lines] == [True, False]


@given(st.integers(-(10**6), 10**6), st.integers(0, 4), st.sampled_from(["1e-25", "-1e-18", "0"]))
def test_a_decimal_is_judged_on_the_right_side_of_a_limit(digits, places, nudge):
    limit = Decimal(digits).scaleb(-places)
    seen = judged(Packer().pack(value := limit + Decimal(nudge)))
    assert (seen > float(limit), seen < float(limit)) == (value > limit, value < limit)


PLAIN = st.none() | st.booleans() | st.text() | st.binary() | st.integers(-(10**30), 10**30) | st.decimals(-1e9, 1e9)


@given(st.recursive(PLAIN, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab. "), inner), max_leaves=10))
def test_a_portable_term_loses_nothing(value):
    assert repr(unpacked(Packer().pack(value))) == repr(value)


def test_a_field_gives_its_default_and_its_constraints():
    agent, got = Subject("norm cap: forbidden pay[fee(F)] when F > 5."), []

    @agent.action
    def pay(
        amount: int = Field(gt=0),
        fee: Annotated[int, Field(ge=0)] = 9,
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        n: int = Field(3),
    ):
        got.append((amount, fee, tags, n))

    calls = [{"amount": 1}, {"amount": 0, "fee": 1}, {"amount": 1, "fee": -1}, {"fee": 1}, {"amount": "1", "fee": 1}]
    assert [agent.perform("pay", **call).allowed for call in calls] == [False, False, False, False, True]
    assert got == [(1, 1, [], 3)]
    assert agent.actions[-1].schema["required"] == ["amount"]


LOOP = []
LOOP += LOOP, LOOP
DEEP = [1]
for _ in range(300):
    DEEP = [DEEP]


@pytest.mark.parametrize(
    "odd", [float("nan"), Decimal("Infinity"), object(), LOOP, DEEP, {"[a]": 1}, iter(int, 1), 10**400]
)
def test_a_value_that_the_gate_cannot_take_in_is_refused_with_its_neighbours(odd):
    agent, got = taking(None)
    verdict = agent.perform("take", x=odd if hasattr(odd, "__next__") else ("mallory", odd))
    assert (verdict.allowed, got, agent.questions) == (False, [], [])
    assert "`take` cannot take this as `x`" in verdict.reasons[0]


def test_a_caller_cannot_change_a_call_that_waits():
    agent, got = taking(None, "advice ask: confirm do take(_).")
    order = {"to": ["ann"]}
    agent.answer(agent.perform("take", x=order).question, "yes")
    order["to"][0] = "mallory"
    agent.run()
    assert got == [{"to": ["ann"]}]


@pytest.mark.parametrize("answer", ["yes", "retry"])
def test_a_call_that_waits_is_kept_by_name(tmp_path, answer):
    def old(to: str, payer: str):
        raise TimeoutError

    with Subject("advice ask: confirm do pay[to(_)]." * (answer == "yes"), store=tmp_path / "me.db") as agent:
        agent.action(old, name="pay")
        with suppress(ConationError):
            agent.perform("pay(ann, bob)")
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.action(lambda payer, to: agent.printed.append(f"{payer} pays {to}"), name="pay")
        agent.answer(agent.questions[0].id, answer)
        agent.run()
        assert agent.printed == ["bob pays ann"]


SCHEMA = {
    "type": "object",
    "properties": {
        "due": {"type": "string", "default": None},
        "fee": {"type": "number", "default": 2},
        "mode": {"type": "object", "properties": {"force": {"default": True}, "depth": {"default": 1}}},
    },
}


@pytest.mark.parametrize(
    ("rule", "sent", "added"),
    [
        ("", {}, {}),
        ("", {"due": None}, {}),
        ("norm n: forbidden update(_, Fee, _) when frozen.", {}, {}),
        ("norm n: forbidden update(_, F, _) when F > 5.", {}, {"fee": 2}),
        ("advice a: never do update[fee(9)].", {"due": None}, {"fee": 2}),
        ("norm n: forbidden x when .total(F, update[fee(F)], ever, S) & S > 9.", {}, {"fee": 2}),
        ("norm n: forbidden update[mode(object[depth(9)])].", {"mode": {}}, {"mode": {"depth": 1}}),
    ],
)
def test_a_tool_gets_what_was_sent_and_only_the_defaults_that_a_rule_reads(rule, sent, added):
    agent, got = Subject(rule), []
    agent.action(lambda arguments: got.append(arguments), name="update", schema=SCHEMA)
    assert agent.perform("update", **sent)
    assert got == [sent | added]


def test_a_field_with_several_aliases_is_judged_by_the_first():
    class Transfer(BaseModel):
        cents: int = Field(validation_alias=AliasChoices("amount", "sum"))

    def wire(transfer: Transfer): ...

    agent = Subject("norm cap: forbidden wire(object[amount(N)]) when N > 100.")
    agent.action(wire)
    assert [agent.perform("wire", transfer={"sum": cents}).allowed for cents in (100, 101)] == [True, False]


def test_a_held_model_with_a_computed_field_survives_a_restart(tmp_path):
    class Order(BaseModel, extra="forbid"):
        count: int

        @computed_field
        def total(self) -> int:
            return self.count * 2

    def buy(order: Order):
        agent.printed.append(order)

    with Subject("advice ask: confirm do buy(_).", store=tmp_path / "me.db") as agent:
        agent.action(buy)
        question = agent.perform("buy", order=Order(count=1)).question
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.action(buy)
        agent.answer(question, "yes")
        agent.run()
    assert agent.printed == [Order(count=1)]


def test_a_plan_does_not_get_the_excluded_fields_of_a_result():
    class User(BaseModel):
        name: str
        hash: str = Field("internal", exclude=True)

    agent = Subject("!g. +!g <- who(User); .print(User).")
    agent.action(lambda: User(name="ann"), name="who", returns=True)
    agent.run()
    assert agent.printed == ['object[name("ann")]']
