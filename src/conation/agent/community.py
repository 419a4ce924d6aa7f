"""The internal actions that reach other agents, the directory, files and the agent's settings."""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING

from conation.agent.queries import cycle_of
from conation.execution.stdlib.register import internal, own_plans_only, running, string, whole
from conation.execution.stdlib.talk import send
from conation.execution.steps import act
from conation.language.checks import check
from conation.language.directives import beside, expanded
from conation.language.program import Program
from conation.language.quantities import amount
from conation.language.source import Source
from conation.language.syntax import Derivation, Fact, InitialGoal, Plan, only
from conation.logic.builtins import Answers
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.scope import Scope
from conation.logic.spelling import RULE, text
from conation.logic.terms import NIL, Atom, Struct, Term, Var, copied, from_agent, listed, parts, sourced

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle
    from conation.agent.rounds import Rounds

_FROM_DIRECTORY = from_agent("df")


def _rounds(scope: Scope) -> Rounds:
    rounds = cycle_of(scope).rounds
    if rounds is None:
        raise Failure("ia_failed", "this can be worked out only while the agent runs")
    return rounds


@internal(".all_names", "volatile")
def _all_names(scope: Scope, names: Term) -> Answers:
    return [(listed(map(Atom, _rounds(scope).numbers)),)]


@internal(".broadcast", "step")
def _broadcast(scope: Scope, performative: Term, content: Term) -> Answers:
    """To the gate it is also a `.send` to each agent."""
    cycle = cycle_of(scope)
    others = listed(Atom(name) for name in _rounds(scope).numbers if name != cycle.name)
    cycle.mind.admit_call(".send", (others, performative, content))
    cycle.mind.stepping = True
    return send(scope, others, performative, content)


def _read(scope: Scope, name: str, path: Term) -> Source:
    own_plans_only(scope, name)
    try:
        return Source.read(beside(cycle_of(scope).program.source, string(path)))
    except ConationError as error:
        raise Failure("ia_failed", str(error)) from None


@internal(".create_agent", "step")
def _create_agent(scope: Scope, name: Term, path: Term | None = None, options: Term = NIL) -> Answers:
    """The new agent gets its creator's actions. A name that is unbound becomes a free one like it."""
    own_plans_only(scope, ".create_agent")
    rounds, chosen = _rounds(scope), text(name)
    if options != NIL:
        raise Failure("wrong_arguments", "`.create_agent` cannot take Java classes as options")
    if isinstance(name, Var):
        stem = chosen[0].lower() + chosen[1:]
        chosen = next(free for n in count() if (free := f"{stem}_{n}" if n else stem) not in rounds.numbers)
    try:
        created = rounds.create(Program("" if path is None else _read(scope, ".create_agent", path)), chosen)
    except ConationError as error:
        raise Failure("ia_failed", str(error)) from None
    created.actions.update(cycle_of(scope).actions)
    return [(Atom(chosen), path or NIL, options)[: 1 if path is None else 2]] if isinstance(name, Var) else True


@internal(".kill_agent", "step")
def _kill_agent(scope: Scope, name: Term) -> Answers:
    own_plans_only(scope, ".kill_agent")
    rounds = _rounds(scope)
    if text(name) not in rounds.numbers:
        raise Failure("ia_failed", f"there is no agent `{text(name)}`{suggestion(text(name), rounds.numbers)}")
    rounds.remove(text(name))
    return True


@internal(".stopMAS", "step")
def _stop(scope: Scope, delay: Term = 0, code: Term = 0) -> Answers:
    """With a delay, each agent first gets the signal `+jag_shutting_down(Delay)`."""
    own_plans_only(scope, ".stopMAS")
    rounds, seconds = _rounds(scope), float(amount(delay, "a delay")) / 1000
    rounds.stop_at = min(rounds.stop_at, rounds.clock.now() + seconds)
    for name, number in list(rounds.numbers.items()):
        if seconds:
            rounds.members[number].mind.post("+", ("jag_shutting_down", (delay,), sourced(())))
            rounds.wake(rounds.members[number])
        else:
            rounds.remove(name)
    return True


@internal(".include", "step")
def _include(scope: Scope, path: Term, namespace: Term = "default") -> Answers:
    """Load the beliefs, rules, plans and goals of a file."""
    cycle, source = cycle_of(scope), _read(scope, ".include", path)
    name = f"ns{cycle.next_number()}" if isinstance(namespace, Var) else text(namespace)
    try:
        check(nodes := expanded(source, {}, name), cycle.program.resources)
    except ConationError as error:
        raise Failure("ia_failed", str(error)) from None
    if other := [node for node in nodes if not isinstance(node, (Fact, Derivation, InitialGoal, Plan))]:
        raise Failure("ia_failed", f"{other[0].place}: `.include` takes only beliefs, rules, goals and plans")
    for plan in only(Plan, nodes):
        cycle.mind.add_plan(plan)
    for node in nodes:
        if isinstance(node, (Fact, Derivation)):
            term = scope.value(node.term) if isinstance(node, Fact) else Struct(RULE, (node.rule.head, node.rule.body))
            act(cycle.mind, running(scope), (".assertz", (term,), ()))
    cycle.begin((), only(InitialGoal, nodes))
    return [(path, Atom(name))] if isinstance(namespace, Var) else True


def _entries(cycle: Cycle, kind: str) -> list[Term]:
    return [parts(key)[1][0] for key in cycle.lore if parts(key)[0] == kind]


def _introduce(rounds: Rounds, subscriber: Cycle, provider: Cycle, service: Term) -> None:
    subscriber.believe(("provider", (Atom(provider.name), service), _FROM_DIRECTORY))
    rounds.wake(subscriber)


def _directory(scope: Scope) -> tuple[Rounds, Cycle, list[Cycle]]:
    """The rounds, this agent, which is now listed, and all who are listed, in the order of joining."""
    rounds, cycle = _rounds(scope), cycle_of(scope)
    rounds.listed[cycle.name] = cycle
    return rounds, cycle, sorted(rounds.listed.values(), key=lambda member: rounds.numbers[member.name])


@internal(".df_register", "step")
def _df_register(scope: Scope, service: Term, kind: Term = "jason-type") -> Answers:
    rounds, cycle, members = _directory(scope)
    cycle.lore[Struct("provides", (text(service),))] = kind
    for member in members:
        if text(service) in _entries(member, "follows"):
            _introduce(rounds, member, cycle, text(service))
    return True


@internal(".df_deregister", "step")
def _df_deregister(scope: Scope, service: Term, kind: Term = "jason-type") -> Answers:
    cycle_of(scope).lore.pop(Struct("provides", (text(service),)), None)
    return True


@internal(".df_subscribe", "step")
def _df_subscribe(scope: Scope, service: Term, kind: Term = "jason-type") -> Answers:
    rounds, cycle, members = _directory(scope)
    cycle.lore[Struct("follows", (text(service),))] = kind
    for member in members:
        if text(service) in _entries(member, "provides"):
            _introduce(rounds, cycle, member, text(service))
    return True


@internal(".df_search", "volatile")
def _df_search(scope: Scope, service: Term, second: Term, found: Term | None = None) -> Answers:
    wanted = Struct("provides", (text(service),))
    kinds = {member.name: member.lore[wanted] for member in _directory(scope)[2] if wanted in member.lore}
    names = listed(Atom(name) for name, kind in kinds.items() if found is None or kind == second)
    return [(service, names) if found is None else (service, second, names)]


@internal(".namespace_set_prop", "effect")
def _namespace_set_prop(scope: Scope, namespace: Term, key: Term, value: Term) -> Answers:
    cycle_of(scope).lore[Struct("property", copied((namespace, key)))] = copied((value,))[0]
    return True


@internal(".namespace_get_prop", "volatile")
def _namespace_get_prop(scope: Scope, namespace: Term, key: Term, *rest: Term) -> Answers:
    """With a fourth argument, that is the value of a key which has none."""
    known = {parts(entry)[1]: value for entry, value in cycle_of(scope).lore.items() if parts(entry)[0] == "property"}
    if rest[1:]:
        return [(namespace, key, known.get((namespace, key), rest[1]), *rest[1:])]
    return [(*names, value)[: 2 + len(rest)] for names, value in known.items()]


@internal(".set_random_seed", "effect")
def _set_random_seed(scope: Scope, seed: Term) -> Answers:
    cycle = cycle_of(scope)
    cycle.seed, cycle.draws = whole(seed), 0
    return True


@internal(".version")
def _version(scope: Scope, version: Term) -> Answers:
    from importlib import metadata

    return [(f"conation {metadata.version('conation')}",)]
