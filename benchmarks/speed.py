"""Runs five AgentSpeak programs on conation and on its peers, checks each result, and prints the ratios."""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import main, report, seconds

from conation import Program, Society

HERE = Path(__file__).parent
RESULTS = {"count": "count 100000", "fib": "fib 17711", "join": "paths 4000", "react": "alarms 5000", "ring": "done"}
NORMS = "".join(f"norm n{n}: forbidden other{n}(X) when X > {n}.\n" for n in range(20))


def names(name):
    return [f"ring{n}" for n in range(1, 11)] if name == "ring" else [name]


def check(engine, name, printed):
    if not any(" ".join(line.split()).endswith(RESULTS[name]) for line in printed):
        sys.exit(f"{engine} did not print {RESULTS[name]!r} for {name}: {printed}")


def on_conation(name, extra=""):
    """Prepares runs of one program. Its plans are compiled in the first, which the later ones share."""
    program = Program((HERE / "programs" / f"{name}.asl").read_text() + extra)

    def prepare():
        printed = []
        society = Society(output=lambda agent, text: printed.append(text), told=lambda agent, entry: None)
        society.add(program, name, len(names(name)))
        return lambda: (society.run(), check("conation", name, printed))

    return prepare


def on_agentspeak(name):
    script, program = HERE / "peer_agentspeak.py", HERE / "programs" / f"{name}.asl"
    command = ["uv", "run", "--quiet", "--python", sys.executable, "--script", script, program, *names(name)]
    *printed, taken = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    check("python-agentspeak", name, printed)
    return float(taken)


def on_jason(name, command):
    """The time on the wall from a line that the first agent prints as it starts, to the result."""
    with tempfile.TemporaryDirectory() as folder:
        marked = '!mark.\n+!mark <- .print("started").\n' + (HERE / "programs" / f"{name}.asl").read_text()
        Path(folder, f"{name}.asl").write_text(marked)
        agents = " ".join(f"{agent} {name}.asl;" for agent in names(name))
        Path(folder, "bench.mas2j").write_text(f"MAS bench {{ agents: {agents} }}\n")
        Path(folder, "logging.properties").write_text("handlers = java.util.logging.ConsoleHandler\n")
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([*shlex.split(command), "bench.mas2j"], cwd=folder, **streams) as process:
            start, printed = None, []
            for line in process.stdout:
                start = start or (time.perf_counter() if line.strip().endswith("started") else None)
                printed.append(line)
                if start and line.strip().endswith(RESULTS[name]):
                    break
            taken = time.perf_counter() - (start or 0)
            process.terminate()
    check("Jason", name, printed)
    return taken


def compare():
    for name in options.programs or RESULTS:
        plain, guarded = on_conation(name), on_conation(name, NORMS)
        runs = [
            (
                on_agentspeak(name),
                *map(min, zip(*[(seconds(plain, 1), seconds(guarded, 1)) for _ in range(5)], strict=True)),
            )
            for _ in range(options.repeats)
        ]
        peer, own, with_norms = map(min, zip(*runs, strict=True))
        report(f"{name}: times as fast as python-agentspeak", peer / own, least=20, note=f"{own:.3f} s, {peer:.2f} s")
        report(f"{name}: time with 20 unrelated norms, over time without", with_norms / own, most=1.1)
        if options.jason:
            jason = min(on_jason(name, options.jason) for _ in range(options.repeats))
            report(f"{name}: times as fast as Jason", jason / own, note=f"{jason:.2f} s")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("programs", nargs="*", help=f"some of {', '.join(RESULTS)}")
parser.add_argument("--repeats", type=int, default=3, help="each figure is the best of so many tries")
parser.add_argument("--jason", metavar="COMMAND", help="a command that runs the .mas2j file named after it")
options = parser.parse_args()
main(compare)
