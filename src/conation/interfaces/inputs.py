"""The commands that reach a stored agent, whether or not it is running."""

from __future__ import annotations

import json
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from conation import Agent, ConationError, Schedule, connect
from conation.api.door import give, handle_of
from conation.api.views import Call, Pursuit
from conation.interfaces.fleets import opened
from conation.interfaces.options import PATH, Stored, json_option, store_option
from conation.interfaces.terminal import WrongCall, answer_typed, existing, load_calendar, say, show
from conation.language.parser import parse_term
from conation.language.slips import check_no_variables
from conation.logic.unification import match
from conation.persistence.sqlite import no_store
from conation.runtime import commands

_ENDED_SHOWN, _ENDED_LISTED = 10, 100


def reached(where: Stored, may_add: bool = False) -> Agent:
    """Of a fleet's agents, only one that is given a task or a belief is made."""
    context, store = click.get_current_context(), where.store
    if not where.is_in_fleet:
        if not Path(store).is_file():
            raise WrongCall(no_store(store))
        return context.with_resource(connect(store))
    name, fleet = where.name, opened(store)
    if name not in fleet:
        if not may_add:
            raise WrongCall(f"the fleet has no agent `{name}`")
        say(f"The fleet has no agent `{name}` yet, so this is for a new one.")
    return fleet.agent(name)


def _report(data: object, lines: object, as_json: bool) -> None:
    show(json.dumps(data, indent=2) if as_json else str(lines))


@click.command()
@click.argument("goal")
@click.option("--priority", type=float, default=0, help="A higher priority beats any value.")
@click.option("--value", type=float, default=1)
@click.option("--by", metavar="TIME", help="The deadline, such as 2027-02-01 or 2027-02-01T09:00.")
@click.option("--from", "from_", metavar="TIME", help="Do not take it on before this time.")
@click.option("--within", metavar="DURATION", help="The deadline, counted from its start, such as '2 days'.")
@click.option("--needs", metavar="GOAL", multiple=True, help="A goal that must be achieved first.")
@click.option("--every", help="Make it a schedule: '2 hours', 'monday, friday', month, or a cron string.")
@click.option("--on", metavar="DAY", help="With --every month or week: 15, last or friday.")
@click.option("--at", metavar="HH:MM", help="With --every: the time of day.")
@click.option("--missed", type=click.Choice(["once", "skip", "all"]), help="What to make up after being down.")
@click.option("--fading", is_flag=True, help="The value falls evenly to 0 at the deadline.")
@click.option("--commitment", type=float, default=0, help="The value lost by giving it up once adopted.")
@click.option("--when", metavar="CONDITION", help="Pursue it only while this holds.")
@click.option("--until", metavar="CONDITION", help="Let it expire when this holds.")
@click.option("--repeat", is_flag=True, help="It is meant, though an equal task is open or recent.")
@click.option("--key", help="A second task with the same key is the same task.")
@store_option
def delegate(goal: str, store: Stored, **clauses: Any) -> None:
    """Give a stored agent a task, or a schedule."""
    given = reached(store, may_add=True).delegate(goal, **clauses)
    say(f"Scheduled {given}." if isinstance(given, Schedule) else f"Delegated {given.words}.")


@click.command()
@click.argument("belief")
@click.option("--remove", is_flag=True, help="Remove every belief that matches instead.")
@store_option
def tell(belief: str, remove: bool, store: Stored) -> None:
    """Give a stored agent a belief."""
    give(
        reached(store, may_add=not remove), commands.Untell(belief, is_typed=True) if remove else commands.Tell(belief)
    )


@click.command()
@click.argument("statement")
@store_option
def advise(statement: str, store: Stored) -> None:
    """Give a stored agent advice, such as 'advice keep: never drop _'; or a strategy, or a level of autonomy."""
    reached(store).advise(statement)


@click.command()
@click.argument("statement")
@store_option
def enact(statement: str, store: Stored) -> None:
    """Give a stored agent a norm."""
    reached(store).enact(statement)


@click.command()
@click.argument("name")
@store_option
def repeal(name: str, store: Stored) -> None:
    """Withdraw a norm or a piece of advice by name."""
    reached(store).repeal(name)


@click.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("resource")
@click.argument("amount", type=float)
@store_option
def set_resource(resource: str, amount: float, store: Stored) -> None:
    """Say how much of a resource there is, counting what is reserved."""
    reached(store).set_resource(resource, amount)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("question", type=int)
@click.argument("option")
@click.option("--wait", metavar="SECONDS", type=click.FloatRange(0), help="Show how its call ends, within so long.")
@store_option
def answer(question: int, option: str, wait: float | None, store: Stored) -> None:
    """Answer a question, by the number and the option that `status` shows."""
    answer_typed(agent := reached(store), question, option)
    if wait is not None:
        show(str(agent.wait(question, wait)))


@click.command()
@click.argument("goal")
@click.option("--once", is_flag=True, help="End only the occurrence that is open, and keep the schedule.")
@store_option
def cancel(goal: str, once: bool, store: Stored) -> None:
    """End a task, a schedule, or a plain goal that is running."""
    check_no_variables(term := parse_term(goal)[0], "a goal to cancel")
    agent = reached(store)
    if not once:
        return agent.cancel(goal)
    if not (found := [one for one in agent.open_goals if match(term, one.term) is not None]):
        raise ConationError(f"there is no open goal {term}")
    return agent.cancel(found[-1])


@click.command()
@click.argument("goal")
@store_option
def resume(goal: str, store: Stored) -> None:
    """Take up a suspended goal again."""
    reached(store).resume(goal)


@click.command()
@click.option("--all", "with_all", is_flag=True, help="With every goal and norm that has ended, not only the latest.")
@store_option
@json_option
def status(with_all: bool, store: Stored, as_json: bool) -> None:
    """Show a stored agent's questions, goals, schedules, resources, bookings and duties."""
    agent = reached(store)
    if not as_json:
        return show(
            "\n".join(_status(agent, None if with_all else _ENDED_SHOWN)) or f"{agent.name} has nothing in hand."
        )
    last = None if with_all else _ENDED_LISTED
    lists: dict[str, list[Any]] = {
        "questions": agent.questions,
        "goals": sorted(agent.open_goals + agent.ended_goals(last), key=attrgetter("id")),
        "schedules": agent.schedules,
        "resources": agent.resources,
        "bookings": agent.bookings,
        "norms": sorted(agent.active_norms + agent.ended_norms(last), key=attrgetter("id")),
    }
    parts = {name: [one.to_dict() for one in some] for name, some in lists.items()}
    return _report({"name": agent.name, **parts, "running": [vars(one) for one in _running(agent)]}, "", as_json)


def _running(agent: Agent) -> list[Pursuit]:
    return [one for one in agent.intentions() if one.is_plain and one.goals]


def _status(agent: Agent, last: int | None) -> Iterator[str]:
    words = handle_of(agent).runtime.state.words
    for question in agent.questions:
        yield f"Question {question.id}: {question}"
    goals = sorted(agent.open_goals, key=lambda goal: goal.state) + agent.ended_goals(last)
    for goal in goals:
        exact = "" if goal.words == str(goal.term) else f"  [{goal.term}]"
        yield f"{goal.state:<10} {goal.words}{exact}" + f"\n{'':<10} {goal.reason}" * bool(goal.reason and goal.is_open)
    if earlier := max((goal.id for goal in goals), default=0) - len(goals):
        yield f"{'':<10} and {earlier:,} that ended earlier"
    for one in _running(agent):
        yield f"{'running':<10} {one.goals[0].replace('+!', '!', 1)}" + f", waiting for {one.waiting}" * bool(
            one.waiting
        )
    for schedule in agent.schedules:
        yield f"{'scheduled':<10} {schedule}"
    for resource in agent.resources:
        renewal = f", renewed on {resource.renews:%Y-%m-%d}" if resource.renews else ""
        yield f"{words(resource.name)}: {resource.free} free of {resource.amount}{renewal}"
    for booking in agent.bookings:
        if booking.is_own:
            when = f"{booking.start:%Y-%m-%d %H:%M} to {booking.end:%H:%M}"
            yield f"{words(booking.calendar)}: {when}, {words(booking.what)}"
    for norm in agent.active_norms:
        if norm.modality == "obliged":
            yield f"{words.named('norm', norm.name)}: obliged {words(norm.content)}" + (
                f" by {due:%Y-%m-%d %H:%M}" if (due := norm.deadline) else ""
            )


@click.command()
@click.argument("subject")
@store_option
@json_option
def why(subject: str, store: Stored, as_json: bool) -> None:
    """Explain a goal, an action or a norm."""
    explanation = reached(store).why(subject)
    _report(explanation.to_dict(), explanation, as_json)


@click.command()
@click.option("--last", "-n", metavar="N", type=click.IntRange(1), help="Only the latest N entries.")
@store_option
@json_option
def log(last: int | None, store: Stored, as_json: bool) -> None:
    """Show a stored agent's journal, oldest first."""
    entries = [entry.to_dict() for entry in reached(store).entries(last)]
    _report(entries, "\n".join(f"{entry['time'][:19]}Z {entry['text']}" for entry in entries), as_json)


@click.command()
@click.option("--last", "-n", metavar="N", type=click.IntRange(1), help="Only the latest N calls.")
@store_option
@json_option
def calls(last: int | None, store: Stored, as_json: bool) -> None:
    """Show the calls that a stored agent has on record, oldest first."""
    found = reached(store).calls(last)
    _report([call.to_dict() for call in found], "\n".join(map(_call_line, found)), as_json)


def _call_line(call: Call) -> str:
    """Return a call on one line, so that no result can pass for another call."""
    time = f"{call.time:%Y-%m-%d %H:%M:%S}" if call.time else ""
    return f"{time:<19} {' '.join(str(call).splitlines())}"


@click.command()
@click.option("--reset", is_flag=True, help="Forget it all.")
@store_option
@json_option
def learnt(reset: bool, store: Stored, as_json: bool) -> None:
    """Show what a stored agent has learnt from your answers."""
    agent = reached(store)
    if reset:
        agent.unlearn()
    _report(vars(agent.learnt), agent.learnt, as_json)


@click.command()
@click.argument("name")
@click.argument("files", metavar="[FILE.ics|URL]...", nargs=-1)
@store_option
def calendar(name: str, files: list[str], store: Stored) -> None:
    """Have a calendar's busy times follow some files or URLs; with none, print its bookings as iCalendar."""
    if files:
        load_calendar(reached(store), name, files)
    else:
        click.echo(reached(store).export_calendar(name).encode(), nl=False)


@click.command()
@click.argument("file", type=PATH)
@store_option
def backup(file: Path, store: Stored) -> None:
    """Copy a stored agent to one file, whether or not it is running."""
    from conation.api.connection import back_up

    if not store.is_in_fleet:
        back_up(existing(Path(store.store)), file)
    elif store.agent is None:
        raise WrongCall("name one agent with --agent; for the whole fleet, use `pg_dump`, or `sqlite3 FILE .backup`")
    else:
        opened(store.store).back_up(store.agent, file)
    say(f"Wrote {file}.")


COMMANDS = (
    backup,
    calendar,
    delegate,
    tell,
    advise,
    enact,
    repeal,
    set_resource,
    answer,
    cancel,
    resume,
    status,
    why,
    log,
    calls,
    learnt,
)
