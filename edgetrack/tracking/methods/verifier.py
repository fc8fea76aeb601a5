"""The weights of the default method's verifier network. `python -m tuning.verifier` fits them."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking.methods import lookup

WEIGHTS = Path(__file__).with_name("verifier.npy")
_LAYERS = 10


@functools.cache
def weight_table(path: Path = WEIGHTS) -> NDArray[np.int16]:
    """The layers one after another, as `reserve_verifier` in cython_src/fields/verifier.pxd reads them."""
    stored = np.load(path)
    parts = []
    for layer in range(_LAYERS):
        header, biases, steps, weights = (stored[f"{part}{layer}"] for part in ("header", "biases", "steps", "weights"))
        parts += [header, np.zeros(lookup.LANES - len(header), np.int16), biases, (weights * steps).ravel()]
    return lookup.frozen(np.concatenate(parts), np.int16)
