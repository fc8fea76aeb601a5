"""Online Gra-MIL, and the tables of `cython_src/gramil/component.pxd`."""

import functools

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking import _native
from edgetrack.tracking.methods import Engine, lookup
from edgetrack.tracking.methods.curves import curve_table

_BINS = 9
_ARCTANGENT_REACH = 8 * 256
_NOISE_FLOOR = 64
# A block has 16 pixels for each tile of a cell, and a total shifted by the tile count keeps up to twice that.
_RECIPROCALS = 2 * (16 * lookup.GRADIENT_LANE_LIMIT + _NOISE_FLOOR)


def new_engine(method: str, components: int, seed: int) -> Engine:
    engine: Engine = _native.load("gramil_engine").GraMil(
        components, seed, gradient_table(), arctangent_table(), reciprocal_table(), curve_table()
    )
    return engine


@functools.cache
def gradient_table() -> NDArray[np.uint8]:
    """Nine bins of gradient direction over the full circle, then their total.

    The paper leaves the gradients open. Ours are central differences, and the square root of the magnitude is shared
    between the two nearest bins.
    """
    magnitudes, turns = lookup.level_gradients()
    # One below the limit, since both bins of a gradient may round up.
    strengths = (lookup.GRADIENT_LANE_LIMIT - 1) * np.sqrt(magnitudes / magnitudes.max())
    bins = lookup.rounded(strengths[:, None] * lookup.circular_shares(turns, _BINS))
    unused = np.zeros((len(bins), lookup.LANES - _BINS - 1))
    return lookup.frozen(np.column_stack([bins, bins.sum(axis=1), unused]), np.uint8)


@functools.cache
def arctangent_table() -> NDArray[np.int16]:
    """A row of votes and a row of their slopes."""
    margins = np.arange(-_ARCTANGENT_REACH, _ARCTANGENT_REACH + 1) / 256
    curves = np.array([4096 * 2 / np.pi * np.arctan(margins), 32767 / (1 + margins**2)])
    return lookup.frozen(lookup.rounded(curves), np.int16)


@functools.cache
def reciprocal_table() -> NDArray[np.int32]:
    """An index is a total rounded down, so dividing by the next one keeps a feature's sum below 1."""
    return lookup.frozen(2**29 // np.arange(1, _RECIPROCALS + 1), np.int32)
