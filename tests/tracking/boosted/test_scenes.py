"""mil, wmil and iwmil through the public tracker, on generated scenes."""

import numpy as np
import pytest
from grey_scenes import BACKGROUND, BOX, TARGET, path, scene, texture

import edgetrack

pytestmark = pytest.mark.parametrize("method", ["mil", "wmil", "iwmil"])


def started(method, box=BOX, **options):
    tracker = edgetrack.Tracker(method, **options)
    tracker.init(scene(60, 40), box)
    return tracker


@pytest.mark.parametrize("components", [None, 100])
def test_follows_a_moving_target_with_a_fixed_size(method, components):
    tracker = started(method, components=components)
    for x, y in path(100):
        result = tracker.update(scene(x, y))
        assert result.state == "tracking"
        assert result.box == pytest.approx((x, y, 40, 40), abs=3)
    assert result.box[2:] == (40, 40)
    assert tracker.memory_bytes < 2**20


def test_four_components_hold_a_plain_target(method):
    def frame(x):
        pixels = BACKGROUND // 4
        pixels[40:80, x : x + 40] = 220
        return pixels

    tracker = edgetrack.Tracker(method, components=4)
    tracker.init(frame(60), BOX)
    for x in range(60, 100):
        result = tracker.update(frame(x))
    assert result.box == pytest.approx((x, 40, 40, 40), abs=10)


def test_learns_a_target_that_changes_completely(method):
    tracker, other = started(method), texture(2, 40, 40)
    for (x, y), share in zip(path(300), np.linspace(0, 1.5, 300).clip(0, 1), strict=True):
        result = tracker.update(scene(x, y, (1 - share) * TARGET + share * other))
    assert result.box[:2] == pytest.approx((x, y), abs=5)
    assert result.confidence > 0.7 > started(method).update(scene(60, 40, other)).confidence


@pytest.mark.parametrize("cover", [0, 128, 255])
def test_a_covered_lens_is_a_loss_in_which_nothing_moves_or_is_learned(method, cover):
    tracker, undisturbed = started(method), started(method)
    for _ in range(30):
        before = tracker.update(scene(60, 40))
        undisturbed.update(scene(60, 40))
    assert before.confidence > 0.8
    for _ in range(20):
        assert tracker.update(np.full_like(BACKGROUND, cover))[:3] == (before.box, "lost", 0)
    for x, y in path(10):
        assert tracker.update(scene(x, y))[:3] == undisturbed.update(scene(x, y))[:3]


def test_a_target_that_vanishes_is_lost(method):
    def stays_lost(seed):
        tracker = started(method, seed=seed)
        for x, y in path(30):
            tracker.update(scene(x, y))
        return {tracker.update(BACKGROUND).state for _ in range(50)} == {"lost"}

    # The background has the target's statistics, so a few random features sometimes match it.
    assert sum(map(stays_lost, range(20))) >= 15


@pytest.mark.parametrize(
    "box", [(80, 10, 1, 100), (5, 60, 150, 2), (80, 60, 0.5, 0.5), (0, 0, 160, 120), (-20, 100, 40, 40)]
)
def test_awkward_boxes_do_not_drift_on_a_still_scene(method, box):
    tracker = started(method, box)
    for _ in range(200):
        result = tracker.update(scene(60, 40))
    assert result.state == "tracking"
    assert result.box == pytest.approx(box, abs=4 + max(box[2:]) / 40)
