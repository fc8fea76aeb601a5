"""A copy of a frame that someone asked to see."""

import math
import threading
from typing import Any

import numpy as np
import simplejpeg

from edgetrack.media.capture import Capture
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420, copy_of, in_full_range, planes_of

VIEW_SIDE = 1280
_UNKNOWN_SIZE = 640, 480
_VIEW_QUALITY, _SNAPSHOT_QUALITY = 75, 90


class Picture:
    def __init__(self, number: int, capture: Capture, status: dict[str, Any]) -> None:
        """This runs on the loop's thread, and only copies."""
        copy = copy_of(capture.frame)
        planes = planes_of(copy)
        self.number, self.capture, self.status = number, Capture(copy, capture.time), status
        self.bytes = sum(plane.nbytes for plane in planes)
        self._planes = planes
        self._views: dict[bool, bytes] = {}
        self._lock = threading.Lock()

    def snapshot(self) -> bytes:
        return self._encoded(1, _SNAPSHOT_QUALITY, with_boxes=False)

    def view(self, with_boxes: bool = False) -> bytes:
        """At most VIEW_SIDE pixels a side, and encoded once for all viewers."""
        with self._lock:
            if with_boxes not in self._views:
                self._views[with_boxes] = self._encoded(_view_step(self._planes[0].shape), _VIEW_QUALITY, with_boxes)
            return self._views[with_boxes]

    def _encoded(self, step: int, quality: int, with_boxes: bool) -> bytes:
        # simplejpeg lets go of the GIL while it encodes, which Pillow does not when it writes to memory.
        views = (plane[::step, ::step] for plane in self._planes)
        planes = [view.copy() if with_boxes else np.ascontiguousarray(view) for view in views]
        if isinstance(self.capture.frame, LimitedRangeYUV420):
            planes = list(in_full_range(LimitedRangeYUV420(*planes)))
        if with_boxes:
            self._draw_boxes(YUV420(*planes) if len(planes) == 3 else planes[0], step)
        if len(planes) == 3:
            height, width = planes[0].shape
            if height % 2 or width % 2:  # The encoder reads brightness up to even sides.
                planes[0] = np.pad(planes[0], ((0, height % 2), (0, width % 2)), "edge")[:height, :width]
            return bytes(simplejpeg.encode_jpeg_yuv_planes(*planes, quality=quality))
        pixels = np.atleast_3d(planes[0])
        return bytes(simplejpeg.encode_jpeg(pixels, quality, "BGR" if pixels.shape[2] == 3 else "GRAY", "420"))

    def _draw_boxes(self, frame: Frame, step: int) -> None:
        from edgetrack.media.annotation import Annotation, draw

        for target in self.status["targets"]:
            x, y, w, h = (pixels / step for pixels in target["box"])
            draw(frame, [Annotation(target["id"], target["state"], target["confidence"], (x, y, w, h))])


def blank_view(size: tuple[int, int]) -> bytes:
    """Black, and of the size that frames of this size are shown at."""
    width, height = (math.ceil(side / _view_step(size)) for side in size) if all(size) else _UNKNOWN_SIZE
    return bytes(simplejpeg.encode_jpeg(np.zeros((height, width, 3), np.uint8), _VIEW_QUALITY, "BGR", "420"))


def _view_step(sides: tuple[int, ...]) -> int:
    return math.ceil(max(sides) / VIEW_SIDE)
