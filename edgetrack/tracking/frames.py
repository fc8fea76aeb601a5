"""The frames that a tracker accepts, and the checks that guard the core."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Pixels: TypeAlias = "NDArray[np.uint8]"
Box: TypeAlias = tuple[float, float, float, float]

MAX_FRAME_SIDE = 16384
_ACCEPTED = "a uint8 array, grey (height, width) or BGR (height, width, 3 or 4), or an edgetrack.YUV420"


class YUV420(NamedTuple):
    """Three 2-D uint8 planes. `u` and `v` have half the width and height of `y`, rounded up."""

    y: Pixels
    u: Pixels
    v: Pixels

    @classmethod
    def from_buffer(cls, buffer: Pixels, width: int) -> "YUV420":
        """View a planar (height * 3 / 2, stride) buffer, as picamera2 lends it, without copying."""
        if buffer.ndim != 2 or buffer.shape[0] % 3 or buffer.shape[1] % 2 or not 0 < width <= buffer.shape[1]:
            raise ValueError(
                f"a YUV420 buffer has shape (height * 3 / 2, stride), with an even stride of at least "
                f"the width; got shape {buffer.shape} for width {width}"
            )
        height = buffer.shape[0] // 3 * 2
        chroma = buffer[height:].reshape(2, height // 2, -1)[:, :, : (width + 1) // 2]
        return cls(buffer[:height, :width], chroma[0], chroma[1])


class LimitedRangeYUV420(YUV420):
    """As in most video, black is 16 and white is 235. A plain YUV420 has the full range, as in JPEG."""

    __slots__ = ()


Frame: TypeAlias = "Pixels | YUV420"


def frame_size(frame: Frame) -> tuple[int, int]:
    """Return (width, height), or raise if the frame is not one that a tracker accepts."""
    if isinstance(frame, YUV420):
        luma, u, v = map(_shape, frame)
        if len(luma) != 2 or not u == v == ((luma[0] + 1) // 2, (luma[1] + 1) // 2):
            raise ValueError(f"YUV420 planes must be 2-D, with u and v half the size of y; got {luma}, {u} and {v}")
        return luma[1], luma[0]
    shape = _shape(frame)
    if len(shape) != 2 and shape[2:] not in ((3,), (1,), (4,)):
        raise ValueError(f"a frame must be {_ACCEPTED}; got shape {shape}")
    return shape[1], shape[0]


def planes_of(frame: Frame) -> tuple[Pixels, ...]:
    return frame if isinstance(frame, YUV420) else (frame,)


def copy_of(frame: Frame) -> Frame:
    return type(frame)(*(plane.copy() for plane in frame)) if isinstance(frame, YUV420) else frame.copy()


def cropped(frame: Frame, box: Box, step: int = 1) -> tuple[Frame, tuple[int, int]]:
    """A view of every `step`th pixel of the part in the box, which is never empty, and its top left corner."""
    width, height = frame_size(frame)
    left, top = (min(max(int(start), 0), side - 1) // 2 * 2 for start, side in zip(box, (width, height), strict=False))
    right, bottom = max(round(box[0] + box[2]), left + 1), max(round(box[1] + box[3]), top + 1)
    if not isinstance(frame, YUV420):
        return frame[top:bottom:step, left:right:step], (left, top)
    halved = np.s_[top // 2 : (bottom + 1) // 2 : step, left // 2 : (right + 1) // 2 : step]
    return type(frame)(frame.y[top:bottom:step, left:right:step], frame.u[halved], frame.v[halved]), (left, top)


def in_full_range(frame: YUV420) -> YUV420:
    if not isinstance(frame, LimitedRangeYUV420):
        return frame
    tables = (np.interp(np.arange(256), (16, white), (0, 255)).round().astype(np.uint8) for white in (235, 240, 240))
    return YUV420(*(table.take(plane) for table, plane in zip(tables, frame, strict=True)))


def is_bgr(frame: Frame) -> bool:
    """A fourth channel is ignored."""
    return not isinstance(frame, YUV420) and frame.ndim == 3 and frame.shape[2] > 1


def _shape(pixels: object) -> tuple[int, ...]:
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"a frame must be {_ACCEPTED}; got {type(pixels).__name__}")
    if pixels.dtype.type is not np.uint8:
        raise TypeError(f"a frame must be {_ACCEPTED}; got dtype {pixels.dtype}")
    shape: tuple[int, ...] = pixels.shape
    return shape
