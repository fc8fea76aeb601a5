"""Draw boxes with numpy alone, in a frame of any kind, for a board that has no OpenCV."""

from collections.abc import Sequence

from edgetrack.tracking.frames import YUV420, Box, Frame, frame_size, is_bgr, planes_of

COLOURS = {"tracking": (90, 255, 90), "lost": (40, 90, 255)}
"""By state, in BGR."""
PLAIN_SIDE = 400
"""Lines grow with frames larger than this."""


def draw_outline(frame: Frame, box: Box, state: str) -> None:
    """In place. A YUV frame must have the full range."""
    blue, green, red = colour = COLOURS[state]
    luma = 0.114 * blue + 0.587 * green + 0.299 * red
    yuv = luma, 128 + 0.564 * (blue - luma), 128 + 0.713 * (red - luma)
    levels: Sequence[float | Sequence[float]] = [colour] if is_bgr(frame) else yuv
    half_line = max(round(min(frame_size(frame)) / PLAIN_SIDE), 1)
    x, y, w, h = box
    for index, (plane, level) in enumerate(zip(planes_of(frame), levels, strict=False)):
        scale = 2 if isinstance(frame, YUV420) and index else 1
        left, top, right, bottom = (
            [max(round((edge + side * half_line) / scale), 0) for side in (-1, 1)] for edge in (x, y, x + w, y + h)
        )
        for first, last in top, bottom:
            plane[first:last, left[0] : right[1]] = level
        for first, last in left, right:
            plane[top[0] : bottom[1], first:last] = level
