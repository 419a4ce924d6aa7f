"""`why` on a goal that waits, and `what_if`."""

import json

import pytest
from support import DEMOS, Subject, ran

from conation import ConationError

BUY = "@shop[cost(funds, P)] +!buy(_, P) <- act(bought); .wait(never)."


@pytest.mark.parametrize(
    ("program", "remedies"),
    [
        (f"resource funds = 10. task buy(b, 6) value 2. task buy(a, 6). {BUY}", ["raise funds to 12"]),
        (f"resource funds = 10. task buy(b, 6) value 2. task buy(a, 6). {BUY} +dropped(_, _).", ["raise funds to 12", "cancel buy(b,6)"]),
        (f"resource funds = 0. task buy(b, 6) value 3. task buy(c, 6) value 2. task buy(a, 6). {BUY}", ["raise funds to 18"]),
        ("task g. +!g : a & b & c. +!g : d & e.", ["tell it d and tell it e"]),
        ("away(bob)[source(hr)]. here(X) :- not away(X). task g. +!g <- !ask(bob). +!ask(X) : here(X).", ["tell it that away(bob) is not so"]),
        ("task g when sunny. +!g.", ["tell it sunny"]),
        ("freeze. norm n: forbidden act(_) when freeze. task g. +!g <- act(1).", ["tell it that freeze is not so", "repeal norm n"]),
        ("advice a: never adopt g(_) with g(_). task g(1) value 2. task g(2). +!g(_) <- .wait(x).", ["cancel g(1)", "withdraw advice a"]),
        ("autonomy supervised. task g. +!g : a.", ["tell it a and agree to take on g"]),
        ("resource funds = 1. task g. @w[cost(funds, 2)] +!g : a.", ["tell it a and raise funds to 2"]),
        ("task g. +!g : price(P) & P < 5. price(9).", []),
    ],
)  # fmt: skip
def test_remedies_are_the_smallest_changes_that_work(program, remedies):
    agent = ran(program)
    goal, printed = agent.goals[-1], list(agent.printed)
    offered = agent.why(goal).remedies
    assert list(map(str, offered)) == remedies
    assert [goal.term in agent.what_if(remedy).adopts for remedy in offered] == [True] * len(remedies)
    assert (goal.state, agent.printed) == ("candidate", printed)


def test_why_names_the_blocking_beliefs_and_their_sources():
    agent = ran("price(book, 90)[source(shop)]. price(pen, 1). task buy(book). +!buy(X) : price(X, P) & P < 50.")
    why = agent.why("buy(book)")
    assert str(why).splitlines()[-1] == "That is because it believes price(book,90), from shop."
    assert json.loads(json.dumps(why.to_dict()))["beliefs"] == [
        {"belief": "price(book,90)", "believed": True, "sources": ["shop"]}
    ]


def test_what_if_shows_the_papers_example_and_changes_nothing():
    agent = Subject((DEMOS / "assistant.asl").read_text(encoding="utf-8").replace("!story.", ""))
    agent.run()
    before, printed = agent.snapshot(), list(agent.printed)
    forecast = agent.what_if(delegate="attend(Event)", Event="aamas", priority=1)
    assert sorted(map(str, forecast.adopts)) == ['attend("aamas")', "get_grant"]
    assert "Changes the trip to aaai from a ticket with workshops to a ticket for the main track" in str(forecast)
    assert str(agent.what_if(cancel=agent.goals[0]).drops) == "[buy(laptop)]"
    assert str(agent.what_if(resources={"funds": 9000})) == "It would decide nothing new."
    assert (agent.snapshot(), agent.printed) == (before, printed)


def test_a_copy_cannot_act():
    agent = ran("task g. +!g : .print(a) & go <- act(1). +dropped(_, _) : .print(b).")
    assert agent.what_if(tell="go").adopts == ["g"]
    for change in (lambda copy: copy.perform("act(1)"), lambda copy: copy.run()):
        with pytest.raises(ConationError, match="but not act"):
            agent.what_if(change)
    with pytest.raises(ConationError, match="did you mean `delegate`"):
        agent.what_if(delgate="g")
    assert agent.printed == []
