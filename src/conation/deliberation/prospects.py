"""The ways that each goal has, within one deliberation, and why it has none."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from conation.actions.deeds import Objection
from conation.commitment.choices import MAX_CHAIN
from conation.commitment.problem import Candidate, Level
from conation.execution.machine import Machine
from conation.goals import needs, stakes
from conation.goals.lifecycle import holds
from conation.language.syntax import Attitude
from conation.logic.decimals import Exact
from conation.logic.errors import Failure
from conation.logic.scope import CLOCK, Read, View
from conation.logic.terms import Struct, Term, Terms, bare, complement, parts
from conation.lookahead.course import Course
from conation.lookahead.reach import Changeable, has_plan
from conation.lookahead.slots import is_past
from conation.lookahead.ways import Lookahead
from conation.motives.regions import regions_of
from conation.state.goals import GoalRow, Way, by_term
from conation.state.ledger import total
from conation.state.state import State

MAX_ATTEMPTS = 100
"""How many ways to one goal may fail before it counts as having no more."""
_MOST_FLAWS = 3


@dataclass(frozen=True)
class Prospect:
    ways: tuple[Way, ...]
    """Those that are applicable, in time and untried, and that meet no wall."""
    enabled: tuple[tuple[Way, Way], ...] = ()
    obstacle: str = ""
    """Why there are none."""
    exhausted: bool = False
    passed_over: tuple[Way, ...] = ()
    """The ways that meet a wall."""


def rules(*ways: Way) -> Terms:
    """The norms and advice that stand against some ways, as obstacles."""
    return tuple({Struct("rule", (objection.name,)): None for way in ways for objection in way.objections})


def changeable(state: State) -> Changeable:
    library = state.library
    effects = tuple([term for action in state.actions.values() for term, _ in action.effects])
    if (key := (Changeable, effects, regions_of(state).beliefs)) not in library.notes:
        library.notes[key] = Changeable(library.plans(), regions_of(state).motives, effects)
    found: Changeable = library.notes[key]
    return found


class Prospects:
    def __init__(self, machine: Machine, view: View) -> None:
        self.machine = machine
        self.state = state = machine.state
        self.view, self.words = view, state.words
        self.reads: dict[int, dict[Read, None]] = {}
        self._found: dict[int, Prospect] = {}
        self._offers = [
            GoalRow(-number, term, "initiative", value=0, key=f"initiative {term}")
            for number, term in enumerate((view.value(initiative.goal) for initiative in state.program.initiatives), 1)
        ]

    @property
    def initiatives(self) -> list[GoalRow]:
        """The adopted ones; and each other that is not wanted anyway, as a row that is stored only if it is adopted."""
        goals = self.state.goals
        latest = [goals.find(("key", offer.key or "")) for offer in self._offers]
        return [
            row if row and row.is_open else offer
            for row, offer in zip(latest, self._offers, strict=True)
            if (row and row.is_open) or not goals.has(("open", bare(offer.term)))
        ]

    def forget(self) -> None:
        self._found.clear()

    def ways(self, goal: Term, view: View | None = None) -> list[Way]:
        """Every applicable way, lawful or not."""
        return list(Lookahead(self.state, self.machine.gate, view or self.view).ways(goal))

    def of(self, goal: GoalRow) -> Prospect:
        """What this reads goes into the goal's own `reads`; and for an initiative, into those of whoever asks."""
        if goal.dormant:
            return Prospect((), obstacle=goal.waiting)
        if goal.id not in self._found:
            outer, self.view = self.view, self._view_of(goal)
            try:
                self._found[goal.id] = self._prospect(goal)
            except Failure as error:
                sentence = f"Cannot weigh {self.words(bare(goal.term))}: {error}"
                self.state.note_once("error", sentence, str(error), goal.term)
                self._found[goal.id] = Prospect((), obstacle=str(error))
            finally:
                self.view = outer
        if self.view.reads is not None and goal.origin == "initiative":
            self.view.reads.update(self.reads[goal.id])
        return self._found[goal.id]

    def _view_of(self, goal: GoalRow, strict: bool = False) -> View:
        return self.view.view(self.reads.setdefault(goal.id, {}), strict=strict)

    def _prospect(self, goal: GoalRow) -> Prospect:
        if goal.way is None and goal.intention is not None:
            return Prospect((), obstacle="its `+candidate` plan has not ended")
        if not holds(goal.when, self.view):
            return Prospect((), obstacle=self.words.denial(goal.when))
        if goal.start > self.state.now():
            self.view.note(CLOCK, (), (math.nextafter(goal.start, -math.inf),))
            return Prospect((), obstacle=f"it is for {self.state.spell(goal.start)} at the earliest")
        needed = self.needed(goal)
        if missing := [need for need, row in needed.items() if row is None]:
            was_given = any(self.state.goals.last(by_term(need)) for need in missing)
            cause = "was not achieved when it was last given" if was_given else "it has not been given"
            return Prospect((), obstacle=f"it needs {self.words.listing(missing)}, which {cause}")
        effects = [effect for need, row in needed.items() if row for effect in (need, *self._effects(row))]
        found = self._ways_to(goal, self._after(effects) if effects else None)
        untried = [
            w for w in found if not goal.tried or (w.identity not in goal.tried and len(goal.tried) < MAX_ATTEMPTS)
        ]
        usable = tuple([way for way in untried if not self._flaw(goal, way)])
        enabled = tuple(self._enabled(goal, [way for way in found if way.stuck is None]))
        walled = tuple([way for way in untried if way.walls])
        if usable or enabled:
            return Prospect(usable, enabled, passed_over=walled)
        if untried:
            flaws = sorted(((self._flaw(goal, way), way.walls[:1]) for way in untried), key=lambda pair: len(pair[0]))
            by_rule = {walls[0].name if walls else "": flaw for flaw, walls in reversed(flaws)}
            said = sorted(by_rule.values(), key=len)[:_MOST_FLAWS]
            return Prospect((), obstacle=". For another way, ".join(said), passed_over=walled)
        if goal.tried:
            return Prospect((), obstacle="every way to it has failed", exhausted=True)
        if has_plan(self.state.library, goal.term):
            return Prospect((), obstacle="no plan for it applies now")
        is_action = parts(goal.term)[0] in self.state.actions
        hint = f". To have it call the action, add `+!{goal.term} <- {goal.term}.`" if is_action else ""
        return Prospect((), obstacle="there is no plan for it" + hint)

    def needed(self, goal: GoalRow) -> dict[Term, GoalRow | None]:
        """What a task still waits for, each with the open goal or the initiative for it."""
        offers = (
            {bare(row.term): row for row in self.initiatives if bare(row.term) not in goal.counted_on}
            if goal.awaits
            else {}
        )
        unmet = needs.unmet(self.state, goal, self._view_of(goal))
        return {need: needs.open_goal(self.state, need) or offers.get(need) for need in unmet}

    def _effects(self, goal: GoalRow) -> Terms:
        """Those of its way, or of the first that it could have."""
        return next((way.effects for way in self._usable(goal)), ())

    def _usable(self, goal: GoalRow, effects: Sequence[Term] = ()) -> list[Way]:
        """The way of another goal than the one in hand, or those that it could have after some effects."""
        try:
            found = [goal.way] if goal.way else self._ways_to(goal, self._after(effects))
        except Failure:
            return []
        return [way for way in found if way is goal.way or not self._flaw(goal, way)]

    def _after(self, effects: Sequence[Term]) -> View:
        course = Course(self.view)
        for effect in effects:
            course = course.adding(effect, predicted=True)
        return course.view

    def _flaw(self, goal: GoalRow, way: Way) -> str:
        if way.objections and (wall := way.wall(self.words)):
            return wall
        if way.stuck is not None:
            return f"it needs {self.words(way.stuck)}, for which no plan applies now"
        if not (way.takes or way.slots or way.window):
            return ""
        if is_past(way, now := self.state.now()):
            return "there is no time left for what it would book"
        slots = [*way.slots, *(way.window.slots(way.window.opens) if way.window else ())]
        is_late = max(now + way.takes, *(slot.end for slot in slots), now) > self._due(goal)
        return "no way to it is quick enough for its deadline" if is_late else ""

    def _due(self, goal: GoalRow) -> float:
        duties = self.state.instances.group(("owed", bare(goal.term)))
        return min(goal.deadline or math.inf, max((duty.deadline or math.inf for duty in duties), default=math.inf))

    def _ways_to(self, goal: GoalRow, view: View | None = None) -> list[Way]:
        """No booking that is still to be chosen may end after the deadline."""
        return [
            replace(way, window=replace(way.window, closes=due))
            if way.window and way.window.last_start >= way.window.opens and (due := self._due(goal)) < way.window.closes
            else way
            for way in self.ways(goal.term, view)
        ]

    def _enabled(self, goal: GoalRow, known: Collection[Way]) -> Iterator[tuple[Way, Way]]:
        """The ways that would be applicable after an initiative."""
        old = {*goal.tried, *(way.identity for way in known)}
        for first, effects in self._openings(goal) if goal.way is None and self._offers else ():
            yield from ((way, first) for way in self._usable(goal, effects) if way.identity not in old)

    def _openings(self, goal: GoalRow) -> list[tuple[Way, Terms]]:
        """The initiatives' ways that have effects, each with those and the effects of any that must come before it."""
        others = [one for one in self.initiatives if one.id != goal.id and bare(one.term) not in goal.counted_on]
        found: dict[Term, tuple[Way, Terms]] = {}
        latest: list[Terms] = [()]
        for _ in range(MAX_CHAIN):
            ways = [
                (way, before + way.effects) for before in latest for one in others for way in self._usable(one, before)
            ]
            new = {way.identity: (way, effects) for way, effects in ways if way.effects and way.identity not in found}
            found |= new
            latest = [effects for _, effects in new.values()]
        return list(found.values())

    def level(self, attitude: Attitude, priority: float, adopted: bool = False) -> Level:
        """An adopted goal counts at the higher of its own tier and that of intentions."""
        attitudes = (attitude, Attitude.INTENTION) if adopted else (attitude,)
        return -min(map(self.state.character.tier, attitudes)), priority

    def candidate(
        self,
        goal: GoalRow,
        breakable: Collection[int] | None,
        is_restraint: Callable[[Term], bool],
        displaced: str = "",
    ) -> Candidate:
        """A goal as commitment sees it. Its ways may break only these instances, if any are given, and no restraint."""

        def allowed(way: Way) -> bool:
            is_new = goal.way is None or self._differs(way, goal.way)
            is_lawful = breakable is None or not way.objections or way.dilemmas.issubset(breakable)
            return is_new and is_lawful and not any(is_restraint(complement(effect)) for effect in way.effects)

        is_closed = displaced or goal.finishing or is_restraint(complement(bare(goal.term)))
        prospect = Prospect(()) if is_closed else self.of(goal)
        ways, enabled = (
            filter(allowed, prospect.ways),
            (pair for pair in prospect.enabled if allowed(pair[0])),
        )
        level, reservations = (
            self.level(goal.attitude, goal.priority, goal.way is not None),
            stakes.reservations_of(self.machine, goal),
        )
        return Candidate(
            goal,
            level,
            self._value(goal),
            self._view_of(goal, strict=True),
            tuple(ways),
            tuple(enabled),
            held=total(*(reservation.held for reservation in reservations)),
            loss=stakes.loss(self.machine, goal, self._view_of(goal)) if reservations else {},
            begun=goal.way is not None and goal.intention in self.machine.intentions,
            acted=any(reservation.acted for reservation in reservations),
            displaced=displaced,
            needs=tuple(filter(None, self.needed(goal).values())) if goal.awaits else (),
            deferred=self.deferred(goal) if goal.needs else (),
            against=self._judge_of(goal) if any(way.window for way in prospect.ways) else None,
            words=self.words,
        )

    def _judge_of(self, goal: GoalRow) -> Callable[[Way], Objection | None] | None:
        gate = self.machine.gate
        return Lookahead(self.state, gate, self._view_of(goal)).against if gate.judged() else None

    def deferred(self, goal: GoalRow) -> set[str]:
        """The reusable resources that a task of a chain leaves until its turn has come, and they are free."""
        if goal.has_begun:
            return set()
        ledger = self.state.ledger
        lacking = {} if goal.reservation is None else ledger.lacking(goal.reservation)
        is_waiting = bool(self.needed(goal)) or any(
            amount > ledger.stock(name).free for name, amount in lacking.items()
        )
        ways = [goal.way] if goal.way else self.of(goal).ways
        stocks = [stock for stock in ledger.amounts if stock.reusable and is_waiting]
        return {one.name for one in stocks if all(way.cost.get(one.name, 0) <= one.amount for way in ways)}

    def kept(self, goal: GoalRow) -> Candidate:
        """A goal that is not to be moved."""
        level = self.level(goal.attitude, goal.priority, adopted=True)
        return Candidate(goal, level, self._value(goal), self._view_of(goal, strict=True), words=self.words)

    def _differs(self, way: Way, present: Way) -> bool:
        """A plan that has been rewritten under the same label is no reason to leave the begun one."""
        if way.plan != present.plan:
            return way.name != present.name or self.state.library.has(present.plan)
        return way.window is not None or way.identity != present.identity

    def _value(self, goal: GoalRow) -> Exact:
        if not goal.fading or goal.deadline is None or goal.deadline <= goal.created:
            return goal.value
        left = max(goal.deadline - self.state.now(), 0) / (goal.deadline - goal.created)
        return goal.value * round(Fraction(left), 6)
