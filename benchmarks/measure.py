"""What the benchmarks share."""

import gc
import platform
import sys
import time

misses = []


def seconds(prepare, repeats=3):
    """The least CPU time of the function that `prepare` gives."""
    times = []
    for _ in range(repeats):
        work = prepare()
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def report(what, figure, *, least=None, most=None, note=""):
    """Print a figure beside its target."""
    met = (least is None or figure >= least) and (most is None or figure <= most)
    target = f"at least {least:g}" if least is not None else f"at most {most:g}" if most is not None else ""
    print(f"{what:<62}{figure:>10,.2f}  {target:<14}{'' if met else 'MISSED '}{note}", flush=True)
    misses.extend([] if met else [what])


def main(*parts):
    print(f"Python {platform.python_version()} on {platform.machine()}")
    for part in parts:
        part()
    sys.exit(bool(misses))
