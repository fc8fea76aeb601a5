"""Where the server's threads meet the frame loop. They may wait for the loop, but it never waits for them."""

import collections
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeAlias, TypeVar

from edgetrack.commands import Command, CommandError
from edgetrack.control.pictures import Picture
from edgetrack.outputs import wire
from edgetrack.outputs.base import Report
from edgetrack.pipeline.track_manager import LONGEST_HOP_SECONDS, Follower
from edgetrack.sources.base import Capture
from edgetrack.tracking.target import Target

PATIENCE_SECONDS = 8.0
PICTURE_SECONDS = 0.06
"""The least time between pictures: every second frame of a camera at 30 a second."""
HOP_SECONDS, TRAIL_SECONDS = 0.12, 4.0
"""While a box may be being drawn, a trail of frames is kept along which its object can be followed to the present."""
RECENT_PICTURES, HELD_PICTURES = 36, 4
SHELF_BYTES = 2**24
KEEP_SECONDS = 600.0
_TIMED_FRAMES = 30

_Answer = TypeVar("_Answer")
_Job: TypeAlias = Callable[[Follower, Capture | None], Any]


class UnavailableError(Exception):
    """There is no frame to be had just now."""


class Desk:
    """The loop's `Remote`, and an output. `attend`, `send` and `linger` are the loop's; the rest is the server's."""

    def __init__(self, pausable: bool, paused: bool = False) -> None:
        self.pausable, self.paused = pausable, paused
        self._jobs: collections.deque[tuple[_Job, Future[Any]]] = collections.deque()
        self._latest: Report | None = None
        self._timings: collections.deque[tuple[float, float]] = collections.deque(maxlen=_TIMED_FRAMES)
        self._wanted: collections.deque[Future[Picture]] = collections.deque()
        self._last_picture_time = -KEEP_SECONDS
        self._trail_until = 0.0
        # These two are replaced, never changed, so any thread may read them.
        self._recent: dict[int, Picture] = {}
        self._held: dict[int, Picture] = {}
        self._holding = threading.Lock()

    def attend(self, follower: Follower, capture: Capture | None) -> None:
        for _ in range(len(self._jobs)):
            job, answer = self._jobs.popleft()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(job(follower, capture))
                except ValueError as error:
                    # A new error, as the traceback of this one would keep the camera's buffer.
                    answer.set_exception((type(error) if isinstance(error, CommandError) else ValueError)(str(error)))

    def send(self, report: Report) -> None:
        now = time.monotonic()
        if report.capture is None:
            self._timings.clear()
        else:
            self._timings.append((now, now - report.captured))
        self._show(report, now)

    def linger(self, report: Report) -> None:
        self._timings.clear()
        self._show(report, time.monotonic())
        time.sleep(PICTURE_SECONDS)

    def close(self) -> None:
        while self._jobs:
            _fail(self._jobs.popleft()[1], "edgetrack is stopping")
        while self._wanted:
            _fail(self._wanted.popleft(), "edgetrack is stopping")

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
        answer: Future[Picture] = Future()
        self._wanted.append(answer)
        return _awaited(answer)

    def hold(self, number: int) -> None:
        """Keep a frame that was shown, however many others are viewed after it, and start a trail."""
        with self._holding:
            self._held = _shelved(self._held, self._shown(number), HELD_PICTURES)
        self._trail_until = time.monotonic() + TRAIL_SECONDS

    def command(self, command: Command) -> int | None:
        drawn_on = None if command.frame is None else self._shown(command.frame)

        def apply(follower: Follower, capture: Capture | None) -> int | None:
            trail = self._trail_from(drawn_on) if drawn_on else []
            via = tuple(picture.number for picture in trail[1:])
            return follower.apply(command._replace(via=via), capture, [picture.capture for picture in trail])

        return self._ask(apply)

    def target(self, number: int) -> Target:
        return self._ask(lambda follower, _: follower.target(number))

    def pause(self, paused: bool) -> None:
        if not self.pausable:
            raise CommandError("only a clip or the demo can pause, and not in a service")
        self._ask(lambda *_: setattr(self, "paused", paused))

    def _ask(self, job: Callable[[Follower, Capture | None], _Answer]) -> _Answer:
        answer: Future[_Answer] = Future()
        self._jobs.append((job, answer))
        return _awaited(answer)

    def _shown(self, number: int) -> Picture:
        picture = self._held.get(number) or self._recent.get(number)
        if picture is None:
            raise CommandError(f"frame {number} was not shown, or is no longer kept: take a new picture")
        return picture

    def _trail_from(self, first: Picture) -> list[Picture]:
        trail = [first]
        for picture in self._recent.values():
            if HOP_SECONDS / 2 < picture.capture.time - trail[-1].capture.time <= LONGEST_HOP_SECONDS:
                trail.append(picture)
        return trail

    def _show(self, report: Report, now: float) -> None:
        self._latest = report._replace(capture=None)
        age = now - self._last_picture_time
        due = (self._wanted and age >= PICTURE_SECONDS) or (now < self._trail_until and age >= HOP_SECONDS)
        if self._wanted and report.capture is None:
            while self._wanted:
                _fail(self._wanted.popleft(), "the camera is down")
        elif due and report.capture is not None:
            picture = Picture(report.frame, report.capture, self.status())
            self._recent, self._last_picture_time = _shelved(self._recent, picture, RECENT_PICTURES), now
            while self._wanted:
                if (answer := self._wanted.popleft()).set_running_or_notify_cancel():
                    answer.set_result(picture)
        elif self._recent and age > KEEP_SECONDS:
            self._recent, self._held = {}, {}


def _shelved(shelf: dict[int, Picture], picture: Picture, most: int) -> dict[int, Picture]:
    """The shelf with this picture as its newest. Large frames get fewer places, but never fewer than two."""
    places = min(max(SHELF_BYTES // picture.bytes, 2), most)
    others = [each for each in shelf.values() if each.number != picture.number]
    return {each.number: each for each in [*others, picture][-places:]}


def _awaited(answer: "Future[_Answer]") -> _Answer:
    try:
        return answer.result(PATIENCE_SECONDS)
    except TimeoutError:
        if answer.cancel():  # So a command that is reported as failed never runs later.
            raise UnavailableError(f"no frame came for {PATIENCE_SECONDS:.0f} seconds") from None
        return answer.result()


def _fail(answer: "Future[Any]", reason: str) -> None:
    if answer.set_running_or_notify_cancel():
        answer.set_exception(UnavailableError(reason))
