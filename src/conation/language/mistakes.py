"""The traps that show in the text of one statement, or of one part of its condition."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Set

from conation.language.absence import Absence, bound_by, is_ordering
from conation.language.quantities import duration
from conation.language.slips import is_slip
from conation.language.source import Place, ProgramError
from conation.language.statements import PLACEHOLDER
from conation.language.survey import conditions, is_lookup, leaves, past_action
from conation.language.syntax import ANY_ACTION, Derivation, Node, Norm, name_of
from conation.logic.arithmetic import CONNECTIVES, is_calculated, signature
from conation.logic.errors import Failure
from conation.logic.spelling import sentence, spell
from conation.logic.terms import (
    TRUE,
    Atom,
    Struct,
    Term,
    Var,
    is_a,
    is_ground,
    is_list,
    is_literal,
    operands,
    parts,
    subterms,
    variables,
)

_SUBJECTS = {".glob": 0, ".host": 0, ".matches": 0, ".within": 0, ".prefix": 1, ".suffix": 1, ".substring": 1}
"""For each test of a text, the position of the text that it tests."""
_UNDOTTED = {(name[1:], 2) for name in (*_SUBJECTS, ".done", ".succeeded")} - {("host", 2)} | {
    ("total", 4),
    ("every", 3),
}
_PYTHONS = {"True": "true", "False": "false", "None": "null"}
_WILDCARD = re.compile(r"\*\.\w+|.*/\*+(\.\w+)?|\*@.+")


class Trap(ProgramError):
    """A rule that would let calls through. A stored agent that already has it goes on, and refuses them."""

    def __init__(self, place: Place, message: str, *, unknown: str = "", is_contained: bool = False) -> None:
        super().__init__(place, message)
        self.unknown = unknown
        """The predicate that nothing defines, if that is the trap. It is none once the agent has had such a belief."""
        self.is_contained = is_contained or bool(unknown)
        """Whether the rest of the rule can still be judged."""


def mentioned(node: Node) -> list[Term]:
    """Return the terms of a norm, a piece of advice or a derived rule."""
    words = ("pattern", "other", "within", "by", "sanction", "reward")
    own = [node.rule.head] if isinstance(node, Derivation) else [getattr(node, word, None) for word in words]
    return [*(term for term in own if term is not None), *conditions(node)]


def _head(node: Node) -> Term:
    return node.rule.head if isinstance(node, Derivation) else getattr(node, "pattern", TRUE)


def lone_variables(node: Node) -> list[Var]:
    """Return the named variables that a statement uses only once, and that so stand for anything."""
    worded = PLACEHOLDER.findall(getattr(node, "because", ""))
    uses = Counter(term for term in subterms(*mentioned(node)) if type(term) is Var)
    return [var for var, count in uses.items() if count == 1 and var.name[0] != "_" and var.name not in worded]


def misspelt(node: Node) -> Iterator[Trap]:
    """A variable that stands alone, beside a name or a variable that is nearly the same."""
    for var in lone_variables(node):
        if var.name in _PYTHONS:
            yield Trap(node.place.at(var.name), f"`{var}` is a variable here; write `{_PYTHONS[var.name]}`")
        own = variables(_head(node))
        apart = [other for other in variables(*mentioned(node)) if var not in own or other not in own]
        others = [other.name for other in apart if _letters(other.name) != _letters(var.name)]
        others = [name for name in others if is_slip(var.name, name) and name[0] != "_"] + _lookalikes(node, var)
        if others:
            cause = f"`{var}` is used only once, so it stands for anything, and is not the same as `{others[0]}`"
            yield Trap(node.place.at(var.name), f"{cause}; spell them alike, or write `_{var}`")


def _lookalikes(node: Node, var: Var) -> list[str]:
    """The names among a statement's arguments that may be a variable which has lost its capital."""
    terms = [term for term in subterms(*mentioned(node)) if type(term) is Struct and _has_data(term)]
    names = [arg for term in terms for arg in term.args if type(arg) is Atom]
    return [name for name in names if name == var.name[:1].lower() + var.name[1:] or is_slip(name, var.name)]


def uncapitalised(node: Node) -> Iterator[tuple[Place, str]]:
    for var in variables(*mentioned(node)):
        for name in _lookalikes(node, var):
            if name.lower() != var.name.lower():
                yield node.place.at(name), f"`{name}` is a name, not the variable `{var}`; if that is meant, quote it"


def _letters(name: str) -> str:
    """A name without the number or the capital that tells it from its fellows."""
    return re.sub(r"[0-9]+$|(?<=[a-z_])[A-Z]$", "", name)


def _has_data(term: Struct) -> bool:
    """Whether a structure's arguments are values, rather than conditions or the names of actions."""
    if signature(term) in (("&", 2), ("|", 2), ("not", 1)):
        return False
    return not is_literal(term) or past_action(term) is None


def dropped_bounds(duty: Norm, absence: Absence) -> Iterator[Trap]:
    """A duty's conditions say when it begins, so they cannot narrow what fulfils it."""
    given = set[Var]()
    for part in (*operands(duty.after, "&"), *operands(duty.when, "&")):
        tests = [leaf for leaf in leaves(part) if is_ordering(leaf) or signature(leaf) in (("==", 2), ("\\==", 2))]
        bounded = absence.tested(part) - given
        given |= bound_by(part) - bounded
        for test in tests or [part] * bool(bounded):
            if loose := [var for var in variables(test) if var in variables(duty.content) and var not in given]:
                cause = f"`{sentence(test)}` would be dropped, and {duty.content} with any {loose[0]} would fulfil this"
                way = f"`enough :- {duty.content} & {sentence(test)}.`"
                message = f"{cause}; write `obliged enough` with {way}, or give {loose[0]} a value in `after`"
                yield Trap(duty.place.at(duty.modality.value), message)


def unbound_allowance(node: Node, part: Term) -> Iterator[Trap]:
    """In a part that allows, a variable that stands alone is any value, and so seldom what was meant."""
    lone = lone_variables(node)
    is_fact = isinstance(node, Derivation) and node.rule.body == TRUE
    unused = [var for var in variables(_head(node)) if var in lone]
    for var in unused if is_fact else [var for var in variables(part) if var in lone]:
        if is_fact or (is_a(part, "=", 2) and var in parts(part)[1]):
            way = f'`"{var}"` for the name, or `_` for anything'
            yield Trap(node.place.at(var.name), f"`{var}` is a variable, so any value would do; write {way}")
        elif unused and is_lookup(part):
            cause = f"nothing joins `{var}` to `{unused[0]}`, so any `{sentence(part)}` would do"
            yield Trap(node.place.at(var.name), f"{cause}; give them one name, or write `_` for `{var}`")


def in_pattern(node: Node, pattern: Term) -> Iterator[Trap]:
    """A pattern for deeds or for earlier calls that is not one."""
    place = node.place.at(name_of(pattern)) if is_literal(pattern) else node.place
    if name_of(pattern) == ANY_ACTION and pattern != ANY_ACTION:
        yield Trap(
            place, f"`{ANY_ACTION}` has no arguments; name the actions that have these, as in `actions some = a, b.`"
        )
    for term in subterms(pattern):
        if is_ordering(term) or is_a(term, "=", 2) or (term is pattern and signature(term) in CONNECTIVES):
            way = "name arguments as in `pay[amount(N)]`, and put conditions after the pattern"
            yield Trap(place, f"`{sentence(term)}` is a condition, which no call can match; {way}")
        elif type(term) is str and _WILDCARD.fullmatch(term):
            yield Trap(place, f"in a pattern, {spell(term)} is that very text; for a wildcard, use `.glob`")


def in_part(node: Node, part: Term, given: Set[Var]) -> Iterator[Trap]:
    """A test or a comparison that cannot mean what it says."""
    name, args, _ = parts(part)
    place = node.place.at(name) if name[0] == "." else node.place
    is_fixed = name in _SUBJECTS and len(args) == 2 and isinstance(args[_SUBJECTS[name]], str)
    if is_fixed and args[1 - _SUBJECTS[name]] in given & set(variables(_head(node))):
        yield Trap(place, f"these are the wrong way round; write `{Struct(name, args[::-1])}`")
    if (name, len(args)) in ((".total", 4), (".findall", 3), (".setof", 3)):
        yield from _collected(place, part, given)
    if is_a(part, ".done", 1):
        yield Trap(place, f"`.done` also takes the time; write `.done({args[0]}, _)`", is_contained=True)
    for side in args if is_ordering(part) else ():
        if not (isinstance(side, (int, float, Var)) or is_calculated(side)):
            yield Trap(place, f"in `{sentence(part)}`, {spell(side)} is not a number", is_contained=True)
    for term in subterms(*args):
        if is_a(term, "object", 1) and type(key := parts(term)[1][0]) is Struct and len(key.args) == 1:
            yield Trap(node.place.at("object"), f"the keys of an object go in square brackets: `object[{key}]`")


def _collected(place: Place, part: Term, given: Set[Var]) -> Iterator[Trap]:
    name, (quantity, source, period, *_), _ = parts(part)
    for var in variables(quantity):
        if var in given and var in variables(source) and (name == ".total" or var is quantity):
            yield Trap(place, f"`{var}` already has a value, so `{name}` finds only that; use a new variable there")
        elif name == ".total" and var not in given and var not in variables(source):
            yield Trap(place, f"`.total` adds up `{var}`, which {source} does not give")
    try:
        if (
            name == ".total"
            and period != "ever"
            and is_ground(period)
            and not any(map(is_calculated, subterms(period)))
        ):
            duration(period)
    except Failure as error:
        yield Trap(place, f"{error}, or write `ever`", is_contained=True)


def undotted(lookup: Term) -> str | None:
    """Return the internal action that a belief which nothing defines is probably meant for."""
    name, args, _ = parts(lookup)
    is_meant = (name, len(args)) in _UNDOTTED or (is_a(lookup, "member", 2) and is_list(args[1]))
    return f".{name}" if is_meant else None
