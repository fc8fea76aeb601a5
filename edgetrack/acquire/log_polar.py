"""The surroundings of a point in log-polar cells, in which a larger object is only a shifted one."""

import functools
import math

import numpy as np

from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import YUV420, Frame, frame_size, is_bgr

RAYS, RINGS, CHANNELS = 32, 40, 7
INNERMOST, RING_STEP = 0.003, math.log(200) / RINGS
"""The first ring's radius as a share of the frame's mean side, and the logarithm of each next one's factor."""

_SAMPLES = 4, 2  # In each cell: around, and outward.
_COLOUR_BINS, _BINS_PER_SPREAD = (8, 7, 7), (1.8, 1.3, 1.3)  # Of Y, U and V.
_CENTRE_RINGS = 6
_YUV_OF_BGR = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]])


def innermost_radius(frame: Frame) -> float:
    return INNERMOST * math.sqrt(math.prod(frame_size(frame)))


def sample(frame: Frame, point: Point, radii: Point) -> tuple[np.ndarray, np.ndarray]:
    """(ray, ring, sample, YUV) with chroma about zero, and which are in the frame. `radii` are the first ring's."""
    width, height = frame_size(frame)
    x, y = (np.floor(point[axis] + radii[axis] * _offsets()[axis]).astype(int) for axis in range(2))
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    x, y = x.clip(0, width - 1), y.clip(0, height - 1)
    if isinstance(frame, YUV420):
        return np.stack([frame.y[y, x], frame.u[y // 2, x // 2] - 128.0, frame.v[y // 2, x // 2] - 128.0], -1), inside
    if is_bgr(frame):
        return frame[y, x, :3] @ _YUV_OF_BGR.T, inside
    return frame[y, x].reshape(*x.shape, 1) * np.array([1.0, 0, 0]), inside


def channels_of(colours: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(ray, ring, channel): colour against the centre's, texture, two likelihoods, and being in the frame.

    It uses up `colours`.
    """
    spreads = colours[::2, :, 0].std(axis=(0, 1))
    colours -= colours[::2, :, 0].mean(axis=(0, 1))
    colours /= spreads[0] + 10, *[spreads[1:].mean() + 3] * 2
    averaging = np.full(colours.shape[2], 1 / colours.shape[2])
    means = averaging @ colours
    texture = np.sqrt(abs(colours[..., 0] - means[..., :1]) @ averaging)
    likelihoods = [each @ averaging for each in _likelihoods(colours)]
    channels = np.dstack(
        [means - means[:, :_CENTRE_RINGS].mean(axis=(0, 1)), 2 * texture, *likelihoods, 0 * texture + 1]
    )
    weighted: np.ndarray = channels * (inside @ averaging)[..., None]
    return weighted


def _likelihoods(colours: np.ndarray) -> list[np.ndarray]:
    """From -1 to 1: whether a sample's colour is commoner in the rings within its own than in those beyond."""
    cells = np.arange(RINGS)[:, None]
    for plane, gain, size in zip(np.moveaxis(colours, -1, 0), _BINS_PER_SPREAD, _COLOUR_BINS, strict=True):
        cells = cells * size + (plane * gain + size / 2).clip(0, size - 1).astype(int)
    counts = np.bincount(cells.ravel(), minlength=RINGS * math.prod(_COLOUR_BINS)).reshape(RINGS, -1) / cells[:, 0].size
    outward = np.arange(RINGS) - np.arange(RINGS)[:, None]
    likelihoods = []
    for inner_from, outer_from in (-3, 3), (-8, 0):
        inner = _rows_summing_to_one(np.exp(RING_STEP * outward) * (outward <= inner_from)) @ counts
        outer = _rows_summing_to_one((outward >= outer_from) & (outward < outer_from + 4)) @ counts
        likelihoods.append(((inner - outer) / (inner + outer + 0.01)).take(cells))
    return likelihoods


def _rows_summing_to_one(weights: np.ndarray) -> np.ndarray:
    shares: np.ndarray = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    return shares


@functools.cache
def _offsets() -> tuple[np.ndarray, np.ndarray]:
    """The x and y of each (ray, ring, sample), in innermost radii."""
    around, outward = (((np.arange(count) + 0.5) / count) for count in _SAMPLES)
    angles = 2 * np.pi / RAYS * (np.arange(RAYS)[:, None, None] + np.repeat(around, len(outward)))
    radii = np.exp(RING_STEP * (np.arange(RINGS)[:, None] + np.tile(outward, len(around)) - 0.5))
    return radii * np.cos(angles), radii * np.sin(angles)
