import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, UNIT, geometries, integral_of, new_stages, patches, random_tiles

pytestmark = [in_each_build("probe_fields"), geometries]


def test_positions_beside_a_notable_score_are_exact_and_the_rest_interpolated(probe, shape):
    stages, rng = new_stages(probe, shape), np.random.default_rng(0)
    stages.feature_map[:] = rng.integers(-2000, 2000, stages.feature_map.shape)
    stages.filter[:] = rng.normal(0, 35000 / np.sqrt(stages.filter.size), stages.filter.shape)
    stages.respond()
    exact = np.einsum("rcyxl,yxl->rc", patches(stages.feature_map, stages.filter), stages.filter) // 2**15
    notable = max(exact[::2, ::2].max() * FIELDS["refine_share"] // UNIT, FIELDS["refine_score"])
    expected, last = exact.copy(), len(exact) - 1
    for y, x in sorted(np.ndindex(exact.shape), key=lambda at: -(at[0] % 2 + at[1] % 2)):
        if y % 2 and x % 2:
            around = expected[y - 1 : y + 2 : 2, x - 1 : x + 2 : 2].ravel()
        elif y % 2 or x % 2:
            around = [*expected[y, x - 1 : x + 2 : 2]] if 0 < x < last else []
            around += [*expected[y - 1 : y + 2 : 2, x]] if 0 < y < last else []
        else:
            continue
        if max(around) <= notable:
            expected[y, x] = np.mean(around) // 1
    assert (expected != exact).any()
    assert np.array_equal(stages.scores, expected)


def hill(stages, x, y, height):
    rows, columns = np.indices(stages.scores.shape)
    return np.maximum(height * (1 - ((columns - x) ** 2 + (rows - y) ** 2) / 4), 0)


def position_of(match):
    return match["position"]["x"] / 256, match["position"]["y"] / 256


@pytest.mark.parametrize("expected", [False, True])
def test_a_hit_lies_between_positions_at_the_hills_full_height(probe, shape, expected):
    stages = new_stages(probe, shape)
    middle = len(stages.scores) // 2
    stages.scores[:] = hill(stages, middle + 1.3, middle - 0.6, 4000)
    match = stages.best_match(512, expected)
    assert position_of(match) == pytest.approx((middle + 1.3, middle - 0.6), abs=0.01)
    assert match["response"] == pytest.approx(4000, abs=8)


def test_near_beats_far_only_where_the_target_is_expected(probe, shape):
    stages = new_stages(probe, shape)
    middle = len(stages.scores) // 2
    stages.scores[:] = hill(stages, middle, middle, 3600) + hill(stages, 0, 2 * middle, 4000)
    assert position_of(stages.best_match(256, True)) == (middle, middle)
    assert position_of(stages.best_match(256, False)) == (0, 2 * middle)


def test_the_boxs_colour_likelihood_counts_for_its_share(probe, shape):
    stages, share = new_stages(probe, shape), FIELDS["colour_share"] / UNIT
    x, y = stages.plan["x"], stages.plan["y"]
    tiles = 0 * random_tiles(stages, np.random.default_rng(1))
    tiles[2 : 2 + y["target_tiles"], -2 - x["target_tiles"] : -2, FIELDS["LIKELIHOOD_LANE"]] = FIELDS["FULL_LIKELIHOOD"]
    stages.nodes[:] = integral_of(tiles)
    for rival, winner in [(0.97, (x["positions"] - 1, 0)), (1.03, (0, y["positions"] - 1))]:
        stages.scores[-1, 0] = rival * UNIT * share / (1 - share)
        assert position_of(stages.best_match(256, False)) == winner
