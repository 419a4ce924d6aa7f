"""One deliberation against brute force, on problems that use every feature at once."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from support import START, Subject

from conation.api.door import handle_of

HOURS = range(9, 13)
BUSY = 10


@dataclass(frozen=True)
class Way:
    funds: int
    hands: int
    quality: str
    chance: str
    penalty: int
    books: str
    """Nothing; an hour; or `any` hour of the morning."""
    flaw: str
    """Nothing; or it is `slow`, `forbidden` or `avoided`, or has the effect `wet` or `~wet`."""


@dataclass(frozen=True)
class Task:
    priority: int
    value: int
    commitment: int
    ways: tuple


@dataclass(frozen=True)
class Pick:
    way: int
    hour: int | None
    counting: bool


ways = st.builds(
    Way,
    st.integers(0, 6),
    st.integers(0, 1),
    st.sampled_from(["1", "0.5"]),
    st.sampled_from(["1", "0.8"]),
    st.sampled_from([0, 0, 1]),
    st.sampled_from(["", "", "9", "11", "any"]),
    st.sampled_from(["", "", "", "", "slow", "forbidden", "avoided", "wet", "~wet"]),
)
tasks = st.builds(
    Task, st.integers(0, 1), st.integers(1, 4), st.integers(0, 2), st.tuples(ways) | st.tuples(ways, ways)
)
STRATEGIES = ["rank, -progress_lost, -changes", "value - 0.5 * cost(funds), -risk", "-changes, value"]


@dataclass(frozen=True)
class World:
    tasks: list
    early: int
    """How many of the tasks are given first, and are under way when the rest come."""
    funds: int
    hands: int
    grant: int
    apart: tuple
    kept: int
    disliked: int
    strategy: str


worlds = st.builds(
    World,
    st.lists(tasks, min_size=2, max_size=4),
    st.integers(0, 2),
    st.integers(2, 10),
    st.integers(1, 2),
    st.sampled_from([0, 3]),
    st.tuples(st.integers(0, 2), st.integers(3, 4)) | st.just((0, 1)),
    st.integers(0, 4),
    st.integers(0, 6),
    st.sampled_from(STRATEGIES),
)


def time(hour):
    return f'"2027-01-05T{hour:02}:00"'


def program(world, autonomy="full"):
    lines = [
        f"autonomy {autonomy}. resource funds = {world.funds}. resource hands = {world.hands} reusable.",
        f"resource diary calendar. strategy s: {world.strategy}. norm rule: forbidden .print(bad).",
        f"advice apart: never adopt t({world.apart[0]}) with t({world.apart[1]}). advice stay: never drop t({world.kept}).",
        f"advice meh: avoid adopt t({world.disliked}). advice shun: avoid use w(_, avoided) weight 2.",
        f"!lunch. @lunch[books(diary, {time(BUSY)}, hours(1))] +!lunch.",
        f"initiative grant. @apply[yields(funds, {world.grant}), chance(0.5)] +!grant : open <- .wait(never).",
    ]
    for at, task in enumerate(world.tasks):
        for number, way in enumerate(task.ways):
            notes = [f"cost(funds, {way.funds}), cost(hands, {way.hands}), penalty(funds, {way.penalty})"]
            notes += [f"quality({way.quality}), chance({way.chance})"]
            notes += {"slow": ["takes(weeks(9))"], "wet": ["effect(wet)"], "~wet": ["effect(~wet)"]}.get(way.flaw, [])
            if way.books == "any":
                notes += [f"books(diary, Start, hours(1)), between({time(9)}, {time(13)})"]
            elif way.books:
                notes += [f"books(diary, {time(int(way.books))}, hours(1))"]
            body = ".print(bad); " * (way.flaw == "forbidden") + f".report_progress(0.{at}); .wait(never)"
            lines.append(f"@w({number}, {way.flaw.strip('~') or 'fine'})[{', '.join(notes)}] +!t({at}) <- {body}.")
    return "\n".join(lines)


def state_of(agent, count):
    rows = [row for row in handle_of(agent).runtime.state.goals if row.origin == "task"]
    picks = [row.way and Pick(row.way.name.args[0], hour_of(row.way), bool(row.counts_on)) for row in rows]
    return picks + [None] * (count - len(picks))


def hour_of(way):
    return next((round((slot.start - START.timestamp()) / 3600) - 16 for slot in way.slots), None)


def deliberated(world, autonomy="full"):
    """The agent, and its state before the last deliberation."""
    agent = Subject(program(world, autonomy))
    agent.run()
    for batch in (range(world.early), range(world.early, len(world.tasks))):
        agent.run()
        before = state_of(agent, len(world.tasks))
        for at in batch:
            task = world.tasks[at]
            agent.delegate(
                f"t({at})", priority=task.priority, value=task.value, commitment=task.commitment, by="2027-02-01"
            )
    agent.tell("open")
    handle_of(agent).runtime.settle()
    return agent, before


def options(task, old):
    yield None
    for number, way in enumerate(task.ways):
        hours = HOURS if way.books == "any" else [int(way.books) if way.books else None]
        if way.flaw not in ("slow", "forbidden"):
            yield from (
                Pick(number, hour, counting) for hour in hours for counting in {False, not old and way.funds > 0}
            )


def measures(world, before, picks):
    """The state's figures, or None if it is not allowed."""
    figures, hours, effects, firm, hands = Counter(), [BUSY], set(), 0, 0
    for at, (task, old, new) in enumerate(zip(world.tasks, before, picks, strict=True)):
        worth = -task.commitment if old and not new else 0
        if old and new != old:
            figures.update(changes=1, progress_lost=Fraction(at, 10), cost=task.ways[old.way].penalty)
            firm += task.ways[old.way].penalty
        if new:
            way = task.ways[new.way]
            chance = Fraction(way.chance) / (1 + new.counting)
            worth = task.value * Fraction(way.quality) * chance - 2 * (way.flaw == "avoided")
            worth -= at == world.disliked and not old
            figures.update(cost=way.funds, risk=1 - chance)
            firm, hands = firm + way.funds * (not new.counting), hands + way.hands
            hours += [new.hour] * bool(new.hour)
            effects.add(way.flaw)
        elif old and at == world.kept:
            return None
        figures.update({"value": worth, task.priority: worth})
    if counting := any(pick and pick.counting for pick in picks):
        figures.update(changes=1, risk=Fraction(1, 2))
    is_together = all(at < len(picks) and picks[at] for at in world.apart)
    fits = firm <= world.funds and figures["cost"] <= world.funds + world.grant * counting and hands <= world.hands
    is_coherent = len(set(hours)) == len(hours) and not {"wet", "~wet"} <= effects
    return figures if fits and is_coherent and not is_together and (world.grant or not counting) else None


def every_state(world, before):
    states = product(*map(options, world.tasks, before))
    return [figures for picks in states if (figures := measures(world, before, picks)) is not None]


def score(world, f):
    return [
        (f[1], f[0], -f["progress_lost"], -f["changes"]),
        (f["value"] - Fraction(f["cost"], 2), -f["risk"]),
        (-f["changes"], f["value"]),
    ][STRATEGIES.index(world.strategy)]


@given(worlds)
def test_the_chosen_state_is_allowed_and_as_good_as_the_best(world):
    agent, before = deliberated(world)
    chosen = measures(world, before, state_of(agent, len(world.tasks)))
    assert chosen is not None
    assert score(world, chosen) == max(score(world, figures) for figures in every_state(world, before))


@settings(max_examples=settings().max_examples // 3)
@given(worlds)
def test_a_pareto_strategy_offers_the_states_that_none_beats(world):
    world = World(**{**vars(world), "early": 0, "strategy": "pareto value, -cost(funds)"})
    agent, before = deliberated(world, "consult")
    points = {(figures["value"], -figures["cost"]) for figures in every_state(world, before)}
    front = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    offered = set()
    for option in agent.questions[0].options if agent.questions else [None]:
        agent, _ = deliberated(world, "consult")
        if option:
            agent.answer(agent.questions[0].id, option.id)
            agent.run()
        figures = measures(world, before, state_of(agent, len(world.tasks)))
        offered.add((figures["value"], -figures["cost"]))
        assert agent.questions == []
    assert offered <= front
    assert len(offered) == min(len(front), 8)


@settings(max_examples=settings().max_examples // 3)
@given(worlds, st.sampled_from(["full", "consult"]))
def test_each_remedy_gets_the_goal_adopted(world, autonomy):
    agent, _ = deliberated(World(**{**vars(world), "strategy": STRATEGIES[0]}), autonomy)
    before = agent.snapshot()
    for goal in [goal for goal in agent.goals if goal.state == "candidate"][:1]:
        remedies = agent.why(goal).remedies
        for remedy in remedies:
            assert goal.term in agent.what_if(remedy).adopts
        assert agent.snapshot() == before
        for remedy in remedies[:1]:
            remedy(agent)
            handle_of(agent).runtime.settle()
            assert goal.state == "adopted"
