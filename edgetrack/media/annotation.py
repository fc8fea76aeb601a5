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
        if blocks and state == "tracking":
            _draw_blocks(frame, blocks, scale)
        for edge in _edges(box, scale, scale):
            _fill(frame, *edge, COLOURS[state])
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


def _edges(box: Box, outside: int, inside: int) -> list[tuple[int, int, int, int]]:
    """The four lines of an outline, each as its left, top, right and bottom."""
    x, y, w, h = box
    left, top, right, bottom = round(x) - outside, round(y) - outside, round(x + w) + outside, round(y + h) + outside
    line = outside + inside
    across = [(left, first, right, first + line) for first in (top, bottom - line)]
    return across + [(first, top + line, first + line, bottom - line) for first in (left, right - line)]


def _draw_blocks(frame: Frame, blocks: list[Box], thickness: int) -> None:
    """Through one mask, as blending each line by itself would take longer than encoding the frame."""
    edges = np.array([edge for block in blocks for edge in _edges(block, 0, thickness)]).clip(0, frame_size(frame) * 2)
    (left, top), (right, bottom) = edges[:, :2].min(axis=0) // 2 * 2, edges[:, 2:].max(axis=0)
    mask = np.zeros((max(bottom - top, 0), max(right - left, 0)), np.float32)
    for first_column, first_row, last_column, last_row in (edges - (left, top, left, top)).tolist():
        mask[first_row:last_row, first_column:last_column] = _BLOCK_OPACITY
    _fill(frame, left, top, right, bottom, _BLOCK_COLOUR, mask)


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
