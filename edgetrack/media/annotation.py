"""Draw targets on a frame of any kind, in its own planes. A Pi has numpy and Pillow, but may have no OpenCV."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Box, Frame, LimitedRangeYUV420, frame_size, is_bgr, planes_of

Colour: TypeAlias = tuple[int, int, int]
"""Blue, green and red."""

COLOURS: dict[str, Colour] = {"tracking": (90, 255, 90), "lost": (40, 90, 255)}
_BLOCK_COLOUR, _TEXT_COLOUR, _TRAIL_COLOUR = (255, 255, 255), (0, 0, 0), (255, 60, 255)
_BLOCK_OPACITY = 0.4  # Faint, or fifty of them would hide the target.
_PLAIN_SIDE = 400  # Lines and letters grow with frames larger than this.
_LABEL_HEIGHT, _LABEL_MARGIN = 14, 3


class Annotation(NamedTuple):
    id: int
    state: str
    confidence: float
    box: Box
    blocks: Sequence[Box] = ()
    """The components, in frame pixels."""
    trail: Sequence[Point | None] = ()
    """Its earlier centres, and None where it was lost."""
    zoom: Point = (1, 1)
    """The picture's pixels to one of the frame's, across and down."""


def draw(frame: Frame, annotations: Iterable[Annotation]) -> None:
    """In place: each box, with its id, state and confidence."""
    width, height = frame_size(frame)
    scale = max(round(min(width, height) / _PLAIN_SIDE), 1)
    for number, state, confidence, tracked, components, trail, (across, down) in annotations:
        box, *blocks = ((x * across, y * down, w * across, h * down) for x, y, w, h in (tracked, *components))
        if len(trail) > 1:
            _trace(frame, np.array([point or (np.nan, np.nan) for point in trail]) * (across, down), 2 * scale)
        for block in blocks if state == "tracking" else ():
            _outline(frame, block, 0, scale, _BLOCK_COLOUR, _BLOCK_OPACITY)
        _outline(frame, box, scale, scale, COLOURS[state])
        text = np.hstack([_glyph(character) for character in f"{number} {state} {confidence:.2f}"])
        text = np.pad(text, ((0, 0), (_LABEL_MARGIN, _LABEL_MARGIN))).repeat(scale, 0).repeat(scale, 1)
        rows, columns = text.shape
        left = max(min(round(box[0]) - scale, width - columns), 0)
        top = max(min(round(box[1] - rows if box[1] >= rows else box[1] + box[3]), height - rows), 0)
        _fill(frame, left, top, left + columns, top + rows, COLOURS[state])
        _fill(frame, left, top, left + columns, top + rows, _TEXT_COLOUR, text)


@functools.cache
def _glyph(character: str) -> np.ndarray:
    """Its opacity."""
    font = ImageFont.load_default()
    image = Image.new("L", (round(font.getlength(character)), _LABEL_HEIGHT))
    ImageDraw.Draw(image).text((0, 1), character, 255, font)
    return np.asarray(image, np.float32) / 255


def _trace(frame: Frame, points: np.ndarray, thickness: int) -> None:
    starts, steps = points[:-1], np.diff(points, axis=0)
    counts = np.ceil(np.nan_to_num(abs(steps).max(axis=1))).astype(int)
    segments = np.repeat(np.arange(len(steps)), counts)
    shares = (np.arange(len(segments)) - (counts.cumsum() - counts)[segments]) / counts[segments]
    corners = (starts[segments] + steps[segments] * shares[:, None] - thickness / 2).round().astype(int)
    x, y = corners[((corners >= 0) & (corners <= np.subtract(frame_size(frame), thickness))).all(axis=1)].T
    for index, (plane, level) in enumerate(zip(planes_of(frame), _levels(frame, _TRAIL_COLOUR), strict=False)):
        step = 2 if index else 1
        for down, across in itertools.product(range(0, thickness, step), repeat=2):
            plane[(y + down) // step, (x + across) // step] = level + 0.5


def _outline(frame: Frame, box: Box, outside: int, inside: int, colour: Colour, opacity: float = 1.0) -> None:
    x, y, w, h = box
    left, top, right, bottom = round(x) - outside, round(y) - outside, round(x + w) + outside, round(y + h) + outside
    line = outside + inside
    for first in top, bottom - line:
        _fill(frame, left, first, right, first + line, colour, opacity)
    for first in left, right - line:
        _fill(frame, first, top + line, first + line, bottom - line, colour, opacity)


def _fill(
    frame: Frame, left: int, top: int, right: int, bottom: int, colour: Colour, opacity: float | np.ndarray = 1.0
) -> None:
    """An array of opacities starts at the top left corner, which must then be inside the frame."""
    for index, (plane, level) in enumerate(zip(planes_of(frame), _levels(frame, colour), strict=False)):
        step = 2 if index else 1
        part = plane[max(top // step, 0) : max(-(-bottom // step), 0), max(left // step, 0) : max(-(-right // step), 0)]
        share = opacity
        if isinstance(opacity, np.ndarray):
            share = opacity[::step, ::step][: part.shape[0], : part.shape[1]]
            part = part[: share.shape[0], : share.shape[1]]
            share = share[..., None] if part.ndim == 3 else share
        part[...] = part + (level - part) * share + 0.5


def _levels(frame: Frame, colour: Colour) -> list[np.ndarray]:
    """For each plane. YUV is BT.601's."""
    if is_bgr(frame):
        return [np.array(colour, np.float32)]
    blue, green, red = colour
    luma = 0.114 * blue + 0.587 * green + 0.299 * red
    yuv = np.array([[luma], [128 + 0.564 * (blue - luma)], [128 + 0.713 * (red - luma)]], np.float32)
    return list(16 + yuv * [[219 / 255], [224 / 255], [224 / 255]] if isinstance(frame, LimitedRangeYUV420) else yuv)
