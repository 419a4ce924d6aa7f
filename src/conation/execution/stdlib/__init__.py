"""The internal actions. Importing this package registers them."""

from conation.execution.stdlib import (
    beliefs,
    code,
    containers,
    desires,
    guards,
    history,
    numbers,
    sequences,
    talk,
    terms,
    time,
)

__all__ = [
    "beliefs",
    "code",
    "containers",
    "desires",
    "guards",
    "history",
    "numbers",
    "sequences",
    "talk",
    "terms",
    "time",
]
