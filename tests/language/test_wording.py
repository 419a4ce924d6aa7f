"""`say`, and how an action reads without it."""

from enum import Enum
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from support import Subject, ran

import conation
from conation import ConationError
from conation.api.door import handle_of
from conation.logic.terms import Struct

SHOP = """
    resource funds = 100. resource diary calendar.
    norm cap: forbidden buy(Thing) when banned(Thing).
    norm bill: obliged file(Thing) after bought(Thing) within 1 day.
    advice slow: never adopt buy(cake).
    banned(gun). price(tea, 60). price(jam, 50). price(gun, 1). price(cake, 1).
    task buy(tea) value 2. task buy(jam). task buy(gun). task buy(cake). task buy(air). task tidy every monday.
    @shop(Thing)[cost(funds, P), books(diary, T, hours(1))] +!buy(Thing) : price(Thing, P) <- +bought(Thing).
    +!tidy.
    say buy(tea): "the usual". say buy(Thing): "some {Thing}". say shop(_): "the shop". say file(X): "a receipt for {X}".
    say funds: "the purse". say funds(N): "${N}". say diary: "your week". say tidy: "tidying".
    say banned(X): "{X} is banned". say price(X, P): "{X} costs {P}".
    say cap: "the ban". say bill: "the tax rule". say slow: "your diet".
"""


def test_all_prose_has_the_words_and_none_of_the_terms():
    agent = ran(SHOP)
    reasons = [str(agent.why(goal)) for goal in agent.goals]
    agent.set_resource("funds", 0)
    agent.run(2 * 86400)
    agent.repeal("slow")
    prose = "\n".join([*map(str, agent.journal), *reasons, *map(str, agent.schedules)])
    for sentence in (
        "Takes on the usual by way of the shop at 2027-01-04 08:00, because it is a task. It costs $60.",
        "because it needs $50 and 40 are free",
        "because the ban forbids some gun, since gun is banned",
        "because your diet forbids taking it on",
        "raise the purse to 50",
        "Has broken the tax rule: a receipt for tea was not done in time.",
        "Will take on tidying every monday",
        "Your diet is withdrawn.",
    ):
        assert sentence in prose
    assert [
        term
        for term in ("buy(", "shop(", "funds", "norm cap", "norm bill", "advice ", "file(", "banned(")
        if term in prose
    ] == []
    assert [str(goal.term) for goal in agent.goals[:2]] == ["buy(tea)", "buy(jam)"]


def asked(program, **arguments):
    def pay(to, amount: float, pin: SecretStr = SecretStr("1"), memo=None):  # noqa: B008
        """Pay someone. It cannot be undone."""

    agent = Subject(program + " advice ask: confirm do pay.")
    agent.action(pay)
    agent.perform("pay", **arguments)
    return agent.questions[0].text.removeprefix("Go ahead with ").removesuffix("? I ask because of advice ask.")


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("", "“Pay someone” (to: Ada Byron, amount: 5, pin: **********, memo: null)"),
        ('say pay(To, N): "{N} to {To}".', "5 to Ada Byron (pin: **********, memo: null)"),
        ('say pay[amount(N)]: "{N} out".', "5 out (to: Ada Byron, pin: **********, memo: null)"),
        ('say pay(_, 5, P, _): "a fiver, {P}".', "a fiver, ********** (to: Ada Byron, amount: 5, memo: null)"),
        ('say pay: "a payment".', "a payment (to: Ada Byron, amount: 5, pin: **********, memo: null)"),
    ],
)
def test_a_confirmation_shows_every_argument_but_no_secret(program, words):
    assert asked(program, to="Ada Byron", amount=5, pin="4321").replace('"', "") == words


@given(st.text(max_size=12), st.text(max_size=12))
def test_two_values_never_read_alike(first, second):
    words = conation.Agent('say to(X): "to {X} now".').in_words
    one, other = (words(Struct("to", (text,))) for text in (first, second))
    assert (one == other) == (first == second)


def test_a_value_cannot_pass_for_a_part_of_the_question():
    assert asked('say pay(To, N, _, _): "{N} to {To}".', to="Ada (amount: 1)", amount=9).startswith(
        '9 to "Ada (amount: 1)" ('
    )


def test_a_plans_own_deed_is_confirmed_with_every_value_too():
    agent = ran('advice a: confirm do .print(_, _). say go(X): "going". !go(1). +!go(X) <- .print(a, X).')
    assert (agent.questions[0].text, agent.questions[0].purpose) == (
        "Go ahead with .print(a,1)? I ask because of advice a.",
        "going",
    )
    agent = ran('advice a: confirm use w(_, _). say w(A, _): "way {A}". !go. @w(1, 2) +!go.')
    assert agent.questions[0].text.startswith("Go ahead with way 1 (2)?")


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ('say trip(City): "to {Cty}".', "1:17: trip(City) has no variable `Cty`; did you mean `City`?"),
        ('say X: "all".', "cannot be a variable"),
        ('say trip: " ".', "needs some words"),
        ('say trip "x".', "`:`"),
    ],
)
def test_a_mistake_in_a_say_is_named(program, cause):
    with pytest.raises(ConationError) as error:
        conation.Program(program)
    assert cause in str(error.value)


def test_a_misspelt_say_is_warned_of_and_say_is_still_a_name():
    agent = ran('say(hi). say trpi(X): "x". say tripp(X): "x". +!trip(_). !say. +!say : say(X) <- .print(X).')
    assert (agent.printed, ["did you mean `trip`" in one for one in agent.entries("warning")]) == (["hi"], [True])


def test_agents_of_one_program_with_other_descriptions_do_not_share_their_prose():
    program = conation.Program("norm n: forbidden hit. desire fed. @a +!fed <- hit. @b +!fed.")
    for summary in ("One", "Other"):
        agent, hit = Subject(program), lambda: None
        hit.__doc__ = summary
        agent.action(hit, name="hit")
        agent.run()
        assert f"forbids “{summary}”" in agent.entries("adopted")[0]


def test_a_store_describes_the_actions_that_its_runner_now_has(tmp_path):
    class Size(Enum):
        SMALL = "s"

    def order(size: Size, count: int | None = None, how: Literal["post", "van"] = "post"):
        """Order a shirt."""

    for functions in ([order, print], [order]):
        with conation.Agent("", store=tmp_path / "me.db") as agent:
            for function in functions:
                agent.action(function if function is order else lambda: None, name=function.__name__)
            agent.run()
    with conation.connect(tmp_path / "me.db") as outside:
        assert outside.in_words("order(s, 2)") == "“Order a shirt” (size: s, count: 2)"
        (signature,) = handle_of(outside).runtime.state.signatures.values()
    assert [str(one.kind) for one in signature.arguments] == ['["s"]', "integer", '["post","van"]']
