"""What goes with age, and what stays."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from support import START

import conation
from conation import Agent, ConationError, Fleet, Program, VirtualClock
from conation.api.door import handle_of
from conation.persistence import archiving

DAY = 86_400
LIMIT = " norm cap: forbidden pay(_, N) when .total(X, pay(_, X), {}, S) & S + N > 100."


@pytest.fixture(autouse=True, params=[0, 100], ids=["archived", "in memory"])
def kept(request):
    with patch.object(archiving, "KEPT", request.param):
        yield


@conation.action
def pay(to: str, amount: int) -> str:
    return f"receipt of {to}"


@pytest.fixture
def life(tmp_path):
    """Opens one store again and again, with any program."""
    clock, agents = VirtualClock(START), []

    def again(program):
        for agent in agents:
            agent.close()
        agents.append(agent := Agent(program, store=tmp_path / "me.db", clock=clock, told=lambda entry: None))
        agent.action(pay)
        return agent

    yield again
    for agent in agents:
        agent.close()


def warnings(agent):
    return [entry.text for entry in agent.journal if entry.kind == "warning"]


def test_nothing_of_a_call_is_in_the_file_after_ninety_days(life, tmp_path):
    agent = life('norm no: forbidden pay("mallory", _). advice large: confirm do pay(_, N) when N > 50.')
    for to, amount in (("annabel", 1), ("mallory", 1), ("roberta", 60)):
        agent.perform("pay", to=to, amount=amount)
    agent.answer(agent.questions[0].id, "yes")
    agent.run(89 * DAY)
    agent.perform("pay(later, 1)")
    assert [call.state for call in agent.calls()] == ["succeeded", "refused", "succeeded", "succeeded"]
    assert [call.outcome[:18] for call in agent.calls(4)[:2]] == ["receipt of annabel", "norm no forbids pa"]
    agent.run(2 * DAY)
    assert [call.text for call in agent.calls()] == ["pay(to=later, amount=1)"]
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert (b"annabel" in stored, b"roberta" in stored, b"later" in stored) == (False, False, True)
    agent.run(90 * DAY)
    assert agent.calls() == []


def test_a_call_that_waits_keeps_its_question_however_old(life):
    agent = life("advice large: confirm do pay(_, _).")
    agent.perform("pay(ann, 1)")
    agent.perform("pay(bob, 1)")
    agent.answer(2, "no")
    agent.run(200 * DAY)
    assert [entry.text[:30] for entry in agent.journal] == ["Asks: Go ahead with pay(to=ann"]
    agent.answer(1, "yes")
    agent.run()
    assert [call.state for call in agent.calls()] == ["succeeded"]


def test_the_user_sets_the_time(life):
    agent = life("keep calls for ever.")
    agent.perform("pay(ann, 1)")
    agent.run(400 * DAY)
    assert len(life("keep calls for 2 years.").calls()) == 1
    assert life("keep calls for 1 year.").calls() == []


def test_what_a_rule_reads_is_kept(life):
    agent = life("norm once: forbidden pay(To, _) when .done(pay(To, _), _).")
    agent.perform("pay(ann, 1)")
    agent.run(1000 * DAY)
    assert not agent.check("pay(ann, 1)").allowed


def test_a_new_limit_counts_the_calls_on_record(life):
    agent = life("")
    agent.perform("pay(ann, 90)")
    agent.enact(LIMIT.format("days(1)"))
    assert (agent.check("pay(bob, 11)").norms, warnings(agent)) == (["cap"], [])


@pytest.mark.parametrize(("period", "is_warned"), [("days(30)", False), ("years(1)", True), ("ever", True)])
@pytest.mark.parametrize("way", ["enact", "edit", "derived"])
def test_a_new_limit_that_reaches_back_to_dropped_calls_says_so(life, period, is_warned, way):
    agent = life("")
    agent.perform("pay(ann, 90)")
    agent.run(100 * DAY)
    if way == "enact":
        agent.enact(LIMIT.format(period))
    else:
        agent = life(LIMIT.format(period) if way == "edit" else f"spent(S) :- .total(X, pay(_, X), {period}, S).")
    assert ["may miss calls of `pay` up to 2027-01-04" in text for text in warnings(agent)] == [True] * is_warned


def test_history_goes_when_the_user_says_but_never_under_a_limit(life):
    agent = life("keep history for 10 days." + LIMIT.format("days(30)"))
    for _ in range(3):
        agent.perform("pay(ann, 30)")
    agent.run(29 * DAY)
    assert agent.check("pay(ann, 11)").norms == ["cap"]
    agent.perform("pay(ann, 10)")
    assert agent.query(".total(X, pay(_, X), ever, S)")[0]["S"] == 100
    agent.run(3 * DAY)
    assert (agent.query(".total(X, pay(_, X), ever, S)")[0]["S"], len(agent.calls())) == (10, 1)
    agent.enact(LIMIT.format("days(60)"))
    assert len(warnings(agent)) == 1


@pytest.mark.parametrize(
    ("rules", "bans"),
    [
        ("norm n: forbidden pay(bob, _) when .done(pay(ann, _), _).", True),
        ("norm n: forbidden pay(bob, _) when .done(pay(To, _), _) & To == ann.", True),
        ("norm n: forbidden pay(bob, _) when .done(pay(ann, _), _) within 1 day.", True),
        ("paid :- .done(pay(ann, _), _). norm n: forbidden pay(bob, _) when paid.", True),
        ("advice n: never do pay(bob, _) when .done(pay(ann, _), _).", True),
        ("norm n: forbidden pay(bob, _) unless .succeeded(pay(ann, _), _).", False),
        ("norm n: forbidden pay(bob, _) until .succeeded(pay(ann, _), _).", False),
        ("norm n: forbidden pay(bob, _). norm p: permitted pay when .succeeded(pay(ann, _), _) despite n.", False),
    ],
)
def test_a_rule_goes_by_a_call_only_while_that_is_kept(life, rules, bans):
    agent = life(program := f"keep history for 10 days. {rules}")
    for _ in range(2):
        assert agent.check("pay(bob, 1)").allowed == bans
        agent.perform("pay(ann, 1)")
        assert agent.check("pay(bob, 1)").allowed != bans
        agent.run(12 * DAY)
        assert agent.check("pay(bob, 1)").allowed == bans
        agent = life(program)


def test_a_ban_that_a_call_began_outlasts_that_call_and_is_not_begun_twice(life):
    agent = life("keep history for 10 days. norm n: forbidden pay(bob, _) after .done(pay(ann, _), _).")
    for _ in range(3):
        agent.perform("pay(ann, 1)")
        agent.run(12 * DAY)
    assert (agent.calls(), agent.check("pay(bob, 1)").norms, len(agent.active_norms)) == ([], ["n"], 1)


def test_a_doubt_that_goes_with_its_call_earns_no_reward(life):
    rule = 'norm n: forbidden pay(bob, _) when .done(pay(To, _), _) & .within(To, "/a") reward bonus.'
    agent = life(f"keep history for 10 days. {rule}")
    agent.perform("pay(ann, 1)")
    assert not agent.check("pay(bob, 1)")
    agent.run(12 * DAY)
    assert (agent.check("pay(bob, 1)").allowed, agent.believes("bonus")) == (True, False)


def test_nothing_is_done_twice_once_history_has_gone(life):
    program = """keep history for 10 days.
        norm thank: obliged thanked(To) after .done(pay(To, _), _) within {} days.
        +!order <- pay(ann, 1). +!thanked(_). +!other."""
    agent = life(program.format(1) + LIMIT.format("days(50)"))
    agent.delegate("order", key="k")
    agent.delegate("other")
    agent.run(30 * DAY)
    assert ([goal.term for goal in agent.goals], agent.journal, len(agent.norms)) == (["order"], [], 2)
    agent = life(program.format(2) + LIMIT.format("days(50)"))
    assert agent.delegate("order", key="k").state == "achieved"
    agent.run(DAY)
    assert len(agent.goals) == 1
    agent.run(60 * DAY)
    assert ([norm.name for norm in agent.norms], agent.calls(), len(agent.goals)) == (["cap"], [], 1)


def test_an_agent_in_memory_forgets_too():
    agent = Agent("keep history for 1 month. +!job.", clock=VirtualClock(START))
    goal = agent.delegate("job")
    agent.run(33 * DAY)
    assert (agent.goals, agent.journal, repr(goal)) == ([], [], "<Goal, no longer kept>")


def test_an_idle_agent_of_a_fleet_is_woken_to_forget(shared_store):
    with Fleet("keep calls for 7 days.", store=shared_store, actions=[pay], clock=VirtualClock(START)) as fleet:
        fleet.agent("ann").perform("pay(bob, 1)")
        fleet.run(6 * DAY)
        assert len(fleet.agent("ann").calls()) == 1
        fleet.run(3 * DAY)
        assert fleet.agent("ann").calls() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("keep goals for 3 days.", "1:6: expected `calls` or `history`"),
        ("keep calls for 0 days.", "more than 0"),
        ("keep calls for 999 years.", "at most 100 years"),
        ("keep calls for 1.5 months.", "whole number"),
        ("keep calls for good.", "or `ever`"),
        ("keep calls for 1 day. keep calls for ever.", "`keep calls` is already given"),
    ],
)
def test_a_mistake_in_keep_is_named(text, message):
    with pytest.raises(ConationError, match=message):
        Program(text)


def test_keep_is_still_a_name():
    assert Agent("keep. keep(1). advice keep: never drop _.").believes("keep & keep(1)")


def test_half_of_a_forbidden_pair_is_kept_though_its_action_is_not_registered_yet(life):
    def equipped():
        agent = life("norm wash: forbidden bought(X) & sold(X).")
        for name, effect in (("buy", "bought(What)"), ("sell", "sold(What)")):
            agent.action(lambda what: None, name=name, effects=[effect])
        return agent

    agent = equipped()
    agent.perform("buy(acme)")
    agent.perform("pay(ann, 1)")
    life("norm wash: forbidden bought(X) & sold(X).").run(100 * DAY)
    assert equipped().check("sell(acme)").norms == ["wash"]


def test_an_open_duty_keeps_its_call_and_so_outlives_an_edit(life):
    program = "keep history for 30 days. norm file: obliged filed(To) after .done(pay(To, _), _) within {} days."
    agent = life(program.format(90))
    agent.perform("pay(ann, 1)")
    agent.run(40 * DAY)
    agent = life(program.format(91))
    assert [str(duty.content) for duty in agent.active_norms] == ["filed(ann)"]
    agent.tell("filed(ann)")
    agent.run(32 * DAY)
    assert agent.calls() == []


def test_a_refusal_and_a_failure_go_from_the_journal_though_a_limit_reads_the_action(life):
    agent = life("keep calls for 30 days. +!job <- pay(iban2, 900)." + LIMIT.format("days(1)"))
    agent.perform("pay(iban1, 900)")
    agent.achieve("job")
    agent.run(DAY)
    assert ("iban1" in str(agent.journal), "iban2" in str(agent.journal)) == (True, True)
    agent.run(31 * DAY)
    assert "iban" not in str(agent.journal)


def test_a_sum_in_a_rule_that_a_plan_has_added_keeps_its_calls(life):
    agent = life("""keep history for 30 days. input spent(_). was :- .done(pay(_, _), _).
        norm cap: forbidden pay(_, N) unless spent(S) & S + N <= 100.
        !start. +!start <- +{spent(S) :- .total(X, pay(_, X), years(1), S)}.""")
    agent.run()
    assert agent.perform("pay(ann, 90)").allowed
    agent.run(60 * DAY)
    assert not agent.check("pay(ann, 90)").allowed


def test_a_goal_is_kept_while_a_task_needs_it(life):
    agent = life("keep history for 30 days. +!visa. +!fly.")
    agent.delegate("visa")
    agent.run(DAY)
    flight = agent.delegate("fly", needs="visa", from_="2027-04-01")
    agent.run(95 * DAY)
    assert flight.state == "achieved"


def test_the_journal_goes_on_time(life):
    agent = life("keep history for 100 days.")
    agent.run(10 * DAY)
    agent.advise("advice one: never drop _")
    agent.repeal("one")
    agent.run(102 * DAY)
    assert agent.journal == []


def test_a_new_program_comes_before_what_was_to_be_forgotten_while_it_was_down(life):
    agent = life("")
    agent.perform("pay(ann, 1)")
    handle_of(agent).runtime.state.clock.jump_to(START.timestamp() + 100 * DAY)
    assert not life("norm once: forbidden pay(To, _) when .done(pay(To, _), _).").check("pay(ann, 1)").allowed


def test_cancelling_a_goal_that_has_ended_or_gone_leaves_an_equal_one_alone(life):
    agent = life("keep history for 10 days. +!water.")
    old = agent.delegate("water")
    for days in (1, 20):
        agent.run(days * DAY)
        new = agent.delegate("water", when="never", repeat=True)
        with suppress(ConationError):
            agent.cancel(old)
        assert new.is_open
