"""An agent's whole state as JSON data, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from conation.execution.compiler import Code
from conation.execution.intentions import Frame, Intention, Wait
from conation.execution.messages import Message
from conation.execution.waiting import listen
from conation.language.program import Program
from conation.language.syntax import Attitude, Modality, Plan
from conation.logic.beliefs import Table
from conation.logic.errors import ConationError
from conation.logic.rules import Rule
from conation.state.codec import Decoder, Encoder
from conation.state.deeds import Deed, Done, Objection
from conation.state.goals import GoalRow, GoalState, Restraint, Way
from conation.state.journal import Entry
from conation.state.ledger import Reservation, Stock
from conation.state.library import Library
from conation.state.norms import Enacted, Given, Instance, NormState
from conation.state.questions import Option, Question
from conation.state.timers import Timer

if TYPE_CHECKING:
    from conation.agent.cycle import Cycle

FORMAT = 1

_ROWS = (Done, Enacted, Entry, Given, GoalRow, Instance, Question, Reservation, Restraint, Stock, Timer)
_KINDS = (*_ROWS, Attitude, Deed, GoalState, Modality, NormState, Objection, Option, Rule, Wait, Way)
_FIELDS = ("acted", "answers", "trunk", "approved", "broken", "goal", "hold", "licences", "paused", "undoes", "wait")


def save(cycle: Cycle) -> dict[str, Any]:
    mind, state, encode = cycle.mind, cycle.state, Encoder(cycle.program)
    if cycle.busy or any(it.wait and it.wait.kind == "action" for it in mind.intentions.values()):
        raise ConationError("cannot take a snapshot while an action is running")
    library = state.library
    plans = library.by_hash | {f.code.plan.hash: f.code.plan for it in mind.intentions.values() for f in it.frames()}
    content = {
        "beliefs": {key: (table.rows, table.rules, table.behind) for key, table in state.beliefs.tables.items()},
        "plans": {hash: (plan, plan.issuer) for hash, plan in plans.items()},
        "lore": cycle.lore,
        "prioritised": mind.prioritised,
        "library": [plan.hash for plan in library.plans()],
        "tables": {topic: (table.last_id, table) for topic, table in state.tables().items() if table.last_id},
        "reads": state.log.reads,
        "stale": list(state.log.stale),
        "recorded": sorted(cycle.history.names) if "history" in vars(cycle) else [],
        "intentions": [_intention(it) for it in mind.intentions.values()],
        "last_intention": mind.last_intention,
        "ready": [it.id for it in mind.ready],
        "current": mind.current and mind.current.id,
        "listening": [id for ids in mind.listening.values() for id in ids],
        "events": mind.events,
        "inbox": cycle.inbox,
    }
    source = cycle.program.source
    return {
        "format": FORMAT,
        "program": {"name": source.name, "text": source.text, "included": cycle.program.included},
        "name": cycle.name,
        "character": f"{cycle.character} {cycle.character.style}",
        "seed": cycle.seed,
        "counters": [cycle.draws, cycle.count],
        "state": {name: encode(value) for name, value in content.items()},
        "terms": encode.terms(),
    }


def _intention(it: Intention) -> dict[str, Any]:
    frames = [
        {
            "plan": frame.code.plan.hash,
            "step": frame.step,
            "goal": frame.goal,
            "variables": {var.name: value for var, value in frame.bindings().items()},
            "loops": {step: frame.vars[slot] for step, slot in frame.code.loops.items() if frame.vars[slot]},
            "hold": frame.hold,
            "atomic": frame is it.atomic,
        }
        for frame in reversed(it.frames())
    ]
    return {"id": it.id, "frames": frames, **{name: getattr(it, name) for name in _FIELDS}}


def program_of(snapshot: dict[str, Any]) -> Program:
    if not isinstance(snapshot, dict) or snapshot.get("format") != FORMAT:
        raise ConationError(f"this is not a snapshot of format {FORMAT}")
    return Program(snapshot["program"]["text"], snapshot["program"]["name"], snapshot["program"]["included"])


def load(cycle: Cycle, snapshot: dict[str, Any]) -> None:
    """Fill a cycle that has not been booted."""
    mind, state, decode = cycle.mind, cycle.state, Decoder(cycle.program, snapshot["terms"], _KINDS)
    saved = {name: decode(value) for name, value in snapshot["state"].items()}
    cycle.draws, cycle.count = snapshot["counters"]
    cycle.lore, mind.prioritised = saved["lore"], saved["prioritised"]
    state.beliefs.tables.clear()
    for key, (rows, rules, behind) in saved["beliefs"].items():
        table = state.beliefs.tables[key] = Table(state.beliefs)
        table.rows.update(rows)
        table.rules, table.behind = rules, behind
    plans: dict[str, Plan] = {
        hash: plan if plan.issuer == issuer else replace(plan, issuer=issuer)
        for hash, (plan, issuer) in saved["plans"].items()
    }
    state.library = Library([plans[hash] for hash in saved["library"]], state.log)
    state.library.by_hash.update(plans)
    mind.code = state.library.code
    tables = state.tables()
    for topic, (last_id, rows) in saved["tables"].items():
        tables[topic].last_id = last_id
        for row in rows:
            tables[topic].put(row)
    mind.gate.checks = (cycle.duties, cycle.guidance, cycle.restraint)
    if saved["recorded"]:
        cycle.history.keep(saved["recorded"])
    for reader, reads in saved["reads"].items():
        state.log.watch(reader, reads)
    state.log.stale.update(dict.fromkeys(saved["stale"]))
    mind.intentions.update({data["id"]: _restored(data, plans) for data in saved["intentions"]})
    mind.last_intention, mind.current = saved["last_intention"], mind.intentions.get(saved["current"])
    mind.ready.extend(mind.intentions[id] for id in saved["ready"])
    for id in saved["listening"]:
        listen(mind, mind.intentions[id])
    mind.events.extend(saved["events"])
    cycle.inbox += [entry if len(entry) == 3 else Message(*entry) for entry in saved["inbox"]]


def _restored(data: dict[str, Any], plans: dict[str, Plan]) -> Intention:
    it = Intention(data["id"])
    for name in _FIELDS:
        setattr(it, name, data[name])
    for saved in data["frames"]:
        code = Code.of(plans[saved["plan"]])
        frame: Frame = code.frame(saved["goal"], it.top, saved["step"], saved["variables"])
        frame.hold = saved["hold"]
        for step, (cells, rows) in saved["loops"].items():
            frame.vars[code.loops[step]] = list(cells), list(rows)
        it.top, it.atomic = frame, frame if saved["atomic"] else it.atomic
    return it
