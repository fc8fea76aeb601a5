"""Pass commands from the server's threads to the frame loop, and pictures back. The loop never waits for them."""

import collections
import math
import statistics
import time
from concurrent.futures import Future
from typing import Any, NamedTuple

from edgetrack.commands import MAX_FRAME_GAP_SECONDS, Command, CommandError
from edgetrack.control.command_queue import Answer, CommandQueue, Job, Targets, UnavailableError, fail
from edgetrack.control.kept_frames import KeptFrames
from edgetrack.control.pictures import Picture
from edgetrack.media.capture import Capture
from edgetrack.outputs import wire
from edgetrack.outputs.base import Report
from edgetrack.outputs.event_folder import EventFolder
from edgetrack.pointing import bearing
from edgetrack.targets.life_cycle import LifeCycle
from edgetrack.tracking.boxes import corners_warning
from edgetrack.tracking.frames import frame_size
from edgetrack.tracking.target import Target

TIMEOUT_SECONDS = 8.0
PICTURE_SECONDS = 0.06
"""The least time between pictures: every second frame of a camera at 30 a second."""
_TIMED_FRAMES, _STAMPED_FRAMES = 30, 256


class _Stamp(NamedTuple):
    frame: int
    shown_time: float
    capture_time: float


class Outcome(NamedTuple):
    id: int | None
    warning: str | None


class ControlBridge:
    """Both the loop's `Pauser` and one of its outputs.

    The loop's thread calls `send`, `show_paused` and `close`. The server's threads call the rest.
    """

    def __init__(
        self,
        commands: CommandQueue,
        life_cycle: LifeCycle,
        pausable: bool,
        paused: bool = False,
        events: EventFolder | None = None,
    ) -> None:
        self._life_cycle, self.pausable, self.paused, self.events = life_cycle, pausable, paused, events
        self._stamps: collections.deque[_Stamp] = collections.deque(maxlen=_STAMPED_FRAMES)
        self.ended = self.has_had_page = self.is_closed = False
        self._commands = commands
        self._latest: Report | None = None
        self._timings: collections.deque[tuple[float, float]] = collections.deque(maxlen=_TIMED_FRAMES)
        self._picture_requests: collections.deque[Future[Picture]] = collections.deque()
        self._last_picture_time = -math.inf
        self._kept = KeptFrames()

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
        self.is_closed = True
        self._commands.close()
        while self._picture_requests:
            fail(self._picture_requests.popleft(), "edgetrack is stopping")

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
            "focal": report.focal and round(report.focal, 1),
            "rate": round((len(timings) - 1) / seconds, 1) if seconds else 0,
            "latency": round(statistics.median(latency for _, latency in timings), 6) if timings else 0,
            "paused": self.paused if self.pausable else None,
            "ended": self.ended,
            "targets": [each | _beyond_the_wire(report, each["id"]) for each in wire.described_targets(report)],
        }

    def picture(self, viewer: str | None = None) -> Picture:
        """Wait for the next frame. A page gives a name of its own choosing as the `viewer`."""
        future: Future[Picture] = Future()
        self._picture_requests.append(future)
        picture = _wait_for(future)
        if viewer:
            self.has_had_page = True
            self._kept.add_on_screen(viewer, picture, time.monotonic())
        return picture

    def hold(self, number: int) -> None:
        self._kept.hold(number, time.monotonic())

    def command(self, command: Command) -> Outcome:
        drawn_on = None if command.frame is None else self._kept.shown(command.frame)

        def apply(targets: Targets, capture: Capture | None) -> Outcome:
            frames = self._kept.chain_from(drawn_on) if drawn_on else []
            via = tuple(picture.number for picture in frames[1:])
            number = targets.apply(command._replace(via=via), capture, [picture.capture for picture in frames])
            warning = corners_warning(command.box, frame_size(capture.frame)) if command.box and capture else None
            if frames and capture and capture.time - frames[-1].capture.time > MAX_FRAME_GAP_SECONDS:
                warning = (
                    f"that picture is {capture.time - frames[0].capture.time:.0f} seconds old, too old to follow on "
                    f"from, so target {number} is searched for by its looks: check that it finds the right thing"
                )
            return Outcome(number, warning)

        return self._run_on_loop(apply)

    def add_detections(self, detections: list[tuple[Any, ...]], frame: int | None, seconds: float | None) -> int:
        """For the frame of this number, or else of this time in the status. Return its number, without waiting."""
        stamps, latest = self._stamps.copy(), self._latest
        if not (stamps and latest) or latest.state == "camera_down":
            raise CommandError("the camera is down")
        newest = stamp = stamps[-1]
        if frame is not None:
            stamp = min(stamps, key=lambda each: abs(each.frame - frame))
        elif seconds is not None:
            stamp = min(stamps, key=lambda each: abs(each.shown_time - seconds))
        now = f"the newest is frame {newest.frame}, at time {newest.shown_time:.3f}"
        if (frame or 0) > newest.frame or (seconds or 0) > newest.shown_time + MAX_FRAME_GAP_SECONDS:
            raise ValueError(f"there has been no such frame yet: {now}")
        is_known = frame in (None, stamp.frame) and (
            seconds is None or stamp.shown_time - seconds <= MAX_FRAME_GAP_SECONDS
        )
        if not (is_known and self._life_cycle.queue(detections, stamp.capture_time)):
            raise CommandError(f"detections may be at most a second late: {now}")
        return stamp.frame

    def target(self, number: int) -> Target:
        return self._run_on_loop(lambda targets, _: targets.tracker(number).target())

    def pause(self, paused: bool) -> None:
        if not self.pausable:
            raise CommandError("only a clip or the demo can pause, and not in a service")
        self._run_on_loop(lambda *_: setattr(self, "paused", paused))

    def _run_on_loop(self, job: Job[Answer]) -> Answer:
        return _wait_for(self._commands.submit(job))

    def _publish(self, report: Report, now: float) -> None:
        if report.capture and not (self._stamps and self._stamps[-1].frame == report.frame):
            self._stamps.append(_Stamp(report.frame, report.time, report.capture.time))
        self._latest = report._replace(capture=None)
        if report.capture is None:
            while self._picture_requests:
                fail(self._picture_requests.popleft(), "the camera is down")
            return
        is_viewed = self._picture_requests and now - self._last_picture_time >= PICTURE_SECONDS
        is_catch_up = self._kept.wants_for_catch_up(report.capture.time, now)
        if not (is_viewed or is_catch_up):
            return
        picture = Picture(report.frame, report.capture, self.status())
        if is_catch_up:
            self._kept.add_catch_up(picture)
        if is_viewed:
            self._kept.add_viewed(picture, now)
            self._last_picture_time = now
            while self._picture_requests:
                if (future := self._picture_requests.popleft()).set_running_or_notify_cancel():
                    future.set_result(picture)


def _beyond_the_wire(report: Report, number: int) -> dict[str, Any]:
    """What a datagram has no room for."""
    angles = report.focal and bearing(report.targets[number].box, report.size, report.focal)
    return report.identity(number)._asdict() | {"bearing": angles and [round(angle, 3) for angle in angles]}


def _wait_for(future: "Future[Answer]") -> Answer:
    try:
        return future.result(TIMEOUT_SECONDS)
    except TimeoutError:
        if future.cancel():  # So a command that is reported as failed never runs later.
            raise UnavailableError(f"no frame came for {TIMEOUT_SECONDS:.0f} seconds") from None
        return future.result()
