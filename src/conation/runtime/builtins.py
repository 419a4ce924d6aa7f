"""The internal actions that reach goals, resources, norms and the user."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from conation.actions import kinds
from conation.execution import mail, waiting
from conation.execution.intentions import Intention, Wait
from conation.execution.machine import Machine, Message
from conation.execution.messages import AWAITED
from conation.execution.stdlib.register import internal, machine, own_plans_only, running, state_of
from conation.goals import minds, questions, schedules, tasks
from conation.goals.blanks import kind_needed
from conation.language.character import Character
from conation.language.delegation import TASK_CLAUSES
from conation.language.quantities import amount, plain, share
from conation.language.source import ProgramError
from conation.language.syntax import Motive
from conation.logic.builtins import Answers
from conation.logic.errors import Failure, suggestion
from conation.logic.scope import Scope
from conation.logic.spelling import text
from conation.logic.terms import (
    FALSE,
    NIL,
    SELF,
    TRUE,
    Atom,
    Term,
    Var,
    bare,
    copied,
    each,
    is_a,
    is_ground,
    is_list,
    items,
    listed,
    literal,
    parts,
    resolve,
    unlisted,
)
from conation.logic.unification import match
from conation.runtime.runtime import Runtime
from conation.state.dependencies import DELIBERATION, RECONSIDERATION
from conation.state.goals import OPEN, GoalRow, by_term
from conation.state.questions import Question
from conation.state.state import State

_PATIENCE = 60
"""How many seconds after its deadline a task that another agent has is given up."""


def runtime_of(scope: Scope) -> Runtime:
    return cast("Runtime", machine(scope).host)


def _goals(scope: Scope, pattern: Term, with_archived: bool = False) -> Iterable[GoalRow]:
    """The goals that a pattern may match, newest first."""
    goals, group = state_of(scope).goals, by_term(bare(pattern)) if is_ground(pattern) else "all"
    own = goals.read(group, scope)
    if with_archived and goals.archived:
        return goals.every(backwards=True) if group == "all" else goals.ever(group)
    return sorted(own, key=lambda goal: -goal.id)


def _check_delegate(goal: Term, clauses: Term = NIL) -> None:
    for clause in unlisted(clauses)[0] if is_list(clauses) else ():
        if not isinstance(clause, Var) and (word := parts(clause)[0]) not in (*TASK_CLAUSES, "to"):
            raise Failure("wrong_arguments", f"a task has no clause `{word}`{suggestion(word, TASK_CLAUSES)}")


@internal(".delegate", "step", check=_check_delegate)
def _delegate(scope: Scope, goal: Term, clauses: Term = NIL) -> Answers:
    own_plans_only(scope, ".delegate")
    goal, clauses = copied((goal, clauses))
    given = {name: listed(args) if args[1:] else (*args, TRUE)[0] for name, args, _ in map(parts, items(clauses))}
    if "to" in given:
        _hand_over(machine(scope), running(scope), text(given.pop("to")), goal, given)
    else:
        schedules.give(runtime_of(scope).goals, goal, given)
    return True


def _hand_over(m: Machine, it: Intention, to: str, goal: Term, clauses: dict[str, Term]) -> None:
    """Give an agent a task, and wait for its outcome. Times go as numbers, since its zone may be another."""
    if "every" in clauses:
        raise Failure("wrong_arguments", "a schedule has no outcome to wait for, so it cannot have `to`")
    state, own = m.state, tasks.fields(m.state, literal(*parts(goal)), clauses)
    clauses |= {word: own[field] for word, field in (("from", "start"), ("by", "deadline")) if word in clauses}
    if (served := m.trunk_of(it).goal) and state.goals[served].schedule:
        clauses["repeat"] = TRUE
    ticket, receiver = Atom(f"{AWAITED}{state.next_number()}"), state.name if to == SELF else to
    source = SELF if receiver == state.name else state.name
    message = Message(state.name, receiver, "delegate", goal, source, ticket, clauses)
    mail.send(m, it, message, (Atom(to), Atom("delegate"), goal))
    if receiver != state.name:
        state.ledger.mark_acted(it.hold)
    waiting.begin(m, it, Wait("outcome", waiting.step_of(it), goal, asked=ticket, awaited=(receiver,)))
    if own["deadline"] is not None:
        state.timers.deadline(("wait", it.id), own["deadline"] + _PATIENCE)


@internal(".cancel", "step")
def _cancel(scope: Scope, pattern: Term) -> Answers:
    own_plans_only(scope, ".cancel")
    state, lifecycle = state_of(scope), runtime_of(scope).goals
    for schedule in state.schedules:
        if match(pattern, schedule.term) is not None:
            schedules.cancel(lifecycle, schedule)
    for goal in _goals(scope, pattern):
        if match(pattern, goal.term) is not None:
            lifecycle.cancel(state.goals[goal.id])
    return True


@internal(".reconsider", "effect")
def _reconsider(scope: Scope) -> Answers:
    for subscriber in (RECONSIDERATION, DELIBERATION):
        state_of(scope).dependencies.invalidate(subscriber)
    return True


@internal(".report_progress", "step")
def _report_progress(scope: Scope, progress: Term) -> Answers:
    done = share(progress, "progress")
    if (goal := machine(scope).trunk_of(running(scope)).goal) is not None:
        state_of(scope).goals.update(goal, progress=done)
    return True


@internal(".spend", "step")
def _spend(scope: Scope, resource: Term, spent: Term) -> Answers:
    ledger = state_of(scope).ledger
    ledger.spend(running(scope).hold, ledger.stock(resource).name, amount(spent, "an amount to spend"))
    return True


@internal(".goal")
def _goal(scope: Scope, pattern: Term, state: Term) -> Answers:
    goals = _goals(scope, pattern, with_archived=state not in OPEN)
    return ((*copied((goal.term,)), Atom(goal.state.value)) for goal in goals)


@internal(".progress")
def _progress(scope: Scope, pattern: Term, progress: Term) -> Answers:
    return [(*copied((goal.term,)), plain(goal.progress)) for goal in _goals(scope, pattern) if goal.is_open]


@internal(".cost")
def _cost(scope: Scope, pattern: Term, resource: Term, cost: Term) -> Answers:
    ways = [(goal.term, goal.way) for goal in _goals(scope, pattern) if goal.way and goal.is_open]
    return [(*copied((term,)), Atom(name), plain(n)) for term, way in ways for name, n in way.cost.items()]


@internal(".available")
def _available(scope: Scope, resource: Term, free: Term) -> Answers:
    ledger = state_of(scope).ledger
    scope.note(ledger.stocks.topic)
    stocks = ledger.amounts if isinstance(resource, Var) else [ledger.stock(resource)]
    return [(Atom(stock.name), plain(stock.free)) for stock in stocks]


@internal(".norm")
def _norm(scope: Scope, name: Term, modality: Term, content: Term, state: Term) -> Answers:
    table = state_of(scope).instances
    own = table.read("all", scope)
    instances = table.every() if table.archived and state != "active" else own
    return [(Atom(i.name), Atom(i.modality.value), *copied((i.content,)), Atom(i.state.value)) for i in instances]


def _check_ask(question: Term, first: Term, answer: Term | None = None) -> None:
    if answer is not None and is_ground(first):
        kinds.check(first)


@internal(".ask", "step", check=_check_ask)
def _ask(scope: Scope, question: Term, first: Term, answer: Term | None = None) -> Answers:
    """With two arguments, it asks for the kind that the plan goes on to need."""
    own_plans_only(scope, ".ask")
    m, it = machine(scope), running(scope)
    kind, answer = (_kind_used(m.state, it), first) if answer is None else (resolve(first), answer)
    kinds.check(kind)
    id = questions.ask(
        m.state, Question(0, text(question), (), "value", it.id, purpose=questions.purpose(m, it), wants=kind)
    )
    waiting.begin(m, it, Wait("question", waiting.step_of(it), answer, "ask", question=id))
    return True


def _kind_used(state: State, it: Intention) -> Term:
    assert it.top is not None
    plan, at = it.top.code.plan, waiting.step_of(it)
    asked = plan.steps[at].term
    written = parts(asked)[1][-1] if is_a(asked, ".ask", 2) else None
    return kind_needed(state, plan, written.name, at + 1) if type(written) is Var else "any"


@internal(".witness", "step")
def _witness(scope: Scope, deeds: Term, circumstances: Term, is_sanctioned: Term) -> Answers:
    from conation.runtime.witness import observe

    own_plans_only(scope, ".witness")
    if is_sanctioned not in (TRUE, FALSE):
        raise Failure("wrong_arguments", f"the last argument of `.witness` is true or false, not {is_sanctioned}")
    observe(machine(scope), tuple(each(deeds)), tuple(each(circumstances)), is_sanctioned == TRUE)
    return True


@internal(".accept_norm", "step")
def _accept_norm(scope: Scope, name: Term) -> Answers:
    from conation.runtime.witness import accept

    own_plans_only(scope, ".accept_norm")
    accept(machine(scope).gate, text(name))
    return True


@internal(".add_motive", "step")
def _add_motive(scope: Scope, statements: Term) -> Answers:
    own_plans_only(scope, ".add_motive")
    try:
        motives = state_of(scope).program.read(Motive, text(statements))
    except ProgramError as error:
        raise Failure("wrong_arguments", str(error)) from None
    minds.add_motives(runtime_of(scope).goals, motives)
    return True


@internal(".remove_motive", "step")
def _remove_motive(scope: Scope, name: Term) -> Answers:
    own_plans_only(scope, ".remove_motive")
    minds.remove_motive(runtime_of(scope).goals, text(name))
    return True


@internal(".set_character", "step")
def _set_character(scope: Scope, name: Term) -> Answers:
    own_plans_only(scope, ".set_character")
    minds.set_character(runtime_of(scope).goals, Character(text(name)))
    return True
