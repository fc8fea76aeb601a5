"""Encode frames with PyAV, into a file or to an address."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np

from edgetrack.media.annotation import Annotation, draw
from edgetrack.media.pyav import samples_of
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420, frame_size, is_bgr, planes_of

FAULTS = (OSError, av.FFmpegError)
KEY_FRAME_SECONDS = 1.0
"""A receiver that joins late waits for one, and a power cut loses what came after the last."""
_CLOCK = Fraction(1, 90_000)
_BITS_PER_PIXEL = 0.25  # A live picture's limit: 2.3 Mbit/s at 640x480 and 30 frames a second.
_MOST_SLOW_PIXELS = 1920 * 1088  # Above this, a file of twice the size is worth a quarter of the wait.


class Picture:
    """A copy of a frame in the encoder's memory. An odd side gains a pixel, because H.264 needs even ones."""

    def __init__(self, frame: Frame, time: float, annotations: Iterable[Annotation]) -> None:
        self.size, self.time, self._annotations = frame_size(frame), time, list(annotations)
        width, height = (side + side % 2 for side in self.size)
        kind = "bgr24" if is_bgr(frame) else "gray"
        if isinstance(frame, YUV420):
            kind = "yuv420p" if isinstance(frame, LimitedRangeYUV420) else "yuvj420p"
        self._frame = av.VideoFrame(width, height, kind)
        planes = []
        for plane, pixels in zip(self._frame.planes, planes_of(frame), strict=True):
            channels = 3 if is_bgr(frame) else 1
            copy = samples_of(plane, channels=channels)
            rows, columns = pixels.shape[:2]
            copy[:rows, :columns] = np.atleast_3d(pixels)
            copy[:rows, columns:], copy[rows:] = copy[:rows, columns - 1 : columns], copy[rows - 1]
            planes.append(copy if channels == 3 else copy[..., 0])
        self._pixels: Frame = type(frame)(*planes) if isinstance(frame, YUV420) else planes[0]

    def drawn(self) -> av.VideoFrame:
        draw(self._pixels, self._annotations)
        return self._frame

    def close(self) -> None:
        """It holds nothing that is not its own."""


class Format(NamedTuple):
    container: str
    options: dict[str, str]
    codec: str = "libx264"
    has_steady_rate: bool = False
    """Its frames cannot have times of their own."""


class Encoder:
    """A `live` one is quick, holds no frame back and limits its bit rate. Its calls raise one of FAULTS."""

    def __init__(self, destination: str, form: Format, first: Picture, rate: float, live: bool) -> None:
        self.size = first.size
        self._origin, self._last_stamp, self._last_key_frame = first.time, -1, first.time
        self._container = av.open(destination, "w", form.container, container_options=form.options)
        steady_rate = Fraction(min(max(rate, 0.01), 1000)).limit_denominator(1001)
        self._clock = 1 / steady_rate if form.has_steady_rate else _CLOCK
        self._has_steady_rate = form.has_steady_rate
        width, height = (side + side % 2 for side in first.size)
        options = _codec_options(form.codec, width * height, rate, live)
        self._stream: Any = self._container.add_stream(form.codec, steady_rate, options=options)
        context: Any = self._stream.codec_context
        context.width, context.height, context.time_base = width, height, self._clock
        context.pix_fmt = "yuvj420p" if form.codec == "mjpeg" else "yuv420p"
        context.thread_count, context.thread_type = int(live), "FRAME"  # Zero is one for each core.

    def encode(self, picture: Picture) -> None:
        frame = picture.drawn()
        stamp = 0 if self._has_steady_rate else round((picture.time - self._origin) / self._clock)
        frame.pts = self._last_stamp = max(stamp, self._last_stamp + 1)
        frame.time_base = self._clock
        if picture.time - self._last_key_frame >= KEY_FRAME_SECONDS:  # By the clock, as frames may be dropped.
            frame.pict_type, self._last_key_frame = av.video.frame.PictureType.I, picture.time
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


def live_bit_rate(pixel_rate: float) -> int:
    return max(round(_BITS_PER_PIXEL * pixel_rate), 10**5)


def _codec_options(codec: str, pixels: int, rate: float, live: bool) -> dict[str, str]:
    if codec == "mjpeg":
        return {"qmin": "3", "qmax": "3"}
    # Untagged, a large picture would be shown with BT.709's colours.
    options = {"crf": "20", "colorspace": "smpte170m", "forced-idr": "1"}
    options["preset"] = "ultrafast" if live or pixels > _MOST_SLOW_PIXELS else "veryfast"
    if live:
        limit = str(live_bit_rate(pixels * rate))
        options |= {"tune": "zerolatency", "crf": "23", "maxrate": limit, "bufsize": limit}
    return options
