"""A rule that the page builds does what its words say."""

import operator
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from support import Subject

from conation.interfaces.web import common_rules
from conation.interfaces.web.forms import Form, Mistake

NUMBERS = {"5": 5, "1,200": 1200}
VALUES = {
    "amount": NUMBERS,
    "tip": NUMBERS,
    "memo": {"12345": "12345", 'a "b"': 'a "b"'},
    "dry": {"true": True, "false": False},
    "on": {"2027-02-01": date(2027, 2, 1), "2027-03-01": date(2027, 3, 1)},
    "at": {
        "2027-02-01 10:00": datetime(2027, 2, 1, 10, tzinfo=UTC),
        "2027-02-01 11:00": datetime(2027, 2, 1, 11, tzinfo=UTC),
    },
    "cc": {"a@x.org": "a@x.org", "b@x.org": "b@x.org"},
}
TESTS = {"is": operator.eq, "is not": operator.ne, "is more than": operator.gt, "is less than": operator.lt}
TESTS |= {"is after": operator.gt, "is before": operator.lt}


def wire(
    amount: Decimal,
    tip: int | None = None,
    memo: str | None = None,
    dry: bool | None = None,
    on: date | None = None,
    at: datetime | None = None,
    cc: list[str] | None = None,
    pin: SecretStr | None = None,
): ...


def equipped(is_by_schema):
    (agent := Subject("")).action(wire)
    if is_by_schema:
        schema = agent.actions[-1].schema
        schema["properties"]["amount"] = {"type": "number"}
        agent.action(lambda arguments: None, name="wire", schema=schema)
    return agent


def add(agent, **fields):
    agent.enact(common_rules.statement(agent.actions[-1].signature, "it", Form("", fields), ()))


@given(st.data(), st.sampled_from(sorted(VALUES)), st.booleans())
def test_never_forbids_just_the_calls_that_it_names(data, name, is_by_schema):
    agent, values = equipped(is_by_schema), st.sampled_from(list(VALUES[name].values()))
    argument = next(one for one in agent.actions[-1].signature.arguments if one.name == name)
    comparison = data.draw(st.sampled_from(common_rules.comparisons([argument])))
    written = data.draw(st.sampled_from(list(VALUES[name])))
    add(agent, how="never", argument=name, comparison=comparison, value=written)
    values = st.lists(values, max_size=2) if name == "cc" else values
    value = data.draw(values if name == "amount" else st.none() | values)
    if name == "cc":
        is_named = any(TESTS[comparison](one, VALUES[name][written]) for one in value or ())
    else:
        is_named = comparison == "is not" if value is None else TESTS[comparison](value, VALUES[name][written])
    sent = {"amount": 1} | ({} if value is None else {name: value.isoformat() if isinstance(value, date) else value})
    assert agent.check("wire", **sent).norms == ["no_wire"] * is_named


@pytest.mark.parametrize("is_by_schema", [False, True])
def test_limits_count_calls_or_add_up_an_amount(is_by_schema):
    agent = equipped(is_by_schema)
    add(agent, how="limit", most="1,000", sum="amount", period="day")
    assert [agent.perform("wire", amount=amount).allowed for amount in (600, 600, 400)] == [True, False, True]
    agent.run(86401)
    add(agent, how="limit", most="3", period="week")
    assert [agent.perform("wire", amount=1).allowed for _ in range(2)] == [True, False]


@pytest.mark.parametrize("is_by_schema", [False, True])
@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"how": "never", "argument": "pin", "comparison": "is", "value": "1"}, "argument"),
        ({"how": "never", "comparison": "is", "value": "1"}, "argument"),
        ({"how": "never", "argument": "dry", "comparison": "is", "value": "no"}, "value"),
        ({"how": "never", "argument": "memo", "comparison": "is more than", "value": "1"}, "comparison"),
        ({"how": "limit", "most": "50", "sum": "tip", "period": "day"}, "sum"),
        ({"how": "limit", "most": "1.200", "sum": "amount", "period": "day"}, "most"),
    ],
)
def test_a_rule_that_would_not_mean_what_it_says_is_refused(fields, field, is_by_schema):
    with pytest.raises(Mistake) as error:
        add(equipped(is_by_schema), **fields)
    assert error.value.field == field


@pytest.mark.parametrize("written", ["0,123", "-0,123", "012,345", "1,000,000,000,000,000"])
def test_a_doubtful_grouped_number_is_not_taken_for_text(written):
    (agent := Subject("")).action(lambda amount: None, name="wire")
    with pytest.raises(Mistake) as error:
        add(agent, how="never", argument="amount", comparison="is", value=written)
    assert error.value.field == "value"


@pytest.mark.parametrize(("written", "amount"), [("1,000", 1000), ("-1,000", -1000), ("+1,000.50", 1000.5)])
def test_a_grouped_number_is_a_number_for_an_argument_of_any_kind(written, amount):
    (agent := Subject("")).action(lambda amount: None, name="wire")
    add(agent, how="never", argument="amount", comparison="is", value=written)
    assert [agent.check("wire", amount=one).allowed for one in (amount, -amount)] == [False, True]
