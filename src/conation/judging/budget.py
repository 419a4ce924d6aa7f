"""The limit on the work of judging one condition. It counts steps, so a verdict is the same on any machine."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from conation.logic.errors import Failure
from conation.logic.terms import Struct, Term, subterms, walk

MAX_STEPS = 150_000
STEPS_PER_ITEM = 4
"""How many more it gets for each fact, earlier call and value that it is given to read."""
STEPS_PER_GOAL = 10
"""What it costs to prove a recursive rule once for some arguments."""
MOST_FACTS_IN_RECURSION = 20_000
"""For each fact of a predicate that a recursion reads, up to so many, it gets the steps of four such proofs."""
MAX_NESTING = 60
"""How deep rules may call each other from inside `not`, `.every`, `.findall` and the like."""
_LARGEST_TERM = 5_000_000
_LETTERS_PER_STEP = 200


class Runaway(Failure):
    """A condition has used up its budget. Unlike other doubt, no other branch of the condition can make up for it."""

    def __init__(self, what: str) -> None:
        super().__init__("too_deep", what)


class Budget:
    __slots__ = ("_allowed", "_given", "_sizes", "left")

    def __init__(self, given: Collection[Term]) -> None:
        self.left: float = MAX_STEPS
        self._given = given
        self._allowed: set[Hashable] = set()
        self._sizes: dict[int, tuple[Struct, int]] = {}

    def spend(self, steps: float = 1) -> None:
        self.left -= steps
        if self.left < 0:
            self.allow(Budget, sum(1 for _ in subterms(*self._given)))
        if self.left < 0:
            raise Runaway(f"takes more than {MAX_STEPS:,} steps")

    def allow(self, source: Hashable, items: int, is_recursive: bool = False) -> None:
        """Add the steps for reading through some data, once for each source."""
        if (source, is_recursive) not in self._allowed:
            self._allowed.add((source, is_recursive))
            self.left += (
                STEPS_PER_ITEM * items + 4 * STEPS_PER_GOAL * min(items, MOST_FACTS_IN_RECURSION) * is_recursive
            )

    def weigh(self, term: Term) -> int:
        """Return a term's size, and spend steps for the memory of those parts of it that are new."""
        sizes, todo = self._sizes, [term := walk(term)]
        if type(term) is not Struct:
            self.spend(len(term) / _LETTERS_PER_STEP if isinstance(term, str) else 0)
            return 1
        while todo:
            top = todo[-1]
            inside = top.args + top.annots if type(top) is Struct and id(top) not in sizes else ()
            if new := [part for part in inside if type(part) is Struct and id(part) not in sizes]:
                todo += new
            elif id(todo.pop()) not in sizes and type(top) is Struct:
                size = 1 + sum([sizes[id(part)][1] if type(part) is Struct else 1 for part in inside])
                sizes[id(top)] = top, size
                self.spend(1 + sum([len(part) for part in inside if isinstance(part, str)]) / _LETTERS_PER_STEP)
                if size > _LARGEST_TERM:
                    raise Runaway(f"makes a term with more than {_LARGEST_TERM:,} parts")
        return sizes[id(term)][1]
