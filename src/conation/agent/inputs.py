"""Taking a caller's input: its text as a term, and its moment in the cycle."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from conation.agent.lock import LOCK
from conation.language.parser import parse_term
from conation.logic.arithmetic import is_calculated
from conation.logic.errors import ConationError, suggestion
from conation.logic.scope import Scope
from conation.logic.terms import Bindings, Struct, Term, Var, is_literal, literal, parts
from conation.logic.values import to_term

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

parsed = lru_cache(maxsize=1024)(parse_term)


def read(text: str | Struct, values: Mapping[str, object]) -> tuple[Term, Bindings]:
    """A text's term, and the bindings that keyword arguments give its variables."""
    if not isinstance(text, (str, Struct)):
        raise ConationError(f"expected AgentSpeak text, not {text!r}")
    term, names = (text, {}) if isinstance(text, Struct) else parsed(text)
    try:
        return term, {names[name]: to_term(value) for name, value in values.items()}
    except KeyError as error:
        raise ConationError(f"`{text}` has no variable `{error.args[0]}`{suggestion(error.args[0], names)}") from None


def read_literal(text: str | Struct, values: Mapping[str, object], scope: Scope) -> Term:
    term, bindings = read(text, values)
    if type(term) is Struct and _is_flat(term, len(bindings)):
        return Struct(term.name, tuple([bindings[arg] if type(arg) is Var else arg for arg in term.args]))
    return literal(*parts(scope.view().value(term, bindings)))


def read_call(text: str | Struct, values: Mapping[str, object], cycle: Cycle) -> Term:
    """After a bare name, keyword arguments are arguments by name."""
    if isinstance(text, str) and (text in cycle.actions or (values and text.isidentifier())):
        return literal(text, (), parts(to_term(values))[2])
    return read_literal(text, values, cycle.mind.scope)


def named(text: str | Struct, cycle: Cycle) -> Term:
    """A call without its values."""
    return literal(text, ()) if isinstance(text, str) and text in cycle.actions else read(text, {})[0]


@lru_cache(maxsize=1024)
def _is_flat(term: Struct, given: int) -> bool:
    """Whether each argument is a constant or one of so many variables."""
    is_simple = all(type(arg) is not Struct and not is_calculated(arg) for arg in term.args)
    named = {arg for arg in term.args if type(arg) is Var}
    return is_simple and is_literal(term) and not term.annots and not is_calculated(term) and len(named) == given


class Input:
    """Takes an input at the present time, and one at a time. Deliberation waits for the next run."""

    __slots__ = ("cycle", "is_change")

    def __init__(self, cycle: Cycle, is_change: bool) -> None:
        self.cycle, self.is_change = cycle, is_change

    def __enter__(self) -> Cycle:
        cycle = self.cycle
        LOCK.__enter__()
        try:
            if cycle.keeper is not None:
                cycle.keeper.prepare(self.is_change)
            if cycle.state.is_timed and not cycle.busy:
                cycle.catch_up()
        except BaseException:
            LOCK.__exit__()
            raise
        return cycle

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        """An input from a callback comes in mid-step, so it is saved with whatever called that back."""
        cycle = self.cycle
        try:
            if cycle.state.log.stale and not cycle.busy:
                cycle.review()
            if cycle.keeper is not None and kind is not None and not issubclass(kind, Exception):
                cycle.keeper.interrupt()
            elif cycle.keeper is not None and self.is_change and LOCK.depth == 1:
                cycle.keeper.save()
            if cycle.rounds is not None and (
                self.is_change or cycle.mind.ready or cycle.mind.events or cycle.mind.stale
            ):
                cycle.rounds.wake(cycle)
        finally:
            LOCK.__exit__()
