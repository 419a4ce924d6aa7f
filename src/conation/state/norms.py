"""The norms and advice in force, and the instances of the norms."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

from conation.language.formulas import atoms
from conation.language.syntax import Advice, Autonomy, Modality, Norm, Strategy, name_of
from conation.logic.names import folded_key
from conation.logic.terms import Struct, Term, Terms, bare, rewrite
from conation.state.chronicle import ENDED, Filings, Lasting
from conation.state.table import Key, Keys, Row, frozen

CALL = "#call"
"""The name under which an instance has the id of the call that began it, among its bindings."""


@frozen
class Enacted(Row):
    """A norm in force: an entry of the paper's abstract norm base."""

    norm: Norm
    issuer: str
    rank: int
    """0 for the program and its user, then 1, 2, ... down the list of authorities."""
    lifts: tuple[str, ...] = ()
    """For a permission, the prohibitions that it is an exception to."""
    derived: Terms | None = None
    """For a prohibition, what rules derived of its content when it last looked."""

    def groups(self) -> Keys:
        norm = self.norm
        about = {Struct(norm.modality.value, (name_of(part.content),)): None for part in norm.parts}
        return Struct("named", (norm.name,)), *about


class NormState(StrEnum):
    ACTIVE = "active"
    FULFILLED = "fulfilled"
    VIOLATED = "violated"
    LAPSED = "lapsed"


@frozen
class Instance(Lasting):
    """A norm that has begun to bind: an entry of the paper's norm instance base."""

    enacted: int
    name: str
    modality: Modality
    content: Term
    bindings: Mapping[str, Term]
    deadline: float | None = None
    about: Terms = ()
    """The values that it gives to the content's variables, if it gives a plain one to all that it could."""
    state: NormState = NormState.ACTIVE
    broken: bool = False
    raised: bool = False
    """Whether an obligation has been given its goal."""
    doubt: str = ""
    """For a prohibition that applies because its conditions cannot be judged, why they cannot."""
    standing: bool = True
    """Whether the condition that began it has held ever since, so that it cannot begin another."""
    superseded: Term | None = None
    """For an obligation whose norm was withdrawn while that condition held: the condition, until it stops holding."""
    met: Terms = ()
    """For an obligation about a formula, the literals for which a goal or an action has succeeded."""
    left: Term | None = None
    """What is left of that formula, once part of it holds."""
    ended: float = 0

    @property
    def owed(self) -> Terms:
        """The literals that would help to fulfil an obligation."""
        return atoms(self.content if self.left is None else self.left)

    def groups(self) -> Keys:
        keys: list[Key] = ["all"]
        if self.state is NormState.ACTIVE:
            keys += self.modality.value, active(self.enacted), active(self.enacted, self.modality, self.about)
            if self.doubt:
                keys.append(("doubtful", self.enacted))
            if self.modality is Modality.OBLIGED:
                keys += *{("owed", bare(one)): None for one in self.owed}, *["unraised"] * (not self.raised)
        if self.superseded is not None:
            keys += "superseded", *forerunners(self.content, self.bindings)
        if self.standing:
            keys += ("standing", self.enacted), occasion(self.enacted, self.bindings)
        return tuple(keys)

    def filings(self) -> Filings:
        if self.state is NormState.ACTIVE:
            return []
        return [(ENDED, self.ended), *((key, 0) for key in self.groups() if key != "all")]


def forerunners(content: Term, bindings: Mapping[str, Term]) -> Keys:
    """The groups of the withdrawn obligations that the same call began; or with no call, that share a literal."""
    marks = [bindings[CALL]] if CALL in bindings else map(likeness, atoms(content))
    return tuple({("superseded", mark): None for mark in marks})


def likeness(content: Term) -> Term:
    """Return a term that is equal for two contents that differ only in their variables."""
    return rewrite(content, lambda var: "_") if isinstance(content, Struct) else content


def active(enacted: int, modality: Modality | None = None, about: Terms = ()) -> Term:
    """The group of a norm's active instances; with its modality, of those among them that are about these values."""
    if modality is None:
        return f"active {enacted}"
    return Struct("about", (enacted, *(folded_key(about) if modality is Modality.FORBIDDEN else about)))


def occasion(enacted: int, bindings: Mapping[str, Term]) -> Term:
    """The group of the instance that a norm has for these bindings."""
    return Struct(f"occasion {enacted} {' '.join(bindings)}", tuple(bindings.values()))


@frozen
class Given(Row):
    """A piece of advice in force."""

    advice: Advice
    issuer: str
    rank: int

    def groups(self) -> Keys:
        advice = self.advice
        subject = Struct(advice.move, (name_of(advice.pattern),)) if advice.move in ("use", "do") else "goals"
        return Struct("named", (advice.name,)), subject


@frozen
class Direction(Row):
    """A strategy or a level of autonomy that was given at run time."""

    statement: Strategy | Autonomy

    def groups(self) -> Keys:
        return ("named", self.statement.name), "strategy" if isinstance(self.statement, Strategy) else "autonomy"


@frozen
class Revision(Row):
    """A motive that was added at run time; or, with no statement, one of the program's that was removed."""

    name: str
    """Or its text, if it has none."""
    statement: str = ""

    def groups(self) -> Keys:
        return (self.name,)


@frozen
class Episode(Row):
    """What someone was seen to do in some circumstances, and whether a sanction followed."""

    deeds: Terms
    circumstances: Terms
    is_sanctioned: bool
