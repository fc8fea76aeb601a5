"""The frame loop's own cost, the delay to a datagram with and without viewers, and growth over a run with faults.

python benchmarks/frame_loop.py [FRAMES]        (Linux only: it reads /proc; FRAMES defaults to a million)
"""

import contextlib
import http.client
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from memory import megabytes
from pymavlink.dialects.v20 import common as mavlink

import edgetrack
from edgetrack.commands import Command
from edgetrack.control.bridge import ControlBridge
from edgetrack.control.command_queue import CommandQueue
from edgetrack.control.mavlink.node import MavlinkNode
from edgetrack.control.server import Server
from edgetrack.evaluation.markdown import table
from edgetrack.media.capture import Capture
from edgetrack.outputs.csv_file import CsvOutput
from edgetrack.outputs.encoding_thread import EncodingThread
from edgetrack.outputs.event_folder import EventFolder
from edgetrack.outputs.events import EventOutput
from edgetrack.outputs.status import SystemdStatus
from edgetrack.outputs.udp import UdpOutput
from edgetrack.outputs.video_file import VideoFile
from edgetrack.outputs.video_pictures import VideoPictures
from edgetrack.outputs.video_stream import VideoStream
from edgetrack.pipeline import loop
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.sources.base import CameraDownError
from edgetrack.sources.pattern import Pattern
from edgetrack.system import logs

TIMED_FRAMES = 20_000
WATCHED_FRAMES, ROUNDS, RATE = 1800, 3, 30
CHECKPOINTS, WARM_UP_FRAMES = 10, 3
FLOODED = "--mavlink, under a flood"


class LiveDemo:
    """The demo scene, stamped as a camera stamps it. With `faults`, it is down or blind for part of each 1,000."""

    def __init__(self, faults=False):
        self.demo, self._faults, self._calls = Pattern(size=(640, 480), frames=sys.maxsize), faults, 0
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


class PacedDemo(LiveDemo):
    """Each frame is stamped with the moment it was due, so any delay in waking the loop counts as latency."""

    def borrow(self):
        with self.demo.borrow() as capture:
            luma = capture.frame[..., 1].copy()
            frame = edgetrack.YUV420(luma, *(capture.frame[::2, ::2, plane].copy() for plane in (0, 2)))
        due = (time.monotonic() * RATE // 1 + 1) / RATE
        time.sleep(max(due - time.monotonic(), 0))
        return contextlib.nullcontext(Capture(frame, due))


class Ages(list):
    """An output that notes how old each frame is once the outputs before it are done."""

    def send(self, report):
        self.append(time.monotonic() - report.captured)


def manager_for(source):
    return TrackManager(edgetrack.Tracker, [Command("add", box=source.demo.box)])


def service_loop(source, csv, folder, stack, ages=None, bridge=None, extra=None, manager=None):
    """A loop with every output that a service has, sending to sockets of our own that nobody reads."""
    receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind(("127.0.0.1", 0))
    systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"{folder}/notify")
    outputs = [
        UdpOutput([receiver.getsockname()]),
        CsvOutput(csv, "overwrite", True),
        SystemdStatus(f"{folder}/notify"),
    ]
    for output in outputs:
        stack.callback(output.close)
    if ages is not None:
        outputs.insert(1, ages)
    outputs += filter(None, (extra, bridge))
    manager = manager or manager_for(source)
    return loop.Loop(source, manager, outputs, threading.Event(), live=True, service=True, pauser=bridge)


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


def view(access, pictures):
    """Ask for one picture after another, as the page does."""
    link = http.client.HTTPConnection(access.host, access.port)
    while True:
        link.request("GET", "/api/view.jpg", headers={"Authorization": f"Bearer {access.token}"})
        reply = link.getresponse()
        reply.read()
        pictures.value += reply.status == 200


def play(access, pictures):
    """Read the MJPEG stream with its boxes, as a player does."""
    link = http.client.HTTPConnection(access.host, access.port)
    link.request("GET", "/" + access.view_url(with_boxes=True).removeprefix(access.site))
    for line in link.getresponse():
        pictures.value += line.startswith(b"Content-Length")


def stall(access, _):
    """Ask for pictures and read none, and connect again when thrown out."""
    while True:
        with socket.socket() as link, contextlib.suppress(OSError):
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            link.connect((access.host, access.port))
            while True:
                link.sendall(f"GET /api/snapshot.jpg HTTP/1.1\r\nAuthorization: Bearer {access.token}\r\n\r\n".encode())
                time.sleep(0.1)


def watching(folder, stack, frames):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    manager = manager_for(source := PacedDemo())
    bridge, ages = ControlBridge(CommandQueue(), manager.life_cycle, pausable=False), Ages()
    server = stack.enter_context(contextlib.closing(Server(bridge, address, Path(folder))))
    watched = service_loop(source, Path(folder, "track.csv"), folder, stack, ages, bridge, manager=manager)
    processes = multiprocessing.get_context("spawn")
    audiences = {
        "nobody": (),
        "two viewers and a stalled client": (view, view, stall),
        "two MJPEG players": (play, play),
    }
    delays, served = {name: [] for name in audiences}, dict.fromkeys(audiences, 0)
    for name in [*audiences] * min(ROUNDS, frames // RATE):  # By turns, so that drift affects both alike.
        counts = [processes.Value("q") for _ in audiences[name]]
        clients = [
            processes.Process(target=client, args=(server.access, count), daemon=True)
            for client, count in zip(audiences[name], counts, strict=True)
        ]
        for client in clients:
            client.start()
        watched.run(watched.frames + 1)
        while not all(count.value for count in counts[:2]):
            watched.run(watched.frames + RATE // 2)
        ages.clear()
        before = sum(count.value for count in counts)
        watched.run(watched.frames + frames // min(ROUNDS, frames // RATE))
        delays[name] += ages
        served[name] += sum(count.value for count in counts) - before
        for client in clients:
            client.terminate()
            client.join()
    bridge.close()
    rows = [
        [name, str(served[name]), *(f"{value * 1e3:.2f}" for value in np.percentile(each, [50, 99]))]
        for name, each in delays.items()
    ]
    title = f"Frame to datagram with --web: {frames} frames each of 640x480 YUV420 at {RATE} a second"
    return table(title, ["watching", "pictures", "median ms", "99th percentile ms"], rows)


def flood(address, is_on):
    """Well-formed messages cost the most to parse."""
    sender = mavlink.MAVLink(None)
    data = sender.attitude_encode(*[0] * 7).pack(sender) * 100
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        while is_on.wait():
            link.sendto(data, address)
            time.sleep(0.001)


def beside_outputs(folder, stack, frames):
    receiver = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    receiver.bind(("127.0.0.1", 0))
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        address = spare.getsockname()
    processes = multiprocessing.get_context("spawn")
    flooder = processes.Process(target=flood, args=(address, is_flooded := processes.Event()), daemon=True)
    flooder.start()
    stack.callback(flooder.terminate)

    def encoded(sink):
        return EncodingThread(sink, VideoPictures(lambda _: ()).copied, True, 2)

    outputs = {
        "nothing": lambda: None,
        "--stream, to a receiver that reads nothing": lambda: encoded(
            VideoStream("udp", *receiver.getsockname(), lambda: RATE)
        ),
        "--video": lambda: encoded(VideoFile(Path(folder, "seen.mp4"), lambda: RATE, overwrite=False, live=True)),
        "--events": lambda: EventOutput(EventFolder(Path(folder, "events"), 10**8, live=True)),
        FLOODED: lambda: MavlinkNode("udpin:{}:{}".format(*address), 1, CommandQueue(), lambda: None, True, False),
    }
    delays = {name: [] for name in outputs}
    rounds = min(ROUNDS, frames // RATE)
    for name in [*outputs] * rounds:
        with contextlib.ExitStack() as turn:
            ages, place = Ages(), turn.enter_context(tempfile.TemporaryDirectory())
            Path(folder, "seen.mp4").unlink(missing_ok=True)
            if output := outputs[name]():
                turn.callback(output.close)
            (is_flooded.set if name == FLOODED else is_flooded.clear)()
            timed = service_loop(PacedDemo(), Path(place, "track.csv"), place, turn, ages, extra=output)
            timed.run(WARM_UP_FRAMES)
            ages.clear()
            timed.run(timed.frames + frames // rounds)
            delays[name] += ages
    rows = [[name, *(f"{value * 1e3:.2f}" for value in np.percentile(each, [50, 99]))] for name, each in delays.items()]
    title = f"Frame to datagram beside another output: {frames} frames each of 640x480 YUV420 at {RATE} a second"
    return table(title, ["with", "median ms", "99th percentile ms"], rows)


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
    paced = min(max(total // 100, RATE), WATCHED_FRAMES)
    counts = {timings: min(total, TIMED_FRAMES), growth: total, watching: paced, beside_outputs: paced}
    for measure, count in counts.items():
        with tempfile.TemporaryDirectory() as scratch, logs.to_standard_error(), contextlib.ExitStack() as exits:
            print(measure(scratch, exits, count), end="\n\n")
