"""The root of every error raised on purpose, and the error that fails a step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class ConationError(Exception):
    """The root of every error that conation raises on purpose."""


class Failure(ConationError):
    """A step or a query went wrong. A `-!goal` plan sees `error(kind)` and the annotations, which are terms."""

    def __init__(self, kind: str, message: str, *annots: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.annots = annots


class Incalculable(Failure):
    """Arithmetic on something that is not a number, or with no finite result."""

    def __init__(self, message: str) -> None:
        super().__init__("arithmetic", message)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The tail of a message that names the known word nearest to a misspelt one, if any is near."""
    near = get_close_matches(word, list(known), n=1)
    return f"; did you mean `{near[0]}`?" if near else ""


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turn a failed import into the command that installs an extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f'pip install ".[{name}]"'
        raise ConationError(f"this needs the `{name}` extra ({error}); in conation's folder, run: {command}") from None


class AlreadyRunning(ConationError):
    """Another process, or another `Agent`, is running the agent in a store."""
