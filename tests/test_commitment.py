"""Commitment against brute force, and the ledger over random runs."""

from fractions import Fraction
from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from support import Subject, ran

from conation.commitment import solver

costs = st.tuples(st.integers(0, 6), st.integers(0, 6))
ways = st.tuples(costs, st.sampled_from(["1", "0.5", "0.8"]))
tasks = st.tuples(st.integers(0, 1), st.integers(1, 4), st.lists(ways, min_size=1, max_size=2))
pairs = st.tuples(st.integers(0, 3), st.integers(0, 3)).filter(lambda pair: pair[0] != pair[1])


def ranked(tasks, picks, worths):
    return [sum(worth for task, worth in zip(tasks, worths, strict=True) if task[0] == level) for level in (1, 0)]


def brute_force(tasks, stock, grant, never, avoided):
    """The best rank over every way for each task, and every set of tasks that count on the grant."""
    best = None
    options = [[None, *product(task[2], [False, True] if grant else [False])] for task in tasks]
    for picks in product(*options):
        taken = [pick for pick in picks if pick]
        firm = sum(way[0][0] for way, counting in taken if not counting)
        total = [sum(way[0][at] for way, _ in taken) for at in (0, 1)]
        fits = firm <= stock[0] and total[0] <= stock[0] + grant and total[1] <= stock[1]
        if fits and not (max(never) < len(picks) and all(picks[at] for at in never)):
            worths = [
                task[1] * Fraction(pick[0][1]) / (1 + pick[1]) - (at == avoided) if pick else 0
                for at, (task, pick) in enumerate(zip(tasks, picks, strict=True))
            ]
            best = max(best or [-9, -9], ranked(tasks, picks, worths))
    return best


@given(st.lists(tasks, min_size=2, max_size=4), costs, st.sampled_from([0, 3]), pairs, st.integers(0, 5))
def test_the_chosen_state_is_as_good_as_the_best(tasks, stock, grant, never, avoided):
    program = f"""autonomy full. resource a = {stock[0]}. resource b = {stock[1]}.
        advice apart: never adopt t({never[0]}) with t({never[1]}). advice meh: avoid adopt t({avoided}).
        {"initiative grant." * bool(grant)} @apply[yields(a, {grant}), chance(0.5)] +!grant <- .wait(never)."""
    for at, (priority, value, options) in enumerate(tasks):
        program += f" task t({at}) priority {priority} value {value}."
        for number, ((a, b), quality) in enumerate(options):
            program += f" @w({number})[cost(a, {a}), cost(b, {b}), quality({quality})] +!t({at}) <- .wait(never)."
    agent = ran(program)
    rows = [row for row in agent._cycle.state.goals if row.origin == "task"]
    worths = [
        Fraction(row.value * row.way.quality, 1 + len(row.counts_on)) - (at == avoided) if row.way else 0
        for at, row in enumerate(rows)
    ]
    assert ranked(tasks, rows, worths) == brute_force(tasks, stock, grant, never, avoided)


SHOP = """
    autonomy full.
    resource funds = 20. resource hands = 2 reusable.
    advice apart: never adopt job(1, _) with job(2, _).
    @dear[cost(funds, 5), cost(hands, 1), penalty(funds, 1)]
    +!job(N, Id) <- act(N); .wait(go(Id, Step)); !part(Step).
    @cheap[cost(funds, 2), cost(hands, 1), quality(0.5)]
    +!job(N, Id) <- .wait(go(Id, Step)); !part(Step).
    @part[cost(funds, 1), cost(hands, 1)]
    +!part(Step) <- Step == ok.
    +dropped(job(1, _), _) <- .wait(5).
"""
inputs = st.tuples(st.sampled_from(["delegate", "delegate", "ok", "bad", "cancel", "set"]), st.integers(0, 3))


@given(st.lists(inputs, max_size=12))
def test_no_resource_is_overdrawn_or_leaked(inputs):
    agent = Subject(SHOP)
    ledger, goals = agent._cycle.state.ledger, []
    for kind, number in inputs:
        if kind == "delegate":
            goals.append(agent.delegate(f"job({number}, {len(goals)})", priority=number))
        elif kind == "set":
            agent.set_resource("funds", 10 * number)
        elif number < len(goals):
            agent.cancel(goals[number]) if kind == "cancel" else agent.tell(f"go({number}, {kind})")
        agent.run()
        for stock in ledger.stocks:
            assert stock.reserved == sum(held.held.get(stock.name, 0) for held in ledger.reservations)
            assert stock.reserved <= max(stock.amount, 0) or agent.entries("paused")
        assert not {1, 2} <= {goal.term.args[0] for goal in goals if goal.state == "adopted"}
    for goal in goals:
        agent.cancel(goal)
    agent.run()
    assert list(ledger.reservations) == []
    assert agent.believes(".available(hands, 2)")


def test_past_the_work_limit_the_state_is_feasible_and_says_that_it_is_not_proven(monkeypatch):
    monkeypatch.setattr(solver, "WORK_LIMIT", 1e-7)
    program = "autonomy full. resource funds = 500. @w[cost(funds, N)] +!buy(N) <- .wait(never)."
    agent = ran(program + "".join(f" task buy({n}) value {n + n % 7}." for n in range(20, 80)))
    assert 0 < sum(goal.term.args[0] for goal in agent.goals if goal.state == "adopted") <= 500
    assert "not proven best" in agent.entries("adopted")[0]
