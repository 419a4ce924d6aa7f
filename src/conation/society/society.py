"""Agents that share a clock and can send each other messages.

>>> society = Society()
>>> _ = society.add('+!greet[source(Who)] <- .print("hello ", Who).', "host")
>>> _ = society.add("!start. +!start <- .send(host, achieve, greet).", "guest", count=2)
>>> society.run()
[host] hello guest1
[host] hello guest2
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import Self

from conation.agent.agent import Agent
from conation.agent.clock import Clock, seconds
from conation.agent.rounds import STEPS_PER_ROUND, Rounds
from conation.language.program import Program
from conation.logic.errors import ConationError
from conation.motives.character import Character
from conation.state.journal import Entry

Beliefs = str | Iterable[str]


class Society:
    """Runs agents in rounds. A message arrives in the round after it is sent, in order of sender.

    `output` is called with an agent's name and the text of each `.print`, and `told` with its name and
    each journal entry.
    """

    def __init__(
        self,
        *,
        clock: Clock | None = None,
        seed: int = 0,
        output: Callable[[str, str], object] | None = None,
        told: Callable[[str, Entry], object] | None = None,
    ) -> None:
        self.clock = clock or Clock()
        self.seed = seed
        self.agents: dict[str, Agent] = {}
        """The members, by name."""
        self._output, self._told = output, told
        self._rounds = Rounds(self.clock, lambda program, name: self.add(program, name)[0]._cycle)

    def add(
        self,
        source: str | Program,
        name: str,
        count: int = 1,
        *,
        character: str | Character | None = None,
        beliefs: Beliefs | Callable[[int, random.Random], Beliefs] = (),
    ) -> list[Agent]:
        """Add agents that run a program. With `count=3` they are `name1` to `name3`.

        `beliefs` are told to each. It may be a function of the agent's index, from 0, and a seeded generator.
        """
        if count < 1:
            raise ConationError(f"cannot add {count} agents")
        program, added = source if isinstance(source, Program) else Program(source), []
        for index in range(count):
            own = name if count == 1 else f"{name}{index + 1}"
            output, told = (hook and partial(hook, own) for hook in (self._output, self._told))
            agent = Agent(
                program,
                name=own,
                clock=self.clock,
                seed=self.seed,
                output=output,
                told=told,
                character=character,
            )
            given = beliefs(index, random.Random(f"{self.seed} {own}")) if callable(beliefs) else beliefs
            for belief in [given] if isinstance(given, str) else given:
                agent.tell(belief)
            added.append(self.join(agent))
        return added

    def join(self, agent: Agent) -> Agent:
        """Take in an agent that was made apart, or restored. From now on it reads the society's clock."""
        self._rounds.join(agent._cycle)
        self.agents[agent.name] = agent
        return agent

    def run(self, duration: float | timedelta | None = None) -> None:
        """Run until only the outside world can move any agent, or for so long on the clock."""
        self._rounds.run(seconds(duration))

    async def arun(self, duration: float | timedelta | None = None) -> None:
        """`run`, inside the caller's event loop."""
        await self._rounds.arun(seconds(duration))

    def step(self, steps: int = STEPS_PER_ROUND) -> bool:
        """Run one round, in which each agent takes up to so many steps. Says whether a run would go on."""
        return self._rounds.step(steps)

    def stop(self) -> None:
        """Have the run return after its present round. Any thread, or a signal handler, may call this."""
        self._rounds.stop()

    def close(self) -> None:
        """Cancel the async actions that are still running, and close the members' stores."""
        self._rounds.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
