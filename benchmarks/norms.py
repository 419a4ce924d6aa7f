"""What a check costs beside Cedar; what a duty and a long history cost; and how fast an audit runs."""

import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from statistics import median

import cedarpy
from measure import main, report, seconds

from conation import Agent, VirtualClock

START = datetime(2027, 1, 4, tzinfo=UTC)
ACTIONS = ["pay", *(f"act{n}" for n in range(9))]
LIMITS = [(action, f"payee{n}", 100 * n) for action in ACTIONS for n in range(10)]


def checks():
    chance = random.Random(0)
    requests = [(f"payee{chance.randrange(12)}", chance.randrange(1000)) for _ in range(2000)]
    norms = "".join(f"norm n{at}: forbidden {a}({to}, N) when N > {most}.\n" for at, (a, to, most) in enumerate(LIMITS))
    others = "".join(f"norm o{n}: forbidden other{n}(_, N) when N > {n}.\n" for n in range(10_000))
    few, many = Agent(norms), Agent(norms + others)
    policies = cedarpy.PolicySet.from_str(
        "permit(principal, action, resource);"
        + "".join(
            f'forbid(principal, action == Action::"{action}", resource) '
            f'when {{ context.to == "{to}" && context.amount > {most} }};'
            for action, to, most in LIMITS
        )
    )
    fixed = {"principal": 'Agent::"a"', "action": 'Action::"pay"', "resource": 'Account::"a"'}

    def on_cedar():
        asked = (fixed | {"context": {"to": to, "amount": amount}} for to, amount in requests)
        return [cedarpy.is_authorized(request, policies, []).allowed for request in asked]

    def on(agent):
        return lambda: [agent.check("pay(To, N)", To=to, N=amount).allowed for to, amount in requests]

    verdicts = on_cedar()
    assert on(few)() == on(many)() == verdicts, "Cedar disagrees"
    times = [[seconds(lambda: work, 1) for work in (on_cedar, on(few), on(many))] for _ in range(7)]  # noqa: B023
    cedar, own, crowded = map(min, zip(*times, strict=True))
    note = f"{own * 500:.0f} µs, {cedar * 500:.0f} µs; {verdicts.count(False) / 20:.0f}% refused"
    report("a check among 100 norms: times as fast as Cedar", cedar / own, least=5, note=note)
    report("a check with 10,000 norms about other actions, over without", crowded / own, most=1.1)


def obligations():
    def costs(size):
        norm = "norm report: obliged filed(T) after returned(T) within 14 days."
        agent = Agent(norm, clock=VirtualClock(START), told=lambda entry: None)
        for trip in range(size + 300):
            agent.tell("returned(T)", T=trip)
            if trip % 100 == 0:
                agent.run()
        agent.run()
        trips = iter(range(300))

        def fulfil():
            for _ in range(100):
                agent.tell("filed(T)", T=next(trips))
                agent.run()

        found = seconds(lambda: fulfil), seconds(lambda: lambda: [agent.run(1) for _ in range(5000)])
        assert len(agent.query("fulfilled(report, filed(T))")) == 300
        return found

    (small, idle), (large, crowded) = costs(100), costs(100_000)
    report("fulfilling one of 100,000 obligations, over one of 100", large / small, most=2, note=f"{large * 10:.2f} ms")
    report(
        "a tick with nothing due among 100,000, over among 100",
        crowded / idle,
        most=1.25,
        note=f"{crowded * 200:.0f} µs",
    )


HISTORY = {
    "a sum for each payee": "norm n: forbidden pay(To, N) when .total(X, pay(To, X), days(30), S) & S + N > 1e15.",
    "a sum over all": "norm n: forbidden pay(_, N) when .total(X, pay(_, X), ever, S) & S + N > 1e15.",
    "`.done`": "norm n: forbidden pay(To, N) when .done(pay(To, N), _).",
    "a watched `.done`": "norm n: forbidden mail(To) after .done(pay(To, _), _) until .succeeded(mail(To), _).",
    "`.done` and a belief": "norm n: forbidden pay(To, _) when .done(pay(To, _), _) & flagged(To).",
    "`.done` and a test": 'norm n: forbidden mail when .done(pay(To, _), _) & .suffix(".env", To).',
    "`.done` and a path": 'norm n: forbidden mail when .done(pay(To, _), _) & .glob(To, "*.env").',
    "`.succeeded` with a result": "norm n: forbidden mail(_, R) unless .succeeded(pay[result(R)], _).",
    "a duty": "norm n: obliged mail(To, N) after .succeeded(pay(To, N), _) within 1 day.",
    "a duty through a rule": "big(N) :- N > 0. norm n: obliged mail(To, N) after .done(pay(To, N), _) & big(N).",
}


def history():
    """A turn is a payment and a mail. A new young agent, the old one and the crowded one take 100 in alternation."""

    def aged(rules, calls, held):
        rules = rules.replace("mail(To)", "mail(To, _)") + " advice ask: confirm do pay(stranger, _)."
        agent, numbers = Agent(rules, clock=VirtualClock(START), told=lambda entry: None), count(1)
        agent.action(lambda to, amount: amount / 100, name="pay")
        agent.action(lambda to, amount: None, name="mail")

        def turns(many=100):
            for n in islice(numbers, many):
                assert agent.perform("pay", to=f"shop{n % 50}", amount=n + 0.25)
                agent.perform("mail", to=f"shop{n % 50}", amount=(n + 0.25) / (100 if "result" in rules else 1))

        turns(calls)
        assert all(agent.perform("pay", to="stranger", amount=n).question for n in range(held))
        turns(1)
        return turns

    for name, rules in HISTORY.items():
        agents = aged(rules, 100_000, 0), aged(rules, 100, 10_000)
        times = [[seconds(lambda: turns, 1) for turns in (aged(rules, 100, 0), *agents)] for _ in range(5)]  # noqa: B023
        young, old, crowded = map(median, zip(*times, strict=True))
        report(f"{name}: after 100,000 calls, over 100", old / young, most=1.5, note=f"{old * 10:.2f} ms a turn")
        report(f"{name}: among 10,000 held calls, over none", crowded / young, most=1.5)


def audit():
    """Of each 20 events, 18 are payments, one begins an obligation, and one fulfils it; 1 in 100 of each fails."""
    norms = """norm cap: forbidden pay(_, N) when N > 990.
        norm rent: permitted pay(landlord, _) despite cap.
        norm freeze: forbidden pay(To, _) when frozen(To).
        norm report: obliged file(T) after returned(T) within 1 day."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "norms.asl").write_text(norms)
        with Path(folder, "log.jsonl").open("w") as log:
            for n in range(1_000_000):
                event = {0: f"+returned(t{n})", 10: f"file(t{n - 10})"}.get(n % 20, f"pay(shop{n % 97}, {n % 1000})")
                event = "rest" if n % 2000 == 10 else event
                print(json.dumps({"time": (START + timedelta(seconds=n)).isoformat(), "event": event}), file=log)
        before = time.perf_counter()
        command = [Path(sys.executable).with_name("conation"), "audit", "norms.asl", "log.jsonl"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        taken = time.perf_counter() - before
    assert done.stderr == "9,457 violated, 49,500 fulfilled, 43 still active.\n", done.stderr
    report("seconds to audit 1,000,000 events", taken, most=60, note=done.stderr.strip())


main(*(part for part in (checks, obligations, history, audit) if part.__name__ in sys.argv or not sys.argv[1:]))
