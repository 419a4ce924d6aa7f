"""The command line."""

from __future__ import annotations

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from conation import ConationError, VirtualClock
from conation.interfaces.terminal import WrongCall, run_files, say

DEMOS = {
    "washington": ("a desire against an obligation, settled by character", ["washington"]),
    "r781": ("a robot breaks a rule to save a baby", ["r781", "mistress"]),
    "assistant": ("an assistant makes a new trip fit the budget", ["assistant"]),
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNITS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}

app = typer.Typer(
    help="Agents that decide what to take on, keep to rules, ask when they should, and can say why.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class ClockKind(StrEnum):
    real = "real"
    virtual = "virtual"


def _duration(text: str) -> float:
    written = re.fullmatch(r"\s*(\d+\.?\d*)\s*([a-z]*)\s*", text)
    unit = (written[2] or "s") if written else ""
    if written is None or not (scale := _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s"))):
        raise typer.BadParameter(f"{text!r} is not a duration; write it as 30s, 2h or '14 days'")
    return float(written[1]) * scale


def _population(argument: str) -> tuple[Path, int]:
    counted = re.fullmatch(r"(.+):(\d+)", argument)
    if counted and int(counted[2]) == 0:
        raise typer.BadParameter(f"{argument} asks for no agents")
    return (Path(counted[1]), int(counted[2])) if counted else (Path(argument), 1)


Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Do not tell the decisions.")]


@app.command()
def run(
    files: Annotated[list[str], typer.Argument(metavar="FILE[:COUNT]...", help="Each is an agent, or COUNT agents.")],
    actions: Annotated[Path | None, typer.Option(metavar="FILE.py", help="Functions marked @conation.action.")] = None,
    clock: Annotated[ClockKind, typer.Option(help="A virtual clock skips waits.")] = ClockKind.real,
    seed: Annotated[int, typer.Option(help="Decides ties and chance.")] = 0,
    duration: Annotated[
        float | None,
        typer.Option("--for", parser=_duration, metavar="DURATION", help="Run this long, such as 2h."),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Run agents. What they print goes to standard output, and their decisions to standard error."""
    chosen = VirtualClock() if clock is ClockKind.virtual else None
    raise typer.Exit(run_files(list(map(_population, files)), actions, chosen, seed, duration, quiet))


@app.command()
def demo(
    name: Annotated[str | None, typer.Argument(help=f"One of {', '.join(DEMOS)}. Without it, all of them.")] = None,
    source: Annotated[bool, typer.Option("--source", help="Show the program instead of running it.")] = False,
    quiet: Quiet = False,
) -> None:
    """Run the examples that come with conation."""
    if name is not None and name not in DEMOS:
        raise typer.BadParameter(f"there is no demo {name!r}; there are {', '.join(DEMOS)}")
    code = 0
    for shown in [name] if name else DEMOS:
        about, stems = DEMOS[shown]
        paths = [Path(__file__).parent / "demos" / f"{stem}.asl" for stem in stems]
        if source:
            print(*(f"// {path.name}\n{path.read_text(encoding='utf-8')}" for path in paths), sep="\n")
        else:
            say(f"== {shown}: {about} ==", bold=True)
            code |= run_files([(path, 1) for path in paths], None, VirtualClock(), 0, None, quiet)
            say("")
    raise typer.Exit(code)


def main() -> None:
    try:
        app()
    except ConationError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, WrongCall) else 1)
