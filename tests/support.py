"""An agent on a virtual clock whose output is kept, and a reader for the stories in `cases/`."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hypothesis import strategies as st

import conation
from conation import Agent, VirtualClock
from conation.state.clock import Clock

START = datetime(2027, 1, 4, 8, tzinfo=UTC)
TESTS = Path(__file__).parent
DEMOS = Path(conation.__file__).parent / "interfaces" / "demos"


class SetClock(Clock):
    """It passes for the real clock, and shows whatever it is set to."""

    zone = UTC

    def __init__(self, time=None):
        self.time = START.timestamp() if time is None else time

    def now(self):
        return self.time


class Subject(Agent):
    """It has two actions: `act(X)` prints X, and `boom` raises."""

    def __init__(self, source, **options):
        self.printed = []
        options = {"clock": VirtualClock(START), "told": lambda entry: None, **options}
        super().__init__(source, output=self.printed.append, **options)
        self.action(lambda what: self.printed.append(str(what)), name="act")
        self.action(lambda: 1 / 0, name="boom")

    def entries(self, kind):
        return [entry.text for entry in self.journal if entry.kind == kind]


def filled(template, *parts):
    return st.builds(template.format, *parts)


def ran(source, **options):
    agent = Subject(source, **options)
    agent.run()
    return agent


def output(source, **options):
    """What a program prints. It must not fail."""
    agent = ran(source, **options)
    assert agent.entries("error") == []
    return agent.printed


def stories(name):
    """Each is a heading, then in a code block a program, a line `---`, and steps."""
    text = (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8")
    return re.findall(r"^## (.*?)\n```\n(.*?)\n---\n(.*?)```", text, re.MULTILINE | re.DOTALL)


def play(program, steps):
    agent = ran(program)
    for line in steps.splitlines():
        verb, _, rest = line.partition(" ")
        if verb in EXPECTATIONS:
            assert EXPECTATIONS[verb](agent, rest), "\n".join([line, str(agent.printed), *map(str, agent.journal)])
            agent.printed[:] = [] if verb == "prints" else agent.printed
        else:
            give(agent, verb, rest)
            agent.run()


def give(agent, verb, rest):
    if verb == "wait":
        count, unit = rest.split()
        agent.run(timedelta(**{unit.removesuffix("s") + "s": float(count)}))
    elif verb == "set":
        agent.set_resource(rest.split()[0], float(rest.split()[1]))
    elif verb == "reply":
        agent.answer(agent.questions[0].id, rest)
    elif verb in ("answer", "choose"):
        (question,) = agent.questions
        (option,) = (o for o in question.options if rest in ([o.id] if verb == "answer" else map(str, o.adopts)))
        agent.answer(question.id, option.id)
    else:
        text, _, priority = rest.partition(" priority=")
        getattr(agent, verb)(text, **({"priority": int(priority)} if priority else {}))


def has_goal(agent, rest):
    term, *wanted = rest.split()
    goal = [goal for goal in agent.goals if str(goal.term) == term][-1]
    return [goal.state, str(goal.way)][: len(wanted)] == wanted


def has_norm(agent, rest):
    name, *wanted = rest.split()
    return any([norm.state, norm.consistency][: len(wanted)] == wanted for norm in agent.norms if norm.name == name)


EXPECTATIONS = {
    "prints": lambda agent, rest: agent.printed == ([] if rest == "nothing" else rest.split(" | ")),
    "believes": lambda agent, rest: agent.believes(rest),
    "goal": has_goal,
    "norm": has_norm,
    "allowed": lambda agent, rest: agent.check(rest).allowed,
    "refused": lambda agent, rest: not agent.check(rest).allowed,
    "questions": lambda agent, rest: len(agent.questions) == int(rest),
    "says": lambda agent, rest: any(rest in entry.text for entry in agent.journal),
    "errors": lambda agent, rest: len(agent.entries("error")) == int(rest),
}


def pay(to, amount):
    if to == "nobody":
        raise LookupError("no such account")
    return f"paid {to}"


def guard(rules, *actions, **options):
    """An agent that has only these actions, or by default `pay`, which fails for `nobody`."""
    agent = Agent(rules, **{"clock": VirtualClock(START), "told": lambda entry: None, **options})
    for action in actions or [pay]:
        agent.action(action)
    agent.verify()
    return agent


def attempt(agent, name, /, *args, **values):
    """Whether a call is made, even if it then fails."""
    text = f"{name}({', '.join(f'A{at}' for at in range(len(args)))})" if args else name
    try:
        return agent.perform(text, **{f"A{at}": arg for at, arg in enumerate(args)}, **values).allowed
    except conation.ConationError as error:
        assert error.__cause__ is not None, error
        return True
