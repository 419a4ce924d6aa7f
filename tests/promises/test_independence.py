"""One agent's slow action, callback or fault stops no other, and a hung action does not stop its own."""

import asyncio
import contextvars
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SetClock, Subject, ran

import conation
from conation import Agent, Program, Society, VirtualClock


class Hang:
    def __enter__(self):
        Hang.current, self.has_begun, self.is_over = self, threading.Event(), threading.Event()
        return self

    def __call__(self, *ignored):
        self.has_begun.set()
        return self.is_over.wait(120)

    def beside(self, work):
        (thread := threading.Thread(target=work, daemon=True)).start()
        assert self.has_begun.wait(60)
        return thread

    def __exit__(self, *exception):
        self.is_over.set()


@conation.internal_action("independence.hang", pure=True)
def hang_in_condition(what):
    return Hang.current()


def ends(work):
    (thread := threading.Thread(target=work, daemon=True)).start()
    thread.join(30)
    return not thread.is_alive()


def test_a_condition_that_hangs_stops_no_other_agent_of_its_program():
    program = Program("norm n: forbidden pay(X) when X > 1 & not independence.hang(X).")
    with Hang() as hang:
        hang.beside(lambda: Agent(program).check("pay(2)"))
        assert ends(lambda: Agent(program).check("pay(1)"))


def test_a_callback_that_hangs_holds_no_lock():
    with Hang() as hang:
        agent = Agent("!g. +!g <- .print(a).", output=hang)
        hang.beside(agent.run)
        assert ends(lambda: (agent.tell("more"), agent.check("pay(1)")))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_plain_action_that_hangs_holds_up_neither_deadlines_nor_the_inbox_nor_stop(tmp_path, is_async):
    program = "norm d: obliged report within 1 hour. !g. +!g <- hang; +done. +violated(_, _) <- .print(late). +ping <- .print(pong)."
    said, clock = {"late": threading.Event(), "pong": threading.Event()}, SetClock()
    agent = Agent(
        program, store=tmp_path / "me.db", clock=clock, output=lambda text: said[text].set(), told=lambda entry: None
    )
    with agent, conation.connect(tmp_path / "me.db") as outside:
        with Hang() as hang:
            agent.action(lambda: hang(), name="hang")
            runner = hang.beside(lambda: asyncio.run(agent.arun()) if is_async else agent.run())
            clock.time += 7200
            outside.tell("ping")
            assert said["late"].wait(30) and said["pong"].wait(30)
            agent.stop()
            runner.join(30)
            assert not runner.is_alive()
        agent.run()
        assert (agent.believes("done"), agent.questions) == (True, [])


def test_on_a_virtual_clock_too_it_does_not_hold_up_stop():
    agent = Subject("!g. +!g <- hang.", clock=VirtualClock())
    with Hang() as hang:
        agent.action(lambda: hang(), name="hang")
        runner = hang.beside(agent.run)
        agent.stop()
        runner.join(30)
        assert not runner.is_alive()


def test_it_does_not_stop_the_other_members_but_its_own_next_plain_action_waits():
    society, done = Society(), []
    with Hang() as hang:
        (slow,), (other,) = (
            society.add("!g. !h. +!g <- hang. +!h <- act(own).", "a"),
            society.add("!g. +!g <- act(other).", "b"),
        )
        slow.action(lambda: (hang(), done.append("hung")), name="hang")
        slow.action(lambda what: done.append(what), name="act")
        other.action(lambda what: (done.append(what), hang.is_over.set()), name="act")
        society.run()
    assert done == ["other", "hung", "own"]


def test_an_action_has_its_callers_context_and_with_inline_its_thread():
    user, db = contextvars.ContextVar("user"), sqlite3.connect(":memory:")
    agent = Subject("!g. +!g <- who(U); sum(N); act(got(U, N)).")
    agent.action(lambda: user.get(), name="who", returns=True)
    agent.action(lambda: db.execute("SELECT 1 + 1").fetchone()[0], name="sum", returns=True, inline=True)
    user.set("ann")
    agent.run()
    db.close()
    assert agent.printed == ['got("ann",2)']


def test_agents_that_share_a_program_give_the_same_in_threads_as_alone():
    program = Program("""seen(X, f(X)). +seen(A, B) <- A = 1; act(B).
        resource funds = 50. cheap(N) :- N < 4. desire reply(M) when mail(M) & cheap(M).
        norm cap: forbidden act(N) when .number(N) & .total(X, act(r(X)), ever, S) & S + N > 9.
        norm file: obliged filed(M) after mail(M) & M > 2. +!filed(M) <- .findall(K, mail(K), L); act(L).
        !go(0). +!go(6). +!go(N) <- +mail(N); .wait(1); !go(N + 1). @p[cost(funds, M)] +!reply(M) <- act(r(M)).""")

    def story(_):
        agent = ran(program)
        return agent.printed, [entry.text for entry in agent.journal]

    alone, usual = story(0), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(story, range(24))) == [alone] * 24
    finally:
        sys.setswitchinterval(usual)


def test_a_created_agents_hung_action_does_not_stop_its_makers(tmp_path):
    (child := tmp_path / "child.asl").write_text("!g. +!g <- hang.")
    agent, paid = Agent(f'!g. +!g <- .create_agent(c, "{child.as_posix()}"). +go <- pay.'), threading.Event()
    agent.action(lambda: paid.set(), name="pay")
    with Hang() as hang:
        agent.action(lambda: hang(), name="hang")
        runner = hang.beside(agent.run)
        agent.tell("go")
        assert paid.wait(30)
    runner.join(30)


def test_agents_whose_conditions_read_each_other_do_not_deadlock(monkeypatch):
    monkeypatch.setattr("conation.scheduling.transactions._PATIENCE", 0.2)
    both = threading.Barrier(2)

    @conation.function("independence.busy")
    def busy(name):
        both.wait(30)
        return int(agents[str(name)].believes("busy"))

    agents = {me: Subject(f"!g. +!g : independence.busy({other}) == 0.") for me, other in ("ab", "ba")}
    (other := threading.Thread(target=agents["a"].run, daemon=True)).start()
    assert ends(lambda: (agents["b"].run(), other.join()))


def test_aperform_ends_if_its_action_raises_stop_iteration():
    agent = Subject("")
    agent.action(lambda: next(iter([])), name="find")
    with pytest.raises(conation.ConationError, match="StopIteration"):
        asyncio.run(asyncio.wait_for(agent.aperform("find"), 30))


def test_closing_waits_for_an_action_that_its_run_has_left_at_work():
    with Hang() as hang, Agent("!g. +!g <- transfer.") as agent:
        ended = []
        agent.action(lambda: ended.append(hang()), name="transfer")
        agent.run(0.1)
        threading.Timer(0.2, hang.is_over.set).start()
        agent.close()
        assert ended == [True]
