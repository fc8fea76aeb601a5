import numpy as np
import pytest
from probes import in_each_build
from stage_support import (
    FIELDS,
    LANES,
    NODE,
    UNIT,
    geometries,
    integral_of,
    new_stages,
    point,
    random_tiles,
)

from edgetrack.tracking.methods import fields

pytestmark = [in_each_build("probe_fields"), geometries]


def middle_of(stages):
    return point(*(stages.plan[axis]["tiles"] * NODE // 2 for axis in "xy"))


def see_waves(stages, shift=(0, 0), stretch=(0, 0), seed=0, adopt=False):
    """Each lane is a wave several cells long, moved by `shift` tiles and stretched about the window's middle."""
    rng = np.random.default_rng(seed)
    x, y = (
        (np.arange(tiles) + 0.5 - tiles / 2 - shift[axis]) / (1 + stretch[axis]) / stages.patch_cell
        for axis, tiles in enumerate(stages.plan[name]["tiles"] for name in "xy")
    )
    across, down, phase = rng.uniform(0.5, 1, (3, LANES)) * rng.choice([-1, 1], (3, LANES))
    tiles = np.round(30 + 30 * np.sin(across * x[:, None] + 9 * phase) * np.sin(down * y[:, None, None] - 5 * phase))
    tiles[..., FIELDS["STRENGTH_LANE"]] = 40
    stages.nodes[:] = integral_of(tiles)
    return stages.read_patch(middle_of(stages), adopt)


def test_a_field_is_tapered_cells_with_zero_mean_and_unit_length(probe, shape):
    stages = new_stages(probe, shape)
    (height, width, _), cell = stages.patch.shape, stages.patch_cell
    tiles = random_tiles(stages, np.random.default_rng(0))
    tiles[:, : tiles.shape[1] // 2] //= 4
    stages.nodes[:] = integral_of(tiles)
    top, left = (len(tiles) - height * cell) // 2, (tiles.shape[1] - width * cell) // 2
    stages.read_patch(point((2 * left + width * cell) * NODE // 2, (2 * top + height * cell) * NODE // 2), False)
    cells = tiles[top:, left:][: height * cell, : width * cell].reshape(height, cell, width, cell, LANES).sum((1, 3))
    cells *= 128 // cell**2
    cells = cells * (fields.gain_table()[cells[..., FIELDS["STRENGTH_LANE"]] // 128] / 2**15)
    y, x = (((np.arange(count) + 0.5) / count - 0.5) * 100 / FIELDS["template_taper"] for count in (height, width))
    expected = (cells - cells.mean(axis=(0, 1))) * np.exp(-(x**2 + y[:, None] ** 2) / 2)[..., None]
    assert np.linalg.norm(stages.patch / FIELDS["LENGTH"] - expected / np.linalg.norm(expected)) < 0.06


def test_likeness_is_the_fields_correlation(probe, shape):
    stages = new_stages(probe, shape)
    same, _ = see_waves(stages, adopt=True)
    alike = {"to_latest": UNIT, "to_average": UNIT, "to_first": UNIT, "means_distance": 0}
    assert same == pytest.approx(alike, abs=UNIT / 100)
    known, unrelated = stages.nodes.copy(), see_waves(stages, seed=1)[0]
    assert abs(unrelated["to_average"]) < UNIT / 2
    # The same lanes turned over, at half the contrast.
    tiles = 30 - np.diff(np.diff(known, axis=0), axis=1) // 2
    tiles[..., FIELDS["STRENGTH_LANE"]] = 40
    stages.nodes[:] = integral_of(tiles)
    opposite, _ = stages.read_patch(middle_of(stages), False)
    assert opposite["to_average"] == pytest.approx(-UNIT, rel=0.03)
    assert opposite["means_distance"] > 0


@pytest.mark.parametrize("shift", [(0, 0), (0.4, 0), (-0.3, 0.4)], ids=str)
def test_misfit_recovers_a_shift(probe, shape, shift):
    stages = new_stages(probe, shape)
    see_waves(stages, adopt=True)
    _, errors = see_waves(stages, shift=shift)
    assert [error["shift"] / NODE for error in errors] == pytest.approx(shift, abs=0.08)


@pytest.mark.parametrize("stretch", [(0.03, 0.03), (-0.03, 0), (0.02, -0.03)], ids=str)
def test_misfit_recovers_a_stretch(probe, shape, stretch):
    """The smallest geometry's target is six tiles wide, so the move is close to the tiles' rounding."""
    stages = new_stages(probe, shape)
    see_waves(stages, adopt=True)
    _, errors = see_waves(stages, stretch=stretch)
    assert [error["stretch"] / 2**16 for error in errors] == pytest.approx(
        stretch, abs=0.013 if shape[0] == 4 else 0.008
    )


def test_a_blank_window_is_like_nothing(probe, shape):
    stages = new_stages(probe, shape)
    similarity, errors = stages.read_patch(middle_of(stages), True)
    assert similarity["to_average"] == similarity["to_latest"] == errors[0]["stretch"] == errors[1]["stretch"] == 0
