"""What the Python API hands out: goals, norms, calls and resources."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from conation.actions.action import described
from conation.actions.values import unpacked
from conation.execution.intentions import Intention
from conation.explain.why import latest_reason
from conation.goals import schedules
from conation.language.quantities import local, plain
from conation.language.syntax import Modality
from conation.logic.errors import ConationError
from conation.logic.spelling import text
from conation.logic.terms import TRUE, Term, bare, parts, resolve, source_of
from conation.policy.rules import one_line
from conation.runtime.runtime import Runtime
from conation.scheduling.handle import Handle
from conation.state.calls import Call as CallRow
from conation.state.calls import CallState
from conation.state.chronicle import Chronicle, L
from conation.state.goals import GoalRow, GoalState
from conation.state.ledger import RENEWED, SET, Posting
from conation.state.norms import Instance, NormState
from conation.state.schedules import Schedule as ScheduleRow
from conation.state.state import State

if TYPE_CHECKING:
    from conation.norms.consistency import Consistency


_GOALS: Callable[[State], Chronicle[GoalRow]] = attrgetter("goals")
_INSTANCES: Callable[[State], Chronicle[Instance]] = attrgetter("instances")


def _row_of(handle: Handle, table: Callable[[State], Chronicle[L]], id: int) -> L | None:
    rows = table(handle.runtime.state)
    return rows.rows.get(id) or handle.transactions.read(rows.get, id)


def _kept(row: L | None) -> L:
    if row is None:
        raise ConationError("that has ended, and is no longer kept; keep `history` for longer")
    return row


@dataclass(frozen=True)
class Goal:
    """A task, or a goal that a motive or an initiative raised. It always shows the present state."""

    _handle: Handle
    id: int

    @property
    def _row(self) -> GoalRow:
        return _kept(_row_of(self._handle, _GOALS, self.id))

    def _is_of(self, handle: Handle) -> bool:
        """Whether it is that agent's. A copy has the goals of its original."""
        state = handle.runtime.state
        return self._handle is handle or (state.is_fork and state.name == self._handle.runtime.state.name)

    @property
    def term(self) -> Term:
        """The goal itself."""
        return bare(self._row.term)

    @property
    def words(self) -> str:
        """The goal as prose has it."""
        return self._handle.runtime.state.words(self.term)

    @property
    def state(self) -> GoalState:
        """`candidate`, `adopted`, `suspended`, `achieved`, `failed`, `expired` or `cancelled`."""
        return self._row.state

    @property
    def is_open(self) -> bool:
        """Whether it has not ended."""
        return self._row.is_open

    @property
    def way(self) -> Term | None:
        """The label of the way that it is being, or was, achieved by."""
        way = self._row.way
        return None if way is None else way.name

    @property
    def reason(self) -> str:
        """The last decision about it."""
        return self._handle.transactions.read(lambda: latest_reason(self._handle.runtime.state, self._row))

    @property
    def source(self) -> str:
        """Who gave it: `self` for the user and the program."""
        return source_of(self._row.term)

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        row = self._row
        return {
            "id": self.id,
            "term": str(self.term),
            "words": self.words,
            "state": row.state.value,
            "way": str(row.way.name) if row.way and row.way.is_labelled else None,
            "origin": row.origin,
            "source": self.source,
            "priority": row.priority,
            "value": plain(row.value),
            "progress": plain(row.progress),
            "deadline": row.deadline
            and local(row.deadline, self._handle.runtime.state.zone).isoformat(timespec="seconds"),
            "reason": self.reason,
        }

    def __repr__(self) -> str:
        if _row_of(self._handle, _GOALS, self.id) is None:
            return "<Goal, no longer kept>"
        return f"<Goal {self.term} {self.state}{'' if self.way is None else f' {self.way}'}>"


@dataclass(frozen=True)
class Schedule:
    """A task that comes round again, as it was when it was looked at. Give it to `Agent.cancel` to end it."""

    term: Term
    timing: str
    """Such as `every saturday at 10:00`."""
    next: datetime | None
    identity: str = field(repr=False)
    words: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return {"term": str(self.term), "timing": self.timing, "next": self.next and self.next.isoformat()}

    def __str__(self) -> str:
        return f"{self.words} {self.timing}" + (f", next at {self.next:%Y-%m-%d %H:%M}" if self.next else "")


def schedule_of(runtime: Runtime, row: ScheduleRow) -> Schedule:
    due = schedules.next_time(runtime.state, row)
    time = None if due is None else local(due, runtime.state.zone)
    return Schedule(bare(row.term), schedules.wording(row), time, row.spelt, runtime.state.words(bare(row.term)))


@dataclass(frozen=True)
class NormInstance:
    """A norm, for one binding of its variables. It always shows the present state."""

    _handle: Handle
    id: int

    @property
    def _row(self) -> Instance:
        return _kept(_row_of(self._handle, _INSTANCES, self.id))

    @property
    def name(self) -> str:
        """The name of its norm."""
        return self._row.name

    @property
    def modality(self) -> Modality:
        """`obliged`, `forbidden` or `permitted`."""
        return self._row.modality

    @property
    def content(self) -> Term:
        """What it obliges, forbids or permits."""
        return self._row.content

    @property
    def state(self) -> NormState:
        """`active`, `fulfilled`, `violated` or `lapsed`."""
        return self._row.state

    @property
    def deadline(self) -> datetime | None:
        """When it is due, or ends."""
        due = self._row.deadline
        return None if due is None else local(due, self._handle.runtime.state.zone)

    @property
    def consistency(self) -> Consistency:
        """`strong`, `weak`, `inconsistent` or `no_plan`: whether all, some or none of the ways are consistent.

        For a prohibition or a permission, those are the ways that it leaves to obligations and intentions.
        """
        from conation.explain.grades import graded

        return self._handle.look(lambda runtime: graded(runtime.interpreter, self._row))

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        row, deadline = self._row, self.deadline
        enacted = self._handle.runtime.state.norms.rows.get(row.enacted)
        return {
            "name": row.name,
            "text": enacted and one_line(enacted.norm),
            "modality": row.modality.value,
            "content": str(row.content),
            "state": row.state.value,
            "deadline": deadline and deadline.isoformat(timespec="seconds"),
        }

    def __repr__(self) -> str:
        if _row_of(self._handle, _INSTANCES, self.id) is None:
            return "<NormInstance, no longer kept>"
        return f"<NormInstance {self.name}: {self.modality} {self.content} {self.state}>"


@dataclass(frozen=True)
class Call:
    """A call of an action, as it was when it was looked at."""

    id: int
    term: Term
    """With its arguments by name as annotations, and without its secrets."""
    text: str
    state: CallState
    """`due`, `held`, `started`, `in doubt`, `succeeded`, `failed` or `refused`."""
    time: datetime | None
    """When it last started, or was refused."""
    key: str
    """Its `action_key()`, once it has started."""
    outcome: str
    """In words, what it gave, or why it failed or was refused."""
    result: Any = field(repr=False)
    """What it gave, as plain data. A large one is kept only for a call that had a key or a question."""
    conversation: str
    reasons: tuple[str, ...] = ()
    """In words, every rule that has held it or refused it."""
    words: str = ""
    """The call as prose has it, with every argument."""

    @property
    def action(self) -> str:
        """The name of its action."""
        return parts(self.term)[0]

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        time = self.time and self.time.isoformat(timespec="seconds")
        return {
            **vars(self),
            "term": str(self.term),
            "state": self.state.value,
            "time": time,
            "result": as_json(self.result),
        }

    def __str__(self) -> str:
        return f"{self.words} {self.state}" + f": {self.outcome}" * bool(self.outcome)


def result_of(row: CallRow) -> Any:
    kept = row.result if row.reply is None else row.reply
    return None if kept is None else unpacked(kept)


def as_json(result: object) -> Any:
    """Return anything as data that `json` can write."""
    from pydantic_core import to_jsonable_python

    try:
        value = to_jsonable_python(result, fallback=described, bytes_mode="utf8", inf_nan_mode="strings")
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"), parse_constant=str)
    except Exception:
        return (
            to_jsonable_python(result, bytes_mode="base64") if isinstance(result, bytes) else ascii(described(result))
        )


def call_of(state: State, row: CallRow) -> Call:
    time = local(row.time, state.zone) if row.attempts or not row.is_open else None
    known = row.id, row.deed.term, row.deed.by_name, row.state, time, row.key, row.outcome, result_of(row)
    return Call(*known, row.conversation, row.reasons, state.words.call(row.deed.term))


@dataclass(frozen=True)
class Remark:
    """Something that `Agent.review` has found in a program."""

    kind: str
    """`warning` or `conflict`."""
    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.text}"


@dataclass(frozen=True)
class Advised:
    """A piece of advice in force."""

    name: str
    text: str


@dataclass(frozen=True)
class Pursuit:
    """An intention: its goals, outermost first; the place of its step in the program; and what it waits for."""

    id: int
    goals: list[str]
    place: str
    waiting: str
    is_plain: bool = False
    """Whether it serves no goal that is deliberated on."""


_AWAITED = {"question": "an answer", "fork": "its branches", "reply": "a reply", "alarm": "its time"}
_AWAITED |= {"outcome": "the outcome of {}"}
_DEEPEST = 10


def pursuit(it: Intention) -> Pursuit:
    frames, wait = it.frames(), it.wait
    goals = [f"{frame.code.plan.event}{frame.term}" for frame in frames[:_DEEPEST]][::-1]
    steps, at = (frames[0].code.plan.steps, wait.step if wait else frames[0].step) if frames else ((), 0)
    waiting = _AWAITED.get(wait.kind, "{}").format(resolve(bare(wait.term) if wait.call else wait.term)) if wait else ""
    waiting += " ms" * bool(wait and wait.kind == "time" and isinstance(wait.term, int | float))
    goals += [f"{wait.event}{bare(wait.term)}"] if wait and wait.kind == "alarm" else []
    place, is_plain = str(steps[at].place) if steps[at:] else "", it.goal is None and it.trunk is None
    return Pursuit(it.id, goals, place, "being resumed" if it.paused else waiting, is_plain)


@dataclass(frozen=True)
class Resource:
    """A resource's amount, which includes what is reserved."""

    name: str
    amount: float
    reserved: float
    free: float
    renews: datetime | None = field(default=None, repr=False)
    """For a budget, when its next period begins."""

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        figures = {name: value for name, value in vars(self).items() if name != "renews"}
        return figures | ({"renews": self.renews.isoformat()} if self.renews else {})


@dataclass(frozen=True)
class Movement:
    """A line of a resource's statement."""

    time: datetime
    change: float
    balance: float
    """The amount after it, with what is reserved."""
    cause: str
    """In words, such as the goal that it was spent on."""


def movement_of(state: State, row: Posting) -> Movement:
    cause = {SET: "a new amount", RENEWED: "a new period", TRUE: "a plan"}.get(row.cause) or state.words(row.cause)
    return Movement(local(row.time, state.zone), plain(row.change), plain(row.balance), cause)


@dataclass(frozen=True)
class Booking:
    """A time in a calendar: booked for a goal, or with `is_own` false, read from a file."""

    calendar: str
    start: datetime
    end: datetime
    what: Term
    is_own: bool

    def to_dict(self) -> dict[str, Any]:
        """As data that `json` can write."""
        return {**vars(self), "start": self.start.isoformat(), "end": self.end.isoformat(), "what": text(self.what)}


@dataclass(frozen=True)
class Learnt:
    """What `autonomy learning` has made of the user's answers. It prints as prose."""

    answers: int
    likings: dict[str, float]
    """For each trait of an option, the probability that the user likes it."""

    def __str__(self) -> str:
        sure = [(trait, max(p, 1 - p), p > 0.5) for trait, p in self.likings.items() if abs(p - 0.5) >= 0.1]
        lines = [f"You {'like' if likes else 'dislike'} {trait} ({min(p, 0.99):.0%} sure)." for trait, p, likes in sure]
        return "\n".join([f"Learnt from {self.answers} answer{'s' * (self.answers != 1)}.", *lines])
