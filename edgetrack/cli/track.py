"""Build the source, the tracker and the outputs that the settings ask for, and run the loop."""

import contextlib
import math
import os
import sys
import time
from pathlib import Path
from typing import Literal

from edgetrack import stopping
from edgetrack.cli.settings import Settings, SettingsError
from edgetrack.follower import Follower
from edgetrack.frames import checked_box
from edgetrack.loop import Loop
from edgetrack.outputs.base import Output, Report
from edgetrack.outputs.status import SystemdStatus, TerminalStatus
from edgetrack.outputs.table import STANDARD_OUTPUT, TableOutput
from edgetrack.outputs.udp import UdpOutput
from edgetrack.saved_target import SavedTarget
from edgetrack.sources.base import Source
from edgetrack.sources.camera import Camera
from edgetrack.sources.clip import Clip
from edgetrack.sources.demo import Demo
from edgetrack.sources.images import Images
from edgetrack.tracker import Tracker


def check(settings: Settings) -> None:
    """Refuse settings that are valid one by one but cannot work together. Nothing is opened."""
    if settings.camera is not None and isinstance(settings.box, tuple):
        try:
            checked_box(settings.box, settings.size)
        except ValueError as error:
            raise SettingsError(str(error)) from None
    with contextlib.suppress(OSError):
        if settings.replay and settings.output and settings.output.samefile(settings.replay):
            raise SettingsError(f"the output {settings.output} is the clip itself: choose another name")


def run(settings: Settings) -> None:
    check(settings)
    live = settings.camera is not None
    notify_socket = os.environ.get("NOTIFY_SOCKET")
    tracker = Tracker(settings.method, settings.preset, settings.components, settings.seed)
    # Outputs close before the source does, because closing a dead camera can hang.
    deliveries = contextlib.ExitStack()
    with stopping.on_signal(deliveries.close) as stop, contextlib.closing(_source(settings)) as source, deliveries:
        saved = _saved_target(settings)
        if saved:
            deliveries.callback(saved.close)
        outputs = _outputs(settings, notify_socket, deliveries)
        box, score = settings.box, None
        if isinstance(source, Demo):
            box, score = box or source.box, _DemoScore(source)
            outputs.append(score)
        follower = Follower(tracker, box, live, saved)
        loop = Loop(source, follower, outputs, stop, live=live, realtime=settings.realtime, service=bool(notify_socket))
        began = time.monotonic()
        try:
            loop.run(settings.frames)
        except ValueError as error:  # The tracker refused the box, or a frame of another size.
            raise SettingsError(str(error)) from error
        seconds = time.monotonic() - began
    if loop.frames:
        summary = _summary(loop, seconds, tracker) + (f"\n{score}" if score else "")
        print(summary, file=sys.stderr if settings.output == STANDARD_OUTPUT else sys.stdout)


def _source(settings: Settings) -> Source:
    if settings.camera is not None:
        return Camera(
            index=settings.camera,
            size=settings.size,
            rate=settings.rate,
            hflip=settings.hflip,
            vflip=settings.vflip,
            exposure=settings.exposure,
            gain=settings.gain,
            focus=settings.focus,
        )
    if settings.replay:
        return Images(settings.replay) if os.path.isdir(settings.replay) else Clip(settings.replay)
    return Demo(frames=settings.frames) if settings.frames else Demo()


def _saved_target(settings: Settings) -> SavedTarget | None:
    folder = settings.state_directory or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    if settings.camera is None or not folder:
        return None
    return SavedTarget(Path(folder), {key: getattr(settings, key) for key in ("box", "camera", "hflip", "vflip")})


def _outputs(settings: Settings, notify_socket: str | None, deliveries: contextlib.ExitStack) -> list[Output]:
    """In the order of their urgency. Each is closed with `deliveries`."""
    outputs: list[Output] = []

    def add(output: Output) -> None:
        deliveries.callback(output.close)
        outputs.append(output)

    if settings.udp:
        add(UdpOutput(settings.udp, settings.udp_format))
    if settings.output:
        # A service that refused its own table from before the restart would never come up again.
        existing: Literal["append", "refuse"] = "append" if notify_socket else "refuse"
        add(TableOutput(settings.output, "overwrite" if settings.overwrite else existing, settings.camera is not None))
    if notify_socket:
        add(SystemdStatus(notify_socket))
    elif sys.stderr.isatty() and settings.output != STANDARD_OUTPUT:
        add(TerminalStatus())
    return outputs


def _summary(loop: Loop, seconds: float, tracker: Tracker) -> str:
    summary = f"{loop.frames} frames in {seconds:.2f} s, tracking in {loop.tracker_frames - loop.lost_frames}."
    if loop.tracker_seconds:
        each = loop.tracker_seconds / loop.tracker_frames
        summary += (
            f"\nTracker ({tracker.method}, {tracker.components} components): "
            f"{each * 1e6:.0f} us a frame, or {1 / each:.0f} frames/s."
        )
    return summary


class _DemoScore:
    """An output that compares each box with the scene's own."""

    def __init__(self, demo: Demo) -> None:
        self._demo = demo
        self._total, self._worst, self._count = 0.0, 0.0, 0

    def send(self, report: Report) -> None:
        if report.target:
            error = math.dist(*((x + w / 2, y + h / 2) for x, y, w, h in (report.target.box, self._demo.box)))
            self._total, self._worst, self._count = self._total + error, max(self._worst, error), self._count + 1

    def close(self) -> None:
        pass

    def __str__(self) -> str:
        return f"Centre error: mean {self._total / self._count:.2f} pixels, worst {self._worst:.2f}."
