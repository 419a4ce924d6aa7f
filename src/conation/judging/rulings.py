"""What one norm, or one piece of hard advice, makes of one deed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple, cast

from conation.actions.deeds import Deed, Force, Missed, Objection, explained, is_unknown, shortened
from conation.judging.judge import Judge, Outcome
from conation.judging.search import candidates
from conation.language.mistakes import Trap
from conation.language.statements import PLACEHOLDER
from conation.language.survey import is_lookup
from conation.language.syntax import Norm, Ruling, name_of
from conation.language.traps import reading
from conation.logic.arithmetic import evaluate, is_calculated
from conation.logic.builtins import is_internal
from conation.logic.decimals import ORDERINGS, is_ordered
from conation.logic.errors import Failure
from conation.logic.names import is_alike
from conation.logic.scope import View
from conation.logic.spelling import MASK, spell, text
from conation.logic.terms import (
    FLAT,
    TRUE,
    Bindings,
    Struct,
    Term,
    Terms,
    Var,
    bound,
    instantiate,
    is_ground,
    is_literal,
    operands,
    parts,
    predicate,
    substitute,
    subterms,
    variables,
)
from conation.logic.unification import match, subsumes
from conation.state.calls import without_conversation
from conation.state.state import State

_WITHHELD = "the cause is withheld, since it may show a secret"
_HOLDS, _FAILS = Outcome(True), Outcome(False)


class Finding(NamedTuple):
    """Why a restriction applies, or why a permission does not."""

    outcome: Outcome
    values: Mapping[str, Term] = MappingProxyType({})
    """By name, those of the variables that its `because` may use."""

    @property
    def detail(self) -> str:
        return self.outcome.doubt or explained(self.outcome.cause)

    def after(self, earlier: Finding) -> Finding:
        """Return it with the cause of an earlier part of the same rule."""
        return Finding(Outcome(True, earlier.outcome.cause + self.outcome.cause), {**earlier.values, **self.values})

    def words(self, rule: Ruling, deed: Deed) -> str:
        """Return a rule's `because`, filled in. Of a deed with secrets, only what it shows is told."""

        def filled(placeholder: re.Match[str]) -> str:
            if (value := self.values.get(placeholder[1])) is None:
                return "(unknown)"
            return MASK if deed.secrets and value not in subterms(deed.shown) else shortened(text(value))

        return rule.because and PLACEHOLDER.sub(filled, rule.because)


def names(state: State, deed: Deed) -> list[str]:
    """Return the names that a pattern for a deed may have."""
    groups = state.program.groups_of(deed.name) if deed.kind == "action" else ()
    return list(dict.fromkeys((deed.name, *groups, "_")))


def traps(state: State, rule: Ruling) -> list[Trap]:
    """Return a rule's traps, without the beliefs that nothing defines but that this agent has had."""
    return [trap for trap in reading(state.program, rule).traps if trap.unknown not in state.beliefs.tables]


def fault(state: State, rule: Ruling) -> str:
    """Return what is wrong with a rule that a stored agent has kept, if anything is."""
    found = traps(state, rule)
    return found[0].message if found else state.misfits.get(rule.name) or state.misnamed.get(rule.name, "")


def fitted(pattern: Term, term: Term, given: Bindings, loosely: bool) -> dict[Var, Term] | None:
    """Return what `match` does, but more quickly for the commonest patterns."""
    if not (type(pattern) is Struct and type(term) is Struct and term.ground and pattern.name == term.name):
        return match(pattern, term, given, loosely)
    if len(pattern.args) != len(term.args):
        return None
    pairs = [*zip(pattern.args, term.args)]  # noqa: B905
    for wanted in pattern.annots:
        has = [one for one in term.annots if type(one) is type(wanted) is Struct and one.name == name_of(wanted)]
        if len(has) != 1 or not len(parts(wanted)[1]) == len(parts(has[0])[1]) == 1 or parts(wanted)[2]:
            return match(pattern, term, given, loosely)
        pairs.append((parts(wanted)[1][0], parts(has[0])[1][0]))
    found = dict(given)
    for wanted, value in pairs:
        if type(wanted) is Var and wanted not in found:
            found[wanted] = value
        elif type(wanted) not in FLAT or type(value) not in FLAT:
            return match(pattern, term, given, loosely)
        elif wanted != value and not (loosely and is_alike(wanted, value)):
            return None
    return found


def restricts(state: State, rule: Ruling, condition: Term, deed: Deed, view: View, given: Bindings) -> Finding | None:
    """Return why a restriction applies to a deed, if it does. To look-ahead, what it cannot know is lawful."""
    seen = deed.seen_by(rule.pattern)
    bindings = fitted(rule.pattern, seen, given, loosely=True)
    if bindings is not None:
        return applies(state, rule, condition, bindings, view)
    if deed.kind != "action" or (view.predicting and is_unknown(seen)):
        return None
    if doubt := _unjoined(state, rule.pattern, seen):
        return _finding(rule, Outcome(True, (), doubt), given)
    is_validated = bool(parts(seen)[2]) or deed.name not in state.actions
    if not (is_validated and (tested := reading(state.program, rule).tested)):
        return None
    bindings = match(rule.pattern, seen, given, True, tested)  # A rule is not kept by leaving a key out.
    return None if bindings is None else applies(state, rule, condition, bindings, view)


def applies(state: State, rule: Ruling, condition: Term, bindings: Bindings, view: View) -> Finding | None:
    """Return why a restriction whose pattern has matched applies, if it does."""
    if view.predicting or not FLAT.issuperset(map(type, bindings.values())):
        used = {var: bindings[var] for var in variables(condition) if var in bindings}
        if view.predicting and is_unknown(*used.values()):
            return None
        if unbound := [var for var, value in used.items() if not is_ground(value)]:
            return _finding(rule, Outcome(True, (), f"{unbound[0]} has no value"), bindings)
    read = reading(state.program, rule)
    if read.traps and (whole := [one for one in traps(state, rule) if not one.is_contained]):
        return _finding(rule, Outcome(True, (), whole[0].message), bindings)
    if (outcome := _at_a_glance(condition, bindings)) is not None:
        return _finding(rule, outcome, bindings) if outcome.holds else None
    if not (read.traps or read.required) and _finds_nothing(condition, bindings, view):
        return None
    judge = Judge(view, state.program, rule)
    outcome = judge.decide(condition, bindings, bans=True)
    return _finding(rule, outcome, bindings, judge.values) if outcome.holds else None


def _at_a_glance(condition: Term, bindings: Bindings) -> Outcome | None:
    """The outcome of the two commonest conditions, which need no search: none at all, and a cap such as `N > 100`."""
    if type(condition) is not Struct or condition.name not in ORDERINGS or len(condition.args) != 2:
        return _HOLDS if condition is TRUE else None
    a, b = condition.args
    a, b = bindings.get(a, a) if type(a) is Var else a, bindings.get(b, b) if type(b) is Var else b
    if not (isinstance(a, (int, float)) and isinstance(b, (int, float))):
        return None
    return Outcome(True, (Struct(condition.name, (a, b)),)) if is_ordered(condition.name, a, b) else _FAILS


def _finds_nothing(condition: Term, bindings: Bindings, view: View) -> bool:
    """Whether a ban begins by looking up facts, such as `blocked(To)`, and none can match. Most calls end here."""
    if (first := _first_lookup(condition)) is None:
        return False
    table, rows = candidates(view, first[0], tuple([bindings.get(arg, arg) for arg in first[1]]), True)  # type: ignore[arg-type]
    return table is None or not (table.rules or any(True for _ in rows))


@lru_cache(maxsize=1024)
def _first_lookup(condition: Term) -> tuple[str, Terms] | None:
    first = operands(condition, "&")[0]
    is_simple = is_lookup(first) and not any(map(is_calculated, subterms(first)))
    return (predicate(first), parts(first)[1]) if is_simple else None


def misses(state: State, permission: Norm, condition: Term, deed: Deed, view: View, given: Bindings) -> Finding | None:
    """Return why a permission does not cover a deed, unless it does. It covers only instances of its content."""
    content, seen = permission.content, deed.seen_by(permission.content)
    bindings = fitted(content, seen, given, loosely=False)
    if bindings is None or not (is_ground(seen) or subsumes(substitute(content, given), seen)):
        return _finding(permission, Outcome(False, (), f"it is only for {substitute(content, given)}"), given)
    if unbound := [var for var in variables(condition) if var in bindings and not is_ground(bindings[var])]:
        return _finding(permission, Outcome(False, (), f"{unbound[0]} has no value"), bindings)
    judge = Judge(view, state.program, permission)
    outcome = judge.decide(condition, bindings, bans=False)
    return None if outcome.holds else _finding(permission, outcome, bindings, judge.values)


def _finding(rule: Ruling, outcome: Outcome, bindings: Bindings, values: Mapping[str, Term] | None = None) -> Finding:
    if not rule.because:
        return Finding(outcome)
    known = {var.name: value for var, value in bindings.items() if is_ground(value)}
    return Finding(outcome, {**(values or {}), **known})


def _unjoined(state: State, pattern: Term, seen: Term) -> str:
    """Without a signature, nothing says which argument by position is which by name, or which may be left out."""
    name, args, annots = parts(seen)
    if not is_literal(pattern) or name in state.actions or is_internal(name) or name in state.program.groups:
        return ""
    _, wanted, named = parts(pattern)
    if len(wanted) == len(args) and (annots or not named):
        return ""
    if any(plan.key == "+!" + predicate(pattern) for plan in state.program.plans):
        return ""
    return f"no action `{name}` is registered, so nothing says how these arguments fit {pattern}"


def uncountable(state: State, rule: Ruling, deed: Deed, view: View) -> Finding | None:
    """Return why a call cannot be added to a `.total` that a rule reads, if it cannot."""
    own_names = names(state, deed)
    for quantity, written in reading(state.program, rule).totals:
        pattern = without_conversation(written)
        if name_of(pattern) not in own_names or (bindings := fitted(pattern, deed.seen_by(pattern), {}, True)) is None:
            continue
        own = [var for var in variables(quantity) if var in bindings]
        values = [bindings[var] for var in own]
        if not (own and all(map(is_ground, values))) or is_unknown(*values):
            continue
        try:
            if len(own) == len(variables(quantity)):
                values = [evaluate(view, instantiate(quantity, bound(bindings)))]
        except Failure as error:
            return _finding(rule, Outcome(True, (), str(error)), {})
        for value in values:
            if not isinstance(value, (int, float)) or value < 0:
                fault = "is negative" if isinstance(value, (int, float)) else "is not a number"
                return Finding(Outcome(True, (), f"{shortened(spell(value))} {fault}, and `.total` would add it up"))
    return None


def objection(
    rule: Ruling, deed: Deed, finding: Finding, instance: int | None = None, lasting: bool = True, missed: Missed = ()
) -> Objection:
    """Return a finding as what stands against a deed. Where the deed has secrets, no values are told."""
    (_, cause, doubt), words = finding.outcome, finding.words(rule, deed) if rule.because else ""
    if deed.secrets:
        cause, missed, doubt = (), (), doubt and _WITHHELD
    force, clauses = ("norm", rule.clauses) if isinstance(rule, Norm) else (rule.force, "")
    return Objection(cast(Force, force), rule.name, deed.shown, instance, lasting, doubt, clauses, cause, words, missed)
