"""The default method rides through the camera's own changes and the target's turns, and measures small moves."""

import cv2
import numpy as np
import pytest
from staged_scenes import BOX, HEIGHT, WIDTH, Stage, mottled, on_target, settled

import edgetrack

LIGHTS = {
    "warmer": np.diag([0.7, 1, 1.3]),
    "colder": np.diag([1.3, 1, 0.7]),
    "darker": np.eye(3) * 0.35,
    "brighter": np.eye(3) * 1.8,
    "grey": np.array([[0.114, 0.587, 0.299]] * 3),
}


@pytest.fixture(params=range(3))
def stage(request):
    return Stage(request.param, noise=3)


@pytest.mark.parametrize("light", LIGHTS)
def test_a_step_in_the_light_and_back(stage, light):
    tracker = settled(stage)
    for step in range(90):
        box = (60 + 2 * step, 100, 40, 40)
        frame = cv2.transform(stage.showing(box), LIGHTS[light]) if step < 60 else stage.showing(box)
        assert on_target(tracker.update(frame), box)


@pytest.mark.parametrize("zoom", [2.5, 0.4])
def test_a_zoom_in_five_frames(stage, zoom):
    tracker = settled(stage, (130, 90, 60, 60))
    for step in range(1, 25):
        scale = zoom ** min(step / 5, 1)
        move = cv2.getRotationMatrix2D((159.5, 119.5), 0, scale)
        frame = cv2.warpAffine(stage.showing((130, 90, 60, 60)), move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        result = tracker.update(frame)
    assert on_target(result, (160 - 30 * scale, 120 - 30 * scale, 60 * scale, 60 * scale))


def test_a_pan_of_more_than_the_targets_width_in_a_frame(stage):
    tracker = settled(stage)
    for across in [50, 100, 150, *[200] * 5]:
        box = (60 + across, 100, 40, 40)
        result = tracker.update(stage.frame((stage.target, box), shake=(across, 0)))
    assert on_target(result, box)


@pytest.mark.parametrize("degrees_a_frame", [1, 3])
def test_a_long_body_is_followed_through_a_turn(stage, degrees_a_frame):
    tracker, body = edgetrack.Tracker(), np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    body[..., :3] = mottled(5, WIDTH, HEIGHT, grain=16) // 3 + (10, 40, 160)
    body[..., 3] = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), ((160, 120), (80, 28), 0), 255, cv2.FILLED)
    for step in range(140):
        move = cv2.getRotationMatrix2D((160, 120), step * degrees_a_frame, 1)
        move[0, 2] += step - 70
        turned = cv2.warpAffine(body, move, (WIDTH, HEIGHT))
        frame = np.where(turned[..., 3:] > 127, turned[..., :3], stage.frame())
        box = cv2.boundingRect(turned[..., 3] >> 7)
        assert on_target(tracker.update(frame) if step else tracker.init(frame, box), box, 0.4)


def test_a_rise_in_exposure_that_clips_much_of_the_target(stage):
    stage.background, stage.target = stage.background // 2, stage.target // 2 + 80
    tracker = settled(stage)
    assert all(on_target(tracker.update(cv2.convertScaleAbs(stage.showing(BOX), alpha=2)), BOX) for _ in range(30))


def test_a_large_target_of_fine_texture():
    stage = Stage(0, size=(640, 480))
    stage.target = mottled(1, 300, 300, grain=2)
    tracker = stage.tracker((40, 60, 300, 300))
    for step in range(1, 40):
        box = (40 + 5 * step, 60 + 2 * step, 300, 300)
        assert on_target(tracker.update(stage.showing(box)), box, 0.7)


@pytest.mark.parametrize("hertz", [1, 5])
def test_a_vibration_of_one_pixel_reads_within_a_tenth(stage, hertz):
    tracker, phases = settled(stage, (100, 60, 120, 120)), 2 * np.pi * hertz * np.arange(60) / 30
    boxes = np.array([tracker.update(stage.showing((100 + np.sin(phase), 60, 120, 120))).box for phase in phases])
    amplitude = 2 * abs(np.mean((boxes[:, 0] + boxes[:, 2] / 2) * np.exp(1j * phases)))
    assert amplitude == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("speed", [3, 10, 60])
def test_a_small_velocity_reads_within_a_tenth(stage, speed):
    tracker = settled(stage, (40, 60, 120, 120))
    read = [tracker.update(stage.showing((40 + speed * step / 30, 60, 120, 120))).velocity[0] for step in range(60)]
    assert np.mean(read[10:]) == pytest.approx(speed, rel=0.1)
