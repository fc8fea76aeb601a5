"""A copy of a frame that someone asked to see."""

import math
import threading

import numpy as np
import simplejpeg

from edgetrack.media.capture import Capture
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420, planes_of

VIEW_SIDE = 1280
_VIEW_QUALITY, _SNAPSHOT_QUALITY = 75, 90
_TO_FULL_RANGE = [
    np.interp(np.arange(256), (16, white), (0, 255)).round().astype(np.uint8) for white in (235, 240, 240)
]


class Picture:
    def __init__(self, number: int, capture: Capture, status: dict[str, object]) -> None:
        """This runs on the loop's thread, and only copies."""
        frame = capture.frame
        planes = [plane.copy() for plane in planes_of(frame)]
        copy: Frame = type(frame)(*planes) if isinstance(frame, YUV420) else planes[0]
        self.number, self.capture, self.status = number, Capture(copy, capture.time), status
        self.bytes = sum(plane.nbytes for plane in planes)
        self._planes = planes
        self._view: bytes | None = None
        self._lock = threading.Lock()

    def snapshot(self) -> bytes:
        return self._encoded(1, _SNAPSHOT_QUALITY)

    def view(self) -> bytes:
        """At most VIEW_SIDE pixels a side, and encoded once for all viewers."""
        with self._lock:
            step = math.ceil(max(self._planes[0].shape) / VIEW_SIDE)
            self._view = self._view or self._encoded(step, _VIEW_QUALITY)
            return self._view

    def _encoded(self, step: int, quality: int) -> bytes:
        # simplejpeg lets go of the GIL while it encodes, which Pillow does not when it writes to memory.
        planes = [np.ascontiguousarray(plane[::step, ::step]) for plane in self._planes]
        if isinstance(self.capture.frame, LimitedRangeYUV420):
            planes = [levels.take(plane) for levels, plane in zip(_TO_FULL_RANGE, planes, strict=True)]
        if len(planes) == 3:
            height, width = planes[0].shape
            if height % 2 or width % 2:  # The encoder reads brightness up to even sides.
                planes[0] = np.pad(planes[0], ((0, height % 2), (0, width % 2)), "edge")[:height, :width]
            return bytes(simplejpeg.encode_jpeg_yuv_planes(*planes, quality=quality))
        pixels = np.atleast_3d(planes[0])
        return bytes(simplejpeg.encode_jpeg(pixels, quality, "BGR" if pixels.shape[2] == 3 else "GRAY", "420"))
