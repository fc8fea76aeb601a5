"""Tell a picture that shows something from a dark or blank one, in which no target could be learned."""

import numpy as np

from edgetrack.acquire.thumbnail import brightness
from edgetrack.tracking.frames import Box, Frame

_CELLS, _SAMPLES_PER_CELL = 12, 8  # Along each side.
_SAMPLES = _CELLS * _SAMPLES_PER_CELL
_SURROUNDINGS = 1.5  # A plain object's outline lies just outside its box.
_LEAST_CONTRAST, _DARK = 8, 40  # Grey levels.


def has_detail(frame: Frame, box: Box) -> bool:
    """In the box or just around it."""
    plane = brightness(frame)
    x, y, width, height = box
    rows, columns = _sampled(y, height, plane.shape[0]), _sampled(x, width, plane.shape[1])
    cells = plane[rows[:, None], columns].reshape(_CELLS, _SAMPLES_PER_CELL, _CELLS, _SAMPLES_PER_CELL)
    means = cells.mean(axis=(1, 3))
    largest_step = max(abs(np.diff(means, axis=axis)).max() for axis in range(2))
    grain = cells.std(axis=(1, 3)).mean()
    # In the dark the gain is high, so the grain is the sensor's noise. Otherwise it is a fine texture.
    if means.mean() < _DARK:
        return bool(largest_step >= max(_LEAST_CONTRAST, grain))
    return bool(max(largest_step, grain) >= _LEAST_CONTRAST)


def _sampled(start: float, length: float, frame_side: int) -> np.ndarray:
    """Pixels within the frame, and no two the same where it has enough, or their noise would not average out."""
    span = min(max(_SURROUNDINGS * length, _SAMPLES), frame_side)
    first = min(max(start + (length - span) / 2, 0), frame_side - span)
    return np.linspace(first, first + span, _SAMPLES, endpoint=False).astype(int)
