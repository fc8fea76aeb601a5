"""Take what is in the middle of the frame, once there is something to see and the exposure has settled."""

import math

from edgetrack.acquire.detail import has_detail
from edgetrack.acquire.thumbnail import thumbnail
from edgetrack.tracking.frames import Box, Frame, frame_size

STEADY_SECONDS = 0.5
LONGEST_SETTLING_SECONDS = 3.0
_STEADY_LEVELS = 3.0
_CENTRE_SHARE = 0.25
_CELLS = 32


class Centre:
    """Waits until the middle shows detail, and then up to LONGEST_SETTLING_SECONDS for the brightness to be steady."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._first_time = self._level_since = self._level = math.inf

    def offer(self, frame: Frame, time: float) -> Box | None:
        box = centre_box(frame_size(frame))
        if not has_detail(frame, box):
            self.reset()
            return None
        level = float(thumbnail(frame, _CELLS)[0].mean())
        self._first_time = min(self._first_time, time)
        if abs(level - self._level) > _STEADY_LEVELS or time < self._level_since:
            self._level, self._level_since = level, time
        if time - self._level_since >= STEADY_SECONDS or time - self._first_time >= LONGEST_SETTLING_SECONDS:
            return box
        return None


def centre_box(size: tuple[int, int]) -> Box:
    """A square in the middle, a quarter of the frame's shorter side."""
    side = min(size) * _CENTRE_SHARE
    return (size[0] - side) / 2, (size[1] - side) / 2, side, side
