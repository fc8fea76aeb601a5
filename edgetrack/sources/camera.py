"""Lend a camera's newest frame without copying it, and reopen the camera after a fault."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgetrack.media.capture import Capture
from edgetrack.media.video_buffer import VideoBuffer
from edgetrack.sources.base import LONGEST_WAIT, CameraDownError, FramePendingError
from edgetrack.sources.camera_controls import Focus
from edgetrack.sources.camera_device import (
    CAMERA_FAULTS,
    MORE_MEMORY,
    Device,
    import_picamera2,
    is_out_of_memory,
    reason,
)
from edgetrack.sources.camera_setup import DEFAULT_RATE, DEFAULT_SIZE, Options, Setup, configure

__all__ = ["Camera", "FramePendingError"]

# libcamera gives up on a sensor after the longer of one second and five frames.
SILENT_SECONDS, SILENT_FRAMES = 1.0, 5
# A Pi holds back its first frames until exposure and white balance have settled.
START_SECONDS, START_FRAMES = 5.0, 15

_log = logging.getLogger(__name__)


class Camera:
    """A picamera2 camera as a `Source`.

    `exposure` is in microseconds and `gain` is the analogue gain; None leaves them automatic.
    `focus` is "auto", or a lens position in dioptres (0 is infinity); None is "auto" if the lens can move.
    With a `video_size`, a Pi's own camera makes a second picture of each frame, which `video_buffer` gives.
    """

    def __init__(
        self,
        index: int = 0,
        size: tuple[int, int] = DEFAULT_SIZE,
        rate: float = DEFAULT_RATE,
        hflip: bool = False,
        vflip: bool = False,
        exposure: float | None = None,
        gain: float | None = None,
        focus: Focus = None,
        video_size: tuple[int, int] | None = None,
    ) -> None:
        self._options = Options(index, size, rate, hflip, vflip, exposure, gain, focus, video_size).checked()
        self._session: _Session | None = None
        self._fault: str | None = None
        self.setup: Setup | None = None
        """What the camera was last set to, which may differ from what was asked."""

    @property
    def rate(self) -> float:
        """Frames a second: those granted, where that is known."""
        return (self.setup and self.setup.rate) or self._options.rate

    @contextmanager
    def borrow(self) -> Iterator[Capture]:
        """Lend the newest frame. Once the camera is open, this waits for at most `LONGEST_WAIT` seconds.

        It raises these errors of `edgetrack.sources.base`, each a kind of the next:

        - FramePendingError: there is no frame yet, and none is overdue. Borrow again.
        - CameraDownError: the camera is absent, busy or silent. Borrowing again reopens it.
        - SourceError: it cannot work as set up.
        """
        try:
            session = self._session
            if session is None or session.broken:
                session = self._reopen()
            capture = session.acquire()
        except FramePendingError:
            if self._fault:  # Reopening proves nothing: the camera is down until a frame arrives.
                raise CameraDownError(self._fault) from None
            raise
        except CameraDownError as error:
            self._fault = str(error)
            raise
        self._fault = None
        try:
            yield capture
        finally:
            session.release()

    def video_buffer(self) -> VideoBuffer | None:
        """The second picture of the frame that is being lent."""
        return self._session.video_buffer() if self._session else None

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _reopen(self) -> "_Session":
        self.close()
        self._session = session = _Session(self._options)
        if session.setup != self.setup:
            for note in session.setup.notes:
                _log.warning("%s", note)
        self.setup = session.setup
        return session


class _Session:
    """The camera from its opening to its first fault."""

    def __init__(self, options: Options) -> None:
        self._index = options.number
        self._map = import_picamera2().MappedArray
        self._device = Device(options.number)
        try:
            self.setup = configure(self._device.camera, options)
            self._device.camera.start()
        except BaseException as error:
            self._device.close()
            if isinstance(error, CAMERA_FAULTS):
                hint = MORE_MEMORY if is_out_of_memory(error) else "try a smaller size, or run `edgetrack doctor`"
                raise CameraDownError(f"camera {self._index} did not start ({reason(error)})", hint) from None
            raise
        self.broken = False
        self._job: Any = None
        self._request: Any = None
        self._mapping: Any = None
        self._deadline = 0.0
        self._running_timeout = max(SILENT_SECONDS, SILENT_FRAMES * self.setup.longest_period)
        self._timeout = max(START_SECONDS, START_FRAMES * self.setup.longest_period)

    def acquire(self) -> Capture:
        """Hold the newest frame until `release`."""
        if self._mapping is not None:
            raise RuntimeError("the camera lends one frame at a time: leave the `with` block before borrowing again")
        try:
            left_waiting = self._job is not None
            taken_at = self._next_request()
            if left_waiting and time.monotonic() - taken_at > 2 * self.setup.longest_period:
                # The job caught this frame while the caller was away, and newer ones have come since.
                self.release()
                taken_at = self._next_request()
            self._mapping = self._map(self._request, self.setup.stream, reshape=False, write=False).__enter__()
        except CAMERA_FAULTS as error:
            self.broken = True
            raise CameraDownError(f"camera {self._index} failed ({reason(error)})", "check its cable") from None
        return Capture(self.setup.planes(self._mapping.array), taken_at)

    def _next_request(self) -> float:
        """Wait for a finished request, keep it, and return the time of its frame."""
        camera = self._device.camera
        # A job outlives a timeout. Cancelling it could race with a frame and lose that buffer for good.
        if self._job is None:
            self._job = camera.capture_request(wait=False)
            self._deadline = time.monotonic() + self._timeout
        try:
            self._request = camera.wait(self._job, timeout=LONGEST_WAIT)
        except TimeoutError:
            if time.monotonic() < self._deadline:
                raise FramePendingError(f"waiting for a frame from camera {self._index}") from None
            self.broken = True
            raise CameraDownError(f"camera {self._index} sends no frames", "check its cable and power supply") from None
        self._job = None
        self._timeout = self._running_timeout
        now = time.monotonic()
        stamp: float = self._request.get_metadata().get("SensorTimestamp", 0) / 1e9
        # A driver may give no time, or one from a clock that ran on through a suspend.
        return stamp if 0 < stamp <= now else now

    def video_buffer(self) -> VideoBuffer | None:
        return VideoBuffer(self._request, *self.setup.video) if self._request and self.setup.video else None

    def release(self) -> None:
        mapping, request = self._mapping, self._request
        self._mapping = self._request = None
        try:
            if mapping is not None:
                mapping.__exit__(None, None, None)
            if request is not None:
                request.release()
        except CAMERA_FAULTS:
            # Unplugged while the frame was out. That frame was good; the next borrow finds the fault.
            self.broken = True

    def close(self) -> None:
        self.release()
        self._job = None
        self._device.close()
