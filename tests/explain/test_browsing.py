"""The record of calls, and looking through the past in batches."""

from contextlib import suppress
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from support import START, Subject

from conation import ConationError
from conation.api.door import handle_of
from conation.explain import browsing


def gathered(source, is_meant):
    rows, before = browsing.batch(source(""), is_meant, 2)
    while before:
        more, before = browsing.batch(source(before), is_meant, 2)
        rows += more
    return rows


@settings(max_examples=settings().max_examples // 5)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2, None]), st.integers(0, 2)), max_size=25),
    st.integers(0, 9),
    st.integers(0, 20),
)
def test_batches_add_up_to_what_reading_everything_gives(steps, start, length):
    span = browsing.Span(START.timestamp() + start, START.timestamp() + start + length)
    with (
        TemporaryDirectory() as folder,
        mock.patch("conation.persistence.archiving.KEPT", 1),
        mock.patch.object(browsing, "MOST_READ", 3),
        Subject("norm n: forbidden act(1).", store=f"{folder}/me.db") as agent,
    ):
        for value, seconds in steps:
            with suppress(ConationError):
                agent.conversation(str(seconds)).perform("boom" if value is None else f"act({value})")
            agent.run(seconds)
        state = handle_of(agent).runtime.state
        calls = sorted(state.calls.every(), key=lambda call: (call.time, call.id), reverse=True)
        for when, kind in product((None, span), ("refused", "failed", "succeeded")):
            source = partial(browsing.calls, state, span=when, only_refused=kind == "refused")
            expected = [one for one in calls if one.state == kind and (not when or span.start <= one.time < span.end)]
            assert gathered(source, lambda call, kind=kind: call.state == kind) == expected
        assert gathered(lambda at: browsing.calls_in(state, "1", at), bool) == [
            one for one in calls if one.conversation == "1"
        ]
        entries = [entry for entry in agent.journal if span.start <= entry.time < span.end]
        assert gathered(lambda at: browsing.entries(state, at, span), bool) == entries[::-1]


def test_a_refusal_is_on_record_with_all_its_reasons_and_no_secret(tmp_path):
    def pay(amount: int, pin: SecretStr): ...

    program = "norm a: forbidden pay(N, _) when N > 1. norm b: forbidden pay(N, _) when N > 2. !go. +!go <- tip(x, swordfish). -!go."
    with Subject(program, store=tmp_path / "me.db") as agent:
        agent.action(pay)
        agent.action(pay, name="tip")
        agent.perform("pay", amount=5, pin="swordfish")
        agent.perform("pay", amount="lots", pin="swordfish")
        agent.authorize("pay", {"amount": 1, "pn": "swordfish"}, key="k")
        agent.run()
        calls = agent.calls()
        assert [(call.state, len(call.reasons)) for call in calls] == [("refused", 2), *[("refused", 0)] * 3]
        assert ("lots" in calls[1].text, "norm b" in agent.entries("refused")[0]) == (True, True)
        assert "swordfish" not in repr([call.to_dict() for call in calls])
