"""The statements for never, ask me first, and at most so much. What the user types enters them only as a constant."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from functools import partial
from itertools import count

from conation.actions import kinds
from conation.actions.signature import Argument, Signature
from conation.actions.wording import value_in_words
from conation.interfaces.web.forms import Form, Mistake
from conation.logic.spelling import spell
from conation.logic.terms import Atom, Term

COMPARISONS = {
    "is": "==",
    "is not": "\\==",
    "is more than": ">",
    "is less than": "<",
    "is after": ">",
    "is before": "<",
}
PERIODS = {"day": ("days(1)", "24 hours"), "week": ("days(7)", "7 days"), "month": ("days(30)", "30 days")}
_PREFIXES = {"never": "no", "confirm": "ask", "limit": "limit"}
_NUMBERS, _TIMES = ("number", "integer", "any"), ("date", "time")


def testable(signature: Signature) -> list[Argument]:
    return [one for one in signature.arguments if one.shape in ("value", "list")]


def addable(signature: Signature) -> list[Argument]:
    """Return the arguments that every call has as a number."""
    return [
        one for one in testable(signature) if one.shape == "value" and one.kind in _NUMBERS and not one.may_be_missing
    ]


def comparisons(arguments: Sequence[Argument]) -> list[str]:
    """Return those that suit any of some arguments."""
    found = {one.kind for one in arguments if one.shape == "value"}
    sizes = ["is more than", "is less than"] if found.intersection(_NUMBERS) else []
    return ["is", "is not", *sizes, *(["is after", "is before"] if found.intersection(_TIMES) else [])]


def statement(signature: Signature, title: str, form: Form, taken: Container[str]) -> str:
    """Return the rule that a form describes, under a name that is not taken."""
    how = form.choice("how", _PREFIXES)
    stem = re.sub(r"\W", "_", f"{_PREFIXES[how]}_{signature.name}", flags=re.ASCII)
    name = next(name for number in count(1) if (name := stem if number == 1 else f"{stem}_{number}") not in taken)
    if how == "limit":
        calls, said = _limit(signature, form)
        return f"norm {name}: forbidden {calls}{_because(f'{title}: {said}')}"
    calls, said = _case(signature, form)
    if how == "never":
        return f"norm {name}: forbidden {calls}{_because(f'never {title}{said}')}"
    return f"advice {name}: confirm do {calls}{_because(f'ask me before {title}{said}')}"


def _case(signature: Signature, form: Form) -> tuple[str, str]:
    """A pattern with its condition, and that condition in words."""
    if not form["argument"]:
        if form["value"]:
            raise Mistake("choose what is to be compared with that value", "argument")
        return spell(Atom(signature.name)), ""
    argument, comparison = _chosen(testable(signature), form, "argument"), form.choice("comparison", COMPARISONS)
    if comparison not in (suitable := comparisons([argument])):
        raise Mistake(f"for {argument.name}, choose one of: {', '.join(suitable)}", "comparison")
    value = form.read("value", partial(_value, "number" if "than" in comparison else argument.kind))
    said = f" when {argument.name} {comparison} {value_in_words(value)}"
    return f"{_pattern(signature, argument, 'Value')} when {_test(argument, comparison, spell(value))}", said


def _value(kind: Term, written: str) -> Term:
    is_grouped = re.fullmatch(r"[-+]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?", written)
    return kinds.typed("number" if kind == "any" and is_grouped else kind, written)


def _test(argument: Argument, comparison: str, value: str) -> str:
    """A value that is left out is not the given one, and is no more or less than it. A list is each of its members."""
    operator = COMPARISONS[comparison]
    if argument.shape == "list":
        test = f".member({value}, Value)" if comparison == "is" else f"not .every(One, Value, One == {value})"
    elif argument.kind in _TIMES:
        test = f".timestamp(Value, Time) & .timestamp({value}, Given) & Time {operator} Given"
    else:
        test = f"Value {operator} {value}"
    if not argument.may_be_missing:
        return test
    is_there = "Value \\== null & Value \\== absent"
    if comparison == "is not" and argument.shape == "value":
        return f"Value == null | Value == absent | ({is_there} & {test})"
    return f"{is_there} & {test}"


def _limit(signature: Signature, form: Form) -> tuple[str, str]:
    most = form.read("most", partial(kinds.typed, "number" if form["sum"] else "integer"))
    if not isinstance(most, (int, float)) or most < 0:
        raise Mistake("this cannot be below 0", "most")
    (period, length), name = PERIODS[form.choice("period", PERIODS)], spell(Atom(signature.name))
    if not form["sum"]:
        calls, what = f"{name} when .total(1, {name}, {period}, Sum) & Sum + 1", "time" if most == 1 else "times"
    else:
        argument = _chosen(addable(signature), form, "sum")
        this, earlier = (_pattern(signature, argument, variable) for variable in ("Value", "Earlier"))
        calls, what = f"{this} when .total(Earlier, {earlier}, {period}, Sum) & Sum + Value", f"of {argument.name}"
    return f"{calls} > {spell(most)}", f"at most {spell(most)} {what} in any {length}"


def _chosen(arguments: Sequence[Argument], form: Form, field: str) -> Argument:
    by_name = {one.name: one for one in arguments}
    return by_name[form.choice(field, by_name)]


def _pattern(signature: Signature, argument: Argument, variable: str) -> str:
    return f"{spell(Atom(signature.name))}[{spell(Atom(argument.name))}({variable})]"


def _because(words: str) -> str:
    return f" because {spell(words.replace('{', '(').replace('}', ')'))}."
