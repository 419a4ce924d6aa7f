"""`why` and `what_if`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import methodcaller
from typing import Any, TypeAlias

from conation.agent import performing
from conation.agent.agent import Agent
from conation.agent.cycle import Cycle
from conation.agent.imagining import imagined
from conation.agent.inputs import parsed
from conation.agent.remedies import diagnose
from conation.agent.views import Explanation, Forecast
from conation.language.statements import TASK_CLAUSES
from conation.logic.errors import ConationError, suggestion
from conation.logic.terms import SELF, Struct, Term, bare, is_ground
from conation.logic.unification import match
from conation.state.journal import Entry

Change: TypeAlias = Callable[[Agent], object]
_VERBS = ("repeal", "enact", "advise", "untell", "tell", "cancel", "suspend", "resume", "delegate")


def explain(agent: Agent, term: Term, id: int | None) -> Explanation:
    cycle = agent._cycle
    state = cycle.state
    entries = _about(cycle, term)
    goal = state.goals[id] if id else state.goals.find(("open", term))
    if goal and goal.state in ("candidate", "suspended") and entries:
        return Explanation(term, entries, "", *diagnose(cycle, goal.id, lambda remedy: _after(cycle, [remedy])._cycle))
    if norm := state.norms.find(Struct("named", (term,))):
        issuer = "the program or its user" if norm.issuer == SELF else norm.issuer
        return Explanation(term, entries, f"In force, from {issuer}: `{' '.join(norm.norm.text.split())}`")
    if motive := next((motive for motive in cycle.program.motives if motive.name == term), None):
        found = {entry.id: entry for about in (term, *motive.head) for entry in _about(cycle, bare(about))}
        return Explanation(term, tuple([found[id] for id in sorted(found)]), f"A motive: `{motive.text}`")
    is_call = not entries and isinstance(term, (str, Struct)) and is_ground(term)
    verdict = performing.check(cycle, term) if is_call else None
    return Explanation(term, entries, "" if verdict is None or verdict.allowed else str(verdict))


def _about(cycle: Cycle, pattern: Term) -> tuple[Entry, ...]:
    journal = cycle.state.journal
    if is_ground(pattern):
        return tuple(journal.group(pattern))
    return tuple([entry for entry in journal if any(match(pattern, one) is not None for one in entry.subjects)])


def _after(cycle: Cycle, changes: Sequence[Change]) -> Agent:
    """A copy that has had the changes, and has deliberated."""
    copy = Agent._of(imagined(cycle))
    for change in changes:
        if not callable(change):
            raise ConationError(f"{change!r} is not a remedy or a function; for text, name the input, as in tell=...")
        change(copy)
    copy._cycle.settle()
    return copy


def forecast(agent: Agent, changes: Sequence[Change]) -> Forecast:
    before, copy = agent._cycle.state, _after(agent._cycle, changes)
    after = copy._cycle.state
    had = {goal.id for goal in before.goals if goal.is_open and goal.way}
    adopts = [bare(goal.term) for goal in after.goals if goal.is_open and goal.way and goal.id not in had]
    drops = [bare(goal.term) for goal in after.goals if goal.id in had and not goal.way]
    entries = [after.journal[id] for id in range(before.journal.last_id + 1, after.journal.last_id + 1)]
    return Forecast(copy.goals, adopts, drops, copy.questions, entries)


def given(inputs: Mapping[str, Any], resources: Mapping[str, float]) -> Iterator[Change]:
    """The changes that `what_if` takes as keywords."""
    for word in inputs:
        if word not in (known := (*_VERBS, *TASK_CLAUSES, "resources")) and not word[0].isupper():
            raise ConationError(f"`what_if` takes no `{word}`{suggestion(word, known)}")
    yield from (methodcaller("set_resource", name, amount) for name, amount in resources.items())
    values = {name: value for name, value in inputs.items() if name[0].isupper()}
    for verb in _VERBS:
        subjects = inputs.get(verb, [])
        for subject in subjects if isinstance(subjects, (list, tuple)) else [subjects]:
            is_term = isinstance(subject, str) and verb not in ("enact", "advise")
            named = parsed(subject)[1] if values and is_term else str(subject)
            options = {word: inputs[word] for word in TASK_CLAUSES if word in inputs and verb == "delegate"}
            yield methodcaller(verb, subject, **options, **{name: values[name] for name in values if name in named})
