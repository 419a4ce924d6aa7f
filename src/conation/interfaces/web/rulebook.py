"""The rules as the page tells them, and the common ones as it builds them."""

from __future__ import annotations

import re
from collections.abc import Container
from itertools import count
from typing import Any, NamedTuple

from conation.actions import kinds
from conation.actions.signature import Argument, Signature
from conation.actions.wording import Wording, capitalised, value_in_words
from conation.explain import browsing
from conation.interfaces.web.forms import Form, Mistake
from conation.interfaces.web.look import Look
from conation.language.statements import PLACEHOLDER
from conation.language.survey import conditions
from conation.language.syntax import ANY_ACTION, Advice, Autonomy, Norm, Ruling, Strategy, name_of
from conation.logic.spelling import spell
from conation.logic.terms import TRUE, Atom, Term, Var, is_literal, literal
from conation.policy.linking import is_always_forbidden
from conation.policy.rules import one_line
from conation.runtime.runtime import Runtime
from conation.state.state import State

_MOVES = {"adopt": "taking on ", "drop": "giving up ", "change": "changing the way to ", "use": "the way ", "do": ""}
_FORCES = {"never": "Forbids", "confirm": "Asks you before", "avoid": "Avoids", "prefer": "Prefers"}
_FORCES |= {"forbidden": "Forbids", "permitted": "Allows", "obliged": "Obliges it to see to"}
COMPARISONS = {"is": "==", "is not": "\\==", "is more than": ">", "is less than": "<"}
PERIODS = {"day": ("days(1)", "24 hours"), "week": ("days(7)", "7 days"), "month": ("days(30)", "30 days")}
_MOST_BROKEN = 5


class Told(NamedTuple):
    """A rule in words."""

    name: str
    title: str
    gist: str
    """What it does, if its title is somebody's own words."""
    exact: str
    force: str


def told(state: State, rule: Ruling | Strategy | Autonomy) -> Told:
    if isinstance(rule, Strategy | Autonomy):
        return Told(rule.name, capitalised(one_line(rule).rstrip(".")), "", one_line(rule), "prefer")
    words = state.words
    force = rule.modality.value if isinstance(rule, Norm) else rule.force
    gist = f"{_FORCES[force]} {_MOVES[rule.move] if isinstance(rule, Advice) else ''}{_subject(state, rule.pattern)}"
    if isinstance(rule, Advice) and rule.other is not None:
        gist += f" along with {_subject(state, rule.other)}"
    has_cases = any(one not in (TRUE, None) for one in conditions(rule)) or (isinstance(rule, Advice) and rule.span)
    is_lifted = any(rule.name in one.lifts for one in state.norms)
    gist += ", in some cases" if has_cases else ", unless another rule allows it" if is_lifted else ""
    own = words(rule.name) if words.has_saying(rule.name) else PLACEHOLDER.sub("…", rule.because).rstrip(".")
    return Told(rule.name, capitalised(own) or gist, gist if own else "", one_line(rule), force)


def _subject(state: State, pattern: Term) -> str:
    name, words = name_of(pattern), state.words
    if name in ("_", ANY_ACTION):
        return "anything" if name == "_" else "every action"
    if name in state.program.groups and not words.has_saying(name):
        return ", ".join(state.program.groups[name])
    if is_literal(pattern) and all(type(value) is Var for _, value in words.arguments(pattern)):
        return title_of(words, words.signatures[name]) if name in words.signatures else _gapped(words, pattern)
    return words(pattern)


def _gapped(words: Wording, pattern: Term) -> str:
    return words(pattern) if words.has_saying(pattern) else name_of(pattern).replace("_", " ")


def title_of(words: Wording, signature: Signature) -> str:
    """Return an action in words, with gaps for its values."""
    call = literal(signature.name, tuple([Var() for _ in signature.arguments]))
    return words(call) if words.has_saying(call) else f"“{signature.summary}”" if signature.summary else signature.name


def in_force(state: State) -> list[Ruling | Strategy | Autonomy]:
    norms, advice = [one.norm for one in state.norms], [one.advice for one in state.advice]
    return [*norms, *advice, *(one.statement for one in state.directions)]


def view(runtime: Runtime, look: Look) -> dict[str, Any]:
    state, rules = runtime.state, in_force(runtime.state)
    signatures = list(state.words.signatures.values())
    broken = browsing.batch(
        browsing.by_id(state.instances, ""), lambda one: one.broken or one.state == "violated", _MOST_BROKEN
    )
    return {
        "rules": [told(state, rule) for rule in rules[: 2 * look.most]],
        "count": len(rules),
        "broken": broken.rows,
        "actions": [
            (one, title_of(state.words, one), is_always_forbidden(state, one.name))
            for one in signatures[: 2 * look.most]
        ],
        "action_count": len(signatures),
        "comparisons": COMPARISONS,
        "periods": PERIODS,
    }


def built(state: State, form: Form) -> str:
    """Return the statement for a common rule. What the user has typed enters it only as a constant."""
    if (signature := state.words.signatures.get(form["action"])) is None:
        raise Mistake("it no longer has that action")
    title, how = title_of(state.words, signature), form.choice("how", ("never", "confirm", "limit"))
    taken = {rule.name for rule in in_force(state)}
    if how == "limit":
        return _limit(signature, title, form, _free(f"limit_{signature.name}", taken))
    pattern, condition, case = spell(Atom(signature.name)), "", ""
    if form["argument"]:
        argument, comparison = _argument(signature, form, "argument"), form.choice("comparison", COMPARISONS)
        is_ordering = "than" in comparison
        if is_ordering and argument.kind not in ("number", "integer", "any"):
            raise Mistake(f"{argument.name} is not a number, so choose “is” or “is not”", "comparison")
        value = form.read("value", lambda written: kinds.typed("number" if is_ordering else argument.kind, written))
        pattern = _named(signature, argument, "Value")
        condition = f" when Value {COMPARISONS[comparison]} {spell(value)}"
        case = f" when {argument.name} {comparison} {value_in_words(value)}"
    if how == "never":
        because = _because(f"never {title}{case}")
        return f"norm {_free(f'no_{signature.name}', taken)}: forbidden {pattern}{condition}{because}"
    because = _because(f"ask me before {title}{case}")
    return f"advice {_free(f'ask_{signature.name}', taken)}: confirm do {pattern}{condition}{because}"


def _limit(signature: Signature, title: str, form: Form, name: str) -> str:
    most = form.read("most", lambda written: kinds.typed("number" if form["sum"] else "integer", written))
    if not isinstance(most, (int, float)) or most < 0:
        raise Mistake("this cannot be below 0", "most")
    period, length = PERIODS[form.choice("period", PERIODS)]
    if not form["sum"]:
        call = spell(Atom(signature.name))
        condition, said = f"{call} when .total(1, {call}, {period}, Sum) & Sum + 1", f"at most {spell(most)} times"
    else:
        argument = _argument(signature, form, "sum")
        this, earlier = (_named(signature, argument, variable) for variable in ("Value", "Earlier"))
        condition = f"{this} when .total(Earlier, {earlier}, {period}, Sum) & Sum + Value"
        said = f"at most {spell(most)} of {argument.name}"
    return f"norm {name}: forbidden {condition} > {spell(most)}{_because(f'{title}: {said} in any {length}')}"


def _argument(signature: Signature, form: Form, field: str) -> Argument:
    by_name = {one.name: one for one in signature.arguments}
    return by_name[form.choice(field, by_name)]


def _named(signature: Signature, argument: Argument, variable: str) -> str:
    return f"{spell(Atom(signature.name))}[{spell(Atom(argument.name))}({variable})]"


def _because(words: str) -> str:
    return f" because {spell(words.replace('{', '(').replace('}', ')'))}."


def _free(stem: str, taken: Container[str]) -> str:
    stem = re.sub(r"\W", "_", stem, flags=re.ASCII)
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}_{number}") not in taken)
