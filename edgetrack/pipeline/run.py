"""One run of the tracking command, from its settings to its summary."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from edgetrack.acquire.region import WatchedRegion
from edgetrack.pipeline import wiring
from edgetrack.pipeline.loop import Loop
from edgetrack.pipeline.monitors import DemoScore
from edgetrack.pipeline.path_check import check_paths
from edgetrack.pipeline.run_outputs import RunOutputs, check_mavlink
from edgetrack.pipeline.settings import Settings, SettingsError
from edgetrack.sources.base import SourceError
from edgetrack.sources.camera import Camera
from edgetrack.sources.footage import is_pipe
from edgetrack.sources.stream import Stream, check_address
from edgetrack.system import signals
from edgetrack.tracking.boxes import checked_box, checked_point, corners_warning
from edgetrack.tracking.frames import frame_size
from edgetrack.tracking.tracker import Tracker

if TYPE_CHECKING:
    from edgetrack.recording.writer import Recorder

log = logging.getLogger(__name__)


class RunSummary(NamedTuple):
    loop: Loop
    """Finished, with its counts of frames and of tracker time."""
    seconds: float
    tracker: Tracker
    """An unused one, with the method and components that the run had."""
    demo_score: DemoScore | None
    recorder: "Recorder | None"


def check(settings: Settings) -> list[str]:
    """Refuse settings whose files or boxes cannot work, and return any warnings. No source or output is opened."""
    wiring.initial_commands(settings)
    if settings.mavlink:
        check_mavlink(settings.mavlink)
    check_paths(settings, wiring.state_directory(settings))
    return _check_picks(settings, settings.camera_options()["size"]) if settings.camera is not None else []


def check_source(settings: Settings) -> None:
    """Refuse a `replay` that cannot work. A file is opened, but nothing is connected to or read from a pipe."""
    try:
        if isinstance(settings.replay, str):
            check_address(settings.replay, settings.size, settings.rate)
        elif settings.replay and not is_pipe(settings.replay):
            with contextlib.closing(wiring.open_source(settings)) as source, source.borrow() as capture:
                if capture and not getattr(source, "recording", None):
                    _check_picks(settings, frame_size(capture.frame))
    except SourceError as error:
        raise SettingsError(error.problem, error.hint) from None


def _check_picks(settings: Settings, size: tuple[int, int]) -> list[str]:
    try:
        for box in settings.box:
            checked_box(box, size)
        if settings.region:
            WatchedRegion(settings.region).in_frame(size)
        for point in settings.point:
            checked_point(point, size)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    return [warning for box in settings.box if (warning := corners_warning(box, size))]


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
            except ValueError as error:  # The tracker refused a box.
                raise SettingsError(str(error)) from error
            seconds = time.monotonic() - began
            outputs.finish_results()
            if loop.frames:
                on_finish(RunSummary(loop, seconds, tracker, outputs.demo_score, outputs.recorder))
            # Someone on the page may yet want to save a target. A program that drives the API expects the exit.
            bridge = outputs.bridge
            if bridge and bridge.pausable and bridge.has_had_page and not (stop.is_set() or settings.frames):
                log.info("the clip has ended, and the page stays on its last frame: press Quit there, or Ctrl-C")
                bridge.paused = bridge.ended = True
                loop.stay_on_last_frame()
        if isinstance(source, Camera | Stream) and stop.is_set():
            # libcamera's stop waits for its queued frames while it holds the GIL. The kernel frees the camera at once.
            os._exit(0)
