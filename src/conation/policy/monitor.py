"""The instances of the norms in force: when they begin, and how they end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol, cast

from conation.actions.deeds import Deed, Objection
from conation.judging import rulings
from conation.language.formulas import atoms
from conation.language.survey import literals
from conation.language.syntax import Modality, name_of
from conation.logic.beliefs import RULES
from conation.logic.errors import Failure
from conation.logic.scope import VOLATILE, Read, Scope
from conation.logic.terms import (
    TRUE,
    Parts,
    Term,
    Terms,
    bare,
    from_agent,
    is_a,
    is_ground,
    is_literal,
    is_plain,
    parts,
    predicate,
    substitute,
)
from conation.logic.unification import match
from conation.norms import lifecycle, occasions, verdicts
from conation.norms.binding import Binding
from conation.policy.succession import inherit
from conation.state.dependencies import DELIBERATION, Changes, Subscriber
from conation.state.norms import CALL, Enacted, Instance, NormState, active, occasion
from conation.state.state import State

_VERBS = {
    Modality.OBLIGED: "obliges it to achieve",
    Modality.FORBIDDEN: "forbids",
    Modality.PERMITTED: "permits",
}


KINDS = {"instance": 0, "norm": 1, "derived": 2, "superseded": 3}
"""The kinds of subscriber that it has, in the order in which they look again."""


class Believer(Protocol):
    def believe(self, belief: Parts, again: bool = False) -> None:
        """Add a verdict, a sanction or a reward. With `again`, its event comes even if it is known."""


class NormMonitor:
    """It changes only tables, so the gate may call it in the middle of a step.

    Whoever has goals and plans hears of the rest later, as the stale subscriber `("duty", id)` for an obligation that
    has ended and `("ban", id)` for a prohibition that has begun.
    """

    on_violation: Callable[..., None] | None = None
    """Called with a broken norm's name, its content and any sanction."""

    def __init__(self, state: State, scope: Scope, believer: Believer, holding: Callable[[], list[Term]]) -> None:
        self._holding = holding
        self.state, self.scope, self.believer = state, scope, believer
        self.norms, self.instances = state.norms, state.instances

    def refresh(self) -> None:
        """Bring the instances up to the present beliefs, calls and time."""
        state, dependencies = self.state, self.state.dependencies
        if dependencies.topics.get(VOLATILE):
            for subscriber in self.volatile():
                dependencies.invalidate(subscriber)
        if dependencies.stale:
            dependencies.drain(KINDS, self.look_again)
        if state.is_timed and (first := state.timers.first()) and first.due <= state.now():
            for timer in state.timers.due(state.now()):
                if timer.owner[0] == "instance" and timer.id in state.timers.rows:
                    self.time_is_up(state.timers.delete(timer.id).owner[1])
                    dependencies.drain(KINDS, self.look_again)

    def volatile(self) -> list[Subscriber]:
        """Return the prohibitions and permissions that have read the clock or called the user's Python."""
        found = []
        for kind, id in sorted(self.state.dependencies.subscribers(VOLATILE)):
            if kind in ("norm", "instance"):
                modality = self.norms[id].norm.modality if kind == "norm" else self.instances[id].modality
                found += [(kind, id)] if modality is not Modality.OBLIGED else []
        return found

    def look_again(self, kind: str, id: int, changes: Changes) -> None:
        if kind == "norm":
            self._look_for_occasions(id, changes)
        elif kind == "instance":
            self._review(id)
        elif kind == "derived":
            self._look_at_derived(id)
        else:
            self._review_superseded(id)

    def add(self, enacted: Enacted) -> None:
        """Begin to follow a norm."""
        self.norms.put(enacted)
        self.state.dependencies.invalidate(("norm", enacted.id))
        if enacted.norm.restricts and any(map(is_literal, atoms(enacted.norm.content))):
            self.state.dependencies.invalidate(("derived", enacted.id))

    def withdraw(self, enacted: Enacted) -> None:
        """End a norm and its instances. What its obligations came to is kept for a norm that may succeed it."""
        for instance in self.instances.group(active(enacted.id)):
            self._end(instance, NormState.LAPSED)
        for instance in list(self.instances.ever(("standing", enacted.id)))[::-1]:
            self.instances.update(instance.id, standing=False)
            self.state.dependencies.forget(("instance", instance.id))
            if instance.modality is Modality.OBLIGED:
                bindings = lifecycle.bindings_of(enacted.norm, instance.bindings)
                begins = TRUE if CALL in instance.bindings else lifecycle.conditions(enacted.norm).begins
                self.instances.update(instance.id, superseded=substitute(begins, bindings))
                self.state.dependencies.invalidate(("superseded", instance.id))
        self.norms.delete(enacted.id)
        for kind in ("norm", "derived"):
            self.state.dependencies.forget((kind, enacted.id))

    def _look_for_occasions(self, id: int, changes: Changes) -> None:
        """Begin an instance for each binding for which a norm's conditions have come to hold.

        If they read only facts, it need look only where these changes may have made a difference.
        """
        state, enacted, reads = self.state, self.norms[id], dict[Read, None]()
        norm, rules, doubtful = enacted.norm, lifecycle.conditions(enacted.norm), self.instances.find(("doubtful", id))
        is_direct = rules.triggers.are_direct(state.beliefs.tables)
        seeds = occasions.seeds(state, rules, changes, is_direct) if changes and not doubtful else None
        found, doubt, done = [], "", dict[Term, Terms]()
        try:
            found = lifecycle.occasions(state.program, norm, self.scope.view(reads), [{}] if seeds is None else seeds)
        except Failure as error:
            doubt = str(error)
            state.note_once("warning", f"The conditions of norm {norm.name} cannot be judged: {doubt}.", norm.name)
        if not (is_direct and changes):
            earlier = () if seeds is None else state.dependencies.reads.get(("norm", id), ())
            state.dependencies.watch(("norm", id), occasions.subscriptions(state, rules, [*earlier, *reads], is_direct))
        if doubt and not doubtful and norm.modality is Modality.FORBIDDEN:
            self._begin(enacted, {}, doubt)
        elif doubtful and not doubt:
            self._end(doubtful, NormState.LAPSED)
        if norm.modality is Modality.OBLIGED:
            new = [one for one in found if not self.instances.last(occasion(id, one))]
            found, done = inherit(state, self.scope, enacted, new)
        for named in sorted(found, key=lambda named: cast(int, named.get(CALL, 0))):
            if not self.instances.last(occasion(id, named)):
                self._begin(enacted, named, met=done.get(occasion(id, named), ()))

    def _review_superseded(self, id: int) -> None:
        """Once its occasion has passed, a withdrawn obligation says nothing about a later one."""
        condition, reads = self.instances[id].superseded, dict[Read, None]()
        with suppress(Failure):
            if condition is not None and not self.scope.view(reads).holds(condition):
                self.instances.update(id, superseded=None)
                reads = {}
        self.state.dependencies.watch(("superseded", id), reads)

    def _begin(self, enacted: Enacted, named: dict[str, Term], doubt: str = "", met: Terms = ()) -> None:
        norm, state = enacted.norm, self.state
        view = self.scope.view()
        content, deadline = substitute(norm.content, lifecycle.bindings_of(norm, named)), None
        try:
            if norm.modality is Modality.OBLIGED:
                content = lifecycle.demanded(norm, named, self.scope)
            start = state.stamp() if norm.modality is Modality.FORBIDDEN else state.now()
            deadline = lifecycle.deadline_of(norm, named, view, start, state.zone)
        except Failure as error:
            state.note("error", f"{norm.place}: norm {norm.name} cannot be worked out: {error}", norm.name)
            if norm.modality is not Modality.FORBIDDEN:
                return
        id, rules = self.instances.next_id(), lifecycle.conditions(norm)
        about = tuple([named.get(var.name, var) for var in rules.about])
        instance = Instance(
            id,
            enacted.id,
            norm.name,
            norm.modality,
            content,
            named,
            deadline,
            about * all(map(is_plain, about)),
            doubt=doubt,
            standing=not doubt,
            met=met,
        )
        self.instances.put(instance)
        if deadline is not None:
            self.state.timers.deadline(("instance", id), deadline)
        if norm.modality is Modality.OBLIGED or rules.begins != "true":
            limit = (
                ""
                if deadline is None
                else f", {'by' if norm.modality == 'obliged' else 'until'} {state.spell(deadline)}"
            )
            state.note(
                "active",
                f"{state.words.named('Norm', norm.name)} now {_VERBS[norm.modality]} {state.words(content)}{limit}.",
                norm.name,
                content,
            )
        if norm.modality is Modality.OBLIGED:
            self.state.dependencies.invalidate(DELIBERATION)
        elif norm.modality is Modality.FORBIDDEN and not doubt:
            self.state.dependencies.invalidate(("ban", id))
        if not doubt:
            self._review(id)

    def _review(self, id: int) -> None:
        """See whether an instance is fulfilled or has lapsed, and whether its occasion still stands."""
        instance, reads = self.instances[id], dict[Read, None]()
        if instance.enacted not in self.norms.rows:  # Store format 1 could leave such a subscription.
            return self.state.dependencies.forget(("instance", id))
        norm = self.norms[instance.enacted].norm
        view, program = self.scope.view(reads), self.state.program
        has_call = CALL in instance.bindings
        begins = TRUE if has_call else lifecycle.conditions(norm).begins
        if instance.standing and not lifecycle.holds(program, norm, begins, instance, view):
            instance = self.instances.update(id, standing=False)
        state, of_occasion = instance.state, list(reads) if instance.standing else []
        if state is NormState.ACTIVE:
            state = lifecycle.state_of(program, norm, instance, view)
            if state is NormState.ACTIVE and norm.modality is Modality.OBLIGED and norm.parts[0] is not norm:
                instance = self._follow_formula(instance, lifecycle.left_of(instance, view))
            if has_call and state is NormState.LAPSED:  # Only then may the same call begin another.
                instance = self.instances.update(id, standing=False)
        self.state.dependencies.watch(("instance", id), reads if state is NormState.ACTIVE else of_occasion)
        return None if state is instance.state else self._close(instance, state)

    def _follow_formula(self, duty: Instance, left: Term) -> Instance:
        """Goals are raised for what a duty has come to demand again, and ended for what it no longer does."""
        if left == (duty.content if duty.left is None else duty.left):
            return duty
        self.state.dependencies.invalidate(("duty", duty.id))
        return self.instances.update(duty.id, left=left, raised=duty.raised and set(atoms(left)) <= set(duty.owed))

    def time_is_up(self, id: int) -> None:
        instance = self.instances[id]
        self._close(instance, NormState.VIOLATED if instance.modality is Modality.OBLIGED else NormState.LAPSED)

    def _close(self, instance: Instance, state: NormState, content: Term | None = None) -> None:
        """End an instance, with its sanction or reward."""
        binding = Binding(self.norms[instance.enacted], instance)
        content = instance.content if content is None else content
        name, kept = instance.name, instance.modality is Modality.FORBIDDEN and not instance.broken
        named, said = self.state.words.named, self.state.words(content)
        if state is NormState.LAPSED:
            sentence = f"{named('Norm', name)} no longer {_VERBS[instance.modality]} {said}."
            self.state.note("lapsed", sentence, name, content)
        elif state is NormState.FULFILLED:
            self.state.note("fulfilled", f"Has fulfilled {named('norm', name)}: {said}.", name, content)
        else:
            sentence = f"Has broken {named('norm', name)}: {said} was not done in time."
            self.state.note("violated", sentence, name, content)
        self._end(instance, state)
        if state is not NormState.LAPSED or kept:
            outcome = binding.outcome("violated" if state == "violated" else "fulfilled", content, self.scope.view())
            self._add(binding, outcome[1:] if kept else outcome)

    def _end(self, instance: Instance, state: NormState) -> None:
        ended = self.instances.update(instance.id, state=state, ended=self.state.now())
        if not ended.standing or CALL in ended.bindings:
            self.state.dependencies.forget(("instance", instance.id))
        if instance.deadline is not None:
            self.state.timers.cancel(("instance", instance.id))
        if instance.modality is Modality.OBLIGED:
            self.state.dependencies.invalidate(("duty", ended.id))

    def _add(self, binding: Binding, beliefs: Terms) -> None:
        if self.on_violation and beliefs and is_a(beliefs[0], "violated", 2):
            self.on_violation(binding.instance.name, parts(beliefs[0])[1][1], *beliefs[1:])
        source = from_agent(binding.enacted.issuer)
        for belief in beliefs:
            name, args, annots = parts(belief)
            annots = annots and tuple([annot for annot in annots if name_of(annot) != "source"])
            is_verdict = name in ("violated", "fulfilled")
            if is_verdict:
                self._renew(belief)
            self.believer.believe((name, args, annots + source), again=is_verdict)

    def _renew(self, verdict: Term) -> None:
        """A second violation is a new occasion for a duty to make amends, though the belief is the same."""
        table = self.state.beliefs.tables.get(predicate(verdict))
        if table is None or parts(verdict)[1] not in table.rows:
            return
        for enacted in self.norms:
            norm = enacted.norm
            for trigger in (bare(term) for term in literals(norm.after) if name_of(term) == name_of(verdict)):
                for instance in list(self.instances.ever(("standing", enacted.id)))[::-1]:
                    if match(trigger, verdict, lifecycle.bindings_of(norm, instance.bindings)) is not None:
                        self.instances.update(instance.id, standing=False)
                        self.state.dependencies.invalidate(("norm", enacted.id))
                        if instance.state is not NormState.ACTIVE:
                            self.state.dependencies.forget(("instance", instance.id))

    def _violate(self, instance: Instance, deed: Term, how: str, **details: str) -> None:
        if not self.instances[instance.id].broken:
            self.instances.update(instance.id, broken=True)
        binding = Binding(self.norms[instance.enacted], instance)
        outcome = binding.outcome("violated", deed, self.scope.view())
        words = self.state.words
        sentence = f"{how} {words.named('norm', instance.name)}: {words(deed)}."
        sentence += f" The sanction is {words(outcome[1])}." if outcome[1:] else ""
        self.state.note("violated", sentence, instance.name, deed, **details)
        self._add(binding, outcome)

    def observe(self, deed: Deed) -> None:
        """What comes from outside cannot be refused, but it may be a violation. For a belief, doubt is no proof."""
        view = self.scope.view()
        for _, instance, finding, *_ in verdicts.breaches(self.state, deed, view, self._holding()):
            if not (doubt := finding.outcome.doubt) or deed.kind == "action":
                content = deed.shown if parts(deed.term)[1] or deed.kind != "action" else deed.term
                self._violate(instance, content, "Has come to believe something that breaks", doubt=doubt)

    def _look_at_derived(self, id: int) -> None:
        """A prohibition is violated too when rules come to derive its content."""
        enacted, reads = self.norms[id], dict[Read, None]()
        view, found = self.scope.view(reads), list[Term]()
        for content in map(bare, filter(is_literal, atoms(enacted.norm.content))):
            reads[RULES, (0,), (key := predicate(content),)] = None
            if (table := view.tables.get(key)) and table.rules:
                with suppress(Failure):
                    terms = dict.fromkeys(substitute(content, solution) for solution in view.solutions(content))
                    found += [term for term in terms if is_ground(term) and parts(term)[1] not in table.rows]
        self.state.dependencies.watch(("derived", id), reads)
        if tuple(found) != enacted.derived:
            self.norms.update(id, derived=tuple(found))
        for term in [term for term in found if term not in enacted.derived] if enacted.derived is not None else ():
            self.observe(Deed("belief", term))

    def breach(self, objection: Objection) -> None:
        """Record that a breakable prohibition is knowingly broken."""
        self._violate(self.instances[objection.instance or 0], objection.deed, "Knowingly breaks")

    def obliging(self, deed: Deed) -> Iterator[Instance]:
        """Return the active obligations that a deed would fulfil."""
        concerned = verdicts.concerning(self.state, Modality.OBLIGED, deed)
        about = {one.id: one for pair in concerned for one in verdicts.instances_about(self.state, *pair, deed)}
        return (one for one in about.values() if self._met_by(deed, one))

    def succeeded(self, deed: Deed) -> None:
        if deed.kind in ("goal", "action"):
            for instance in list(self.obliging(deed)):
                if (met := self._met_by(deed, instance)) == (instance.content,):
                    self._close(instance, NormState.FULFILLED, met[0] if is_ground(met[0]) else deed.shown)
                else:
                    self.instances.update(instance.id, met=tuple(dict.fromkeys(instance.met + met)))
                    self._review(instance.id)

    def _met_by(self, deed: Deed, duty: Instance) -> Terms:
        """The literals of an obligation that a deed is."""
        names = rulings.names(self.state, deed)
        named = [one for one in atoms(duty.content) if name_of(one) in names]
        return tuple([one for one in named if match(one, deed.seen_by(one)) is not None])
