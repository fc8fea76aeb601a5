"""Frames in which optical flow alone gives the box, and work that waits until the box is reported."""

import numpy as np
import pytest
from scenes import overlap
from staged_scenes import BOX, Stage, mottled, on_target, settled

import edgetrack


def filter_ran(tracker, frame, time=None, **options):
    tracker.time_stages()
    result = tracker.update(frame, time, **options)
    return tracker.stage_seconds["histogram"] > 0, result


@pytest.mark.parametrize(("rate", "fewest", "most"), [(5, 1, 1), (30, 0.3, 0.5), (120, 0.08, 0.2)])
def test_the_filter_runs_about_ten_times_a_second_on_a_slow_target(rate, fewest, most):
    stage, runs = Stage(0, noise=2), []
    tracker = stage.tracker(BOX)
    for step in range(1, 2 * rate):
        box = (60 + 12 * step / rate, 100, 40, 40)
        ran, result = filter_ran(tracker, stage.showing(box), step / rate)
        assert overlap(result.box, box) > 0.85
        runs.append(ran)
    assert fewest <= np.mean(runs[rate:]) <= most


@pytest.mark.parametrize("wait", range(3))
def test_a_jump_or_a_cover_is_noticed_in_its_own_frame(wait):
    stage, elsewhere = Stage(0, noise=2), (80, 90, 40, 40)
    jumping, covered = settled(stage), settled(stage)
    for tracker in [jumping, covered] * wait:
        tracker.update(stage.showing(BOX))
    assert on_target(jumping.update(stage.showing(elsewhere)), elsewhere)
    assert filter_ran(covered, stage.frame((mottled(9), (40, 80, 80, 80))), defer=True)[0]


def test_a_deferred_update_of_a_still_target_leaves_the_filter_to_catch_up():
    stage, ran_later = Stage(0, noise=2), []
    tracker = settled(stage)
    for frame in [stage.showing(BOX) for _ in range(6)]:
        assert not filter_ran(tracker, frame, defer=True)[0]
        tracker.catch_up(frame)
        ran_later.append(tracker.stage_seconds["histogram"] > 0)
    assert sum(ran_later) == 2


def test_the_filter_still_runs_for_a_caller_who_never_catches_up():
    stage = Stage(0, noise=2)
    tracker = settled(stage)
    assert any(filter_ran(tracker, stage.showing(BOX), defer=True)[0] for _ in range(6))


@pytest.mark.parametrize("method", edgetrack.METHODS)
def test_deferring_changes_no_result(method):
    stage = Stage(1, noise=2)
    frames = [stage.showing((60 + step / 2, 100, 40, 40)) if step // 5 != 4 else stage.frame() for step in range(50)]
    plain, deferring = edgetrack.Tracker(method), edgetrack.Tracker(method)
    for tracker in plain, deferring:
        tracker.init(frames[0], BOX)
    for frame in frames[1:]:
        assert deferring.update(frame, defer=True) == plain.update(frame)
        deferring.catch_up(frame)
    assert deferring.target() == plain.target()


def lost_tracker(stage):
    tracker = settled(stage)
    for _ in range(30):
        tracker.update(stage.frame())
    return tracker


def test_the_search_for_a_lost_target_waits_until_the_box_is_reported():
    stage = Stage(0, noise=2)
    tracker, frame = lost_tracker(stage), stage.frame()
    assert tracker.update(frame, defer=True).state == "lost"
    tracker.time_stages()
    tracker.catch_up(frame)
    assert tracker.stage_seconds["histogram"] > 0


def test_a_caller_who_never_catches_up_still_finds_a_lost_target():
    stage, far = Stage(0, noise=2), (240, 30, 40, 40)
    tracker = lost_tracker(stage)
    assert any(on_target(tracker.update(stage.showing(far), defer=True), far) for _ in range(30))


def test_learning_waits_until_the_box_is_reported():
    stage, learned_before, learned_after = Stage(0, noise=2), [], []
    tracker = settled(stage)
    for frame in [stage.showing((60 + 4 * step, 100, 40, 40)) for step in range(1, 10)]:
        tracker.time_stages()
        tracker.update(frame, defer=True)
        learned_before.append(tracker.stage_seconds["weights"] > 0)
        tracker.catch_up(frame)
        learned_after.append(tracker.stage_seconds["weights"] > 0)
    assert not any(learned_before)
    assert all(learned_after)


@pytest.mark.parametrize("jump", [(24, 0), (0, -32), (34, 34)])
def test_a_jump_out_of_the_narrow_window_is_followed_in_its_own_frame(jump):
    stage = Stage(0, noise=2)
    tracker = settled(stage)
    for step in range(1, 9):
        tracker.update(stage.showing((60 + 4 * step, 100, 40, 40)))
    box = (96 + jump[0], 100 + jump[1], 40, 40)
    assert on_target(tracker.update(stage.showing(box)), box, 0.75)


@pytest.mark.parametrize("seed", range(3))
def test_a_still_target_keeps_its_box_through_noise(seed):
    stage, box = Stage(seed, noise=5), (80, 50, 140, 110)
    tracker, clean = settled(stage, box), Stage(seed).showing(box)
    boxes = np.array([tracker.update(stage.with_noise(clean)).box for _ in range(300)])
    assert np.ptp(boxes[60:], axis=0).max() < 0.3


def test_a_held_box_follows_slow_growth_and_a_slow_dusk():
    stage = Stage(0, noise=2)
    tracker = settled(stage, (130, 90, 60, 60))
    for step in range(600):
        side = 60 + step / 25
        box = (160 - side / 2, 120 - side / 2, side, side)
        assert on_target(tracker.update((stage.showing(box) * (1 - step / 900)).astype(np.uint8)), box, 0.85)
