"""What the user could do to have a waiting goal adopted.

Each obstacle that deliberation recorded, and each belief that it read, suggests a change. Changes are tried on copies
of the agent, the fewest first, so a remedy is offered only if it has been seen to work.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from conation.actions.wording import EXACT, Wording
from conation.explain.fork import fork
from conation.goals import budgets
from conation.language.prose import listing
from conation.language.quantities import exact, plain
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import Struct, Term, Var, bare, is_a, is_ground, literal, parts
from conation.runtime import commands
from conation.runtime.commands import Command
from conation.runtime.runtime import Runtime
from conation.state.goals import GoalRow, GoalState
from conation.state.norms import active

MAX_REMEDIES = 3
MAX_TRIALS = 100
"""How many sets of changes are tried. An agent with many goals and intentions gets fewer."""
MAX_RENEWALS = 60
_WORK = 20_000
_MOST_BELIEFS = 20
_ANY = Var()


@dataclass(frozen=True)
class Premise:
    """A belief that was looked for in weighing a goal: with its sources, or with none if it was not found."""

    term: Term
    sources: tuple[str, ...] = ()
    words: Wording = field(default=EXACT, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"belief": str(self.term), "believed": bool(self.sources), "sources": list(self.sources)}

    def __str__(self) -> str:
        that = "that " if self.words.has_saying(self.term) else ""
        if self.sources:
            return f"it believes {that}{self.words(self.term)}, from {listing(self.sources)}"
        return f"it does not know that {self.words(self.term)}" if that else f"it knows of no {self.term}"


@dataclass(frozen=True)
class Change:
    """One step of a remedy."""

    verb: Literal["cancel", "resume", "set_resource", "tell", "untell", "repeal", "agree"]
    """To `agree` is to give the answer that adopts a goal."""
    args: tuple[Any, ...]
    text: str = field(compare=False)

    def commands(self, runtime: Runtime) -> list[Command]:
        """Return the commands that make this change to an agent as it is now."""
        state, subject = runtime.state, self.args[0]
        match self.verb:
            case "cancel" | "resume":
                kind = commands.Cancel if self.verb == "cancel" else commands.Resume
                return [kind(bare(state.goals[subject].term), goal=subject)]
            case "set_resource":
                return [commands.SetResource(subject, max(self.args[1], plain(state.ledger.stock(subject).amount)))]
            case "tell" | "untell":
                return [(commands.Tell if self.verb == "tell" else commands.Untell)(subject)]
            case "repeal":
                return [commands.Repeal(subject)]
        runtime.settle()
        term, asked = bare(state.goals[subject].term), state.questions.group("open")
        options = (
            (one, [option for option in one.options if term in option.adopts]) for one in asked if subject in one.goals
        )
        return [commands.Answer(question.id, found[0].id, question.text) for question, found in options if found]


Changes: TypeAlias = tuple[Change, ...]


def _tried(runtime: Runtime, changes: Changes) -> Runtime:
    """A copy that has had the changes, and has deliberated."""
    copy = fork(runtime)
    for change in changes:
        copy.catch_up()
        for command in change.commands(copy):
            command.apply(copy)
    copy.settle()
    return copy


def diagnose(runtime: Runtime, id: int) -> tuple[list[Premise], list[Changes]]:
    """Return the beliefs that block a goal, and the remedies with the fewest steps."""
    left = max(min(MAX_TRIALS, _WORK // (len(runtime.state.goals.rows) + len(runtime.interpreter.intentions))), 4)
    start, found = _tried(runtime, ()), list[Changes]()
    if start.state.goals[id].state not in (GoalState.CANDIDATE, GoalState.SUSPENDED):
        return [], []
    queue, seen = deque((1, changes) for changes in _extended((), start, id)), set[frozenset[Change]]()
    most = MAX_TRIALS
    while queue and left and len(found) < MAX_REMEDIES and queue[0][0] <= most:
        steps, changes = queue.popleft()
        is_real = all(change.args[0] in runtime.state.goals.rows for change in changes if change.verb == "cancel")
        if is_real and frozenset(changes) not in seen:
            seen.add(frozenset(changes))
            left -= 1
            with suppress(ConationError):
                after = _tried(runtime, changes)
                if after.state.goals[id].state is GoalState.ADOPTED:
                    found.append(changes)
                    most = steps
                elif after.state.goals[id].is_open:
                    queue += [(steps + 1, more) for more in _extended(changes, after, id)]
    found = [one for one in found if not any(set(other) < set(one) for other in found)]
    named = {c.args[0]: None for changes in found for c in changes if c.verb in ("tell", "untell")}
    read = _premises(start, start.state.goals[id]) if start.state.goals[id].dormant else []
    blocking = [one for one in read if one.term in named] or [one for one in read if one.sources or not found]
    return blocking, found


def when_it_fits(runtime: Runtime, id: int) -> float | None:
    """Return when the renewal of its budgets first gets a waiting goal adopted, or offered to the user, on a copy."""
    copy = _tried(runtime, ())
    state = copy.state
    for _ in range(MAX_RENEWALS):
        lacking = [text(parts(term)[1][0]) for term in state.goals[id].obstacles if is_a(term, "lacks", 2)]
        renewals = [due for name in lacking if (due := budgets.renewal(state, state.ledger.stock(name)))]
        if not renewals:
            break
        state.as_of = min(renewals)
        copy.catch_up(with_schedules=False)
        copy.settle()
        if state.goals[id].way or any(id in question.goals for question in state.questions.group("open")):
            return state.as_of
    return None


def _extended(changes: Changes, runtime: Runtime, id: int) -> Iterator[Changes]:
    """The changes with each further one that might help, after they have left the agent as it is."""
    state, goal, words = runtime.state, runtime.state.goals[id], runtime.state.words
    earlier = tuple([change for change in changes if change.verb != "agree"])
    if goal.state is GoalState.SUSPENDED:
        yield *earlier, Change("resume", (id,), "resume it")
    for question in state.questions.group("open"):
        for option in [
            option for option in question.options if bare(goal.term) in option.adopts and id in question.goals
        ][:1]:
            yield *changes, Change("agree", (id,), f"agree to {option.text}")
    if lacks := [parts(term)[1] for term in goal.obstacles if is_a(term, "lacks", 2)]:
        yield _supplied(earlier, runtime, {text(name): amount for name, amount in lacks})
    for premise in _premises(runtime, goal):
        if any(premise.term in change.args for change in changes):
            continue
        said, is_worded = words(premise.term), words.has_saying(premise.term)
        if premise.sources:
            denial = f"it is not so that {said}" if is_worded else f"{said} is not so"
            yield *earlier, Change("untell", (premise.term,), f"tell it that {denial}")
        elif is_ground(premise.term):
            yield *earlier, Change("tell", (premise.term,), f"tell it that {said}" if is_worded else f"tell it {said}")
    for name, (subject, *_), _ in map(parts, dict.fromkeys(goal.obstacles)):
        if name == "rival" and (rival := state.goals.rows.get(int(str(subject)))):
            yield *earlier, Change("cancel", (rival.id,), f"cancel {words(bare(rival.term))}")
        elif name == "rule":
            verb, kind = ("repeal", "norm") if state.norms.has(Struct("named", (subject,))) else ("withdraw", "advice")
            yield *earlier, Change("repeal", (text(subject),), f"{verb} {words.named(kind, text(subject))}")


def _supplied(changes: Changes, runtime: Runtime, lacks: dict[str, Term]) -> Changes:
    """With more of each resource. If other goals took what was added before, all that they lack is added too."""
    kept = [change for change in changes if change.verb != "set_resource" or change.args[0] not in lacks]
    for name, lack in lacks.items():
        more = exact(lack, "an amount")
        if any(change.args[0] == name for change in changes):
            others = (term for goal in runtime.state.goals.group("candidate") for term in goal.obstacles)
            needs = [parts(term)[1][1] for term in others if is_a(term, "lacks", 2) and parts(term)[1][0] == name]
            more = (
                sum(exact(need, "an amount") for need in needs)
                + (len(needs) - 1) * runtime.state.ledger.stock(name).free
            )
        amount = plain(runtime.state.ledger.stock(name).amount + more)
        kept.append(Change("set_resource", (name, amount), f"raise {runtime.state.words(name)} to {amount}"))
    return tuple(kept)


def _premises(runtime: Runtime, goal: GoalRow) -> list[Premise]:
    """The facts that were looked for in weighing a goal, or that keep in force a norm that stands against it."""
    state, found = runtime.state, dict[Term, Premise]()
    norms = [state.norms.find(Struct("named", parts(term)[1])) for term in goal.obstacles if is_a(term, "rule", 1)]
    instances = [instance for norm in norms if norm for instance in state.instances.group(active(norm.id))]
    for subscriber in (("dormant", goal.id), *(("instance", instance.id) for instance in instances)):
        for key, positions, values in state.dependencies.reads.get(subscriber, ()):
            (name, _, arity), table = key.rpartition("/"), state.beliefs.tables.get(key)
            rows = list(table.lookup(positions, values, int(arity))) if table else []
            for row in rows if table else ():
                sources = [text(parts(a)[1][0]) for a in (table and table.rows[row]) or () if is_a(a, "source", 1)]
                found[literal(name, row)] = Premise(literal(name, row), tuple(sources), state.words)
            if name and not rows and not (table and table.rules) and len(values) == len(positions):
                given = {max(at, ~at): value for at, value in zip(positions, values, strict=True)}
                missing = literal(name, tuple([given.get(at, _ANY) for at in range(int(arity))]))
                found[missing] = Premise(missing, (), state.words)
    return list(found.values())[:_MOST_BELIEFS]
