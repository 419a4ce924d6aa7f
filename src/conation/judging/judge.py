"""Judging one condition of one rule.

>>> from conation.language.program import Program
>>> from conation.state.initial import initial_view
>>> program = Program('blocked(mallory). norm n: forbidden pay(To) when blocked(To).')
>>> (norm,) = program.norms
>>> Judge(initial_view(program), program, norm).decide(norm.when, {norm.content.args[0]: "Mallory"}, bans=True)
Outcome(holds=True, cause=(blocked("Mallory"),), doubt='')
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from conation.actions.paths import Leads
from conation.judging.bench import Bench, Frame, nested
from conation.judging.budget import Budget, Runaway
from conation.judging.search import Search
from conation.language.mistakes import mentioned
from conation.language.program import Program
from conation.language.statements import PLACEHOLDER
from conation.language.survey import calls, is_question
from conation.language.syntax import Norm, Ruling
from conation.language.traps import Reader, reading
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import Bindings, Term, Terms, Var, bound, copied, instantiate, variables
from conation.logic.unification import Trail, undo, unify_all
from conation.state.calls import Call

T = TypeVar("T")
OVERHEARD = "the cause is withheld, since it may show another conversation's call"


class Outcome(NamedTuple):
    holds: bool
    """In doubt, a condition that bans does, and one that allows does not."""
    cause: Terms = ()
    """If that goes against the deed, the parts that decided it, with their values."""
    doubt: str = ""


class Judge(Bench):
    """A sum or a count has a wide reading, as a ban would take it, and a narrow one, as a permission would.

    Its text does not say which of them errs towards refusing. So where they differ, the condition is judged with each.
    """

    __slots__ = ("_heard", "_narrow", "_rule", "_undecided", "has_overheard", "led")

    def __init__(self, view: View, program: Program, rule: Ruling) -> None:
        self.tables, self.host, self.reads, self.strict = view.tables, view.host, view.reads, True
        self.predicting, self.assumed, self.conversation = view.predicting, view.assumed, view.conversation
        self._rule, self.reading = rule, reading(program, rule)
        self.has_overheard = False
        """Whether it has read a call of another conversation, which its cause must not show."""
        self.led: dict[str, list[Leads]] = {}
        """By path, the places of the earlier calls that it has read and that had that path."""
        self._heard: set[object] = set()
        self.nesting, self.point, self.recursing, self.values = 0, 0, "", {}

    @property
    def is_timed(self) -> bool:
        """Whether its rule has a deadline, so that each call begins an instance of its own."""
        return isinstance(self._rule, Norm) and (self._rule.within is not None or self._rule.by is not None)

    def hear(self, call: Call) -> None:
        """Take note that the condition reads an earlier call."""
        self.has_overheard |= self.conversation not in ("", call.conversation)
        if call.places and call.places not in self._heard:
            self._heard.add(call.places)
            for path in (leads := dict(call.places)):
                self.led.setdefault(path, []).append(leads)

    def decide(self, condition: Term, bindings: Bindings, bans: bool) -> Outcome:
        """Return whether a condition holds, in whichever reading goes most against the deed."""
        for frame in self._readings(bindings):
            search = Search(self, bans)
            try:
                if self.reading.tests_paths:
                    self._recall_occasion(frame)
                holds = search.holds(condition, frame)
            except Failure as error:
                return Outcome(bans, (), self._worded(error))
            if holds == bans:
                cause = search.proved() if holds else search.misses
                return Outcome(holds, () if self.has_overheard else cause)
        return Outcome(not bans)

    def _recall_occasion(self, frame: Frame) -> None:
        """Read the calls that began an instance, since a path that its condition tests may be one of theirs."""
        for part in calls(self._rule.after) if isinstance(self._rule, Norm) else ():
            if is_question(part) and frame.cells.keys() & variables(part):
                for _ in Search(self, bans=True, is_counting=True).solutions((part, frame, None)):
                    pass

    def every(self, condition: Term, bindings: Bindings, wanted: Sequence[Var], bans: bool) -> list[Terms]:
        """Return the values of each solution: in any reading if it bans, and else in all. Raise a Failure in doubt."""
        found = []
        try:
            for frame in self._readings(bindings):
                cells = tuple([instantiate(var, frame.cells) for var in wanted])
                found.append({copied(cells): None for _ in Search(self, bans).solutions((condition, frame, None))})
        except Failure as error:
            raise Failure(error.kind, self._worded(error)) from None
        rows = {row: None for some in found for row in some}
        return [row for row in rows if bans or all(row in some for some in found)]

    def _readings(self, bindings: Bindings) -> Iterator[Frame]:
        """Yield a frame for each choice between the readings that turn out to differ."""
        self.budget, choices = Budget(bindings.values()), [frozenset[int]()]
        for self._narrow in choices:
            self._undecided: dict[int, None] = {}
            frame, self.complete, self.worded = Frame(bound(bindings)), {}, {}
            if names := self._rule.because and PLACEHOLDER.findall(self._rule.because):
                worded = [var for var in variables(*mentioned(self._rule)) if var.name in names]
                self.worded = {var: instantiate(var, frame.cells) for var in worded}
            yield frame
            choices += [new for point in self._undecided if (new := self._narrow | {point}) not in choices]

    def either(self, wide: T, narrow: T) -> T:
        """Return the reading that is being tried, for the part in hand."""
        if wide != narrow:
            self._undecided[self.point] = None
        return narrow if self.point in self._narrow else wide

    def solve(self, condition: Term, trail: Trail) -> Iterator[bool]:
        """Succeed once for each solution, for an internal action that collects them."""
        cells = tuple(variables(condition))
        wide, narrow = (nested(self, self._collected, condition, cells, bans) for bans in (True, False))
        mark = len(trail)
        for row in wide if len(wide) == len(narrow) else self.either(wide, narrow):
            if unify_all(cells, row, trail):
                yield True
            undo(trail, mark)

    def _collected(self, condition: Term, cells: Terms, bans: bool) -> list[Terms]:
        search = Search(self, bans, is_counting=True)
        try:
            return [copied(cells) for _ in search.solutions((condition, Frame.of(condition), None))]
        finally:
            undo(search.trail)

    def _worded(self, error: Failure) -> str:
        if not isinstance(error, Runaway):
            return OVERHEARD if self.has_overheard else str(error)
        rules = Reader.of(self.reading.program).vocabulary.rules.get(self.recursing)
        culprit = f"; do the rules for {self.recursing} at {rules[0].place} ever end?" if rules else ""
        return f"its condition at {self._rule.place} {error}{culprit}"
