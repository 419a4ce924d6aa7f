"""`why` and `what_if`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from operator import methodcaller
from typing import Any

from conation.api import performing
from conation.api.explanations import Explanation, Forecast, Remedy
from conation.api.views import schedule_of
from conation.explain.remedies import diagnose, when_it_fits
from conation.explain.why import entries_about, last_decision, latest_reason, own_entries, statement_named
from conation.language.delegation import TASK_CLAUSES
from conation.language.quantities import local
from conation.logic.errors import ConationError, suggestion
from conation.logic.terms import Struct, Term, bare, is_ground
from conation.lookahead.reach import has_plan
from conation.runtime.runtime import Runtime
from conation.runtime.texts import parsed
from conation.scheduling.handle import Handle
from conation.state.goals import GoalRow
from conation.state.state import State

_VERBS = ("repeal", "enact", "advise", "untell", "tell", "cancel", "suspend", "resume", "delegate")
_CLAUSES = (*TASK_CLAUSES, "from_")


def explain(runtime: Runtime, term: Term, id: int | None, conversation: str = "") -> Explanation:
    """Explain the goal with an id, or else whatever a term names. A call is judged in the conversation."""
    state = runtime.state
    goal = state.goals[id] if id else state.goals.find(("open", term))
    entries = tuple(own_entries(state, state.goals[id]))[::-1] if id else entries_about(state, term)
    if goal and goal.state in ("candidate", "suspended") and entries:
        beliefs, remedies = diagnose(runtime, goal.id)
        last, reason = last_decision(state, goal), latest_reason(state, goal)
        now = reason if last and reason != last.text else ""
        fits = None if (time := when_it_fits(runtime, goal.id)) is None else local(time, state.zone)
        return Explanation(term, entries, now, beliefs, list(map(Remedy, remedies)), fits)
    if (schedule := state.schedules.find(("term", term))) and not (goal or id):
        return Explanation(term, entries, f"It is to take on {schedule_of(runtime, schedule)}.")
    if found := statement_named(state, term):
        return Explanation(term, *found)
    verdict = None
    if not entries and isinstance(term, (str, Struct)) and is_ground(term):
        verdict = performing.check(runtime, term, {}, conversation)
    return Explanation(term, entries, "" if verdict is None or verdict.allowed else str(verdict))


def forecast(original: Runtime, copy: Handle) -> Forecast:
    """Let a copy that has had some changes deliberate, and return how it then differs."""
    copy.change(Runtime.settle)
    before, after = original.state, copy.runtime.state
    had = {goal.id for goal in before.goals if goal.is_open and goal.way}
    adopts = [bare(goal.term) for goal in after.goals if goal.is_open and goal.way and goal.id not in had]
    drops = [bare(goal.term) for goal in after.goals if goal.id in had and not goal.way]
    entries = [after.journal[id] for id in range(before.journal.last_id + 1, after.journal.last_id + 1)]
    unsure = [goal for goal in after.goals.group("open") if _awaits_plan(after, goal, before.goals.last_id)]
    unfounded = {goal.id for goal in unsure if goal.dormant}
    entries = [entry for entry in entries if entry.goal not in unfounded]
    doubts = [after.words(bare(goal.term)) for goal in unsure]
    return Forecast(copy, adopts, drops, after.questions.group("open"), entries, doubts)


def _awaits_plan(state: State, goal: GoalRow, last_real: int) -> bool:
    """Whether a goal is new to a copy, which has not run the `+candidate` plan that is for it."""
    is_new = goal.id > last_real and goal.origin != "initiative"
    return is_new and has_plan(state.library, Struct("candidate", (bare(goal.term),)), "+")


def given(inputs: Mapping[str, Any], resources: Mapping[str, float]) -> Iterator[Callable[[Any], object]]:
    """Yield the changes that `what_if` takes as keywords."""
    for word in inputs:
        if word not in (known := (*_VERBS, *_CLAUSES, "resources")) and not word[0].isupper():
            raise ConationError(f"`what_if` takes no `{word}`{suggestion(word, known)}")
    yield from (methodcaller("set_resource", name, amount) for name, amount in resources.items())
    values = {name: value for name, value in inputs.items() if name[0].isupper()}
    for verb in _VERBS:
        subjects = inputs.get(verb, [])
        for subject in subjects if isinstance(subjects, (list, tuple)) else [subjects]:
            is_term = isinstance(subject, str) and verb not in ("enact", "advise")
            named = parsed(subject)[1] if values and is_term else str(subject)
            options = {word: inputs[word] for word in _CLAUSES if word in inputs and verb == "delegate"}
            yield methodcaller(verb, subject, **options, **{name: values[name] for name in values if name in named})
