"""The forms that add and withdraw rules. Each first shows what it would have changed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from conation import Agent, ConationError
from conation.actions.deeds import shortened
from conation.api.door import give, handle_of
from conation.api.replaying import RECENT, impact
from conation.execution.admission import walls
from conation.interfaces.web import common_rules, rulebook
from conation.interfaces.web.forms import Dialog, Form, Handler, Mistake, given, lines_of, reading
from conation.interfaces.web.rendering import digest, when
from conation.language.formulas import atoms
from conation.language.lints import names_in
from conation.language.prose import listing
from conation.language.syntax import Advice, Autonomy, Node, Norm, Ruling, Strategy, name_of
from conation.logic.builtins import is_internal
from conation.logic.errors import suggestion
from conation.policy.linking import check_against_signatures
from conation.policy.rules import one_line
from conation.runtime import commands
from conation.runtime.commands import Command
from conation.runtime.runtime import Runtime
from conation.runtime.tickets import OWN_TOOLS
from conation.state.calls import CallState
from conation.state.state import State

_MOST_CALLS = 10


def _preview(agent: Agent, command: Command, title: str, exact: str) -> tuple[Dialog, object]:
    """Return what a change of rules would do, and the part of that which the user's yes is for."""
    lines, waiting = list[str](), list[str]()

    def tried(copy: Agent) -> None:
        before = handle_of(copy).look(_refusable)
        give(copy, command)
        waiting.extend(words for id, words in handle_of(copy).look(_refusable).items() if id not in before)

    forecast = agent.what_if(tried)
    if about_goals := [entry for entry in forecast.entries if entry.kind not in ("enacted", "advised", "repealed")]:
        lines += lines_of(replace(forecast, entries=about_goals))
    lines += [f"It would refuse {listing(waiting)}, even after a yes."] if waiting else []
    stake = forecast.adopts, forecast.drops
    try:
        count, changed = handle_of(agent).look(impact, command)
    except ConationError:
        return Dialog(
            title, [*lines, "It cannot work out what this would have changed among its calls."], exact=exact
        ), stake
    if count:
        calls = f"the last {count:,} calls" if count > 1 else "the last call"
        lines.append(f"Of {calls}, {f'{len(changed):,}' if changed else 'none'} would have gone another way.")
    items = [
        f"{when(call.time) if call.time else ''}: {shortened(call.words)} would be {would_be}, not {was}"
        for call, was, would_be, _ in changed[::-1][:_MOST_CALLS]
    ]
    return Dialog(title, lines or ["It has no earlier calls to try this on."], items=items, exact=exact), stake


def _refusable(runtime: Runtime) -> dict[int, str]:
    """By id, the calls that wait and that a rule now forbids, in words."""
    gate, calls = runtime.interpreter.gate, runtime.state.calls.open(CallState.HELD)[:RECENT]
    forbidden = (call for call in calls if walls(None, gate.judge([call.deed], call.conversation)))
    return {call.id: shortened(runtime.state.words.call(call.deed.term)) for call in forbidden}


def _read(state: State, statement: str) -> Ruling | Strategy | Autonomy:
    """Return the one rule in a text, or raise an error if it could never apply."""
    kinds: tuple[type[Node], ...] = Advice, Norm, Strategy, Autonomy
    if statement.partition(" ")[0] not in ("norm", "advice", "strategy", "autonomy"):
        raise ConationError("a rule starts with `norm` or `advice`, as in `advice ask: confirm do pay`")
    rule, *others = state.program.read(kinds, statement)
    assert isinstance(rule, Norm | Advice | Strategy | Autonomy)
    if others:
        raise ConationError("give one rule at a time")
    if isinstance(rule, Norm | Advice):
        if one_line(rule).partition(":")[2] in (one_line(one).partition(":")[2] for one in rulebook.in_force(state)):
            raise ConationError("it already has this rule")
        check_against_signatures(state, [rule], state.program)
        known = {*names_in(state.program), *state.words.signatures, "_"}
        known |= {name_of(plan.head) for plan in state.library.plans()}
        is_checked = OWN_TOOLS not in state.equipment and not (isinstance(rule, Norm) and rule.modality == "obliged")
        for name in map(name_of, atoms(rule.pattern) if is_checked else ()):
            if name not in known and not is_internal(name):
                raise ConationError(f"it has no action or goal `{name}`{suggestion(name, known)}")
    return rule


def _add(agent: Agent, form: Form, statement: str) -> str:
    rule = reading(agent, partial(_read, statement=statement))
    old = reading(agent, lambda state: [one_line(one) for one in rulebook.in_force(state) if one.name == rule.name])
    kind = commands.Enact if isinstance(rule, Norm) else commands.Advise
    command, told = kind(statement, may_replace=bool(old)), reading(agent, partial(rulebook.told, rule=rule))
    dialog, stake = _preview(agent, command, "Replace a rule?" if old else "Add this rule?", told.exact)
    dialog.lines = [f"{told.title}.", *(f"This would replace `{one}`" for one in old), *dialog.lines]
    form.confirm(dialog, "Replace it" if old else "Add the rule", (old, stake))
    return given(agent, partial(give, agent, command), f"This rule is now in force: {told.title}.")


def build_rule(agent: Agent, form: Form) -> str:
    def built(state: State) -> str:
        if (signature := state.words.signatures.get(form["action"])) is None:
            raise Mistake("it no longer has that action")
        taken = {rule.name for rule in rulebook.in_force(state)}
        return common_rules.statement(signature, rulebook.title_of(state.words, signature), form, taken)

    return _add(agent, form, reading(agent, built))


def write_rule(agent: Agent, form: Form) -> str:
    return form.read("statement", partial(_add, agent, form))


def withdraw(agent: Agent, form: Form) -> str:
    """Only the very rule that was on show goes, and not another that has since taken its name."""
    rules = [one for one in reading(agent, rulebook.in_force) if digest(one_line(one)) == form["rule"]]
    if not rules:
        raise Mistake("that rule is no longer in force")
    told, command = reading(agent, partial(rulebook.told, rule=rules[0])), commands.Repeal(rules[0].name)
    dialog, stake = _preview(agent, command, "Withdraw this rule?", told.exact)
    dialog.lines = [f"{told.title}.", *dialog.lines, "It stays withdrawn after a restart, until you add it again."]
    form.confirm(dialog, "Yes, withdraw it", stake)
    return given(agent, partial(give, agent, command), f"This rule is withdrawn: {told.title}.")


FORMS: dict[str, Handler] = {one.__name__: one for one in (build_rule, write_rule, withdraw)}
