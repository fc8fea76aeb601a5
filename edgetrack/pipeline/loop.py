"""The one loop that carries each frame from the source, through the tracker, to the outputs."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.outputs.base import Output, Report, State
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.sources.base import CameraDownError, FramePendingError, Source

if TYPE_CHECKING:
    from edgetrack.control.command_queue import CommandQueue

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
GIVE_UP_SECONDS = 60.0


class Pauser(Protocol):
    paused: bool

    def show_paused(self, report: Report) -> None:
        """Show a paused frame, and return within a moment."""


class Loop:
    """Nothing is queued between the stages, so a slow frame makes a camera skip frames and never lag.

    A `live` source stamps its frames on the monotonic clock. Any other runs flat out, or with `realtime`
    at the pace of its own stamps. A `service` waits for a camera that is missing at the start.
    Reports count frames from `first_frame`, and a source that is not live has its time 0 at the stamp `origin`.
    `focal` gives the focal length, if it is known, for frames of some width.
    """

    def __init__(
        self,
        source: Source,
        manager: TrackManager,
        outputs: Sequence[Output],
        stop: threading.Event,
        *,
        live: bool = False,
        realtime: bool = False,
        service: bool = False,
        commands: "CommandQueue | None" = None,
        pauser: Pauser | None = None,
        focal: Callable[[int], float | None] = lambda _: None,
        first_frame: int = 0,
        origin: float = 0.0,
    ) -> None:
        self._source, self._manager, self._outputs, self._stop = source, manager, outputs, stop
        manager.defers = True
        self._live, self._realtime, self._service = live, realtime and not live, service
        self._commands, self._pauser, self._first_frame, self._focal = commands, pauser, first_frame, focal
        self._origin = None if live else origin
        self._clock_offset: float | None = None  # With `realtime`: monotonic time minus frame time, in seconds.
        self._down_since: float | None = None
        self._size = (0, 0)
        self._last: Capture | None = None
        self.frames = 0
        self.tracking_frames = 0
        self.tracker_steps = 0
        self.tracker_seconds = 0.0

    def run(self, frames: int | None = None) -> None:
        """Run until the source ends, `frames` frames are done or `stop` is set."""
        while self.frames != frames and not self._stop.is_set():
            try:
                with self._source.borrow() as capture:
                    if capture is None:
                        return
                    self._process(capture)
                    self._last = None if self._live else capture
                    del capture  # A camera cannot unmap its buffers while a view of one is alive.
            except FramePendingError:
                continue
            except CameraDownError as error:
                self._handle_camera_down(error)

    def stay_on_last_frame(self) -> None:
        """After a clip has ended, go on serving commands and pictures until the pause is lifted or `stop` is set."""
        pauser, capture = self._pauser, self._last
        while pauser and capture and pauser.paused and not self._stop.is_set():
            pauser.show_paused(
                self._report(capture, time.monotonic())._replace(frame=self._first_frame + self.frames - 1)
            )
            self._run_commands(capture)

    def _process(self, capture: Capture) -> None:
        manager, pauser = self._manager, self._pauser
        if self._realtime:
            if self._clock_offset is None:
                self._clock_offset = time.monotonic() - capture.time
            self._stop.wait(capture.time + self._clock_offset - time.monotonic())
        began = time.monotonic()
        steps = len(manager.results)
        manager.update(capture)
        if steps:
            self.tracker_seconds += time.monotonic() - began
            self.tracker_steps += steps
        self._size = manager.size
        self._run_commands(capture)
        if pauser:
            # A paused frame is reported only when play goes on, so that it includes the boxes drawn on it.
            while pauser.paused and not self._stop.is_set():
                pauser.show_paused(self._report(capture, began))
                self._run_commands(capture)
                began = time.monotonic()
                self._clock_offset = began - capture.time
        report = self._report(capture, began, manager.take_applied())
        self._send(report)
        if steps:
            sent = time.monotonic()
            manager.catch_up(capture)
            self.tracker_seconds += time.monotonic() - sent
        self.frames += 1
        self.tracking_frames += report.state == "tracking"
        if self._down_since is not None:
            log.info("the camera is back after %.0f seconds", began - self._down_since)
            self._down_since = None

    def _run_commands(self, capture: Capture | None) -> None:
        if self._commands:
            self._commands.run_pending(self._manager, capture)

    def _report(self, capture: Capture, began: float, commands: tuple[Command, ...] = ()) -> Report:
        results = self._manager.results
        state: State = next(iter(results.values())).state if results else "no_target"
        seconds, captured = self._since_origin(capture.time), capture.time if self._live else began
        frame, identities, focal = self._first_frame + self.frames, self._manager.identities, self._focal(self._size[0])
        return Report(state, frame, self._size, seconds, captured, results, commands, capture, identities, focal)

    def _handle_camera_down(self, error: CameraDownError) -> None:
        if not (self.frames or self._service):
            raise error
        now = time.monotonic()
        if self._down_since is None:
            log.warning("camera down, retrying: %s", str(error))
            self._down_since = now
        self._run_commands(None)
        frame, commands = max(self.frames - 1, 0), self._manager.take_applied()
        self._send(Report("camera_down", frame, self._size, self._since_origin(now), now, {}, commands))
        if self._service and now - self._down_since >= GIVE_UP_SECONDS:
            # systemd grants access only to the devices whose drivers were loaded when the unit started.
            raise CameraDownError(f"no frame for {GIVE_UP_SECONDS:.0f} seconds, exiting to be restarted: {error}")
        self._stop.wait(RETRY_SECONDS)

    def _send(self, report: Report) -> None:
        for output in self._outputs:
            output.send(report)

    def _since_origin(self, moment: float) -> float:
        if self._origin is None:
            self._origin = moment
        return moment - self._origin
