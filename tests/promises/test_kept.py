"""What was accepted is kept."""

import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Subject

import conation
from conation import Agent, ConationError
from conation.api.connection import back_up
from conation.logic.terms import Struct

CONATION = Path(sys.executable).with_name("conation")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "me.db"


def facts_in(path):
    with conation.connect(path) as agent:
        return sorted(row["N"] for row in agent.query("n(N)"))


@settings(max_examples=settings().max_examples // 5)
@given(st.text(st.sampled_from("a\0\udce9\u202e'\"\\/ é\U0001f600"), min_size=1, max_size=4), st.booleans())
def test_an_odd_character_is_kept_as_a_name_and_as_a_value(tmp_path_factory, odd, is_posted):
    db, belief = tmp_path_factory.mktemp("odd") / "me.db", Struct("p" + odd, (odd,))
    with Subject("+!show(X) <- .print(X).", store=db) as agent, conation.connect(db) as outside:
        for give in (door := outside if is_posted else agent).tell, door.delegate:
            give(belief)
    for _ in range(2):
        with Subject(None, store=db) as agent:
            agent.run()
            assert ([(one.name, one.args) for one in agent.beliefs()], agent.goals[0].term) == (
                [(belief.name, belief.args)],
                belief,
            )


@pytest.mark.parametrize("callback", ["told", "output"])
def test_a_callback_that_raises_stops_nothing(db, caplog, callback):
    with Agent("+!g <- .print(a); +half; .print(b); +whole.", store=db, **{callback: lambda _: 1 / 0}) as agent:
        agent.action(lambda: "made", name="pay")
        agent.enact("norm n: obliged pay")
        assert agent.perform("pay").result == "made"
        goal = agent.delegate("g")
        agent.run()
        assert goal.state == "achieved" and "ZeroDivisionError" in caplog.text
    with conation.connect(db) as agent:
        assert agent.believes("whole & fulfilled(n, _)")


def test_an_input_from_a_callback_is_on_disk_when_it_returns(db):
    seen = []
    with Agent(
        "!g. +!g <- .print(1).", store=db, output=lambda n: (agent.tell("n(1)"), seen.append(facts_in(db)))
    ) as agent:
        agent.run()
    assert seen == [[1]]


@pytest.mark.parametrize("is_stored", [False, True])
def test_ctrl_c_at_any_moment_leaves_an_agent_whole_and_able_to_go_on(db, is_stored):
    program = """count(0). norm cap: forbidden pay(_) when .total(1, pay(_), ever, S) & S < 0.
        +!step : count(N) <- -+count(N + 1); pay(plan(N))."""
    agent, paid, chance, numbers = (
        Subject(program, store=db if is_stored else None),
        [],
        random.Random(0),
        iter(range(10**9)),
    )
    agent.action(lambda what: paid.append(what), name="pay")
    for _ in range(150):
        timer = threading.Timer(chance.uniform(0, 0.004), os.kill, [os.getpid(), signal.SIGINT])
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            while True:
                agent.perform("pay(N)", N=next(numbers))
                agent.achieve("step")
                agent.run()
        timer.join()
        agent.run()
        for question in agent.questions:
            agent.answer(question.id, "done" if any(f"={what})" in question.text for what in paid) else "failed")
    assert len(paid) == len(set(paid)) == len(agent.query(".done(pay(_), _)"))
    assert agent.believes("count(N)", N=sum(isinstance(what, Struct) for what in paid))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    agent.close()


@conation.internal_action("kept.leave")
def leave():
    raise SystemExit


def test_a_change_that_is_broken_off_is_not_saved(db):
    with Subject("+!g <- +half; kept.leave.", store=db) as agent:
        agent.achieve("g")
        with pytest.raises(SystemExit):
            agent.run()
        for use in (lambda: agent.tell("more"), lambda: agent.check("act(1)")):
            with pytest.raises(ConationError, match="open its store again"):
                use()
    with conation.connect(db) as agent:
        assert not agent.believes("half")


def test_an_approved_call_waits_for_a_runner_that_has_its_action(db):
    with Subject("advice ask: confirm do act(_).", store=db) as agent:
        agent.perform("act(1)")
    with Agent(None, store=db, told=lambda entry: None) as bare:
        bare.answer(1, "yes")
        bare.run()
    with Subject(None, store=db) as agent:
        agent.run()
        assert agent.printed == ["1"]


def test_copying_the_folder_loses_neither_the_lock_nor_the_log(tmp_path):
    (live := tmp_path / "live").mkdir()
    with Agent("", store=live / "me.db") as agent:
        shutil.copytree(live, tmp_path / "copy")
        assert (
            "already running"
            in subprocess.run([CONATION, "run", "--store", live / "me.db"], capture_output=True, text=True).stderr
        )
        for n in (1, 2):
            subprocess.run([CONATION, "tell", f"n({n})", "--store", live / "me.db"], check=True)
            agent.tell("n(N)", N=-n)
        shutil.copytree(live, tmp_path / "crash")
    assert facts_in(tmp_path / "crash" / "me.db") == [-2, -1, 1, 2]


def test_the_file_alone_is_whole_once_the_agent_is_quiet(db):
    with Agent("", store=db) as agent:
        agent.tell("n(1)")
        for _ in range(100):
            time.sleep(0.2)
            shutil.copy(db, copy := db.with_name("copy.db"))
            try:
                if facts_in(copy):
                    return
            except ConationError:
                continue
    pytest.fail("the log was never folded into the file")


def test_a_backup_is_whole_private_and_overwrites_only_a_store_at_rest(db):
    copy, letter = db.with_name("copy.db"), db.with_name("letter.txt")
    letter.write_text("Dear diary")
    with Agent("", store=db) as agent:
        for n in (1, 2):
            agent.tell("n(N)", N=n)
            subprocess.run([CONATION, "backup", copy, "--store", db], check=True)
        assert (facts_in(copy), copy.stat().st_mode & 0o077) == ([1, 2], 0)
        with Agent(None, store=copy):
            for target, cause in (
                (db, "the store itself"),
                (letter, "not a conation store"),
                (copy, "already running"),
            ):
                with pytest.raises(ConationError, match=cause):
                    back_up(db, target)
    assert letter.read_text() == "Dear diary"


@pytest.mark.parametrize("restored", ["backup", "older copy", "another store", None])
def test_the_log_of_a_crash_is_replayed_only_over_its_own_file(tmp_path, db, restored):
    Agent("n(9).", store=tmp_path / "another store").close()
    Agent("n(1).", store=db).close()
    shutil.copy(db, tmp_path / "older copy")
    with Agent(None, store=db) as agent:
        agent.tell("n(2)")
    with Agent(None, store=db) as agent:
        agent.tell("n(3)")
        back_up(db, tmp_path / "backup")
        agent.tell("n(4)")
        for suffix in ("", "-wal", "-shm"):
            shutil.copy(f"{db}{suffix}", tmp_path / f"crashed.db{suffix}")
    if restored:
        shutil.copy(tmp_path / restored, tmp_path / "crashed.db")
    expected = {"backup": [1, 2, 3], "older copy": [1], "another store": [9], None: [1, 2, 3, 4]}
    assert facts_in(tmp_path / "crashed.db") == expected[restored]


@contextmanager
def terminated(*command):
    """Give a process that began as a background job does. It must end after the block, with its store closed."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(["sh", "-c", 'trap "" INT; exec "$@"', "-", CONATION, *command], **streams) as process:
        try:
            yield process
            process.wait(30)
            assert "Traceback" not in process.stdout.read()
        finally:
            process.kill()
    assert not Path(f"{command[command.index('--store') + 1]}-wal").exists()


STAYING = [["run", "--stay"], ["serve", "--port", "0"], ["mcp"]]


@pytest.mark.parametrize("command", STAYING)
def test_sigterm_closes_the_store(db, command):
    Agent("!g. +!g <- .print(ready).", store=db).close()
    with terminated(*command, "--store", db) as process:
        next(line for line in process.stdout if "ready" in line)
        process.terminate()


@pytest.mark.parametrize("command", STAYING)
@pytest.mark.parametrize("member", [[], ["--agent", "ann"]])
def test_sigterm_closes_a_store_that_is_still_being_opened(db, tmp_path, command, member):
    (program := tmp_path / "me.asl").write_text("resource work calendar.")
    (actions := tmp_path / "actions.py").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        calendar = f"work=http://127.0.0.1:{server.getsockname()[1]}/"
        server.settimeout(30)
        with (
            terminated(
                *command, program, "--actions", actions, "--calendar", calendar, "--store", db, *member
            ) as process,
            server.accept()[0] as fetch,
        ):
            fetch.recv(4096)
            process.terminate()
            fetch.sendall(b"HTTP/1.0 200 OK\r\n\r\nBEGIN:VCALENDAR\r\nEND:VCALENDAR\r\n")


@pytest.mark.parametrize("has_started", [False, True])
def test_sigterm_ends_an_upstream_server_that_would_stay(db, tmp_path, has_started):
    (program := tmp_path / "me.asl").write_text("!g. +!g <- .print(ready).")
    standin = shlex.join([sys.executable, str(Path(__file__).parents[1] / "standin.py")])
    script = f"echo $$ >&2; {standin if has_started else 'true'}; exec sleep 60"
    with terminated("mcp", program, "--upstream", shlex.join(["sh", "-c", script]), "--store", db) as process:
        server = int(process.stdout.readline())
        if has_started:
            next(line for line in process.stdout if "ready" in line)
        process.terminate()
        process.wait(30)
        with pytest.raises(ProcessLookupError):
            os.kill(server, signal.SIGKILL)


def test_a_second_ctrl_c_does_not_keep_the_gate_from_ending(db, tmp_path):
    (program := tmp_path / "me.asl").write_text("!g. +!g <- slow.")
    (actions := tmp_path / "actions.py").write_text(
        "import conation, time\n@conation.action\ndef slow():\n    print('ready', flush=True)\n    time.sleep(60)"
    )
    with terminated("mcp", program, "--actions", actions, "--store", db) as process:
        next(line for line in process.stdout if "ready" in line)
        process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
