"""Saving an intention's stack at a cost that does not grow with its depth.

A frame whose goal has no variables shares none with the frames below it, so those cannot change while it is there.
They are *sealed*, some at a time, in records of their own.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

from conation.execution import portable
from conation.execution.intentions import Frame, Intention
from conation.logic.terms import is_ground
from conation.persistence.codec import Codec
from conation.persistence.format import Record, Saved

FRAMES = "#frames"
SEALED_TOGETHER = 8


class Stacks:
    def __init__(self, codec: Codec) -> None:
        self.codec = codec
        self._seals: dict[int, dict[Frame, int]] = {}
        """By intention, the frame above each record of sealed frames, with that record's number."""

    def seal(self, id: int, it: Intention | None, records: list[Record]) -> list[Frame]:
        """Add the records that have changed for an intention, and return its other frames, outermost first."""
        seals, loose = self._seals.pop(id, {}), []
        frame = it.top if it else None
        while frame is not None:
            loose.append(frame)
            if frame in seals:
                break
            frame = frame.parent
        while len(seals) > (0 if frame is None else seals[frame] + 1):
            records.append((FRAMES, f"{id} {seals.popitem()[1]}", None))
        loose.reverse()
        start = 0
        if it is not None and not it.answers:  # The answer to `askOne` shares variables with the outermost frame.
            for at, above in enumerate(loose):
                if at - start >= SEALED_TOGETHER and all(map(is_ground, above.goal[1] + above.goal[2])):
                    data = self.codec.encode(portable.described_frames(it, loose[start:at]))
                    records.append((FRAMES, f"{id} {len(seals)}", data))
                    seals[above], start = len(seals), at
        if seals:
            self._seals[id] = seals
        return loose[start:]

    def rebuilt(self, saved: Saved, id: int, frames: Sequence[Any], fields: dict[str, Any]) -> Intention:
        """Return an intention with its sealed frames below these."""
        sealed: list[Sequence[Any]] = []
        while data := saved[FRAMES].get(f"{id} {len(sealed)}"):
            sealed.append(self.codec.decode(data))
        it = portable.rebuilt(id, chain(*sealed, frames), fields)
        if sealed:
            stack = it.frames()[::-1]
            self._seals[id] = {stack[depth]: number for number, depth in enumerate(accumulate(map(len, sealed)))}
        return it
