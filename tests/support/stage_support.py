"""What the stage tests share: the twins of the simplest steps."""

import numpy as np
import pytest
from probes import load_probe

from edgetrack.tracking.methods import fields
from edgetrack.tracking.methods.curves import curve_table
from edgetrack.tracking.methods.parameters import DEFAULTS

LANES, NODE, PIXEL, UNIT = 16, 256, 65536, 4096
FIELDS = load_probe("probe_fields").CONSTANTS | DEFAULTS.fixed_point

# Components, width and height: the smallest geometry, leftover components, and the thinnest and largest.
geometries = pytest.mark.parametrize("shape", [(4, 1, 1), (14, 2, 3), (30, 5, 4), (100, 9, 1)], ids=str)


def new_stages(probe, shape):
    return probe.Stages(*shape, fields.parameter_table(), fields.colour_table(), fields.gain_table(), curve_table())


def point(x, y):
    return {"x": x, "y": y}


def centre_box(*pixels):
    return {name: round(value * PIXEL) for name, value in zip(("x", "y", "width", "height"), pixels, strict=True)}


def placement(*pixels):
    return {name: round(value * PIXEL) for name, value in zip(("left", "top", "step_x", "step_y"), pixels, strict=True)}


def block(x_start, x_middle, y_start, y_middle):
    return point({"start": x_start, "middle": x_middle}, {"start": y_start, "middle": y_middle})


def integral_of(tiles):
    """Wrapped to 16 bits."""
    return np.pad(tiles.astype(np.int64).cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0))).astype(np.int16)


def random_tiles(stages, rng):
    """Noise within each lane's range, which the stages then hold as their integral."""
    limits = np.full(LANES, 64)
    limits[FIELDS["STRENGTH_LANE"]] = 253
    limits[FIELDS["LIKELIHOOD_LANE"]] = FIELDS["FULL_LIKELIHOOD"] + 1
    tiles = rng.integers(0, limits, (stages.plan["y"]["tiles"], stages.plan["x"]["tiles"], LANES))
    stages.nodes[:] = integral_of(tiles)
    return tiles


def cell_sums(tiles, x_start, x_middle, y_start, y_middle):
    """A block's 2x2 cells, from its corners in tiles."""
    width, height = x_middle - x_start, y_middle - y_start
    covered = tiles[y_start : y_start + 2 * height, x_start : x_start + 2 * width]
    return covered.reshape(2, height, 2, width, LANES).sum(axis=(1, 3))


def corner_differences(tiles, corners, weights):
    """The change in a block's score as each corner moves from a node before to a node after."""
    return np.array(
        [
            (weights * (cell_sums(tiles, *(corners + move)) - cell_sums(tiles, *(corners - move)))).sum()
            for move in np.eye(4, dtype=int)
        ]
    )


def patches(feature_map, taps):
    """What the filter sees at each position, as (row, column, tap row, tap column, lane)."""
    return np.lib.stride_tricks.sliding_window_view(feature_map.astype(float), taps.shape)[:, :, 0]
