import numpy as np
import pytest
from probes import in_each_build
from stage_support import (
    FIELDS,
    LANES,
    NODE,
    UNIT,
    block,
    cell_sums,
    geometries,
    new_stages,
    point,
    random_tiles,
)

from edgetrack.tracking.methods import fields

pytestmark = [in_each_build("probe_fields"), geometries]
TAP = FIELDS["TAP"]


def corners_of(stages, count):
    blocks = [stages.component(index)[0] for index in range(count)]
    return np.array([[corners[axis][end] for axis in "xy" for end in ("start", "middle")] for corners in blocks])


def weighted_stages(probe, shape, limit):
    stages, rng = new_stages(probe, shape), np.random.default_rng(0)
    for index in range(shape[0]):
        stages.component(index)[1][:] = rng.integers(-limit, limit, (2, 2, LANES))
    return stages, random_tiles(stages, rng)


def shift_slope(tiles, corners, weights, move):
    x, y = corners[1], corners[3]
    gains = fields.gain_table()[tiles[y - 2 : y + 2, x - 2 : x + 2, FIELDS["STRENGTH_LANE"]].sum() // 16]
    return (weights * (gains / 2**15) * (cell_sums(tiles, *corners + move) - cell_sums(tiles, *corners - move))).sum()


@pytest.mark.parametrize(("axis", "move"), [(0, [1, 1, 0, 0]), (1, [0, 0, 1, 1])])
def test_blocks_climb_what_is_left_of_their_slopes_after_the_boxs_shift_and_stretch(probe, shape, axis, move):
    stages, tiles = weighted_stages(probe, shape, 200000 // shape[0] ** 1.3)
    count, length = shape[0], stages.plan["xy"[axis]]["taps"] * TAP
    before = corners_of(stages, count)
    nodes = (before + NODE // 2) // NODE + [5, 5, 7, 7]
    slopes = np.array([shift_slope(tiles, nodes[i], stages.component(i)[1], move) for i in range(count)])
    corner_stretch = stages.step_corners(point(2 * 256, 3 * 256))["xy"[axis]]

    middles = before[:, 2 * axis + 1]
    offsets = np.trunc((2 * middles - length) / NODE)
    stretch = count * (offsets @ slopes) / (offsets @ offsets)
    strongest, longest = FIELDS["largest_corner_stretch"], FIELDS["longest_corner_step"]
    assert corner_stretch == pytest.approx(np.clip(stretch / 16, -strongest, strongest), rel=0.02, abs=50)
    steps = ((count * slopes - slopes.sum() - stretch * offsets) * FIELDS["corner_shift_gain"] / 2**23).clip(
        -longest, longest
    )
    start, middle = corners_of(stages, count)[:, 2 * axis : 2 * axis + 2].T
    assert abs(steps).max() > 2
    assert middle == pytest.approx((middles + steps).clip(middle - start, length - middle + start), abs=0.7)


def test_blocks_spring_home_on_a_blank_window(probe, shape):
    stages = new_stages(probe, shape)
    stages.move_block(0, block(300, 300 + TAP, 200, 200 + TAP))
    stages.step_corners(point(0, 0))
    moved = corners_of(stages, 1)[0, 1::2] - TAP
    assert moved == pytest.approx(np.array([300, 200]) * (1 - FIELDS["corner_spring"] / UNIT), abs=1)


@pytest.mark.parametrize("corner", [0, 1])
def test_blocks_stay_within_the_filter_however_hard_they_are_pulled(probe, shape, corner):
    stages, _ = weighted_stages(probe, shape, 32767)
    for _ in range(100):
        stages.step_corners(point(*[corner * 256 * (len(stages.scores) - 1)] * 2))
    corners = corners_of(stages, shape[0])
    starts, cells = corners[:, ::2], corners[:, 1::2] - corners[:, ::2]
    assert FIELDS["SMALLEST_CELL"] <= cells.min() < cells.max() <= FIELDS["LARGEST_CELL"]
    assert starts.min() >= 0
    assert (starts + 2 * cells <= [stages.plan[axis]["taps"] * TAP for axis in "xy"]).all()
