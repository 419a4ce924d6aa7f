"""Intentions as plain data that names plans, steps and variables as the source does, and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from conation.execution.compiler import Code
from conation.execution.intentions import Frame, Intention, Turns
from conation.logic.terms import Collection, copied

_LONG_LOOP = 16
"""With more turns left than this, a loop's rows are described apart."""
_BLOCK = 1024
"""How many of those go together. SQLite reads a whole record whenever a search passes it, so none should be huge."""
_FIELDS = (
    "acted",
    "answers",
    "trunk",
    "broken",
    "goal",
    "handled",
    "hold",
    "licences",
    "paused",
    "is_resuming",
    "undoes",
    "wait",
)


def described_frames(it: Intention, frames: Iterable[Frame]) -> list[tuple[Any, ...]]:
    """Return some of an intention's frames as plain data."""
    return [
        (
            frame.code.plan,
            frame.step,
            frame.goal,
            {var.name: value for var, value in frame.bindings().items()},
            {step: _described_turns(frame.vars[slot]) for step, slot in frame.code.loops.items() if frame.vars[slot]},
            frame.hold,
            frame is it.atomic,
        )
        for frame in frames
    ]


def _described_turns(turns: Turns) -> tuple[Any, ...]:
    if (left := len(turns.rows)) <= _LONG_LOOP:
        return turns.cells, turns.rows
    if not turns.blocks:
        turns.blocks = [Collection("fixed", map(copied, turns.rows[at : at + _BLOCK])) for at in range(0, left, _BLOCK)]
    return turns.cells, turns.blocks, left


def _rebuilt_turns(cells: Iterable[Any], parts: Any, left: int | None = None) -> Turns:
    """`parts` has the rows; or, if `left` is given, the blocks that begin with them."""
    if left is None:
        return Turns(list(cells), list(parts))
    rows = [copied(row) for block in parts for row in block.content]
    return Turns(list(cells), rows[:left], parts)


def described(it: Intention, frames: Iterable[Frame] | None = None) -> tuple[Any, ...]:
    """Return an intention's id; these frames or all, outermost first; and the fields that are set."""
    own = described_frames(it, reversed(it.frames()) if frames is None else frames)
    return it.id, own, {name: value for name in _FIELDS if (value := getattr(it, name))}


def rebuilt(id: int, frames: Iterable[Any], fields: dict[str, Any]) -> Intention:
    it = Intention(id)
    vars(it).update(fields)
    for plan, step, goal, variables, loops, hold, is_atomic in frames:
        code = Code.of(plan)
        it.top = frame = code.frame(goal, it.top, step, variables)
        frame.hold, it.atomic = hold, frame if is_atomic else it.atomic
        for loop, turns in loops.items():
            frame.vars[code.loops[loop]] = _rebuilt_turns(*turns)
    return it
