"""Taking an intention's deeds through the gate, with the breaches and the confirmations that it holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from conation.actions.deeds import Deed, Objection, as_breach, filled
from conation.execution import waiting
from conation.execution.intentions import Intention, Wait
from conation.execution.machine import Machine
from conation.logic.builtins import BUILTINS
from conation.logic.errors import Failure
from conation.logic.terms import Term, Terms, Var
from conation.logic.unification import overlap, subsumes
from conation.policy.gate import Refusal, call_deeds
from conation.state.goals import Way
from conation.state.table import changed


def is_licensed(it: Intention | None, objection: Objection) -> bool:
    """Whether deliberation chose this very breach for this intention."""
    if it is None or objection.instance is None:
        return False
    return any(
        licence.instance == objection.instance and overlap(filled(licence.deed, Var), objection.deed)
        for licence in it.licences
    )


def walls(it: Intention | None, objections: Iterable[Objection]) -> list[Objection]:
    """Return the objections that neither a licence nor a yes can get past."""
    return [one for one in objections if one.force != "confirm" and not is_licensed(it, one)]


def refused(m: Machine, against: Sequence[Objection], **details: str) -> Refusal:
    """Write a refusal in the journal, and return it."""
    names = dict.fromkeys(one.name for one in against)
    note_refusal(m, "Does not go ahead", against, against[0].deed, *names, **details)
    return Refusal(against[0])


def note_refusal(m: Machine, how: str, against: Sequence[Objection], *subjects: Term, **details: str) -> None:
    """Write both the authors' words and what they stand in for. The entry's `public` has only the first."""
    words = m.state.words
    public = f"{how}, because {'. Also, '.join(dict.fromkeys(one.told(words) for one in against))}."
    if private := "; ".join(dict.fromkeys(filter(None, (one.private(words) for one in against)))):
        m.state.note("refused", f"{public} In full: {private}.", *subjects, public=public, **details)
    else:
        m.state.note("refused", public, *subjects, **details)


def _unconfirmed(m: Machine, it: Intention | None, verdicts: list[list[Objection]]) -> Objection | None:
    """Raise a Refusal, or return any advice that wants the user asked first."""
    if not any(verdicts):
        return None
    against = [objection for objections in verdicts for objection in objections]
    if standing := walls(it, against):
        raise refused(m, standing)
    approved = it.approved if it else ()
    asking = (one for one in against if one.force == "confirm")
    return next((one for one in asking if not any(subsumes(deed, one.deed) for deed in approved)), None)


def let_through(m: Machine, it: Intention | None, deeds: Sequence[Deed], verdicts: list[list[Objection]]) -> None:
    """Record that some deeds start. A goal, and the equal effect, belief or action of its plan, are one breach."""
    for deed, objections in zip(deeds, verdicts, strict=True):
        breaches = objections and [objection for objection in objections if objection.force == "norm"]
        if breaches and it is not None:
            is_new, it.broken = as_breach(deed, it.broken)
            breaches = breaches * is_new
        m.gate.let_through(deed, breaches)


def _admitted(m: Machine, it: Intention | None, deeds: Sequence[Deed], is_trial: bool) -> Objection | None:
    verdicts = m.gate.verdicts(deeds)
    if (held := _unconfirmed(m, it, verdicts)) is None and not is_trial:
        let_through(m, it, deeds, verdicts)
        for gate in m.gate.chain() if deeds and deeds[0].kind == "action" else ():
            gate.count(deeds[0])
    return held


def admit(m: Machine, it: Intention | None, deeds: Sequence[Deed], *, is_trial: bool = False) -> None:
    """Judge deeds that cannot wait for an answer, and raise a Refusal or record them. A trial records nothing."""
    if held := _admitted(m, it, deeds, is_trial):
        raise Refusal(held)


def admit_or_ask(
    m: Machine, it: Intention, deeds: Sequence[Deed], event: str, term: Term, way: Way | None = None
) -> bool:
    """Return whether some deeds go ahead now. If the user must be asked first, the intention waits.

    A `.send` is only tried here. Each of its messages is admitted as it goes.
    """
    held = _admitted(m, it, deeds, is_trial=event == "do" and bool(deeds) and deeds[0].name == ".send")
    if held is not None:
        wait = Wait("question", waiting.step_of(it), term, event, since=m.state.now(), way=way, asked=held.deed)
        waiting.begin(m, it, changed(wait, approved=it.approved, question=m.host.confirm(it, held)))
    return held is None


def admit_call(m: Machine, name: str, args: Terms) -> None:
    """Admit an internal action that is part of a condition, and so cannot wait."""
    if BUILTINS[name].kind == "step" or (name == ".send" and len(args) > 3):
        raise Failure("ia_failed", f"`{name}` can only be a step of a plan, not part of a condition")
    m.stepping = False
    if name in m.watched:
        admit(m, m.current, call_deeds(name, args), is_trial=name == ".send")
