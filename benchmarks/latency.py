"""The delay from a frame to its datagram at a camera's pace, when the caches go cold between frames.

python benchmarks/latency.py CLIP_FOLDER [CHECKOUT]...

Each further checkout must have been built in place. They take turns with this one on each clip.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from edgetrack.cli.comparison import Parser, progress
from edgetrack.evaluation.clips import LabelledClip, find_clips
from edgetrack.evaluation.markdown import table
from edgetrack.evaluation.playback import open_footage

SIZE, RATE = (640, 480), 30
# Runs the command of the checkout that it starts in. --realtime sleeps in Event.wait until each frame is due.
TIMED_COMMAND = """
import runpy, socket, threading, time
wait, sendto, due, delays = threading.Event.wait, socket.socket.sendto, [0], []
def timed_wait(*arguments):
    is_set, due[0] = wait(*arguments), time.perf_counter()
    return is_set
def timed_sendto(*arguments):
    sendto(*arguments)
    delays.append(time.perf_counter() - due[0])
threading.Event.wait, socket.socket.sendto = timed_wait, timed_sendto
try:
    runpy.run_module("edgetrack", run_name="__main__")
finally:
    print("\\n", *delays[1:])
"""


def write_raw(clip: LabelledClip, frames: int, path: Path) -> str:
    """Write the clip's start as a camera would give it, and return the first box."""
    with closing(open_footage(clip)) as source, path.open("wb") as file:
        for _ in clip.labels[:frames]:
            with source.borrow() as capture:
                scale = np.divide(SIZE, capture.frame.shape[1::-1])
                file.write(cv2.cvtColor(cv2.resize(capture.frame, SIZE), cv2.COLOR_BGR2YUV_I420))
    return ",".join(map(str, clip.labels[0] * np.tile(scale, 2)))


def delays_of(checkout: Path, raw: Path, box: str) -> list[float]:
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        options = [f"--replay={raw}", "--size={}x{}".format(*SIZE), f"--rate={RATE}", "--realtime", f"--box={box}"]
        command = [sys.executable, "-c", TIMED_COMMAND, *options, "--udp={}:{}".format(*receiver.getsockname())]
        printed = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout
    return [float(delay) for delay in printed.splitlines()[-1].split()]


def measure(options: argparse.Namespace) -> int:
    delays = {checkout: [] for checkout in (Path(__file__).resolve().parents[1], *options.checkouts)}
    with tempfile.TemporaryDirectory() as scratch:
        for clip in find_clips(options.folder)[:: options.every]:
            progress(clip.name)
            box = write_raw(clip, options.frames, raw := Path(scratch, "clip.yuv"))
            for checkout, each in delays.items():
                each += delays_of(checkout, raw, box)
    rows = [
        [str(checkout), *(f"{value * 1e3:.2f}" for value in (np.mean(each), *np.percentile(each, [50, 99])))]
        for checkout, each in delays.items()
    ]
    title = "Frame to datagram, {}x{} YUV420 at {} a second".format(*SIZE, RATE)
    print(table(title, ["checkout", "mean ms", "median ms", "99th percentile ms"], rows))
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("checkouts", type=Path, nargs="*", help="of other versions")
    parser.add_argument("--frames", type=int, default=100, help="of each clip (default: %(default)s)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
