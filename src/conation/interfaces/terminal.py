"""What the commands share: writing to the terminal, and reading the files that they are given."""

from __future__ import annotations

import re
import runpy
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from conation import Agent, ConationError, Entry, Environment
from conation.actions import kinds
from conation.actions.marking import is_marked
from conation.api.door import handle_of
from conation.goals import sources

PORT = 8377
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class WrongCall(ConationError):
    """The command itself is at fault, rather than a program."""


def _plain(text: str) -> str:
    """Text that cannot drive the terminal, or reorder what it shows."""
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


def actions_in(path: Path | None) -> list[Callable[..., Any]]:
    """Return the marked functions of a Python file, if one is given."""
    return list(filter(is_marked, _defined(existing(path)))) if path else []


def action_names(functions: Sequence[Any]) -> set[str]:
    return {function.action_options.get("name") or function.__name__ for function in functions}


def environment_in(path: Path) -> Environment:
    """An instance of the last environment that a Python file defines."""
    kinds = [kind for kind in _defined(path) if isinstance(kind, type) and issubclass(kind, Environment)]
    if not (own := [kind for kind in kinds if kind.__module__ == path.stem]):
        raise ConationError(f"{path} defines no subclass of `conation.Environment`")
    try:
        return own[-1]()
    except TypeError as error:
        raise ConationError(f"{path}: the environment must need no arguments: {error}") from None


def _defined(path: Path) -> list[Any]:
    """What a Python file defines, when it is run as a script is."""
    sys.path.insert(0, str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path), run_name=path.stem)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line, cause = (error.lineno, error.msg) if isinstance(error, SyntaxError) else (lines and lines[-1], error)
        raise ConationError(f"{path}:{line or 1}: {type(error).__name__}: {cause}") from None
    return list(names.values())


def equip(agent: Agent, functions: Sequence[Callable[..., Any]]) -> None:
    for function in functions:
        agent.action(function)


def load_calendars(agent: Agent, calendars: Sequence[tuple[str, str]]) -> None:
    """The files and URLs that are given for one calendar are read together.

    If the agent already has them, its run reads them, and so one that cannot be read just now does not stop it.
    """
    known = (
        handle_of(agent).look(lambda runtime: {stock.name: stock.sources for stock in runtime.state.ledger.stocks})
        if calendars
        else {}
    )
    for name in dict(calendars):
        given = [source for other, source in calendars if other == name]
        if known.get(name) != tuple(map(sources.absolute, given)):
            load_calendar(agent, name, given)


def load_calendar(agent: Agent, name: str, given: Sequence[str]) -> None:
    agent.load_calendar(name, *(source if sources.is_url(source) else existing(Path(source)) for source in given))


class Notices(NamedTuple):
    urls: Sequence[str] = ()
    details: bool = False
    page: str | None = None

    def give(self, agent: Agent, has_page: bool = True) -> None:
        """Unless told, the link is to where `conation serve` would show the agent."""
        for url in self.urls:
            agent.notify(
                url, page=self.page or (f"http://127.0.0.1:{PORT}/" if has_page else None), details=self.details
            )


def tell(name: str, entry: Entry, quiet: bool = False) -> None:
    """Write a decision to standard error."""
    if entry.kind == "error":
        say(f"error in {name}: {entry}", fg="red")
    elif entry.kind in ("warning", "way failed", "failed"):
        say(f"{name}: {entry}", fg="yellow")
    elif not quiet:
        say(f"{name}: {entry}", dim=True)


def answer_typed(agent: Agent, id: int, written: str) -> None:
    """Answer a question with what someone has typed."""
    question = next((one for one in agent.questions if one.id == id), None)
    agent.answer(id, kinds.typed(question.wants, written) if question and not question.options else written.strip())
