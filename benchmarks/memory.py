"""The peak memory of `edgetrack --demo` above a bare `import numpy`, and whether a long run's memory is flat.

python benchmarks/memory.py        (Linux only: it reads /proc)
"""

import argparse
import re
import statistics
import subprocess
import sys
from pathlib import Path

import edgetrack
from edgetrack.cli.comparison import Parser, typed
from edgetrack.evaluation.markdown import table
from edgetrack.pipeline.values import whole
from edgetrack.sources.pattern import Pattern

REPEATS = 5
FRAMES_PER_INIT = 100
CHECKPOINTS = 10

# The child reports its own peak, because the one from wait4 starts at the size of the process that forked it.
REPORT_PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
RUN_DEMO = "import runpy; runpy.run_module('edgetrack', run_name='__main__')"


def megabytes(status: str, field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def peak_megabytes(code: str, *arguments: str) -> float:
    command = [sys.executable, "-c", f"{REPORT_PEAK}; {code}", *arguments]
    home = Path(edgetrack.__file__).parents[1]  # So that the child imports this same copy.
    runs = [subprocess.run(command, cwd=home, stdout=subprocess.PIPE, text=True, check=True) for _ in range(REPEATS)]
    return statistics.median(megabytes(run.stdout, "VmHWM") for run in runs)


def resident_megabytes_during_run(method: str, frames: int) -> dict[int, float]:
    """At each tenth of a run that starts afresh every hundred frames and is blinded for ten of them."""
    demo, tracker, resident = Pattern(frames=frames), edgetrack.Tracker(method), {}
    checkpoints = {frames * (i + 1) // CHECKPOINTS for i in range(CHECKPOINTS)}
    for number in range(frames):
        with demo.borrow() as capture:
            if number % FRAMES_PER_INIT == 0:
                tracker.init(capture.frame, demo.box, capture.time)
            else:
                blind = 50 <= number % FRAMES_PER_INIT < 60
                tracker.update(capture.frame * 0 if blind else capture.frame, capture.time)
        if number + 1 in checkpoints:
            resident[number + 1] = megabytes(Path("/proc/self/status").read_text(), "VmRSS")
    return resident


def measure(options: argparse.Namespace) -> int:
    floor = peak_megabytes("import numpy")
    demo = peak_megabytes(RUN_DEMO, "--demo", "--method", options.method)
    peaks = {"import numpy": floor, "edgetrack --demo": demo, "difference": demo - floor}
    rows = [[name, f"{size:.1f}"] for name, size in peaks.items()]
    print(table(f"Peak resident memory, median of {REPEATS} ({options.method})", ["process", "MB"], rows), end="\n\n")

    resident = resident_megabytes_during_run(options.method, options.frames)
    first = next(iter(resident.values()))
    rows = [[str(number), f"{size:.2f}", f"{size - first:+.2f}"] for number, size in resident.items()]
    print(table(f"Resident memory, with init every {FRAMES_PER_INIT} frames", ["frame", "MB", "growth"], rows))
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("--method", choices=edgetrack.METHODS, default=edgetrack.DEFAULT_METHOD)
    parser.add_argument("--frames", type=typed(whole(CHECKPOINTS, 10**8)), default=100_000, help="default: 100000")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
