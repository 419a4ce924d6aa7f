"""The search for a proof of a rule's condition, which errs towards refusing.

A search either *bans*, so that more is refused if it succeeds, or allows. `not` starts one of the other kind.

- One that bans matches names loosely, and ends in doubt as soon as anything cannot be judged.
- One that allows matches exactly. A branch that cannot be judged proves nothing, and is a doubt only if no other holds.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from conation.actions.deeds import MISSED
from conation.judging.bench import Bench, Frame, Goals, Step, nested
from conation.judging.budget import Runaway
from conation.judging.tabling import Answers, Fixpoint
from conation.language.survey import QUESTIONS
from conation.language.syntax import name_of
from conation.language.traps import whereabouts
from conation.logic.arithmetic import evaluate, signature
from conation.logic.beliefs import Table
from conation.logic.builtins import BUILTINS, is_internal
from conation.logic.decimals import ORDERINGS, is_ordered
from conation.logic.errors import Failure, Incalculable
from conation.logic.names import folded
from conation.logic.scope import View
from conation.logic.spelling import RELATIONS, sentence
from conation.logic.terms import (
    ABSENT,
    FALSE,
    FLAT,
    TRUE,
    Struct,
    Term,
    Terms,
    Var,
    copied,
    instantiate,
    is_ground,
    is_list,
    is_plain,
    is_variable,
    items,
    literal,
    parts,
    predicate,
    resolve,
    substitute,
    subterms,
    variables,
)
from conation.logic.unification import Trail, includes, loose_trail, overlap, undo, unify, unify_all

_UNSHOWN = frozenset({"|", "=", "true", ".total", ".now", ".findall", ".setof", ".count"})
_MOST_SHOWN = 4
_PARTS_PER_STEP = 40
_END: Any = object()


class Search:
    __slots__ = ("_doubt", "_fixpoint", "_furthest", "_stack", "bans", "bench", "is_counting", "misses", "trail")

    def __init__(self, bench: Bench, bans: bool, is_counting: bool = False, fixpoint: Fixpoint | None = None) -> None:
        self.bench, self.bans, self._fixpoint = bench, bans, fixpoint
        self.is_counting = is_counting
        """Whether its solutions are collected, so that each proof counts."""
        self.trail: Trail = loose_trail(bench.reading.compared) if bans else []
        self.misses: Terms = ()
        """If it allows, the parts at which it failed when it had got furthest."""
        self._stack: list[Step] = []
        self._furthest, self._doubt = 0, ""

    def holds(self, condition: Term, frame: Frame) -> bool:
        """Whether there is a solution. It stays bound, for `proved`."""
        for _ in self.solutions((condition, frame, None)):
            return True
        if self._doubt:
            raise Failure("doubt", self._doubt)
        return False

    def solutions(self, goals: Goals) -> Iterator[None]:
        """Yield once for each solution, while it is bound."""
        stack, bench = self._stack, self.bench
        while True:
            if goals is None:
                yield None
            else:
                term, frame, rest = goals
                if type(term) is Struct and term.name == "&" and len(term.args) == 2:
                    goals = term.args[0], frame, (term.args[1], frame, rest)
                    continue
                stack.append(step := Step(term, frame, len(self.trail)))
                step.options = self._options(step, rest)
            while stack:
                step = stack[-1]
                bench.budget.spend()
                try:
                    goals = next(step.options, _END)
                except Failure as error:
                    if self.bans or isinstance(error, Runaway):
                        raise
                    goals, self._doubt = _END, self._doubt or str(error)
                if goals is not _END:
                    step.has_held = True
                    break
                undo(self.trail, step.mark)
                if not (step.has_held or self.bans or self.is_counting or self._fixpoint):
                    self._miss(step)
                stack.pop()
            else:
                return

    def proved(self) -> Terms:
        """Return the last parts of the present solution, with their values."""
        self._note_values()
        steps = [step for step in self._stack if step.shown is not None or name_of(step.term) not in _UNSHOWN]
        found = [one for step in steps[-_MOST_SHOWN:] for one in self._shown(step)]
        return tuple(found[-_MOST_SHOWN:])

    def _shown(self, step: Step) -> Terms:
        return (step.with_values(),) if step.shown is None else step.shown

    def _miss(self, step: Step) -> None:
        if (depth := len(self._stack)) > self._furthest:
            self._furthest, self.misses = depth, ()
            self._note_values()
        if depth == self._furthest and len(self.misses) < _MOST_SHOWN:
            self.misses += step.shown or (Struct(MISSED, (step.with_values(),)),)

    def _note_values(self) -> None:
        for var, cell in self.bench.worded.items():
            if is_ground(value := resolve(cell)):
                self.bench.values[var.name] = value

    def _value(self, term: Term, frame: Frame) -> Term:
        if type(term) is Var and type(cell := frame.cells.get(term)) is Var and type(cell.ref) in FLAT:
            return cell.ref  # type: ignore[return-value]
        return term if type(term) in (int, float, str) else evaluate(self.bench, instantiate(term, frame.cells))

    def _options(self, step: Step, rest: Goals) -> Iterator[Goals]:
        """Yield, for each way to take a step, the goals that are left."""
        term, frame, bench = step.term, step.frame, self.bench
        if is_variable(term):
            yield from self._variable(step, rest)
            return
        name, args, annots = parts(term)
        if name in bench.reading.required and self.bans and not self.is_counting:
            self._require(step)
        if not self.is_counting:
            bench.point = hash((frame.site, id(term)))
        if name in RELATIONS and len(args) == 2:
            a, b = step.sides = self._value(args[0], frame), self._value(args[1], frame)
            if self._unify(args, a, b, step.mark) if name == "=" else self._relate(name, a, b):
                yield rest
        elif (shape := signature(term)) == ("|", 2):
            yield from ((branch, frame, rest) for branch in args)
        elif shape == ("not", 1):
            is_proved, step.shown = self._apart(args[0], frame, not self.bans)
            if not is_proved:
                yield rest
        elif shape == (".every", 3):
            yield from self._every(step, rest)
        elif is_internal(name):
            yield from self._call(name, args, frame, rest)
        elif term == TRUE:
            yield rest
        elif term != FALSE:
            if Struct in map(type, args):
                args, rest = self._postponed(term, frame, rest)
            values = [tuple([self._value(one, frame) for one in some]) for some in (args, annots)]
            yield from self._belief(literal(name, *values), frame, rest)

    def _postponed(self, goal: Term, frame: Frame, rest: Goals) -> tuple[Terms, Goals]:
        """A pattern for an object that rules look up is matched after them, so that they see the whole object."""
        args, table = list(parts(goal)[1]), self.bench.tables.get(predicate(goal))
        for at, arg in enumerate(args if table and table.rules else ()):
            if table and _is_object(arg) and all(at in rule.looked_up for rule in table.rules):
                args[at] = Var("Object")
                rest = Struct("=", (arg, args[at])), frame, rest
        return tuple(args), rest

    def _variable(self, step: Step, rest: Goals) -> Iterator[Goals]:
        """A variable stands for the condition that it holds."""
        if is_variable(term := resolve(instantiate(step.term, step.frame.cells))):
            raise Failure("not_a_literal", f"{term} has no value")
        if signature(term) == ("object", 0):
            raise Failure("not_a_literal", "an object is not a condition; match it, as in `X = object[key(Value)]`")
        step.shown = ()
        yield term, Frame.of(term, step.frame.callers), rest

    def _apart(self, condition: Term, frame: Frame, bans: bool, is_counting: bool = False) -> tuple[bool, Terms]:
        """Whether a condition holds, and what explains that. It binds nothing."""
        search = Search(self.bench, bans, is_counting or self.is_counting)
        try:
            is_proved = nested(self.bench, search.holds, condition, frame)
            return is_proved, search.proved() if is_proved else search.misses
        finally:
            undo(search.trail)

    def _require(self, step: Step) -> None:
        """An ordering cannot be judged without the belief that it rests on."""
        supplier, frame = step.term, step.frame
        if predicate(supplier) in frame.callers or self._apart(supplier, frame, True, True)[0]:
            return
        given = self.bench.reading.required[name_of(supplier)].get(whereabouts(frame.rule, supplier))
        if given is not None:  # An instance of a norm has values for the others too, but any would do.
            afresh = frame._replace(cells={var: cell for var, cell in frame.cells.items() if var.name in given})
            if not self._apart(supplier, afresh, True, True)[0]:
                raise Failure("doubt", f"{sentence(Step(supplier, afresh, 0).with_values())} finds nothing")

    def _every(self, step: Step, rest: Goals) -> Iterator[Goals]:
        member, members, condition = parts(step.term)[1]
        for one in items(self._value(members, step.frame)):
            if not unify(pattern := instantiate(member, step.frame.cells), one, self.trail):
                undo(self.trail, step.mark)
                step.shown = (Struct(MISSED, copied((Struct("=", (pattern, one)),))),)
                return
            is_proved, step.shown = self._apart(condition, step.frame, self.bans)
            undo(self.trail, step.mark)
            if not is_proved:
                return
        step.shown = step.shown or ()
        yield rest

    def _unify(self, written: Terms, a: Term, b: Term, mark: int) -> bool:
        """The side with fewer keys must come first. That is one that is written as an object, or to a ban, either."""
        if _is_object(written[1]) and not _is_object(written[0]):
            a, b = b, a
        if unify(a, b, self.trail):
            return True
        undo(self.trail, mark)
        return self.bans and signature(a) == signature(b) == ("object", 0) and unify(b, a, self.trail)

    def _relate(self, relation: str, a: Term, b: Term) -> bool:
        if isinstance(a, (int, float)) and isinstance(b, (int, float)) and relation in ORDERINGS:
            return is_ordered(relation, a, b)
        if relation in ORDERINGS:
            raise Incalculable(f"{Struct(relation, (a, b))} does not compare two numbers")
        if relation == "=..":
            return self.bench.relate(relation, a, b, self.trail)
        if unbound := variables(a, b):
            raise Failure("doubt", f"{unbound[0]} has no value in {sentence(Struct(relation, (a, b)))}")
        a, b = (ABSENT.name if side == ABSENT else side for side in (a, b))
        is_loose = self.bans == (relation == "==")
        return (a == b or (is_loose and overlap(a, b, loosely=True))) == (relation == "==")

    def _call(self, name: str, written: Terms, frame: Frame, rest: Goals) -> Iterator[Goals]:
        bench, is_quoted = self.bench, name in BUILTINS and BUILTINS[name].conditions
        args = tuple([instantiate(arg, frame.cells) if is_quoted else self._value(arg, frame) for arg in written])
        read = [arg for arg in args if isinstance(arg, str) or is_list(arg)]
        bench.budget.spend(sum(map(bench.budget.weigh, read)) / _PARTS_PER_STEP)
        bench.bans, bench.written = self.bans, written
        asked = written if bench.reading.tests_paths else args  # Equal paths may have led to different places.
        asks_whether = name in QUESTIONS and not self.is_counting and all(var.name == "_" for var in variables(*asked))
        for _ in islice(bench.call(name, args, self.trail), 1 if asks_whether else None):
            for arg in args:
                if type(arg) is Var:
                    bench.budget.weigh(arg)
            yield rest

    def _belief(self, goal: Term, frame: Frame, rest: Goals) -> Iterator[Goals]:
        """A predicate that calls itself is tabled. Where proofs are counted, that is only if they may go round."""
        bench, key = self.bench, predicate(goal)
        if self.bans and key in bench.reading.unknown and key not in bench.tables:
            for trap in bench.reading.traps:
                if trap.unknown == key:
                    raise Failure("doubt", trap.message)
        if key not in frame.callers:
            return self._clauses(goal, frame.callers, rest)
        bench.recursing = key
        table = self._table(goal)
        if self.is_counting and not table.is_cyclic:
            return self._clauses(goal, frame.callers, rest)
        self._doubt = self._doubt or table.doubt
        return self._unifying(goal, table.found, rest)

    def _table(self, goal: Term) -> Answers:
        if self._fixpoint is not None:
            return self._fixpoint.answers(goal)
        bench = self.bench
        fixpoint = Fixpoint(bench.complete.setdefault(self.bans, {}), bench.budget)
        table = fixpoint.answers(goal)
        nested(bench, fixpoint.finish, lambda table: Search(bench, self.bans, False, fixpoint).prove(table))
        return table

    def prove(self, table: Answers) -> Iterator[Term]:
        """Yield a tabled goal as each of its facts and rules binds it."""
        goal = substitute(table.goal, {})
        for goals in self._clauses(goal, frozenset(), None):
            for _ in self.solutions(goals):
                yield copied((goal,))[0]
        table.doubt = self._doubt

    def _unifying(self, goal: Term, answers: Iterable[Term], rest: Goals) -> Iterator[Goals]:
        mark = len(self.trail)
        for answer in answers:
            if unify(goal, substitute(answer, {}), self.trail):
                yield rest
            undo(self.trail, mark)

    def _clauses(self, goal: Term, callers: frozenset[str], rest: Goals) -> Iterator[Goals]:
        bench, trail, key = self.bench, self.trail, predicate(goal)
        _, args, annots = parts(goal)
        table, rows = candidates(bench, key, args, self.bans)
        if table is None:
            return
        bench.budget.allow(key, len(bench.tables[key].rows) if key in bench.tables else 0, self._fixpoint is not None)
        mark, site = len(trail), 0 if key in callers else bench.point
        for row in rows:
            if not unify_all(args, row, trail):
                bench.budget.spend(0.5)
            elif annots:
                yield from (rest for _ in includes(table.annots(row) or (), annots, trail))
            else:
                yield rest
            undo(trail, mark)
        for rule in table.rules:
            (head, have, body), frame = rule.clause, Frame({}, rule, callers | {key}, site)
            if unify_all(tuple([instantiate(arg, frame.cells) for arg in head]), args, trail):
                for _ in includes(tuple([instantiate(one, frame.cells) for one in have if annots]), annots, trail):
                    yield body, frame, rest
            undo(trail, mark)


def candidates(view: View, key: str, args: Terms, bans: bool) -> tuple[Table | None, Iterable[Terms]]:
    """Return a predicate's table, and those of its facts that may unify with some arguments."""
    if bans:
        positions = tuple([~at for at, arg in enumerate(args) if type(arg) in FLAT])
        values = tuple([folded(args[~at]) for at in positions])
        view.note(key, positions, ())
    else:
        positions = tuple([at for at, arg in enumerate(args) if is_plain(arg)])
        values = tuple([args[at] for at in positions])
    if (table := view.table(key, positions, values)) is None:
        return None, ()
    rows = table.lookup(positions, values, len(args))
    structured = table.lookup(positions, (), len(args)) if bans and positions else ()
    return table, chain(rows, structured) if structured else rows


def _is_object(term: Term) -> bool:
    """Whether a term is or holds a dict, as rules see one."""
    return any(type(one) is Struct and one.name == "object" for one in subterms(term))
