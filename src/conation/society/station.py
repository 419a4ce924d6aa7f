"""The members of a society that are in one process: what they ask of their world, and what it does to them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from conation.agent.cycle import Cycle
from conation.agent.readiness import check_patterns
from conation.agent.rounds import Rounds
from conation.execution import waiting
from conation.execution.intentions import Intention, Parts, Wait
from conation.logic.errors import Failure
from conation.logic.terms import Term, from_agent, literal, parts
from conation.society.environment import Environment, Order, Violation, actions_of
from conation.society.watching import Watch, Watcher, hear_of

_PERCEIVED = from_agent("percept")


@dataclass
class Report:
    calls: list[tuple[str, int, Term]] = field(default_factory=list)
    """Of the environment's actions, each with the agent's name and the number of its intention."""
    violations: list[Violation] = field(default_factory=list)


class Station:
    def __init__(self, rounds: Rounds, kind: type[Environment]) -> None:
        self.rounds, self.actions = rounds, actions_of(kind)
        self.members: dict[str, Cycle] = {}
        self._watch: Watch | None = None
        self._watchers: dict[str, Watcher] = {}
        self._busy: dict[Watcher, None] = {}
        self._calls: dict[tuple[str, int], tuple[Intention, Wait]] = {}

    def admit(self, cycle: Cycle) -> None:
        for action in self.actions.values():
            check_patterns(cycle, action)
        cycle.actions.update(self.actions)
        cycle.mind.gate.changed()
        self.members[cycle.name] = cycle
        if self._watch is not None:
            self._watchers[cycle.name] = watcher = Watcher(self._watch, cycle, self._busy)
            for action in self.actions.values():
                check_patterns(watcher.record, action)

    def watch(self, watch: Watch) -> None:
        self._watch = watch
        for cycle in self.members.values():
            self.admit(cycle)

    def report(self) -> Report:
        report = Report()
        for cycle, it in self.rounds.requests:
            if it.wait is not None:
                self._calls[cycle.name, it.id] = it, it.wait
                report.calls.append((cycle.name, it.id, it.wait.term))
        self.rounds.requests.clear()
        for watcher in list(self._busy):
            report.violations += (found := watcher.violations())
            if caught := [violation for violation in found if violation.is_caught]:
                self.rounds.visit(watcher.member, hear_of, caught)
        return report

    def episodes(self) -> list[Any]:
        return [watcher.episode() for watcher in self._watchers.values()]

    def apply(self, orders: Iterable[Order]) -> None:
        """Each member takes all that is for it at one visit, in order."""
        own: dict[str, list[Order]] = {}
        for order in orders:
            for name in self.members if order[0] is None else (order[0],):
                own.setdefault(name, []).append(order)
        for name, some in own.items():
            if (cycle := self.members.get(name)) is not None:
                self.rounds.visit(cycle, self._take, some)

    def _take(self, cycle: Cycle, orders: list[Order]) -> None:
        for _, verb, content in orders:
            if verb == "result":
                id, result, error = content
                it, wait = self._calls.pop((cycle.name, id))
                if it.wait is wait:
                    waiting.action_ended(cycle.mind, it, result, Failure("action_failed", error) if error else None)
                    cycle.review_step(it)
            elif verb == "witness":
                from conation.agent.witness import observe

                observe(cycle, *content)
            else:
                perceive(cycle, verb, percept := parts(content))
                if self._watch is not None and self._watch.heeds(percept):
                    watcher = self._watchers[cycle.name]
                    perceive(watcher.present(), verb, percept)
                    watcher.record.digest()
                    watcher.look_out()


def perceive(cycle: Cycle, verb: str, percept: Parts) -> None:
    """A percept that stays the same raises no event. One that is replaced is seen to lapse first."""
    name, args, annots = percept
    if verb == "unperceive":
        return cycle.forget(literal(name, args, annots + _PERCEIVED))
    table = cycle.state.beliefs.tables.get(f"{name}/{len(args)}")
    for row in [row for row in table.rows if row != args] if table and verb == "update" else ():
        cycle.disbelieve((name, row, _PERCEIVED))
        cycle.review()
    return cycle.believe((name, args, annots + _PERCEIVED))
