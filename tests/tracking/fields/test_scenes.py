"""The default method through the public tracker, on generated scenes: one kind of trouble each."""

import numpy as np
import pytest
from scenes import KINDS, overlap
from staged_scenes import BOX, HEIGHT, WIDTH, Stage, frames_to_find, mottled, on_target, settled

import edgetrack


@pytest.fixture(params=range(3))
def stage(request):
    return Stage(request.param, noise=3)


def test_a_target_that_leaves_the_frame_is_lost_and_is_found_at_the_other_side(stage):
    tracker = stage.tracker(BOX)
    results = {x: tracker.update(stage.showing((x, 100, 40, 40))) for x in range(56, -120, -4)}
    assert all(on_target(result, (x, 100, 40, 40)) for x, result in results.items() if x >= 0)
    assert all(result.state == "lost" for x, result in results.items() if x <= -52)
    assert frames_to_find(tracker, stage, (260, 30, 40, 40), 15) < 15


@pytest.mark.parametrize(("widening", "heightening"), [(2.5, 2.5), (0.4, 0.4), (1.4, 1.0)])
def test_follows_size_and_aspect(stage, widening, heightening):
    tracker = stage.tracker((136, 96, 48, 48))
    for share in np.linspace(0, 1, 80):
        w, h = 48 * widening**share, 48 * heightening**share
        box = (160 - w / 2, 120 - h / 2, w, h)
        result = tracker.update(stage.showing(box))
        assert on_target(result, box, 0.75)
    assert result.box[2] / result.box[3] == pytest.approx(w / h, rel=0.2)


@pytest.mark.parametrize("in_front", [True, False])
def test_a_similar_thing_that_crosses_the_target_does_not_carry_the_box_off(stage, in_front):
    similar = stage.target // 2 + mottled(77) // 2
    tracker = stage.tracker(BOX)
    for step in range(70):
        box, other = (60 + 2 * step, 100, 40, 40), (240 - 3 * step, 108, 40, 40)
        things = [(stage.target, box), (similar, other)]
        result = tracker.update(stage.frame(*(things if in_front else things[::-1])))
    assert on_target(result, box)


def test_a_slow_occluder_is_not_followed_once_the_target_is_back(stage):
    tracker, occluder = settled(stage), mottled(78, 64, 96)
    for x in range(-10, 220, 2):
        result = tracker.update(stage.frame((stage.target, BOX), (occluder, (x, 72, 64, 96))))
    assert on_target(result, BOX)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_covered_lens_is_reported_at_once_and_the_target_is_found_after(stage, level):
    tracker = settled(stage)
    for _ in range(100):
        result = tracker.update(np.full((HEIGHT, WIDTH, 3), level, np.uint8))
        assert result.state == "lost"
        assert result.confidence < 0.3
    assert overlap(result.box, BOX) > 0.8
    assert frames_to_find(tracker, stage, BOX, 3) < 3


@pytest.mark.parametrize("preset", edgetrack.PRESETS)
def test_nothing_is_taken_for_the_target_in_a_thousand_frames_of_absence(preset):
    stage = Stage(5, noise=3)
    tracker = settled(stage, preset=preset)
    states = {tracker.update(stage.frame(shake=(step, step // 3))).state for step in range(1000)}
    assert states == {"lost"}
    assert frames_to_find(tracker, stage, (200, 160, 40, 40), 30) < 30


@pytest.mark.parametrize("side", [27, 62])
def test_a_target_that_returns_at_another_size_is_found(stage, side):
    tracker = settled(stage)
    for _ in range(10):
        tracker.update(stage.frame())
    assert frames_to_find(tracker, stage, (200, 40, side, side), 300) < 300


def test_frame_times_carry_the_box_over_dropped_frames(stage):
    tracker = stage.tracker((10, 100, 24, 24))
    for step in [*range(1, 16), 25, 26, 36, 37]:
        box = (10 + 7 * step, 100, 24, 24)
        result = tracker.update(stage.showing(box), step / 30)
        assert on_target(result, box)
    assert result.velocity == pytest.approx((210, 0), abs=15)


def test_a_small_target_is_followed_at_twice_its_size_a_frame(stage):
    tracker = stage.tracker((4, 100, 14, 14))
    for x in 4 + np.cumsum(np.minimum(2 * np.arange(17), 28)):
        assert on_target(tracker.update(stage.showing((x, 100, 14, 14))), (x, 100, 14, 14), 0.5)


def test_camera_shake(stage):
    tracker = stage.tracker((140, 100, 40, 40))
    for across, down in np.random.default_rng(0).integers(-16, 17, (60, 2)):
        box = (140 + across, 100 + down, 40, 40)
        assert on_target(tracker.update(stage.frame((stage.target, box), shake=(across, down))), box, 0.8)


@pytest.mark.parametrize("gain", [0.5, 1.5])
def test_a_sudden_change_of_light(stage, gain):
    tracker = settled(stage)
    for _ in range(5):
        result = tracker.update((stage.showing(BOX) * gain).clip(0, 255).astype(np.uint8))
    assert on_target(result, BOX)


@pytest.mark.parametrize(("kind", "side"), [*((kind, 60) for kind in KINDS), ("bgr", 150)])
def test_a_still_target_neither_jitters_nor_drifts(stage, kind, side):
    box = (100.3, 50.6, side, side)
    tracker = edgetrack.Tracker()
    tracker.init(KINDS[kind](stage.showing(box)), box)
    boxes = np.array([tracker.update(KINDS[kind](stage.showing(box))).box for _ in range(80)])
    centres = boxes[40:, :2] + boxes[40:, 2:] / 2  # once the model has settled
    assert np.sqrt(centres.var(axis=0).sum()) < 0.2
    assert overlap(boxes[-1], box) > 0.93


@pytest.mark.parametrize("aspect", [1 / 20, 1 / 4, 1 / 2, 1, 1.5, 3, 20])
def test_the_default_tracker_stays_under_one_and_a_half_megabytes(aspect):
    assert Stage(0).tracker((10, 10, 40 * aspect**0.5, 40 / aspect**0.5)).memory_bytes < 1_500_000


def hard_clip(seed):
    """A target that wanders, breathes, changes its looks and passes behind a post."""
    stage, other, post = Stage(seed, noise=6), mottled(seed + 500), mottled(seed + 600, 16, 240)
    for step in range(120):
        w, h = 36 + 12 * np.sin(step / 23 + seed), 40 + 12 * np.sin(step / 23 + seed + 0.6)
        box = (140 + 110 * np.sin(step / 19 + 1), 100 + 70 * np.sin(step / 11 + seed), w, h)
        looks = (stage.target * (1 - step / 150) + other * (step / 150)).astype(np.uint8)
        yield stage.frame((looks, box), (post, (150, 0, 20, 240))), box


@pytest.mark.parametrize(("preset", "least"), [("fast", 0.82), ("balanced", 0.85), ("accurate", 0.85)])
def test_accuracy_has_not_fallen(preset, least):
    overlaps = []
    for seed in range(6):
        clip, tracker = hard_clip(seed), edgetrack.Tracker(preset=preset)
        tracker.init(*next(clip))
        overlaps += [overlap(tracker.update(frame).box, box) for frame, box in clip]
    assert np.mean(overlaps) > least
