"""The frame loop's own cost, the delay from a frame to its datagram, and growth over a long run with faults.

python benchmarks/frame_loop.py [FRAMES]        (Linux only: it reads /proc; FRAMES defaults to a million)
"""

import contextlib
import os
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from memory import megabytes

import edgetrack
from edgetrack import logs, loop
from edgetrack.commands import Command
from edgetrack.evaluation.tables import table
from edgetrack.follower import Follower
from edgetrack.outputs.status import SystemdStatus
from edgetrack.outputs.table import TableOutput
from edgetrack.outputs.udp import UdpOutput
from edgetrack.sources.base import CameraDownError, Capture
from edgetrack.sources.demo import Demo

TIMED_FRAMES = 20_000
CHECKPOINTS = 10


class LiveDemo:
    """The demo scene, stamped as a camera stamps it. With `faults`, it is down or blind for part of each 1,000."""

    def __init__(self, faults=False):
        self.demo, self._faults, self._calls = Demo(size=(640, 480), frames=sys.maxsize), faults, 0
        self.drawing_seconds = 0.0

    def borrow(self):
        self._calls += 1
        phase, began = self._calls % 1000 if self._faults else 0, time.monotonic()
        if 500 <= phase < 503:
            raise CameraDownError("an injected fault")
        with self.demo.borrow() as capture:
            frame = capture.frame * 0 if 700 <= phase < 710 else capture.frame
        now = time.monotonic()
        self.drawing_seconds += now - began
        return contextlib.nullcontext(Capture(frame, now))


class Ages(list):
    """An output that notes how old each frame is once the outputs before it are done."""

    def send(self, report):
        self.append(time.monotonic() - report.captured)


def service_loop(source, csv, folder, stack, ages=None):
    """A loop with every output that a service has, sending to sockets of our own that nobody reads."""
    receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind(("127.0.0.1", 0))
    manager = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(f"{folder}/notify")
    outputs = [
        UdpOutput([receiver.getsockname()]),
        TableOutput(csv, "overwrite", True),
        SystemdStatus(f"{folder}/notify"),
    ]
    for output in outputs:
        stack.callback(output.close)
    if ages is not None:
        outputs.insert(1, ages)
    follower = Follower(edgetrack.Tracker, [Command("add", box=source.demo.box)])
    return loop.Loop(source, follower, outputs, threading.Event(), live=True, service=True)


def timings(folder, stack, frames):
    source, ages = LiveDemo(), Ages()
    timed = service_loop(source, Path(folder, "track.csv"), folder, stack, ages)
    began = time.monotonic()
    timed.run(frames)
    outside = time.monotonic() - began - timed.tracker_seconds - source.drawing_seconds
    seconds = {
        "loop outside the tracker and the source, mean": outside / frames,
        "frame to datagram, median": np.median(ages),
        "frame to datagram, 99th percentile": np.percentile(ages, 99),
    }
    rows = [[name, f"{value * 1e6:.1f}"] for name, value in seconds.items()]
    return table(f"{frames} frames of 640x480 BGR, to JSON over loopback, a table and systemd", ["", "µs"], rows)


def growth(folder, stack, frames):
    loop.RETRY_SECONDS = 0
    soaked, rows = service_loop(LiveDemo(faults=True), Path("/dev/full"), folder, stack), []
    for step in range(1, CHECKPOINTS + 1):
        soaked.run(frames * step // CHECKPOINTS)
        resident = megabytes(Path("/proc/self/status").read_text(), "VmRSS")
        handles = [str(len(os.listdir(f"/proc/self/{kind}"))) for kind in ("fd", "task")]
        rows.append([str(soaked.frames), f"{resident:.2f}", *handles])
    title = "With a full disk, and a camera outage and a covered lens every 1,000 frames"
    return table(title, ["frame", "resident MB", "descriptors", "threads"], rows)


if __name__ == "__main__":
    total = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    for measure, count in ((timings, min(total, TIMED_FRAMES)), (growth, total)):
        with tempfile.TemporaryDirectory() as scratch, logs.to_standard_error(), contextlib.ExitStack() as exits:
            print(measure(scratch, exits, count), end="\n\n")
