"""What the user could do to have a waiting goal adopted.

Each obstacle that deliberation recorded, and each belief that it read, suggests a change. Changes are tried on copies
of the agent, the fewest first, so a remedy is offered only if it has been seen to work.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from conation.agent.views import Goal
from conation.commitment.reasons import listing
from conation.language.quantities import exact, plain
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import Struct, Term, Var, bare, is_a, is_ground, literal, parts
from conation.state.goals import GoalRow, GoalState
from conation.state.norms import active

if TYPE_CHECKING:
    from conation.agent.agent import Agent
    from conation.agent.cycle import Cycle

MAX_REMEDIES = 3
MAX_TRIALS = 100
"""How many sets of changes are tried. An agent with many goals and intentions gets fewer."""
_WORK = 20_000
_MOST_BELIEFS = 20
_ANY = Var()


@dataclass(frozen=True)
class Premise:
    """A belief that was looked for in weighing a goal: with its sources, or with none if it was not found."""

    term: Term
    sources: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"belief": str(self.term), "believed": bool(self.sources), "sources": list(self.sources)}

    def __str__(self) -> str:
        return (
            f"it believes {self.term}, from {listing(self.sources)}" if self.sources else f"it knows of no {self.term}"
        )


@dataclass(frozen=True)
class _Change:
    verb: str
    """A method of `Agent`; or `agree`, to give the answer that adopts a goal."""
    args: tuple[Any, ...]
    text: str = field(compare=False)

    def __call__(self, agent: Agent) -> None:
        if self.verb in ("cancel", "resume"):
            getattr(agent, self.verb)(Goal(agent._cycle, *self.args))
        elif self.verb == "set_resource":
            agent.set_resource(
                self.args[0], max(self.args[1], plain(agent._cycle.state.ledger.stock(self.args[0]).amount))
            )
        elif self.verb != "agree":
            getattr(agent, self.verb)(*self.args)
        else:
            with agent._input() as cycle:
                cycle.settle()
                term = bare(cycle.state.goals[self.args[0]].term)
                for question in (question for question in agent.questions if self.args[0] in question.goals):
                    for option in [option for option in question.options if term in option.adopts][:1]:
                        agent.answer(question.id, option.id)


_Changes: TypeAlias = tuple[_Change, ...]


@dataclass(frozen=True)
class Remedy:
    """Changes that together get a goal adopted. Give it to `Agent.what_if`, or call it with the agent to make them."""

    _changes: _Changes

    def __call__(self, agent: Agent) -> None:
        for change in self._changes:
            change(agent)

    def __str__(self) -> str:
        return listing(change.text for change in self._changes)

    def __repr__(self) -> str:
        return f"<Remedy: {self}>"


def diagnose(cycle: Cycle, id: int, trial: Callable[[Remedy], Cycle]) -> tuple[list[Premise], list[Remedy]]:
    """The beliefs that block a goal, and the remedies with the fewest steps."""
    left = max(min(MAX_TRIALS, _WORK // (len(cycle.state.goals.rows) + len(cycle.mind.intentions))), 4)
    start, found = trial(Remedy(())), list[_Changes]()
    if start.state.goals[id].state not in (GoalState.CANDIDATE, GoalState.SUSPENDED):
        return [], []
    queue, seen = deque((1, changes) for changes in _extended((), start, id)), set[frozenset[_Change]]()
    most = MAX_TRIALS
    while queue and left and len(found) < MAX_REMEDIES and queue[0][0] <= most:
        steps, changes = queue.popleft()
        is_real = all(change.args[0] in cycle.state.goals.rows for change in changes if change.verb == "cancel")
        if is_real and frozenset(changes) not in seen:
            seen.add(frozenset(changes))
            left -= 1
            with suppress(ConationError):
                after = trial(Remedy(changes))
                if after.state.goals[id].state is GoalState.ADOPTED:
                    found.append(changes)
                    most = steps
                elif after.state.goals[id].is_open:
                    queue += [(steps + 1, more) for more in _extended(changes, after, id)]
    found = [one for one in found if not any(set(other) < set(one) for other in found)]
    named = {c.args[0]: None for changes in found for c in changes if c.verb in ("tell", "untell")}
    read = _premises(start, start.state.goals[id]) if start.state.goals[id].dormant else []
    blocking = [premise for premise in read if premise.term in named] or read
    return blocking, list(map(Remedy, found))


def _extended(changes: _Changes, cycle: Cycle, id: int) -> Iterator[_Changes]:
    """The changes with each further one that might help, after they have left the cycle as it is."""
    state, goal = cycle.state, cycle.state.goals[id]
    earlier = tuple([change for change in changes if change.verb != "agree"])
    if goal.state is GoalState.SUSPENDED:
        yield *earlier, _Change("resume", (id,), "resume it")
    for question in state.questions.group("open"):
        for option in [
            option for option in question.options if bare(goal.term) in option.adopts and id in question.goals
        ][:1]:
            yield *changes, _Change("agree", (id,), f"agree to {option.text}")
    if lacks := [parts(term)[1] for term in goal.obstacles if is_a(term, "lacks", 2)]:
        yield _supplied(earlier, cycle, {text(name): amount for name, amount in lacks})
    for premise in _premises(cycle, goal):
        if any(premise.term in change.args for change in changes):
            continue
        if premise.sources:
            yield *earlier, _Change("untell", (premise.term,), f"tell it that {premise.term} is not so")
        elif is_ground(premise.term):
            yield *earlier, _Change("tell", (premise.term,), f"tell it {premise.term}")
    for name, (subject, *_), _ in map(parts, dict.fromkeys(goal.obstacles)):
        if name == "rival" and (rival := state.goals.rows.get(int(str(subject)))):
            yield *earlier, _Change("cancel", (rival.id,), f"cancel {bare(rival.term)}")
        elif name == "rule":
            kind = "repeal norm" if state.norms.has(Struct("named", (subject,))) else "withdraw advice"
            yield *earlier, _Change("repeal", (text(subject),), f"{kind} {text(subject)}")


def _supplied(changes: _Changes, cycle: Cycle, lacks: dict[str, Term]) -> _Changes:
    """With more of each resource. If other goals took what was added before, all that they lack is added too."""
    kept = [change for change in changes if change.verb != "set_resource" or change.args[0] not in lacks]
    for name, lack in lacks.items():
        more = exact(lack, "an amount")
        if any(change.args[0] == name for change in changes):
            others = (term for goal in cycle.state.goals.group("candidate") for term in goal.obstacles)
            needs = [parts(term)[1][1] for term in others if is_a(term, "lacks", 2) and parts(term)[1][0] == name]
            more = (
                sum(exact(need, "an amount") for need in needs) + (len(needs) - 1) * cycle.state.ledger.stock(name).free
            )
        amount = plain(cycle.state.ledger.stock(name).amount + more)
        kept.append(_Change("set_resource", (name, amount), f"raise {name} to {amount}"))
    return tuple(kept)


def _premises(cycle: Cycle, goal: GoalRow) -> list[Premise]:
    """The facts that were looked for in weighing a goal, or that keep in force a norm that stands against it."""
    state, found = cycle.state, dict[Term, Premise]()
    norms = [state.norms.find(Struct("named", parts(term)[1])) for term in goal.obstacles if is_a(term, "rule", 1)]
    instances = [instance for norm in norms if norm for instance in state.instances.group(active(norm.id))]
    for reader in (("dormant", goal.id), *(("instance", instance.id) for instance in instances)):
        for key, positions, values in state.log.reads.get(reader, ()):
            (name, _, arity), table = key.rpartition("/"), state.beliefs.tables.get(key)
            rows = list(table.lookup(positions, values, int(arity))) if table else []
            for row in rows if table else ():
                sources = [text(parts(a)[1][0]) for a in (table and table.rows[row]) or () if is_a(a, "source", 1)]
                found[literal(name, row)] = Premise(literal(name, row), tuple(sources))
            if name and not rows and not (table and table.rules):
                given = dict(zip(positions, values, strict=True))
                missing = literal(name, tuple([given.get(at, _ANY) for at in range(int(arity))]))
                found[missing] = Premise(missing)
    return list(found.values())[:_MOST_BELIEFS]
