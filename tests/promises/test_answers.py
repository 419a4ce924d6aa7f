"""A yes covers the one call that was shown."""

import logging

import pytest
from pydantic import BaseModel, SecretStr
from support import Subject, ran

from conation import ConationError
from conation.api.door import give
from conation.runtime.commands import Answer


@pytest.mark.parametrize("deed", ["act", ".print"])
def test_an_answer_does_not_pass_to_the_next_question_of_its_intention(deed):
    agent = ran(
        f"advice ask: confirm do {deed}(_). !go. +news(_). +!go <- !cheap. +!cheap <- {deed}(5). -!cheap <- {deed}(9000)."
    )
    for n in range(5):
        agent.tell("news(N)", N=n)
    agent.answer(agent.questions[0].id, "yes")
    agent.enact("norm no: forbidden cheap.")
    agent.run()
    assert (agent.printed, len(agent.questions)) == ([], 1)


@pytest.mark.parametrize("deed", ["act", ".print"])
def test_a_yes_is_used_up(deed):
    agent = ran(f"advice ask: confirm do {deed}(_). !go. +!go <- {deed}(5); {deed}(5).")
    agent.answer(agent.questions[0].id, "yes")
    agent.run()
    assert (agent.printed, len(agent.questions)) == (["5"], 1)


def test_a_call_whose_arguments_have_changed_is_shown_again(tmp_path):
    with Subject("advice ask: confirm do pay[to(_)].", store=tmp_path / "me.db") as agent:
        agent.action(lambda to, fee=1: None, name="pay")
        agent.answer(agent.perform("pay(ann)").question, "yes")
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.action(lambda to, fee=50: agent.printed.append(fee), name="pay")
        agent.run()
        assert agent.printed == [] and agent.questions[0].text.startswith("Go ahead with pay(to=ann, fee=50)?")
        agent.answer(agent.questions[0].id, "yes")
        agent.run()
        assert agent.printed == [50]


def test_a_question_shows_names_and_hidden_characters():
    agent = Subject("advice ask: confirm do act(_).")
    agent.perform("act", what="a\u202eb\u200b\x1b[2K\né")
    assert (
        agent.questions[0].text == r'Go ahead with act(what="a\u202eb\u200b\x1b[2K\né")? I ask because of advice ask.'
    )


class Login(BaseModel):
    password: SecretStr


def by_hint(user: str, password: SecretStr):
    raise ValueError(f"{password.get_secret_value()!r} is wrong")


def in_model(user: str, password: Login):
    raise TimeoutError(password.password.get_secret_value())


def by_schema(arguments):
    return f"welcome, {arguments['password']}"


SCHEMA = {"properties": {"user": {}, "password": {"type": "string", "writeOnly": True, "minLength": 3}}}
SECRET = "hunter2-é"


@pytest.mark.parametrize(
    ("function", "options", "secret"),
    [(by_hint, {}, SECRET), (in_model, {}, {"password": SECRET}), (by_schema, {"schema": SCHEMA}, SECRET)],
)
def test_a_secret_is_in_no_text_and_is_erased_when_its_call_ends(tmp_path, caplog, function, options, secret):
    rules = """advice ask: confirm do login[user(ann)]. norm no: forbidden login[user(bob), password(P)] when P > 3.
        norm cap: forbidden x when .total(1, login[user(_)], ever, N) & N > 9."""
    texts, store = [], tmp_path / "me.db"
    with Subject(rules, store=store, told=None) as agent, caplog.at_level(logging.INFO):
        agent.action(function, name="login", **options)
        for call in ({"user": "bob"}, {"user": "ann"}, {"user": "ann", "password": [SECRET]}):
            verdict = agent.perform("login", **{"password": secret, **call})
            texts += [verdict, repr(verdict), verdict.to_dict()]
        for answer in ("yes", "failed"):
            texts += [agent.questions, agent.intentions()]
            for question in agent.questions:
                agent.answer(question.id, answer)
            agent.run()
        texts += [
            [entry.to_dict() for entry in agent.journal],
            agent.query(".done(Call, _)"),
            agent.snapshot(),
            caplog.text,
        ]
        assert "**********" in str(texts) and "hunter2" not in str(texts)
        assert [path.name for path in tmp_path.iterdir() if b"hunter2" in path.read_bytes()] == []


def test_the_gate_judges_a_secret_but_no_rule_may_ask_about_a_past_one():
    agent = Subject("norm weak: forbidden login(_, P) when .length(P, N) & N < 8.")
    agent.action(by_hint, name="login")
    assert [agent.check("login", user="a", password=word).allowed for word in ("short", "long enough")] == [False, True]
    with pytest.raises(ConationError, match="holds a secret, which is not kept"):
        agent.enact("norm fresh: forbidden login(_, P) when .done(login(_, P), _)")


def test_a_norm_and_advice_cannot_share_a_name(tmp_path):
    norm, advice = "norm cap: forbidden act(9). ", "advice cap: never do act(1)."
    for attempt in (
        lambda: Subject(norm).advise(advice),
        lambda: Subject(advice).enact(norm),
        lambda: Subject(norm + advice),
    ):
        with pytest.raises(ConationError, match="already the name of"):
            attempt()
    for program, refused in ((norm, 9), (advice, 1), (norm, 9)):
        with Subject(program, store=tmp_path / "me.db") as agent:
            assert [n for n in (1, 9) if not agent.check(f"act({n})")] == [refused]


def test_a_task_with_a_named_variable_is_refused():
    for attempt in (lambda: Subject("").delegate("buy(Lamp)"), lambda: Subject("task buy(Lamp).")):
        with pytest.raises(ConationError, match=r'did you mean `buy\(lamp\)` or `buy\("Lamp"\)`'):
            attempt()
    assert "buy(lamp)" in ran("!g. +!g <- .delegate(buy(Lamp)).").entries("error")[0]
    assert Subject("").delegate("buy(_)").is_open


def test_cancelling_one_goal_frees_only_its_own_booking():
    agent = Subject("""resource diary calendar.
        @a[books(diary, T, hours(1)), between("2027-02-01", "2027-02-02")] +!meet(_).""")
    goals = [agent.delegate(goal) for goal in ("meet(ann)", "meet(_)")]
    agent.run()
    agent.cancel(goals[1])
    assert [str(booking.what) for booking in agent.bookings] == ["meet(ann)"]


def test_an_answer_from_outside_reaches_no_other_question_of_its_number(tmp_path):
    with Subject("advice ask: confirm do act(_).", store=tmp_path / "me.db") as agent:
        agent.perform("act(9000)")
        command = Answer(1, "yes", asked="Go ahead with act(what=5)?")
        with pytest.raises(ConationError, match="not the one that was answered"):
            give(agent, command)


def leaks(agent, store, secret):
    texts = [*agent.printed, *(str(entry.to_dict()) for entry in agent.journal)]
    agent.close()
    return [text for text in (*texts, store.read_bytes().decode("latin-1")) if secret in text]


@pytest.mark.parametrize("use", ["login(ann, T)", "login(bad, T)", "!use(T)", ".print(T)"])
def test_a_secret_that_an_action_gives_to_a_plan_shows_nowhere(tmp_path, use):
    agent, got = Subject(f"!g. +!g <- token(T); {use}. +!use(T) <- login(bad, T).", store=tmp_path / "me.db"), []
    agent.action(lambda: SecretStr("hunter2"), name="token", returns=True)

    @agent.action
    def login(user: str, password: SecretStr):
        got.append(password.get_secret_value())
        assert user != "bad"

    agent.run()
    assert (got, leaks(agent, tmp_path / "me.db", "hunter2")) == (["hunter2"] * ("print" not in use), [])


def test_nor_does_one_that_a_result_repeats(tmp_path):
    agent = Subject("norm n: forbidden login(_) when .total(1, login(_), ever, N) & N > 3.", store=tmp_path / "me.db")

    @agent.action(returns=True)
    def login(password: SecretStr):
        return f"postgres://ann:{password.get_secret_value()}@db"

    assert "hunter2" in agent.perform("login", password="hunter2").result
    assert leaks(agent, tmp_path / "me.db", "hunter2") == []


def test_nor_a_number_that_an_exception_repeats(tmp_path):
    def unlock(arguments):
        raise ValueError(f"bad pin {arguments['pin']}")

    agent = Subject("advice ask: confirm do unlock(_).", store=tmp_path / "me.db")
    agent.action(unlock, schema={"type": "object", "properties": {"pin": {"type": "integer", "writeOnly": True}}})
    agent.answer(agent.perform("unlock", pin=918273).question, "yes")
    agent.run()
    assert "bad pin" in agent.entries("error")[0]
    assert leaks(agent, tmp_path / "me.db", "918273") == []


def test_a_rule_cannot_read_a_secret_inside_a_past_call():
    class Card(BaseModel):
        number: SecretStr

    def charge(card: Card): ...

    with pytest.raises(ConationError, match="holds a secret, which is not kept"):
        Subject("norm once: forbidden charge(Card) when .done(charge(Card), _).").action(charge)


def test_a_held_secret_is_not_given_to_a_parameter_that_has_ceased_to_be_secret(tmp_path):
    def login(password: SecretStr): ...

    with Subject("advice ask: confirm do login(_).", store=tmp_path / "me.db") as agent:
        agent.action(login)
        agent.answer(agent.perform("login", password="hunter2").question, "yes")
    agent = Subject(None, store=tmp_path / "me.db")
    agent.action(lambda password: agent.printed.append(password), name="login")
    agent.run()
    assert "no longer takes as one" in agent.entries("error")[0]
    assert leaks(agent, tmp_path / "me.db", "hunter2") == []


def test_a_text_that_is_joined_to_a_secret_is_a_secret():
    def fetch(header: SecretStr):
        agent.printed.append(header.get_secret_value())

    agent = Subject('!g. +!g <- token(T); .concat("Bearer ", T, H); .print(H); fetch(H).')
    agent.action(lambda: SecretStr("hunter2"), name="token", returns=True)
    agent.action(fetch)
    agent.run()
    assert agent.printed == ['"**********"', "Bearer hunter2"]
