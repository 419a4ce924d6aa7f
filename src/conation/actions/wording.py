"""Putting terms in the user's words.

>>> from conation import Program
>>> words = Wording(Program('say trip(City): "a trip to {City}".').sayings)
>>> words(Struct("trip", ("Oslo",))), words(Struct("buy", ("lamp",)))
('a trip to Oslo', 'buy("lamp")')
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from conation.actions.signature import Signature
from conation.language.prose import listing
from conation.language.quantities import plain
from conation.language.statements import PLACEHOLDER
from conation.language.syntax import Saying
from conation.logic.decimals import Exact
from conation.logic.spelling import spell
from conation.logic.terms import ABSENT, Struct, Term, Var, is_literal, literal, parts, resolve
from conation.logic.unification import match

UNKNOWN = Struct("[?]")
"""Stands for a value that look-ahead cannot know."""
GAP = "…"
_PLAIN = re.compile(r"[\w'@./+-]+|[^\W\d]+([ '-]{1,2}[^\W\d]+){1,3}")
"""A value that cannot be taken for a part of the sentence around it."""
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(:00)?(Z|[+-]\d\d:\d\d)?")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def value_in_words(value: Term) -> str:
    """Return a value as prose has it. A text loses its quotes only if it is plain."""
    if type(value := resolve(value)) is Var:
        return GAP if value.name.startswith("_") else value.name
    if value == UNKNOWN:
        return GAP
    if isinstance(value, str) and (time := _TIME.fullmatch(value)):
        zone = "" if time[4] is None else " UTC" + time[4].removeprefix("Z").removeprefix("+00:00")
        return f"{time[1]} {time[2]}{zone}"
    return str(value) if isinstance(value, str) and _PLAIN.fullmatch(value) else spell(value)


@dataclass(frozen=True, slots=True, eq=False)
class Wording:
    """It has a term's `say`; or else an action's description and the names of its arguments; or else its spelling."""

    sayings: Mapping[str, Sequence[Saying]] = field(default_factory=dict)
    signatures: Mapping[str, Signature] = field(default_factory=dict)

    def __call__(self, term: Term) -> str:
        """Return a goal, an action, a belief, a way or the name of a resource in words."""
        return self._worded(term) or self._spelt(term)

    def opening(self, term: Term) -> str:
        """The same, at the start of a sentence. A value keeps its case even there."""
        return self._capitalised(term, self._worded(term)) or self._spelt(term)

    def _capitalised(self, term: Term, words: str) -> str:
        return words if self._said(term, lambda _: GAP)[0].startswith(GAP) else capitalised(words)

    def named(self, kind: str, term: Term) -> str:
        """Return something such as `norm cap` or `The goal trip(oslo)`. Words take the place of both parts."""
        if words := self._worded(term, is_rule=kind.lower() in ("norm", "advice")):
            return self._capitalised(term, words) if kind[0].isupper() else words
        return f"{kind} {self._spelt(term)}"

    def denial(self, condition: Term) -> str:
        """Return a clause that says that something does not hold."""
        return f"it is not so that {self(condition)}" if self.has_saying(condition) else f"{condition} does not hold"

    def listing(self, terms: Iterable[Term], joint: str = "and") -> str:
        return listing(map(self, terms), joint)

    def amount(self, number: Exact, resource: str) -> str:
        """Return so much of a resource. A wording with one argument is for this."""
        return (
            self._said(Struct(resource, (plain(number),)))[0]
            or f"{plain(number)} {self._said(resource)[0] or resource}"
        )

    def amounts(self, some: Mapping[str, Exact]) -> str:
        return listing(self.amount(number, name) for name, number in some.items())

    def call(self, term: Term) -> str:
        """Return a call with every argument, whatever its wording leaves out."""
        words, shown = self._said(term)
        if words:
            return words + self._rest(term, shown)
        return self._worded(term) or _by_name(parts(term)[0], self.arguments(term))

    def whole(self, term: Term) -> str:
        """Return a deed that is no external call, with any arguments that its wording leaves out."""
        words, shown = self._said(term)
        rest = [value_in_words(arg) for at, arg in enumerate(parts(term)[1]) if at not in shown]
        return f"{words} ({', '.join(rest)})" if words and rest else self(term)

    def outline(self, term: Term) -> str:
        """Return what a term is about, without any of its values."""
        name = parts(term)[0]
        signature = self._signature(term)
        return self._said(term, lambda _: GAP)[0] or (signature and signature.summary) or name

    def has_saying(self, term: Term) -> bool:
        return bool(self._said(term)[0])

    def arguments(self, term: Term) -> list[tuple[str, Term]]:
        """Return a call's arguments, each with its name if it has one. Its result and the absent ones are left out."""
        _, args, annots = parts(term)
        named = [(one.name, one.args[0]) for one in annots if isinstance(one, Struct) and len(one.args) == 1]
        if not named and (signature := self._signature(term)):
            named = [(one.name, value) for one, value in zip(signature.arguments, args, strict=False)]
        unnamed = [("", value) for value in args[len(named) :] if type(value) is not Var]
        return [(name, value) for name, value in named if value != ABSENT] + unnamed

    def _signature(self, term: Term) -> Signature | None:
        name, args, _ = parts(term)
        signature = self.signatures.get(name)
        is_enough = signature and (not args or len(args) >= sum(one.is_required for one in signature.arguments))
        return signature if is_enough else None

    def _spelt(self, term: Term) -> str:
        if type(term) is Struct and term.name in self.signatures and self._signature(term):
            return _by_name(term.name, self.arguments(term))
        return str(term)

    def _worded(self, term: Term, is_rule: bool = False) -> str:
        """Its `say` or its description, or nothing."""
        name = term.name if type(term) is Struct else term
        if not (isinstance(name, str) and (name in self.sayings or name in self.signatures)):
            return ""
        if (words := self._said(term)[0]) or is_rule or type(term) is str:
            return words
        signature = self._signature(term)
        return f"“{signature.summary}”{self._rest(term, ())}" if signature and signature.summary else ""

    def _rest(self, term: Term, shown: Container[str | int]) -> str:
        rest = [(name, value_in_words(value)) for name, value in self.arguments(term) if name not in shown]
        said = ", ".join(f"{name}: {value}" if name else value for name, value in rest)
        return f" ({said})" if said else ""

    def _said(self, term: Term, show: Callable[[Term], str] = value_in_words) -> tuple[str, list[str | int]]:
        """The words of the first `say` that matches, and the names and positions of the arguments that they show."""
        name = term.name if type(term) is Struct else term
        for saying in self.sayings.get(name, ()) if isinstance(name, str) else ():
            seen = self._seen_by(saying.pattern, term)
            if (bindings := match(saying.pattern, seen)) is not None:
                values = {var.name: value for var, value in bindings.items()}
                words = PLACEHOLDER.sub(lambda found: show(values.get(found[1], UNKNOWN)), saying.words)  # noqa: B023
                return words, _shown(saying, seen)
        return "", []

    def _seen_by(self, pattern: Term, term: Term) -> Term:
        """A call has its arguments by name too, and a pattern may leave out its last ones."""
        name, args, annots = parts(term)
        if not (self._signature(term) or (annots and not parts(pattern)[1])):
            return term
        if not annots and (signature := self._signature(term)):
            annots = tuple([Struct(one.name, (arg,)) for one, arg in zip(signature.arguments, args, strict=False)])
        return literal(name, args[: len(parts(pattern)[1])], annots)


def _shown(saying: Saying, seen: Term) -> list[str | int]:
    _, args, annots = parts(saying.pattern)
    used = PLACEHOLDER.findall(saying.words)
    pairs: list[tuple[str | int, Term]] = [*enumerate(args)]
    pairs += [(parts(named)[0], arg) for named, arg in zip(parts(seen)[2], args, strict=False) if is_literal(named)]
    pairs += [(one.name, one.args[0]) for one in annots if isinstance(one, Struct) and len(one.args) == 1]
    return [name for name, arg in pairs if type(arg) is Var and arg.name in used]


def _by_name(name: str, arguments: list[tuple[str, Term]]) -> str:
    shown = [f"{key}={spell(value)}" if key else spell(value) for key, value in arguments]
    return f"{name}({', '.join(shown)})" if shown else name


EXACT = Wording()
"""That of an agent with no `say` and no actions."""
