"""Nothing is done twice."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager, suppress
from decimal import Decimal

import aiohttp
import httpx
import pytest
import requests
from support import Subject, ran

import conation
from conation import ConationError
from conation.api.connection import back_up


@contextmanager
def server(manner):
    """A URL on loopback that reads a request and then hangs up, or keeps silent; or that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, is_over = f"http://127.0.0.1:{listener.getsockname()[1]}/", threading.Event()

        def serve():
            with suppress(OSError), listener.accept()[0] as connection:
                connection.recv(9999)
                is_over.wait(60 * (manner == "silent"))

        listener.close() if manner == "absent" else threading.Thread(target=serve, daemon=True).start()
        yield url
        is_over.set()


async def by_aiohttp(url):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=0.3)) as session:
        await session.post(url)


def by_requests(url):
    with requests.Session() as session:
        session.trust_env = False
        session.post(url, timeout=0.3)


def wrapped(url):
    try:
        httpx.post(url, timeout=0.3, trust_env=False)
    except httpx.HTTPError as error:
        raise RuntimeError("the SDK's own error") from error


CLIENTS = {
    "httpx": lambda url: httpx.post(url, timeout=0.3, trust_env=False),
    "requests": by_requests,
    "aiohttp": by_aiohttp,
    "urllib": lambda url: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"", timeout=0.3),
    "wrapped": wrapped,
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("manner", "questions"), [("silent", 1), ("hangs up", 1), ("absent", 0)])
def test_a_request_that_may_have_arrived_is_in_doubt(client, manner, questions):
    agent = Subject("")
    agent.action(CLIENTS[client], name="post")
    with server(manner) as url, pytest.raises(ConationError):
        agent.perform("post", url=url)
    assert len(agent.questions) == questions


def unsure():
    raise conation.InDoubt("the bank says that it is pending")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda: subprocess.run([sys.executable, "-c", "import time; time.sleep(9)"], timeout=0.1), "timed out"),
        (unsure, "could not tell: the bank says that it is pending"),
    ],
)
def test_a_subprocess_that_times_out_is_too_and_an_action_can_say_so(function, cause):
    agent = Subject("!g. +!g <- pay.")
    agent.action(function, name="pay")
    agent.run()
    assert agent.questions[0].text.startswith(f"Did pay happen? It {cause}.")


def bank(rules="", error=None, **options):
    """An agent whose `pay` raises an error the first time."""
    agent, errors = (
        Subject(
            rules + " +!settle <- pay(bob, 5); act(settled)." if rules is not None else None,
            store=options.pop("store", None),
        ),
        [error],
    )

    def pay(to: str, amount: float):
        agent.printed.append("paid")
        if errors and (raised := errors.pop()):
            raise raised

    agent.action(pay, **options)
    return agent


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("idempotent", [False, True])
def test_a_call_that_was_at_work_is_found_when_the_store_is_opened(tmp_path, idempotent):
    store = tmp_path / "me.db"
    if not (child := os.fork()):
        try:
            agent = Subject("", store=store)
            agent.action(lambda to, amount: os._exit(0), name="pay", idempotent=idempotent)
            agent.perform("pay(bob, 5)")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    with conation.connect(store) as outside:
        assert len(outside.questions) == (not idempotent)
    with bank(None, store=store, idempotent=idempotent) as agent:
        assert (len(agent.questions), agent.perform("pay", amount=5.0, to="bob").allowed) == (not idempotent, False)
        agent.run()
        assert agent.printed == ["paid"] * idempotent


@pytest.mark.parametrize("first", ["perform", "plan"])
@pytest.mark.parametrize("answer", [None, "yes"])
def test_an_equal_call_joins_one_that_is_held_or_approved(first, answer):
    agent = bank("advice ask: confirm do pay(_, _).")
    agent.perform("pay(bob, 5)") if first == "perform" else agent.achieve("settle")
    agent.run()
    if answer:
        agent.answer(1, answer)
    verdict = agent.perform("pay", amount="5", to="bob")
    assert (verdict.allowed, verdict.question, len(agent.questions)) == (False, 1, not answer)
    if not answer:
        agent.answer(1, "yes")
    agent.run()
    assert agent.printed.count("paid") == 1


@pytest.mark.parametrize(("answer", "printed"), [("done", ["paid", "settled"]), ("retry", ["paid", "paid", "settled"])])
def test_a_plan_joins_a_call_in_doubt_that_nobody_waits_for(answer, printed):
    agent = bank(error=TimeoutError())
    goal = agent.delegate("settle")
    agent.run()
    agent.cancel(goal)
    agent.achieve("settle")
    agent.run()
    assert (agent.printed, len(agent.questions)) == (["paid"], 1)
    agent.answer(agent.questions[0].id, answer)
    agent.run()
    assert agent.printed == printed


def test_two_plans_each_get_their_own_call():
    agent = bank("advice ask: confirm do pay(_, _). !settle. !settle.")
    agent.run()
    assert len(agent.questions) == 2


def test_a_read_that_timed_out_may_be_tried_again():
    agent = bank(error=TimeoutError(), read_only=True)
    with pytest.raises(ConationError, match="may have happened"):
        agent.perform("pay(bob, 5)")
    assert (agent.perform("pay(bob, 5)").allowed, agent.questions) == (True, [])


def test_a_cancelled_aperform_is_in_doubt():
    agent = Subject("")
    agent.action(asyncio.sleep, name="nap")

    async def impatient():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent.aperform("nap(9)"), 0.05)

    asyncio.run(impatient())
    assert "It was broken off" in agent.questions[0].text


class Unprintable:
    def __str__(self):
        raise ValueError


LOOP = []
LOOP += LOOP, LOOP


@pytest.mark.parametrize(
    "result", [object(), {"mean": float("nan")}, b"\x89PNG", {"[a]": 1}, Unprintable(), LOOP, iter(int, 1)], ids=type
)
def test_a_call_that_was_made_stays_made_whatever_it_gives(result):
    agent = Subject("go. norm r: obliged fetch after go. +!use <- fetch(R); act(used). +!never : .done(fetch(_), _).")
    agent.action(lambda: result, name="fetch", returns=True)
    assert agent.perform("fetch").result is result
    agent.achieve("use")
    agent.run()
    assert (agent.norms[0].state, agent.printed) == ("fulfilled", ["used"])


DUTY = "norm r: obliged receipt(T) after .done(pay(T, _), _) within 1 day."
RECEIPTS = " +!receipt(T) : not busy(T) <- act(T). busy(cat)."


@pytest.mark.parametrize(
    "edited",
    [
        DUTY.replace("1 day", "2 days"),
        DUTY.replace("norm r", "norm renamed"),
        DUTY.replace("(T", "(Who"),
        DUTY.replace("_), _)", "Amount), When)"),
    ],
)
@pytest.mark.parametrize("how", ["upgrade", "enact", "repeal"])
def test_an_edited_norm_repeats_no_duty_and_loses_none(tmp_path, edited, how):
    with bank(DUTY + RECEIPTS, store=tmp_path / "me.db") as agent:
        for call in ("pay(ann, 1)", "pay(ann, 2)", "pay(bob, 1)", "pay(cat, 1)"):
            agent.perform(call)
        agent.run()
        if how == "repeal" or (how == "enact" and "renamed" in edited):
            agent.repeal("r")
    with bank(edited + RECEIPTS if how == "upgrade" else None, store=tmp_path / "me.db") as agent:
        if how != "upgrade":
            agent.enact(edited)
        agent.perform("pay(dan, 1)")
        agent.untell("busy(_)")
        agent.run()
        assert sorted(agent.printed) == ["cat", "dan", "paid"]


def test_an_edited_norm_still_follows_its_occasions():
    agent = ran("due. norm r: obliged file when due. +!file <- act(filed).")
    for change in (
        lambda: agent.enact("norm r: obliged file when due within 1 day"),
        lambda: agent.untell("due"),
        lambda: agent.tell("due"),
    ):
        change()
        agent.run()
    assert agent.printed == ["filed", "filed"]


@pytest.mark.parametrize("motive", ["desire reply(M) when mail(M)", "desire reply(a) when mail(a)"])
def test_an_edited_motive_repeats_no_goal(tmp_path, motive):
    printed = []
    for edit in (".", " priority 2.", " & not holiday.", None, "."):
        with Subject(
            ("" if edit is None else motive + edit) + " mail(a). +!reply(M) <- act(M).", store=tmp_path / "me.db"
        ) as agent:
            agent.run()
            printed += agent.printed
    with Subject(None, store=tmp_path / "me.db") as agent:
        for change in (agent.untell, agent.tell):
            change("mail(a)")
            agent.run()
    assert (printed, agent.printed) == (["a"], ["a"])


def test_a_time_out_is_in_doubt_though_an_earlier_try_was_refused():
    def pay():
        try:
            raise ConnectionRefusedError("the first host is down")
        except ConnectionRefusedError:
            raise TimeoutError("the second is late")  # noqa: B904

    agent = Subject("")
    agent.action(pay)
    with pytest.raises(ConationError, match="may have happened"):
        agent.perform("pay")


@pytest.mark.parametrize("edited", ["invoice(I, N) when checked(I)", "invoice(I, _) when supplier(I, S)"])
def test_a_norm_that_gains_a_condition_repeats_no_duty(edited):
    agent = ran(
        "invoice(a, 5). supplier(a, acme). norm r: obliged settle(I) after invoice(I, N). +!settle(I) <- act(I)."
    )
    agent.enact(f"norm r: obliged settle(I) after {edited}.")
    agent.run()
    agent.tell("checked(a)")
    agent.run()
    assert agent.printed == ["a"]


def test_a_norm_that_is_enacted_again_during_its_call_does_not_repeat_it():
    norm = "norm r: obliged settle after due."
    agent = Subject(f"due. {norm} +!settle <- pay.")

    @agent.action
    def pay():
        agent.printed.append("paid")
        if agent.printed == ["paid"]:
            agent.enact(norm)

    agent.run()
    assert (agent.printed, agent.questions) == (["paid"], [])


def test_a_call_that_equals_another_plans_in_doubt_is_asked_about():
    agent = bank(error=TimeoutError())
    for _ in range(2):
        agent.achieve("settle")
        agent.run()
    assert agent.printed == ["paid"]
    assert "an equal call of another plan may have happened" in agent.questions[1].text


def test_a_call_from_an_internal_action_is_on_disk_before_it_is_made(tmp_path):
    conation.internal_action("once.charge")(lambda amount: bool(agent.perform("pay", amount=amount)))
    with Subject("!g. +!g <- once.charge(5).", store=tmp_path / "me.db") as agent:
        agent.action(lambda amount: back_up(tmp_path / "me.db", tmp_path / "copy.db"), name="pay")
        agent.run()
    with Subject(None, store=tmp_path / "copy.db") as copy:
        assert copy.questions[0].text.startswith("Did pay(amount=5) happen?")


def test_an_async_call_that_ends_after_its_run_is_not_in_doubt(tmp_path):
    async def use():
        gate = asyncio.Event()
        with Subject("!g. +!g <- pay.", store=tmp_path / "me.db", clock=None) as agent:

            @agent.action
            async def pay():
                agent.stop()
                await gate.wait()

            await agent.arun()
            gate.set()
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(use())
    with Subject(None, store=tmp_path / "me.db") as agent:
        assert agent.questions == []


def test_a_call_in_doubt_is_joined_after_its_parameter_is_renamed(tmp_path):
    with bank(error=TimeoutError(), store=tmp_path / "me.db") as agent, pytest.raises(ConationError):
        agent.perform("pay(bob, 5)")
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.action(lambda to, euros: None, name="pay")
        assert [agent.perform("pay", to="bob", euros=euros).question for euros in (5, 6)] == [1, None]


def test_decimals_that_no_float_tells_apart_are_not_equal_calls():
    def pay(amount: Decimal): ...

    agent = Subject("advice ask: confirm do pay(_).")
    agent.action(pay)
    amounts = "1.000000000000000001", "1.000000000000000002", "1.0000000000000000010", "2.50", 2.5
    assert [agent.perform("pay", amount=amount).question for amount in amounts] == [1, 2, 1, 3, 3]
