"""Deeds, and what can be said against one."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from conation.actions.wording import EXACT, UNKNOWN, Wording
from conation.language.prose import listing
from conation.logic.decimals import Exact
from conation.logic.spelling import MASK, RELATIONS, sentence, spell
from conation.logic.terms import Struct, Term, Terms, Var, bare, is_literal, literal, parts, subterms

MISSED = "[missed]"
"""The name of a part of a condition that does not hold."""
_LONGEST_SHOWN = 200


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def explained(cause: Terms, words: Wording = EXACT) -> str:
    """Return in words the parts of a condition that have decided it."""
    said = []
    for part in cause:
        if isinstance(part, Struct) and part.name == MISSED:
            missed = part.args[0]
            said.append(
                words.denial(missed) if words.has_saying(missed) else f"{shortened(sentence(missed))} does not hold"
            )
        elif words.has_saying(part):
            said.append(shortened(words(part)))
        else:
            said.append(shortened(sentence(part)) + ("" if parts(part)[0] in RELATIONS else " holds"))
    return listing(dict.fromkeys(said))


def is_unknown(*terms: Term) -> bool:
    return UNKNOWN in subterms(*terms)


def filled(term: Term, value: Callable[[], Term]) -> Term:
    """A predicted term with something in the place of each unknown value."""
    if type(term) is not Struct or not is_unknown(term):
        return term
    return value() if term == UNKNOWN else Struct(term.name, tuple([filled(arg, value) for arg in term.args]))


@dataclass(slots=True, unsafe_hash=True)
class Deed:
    """Something that the agent is about to do. The use of a plan is named by its label.

    An adoption is a created agent's taking on of a goal, which only its makers' advice has a say in.
    """

    kind: Literal["action", "goal", "belief", "effect", "plan", "adoption"]
    term: Term
    required: int | None = None
    """For an external action, how many of its arguments a caller must give."""
    masked: Term | None = None
    """If the term holds secrets, the term without them. Only this may be shown or kept."""
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        return self.term.name if type(self.term) is Struct else parts(self.term)[0]

    @property
    def has_result(self) -> bool:
        """Whether it is a call whose last argument waits for what it gives."""
        return isinstance(self.term, Struct) and not self.term.ground

    @property
    def named(self) -> dict[str, Term]:
        """An external call's arguments by name."""
        return {key: value for key, (value,), _ in map(parts, parts(self.term)[2])}

    @property
    def unnamed(self) -> Terms:
        """Its further arguments, without the one for its result."""
        _, args, annots = parts(self.term)
        return tuple([arg for arg in args[len(annots) :] if type(arg) is not Var])

    def seen_by(self, pattern: Term) -> Term:
        """Return the term in the shape of a pattern that names it or one of its groups.

        An action may be matched by its bare name, by the names of its arguments, or without its defaults.
        """
        term = self.term
        is_named = type(term) is Struct and type(pattern) is Struct and term.name == pattern.name
        if is_named and len(term.args) == len(pattern.args):  # type: ignore[union-attr]
            return term
        if self.kind != "action" or not is_literal(pattern):
            return term
        _, args, annots = parts(term)
        name, wanted, _ = parts(pattern)
        fits = not wanted or (self.required is not None and len(wanted) >= self.required)
        kept = args[: len(wanted)] if fits else args
        return literal(name, kept, annots)

    @property
    def shown(self) -> Term:
        """An unregistered action has only names for its arguments, so those stay."""
        term = self.masked or self.term
        return term if self.required == 0 and type(term) is Struct and not term.args else bare(term)

    @property
    def public(self) -> Deed:
        """The deed without its secrets."""
        return self if self.masked is None else Deed(self.kind, self.masked, self.required)

    @property
    def by_name(self) -> str:
        """An external call as its user reads it, such as `pay(to="Ada", amount=5)`."""
        return EXACT.call(self.public.term)

    def redacted(self, text: str) -> str:
        """Return a text with the deed's secrets masked, however they are quoted."""
        for secret in self.secrets:
            for form in (spell(secret)[1:-1], repr(secret)[1:-1], json.dumps(secret)[1:-1], secret):
                text = text.replace(form, MASK)
        return text


def as_breach(deed: Deed, broken: Terms) -> tuple[bool, Terms]:
    """Return whether a forbidden deed is a breach of its own, and what is then known to be broken.

    A goal or an effect is one breach with the equal effects and beliefs that follow, and with the first equal action.
    """
    if deed.kind == "goal" or deed.shown not in broken:
        return True, broken + (deed.shown,) * (deed.kind in ("goal", "effect"))
    if deed.kind != "action":
        return False, broken
    called = Struct("[called]", (deed.shown,))
    return (False, (*broken, called)) if broken.count(called) < broken.count(deed.shown) else (True, broken)


def terms_of(deeds: Iterable[Deed]) -> list[Term]:
    """Return what some deeds do or make true."""
    return [deed.term for deed in deeds if deed.kind not in ("plan", "adoption")]


Force: TypeAlias = Literal["norm", "never", "confirm"]
Missed: TypeAlias = tuple[tuple[str, str, str], ...]
"""Permissions that might have lifted a prohibition: the name of each, why it has not, and any words of its author's."""


@dataclass(slots=True, unsafe_hash=True)
class Objection:
    """A norm or a piece of advice that stands against a deed."""

    force: Force
    name: str
    deed: Term
    instance: int | None = None
    """The prohibition's instance, if it may be broken."""
    lasting: bool = True
    """Whether it holds whatever is believed, and whenever the deed is done."""
    doubt: str = ""
    """Why its condition could not be judged, if that is why it applies."""
    clauses: str = ""
    """Its conditions, as they are written."""

    cause: Terms = field(default=(), compare=False)
    """The parts of those that have decided it, with their values."""
    words: str = field(default="", compare=False)
    """Its author's, to be said in the place of all that."""
    missed: Missed = field(default=(), compare=False)
    price: Exact | None = None
    """What breaking it takes from the worth of a way, if it may be broken for that."""

    def source(self, wording: Wording) -> str:
        """Return the advice that wants a confirmation, as a question gives it."""
        named = f"of {wording.named('advice', self.name)}"
        if self.words:
            return f"{named}: {self.words.rstrip('.')}"
        return (
            f"{named}, since {explained(self.cause, wording)}"
            if self.cause and not wording.has_saying(self.name)
            else named
        )

    def _head(self, wording: Wording) -> str:
        rule = wording.named("norm" if self.force == "norm" else "advice", self.name)
        return f"{rule} {'asks for confirmation of' if self.force == 'confirm' else 'forbids'} {wording(self.deed)}"

    def _detail(self, wording: Wording, with_words: bool) -> str:
        """A rule that has a wording goes without its conditions as they are written."""
        written = "" if wording.has_saying(self.name) else self.clauses
        cause = explained(self.cause, wording) if self.cause and written != f"when {self.cause[0]}" else ""
        doubt = f" (which cannot be judged: {self.doubt})" if self.doubt else ""
        missed = [
            f"; {wording.named('norm', name)} does not permit it: {(with_words and words) or why}"
            for name, why, words in self.missed
        ]
        return f"{self._head(wording)}{written and ' '}{written}{cause and ', since '}{cause}{doubt}{''.join(missed)}"

    def told(self, wording: Wording = EXACT) -> str:
        """Return what a caller may be told."""
        return f"{self._head(wording)}: {self.words.rstrip('.')}" if self.words else self._detail(wording, True)

    def __str__(self) -> str:
        return self.told()

    def private(self, wording: Wording = EXACT) -> str:
        """Return all that its authors' words stand in for, if they do."""
        return self._detail(wording, False) if self.words or any(words for *_, words in self.missed) else ""
