import numpy as np
from probes import in_each_build
from stage_support import FIELDS, LANES, geometries, new_stages, random_tiles

from edgetrack.tracking.methods import fields

pytestmark = [in_each_build("probe_fields"), geometries]


def test_features_are_cell_sums_scaled_by_the_contrast_around_less_their_mean(probe, shape):
    stages = new_stages(probe, shape)
    tiles = random_tiles(stages, np.random.default_rng(0))
    stages.map_features()
    around = np.lib.stride_tricks.sliding_window_view(tiles, (4, 4, LANES))[::2, ::2, 0]
    gains = fields.gain_table()[around[..., FIELDS["STRENGTH_LANE"]].sum(axis=(2, 3)) // 16]
    expected = around[:, :, 1:3, 1:3].sum(axis=(2, 3)) * gains / 1024
    error = stages.feature_map - (expected - expected.mean(axis=(0, 1)))
    assert np.ptp(error, axis=(0, 1)).max() <= 1
    # The means are summed without their last four bits.
    assert abs(error).max() < 24


def test_the_strongest_tiles_overflow_nothing(probe, shape):
    stages = new_stages(probe, shape)
    tile = (
        4 * fields.gradient_table().max(axis=0).astype(int) + fields.tone_table().max(0) + fields.colour_table().max(0)
    )
    tile[FIELDS["LIKELIHOOD_LANE"]] = FIELDS["FULL_LIKELIHOOD"]
    assert tile.max() < 256
    y, x, _ = np.indices(stages.nodes.shape)
    stages.nodes[:] = x * y * tile
    stages.map_features()
    assert abs(stages.feature_map).max() < 80  # rounding in the means; an overflow would leave thousands
