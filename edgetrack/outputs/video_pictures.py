"""Take the picture for a video from a report, with what is to be drawn on it."""

import collections
from collections.abc import Callable, Sequence
from typing import TypeAlias

from edgetrack.media.annotation import Annotation
from edgetrack.media.video_buffer import VideoBuffer
from edgetrack.outputs.base import Report
from edgetrack.outputs.encoder import Picture
from edgetrack.outputs.hardware_encoder import HeldPicture
from edgetrack.tracking.boxes import Point, centre_of
from edgetrack.tracking.frames import Box

Blocks: TypeAlias = Callable[[int], Sequence[Box]]

_MOST_TRAIL_POINTS = 2000  # A longer trail has them farther apart.


class VideoPictures:
    """`blocks` gives an id's components; without it nothing is drawn. A trail is so many seconds long.

    `video_buffer` gives the camera's second picture of the frame being reported, if it has one.
    """

    def __init__(
        self, blocks: Blocks | None, video_buffer: Callable[[], VideoBuffer | None] = lambda: None, trail: float = 0
    ) -> None:
        self._blocks, self._video_buffer, self._trail_seconds = blocks, video_buffer, trail
        self._trails: dict[int, collections.deque[tuple[float, Point | None]]] = {}

    def copied(self, report: Report) -> Picture:
        if buffer := self._video_buffer():
            with buffer.mapped(write=False) as frame:
                return Picture(frame, report.time, self._annotations(report, buffer.size))
        assert report.capture
        return Picture(report.capture.frame, report.time, self._annotations(report, report.size))

    def held(self, report: Report) -> HeldPicture | Picture:
        """For the hardware encoder. A USB camera has no second picture, so its frame is copied."""
        if buffer := self._video_buffer():
            return HeldPicture(buffer, report.time, self._annotations(report, buffer.size))
        return self.copied(report)

    def _annotations(self, report: Report, size: tuple[int, int]) -> list[Annotation]:
        if self._blocks is None:
            return []
        self._extend_trails(report)
        zoom = size[0] / report.size[0], size[1] / report.size[1]
        return [
            Annotation(number, each.state, each.confidence, each.box, self._blocks(number), self._trail(number), zoom)
            for number, each in report.targets.items()
        ]

    def _trail(self, number: int) -> list[Point | None]:
        return [point for _, point in self._trails.get(number, ())]

    def _extend_trails(self, report: Report) -> None:
        if not self._trail_seconds:
            return
        self._trails = {number: self._trails.get(number, collections.deque()) for number in report.targets}
        for number, trail in self._trails.items():
            result = report.targets[number]
            if not trail or report.time - trail[-1][0] >= self._trail_seconds / _MOST_TRAIL_POINTS:
                trail.append((report.time, centre_of(result.box) if result.state == "tracking" else None))
            while trail[0][0] < report.time - self._trail_seconds:
                trail.popleft()
