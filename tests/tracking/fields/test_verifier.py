import cv2
import numpy as np
import pytest
from probes import in_each_build
from scenes import as_yuv
from stage_support import PIXEL, UNIT, centre_box
from staged_scenes import Stage, mottled

from edgetrack.tracking.methods.verifier import weight_table

pytestmark = in_each_build("probe_verifier")

BOX, CENTRED = (100, 80, 48, 40), centre_box(124, 100, 48, 40)


@pytest.mark.parametrize("rectified", [True, False])
@pytest.mark.parametrize(
    ("side", "inputs", "kernel", "stride", "outputs"),
    [(32, 6, 3, 2, 16), (8, 32, 3, 1, 32), (8, 68, 1, 1, 32), (8, 16, 1, 1, 64), (4, 32, 4, 4, 64)],
)
def test_a_layer_equals_its_twin(probe, side, inputs, kernel, stride, outputs, rectified):
    rng = np.random.default_rng(0)
    pixels = rng.integers(-2000, 2000, (side, side, inputs), np.int16)
    pixels *= rng.random(pixels.shape) < 0.6
    weights = rng.integers(-9000, 9000, (kernel, kernel, inputs, outputs), np.int16)
    biases = rng.integers(-500, 500, outputs, np.int16)
    padded = np.pad(pixels.astype(int), [(int(kernel == 3),) * 2] * 2 + [(0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[:3])[::stride, ::stride, 0]
    sums = ((patches[..., None] * weights + 2**14) >> 15).sum(axis=(2, 3, 4)) + biases
    expected = (4 * sums).clip(0 if rectified else -15 * 1024, 15 * 1024)
    assert np.array_equal(probe.convolve(pixels, weights, biases, stride, rectified, 4), expected)


@pytest.mark.parametrize("convert", [np.asarray, as_yuv])
def test_a_crop_is_twice_the_box_in_yuv(probe, convert):
    frame = mottled(0, 320, 240, grain=24)
    _, crop = probe.Verifier(weight_table()).verify(convert(frame), centre_box(160, 120, 64, 32))
    wanted = cv2.resize(
        cv2.cvtColor(frame[88:152, 96:224], cv2.COLOR_BGR2YCrCb), (32, 32), interpolation=cv2.INTER_AREA
    )
    assert abs(np.moveaxis(crop, 0, 2) - (wanted[..., [0, 2, 1]] - (0, 128, 128))).mean() < 1.5


def test_a_crop_marks_what_lies_outside_the_frame(probe):
    black = np.zeros((240, 320), np.uint8)
    _, crop = probe.Verifier(weight_table()).verify(black, centre_box(16, 232, 32, 32))
    assert np.array_equal(crop[0], np.pad(np.ones((20, 24)), [(0, 12), (8, 0)]))


def test_compensation_undoes_a_change_of_exposure(probe):
    frame, verifier = mottled(0, 320, 240) // 2 * 2, probe.Verifier(weight_table())
    _, before = verifier.verify(frame, CENTRED)
    verifier.compensation = {"gain": 2 * UNIT, "cast_u": 0, "cast_v": 0, "is_grey": False}
    assert abs(verifier.verify(frame // 2, CENTRED)[1] - before).mean() < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_it_knows_its_target_from_another_thing_and_from_the_background(probe, seed):
    stage, verifier = Stage(seed, noise=3), probe.Verifier(weight_table())
    verifier.add_reference(stage.showing(BOX), CENTRED, 0)
    frames = stage.frame((stage.target, BOX), shake=(90, 50)), stage.frame((mottled(99), BOX)), stage.frame()
    target, other, background = (verifier.verify(frame, CENTRED)[0]["target"] / UNIT for frame in frames)
    assert target > 2
    assert background < 0
    assert other < target - 5


@pytest.mark.parametrize("given", [(132, 94, 48, 40), (124, 100, 62, 34), (118, 104, 38, 32)])
def test_its_correction_takes_out_most_of_the_error_in_a_box(probe, given):
    stage, verifier = Stage(0, noise=3), probe.Verifier(weight_table())
    verifier.add_reference(stage.showing(BOX), CENTRED, 0)
    correction = np.array([*verifier.verify(stage.showing(BOX), centre_box(*given))[0]["correction"].values()]) / UNIT
    truth, given = np.array([*CENTRED.values()]) / PIXEL, np.array(given)
    wanted = np.r_[(truth - given)[:2] / given[2:], np.log(truth / given)[2:]]
    assert abs(correction - wanted).sum() < abs(wanted).sum() / 2


@pytest.mark.parametrize("orientation", range(8))
def test_the_right_orientation_undoes_any_mirroring_or_quarter_turn(probe, orientation):
    stage, verifier = Stage(0, size=(240, 240)), probe.Verifier(weight_table())
    verifier.add_reference(stage.showing((96, 96, 48, 48)), box := centre_box(120, 120, 48, 48), 0)
    frame = stage.showing((104, 93, 40, 48))
    upright = verifier.verify(frame, box)[0]
    x, y, width, height = upright["correction"].values()
    if orientation & 4:
        frame, (x, y, width, height) = frame.swapaxes(0, 1), (y, x, height, width)
    across, down = -1 if orientation & 1 else 1, -1 if orientation & 2 else 1
    verdict = verifier.verify(frame[::down, ::across], box, orientation)[0]
    assert verdict["target"] == pytest.approx(upright["target"], abs=UNIT / 4)
    assert [*verdict["correction"].values()] == pytest.approx([x * across, y * down, width, height], abs=UNIT / 100)
