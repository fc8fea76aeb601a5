"""The demo: a ladybird turns, passes under a leaf, meets another, and leaves and returns as a cloud goes by."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.sources import demo_art
from edgetrack.sources.demo_art import LADYBIRD_DETAIL, LADYBIRD_SIDE
from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Box, Pixels

RATE, SIZE, FRAMES = 30, (320, 240), 300
"""The story then starts again."""
_SIDE = 40
# Where each ladybird is at every whole second.
_WALK = [
    (160, 120),
    (92, 96),
    (128, 44),
    (222, 52),
    (282, 96),
    (222, 130),
    (136, 168),
    (116, 262),
    (196, 290),
    (222, 184),
]
_OTHER_WALK = [
    (-90, 300),
    (-90, 240),
    (-90, 190),
    (-70, 150),
    (20, 160),
    (142, 186),
    (258, 178),
    (370, 170),
    (390, 400),
    (-70, 400),
]
_LEAF_CORNER, _LEAF_SIZE = (160, 0), (110, 124)
_CLOUD, _DIMMED = range(180, 270), 180  # Frames, and the light in 256ths.
_OFFSETS = np.arange(LADYBIRD_SIDE, dtype=np.float32) + 0.5


class Demo:
    """Lends `frames` BGR frames. `box` is the true box in the frame last lent, or in the first before any."""

    rate: float = RATE

    def __init__(self, frames: int = FRAMES) -> None:
        self._garden, self._leaf = demo_art.garden(SIZE), demo_art.leaf(_LEAF_SIZE, (52, 42), 1.45)
        _lay(self._garden, self._leaf, _LEAF_CORNER)
        self._ladybird = demo_art.ladybird((36, 40, 222), [(6, 7), (-3, 10.5), (-11, 6)])
        self._other = demo_art.ladybird((36, 70, 226), [(2, 7), (-9, 8)])
        self._frame = self._garden.copy()
        self._frames, self._played = frames, 0
        self.box: Box = _box_at(_WALK[0])

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if self._played >= self._frames:
            return nullcontext()
        number, frame = self._played % FRAMES, self._frame
        frame[...] = self._garden
        self._walk(self._other, _OTHER_WALK, number / RATE)
        self.box = _box_at(self._walk(self._ladybird, _WALK, number / RATE))
        if number in _CLOUD:
            for rows in np.split(frame, 8):  # In parts, to spare memory.
                rows[...] = rows * np.uint16(_DIMMED) >> 8
        self._played += 1
        return nullcontext(Capture(frame, (self._played - 1) / RATE))

    def close(self) -> None:
        self._frames = 0

    def _walk(self, ladybird: Pixels, places: Sequence[Point], seconds: float) -> Point:
        """Draw it, facing the way that it goes and under the leaf, and return its centre."""
        (x, y), ahead = _on_the_way(places, seconds), _on_the_way(places, seconds + 0.2)
        behind = _on_the_way(places, seconds - 0.2)
        turn = math.atan2(ahead[1] - behind[1], ahead[0] - behind[0])
        left, top = round(x - LADYBIRD_SIDE / 2), round(y - LADYBIRD_SIDE / 2)
        across, down = (_OFFSETS + (left - x)) * LADYBIRD_DETAIL, (_OFFSETS[:, None] + (top - y)) * LADYBIRD_DETAIL
        cos, sin, side = math.cos(turn), math.sin(turn), len(ladybird)
        columns, rows = (
            (each + side / 2).clip(0, side - 1).astype(int)
            for each in (across * cos + down * sin, down * cos - across * sin)
        )
        turned = ladybird.reshape(-1, 4).take(rows * side + columns, 0)
        hidden, cover = _meeting(turned, self._leaf, (_LEAF_CORNER[0] - left, _LEAF_CORNER[1] - top))
        hidden[..., 3] = np.minimum(hidden[..., 3], 255 - cover[..., 3])
        _lay(self._frame, turned, (left, top))
        return x, y


def _box_at(centre: Point) -> Box:
    return centre[0] - _SIDE / 2, centre[1] - _SIDE / 2, float(_SIDE), float(_SIDE)


def _on_the_way(places: Sequence[Point], seconds: float) -> Point:
    """A closed Catmull-Rom spline."""
    whole, t = divmod(seconds, 1)
    near = (places[(int(whole) + step) % len(places)] for step in range(-1, 3))
    x, y = (
        b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
        for a, b, c, d in zip(*near, strict=True)
    )
    return x, y


def _meeting(picture: Pixels, other: Pixels, corner: tuple[int, int]) -> tuple[Pixels, Pixels]:
    """The parts of the two that lie on each other, when the second's top left corner is there in the first."""
    part = other[max(-corner[1], 0) :, max(-corner[0], 0) :]
    under = picture[max(corner[1], 0) :, max(corner[0], 0) :][: part.shape[0], : part.shape[1]]
    return under, part[: under.shape[0], : under.shape[1]]


def _lay(picture: Pixels, sprite: Pixels, corner: tuple[int, int]) -> None:
    under, over = _meeting(picture, sprite, corner)
    opacity = over[..., 3:].astype(np.uint16)
    under[...] = (over[..., :3] * opacity + under * (255 - opacity)) // 255
