"""An output that turns reports into events, and picks the best picture of each visit."""

import dataclasses
import datetime
import math
import time
from typing import Any

from edgetrack.commands import Identity
from edgetrack.outputs.base import Report
from edgetrack.outputs.event_folder import EventFolder, picture_name
from edgetrack.tracking.boxes import shared_area
from edgetrack.tracking.frames import Box, Frame, copy_of, cropped
from edgetrack.tracking.tracker import Result

SHORTEST_LOSS_SECONDS = 0.3
"""A briefer loss is no event."""
_PICTURE_SECONDS, _BETTER = 0.5, 1.1  # A picture is replaced no sooner, and only by one of this times its merit.
_MARGIN, _LEAST_MARGIN = 0.5, 48  # Around the box: in its longer side, and in pixels.
_PICTURE_SIDE = 1280
_REASONS = {"expiry": "expired", "merge": "merged", "room": "displaced"}


@dataclasses.dataclass
class _Visit:
    number: int
    identity: Identity
    picture: str
    started: float
    box: Box
    """The last one that was tracked."""
    is_lost: bool = False
    """As far as the events have said."""
    lost_at: Report | None = None
    merit: float = 0.0
    pictured: float = -math.inf


class EventOutput:
    def __init__(self, folder: EventFolder) -> None:
        self._folder = folder
        self._visits: dict[int, _Visit] = {}
        self._latest: Report | None = None

    def send(self, report: Report) -> None:
        self._latest = report._replace(capture=None)
        for command in report.commands:
            if command.kind != "correct":
                reason = _REASONS.get(command.origin, "dropped") if command.kind == "drop" else "replaced"
                self._end([number for number in self._visits if command.id in (number, None)], reason)
        for number, result in report.targets.items():
            if number not in self._visits:
                name = picture_name(_unix_time(report), number)
                self._visits[number] = _Visit(number, report.identity(number), name, report.time, result.box)
                self._write("start", self._visits[number], report)
            self._follow(self._visits[number], result, report)
        if report.capture is None:
            for visit in self._visits.values():
                self._lose(visit, report)

    def close(self) -> None:
        self._end(list(self._visits), "stopped")
        self._folder.close()

    def _follow(self, visit: _Visit, result: Result, report: Report) -> None:
        visit.identity = report.identity(visit.number)
        if result.state == "lost":
            self._lose(visit, report)
            return
        visit.box, visit.lost_at = result.box, None
        if visit.is_lost:
            visit.is_lost = False
            self._write("found", visit, report)
        if report.capture and report.time - visit.pictured >= _PICTURE_SECONDS:
            merit = _merit(result, report.size)
            if merit > _BETTER * visit.merit:
                is_kept = self._folder.add_picture(visit.picture, _surroundings(report.capture.frame, result.box))
                visit.merit, visit.pictured = merit if is_kept else visit.merit, report.time

    def _lose(self, visit: _Visit, report: Report) -> None:
        visit.lost_at = visit.lost_at or report._replace(capture=None)
        if not visit.is_lost and report.time - visit.lost_at.time >= SHORTEST_LOSS_SECONDS:
            visit.is_lost = True
            self._write("lost", visit, visit.lost_at)

    def _end(self, numbers: list[int], reason: str) -> None:
        for number in numbers:
            visit, report = self._visits.pop(number), self._latest
            assert report
            self._write(
                "end", visit, report, reason=reason, seconds=round((visit.lost_at or report).time - visit.started, 3)
            )

    def _write(self, event: str, visit: _Visit, report: Report, **more: Any) -> None:
        unix_time = _unix_time(report)
        date = datetime.datetime.fromtimestamp(unix_time).astimezone().isoformat(timespec="milliseconds")
        line = {"event": event, "date": date, "unix_time": round(unix_time, 3), "time": round(report.time, 6)}
        line |= {"frame": report.frame, "id": visit.number, **visit.identity._asdict()}
        self._folder.add_line(line | {"box": [round(each, 2) for each in visit.box], "picture": visit.picture} | more)


def _unix_time(report: Report) -> float:
    return time.time() - (time.monotonic() - report.captured)


def _merit(result: Result, size: tuple[int, int]) -> float:
    """The best picture is sure, large, wholly in the frame, and slow enough to be sharp."""
    x, y, w, h = result.box
    side = math.sqrt(w * h)
    inside = shared_area((x - side / 10, y - side / 10, w + side / 5, h + side / 5), (0, 0, *size))
    share = inside / ((w + side / 5) * (h + side / 5))
    return result.confidence * side * share**3 / (1 + math.hypot(*result.velocity) / side / 4)


def _surroundings(frame: Frame, box: Box) -> Frame:
    x, y, w, h = box
    margin = max(_MARGIN * max(w, h), _LEAST_MARGIN)
    step = math.ceil((max(w, h) + 2 * margin) / _PICTURE_SIDE)
    return copy_of(cropped(frame, (x - margin, y - margin, w + 2 * margin, h + 2 * margin), step)[0])
