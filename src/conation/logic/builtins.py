"""The register of internal actions. The packages above fill it; queries and plans call what is in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from conation.logic.terms import Terms

Answers: TypeAlias = bool | Iterable[Terms]
"""Whether a call succeeds, or each tuple of arguments with which it does."""

Kind: TypeAlias = Literal["query", "volatile", "effect", "step"]
"""What a call depends on and does.

A `query` reads only what the dependencies follow. A `volatile` one reads the clock or the like, so a
condition with it cannot be watched. An `effect` changes something. A `step` also needs the running
intention, so it cannot be part of a condition.
"""


@dataclass(frozen=True, slots=True)
class Builtin:
    """An internal action. `answer` takes a scope, then the arguments."""

    name: str
    answer: Callable[..., Answers]
    arities: range
    kind: Kind = "query"
    conditions: tuple[int, ...] = ()
    """The positions of arguments that are conditions. If there are any, it does its own arithmetic."""
    check: Callable[..., object] = lambda *args: None
    """Raises a Failure at load if the arguments, as written, cannot be right."""

    def miscalled(self, arity: int) -> str | None:
        """What is wrong with a call that has so many arguments."""
        if arity in self.arities:
            return None
        least, most = self.arities[0], self.arities[-1]
        wanted = f"{least}" if least == most else f"at least {least}" if arity < least else f"at most {most}"
        return f"`{self.name}` takes {wanted} argument{'' if wanted.endswith('1') else 's'}, not {arity}"


BUILTINS: dict[str, Builtin] = {}
LEFT_OUT = {
    ".clone": "use `.create_agent`",
    ".drop_future_intention": "use `.drop_desire`",
    ".get_src_info": "a failure's `code_src` and `code_line` give its place",
    ".list_files": "write a Python action for it",
    ".perceive": "percepts arrive by themselves",
    ".print_unifier": "use `.print`",
    ".puts": "use `.print` or `.concat`",
    ".save_agent": "use `Agent.snapshot` from Python",
    ".verbose": "use `--quiet`, or Python's logging",
}
"""Jason's internal actions that conation does not have, and what to use instead."""


def is_internal(name: str) -> bool:
    return name.startswith(".") or name in BUILTINS
