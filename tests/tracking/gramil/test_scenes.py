"""Gra-MIL through the public tracker, on generated scenes."""

import numpy as np
import pytest
from grey_scenes import BACKGROUND, BOX, TARGET, path, scene, texture

import edgetrack


def started(box=BOX, **options):
    tracker = edgetrack.Tracker("gramil", **options)
    tracker.init(scene(60, 40), box)
    return tracker


@pytest.mark.parametrize(("components", "tolerance"), [(4, 4), (25, 2), (50, 2), (100, 2)])
def test_follows_a_moving_target_with_a_fixed_size(components, tolerance):
    tracker = started(components=components)
    for x, y in path(100):
        result = tracker.update(scene(x, y))
        assert result.state == "tracking"
        assert result.box[:2] == pytest.approx((x, y), abs=tolerance)
        assert result.box[2:] == (40, 40)
    assert tracker.memory_bytes < 2**20


def test_learns_a_target_that_changes_completely():
    tracker, other = started(), texture(2, 40, 40)
    for (x, y), share in zip(path(150), np.linspace(0, 1.5, 150).clip(0, 1), strict=True):
        result = tracker.update(scene(x, y, (1 - share) * TARGET + share * other))
    assert result.box[:2] == pytest.approx((x, y), abs=3)
    assert result.confidence > 0.5 > started().update(scene(60, 40, other)).confidence


@pytest.mark.parametrize("cover", [np.zeros_like(BACKGROUND), BACKGROUND], ids=["black", "background"])
def test_holds_still_and_learns_nothing_while_lost(cover):
    tracker, undisturbed = started(), started()
    for _ in range(30):
        before = tracker.update(scene(60, 40))
        undisturbed.update(scene(60, 40))
    assert before.confidence > 0.6
    for _ in range(50):
        result = tracker.update(cover)
        assert (result.state, result.box) == ("lost", before.box)
        assert result.confidence < 0.25
    for x, y in path(10):
        assert tracker.update(scene(x, y))[:3] == undisturbed.update(scene(x, y))[:3]


@pytest.mark.parametrize(
    "box", [(80, 10, 1, 100), (5, 60, 150, 2), (80, 60, 1, 1), (0, 0, 160, 120), (-20, 100, 40, 40)]
)
def test_awkward_boxes_stay_on_a_still_scene(box):
    tracker = started(box)
    for _ in range(30):
        result = tracker.update(scene(60, 40))
    assert result.state == "tracking"
    assert result.box == pytest.approx(box, abs=1 + max(box[2:]) / 30)
