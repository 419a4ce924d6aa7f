"""Calls that their caller makes itself, and conversations."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from support import START

import conation
from conation import Agent, ConationError, Fleet, Program, Verdict, VirtualClock
from conation.api.replaying import replay
from conation.persistence import archiving

DAY = 86_400
SHOP = """
    norm cap: forbidden refund[amount(N)] when .total(X, refund[amount(X)], days(1), S) & S + N > 100.
    norm receipt: obliged mail[to(O)] after .succeeded(refund[order(O)], _) within 1 day.
    advice large: confirm do refund[amount(N)] when N > 40.
"""
SMALL, LARGE = {"order": "a1", "amount": 30}, {"order": "a2", "amount": 50}


@pytest.fixture(params=[0, 100], ids=["archived", "in memory"])
def life(request, tmp_path):
    clock, agents = VirtualClock(START), []

    def again(program=SHOP):
        for agent in agents:
            agent.close()
        agents.append(Agent(program, store=tmp_path / "me.db", clock=clock, told=lambda entry: None))
        return agents[-1]

    with patch.object(archiving, "KEPT", request.param):
        yield again
    for agent in agents:
        agent.close()


def test_a_key_allows_its_call_once_and_then_gives_its_result(life):
    shop = life()
    first = shop.authorize("refund", SMALL, key="k")
    assert (first.allowed, first.arguments) == (True, SMALL)
    assert (shop.authorize("refund", SMALL, key="k").allowed, first.state) == (False, "started")
    first.finish({"id": 7, "lines": [1.5, None]})
    assert [str(duty.content) for duty in first.duties] == ['mail[to("a1")]']
    again = life().authorize("refund", dict(reversed(SMALL.items())), key="k")
    assert (again.allowed, again.state, again.result) == (False, "succeeded", {"id": 7, "lines": [1.5, None]})
    for verdict in (first, again):
        with pytest.raises(ConationError, match="only once"):
            verdict.finish()


@pytest.mark.parametrize(
    ("name", "arguments"), [("refund", LARGE), ("mail", SMALL), ("refund", {"amount": float("nan")})]
)
def test_a_key_with_other_arguments_is_an_error(life, name, arguments):
    (shop := life()).authorize("refund", SMALL, key="k").finish()
    with pytest.raises(ConationError, match="the key `k`"):
        shop.authorize(name, arguments, key="k")


def test_different_keys_are_different_calls_and_share_a_limit_exactly(life):
    shop = life()
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda n: shop.authorize("refund", SMALL, key=str(n // 2)), range(16)))
    assert sum(map(bool, verdicts)) == 3


def test_a_held_call_is_allowed_once_after_a_yes_and_no_run_makes_it(life):
    held = life().authorize("refund", LARGE, key="k")
    shop = life()
    assert (shop.authorize("refund", LARGE, key="k").question, held.needs_confirmation) == (held.question, True)
    assert shop.authorize("refund", LARGE, key="other").question != held.question
    shop.answer(held.question, "yes")
    shop.run()
    assert shop.wait(held.question).state == "due"
    shop = life()
    verdicts = [shop.authorize("refund", LARGE, key="k") for _ in range(2)]
    assert list(map(bool, verdicts)) == [True, False]
    verdicts[0].finish("sent")
    assert shop.wait(held.question).result == "sent"


def test_an_approved_call_still_meets_a_new_wall_and_a_declined_one_stays_refused(life):
    shop = life()
    for key, answer in (("a", "yes"), ("b", "no")):
        shop.answer(shop.authorize("refund", LARGE, key=key).question, answer)
    shop.enact("norm stop: forbidden refund")
    assert shop.authorize("refund", LARGE, key="a").norms == ["stop", "large"]
    shop.repeal("stop")
    assert [shop.authorize("refund", LARGE, key=key).state for key in "ab"] == ["refused"] * 2


def test_a_held_call_that_is_asked_for_under_a_new_wall_is_refused_and_its_question_closed(life):
    (shop := life()).authorize("refund", LARGE, key="k")
    shop.enact("norm stop: forbidden refund")
    assert (shop.authorize("refund", LARGE, key="k").state, shop.questions) == ("refused", [])


@pytest.mark.parametrize("cause", ["restart", "time-out", "error"])
@pytest.mark.parametrize(("answer", "state"), [("done", "succeeded"), ("retry", "started"), ("failed", "refused")])
def test_a_call_that_is_not_ended_is_in_doubt(life, cause, answer, state):
    shop = life()
    verdict = shop.authorize("refund", SMALL, key="k", timeout=30)
    shop = life() if cause == "restart" else shop
    shop.run(31 if cause == "time-out" else 29)
    if cause == "error":
        verdict.fail(TimeoutError())
    doubted = shop.authorize("refund", SMALL, key="k")
    assert (doubted.allowed, doubted.state) == (False, "in doubt")
    shop.answer(doubted.question, answer)
    assert shop.authorize("refund", SMALL, key="k").state == state


@pytest.mark.parametrize("answer", [None, "retry"])
def test_a_late_end_settles_the_doubt(life, answer):
    verdict = (shop := life()).authorize("refund", SMALL, key="k", timeout=30)
    shop.run(60)
    if answer:
        shop.answer(shop.questions[0].id, answer)
    verdict.finish("late")
    assert (shop.questions, shop.authorize("refund", SMALL, key="k").result) == ([], "late")


def tried_twice(shop):
    first = shop.authorize("refund", SMALL, key="k", timeout=30)
    shop.run(60)
    shop.answer(shop.questions[0].id, "retry")
    return first, shop.authorize("refund", SMALL, key="k")


@pytest.mark.parametrize("end", [Verdict.pause, lambda one: one.fail("no"), lambda one: one.fail(TimeoutError())])
def test_an_attempt_that_comes_to_nothing_leaves_the_next_alone(life, end):
    first, second = tried_twice(shop := life())
    end(first)
    assert ((again := shop.authorize("refund", SMALL, key="k")).allowed, again.state) == (False, "started")
    second.finish("sent")
    assert (shop.authorize("refund", SMALL, key="k").result, len(second.duties)) == ("sent", 1)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("has_second_failed", [False, True])
def test_each_attempt_that_was_made_counts(life, order, has_second_failed):
    attempts = tried_twice(shop := life())
    for at in order:
        attempts[at].fail("no") if at and has_second_failed else attempts[at].finish("sent")
    assert (shop := life()).query(".total(X, refund[amount(X)], ever, S)")[0]["S"] == 60
    assert shop.authorize("refund", SMALL, key="k").result == "sent"


ENDS = {
    "finish": Verdict.finish,
    "pause": Verdict.pause,
    "fail": lambda verdict: verdict.fail("no"),
    "lose": lambda verdict: verdict.fail(TimeoutError()),
}
MOVES = st.sampled_from(["ask", "ask", "time out", "retry", "done", "failed", *ENDS])


@given(st.lists(st.tuples(MOVES, st.integers(0, 2)), max_size=16))
def test_however_attempts_overlap_each_success_counts_and_none_is_allowed_unasked(moves):
    shop = Agent("norm cap: forbidden pay when .total(1, pay, ever, N) & N > 99.", clock=VirtualClock(START))
    unended, latest, may_start, successes = [], None, True, 0
    for move, at in [("ask", 0), ("time out", 0), ("retry", 0), *moves]:
        if move == "ask" and (verdict := shop.authorize("pay", {}, key="k", timeout=5)):
            assert may_start and not successes
            unended.append(latest := verdict)
            may_start = False
        elif move == "time out":
            shop.run(6)
        elif move in ("retry", "done", "failed") and shop.questions:
            shop.answer(shop.questions[0].id, move)
            may_start = move == "retry"
        elif move in ENDS and unended:
            ENDS[move](verdict := unended.pop(at % len(unended)))
            may_start |= move == "pause" and verdict is latest
            successes += move == "finish"
        assert shop.query(".total(1, pay, ever, N)")[0]["N"] >= successes


def test_an_attempt_is_still_in_doubt_though_an_earlier_one_has_succeeded(life):
    first, second = tried_twice(shop := life())
    first.finish("sent")
    second.fail(TimeoutError())
    assert "cap" in shop.check("refund", order="a", amount=41).norms
    shop.answer(shop.questions[0].id, "failed")
    shop.run(100 * DAY)
    assert shop.authorize("refund", SMALL, key="k").result == "sent"


@pytest.mark.parametrize("is_paused", [True, False])
def test_an_attempt_that_did_not_happen_is_closed_if_another_has_succeeded(life, is_paused):
    first, second = tried_twice(shop := life())
    first.finish("sent")
    if is_paused:
        second.pause()
    else:
        shop.run(601)
        shop.answer(shop.questions[0].id, "retry")
    assert sorted(call.state for call in shop.calls()) == ["refused", "succeeded"]
    assert "cap" not in shop.check("refund", order="a", amount=70).norms


def test_a_call_that_happens_after_it_was_given_up_counts_and_begins_its_duty(life):
    verdict = (shop := life()).authorize("refund", SMALL, key="k", timeout=30)
    shop.run(60)
    shop.answer(question := shop.questions[0].id, "failed")
    verdict.finish("late")
    assert (shop.wait(question).result, [call.state for call in shop.calls()]) == ("late", ["succeeded"])
    assert (len(verdict.duties), shop.authorize("refund", SMALL, key="k").result) == (1, "late")
    assert "cap" in shop.check("refund", order="a", amount=71).norms


def test_a_call_of_an_idempotent_action_is_in_doubt_too_since_no_run_repeats_it(life):
    (shop := life()).action(lambda order, amount: None, name="refund", idempotent=True)
    shop.authorize("refund", SMALL, key="k", timeout=30)
    shop.run(60)
    assert (shop.authorize("refund", SMALL, key="k").state, len(shop.questions)) == ("in doubt", 1)


@pytest.mark.parametrize("is_registered", [False, True])
def test_a_yes_does_not_cover_another_secret(life, is_registered):
    def refund(amount: int, iban: SecretStr):
        pass

    def ask(iban):
        shop = life("advice large: confirm do refund.")
        if is_registered:
            shop.action(refund)
        return shop, shop.authorize(
            "refund", {"amount": 50, "iban": iban if is_registered else SecretStr(iban)}, key="k"
        )

    shop, held = ask("NO11")
    shop.answer(held.question, "yes")
    with pytest.raises(ConationError, match="other arguments"):
        ask("NO22")
    assert ask("NO11")[1].arguments["iban"].get_secret_value() == "NO11"


def test_a_refused_key_stays_so_for_ever(life):
    (shop := life()).answer(shop.authorize("refund", LARGE, key="k").question, "no")
    shop.run(100 * DAY)
    verdict = (shop := life("")).authorize("refund", LARGE, key="k")
    assert (verdict.allowed, verdict.reasons, shop.calls()) == (False, ["this call has been refused"], [])


def test_a_key_with_a_pair_of_surrogates_is_the_same_after_a_restart(life):
    key = chr(0xD83D) + chr(0xDE00)
    assert [life().conversation(key).authorize("refund", SMALL, key=key).allowed for _ in range(2)] == [True, False]
    assert [life("+!job.").delegate("job", key=key).id for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("result", [False, None])
def test_an_argument_cannot_pass_for_a_result(life, result):
    (bank := life("")).authorize("login", {"result": True}, key="1").finish(result)
    bank.enact("norm own: forbidden balance unless .succeeded(login[result(true)], _).")
    assert not bank.check("balance")
    assert "no argument may have that name" in bank.authorize("login", {"result": True}, key="2").words
    bank.authorize("login", {}, key="3").finish(True)
    assert bank.check("balance")


@pytest.mark.parametrize(("result", "broken"), [("fraud", ["stop"]), ("clean", [])])
def test_a_log_gives_a_result_in_a_column(result, broken):
    log = [{"time": 1, "event": "screen", "result": result}, {"time": 2, "event": "ship"}]
    found = conation.audit("norm stop: forbidden ship when .succeeded(screen[result(fraud)], _).", log)
    assert [one.norm for one in found] == broken


def test_a_verdict_of_an_agent_that_has_left_ends_no_call_of_its_namesake(shared_store):
    with Fleet(SHOP, store=shared_store, told=lambda *_: None) as fleet:
        verdict = fleet.agent("ann").authorize("refund", SMALL, key="k")
        fleet.delete("ann")
        with pytest.raises(ConationError, match="no longer in the fleet"):
            verdict.finish()
        assert fleet.names == []
        fleet.agent("ann").authorize("refund", LARGE, key="k")
        with pytest.raises(ConationError, match="not on the record of ann"):
            verdict.finish()
        assert [call.state for call in fleet.agent("ann").calls()] == ["held"]


def test_a_process_whose_program_was_replaced_can_still_end_its_calls(shared_store):
    with Fleet(SHOP, store=shared_store) as old, Fleet(None, store=shared_store) as new:
        verdict = old.agent("ann").authorize("refund", SMALL, key="k")
        new.replace_program(SHOP.replace("100", "200"))
        verdict.finish("sent")
        assert [str(duty.content) for duty in verdict.duties] == ['mail[to("a1")]']
        assert new.agent("ann").authorize("refund", SMALL, key="k").result == "sent"
        with pytest.raises(ConationError, match="holds another program"):
            old.agent("ann").authorize("refund", SMALL, key="other")


def test_a_failed_call_counts_and_is_not_made_again(life):
    (shop := life()).authorize("refund", SMALL, key="k").fail(ValueError("no card"))
    assert "failed: ValueError: no card" in shop.authorize("refund", SMALL, key="k").words
    assert "cap" in shop.check("refund", order="a", amount=71).norms


def test_a_key_outlives_its_arguments(life, tmp_path):
    (shop := life("")).authorize("refund", {"order": "oslo17"}, key="k").finish("oslo18")
    shop.run(100 * DAY)
    assert b"oslo1" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())
    shop = life("")
    assert (shop.authorize("refund", {"order": "oslo17"}, key="k").state, shop.calls()) == ("succeeded", [])


def test_a_secret_is_in_no_record(life, tmp_path):
    shop = life()
    shop.authorize("login", {"pin": SecretStr("hunter2")}, key="k").finish({"echo": "hunter2"})
    assert b"hunter2" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_a_limit_by_position_refuses_an_action_that_is_not_registered():
    shop = Agent("norm cap: forbidden pay when .total(X, pay(X), ever, S) & S > 5.")
    assert "nothing says how" in shop.authorize("pay", {"n": 1}, key="k").words


@pytest.mark.parametrize(
    ("name", "options"),
    [(".print", {"key": "k"}), ("pay", {"key": ""}), ("pay", {"key": 7}), ("pay", {"key": "k", "timeout": 0})],
)
def test_a_wrong_request_is_an_error(name, options):
    with pytest.raises(ConationError):
        Agent("").authorize(name, {}, **options)


def test_whoever_waits_gets_the_result_of_a_confirmed_call():
    shop = Agent(SHOP)
    shop.action(lambda order, amount: {"paid": amount}, name="refund")
    held = shop.perform("refund", **LARGE)
    assert shop.wait(held.question, 0).state == "held"
    threading.Timer(0.1, shop.answer, [held.question, "yes"]).start()
    assert shop.wait(held.question).result == {"paid": 50}


def test_a_fleets_call_stays_at_work_while_other_processes_take_turns(shared_store):
    clock = VirtualClock(START)
    with Fleet(SHOP, store=shared_store, clock=clock) as one, Fleet(SHOP, store=shared_store, clock=clock) as other:
        chats = [fleet.agent("ann").conversation("c") for fleet in (one, other)]
        first, second = (chat.authorize("refund", SMALL, key=key) for chat, key in zip(chats, "ab", strict=True))
        assert (chats[1].authorize("refund", SMALL, key="a").state, other.questions, bool(second)) == (
            "started",
            [],
            True,
        )
        first.finish(1)
        other.run(601)
        assert [(call.state, call.result) for call in chats[1].calls()] == [("succeeded", 1), ("in doubt", None)]


DESK = """
    input vip(_), risky, staff.
    norm own: forbidden profile[user(U)] unless .succeeded(login[user(U)], _).
    norm any: forbidden search unless .succeeded(login, _).
    norm closed: forbidden wire.
    norm fresh: permitted wire after .succeeded(login, _) within 10 minutes despite closed.
    norm shut: forbidden admin.
    norm since: permitted admin after .succeeded(login[user(root)], _) despite shut.
    norm crew: permitted admin when staff despite shut.
    norm leak: forbidden mail after .done(read, _).
    norm quiet: forbidden post when .conversation(C) & .done(read[in_conversation(C)], _).
    norm quota: forbidden read when .conversation(C) & .total(1, read[in_conversation(C)], ever, N) & N >= 2.
    norm perks: forbidden upgrade[user(U)] unless vip(U).
    norm care: forbidden upgrade when risky.
"""
CHATS, USERS = st.sampled_from(["", "a", "b"]), st.sampled_from(["ann", "root"])
MOVES = st.one_of(
    st.tuples(st.just("login"), CHATS, USERS),
    st.tuples(st.just("read"), CHATS, st.none()),
    st.tuples(st.sampled_from(["tell", "untell"]), CHATS, st.sampled_from(["vip(ann)", "risky", "staff"])),
    st.tuples(st.just("wait"), st.just(""), st.just(400)),
)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(MOVES, max_size=12))
def test_verdicts_in_conversations_are_those_of_a_plain_model(moves):
    agent, logins, reads, told = Agent(DESK, clock=VirtualClock(START)), [], [], set()
    chats = {"": agent, "a": agent.conversation("a"), "b": agent.conversation("b")}
    for number, (verb, chat, what) in enumerate(moves):
        if verb == "wait":
            agent.run(what)
        elif verb in ("tell", "untell"):
            getattr(chats[chat], verb)(what)
            (told.add if verb == "tell" else told.discard)((chat, what))
        elif verdict := chats[chat].authorize(verb, {"user": what}, key=str(number)):
            verdict.finish()
            logins.append((chat, what, agent.now)) if verb == "login" else reads.append(chat)
        for name, one in chats.items():
            own = [(user, (agent.now - time).total_seconds()) for where, user, time in logins if where == name]
            known = {fact for where, fact in told if where in ("", name)}
            expected = {
                "profile": any(user == "ann" for user, _ in own),
                "search": bool(own),
                "wire": any(age <= 600 for _, age in own),
                "admin": any(user == "root" for user, _ in own) or "staff" in known,
                "mail": not reads,
                "post": name not in reads,
                "read": reads.count(name) < 2,
                "upgrade": "vip(ann)" in known and "risky" not in known,
            }
            assert {action: one.check(action, user="ann").allowed for action in expected} == expected, name


def test_a_conversation_outlives_a_restart_and_its_archiving(life):
    chat = life(DESK).conversation("a")
    chat.tell("vip(ann)")
    for number in range(3):
        chat.authorize("login", {"user": "ann"}, key=str(number)).finish()
    agent = life(DESK)
    for name, is_allowed in (("a", True), ("b", False)):
        assert [agent.conversation(name).check(one, user="ann").allowed for one in ("profile", "upgrade")] == [
            is_allowed
        ] * 2
    assert (agent.believes("vip(ann)"), len(agent.conversation("a").calls()), agent.conversation("b").calls()) == (
        False,
        3,
        [],
    )


def test_keys_and_held_calls_are_a_conversations_own():
    shop = Agent(SHOP)
    shop.action(lambda order, amount: None, name="refund")
    ann, bob = shop.conversation("ann"), shop.conversation("bob")
    assert ann.authorize("refund", SMALL, key="k") and bob.authorize("refund", {**SMALL, "amount": 1}, key="k")
    assert [chat.perform("refund", **LARGE).question for chat in (ann, ann, bob)] == [1, 1, 2]
    with pytest.raises(ConationError, match="no call that is on record in this conversation"):
        bob.wait(1, 0)


def test_a_new_conversation_does_not_repeat_a_call_in_doubt_unasked():
    def refund(order, amount):
        raise conation.InDoubt

    (shop := Agent(SHOP)).action(refund)
    with pytest.raises(ConationError):
        shop.conversation("first").perform("refund", **SMALL)
    assert shop.conversation("second").perform("refund", **SMALL).needs_confirmation


@pytest.mark.parametrize(
    "rule",
    [
        "norm leak: forbidden mail when TEST.",
        "norm leak: forbidden mail after TEST.",
        "norm leak: forbidden mail[to(T)] when TEST & T \\== me.",
        "advice leak: never do mail when TEST.",
    ],
)
def test_a_rule_that_cannot_judge_another_conversations_call_does_not_quote_it(rule):
    agent = Agent(rule.replace("TEST", '.done(read[path(P)], _) & .within(P, "/hr")'))
    agent.conversation("a").authorize("read", {"path": "ann.txt"}, key="k").finish()
    verdict = agent.conversation("b").check("mail", to="x")
    assert (verdict.allowed, "ann.txt" in str(verdict.to_dict())) == (False, False)
    assert '"ann.txt" is not an absolute path' in str(agent.check("mail", to="x"))


@pytest.mark.parametrize(
    "rules",
    [
        'norm n: forbidden mail[to(T)] when .done(read[path(P)], _) & .prefix("/hr", P).',
        'norm n: forbidden mail[to(T)] after .done(read[path(P)], _) & .prefix("/hr", P).',
        "norm n: forbidden mail[to(T)] after .done(read[path(P)], _) when T > P.",
        "norm n: forbidden mail. norm p: permitted mail[to(T)] after READ when T == P despite n.",
        "norm n: forbidden mail. norm p: permitted mail[to(P)] after READ despite n.",
    ],
)
def test_a_refusal_does_not_quote_another_conversations_call(rules):
    agent = Agent(rules.replace("READ", ".succeeded(read[path(P), in_conversation(_)], _)"))
    agent.conversation("a").authorize("read", {"path": "/hr/ann"}, key="k").finish()
    verdict = agent.conversation("b").check("mail", to="x")
    assert (verdict.norms, "/hr/ann" in f"{verdict} {verdict.to_dict()}") == (["n"], False)


def test_an_argument_cannot_pass_for_a_conversation():
    chat = Agent(DESK).conversation("a")
    chat.authorize("read", {"in_conversation": "b"}, key="k").finish()
    assert not chat.check("post", text="x").allowed


def test_other_rules_are_tried_on_the_calls_on_record(life):
    shop = life()
    for number, amount in enumerate([30, 30, 200, 45, 30]):
        if verdict := shop.conversation("c").authorize("refund", {"order": "a", "amount": amount}, key=str(number)):
            verdict.finish()
        elif verdict.question:
            shop.answer(verdict.question, "no")
        shop.run(DAY * (number == 1))
    fates = lambda rules: [(one.was[0], one.would_be[0]) for one in replay(shop, Program(rules))]  # noqa: E731
    assert fates(SHOP) == [(one, one) for one in "aarha"]
    assert [now for _, now in fates(SHOP.replace("100", "50"))] == list("arrha")
    assert [now for _, now in fates("")] == list("aaaaa")
