"""The default method, and the tables that give its histogram's lanes their meaning.

Lanes 0 to 3 hold the direction of a gradient whatever its sign, 4 to 7 its direction with the sign, 8 its
strength, 9 to 12 distribution-field layers of brightness, 13 and 14 chroma, and 15 the colour likelihood.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking import _native
from edgetrack.tracking.methods import Engine, lookup
from edgetrack.tracking.methods.curves import curve_table

UNSIGNED, SIGNED, STRENGTH = slice(0, 4), slice(4, 8), 8
LAYERS, CHROMA, LIKELIHOOD = slice(9, 13), slice(13, 15), 15
_TONES, _TONES_PER_SPREAD = 64, 12
_CHROMA_LEVELS, _COLOURS = 11, 976
_STRENGTH_LEVELS = 256

_STRENGTH_POWER = 0.75
_CONTRAST_FLOOR = 400.0
"""Added to the strength around a cell before dividing by it, so that noise is not raised to an edge."""
_EDGE_GAIN = 4.7
_LAYERS_SPAN = 1.32
"""From the middle layer to the outer ones, in standard deviations of the brightness around the target."""
_SIGNED_WEIGHT = 0.7
_STRENGTH_WEIGHT = 0.3
_LAYER_WEIGHT = 0.31
_CHROMA_WEIGHT = 0.63
_LIKELIHOOD_WEIGHT = 0.71


def new_engine(method: str, components: int, seed: int) -> Engine:
    engine: Engine = _native.load("fields_engine").Fields(
        components, seed, gradient_table(), tone_table(), colour_table(), gain_table(), curve_table()
    )
    return engine


@functools.cache
def gradient_table() -> NDArray[np.uint8]:
    magnitudes, turns = lookup.level_gradients()
    shares = np.zeros((len(turns), lookup.LANES))
    shares[:, UNSIGNED] = lookup.circular_shares(2 * turns, 4)
    shares[:, SIGNED] = lookup.circular_shares(turns, 4)
    shares[:, STRENGTH] = 1
    strengths = lookup.GRADIENT_LANE_LIMIT * (magnitudes / magnitudes.max()) ** _STRENGTH_POWER
    return lookup.frozen(lookup.rounded(strengths[:, None] * shares), np.uint8)


@functools.cache
def tone_table() -> NDArray[np.uint8]:
    """A distribution field: each brightness is shared between the two nearest layers."""
    spreads = (np.arange(_TONES) - _TONES // 2) / _TONES_PER_SPREAD
    between_layers = 1.5 + 1.5 * np.clip(spreads / _LAYERS_SPAN, -1, 1)
    table = np.zeros((_TONES, lookup.LANES))
    table[:, LAYERS] = 63 * np.maximum(1 - abs(between_layers[:, None] - np.arange(4)), 0)
    return lookup.frozen(lookup.rounded(table), np.uint8)


@functools.cache
def colour_table() -> NDArray[np.uint8]:
    """Each tracker copies this, and writes its own likelihoods into the last lane."""
    rows = np.arange(_COLOURS)
    table = np.zeros((_COLOURS, lookup.LANES))
    table[:, CHROMA] = 6 * np.column_stack([rows // _CHROMA_LEVELS % _CHROMA_LEVELS, rows % _CHROMA_LEVELS])
    return lookup.frozen(table, np.uint8)


@functools.cache
def gain_table() -> NDArray[np.int16]:
    """A cell's feature, in Q11, is its sum over four tiles times its gain over 1024."""
    contrast = 16 * np.arange(_STRENGTH_LEVELS)[:, None] + 8 + _CONTRAST_FLOOR
    gains = np.zeros((_STRENGTH_LEVELS, lookup.LANES))
    gains[:, UNSIGNED] = _EDGE_GAIN / contrast
    gains[:, SIGNED] = _EDGE_GAIN / contrast * _SIGNED_WEIGHT
    gains[:, STRENGTH, None] = _EDGE_GAIN / contrast * _STRENGTH_WEIGHT
    gains[:, LAYERS] = _LAYER_WEIGHT / (4 * 63)
    gains[:, CHROMA] = _CHROMA_WEIGHT / (4 * 24)
    gains[:, LIKELIHOOD] = _LIKELIHOOD_WEIGHT / (4 * 31)
    return lookup.frozen(lookup.rounded(np.minimum(2048 * 1024 * gains, 32767)), np.int16)
