"""The one loop that carries each frame from the source, through the tracker, to the outputs."""

import logging
import threading
import time
from collections.abc import Sequence

from edgetrack.follower import Follower
from edgetrack.frames import frame_size
from edgetrack.outputs.base import Output, Report, State
from edgetrack.sources.base import CameraDownError, Capture, Source
from edgetrack.sources.camera import FramePendingError

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
GIVE_UP_SECONDS = 60.0


class Loop:
    """Nothing is queued between the stages, so a slow frame makes a camera skip frames and never lag.

    A `live` source stamps its frames on the monotonic clock. Any other runs flat out, or with `realtime`
    at the pace of its own stamps. A `service` waits for a camera that is missing at the start.
    """

    def __init__(
        self,
        source: Source,
        follower: Follower,
        outputs: Sequence[Output],
        stop: threading.Event,
        *,
        live: bool = False,
        realtime: bool = False,
        service: bool = False,
    ) -> None:
        self._source, self._follower, self._outputs, self._stop = source, follower, outputs, stop
        self._live, self._realtime, self._service = live, realtime and not live, service
        self._origin: float | None = None
        self._down_since: float | None = None
        self._size = (0, 0)
        self.frames = 0
        self.lost_frames = 0
        self.tracker_frames = 0
        self.tracker_seconds = 0.0

    def run(self, frames: int | None = None) -> None:
        """Run until the source ends, `frames` frames are done or `stop` is set."""
        while self.frames != frames and not self._stop.is_set():
            try:
                with self._source.borrow() as capture:
                    if capture is None:
                        return
                    self._process(capture)
                    del capture  # A camera cannot unmap its buffers while a view of one is alive.
            except FramePendingError:
                continue
            except CameraDownError as error:
                self._ride_out(error)

    def _process(self, capture: Capture) -> None:
        frame, stamp = capture
        if self._realtime:
            self._stop.wait(stamp - self._since_origin(time.monotonic()))
        began = time.monotonic()
        target = self._follower.follow(frame, stamp)
        state: State = "no_target"
        if target:
            state = target.state
            self.tracker_seconds += time.monotonic() - began
            self.tracker_frames += 1
        self._size = frame_size(frame)
        seconds, captured = (self._since_origin(stamp), stamp) if self._live else (stamp, began)
        self._send(Report(state, self.frames, self._size, seconds, captured, target))
        self.frames += 1
        self.lost_frames += state == "lost"
        if self._down_since is not None:
            log.info("the camera is back after %.0f seconds", began - self._down_since)
            self._down_since = None

    def _ride_out(self, error: CameraDownError) -> None:
        if not (self.frames or self._service):
            raise error
        now = time.monotonic()
        if self._down_since is None:
            log.warning("camera down, retrying: %s", str(error))
            self._down_since = now
        self._send(Report("camera_down", max(self.frames - 1, 0), self._size, self._since_origin(now), now, None))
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
