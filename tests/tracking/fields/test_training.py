import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, UNIT, geometries, new_stages, patches, point

pytestmark = [in_each_build("probe_fields"), geometries]
X, Y = 3.25, 4.5


def noisy_stages(probe, shape):
    stages, rng = new_stages(probe, shape), np.random.default_rng(0)
    stages.feature_map[:] = rng.integers(-1500, 1500, stages.feature_map.shape)
    for index in range(stages.filter[::2, ::2, 0].size):
        stages.component(index)[1][:] = rng.normal(0, 12000 / np.sqrt(stages.filter.size), (2, 2, 16))
    stages.fold()
    return stages


def scores_of(stages, taps):
    return np.einsum("rcyxl,yxl->rc", patches(stages.feature_map, taps), taps) / 2**15


def loss_of(stages, taps):
    y, x = np.indices(stages.scores.shape)
    width = stages.bag_width / 256
    wanted = UNIT * np.exp(-((x - X) ** 2 + (y - Y) ** 2) / (2 * width**2))
    errors = wanted - scores_of(stages, taps)
    errors = np.where(wanted < UNIT // 20, np.minimum(errors + FIELDS["negative_margin"], 0), errors)
    return (errors**2).sum()


def step(stages, share):
    stages.scores[:] = scores_of(stages, stages.filter)
    stages.step_weights(point(int(256 * X), int(256 * Y)), int(share * UNIT))


def test_the_step_descends_the_losss_gradient(probe, shape):
    stages = noisy_stages(probe, shape)
    before = stages.filter.astype(float)
    step(stages, 0.5)
    # Components that tile the filter each have their own taps' direction.
    tiling = [stages.component(index)[2] for index in range(before[::2, ::2, 0].size)]
    direction = np.reshape(tiling, (len(before) // 2, -1, 2, 2, 16)).swapaxes(1, 2).ravel()
    taps, slopes = np.random.default_rng(1).choice(before.size, 16, replace=False), []
    for tap in taps:
        nudge = (np.arange(before.size) == tap).reshape(before.shape)
        slopes.append(loss_of(stages, before - nudge) - loss_of(stages, before + nudge))
    assert direction[taps] @ slopes / np.linalg.norm(direction[taps]) / np.linalg.norm(slopes) > 0.98


def test_the_steps_length_is_polyaks(probe, shape):
    """To first order, a share of the step takes twice that share off a squared error."""
    stages = noisy_stages(probe, shape)
    kept = stages.filter * (FIELDS["kept_weight"] / 2**15)
    step(stages, 0.3)
    change = (stages.filter - kept) / 100
    slope = (loss_of(stages, kept - change) - loss_of(stages, kept + change)) * 50
    assert slope / loss_of(stages, kept) == pytest.approx(2 * 0.3, rel=0.1)


def test_steps_lead_to_a_peak_on_the_target(probe, shape):
    stages = noisy_stages(probe, shape)
    first_loss = loss_of(stages, stages.filter)
    for _ in range(12):
        step(stages, 0.5)
    assert loss_of(stages, stages.filter) < first_loss / 10
    stages.scores[:] = scores_of(stages, stages.filter)
    assert stages.best_match(256, False)["position"] == pytest.approx(point(256 * X, 256 * Y), abs=64)


def test_a_blank_window_teaches_nothing(probe, shape):
    stages = new_stages(probe, shape)
    step(stages, 1)
    assert not stages.filter.any()
