"""Boxes and points. The library, the command and the API all check them here."""

import math
from collections.abc import Iterable
from typing import TypeAlias

from edgetrack.tracking.frames import MAX_FRAME_SIDE, Box

Point: TypeAlias = tuple[float, float]

MAX_BOX_TO_FRAME = 4
_SMALLEST_PICTURE = 16


def picked_box(box: Iterable[float]) -> Box:
    """Return a box from a flag, a file or a request as four floats, or raise if it is no use in any frame."""
    numbers = _as_floats(box)
    if max(numbers[2:]) < 1:
        raise ValueError(
            f"a box must be in pixels, and at least 1 long; got {numbers}. "
            "Multiply shares of the frame by its width and height"
        )
    return numbers


def checked_box(box: Iterable[float], size: tuple[int, int]) -> Box:
    """Return the box as four floats, or raise if it cannot start a track in a frame of this size.

    A program may have a reason for a box of under a pixel, but not for one that reads as shares of the frame.
    """
    numbers = in_frame(box, size)
    return picked_box(numbers) if max(map(abs, numbers)) <= 1 and min(size) >= _SMALLEST_PICTURE else numbers


def in_frame(box: Iterable[float], size: tuple[int, int]) -> Box:
    """The same for a box that a tracker gave, which may be of any size."""
    width, height = size
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise ValueError(f"a frame must be 1 to {MAX_FRAME_SIDE} pixels on each side; got {width}x{height}")
    x, y, w, h = numbers = _as_floats(box)
    if x >= width or y >= height or x + w <= 0 or y + h <= 0:
        raise ValueError(f"a box must lie at least partly inside the {width}x{height} frame; got {numbers}")
    if max(w, h) > MAX_BOX_TO_FRAME * max(size):
        raise ValueError(
            f"a box may be at most {MAX_BOX_TO_FRAME} times as large as the {width}x{height} frame; got {numbers}"
        )
    return numbers


def checked_point(point: Iterable[float], size: tuple[int, int]) -> Point:
    """Return the point as two floats, or raise unless it lies in a frame of this size."""
    accepted = f"a point must be two numbers (x, y); got {point!r}"
    if isinstance(point, str | bytes):
        raise TypeError(accepted)
    try:
        x, y = map(float, point)
    except TypeError:
        raise TypeError(accepted) from None
    except (ValueError, OverflowError):
        raise ValueError(accepted) from None
    if not (0 <= x <= size[0] and 0 <= y <= size[1] and all(size)):
        raise ValueError(f"a point must lie inside the {size[0]}x{size[1]} frame; got {(x, y)}")
    if 0 < x < 1 and 0 < y < 1 and min(size) >= _SMALLEST_PICTURE:
        raise ValueError(
            f"a point must be in pixels; got {(x, y)}. Multiply shares of the frame by its width and height"
        )
    return x, y


def corners_warning(box: Box, size: tuple[int, int]) -> str | None:
    """For a box that runs well out of the frame, but would lie inside it if its size were its far corner."""
    x, y, w, h = box
    inside = (min(x + w, size[0]) - x) * (min(y + h, size[1]) - y)
    if 0 <= x < w <= size[0] and 0 <= y < h <= size[1] and inside < 0.9 * w * h:
        return (
            f"the box {x:g},{y:g},{w:g},{h:g} runs out of the {size[0]}x{size[1]} frame. A box is X,Y,WIDTH,HEIGHT: "
            f"if these are two corners, use {x:g},{y:g},{w - x:g},{h - y:g}"
        )
    return None


def centre_of(box: Box) -> Point:
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def holds(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[0] + box[2] and box[1] <= point[1] <= box[1] + box[3]


def shared_area(first: Box, second: Box) -> float:
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0) * max(height, 0)


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)


def _as_floats(box: Iterable[float]) -> Box:
    accepted = f"a box must be four numbers (x, y, width, height); got {box!r}"
    if isinstance(box, str | bytes):
        raise TypeError(accepted)
    try:
        x, y, w, h = map(float, box)
    except TypeError:
        raise TypeError(accepted) from None
    except (ValueError, OverflowError):
        raise ValueError(accepted) from None
    if not all(map(math.isfinite, (x, y, w, h))) or w <= 0 or h <= 0:
        raise ValueError(f"a box must be finite, with a width and height above zero; got {(x, y, w, h)}")
    return x, y, w, h
