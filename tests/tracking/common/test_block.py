import numpy as np
from probes import in_each_build
from stage_support import LANES, NODE, block, cell_sums, corner_differences, integral_of

pytestmark = in_each_build("probe_common")
TILES = np.random.default_rng(0).integers(0, 253, (43, 38, LANES))
NODES = integral_of(TILES)


def random_corners(rng, smallest_cell):
    x, y, width, height = *rng.integers(2, 18, 2), *rng.integers(smallest_cell, 10, 2)
    return np.array([x, x + width, y, y + height])


def test_cells_are_sums_between_the_nearest_nodes(probe):
    rng = np.random.default_rng(1)
    for _ in range(100):
        corners = random_corners(rng, 1)
        cells = probe.block_cells(NODES, block(*corners * NODE + rng.integers(-NODE // 2, NODE // 2, 4)))
        assert np.array_equal(cells, cell_sums(TILES, *corners))


def test_corner_slopes_are_finite_differences(probe):
    """Moving the middle by a node moves the far edge by two, so the match is exact only on evenly changing tiles."""
    rng = np.random.default_rng(2)
    for _ in range(50):
        corners, weights = random_corners(rng, 2), rng.integers(-32767, 32768, (2, 2, LANES), np.int16) // 4
        y, x = np.mgrid[:43, :38, :1][:2]
        tiles = 120 + x * rng.integers(-1, 2, LANES) + y * rng.integers(-1, 2, LANES)
        slopes = probe.block_slopes(integral_of(tiles), block(*corners * NODE), weights)
        found = [slopes[axis][corner] for axis in "xy" for corner in ("start", "middle")]
        assert found == corner_differences(tiles, corners, weights).tolist()


def test_slopes_of_a_shift_and_of_the_first_corner_are_exact_on_noise(probe):
    rng = np.random.default_rng(3)
    for _ in range(50):
        corners, weights = random_corners(rng, 2), rng.integers(-8000, 8000, (2, 2, LANES), np.int16)
        slopes = probe.block_slopes(NODES, block(*corners * NODE), weights)
        assert [slopes["x"]["start"], slopes["y"]["start"]] == list(corner_differences(TILES, corners, weights)[::2])
        for axis, move in [("x", [1, 1, 0, 0]), ("y", [0, 0, 1, 1])]:
            change = cell_sums(TILES, *corners + move) - cell_sums(TILES, *corners - move)
            assert sum(slopes[axis].values()) == (weights * change).sum()


def test_confining_moves_only_a_span_that_does_not_fit(probe):
    for start, middle in np.random.default_rng(4).integers(-300, 1300, (2000, 2)):
        span = probe.confined({"start": start, "middle": middle}, 100, 1001)
        assert 0 <= span["start"] <= span["middle"] - 100
        assert 2 * span["middle"] - span["start"] <= 1001
        if 0 <= start <= middle - 100 and 2 * middle - start <= 1001:
            assert span == {"start": start, "middle": middle}
