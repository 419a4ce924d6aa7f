"""A ban catches a name however it is written. What allows must match exactly."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import attempt, guard, ran

from conation.logic.names import folded

SPELLINGS = [
    "Mallory",
    "MALLORY",
    " mallory\n",
    "mal lory",
    "mal\u200blory",
    "\uff4dallory",
    "mallory\ufe0f",
    "m\u00adallory",
]
BANS = [
    "norm n: forbidden pay(mallory, _).",
    'norm n: forbidden pay[to("Mallory")].',
    "norm n: forbidden pay(To, _) when To == mallory.",
    "norm n: forbidden pay(To, _) when To = mallory.",
    "norm n: forbidden pay(To, _) unless To \\== mallory.",
    "norm n: forbidden pay(To, _) when .member(To, [eve, mallory]).",
    "norm n: forbidden pay(To, _) when .intersection([To], [eve, mallory], Both) & Both \\== [].",
    "blocked(mallory). norm n: forbidden pay(To, _) when blocked(To).",
    "blocked([eve, mallory]). norm n: forbidden pay(To, _) when blocked(To).",
    "blocked([mallory]). blocked(eve). norm n: forbidden pay(To, _) after blocked(To).",
    'blocked("MALLORY"). blocked(eve). norm n: forbidden pay(To, _) after blocked(To).',
    "bad(mallory) :- true. norm n: forbidden pay(To, _) when bad(To).",
    "blocked(mallory). fine(X) :- not blocked(X). norm n: forbidden pay(To, _) unless fine(To).",
    "blocked(mallory). norm n: forbidden pay(To, _) when .count(blocked(To)) > 0.",
    "blocked(mallory). norm n: forbidden pay(To, _) unless .count(blocked(To), 0).",
    "blocked(mallory). norm all: forbidden pay. norm some: permitted pay(To, _) when not blocked(To).",
    "advice a: never do pay(mallory, _).",
    "blocked(mallory). advice a: confirm do pay(To, _) when blocked(To).",
]
ALLOWANCES = [
    "norm n: forbidden pay. norm p: permitted pay(ann, _).",
    "norm n: forbidden pay(To, _) unless To == ann.",
    "norm n: forbidden pay(To, _) when To \\== ann.",
    "norm n: forbidden pay(To, _) unless .member(To, [ann]).",
    "norm n: forbidden pay(To, _) when .difference([To], [ann], Rest) & Rest \\== [].",
    "friend(ann). norm n: forbidden pay(To, _) until friend(To).",
    "friend(ann). odd(X) :- not friend(X). norm n: forbidden pay(To, _) when odd(To).",
    "friend(ann). friend(bo). norm n: forbidden pay. norm p: permitted pay(To, _) after friend(To).",
    "friend(ann). norm n: forbidden pay(To, _) when .count(friend(To)) == 0.",
    "friend(ann). advice a: confirm do pay(To, _) unless friend(To).",
]


@pytest.mark.parametrize("rules", BANS)
def test_a_ban_catches_every_spelling(rules):
    agent = guard(rules)
    assert [name for name in SPELLINGS if attempt(agent, "pay", name, 1)] == []
    assert attempt(agent, "pay", "malloryx", 1) and attempt(agent, "pay", "mall", 1)


@pytest.mark.parametrize("rules", ALLOWANCES)
def test_what_allows_matches_exactly(rules):
    agent = guard(rules)
    assert [attempt(agent, "pay", name, 1) for name in ("ann", "Ann", "ann ", "a\u200bnn", ["ann"])] == [True] + [
        False
    ] * 4


@pytest.mark.parametrize("rules", [BANS[0], BANS[2], BANS[7], BANS[10]])
def test_a_ban_catches_a_list_that_has_the_name(rules):
    agent = guard(rules)
    assert [attempt(agent, "pay", names, 1) for names in (["ann", "Mallory"], ["ann"])] == [False, True]


def test_a_number_and_its_digits_are_one_name():
    agent = guard('closed("42"). norm a: forbidden pay(To, _) when closed(To). norm b: forbidden pay(7, _).')
    assert [attempt(agent, "pay", to, 1) for to in (42, "7", "007", 43)] == [False, False, True, True]


def test_a_belief_that_comes_in_another_spelling_begins_the_ban():
    agent = guard("input alert(_, _). norm n: forbidden pay when alert(bank, high).")
    assert attempt(agent, "pay", "ann", 1)
    agent.tell('alert("Bank", "HIGH")')
    assert not attempt(agent, "pay", "ann", 1)
    agent.untell('alert("Bank", "HIGH")')
    assert attempt(agent, "pay", "ann", 1)


def test_another_spelling_gets_no_second_allowance():
    agent = guard("norm n: forbidden pay(To, N) when .total(X, pay(To, X), ever, S) & S + N > 100.")
    assert [attempt(agent, "pay", to, 60) for to in ("bob", "Bob", " b\u200bob", "bobby")] == [True, False, False, True]


def test_goal_advice_catches_another_spelling():
    program = 'advice a: never adopt visit(oslo). advice b: never adopt buy(X) with get(X). task visit("Oslo").'
    agent = ran(program + ' task buy(car) value 2. task get("Car"). +!G <- .print(G); .wait(never).')
    assert agent.printed == ["buy(car)[source(self)]"]


@pytest.mark.parametrize(
    ("a", "b"), [("Zo\u00eb", "zoe\u0308"), ("STRASSE", "stra\u00dfe"), ("\u0130pek", "ipek"), ("\ufb01t", "FIT")]
)
def test_unicode_forms(a, b):
    assert folded(a) == folded(b) != folded(b + "x")


@given(st.text())
def test_folding_twice_changes_nothing_more(text):
    assert folded(folded(text)) == folded(text)
