import numpy as np
import pytest
from probes import in_each_build
from stage_support import LANES, integral_of

from edgetrack.tracking.methods import fields, lookup

pytestmark = in_each_build("probe_common")
sizes = pytest.mark.parametrize(("width", "height"), [(1, 1), (7, 3), (8, 2), (16, 5), (45, 38)])


def gradient_tiles(pixels, table):
    """Each pixel takes the table's row for the nearest gradient that it has."""
    magnitudes, turns = lookup.level_gradients()
    levels = (magnitudes * np.cos(2 * np.pi * turns))[: lookup.GRADIENT_LEVELS]
    pixels = pixels * 1.0001  # a tie goes to the steeper level
    across, down = (
        abs(difference[..., None] - levels).argmin(axis=-1)
        for difference in (pixels[1:-1, 2:] - pixels[1:-1, :-2], pixels[2:, 1:-1] - pixels[:-2, 1:-1])
    )
    lanes = table[lookup.GRADIENT_LEVELS * down + across].astype(int)
    return lanes.reshape(len(lanes) // 2, 2, -1, 2, LANES).sum(axis=(1, 3))


@sizes
@pytest.mark.parametrize("contrast", [20, 256])
def test_integral_sums_each_pixels_gradient(probe, width, height, contrast):
    rng = np.random.default_rng(width)
    pixels = rng.integers(0, contrast, (2 * height + 2, 2 * width + 2), np.uint8)
    table = rng.integers(0, lookup.GRADIENT_LANE_LIMIT + 1, (lookup.GRADIENT_LEVELS**2, LANES), np.uint8)
    assert np.array_equal(probe.integral_histogram(pixels, table), integral_of(gradient_tiles(pixels, table)))


@sizes
def test_tone_and_colour_lanes_join_the_gradients(probe, width, height):
    rng = np.random.default_rng(width)
    pixels = rng.integers(0, 256, (2 * height + 2, 2 * width + 2), np.uint8)
    tiles, lookups = gradient_tiles(pixels, fields.gradient_table()), []
    for table in (fields.tone_table(), fields.colour_table()):
        rows = rng.integers(0, len(table), (height, width + -width % LANES), np.int16)
        tiles += table[rows[:, :width]]
        lookups.append((table, rows * LANES))
    assert np.array_equal(probe.integral_histogram(pixels, fields.gradient_table(), *lookups), integral_of(tiles))


def test_sums_wrap_but_their_differences_stay_exact(probe):
    table = np.full((lookup.GRADIENT_LEVELS**2, LANES), 63, np.uint8)
    nodes = probe.integral_histogram(np.zeros((82, 82), np.uint8), table)
    assert nodes.min() < 0
    assert (nodes[9:, 9:] - nodes[9:, :-9] - nodes[:-9, 9:] + nodes[:-9, :-9] == 9 * 9 * 4 * 63).all()
