"""Builds the statements that conation adds to AgentSpeak, and checks each on its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from fractions import Fraction
from typing import Any, NamedTuple

from lark import Token

from conation.language.builder import Parsed, PlanBuilder
from conation.language.quantities import amount, deadline, duration, exact
from conation.language.source import Place, ProgramError
from conation.language.syntax import (
    ANY_ACTION,
    ActionGroup,
    Advice,
    Attitude,
    Authority,
    Autonomy,
    CharacterLine,
    Initiative,
    Inputs,
    Modality,
    Motive,
    Node,
    Norm,
    Resource,
    Strategy,
    Task,
    Worse,
)
from conation.logic.arithmetic import CONNECTIVES, is_calculated, signature
from conation.logic.builtins import is_internal
from conation.logic.decimals import Exact
from conation.logic.errors import Failure, suggestion
from conation.logic.terms import (
    NIL,
    TRUE,
    Struct,
    Term,
    bare,
    complement,
    conjunction,
    is_a,
    is_ground,
    is_literal,
    is_variable,
    items,
    listed,
    operands,
    parts,
)

TASK_CLAUSES = ("priority", "value", "by", "fading", "commitment", "when", "until", "repeat")
_NORM_CLAUSES = (
    "when",
    "unless",
    "after",
    "until",
    "within",
    "by",
    "sanction",
    "reward",
    "breakable",
    "despite",
    "because",
)
PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
"""A variable in the words of `because`."""
_AUTONOMY = ("supervised", "consult", "learning", "full")
_MEASURES = ("rank", "value", "risk", "progress_lost", "changes")
_CHECKS: dict[str, Callable[[Term], object]] = {
    "priority": lambda term: exact(term, "a priority"),
    "value": lambda term: amount(term, "a value"),
    "commitment": lambda term: amount(term, "a commitment"),
    "weight": lambda term: amount(term, "a weight"),
    "within": lambda term: is_ground(term) and duration(term),
    "by": lambda term: is_ground(term) and deadline(term, UTC),
}


class Clause(NamedTuple):
    keyword: Token
    term: Term


@contextmanager
def placed(place: Place) -> Iterator[None]:
    """Report a Failure as a mistake at this place."""
    try:
        yield
    except Failure as failure:
        raise ProgramError(place, str(failure)) from None


def _condition(clauses: dict[str, Term]) -> Term:
    unless = Struct("not", (clauses["unless"],)) if "unless" in clauses else TRUE
    return conjunction(clauses.get("when", TRUE), unless)


class StatementBuilder(PlanBuilder):
    """The whole language."""

    def clause(self, children: list[Any]) -> Clause:
        keyword, *terms = children
        if keyword == "despite":
            return Clause(keyword, listed(term for term, _ in terms))
        return Clause(keyword, terms[0].term if terms else TRUE)

    def duration_clause(self, children: list[Any]) -> Clause:
        keyword, count, unit = children
        return Clause(keyword, Struct(str(unit), (count.term,)))

    def _clauses(self, clauses: list[Clause], allowed: tuple[str, ...], statement: str) -> dict[str, Term]:
        found: dict[str, Term] = {}
        for keyword, term in clauses:
            if keyword not in allowed:
                listing = ", ".join(f"`{word}`" for word in allowed)
                raise self.error(keyword, f"{statement} cannot have `{keyword}`; it can have {listing}")
            if keyword in found:
                raise self.error(keyword, f"`{keyword}` is given twice")
            if keyword in _CHECKS:
                with placed(self.place(keyword)):
                    _CHECKS[keyword](term)
            found[str(keyword)] = term
        return found

    def _only_if(self, allowed: bool, clauses: list[Clause], word: str, message: str) -> None:
        for keyword, _ in clauses:
            if keyword == word and not allowed:
                raise self.error(keyword, message)

    def character(self, children: list[Token]) -> Node:
        return CharacterLine(self.place(children[1]), " ".join(children[1].split()))

    def motive(self, children: list[Any]) -> Node:
        keyword, name, head, *clauses, dot = children
        found = self._clauses(clauses, ("if", "when", "priority"), f"`{keyword}`")
        literals = tuple([self._outcome(Parsed(term, head.start_pos)) for term in operands(head.term, "&")])
        if any(complement(literal) in literals for literal in literals):
            raise self.error(head, "this contradicts itself")
        condition = found.get("if", TRUE)
        for clause in clauses:
            if clause.keyword == "if":
                self._formula(Parsed(condition, clause.keyword.start_pos))
        priority = float(exact(found.get("priority", 0), "a priority"))
        text = " ".join(self.close(keyword, dot).split())[:-1]
        attitude, when = Attitude[keyword.upper()], found.get("when", TRUE)
        return Motive(self.place(keyword), attitude, name and str(name), literals, condition, when, priority, text)

    def _outcome(self, piece: Parsed) -> Term:
        term = piece.term
        if is_variable(term) or not is_literal(term) or signature(term) in CONNECTIVES or is_calculated(term):
            raise self.error(piece, f"{term} is not a literal; only literals joined by `&` can stand here")
        return bare(self.named(piece, "an outcome"))

    def _formula(self, piece: Parsed) -> None:
        """An `if` is about an outcome, where nothing is false for want of proof."""
        todo = [piece.term]
        while todo:
            term = todo.pop()
            if is_a(term, "&", 2) or is_a(term, "|", 2) or is_a(term, "~", 1):
                todo += parts(term)[1]
            elif not is_literal(term) or signature(term) in CONNECTIVES or is_internal(parts(term)[0]):
                raise self.error(piece, f"`if` takes literals, `~`, `&` and `|`; put {term} in a `when` clause")

    def negated_group(self, children: list[Any]) -> Parsed:
        return Parsed(Struct("~", (children[1].term,)), children[0].start_pos)

    def authority(self, children: list[Any]) -> Node:
        keyword, *names, _ = children
        for name in names:
            if not isinstance(name.term, str):
                raise self.error(name, "an authority is the name of an agent")
        return Authority(self.place(keyword), tuple([name.term for name in names]))

    def norm(self, children: list[Any]) -> Node:
        keyword, name, modality, content, *clauses, dot = children
        found = self._clauses(clauses, _NORM_CLAUSES, "a norm")
        self._only_if(modality == "forbidden", clauses, "breakable", "only a prohibition can be `breakable`")
        self._only_if(modality == "permitted", clauses, "despite", "only a permission can have `despite`")
        self._only_if("within" not in found, clauses, "by", "give `within` or `by`, not both")
        for word in ("sanction", "reward"):
            self._only_if(modality != "permitted", clauses, word, f"a permission cannot have a {word}")
            self._only_if(not is_variable(found.get(word, TRUE)), clauses, word, f"a {word} needs a name")
        if modality == "obliged" and is_variable(content.term) and not {"when", "after"} & set(found):
            raise self.error(content, "an obligation must say what is obliged")
        self._only_if(modality != "obliged", clauses, "because", "`because` words a refusal, which a duty never makes")
        ends = [clause.keyword.start_pos for clause in clauses[1:]] + [dot.start_pos]
        written = [
            self.source.text[c.keyword.start_pos : end]
            for c, end in zip(clauses, ends, strict=False)
            if c.keyword in ("when", "unless", "until")
        ]
        return Norm(
            self.place(keyword),
            name=str(name),
            modality=Modality(modality),
            content=content.term,
            when=_condition(found),
            after=found.get("after", TRUE),
            until=found.get("until"),
            within=found.get("within"),
            by=found.get("by"),
            sanction=found.get("sanction"),
            reward=found.get("reward"),
            breakable="breakable" in found,
            despite=tuple([str(name) for name in items(found.get("despite", NIL))]),
            clauses=" ".join(" ".join(written).split()),
            because=self._because(clauses),
            text=self.close(keyword, dot),
        )

    def _because(self, clauses: list[Clause]) -> str:
        for keyword, words in (clause for clause in clauses if clause.keyword == "because"):
            for name in PLACEHOLDER.findall(str(words)):
                if name not in self.names:
                    hint = suggestion(name, self.names)
                    raise ProgramError(self.place(keyword).at(name), f"this rule has no variable `{name}`{hint}")
            if not str(words).strip():
                raise self.error(keyword, "`because` needs some words")
            return str(words)
        return ""

    def action_group(self, children: list[Any]) -> Node:
        keyword, group, *names, dot = children
        self.close(keyword, dot)
        for name in names:
            if not isinstance(name.term, str):
                raise self.error(name, "a group is made of bare names, as in `actions reads = get, list.`")
        members = [str(name.term) for name in names]
        if ANY_ACTION in (group, *members):
            raise self.error(keyword, f"`{ANY_ACTION}` is the group of all actions; no other can have it or its name")
        return ActionGroup(self.place(keyword), str(group), tuple(members))

    def inputs(self, children: list[Any]) -> Node:
        keyword, *beliefs, dot = children
        self.close(keyword, dot)
        return Inputs(self.place(keyword), tuple([self.named(belief, "an input") for belief in beliefs]))

    def worse(self, children: list[Any]) -> Node:
        keyword, worse, better, *clauses, dot = children
        self.close(keyword, dot)
        when = self._clauses(clauses, ("when",), "`worse`").get("when", TRUE)
        return Worse(self.place(keyword), worse.term, better.term, when)

    def resource(self, children: list[Any]) -> Node:
        keyword, name, written, *clauses, _ = children
        found = self._clauses(clauses, ("reusable", "calendar"), "a resource")
        if "calendar" in found:
            if written is not None or "reusable" in found:
                raise self.error(name, f"a calendar has no amount, and nothing else; write `resource {name} calendar.`")
            return Resource(self.place(keyword), str(name), 0, reusable=False, is_calendar=True)
        if written is None:
            raise self.error(name, f"say how much there is, as in `resource {name} = 100.`")
        with placed(self.place(written)):
            stock = amount(written.term, "an amount")
        return Resource(self.place(keyword), str(name), stock, "reusable" in found, is_calendar=False)

    def task(self, children: list[Any]) -> Node:
        keyword, goal, *clauses, dot = children
        self.close(keyword, dot)
        found = self._clauses(clauses, TASK_CLAUSES, "a task")
        self._only_if("by" in found, clauses, "fading", "a `fading` task needs a deadline, given with `by`")
        return Task(self.place(keyword), self.named(goal, "a task"), found)

    def initiative(self, children: list[Any]) -> Node:
        keyword, goal, dot = children
        self.close(keyword, dot)
        return Initiative(self.place(keyword), self.named(goal, "an initiative"))

    def advice(self, children: list[Any]) -> Node:
        keyword, name, force, move, pattern, *clauses, dot = children
        found = self._clauses(clauses, ("with", "when", "unless", "weight", "because"), "advice")
        self._only_if(force in ("avoid", "prefer"), clauses, "weight", f"`{force}` cannot have a weight")
        self._only_if(move not in ("use", "do"), clauses, "with", "`with` goes with `adopt`, `drop` or `change`")
        stops_deeds = force in ("never", "confirm") and move in ("use", "do")
        self._only_if(stops_deeds, clauses, "because", "`because` goes with `never` or `confirm`, and `do` or `use`")
        weight, when, because = amount(found.get("weight", 1), "a weight"), _condition(found), self._because(clauses)
        place, text, other = self.place(keyword), self.close(keyword, dot), found.get("with")
        return Advice(place, str(name), str(force), str(move), pattern.term, other, when, weight, because, text)

    def strategy(self, children: list[Any]) -> Node:
        keyword, name, pareto, *rest, dot = children
        self.close(keyword, dot)
        clauses = [child for child in rest if isinstance(child, Clause)]
        entries = tuple([self._entry(child) for child in rest if isinstance(child, Parsed)])
        when = self._clauses(clauses, ("when",), "a strategy").get("when", TRUE)
        if pareto and (len(entries) < 2 or any("rank" in entry for entry in entries)):
            raise self.error(pareto, "`pareto` takes two sums or more, such as `value, -cost(funds)`, and no `rank`")
        return Strategy(self.place(keyword), str(name), entries, when, bool(pareto))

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
        return Autonomy(self.place(children[0]), str(level))
