"""Bringing norms and advice into force, and withdrawing them. A change that is refused leaves all as it was."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from conation.judging import rulings
from conation.language.source import ProgramError
from conation.language.survey import history_asked, periods_asked
from conation.language.syntax import Advice, Autonomy, Norm, Ruling, Strategy, parts_of
from conation.language.traps import Reader, reading, undefined
from conation.logic.builtins import is_internal
from conation.logic.errors import ConationError, suggestion
from conation.logic.terms import SELF, Struct
from conation.lookahead.reach import ANY
from conation.norms.enactment import lifts, rank
from conation.policy.forgetting import warn_of_gaps
from conation.policy.gate import Gate
from conation.policy.linking import report_fault
from conation.policy.links import in_force
from conation.policy.signatures import check_rule
from conation.state.dependencies import DELIBERATION
from conation.state.norms import Enacted, Given
from conation.state.state import State
from conation.state.table import changed


class WouldReplace(ConationError):
    """A new rule has the name of one that is in force, and may not replace it."""


def _norm(state: State, name: str) -> Enacted | None:
    return state.norms.find(Struct("named", (name,))) if state.has("norms") else None


def _advice(state: State, name: str) -> Given | None:
    return state.advice.find(Struct("named", (name,))) if state.has("advice") else None


def _rank(state: State, issuer: str) -> int:
    return rank(issuer, state.program.authorities) or 0


def one_line(rule: Ruling | Strategy | Autonomy) -> str:
    return " ".join(rule.text.split())


def _check(state: State, rule: Ruling, issuer: str, may_replace: bool) -> None:
    norm, advice = _norm(state, rule.name), _advice(state, rule.name)
    old, other = (norm, advice) if isinstance(rule, Norm) else (advice, norm)
    if other is not None:
        kind = "a norm" if other is norm else "a piece of advice"
        raise ProgramError(rule.place, f"`{rule.name}` is already the name of {kind}; give this another")
    if old is not None:
        _check_rank(state, old, issuer)
        if not may_replace:
            raise WouldReplace(f"this would replace `{one_line(old.norm if isinstance(old, Enacted) else old.advice)}`")
    for part in parts_of([rule]):
        _check_traps(state, part)
        check_rule(part, state.actions, state.program)


def _check_traps(state: State, rule: Ruling) -> None:
    """Raise the first of a rule's traps. For one that comes at run time, the agent's beliefs count as defined too."""
    for trap in rulings.traps(state, rule):
        raise trap
    unknown, tables = reading(state.program, rule).unknown, state.beliefs.tables
    for key in [key for key in unknown if key not in tables and rule not in state.program.positions]:
        if meant := Reader.of(state.program).vocabulary.meant(key, tables):
            raise undefined(unknown[key], key, meant)


def report_traps(state: State) -> None:
    """Say in the journal which of a stored agent's rules have traps."""
    for rule in in_force(state):
        for trap in rulings.traps(state, rule)[:1]:
            report_fault(state, rule.name, f"{trap.place}: {trap.message}")


def _check_rank(state: State, rule: Enacted | Given, issuer: str) -> None:
    if rule.rank < _rank(state, issuer):
        named = f"norm {rule.norm.name}" if isinstance(rule, Enacted) else f"advice {rule.advice.name}"
        raise ConationError(f"{named} comes from a higher authority than {issuer}")


def enact(gate: Gate, norms: Sequence[Norm], issuer: str, *, quietly: bool = False, may_replace: bool = True) -> None:
    """Bring norms into force, each in place of any of the same name."""
    state = gate.state
    for norm in norms:
        _check(state, norm, issuer, may_replace)
    replaced = [old for norm in norms if (old := _norm(state, norm.name))]
    standing = [enacted.norm for enacted in state.norms if enacted not in replaced] + list(norms)
    exceptions = [lifts(state.program, norm, standing) for norm in norms]
    for enacted in replaced:
        gate.monitor.withdraw(enacted)
    for norm, lifted in zip(norms, exceptions, strict=True):
        gate.monitor.add(Enacted(state.norms.next_id(), norm, issuer, _rank(state, issuer), lifted))
        if not quietly:
            source = "its user" if issuer == SELF else f"{issuer}, who is an authority"
            state.note("enacted", f"Accepts `{one_line(norm)}` from {source}.", norm.name)
    record(gate, history_asked(norms))
    warn_of_gaps(state, periods_asked(norms))
    _changed(gate, [norm.name for norm in norms])
    gate.record_causes()


def repeal(gate: Gate, name: str, issuer: str, *, quietly: bool = False) -> None:
    """Withdraw a norm."""
    state = gate.state
    if (enacted := _norm(state, name)) is None:
        raise ConationError(f"there is no norm `{name}`{suggestion(name, [e.norm.name for e in state.norms])}")
    _check_rank(state, enacted, issuer)
    gate.monitor.withdraw(enacted)
    _changed(gate, [name])
    if not quietly:
        who = "its user" if issuer == SELF else issuer
        state.note("repealed", f"{state.words.named('Norm', name)} is repealed by {who}.", name)


def advise(
    gate: Gate, pieces: Sequence[Advice], issuer: str, *, quietly: bool = False, may_replace: bool = True
) -> None:
    """Take advice, each piece in place of any of the same name."""
    state = gate.state
    for piece in pieces:
        _check(state, piece, issuer, may_replace)
    for piece in pieces:
        if old := _advice(state, piece.name):
            state.advice.delete(old.id)
        state.advice.put(Given(state.advice.next_id(), piece, issuer, _rank(state, issuer)))
        if not quietly:
            state.note(
                "advised", f"Takes `{one_line(piece)}` from {'its user' if issuer == SELF else issuer}.", piece.name
            )
    record(gate, history_asked(pieces))
    warn_of_gaps(state, periods_asked(pieces))
    _advice_changed(gate, [piece.name for piece in pieces])


def withdraw(gate: Gate, name: str) -> bool:
    """Withdraw a piece of advice, and return whether there was one of that name."""
    if old := _advice(gate.state, name):
        gate.state.advice.delete(old.id)
        gate.state.note("advised", f"{gate.state.words.named('Advice', name)} is withdrawn.", name)
        _advice_changed(gate, [name])
    return old is not None


def _advice_changed(gate: Gate, names: Sequence[str]) -> None:
    _changed(gate, names)
    if gate.state.has("goals"):
        gate.state.dependencies.invalidate(DELIBERATION)


def _changed(gate: Gate, names: Sequence[str]) -> None:
    if gate.state.misfits:
        gate.state.misfits = {name: cause for name, cause in gate.state.misfits.items() if name not in names}
    gate.changed()


def record(gate: Gate, names: Iterable[str]) -> None:
    """Have `.done` and `.total` count these actions from now on, with their calls that are open or on record."""
    state = gate.state
    if not (new := {action for name in names for action in state.program.actions_named(name)} - state.recorded):
        return
    for name in sorted(new) if state.has_begun else ():
        if state.archive is None or is_internal(name) or name == ANY:
            state.note("warning", f"`.done` and `.total` count `{name}` only from now on; it was not recorded before.")
        elif ANY in (gaps := state.calls.gaps):
            gaps.setdefault(name, gaps[ANY])
    state.recorded |= new
    for call in state.calls.open():
        if call.attempts and not call.is_counted and gate.counts(call.deed):
            state.calls.put(changed(call, time=state.stamp(), is_counted=True))
    gate.changed()
