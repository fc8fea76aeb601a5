"""Time each feature through the library and the command, on a small and a large input. It needs the ffmpeg program.

python benchmarks/features.py [--minutes 60]

A camera's path and the page's cost are in frame_loop.py.
"""

import argparse
import contextlib
import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

import edgetrack
from edgetrack import acquire
from edgetrack.cli.main import main as command
from edgetrack.evaluation.formats import convert
from edgetrack.evaluation.markdown import machine_line, micros, table
from edgetrack.sources.pattern import RATE, Pattern
from edgetrack.tracking.frames import Box

REPEATS = 3
Row = tuple[str, str, float]


def least(action: Callable[[], object], repeats: int = REPEATS) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


class Scene:
    """The demo scene there and back, so that it can be repeated without a jump, as raw YUV420, H.264 and JPEGs."""

    def __init__(self, folder: Path, size: tuple[int, int], frames: int, laps: int) -> None:
        self.folder, self.size, self.name, self.laps = folder, size, "{}x{}".format(*size), laps
        self.raw, self.clip, self.images = folder / "scene.yuv", folder / "scene.mp4", folder / "images"
        self.images.mkdir(parents=True)
        side = size[1] // 6
        demo = Pattern(seed=11, size=size, target=(side, side))
        self.boxes: list[Box] = [demo.box, *((side * (n + 0.5), side / 2, side, side) for n in range(7))]
        self.bgr = []
        for _ in range(frames // 2):
            with demo.borrow() as capture:
                self.bgr.append(capture.frame.copy())
        planar = [np.concatenate(convert(frame, "yuv420"), axis=None).reshape(-1, size[0]) for frame in self.bgr]
        self.bgr, planar = self.bgr + self.bgr[::-1], planar + planar[::-1]
        self.yuv = [edgetrack.YUV420.from_buffer(frame, size[0]) for frame in planar]
        with self.raw.open("wb") as file:
            file.writelines(planar)
        source = ("-f", "rawvideo", "-pix_fmt", "yuvj420p", "-s", self.name, "-r", RATE, "-i", self.raw)
        ffmpeg(
            *source,
            "-c:v",
            "libx264",
            "-preset",
            "veryfast",
            "-pix_fmt",
            "yuv420p",
            folder / "lap.mp4",
            self.images / "%d.jpg",
        )
        ffmpeg("-stream_loop", laps - 1, "-i", folder / "lap.mp4", "-c", "copy", self.clip)

    def box_flags(self, count: int = 1) -> list[str]:
        return [f"--box={','.join(map(str, box))}" for box in self.boxes[:count]]


def library_rows(scene: Scene) -> Iterator[Row]:
    tracker, box, count = edgetrack.Tracker(), scene.boxes[0], len(scene.yuv)

    def each_frame(frames: list, step: Callable[..., object], prepare: Callable[[], object]) -> float:
        def lap() -> float:
            prepare()
            return least(lambda: [step(frame, number / RATE) for number, frame in enumerate(frames, 1)], 1)

        return min(lap() for _ in range(REPEATS)) / count

    def start() -> None:
        tracker.init(scene.yuv[0], box, 0)

    yield "init", "library", least(start)
    yield "A BGR frame", "library", each_frame(scene.bgr, tracker.update, lambda: tracker.init(scene.bgr[0], box, 0))
    empty = edgetrack.YUV420(*(np.ascontiguousarray(plane[::-1, ::-1]) // 4 + 96 for plane in scene.yuv[0]))
    yield "A frame without the target", "library", each_frame([empty] * count, tracker.update, start)
    yield "A YUV420 frame", "library", each_frame(scene.yuv, tracker.update, start)
    path = scene.folder / "saved.target"
    yield "Copy a target", "library", least(tracker.target)
    yield "Save a target, with its syncs", "library", least(lambda: tracker.save(path))
    yield "Load a target", "library", least(lambda: tracker.load(path))
    motion = acquire.Motion()
    yield "A frame of motion acquisition", "library", each_frame(scene.yuv, motion.offer, motion.reset)


def command_rows(scene: Scene) -> Iterator[Row]:
    """Each is a whole run, opening and closing included, divided by its frames."""

    def per_frame(*argv: object, laps: int = 1, repeats: int = REPEATS) -> float:
        frames = laps * len(scene.yuv)

        def run() -> None:
            with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
                status = command(["--overwrite", *map(str, argv)])
            if status or f"{frames} frames in" not in said.getvalue():
                sys.exit(said.getvalue())

        return least(run, repeats) / frames

    raw = ("--replay", scene.raw, "--size", scene.name)
    one = (*raw, *scene.box_flags())
    yield "A raw frame, no target", "command", per_frame(*raw)
    for count in (1, 2, 4, 8):
        yield f"A raw frame, targets: {count}", "command", per_frame(*raw, *scene.box_flags(count))
    yield "A raw frame, --acquire motion", "command", per_frame(*raw, "--acquire", "motion")
    with socket.socket(type=socket.SOCK_DGRAM) as receiver, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        receiver.bind(("127.0.0.1", 0))
        udp = ("--udp", "{}:{}".format(*receiver.getsockname()))
        yield "One target, --udp", "command", per_frame(*one, *udp)
        yield "One target, --udp in binary", "command", per_frame(*one, *udp, "--udp-format", "binary")
        systemd.bind(str(scene.folder / "notify"))
        with mock.patch.dict(os.environ, NOTIFY_SOCKET=systemd.getsockname()):
            seconds = per_frame(*one, *udp)
        yield "One target, --udp and watchdog", "service", seconds
    yield "One target, --output", "command", per_frame(*one, "--output", scene.folder / "rows.csv")
    video = (*one, "--video", scene.folder / "seen.mp4")
    yield "One target, --video", "command", per_frame(*video, repeats=1)
    yield "One target, --video --show-components", "command", per_frame(*video, "--show-components", repeats=1)
    recording = scene.folder / "scene.etrec"
    yield "One target, --record", "command", per_frame(*one, "--record", recording, repeats=1)
    yield "A frame of a recording", "command", per_frame("--replay", recording)

    images = least(lambda: [cv2.imread(str(path)).shape for path in scene.images.iterdir()], 1) / len(scene.yuv)
    yield "A JPEG, only decoded", "OpenCV", images
    yield "A JPEG, one target", "command", per_frame("--replay", scene.images, *scene.box_flags(), repeats=1)
    yield "An H.264 frame, only decoded", "OpenCV", least(lambda: decode(scene.clip), 1) / (scene.laps * len(scene.yuv))
    replay = ("--replay", scene.clip, *scene.box_flags(), "--output", scene.folder / "rows.csv")
    yield "An H.264 frame, one target, --output", "command", per_frame(*replay, laps=scene.laps, repeats=1)


def decode(clip: Path) -> None:
    """As fast as OpenCV can: into one buffer."""
    video, frame, decoded = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG), None, True
    while decoded:
        decoded, frame = video.read(frame)


def start_up_rows(scene: Scene) -> Iterator[Row]:
    # An installed package has its bytecode compiled, and the first of each three runs does that here.
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scene.folder / "bytecode")}

    def process(*arguments: object) -> float:
        argv = [sys.executable, *map(str, arguments)]
        return least(lambda: subprocess.run(argv, env=cached, capture_output=True, check=True))

    first = ("-m", "edgetrack", "--frames", 1, *scene.box_flags())
    yield "Start Python, import numpy and exit", "Python", process("-c", "import numpy")
    yield "The same with import edgetrack", "library", process("-c", "import edgetrack")
    yield "Start, one raw frame and exit", "command", process(*first, "--replay", scene.raw, "--size", scene.name)
    yield "Start, one H.264 frame and exit", "command", process(*first, "--replay", scene.clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=2, help="the length of the small H.264 clip (default 2)")
    minutes = parser.parse_args().minutes
    if not shutil.which("ffmpeg"):
        parser.error("making the clips needs the ffmpeg program")
    laps = max(round(minutes * 60 * RATE / 300), 1)
    names, columns = [], []
    for size, frames, clip_laps in (((640, 480), 300, laps), ((3840, 2160), 30, 3)):
        with tempfile.TemporaryDirectory() as folder:
            scene = Scene(Path(folder), size, frames, clip_laps)
            names.append(scene.name)
            columns.append([*start_up_rows(scene), *library_rows(scene), *command_rows(scene)])
    rows = [(what, how, micros(small), micros(large)) for (what, how, small), (*_, large) in zip(*columns, strict=True)]
    print(table("Every feature", ("What", "Through", *names), rows, text_columns=2))
    print("\n" + machine_line().replace(", on one thread", ""))
    print(f"OpenCV {cv2.__version__} may use all {os.cpu_count()} cores. The small clip has {laps * 300} frames.")


if __name__ == "__main__":
    main()
