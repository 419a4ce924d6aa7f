"""The forms that tell the agent what is so, and what is not."""

from __future__ import annotations

from functools import partial

from conation import Agent, ConationError
from conation.api.door import give
from conation.interfaces.web import blanks
from conation.interfaces.web.forms import Dialog, Form, Handler, Mistake, given, lines_of, reading
from conation.interfaces.web.rendering import digest
from conation.language.parser import parse_term
from conation.language.slips import check_no_variables
from conation.language.survey import is_lookup
from conation.logic.arithmetic import is_calculated
from conation.logic.revision import matching
from conation.logic.spelling import RELATIONS, spell
from conation.logic.terms import Struct, Term, Var, bare, is_ground, literal, parts
from conation.runtime import commands
from conation.state.state import State

_MOST_RIVALS = 5


def _typed(state: State, written: str) -> Term:
    term = parse_term(written)[0]
    if isinstance(term, Struct) and term.name in RELATIONS and state.ledger.stocks.has(name := str(term.args[0])):
        raise ConationError(f"{name} is a resource, and not a belief; change its amount under Resources")
    if not is_lookup(term) or is_calculated(term) or parts(term)[0] in RELATIONS:
        raise ConationError("a belief is a name with any values in brackets, such as `price(book, 40)`")
    check_no_variables(term, "a belief")
    return term


def _held(state: State, pattern: Term) -> list[Term]:
    return [literal(name, args) for name, args, _ in matching(state.beliefs, pattern)]


def _rivals(state: State, fact: Term) -> list[Term]:
    """The beliefs that differ from a fact only in their last value, unless there are so many that they form a list."""
    name, args, _ = parts(fact)
    found = [one for one in _held(state, literal(name, (*args[:-1], Var()))) if one != bare(fact)] if args else []
    return found if len(found) <= (_MOST_RIVALS if args[1:] else 1) else []


def tell(agent: Agent, form: Form) -> str:
    if form["key"]:
        if form["key"] not in reading(agent, blanks.belief_keys):
            raise Mistake("its program no longer has that belief")
        fact = reading(agent, lambda state: form.filled(blanks.belief_outline(state, form["key"])))
    else:
        fact = reading(agent, lambda state: form.read("belief", partial(_typed, state)))
    if form["remove"]:
        return form.read("belief", lambda _: _removed(agent, form, fact))
    said, rivals = agent.in_words(bare(fact)), reading(agent, partial(_rivals, fact=fact))
    if rivals and form["seen"] != digest(rivals):
        known = reading(agent, lambda state: state.words.listing(rivals))
        buttons = [
            form.again(label, seen=digest(rivals), keep=keep) for label, keep in (("Replace", ""), ("Keep both", "1"))
        ]
        raise Dialog("Does this replace what it believes?", [f"It believes: {known}.", f"You say: {said}."], buttons)
    command = commands.Correct(_as_text(fact), old=() if form["keep"] else tuple(rivals))
    return given(agent, partial(give, agent, command), f"It now believes: {said}.")


def _as_text(term: Term) -> str | Struct:
    return term if isinstance(term, Struct) else spell(term)


def _removed(agent: Agent, form: Form, pattern: Term) -> str:
    found = reading(agent, partial(_held, pattern=pattern))
    if not found:
        is_derived = is_ground(pattern) and agent.believes(spell(pattern))
        raise ConationError(
            "that follows from a rule, so change what it rests on" if is_derived else "it does not believe that"
        )
    said = reading(agent, lambda state: state.words.listing(found))
    if found[1:]:
        form.confirm(Dialog(f"Remove {len(found):,} beliefs?", [f"{said}."]), "Yes, remove them", found)

    def success() -> str:
        is_left = not found[1:] and agent.believes(spell(found[0]))
        return f"That is removed, but it still believes: {said}." if is_left else f"It no longer believes: {said}."

    return given(agent, partial(give, agent, commands.Untell(_as_text(pattern), is_typed=True)), success)


def untell(agent: Agent, form: Form) -> str:
    def shown(state: State) -> Term:
        table = state.beliefs.tables.get(form["predicate"])
        facts = (literal(form["predicate"].rpartition("/")[0], row) for row in (table.rows if table else ()))
        if (fact := next((fact for fact in facts if digest(fact) == form["fact"]), None)) is None:
            raise Mistake("it no longer believes that")
        return fact

    fact = reading(agent, shown)
    lines = lines_of(agent.what_if(lambda copy: give(copy, commands.Untell(_as_text(fact)))))
    form.confirm(Dialog("Is this not so?", [f"{agent.in_words(fact)}.", *lines], exact=str(fact)), "It is not so", ())
    return _removed(agent, form, fact)


FORMS: dict[str, Handler] = {one.__name__: one for one in (tell, untell)}
