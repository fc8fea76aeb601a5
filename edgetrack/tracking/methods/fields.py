"""The default method, and the tables that give its histogram's lanes their meaning.

Lanes 0 to 3 hold the direction of a gradient whatever its sign, 4 to 7 its direction with the sign, 8 its
strength, 9 to 12 distribution-field layers of brightness, 13 and 14 chroma, and 15 the colour likelihood.
"""

__lazy_modules__ = ["edgetrack.tracking.methods.committee"]  # From Python 3.15, this spares most runs its memory.

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetrack.tracking import _native
from edgetrack.tracking.methods import Engine, lookup
from edgetrack.tracking.methods.committee import Committee, Member
from edgetrack.tracking.methods.curves import curve_table
from edgetrack.tracking.methods.parameters import DEFAULTS, Parameters
from edgetrack.tracking.methods.verifier import WEIGHTS, weight_table

UNSIGNED, SIGNED, STRENGTH = slice(0, 4), slice(4, 8), 8
LAYERS, CHROMA, LIKELIHOOD = slice(9, 13), slice(13, 15), 15
_TONES, _TONES_PER_SPREAD = 64, 12
_CHROMA_LEVELS, _COLOURS = 11, 976
_STRENGTH_LEVELS = 256

COMMITTEE_FROM = 64
"""One filter gains nothing from so many components, so they are shared among four trackers."""
_SLOW = {"colour_share": 0.2, "colour_rate": 0.05, "frame_step": 0.1}  # It learns slowly, and mostly shape.
_EAGER = {"verify_every": 0.1, "correction_size_gain": 0.9, "move_model_from": 0.1, "correction_shift_gain": 1}
_INNER = {"tracked_share": 0.8, "lost_below": -2.5, "nearby_from": 2.2}  # It sees less background, and gives up sooner.
_OTHER_MEMBERS: tuple[tuple[float, dict[str, Any]], ...] = (
    (0.22, _SLOW | {"mirrored": 1}),
    (0.22, _EAGER | {"mirrored": 1}),
    (0.22, _INNER),
)
"""Each one's share of the components, and how it differs from the first, which has the rest."""


def new_engine(
    method: str, components: int, seed: int, parameters: Parameters = DEFAULTS, weights: Path = WEIGHTS
) -> Engine:
    if components < COMMITTEE_FROM:
        return _new_member(components, seed, parameters, weights)
    counts = [int(share * components) for share, _ in _OTHER_MEMBERS]
    members = zip([components - sum(counts), *counts], _member_parameters(parameters), strict=True)
    return Committee([_new_member(count, seed ^ index, own, weights) for index, (count, own) in enumerate(members)])


@functools.cache
def _member_parameters(parameters: Parameters) -> list[Parameters]:
    return [parameters, *(dataclasses.replace(parameters, **changes) for _, changes in _OTHER_MEMBERS)]


def _new_member(components: int, seed: int, parameters: Parameters, weights: Path) -> Member:
    lanes = gradient_table(parameters), tone_table(parameters), colour_table(), gain_table(parameters)
    engine: Member = _native.load("fields_engine").Fields(
        components, seed, parameter_table(parameters), *lanes, curve_table(), weight_table(weights)
    )
    return engine


@functools.cache
def parameter_table(parameters: Parameters = DEFAULTS) -> NDArray[np.int32]:
    return lookup.frozen(np.array([*parameters.fixed_point.values()]), np.int32)


@functools.cache
def gradient_table(parameters: Parameters = DEFAULTS) -> NDArray[np.uint8]:
    magnitudes, turns = lookup.level_gradients()
    shares = np.zeros((len(turns), lookup.LANES))
    shares[:, UNSIGNED] = lookup.circular_shares(2 * turns, 4)
    shares[:, SIGNED] = lookup.circular_shares(turns, 4)
    shares[:, STRENGTH] = 1
    strengths = lookup.GRADIENT_LANE_LIMIT * (magnitudes / magnitudes.max()) ** parameters.strength_power
    return lookup.frozen(lookup.rounded(strengths[:, None] * shares), np.uint8)


@functools.cache
def tone_table(parameters: Parameters = DEFAULTS) -> NDArray[np.uint8]:
    """A distribution field: each brightness is shared between the two nearest layers."""
    spreads = (np.arange(_TONES) - _TONES // 2) / _TONES_PER_SPREAD
    between_layers = 1.5 + 1.5 * np.clip(spreads / parameters.layers_span, -1, 1)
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
def gain_table(parameters: Parameters = DEFAULTS) -> NDArray[np.int16]:
    """A cell's feature, in Q11, is its sum over four tiles times its gain over 1024."""
    contrast = 16 * np.arange(_STRENGTH_LEVELS)[:, None] + 8 + parameters.contrast_floor
    gains = np.zeros((_STRENGTH_LEVELS, lookup.LANES))
    gains[:, UNSIGNED] = parameters.edge_gain / contrast
    gains[:, SIGNED] = parameters.edge_gain / contrast * parameters.signed_weight
    gains[:, STRENGTH, None] = parameters.edge_gain / contrast * parameters.strength_weight
    gains[:, LAYERS] = parameters.layer_weight / (4 * 63)
    gains[:, CHROMA] = parameters.chroma_weight / (4 * 24)
    gains[:, LIKELIHOOD] = parameters.likelihood_weight / (4 * 31)
    return lookup.frozen(lookup.rounded(np.minimum(2048 * 1024 * gains, 32767)), np.int16)
