"""Builds the statements of delegation, and checks each on its own."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from lark import Token

from conation.language.builder import Parsed
from conation.language.quantities import amount, duration, exact, unit_of
from conation.language.recurrence import PERIODS, Recurrence, opening_hours
from conation.language.statements import PLACEHOLDER, Clause, StatementBuilder, condition_of, placed
from conation.language.syntax import Advice, Autonomy, Initiative, Keep, Node, Resource, Saying, Strategy, Task
from conation.logic.arithmetic import signature
from conation.logic.decimals import Exact
from conation.logic.errors import Failure, suggestion
from conation.logic.spelling import text
from conation.logic.terms import NIL, TRUE, Struct, Term, is_a, is_ground, items, listed, parts, variables

TIMING = ("every", "on", "at", "missed")
"""The clauses that only a schedule has."""
TASK_CLAUSES = (
    *("priority", "value", "from", "by", "within", "fading", "commitment", "when", "until", "repeat", "needs"),
    *TIMING,
)
_LONGEST_KEEP = 36_600 * 86_400
_AUTONOMY = ("supervised", "consult", "learning", "full")
_MEASURES = ("rank", "value", "risk", "progress_lost", "changes")


def check_clauses(clauses: Mapping[str, Term]) -> None:
    """Raise a Failure if the clauses of a task do not go together."""
    for word in clauses:
        if word not in TASK_CLAUSES:
            raise Failure("wrong_arguments", f"a task has no clause `{word}`{suggestion(word, TASK_CLAUSES)}")
        if word in TIMING and "every" not in clauses:
            raise Failure("wrong_arguments", f"`{word}` goes with `every`; for a task at one time, use `from`")
    if "fading" in clauses and not {"by", "within"} & clauses.keys():
        raise Failure("wrong_arguments", "a `fading` task needs a deadline, given with `by` or `within`")
    if (missed := clauses.get("missed", "once")) not in ("once", "skip", "all"):
        raise Failure("wrong_arguments", f"`missed` takes `once`, `skip` or `all`, not `{text(missed)}`")
    if "every" in clauses:
        Recurrence.of(clauses)


class DelegationBuilder(StatementBuilder):
    """The whole language."""

    def list_clause(self, children: list[Any]) -> Clause:
        keyword, *pieces = children
        return Clause(keyword, listed(piece.term for piece in pieces) if pieces[1:] else pieces[0].term)

    def word_clause(self, children: list[Token]) -> Clause:
        return Clause(children[0], str(children[1]))

    def hours_clause(self, children: list[Any]) -> Clause:
        keyword, _, *words = children
        return Clause(keyword, listed(str(word) if isinstance(word, Token) else word.term for word in words))

    def resource(self, children: list[Any]) -> Node:
        keyword, name, written, *clauses, _ = children
        found, place = (
            self._clauses(clauses, ("reusable", "calendar", "every", "carry"), "a resource"),
            self.place(keyword),
        )
        if "calendar" in found:
            if written is not None or len(found) > 1:
                raise self.error(
                    name, f"a calendar has no amount, and only its hours; write `resource {name} calendar.`"
                )
            with placed(self.place(clauses[0].keyword)):
                hours = () if found["calendar"] is TRUE else opening_hours(items(found["calendar"]))
            return Resource(place, str(name), 0, reusable=False, is_calendar=True, hours=hours)
        if written is None:
            raise self.error(name, f"say how much there is, as in `resource {name} = 100.`")
        with placed(self.place(written)):
            stock = amount(written.term, "an amount")
        period = unit_of(every := found.get("every", NIL))
        is_budget = period in PERIODS and parts(every)[1] == (1,)
        self._only_if(is_budget, clauses, "every", "a budget is for `every` day, week, month or year")
        self._only_if(
            not period, clauses, "reusable", "what is `reusable` comes back by itself, so it needs no `every`"
        )
        self._only_if(is_budget, clauses, "carry", "`carry` goes with a budget, as in `= 100 every month carry`")
        return Resource(place, str(name), stock, "reusable" in found, False, period, "carry" in found)

    def task(self, children: list[Any]) -> Node:
        keyword, goal, *clauses, dot = children
        found = self._clauses(clauses, TASK_CLAUSES, "a task")
        blamed = [clause.keyword for clause in clauses if clause.keyword in ("fading", *TIMING)]
        with placed(self.place(blamed[0] if blamed else keyword)):
            check_clauses(found)
        self.close(keyword, dot)
        return Task(self.place(keyword), self.named(goal, "a task"), found)

    def initiative(self, children: list[Any]) -> Node:
        keyword, goal, dot = children
        self.close(keyword, dot)
        return Initiative(self.place(keyword), self.named(goal, "an initiative"))

    def advice(self, children: list[Any]) -> Node:
        keyword, name, force, move, pattern, *clauses, dot = children
        found = self._clauses(clauses, ("with", "within", "same", "when", "unless", "weight", "because"), "advice")
        same = text(found.get("same", "day")).removesuffix("s")
        self._only_if(same in PERIODS, clauses, "same", "`same` takes day, week, month or year")
        self._only_if("within" not in found, clauses, "same", "give `within` or `same`, not both")
        self._only_if(is_ground(found.get("within", 0)), clauses, "within", "this duration cannot have a variable")
        for word in ("within", "same"):
            self._only_if("with" in found and move == "adopt", clauses, word, f"`{word}` goes with `adopt` and `with`")
        span = same if "same" in found else found.get("within")
        self._only_if(force in ("avoid", "prefer"), clauses, "weight", f"`{force}` cannot have a weight")
        self._only_if(move not in ("use", "do"), clauses, "with", "`with` goes with `adopt`, `drop` or `change`")
        stops_deeds = force in ("never", "confirm") and move in ("use", "do")
        self._only_if(stops_deeds, clauses, "because", "`because` goes with `never` or `confirm`, and `do` or `use`")
        weight, when, because = amount(found.get("weight", 1), "a weight"), condition_of(found), self._because(clauses)
        place, written, other = self.place(keyword), self.close(keyword, dot), found.get("with")
        return Advice(
            place, str(name), str(force), str(move), pattern.term, other, when, weight, because, written, span
        )

    def strategy(self, children: list[Any]) -> Node:
        keyword, name, pareto, *rest, dot = children
        clauses = [child for child in rest if isinstance(child, Clause)]
        entries = tuple([self._entry(child) for child in rest if isinstance(child, Parsed)])
        when = self._clauses(clauses, ("when",), "a strategy").get("when", TRUE)
        if pareto and (len(entries) < 2 or any("rank" in entry for entry in entries)):
            raise self.error(pareto, "`pareto` takes two sums or more, such as `value, -cost(funds)`, and no `rank`")
        return Strategy(self.place(keyword), str(name), entries, when, bool(pareto), self.close(keyword, dot))

    def _entry(self, piece: Parsed) -> dict[Term, Exact]:
        """The weight of each measure in a linear expression."""
        weights: dict[Term, Exact] = {}
        todo: list[tuple[Term, Exact]] = [(piece.term, 1)]
        while todo:
            term, factor = todo.pop()
            args = term.args if isinstance(term, Struct) else ()
            match signature(term), args:
                case (("+" | "-") as sign, _), (*first, last):
                    todo += [*((arg, factor) for arg in first), (last, -factor if sign == "-" else factor)]
                case ("*", 2), (int() | float() as number, other) | (other, int() | float() as number):
                    todo.append((other, factor * exact(number, "a factor")))
                case ("/", 2), (other, int() | float() as number) if exact(number, "a divisor"):
                    todo.append((other, Fraction(factor, exact(number, "a divisor"))))
                case _ if term in _MEASURES or is_a(term, "cost", 1):
                    weights[term] = weights.get(term, 0) + factor
                case _:
                    known = "a sum of multiples of value, cost(R), risk, progress_lost and changes"
                    hint = suggestion(str(term), _MEASURES) or f"; an entry is `rank`, or {known}"
                    raise self.error(piece, f"a strategy cannot weigh {term}{hint}")
        if "rank" in weights and piece.term != "rank":
            raise self.error(piece, "`rank` must be an entry of its own")
        return weights

    def autonomy(self, children: list[Token]) -> Node:
        level = children[1]
        if level not in _AUTONOMY:
            hint = suggestion(level, _AUTONOMY) or "; choose supervised, consult, learning or full"
            raise self.error(level, f"`{level}` is not a level of autonomy{hint}")
        return Autonomy(self.place(children[0]), str(level), self.close(children[0], children[2]))

    def keep(self, children: list[Any]) -> Node:
        first, what, _, count, *unit, dot = children
        if what not in ("calls", "history"):
            raise self.error(what, f"expected `calls` or `history`, not `{what}`")
        if not unit and count != "ever":
            raise self.error(count, f"expected a time such as `30 days`, or `ever`, not `{count}`")
        span = Struct(str(unit[0]), (count.term,)) if unit else None
        with placed(self.place(count)):
            if span is not None and not 0 < duration(span) <= _LONGEST_KEEP:
                raise self.error(count, "this must be more than 0, and at most 100 years; or write `ever`")
        return Keep(self.place(first), str(what), span, self.close(first, dot))

    def say(self, children: list[Any]) -> Node:
        keyword, subject, written, dot = children
        self.close(keyword, dot)
        pattern, words = self.named(subject, "what `say` is about"), " ".join(str(written.term).split())
        names = [var.name for var in variables(pattern) if var.name != "_"]
        for name in PLACEHOLDER.findall(words):
            if name not in names:
                raise self.error(written, f"{pattern} has no variable `{name}`{suggestion(name, names)}")
        if not words:
            raise self.error(written, "`say` needs some words")
        return Saying(self.place(keyword), pattern, words)
