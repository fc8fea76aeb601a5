"""Take the picture for a video from a report, with the boxes to draw on it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from edgetrack.media.annotation import Annotation
from edgetrack.media.video_buffer import VideoBuffer
from edgetrack.outputs.base import Report
from edgetrack.outputs.encoder import Picture
from edgetrack.outputs.hardware_encoder import HeldPicture
from edgetrack.tracking.frames import Box

Blocks: TypeAlias = Callable[[int], Sequence[Box]]


class VideoPictures(NamedTuple):
    blocks: Blocks | None
    """Gives an id's components. Without it no box is drawn."""
    video_buffer: Callable[[], VideoBuffer | None] = lambda: None
    """Gives the camera's second picture of the frame being reported, if it has one."""

    def copied(self, report: Report) -> Picture:
        if buffer := self.video_buffer():
            with buffer.mapped(write=False) as frame:
                return Picture(frame, report.time, self._annotations(report, buffer.size))
        assert report.capture
        return Picture(report.capture.frame, report.time, self._annotations(report, report.size))

    def held(self, report: Report) -> HeldPicture | Picture:
        """For the hardware encoder. A USB camera has no second picture, so its frame is copied."""
        if buffer := self.video_buffer():
            return HeldPicture(buffer, report.time, self._annotations(report, buffer.size))
        return self.copied(report)

    def _annotations(self, report: Report, size: tuple[int, int]) -> list[Annotation]:
        across, down = size[0] / report.size[0], size[1] / report.size[1]
        return [
            Annotation(number, result.state, result.confidence, result.box, self.blocks(number)).enlarged(across, down)
            for number, result in report.targets.items()
            if self.blocks
        ]
