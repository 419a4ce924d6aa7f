"""The rules and the actions, as the page tells them."""

from __future__ import annotations

from typing import Any, NamedTuple

from conation.actions.signature import Signature
from conation.actions.wording import Wording, capitalised
from conation.explain import browsing
from conation.interfaces.web import common_rules
from conation.interfaces.web.look import Look
from conation.language.statements import PLACEHOLDER
from conation.language.survey import conditions
from conation.language.syntax import ANY_ACTION, Advice, Autonomy, Norm, Ruling, Strategy, name_of
from conation.logic.terms import TRUE, Term, Var, is_literal, literal
from conation.policy.linking import is_always_forbidden
from conation.policy.rules import one_line
from conation.runtime.runtime import Runtime
from conation.state.state import State

_MOVES = {"adopt": "taking on ", "drop": "giving up ", "change": "changing the way to ", "use": "the way ", "do": ""}
_FORCES = {"never": "Forbids", "confirm": "Asks you before", "avoid": "Avoids", "prefer": "Prefers"}
_FORCES |= {"forbidden": "Forbids", "permitted": "Allows", "obliged": "Obliges it to see to"}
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
        "common": common_rules,
    }
