"""The stages of mil, wmil and iwmil against slow, obvious twins."""

import numpy as np
import pytest
from probes import load_probe

from edgetrack.tracking.methods.boosted import RECIPES, BagModel, Probability, layer_table, spread_table
from edgetrack.tracking.methods.curves import curve_table

probe = load_probe("probe_boosted")

ONE, SCORE_ONE, GREY_LEVEL = 2**16, 2**9, 8
POSITIVES, MARGIN = 25, 50
EQUAL = np.zeros(POSITIVES, np.int32)
BLANK = {"fine_mean": 0, "variance": 0, "mean": 0, "spread": {"gain": 0, "reach": 0}}


def q16(values):
    return np.round(np.asarray(values) * ONE).astype(np.int32)


def softplus(z):
    return np.logaddexp(0, z)


def blotches(seed, height, width):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 6 + 1, width // 6 + 1), np.uint8)
    return np.ascontiguousarray(coarse.repeat(6, 0).repeat(6, 1)[:height, :width])


def pool_for(pixels, target=(27, 27), weights=None, chosen=range(16)):
    weights = q16(np.ones(POSITIVES) if weights is None else weights)
    return probe.Pool(pixels, 32, dict(zip("xy", target, strict=True)), weights, chosen, spread_table(), 7)


def haar_twin(feature, pixels, x, y):
    return (
        sum(
            (
                part["weight"]
                * (pixels[y + part["y"] :, x + part["x"] :][: part["height"], : part["width"]] - 128.0).sum()
            )
            for part in feature["rectangles"]
        )
        / 2**15
    )


def weak_twin(learner, values):
    """The log ratio of two densities, each held above a floor."""

    def log_density(gaussian):
        deviation = np.sqrt(gaussian["variance"] / GREY_LEVEL**2 + 4**2)
        distance = (values - gaussian["mean"]) / GREY_LEVEL / deviation
        return np.maximum(-(distance**2) / 2 - np.log(deviation), np.log(1e-4))

    return log_density(learner["target"]) - log_density(learner["background"])


def class_likelihoods(model, weights, log_odds):
    positive, negative = np.exp(-softplus(-log_odds[:POSITIVES])), np.exp(-softplus(-log_odds[POSITIVES:]))
    if model == BagModel.NOISY_OR:
        return np.log(1 - np.prod((1 - positive) ** weights)), np.log(1 - negative).mean()
    return np.log(weights @ positive / weights.sum()), np.log((1 - negative).mean())


def slopes_twin(model, weights, log_odds):
    """Finite differences, with each class scaled to a total of one half."""
    steps = np.eye(len(log_odds)) * 1e-4
    slopes = np.array(
        [
            sum(class_likelihoods(model, weights, log_odds + step))
            - sum(class_likelihoods(model, weights, log_odds - step))
            for step in steps
        ]
    )
    return np.concatenate([part / abs(part).sum() / 2 for part in np.split(slopes, [POSITIVES])])


@pytest.mark.parametrize("patch", [(8, 8), (34, 33), (17, 64), (64, 18)])
@pytest.mark.parametrize("fill", [None, 0, 255])
def test_haar_values_in_both_layouts(patch, fill):
    pixels = blotches(0, patch[0] + MARGIN, patch[1] + MARGIN)
    if fill is not None:
        pixels[:] = fill
    pool = pool_for(pixels)
    for index, feature in enumerate(pool.features):
        for spacing, x, y in [(1, 0, 0), (1, 35, 50), (3, 3, 48)]:
            expected = [haar_twin(feature, pixels, x + spacing * lane, y) for lane in range(16)]
            assert pool.values(index, spacing > 1, x, y) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("spread", [10, 300, 5000])
def test_a_gaussian_becomes_the_mixture_of_its_past_and_the_batch(spread):
    random = np.random.default_rng(spread)
    old, new = (random.normal(mean, spread, 80).clip(-2048, 2048).astype(np.int16) for mean in (-100, 50))
    weights = random.integers(0, 32768, 80, np.int16)
    gaussian = probe.learned(BLANK, old, weights, 4096, spread_table())
    gaussian = probe.learned(gaussian, new, weights, 1024, spread_table())
    both, shares = np.r_[old, new], np.r_[0.75 * weights, 0.25 * weights]
    assert gaussian["mean"] == pytest.approx(np.average(both, weights=shares), abs=0.6)
    assert gaussian["variance"] == pytest.approx(np.cov(both, aweights=shares, ddof=0), rel=0.01)


def test_weak_scores_are_floored_log_ratios():
    random = np.random.default_rng(0)
    weights = np.full(32, 32767, np.int16)
    for _ in range(50):
        batches = random.normal(random.uniform(-300, 300, 2), random.uniform(1, 400, 2), (32, 2)).T.astype(
            np.int16, "C"
        )
        target, background = (probe.learned(BLANK, batch, weights, 4096, spread_table()) for batch in batches)
        learner = {"target": target, "background": background}
        values = batches[:, :8].flatten()
        assert probe.scores_of(learner, values) / SCORE_ONE == pytest.approx(weak_twin(learner, values), abs=0.5)


def test_a_value_far_from_both_classes_scores_zero():
    weights = np.full(16, 32767, np.int16)
    target, background = (
        probe.learned(BLANK, np.arange(16, dtype=np.int16) * spread, weights, 4096, spread_table())
        for spread in (1, 30)
    )
    values = np.array([-2048, 2048] * 8, np.int16)
    assert not probe.scores_of({"target": target, "background": background}, values).any()


def test_no_weak_score_passes_the_bound_that_selection_relies_on():
    assert spread_table()[:, 1].max() ** 2 <= 8 * SCORE_ONE


@pytest.mark.parametrize("target", [(27, 27), (3, 3), (48, 48)])
def test_training_uses_the_weighted_bag_and_distant_negatives(target):
    pixels, weights = blotches(1, 80, 90), np.random.default_rng(0).random(POSITIVES)
    pool = pool_for(pixels, target, weights)
    bag = [(target[0] + x, target[1] + y) for y in range(-2, 3) for x in range(-2, 3)]
    negatives = pool.negatives()
    assert len(negatives) > 64
    assert np.hypot(*np.subtract(negatives, target).T).min() >= 6
    for index, feature in enumerate(pool.features[:8]):
        values = np.array([haar_twin(feature, pixels, x, y) for x, y in bag + negatives])
        learner = pool.learner(index)
        assert learner["target"]["mean"] == pytest.approx(np.average(values[:POSITIVES], weights=weights), abs=1)
        assert learner["background"]["mean"] == pytest.approx(values[POSITIVES:].mean(), abs=1)
        assert pool.instance_scores()[:, index] / SCORE_ONE == pytest.approx(weak_twin(learner, values), abs=0.6)


@pytest.mark.parametrize("shift", [(0, 0), (7, -11), (-24, 21), (20, -23)])
def test_search_finds_a_shifted_target_and_its_summed_score(shift):
    pixels = blotches(2, 84, 84)
    pool = pool_for(pixels, weights=np.exp(-probe.costs_of_distance() / ONE * 4), chosen=range(8, 32))
    at_target = pool.instance_scores()[POSITIVES // 2, 8:].sum() / SCORE_ONE
    pool.show(np.roll(pixels, shift, (1, 0)))
    peak = pool.search(0)["peak"]
    assert (peak["column"] - 27, peak["row"] - 27) == shift
    assert peak["score"] / ONE == pytest.approx(at_target, abs=24 / 32)


def test_the_cost_of_moving_prefers_the_nearer_of_two_copies():
    pixels = blotches(3, 62, 62)
    pool = pool_for(pixels, weights=np.exp(-probe.costs_of_distance() / ONE * 4), chosen=range(32))
    twice = blotches(4, 62, 62)
    twice[3:15, 3:15] = twice[33:45, 33:45] = pixels[27:39, 27:39]
    pool.show(twice)
    assert [pool.search(cost)["peak"]["column"] for cost in (0, ONE // 8)] == [3, 33]


def test_distance_costs():
    y, x = np.mgrid[-2:3, -2:3]
    assert probe.costs_of_distance() / ONE == pytest.approx(np.hypot(x, y).ravel() / 2, abs=1e-4)


@pytest.mark.parametrize("model", BagModel)
@pytest.mark.parametrize("seed", range(3))
def test_slopes_match_finite_differences(model, seed):
    random = np.random.default_rng(seed)
    costs, log_odds = random.uniform(0, 4, POSITIVES), random.normal(0, 2, 100)
    slopes = probe.slopes_of(q16(costs), q16(log_odds), model, curve_table()) / 32767
    assert slopes == pytest.approx(slopes_twin(model, np.exp(costs.min() - costs), log_odds), abs=1e-4)


def test_slopes_survive_saturated_probabilities():
    log_odds = np.r_[np.full(POSITIVES, 300), -200, -201, np.full(70, -400)]
    slopes = probe.slopes_of(EQUAL, q16(log_odds), BagModel.WEIGHTED_SUM, curve_table()) / 32767
    assert slopes[:POSITIVES] == pytest.approx(0.5 / POSITIVES, abs=1e-4)
    assert slopes[POSITIVES:28] == pytest.approx([-0.5 / (1 + 1 / np.e), -0.5 / (1 + np.e), 0], abs=1e-4)


def test_one_confident_instance_makes_a_confident_noisy_or_bag():
    weak = np.full((2 * POSITIVES, 16), -4000, np.int16)
    weak[3, 1] = weak[:POSITIVES, 2] = 4000
    log_odds = q16(np.r_[np.zeros(POSITIVES + 1), np.full(POSITIVES - 1, -50)])
    none, one, every = np.exp(probe.likelihoods_with(weak, log_odds, curve_table())[:3] / SCORE_ONE)
    assert none < 0.02
    assert min(one, every) > 0.98


def test_a_confident_instance_takes_the_pull_of_a_noisy_or_but_not_of_a_weighted_sum():
    log_odds = q16(np.r_[10, np.full(99, -6)])
    noisy_or, weighted_sum = (probe.slopes_of(EQUAL, log_odds, model, curve_table())[0] / 16383 for model in BagModel)
    assert noisy_or > 0.9
    assert weighted_sum < 0.01


@pytest.mark.parametrize("gap", [0, 3, 60, 1500])
def test_the_dynamic_logistic_is_centred_and_keeps_the_classes_within_four(gap):
    random = np.random.default_rng(gap)
    costs = random.uniform(0, 3, POSITIVES)
    scores = random.normal(5, 1, 90) + gap * ((np.arange(90) < POSITIVES) - 0.5)
    target, background = np.average(scores[:POSITIVES], weights=np.exp(-costs)), scores[POSITIVES:].mean()
    expected = (scores - (target + background) / 2) / max(1, (target - background) / 4)
    plain, dynamic = (probe.log_odds_of(q16(costs), q16(scores), kind, curve_table()) / ONE for kind in Probability)
    assert plain == pytest.approx(scores, abs=1e-4)
    assert dynamic == pytest.approx(expected, abs=0.02)


def test_vector_softplus():
    values = np.arange(-20480, 20480, 16, dtype=np.int16)
    results = np.concatenate([probe.softplus_of(row) for row in values.reshape(-1, 16)])
    assert results / SCORE_ONE == pytest.approx(softplus(values / SCORE_ONE), abs=0.032)


@pytest.mark.parametrize(("positive", "negative"), [(-4, 0), (0, -5), (40, -80)])
def test_greedy_merits_are_the_likelihood(positive, negative):
    random = np.random.default_rng(0)
    weak = random.integers(-2000, 1000, (100, 48), np.int16)
    log_odds = np.r_[random.normal(positive, 2, POSITIVES), random.normal(negative, 6, 75) - 12]
    lifted = log_odds + max(-log_odds[POSITIVES:].max(), 0) * (np.arange(100) >= POSITIVES)
    tried = lifted[:, None] + weak / SCORE_ONE
    losses = np.maximum(tried, 0) + np.log(2) * np.maximum(1 - abs(tried) / 5.16, 0) ** 4
    expected = np.log(-np.expm1(-losses[:POSITIVES].sum(0))) * 75 / POSITIVES - losses[POSITIVES:].sum(0)
    gains = probe.likelihoods_with(weak, q16(log_odds), curve_table()) / SCORE_ONE
    assert gains == pytest.approx(expected, abs=0.05, rel=0.01)


@pytest.mark.parametrize("method", RECIPES)
def test_boosting_takes_the_useful_candidates_once_each(method):
    useful = [3, 17, 40, 63]
    weak = np.random.default_rng(0).integers(-500, 500, (100, 64), np.int16)
    weak[:POSITIVES, useful] += 1000
    weak[POSITIVES:, useful] -= 1000
    chosen, scores = probe.boosted(weak, EQUAL, RECIPES[method]._asdict(), 64, curve_table())
    assert sorted(chosen[:4]) == useful
    assert sorted(chosen) == list(range(64))
    assert np.array_equal(scores / ONE, weak.sum(1) / SCORE_ONE)


def test_first_order_selection_takes_the_largest_inner_product():
    weak = np.random.default_rng(1).integers(-800, 800, (60, 48), np.int16)
    costs = probe.costs_of_distance()
    chosen, _ = probe.boosted(weak, costs, RECIPES["wmil"]._asdict(), 8, curve_table())
    for turn, choice in enumerate(chosen):
        log_odds = weak[:, chosen[:turn]].sum(1) / SCORE_ONE
        gains = slopes_twin(BagModel.WEIGHTED_SUM, np.exp(-costs / ONE), log_odds) @ weak
        assert gains[choice] == pytest.approx(np.delete(gains, chosen[:turn]).max(), abs=6)


def field_twin(pixels, patch):
    layers = layer_table()[pixels[patch // 5 :, patch % 5 :][:16, :24]].astype(float)
    return layers.reshape(4, 4, 6, 4, 16).sum((1, 3))


def test_field_distances_and_costs():
    first, second, now = (blotches(seed, 22, 29) for seed in range(3))
    distances, costs = probe.field_costs([(first, 12, 32767), (second, 3, 8192)], now, layer_table())
    template = 0.75 * field_twin(first, 12) + 0.25 * field_twin(second, 3)
    assert distances == pytest.approx([abs(field_twin(now, p) - template).sum() for p in range(POSITIVES)], rel=1e-3)
    excess = distances - distances.min()
    assert costs / ONE == pytest.approx(3 * excess / excess.mean(), abs=1e-3)


def test_the_field_favours_the_patch_that_the_target_is_really_in():
    pixels = blotches(0, 22, 29)
    _, costs = probe.field_costs([(pixels, 12, 32767)], np.roll(pixels, (-1, 2), (0, 1)), layer_table())
    assert costs.argmin() == 12 - 5 + 2
