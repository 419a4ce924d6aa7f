"""Bringing a stored agent from one program to the next. Only the differences are applied, and they are reported."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import TypeVar

from conation.agent import tasks
from conation.agent.cycle import Cycle
from conation.commitment.reasons import listing
from conation.language.program import Program
from conation.language.quantities import plain
from conation.language.source import ProgramError
from conation.language.statements import placed
from conation.language.syntax import Advice, Derivation, Fact, Norm, only
from conation.logic.rules import Rule
from conation.logic.terms import SELF, bare, parts, predicate, sourced
from conation.motives.character import character_of
from conation.state.ledger import Stock
from conation.state.log import DELIBERATION

T = TypeVar("T")
R = TypeVar("R", Norm, Advice)


def upgrade(cycle: Cycle, earlier: Sequence[Program]) -> None:
    """The cycle already has the new program, and still has the state that the old one left."""
    cycle.note("upgraded", "The program has changed.")
    if cycle.blueprint.recorded:
        cycle.history.keep(cycle.blueprint.recorded)
    _resources(cycle, earlier)
    for step in (_plans, _rules, _norms, _advice, _facts, _motives, _goals):
        step(cycle, earlier[-1], cycle.program)
    cycle.state.log.touch(DELIBERATION)
    cycle.review()


def _only_in(some: Iterable[T], others: Iterable[T], key: Callable[[T], object]) -> list[T]:
    left = Counter(map(key, others))
    found = []
    for one in some:
        left[key(one)] -= 1
        found += [one] * (left[key(one)] < 0)
    return found


def _compared(
    cycle: Cycle, what: str, old: Sequence[T], new: Sequence[T], key: Callable[[T], str]
) -> tuple[list[T], list[T]]:
    """What has gone, and what has come."""
    gone, come = _only_in(old, new, key), _only_in(new, old, key)
    for verb, some in (("no longer has", gone), ("now has", come)):
        if some:
            cycle.note(
                "upgraded", f"It {verb} the {what}{'s' * bool(some[1:])} {listing(f'`{key(x)}`' for x in some)}."
            )
    return gone, come


def _words(text: str) -> str:
    return " ".join(text.split()).rstrip(". ")


def _resources(cycle: Cycle, earlier: Sequence[Program]) -> None:
    """One that has gone stays in the ledger, since begun ways may hold it and it may come back."""
    stocks, new = cycle.state.ledger.stocks, cycle.program
    declared = {name: resource for program in earlier for name, resource in program.resources.items()}
    for name in earlier[-1].resources:
        if name not in new.resources:
            cycle.note(
                "warning", f"The program no longer has {name}. No other resource takes over its use or bookings."
            )
    for name, resource in new.resources.items():
        stock, was = stocks.find(name), declared.get(name)
        if stock is None or was is None:
            stocks.put(Stock(stocks.next_id(), name, resource.amount, resource.reusable, resource.is_calendar))
            cycle.note("upgraded", f"It now has the resource {name}.")
        elif stock.is_calendar != resource.is_calendar:
            raise ProgramError(resource.place, f"the stored agent has `{name}` as another kind of resource; rename it")
        elif (was.amount, was.reusable) != (resource.amount, resource.reusable):
            amount = resource.amount + stock.amount - was.amount
            stocks.update(stock.id, amount=amount, reusable=resource.reusable)
            cycle.note("upgraded", f"The amount of {name} goes from {plain(stock.amount)} to {plain(amount)}.")


def _plans(cycle: Cycle, old: Program, new: Program) -> None:
    """Plans that were added as it ran stay, and those that were removed stay away."""
    _compared(cycle, "plan", old.plans, new.plans, lambda plan: _words(plan.text))
    library = cycle.mind.own_library()
    present, written = library.plans(), {plan.hash for plan in old.plans}
    removed = written - {plan.hash for plan in present}
    first = list(takewhile(lambda plan: plan.hash not in written, present)) if written - removed else []
    last = [plan for plan in present[len(first) :] if plan.hash not in written]
    library.replace([*first, *(plan for plan in new.plans if plan.hash not in removed), *last])


def _spelt(rule: Rule) -> str:
    return f"{rule.head} :- {rule.body}"


def _rules(cycle: Cycle, old: Program, new: Program) -> None:
    before, after = ([node.rule for node in only(Derivation, program.statements)] for program in (old, new))
    gone, come = _compared(cycle, "rule", before, after, _spelt)
    beliefs = cycle.state.beliefs
    for key in {predicate(rule.head): None for rule in gone + come}:
        added = _only_in(beliefs.writable(key).rules, before, _spelt)
        beliefs.set_rules(key, [*(rule for rule in after if predicate(rule.head) == key), *added])


def _facts(cycle: Cycle, old: Program, new: Program) -> None:
    before, after = (only(Fact, program.statements) for program in (old, new))
    gone, come = _compared(cycle, "fact", before, after, lambda fact: str(fact.term))
    for change, facts in ((cycle.disbelieve, gone), (cycle.believe, come)):
        for fact in facts:
            name, args, annots = parts(cycle.mind.scope.value(fact.term))
            change((name, args, sourced(annots)))


def _norms(cycle: Cycle, old: Program, new: Program) -> None:
    in_force = {enacted.norm.name: enacted.norm for enacted in cycle.state.norms}
    gone, come = _rulings(cycle, old.norms, new.norms, in_force)
    for norm in gone:
        cycle.duties.repeal(norm.name, SELF)
    if come:
        cycle.duties.enact(come, SELF, quietly=True)


def _advice(cycle: Cycle, old: Program, new: Program) -> None:
    in_force = {given.advice.name: given.advice for given in cycle.state.advice}
    gone, come = _rulings(cycle, old.advice, new.advice, in_force)
    for advice in gone:
        cycle.guidance.withdraw(advice.name)
    if come:
        cycle.guidance.give(come, SELF, quietly=True)


def _rulings(cycle: Cycle, old: Sequence[R], new: Sequence[R], in_force: Mapping[str, R]) -> tuple[list[R], list[R]]:
    """The statements to withdraw and to apply. None may take the place of one that was given at run time."""
    gone, come = _compared(cycle, "statement", old, new, lambda one: _words(one.text))
    texts = {name: _words(one.text) for name, one in in_force.items()}
    gone = [one for one in gone if texts.get(one.name) == _words(one.text)]
    for one in come:
        if one.name in texts and all(one.name != other.name for other in gone) and texts[one.name] != _words(one.text):
            raise ProgramError(
                one.place, f"the stored agent was given `{texts[one.name]}`; repeal that, or rename this"
            )
    return gone, come


def _motives(cycle: Cycle, old: Program, new: Program) -> None:
    """The regions of the rules have other numbers now, so every open goal is weighed afresh."""
    state = cycle.state
    _compared(cycle, "motive", old.motives, new.motives, lambda motive: motive.text)
    if (character := character_of(new)) != character_of(old) or character.style != character_of(old).style:
        cycle.character = character
        cycle.note("upgraded", f"Its character is now {character}.")
    if new.autonomy != old.autonomy:
        cycle.note("upgraded", f"Its autonomy is now {new.autonomy}.")
    for reader in [reader for reader in (*state.log.reads, *state.log.stale) if reader[0] == "region"]:
        state.log.forget(reader)
    for number in range(len(cycle.blueprint.regions.rules)):
        state.log.touch(("region", number))
    for restraint in state.restraints:
        state.restraints.delete(restraint.id)
    for goal in state.goals:
        if goal.is_open:
            cycle.goals.wake(goal.id)
            state.goals.update(goal.id, region=None, ties=())


def _goals(cycle: Cycle, old: Program, new: Program) -> None:
    """A task that has gone from the program stays open, as one that the user gave would."""
    cycle.begin((), _compared(cycle, "initial goal", old.goals, new.goals, lambda goal: f"!{goal.term}")[1])
    spelt = {
        task: " ".join(map(str, [task.goal, *sum(sorted(task.clauses.items()), ())])) for task in old.tasks + new.tasks
    }
    gone, come = _compared(cycle, "task", old.tasks, new.tasks, spelt.__getitem__)
    added = _only_in(come, gone, lambda task: str(task.goal))
    for task in come:
        with placed(task.place):
            term = cycle.mind.scope.value(task.goal)
            if task in added:
                tasks.delegate(cycle, term, task.clauses)
            elif goal := cycle.state.goals.find(("open", bare(term))):
                tasks.revise(cycle, goal, task.clauses)
