"""Online MILBoost and its two weighted forms, each a choice of bag, instance probability and selection rule."""

import functools
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking import _native
from edgetrack.tracking.methods import Engine
from edgetrack.tracking.methods.curves import curve_table
from edgetrack.tracking.methods.lookup import LANES, rounded

# These mirror the enums of the same names in cython_src.
Weighting = IntEnum("Weighting", ["EQUAL", "DISTANCE", "DISTANCE_AND_FIELD"], start=0)
BagModel = IntEnum("BagModel", ["NOISY_OR", "WEIGHTED_SUM"], start=0)
Probability = IntEnum("Probability", ["LOGISTIC", "DYNAMIC_LOGISTIC"], start=0)
Selection = IntEnum("Selection", ["GREEDY", "FIRST_ORDER"], start=0)


class Recipe(NamedTuple):
    weighting: Weighting
    bag: BagModel
    probability: Probability
    selection: Selection
    pool: int
    """How many features there are to select from: a multiple of 16, at most 256."""


RECIPES = {
    "mil": Recipe(Weighting.EQUAL, BagModel.NOISY_OR, Probability.LOGISTIC, Selection.GREEDY, 256),
    "wmil": Recipe(Weighting.DISTANCE, BagModel.WEIGHTED_SUM, Probability.LOGISTIC, Selection.FIRST_ORDER, 144),
    "iwmil": Recipe(
        Weighting.DISTANCE_AND_FIELD, BagModel.NOISY_OR, Probability.DYNAMIC_LOGISTIC, Selection.FIRST_ORDER, 144
    ),
}

_GREY_LEVEL = 8  # In a feature's value.
_NOISE = 4.0  # Grey levels. No Gaussian is narrower, so a still scene does not make the learners brittle.
_DENSITY_FLOOR = 1e-4
_LAYER_BLUR = 10  # Grey levels.
_PIXEL_MASS = 1024  # A cell of 16 pixels must fit 15 bits.


def new_engine(method: str, components: int, seed: int) -> Engine:
    return recipe_engine(RECIPES[method], components, seed)


def recipe_engine(recipe: Recipe, components: int, seed: int) -> Engine:
    engine: Engine = _native.load("boosted_engine").BoostedEngine(
        recipe, components, seed, curve_table(), spread_table(), layer_table()
    )
    return engine


@functools.cache
def spread_table() -> NDArray[np.int16]:
    """A `Spread` for each row that `spread_row` in cython_src/boosted/gaussian.pxd can name."""
    rows = np.arange(8 * 24)
    shifts = np.maximum(rows // 8 - 1, 0)
    deviations = np.sqrt((rows - 8 * shifts + 0.5) * 2.0**shifts / _GREY_LEVEL**2 + _NOISE**2)
    gains = 16 * 32767 / (_GREY_LEVEL * deviations)
    reaches = 16 * np.sqrt(2 * np.maximum(-np.log(_DENSITY_FLOOR * deviations), 0))
    return _frozen(np.column_stack([gains, reaches]))


@functools.cache
def layer_table() -> NDArray[np.int16]:
    """How each grey level is shared among the layers of a distribution field."""
    centres = np.arange(LANES) * 16 + 7.5
    shares = np.exp(-0.5 * ((np.arange(256)[:, None] - centres) / _LAYER_BLUR) ** 2)
    return _frozen(_PIXEL_MASS * shares / shares.sum(axis=1, keepdims=True))


def _frozen(values: NDArray[np.float64]) -> NDArray[np.int16]:
    table = rounded(values).astype(np.int16)
    table.flags.writeable = False
    return table
