"""Each framework's guard, against the real library."""

import asyncio
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from copy import copy
from pathlib import Path

import pydantic_ai
import pytest
from frameworks import FRAMEWORKS, LangChain, LangGraph, PydanticAI
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import ToolMessage
from langgraph.types import Command, interrupt

from conation import Agent, ConationError, Fleet

RULES = """
    norm cap: forbidden refund(_, N) when N > 100 because "that is too much".
    advice large: confirm do refund[amount(N)] when N > 40.
"""
each = pytest.mark.parametrize("kind", FRAMEWORKS)


class Killed(BaseException):
    pass


class Shop:
    def __init__(self):
        self.paid, self.error = Counter(), None

    @property
    def tool(self):
        def refund(order: str, amount: int) -> str:
            """Refund an order."""
            self.paid[order] += 1
            if self.error:
                self.error(order)
            return f"refunded {order}"

        return refund


def calls(**amounts):
    return {id: {"order": id, "amount": amount} for id, amount in amounts.items()}


@each
def test_one_call_is_made_one_refused_in_words_one_confirmed_and_one_declined(kind):
    shop, agent = Shop(), Agent(RULES)
    chat = kind(shop.tool, calls(small=5, huge=500, yes=50, no=60))
    chat.go(agent, {})
    assert (set(chat.paused) <= {"yes", "no"}, len(agent.questions), shop.paid["yes"]) == (True, 2, 0)
    for _ in range(2):
        chat.go(agent, {"yes": True, "no": False})
    assert (shop.paid, agent.questions, chat.paused) == ({"small": 1, "yes": 1}, [], [])
    assert (chat.heard["yes"], "that is too much" in chat.heard["huge"]) == ("refunded yes", True)
    assert {call.conversation for call in agent.calls()} == {"chat"}


@each
def test_a_text_is_not_taken_for_a_number_and_a_misspelt_rule_is_an_error(kind):
    shop = Shop()
    kind(shop.tool, calls(text="500")).go(Agent(RULES), {})
    with pytest.raises(ConationError, match="did you mean `amount`"):
        kind(shop.tool, calls(one=500)).go(Agent("norm n: forbidden refund[amout(N)] when N > 1."), {})
    assert not shop.paid


@each
def test_a_time_out_is_in_doubt_and_the_models_second_try_is_held(kind):
    def time_out(order):
        raise TimeoutError

    shop, agent = Shop(), Agent(RULES)
    shop.error = time_out
    with suppress(TimeoutError):
        kind(shop.tool, calls(a=5)).go(agent, {})
    kind(shop.tool, {"b": calls(a=5)["a"]}).go(agent, {})
    assert (shop.paid, [question.kind for question in agent.questions]) == ({"a": 1}, ["doubt", "confirmation"])


@each
def test_a_fleets_agent_can_be_the_guard(kind, tmp_path):
    shop = Shop()
    with Fleet(RULES, store=tmp_path / "all.db") as fleet:
        chat = kind(shop.tool, calls(a=50, b=500))
        for _ in range(2):
            chat.go(fleet.agent("ann"), {"a": True})
    assert shop.paid == {"a": 1}


def test_a_bare_yes_is_not_taken_where_one_node_has_two_questions():
    shop, agent = Shop(), Agent(RULES)
    chat = LangGraph(shop.tool, calls(a=50, b=60))
    chat.go(agent, {})
    chat.resume = lambda answers: Command(resume="yes")
    chat.go(agent, {})
    assert (shop.paid, len(agent.questions)) == ({}, 2)


@pytest.mark.parametrize("kind", [LangChain, LangGraph])
@pytest.mark.parametrize("is_on_page", [False, True])
def test_a_tools_own_interrupt_gets_its_own_reply_and_not_the_guards(kind, is_on_page):
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        return " ".join(interrupt({"tool_call_id": "a", "text": text}) for text in ("Which card?", "Which day?"))

    agent, chat = Agent(RULES), kind(refund, calls(a=50))
    chat.go(agent, {})
    if is_on_page:
        agent.answer(1, "yes")
    chat.go(agent, {} if is_on_page else {"a": True})
    for text, reply in (("Which card?", "visa"), ("Which day?", "monday")):
        assert [one.value["text"] for one in chat.saved] == [text]
        chat.resume = lambda answers, reply=reply: Command(resume=reply)
        chat.go(agent, {})
    assert chat.heard == {"a": "visa monday"}


@pytest.mark.parametrize("kind", [LangChain, LangGraph])
def test_a_reply_to_a_tool_is_no_answer_to_a_question_that_came_after_it(kind):
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        return interrupt({"tool_call_id": "a", "text": "Sure?"})

    agent, chat = Agent("input busy. advice care: confirm do refund when busy."), kind(refund, calls(a=5))
    chat.go(agent, {})
    agent.tell("busy")
    chat.resume, asked = lambda answers: Command(resume="yes"), []
    for _ in range(3):
        chat.go(agent, {})
        asked += [one.value["text"][:5] for one in chat.saved]
    assert (asked, chat.heard) == (["Go ah", "Sure?"], {"a": "yes"})


def test_a_tool_gets_no_reply_of_the_guards_though_the_last_question_was_answered_elsewhere():
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        return interrupt({"tool_call_id": order, "text": "Which card?"})

    agent, chat = Agent(RULES), LangGraph(refund, calls(a=50, b=60))
    chat.go(agent, {})
    chat.resume = lambda answers: Command(resume={chat.saved[0].id: {"question": 1, "answer": "yes"}})
    chat.go(agent, {})
    agent.answer(2, "no")
    chat.resume = lambda answers: None
    chat.go(agent, {})
    assert [one.value["text"] for one in chat.saved] == ["Which card?"]


def test_the_result_of_a_tool_that_gives_a_command_is_kept():
    def refund(order: str, amount: int):
        """Refund an order."""
        return Command(update={"messages": [ToolMessage("receipt 17", tool_call_id="a")]})

    LangChain(refund, calls(a=5)).go(agent := Agent(RULES), {})
    (again := LangChain(refund, calls(a=5))).go(agent, {})
    assert again.heard == {"a": "receipt 17"}


def test_pydantic_ais_own_time_out_leaves_a_call_in_doubt():
    async def refund(order: str, amount: int) -> str:
        await asyncio.sleep(60)

    PydanticAI(pydantic_ai.Tool(refund, timeout=0.05), calls(a=5)).go(agent := Agent(RULES), {})
    assert [question.kind for question in agent.questions] == ["doubt"]


HELD = st.sampled_from(["a", "b"])
EVENTS = st.one_of(
    st.tuples(st.sampled_from(["answer on the page", "answer in the run"]), HELD),
    st.tuples(st.sampled_from(["resume", "resume", "kill", "kill in a call", "lose the last resume"]), HELD),
)


@each
@settings(max_examples=settings().max_examples // 10)
@given(st.lists(EVENTS, min_size=3, max_size=8), st.fixed_dictionaries({"a": st.booleans(), "b": st.just(True)}))
def test_paused_answered_killed_and_resumed_in_any_order_each_approved_call_is_made_once(kind, events, wishes):
    with tempfile.TemporaryDirectory() as folder:
        shop, lives, answers, given = Shop(), [Path(folder, "0")], {}, set()
        lives[0].mkdir()
        agent, chat = Agent(RULES, store=lives[0] / "me.db"), kind(shop.tool, calls(a=50, b=60, c=5))

        def die(order=None):
            """What is on the disk now is all that the next life gets. A call that is at work never reports."""
            agent.close()
            lives.append(shutil.copytree(lives[-1], Path(folder, str(len(lives)))))

        def die_in_call(order):
            shop.error = None
            die()
            raise Killed

        def resume():
            nonlocal agent
            count = len(lives)
            try:
                chat.go(agent, answers)
            except BaseException:
                if len(lives) == count:
                    raise
            shop.error = None
            if len(lives) > count:
                agent = Agent(RULES, store=lives[-1] / "me.db")

        resume()
        paused = copy(chat)
        for event, id in events:
            asked = [one.id for one in agent.questions if one.kind == "confirmation" and f"order: {id}," in one.text]
            if event == "answer on the page" and asked:
                agent.answer(asked[0], "yes" if wishes[id] else "no")
                given.add(id)
            elif event == "answer in the run":
                answers[id] = wishes[id]
            elif event == "kill":
                die()
                agent = Agent(RULES, store=lives[-1] / "me.db")
            elif event == "lose the last resume":
                chat = copy(paused)
            else:
                shop.error = die_in_call if event == "kill in a call" else None
                resume()
            assert all(
                count == 1 and (id == "c" or (wishes[id] and id in {*given, *answers}))
                for id, count in shop.paid.items()
            )
        answers |= wishes
        for _ in range(3):
            for doubt in [one for one in agent.questions if one.kind == "doubt"]:
                agent.answer(doubt.id, "done" if any(f"order: {id}," in doubt.text for id in shop.paid) else "retry")
            resume()
        agent.close()
        assert shop.paid == Counter(["c", *filter(wishes.get, "ab")]) or "kill in a call" in dict(events)
        assert set(shop.paid.values()) == {1} and set(shop.paid) <= {"c", *filter(wishes.get, "ab")}
