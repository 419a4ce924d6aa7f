"""The forms about tasks, questions, bookings and amounts."""

from __future__ import annotations

from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any, NoReturn

from conation import Agent, ConationError, Goal, Schedule
from conation.actions import kinds
from conation.actions.wording import capitalised, value_in_words
from conation.api.door import give, handle_of
from conation.interfaces.terminal import answer_typed
from conation.interfaces.web import blanks
from conation.interfaces.web.forms import MOST_LINES, Button, Dialog, Form, Handler, Mistake, given, lines_of, reading
from conation.interfaces.web.presence import waited_for
from conation.interfaces.web.rendering import digest, figure, when, without_places
from conation.language.parser import parse_term
from conation.language.slips import check_no_variables
from conation.language.vocabulary import any_of
from conation.logic.spelling import spell
from conation.logic.terms import Atom, Struct, Term, bare, is_literal
from conation.lookahead.reach import has_plan
from conation.runtime import commands
from conation.state.bookings import Booked
from conation.state.goals import by_term
from conation.state.state import State

_KINDS = {"priority": "number", "value": "number", "from_": "time", "by": "time", "on": "integer"}


def _typed_goal(state: State, written: str) -> Term:
    """Return a goal that has a plan, or raise an error that names the nearest."""
    try:
        term = parse_term(written)[0]
    except ConationError:
        if "(" in written:
            raise
        term = 0
    if is_literal(term):
        check_no_variables(term, "a task")
        if has_plan(state.library, term):
            return term
    if not (outlines := [blanks.goal_outline(state, key) for key in blanks.goal_keys(state)[:200]]):
        raise ConationError("it has no plans, so it cannot take a task")

    def likeness(outline: blanks.Outline) -> float:
        names = outline.title, outline.key.rpartition("/")[0]
        words = {*" ".join(names).casefold().split()}.intersection(written.casefold().replace("(", " ").split())
        shared = sum(len(word) > 2 for word in words)
        return shared + max(SequenceMatcher(None, written[:200].casefold(), name.casefold()).ratio() for name in names)

    nearest = max(outlines, key=likeness)
    example = next((plan.head for plan in state.library.relevant("+!", nearest.key)), any_of(nearest.key))
    raise ConationError(
        f"it has no plan for that. The nearest that it has is “{nearest.title}”, written `{bare(example)}`"
    )


def _clauses(form: Form) -> dict[str, Any]:
    clauses = {name: form.read(name, partial(kinds.typed, kind)) for name, kind in _KINDS.items() if form[name]}
    clauses |= {name: form[name] for name in ("every", "at") if form[name]}
    if "every" not in clauses and (stray := clauses.keys() & {"on", "at"}):
        raise Mistake("this is for a task that repeats; for one that does not, give a start", stray.pop())
    if "on" in clauses and clauses["every"] != "month":
        raise Mistake("this is for a task that repeats every month", "on")
    return clauses


def delegate(agent: Agent, form: Form) -> str:
    if form["key"]:
        term = reading(agent, lambda state: form.filled(blanks.goal_outline(state, form["key"])))
        reading(agent, lambda state: _typed_goal(state, spell(term)))
    else:
        term = reading(agent, lambda state: form.read("goal", partial(_typed_goal, state)))
    clauses, found = _clauses(form), list[Goal | Schedule]()

    def hand_over(to: Agent) -> None:
        try:
            found.append(to.delegate(term if isinstance(term, Struct) else spell(term), **clauses))
        except ConationError as error:
            raise Mistake(str(error), "by" if "deadline" in str(error) else "") from None

    if form["try"]:
        lines = lines_of(agent.what_if(hand_over))
        raise Dialog(f"If you gave it {agent.in_words(term)}", lines, [form.again("Give this task", **{"try": ""})])
    return given(agent, partial(hand_over, agent), lambda: _standing(agent, found[0], form["by"]))


def _standing(agent: Agent, task: Goal | Schedule, end: str) -> str:
    if isinstance(task, Schedule):
        first = f", first on {when(task.next)}" if task.next else ""
        return f"It will take on {task.words} {task.timing}{first}{end and f', until {value_in_words(end)}'}."

    def newest(state: State) -> int | None:
        """A copy may have given the task another number than its runner has."""
        goal = state.goals.last(by_term(task.term))
        return goal.id if goal and (goal.way or not goal.is_open or (goal.waiting and not goal.intention)) else None

    if waited_for(lambda: reading(agent, newest), 1.5) and (id := reading(agent, newest)):
        return without_places(Goal(handle_of(agent), id).reason)
    return f"It has the task {task.words}, and has yet to decide about it."


def _goal(agent: Agent, form: Form) -> Goal:
    """The one that was on show, even if a copy of the agent has given its number to another since."""
    row = reading(agent, lambda state: state.goals.get(int(form["goal"]))) if form["goal"].isdecimal() else None
    if row is None or digest(bare(row.term)) != form["shown"]:
        raise Mistake("that goal is no longer there")
    return Goal(handle_of(agent), row.id)


def _open_goal(agent: Agent, form: Form) -> Goal:
    if not (goal := _goal(agent, form)).is_open:
        raise Mistake(f"{goal.words} has already ended: {goal.reason}")
    return goal


def _cancelled(agent: Agent, form: Form, goal: Goal) -> str:
    forecast = agent.what_if(lambda copy: copy.cancel(goal))
    stake = [entry.text for entry in forecast.entries if entry.kind == "cancelled"]
    lines = ["This is what would happen.", *lines_of(forecast)]
    form.confirm(Dialog(f"Cancel {goal.words}?", lines, exact=str(goal.term)), "Yes, cancel it", stake)
    return given(agent, partial(agent.cancel, goal), " ".join(stake[:1]))


def cancel(agent: Agent, form: Form) -> str:
    return _cancelled(agent, form, _open_goal(agent, form))


def suspend(agent: Agent, form: Form) -> str:
    goal = _open_goal(agent, form)
    return given(agent, partial(agent.suspend, goal), f"It has paused {goal.words}, and keeps what that has reserved.")


def resume(agent: Agent, form: Form) -> str:
    goal = _open_goal(agent, form)
    return given(agent, partial(agent.resume, goal), f"It has taken up {goal.words} again.")


def why(agent: Agent, form: Form) -> NoReturn:
    explanation = agent.why(goal := _goal(agent, form))
    lines = str(replace(explanation, entries=explanation.entries[-MOST_LINES:], remedies=()))
    fields = {"goal": goal.id, "shown": form["shown"]}
    buttons = [
        Button(capitalised(str(one)), "remedy", {**fields, "remedy": digest(str(one))}) for one in explanation.remedies
    ]
    more = ["To have it taken on:"] if buttons else []
    raise Dialog(f"About {goal.words}", [*without_places(lines).splitlines(), *more], buttons, exact=str(goal.term))


def remedy(agent: Agent, form: Form) -> str:
    goal = _open_goal(agent, form)
    if (found := next((one for one in agent.why(goal).remedies if digest(str(one)) == form["remedy"]), None)) is None:
        raise Mistake("things have changed, and that is no longer what would help; ask why again")
    if found.is_costly:
        forecast = agent.what_if(found)
        stake = [entry.text for entry in forecast.entries if entry.kind in ("cancelled", "dropped")]
        form.confirm(
            Dialog(f"{capitalised(str(found))}?", ["This is what would happen.", *lines_of(forecast)]),
            "Yes, do it",
            stake,
        )
    before = goal.reason

    def reason() -> str:
        return Goal(handle_of(agent), goal.id).reason

    def success() -> str:
        is_weighed = waited_for(lambda: reason() != before)
        return reason() if is_weighed else f"That is done. It has yet to weigh {goal.words} again."

    return given(agent, partial(found, agent), success)


def end_schedule(agent: Agent, form: Form) -> str:
    if (schedule := next((one for one in agent.schedules if digest(one.identity) == form["schedule"]), None)) is None:
        raise Mistake("that schedule has already ended")
    forecast = agent.what_if(lambda copy: copy.cancel(schedule))
    stake = [entry.text for entry in forecast.entries if entry.kind == "cancelled"]
    dialog = Dialog(f"Stop {schedule.words} {schedule.timing}?", ["This is what would happen.", *lines_of(forecast)])
    form.confirm(dialog, "Yes, stop it", stake)
    return given(agent, partial(agent.cancel, schedule), " ".join(stake))


def free(agent: Agent, form: Form) -> str:
    """A booking whose goal is still open goes with that goal."""

    def found(state: State) -> tuple[Booked, int | None]:
        rows = (row for row in state.ledger.bookings if row.is_own and digest(row.slot, row.what) == form["booking"])
        if (row := next(rows, None)) is None:
            raise Mistake("that booking is no longer there")
        hold = state.ledger.reservations.rows.get(row.reservation or 0)
        while hold and hold.parent:
            hold = state.ledger.reservations[hold.parent]
        return row, next((goal.id for goal in state.goals.group("open") if hold and goal.reservation == hold.id), None)

    booked, goal = reading(agent, found)
    if goal is not None:
        return _cancelled(agent, form, Goal(handle_of(agent), goal))
    command, what = commands.Free(booked.what, booked.slot.start), agent.in_words(booked.what)
    lines = lines_of(agent.what_if(lambda copy: give(copy, command)))
    lines.append("Nothing that was spent on it comes back, and nobody is told.")
    form.confirm(Dialog(f"Cancel {what}?", lines, exact=str(booked.what)), "Yes, cancel it", ())
    return given(agent, partial(give, agent, command), f"The time for {what} is free again.")


def answer(agent: Agent, form: Form) -> str:
    question = next((one for one in agent.questions if digest(one.id, one.text) == form["question"]), None)
    if question is None:
        raise Mistake("that question is no longer open, so your answer was not used")
    said = next((option.text for option in question.options if option.id == form["answer"]), form["answer"])
    reply = partial(form.read, "answer", partial(answer_typed, agent, question.id))
    return given(agent, reply, f"It has your answer: {said}.")


def _amount(form: Form, name: str) -> float:
    amount = form.read(name, partial(kinds.typed, "number"))
    if not isinstance(amount, (int, float)) or amount < 0:
        raise Mistake("this cannot be below 0", name)
    return amount


def set_amount(agent: Agent, form: Form) -> str:
    name, amount = form["resource"], _amount(form, "amount")
    forecast, said = agent.what_if(resources={name: amount}), agent.in_words(Atom(name))
    stock = next(one for one in agent.resources if one.name == name)
    dialog = Dialog(f"If {said} went from {figure(stock.amount)} to {figure(amount)}", lines_of(forecast))
    if form["try"] or form["seen"] or forecast.drops or amount < stock.reserved:
        form.confirm(dialog, "Set this amount", (stock.amount, forecast.drops))
    return given(agent, partial(agent.set_resource, name, amount), f"The amount of {said} is now {figure(amount)}.")


def what_if(agent: Agent, form: Form) -> NoReturn:
    def changes(copy: Agent) -> None:
        for name in [name for name in form.fields if name.startswith("amount-") and form[name]]:
            copy.set_resource(name.removeprefix("amount-"), _amount(form, name))
        if form["tell"]:
            form.read("tell", copy.tell)
        if form["cancel"]:
            form.read("cancel", lambda written: check_no_variables(parse_term(written)[0], "a goal to cancel"))
            form.read("cancel", copy.cancel)
        if form["goal"]:
            form.read(
                "goal", lambda written: copy.delegate(spell(reading(copy, partial(_typed_goal, written=written))))
            )

    raise Dialog("What would happen", lines_of(agent.what_if(changes)))


FORMS: dict[str, Handler] = {
    one.__name__: one
    for one in (delegate, cancel, suspend, resume, why, remedy, end_schedule, free, answer, set_amount, what_if)
}
