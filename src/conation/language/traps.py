"""The ways in which a rule would let a call through without a word, as far as its text and the program show them.

A part of a condition *bans* if more is refused when it holds, and else it allows. `not` and `unless` turn the one into
the other, and the body of a derived rule does as its caller does.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from conation.language.absence import Absence, bound_by, given_to, is_ordering, negated
from conation.language.program import Program
from conation.language.slips import is_slip
from conation.language.source import Place, ProgramError
from conation.language.statements import PLACEHOLDER
from conation.language.survey import conditions, deeds, inner_conditions, is_lookup, leaves, past_action
from conation.language.syntax import ANY_ACTION, Derivation, Modality, Node, Norm, Ruling, name_of
from conation.language.vocabulary import Vocabulary, any_of, is_confusable
from conation.logic.arithmetic import signature
from conation.logic.rules import Rule
from conation.logic.spelling import sentence
from conation.logic.terms import (
    TRUE,
    Atom,
    Struct,
    Term,
    Var,
    is_a,
    is_literal,
    operands,
    parts,
    predicate,
    substitute,
    subterms,
    variables,
)

_TURNED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Trap(ProgramError):
    """A rule that would let calls through. A stored agent that already has it goes on, and refuses them."""

    def __init__(self, place: Place, message: str, *, unknown: str = "", is_contained: bool = False) -> None:
        super().__init__(place, message)
        self.unknown = unknown
        """The predicate that nothing defines, if that is the trap. It is none once the agent has had such a belief."""
        self.is_contained = is_contained or bool(unknown)
        """Whether the rest of the rule can still be judged."""


@dataclass
class Reading:
    """What a rule and the derived rules under it come to."""

    program: Program
    traps: list[Trap] = field(default_factory=list)
    warnings: list[tuple[Place, str]] = field(default_factory=list)
    required: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    """By name, the `whereabouts` of the look-ups without which it cannot be judged."""
    unknown: dict[str, Place] = field(default_factory=dict)
    """The predicates that it bans by, and that the program does not know."""
    totals: list[tuple[Term, Term]] = field(default_factory=list)
    """The quantity and the pattern of each `.total` that it reads."""
    past: list[tuple[Node, Term]] = field(default_factory=list)
    """The patterns of the earlier calls that it asks about."""
    compared: set[Var] = field(default_factory=set)
    """Its own variables that it orders."""


def whereabouts(rule: Rule | None, part: Term) -> tuple[str, str]:
    """Return what tells a part of a derived rule, or of the norm itself, from others, even in a copy."""
    return f"{rule.head} :- {rule.body}" if rule else "", str(part)


class Reader:
    """Reads rules beside one program."""

    def __init__(self, program: Program) -> None:
        self.program, self.vocabulary = program, Vocabulary(program.statements)
        self.absence = Absence(self.vocabulary)
        self.demanded: dict[str, set[str]] = {}
        """By the name of a deed, the predicates for want of which some rule forbids it."""
        for rule in program.rulings:
            if rule.restricts and getattr(rule, "force", "") != "confirm":
                self.demanded.setdefault(name_of(rule.pattern), set()).update(negated(rule.when))

    @cached_property
    def doable(self) -> dict[str, None]:
        """The names of the goals, actions and beliefs that the program mentions outside its restrictions."""
        plans = self.program.plans
        terms = [*(plan.head for plan in plans), *(deed for plan in plans for deed in deeds(plan))]
        return dict.fromkeys([*map(name_of, terms), *sorted(key.rpartition("/")[0] for key in self.vocabulary.known)])

    @staticmethod
    def of(program: Program) -> Reader:
        cache = vars(program)
        reader: Reader = cache.get("reader") or cache.setdefault("reader", Reader(program))
        return reader


def reading(program: Program, rule: Ruling) -> Reading:
    """Return what a rule comes to in a program. It is worked out once."""
    found: Reading | None = vars(rule).get("reading")
    if found is None or found.program is not program:
        found = vars(rule)["reading"] = _Walk(Reader.of(program), rule).through_rule()
    return found


class _Where(NamedTuple):
    node: Node
    bans: bool
    given: frozenset[Var]
    is_decisive: bool = True
    """Whether the verdict rests on this part's holding: it is not counted, collected or waited for."""
    handled: Set[str] = frozenset()
    """The predicates whose absence another branch or clause deals with."""


class _Walk:
    def __init__(self, reader: Reader, rule: Ruling) -> None:
        self.reader, self.vocabulary, self.rule = reader, reader.vocabulary, rule
        self.is_guard = rule.restricts or getattr(rule, "modality", "") is Modality.PERMITTED
        self.found = Reading(reader.program)
        self._seen: set[_Where] = set()
        self._todo: list[tuple[Term, _Where]] = []

    def through_rule(self) -> Reading:
        rule, found = self.rule, self.found
        given, bans = frozenset(variables(rule.pattern, getattr(rule, "other", None) or TRUE)), rule.restricts
        if isinstance(rule, Norm):
            self._todo.append((rule.after, _Where(rule, bans, frozenset(), is_decisive=not bans)))
            given |= frozenset(variables(rule.after))
        self._todo.append((rule.when, _Where(rule, bans, given)))
        if isinstance(rule, Norm) and rule.until is not None:
            self._todo.append((rule.until, _Where(rule, not bans, given | bound_by(rule.when))))
        for condition, where in self._todo:
            self._conjunction(condition, where)
        self._pattern(rule, rule.pattern)
        if self.is_guard:
            for node in {where.node: None for _, where in self._todo}:
                found.traps += _misspelt(node)
                found.warnings += _uncapitalised(node)
            found.compared = self.reader.absence.compared(rule.when)
        elif isinstance(rule, Norm):
            found.traps += _dropped_bounds(rule)
        return found

    def _conjunction(self, condition: Term, where: _Where) -> None:
        conjuncts, given = operands(condition, "&"), where.given
        if self.is_guard and where.bans and where.is_decisive:
            for supplier, known in self.reader.absence.suppliers(conjuncts, given):
                self._supplier(supplier, condition, where._replace(given=known))
        for at, part in enumerate(conjuncts):
            if self.is_guard and where.bans and where.node is self.rule and is_a(part, "not", 1):
                self._negation(part, conjuncts[at + 1 :], given)
            self._part(part, where._replace(given=given))
            given |= bound_by(part)

    def _part(self, part: Term, where: _Where) -> None:
        if is_a(part, "|", 2):
            self._todo += [(one, where._replace(handled=where.handled | negated(part))) for one in operands(part, "|")]
        elif is_a(part, "not", 1):
            self._todo.append((parts(part)[1][0], where._replace(bans=not where.bans)))
        elif is_a(part, ".every", 3):
            member, _, condition = parts(part)[1]
            self._todo.append((condition, where._replace(given=where.given.union(variables(member)))))
        elif is_lookup(part):
            self._lookup(part, where)
        elif is_literal(part):
            self._todo += [(inner, where._replace(bans=True, is_decisive=False)) for inner in inner_conditions(part)]
            if (pattern := past_action(part)) is not None:
                self._past(part, pattern, where)

    def _past(self, call: Term, pattern: Term, where: _Where) -> None:
        name, args, _ = parts(call)
        self.found.past.append((where.node, pattern))
        self._pattern(where.node, pattern)
        if self.is_guard and name == ".total":
            self.found.totals.append((args[0], pattern))
        elif self.is_guard and name == ".done" and not where.bans:
            cause = f"`.done` also holds for a call of {name_of(pattern)} that has failed, so it cannot allow anything"
            message = f"{cause}; write `{sentence(Struct('.succeeded', args))}`"
            self.found.traps.append(Trap(where.node.place.at(name), message, is_contained=True))

    def _pattern(self, node: Node, pattern: Term) -> None:
        if name_of(pattern) == ANY_ACTION and pattern != ANY_ACTION:
            message = f"`{ANY_ACTION}` has no arguments; name the actions that have these, as in `actions some = a, b.`"
            self.found.traps.append(Trap(node.place.at(ANY_ACTION), message))

    def _lookup(self, lookup: Term, where: _Where) -> None:
        key, vocabulary, is_ban = predicate(lookup), self.vocabulary, self.is_guard and where.bans
        place = where.node.place.at(name_of(lookup))
        if key not in vocabulary.known:
            self._unknown(key, place, is_ban)
        if is_ban and self.rule in self.reader.program.positions:
            self.found.traps += _stray_definitions(key, vocabulary)
        rules = vocabulary.rules.get(key, ())
        for node in rules:
            handled = frozenset().union(*(negated(other.rule.body) for other in rules if other is not node))
            inside = _Where(node, where.bans, given_to(node.rule.head, lookup, where.given), where.is_decisive, handled)
            if inside not in self._seen:
                self._seen.add(inside)
                self._todo.append((node.rule.body, inside))

    def _unknown(self, key: str, place: Place, is_ban: bool) -> None:
        meant = self.vocabulary.meant(key)
        if is_ban:
            self.found.unknown[key] = place
        if self.vocabulary.inputs or (meant and is_ban):
            self.found.traps.append(undefined(place, key, meant))
        elif meant:
            self.found.warnings.append((place, undefined(place, key, meant).message))

    def _supplier(self, supplier: Term, condition: Term, where: _Where) -> None:
        key = predicate(supplier)
        if key in where.handled:
            return
        derived = where.node.rule if isinstance(where.node, Derivation) else None
        self.found.required.setdefault(name_of(supplier), set()).add(whereabouts(derived, supplier))
        demanded = self.reader.demanded.get(name_of(self.rule.pattern), ())
        if key not in demanded and not self.reader.absence.is_present(supplier, where.given):
            place = where.node.place.at(name_of(next(leaves(supplier))))
            message = _ways_to_say(self.rule.name, supplier, condition, where.given)
            self.found.traps.append(Trap(place, message, is_contained=True))

    def _negation(self, negation: Term, later: list[Term], given: Set[Var]) -> None:
        for var in variables(negation):
            if var not in given and (binder := next((part for part in later if var in bound_by(part)), None)):
                cause = (
                    f"`{var}` has no value yet in `{sentence(negation)}`, which so asks whether there is none at all"
                )
                message = f"{cause}; put `{sentence(binder)}` before it"
                self.found.traps.append(Trap(self.rule.place.at("not").at(var.name), message))


def undefined(place: Place, key: str, meant: str | None) -> Trap:
    """Return the trap of a belief that nothing defines."""
    guess = f"did you mean `{any_of(meant)}`? " if meant else ""
    declare = f"{'If' if meant else 'if'} it comes from outside, write `input {any_of(key)}.`"
    return Trap(place, f"nothing defines `{any_of(key)}`; {guess}{declare}", unknown=key)


def _ways_to_say(name: str, supplier: Term, condition: Term, given: Set[Var]) -> str:
    conjuncts = operands(condition, "&")
    present = sentence(substitute(supplier, {var: var if var in given else Var() for var in variables(supplier)}))
    last, proof = conjuncts[-1], f"not {present} | ..."
    if is_ordering(last) and conjuncts[0] is supplier:
        turned = Struct(_TURNED[name_of(last)], parts(last)[1])
        proof = "unless " + " & ".join(map(sentence, [*conjuncts[:-1], turned]))
    return (
        f"where there is no `{present}`, `{name}` would let everything through. To stop the call then, write `{proof}`;"
        f" to let it through, put `{present} &` before `{sentence(supplier)}`"
    )


def _stray_definitions(key: str, vocabulary: Vocabulary) -> Iterator[Trap]:
    """A slip in one fact of a list takes that fact off the list."""
    for other in vocabulary.unread if key in vocabulary.known else ():
        if is_confusable(other, key):
            node: Node = (vocabulary.facts.get(other) or vocabulary.rules[other])[0]
            cause = f"nothing reads `{any_of(other)}`; did you mean `{any_of(key)}`?"
            yield Trap(node.place, f"{cause} If not, write `input {any_of(other)}.`")


def mentioned(node: Node) -> list[Term]:
    """Return the terms of a norm, a piece of advice or a derived rule."""
    words = ("pattern", "other", "within", "by", "sanction", "reward")
    own = [node.rule.head] if isinstance(node, Derivation) else [getattr(node, word, None) for word in words]
    return [*(term for term in own if term is not None), *conditions(node)]


def lone_variables(node: Node) -> list[Var]:
    """Return the named variables that a statement uses only once, and that so stand for anything."""
    worded = PLACEHOLDER.findall(getattr(node, "because", ""))
    uses = Counter(term for term in subterms(*mentioned(node)) if type(term) is Var)
    return [var for var, count in uses.items() if count == 1 and var.name[0] != "_" and var.name not in worded]


def _misspelt(node: Node) -> Iterator[Trap]:
    """A variable that stands alone, beside a name or a variable that is nearly the same."""
    for var in lone_variables(node):
        others = [other.name for other in variables(*mentioned(node)) if _letters(other.name) != _letters(var.name)]
        others = [name for name in others if is_slip(var.name, name) and name[0] != "_"] + _lookalikes(node, var)
        if others:
            cause = f"`{var}` is used only once, so it stands for anything, and is not the same as `{others[0]}`"
            yield Trap(node.place.at(var.name), f"{cause}; spell them alike, or write `_{var}`")


def _lookalikes(node: Node, var: Var) -> list[str]:
    """The names among a statement's arguments that may be a variable which has lost its capital."""
    terms = [term for term in subterms(*mentioned(node)) if type(term) is Struct and _has_data(term)]
    names = [arg for term in terms for arg in term.args if type(arg) is Atom]
    return [name for name in names if name == var.name[:1].lower() + var.name[1:] or is_slip(name, var.name)]


def _uncapitalised(node: Node) -> Iterator[tuple[Place, str]]:
    for var in variables(*mentioned(node)):
        for name in _lookalikes(node, var):
            if name.lower() != var.name.lower():
                yield node.place.at(name), f"`{name}` is a name, not the variable `{var}`; if that is meant, quote it"


def _letters(name: str) -> str:
    return name.rstrip("0123456789")


def _has_data(term: Struct) -> bool:
    """Whether a structure's arguments are values, rather than conditions or the names of actions."""
    if signature(term) in (("&", 2), ("|", 2), ("not", 1)):
        return False
    return not is_literal(term) or past_action(term) is None


def _dropped_bounds(duty: Norm) -> Iterator[Trap]:
    """A duty's conditions say when it begins, so they cannot narrow what fulfils it."""
    given = set[Var]()
    for part in (*operands(duty.after, "&"), *operands(duty.when, "&")):
        tests = [leaf for leaf in leaves(part) if is_ordering(leaf) or signature(leaf) in (("==", 2), ("\\==", 2))]
        given |= bound_by(part)
        for test in tests:
            if loose := [var for var in variables(test) if var in variables(duty.content) and var not in given]:
                cause = f"`{sentence(test)}` would be dropped, and {duty.content} with any {loose[0]} would fulfil this"
                way = f"`enough :- {duty.content} & {sentence(test)}.`"
                message = f"{cause}; write `obliged enough` with {way}, or give {loose[0]} a value in `after`"
                yield Trap(duty.place.at(duty.modality.value), message)
