"""The norms of a running agent: their instances, their deadlines, and their place in the gate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from conation.agent.readiness import check_history, check_pattern
from conation.execution import lifetimes
from conation.execution.gate import Check, Refusal, is_licensed
from conation.foresight.ways import declared_deeds
from conation.language.survey import history_asked, literals
from conation.language.syntax import Modality, Norm, name_of
from conation.logic.beliefs import RULES
from conation.logic.errors import ConationError, Failure, suggestion
from conation.logic.scope import Read, View
from conation.logic.terms import (
    SELF,
    Struct,
    Term,
    Terms,
    bare,
    copied,
    from_agent,
    is_a,
    is_ground,
    is_literal,
    is_plain,
    literal,
    parts,
    predicate,
    substitute,
)
from conation.logic.unification import match, overlap
from conation.norms import lifecycle, verdicts
from conation.norms.dilemmas import Binding
from conation.norms.enactment import lifts, rank
from conation.state.deeds import Deed, Objection
from conation.state.log import DELIBERATION
from conation.state.norms import Enacted, Instance, NormState, active, occasion

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

_VERBS = {
    Modality.OBLIGED: "obliges it to achieve",
    Modality.FORBIDDEN: "forbids",
    Modality.PERMITTED: "permits",
}


class Duties(Check):
    def __init__(self, cycle: Cycle) -> None:
        self.cycle = cycle
        self.state = cycle.state
        self.norms, self.instances = cycle.state.norms, cycle.state.instances
        cycle.mind.gate.install(self)

    def enact(self, norms: Sequence[Norm], issuer: str, quietly: bool = False) -> None:
        """Bring norms into force, each in place of any of the same name. Either all are enacted or none."""
        replaced = [self._owned(norm.name, issuer) for norm in norms if self.norms.has(Struct("named", (norm.name,)))]
        in_force = [enacted.norm for enacted in self.norms if enacted not in replaced] + list(norms)
        exceptions = [lifts(norm, in_force) for norm in norms]
        for norm in norms:
            check_pattern(norm.place, norm.content, self.cycle.actions.get(name_of(norm.content)), self.cycle.program)
        check_history(norms, self.cycle.actions, self.cycle.program)
        for enacted in replaced:
            self._withdraw(enacted)
        for norm, lifted in zip(norms, exceptions, strict=True):
            standing = rank(issuer, self.cycle.program.authorities) or 0
            enacted = self.norms.put(Enacted(self.norms.next_id(), norm, issuer, standing, lifted))
            self.state.log.touch(("norm", enacted.id))
            if norm.modality is Modality.FORBIDDEN and is_literal(norm.content):
                self.state.log.touch(("derived", enacted.id))
            if not quietly:
                source = "its user" if issuer == SELF else f"{issuer}, who is an authority"
                self.cycle.note("enacted", f"Accepts `{' '.join(norm.text.split())}` from {source}.", norm.name)
        if asked := list(history_asked(norms)):
            self.cycle.history.keep(asked)
        self.cycle.mind.gate.changed()

    def repeal(self, name: str, issuer: str) -> None:
        self._withdraw(self._owned(name, issuer))
        self.cycle.mind.gate.changed()
        self.cycle.note("repealed", f"Norm {name} is repealed by {'its user' if issuer == SELF else issuer}.", name)

    def _owned(self, name: str, issuer: str) -> Enacted:
        enacted = self.norms.find(Struct("named", (name,)))
        if enacted is None:
            raise ConationError(f"there is no norm `{name}`{suggestion(name, [e.norm.name for e in self.norms])}")
        if enacted.rank < (rank(issuer, self.cycle.program.authorities) or 0):
            raise ConationError(f"norm {name} comes from a higher authority than {issuer}")
        return enacted

    def _withdraw(self, enacted: Enacted) -> None:
        for instance in self.instances.group(active(enacted.id)):
            self._end(instance, NormState.LAPSED)
        for instance in self.instances.group(f"standing {enacted.id}"):
            self.instances.update(instance.id, standing=False)
            self.state.log.forget(("instance", instance.id))
        self.norms.delete(enacted.id)
        for kind in ("norm", "derived"):
            self.state.log.forget((kind, enacted.id))

    def _view(self, norm: Norm, reads: dict[Read, None]) -> View:
        return self.cycle.mind.scope.view(reads, strict=norm.modality is not Modality.OBLIGED)

    def look_for_occasions(self, id: int, changes: list[tuple[str, Terms]] | None) -> None:
        """Begin an instance for each binding for which a norm's conditions have come to hold.

        If they read only facts, it need look only where these changes may have made a difference.
        """
        enacted, reads = self.norms[id], dict[Read, None]()
        norm, view, tables = enacted.norm, self._view(enacted.norm, reads), self.state.beliefs.tables
        triggers, doubtful = lifecycle.conditions(norm).triggers, self.instances.find(f"doubtful {id}")
        is_direct = triggers.are_direct(tables)
        found, doubt = [], ""
        try:
            found = lifecycle.occasions(norm, view, changes if is_direct and not doubtful else None)
        except Failure as error:
            doubt = str(error)
            self.cycle.note_once("warning", f"The conditions of norm {norm.name} cannot be judged: {doubt}.", norm.name)
        if not (is_direct and changes):
            self.state.log.watch(("norm", id), [(key, (), ()) for key in triggers.literals] if is_direct else reads)
        if doubt and not doubtful and norm.modality is Modality.FORBIDDEN:
            self._begin(enacted, {}, doubt)
        elif doubtful and not doubt:
            self._end(doubtful, NormState.LAPSED)
        for named in found:
            if not self.instances.has(occasion(id, named)):
                self._begin(enacted, named)

    def _begin(self, enacted: Enacted, named: dict[str, Term], doubt: str = "") -> None:
        norm, cycle = enacted.norm, self.cycle
        view = cycle.mind.scope.view()
        content, deadline = substitute(norm.content, lifecycle.bindings_of(norm, named)), None
        try:
            if norm.modality is Modality.OBLIGED:
                content = literal(*parts(view.value(norm.content, lifecycle.bindings_of(norm, named))))
            deadline = lifecycle.deadline_of(norm, named, view, cycle.now(), cycle.clock.zone)
        except Failure as error:
            cycle.note("error", f"{norm.place}: norm {norm.name} cannot be worked out: {error}", norm.name)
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
        )
        self.instances.put(instance)
        if deadline is not None:
            self.state.timers.deadline(("instance", id), deadline)
        if norm.modality is Modality.OBLIGED or rules.begins != "true":
            limit = (
                ""
                if deadline is None
                else f", {'by' if norm.modality == 'obliged' else 'until'} {cycle.clock.spell(deadline)}"
            )
            cycle.note(
                "active",
                f"Norm {norm.name} now {_VERBS[norm.modality]} {content}{limit}.",
                norm.name,
                content,
            )
        if norm.modality is Modality.OBLIGED:
            self.state.log.touch(DELIBERATION)
        elif norm.modality is Modality.FORBIDDEN:
            self._hold_against_open_frames(norm.name)
        if not doubt:
            self.review(id)

    def review(self, id: int) -> None:
        """See whether an instance is fulfilled or has lapsed, and whether its occasion still stands."""
        instance, reads = self.instances[id], dict[Read, None]()
        norm = self.norms[instance.enacted].norm
        view = self._view(norm, reads)
        if instance.standing and not lifecycle.holds(norm, lifecycle.conditions(norm).begins, instance, view):
            instance = self.instances.update(id, standing=False)
        state = lifecycle.state_of(norm, instance, view) if instance.state is NormState.ACTIVE else instance.state
        self.state.log.watch(("instance", id), reads if instance.standing or state is NormState.ACTIVE else ())
        if state is not instance.state:
            self._close(instance, state)

    def time_is_up(self, id: int) -> None:
        instance = self.instances[id]
        self._close(instance, NormState.VIOLATED if instance.modality is Modality.OBLIGED else NormState.LAPSED)

    def _close(self, instance: Instance, state: NormState, content: Term | None = None) -> None:
        """End an instance, with its sanction or reward."""
        binding = Binding(self.norms[instance.enacted], instance)
        content = instance.content if content is None else content
        name, kept = instance.name, instance.modality is Modality.FORBIDDEN and not instance.broken
        if state is NormState.LAPSED:
            self.cycle.note("lapsed", f"Norm {name} no longer {_VERBS[instance.modality]} {content}.", name, content)
        elif state is NormState.FULFILLED:
            self.cycle.note("fulfilled", f"Has fulfilled norm {name}: {content}.", name, content)
        else:
            self.cycle.note("violated", f"Has broken norm {name}: {content} was not done in time.", name, content)
        self._end(instance, state)
        if state is not NormState.LAPSED or kept:
            outcome = binding.outcome(
                "violated" if state == "violated" else "fulfilled", content, self.cycle.mind.scope.view()
            )
            self._add(binding, outcome[kept:])

    def _end(self, instance: Instance, state: NormState) -> None:
        if not (ended := self.instances.update(instance.id, state=state)).standing:
            self.state.log.forget(("instance", instance.id))
        if instance.deadline is not None:
            self.state.timers.cancel(("instance", instance.id))
        if instance.modality is Modality.OBLIGED:
            self.cycle.duty_ended(ended)

    def _add(self, binding: Binding, beliefs: Terms) -> None:
        if beliefs and is_a(beliefs[0], "violated", 2):
            self.cycle.violated(binding.instance.name, parts(beliefs[0])[1][1], *beliefs[1:])
        source = from_agent(binding.enacted.issuer)
        for belief in beliefs:
            name, args, annots = parts(belief)
            annots = annots and tuple([annot for annot in annots if name_of(annot) != "source"])
            is_verdict = name in ("violated", "fulfilled")
            if is_verdict:
                self._renew(belief)
            self.cycle.believe((name, args, annots + source), again=is_verdict)

    def _renew(self, verdict: Term) -> None:
        """A second violation is a new occasion for a duty to make amends, though the belief is the same."""
        if not self.cycle.mind.scope.believes(verdict):
            return
        for enacted in self.norms:
            norm = enacted.norm
            for trigger in (bare(term) for term in literals(norm.after) if name_of(term) == name_of(verdict)):
                for instance in self.instances.group(f"standing {enacted.id}"):
                    if match(trigger, verdict, lifecycle.bindings_of(norm, instance.bindings)) is not None:
                        self.instances.update(instance.id, standing=False)
                        self.state.log.touch(("norm", enacted.id))

    def _violate(self, instance: Instance, deed: Term, how: str, **details: str) -> None:
        if not self.instances[instance.id].broken:
            self.instances.update(instance.id, broken=True)
        binding = Binding(self.norms[instance.enacted], instance)
        outcome = binding.outcome("violated", deed, self.cycle.mind.scope.view())
        sanction = f" The sanction is {outcome[1]}." if outcome[1:] else ""
        self.cycle.note("violated", f"{how} norm {instance.name}: {deed}.{sanction}", instance.name, deed, **details)
        self._add(binding, outcome)

    def observe(self, deed: Deed) -> None:
        """What comes from outside cannot be refused, but it may be a violation. For a belief, doubt is no proof."""
        view = self.cycle.mind.scope.view(strict=True)
        for _, instance, doubt in verdicts.breaches(self.state, deed, view):
            if deed.kind == "action" or not doubt:
                content = deed.shown if parts(deed.term)[1] or deed.kind != "action" else deed.term
                self._violate(instance, content, "Has come to believe something that breaks", doubt=doubt)

    def look_at_derived(self, id: int) -> None:
        """A prohibition is violated too when rules come to derive its content."""
        enacted, reads = self.norms[id], dict[Read, None]()
        content, view = bare(enacted.norm.content), self.cycle.mind.scope.view(reads)
        key, found = predicate(content), list[Term]()
        if key in view.tables and view.tables[key].rules:
            with suppress(Failure):
                found = [substitute(content, solution) for solution in view.solutions(content)]
        found = list({term: None for term in found if is_ground(term) and parts(term)[1] not in view.tables[key].rows})
        self.state.log.watch(("derived", id), [*reads, (RULES, (0,), (key,))])
        if tuple(found) != enacted.derived:
            self.norms.update(id, derived=tuple(found))
        for term in [term for term in found if term not in enacted.derived] if enacted.derived is not None else ():
            self.observe(Deed("belief", term))

    def _hold_against_open_frames(self, name: str) -> None:
        """Stop each intention whose open goals or declared effects a new prohibition forbids."""
        mind = self.cycle.mind
        for it in list(mind.intentions.values()):
            frames = it.own_frames()
            while frames and it.wait is None and frames[0].step == len(frames[0].code.plan.steps):
                del frames[0]
            for frame in reversed(frames):
                goal = copied((literal(*frame.goal),))[0]
                deeds = declared_deeds(frame.code.plan, goal, frame.bindings(), mind.scope)
                against = [o for o in mind.gate.judge(deeds) if o.force == "norm" and o.name == name]
                if against := [objection for objection in against if not is_licensed(it, objection)]:
                    self.cycle.note("refused", f"Stops, because {against[0]}.", name, against[0].deed)
                    lifetimes.abort(mind, it, frame, Refusal(against[0]))
                    break

    def _names(self, modality: Modality) -> Iterator[str]:
        return (name_of(enacted.norm.content) for enacted in self.norms if enacted.norm.modality is modality)

    def judged(self) -> Iterable[str]:
        return self._names(Modality.FORBIDDEN)

    def tracked(self) -> Iterable[str]:
        return self._names(Modality.OBLIGED)

    def objections(self, deed: Deed, view: View) -> Iterable[Objection]:
        return () if deed.kind == "plan" else verdicts.objections(self.state, deed, view)

    def started(self, deed: Deed, breaches: Sequence[Objection]) -> None:
        for breach in breaches:
            self._violate(self.instances[breach.instance or 0], breach.deed, "Knowingly breaks")

    def _obliging(self, deed: Deed) -> Iterator[Instance]:
        for enacted, _ in verdicts.concerning(self.state, Modality.OBLIGED, deed.name):
            for instance in verdicts.instances_about(self.state, enacted, deed):
                if match(instance.content, deed.seen_by(instance.content)) is not None:
                    yield instance

    def succeeded(self, deed: Deed, result: Term | None) -> None:
        for instance in list(self._obliging(deed)) if deed.kind in ("goal", "action") else ():
            content = instance.content if is_ground(instance.content) else deed.shown
            self.cycle.cause, outer = self.cycle.mind.current, self.cycle.cause
            self._close(instance, NormState.FULFILLED, content)
            self.cycle.cause = outer

    def awaits(self, goal: Term) -> bool:
        return any(overlap(instance.content, goal) for instance in self._obliging(Deed("goal", goal)))
