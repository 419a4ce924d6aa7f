"""The command line."""

from __future__ import annotations

import io
import math
import re
import sys
from datetime import UTC, datetime, tzinfo
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from conation import ConationError, Program, VirtualClock
from conation.interfaces.fleets import fleet, work
from conation.interfaces.inputs import COMMANDS, reached
from conation.interfaces.options import (
    PATH,
    Stored,
    actions_option,
    calendar_option,
    export_option,
    json_option,
    keep_option,
    notify_options,
    quiet_option,
    servers_options,
    tests_option,
    zone_option,
)
from conation.interfaces.running import Run
from conation.interfaces.terminal import PORT, WrongCall, existing, say, show
from conation.language.quantities import as_duration, duration
from conation.logic.errors import extra
from conation.state.zones import machine_zone

DEMOS = {
    "washington": ("a desire against an obligation, settled by character", ["washington"]),
    "r781": ("a robot breaks a rule to save a baby", ["r781", "mistress"]),
    "carer": ("a carer robot weighs a refusal against a duty to medicate", ["carer"]),
    "drone": ("a drone with a no-fly zone and an emergency", ["drone"]),
    "assistant": ("an assistant makes a new trip fit the budget", ["assistant"]),
    "office": ("an assistant arranges interviews, shops and books a trip, under advice", ["office"]),
}
DEMOS_BEGIN = datetime(2027, 1, 4, 9)
"""The demos tell their deadlines, so a fixed start makes every run say the same."""
STUDIES = ("aggression", "metanorms")
SIMULATIONS = ("commons", "pasture", "household", *STUDIES)
POWERS = ("answer", "tell", "advise", "enact", "repeal", "cancel", "priority", "status")


def _duration(text: str) -> float:
    try:
        if number := re.fullmatch(r"\s*(\d+\.?\d*)\s*(ms)?\s*", text):
            return float(number[1]) / (1000 if number[2] else 1)
        return duration(as_duration(text))
    except ConationError:
        raise ValueError(f"{text!r} is not a duration; write it as 30s, 2h or '14 days'") from None


def _virtual(start: datetime | None, zone: tzinfo | None) -> VirtualClock:
    """It has the real clock's zone, unless it is given one, or its start has an offset that this zone does not."""
    start, own = start or datetime.now(UTC), zone or machine_zone()
    if start.tzinfo is None:
        return VirtualClock(start.replace(tzinfo=own))
    is_own = zone or start.tzinfo == UTC or start.astimezone(own).utcoffset() == start.utcoffset()
    return VirtualClock(start.astimezone(own) if is_own else start)


def _population(argument: str) -> tuple[Path, int]:
    counted = re.fullmatch(r"(.+):(\d+)", argument)
    if counted and int(counted[2]) == 0:
        raise ValueError(f"{argument} asks for no agents")
    return (Path(counted[1]), int(counted[2])) if counted else (Path(argument), 1)


@click.group(commands=(*COMMANDS, fleet), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="conation")
def conation() -> None:
    """Agents that decide what to take on, keep to rules, ask when they should, and can say why."""


@conation.command()
@click.argument("files", metavar="FILE[:COUNT]...", nargs=-1, type=_population)
@actions_option
@click.option("--environment", metavar="FILE.py", type=PATH, help="A subclass of conation.Environment.")
@click.option("--ticks", default=0, type=click.IntRange(0), help="Move the environment on so many times.")
@keep_option
@click.option("--stay", is_flag=True, help="Stay up and wait for inputs to the store, until Ctrl-C.")
@calendar_option
@zone_option
@export_option
@click.option("--clock", type=click.Choice(["real", "virtual"]), default="real", help="A virtual clock skips waits.")
@click.option(
    "--start", metavar="TIME", type=datetime.fromisoformat, help="Where a virtual clock starts; by default, now."
)
@click.option("--seed", default=0, help="Decides ties and chance.")
@click.option("--for", "length", metavar="DURATION", type=_duration, help="Run this long, such as 2h.")
@click.option("--trace", is_flag=True, help="Show each event, the plan chosen, and why the others did not apply.")
@quiet_option
@notify_options
def run(
    files: list[tuple[Path, int]],
    clock: str,
    start: datetime | None,
    stay: bool,
    length: float | None,
    member: Stored | None,
    **options: Any,
) -> None:
    """Run each file as an agent, or as COUNT agents; or the agents of a .mas2j file; or the agent in a store.

    What they print goes to standard output, and their decisions to standard error.
    """
    is_one = sum(count + (path.suffix.lower() == ".mas2j") for path, count in files) <= 1
    if member is not None:
        own = {name: options.pop(name) for name in ("actions", "quiet", "calendars", "zone", "seed")}
        if options.pop("notices").urls or any(options.values()) or start or clock != "real" or not is_one:
            usable = "--actions, --stay, --for, --calendar, --zone, --seed and --quiet"
            raise click.UsageError(f"with a fleet's store, give at most one FILE, and only {usable}")
        return work(member, files[0][0] if files else None, math.inf if stay else length, **own)
    if not (files or options["store"]):
        raise click.UsageError("give a FILE to run, or a --store")
    if not is_one and (options["store"] or options["exports"]):
        raise click.UsageError("--store and --export are for one agent")
    if {Path(one).resolve() for _, one in options["calendars"]} & {
        Path(one).resolve() for _, one in options["exports"]
    }:
        raise click.UsageError("--export would overwrite a file of --calendar; give it another")
    if stay and (length is not None or not options["store"]):
        raise click.UsageError("--stay needs --store, and cannot go with --for")
    virtual = _virtual(start, options["zone"]) if clock == "virtual" or start else None
    sys.exit(Run(files, clock=virtual, duration=math.inf if stay else length, **options).go())


@conation.command()
@click.argument("file", type=PATH, required=False)
@actions_option
@keep_option
@calendar_option
@zone_option
@click.option("--port", default=PORT, type=click.IntRange(0, 65535), help="0 takes any that is free.")
@click.option("--renew-token", is_flag=True, help="Make a new link, and have the old one stop working.")
@quiet_option
@notify_options
def serve(**options: Any) -> None:
    """Show an agent, or a fleet, on a live page. It runs the agent, or joins one that is running on the store."""
    if not (options["file"] or options["member"] or (options["store"] and existing(options["store"]))):
        raise click.UsageError("give a FILE to run, or a --store")
    with extra("web"):
        from conation.interfaces.web.server import serve

    serve(**options)


@conation.command()
@click.argument("file", type=PATH, required=False)
@actions_option
@keep_option
@calendar_option
@zone_option
@servers_options
@click.option(
    "--http", "port", metavar="PORT", type=click.IntRange(0, 65535), help="Serve HTTP on loopback, not stdio."
)
@click.option("--conversation", metavar="NAME", help="Carry on this conversation, rather than begin a new one.")
@click.option(
    "--timeout", metavar="DURATION", default="300", type=_duration, help="For an upstream tool. 5m by default."
)
@click.option(
    "--allow", "allowed", multiple=True, type=click.Choice(POWERS), help="Give the client a power of the user's."
)
@quiet_option
@notify_options
def mcp(
    servers: Path | None,
    upstream: list[str],
    allowed: list[str],
    timeout: float,
    port: int | None,
    conversation: str | None,
    **options: Any,
) -> None:
    """Serve an agent's actions and tasks, and the tools of other servers, to MCP clients under its rules."""
    if not (servers or upstream or any(options[name] for name in ("file", "store", "member", "actions"))):
        raise click.UsageError("give a FILE, --actions, --store, --servers or --upstream")
    if conversation is not None and port is not None:
        raise click.UsageError("over HTTP, each client names its own conversation, with ?conversation=NAME")
    with extra("mcp"):
        from conation.interfaces.mcp.server import Options, serve
        from conation.interfaces.mcp.settings import servers_of

    serve(Options(servers_of(servers, upstream), allowed, timeout, port, conversation), **options)


@conation.command()
@servers_options
def rules(servers: Path | None, upstream: list[str]) -> None:
    """Print a first policy for the tools of some MCP servers: reads allowed, writes confirmed, all else forbidden."""
    if not (servers or upstream):
        raise click.UsageError("give --servers or --upstream")
    with extra("mcp"):
        from conation.interfaces.mcp.policy import first_policy
        from conation.interfaces.mcp.settings import servers_of

    show(first_policy(servers_of(servers, upstream)))


@conation.command()
@click.argument("folder", metavar="DIR", type=PATH)
def new(folder: Path) -> None:
    """Write a small working project, with a test, into a new or empty folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise WrongCall(f"{folder} is not empty")
        for template in (Path(__file__).parent / "starter").glob("*.txt"):
            (folder / template.stem).write_bytes(template.read_bytes())
    except OSError as error:
        raise WrongCall(f"cannot write to {folder}: {error.strerror}") from None
    say(f"Wrote {folder}. There, try:\n  conation run assistant.asl --actions actions.py\n  pytest")


@conation.command()
@click.argument("name", type=click.Choice([*DEMOS, *SIMULATIONS]), required=False)
@click.option("--source", is_flag=True, help="Show the program instead of running it.")
@click.option("--plot", metavar="FILE.png", type=PATH, help="Draw the result. Needs the `plot` extra.")
@click.option("--seeds", type=click.IntRange(2), help="How many runs of aggression or metanorms; by default 20.")
@quiet_option
def demo(name: str | None, source: bool, plot: Path | None, seeds: int | None, quiet: bool) -> None:
    """Run one of the examples that come with conation, or all those of the papers."""
    if plot and name not in ("commons", *STUDIES):
        raise click.UsageError("only commons, aggression and metanorms have a plot")
    if seeds and name not in STUDIES:
        raise click.UsageError("only aggression and metanorms take --seeds")
    if name in SIMULATIONS:
        folder = Path(__file__).parent / "demos"
        if source:
            print(*(path.read_text(encoding="utf-8") for path in sorted(folder.glob(f"{name}.*"))), sep="\n")
        else:
            given = {word: value for word, value in (("plot", plot), ("seeds", seeds)) if value}
            import_module(f"conation.interfaces.demos.{name}").main(**given)
        return
    code = 0
    for shown in [name] if name else DEMOS:
        about, stems = DEMOS[shown]
        paths = [Path(__file__).parent / "demos" / f"{stem}.asl" for stem in stems]
        if source:
            print(*(f"// {path.name}\n{path.read_text(encoding='utf-8')}" for path in paths), sep="\n")
        else:
            say(f"== {shown}: {about} ==", bold=True)
            code |= Run([(path, 1) for path in paths], clock=VirtualClock(DEMOS_BEGIN), quiet=quiet).go()
            say("")
    sys.exit(code)


@conation.command()
@click.argument("file", type=PATH)
@click.option("--character", "-c", metavar="CHARACTER", help="Such as social or BOID; by default the program's.")
@click.option("--all", "every", is_flag=True, help="What each of the 219 characters chooses, like ones together.")
@click.option("--dot", is_flag=True, help="The lattice of realistic characters, coloured by outcome, for Graphviz.")
@click.option("--wishful", is_flag=True, help="Turn off the guard against wishful thinking.")
@click.option("--limit", default=100, type=click.IntRange(1), help="The most extensions to show for a character.")
@tests_option
@json_option
def extensions(
    file: Path, character: str | None, every: bool, dot: bool, wishful: bool, limit: int, as_json: bool
) -> None:
    """Show what a program's beliefs, obligations, intentions and desires lead to, and why."""
    from conation.interfaces.extensions import Report

    if character and (every or dot):
        raise click.UsageError("give --character, or --all or --dot, but not both")
    if dot and as_json:
        raise click.UsageError("give --dot or --json, but not both")
    report = Report(Program.load(existing(file)), wishful, limit)
    show(report.lattice(every) if dot else report.table(as_json) if every else report.of(character, as_json))


@conation.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@actions_option
@json_option
def check(files: list[Path], actions: Path | None, as_json: bool) -> None:
    """Find mistakes, traps and norms that can conflict, without running."""
    from conation.interfaces.reviews import check_files

    sys.exit(check_files(files, actions, as_json))


@conation.command()
@click.argument("norms", type=PATH)
@click.argument("log", type=PATH, required=False)
@keep_option
@click.option("--zone", default="UTC", help="For times with no offset, such as Europe/Oslo. The default is UTC.")
@click.option("--until", metavar="TIME", help="Let deadlines pass up to this time, rather than the last event's.")
@tests_option
@json_option
def audit(
    norms: Path,
    log: Path | None,
    store: Path | None,
    member: Stored | None,
    zone: str,
    until: str | None,
    as_json: bool,
) -> None:
    """Replay a JSON or CSV log of timed events, and report each fulfilment and violation. A violation exits with 1.

    With --store, replay the calls on its record instead, and report each that these rules would treat otherwise.
    """
    from conation.interfaces.reviews import audit_file, audit_store

    where = member or (store and Stored(str(store), None))
    if (log is None) == (where is None) or (where and until):
        raise click.UsageError("give either a LOG, or a --store; --until is for a log")
    sys.exit(
        audit_store(norms, reached(where), as_json) if where else audit_file(norms, log or norms, zone, until, as_json)
    )


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        conation()
    except ConationError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, WrongCall) else 1)
