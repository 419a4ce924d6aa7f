"""Checking a rule's patterns against the signatures and schemas of the actions that they name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from conation.actions.action import Action
from conation.actions.parameters import EMPTY
from conation.language.absence import is_ordering
from conation.language.mistakes import Trap, mentioned
from conation.language.program import Program
from conation.language.prose import listing
from conation.language.source import Place, ProgramError
from conation.language.statements import PLACEHOLDER
from conation.language.survey import conditions, deeds, is_lookup, leaves, past_actions
from conation.language.syntax import Derivation, Modality, Node, Norm, Plan, Ruling, name_of
from conation.language.traps import Reader
from conation.logic.arithmetic import is_calculated, signature
from conation.logic.errors import ConationError, suggestion
from conation.logic.names import is_alike
from conation.logic.spelling import spell
from conation.logic.terms import (
    CONS,
    TRUE,
    Struct,
    Term,
    Var,
    is_a,
    is_list,
    is_literal,
    is_variable,
    literal,
    parts,
    predicate,
    subterms,
    variables,
)
from conation.policy.links import is_about_deeds
from conation.state.calls import without_conversation

_ANYTHING = {"additionalProperties": True}
_MEMBERS = {".member": (0, 1), ".every": (0, 1), ".nth": (2, 1)}
"""For an internal action that takes a list apart, the positions of the member and of the list."""


def check_rule(rule: Ruling, actions: Mapping[str, Action], program: Program) -> None:
    """Raise an error if a rule has a pattern that these actions' signatures rule out."""
    if is_about_deeds(rule):
        for action in _named(rule.pattern, actions, program):
            _check_pattern(rule, rule.pattern, action, program)
    check_history([rule], actions, program)


def check_history(nodes: Iterable[Node], actions: Mapping[str, Action], program: Program) -> None:
    """A limit that asks about calls which cannot be made would count nothing."""
    for node, pattern in past_actions(nodes):
        for action in _named(pattern, actions, program):
            name, args, annots = parts(without_conversation(pattern))
            plain = literal(name, args, tuple([annot for annot in annots if not is_a(annot, "result", 1)]))
            if len(parts(plain)[2]) < len(annots) and any(one.name == "result" for one in action.parameters):
                raise Trap(node.place.at("result"), f"`result` is also an argument of {action}; give it by position")
            _check_pattern(node, plain, action, program)
            _check_no_secret(node, plain, action)


def _named(pattern: Term, actions: Mapping[str, Action], program: Program) -> list[Action]:
    names = () if is_variable(pattern) else program.actions_named(name_of(pattern))
    return [actions[name] for name in names if name in actions]


def is_goal(pattern: Term, program: Program) -> bool:
    return any(plan.key == "+!" + predicate(pattern) for plan in program.plans)


def _check_pattern(node: Node, pattern: Term, action: Action, program: Program) -> None:
    """A pattern that the action's signature rules out would protect nothing."""
    if isinstance(pattern, str) or is_goal(pattern, program):
        return
    (name, args, annots), place = parts(pattern), node.place
    keys = [parameter.name for parameter in action.parameters]
    for annot in annots:
        if is_literal(annot) and not any(is_a(annot, key, 1) for key in keys):
            key = parts(annot)[0]
            if key in keys:
                raise ProgramError(place.at(key), f"give `{key}` one value, as in `{key}(true)` or `{key}(X)`")
            raise ProgramError(place.at(key), f"the action {action} has no argument `{key}`{suggestion(key, keys)}")
    if args and not (action.accepts(len(args)) or action.accepts(len(args) + action.returns)):
        raise ProgramError(place.at(name), f"{pattern} can never match the action {action}")
    _check_order(place, pattern, action)
    given = _arguments(pattern, action)
    for parameter in action.parameters:
        value = given.get(parameter.name)
        if isinstance(value, (str, int, float)) and (seen := action.judged_as(parameter, value)) != value:
            cause = f"cannot be {spell(value)}" if seen is None else f"is judged as {spell(seen)}, not {spell(value)}"
            raise ProgramError(place.at(name), f"{pattern} can never match {action}: its `{parameter.name}` {cause}")
    _Keys(action, program).check(node, given)
    if not (isinstance(node, Norm) and node.modality is Modality.OBLIGED and pattern is node.pattern):
        _check_brackets(place, pattern, action, program)


def _check_brackets(place: Place, pattern: Term, action: Action, program: Program) -> None:
    """An argument that is named in round brackets is a structure, which no caller sends."""
    (name, args, _), keys = parts(pattern), [parameter.name for parameter in action.parameters]
    for key, arg in zip(keys, args, strict=False):
        if any(is_a(arg, one, 1) for one in keys) and not _is_used_by_plans(name_of(arg), program):
            cause = f"in {pattern}, `{arg}` is a value, and does not name an argument of {action}"
            way = f"name arguments in square brackets, as in `{name}[{arg}]`, or `{name}[{key}({arg})]` for that value"
            raise Trap(place.at(name), f"{cause}; {way}")


def _is_used_by_plans(name: str, program: Program) -> bool:
    """Whether a plan has a value such as `name(X)`, which it may pass to an action."""
    literals = [term for plan in program.plans for term in (plan.head, *deeds(plan)) if is_literal(term)]
    return any(is_a(value, name, 1) for term in literals for value in subterms(*parts(term)[1]))


def _check_order(place: Place, pattern: Term, action: Action) -> None:
    """A variable that is named after one parameter, in the place of another, has been swapped."""
    names = [parameter.name.replace("_", "").lower() for parameter in action.parameters]
    written = [arg.name.replace("_", "").lower() if type(arg) is Var else "" for arg in parts(pattern)[1]]
    for at, (own, name) in enumerate(zip(names, written, strict=False)):
        if len(name) > 1 and name != own and name in names and written[names.index(name) :][:1] != [name]:
            var = spell(parts(pattern)[1][at])
            cause = f"in {pattern}, `{var}` stands for the `{action.parameters[at].name}` of {action}"
            raise Trap(place.at(var), f"{cause}; put the arguments in that order, or give them by name")


def _arguments(pattern: Term, action: Action) -> dict[str, Term]:
    """What a pattern asks of each argument, by name."""
    _, args, annots = parts(pattern)
    keys = [parameter.name for parameter in action.parameters]
    named = {key: parts(annot)[1][0] for annot in annots for key in keys if is_a(annot, key, 1)}
    return dict(zip(keys, args, strict=False)) | named


def _keys(pattern: Term | None) -> dict[str, Term]:
    """What a pattern such as `object[amount(N)]` asks of each key."""
    annots = pattern.annots if isinstance(pattern, Struct) and pattern.name == "object" else ()
    return {one.name: one.args[0] for one in annots if isinstance(one, Struct) and is_literal(one) and one.args}


class _Keys:
    """Follows the arguments of a call through a condition, and checks each key that is asked of them."""

    def __init__(self, action: Action, program: Program) -> None:
        self.action, self.rules = action, Reader.of(program).vocabulary.rules
        self._entered: list[Node] = []

    def check(self, node: Node, given: Mapping[str, Term]) -> None:
        own = [] if isinstance(node, Plan) else conditions(node)
        is_plain = all(one.annotation in (str, int, float, bool, EMPTY) for one in self.action.parameters)
        is_followed = not is_plain and any(not is_ordering(leaf) for one in own for leaf in leaves(one) if leaf != TRUE)
        if is_followed or Struct in map(type, given.values()):
            schemas: dict[Var, list[Any]] = {}
            for name, value in given.items():
                self._fit(node.place, value, [self._properties.get(name)], schemas, ProgramError)
            self._follow(node, own, schemas)

    @cached_property
    def _properties(self) -> dict[str, Any]:
        """An action whose types JSON cannot give has no keys to check."""
        with suppress(ConationError):
            self._schema = self.action.schema
            forms = [form.get("properties", {}) for form in _forms(self._schema, self._schema)]
            return {name: {"anyOf": [one[name] for one in forms if name in one]} for form in forms for name in form}
        return {}

    def _follow(self, node: Node, conditions: list[Term], schemas: dict[Var, list[Any]]) -> None:
        for leaf in (leaf for condition in conditions for leaf in leaves(condition)):
            name, args, _ = parts(leaf)
            known = {at: schemas[arg] for at, arg in enumerate(args) if type(arg) is Var and arg in schemas}
            if signature(leaf) in (("=", 2), ("==", 2), ("\\==", 2)):
                for at, found in known.items():
                    self._fit(node.place, args[1 - at], found, schemas, Trap)
            elif name in _MEMBERS and _MEMBERS[name][1] in known:
                member, whole = _MEMBERS[name]
                self._fit(node.place, args[member], self._members(known[whole]), schemas, Trap)
            elif known and is_lookup(leaf):
                for derivation in [one for one in self.rules.get(predicate(leaf), ()) if one not in self._entered]:
                    inner: dict[Var, list[Any]] = {}
                    for at, found in known.items():
                        self._fit(derivation.place, parts(derivation.rule.head)[1][at], found, inner, Trap)
                    self._entered.append(derivation)
                    self._follow(derivation, [derivation.rule.body], inner)
                    self._entered.pop()

    def _all_forms(self, schemas: list[Any]) -> list[Any]:
        return [form for schema in schemas if schema is not None for form in _forms(schema, self._schema)]

    def _members(self, schemas: list[Any]) -> list[Any]:
        return [form.get("items") for form in self._all_forms(schemas)]

    def _fit(
        self, place: Place, pattern: Term, given: list[Any], schemas: dict[Var, list[Any]], error: type[ProgramError]
    ) -> None:
        """If the schemas name the keys of an object, a pattern may ask for no others."""
        forms = self._all_forms(given)
        if type(pattern) is Var:
            schemas.setdefault(pattern, given)
        elif cause := _misfit(pattern, forms):
            raise Trap(place.at(self.action.name), f"{spell(pattern)} can never match there in {self.action}: {cause}")
        elif isinstance(pattern, Struct) and pattern.name == CONS:
            self._fit(place, pattern.args[0], self._members(given), schemas, Trap)
            self._fit(place, pattern.args[1], given, schemas, Trap)
        elif not any(form.get("additionalProperties") or form.get("patternProperties") for form in forms):
            known = [key for form in forms for key in form.get("properties", {})]
            for key, inner in _keys(pattern).items() if known else ():
                if key not in known:
                    message = f"the action {self.action} takes no key `{key}` there{suggestion(key, known)}"
                    raise error(place.at(key), message)
                self._fit(place, inner, [form.get("properties", {}).get(key) for form in forms], schemas, error)


def _misfit(pattern: Term, forms: list[Any]) -> str:
    """Why no value of some schemas is like a pattern, if none is."""
    forms = [form for form in forms if not any(word in form for word in ("anyOf", "oneOf", "allOf", "$ref"))]
    if not forms or is_variable(pattern) or is_calculated(pattern) or pattern in ("absent", "null"):
        return ""
    if isinstance(pattern, str) and all("enum" in form or form.get("type") == "null" for form in forms):
        choices = [str(one) for form in forms for one in form.get("enum", ())]
        return "" if any(is_alike(pattern, one) for one in choices) else f"it is {listing(choices, 'or')}"
    kinds = [form.get("type", "any") for form in forms]
    types = [one for kind in kinds for one in ([kind] if isinstance(kind, str) else kind)]
    if type(pattern) is not Struct or "any" in types or pattern.name == "seconds" or is_list(pattern):
        return ""
    if pattern.name == "object" and not pattern.args and "object" in types:
        return ""
    way = "take it apart with `.member` or `.every`" if "array" in types else "name arguments in square brackets"
    return f"its type is {listing(dict.fromkeys(types), 'or')}; {way}"


def _check_no_secret(node: Node, pattern: Term, action: Action) -> None:
    """A secret is not kept, so a rule that asked about a past one would never match."""
    uses, given = Counter(subterms(*used(node))), _arguments(pattern, action)

    def reads_secret(value: Term, schema: Any) -> bool:
        if type(value) is Var and (value.name[0] == "_" or uses[value] == 1):
            return False
        forms = _forms(schema, action.schema)
        if (keys := _keys(value)) and not any(form.get("writeOnly") for form in forms):
            inner = [(one, form.get("properties", {}).get(key)) for key, one in keys.items() for form in forms]
            return any(reads_secret(*pair) for pair in inner)
        return _has_secret(schema, action, [])

    for parameter in [one for one in action.parameters if one.name in given and action.may_be_secret(one)]:
        if reads_secret(given[parameter.name], action.schema.get("properties", {}).get(parameter.name)):
            cause = f"`{parameter.name}` of `{action.name}` holds a secret, which is not kept"
            raise ProgramError(node.place.at(action.name), f"{cause}; write `_` for it, or name only its other keys")


def _forms(schema: Any, root: Mapping[str, Any]) -> list[Any]:
    """A JSON Schema, and the others that it joins or refers to."""
    forms = [schema] if isinstance(schema, dict) else []
    for one in forms:
        more = [form for word in ("anyOf", "oneOf", "allOf") for form in one.get(word, ())]
        more += [root.get("$defs", {}).get(one["$ref"].removeprefix("#/$defs/"), _ANYTHING)] if "$ref" in one else []
        forms += [
            form
            for form in (_ANYTHING if one is True else one for one in more)
            if isinstance(form, dict) and form not in forms
        ]
    return forms


def _has_secret(schema: Any, action: Action, seen: list[Any]) -> bool:
    for form in [form for form in _forms(schema, action.schema) if form not in seen]:
        seen.append(form)
        inner = [
            *form.get("properties", {}).values(),
            *form.get("prefixItems", ()),
            form.get("items"),
            form.get("additionalProperties"),
        ]
        if form.get("writeOnly") or any(_has_secret(one, action, seen) for one in inner):
            return True
    return False


def used(node: Node) -> list[Term]:
    """Return the terms of a statement that may use a pattern's variable. Of a plan or a rule, none are known."""
    worded = PLACEHOLDER.findall(getattr(node, "because", ""))
    terms = [] if isinstance(node, Derivation) else [*mentioned(node), *getattr(node, "beside", ())]
    return [*terms, *(var for var in variables(*terms) if var.name in worded)]
