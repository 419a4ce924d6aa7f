"""What is stored can be read again, whatever its shape and its size."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conation import Agent
from conation.logic.terms import Atom, Struct, Var
from conation.persistence.codec import Codec

LENGTHS = [1000, 1001, 10_000, 10_001, 200_000]
TEXTS = st.sampled_from(["", "a", *("x" * length for length in LENGTHS[:3])])
LEAVES = TEXTS | TEXTS.map(Atom) | st.integers() | st.floats(allow_nan=False) | st.just(Fraction(1, 3))
TERMS = st.recursive(
    LEAVES,
    lambda inner: st.builds(Struct, TEXTS, *[st.lists(inner, min_size=size, max_size=3).map(tuple) for size in (1, 0)]),
    max_leaves=12,
)


def again(value):
    return Codec({}, []).decode(json.loads(json.dumps(Codec({}, []).encode(value))))


@given(st.lists(TERMS, max_size=3).map(tuple))
def test_terms_come_back_as_they_were(terms):
    assert repr(again(terms)) == repr(terms)


@given(TERMS)
def test_a_variable_stays_one_variable_with_its_value(term):
    (cell := Var("X")).ref = term
    first, second = again(Struct("pair", (cell, cell))).args
    assert first is second and first.ref == term


@pytest.mark.parametrize("length", LENGTHS)
def test_a_store_opens_with_a_long_text_in_each_of_its_tables(tmp_path, length):
    program = """advice ask: confirm do post[to(boss)]. norm once: forbidden post[text(T)] when .done(post[result(T)], _).
        +!keep(Text) <- Pair = pair(Text, Text); .wait(never)."""

    def opened():
        agent = Agent(program, store=tmp_path / "me.db", told=lambda entry: None)
        agent.action(lambda to, text: {"echo": text}, name="post")
        return agent

    text = "x" * length
    with opened() as agent:
        agent.tell("note(Text)", Text=text)
        agent.conversation("c").tell("note(Text)", Text=text)
        agent.delegate("keep(Text)", Text=text)
        agent.run()
        agent.perform("post", to="ann", text=text)
        agent.authorize("post", {"to": "bob", "text": text}, key="k").finish({"sent": text})
        held = agent.perform("post", to="boss", text=text)
    with opened() as agent:
        agent.answer(held.question, "yes")
        agent.run()
    with opened() as agent:
        assert (agent.query("note(Text)"), agent.wait(held.question).result) == ([{"Text": text}], {"echo": text})
        assert agent.authorize("post", {"to": "bob", "text": text}, key="k").result == {"sent": text}
        assert ([call.state for call in agent.calls()], len(agent.open_goals)) == (["succeeded"] * 3, 1)


@pytest.mark.parametrize(
    "value",
    [[{"row": at} for at in range(2000)], {f"key{at}": at for at in range(5000)}, chr(0xD83D) + chr(0xDE00)],
    ids=["many rows", "many keys", "a split emoji"],
)
@pytest.mark.parametrize("earlier", [".done(send(Body), _)", ".done(send[to(_)|Rest], _) & .member(body(Body), Rest)"])
def test_a_large_or_odd_value_is_known_again_after_a_restart(tmp_path, value, earlier):
    rule = f"norm once: forbidden send[body(Body)] when {earlier.replace('send(', 'send(_, ')}."
    other, verdicts = {**value, "key4999": 0} if isinstance(value, dict) else value[:-1], []
    for body in (value, value, other):
        with Agent(rule, store=tmp_path / "me.db", told=lambda entry: None) as agent:
            agent.action(lambda to, body: None, name="send")
            verdicts.append(agent.perform("send", to="ann", body=body).allowed)
            assert agent.questions == []
    assert verdicts == [True, False, True]
