"""Correcting a tracker with a detector's late boxes."""

import numpy as np
import pytest
from scenes import overlap
from staged_scenes import BOX, Stage, mottled, on_target, settled

import edgetrack

LATE = 6  # Frames.
ELSEWHERE = (220, 40, 40, 40)


def wandering(step):
    return 130 + 70 * np.sin(step / 25), 100 + 50 * np.sin(step / 17), 48, 48


def followed(stage, first_box, detection_at, frames=150, others=()):
    """The boxes of a run that is given a detection three times a second, 200 ms late."""
    tracker, boxes = edgetrack.Tracker(), []
    tracker.init(stage.frame(*others, (stage.target, wandering(0))), first_box, 0)
    for step in range(1, frames):
        boxes.append(tracker.update(stage.frame(*others, (stage.target, wandering(step))), step / 30).box)
        if step % 10 == LATE and detection_at:
            tracker.correct(detection_at(step - LATE), (step - LATE) / 30)
    return np.array(boxes)


def overlaps(boxes):
    return np.array([overlap(box, wandering(step)) for step, box in enumerate(boxes, 1)])


def noisy(seed):
    random = np.random.default_rng(seed)

    def detection_at(step):
        x, y, w, h = wandering(step)
        sides, shift = np.exp(random.normal(0, 0.05, 2)) * w, random.normal(0, 0.05 * w, 2)
        return *(shift + np.array([x + w / 2, y + h / 2]) - sides / 2), *sides

    return detection_at


def test_late_detections_mend_the_place_and_size_of_a_box_on_a_part():
    x, y, _, _ = wandering(0)
    assert overlaps(followed(Stage(0), (x, y, 30, 34), None))[-30:].mean() < 0.7
    assert overlaps(followed(Stage(0), (x, y, 30, 34), wandering))[-30:].mean() > 0.88


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_detector_makes_a_good_track_neither_worse_nor_jerkier(seed):
    def jerk(boxes):
        return abs(np.diff(boxes - [wandering(step + 1) for step in range(len(boxes))], axis=0)).mean()

    alone, corrected = (followed(Stage(seed, 2), wandering(0), detector) for detector in (None, noisy(seed)))
    assert overlaps(corrected).mean() > overlaps(alone).mean() - 0.015
    assert jerk(corrected) < jerk(alone) * 1.15


@pytest.mark.parametrize("is_twin", [False, True])
def test_one_wild_detection_does_not_steal_the_track(is_twin):
    stage, wild = Stage(1), (262, 10, 48, 48)
    others = [(stage.target if is_twin else mottled(9), wild)]
    boxes = followed(stage, wandering(0), lambda step: wild if step % 50 == 40 else wandering(step), others=others)
    assert overlaps(boxes).min() > 0.7


def test_two_detections_in_a_row_move_a_sound_track():
    stage, other = Stage(1), mottled(9)
    tracker, frame = settled(stage), stage.frame((stage.target, BOX), (other, ELSEWHERE))
    for _ in range(2):
        assert on_target(tracker.update(frame), BOX)
        tracker.correct(ELSEWHERE)
    assert on_target(tracker.update(frame), ELSEWHERE)


@pytest.mark.parametrize("method", edgetrack.METHODS)
def test_a_detection_ends_a_loss(method):
    stage = Stage(2)
    tracker = settled(stage, method=method)
    assert [tracker.update(np.full_like(stage.background, 90)).state for _ in range(20)][-1] == "lost"
    tracker.correct(ELSEWHERE)
    assert all(on_target(tracker.update(stage.showing(ELSEWHERE)), ELSEWHERE) for _ in range(10))


def test_a_target_that_returns_looking_different_is_taken_up_and_what_was_learned_is_kept():
    stage = Stage(2)
    tracker, changed = settled(stage), stage.frame((mottled(40), ELSEWHERE))
    first_keyframe = tracker.target().keyframes[0]
    assert [tracker.update(changed).state for _ in range(20)][-1] == "lost"
    for step in range(90):
        if step % 10 == 0:
            tracker.correct(ELSEWHERE)
        result = tracker.update(changed)
        assert on_target(result, ELSEWHERE) or (0 < step < 30)
    assert tracker.target().keyframes[0] == first_keyframe


def test_a_bad_correction_is_refused_and_changes_nothing():
    stage = Stage(0)
    tracker, twin = settled(stage), settled(stage)
    for each in tracker, twin:
        each.update(stage.showing(BOX), 10)
    for box, time, error in [
        (BOX, 8.9, "in the last second, from 9.000 to 10.000"),
        (BOX, 10.1, "in the last second"),
        (BOX, np.nan, "finite"),
        ((0.1, 0.1, 0.2, 0.2), 10, "pixels"),
        ((900, 900, 40, 40), 10, "partly inside"),
    ]:
        with pytest.raises(ValueError, match=error):
            tracker.correct(box, time)
    assert tracker.update(stage.showing(BOX), 10.1) == twin.update(stage.showing(BOX), 10.1)
    with pytest.raises(RuntimeError, match="no target"):
        edgetrack.Tracker().correct(BOX)
    tracker.resume(tracker.target())
    with pytest.raises(RuntimeError, match="no frame since"):
        tracker.correct(BOX)


@pytest.mark.parametrize("method", ["fields", "gramil", "mil"])
def test_any_run_of_corrections_gives_finite_boxes(method):
    stage, random = Stage(0), np.random.default_rng(0)
    for first in BOX, (60, 100, 0.5, 3), (-200, -200, 900, 900):
        tracker, frame = stage.tracker(first, method=method), stage.showing(BOX)
        for step in range(1, 60):
            sides = (
                np.exp(random.uniform(-3, 7, 2)) if step % 6 < 2 else np.array(tracker.box_at()[2:]).clip(2, 900) * 1.3
            )
            tracker.correct((*(random.uniform((2, 2), (318, 238)) - sides / 2), *sides))
            box = tracker.update(frame, step / 3).box
            assert np.isfinite(box).all()
            assert min(box[2:]) > 0
