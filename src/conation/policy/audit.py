"""Replaying a log of timed events against norms.

>>> events = [{"time": "2027-01-04T08:00Z", "event": "pay(bob, 5000)"}]
>>> for finding in audit("norm cap: forbidden pay(_, N) when N > 1000.", events):
...     print(finding)
2027-01-04 08:00:00 violated cap: pay(bob,5000) (line 1)
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property, lru_cache
from typing import Any

from conation.actions.deeds import Deed
from conation.language.parser import parse_term
from conation.language.program import Program
from conation.language.source import ProgramError
from conation.language.syntax import Norm, name_of
from conation.logic.errors import ConationError
from conation.logic.revision import matching, retract, store
from conation.logic.scope import VOLATILE, Scope
from conation.logic.terms import SELF, Atom, Parts, Struct, Term, Terms, is_ground, is_literal, literal, parts, sourced
from conation.logic.values import to_term
from conation.lookahead.reach import ANY
from conation.policy import rules
from conation.policy.gate import Gate
from conation.state.clock import VirtualClock
from conation.state.compiled import CompiledProgram
from conation.state.initial import NoAgent
from conation.state.state import State

_ARGUMENT = r'\s*(?:(?!(?:not|true|false)\b)[a-z]\w*|-?\d{1,15}(?:\.\d+)?|"[^"\\\n,]*")\s*'
_FLAT = re.compile(rf"(?!not\b)([a-z]\w*)(?:\(({_ARGUMENT}(?:,{_ARGUMENT})*)\))?", re.ASCII)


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

    def note(self, kind: str, text: str, *subjects: Term, **details: Any) -> None:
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
        self.about: dict[str, list[Norm]] = {}
        for norm in program.norms:
            self.about.setdefault(name_of(norm.content), []).append(norm)
        self.obliged = {name_of(norm.content) for norm in program.norms if norm.modality == "obliged"}
        self.digest()

    def believe(self, belief: Parts, again: bool = False) -> None:
        name, args, _ = belief
        is_new = store(self.state.beliefs, f"{name}/{len(args)}", belief) is not None
        if is_new and not again and (name in self.about or ANY in self.about):
            self.monitor.observe(Deed("belief", literal(*belief)))

    def forget_survey(self) -> None:
        """It has no compiled plans, so it has surveyed nothing."""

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
            for norm in self.about.get(name, ()):
                if annots or not args or parts(norm.content)[2]:
                    _check_shape(norm, args, annots)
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
            self.gate.count(deed)
        if deed.name in self.obliged or ANY in self.obliged:
            self.monitor.succeeded(deed)
        if self.state.dependencies.stale:
            self.digest()


def _check_shape(norm: Norm, args: Terms, annots: Terms) -> None:
    """A log has no signatures, so an argument by name cannot be matched with one by position."""
    _, wanted, named = parts(norm.content)
    missing = set(map(name_of, named)) - set(map(name_of, annots))
    if (missing and len(args) > len(wanted)) or (annots and wanted and not args):
        ours, theirs = ("name", "position") if args else ("position", "name")
        raise ConationError(f"norm {norm.name} matches arguments by {ours}, but this event gives them by {theirs}")


def _moment(written: Any, zone: tzinfo) -> datetime:
    try:
        if isinstance(written, (int, float)) and not isinstance(written, bool):
            return datetime.fromtimestamp(written, zone)
        moment = written if isinstance(written, datetime) else datetime.fromisoformat(written.strip().upper())
    except (ValueError, AttributeError, OverflowError, OSError):
        is_ambiguous = re.match(r"\s*\d\d?[/.-]\d\d?[/.-]\d", str(written))
        cause = "could have the day or the month first" if is_ambiguous else "is not a time"
        raise ConationError(f"{written!r} {cause}; write it as 2027-01-04T08:00:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _event(text: Any) -> tuple[str, str, Terms, Terms]:
    """A sign, and a literal's parts. Most events are flat, and are read without the parser."""
    if not isinstance(text, str) or not (text := text.strip()):
        raise ConationError("it has no `event`")
    sign = text[0] if text[0] in "+-" else ""
    if flat := _FLAT.fullmatch(text, len(sign)):
        return sign, flat[1], tuple(map(_argument, flat[2].split(","))) if flat[2] else (), ()
    try:
        term = parse_term(text[len(sign) :])[0]
    except ProgramError as error:
        raise ConationError(f"cannot read the event {text!r}: {error.message}") from None
    if not is_ground(term):
        raise ConationError(f"the event {text!r} has a variable; put a name with a capital letter in quotes")
    return sign, *parts(term)


@lru_cache(maxsize=4096)
def _argument(word: str) -> Term:
    if (word := word.strip())[0] == '"':
        return word[1:-1]
    return Atom(word) if word[0].isalpha() else float(word) if "." in word else int(word)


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
    patterns = [norm.content for norm in program.norms if is_literal(norm.content)]
    spelt = {name_of(annot).lower(): name_of(annot) for pattern in patterns for annot in parts(pattern)[2]}
    for number, record in enumerate(events, 1):
        try:
            if "time" not in record:
                raise ConationError("it has no `time`")
            moment, (sign, name, args, annots) = _moment(record["time"], zone), _event(record.get("event"))
            if len(record) > 2:
                named = {spelt.get(key.lower(), key): v for key, v in record.items() if key not in ("time", "event")}
                annots += tuple([Struct(key, (to_term(named[key]),)) for key in sorted(named)])
            replay = replay or Replay(program, moment.astimezone(zone))
            if (seconds := moment.timestamp()) < replay.state.now():
                raise ConationError(f"its time, {record['time']}, is before that of the record above; sort the log")
            replay.advance(seconds)
            replay.state.record = number
            replay.replay(sign, name, args, annots)
        except ConationError as error:
            raise ConationError(f"record {number}: {error}") from error
        if replay.state.found:
            yield from replay.state.found
            replay.state.found.clear()
    if replay is not None:
        replay.advance(replay.state.now() if until is None else _moment(until, zone).timestamp())
        for instance in replay.state.instances.group("obliged"):
            replay.state.report("active", instance.name, instance.content)
        yield from replay.state.found
