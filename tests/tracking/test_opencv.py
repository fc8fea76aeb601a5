"""One program, run on OpenCV's trackers and on edgetrack's."""

import copy
import subprocess
import sys

import cv2
import numpy as np
import pytest

import edgetrack
from edgetrack.evaluation.runs import owned_frames
from edgetrack.sources.pattern import Pattern

needs_csrt = pytest.mark.skipif(not hasattr(cv2, "TrackerCSRT_create"), reason="CSRT comes with opencv-contrib")
EITHER = pytest.mark.parametrize(
    "create",
    [
        pytest.param(lambda: cv2.TrackerCSRT_create(), id="csrt", marks=needs_csrt),
        pytest.param(edgetrack.Tracker_create, id="edgetrack"),
    ],
)


@pytest.fixture
def scene():
    demo = Pattern(size=(160, 120), frames=12, target=(32, 32))
    return [(frame, tuple(map(round, demo.box))) for frame, _ in owned_frames(demo)]


@EITHER
def test_a_program_follows_and_draws_its_target(create, scene):
    tracker = create()
    assert tracker.init(*scene[0]) is None
    for frame, truth in scene[1:]:
        ok, box = answer = tracker.update(frame)
        assert ok is True
        assert [type(value) for value in (answer, box, *box)] == [tuple, tuple, int, int, int, int]
        assert box == pytest.approx(truth, abs=5)
        cv2.rectangle(frame, box, (1, 2, 3))
        assert frame[box[1], box[0]].tolist() == [1, 2, 3]


@EITHER
def test_a_lost_target_gives_false_and_zeros_until_the_next_init(create, scene):
    frame, box = scene[0]
    tracker = create()
    tracker.init(image=frame, boundingBox=box)
    answers = [tracker.update(image=np.zeros_like(frame)) for _ in range(10)]
    assert repr(answers[-1]) == "(False, (0, 0, 0, 0))"
    tracker.init(frame, box)
    assert tracker.update(frame)[1] == pytest.approx(box, abs=3)


def test_settings_and_confidence_are_the_trackers_own(scene):
    settings = {"method": "gramil", "components": 9, "seed": 4}
    ours, plain = edgetrack.Tracker_create(**settings), edgetrack.Tracker(**settings)
    ours.init(*scene[0])
    plain.init(*scene[0])
    for frame, _ in scene[1:]:
        result = plain.update(frame)
        assert ours.update(frame)[1] == pytest.approx(result.box, abs=0.5)
        assert ours.getTrackingScore() == result.confidence


def test_it_does_not_load_opencv():
    program = (
        "import sys, numpy, edgetrack; tracker = edgetrack.Tracker_create(); frame = numpy.zeros((64, 64), 'uint8');"
        "tracker.init(frame, (8, 8, 20, 20)); tracker.update(frame); sys.exit('cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("method", edgetrack.METHODS)
def test_a_fourth_channel_is_ignored(method):
    picture = np.random.default_rng(0).integers(0, 256, (30, 40, 4), np.uint8).repeat(4, 0).repeat(4, 1)
    boxes = []
    for frame in picture, picture[..., :3].copy():
        tracker = edgetrack.Tracker_create(method=method)
        tracker.init(frame, (60, 40, 40, 40))
        boxes.append([(tracker.update(np.roll(frame, n, 1)), tracker.getTrackingScore()) for n in range(8)])
    assert boxes[0] == boxes[1]


@pytest.mark.parametrize("make", [edgetrack.Tracker, edgetrack.Tracker_create])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_only_a_tracker_that_has_not_started_can_be_copied(make, duplicate):
    original = make()
    started = duplicate(original)
    started.init(np.zeros((48, 64), np.uint8), (8, 8, 16, 16))
    with pytest.raises(RuntimeError, match="no target"):
        original.update(np.zeros((48, 64), np.uint8))
    with pytest.raises(TypeError, match="cannot be copied"):
        duplicate(started)
