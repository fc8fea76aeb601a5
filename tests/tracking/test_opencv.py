"""One program, run on OpenCV's trackers and on edgetrack's."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import edgetrack
from edgetrack.evaluation.runs import owned_frames
from edgetrack.sources.demo import Demo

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
    demo = Demo(size=(160, 120), frames=12, target=(32, 32))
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
