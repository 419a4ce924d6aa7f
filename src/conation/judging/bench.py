"""What the searches for one verdict share, and the frames and steps that they are made of."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

from conation.judging.budget import MAX_NESTING, Budget, Runaway
from conation.judging.tabling import Answers
from conation.language.traps import Reading
from conation.logic.arithmetic import FUNCTIONS, signature
from conation.logic.rules import Rule
from conation.logic.scope import View
from conation.logic.terms import (
    Struct,
    Term,
    Terms,
    Var,
    copied,
    instantiate,
    parts,
    subterms,
    variables,
)


class Bench(View):
    """The scope in which the searches for one verdict run. Internal actions see it."""

    __slots__ = (
        "bans",
        "budget",
        "complete",
        "nesting",
        "point",
        "reading",
        "recursing",
        "values",
        "worded",
        "written",
    )

    is_exact = True
    bans: bool
    """That of the search in hand."""
    written: Terms
    """The arguments of the internal action in hand, as the rule has them."""
    budget: Budget
    reading: Reading
    complete: dict[bool, dict[Hashable, Answers]]
    nesting: int
    point: int
    """Tells the part of the condition that is in hand from the others."""
    recursing: str
    """The predicate that was last found to call itself."""
    worded: dict[Var, Term]
    """The cells of the variables that the rule's own words use."""
    values: dict[str, Term]
    """What those were when last they explained something."""


class Frame(NamedTuple):
    """One use of a condition or of a derived rule. Each of its variables has a cell, once it has been met."""

    cells: dict[Var, Term]
    rule: Rule | None = None
    callers: frozenset[str] = frozenset()
    site: int = 0
    """Tells this use of a derived rule from one in another place."""

    @staticmethod
    def of(term: Term, callers: frozenset[str] = frozenset()) -> Frame:
        """Return the frame for a term that was made at run time, whose variables are cells already."""
        return Frame({var: var for var in variables(term)}, None, callers)


Goals: TypeAlias = "tuple[Term, Frame, Goals] | None"


class Step:
    __slots__ = ("frame", "has_held", "mark", "options", "shown", "sides", "term")

    options: Iterator[Goals]

    def __init__(self, term: Term, frame: Frame, mark: int) -> None:
        self.term, self.frame, self.mark, self.has_held = term, frame, mark, False
        self.shown: Terms | None = None
        """For a part with a search of its own, what explains that one's outcome."""
        self.sides: Terms = ()
        """For a relation, what its two sides came to."""

    def with_values(self) -> Term:
        """Return its part as it stands now. Sums are left as they are written, and functions give their results."""
        term = instantiate(self.term, self.frame.cells)
        if self.sides:
            name, written, _ = parts(self.term)
            sides = zip(written, parts(term)[1], self.sides, strict=True)
            term = Struct(name, tuple([result if _has_function(one) else side for one, side, result in sides]))
        return copied((term,))[0]


def nested(bench: Bench, work: Callable[..., Any], *args: Any) -> Any:
    """Run a search from inside another."""
    if bench.nesting >= MAX_NESTING:
        raise Runaway(f"goes more than {MAX_NESTING} levels deep through `not` and the like")
    bench.nesting += 1
    try:
        return work(*args)
    finally:
        bench.nesting -= 1


def _has_function(term: Term) -> bool:
    return any(signature(one) in FUNCTIONS for one in subterms(term))
