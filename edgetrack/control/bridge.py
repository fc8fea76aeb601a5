"""Pass commands from the server's threads to the frame loop, and pictures back. The loop never waits for them."""

import collections
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeAlias, TypeVar

from edgetrack.commands import MAX_FRAME_GAP_SECONDS, Command, CommandError
from edgetrack.control.pictures import Picture
from edgetrack.media.capture import Capture
from edgetrack.outputs import wire
from edgetrack.outputs.base import Report
from edgetrack.tracking.target import Target

TIMEOUT_SECONDS = 8.0
PICTURE_SECONDS = 0.06
"""The least time between pictures: every second frame of a camera at 30 a second."""
CATCH_UP_INTERVAL_SECONDS, CATCH_UP_SECONDS = 0.12, 4.0
"""After a frame is held, later ones are kept at this interval for this long. A box that is drawn on the held frame
is then tracked through them, to catch up with the present."""
RECENT_PICTURES, HELD_PICTURES = 36, 4
CACHE_BYTES = 2**24
KEEP_SECONDS = 600.0
_TIMED_FRAMES = 30

_Result = TypeVar("_Result")


class Targets(Protocol):
    """What the bridge needs of the loop's track manager."""

    def apply(self, command: Command, capture: Capture | None, earlier: Sequence[Capture] = ()) -> int | None: ...

    def target(self, number: int) -> Target: ...


_Job: TypeAlias = Callable[[Targets, Capture | None], Any]


class UnavailableError(Exception):
    """There is no frame to be had just now."""


class ControlBridge:
    """Both the loop's `RemoteControl` and one of its outputs.

    The loop's thread calls `run_pending`, `send`, `show_paused` and `close`. The server's threads call the rest.
    """

    def __init__(self, pausable: bool, paused: bool = False) -> None:
        self.pausable, self.paused = pausable, paused
        self._jobs: collections.deque[tuple[_Job, Future[Any]]] = collections.deque()
        self._latest: Report | None = None
        self._timings: collections.deque[tuple[float, float]] = collections.deque(maxlen=_TIMED_FRAMES)
        self._picture_requests: collections.deque[Future[Picture]] = collections.deque()
        self._last_picture_time = -KEEP_SECONDS
        self._catch_up_until = 0.0
        # These two are replaced, never changed, so any thread may read them.
        self._recent: dict[int, Picture] = {}
        self._held: dict[int, Picture] = {}
        self._holding = threading.Lock()

    def run_pending(self, targets: Targets, capture: Capture | None) -> None:
        for _ in range(len(self._jobs)):
            job, future = self._jobs.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job(targets, capture))
                except ValueError as error:
                    # A new error, as the traceback of this one would keep the camera's buffer.
                    future.set_exception((type(error) if isinstance(error, CommandError) else ValueError)(str(error)))

    def send(self, report: Report) -> None:
        now = time.monotonic()
        if report.capture is None:
            self._timings.clear()
        else:
            self._timings.append((now, now - report.captured))
        self._publish(report, now)

    def show_paused(self, report: Report) -> None:
        self._timings.clear()
        self._publish(report, time.monotonic())
        time.sleep(PICTURE_SECONDS)

    def close(self) -> None:
        while self._jobs:
            _fail(self._jobs.popleft()[1], "edgetrack is stopping")
        while self._picture_requests:
            _fail(self._picture_requests.popleft(), "edgetrack is stopping")

    @property
    def frame_size(self) -> tuple[int, int]:
        return self._latest.size if self._latest else (0, 0)

    def status(self) -> dict[str, object]:
        report, timings = self._latest, self._timings.copy()
        if report is None:
            report = Report("camera_down", 0, (0, 0), 0.0, 0.0, {})
        seconds = timings[-1][0] - timings[0][0] if timings else 0
        return {
            "version": wire.VERSION,
            "state": report.state,
            "frame": report.frame,
            "size": report.size,
            "time": round(report.time, 6),
            "rate": round((len(timings) - 1) / seconds, 1) if seconds else 0,
            "latency": round(statistics.median(latency for _, latency in timings), 6) if timings else 0,
            "paused": self.paused if self.pausable else None,
            "targets": wire.described_targets(report),
        }

    def picture(self) -> Picture:
        """Wait for the next frame."""
        future: Future[Picture] = Future()
        self._picture_requests.append(future)
        return _wait_for(future)

    def hold(self, number: int) -> None:
        """Keep a frame that was shown, however many others are viewed after it, and start keeping catch-up frames."""
        with self._holding:
            self._held = _cached(self._held, self._shown(number), HELD_PICTURES)
        self._catch_up_until = time.monotonic() + CATCH_UP_SECONDS

    def command(self, command: Command) -> int | None:
        drawn_on = None if command.frame is None else self._shown(command.frame)

        def apply(targets: Targets, capture: Capture | None) -> int | None:
            frames = self._catch_up_frames(drawn_on) if drawn_on else []
            via = tuple(picture.number for picture in frames[1:])
            return targets.apply(command._replace(via=via), capture, [picture.capture for picture in frames])

        return self._run_on_loop(apply)

    def target(self, number: int) -> Target:
        return self._run_on_loop(lambda targets, _: targets.target(number))

    def pause(self, paused: bool) -> None:
        if not self.pausable:
            raise CommandError("only a clip or the demo can pause, and not in a service")
        self._run_on_loop(lambda *_: setattr(self, "paused", paused))

    def _run_on_loop(self, job: Callable[[Targets, Capture | None], _Result]) -> _Result:
        future: Future[_Result] = Future()
        self._jobs.append((job, future))
        return _wait_for(future)

    def _shown(self, number: int) -> Picture:
        picture = self._held.get(number) or self._recent.get(number)
        if picture is None:
            raise CommandError(f"frame {number} was not shown, or is no longer kept: take a new picture")
        return picture

    def _catch_up_frames(self, first: Picture) -> list[Picture]:
        frames = [first]
        for picture in self._recent.values():
            if CATCH_UP_INTERVAL_SECONDS / 2 < picture.capture.time - frames[-1].capture.time <= MAX_FRAME_GAP_SECONDS:
                frames.append(picture)
        return frames

    def _publish(self, report: Report, now: float) -> None:
        self._latest = report._replace(capture=None)
        age = now - self._last_picture_time
        due = (self._picture_requests and age >= PICTURE_SECONDS) or (
            now < self._catch_up_until and age >= CATCH_UP_INTERVAL_SECONDS
        )
        if self._picture_requests and report.capture is None:
            while self._picture_requests:
                _fail(self._picture_requests.popleft(), "the camera is down")
        elif due and report.capture is not None:
            picture = Picture(report.frame, report.capture, self.status())
            self._recent, self._last_picture_time = _cached(self._recent, picture, RECENT_PICTURES), now
            while self._picture_requests:
                if (future := self._picture_requests.popleft()).set_running_or_notify_cancel():
                    future.set_result(picture)
        elif self._recent and age > KEEP_SECONDS:
            self._recent, self._held = {}, {}


def _cached(cache: dict[int, Picture], picture: Picture, most: int) -> dict[int, Picture]:
    """The cache with this picture as its newest. It keeps to CACHE_BYTES, but always has room for two."""
    capacity = min(max(CACHE_BYTES // picture.bytes, 2), most)
    others = [each for each in cache.values() if each.number != picture.number]
    return {each.number: each for each in [*others, picture][-capacity:]}


def _wait_for(future: "Future[_Result]") -> _Result:
    try:
        return future.result(TIMEOUT_SECONDS)
    except TimeoutError:
        if future.cancel():  # So a command that is reported as failed never runs later.
            raise UnavailableError(f"no frame came for {TIMEOUT_SECONDS:.0f} seconds") from None
        return future.result()


def _fail(future: "Future[Any]", reason: str) -> None:
    if future.set_running_or_notify_cancel():
        future.set_exception(UnavailableError(reason))
