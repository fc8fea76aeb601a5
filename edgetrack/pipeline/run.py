"""One run of the tracking command, from its settings to its summary."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgetrack.outputs.csv_file import STANDARD_OUTPUT
from edgetrack.pipeline import wiring
from edgetrack.pipeline.loop import Loop
from edgetrack.pipeline.monitors import DemoScore
from edgetrack.pipeline.run_outputs import RunOutputs
from edgetrack.pipeline.settings import Settings, SettingsError, flag
from edgetrack.sources.camera import Camera
from edgetrack.sources.stream import Stream
from edgetrack.system import signals
from edgetrack.tracking.frames import checked_box
from edgetrack.tracking.tracker import Tracker

if TYPE_CHECKING:
    from edgetrack.recording.writer import Recorder


class RunSummary(NamedTuple):
    loop: Loop
    """Finished, with its counts of frames and of tracker time."""
    seconds: float
    tracker: Tracker
    """An unused one, with the method and components that the run had."""
    demo_score: DemoScore | None
    recorder: "Recorder | None"


def check(settings: Settings) -> None:
    """Refuse settings whose files or boxes cannot work. No source or output is opened."""
    wiring.initial_commands(settings)
    try:
        for box in settings.box if settings.camera is not None else ():
            checked_box(box, settings.camera_options()["size"])
    except ValueError as error:
        raise SettingsError(str(error)) from None
    _check_paths(settings)


def run(settings: Settings, on_finish: Callable[[RunSummary], None]) -> None:
    """Track until the source ends or a signal comes, and then call `on_finish` if there was any frame.

    The summary is not returned, because a signal ends the process here when the source is live.
    """
    check(settings)
    notify_socket = os.environ.get("NOTIFY_SOCKET")
    # Outputs close before the source does, because closing a dead camera can hang.
    outputs = RunOutputs(notify_socket)
    with signals.on_signal(outputs.close) as stop, contextlib.closing(wiring.open_source(settings)) as source:
        with outputs:
            loop, tracker = wiring.build_loop(settings, source, outputs, stop, bool(notify_socket))
            began = time.monotonic()
            try:
                loop.run(settings.frames)
            except ValueError as error:  # The tracker refused a box, or a frame of another size.
                raise SettingsError(str(error)) from error
            seconds = time.monotonic() - began
        if loop.frames:
            on_finish(RunSummary(loop, seconds, tracker, outputs.demo_score, outputs.recorder))
        if isinstance(source, Camera | Stream) and stop.is_set():
            # libcamera's stop waits for its queued frames while it holds the GIL. The kernel frees the camera at once.
            os._exit(0)


def _check_paths(settings: Settings) -> None:
    """Refuse an output that would replace an input or another output."""
    taken = [(path, "a target to load") for path in settings.load]
    if isinstance(settings.replay, Path):
        taken.append((settings.replay, "the clip itself"))
    for key in ("output", "video", "record"):
        path = getattr(settings, key)
        if path == STANDARD_OUTPUT and key != "output":
            raise SettingsError(f"{flag(key)} cannot go to standard output", "name a file")
        if path and path != STANDARD_OUTPUT:
            for other, what in taken:
                if _same_file(path, other):
                    raise SettingsError(f"{flag(key)} {path} is {what}", "choose another name")
            taken.append((path, f"also the file of {flag(key)}"))


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
