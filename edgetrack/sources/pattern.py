"""A scene of any size, for timing and tests: a patterned target that glides over a mottled background."""

import math
import random
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.tracking.frames import Box, Pixels

RATE = 30
_REACH = 0.4  # The amplitude of the motion, as a share of the space that the target leaves free.
_TOP_SPEED = 0.08  # Along each axis, in target sides a frame: every size of scene is equally hard to follow.


class Pattern:
    """Lends `frames` BGR frames. `box` is the true box in the frame last lent, or in the first before any."""

    rate: float = RATE

    def __init__(
        self, seed: int = 0, size: tuple[int, int] = (320, 240), frames: int = 300, target: tuple[int, int] = (40, 40)
    ) -> None:
        if not (0 < target[0] <= size[0] and 0 < target[1] <= size[1]):
            raise ValueError(f"the target must fit inside the frame; got {target} in {size}")
        generator = random.Random(seed)  # numpy.random alone would take more memory than the tracker.
        self._background = _texture(generator, size, grain=max(min(target) // 3, 2)) // 2 + 48
        self._target = _texture(generator, target, grain=max(min(target) // 6, 2))
        self._frame = self._background.copy()
        self._size, self._target_size = size, target
        self._speeds = (generator.uniform(0.8, 1.0), generator.uniform(0.5, 0.7) * generator.choice((-1, 1)))
        self._frames, self._played = frames, 0
        self._place(0)

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if self._played >= self._frames:
            return nullcontext()
        self._frame[self._covered] = self._background[self._covered]
        self._place(self._played)
        self._frame[self._covered] = self._target
        self._played += 1
        return nullcontext(Capture(self._frame, (self._played - 1) / RATE))

    def close(self) -> None:
        self._frames = 0

    def _place(self, number: int) -> None:
        w, h = self._target_size
        travel = number * _TOP_SPEED * min(w, h)
        x = _oscillate(self._size[0] - w, travel * self._speeds[0])
        y = _oscillate(self._size[1] - h, travel * self._speeds[1])
        self.box: Box = (float(x), float(y), float(w), float(h))
        self._covered = (slice(y, y + h), slice(x, x + w))


def _oscillate(room: int, travel: float) -> int:
    """A position from 0 to `room` pixels on a sine wave that starts in the middle, and whose top slope is 1."""
    reach = _REACH * room
    return round(room / 2 + reach * math.sin(travel / reach)) if room else 0


def _texture(generator: random.Random, size: tuple[int, int], grain: int) -> Pixels:
    """Random colours `grain` pixels apart, blended in integers so that every CPU draws the same picture."""
    width, height = size
    rows, columns = height // grain + 2, width // grain + 2
    knots = np.frombuffer(generator.randbytes(rows * columns * 3), np.uint8).reshape(rows, columns, 3).astype(np.int32)
    column, across = np.divmod(np.arange(width), grain)
    lines = knots[:, column] * (grain - across[:, None]) + knots[:, column + 1] * across[:, None]
    texture = np.empty((height, width, 3), np.uint8)
    for y in range(height):
        row, down = divmod(y, grain)
        texture[y] = (lines[row] * (grain - down) + lines[row + 1] * down) // grain**2
    return texture
