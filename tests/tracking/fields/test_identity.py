"""When the default method says `tracking`, it is on its target: not on an occluder, the background or a look-alike."""

import cv2
import numpy as np
import pytest
from scenes import KINDS
from staged_scenes import BOX, Stage, frames_to_find, mottled, on_target, settled

import edgetrack


@pytest.fixture(params=range(3))
def stage(request):
    return Stage(request.param, noise=3)


def is_found_in(target, frames):
    tracker = edgetrack.Tracker()
    tracker.resume(target)
    return any(tracker.update(frame).state == "tracking" for frame in frames)


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_a_slow_occluder_ends_in_lost_and_is_not_saved(stage, rate):
    tracker, occluder = stage.tracker(BOX), mottled(78, 64, 96) // 3 + np.uint8([30, 110, 60])
    for step in range(1, 3 * rate):
        x = min(-10 + 25 * step / rate, 48)
        result = tracker.update(stage.frame((stage.target, BOX), (occluder, (x, 72, 64, 96))), step / rate)
    assert result.state == "lost"
    assert not is_found_in(tracker.target(), (stage.frame((occluder, (150, 60, 64, 96))) for _ in range(30)))
    assert frames_to_find(tracker, stage, BOX, 10) < 10


def test_a_target_that_fades_into_the_background_is_lost(stage):
    tracker = settled(stage)
    for share in np.linspace(1, -0.2, 120).clip(0):
        result = tracker.update(cv2.addWeighted(stage.showing(BOX), share, stage.frame(), 1 - share, 0))
    assert result.state == "lost"
    assert frames_to_find(tracker, stage, BOX, 10) < 10


def test_a_box_drawn_on_plain_noise_is_lost(stage):
    frames = (stage.with_noise(np.full_like(stage.background, 90)) for _ in range(100))
    tracker = edgetrack.Tracker()
    tracker.init(next(frames), BOX)
    states = [tracker.update(frame).state for frame in frames]
    assert set(states[5:]) == {"lost"}


@pytest.mark.parametrize("components", [20, 30, 76])
def test_a_twin_that_was_seen_beside_the_target_is_not_taken_for_it(stage, components):
    twin = stage.target, (150, 110, 40, 40)
    tracker = edgetrack.Tracker(components=components)
    tracker.init(stage.frame(twin, (stage.target, BOX)), BOX)
    for _ in range(30):
        tracker.update(stage.frame(twin, (stage.target, BOX)))
    states = [tracker.update(stage.frame((stage.target, (150 + step / 2, 110, 40, 40)))).state for step in range(150)]
    assert set(states[3:]) == {"lost"}
    for _ in range(15):
        result = tracker.update(stage.frame((stage.target, (225, 110, 40, 40)), (stage.target, BOX)))
    assert on_target(result, BOX)


@pytest.mark.parametrize("course", [(-2, 0), (0, -1.5)])
def test_twins_that_cross_keep_their_paths(stage, course):
    tracker = edgetrack.Tracker()
    for step in range(-50, 40):
        box, twin = (140 + 2 * step, 100, 40, 40), (140 + course[0] * step, 108 + course[1] * step, 40, 40)
        frame = stage.frame((stage.target, box), (stage.target, twin))
        result = tracker.init(frame, box) if step == -50 else tracker.update(frame)
    assert on_target(result, box)


@pytest.mark.parametrize("turned", [np.fliplr, np.rot90])
def test_a_target_that_returns_facing_another_way_is_found(stage, turned):
    tracker = settled(stage)
    for _ in range(30):
        tracker.update(stage.frame())
    stage.target = np.ascontiguousarray(turned(stage.target))
    assert frames_to_find(tracker, stage, (200, 60, 40, 40), 30) < 30


@pytest.mark.parametrize("kind", ["bgr", "grey"])
@pytest.mark.parametrize("zoom", [0.4, 0.65, 1, 1.6, 2.5])
def test_the_whole_frame_is_searched_at_every_size_within_half_a_second(kind, zoom):
    stage, convert, side = Stage(1, noise=3, size=(640, 480)), KINDS[kind], 64 * zoom
    first, later = (80, 70, 64, 64), (600 - side, 450 - side, side, side)
    tracker = edgetrack.Tracker()
    tracker.init(convert(stage.showing(first)), first)
    seen, gone, back = (convert(frame) for frame in (stage.showing(first), stage.frame(), stage.showing(later)))
    for frame in [seen] * 15 + [gone] * 60 + [back] * 15:
        result = tracker.update(frame)
    assert on_target(result, later)
