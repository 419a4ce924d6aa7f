"""Grading an instance of a norm, from the ways that look-ahead finds now."""

from __future__ import annotations

from conation.deliberation.prospects import Prospects
from conation.execution.machine import Machine
from conation.language.syntax import Modality
from conation.logic.terms import bare
from conation.norms.consistency import Consistency, consistent_with_intentions, consistent_with_norms, grade, weakest
from conation.state.norms import Instance


def graded(machine: Machine, row: Instance) -> Consistency:
    """Return how consistent an instance is with the norms and the adopted goals."""
    state = machine.state
    ways = Prospects(machine, machine.scope.view()).ways
    obliged = [bare(instance.content) for instance in state.instances.group(Modality.OBLIGED.value)]
    adopted = [goal for goal in state.goals.group("adopted") if goal.way]
    if row.modality is Modality.OBLIGED:
        others = [goal for goal in adopted if bare(goal.term) != bare(row.content)]
        intended = [effect for goal in others if goal.way for effect in (bare(goal.term), *goal.way.effects)]
        found = ways(row.content)
        return grade(consistent_with_norms(w, obliged) and consistent_with_intentions(w, intended) for w in found)
    enacted = state.norms.rows.get(row.enacted)
    names = {row.name, *(enacted.lifts if enacted else ())}
    goals = obliged + [goal.term for goal in adopted]
    return weakest(grade(names.isdisjoint(o.name for o in way.objections) for way in ways(goal)) for goal in goals)
