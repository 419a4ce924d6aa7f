"""Bringing a stored agent from one program to the next. Only the differences are applied, and they are reported."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import TypeVar

from conation.execution import lifetimes
from conation.goals import budgets, minds, schedules, tasks
from conation.language.character import character_of
from conation.language.delegation import TIMING
from conation.language.program import Program
from conation.language.prose import listing
from conation.language.quantities import SECONDS, moment, plain
from conation.language.source import ProgramError
from conation.language.statements import placed
from conation.language.survey import conditions, history_asked, literals, past_actions, periods_asked
from conation.language.syntax import Advice, Derivation, Fact, Norm, Ruling, Task, name_of, only
from conation.language.traps import Reader, reading
from conation.logic.errors import ConationError
from conation.logic.rules import Rule
from conation.logic.terms import SELF, bare, parts, predicate, sourced
from conation.policy import rules
from conation.policy.forgetting import warn_of_gaps
from conation.policy.links import in_force
from conation.runtime.runtime import Runtime
from conation.state.compiled import CompiledProgram
from conation.state.dependencies import DELIBERATION, EXPIRY
from conation.state.state import State

T = TypeVar("T")
R = TypeVar("R", Norm, Advice)


def upgrade(runtime: Runtime, earlier: Sequence[Program]) -> None:
    """Apply a change of program. The runtime has the new program, and the state that the old one left."""
    runtime.state.note("upgraded", "The program has changed.")
    rules.record(runtime.interpreter.gate, CompiledProgram.of(runtime.state.program).recorded)
    _past(runtime.state, earlier[-1])
    _resources(runtime, earlier)
    for step in (_plans, _derivations, _rules, _facts, _motives, _goals):
        step(runtime, earlier[-1], runtime.state.program)
    runtime.state.dependencies.invalidate(DELIBERATION)
    runtime.review()


def _past(state: State, old: Program) -> None:
    """Norms and advice are warned of when they are taken on."""
    before, after = (
        list(periods_asked(node for node in program.statements if not isinstance(node, Ruling)))
        for program in (old, state.program)
    )
    warn_of_gaps(state, _only_in(after, before, str))
    for what, span in state.program.keeps.items():
        if span != old.keeps[what]:
            length = "ever" if span is None else f"{parts(span)[1][0]} {parts(span)[0]}"
            state.note("upgraded", f"It now keeps {what} for {length}.")
            state.timers.alarm(EXPIRY, state.now())


def _only_in(some: Iterable[T], others: Iterable[T], key: Callable[[T], object]) -> list[T]:
    left = Counter(map(key, others))
    found = []
    for one in some:
        left[key(one)] -= 1
        found += [one] * (left[key(one)] < 0)
    return found


def _compared(
    runtime: Runtime, what: str, old: Sequence[T], new: Sequence[T], key: Callable[[T], str]
) -> tuple[list[T], list[T]]:
    """What has gone, and what has come."""
    gone, come = _only_in(old, new, key), _only_in(new, old, key)
    for verb, some in (("no longer has", gone), ("now has", come)):
        if some:
            runtime.state.note(
                "upgraded", f"It {verb} the {what}{'s' * bool(some[1:])} {listing(f'`{key(x)}`' for x in some)}."
            )
    return gone, come


def _words(text: str) -> str:
    return " ".join(text.split()).rstrip(". ")


def _resources(runtime: Runtime, earlier: Sequence[Program]) -> None:
    """One that has gone stays in the ledger, since begun ways may hold it and it may come back."""
    stocks, new = runtime.state.ledger.stocks, runtime.state.program
    declared = {name: resource for program in earlier for name, resource in program.resources.items()}
    for name in earlier[-1].resources:
        if name not in new.resources:
            runtime.state.note(
                "warning", f"The program no longer has {name}. No other resource takes over its use or bookings."
            )
    for name, resource in new.resources.items():
        if (stock := stocks.find(name)) is None:
            budgets.declare(runtime.state, resource)
            runtime.state.note("upgraded", f"It now has the resource {name}.")
            continue
        if stock.is_calendar != resource.is_calendar:
            raise ProgramError(resource.place, f"the stored agent has `{name}` as another kind of resource; rename it")
        budgets.set_terms(runtime.state, stock, resource)
        was = declared.get(name, resource)
        if (was.amount, was.reusable) != (resource.amount, resource.reusable):
            amount = resource.amount + stock.amount - was.amount
            stocks.update(stock.id, reusable=resource.reusable)
            runtime.state.ledger.set_amount(name, amount)
            runtime.state.note("upgraded", f"The amount of {name} goes from {plain(stock.amount)} to {plain(amount)}.")


def _plans(runtime: Runtime, old: Program, new: Program) -> None:
    """Plans that were added as it ran stay, and those that were removed stay away."""
    _compared(runtime, "plan", old.plans, new.plans, lambda plan: _words(plan.text))
    library = runtime.interpreter.own_library()
    present, written = library.plans(), {plan.hash for plan in old.plans}
    removed = written - {plan.hash for plan in present}
    first = list(takewhile(lambda plan: plan.hash not in written, present)) if written - removed else []
    last = [plan for plan in present[len(first) :] if plan.hash not in written]
    library.replace([*first, *(plan for plan in new.plans if plan.hash not in removed), *last])


def _spelt(rule: Rule) -> str:
    return f"{rule.head} :- {rule.body}"


def _derivations(runtime: Runtime, old: Program, new: Program) -> None:
    before, after = ([node.rule for node in only(Derivation, program.statements)] for program in (old, new))
    gone, come = _compared(runtime, "rule", before, after, _spelt)
    beliefs = runtime.state.beliefs
    for key in {predicate(rule.head): None for rule in gone + come}:
        added = _only_in(beliefs.writable(key).rules, before, _spelt)
        beliefs.set_rules(key, [*(rule for rule in after if predicate(rule.head) == key), *added])


def _facts(runtime: Runtime, old: Program, new: Program) -> None:
    before, after = (only(Fact, program.statements) for program in (old, new))
    vocabulary, tables = Reader.of(new).vocabulary, runtime.state.beliefs.tables
    for key in Reader.of(old).vocabulary.inputs:
        if key not in vocabulary.known and key not in vocabulary.read and key in tables and tables[key].rows:
            runtime.state.note("warning", f"It still has beliefs of the input {key}, which nothing reads now.")
    gone, come = _compared(runtime, "fact", before, after, lambda fact: str(fact.term))
    for change, facts in ((runtime.interpreter.disbelieve, gone), (runtime.interpreter.believe, come)):
        for fact in facts:
            name, args, annots = parts(runtime.interpreter.scope.value(fact.term))
            change((name, args, sourced(annots)))


def _rules(runtime: Runtime, old: Program, new: Program) -> None:
    """All that have gone are withdrawn first, since a norm may have become advice of the same name."""
    state, gate = runtime.state, runtime.interpreter.gate
    repealed, enacted = _rulings(runtime, old.norms, new.norms, {one.norm.name: one.norm for one in state.norms})
    withdrawn, given = _rulings(runtime, old.advice, new.advice, {one.advice.name: one.advice for one in state.advice})
    edited = {norm.name for norm in enacted}
    for norm in repealed:
        rules.repeal(gate, norm.name, SELF, quietly=norm.name in edited)
    for advice in withdrawn:
        rules.withdraw(gate, advice.name)
    rules.enact(gate, enacted, SELF, quietly=True)
    rules.advise(gate, given, SELF, quietly=True)
    for rule in new.rulings:
        for trap in reading(new, rule).traps:
            raise trap
    _check_given(state, old)
    rules.record(gate, history_asked(in_force(state)))
    if old.groups != new.groups:
        state.note("upgraded", "Its groups of actions have changed.")
        for enacted_norm in state.norms:
            state.dependencies.invalidate(("norm", enacted_norm.id))
        for instance in state.instances:
            if ("instance", instance.id) in state.dependencies.reads:
                state.dependencies.invalidate(("instance", instance.id))


def _check_given(state: State, old: Program) -> None:
    """A rule that was given at run time would stop applying if a group or a belief that it names had gone."""
    new, tables = state.program, state.beliefs.tables
    before, after = Reader.of(old).vocabulary, Reader.of(new).vocabulary
    own = {_words(rule.text) for rule in new.rulings}
    for rule in [rule for rule in in_force(state) if _words(rule.text) not in own]:
        names = [name_of(pattern) for pattern in (rule.pattern, *(past for _, past in past_actions([rule])))]
        lost = [name for name in names if name in old.groups and name not in new.groups]
        for key in (predicate(term) for condition in conditions(rule) for term in literals(condition)):
            if key in (*before.facts, *before.rules) and key not in after.known and not tables[key].rows:
                lost.append(key)
        if lost:
            given = f"the stored agent was given `{rules.one_line(rule)}`"
            raise ConationError(
                f"{given}, which needs {lost[0]}; keep that in the program, or repeal {rule.name} first"
            )


def _rulings(
    runtime: Runtime, old: Sequence[R], new: Sequence[R], in_force: Mapping[str, R]
) -> tuple[list[R], list[R]]:
    """The statements to withdraw and to apply. None may take the place of one that was given at run time."""
    gone, come = _compared(runtime, "statement", old, new, lambda one: _words(one.text))
    texts = {name: _words(one.text) for name, one in in_force.items()}
    gone = [one for one in gone if texts.get(one.name) == _words(one.text)]
    for one in come:
        if one.name in texts and all(one.name != other.name for other in gone) and texts[one.name] != _words(one.text):
            raise ProgramError(
                one.place, f"the stored agent was given `{texts[one.name]}`; repeal that, or rename this"
            )
    return gone, come


def _motives(runtime: Runtime, old: Program, new: Program) -> None:
    state = runtime.state
    gone = {motive.text for motive in _compared(runtime, "motive", old.motives, new.motives, lambda one: one.text)[0]}
    if (character := character_of(new)) != character_of(old) or character.style != character_of(old).style:
        runtime.state.character = character
        runtime.state.note("upgraded", f"Its character is now {character}.")
    if new.autonomy != old.autonomy:
        given = f", but {state.autonomy}, which it was given, comes first" * (state.autonomy != new.autonomy)
        state.note("upgraded", f"Its autonomy is now {new.autonomy}{given}.")
    minds.weigh_afresh(runtime.goals, edited=gone)


def _goals(runtime: Runtime, old: Program, new: Program) -> None:
    """A task that has gone from the program stays open, as one that the user gave would. A plain goal runs on."""
    dropped, begun = _compared(runtime, "initial goal", old.goals, new.goals, lambda goal: f"!{goal.term}")
    for goal in dropped:
        if any(lifetimes.plain(runtime.interpreter, bare(goal.term))):
            sentence = f"The program no longer has !{goal.term}, but that is still running; `cancel` stops it."
            runtime.state.note("warning", sentence, goal.term)
    runtime.begin((), begun)
    gone, come = _compared(runtime, "task", old.tasks, new.tasks, attrgetter("spelt"))
    _schedules(runtime, *([task for task in some if "every" in task.clauses] for some in (gone, come)))
    gone, come = ([task for task in some if "every" not in task.clauses] for some in (gone, come))
    for task in come:
        if was := next((one for one in gone if str(one.goal) == str(task.goal)), None):
            gone.remove(was)
            with placed(task.place):
                _revise(runtime, was, task)
        else:
            runtime.take_on(task)


def _revise(runtime: Runtime, old: Task, new: Task) -> None:
    """Of equal goals, the one that is meant is that with the old statement's time."""
    state, term = runtime.state, bare(runtime.interpreter.scope.value(new.goal))
    start = moment(old.clauses["from"], state.zone) if "from" in old.clauses else 0
    equal = [row for row in state.goals.group(("open", term)) if row.origin == "task" and not row.schedule]
    if meant := [row for row in equal if abs(row.start - start) < SECONDS["day"]]:
        tasks.revise(runtime.goals, min(meant, key=lambda row: (abs(row.start - start), -row.id)), new.clauses)
    elif new.clauses.get("from") != old.clauses.get("from"):
        state.note("warning", f"The task {term} has ended, so its edit does not give it again; `delegate` does.", term)


def _schedules(runtime: Runtime, gone: list[Task], come: list[Task]) -> None:
    """A new statement is an edit of an old one with the same goal, or with a like goal and the same days."""
    table = runtime.state.schedules
    likenesses: list[Callable[[Task], object]] = [
        lambda task: (task.goal, *map(task.clauses.get, TIMING)),
        lambda task: task.goal,
        lambda task: (predicate(task.goal), *map(task.clauses.get, ("every", "on", "from"))),
    ]
    for likeness in likenesses:
        for task in list(come):
            if old := next((one for one in gone if likeness(one) == likeness(task)), None):
                gone.remove(old)
                if schedule := table.find(("statement", old.spelt)):
                    come.remove(task)
                    with placed(task.place):
                        term = runtime.interpreter.scope.value(task.goal)
                        schedules.revise(runtime.goals, schedule.id, term, task.clauses, task.spelt)
                elif old.goal == task.goal and all(old.clauses.get(w) == task.clauses.get(w) for w in ("by", "until")):
                    come.remove(task)
                    sentence = (
                        f"The schedule for {task.goal} has ended, so its edit does not start it; `delegate` does."
                    )
                    runtime.state.note("warning", sentence, task.goal)
    for old in gone:
        if schedule := table.find(("statement", old.spelt)):
            if (due := schedules.next_time(runtime.state, schedule)) is not None and due < runtime.state.now():
                sentence = f"{old.goal} has come round since {runtime.state.spell(due)}, and is not made up."
                runtime.state.note("warning", sentence, old.goal)
            schedules.cancel(runtime.goals, schedule)
    for task in come:
        runtime.take_on(task)
