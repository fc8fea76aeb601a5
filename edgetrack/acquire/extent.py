"""Find the box of the object at a point, with a small network on log-polar cells. tuning/extent fits it."""

import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edgetrack.acquire import log_polar
from edgetrack.acquire.log_polar import RING_STEP, RINGS
from edgetrack.tracking.boxes import checked_point
from edgetrack.tracking.frames import Box, Frame, frame_size

WEIGHTS = Path(__file__).with_name("extent.npy")
LAYERS = ((3, 3, 2, 16), (3, 3, 2, 16), (3, 3, 1, 24), (8, 1, 8, 32), (1, 5, 1, 32), (1, 5, 1, 32), (1, 1, 1, 4))
"""Each convolution's kernel in rays and rings, its stride in rays, and its outputs.

For each ring, the last gives the log odds that it is the box's half side, and that box's log aspect and offset.
"""
_SMALLEST_SIDE = 4


def box_around(frame: Frame, point: Iterable[float], weights: Path = WEIGHTS) -> Box:
    """Return the box, in whole pixels, of the object at (x, y). A point near the object's middle works best."""
    size = np.array(frame_size(frame))
    point = checked_point(point, frame_size(frame))
    radius = log_polar.innermost_radius(frame)
    outputs = _network(log_polar.channels_of(*log_polar.sample(frame, point, (radius, radius))), weights)
    # Take the ring with the best expected overlap, which the likeliest may not have.
    overlaps = np.exp(-2 * RING_STEP * abs(np.arange(RINGS) - np.arange(RINGS)[:, None]))
    chances = np.exp(outputs[:, 0] - outputs[:, 0].max())
    shares = overlaps[(overlaps @ chances).argmax()] * chances
    ring, aspect, *offset = shares / shares.sum() @ np.column_stack([np.arange(RINGS), outputs[:, 1:]])
    sides = np.maximum(2 * radius * np.exp(RING_STEP * ring + np.array([aspect, -aspect])), _SMALLEST_SIDE)
    centre = point + sides * np.clip(offset, -0.4, 0.4)
    low, high = np.rint(centre - sides / 2).clip(0, size - 1), np.rint(centre + sides / 2).clip(1, size)
    x, y, w, h = np.r_[low, np.maximum(high - low, 1)].tolist()
    return x, y, w, h


def _network(cells: np.ndarray, weights: Path) -> np.ndarray:
    """From (ray, ring, channel) to (ring, output)."""
    stored = _stored(weights)
    for number, (rays, rings, stride, _) in enumerate(LAYERS):
        cells = np.maximum(cells, 0) if number else cells
        cells = np.concatenate([cells[-1:], cells, cells[:1]]) if rays == 3 else cells
        cells = np.pad(cells, ((0, 0), (rings // 2, rings // 2), (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(cells, (rays, rings), (0, 1))[::stride]
        cells = np.tensordot(windows, stored[f"weights{number}"].astype(float), 3) + stored[f"biases{number}"]
    outputs: np.ndarray = cells[0]
    outputs[:, 0] += stored["prior"]
    return outputs


@functools.cache
def _stored(weights: Path) -> np.ndarray:
    record: np.ndarray = np.load(weights)
    return record
