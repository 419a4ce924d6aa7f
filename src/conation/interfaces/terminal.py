"""Running agents at a terminal: what they print, what they decide, and what they ask."""

from __future__ import annotations

import re
import runpy
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from conation import Agent, ConationError, Entry, Program, Question, Society, VirtualClock

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_INTERRUPTED = 130


class WrongCall(ConationError):
    """The command itself is at fault, rather than a program."""


def _plain(text: str) -> str:
    """Text that cannot drive the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(text: str) -> None:
    """Write to standard output."""
    print(_plain(text))


def say(text: str, **style: Any) -> None:
    """Write to standard error, after all that has been printed so far."""
    sys.stdout.flush()
    click.secho(_plain(text), err=True, **style)


def existing(path: Path) -> Path:
    if not path.is_file():
        raise WrongCall(f"{path} is a folder, not a file" if path.is_dir() else f"there is no file {path}")
    return path


def actions_in(path: Path) -> list[Callable[..., Any]]:
    """The marked functions of a Python file, which is run as a script is."""
    sys.path.insert(0, str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path), run_name=path.stem)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line, cause = (error.lineno, error.msg) if isinstance(error, SyntaxError) else (lines and lines[-1], error)
        raise ConationError(f"{path}:{line or 1}: {type(error).__name__}: {cause}") from None
    return [value for value in names.values() if isinstance(getattr(value, "action_options", None), dict)]


def equip(agent: Agent, functions: Sequence[Callable[..., Any]]) -> None:
    for function in functions:
        agent.action(function, **vars(function)["action_options"])


def run_files(
    files: Sequence[tuple[Path, int]],
    actions: Path | None,
    clock: VirtualClock | None,
    seed: int,
    duration: float | None,
    quiet: bool,
) -> int:
    """Run each file as so many agents. Gives the exit code."""
    errors: list[Entry] = []

    def told(name: str, entry: Entry) -> None:
        if entry.kind == "error":
            errors.append(entry)
            say(f"error in {name}: {entry}", fg="red")
        elif entry.kind in ("warning", "way failed"):
            say(f"{name}: {entry}", fg="yellow")
        elif not quiet:
            say(f"{name}: {entry}", dim=True)

    functions = actions_in(existing(actions)) if actions else []
    programs = [(Program.load(existing(path)), path.stem, count) for path, count in files]
    with Society(clock=clock, seed=seed, output=lambda name, text: show(f"[{name}] {text}"), told=told) as society:
        for program, name, count in programs:
            for agent in (agents := society.add(program, name, count)):
                equip(agent, functions)
            agents[0].verify()
        try:
            _run_and_ask(society, duration)
        except (KeyboardInterrupt, click.Abort):
            say("Stopped.")
            return _INTERRUPTED
        for agent, question in _open_questions(society):
            say(f"{agent.name} is waiting for an answer: {question}")
    return 1 if errors else 0


def _open_questions(society: Society) -> list[tuple[Agent, Question]]:
    return [(agent, question) for agent in society.agents.values() for question in agent.questions]


def _run_and_ask(society: Society, duration: float | None) -> None:
    """At a terminal, each question is asked when the agents have done what they can do at once."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return society.run(duration)
    end = None if duration is None else society.clock.now() + duration
    while True:
        going = society.step()
        if asked := _open_questions(society):
            _ask(*asked[0])
        elif (end is not None and society.clock.now() >= end) or (end is None and not going):
            return None
        elif not going and end is not None:
            society.run(min(end - society.clock.now(), 0.2 if society.clock.zone is None else 60))


def _ask(agent: Agent, question: Question) -> None:
    ids = [option.id for option in question.options]
    say(f"{agent.name} asks: {question}", bold=True)
    if not ids:
        return agent.answer(question.id, typed(click.prompt("Answer", err=True)))
    while (answer := click.prompt(f"Answer ({'/'.join(ids)})", err=True).strip().lower()) not in ids:
        say(f"Please answer with one of {', '.join(ids)}.")
    return agent.answer(question.id, answer)


def typed(answer: str) -> str | float:
    """What someone typed for `.ask`: a number if it is written as one, and otherwise text."""
    number = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", answer := answer.strip())
    return answer if number is None else float(answer) if number[2] else int(answer)
