"""The store: what it refuses, what it survives, and reaching an agent through it."""

import asyncio
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from support import START, TESTS, Subject

import conation
from conation import Agent, ConationError, VirtualClock
from conation.api.door import handle_of
from conation.persistence import migrations
from conation.state import retention

SHOP = "resource funds = 100. @w[cost(funds, N)] +!buy(N) <- act(N)."


@pytest.fixture
def db(tmp_path):
    return tmp_path / "me.db"


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("args", ["40", "10 0 sqlite", "10 0 postgres"])
def test_an_agent_that_is_killed_again_and_again_loses_and_repeats_nothing(args):
    done = subprocess.run(
        [sys.executable, TESTS / "kills.py", *args.split()], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr


def test_a_new_store_is_its_owners_alone(db):
    with Subject(SHOP, store=db):
        assert {path.stat().st_mode & 0o077 for path in db.parent.iterdir() if path.stat().st_size} == {0}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda db: sql(db, "PRAGMA user_version = 99"), "format 99, from a newer conation"),
        (lambda db: db.write_bytes(db.read_bytes()[:5000]), "damaged"),
        (
            lambda db: db.write_bytes(db.read_bytes().replace(b"funds = 100", b"funds = 900")),
            "does not match its checksum",
        ),
        (lambda db: sql(db, "DELETE FROM records WHERE kind = 'agent'"), "damaged"),
        (lambda db: db.write_text("Dear diary"), "not a conation store"),
        (lambda db: (db.unlink(), sql(db, "CREATE TABLE records (x)")), "not a conation store"),
    ],
)
def test_a_file_that_is_not_a_sound_store_is_refused_and_left_untouched(db, spoil, cause):
    Subject(SHOP, store=db).close()
    spoil(db)
    before = db.read_bytes()
    for attempt in (lambda: Subject(SHOP, store=db), lambda: conation.connect(db)):
        with pytest.raises(ConationError, match=cause):
            attempt()
    assert db.read_bytes() == before


def test_migrations_run_in_order_and_all_or_none(db, monkeypatch):
    Subject(SHOP, store=db).close()
    steps = [
        *migrations.MIGRATIONS,
        lambda saved, inbox: saved["agent"][0].update(name="a"),
        lambda saved, inbox: {}[0],
    ]
    monkeypatch.setattr(migrations, "MIGRATIONS", steps)
    before = sql(db, "SELECT * FROM records")
    with pytest.raises(ConationError, match="KeyError"):
        Subject(SHOP, store=db)
    assert (sql(db, "PRAGMA user_version"), sql(db, "SELECT * FROM records")) == ([(2,)], before)
    steps[-1] = lambda saved, inbox: saved["agent"][0].update(name=saved["agent"][0]["name"] + "b")
    with Subject(SHOP, store=db) as agent:
        assert (sql(db, "PRAGMA user_version"), agent.name) == ([(4,)], "ab")


def test_a_second_runner_is_refused_until_the_first_has_closed(db):
    (alias := db.with_name("alias.db")).symlink_to(db)
    with Subject(SHOP, store=db), pytest.raises(ConationError, match="already running"):
        Subject(SHOP, store=alias)
    Subject(SHOP, store=db).close()


def fill(agent):
    pages = handle_of(agent).checkpointer.store._db.execute("PRAGMA page_count").fetchone()[0]
    handle_of(agent).checkpointer.store._db.execute(f"PRAGMA max_page_count = {pages}")


@pytest.mark.parametrize(
    ("hinder", "cause"),
    [
        (fill, "disk is full"),
        (lambda agent: handle_of(agent).checkpointer.store._db.execute("PRAGMA query_only = ON"), "readonly"),
        (lambda agent: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY)), "I/O error"),
    ],
)
def test_a_store_that_cannot_be_written_stops_the_agent_before_its_next_action(db, hinder, cause):
    program = "!g. +!g <- act(one); .wait(go); for (.range(N, 1, 500)) { +big(N) }; act(two)."
    with Subject(program, store=db) as agent:
        agent.run()
        agent.tell("go")
        try:
            hinder(agent)
            with pytest.raises(ConationError, match=f"cannot write to .*{cause}"):
                agent.run()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        for call in (agent.run, lambda: agent.tell("more"), lambda: agent.perform("act(three)")):
            with pytest.raises(ConationError, match="has stopped"):
                call()
        assert agent.printed == ["one"]
    with Subject(program, store=db) as agent:
        agent.run()
        assert agent.printed == ["two"]


def crashed(db, program, **options):
    """An agent that is opened after a stop in the middle of `pay`, and the keys of that action's calls."""
    keys = []

    def pay(amount):
        keys.append(conation.action_key())
        if len(keys) == 1:
            raise KeyboardInterrupt
        return "fresh"

    with Subject(program, store=db) as agent, pytest.raises(KeyboardInterrupt):
        agent.action(pay, **options)
        agent.run()
    agent = Subject(program, store=db)
    agent.action(pay, **options)
    return agent, keys


PAY = "!g. +!g <- pay(5); act(after). -!g[error(E)] <- act(E). norm once: forbidden pay(N) when .done(pay(N), _)."


@pytest.mark.parametrize(
    ("answer", "calls", "printed"), [("done", 1, "after"), ("retry", 2, "after"), ("failed", 1, "action_failed")]
)
def test_an_action_in_doubt_is_asked_about(db, answer, calls, printed):
    agent, keys = crashed(db, PAY)
    agent.run()
    assert (
        agent.questions[0].text
        == f"Did pay(amount=5) happen? It was under way when the agent stopped. Its key is {keys[0]}."
    )
    agent.answer(agent.questions[0].id, answer)
    agent.run()
    assert (keys, agent.printed) == (keys[:1] * calls, [printed])


def test_an_idempotent_action_in_doubt_is_called_again_with_its_key(db):
    agent, keys = crashed(db, PAY, idempotent=True)
    agent.run()
    assert (keys, agent.printed, agent.questions) == (keys[:1] * 2, ["after"], [])


def test_a_retry_does_not_get_round_a_new_prohibition(db):
    agent, keys = crashed(db, PAY, idempotent=True)
    agent.enact("norm freeze: forbidden pay(_)")
    agent.run()
    agent.answer(agent.questions[0].id, "retry")
    agent.run()
    assert (len(keys), agent.printed) == (1, ["forbidden"])


def test_the_result_of_an_action_in_doubt_is_asked_for(db):
    agent, _ = crashed(db, "!g. +!g <- pay(5, Receipt); act(Receipt).", returns=True)
    for answer in ("done", "R-17"):
        agent.run()
        agent.answer(agent.questions[0].id, answer)
    agent.run()
    assert agent.printed == ["R-17"]


@pytest.mark.parametrize(("idempotent", "calls"), [(False, 1), (True, 3)])
def test_a_time_out_is_in_doubt(idempotent, calls):
    agent, keys = Subject("!g. +!g <- slow."), []

    @agent.action(timeout=0.01, idempotent=idempotent)
    async def slow():
        keys.append(conation.action_key())
        await asyncio.sleep(60)

    with agent:
        agent.run()
        assert keys == keys[:1] * calls
        assert "It timed out" in agent.questions[0].text


def test_a_running_action_is_cancelled_with_its_goal():
    agent, seen = Subject("task g. +!g <- slow."), []

    @agent.action
    async def slow():
        try:
            threading.Thread(target=agent.cancel, args=["g"]).start()
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            seen.append("cancelled")
            raise

    with agent:
        agent.run()
        assert (seen, agent.goals[0].state) == (["cancelled"], "cancelled")


@pytest.mark.parametrize("run", [lambda agent: agent.run(60), lambda agent: asyncio.run(agent.arun(60))])
def test_threads_give_inputs_to_an_agent_that_is_running(db, run):
    program = """+!job(T, N) <- .ask(size, Size); act(Size); +done(T, N). +ping(T, N) <- +pong(T, N).
        !end. +!end <- .wait(.count(done(_, _)) + .count(pong(_, _)) == 160); stop."""
    agent = Subject(program, store=db, clock=None)
    agent.action(lambda: agent.stop(), name="stop")

    def feed(thread):
        for n in range(20):
            agent.delegate("job(T, N)", T=thread, N=n)
            agent.tell("ping(T, N)", T=thread, N=n)

    def answer():
        for _ in range(80):
            while not agent.questions:
                threading.Event().wait(0.001)
            agent.answer(agent.questions[0].id, 1)

    threads = [
        threading.Thread(target=answer, daemon=True),
        *(threading.Thread(target=feed, args=[n]) for n in range(4)),
    ]
    with agent:
        for thread in threads:
            thread.start()
        run(agent)
        assert (len(agent.printed), agent.entries("error")) == (80, [])


def test_inputs_and_deadlines_from_while_it_was_down_are_handled_in_order(db, monkeypatch):
    program = "due(a, 3). due(b, 1). due(c, 2). norm n: obliged done(X) after due(X, H) within H hours."
    now = [START.timestamp()]
    monkeypatch.setattr("time.time", lambda: now[0])
    Subject(program, store=db, clock=None).close()
    for hours, belief in ((1.5, "done(c)"), (2, "done(a)")):
        now[0] += hours * 3600
        with conation.connect(db) as outside:
            outside.tell(belief)
    with Subject(program, store=db, clock=None) as agent:
        ends = [
            (entry.kind, str(entry.subjects[1])) for entry in agent.journal if entry.kind in ("violated", "fulfilled")
        ]
    assert ends == [("violated", "done(b)"), ("fulfilled", "done(c)"), ("violated", "done(a)")]


def test_a_connection_checks_its_inputs_and_cannot_act(db):
    Subject(SHOP, store=db).close()
    with conation.connect(db) as outside:
        first, second = outside.delegate("buy(N)", N=30, repeat=True), outside.delegate("buy(30)", repeat=True)
        outside.cancel(first)
        for call in (lambda: outside.tell("p(X)"), lambda: outside.answer(7, "yes"), outside.run):
            with pytest.raises(ConationError):
                call()
        with Subject(None, store=db) as agent:
            agent.run()
        assert [goal.state for goal in outside.goals] == ["cancelled", "achieved"]
        assert (second.id, agent.printed, agent.entries("warning")) == (2, ["30"], [])


OLD = """resource funds = 100. old. kept. cheap(N) :- N < 10. !greet. task trip. task gift value 1.
    norm a: forbidden act(x). norm b: forbidden act(y). advice c: never adopt gift. desire nap when tired.
    +!greet <- act(hello).
    @go[cost(funds, 30), quality(0.5)] +!trip <- .wait(ready); act(old_trip); !stay.
    +!stay <- act(old_stay). +!gift <- .wait(never)."""
NEW = """resource funds = 150. new. kept. cheap(N) :- N < 20. !greet. !wave. task trip. task gift value 5. task more.
    norm b: forbidden act(z). desire sing. desire nap when tired.
    +!greet <- act(hello). +!wave <- act(wave). +!more <- act(more). +!sing <- act(sing). +!nap <- act(nap).
    @go[cost(funds, 30)] +!trip <- act(new_trip).
    +!stay <- act(new_stay). +!gift <- .wait(never)."""


def test_a_changed_program_applies_only_its_differences(db):
    with Subject(OLD, store=db) as agent:
        agent.run()
        agent.untell("kept")
        agent.set_resource("funds", 80)
        agent.add_plan("+!extra <- act(extra)")
    with Subject(NEW, store=db) as agent:
        agent.run()
        assert sorted(agent.printed) == ["more", "sing", "wave"]
        assert agent.believes("new & not old & not kept & cheap(15) & .available(funds, 100)")
        assert [agent.check(f"act({what})").allowed for what in "xyz"] == [True, True, False]
        assert [(goal["state"], goal["value"]) for goal in map(conation.Goal.to_dict, agent.goals[:2])] == [
            ("adopted", 1),
            ("adopted", 5),
        ]
        assert "The amount of funds goes from 80 to 130." in agent.entries("upgraded")
        reported = agent.entries("upgraded")
    with Subject(NEW, store=db) as agent:
        for call, text in ((agent.tell, "ready"), (agent.achieve, "extra"), (agent.tell, "tired")):
            call(text)
            agent.run()
        assert (agent.printed, agent.entries("upgraded")) == (["old_trip", "new_stay", "extra", "nap"], reported)


def test_a_resource_that_goes_and_comes_back_keeps_what_was_spent(db):
    for program in (SHOP + " task buy(60).", "", SHOP):
        with Subject(program, store=db) as agent:
            agent.run()
            amounts, warnings = [one.amount for one in agent.resources], agent.entries("warning")
    assert (amounts, len(warnings)) == ([40], 1)


def test_a_new_statement_does_not_replace_one_that_the_user_gave(db):
    with Subject(SHOP, store=db) as agent:
        agent.enact("norm n: forbidden act(_)")
    with pytest.raises(ConationError, match="repeal that, or rename this"):
        Subject(SHOP + " norm n: forbidden act(5).", store=db)


def test_a_limit_on_past_actions_says_when_it_cannot_see_them():
    agent = Subject("")
    agent.perform("act(1)")
    agent.enact("norm n: forbidden act(N) when .done(act(N), _)")
    assert "only from now on" in agent.entries("warning")[0]


def test_an_action_that_did_not_happen_has_cost_nothing(db):
    agent, _ = crashed(db, "resource funds = 10. task g. @w[cost(funds, 5)] +!g <- pay(5).")
    agent.run()
    agent.answer(agent.questions[0].id, "failed")
    agent.run()
    assert (agent.resources[0].free, agent.goals[0].state) == (10, "failed")


def test_run_and_arun_can_follow_each_other():
    agent = Subject("+!g <- slow; act(done).", clock=None)

    @agent.action
    async def slow():
        await asyncio.sleep(0.3)

    async def wrongly():
        with pytest.raises(ConationError, match="arun"):
            agent.run()
        await agent.arun()

    with agent:
        agent.achieve("g")
        agent.run(0.01)
        asyncio.run(wrongly())
        agent.achieve("g")
        asyncio.run(agent.arun(0.01))
        agent.run()
        assert (agent.printed, [question.kind for question in agent.questions]) == (["done"], ["doubt"])


def test_an_upgrade_that_fails_changes_nothing(db):
    Subject(OLD, store=db).close()
    before = sql(db, "SELECT * FROM records")
    with pytest.raises(ConationError, match="has already passed"):
        Subject(NEW + ' task late by "2020-01-01".', store=db)
    assert sql(db, "SELECT * FROM records") == before


def test_the_journal_is_bounded_but_keeps_what_is_open(db, monkeypatch):
    monkeypatch.setattr(retention, "KEPT", 20)
    program = "task stuck. !ask. +!ask <- .ask(what, _). +!job(N) <- act(N). norm cap: forbidden act(_) when .total(1, act(_), ever, T) & T >= 60."
    with Subject(program, store=db) as agent:
        agent.enact("norm duty: obliged report")
        agent.run()
        early = agent.journal
        for n in range(60):
            agent.delegate(f"job({n})")
            agent.run()
    with Subject(program, store=db) as agent:
        assert agent.journal[: len(early)] == early
        assert len(agent.journal) <= len(early) + 30
        assert not agent.check("act(60)")


def test_a_store_of_format_1_opens_whole(db):
    shutil.copy(TESTS / "stores" / "format1.db", db)
    with Subject(None, store=db) as agent:
        with pytest.raises(ConationError, match="there is no action `send`"):
            agent.run()
        agent.action(lambda: None, name="send")
        assert {question.kind for question in agent.questions} == {"confirmation", "value", "choice", "doubt"}
        assert agent.learnt.answers == 1
        assert agent.believes('price("Café", 0.5)[source(shop)] & cheap("Café") & posted & .done(act(paid), _)')
        assert [f"{booking.start:%d %H}" for booking in agent.bookings] == ["01 09"]
        agent.run(1)
        for kind, answer in (("doubt", "done"), ("confirmation", "yes"), ("value", "blue"), ("choice", "no")):
            agent.answer(next(question.id for question in agent.questions if question.kind == kind), answer)
            agent.run(1)
        agent.tell("landed")
        agent.run(timedelta(days=3))
        assert agent.printed == ["sent", "risky", "blue", "{a,b}", "old", "2", "3", "added", "woke"]
        assert (agent.resources[0].amount, agent.resources[0].reserved) == (69.9, 0)
        assert agent.believes("fined")


def conation_says(*args):
    done = subprocess.run(
        [sys.executable, "-c", "from conation.interfaces.cli import main; main()", *map(str, args)],
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.returncode, done.stdout + done.stderr


def test_the_commands_reach_an_agent_whether_or_not_it_is_running(db):
    (program := db.with_name("me.asl")).write_text(
        'resource funds = 10. @w[cost(funds, N)] +!buy(N) <- .ask("Colour?", C); .print(N, C).'
    )
    assert conation_says("status", "--store", db)[0] == 2
    assert conation_says("run", program, "--store", db) == (0, "")
    assert conation_says("delegate", "buy(50)", "--store", db) == (0, "Delegated buy(50).\n")
    command = [sys.executable, "-c", "from conation.interfaces.cli import main; main()", "run", "--store", db, "--stay"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as runner:
        try:
            next(line for line in runner.stdout if "Does not take on" in line)
            assert "already running" in conation_says("run", "--store", db)[1]
            assert "To have it taken on, raise funds to 50." in conation_says("why", "buy(50)", "--store", db)[1]
            assert conation_says("set", "funds", "60", "--store", db) == (0, "")
            next(line for line in runner.stdout if "conation answer 1" in line)
            assert "Question 1: Colour?" in conation_says("status", "--store", db)[1]
            assert conation_says("answer", "2", "red", "--store", db)[0] == 1
            assert conation_says("answer", "1", "red", "--store", db) == (0, "")
            assert next(line for line in runner.stdout if line.startswith("[")) == "[me] 50red\n"
            runner.send_signal(signal.SIGINT)
            assert runner.wait(30) == 130
        finally:
            runner.kill()
    for command in (("tell", "p(Ann)", "--remove"), ("cancel", "buy(Lamp)")):
        assert "did you mean" in conation_says(*command, "--store", db)[1]
    assert conation_says("log", "-n", "1", "--store", db)[1].endswith("Has achieved buy(50).\n")
    for command in (
        ("tell", "p"),
        ("advise", "advice a: never drop _"),
        ("delegate", "buy(99)"),
        ("cancel", "buy(99)"),
    ):
        assert conation_says(*command, "--store", db)[0] == 0
    with Agent(None, store=db, clock=VirtualClock()) as agent:
        assert (agent.believes("p"), agent.goals[-1].state) == (True, "cancelled")


def test_a_store_opens_after_a_kill_in_the_middle_of_a_checkpoint(tmp_path):
    """SQLite copies the first page back first, so the header counts pages that only the log has."""
    store, killed = tmp_path / "me.db", tmp_path / "killed.db"
    with Agent("+!fill <- for (.range(N, 1, 2000)) { +fact(N) }. !fill.", store=store) as agent:
        agent.run()
        before = store.read_bytes()
        Path(f"{killed}-wal").write_bytes(Path(f"{store}-wal").read_bytes())
    after = store.read_bytes()
    page = int.from_bytes(after[16:18])
    assert len(after) > len(before)
    killed.write_bytes(after[:page] + before[page:])
    with Agent(None, store=killed) as agent:
        assert len(agent.query("fact(N)")) == 2000


def test_a_plan_that_an_upgrade_has_retired_still_passes_the_gate(tmp_path):
    old = "advice c: confirm use w. @w[effect(spam)] +!a <- act(spammed). task a."
    with Subject(old, store=tmp_path / "a.db") as agent:
        agent.run()
    with Subject("norm n: forbidden spam. @w +!a <- act(clean). task a.", store=tmp_path / "a.db") as agent:
        agent.run()
        agent.answer(agent.questions[0].id, "yes")
        agent.run()
        assert agent.printed == ["clean"]
