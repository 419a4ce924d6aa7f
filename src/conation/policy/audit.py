"""Replaying a log of timed events against norms.

>>> events = [{"time": "2027-01-04T08:00Z", "event": "pay(bob, 5000)"}]
>>> for finding in audit("norm cap: forbidden pay(_, N) when N > 1000.", events):
...     print(finding)
2027-01-04 08:00:00 violated cap: pay(bob,5000) (line 1)
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any

from conation.actions.deeds import Deed
from conation.language.program import Program
from conation.language.survey import past_actions
from conation.language.syntax import Norm, name_of, parts_of
from conation.language.traps import Reader, reading
from conation.logic.errors import ConationError, suggestion
from conation.logic.revision import matching, retract, store
from conation.logic.scope import VOLATILE, Scope
from conation.logic.terms import SELF, Parts, Struct, Term, Terms, is_a, is_literal, literal, parts, sourced
from conation.logic.values import to_term
from conation.lookahead.reach import ANY
from conation.policy import rules
from conation.policy.events import read_event, read_moment
from conation.policy.gate import Gate
from conation.policy.links import expanded
from conation.state.clock import VirtualClock
from conation.state.compiled import CompiledProgram
from conation.state.initial import NoAgent
from conation.state.state import State, logger


@dataclass(frozen=True)
class Finding:
    """A fulfilment or a violation; or at the end of the log, an obligation that is still `active`."""

    time: datetime
    state: str
    norm: str
    content: Term
    line: int | None
    """The position in the log, from 1, of the record that brought it about. A deadline has none."""
    doubt: str = ""
    """Why the event cannot be judged, if that is what makes it a violation."""

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return vars(self) | {"time": self.time.isoformat(), "content": str(self.content)}

    def __str__(self) -> str:
        cause = f" (line {self.line})" if self.line else " (deadline)" * (self.state == "violated")
        doubt = f"; it cannot be judged: {self.doubt}" * bool(self.doubt)
        return f"{self.time:%Y-%m-%d %H:%M:%S} {self.state} {self.norm}: {self.content}{cause}{doubt}"


class _Findings(State):
    """It keeps findings in place of a journal."""

    record: int | None = None
    """The position in the log of the record in hand."""

    @cached_property
    def found(self) -> list[Finding]:
        return []

    def note(self, kind: str, text: str, *subjects: Any, **details: Any) -> None:
        if kind in ("fulfilled", "violated"):
            self.report(kind, str(subjects[0]), subjects[1], details.get("doubt", ""))
        elif kind == "error":
            raise ConationError(text)

    def report(self, state: str, norm: str, content: Term, doubt: str = "") -> None:
        time = datetime.fromtimestamp(self.now(), self.zone)
        self.found.append(Finding(time, state, norm, content, self.record, doubt))


class Replay(NoAgent):
    """Norms that only watch. It has a gate and beliefs, but no plans, goals or scheduler."""

    def __init__(self, program: Program, start: datetime, name: str = "audit") -> None:
        self.clock = VirtualClock(start)
        self.state = _Findings(program, name, self.clock)
        self.scope = Scope(self.state.beliefs.tables, self)
        self.gate = Gate(self.state, self.scope, self)
        self.monitor = self.gate.monitor
        rules.enact(self.gate, program.norms, SELF, quietly=True)
        rules.record(self.gate, CompiledProgram.of(program).recorded)
        self.about = {name for rule in parts_of(program.norms) for name in expanded(program, rule.pattern)}
        duties = [part for norm in program.norms if norm.modality == "obliged" for part in norm.parts]
        self.obliged = {name for norm in duties for name in expanded(program, norm.content)}
        self.digest()

    @cached_property
    def _shapes(self) -> set[tuple[object, ...]]:
        """The names, arities and keys of the events so far."""
        return set()

    @cached_property
    def _readers(self) -> dict[str, list[tuple[Norm, Term]]]:
        """By action, the norms that read it, each with a pattern through which it does."""
        program, found = self.state.program, dict[str, list[tuple[Norm, Term]]]()
        for norm in (part for whole in program.norms for part in whole.parts):
            for pattern in filter(is_literal, (norm.content, *(past for _, past in reading(program, norm).past))):
                for name in expanded(program, pattern):
                    found.setdefault(name, []).append((norm, pattern))
        return found

    def believe(self, belief: Parts, again: bool = False) -> None:
        name, args, _ = belief
        is_new = store(self.state.beliefs, f"{name}/{len(args)}", belief) is not None
        if is_new and not again and (name in self.about or ANY in self.about):
            self.monitor.observe(Deed("belief", literal(*belief)))

    def forget_survey(self) -> None:
        """It has no compiled plans, so it has surveyed nothing."""

    def under_way(self, paired: object) -> Terms:
        return ()

    def disbelieve(self, pattern: Parts) -> None:
        retract(self.state.beliefs, f"{pattern[0]}/{len(pattern[1])}", pattern)

    def advance(self, moment: float) -> None:
        """Move the clock on, and let each deadline pass at its time."""
        state = self.state
        state.record = None
        while state.is_timed and (timer := state.timers.first()) and timer.due <= moment:
            self.clock.jump_to(timer.due)
            self.digest()
        self.clock.jump_to(moment)

    def replay(self, sign: str, name: str, args: Terms, annots: Terms) -> None:
        if sign == "+":
            self.believe((name, args, sourced(annots)))
        elif sign == "-":
            for fact in matching(self.state.beliefs, literal(name, args)):
                self.disbelieve(fact)
        else:
            if (shape := (name, len(args), *map(name_of, annots))) not in self._shapes:
                for norm, pattern in self._readers.get(name, ()):
                    _check_shape(norm, pattern, args, annots)
                self._shapes.add(shape)
            return self.act(Deed("action", literal(name, args, annots), len(args) if annots else None))
        return self.digest()

    def digest(self) -> None:
        """Let the norms take in a change."""
        self.monitor.refresh()
        self.state.dependencies.stale.clear()  # What is left is for goals and plans.

    def act(self, deed: Deed) -> None:
        if self.state.dependencies.topics.get(VOLATILE):
            self.digest()
        self.monitor.observe(deed)
        if self.state.recorded:
            for doubt in self.gate.doubts(deed, self.scope.view()):
                if not any(one.norm == doubt.name and one.line == self.state.record for one in self.state.found):
                    self.state.report(
                        "violated", doubt.name, deed.term if deed.required == 0 else deed.shown, doubt.doubt
                    )
            results = (parts(annot)[1][0] for annot in parts(deed.term)[2] if is_a(annot, "result", 1))
            self.gate.count(deed, result=next(results, None))
        if deed.name in self.obliged or ANY in self.obliged:
            self.monitor.succeeded(deed)
        if self.state.dependencies.stale:
            self.digest()


def _patterns(program: Program) -> list[Term]:
    return [
        *(rule.pattern for rule in parts_of(program.norms)),
        *(past for _, past in past_actions(program.statements)),
    ]


def _check_shape(norm: Norm, pattern: Term, args: Terms, annots: Terms) -> None:
    """A log has no signatures, so an argument by name cannot be matched with one by position."""
    _, wanted, named = parts(pattern)
    missing = set(map(name_of, named)) - set(map(name_of, annots))
    if (missing and len(args) > len(wanted)) or (annots and wanted and not args):
        ours, theirs = ("name", "position") if args else ("position", "name")
        raise ConationError(f"norm {norm.name} matches arguments by {ours}, but this event gives them by {theirs}")
    if pattern is not norm.content and args and wanted and len(args) != len(wanted):
        raise ConationError(f"norm {norm.name} asks about {pattern}, but this event has {len(args)} arguments")


def audit(
    norms: str | Program,
    events: Iterable[Mapping[str, Any]],
    *,
    zone: tzinfo = UTC,
    until: datetime | str | None = None,
) -> Iterator[Finding]:
    """Each fulfilment and violation in a log, as it is read; then the obligations that are still active.

    A record has a `time`, and an `event`: an action that was done, `+belief` or `-belief`. Its other keys are
    arguments by name. `zone` is for times with no offset. Deadlines pass up to `until`, or the last record.
    """
    program, replay = norms if isinstance(norms, Program) else Program(norms), None
    patterns = [term for term in _patterns(program) if is_literal(term)]
    spelt = {name_of(annot).lower(): name_of(annot) for pattern in patterns for annot in parts(pattern)[2]}
    spelt |= {"time": "time", "event": "event"}
    known = [name for pattern in patterns for name in program.actions_named(name_of(pattern))]
    known += [key.rpartition("/")[0] for key in sorted(Reader.of(program).vocabulary.read)]
    names = {name.lower(): name for name in known} | {name: name for name in known}
    seen: dict[str, set[str]] = {}
    for number, given in enumerate(events, 1):
        is_usual = len(given) == 2 and "time" in given and "event" in given
        record = given if is_usual else {spelt.get(str(key).lower(), str(key)): value for key, value in given.items()}
        try:
            if "time" not in record:
                raise ConationError("it has no `time`")
            moment, (sign, name, args, annots) = (
                read_moment(record["time"], zone),
                read_event(record.get("event"), names),
            )
            if len(record) > 2:
                keys = sorted(record.keys() - {"time", "event"})
                annots += tuple([Struct(key, (to_term(record[key]),)) for key in keys])
            replay = replay or Replay(program, moment.astimezone(zone))
            if (seconds := moment.timestamp()) < replay.state.now():
                raise ConationError(f"its time, {record['time']}, is before that of the record above; sort the log")
            replay.advance(seconds)
            replay.state.record = number
            replay.replay(sign, name, args, annots)
            if not sign and (annots or name not in seen):
                seen.setdefault(name, set()).update(map(name_of, annots))
        except ConationError as error:
            raise ConationError(f"record {number}: {error}") from error
        if replay.state.found:
            yield from replay.state.found
            replay.state.found.clear()
    if replay is not None:
        replay.advance(replay.state.now() if until is None else read_moment(until, zone).timestamp())
        for instance in replay.state.instances.group("obliged"):
            replay.state.report("active", instance.name, instance.content)
        yield from replay.state.found
    _warn_of_unseen(program, seen)


def _warn_of_unseen(program: Program, seen: Mapping[str, set[str]]) -> None:
    """A log that has other names than the rules would seem to keep them all. `seen` has each action's keys."""
    banned = [pattern for pattern in _patterns(program) if is_literal(pattern)]
    said: dict[str, None] = {}
    for pattern in banned:
        for name in program.actions_named(name_of(pattern)):
            if name not in seen and (hint := suggestion(name, seen.keys() - set(map(name_of, banned)))):
                said[f"no event was `{name}`, which the rules name{hint}"] = None
            for key in [key for key in map(name_of, parts(pattern)[2]) if name in seen and key not in seen[name]]:
                said[f"no event `{name}` had the key `{key}`, which the rules read"] = None
    for message in said:
        logger.warning("warning: %s", message)
