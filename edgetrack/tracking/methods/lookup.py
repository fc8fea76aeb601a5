"""Look-up tables for the core. They are read-only, and built once when first needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LANES = 16
_CACHE_LINE = 64
GRADIENT_LEVELS = 31
GRADIENT_LANE_LIMIT = 63
"""The four pixels of a tile are summed in a byte."""


def rounded(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Round so that CPUs agree: exact halves are common, and maths libraries differ in the last bit."""
    return np.floor(values + 0.500123).astype(np.int64)


def frozen(values: NDArray[Any], dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """A read-only copy that starts on a cache line, so that no vector of it lies across two."""
    size = values.size * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    table = memory[-memory.__array_interface__["data"][0] % _CACHE_LINE :][:size].view(dtype).reshape(values.shape)
    table[:] = values
    table.flags.writeable = False
    return table


def level_gradients() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The magnitude and the angle, in turns, that each row of a gradient table stands for.

    Row `31 * (y level + 15) + (x level + 15)` serves the levels that `cython_src/common/histogram.pxd` computes.
    """
    levels = np.arange(GRADIENT_LEVELS) - GRADIENT_LEVELS // 2
    differences = np.sign(levels) * np.maximum(2.0 * abs(levels), 12.0 * abs(levels) - 80)
    down, across = np.meshgrid(differences, differences, indexing="ij")
    return np.hypot(across, down).ravel(), np.arctan2(down, across).ravel() / (2 * np.pi)


def circular_shares(turns: NDArray[np.float64], bins: int) -> NDArray[np.float64]:
    """Share each angle between the two nearest of `bins` bins around the circle."""
    distance = abs((turns[:, None] * bins - np.arange(bins) + bins / 2) % bins - bins / 2)
    shares: NDArray[np.float64] = np.maximum(1 - distance, 0)
    return shares
