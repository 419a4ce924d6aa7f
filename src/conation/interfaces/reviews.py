"""`conation check` and `conation audit`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from conation import Agent, ConationError, Environment, Program, Society, audit
from conation.api.replaying import replay
from conation.interfaces.logs import Log
from conation.interfaces.terminal import WrongCall, actions_in, equip, existing, say, show


def check_files(files: Sequence[Path], actions: Path | None, as_json: bool) -> int:
    """Without a file of actions, the actions that plans call are taken on trust. Gives the exit code."""
    functions, found = actions_in(actions), list[dict[str, str]]()
    for path in [existing(path) for path in files]:
        try:
            society = Society(environment=Environment(), told=lambda name, entry: None)
            is_project = path.suffix.lower() == ".mas2j"
            for agent, *_ in society.add_project(path) if is_project else [society.add(Program.load(path), "agent")]:
                equip(agent, functions)
                if actions:
                    agent.verify()
                found += [{"kind": remark.kind, "text": str(remark)} for remark in agent.review()]
        except ConationError as error:
            found.append({"kind": "error", "text": f"error: {error}"})
    show(json.dumps(found, indent=2) if as_json else "\n".join(one["text"] for one in found) or "Nothing found.")
    return int(any(one["kind"] == "error" for one in found))


def audit_file(norms: Path, path: Path, zone: str, until: str | None, as_json: bool) -> int:
    """Gives the exit code."""
    try:
        tz = UTC if zone == "UTC" else ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise WrongCall(f"there is no time zone {zone!r}; name one such as Europe/Oslo") from None
    program, size, counts = Program.load(existing(norms)), existing(path).stat().st_size, Counter[str]()
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=size, file=sys.stderr, hidden=hidden, update_min_steps=max(size // 200, 1)) as bar:
        log = Log(path, (lambda _: None) if hidden else bar.update)
        try:
            for finding in audit(program, log, zone=tz, until=until):
                finding = replace(finding, line=log.line) if finding.line else finding
                counts[finding.state] += 1
                if not hidden and sys.stdout.isatty():
                    print("\r\x1b[K", end="", file=sys.stderr, flush=True)
                show(json.dumps(finding.to_dict()) if as_json else str(finding))
        except ConationError as error:
            raise (log.error(str(error.__cause__)) if error.__cause__ else error) from None
    say(f"{counts['violated']:,} violated, {counts['fulfilled']:,} fulfilled, {counts['active']:,} still active.")
    return int(counts["violated"] > 0)


def audit_store(rules: Path, agent: Agent, as_json: bool) -> int:
    """Show each call on record that other rules would have treated otherwise. Gives the exit code."""
    counts, total = Counter[str](), 0
    for call, was, would_be, reasons in replay(agent, Program.load(existing(rules))):
        total += 1
        if was != would_be:
            counts[would_be] += 1
            data = {"call": call.to_dict(), "was": was, "would_be": would_be, "reasons": reasons}
            text = f"{call.time:%Y-%m-%d %H:%M:%S} {call.text} was {was}, and would be {would_be}"
            show(json.dumps(data) if as_json else text + f": {'; '.join(reasons)}" * bool(reasons))
    changes = ", ".join(f"{counts[fate]:,} {fate}" for fate in ("refused", "held", "allowed"))
    say(f"Of {total:,} calls on record, {counts.total():,} would go otherwise: {changes}.")
    return int(bool(counts))
