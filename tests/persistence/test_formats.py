"""Stores and snapshots of earlier formats, which are never made again; and the names that today's format stores."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import fields, is_dataclass

import pytest
from support import START, TESTS, Subject, attempt, guard, pay

import conation
from conation import Agent, ConationError, VirtualClock
from conation.api.door import handle_of
from conation.persistence import tags


def equipped(agent):
    """`pay` has its parameters in the order of format 1, which kept a held call by position."""
    log = []
    agent.action(lambda what: log.append(str(what)), name="act")

    @agent.action(returns=True)
    def pay(to: str, amount: int):
        log.append(f"paid {to} {amount}")
        return f"r-{to}"

    return log


def answer(agent, word, reply):
    (question,) = [question for question in agent.questions if word in question.text]
    agent.answer(question.id, reply)
    agent.run()


def carry_on(agent, printed):
    """Bob's and Cat's calls are held, Dan's and Eve's are in doubt, Gus's result is asked for, and four answers wait."""
    log = equipped(agent)
    assert not any(
        agent.perform("pay", to=to, amount=n) for to, n in (("cat", 101), ("dan", 4), ("hal", 103), ("bob", 100))
    )
    agent.run()
    assert {"paid hal 103", "blue"} <= set(log) and "paid fay 102" not in log and printed == ["loud"]
    log.clear()
    for word, reply in (("bob", "yes"), ("cat", "no"), ("dan", "failed"), ("eve", "retry"), ("gus", "r-gus")):
        answer(agent, word, reply)
    assert log == ["paid bob 100", 'got(bob,"r-bob")', "paid eve 5", 'got(eve,"r-eve")', 'got(gus,"r-gus")']
    agent.tell("surface")
    agent.run()
    assert len(agent.query("level(_)")) == 30
    return sorted((row["To"], row["N"]) for row in agent.query(".done(pay(To, N, _), _)"))


PAID = [("ann", 10), ("bob", 100), ("eve", 5), ("gus", 6), ("hal", 103)]


def test_a_store_of_format_1_keeps_its_calls_and_its_inbox(tmp_path):
    shutil.copy(TESTS / "stores" / "format1-calls.db", db := tmp_path / "me.db")
    with conation.connect(db) as outside:
        assert outside.believes('note("café") & not gone')
    printed = []
    with Agent(None, store=db, output=printed.append, told=lambda entry: None) as agent:
        assert [entry.text for entry in agent.journal if entry.kind == "warning"] == []
        assert carry_on(agent, printed) == sorted([*PAID, ("ida", 7), ("jan", 8)])
        assert sorted(question.text[:24] for question in agent.questions) == [
            'Did pay(to="jan", amount',
            "Did pay(to=ida, amount=7",
        ]
        goals = {str(goal.term): goal.to_dict() for goal in agent.goals}
        assert [goals[name]["state"] for name in ("buy(lamp)", "buy(sofa)")] == ["adopted", "cancelled"]
        rug = goals['buy("rug")']
        assert (rug["source"], rug["priority"], rug["deadline"][:10]) == ("boss", 2, "2027-02-01")
        assert agent.delegate("other", key="k").id == rug["id"]
        assert [agent.check(call).allowed for call in ("pay(mal, 1)", "act(x)", "act(y)")] == [False, False, True]
        assert (agent.resources[0].amount, [booking.what for booking in agent.bookings]) == (500, ["dentist"])
        assert agent.believes("letter(1) & .relevant_plans({+!extra}, [_])")


def test_a_snapshot_of_format_1_is_restored():
    saved, printed = json.loads((TESTS / "stores" / "format1-snapshot.json").read_text()), []
    for _ in range(2):
        agent = Agent.restore(saved, clock=VirtualClock(START), output=printed.append, told=lambda entry: None)
        assert carry_on(agent, printed) == PAID
        printed.clear()


def test_a_store_that_a_release_of_format_1_is_running_is_not_migrated(tmp_path):
    shutil.copy(TESTS / "stores" / "format1.db", db := tmp_path / "me.db")
    with closing(sqlite3.connect(f"{db}-lock")) as lock:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        with pytest.raises(ConationError, match="already running"):
            conation.connect(db)


def test_no_stored_name_is_lost():
    """To rename a field, keep its old name in `metadata["stored"]`. To drop one, write a migration."""
    kinds = tags.STATE | tags.COMMANDS
    for tag, names in json.loads((TESTS / "stores" / "names.json").read_text()).items():
        kind = kinds[tag]
        stored = [one.metadata.get("stored", one.name) for one in fields(kind)] if is_dataclass(kind) else list(kind)
        assert set(names) <= set(stored), tag


def bytes_written(agent, monkeypatch):
    """From now on, by the number of lines that it has printed."""
    store, sizes = handle_of(agent).checkpointer.store, Counter()

    def write(records, taken, real=store.write):
        sizes[len(agent.printed)] += len(json.dumps(records))
        real(records, taken)

    monkeypatch.setattr(store, "write", write)
    return sizes


@pytest.mark.parametrize(
    "loop",
    [
        "+!loop(N) <- !settle(N); !loop(N + 1).",
        "+!loop(N) <- !settle(N); !again(N). +!again(N) <- !loop(N + 1); +after(N). -!loop(_).",
    ],
)
def test_a_stored_loop_writes_as_much_at_its_300th_turn_as_at_its_30th(tmp_path, monkeypatch, loop):
    program = (
        f"resource funds = 999. !loop(0). +!loop(320) <- .wait(go). {loop} @p[cost(funds, 1)] +!settle(N) <- act(N)."
    )
    with Subject(program, store=tmp_path / "me.db") as agent:
        sizes = bytes_written(agent, monkeypatch)
        agent.run()
    assert sum(sizes[turn] for turn in range(284, 300)) < 1.2 * sum(sizes[turn] for turn in range(28, 44))
    with Subject(None, store=tmp_path / "me.db") as agent:
        agent.tell("go")
        agent.run()
        assert (len(agent.query("after(_)")), agent.resources[0].free, agent.intentions()) == (
            320 * ("after" in loop),
            679,
            [],
        )
        assert handle_of(agent).checkpointer.store.record("#frames", "1 0") is None


def test_a_store_of_format_1_whose_rules_have_traps_opens_and_refuses(tmp_path):
    """Its agent has paid Bob twice, with one receipt, and Cat once, with none. A check of Eve has failed."""

    def reopened(program):
        agent = guard(program, pay, store=db)
        for name in ("mail", "verify", "ship", "refund", "wire", "gift"):
            agent.action(lambda to: None, name=name)
        return agent

    def duties(agent):
        return [str(norm.content) for norm in agent.norms if (norm.modality, norm.state) == ("obliged", "active")]

    shutil.copy(TESTS / "stores" / "format1-rules.db", db := tmp_path / "me.db")
    with reopened(None) as agent:
        text = agent.program.source.text
        faulty = [entry.subjects[0] for entry in agent.journal if "cannot be judged, so repeal" in entry.text]
        assert faulty == ["cap", "typo", "checked", "after_check"]
        assert duties(agent) == ["mail(cat)"]
        assert [attempt(agent, "pay", *call) for call in (("bob", 6), ("zed", 1), ("bob", 5))] == [False, False, True]
        assert duties(agent) == ["mail(cat)", 'mail("bob")']
        assert [attempt(agent, name, "eve") for name in ("ship", "refund", "wire")] == [False] * 3
        attempt(agent, "verify", "eve")
        assert [attempt(agent, name, "eve") for name in ("ship", "wire")] == [True, False]
    reopened(text).close()
    with pytest.raises(ConationError, match="would let everything through"):
        reopened(text + " note.")
    with reopened(
        "norm receipt: obliged mail(T) after .done(pay(T, _), _) within 9 days. norm more: obliged gift(T) after .done(pay(T, _), _)."
    ) as agent:
        assert sorted(duties(agent)) == ['mail("bob")', "mail(cat)"]


def test_a_stored_for_loop_writes_as_much_for_each_of_400_turns_as_for_each_of_50(tmp_path, monkeypatch):
    def written(turns):
        with Subject(
            f"!go. +!go <- for (.range(N, 1, {turns})) {{ act(N) }}.", store=tmp_path / f"{turns}.db"
        ) as agent:
            sizes = bytes_written(agent, monkeypatch)
            agent.run()
            assert len(agent.printed) == turns
        return sizes.total() / turns

    assert written(400) < 1.2 * written(50)


@pytest.mark.parametrize("step", ["!note(N, Free)", "(!note(N, Free) |&| true)", "!deep(10, N, Free)"])
def test_a_long_for_loop_goes_on_after_a_restart_at_any_turn(tmp_path, monkeypatch, step):
    monkeypatch.setattr("conation.execution.portable._BLOCK", 7)
    program = f"""item(N, f(X, X)) :- .range(N, 1, 30).
        !go. +!go <- for (item(N, f(Free, Same))) {{ Same = N * 2; {step} }}; +ended.
        +!note(N, Twice) <- .wait(turn(N)); +noted(N, Twice).
        +!deep(0, N, Twice) <- !note(N, Twice). +!deep(D, N, Twice) <- !deep(D - 1, N, Twice); true."""
    for turn in range(31):
        with Subject(program, store=tmp_path / "me.db") as agent:
            agent.what_if(lambda copy: [copy.tell("turn(N)", N=n) for n in range(31)])
            agent.tell("turn(N)", N=turn)
            agent.run()
            assert sorted((one["N"], one["T"]) for one in agent.query("noted(N, T)")) == [
                (n, 2 * n) for n in range(1, turn + 1)
            ]
            assert agent.believes("ended") == (turn == 30)
    with closing(sqlite3.connect(tmp_path / "me.db")) as db:
        assert db.execute("SELECT count(*) FROM records WHERE kind = 'collection'").fetchone() == (0,)
