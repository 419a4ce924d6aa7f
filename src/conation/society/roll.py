"""Who is to be in a society."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from conation.logic.errors import ConationError
from conation.state.clock import Clock, VirtualClock
from conation.state.retention import KEPT_IN_SIMULATION

Literals: TypeAlias = str | Iterable[str]
Given: TypeAlias = Literals | Callable[[int, random.Random], Literals]
"""Beliefs or goals; or a function of an agent's index, from 0, and a seeded generator, which gives them."""


def roll(name: str, count: int, seed: int, beliefs: Given, goals: Given) -> Iterator[tuple[str, list[str], list[str]]]:
    """The name of each of some agents, its beliefs and its goals."""
    if count < 1:
        raise ConationError(f"cannot add {count} agents")
    both = [given if callable(given) else _listed(given) for given in (beliefs, goals)]
    chance = random.Random()
    for index in range(count):
        own = name if count == 1 else f"{name}{index + 1}"
        if callable(beliefs) or callable(goals):
            chance.seed(f"{seed} {own}")
        first, second = (_listed(given(index, chance)) if callable(given) else given for given in both)
        yield own, first, second


def _listed(literals: Literals) -> list[str]:
    return [literals] if isinstance(literals, str) else list(literals)


def history_for(clock: Clock, given: float | None) -> int | None:
    """How much of its past each member keeps, or None for as much as an agent alone does."""
    if given is None:
        return KEPT_IN_SIMULATION if isinstance(clock, VirtualClock) else None
    if given != math.inf and not (type(given) is int and given > 0):
        raise ConationError(f"`history` must be a whole number above 0, or `math.inf`; {given!r} is not")
    return None if given == math.inf else int(given)
