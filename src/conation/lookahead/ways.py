"""Following plans through their sub-goals without running them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeAlias, TypeVar, cast

from conation.actions.deeds import Deed, Objection, as_breach, is_unknown, terms_of
from conation.actions.wording import UNKNOWN
from conation.language.quantities import amount, duration, share
from conation.language.survey import ADDS, chosen_start
from conation.language.syntax import Body, Fork, If, Loop, Plan, Simple, Step, steps_of
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.decimals import Exact
from conation.logic.errors import Failure, Incalculable
from conation.logic.scope import Scope, Unforeseeable, View
from conation.logic.terms import (
    Atom,
    Bindings,
    Struct,
    Term,
    Var,
    bare,
    copied,
    is_ground,
    is_literal,
    is_variable,
    literal,
    operands,
    parts,
    predicate,
    sourced,
    substitute,
    variables,
)
from conation.lookahead.course import Course, supposing
from conation.lookahead.reach import has_plan
from conation.lookahead.slots import bookings
from conation.state.goals import Amounts, Slot, Way, Window
from conation.state.ledger import total
from conation.state.memo import Memo, key_of
from conation.state.state import State
from conation.state.table import changed

MAX_DEPTH = 8
"""How many sub-goals deep a way is followed."""
MAX_STEPS = 500
"""How many steps are followed for one way."""
MAX_WAYS = 1000
"""How many solutions of one context count as ways."""

T = TypeVar("T")
Solutions: TypeAlias = Sequence[tuple[Term, dict[Var, Term]]]
_share = partial(share, what="it")
_WHOLE: Exact = 1
_BLANK = Way("", "", {})
_MAX_COURSES = 4
_MAX_NESTING = 60
_OPENING = {".send", ".broadcast", ".delegate", ".add_plan", ".abolish", ".asserta", ".assertz", ".include", ".signal"}


class Judge(Protocol):
    """What look-ahead needs from the gate."""

    def expects(self, deed: Deed, view: View, begun: Sequence[Term]) -> tuple[Sequence[Objection], Exact]:
        """What would stand against a deed, and the weight that soft advice gives it."""

    def judged(self) -> frozenset[str]:
        """The names of the deeds that it may object to or weigh."""

    def has_preferences(self) -> bool:
        """Whether soft advice can make a later plan better than a faultless earlier one."""

    def action_deeds(self, call: Term) -> list[Deed]:
        """An external action as the gate would see it, then its declared effects."""

    def memo(self) -> Memo | None:
        """What has been worked out by agents that stand as this one does, if any can."""


def _are_lasting(ways: list[Way]) -> bool:
    """Whether some ways may be remembered. A breach names an instance by a number that is one agent's alone."""
    return not any(way.breaches for way in ways)


def _key(plan: Plan, goal: Term, bindings: Bindings) -> Hashable:
    """None if the ways are not to be remembered. What they book depends on the time."""
    values = key_of(*bindings.values(), goal if plan.event == "+!" else 0)
    return None if values is None or plan.declared("books", 3) else (plan, *bindings, values)


def declared_deeds(plan: Plan, goal: Term, bindings: Bindings, scope: Scope) -> list[Deed]:
    """What beginning a plan does: its goal as the context has bound it, its use, and its declared effects."""
    deeds = [Deed("goal", goal)] if plan.event == "+!" else []
    if plan.name is not None:
        deeds.append(Deed("plan", scope.value(plan.name, bindings)))
    for (written,) in plan.declared("effect", 1):
        if is_literal(effect := scope.value(written, bindings)):
            deeds.append(Deed("effect", effect))
    return deeds


def applicable(plan: Plan, goal: Term, scope: Scope) -> Solutions:
    """For each solution of a plan's context: the goal as it binds it, and the plan's variables."""
    name, args, annots = parts(goal)
    given = args if plan.is_positional else (literal(name, args, sourced(annots)),)
    try:
        found = plan.applies.solutions(scope, given and copied(given), MAX_WAYS)
    except Incalculable:
        return []
    solutions = []
    for bindings in found:
        values = tuple(map(bindings.pop, plan.applies.given))
        solutions.append((Struct(name, values, sourced(annots)) if plan.is_positional else values[0], bindings))
    return solutions


class Lookahead:
    """Finds the ways to a goal, from the beliefs in a view."""

    def __init__(self, state: State, judge: Judge, view: View) -> None:
        self.state = state
        self.library, self.ledger, self.judge = state.library, state.ledger, judge
        self.view = view.view()
        self.view.predicting = True
        self._steps = 0
        self._trail: list[str] = []
        self._nesting = 0

    def ways(self, goal: Term, event: str = "+!", scope: Scope | None = None) -> Iterator[Way]:
        """The ways, in the order of the program, lawful or not. Contexts are judged in `scope` if given."""
        for plan in self.library.relevant(event, predicate(goal)):
            try:
                solutions = applicable(plan, goal, scope or self.view)
            except Unforeseeable:
                continue
            if solutions:
                yield from self.ways_by(plan, solutions)

    def ways_by(self, plan: Plan, solutions: Solutions) -> Iterator[Way]:
        """The ways that some solutions of a plan's context lead to."""
        memo = None if self.view.assumed else self.judge.memo()
        for goal, bindings in solutions:
            work = partial(self._ways_by, plan, goal, bindings)
            if memo and (key := _key(plan, goal, bindings)):
                yield from memo.recall(key, self.state, self.view, work, _are_lasting)
            else:
                yield from work(self.view)

    def against(self, way: Way) -> Objection | None:
        """What newly stands against a way once its start is chosen, which was unknown when it was found."""
        if way.unplaced is None or not self.judge.judged() or not is_unknown(*way.deeds):
            return None
        plan, self._steps = self.library.by_hash[way.plan], 0
        bindings = {var: way.bindings[var.name] for var in plan.variables if var.name in way.bindings}
        best, *_ = _best(
            self._enter(plan, self.view.value(plan.head, bindings), Course(self.view, bindings), way.own_cost)
        )
        known = {objection.name for objection in way.objections}
        return next((objection for objection in best.objections if objection.name not in known), None)

    def _ways_by(self, plan: Plan, goal: Term, bindings: dict[Var, Term], view: View) -> list[Way]:
        outer, self.view, self._steps = self.view, view, 0
        try:
            own = self._amounts(plan, "cost", bindings)
            if (booked := bookings(plan, bindings, view, self.state)) is None:
                return []
            if booked[1] is not None:
                bindings |= dict.fromkeys(variables(chosen_start(plan) or 0), UNKNOWN)
            courses = _best(self._enter(plan, goal, Course(view, bindings), own))
            return [self._way(plan, bindings, course, own, *booked) for course in courses]
        finally:
            self.view = outer

    def _way(
        self,
        plan: Plan,
        bindings: Bindings,
        course: Course,
        own: Amounts,
        slots: tuple[Slot, ...],
        window: Window | None,
    ) -> Way:
        name = Struct("plan", (plan.place.line,)) if plan.name is None else self.view.value(plan.name, bindings)
        return changed(
            _BLANK,
            plan=plan.hash,
            name=name,
            bindings={var.name: bindings[var] for var in plan.variables if var in bindings},
            cost=course.cost,
            own_cost=own,
            yields=self._amounts(plan, "yields", bindings),
            penalty=self._amounts(plan, "penalty", bindings),
            quality=self._figure(plan, "quality", bindings, _share, _WHOLE),
            chance=self._figure(plan, "chance", bindings, _share, _WHOLE),
            takes=self._figure(plan, "takes", bindings, duration, 0.0),
            deeds=course.deeds,
            effects=tuple(dict.fromkeys(course.effects)),
            objections=course.objections,
            stuck=course.stuck,
            bonus=course.bonus - course.price,
            price=course.price,
            preference=course.preference,
            slots=slots,
            window=window,
        )

    def _figure(self, plan: Plan, word: str, bindings: Bindings, read: Callable[[Term], T], default: T) -> T:
        try:
            return read(self.view.value(found[0][0], bindings)) if (found := plan.declared(word, 1)) else default
        except Failure as error:
            raise Failure(error.kind, f"`{word}` of the plan at {plan.place}: {error}") from None

    def _amounts(self, plan: Plan, word: str, bindings: Bindings) -> Amounts:
        found: dict[str, Exact] = {}
        for resource, figure in plan.declared(word, 2):
            name = self.ledger.stock(resource if type(resource) is Atom else self.view.value(resource, bindings)).name
            value = self.view.value(figure, bindings)
            is_plain = type(value) is int and value >= 0
            more = cast(int, value) if is_plain else amount(value, f"the {word} of the plan at {plan.place}")
            if more:
                found[name] = found.get(name, 0) + more
        return found

    def _enter(self, plan: Plan, goal: Term, course: Course, own: Amounts | None = None) -> list[Course]:
        """Follow a plan whose variables the course holds. The cost that comes out is the plan's alone."""
        try:
            own = self._amounts(plan, "cost", course.bindings) if own is None else own
            deeds = declared_deeds(plan, goal, course.bindings, self.view)
        except Failure:
            if not self._trail:
                raise
            own, deeds = {}, []
        course = self._doing(changed(course, cost={}) if course.cost else course, *deeds)
        self._trail.append(plan.key)
        try:
            ends = self._follow(plan.body, [course])
        finally:
            self._trail.pop()
        for deed in deeds:
            if deed.kind == "effect":
                ends = [end.adding(deed.term, predicted=True) for end in ends]
        return [changed(end, cost=total(end.cost, own) if end.cost else own) for end in ends]

    def _doing(self, course: Course, *deeds: Deed) -> Course:
        done = course.deeds + tuple([bare(deed.term) for deed in deeds if deed.kind != "plan"])
        for at, deed in enumerate(deeds):
            objections, weight = self.judge.expects(deed, course.view, [*course.called, *terms_of(deeds[:at])])
            if objections or weight:
                expected = [objection for objection in objections if objection.lasting or not course.waited]
                chooses = deed.kind == "plan" and weight > 0
                is_new, broken = as_breach(deed, course.broken)
                course = changed(
                    course,
                    price=course.price + is_new * sum(objection.price or 0 for objection in expected),
                    broken=broken,
                    objections=tuple(dict.fromkeys((*course.objections, *expected))),
                    bonus=course.bonus + (0 if chooses else weight),
                    preference=course.preference + (weight if chooses else 0),
                )
        return changed(course, deeds=done)

    def _follow(self, body: Body, courses: list[Course]) -> list[Course]:
        self._nesting += 1
        for step in body:
            self._steps += len(courses)
            if self._steps > MAX_STEPS or self._nesting > _MAX_NESTING:
                unseen = [other.term for other in steps_of(body)]
                courses = [changed(course.forgetting(*unseen), open=True, cut=True) for course in courses]
                break
            courses = _best([end for course in courses for end in self._step(step, course)])
        self._nesting -= 1
        return courses

    def _step(self, step: Step, course: Course) -> list[Course]:
        if course.stuck is not None:
            return [course]
        if isinstance(step, Simple):
            return self._simple(step, course)
        if isinstance(step, Fork):
            races = [self._follow(branch, [course]) for branch in step.branches] if step.kind == "|||" else []
            first = min(races, key=lambda found: len(found[0].objections), default=None)
            return first or self._follow(sum(step.branches, ()), [course])
        turns = MAX_STEPS if isinstance(step, Loop) and step.kind == "for" else 1
        found = None if course.waited else course.solutions(step.term, turns)
        if found is None:
            return [changed(course.forgetting(*(inner.term for inner in steps_of((step,)))), open=True)]
        if isinstance(step, If):
            return self._follow(step.body, found) if found else self._follow(step.otherwise, [course])
        courses = [course]
        for turn in found:
            ends = self._follow(step.body, [changed(other, bindings=turn.bindings) for other in courses])
            courses = [changed(end, bindings=course.bindings) for end in ends]
        if step.kind == "while" and found and not courses[0].cut:
            return self._follow((step,), courses)
        return courses

    def _simple(self, step: Simple, course: Course) -> list[Course]:
        if step.kind in ("?", "test"):
            found = None if course.waited and step.kind == "?" else course.solutions(step.term, 1)
            return found or [course.forgetting(step.term)]
        term = course.value(step.term)
        if term is None:
            return [changed(course, open=True)]
        if step.kind == "!":
            return self._goal(step.term, term, course)
        if step.kind == "!!":
            return [changed(self._doing(course, *[Deed("goal", term)] * is_ground(term)), open=True)]
        if step.kind == "do":
            return [self._action(step.term, term, course)]
        if step.kind not in ADDS or step.kind == "-+":
            course = self._retracting(step, term, course)
        if step.kind not in ADDS:
            return [course]
        course = self._doing(course, Deed("belief", term)).adding(term)
        reactions = [] if step.kind == "++" or is_unknown(term) else self._through("+", term, course)
        return [end for end, _ in reactions if end.objections == course.objections] or [course]

    def _retracting(self, step: Simple, term: Term, course: Course) -> Course:
        name, args, _ = parts(term)
        pattern = literal(name, tuple([Var() for _ in args])) if step.kind == "-+" else step.term
        found = course.solutions(pattern, 1)
        if not found:
            return course if step.kind == "-+" else course.forgetting(step.term)
        belief = found[0].value(pattern)
        course = course if step.kind == "-+" else found[0]
        return course if belief is None else course.removing(belief)

    def _action(self, written: Term, call: Term, course: Course) -> Course:
        name, args, _ = parts(call)
        if not is_internal(name):
            deeds = self.judge.action_deeds(call)
            called = (*course.called, deeds[0].term)
            course = changed(self._doing(course, *deeds).forgetting(written), open=True, called=called)
            for effect in deeds[1:]:
                course = course.adding(effect.term, predicted=True)
            return course
        course = self._doing(course, *self.judge.action_deeds(call))
        if name == ".wait":
            view = course.view
            for awaited in operands(args[0], "&") if len(args) == 1 else ():
                if is_literal(awaited) and is_ground(awaited) and not is_unknown(awaited):
                    view = supposing(view, awaited)
            return changed(course.forgetting(written), view=view, open=True, waited=True)
        found = course.solutions(written, 1) if name in BUILTINS and BUILTINS[name].kind == "query" else None
        return found[0] if found else changed(course.forgetting(written), open=course.open or name in _OPENING)

    def _goal(self, written: Term, goal: Term, course: Course) -> list[Course]:
        plans = self.library.relevant("+!", predicate(goal))
        unseen = changed(course.forgetting(written), open=True)
        if len(self._trail) > MAX_DEPTH or not all(_ignores_unknown(plan, goal) for plan in plans):
            return [changed(self._doing(unseen, *[Deed("goal", goal)] * is_ground(goal)), cut=True)]
        try:
            ends = self._through("+!", goal, course)
        except Failure:
            return [unseen]
        if not ends:
            may_apply = course.open or has_plan(self.library, goal, "-!")
            failed = unseen if may_apply else changed(course, stuck=bare(goal))
            return [self._doing(failed, *[Deed("goal", goal)] * is_ground(goal))]
        return [end if is_ground(goal) else _returning(written, result, end) for end, result in ends]

    def _through(self, event: str, goal: Term, course: Course) -> list[tuple[Course, Term]]:
        """The course after each plan for an event, with the goal as that plan leaves it."""
        ends: list[tuple[Course, Term]] = []
        for plan in self.library.relevant(event, predicate(goal)):
            for bound_goal, bindings in applicable(plan, goal, course.view):
                self._steps += 1
                for end in self._enter(plan, bound_goal, changed(course, bindings=bindings, cut=False)):
                    endless = end.cut and plan.key in self._trail
                    cost = course.cost if endless else self._in_turn(course.cost, end.cost)
                    result = substitute(plan.head, end.bindings)
                    ends.append((changed(end, bindings=course.bindings, cost=cost, cut=end.cut or course.cut), result))
                    faultless = end.objections == course.objections and end.stuck is None and not end.cost
                    if faultless and not self.judge.has_preferences():
                        return ends
        return ends

    def _in_turn(self, first: Amounts, second: Amounts) -> Amounts:
        """The cost of one thing after another. What is reusable serves both."""
        both = total(first, second)
        reused = {name for name in both if self.ledger.stock(name).reusable}
        return both | {name: max(first.get(name, 0), second.get(name, 0)) for name in both if name in reused}


def _ignores_unknown(plan: Plan, goal: Term) -> bool:
    """Whether the choice of a plan does not turn on the goal's unknown arguments."""
    if not is_unknown(goal):
        return True
    if is_variable(plan.head):
        return False
    asked = variables(plan.context)
    pairs = zip(parts(plan.head)[1], parts(goal)[1], strict=True)
    return all(type(formal) is Var and formal not in asked for formal, actual in pairs if is_unknown(actual))


def _returning(written: Term, result: Term, course: Course) -> Course:
    """The caller's course, with the values that a sub-goal gave back."""
    value = Var("Result")
    try:
        found = course.view.solutions(Struct("=", (bare(written), value)), {**course.bindings, value: result}, 1)
    except Failure:
        found = []
    return changed(course, bindings=found[0]) if found else course.forgetting(written)


def _best(courses: list[Course]) -> list[Course]:
    """The best course for each set of norms and advice that it goes against, the fewest first."""
    if len(courses) == 1:
        return courses
    best: dict[frozenset[tuple[str, int | None]], Course] = {}
    for course in sorted(courses, key=lambda course: (len(course.objections), course.merit())):
        against = frozenset((objection.name, objection.instance) for objection in course.objections)
        if not any(fewer <= against and (other.stuck is None or course.stuck) for fewer, other in best.items()):
            best[against] = course
    return list(best.values())[:_MAX_COURSES]
