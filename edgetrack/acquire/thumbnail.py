"""A small grey picture of a frame, at a cost that does not depend on the frame's size."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from edgetrack.tracking.frames import YUV420, Frame, Pixels, frame_size

if TYPE_CHECKING:
    from numpy.typing import NDArray

Levels: TypeAlias = "NDArray[np.float32]"
Mask: TypeAlias = "NDArray[np.bool_]"


def brightness(frame: Frame) -> Pixels:
    """A view of one plane: luma, grey, or green as in the core."""
    width, height = frame_size(frame)
    if not width or not height:
        raise ValueError(f"a frame must have pixels; got {width}x{height}")
    plane = frame.y if isinstance(frame, YUV420) else frame
    return plane[:, :, int(plane.shape[2] > 1)] if plane.ndim == 3 else plane


def thumbnail(frame: Frame, cells: int) -> tuple[Levels, int]:
    """Return the brightness of square cells, at most `cells` along each side, and a cell's side in pixels."""
    plane = brightness(frame)
    height, width = plane.shape
    pitch = min(-(-max(width, height) // cells), width, height)
    levels = np.zeros((height // pitch, width // pitch), np.float32)
    plane = plane[: levels.shape[0] * pitch, : levels.shape[1] * pitch]
    offsets = pitch // 4, 3 * pitch // 4
    for top in offsets:
        for left in offsets:
            levels += plane[top::pitch, left::pitch]
    levels /= 4
    return levels, pitch
