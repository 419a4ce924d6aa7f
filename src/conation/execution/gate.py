"""The gate: the one check that every action, goal and added belief passes.

It knows nothing of norms or advice. They are installed in it as checks.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

from conation.execution import lifetimes
from conation.foresight.reach import ANY, leading_to
from conation.language.quantities import Exact
from conation.logic.builtins import is_internal
from conation.logic.errors import Failure
from conation.logic.scope import View
from conation.logic.terms import Atom, Struct, Term, Terms, Var, bare, is_list, literal, parts, rewrite, unlisted
from conation.logic.unification import overlap, subsumes
from conation.state.deeds import UNKNOWN, Deed, Objection, filled

if TYPE_CHECKING:
    from conation.execution.intentions import Intention
    from conation.execution.mind import Host, Mind


class Check:
    """Something that has a say in deeds, or keeps track of them."""

    def judged(self) -> Iterable[str]:
        """The names of the deeds that it may object to or weigh. `ANY` stands for all."""
        return ()

    def tracked(self) -> Iterable[str]:
        """The names of other deeds that it must hear of."""
        return ()

    def objections(self, deed: Deed, view: View) -> Iterable[Objection]:
        return ()

    def weight(self, deed: Deed, view: View) -> Exact:
        return 0

    def has_preferences(self) -> bool:
        return False

    def started(self, deed: Deed, breaches: Sequence[Objection]) -> None:
        """The gate has let a deed through, perhaps in knowing breach."""

    def succeeded(self, deed: Deed, result: Term | None) -> None:
        """A goal or an action has ended well."""

    def awaits(self, goal: Term) -> bool:
        """Whether it needs to hear that this goal has succeeded."""
        return False


class Refusal(Failure):
    """The gate stopped a deed."""

    def __init__(self, objection: Objection) -> None:
        source = Struct("norm" if objection.force == "norm" else "advice", (Atom(objection.name),))
        super().__init__("forbidden", str(objection), source)
        self.objection = objection


class _Everything:
    def __contains__(self, name: object) -> bool:
        return True


EVERYTHING: Container[str] = _Everything()


class Gate:
    __slots__ = ("_careful", "changes", "checks", "mind")

    def __init__(self, mind: Mind) -> None:
        self.mind = mind
        self.checks: tuple[Check, ...] = ()
        self.changes = 0
        self._careful: Container[str] | None = None

    def install(self, check: Check) -> None:
        self.checks += (check,)
        self.changed()

    def changed(self) -> None:
        """Say that the checks, the plans or the actions are not what they were."""
        self.changes += 1
        self._careful = None
        self.mind.watched = EVERYTHING

    def is_careful(self, name: str) -> bool:
        """Whether choosing a plan for this name needs look-ahead."""
        return name in self._surveyed()

    def _surveyed(self) -> Container[str]:
        if self._careful is None:
            self._careful = self._survey()
        return self._careful

    def _survey(self) -> Container[str]:
        """Work out which names compiled code must bring to the gate."""
        mind = self.mind
        judged = {name for check in self.checks for name in check.judged()}
        judged |= {a.name for a in mind.actions.values() if any(parts(e)[0] in judged for e, _ in a.effects)}
        careful = leading_to(mind.state.library, frozenset(judged))
        if ANY in judged or ANY in careful:
            return EVERYTHING
        tracked = {name for check in self.checks for name in check.tracked()} | set(mind.listening)
        tracked |= lifetimes.followed(mind.state.library)
        mind.watched = EVERYTHING if ANY in tracked else careful | judged | tracked or careful
        return careful

    def objections(self, deed: Deed, view: View) -> list[Objection]:
        """All that stands against a deed. If a check itself goes wrong, that stands against it."""
        try:
            return [objection for check in self.checks for objection in check.objections(deed, view)]
        except Exception as error:
            return [Objection("never", "gate", bare(deed.term), doubt=f"{type(error).__name__}: {error}")]

    def judge(self, deeds: Sequence[Deed]) -> list[Objection]:
        view = self.mind.scope.view(strict=True)
        return [objection for deed in deeds for objection in self.objections(deed, view)]

    def admit(self, it: Intention | None, deeds: Sequence[Deed]) -> Objection | None:
        """Judge deeds as they start, and record them.

        Raises a Refusal, or gives the advice that wants the user asked first, or None if they may go ahead.
        """
        view = self.mind.scope.view(strict=True)
        verdicts = [(deed, self.objections(deed, view)) for deed in deeds]
        against = [objection for _, objections in verdicts for objection in objections]
        for objection in against:
            if objection.force != "confirm" and not is_licensed(it, objection):
                self.mind.host.refused(objection)
                raise Refusal(objection)
        for objection in against:
            if objection.force == "confirm" and not is_approved(it, objection):
                return objection
        for deed, objections in verdicts:
            self._record(it, deed, [objection for objection in objections if objection.force == "norm"])
        return None

    def _record(self, it: Intention | None, deed: Deed, breaches: list[Objection]) -> None:
        """A goal, and the equal effect, belief or action of its plan, are one breach."""
        if it is not None:
            it.approved = ()
            if breaches and deed.kind != "goal" and bare(deed.term) in it.broken:
                breaches = []
            elif breaches and deed.kind in ("goal", "effect"):
                it.broken += (bare(deed.term),)
        for check in self.checks:
            check.started(deed, breaches)

    def succeeded(self, deed: Deed, result: Term | None = None) -> None:
        for check in self.checks:
            check.succeeded(deed, result)

    def awaits(self, goal: Term) -> bool:
        return any(check.awaits(goal) for check in self.checks)

    def expects(self, deed: Deed, view: View) -> tuple[list[Objection], Exact]:
        if not self.checks:
            return [], 0
        self._surveyed()
        if deed.name not in self.mind.watched:
            return [], 0
        strict = view.view(strict=True)
        strict.predicting = True
        against = [objection for objection in self.objections(deed, strict) if objection.force != "confirm"]
        return against, sum((check.weight(deed, strict) for check in self.checks), 0)

    @property
    def clock(self) -> Host:
        return self.mind.host

    def has_preferences(self) -> bool:
        return any(check.has_preferences() for check in self.checks)

    def action_deeds(self, call: Term) -> list[Deed]:
        name, args, _ = parts(call)
        if is_internal(name):
            return call_deeds(name, args)
        if name not in self.mind.actions:
            return [Deed("action", call)]
        try:
            return self.mind.actions[name].prepare(args)[1]
        except Failure:
            return [Deed("action", rewrite(call, lambda _: UNKNOWN))]


def call_deeds(name: str, args: Terms) -> list[Deed]:
    """An internal action as the gate sees it. Sending lists is sending each element to each receiver."""
    deeds = [Deed("action", literal(name, args), 3 if name == ".send" else None)]
    if name == ".send" and len(args) > 2 and (is_list(args[0]) or is_list(args[2])):
        receivers, contents = (unlisted(arg)[0] if is_list(arg) else [arg] for arg in (args[0], args[2]))
        deeds = [Deed("action", Struct(name, (to, args[1], one, *args[3:])), 3) for to in receivers for one in contents]
    return deeds


def is_approved(it: Intention | None, objection: Objection) -> bool:
    return it is not None and any(subsumes(deed, objection.deed) for deed in it.approved)


def is_licensed(it: Intention | None, objection: Objection) -> bool:
    """Whether deliberation chose this very breach for this intention."""
    if it is None or objection.instance is None:
        return False
    return any(
        licence.instance == objection.instance and overlap(filled(licence.deed, Var), objection.deed)
        for licence in it.licences
    )
