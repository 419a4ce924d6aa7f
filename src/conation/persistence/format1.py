"""From format 1 to format 2. It works on JSON data, and knows no class.

An encoded value is a list: the value, and then the terms that it refers to by position. In format 1 an open call was
part of the intention that waited for it, and a past one was a row of `#history`. Now each is a row of `#calls`.
"""

from __future__ import annotations

import time
from typing import Any

from conation.logic.terms import Term, is_ground, parts, resolve, subterms
from conation.logic.unification import overlap
from conation.persistence.codec import Codec
from conation.persistence.format import Posted, Saved

_TERMS = Codec({}, [])
_COLLECTION = "[collection]"
_CLAUSES = ("priority", "value", "commitment", "by", "when", "until")
_UNSET = ({"atom": "null"}, {"atom": "false"})
_FIELDS = {
    "answer": {"id": "question", "option_id": "reply"},
    "repeal": {"name": "name"},
    "accept": {"name": "name"},
    "set_resource": {"name": "name", "quantity": "amount"},
    "set_busy": {"name": "name", "times": "times"},
    "unlearn": {},
}
"""For the commands that have no text, the field for each of the method's parameters."""


def migrate(saved: Saved, inbox: list[Posted]) -> None:
    head = saved["agent"][0]
    saved["#calls"] = {
        id: [{"object": ["Call", _own(data[0])]}, *data[1:]] for id, data in saved.pop("#history", {}).items()
    }
    head["last ids"]["#calls"] = head["last ids"].pop("#history", 0)
    answers = _take_answers(saved)
    for trunk, data in list(saved["#intentions"].items()):
        for intention in list(data[0]):
            _intention(saved, head, data, intention, answers)
        if not data[0]:
            del saved["#intentions"][trunk]
    for call in (_own(data[0]) for data in saved["#calls"].values()):
        if "state" not in call and "result" not in call:  # Nothing says that it succeeded.
            call["state"] = {"member": ["CallState", "failed"]}
    for data in saved["event"].values():
        if len(data[0]) == 6:
            names = ("sender", "receiver", "performative", "content", "source", "id")
            data[0] = {"object": ["Message", dict(zip(names, data[0], strict=True))]}
    for data in saved["#reads"].values():
        subscriber, reads = data[0]
        data[0][1] = [read for read in reads if read[0] != "#history"]
        data[0][1] += [["#calls", [], []]] * (len(data[0][1]) < len(reads))
        if subscriber[0] in ("norm", "instance"):  # Their conditions are now judged in another way.
            head["stale"].append(subscriber)
    head["stale"] = [subscriber for subscriber in head["stale"] if subscriber[0] != "action"]
    head["has begun"], head["registry"] = bool(head["counters"][2]), head.pop("lore")
    head["equipment"], head["zone"] = [], None
    head["gaps"] = {"_": head["virtual time"] or time.time()}  # It kept only the calls that a rule asked about.
    inbox[:] = [(id, _command(data)) for id, data in inbox]


def _own(encoded: Any) -> dict[str, Any]:
    """The fields of an encoded object."""
    fields: dict[str, Any] = encoded["object"][1]
    return fields


def _term(encoded: Any, data: list[Any]) -> Term:
    """A term of a record. A collection in it is left out, since that is in a record of its own."""
    return resolve(_TERMS.decode([encoded, *map(_without_collections, data[1:])]))


def _without_collections(data: Any) -> Any:
    if isinstance(data, dict):
        return _COLLECTION if "collection" in data else {key: _without_collections(one) for key, one in data.items()}
    return list(map(_without_collections, data)) if isinstance(data, list) else data


def _call_term(data: list[Any]) -> Term:
    return _term(_own(_own(data[0])["deed"])["term"], data)


def _take_answers(saved: Saved) -> dict[int, Any]:
    """By intention, the answers that waited as events. An event now only says that there is an answer."""
    answers = {}
    for data in saved["event"].values():
        if len(data[0]) == 3 and data[0][0] == "answer":
            id, reply = data[0][1][1]
            answers[id] = [reply, *data[1:]]
            data[:] = [["answer", ["", [id], []], ""]]
    return answers


def _moved(encoded: list[Any], data: list[Any]) -> Any:
    """Add the terms of an encoded value to another record's, and return the value as that record refers to it."""
    offset = len(data) - 1

    def shifted(one: Any) -> Any:
        if isinstance(one, dict):
            return (
                {"term": one["term"] + offset} if "term" in one else {key: shifted(inner) for key, inner in one.items()}
            )
        return list(map(shifted, one)) if isinstance(one, list) else one

    data += map(shifted, encoded[1:])
    return shifted(encoded[0])


def _intention(
    saved: Saved, head: dict[str, Any], data: list[Any], intention: list[Any], answers: dict[int, Any]
) -> None:
    id, frames, pairs = intention
    fields = dict(pairs["pairs"])
    approved = fields.pop("approved", [])
    pairs["pairs"] = list(map(list, fields.items()))
    if "wait" not in fields:
        return
    wait = _own(fields["wait"])
    if wait["kind"] == "question":
        wait["approved"] = approved
        if id in answers and wait["question"] not in saved["#questions"]:
            wait["replies"] = [_moved(answers[id], data)]
    is_held = (
        wait["kind"] == "question" and wait.get("event") == "do" and "." not in parts(_term(wait["term"], data))[0]
    )
    if wait["kind"] == "action" or wait.get("key") or is_held:
        call = _call(saved, head, data, wait, id if frames else None)
        kept: dict[str, Any] = {key: wait[key] for key in ("step", "term", "since") if key in wait}
        wait.clear()
        wait.update(kept, kind="action", call=call)
        if not frames:
            data[0].remove(intention)
            if id in head["moving"][:1] and head["has turn"]:
                head["moving"], head["has turn"] = head["moving"][1:], False


def _call(saved: Saved, head: dict[str, Any], data: list[Any], wait: dict[str, Any], intention: int | None) -> int:
    """Give an open call its row, in place of the one in the history if it has one. Return its id."""
    calls, is_held = saved["#calls"], "deeds" not in wait
    deed = {"object": ["Deed", {"kind": "action", "term": wait["asked"]}]} if is_held else wait["deeds"][0]
    term, step = _term(_own(deed)["term"], data), _term(wait["term"], data)
    own = [*data]
    args = parts(step)[1] if is_ground(term) else parts(step)[1][:-1]
    given = [parts(term)[1][at] if _COLLECTION in subterms(arg) else arg for at, arg in enumerate(args)]
    names = [parts(annot)[0] for annot in parts(term)[2]]
    pairs = [
        [names[at] if at < len(names) else f"*{at}", _moved(_TERMS.encode(arg), own)] for at, arg in enumerate(given)
    ]
    row = {
        "deed": deed,
        "state": {
            "member": ["CallState", "held" if is_held else "in doubt" if wait["kind"] == "question" else "started"]
        },
        "arguments": {"pairs": pairs},
        "key": wait.get("key", ""),
        "attempts": wait.get("attempts", 0),
        "is_repeatable": True,  # It is asked about as soon as its action is known not to be.
        "doubt": "was under way when the agent stopped" if wait["kind"] == "question" and not is_held else "",
        "intention": intention,
        "question": wait.get("question"),
        "answer": (wait.get("replies") or [None])[0],
        "needs_result": wait.get("event") == "result",
    }
    earlier = (id for id in reversed(calls) if "state" not in _own(calls[id][0]) and not is_held)
    if id := next((id for id in earlier if overlap(_call_term(calls[id]), term)), 0):
        row |= {"time": _own(calls[id][0])["time"]}
    else:
        id = head["last ids"]["#calls"] = head["last ids"]["#calls"] + 1
        row |= {"is_counted": False}
    calls[id] = [{"object": ["Call", {"id": id, **row}]}, *own[1:]]
    return int(id)


def _command(data: list[Any]) -> list[Any]:
    """A method of `Agent` with its arguments, as a command."""
    verb, args, pairs, goal, time = data[0]
    options = dict(pairs["pairs"])
    if verb in _FIELDS:
        names = _FIELDS[verb]
        fields = dict(zip(names.values(), args, strict=False)) | {names[key]: one for key, one in options.items()}
        if isinstance(fields.get("question"), str):
            fields["question"] = int(fields["question"])
    else:
        fields = {"text": args[0]} | ({"goal": goal} if goal else {})
        if verb == "delegate":
            given = {
                word: options.pop(word) for word in (*_CLAUSES, "fading", "repeat", "key", "source") if word in options
            }
            given = {word: one for word, one in given.items() if one not in _UNSET}
            fields |= {word: given.pop(word) for word in ("key", "source") if word in given}
            fields["clauses"] = {"pairs": list(map(list, given.items()))}
        fields["values"] = {"pairs": list(map(list, options.items()))}
    return [[{"object": [verb, fields]}, time], *data[1:]]
