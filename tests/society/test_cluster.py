"""Sweeps and split societies, on a real local cluster."""

import os
import signal
import subprocess
import sys
from datetime import timedelta
from hashlib import sha256

import psutil
import pytest
from support import START, TESTS

from conation import Cluster, ConationError, Society, VirtualClock
from conation.interfaces.demos import commons

GOSSIP = """
    authority g1. !go(6).
    norm thanks: obliged thank(Who) after news(_)[source(Who)] within 1 second.
    +!thank(Who) <- .random(R); .wait(R * 1500); .send(Who, signal, thanks).
    +!go(0).
    +!go(N) <- .all_names(All); .shuffle(All, [To, Other | _]); .send(To, tell, news(N)); .send(Other, achieve, echo(N));
        .send([g2, g5], askOne, news(_), Heard); .print(Heard); .send(g3, delegate, echo(N)); .wait(N * 100); !go(N - 1).
    +!echo(N)[source(Who)] <- .print(N, " from ", Who); .broadcast(signal, loud(N)); 1 / (N - 3) > 0.
    +loud(N)[source(Who)] <- .print(Who, " is loud").
    +delegated(G, State, _) <- .print(G, State).
"""


def story(new):
    """All that a society with an environment, a watch, messages, chance, waits and faults says and ends up believing."""
    said = []
    hooks = {
        "output": lambda name, text: said.append((name, text)),
        "told": lambda name, e: said.append((name, e.time, e.text)),
    }
    society = new(environment=(lake := commons.Lake()), clock=VirtualClock(START), seed=7, **hooks)
    commons.populate(society, 7)
    society.add(GOSSIP, "g", 5, beliefs=lambda index, chance: f"news({chance.random()})")
    society.watch(commons.QUOTA, detection=0.4, witnesses=2)
    for _ in range(4):
        society.tick(timedelta(seconds=0.7))
    society.tick()
    by_agent = sorted(said, key=lambda line: line[0])
    return by_agent, society.query("news(N)[source(S)] | fined(N)"), society.violations, lake.stock, society.clock.now()


def digest(new):
    return sha256(repr(story(new)).encode()).hexdigest()


@pytest.fixture(scope="module")
def cluster():
    with Cluster(2) as cluster:
        yield cluster


def test_two_workers_give_the_same_result_as_one_process(cluster):
    expected = story(Society)
    assert (len(expected[0]) > 300, len(expected[2]) > 5) == (True, True)
    assert story(cluster.society) == expected


FENCE = """
import os, sys
def fence(event, args):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(args[1], tuple) and args[1][0] not in ("127.0.0.1", "::1"):
        with open(os.environ["STRAYS"], "a") as file:
            print(event, args[1], file=file)
        raise OSError("only loopback")
sys.addaudithook(fence)
"""
SCRIPT = """
import test_cluster, conation
with conation.Cluster(4) as cluster:
    print(test_cluster.digest(cluster.society), test_cluster.digest(conation.Society))
"""


def test_four_workers_and_another_hash_seed_give_it_too_and_keep_to_loopback(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FENCE)
    paths = os.pathsep.join(map(str, (tmp_path, TESTS, TESTS / "society")))
    environ = {**os.environ, "PYTHONHASHSEED": "12345", "PYTHONPATH": paths, "STRAYS": str(tmp_path / "strays")}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environ, capture_output=True, text=True, timeout=200)
    assert done.stdout.split() == [digest(Society)] * 2, done.stderr
    assert not (tmp_path / "strays").exists()


def test_it_listens_on_loopback_alone(cluster):
    processes = [psutil.Process(pid) for pid in (os.getpid(), *cluster.client.run(os.getpid).values())]
    assert {one.laddr.ip for process in processes for one in process.net_connections() if one.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_a_sweep_gives_a_tidy_table(cluster):
    table = cluster.sweep(commons.experiment, seeds=range(2), detection=[0, 0.5], fishers=[3], seasons=[4])
    assert list(table.columns[:6]) == ["detection", "fishers", "seasons", "seed", "season", "stock"]
    assert (len(table), list(table.stock[-4:])) == (16, [row["stock"] for row in commons.experiment(0.5, 1, 3, 4)])
    with pytest.raises(ConationError, match=r"the run with \{'detection': 2, 'seed': 0\} failed"):
        cluster.sweep(commons.experiment, detection=[2])


def test_an_address_selects_a_running_cluster(cluster):
    with Cluster(address=cluster.client.scheduler.address) as other:
        assert list(other.sweep(lambda seed: {"twice": 2 * seed}, seeds=[1, 2]).twice) == [2, 4]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("+!g <- .create_agent(bob).", "does not work in a society that is split"),
        ("!g. +!g <- .set.create(S); .send([a1, a2], tell, s(S)).", "cannot leave its agent"),
    ],
)
def test_what_cannot_be_split_is_refused(cluster, program, cause):
    society = cluster.society()
    with pytest.raises(ConationError, match=cause):
        society.add(program, "a", 2)
        society.run()


def test_a_worker_that_dies_gives_the_same_result_or_an_error(tmp_path):
    def fragile(seed):
        if seed == 1 and not (mark := tmp_path / "died").exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"square": seed**2}

    with Cluster(2) as cluster:
        society = cluster.society(environment=commons.Lake())
        commons.populate(society, 6)
        society.tick()
        assert list(cluster.sweep(fragile, seeds=range(4)).square) == [0, 1, 4, 9]
        for _ in range(2):
            with pytest.raises(ConationError, match="cannot go on"):
                society.tick()
