import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, block, geometries, new_stages

pytestmark = [in_each_build("probe_fields"), geometries]
TAP = FIELDS["TAP"]


def scatter(stages, count, rng):
    for index in range(count):
        corners = []
        for axis in "xy":
            cell = rng.integers(FIELDS["SMALLEST_CELL"], FIELDS["LARGEST_CELL"], endpoint=True)
            start = np.clip(
                rng.integers(-TAP, stages.plan[axis]["taps"] * TAP), 0, stages.plan[axis]["taps"] * TAP - 2 * cell
            )
            corners += [start, start + cell]
        stages.move_block(index, block(*corners))
        stages.component(index)[1][:] = rng.integers(-2000, 2000, (2, 2, 16))


def coverage(span, taps):
    """The share of each tap that each of the two cells covers."""
    cells = (np.arange(taps * TAP) - span["start"]) // (span["middle"] - span["start"])
    return np.array([(cells == cell).reshape(taps, TAP).mean(axis=1) for cell in range(2)])


def cell_features(corners, patch):
    down, across = coverage(corners["y"], patch.shape[0]), coverage(corners["x"], patch.shape[1])
    return np.einsum("ry,cx,yxl->rcl", down, across, patch, optimize=True)


def test_components_start_by_tiling_the_filter(probe, shape):
    stages = new_stages(probe, shape)
    for index in range(stages.filter[::2, ::2, 0].size):
        stages.component(index)[1][:] = 100
    stages.fold()
    assert (stages.filter == 100).all()


def test_the_filters_score_is_the_sum_of_the_components(probe, shape):
    stages, rng = new_stages(probe, shape), np.random.default_rng(0)
    scatter(stages, shape[0], rng)
    stages.fold()
    for patch in rng.normal(size=(3, *stages.filter.shape)):
        components = map(stages.component, range(shape[0]))
        expected = sum((weights * cell_features(corners, patch)).sum() for corners, weights, _ in components)
        assert (stages.filter * patch).sum() == pytest.approx(expected, abs=3 * np.linalg.norm(patch))


def test_unfolding_is_the_transpose_of_folding(probe, shape):
    stages, rng = new_stages(probe, shape), np.random.default_rng(1)
    scatter(stages, shape[0], rng)
    direction = rng.integers(-1800, 1800, stages.filter.shape, np.int16)
    squared_length = stages.unfold(direction)
    components = [stages.component(index) for index in range(shape[0])]
    for corners, _, found in components:
        assert abs(found - cell_features(corners, direction).clip(-2047, 2047)).max() < 4
    assert squared_length == sum((found.astype(int) ** 2).sum() for _, _, found in components)
