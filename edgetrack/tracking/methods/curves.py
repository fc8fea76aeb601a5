"""The table behind the logistic, softplus, exponential and logarithm of `cython_src/common/likelihood.pxd`."""

import functools

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking.methods.lookup import frozen, rounded

_ONE = 2**16
_STEPS = 512
_RANGE = 16


@functools.cache
def curve_table() -> NDArray[np.int32]:
    """One row for each member of the `Curves` struct, in its order."""
    fractions = np.arange(_STEPS + 1) / _STEPS
    decay = np.exp(-_RANGE * fractions)
    table = rounded(_ONE * np.array([decay, decay / (1 + decay), np.log1p(decay), np.log1p(fractions)]))
    return frozen(table, np.int32)
