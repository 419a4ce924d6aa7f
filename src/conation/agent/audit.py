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
from functools import lru_cache
from typing import Any

from conation.agent.blueprint import Blueprint
from conation.agent.clock import VirtualClock
from conation.agent.cycle import Cycle
from conation.language.parser import parse_term
from conation.language.program import Program
from conation.language.source import ProgramError
from conation.language.syntax import Norm, name_of
from conation.logic.errors import ConationError
from conation.logic.terms import SELF, Atom, Struct, Term, Terms, is_ground, is_literal, literal, parts, sourced
from conation.logic.values import to_term
from conation.state.deeds import Deed
from conation.state.norms import Instance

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


class Replay(Cycle):
    """A cycle that only watches. It keeps findings in place of a journal."""

    clock: VirtualClock

    def __init__(self, program: Program, start: datetime, name: str = "audit") -> None:
        super().__init__(Blueprint.of(program), name, VirtualClock(start), 0, None)
        self.found: list[Finding] = []
        self.record: int | None = None
        self.duties.enact(program.norms, SELF, quietly=True)
        self.history.keep(self.blueprint.recorded)
        self.review()
        self.about: dict[str, list[Norm]] = {}
        for norm in program.norms:
            self.about.setdefault(name_of(norm.content), []).append(norm)
        self.obliged = {name_of(norm.content) for norm in program.norms if norm.modality == "obliged"}

    def note(self, kind: str, text: str, *subjects: Term, **details: Any) -> None:
        if kind in ("fulfilled", "violated"):
            self.report(kind, str(subjects[0]), subjects[1], details.get("doubt", ""))
        elif kind == "error":
            raise ConationError(text)

    def report(self, state: str, norm: str, content: Term, doubt: str = "") -> None:
        time = datetime.fromtimestamp(self.now(), self.zone)
        self.found.append(Finding(time, state, norm, content, self.record, doubt))

    def duty_ended(self, instance: Instance) -> None:
        """There are no goals."""

    def advance(self, moment: float) -> None:
        self.record = None
        state = self.state
        while state.is_timed and (timer := state.timers.first()) and timer.due <= moment:
            self.clock.jump_to(timer.due)
            self.catch_up()
        self.clock.jump_to(moment)

    def replay(self, sign: str, name: str, args: Terms, annots: Terms) -> None:
        if sign == "+":
            self.believe((name, args, sourced(annots)))
        elif sign == "-":
            self.forget(literal(name, args))
        else:
            for norm in self.about.get(name, ()):
                if annots or not args or parts(norm.content)[2]:
                    _check_shape(norm, args, annots)
            return self.act(Deed("action", literal(name, args, annots), len(args) if annots else None))
        return self.digest()

    def digest(self) -> None:
        """Let the norms take in a change."""
        self.mind.events.clear()
        if self.state.log.stale:
            self.review()
            self.state.log.stale.clear()  # What is left is for deliberation.

    def act(self, deed: Deed) -> None:
        self.duties.observe(deed)
        if self.blueprint.recorded:
            self.history.started(deed, ())
        if deed.name in self.obliged or "_" in self.obliged:
            self.duties.succeeded(deed, None)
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
            if (seconds := moment.timestamp()) < replay.now():
                raise ConationError(f"its time, {record['time']}, is before that of the record above; sort the log")
            replay.advance(seconds)
            replay.record = number
            replay.replay(sign, name, args, annots)
        except ConationError as error:
            raise ConationError(f"record {number}: {error}") from error
        if replay.found:
            yield from replay.found
            replay.found.clear()
    if replay is not None:
        replay.advance(replay.now() if until is None else _moment(until, zone).timestamp())
        for instance in replay.state.instances.group("obliged"):
            replay.report("active", instance.name, instance.content)
        yield from replay.found
