"""Check that every x86 and ARM build gives the same results, bit for bit. Run it on x86-64.

Every method tracks the scene of sequences.py as grey, BGR and padded YUV420. The check also fails if a target runs the
wrong build, if the default method does not lose the target and find it again, or if a recording made on arm64 replays
on x86 to another table.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import arm_build
import numpy as np
import sequences

import edgetrack

Runs = dict[str, list[Any]]


def differences(expected: Runs, found: Runs) -> list[str]:
    """The first differing frame of each run. A float's repr keeps every bit, the sign of zero included."""
    reports = []
    for name, results in expected.items():
        for number, (wanted, got) in enumerate(zip(results, found[name], strict=True)):
            if repr(wanted) != repr(got):
                reports.append(f"{name}, frame {number}: {got} instead of {wanted}")
                break
    return reports


def loses_and_finds(results: list[Any]) -> bool:
    states = [edgetrack.Result(*result).state for result in results]
    return "lost" in states and "tracking" in states[max(states.index("lost"), sequences.ABSENT.stop) :]


def replays_on_x86(python: list[str], saved: Path, folder: Path) -> bool:
    """Record through the command under that Python, and replay here."""
    clip, recording = folder / "clip.yuv", folder / "clip.etrec"
    with np.load(saved) as frames:
        frames["yuv420"].tofile(clip)
    source = ["--replay", str(clip), f"--size={sequences.WIDTH}x{sequences.HEIGHT}", f"--stride={sequences.STRIDE}"]
    boxes = ["--box", ",".join(map(str, sequences.FIRST_BOX)), "--box", "200.5,20,50,60"]

    def table(python: list[str], *options: str) -> str:
        command = [*python, "-m", "edgetrack", *options, "--output", "-"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr or f"{command[0]} ended with status {done.returncode}")
        return done.stdout

    sent = table(python, *source, *boxes, "--rate=29.97", "--seed=7", "--record", str(recording), "--overwrite")
    return sent.count("\n") > 2 * sequences.FRAMES and sent == table([sys.executable], "--replay", str(recording))


def check(targets: Sequence[str], methods: Sequence[str]) -> list[str]:
    """Install each target's wheel and track with it. Return what went wrong."""
    scratch = tempfile.TemporaryDirectory()
    saved = Path(scratch.name, "sequences.npz")
    sequences.save(saved)

    def run(python: list[str], vector: str = "auto") -> dict[str, Any]:
        command = [*python, sequences.__file__, saved, *methods]
        return json.loads(subprocess.check_output(command, env=os.environ | {"EDGETRACK_VECTOR": vector}))

    reference = run([sys.executable], "baseline")
    problems = []
    for pixel_format in sequences.FORMATS if edgetrack.DEFAULT_METHOD in methods else ():
        name = f"{edgetrack.DEFAULT_METHOD} balanced {pixel_format}"
        if not loses_and_finds(reference["runs"][name]):
            problems.append(f"{name} did not lose the target and find it again, so that code went unchecked")

    def compare(name: str, report: dict[str, Any]) -> None:
        found = differences(reference["runs"], report["runs"])
        problems.extend(f"{name}: {difference}" for difference in found)
        print(
            f"{name} ({report['vector_path']}, numpy {report['numpy']}): {len(report['runs']) - len(found)} of "
            f"{len(report['runs'])} runs of {sequences.FRAMES} frames equal x86 ({reference['vector_path']})",
            flush=True,
        )

    compare("x86", run([sys.executable]))
    for name in targets:
        target = arm_build.TARGETS[name]
        arm_build.install(target.system)
        report = run(arm_build.python_command(target))
        compare(name, report)
        if report["vector_path"] != target.vector_path:
            problems.append(f"{name} ran the {report['vector_path']} build instead of {target.vector_path}")
        if target.system.architecture == arm_build.ARM64:
            if replays_on_x86(arm_build.python_command(target), saved, Path(scratch.name)):
                print(f"{name}: a recording made by the command replays on x86 to the same table", flush=True)
            else:
                problems.append(f"{name}: a recording made by the command replays on x86 to another table")
    scratch.cleanup()
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=arm_build.TARGETS, help="default: those on Bookworm")
    parser.add_argument("--method", action="append", choices=edgetrack.METHODS, help="default: all")
    options = parser.parse_args()
    bookworm = [name for name, target in arm_build.TARGETS.items() if target.system.release == "bookworm"]
    sys.exit("\n".join(check(options.target or bookworm, options.method or edgetrack.METHODS)) or 0)


if __name__ == "__main__":
    main()
