"""Each of Gra-MIL's kernels against a floating-point twin that works on plain tile histograms."""

import numpy as np
import pytest
from probes import load_probe

from edgetrack.tracking.methods import gramil, lookup
from edgetrack.tracking.methods.curves import curve_table

probe = load_probe("probe_gramil")

BOX, MARGIN, POSITIVES, BINS, NOISE_FLOOR = 18, 14, 10, 9, 64
SIDE = BOX + 2 * MARGIN
# Each is x0, x1, y0, y1. The first fills the box.
BLOCKS = [(0, 9, 0, 9), (2, 5, 7, 12), (5, 11, 1, 4), (8, 12, 6, 10), (1, 8, 9, 13), (3, 8, 2, 9)]
seeds = pytest.mark.parametrize("seed", range(4))


def random_tiles(seed):
    """Smooth enough that neighbouring patches resemble each other, as in a picture."""
    noise = np.random.default_rng(seed).random((SIDE + 2, SIDE + 2, BINS)) ** 6
    tiles = np.lib.stride_tricks.sliding_window_view(noise, (3, 3), (0, 1)).sum(axis=(3, 4))
    return np.round(tiles * 250 / tiles.sum(axis=2).max() - 0.5).clip(0)


def integral_of(tiles):
    return np.pad(tiles.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))


def stages_on(tiles):
    lanes = np.dstack([tiles, tiles.sum(axis=2), np.zeros((SIDE, SIDE, lookup.LANES - BINS - 1))])
    blocks = [
        {"x": {"start": 256 * x0, "middle": 256 * x1}, "y": {"start": 256 * y0, "middle": 256 * y1}}
        for x0, x1, y0, y1 in BLOCKS
    ]
    nodes = integral_of(lanes).astype(np.int64).astype(np.int16)
    return probe.Stages(nodes, MARGIN, blocks, gramil.arctangent_table(), gramil.reciprocal_table(), curve_table())


def draw(stages, negatives=22, x=0, y=0, seed=0):
    match = {"offset": {"x": round(x), "y": round(y)}, "x": round(x * 256), "y": round(y * 256), "vote": 0}
    origins, importances = stages.draw_bags(match, negatives, seed)
    return origins, importances / 2**14


def fitted(tiles):
    stages = stages_on(tiles)
    draw(stages, negatives=54)
    for index in range(len(BLOCKS)):
        stages.fit(index)
    return stages


def parameters(stages, index):
    weights, threshold, _ = stages.component(index)
    assert not weights[:, BINS:].any()
    return weights[:, :BINS].ravel() / 256, threshold / 256


def twin_features(tiles, origins, block, nudge=(0, 0, 0, 0)):
    """A grid line may be nudged off its node; it then takes in part of the tiles that it crosses."""

    def coverage(start, middle):
        lines = np.array([start, middle, 2 * middle - start])
        return np.diff(np.clip(lines[:, None] - np.arange(SIDE), 0, 1), axis=0)

    x0, x1, y0, y1 = np.add(block, nudge)
    floor = NOISE_FLOOR * (block[1] - block[0]) * (block[3] - block[2])
    features = []
    for row, column in origins:
        cells = coverage(column + x0, column + x1) @ np.tensordot(coverage(row + y0, row + y1), tiles, 1)
        features.append(cells.ravel() / (cells.sum() + floor))
    return np.array(features)


def twin_votes(features, weights, threshold):
    return 2 / np.pi * np.arctan(features @ weights - threshold)


def labels_of(instances):
    return np.where(np.arange(len(instances)) < POSITIVES, 1, -1)


def twin_error(features, weights, threshold, importances):
    """Eq. 4, over 4 / pi."""
    return np.pi / 4 * importances / 2 @ (twin_votes(features, weights, threshold) - labels_of(features)) ** 2


def finite_differences(function, size, step=1e-4):
    return np.array([function(nudge) - function(-nudge) for nudge in step * np.eye(size)]) / (2 * step)


def test_gradient_table_shares_each_gradient_between_neighbouring_bins():
    table = gramil.gradient_table().astype(int)
    _, turns = lookup.level_gradients()
    assert (table[:, BINS] == table[:, :BINS].sum(axis=1)).all()
    assert table.max() <= lookup.GRADIENT_LANE_LIMIT
    rows, bins = np.nonzero(table[:, :BINS])
    assert (np.cos(2 * np.pi * (turns[rows] - bins / BINS)) > np.cos(2 * np.pi / BINS)).all()


@pytest.mark.parametrize(
    "tiles",
    [
        random_tiles(0),
        random_tiles(1) // 8,
        np.zeros((SIDE, SIDE, BINS)),
        np.tile(252 * np.eye(BINS)[2], (SIDE, SIDE, 1)),
    ],
    ids=["textured", "faint", "blank", "strongest"],
)
def test_features_and_scores(tiles):
    stages = stages_on(tiles)
    origins, _ = draw(stages)
    random = np.random.default_rng(0)
    scores = np.zeros(len(origins))
    for index, block in enumerate(BLOCKS):
        expected = twin_features(tiles, origins, block)
        found = stages.features(index)[:, :, :BINS].reshape(expected.shape) / 2**14
        assert found == pytest.approx(expected, rel=0.015, abs=1e-4)
        weights = np.zeros((4, lookup.LANES), np.int16)
        weights[:, :BINS] = (
            random.integers(-4000, 4000, (4, BINS)) if index else 16383 * np.array([[1], [1], [1], [-1]])
        )
        stages.set_component(index, weights, random.integers(-200, 200))
        # The table of arctangents ends at 8.
        scores += twin_votes(expected, *parameters(stages, index)).clip(-0.9208, 0.9208)
    found = [stages.score({"x": column - MARGIN, "y": row - MARGIN}) / 4096 for row, column in origins]
    assert found == pytest.approx(scores, abs=0.03)


def test_bags_surround_the_match():
    origins, importances = draw(stages_on(random_tiles(0)), x=10.6, y=-3.3)
    offsets = np.array(origins)[:, ::-1] - MARGIN
    near = np.exp(-(np.linalg.norm(offsets[:9] - (10.6, -3.3), axis=1) ** 2))
    assert importances == pytest.approx([*(0.75 * near / near.sum()), 0.25, *[1 / 22] * 22], abs=5e-4)
    assert offsets[9].tolist() == [0, 0]
    assert np.linalg.norm(offsets[POSITIVES:] - (11, -3), axis=1).min() >= 3
    assert abs(offsets).max() <= MARGIN - 2


@seeds
def test_discriminant(seed):
    stages = stages_on(random_tiles(seed))
    _, importances = draw(stages, negatives=54)
    for index in range(len(BLOCKS)):
        features = stages.features(index)[:, :, :BINS].reshape(-1, 4 * BINS) / 2**14
        bags = [(features[part], importances[part]) for part in (slice(POSITIVES), slice(POSITIVES, None))]
        positive, negative = (weights @ bag for bag, weights in bags)
        covariance = sum(np.cov(bag.T, aweights=weights, ddof=0) for bag, weights in bags) / 2
        ridge = covariance.diagonal().mean() + 2**-20
        direction = np.linalg.solve(covariance + ridge * np.eye(4 * BINS), positive - negative)
        direction *= 2 / (direction @ (positive - negative))
        stages.fit(index)
        weights, threshold = parameters(stages, index)
        assert weights == pytest.approx(direction.clip(-64, 64), abs=0.03 * abs(direction).max())
        assert threshold == pytest.approx(weights @ (positive + negative) / 2, abs=0.02)


@seeds
def test_bag_loss_and_boosting(seed):
    tiles = random_tiles(seed)
    stages = fitted(tiles)
    origins, importances = draw(stages, x=1.2, seed=1)
    labels, log_odds = labels_of(origins), np.zeros(len(origins))
    for index, block in enumerate(BLOCKS):
        log_odds += 4 / len(BLOCKS) * twin_votes(twin_features(tiles, origins, block), *parameters(stages, index))
        misses = (1 - 1 / (1 + np.exp(-log_odds))) ** importances
        weights = importances * np.exp(-labels * log_odds)
        weights /= np.where(labels > 0, weights[:POSITIVES].sum(), weights[POSITIVES:].sum())
        loss, found = stages.boost(index)
        assert loss / 2**16 == pytest.approx(
            -np.log(1 - misses[:POSITIVES].prod()) - np.log(misses[POSITIVES:].prod()), abs=0.01
        )
        assert found / 2**14 == pytest.approx(weights, rel=0.03, abs=5e-4)


@seeds
@pytest.mark.parametrize("index", range(len(BLOCKS)))
def test_gradient_matches_finite_differences(seed, index):
    tiles, block = random_tiles(seed), BLOCKS[index]
    stages = fitted(tiles)
    origins, importances = draw(stages, x=1.4, y=-0.8, seed=1)
    features = twin_features(tiles, origins, block)
    weights, threshold = parameters(stages, index)
    along_weights = finite_differences(lambda d: twin_error(features, weights + d, threshold, importances), 4 * BINS)
    along_threshold = finite_differences(lambda d: twin_error(features, weights, threshold + d, importances), 1)
    along_corners = finite_differences(
        lambda d: twin_error(twin_features(tiles, origins, block, d), weights, threshold, importances), 4
    )

    gradients = stages.step_weights(index)
    new_weights, new_threshold = parameters(stages, index)
    assert new_weights - weights == pytest.approx(-64 * along_weights, rel=0.03, abs=0.03)
    assert new_threshold - threshold == pytest.approx(-along_threshold[0] / 4, abs=0.004)
    on_corners = [gradients[axis][corner] / 2**38 for axis in "xy" for corner in ("start", "middle")]
    assert on_corners == pytest.approx(-along_corners, abs=0.03 * abs(along_corners).max())


@pytest.mark.parametrize(("x", "y"), [(0, 0), (3, -1), (-5, 4), (0, 7)])
def test_search_finds_a_moved_target(x, y):
    tiles = random_tiles(0)
    trained, moved = fitted(tiles), stages_on(np.roll(tiles, (y, x), (0, 1)))
    for index in range(len(BLOCKS)):
        moved.set_component(index, *trained.component(index)[:2])
    match = moved.best_match()
    assert match["offset"] == {"x": x, "y": y}
    assert (match["x"] / 256, match["y"] / 256) == pytest.approx((x, y), abs=0.3)
    assert match["vote"] == moved.score({"x": x, "y": y}) // len(BLOCKS)


@seeds
def test_training_lowers_the_bag_loss_and_moves_corners_within_the_box(seed):
    stages = fitted(random_tiles(seed))

    def loss():
        draw(stages, x=3)
        return [stages.boost(index)[0] for index in range(len(BLOCKS))][-1]

    before = loss()
    for frame in range(40):
        draw(stages, x=3, seed=frame)
        stages.train()
    assert loss() < 0.7 * before
    blocks = [stages.component(index)[2] for index in range(len(BLOCKS))]
    spans = np.array([(block[axis]["start"], block[axis]["middle"]) for block in blocks for axis in "xy"]) / 256
    assert abs(spans.ravel() - np.ravel(BLOCKS)).max() > 0.1
    starts, middles = spans.T
    assert starts.min() >= 0
    assert (middles - starts).min() >= 3
    assert (2 * middles - starts).max() <= BOX


def test_a_step_that_cannot_lower_the_bag_loss_is_undone():
    """The second component would vote less to lower its squared error, but the bags need it to offset the first."""
    stages = stages_on(np.zeros((SIDE, SIDE, BINS)))
    weights = np.zeros((4, lookup.LANES), np.int16)
    stages.set_component(0, weights, 500)
    stages.set_component(1, weights, -100)
    draw(stages)
    stages.train()
    assert stages.component(0)[1] < 500
    assert stages.component(1)[1] == -100
