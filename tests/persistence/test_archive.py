"""An agent whose past is in its store behaves as one that has it all in memory, and pays only for what it asks."""

import json
import sqlite3
import tempfile
import tracemalloc
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import START, SetClock

import conation
from conation import Agent, ConationError, Fleet, InDoubt, VirtualClock
from conation.api.door import handle_of
from conation.interfaces import inputs
from conation.logic.decimals import numeral
from conation.logic.terms import Atom, Struct
from conation.persistence import archiving
from conation.state import retention
from conation.state.archive import Archive, fingerprint, place

DAY = 86_400


@pytest.fixture(autouse=True, scope="module")
def little_in_memory():
    with patch.object(archiving, "KEPT", 1):
        yield


def pay(to: str, amount: float) -> str:
    return f"paid {to}"


def opened(program, store, clock, *actions):
    agent = Agent(program, store=store, clock=clock, told=lambda entry: None, output=lambda text: None)
    for action in actions or [pay]:
        agent.action(action)
    return agent


def in_memory(agent):
    return sum(len(table.rows) for table in handle_of(agent).runtime.state.tables().values())


TIMES = st.floats(allow_nan=False)
LEAVES = st.sampled_from([0, 1, 1.0, -0.0, 1.5, 2**70, float(2**70), "1", "a", Atom("a"), numeral(Fraction(1, 3))])
TERMS = st.recursive(
    LEAVES, lambda terms: st.builds(Struct, st.sampled_from("af"), *[st.lists(terms, max_size=2).map(tuple)] * 2)
)


@given(TIMES, TIMES, st.integers(0, 300), st.integers(0, 300))
def test_places_sort_as_times_and_then_ids(a, b, i, j):
    assert (place(a, i) < place(b, j)) == ((a, i) < (b, j))


@given(st.lists(TERMS, max_size=8))
def test_terms_have_the_same_fingerprint_only_if_they_are_equal(terms):
    assert all((fingerprint(a) == fingerprint(b)) == (a == b) for a in terms for b in terms)


@given(
    *[st.dictionaries(st.integers(0, 40), st.sampled_from([None, 1, 2]))] * 2, *[st.integers(0, 40)] * 2, st.booleans()
)
def test_a_scan_gives_what_is_stored_under_what_is_unsaved(stored, unsaved, low, high, backwards):
    keys = {f"{label}/{place(0, id)}": data for id, data in stored.items() for label in ("a", "ab", "b") if data}

    def read(low, high, backwards, count):
        return sorted([one for one in keys.items() if low <= one[0] < high], reverse=backwards)[:count]

    archive = Archive(read, str, str)
    for id, data in unsaved.items():
        archive.put("ab", place(0, id), data)
    expected = [(place(0, id), data) for id, data in (stored | unsaved).items() if data and low <= id < high]
    assert list(archive.scan("ab", place(0, low), place(0, high), backwards)) == sorted(expected, reverse=backwards)


PAYEES = st.sampled_from(["ann", "bob"])
STEPS = st.one_of(
    *[
        st.tuples(
            st.just("pay"), PAYEES, st.sampled_from([0.1, 0.2, 7]), st.sampled_from(["ok", "ok", "error", "doubt"])
        )
    ]
    * 3,
    st.tuples(st.just("wait"), st.sampled_from([0, 20, 45, 70])),
    st.tuples(st.just("answer"), st.sampled_from(["done", "failed"])),
    st.tuples(st.just("restart"), st.booleans()),
    st.tuples(st.just("ask"), PAYEES),
)


@settings(max_examples=settings().max_examples // 4)
@given(st.lists(STEPS, min_size=15, max_size=40))
def test_sums_over_archived_calls_are_those_of_a_plain_list(steps):
    program = "spent(S) :- .total(N, pay[amount(N)], ever, S)."
    clock, books, doubts, outcomes = SetClock(START.timestamp()), [], [], []

    def pay(to: str, amount: float):
        if (outcome := outcomes[-1]) != "ok":
            raise InDoubt("no answer") if outcome == "doubt" else ValueError("no")

    def swapped(amount: float, to: str):
        pay(to, amount)

    def check(agent, to):
        recent = sum(Fraction(str(n)) for who, n, time, _ in books if who == to and time > clock.time - 3600)
        assert agent.query(".total(N, pay[to(T), amount(N)], hours(1), S)", T=to)[0]["S"] == float(recent)
        assert agent.query("spent(S)")[0]["S"] == float(sum(Fraction(str(n)) for _, n, _, _ in books))
        for question, states in ((".done", ("ok", "error", "doubt")), (".succeeded", ("ok",))):
            found = agent.query(f"{question}(pay[to(T), amount(N)], Time)", T=to)
            expected = [(time, n) for who, n, time, state in books if who == to and state in states]
            assert sorted((row["Time"], row["N"]) for row in found) == sorted(expected)
            assert [row["Time"] for row in found] == sorted([time for time, _ in expected], reverse=True)

    with tempfile.TemporaryDirectory() as folder:
        agent = opened(program, store := Path(folder, "me.db"), clock, pay)
        for verb, *args in steps:
            if verb == "pay" and not any(one[:2] == args[:2] for one in doubts):
                outcomes.append(args[2])
                books.append([*args[:2], clock.time, args[2]])
                doubts += books[-1:] * (args[2] == "doubt")
                with suppress(ConationError):
                    agent.perform("pay", to=args[0], amount=args[1])
            elif verb == "wait":
                clock.time += 60 * args[0]
            elif verb == "answer" and doubts:
                agent.answer(agent.questions[0].id, args[0])
                doubts.pop(0)[3] = "ok" if args[0] == "done" else "struck"
                books = [one for one in books if one[3] != "struck"]
            elif verb == "restart":
                agent.close()
                agent = opened(program, store, clock, conation.action(swapped if args[0] else pay, name="pay"))
            elif verb == "ask":
                check(agent, args[0])
        check(agent, "ann")
        agent.close()
        check(agent, "bob")


LIFE = """
    norm receipt: obliged filed(To) after .done(pay(To, _), _) within {days} days.
    norm pause: forbidden pay(cy, _) after .done(pay(cy, _), _) within 1 hour.
    advice apart: never adopt trip(_) with trip(_) within 2 days.
    desire tidy when mess.
    +!order(To) <- pay(To, 1).
    +!filed(To) <- note(To).
    +!trip(_). +!tidy <- -mess. +!last.
"""
NAMES = st.sampled_from(["ann", "bob", "cy"])
INPUTS = st.one_of(
    st.builds(lambda to, key: ("delegate", f"order({to})", {"key": key}), NAMES, st.sampled_from([None, "k1", "k2"])),
    st.builds(lambda to: ("delegate", f"trip({to})", {"within": "1 day"}), NAMES),
    st.builds(lambda to: ("delegate", "last", {"needs": f"order({to})", "within": "1 hour"}), NAMES),
    st.builds(lambda to: ("perform", f"pay({to}, 2)", {}), NAMES),
    st.just(("tell", "mess", {})),
    st.sampled_from([("run", seconds, {}) for seconds in (60, DAY, 8 * DAY)]),
    st.sampled_from([("restart", days, {}) for days in (3, 4)]),
    st.just(("answer", None, {})),
)


def life(store, inputs):
    clock, notes = VirtualClock(START), []
    actions = pay, conation.action(lambda to: notes.append(to), name="note")
    agent = opened(LIFE.format(days=3), store, clock, *actions)
    for verb, subject, options in inputs:
        if verb == "restart":
            agent.close()
            agent = opened(LIFE.format(days=subject), store, clock, *actions)
        elif verb != "answer":
            getattr(agent, verb)(subject, **options)
        elif agent.questions:
            agent.answer(agent.questions[0].id, agent.questions[0].options[0].id)
        agent.run()
    with agent:
        views = [[one.to_dict() for one in some] for some in (agent.goals, agent.norms, agent.journal)]
        views += [[str(call) for call in agent.calls()], str(agent.why("order(ann)")), str(agent.why("pay(_, _)"))]
        views += [agent.query(query) for query in (".goal(order(X), S)", ".goal(tidy, S)", ".norm(receipt, _, C, S)")]
        views += [repr(agent.what_if(delegate="order(ann)").goals), repr(Agent.restore(agent.snapshot()).goals)]
        return notes, views


@settings(max_examples=settings().max_examples // 8)
@given(st.lists(INPUTS, min_size=12, max_size=30))
def test_a_life_is_the_same_whether_or_not_its_past_is_archived(inputs):
    with tempfile.TemporaryDirectory() as folder:
        with patch.object(archiving, "KEPT", 10**9):
            expected = life(Path(folder, "whole.db"), inputs)
        assert life(Path(folder, "archived.db"), inputs) == expected


CAPPED = """
    norm cap: forbidden pay(_, N) when .total(X, pay(_, X), ever, S) & S + N > 60.
    norm receipt: obliged filed(To) after .done(pay(To, _), _) within 1 day.
    +!order(N) <- pay(N, 1).
    +!filed(_).
"""


def lived(agent, run, count=60):
    for number in range(count):
        agent.delegate(f"order(a{number})", key=str(number))
        run()


def test_what_is_loaded_does_not_grow_with_the_past(tmp_path):
    sizes = []
    for count in (10, 60):
        with opened(CAPPED, store := tmp_path / f"{count}.db", VirtualClock(START)) as agent:
            lived(agent, agent.run, count)
        with opened(CAPPED, store, VirtualClock(START)) as agent:
            assert agent.check("pay(x, 1)").allowed == (count < 60)
            sizes.append(in_memory(agent))
            assert (len(agent.goals), len(agent.calls()), len(agent.ended_norms())) == (2 * count, count, count)
    assert sizes[1] <= sizes[0] + 4 < 20


def test_a_fleets_agent_keeps_its_past_through_moves(shared_store, tmp_path):
    with Fleet(CAPPED, store=shared_store, actions=[pay], clock=VirtualClock(START)) as fleet:
        lived(fleet.agent("ann"), fleet.run)
        fleet.move_out("ann", tmp_path / "ann.db")
        fleet.move_in("bea", tmp_path / "ann.db")
        agent = fleet.agent("bea")
        assert in_memory(agent) < 20
        assert agent.perform("pay(x, 1)").norms == ["cap"]
        assert (agent.delegate("order(a3)", key="3").state, len(agent.goals)) == ("achieved", 120)


def test_a_copy_does_not_count_twice_what_is_archived_after_it_was_read(tmp_path):
    with opened(CAPPED, store := tmp_path / "me.db", VirtualClock(START)) as agent:
        lived(agent, agent.run, 10)
        with conation.connect(store) as outside:
            copy = Agent._of(handle_of(outside).runtime)
            lived(agent, agent.run, 30)
            assert copy.query(".total(X, pay(_, X), ever, S)")[0]["S"] == len(copy.calls()) == 10


def test_damage_in_the_archive_stops_the_agent_before_it_acts(tmp_path):
    made = []
    with opened(CAPPED, store := tmp_path / "me.db", VirtualClock(START)) as agent:
        lived(agent, agent.run)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE records SET data = '[0,\"0\",\"0\",0]' WHERE key LIKE 'index%'")
    with (
        opened(
            CAPPED, store, VirtualClock(START), conation.action(lambda to, amount: made.append(to), name="pay")
        ) as agent,
        pytest.raises(ConationError, match="damaged"),
    ):
        agent.perform("pay(x, 1)")
    assert made == []


def test_a_call_with_no_amount_is_found_in_the_archive(tmp_path):
    clock, program = VirtualClock(START), "spent(S) :- .total(N, put(N), hours(1), S)."
    with opened(program, tmp_path / "me.db", clock, conation.action(lambda n: None, name="put")) as agent:
        for value in ("many", 1, 1, 1, 1, 1):
            agent.perform("put", n=value)
            agent.run(600 if value == "many" else 0)
        with pytest.raises(ConationError, match="must be a number"):
            agent.query("spent(S)")
        agent.run(3001)
        assert agent.query("spent(S)") == [{"S": 5}]


def test_the_journal_is_cut_to_its_length_in_the_archive_too(tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "KEPT", 50)
    with opened(CAPPED, tmp_path / "me.db", VirtualClock(START)) as agent:
        waiting = agent.delegate("order(late)", when="never")
        lived(agent, agent.run)
        assert 50 <= len(agent.journal) < 70
        assert "order(late)" in waiting.reason


def test_status_lists_the_latest_that_have_ended_unless_it_is_asked_for_all(tmp_path):
    with opened(CAPPED, store := tmp_path / "me.db", VirtualClock(START)) as agent:
        lived(agent, agent.run)

    def run(command, *words):
        return CliRunner().invoke(command, [*words, "--store", str(store)], catch_exceptions=False).output

    assert "and 110 that ended earlier" in run(inputs.status)
    assert [len(json.loads(run(inputs.status, "--json", *more))["goals"]) for more in ([], ["--all"])] == [100, 120]
    assert run(inputs.calls, "-n", "1").endswith(" pay(to=a59, amount=1) succeeded: paid a59\n")


@pytest.mark.parametrize("program", ["", "norm few: forbidden put(_, _) when .total(1, put(_, _), ever, S) & S > 9."])
def test_a_large_argument_is_copied_twice_at_most_and_is_not_kept(tmp_path, program):
    def put(name: str, body: str):
        assert len(body) == 3_000_000

    with opened(program, tmp_path / "me.db", VirtualClock(START), put) as agent:
        body = "x y" * 1_000_000
        tracemalloc.start()
        assert agent.perform("put", name="a", body=body).allowed
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3 * len(body)
        assert len(json.dumps(agent.snapshot())) < 10_000


def test_a_large_argument_that_a_rule_reads_is_kept_whole(tmp_path):
    program, body = "norm once: forbidden put(_, B) when .done(put[body(B)], _).", "x" * 20_000
    with opened(program, tmp_path / "me.db", None, conation.action(lambda name, body: None, name="put")) as agent:
        assert [agent.perform("put", name=1, body=body + end).allowed for end in "aba"] == [True, True, False]


def test_a_clock_that_has_gone_back_across_a_restart_hides_no_call(tmp_path):
    program, clock = "norm cap: forbidden pay(_, N) when .total(X, pay(_, X), hours(1), S) & S + N > 100.", SetClock()
    with patch.object(archiving, "KEPT", 0):
        with opened(program, tmp_path / "me.db", clock) as agent:
            agent.perform("pay(ann, 10)")
        clock.time -= DAY
        with opened(program, tmp_path / "me.db", clock) as agent:
            agent.perform("pay(ann, 80)")
            clock.time += DAY
            assert not agent.check("pay(ann, 20)").allowed


def test_a_duty_to_make_amends_that_came_twice_can_be_repealed():
    program = """norm file: obliged filed after .done(pay(_, _), _) within 1 day.
        norm amends: obliged sorry after violated(file, _). +!sorry."""
    agent = opened(program, None, VirtualClock(START))
    for _ in range(2):
        agent.perform("pay(ann, 1)")
        agent.run(2 * DAY)
    agent.repeal("amends")
    agent.untell("violated(_, _)")
    assert not any(kind == "instance" for kind, _ in handle_of(agent).runtime.state.dependencies.reads)


def test_terms_that_differ_only_in_their_annotations_hash_apart():
    assert len({hash(Struct("mail", (), (Struct("to", (number,)),))) for number in range(100)}) == 100
