"""The ways in which a rule would let a call through without a word, as far as its text and the program show them.

A part of a condition *bans* if more is refused when it holds, and else it allows. `not` and `unless` turn the one into
the other, and the body of a derived rule does as its caller does.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from conation.language import mistakes
from conation.language.absence import Absence, bound_by, given_to, is_absence_of, is_ordering, negated
from conation.language.mistakes import Trap
from conation.language.program import Program
from conation.language.source import Place
from conation.language.survey import (
    calls,
    conditions,
    deeds,
    inner_conditions,
    is_lookup,
    leaves,
    past_action,
    recalled,
)
from conation.language.syntax import Derivation, Modality, Node, Norm, Ruling, name_of
from conation.language.vocabulary import Vocabulary, any_of, is_confusable
from conation.logic.arithmetic import signature
from conation.logic.rules import Rule
from conation.logic.spelling import sentence
from conation.logic.terms import (
    TRUE,
    Struct,
    Term,
    Var,
    conjunction,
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


@dataclass
class Reading:
    """What a rule and the derived rules under it come to."""

    program: Program
    traps: list[Trap] = field(default_factory=list)
    warnings: list[tuple[Place, str]] = field(default_factory=list)
    required: dict[str, dict[tuple[str, str], set[str]]] = field(default_factory=dict)
    """The look-ups without which it cannot be judged, by name and `whereabouts`, with their given variables."""
    unknown: dict[str, Place] = field(default_factory=dict)
    """The predicates that it bans by, and that the program does not know."""
    totals: list[tuple[Term, Term]] = field(default_factory=list)
    """The quantity and the pattern of each `.total` that it reads."""
    past: list[tuple[Node, Term]] = field(default_factory=list)
    """The patterns of the earlier calls that it asks about."""
    compared: set[str] = field(default_factory=set)
    """The names of the variables that it orders."""
    tested: set[str] = field(default_factory=set)
    """The names of those of its pattern that its conditions use."""
    beliefs: set[str] = field(default_factory=set)
    """The predicates that it looks up."""
    listed: set[str] = field(default_factory=set)
    """Those of them that it goes through, rather than looks into by a value that it has."""
    is_personal: bool = False
    """Whether its conditions may differ between conversations in which nothing has been told."""
    tests_paths: bool = False
    folders: set[str] = field(default_factory=set)
    """The texts that may be the folder of a `.within`, or the pattern of a `.glob`."""
    has_variable_folder: bool = False
    """Whether one of those may also come from a belief."""
    recalled: set[Var] = field(default_factory=set)
    """The variables that only an earlier call can give a value."""


def whereabouts(rule: Rule | None, part: Term) -> tuple[str, str]:
    """Return what tells a part of a derived rule, or of the norm itself, from others, even in a copy."""
    return f"{rule.head} :- {rule.body}" if rule else "", str(part)


class Reader:
    """Reads rules beside one program."""

    def __init__(self, program: Program) -> None:
        self.program, self.vocabulary = program, Vocabulary(program.statements)
        self.absence = Absence(self.vocabulary)
        self.demanded: dict[tuple[str, str], set[str]] = {}
        """By the name of a deed and a predicate, the rules that forbid the one for want of the other."""
        for rule in program.rulings:
            if rule.restricts and getattr(rule, "force", "") != "confirm":
                for key in map(predicate, negated(rule.when)):
                    self.demanded.setdefault((name_of(rule.pattern), key), set()).add(rule.name)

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
    handled: tuple[Term, ...] = ()
    """The beliefs whose absence another branch or clause deals with."""


class _Walk:
    def __init__(self, reader: Reader, rule: Ruling) -> None:
        self.reader, self.vocabulary, self.rule = reader, reader.vocabulary, rule
        self.is_guard = rule.restricts or getattr(rule, "modality", "") is Modality.PERMITTED
        self.found = Reading(reader.program)
        self._seen: set[tuple[object, ...]] = set()
        self._todo: list[tuple[Term, _Where]] = []
        self._passed: dict[Var, set[Term]] = {}
        """By a variable in the head of a derived rule, the arguments that are given for it."""

    def through_rule(self) -> Reading:
        rule, found = self.rule, self.found
        given, bans = frozenset(variables(rule.pattern, getattr(rule, "other", None) or TRUE)), rule.restricts
        after, beside = (rule.after, rule.beside) if isinstance(rule, Norm) else (TRUE, ())
        found.recalled = recalled(conjunction(after, rule.when), given.union(variables(*beside)))
        if isinstance(rule, Norm):
            self._todo.append((rule.after, _Where(rule, bans, frozenset(), is_decisive=not bans)))
            given |= frozenset(variables(rule.after, *rule.beside))
        self._todo.append((rule.when, _Where(rule, bans, given)))
        if isinstance(rule, Norm) and rule.until is not None:
            self._todo.append((rule.until, _Where(rule, not bans, given | bound_by(rule.when))))
        for condition, where in self._todo:
            self._conjunction(condition, where)
        self._follow_paths()
        if self.is_guard:
            found.traps += mistakes.in_pattern(rule, rule.pattern)
            for node in {where.node: None for _, where in self._todo}:
                found.traps += mistakes.misspelt(node)
                found.warnings += mistakes.uncapitalised(node)
            found.compared = {
                var.name for condition, _ in self._todo for var in self.reader.absence.compared(condition)
            }
            found.tested = {var.name for var in variables(*conditions(rule)) if var in variables(rule.pattern)}
        elif isinstance(rule, Norm):
            found.traps += mistakes.dropped_bounds(rule, self.reader.absence)
        return found

    def _conjunction(self, condition: Term, where: _Where) -> None:
        conjuncts, given = operands(condition, "&"), where.given
        if self.is_guard and where.bans and where.is_decisive:
            for supplier, known in self.reader.absence.suppliers(conjuncts, given):
                self._supplier(supplier, condition, where._replace(given=known))
        for at, part in enumerate(conjuncts):
            if self.is_guard and where.bans and is_a(part, "not", 1):
                self._negation(where.node, part, conjuncts[at + 1 :], given)
            self._part(part, where._replace(given=given))
            if self.is_guard and is_literal(part) and signature(part) not in (("|", 2), ("not", 1)):
                self._leaf(part, where._replace(given=given))
            given |= bound_by(part)

    def _part(self, part: Term, where: _Where) -> None:
        if is_a(part, "|", 2):
            self._todo += [
                (one, where._replace(handled=(*where.handled, *negated(part)))) for one in operands(part, "|")
            ]
        elif is_a(part, "not", 1):
            self._todo.append((parts(part)[1][0], where._replace(bans=not where.bans)))
        elif is_a(part, ".every", 3):
            member, _, condition = parts(part)[1]
            self._todo.append((condition, where._replace(given=where.given.union(variables(member)))))
        elif is_lookup(part):
            self._lookup(part, where)
        elif is_literal(part):
            is_allowing = is_a(part, ".succeeded", 2) and not where.bans
            is_collecting = any(is_a(one, ".succeeded", 2) for inner in inner_conditions(part) for one in calls(inner))
            self.found.is_personal |= is_allowing or is_collecting or is_a(part, ".conversation", 1)
            if is_a(part, ".within", 2) or is_a(part, ".glob", 2):
                self._path_test(parts(part)[1][1])
            self._todo += [(inner, where._replace(bans=True, is_decisive=False)) for inner in inner_conditions(part)]
            if (pattern := past_action(part)) is not None:
                self._past(part, pattern, where)

    def _path_test(self, folder: Term) -> None:
        self.found.tests_paths = True
        if isinstance(folder, str):
            self.found.folders.add(folder)
        else:
            self.found.has_variable_folder = True

    def _follow_paths(self) -> None:
        """A derived rule's variable is recalled too, if each call of that rule gives it one that is."""
        found = self.found
        while new := {var for var, args in self._passed.items() if args <= found.recalled} - found.recalled:
            found.recalled |= new
        if found.has_variable_folder:
            terms = [term for node in {where.node for _, where in self._todo} for term in mistakes.mentioned(node)]
            found.folders.update(term for term in subterms(*terms) if type(term) is str)

    def _leaf(self, part: Term, where: _Where) -> None:
        self.found.traps += mistakes.in_part(where.node, part, where.given)
        if not where.bans:
            self.found.traps += mistakes.unbound_allowance(where.node, part)
        if not where.bans and is_a(part, ".member", 2) and where.node is self.rule:
            member, members = parts(part)[1]
            if type(member) is Var and member not in where.given and members in variables(self.rule.pattern):
                message = (
                    f"any one member of {members} is enough here; for all, write `.every({member}, {members}, ...)`"
                )
                self.found.warnings.append((where.node.place.at(".member"), message))

    def _past(self, call: Term, pattern: Term, where: _Where) -> None:
        name, args, _ = parts(call)
        self.found.past.append((where.node, pattern))
        self.found.traps += mistakes.in_pattern(where.node, pattern)
        if self.is_guard and name == ".total":
            self.found.totals.append((args[0], pattern))
        elif self.is_guard and name == ".done" and not where.bans:
            cause = f"`.done` also holds for a call of {name_of(pattern)} that has failed, so it cannot allow anything"
            message = f"{cause}; write `{sentence(Struct('.succeeded', args))}`"
            self.found.traps.append(Trap(where.node.place.at(name), message, is_contained=True))

    def _lookup(self, lookup: Term, where: _Where) -> None:
        key, vocabulary, is_ban = predicate(lookup), self.vocabulary, self.is_guard and where.bans
        place = where.node.place.at(name_of(lookup))
        self.found.beliefs.add(key)
        if where.given.isdisjoint(variables(lookup)):
            self.found.listed.add(key)
        if key not in vocabulary.known:
            self._unknown(lookup, place, is_ban)
        if is_ban and self.rule in self.reader.program.positions:
            self.found.traps += _stray_definitions(key, vocabulary)
        rules = vocabulary.rules.get(key, ())
        for node in rules:
            for formal, arg in zip(parts(node.rule.head)[1], parts(lookup)[1], strict=True):
                for var in variables(formal):
                    self._passed.setdefault(var, set()).add(arg)
            handled = tuple([one for other in rules if other is not node for one in _negated_by(other.rule, node.rule)])
            inside = _Where(node, where.bans, given_to(node.rule.head, lookup, where.given), where.is_decisive, handled)
            if inside[:-1] not in self._seen:
                self._seen.add(inside[:-1])
                self._todo.append((node.rule.body, inside))
                self.found.recalled |= recalled(node.rule.body, variables(node.rule.head))

    def _unknown(self, lookup: Term, place: Place, is_ban: bool) -> None:
        meant = self.vocabulary.meant(key := predicate(lookup))
        if is_ban:
            self.found.unknown[key] = place
        if self.is_guard and (test := mistakes.undotted(lookup)):
            message = f"nothing defines `{any_of(key)}`; did you mean `{test}`? If not, write `input {any_of(key)}.`"
            self.found.traps.append(Trap(place, message, unknown=key))
        elif self.vocabulary.inputs or (meant and is_ban):
            self.found.traps.append(undefined(place, key, meant))
        elif meant:
            self.found.warnings.append((place, undefined(place, key, meant).message))

    def _supplier(self, supplier: Term, condition: Term, where: _Where) -> None:
        key = predicate(supplier)
        if any(is_absence_of(asked, supplier, where.given) for asked in where.handled):
            return
        derived = where.node.rule if isinstance(where.node, Derivation) else None
        required = self.found.required.setdefault(name_of(supplier), {})
        required[whereabouts(derived, supplier)] = {var.name for var in where.given}
        demanded = self.reader.demanded.get((name_of(self.rule.pattern), key), set()) - {self.rule.name}
        if not demanded and not self.reader.absence.is_present(supplier, where.given):
            place = where.node.place.at(name_of(next(leaves(supplier))))
            message = _ways_to_say(self.rule.name, supplier, condition, where.given)
            self.found.traps.append(Trap(place, message, is_contained=True))

    def _negation(self, node: Node, negation: Term, later: list[Term], given: Set[Var]) -> None:
        for var in variables(negation):
            if var not in given and (binder := next((part for part in later if var in bound_by(part)), None)):
                cause = (
                    f"`{var}` has no value yet in `{sentence(negation)}`, which so asks whether there is none at all"
                )
                message = f"{cause}; put `{sentence(binder)}` before it"
                self.found.traps.append(Trap(node.place.at("not").at(var.name), message))


def undefined(place: Place, key: str, meant: str | None) -> Trap:
    """Return the trap of a belief that nothing defines."""
    guess = f"did you mean `{any_of(meant)}`? " if meant else ""
    declare = f"{'If' if meant else 'if'} it comes from outside, write `input {any_of(key)}.`"
    call = "" if meant else f" For an earlier call, write `.succeeded({any_of(key)}, _)`"
    return Trap(place, f"nothing defines `{any_of(key)}`; {guess}{declare}{call}", unknown=key)


def _negated_by(other: Rule, rule: Rule) -> list[Term]:
    """The beliefs whose absence one clause asks about, in the variables of another's head."""
    pairs = zip(parts(other.head)[1], parts(rule.head)[1], strict=True)
    renamed: dict[Var, Term] = {formal: own for formal, own in pairs if type(formal) is Var}
    return [substitute(asked, renamed) for asked in negated(other.body)]


def _ways_to_say(name: str, supplier: Term, condition: Term, given: Set[Var]) -> str:
    conjuncts = operands(condition, "&")
    present = sentence(substitute(supplier, {var: var if var in given else Var() for var in variables(supplier)}))
    present = f"({present})" if is_a(supplier, "|", 2) else present
    last, proof = conjuncts[-1], f"not {present} | {sentence(condition)}"
    if is_ordering(last) and conjuncts[0] is supplier and not any(map(is_lookup, conjuncts[1:])):
        turned = Struct(_TURNED[name_of(last)], parts(last)[1])
        proof = f"unless {sentence(conjunction(*conjuncts[:-1], turned))}"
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
