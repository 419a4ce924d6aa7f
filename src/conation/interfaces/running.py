"""`conation run`: what agents print, what they decide, and what they ask."""

from __future__ import annotations

import math
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

import click

from conation import Agent, ConationError, Entry, Program, Question, Society, VirtualClock
from conation.actions.wording import capitalised
from conation.interfaces.signals import interrupt_on_sigterm, stopping
from conation.interfaces.terminal import (
    Notices,
    action_names,
    actions_in,
    answer_typed,
    environment_in,
    equip,
    existing,
    load_calendars,
    say,
    show,
    tell,
)
from conation.logic.errors import Failure
from conation.state.clock import Clock

_INTERRUPTED = 130


@dataclass
class Run:
    """Each file as so many agents, or one agent with a store."""

    files: Sequence[tuple[Path, int]]
    actions: Path | None = None
    environment: Path | None = None
    ticks: int = 0
    store: Path | None = None
    calendars: Sequence[tuple[str, str]] = ()
    exports: Sequence[tuple[str, str]] = ()
    notices: Notices = field(default_factory=Notices)
    zone: tzinfo | None = None
    clock: VirtualClock | None = None
    seed: int = 0
    duration: float | None = None
    quiet: bool = False
    trace: bool = False
    code: int = 0

    def go(self) -> int:
        """Gives the exit code."""
        try:
            self._go()
        except KeyboardInterrupt:
            self.code = _INTERRUPTED
        if self.code == _INTERRUPTED:
            say("Stopped.")
        return self.code

    def _go(self) -> None:
        world = environment_in(existing(self.environment)) if self.environment else None
        clock = self.clock or Clock()
        if self.zone is not None:
            clock.zone = self.zone
        with Society(environment=world, clock=clock, seed=self.seed, output=self._output, told=self._told) as society:
            self._populate(society)
            try:
                for _ in range(self.ticks):
                    society.tick(self.duration)
                self.duration = None if self.ticks else self.duration
                if self.duration == math.inf:
                    say(f"Waiting for inputs to {self.store}. Ctrl-C stops.", dim=True)
                if self.duration != math.inf and sys.stdin.isatty() and sys.stderr.isatty():
                    _run_and_ask(society, self.duration)
                else:
                    with stopping(lambda _: self._stop(society)) if self.store else nullcontext():
                        society.run(self.duration)
            except (KeyboardInterrupt, click.Abort):
                self.code = _INTERRUPTED
            for name, path in self.exports:
                _write(Path(path), next(iter(society.agents.values())).export_calendar(name))
            if self.code == _INTERRUPTED:
                return
            for agent, question in _open_questions(society):
                say(f"{agent.name} is waiting for an answer: {question}")
                self._hint(question.id)

    def _populate(self, society: Society) -> None:
        functions = actions_in(self.actions)
        groups: list[list[Agent]] = []
        for path, count in self.files if self.store is None else ():
            if path.suffix.lower() == ".mas2j":
                groups += society.add_project(existing(path))
            else:
                groups.append(society.add(Program.load(existing(path)), path.stem, count))
        if self.store is not None:
            from conation.persistence.claims import claiming

            interrupt_on_sigterm()
            program = Program.load(existing(self.files[0][0])) if self.files else None
            name = (self.files[0][0] if self.files else existing(self.store)).stem
            output, told = partial(self._output, name), partial(self._told, name)
            options: dict[str, Any] = {
                "name": name,
                "clock": society.clock,
                "zone": self.zone,
                "seed": self.seed,
                "output": output,
                "told": told,
            }
            opening = partial(Agent, program, store=self.store, **options)
            groups = [[society.join(claiming(self.store, action_names(functions), opening))]]
        for agents in groups:
            for agent in agents:
                equip(agent, functions)
                if self.trace:
                    agent.trace(partial(_traced, agent.name))
                load_calendars(agent, self.calendars)
                self.notices.give(agent, has_page=self.store is not None)
            agents[0].verify()
        for calendar, _ in self.exports:
            groups[0][0].export_calendar(calendar)

    def _output(self, name: str, text: str) -> None:
        show(f"[{name}] {text}")
        if self.store is not None:
            sys.stdout.flush()

    def _told(self, name: str, entry: Entry) -> None:
        self.code = self.code or int(entry.kind == "error")
        tell(name, entry, self.quiet)
        if entry.kind == "asked" and self.duration == math.inf and not self.quiet:
            self._hint(entry.to_dict()["question"])

    def _hint(self, question: int) -> None:
        if self.store is not None:
            store = shlex.quote(str(self.store))
            say(
                f"Answer with: conation answer {question} ANSWER --store {store} (`status` lists any options)", dim=True
            )

    def _stop(self, society: Society) -> None:
        """Let the round end, and give an action a moment to. A Ctrl-C after this does not wait."""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.code = _INTERRUPTED
        society.stop()


def _traced(name: str, text: str) -> None:
    say(f"{name}: {text}", fg="cyan")


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise ConationError(f"cannot write {path}: {error.strerror}") from None


def _open_questions(society: Society) -> list[tuple[Agent, Question]]:
    return [(agent, question) for agent in society.agents.values() for question in agent.questions]


def _run_and_ask(society: Society, duration: float | None) -> None:
    """At a terminal, each question is asked when the agents have done what they can do at once."""
    end = None if duration is None else society.clock.now() + duration
    while True:
        going = society.step()
        if asked := _open_questions(society):
            _ask(*asked[0])
        elif (end is not None and society.clock.now() >= end) or (end is None and not going):
            return
        elif not going and end is not None:
            society.run(min(end - society.clock.now(), 60 if isinstance(society.clock, VirtualClock) else 0.2))


def _ask(agent: Agent, question: Question) -> None:
    ids = [option.id for option in question.options]
    say(f"{agent.name} asks: {question}", bold=True)
    while not ids:
        try:
            return answer_typed(agent, question.id, click.prompt("Answer", err=True))
        except Failure as error:
            say(capitalised(f"{error}."))
    while (answer := click.prompt(f"Answer ({'/'.join(ids)})", err=True).strip().lower()) not in ids:
        say(f"Please answer with one of {', '.join(ids)}.")
    return agent.answer(question.id, answer)
