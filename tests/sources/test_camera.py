import builtins
import os
import time

import fake_picamera2
import numpy as np
import pytest
from app_support import output_of
from fake_board import Clock, Sensor
from fake_picamera2 import JUNK

from edgetrack.pointing import focal_length
from edgetrack.sources import camera as camera_module
from edgetrack.sources.base import CameraDownError, SourceError
from edgetrack.sources.camera import Camera, FramePendingError
from edgetrack.tracking.frames import LimitedRangeYUV420


@pytest.fixture
def board(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(camera_module, "time", clock)
    return fake_picamera2.install(monkeypatch, clock=clock, paced=True)


def noise(_number, width, height):
    random = np.random.default_rng(1)
    return tuple(random.integers(0, JUNK, (height // step, width // step), dtype=np.uint8) for step in (1, 2, 2))


def next_time(camera, board):
    """Borrow as the loop does, and check that no call waits long."""
    for _ in range(1000):
        began = board.clock.now
        try:
            with camera.borrow() as capture:
                return capture.time
        except FramePendingError:
            pass
        finally:
            assert board.clock.now - began <= 0.5
    raise AssertionError("the camera neither gave a frame nor was reported down")


@pytest.mark.parametrize("model", ["imx219", "webcam"])
@pytest.mark.parametrize(("hflip", "vflip"), [(False, False), (True, False), (False, True), (True, True)])
def test_lends_the_cameras_own_memory_without_padding(board, model, hflip, vflip):
    board.sensors[0] = Sensor(model, scene=noise, usb_size=(322, 242))
    with Camera(size=(322, 242), hflip=hflip, vflip=vflip).borrow() as capture:
        for plane, expected in zip(capture.frame, noise(0, 322, 242), strict=True):
            np.testing.assert_array_equal(plane, expected[:: -1 if vflip else 1, :: -1 if hflip else 1])
    assert isinstance(capture.frame, LimitedRangeYUV420) == (model == "webcam")
    assert all((plane == JUNK).all() for plane in capture.frame)


@pytest.mark.parametrize(
    ("model", "size", "rate", "mode", "note"),
    [
        ("imx219", (640, 480), 30, (1640, 1232), ""),
        ("imx219", (1920, 1080), 30, (1640, 1232), ""),
        ("imx219", (1920, 1080), 15, (3280, 2464), ""),
        ("imx219", (320, 240), 120, (640, 480), "crops its view"),
        ("imx219", (320, 240), 500, (640, 480), "gives 207 frames a second"),
        ("imx708", (640, 360), 30, (2304, 1296), ""),
        ("imx708", (640, 360), 60, (2304, 1296), "gives 56 frames a second"),
        ("ov5647", (640, 480), 30, (1296, 972), ""),
    ],
)
def test_sensor_mode_has_the_full_view_unless_speed_is_asked_for(board, caplog, model, size, rate, mode, note):
    board.sensors[0].model = model
    next_time(Camera(size=size, rate=rate), board)
    assert (board.camera.mode["size"], board.camera.mode["bit_depth"]) == (mode, 10)
    assert board.camera.config["raw"] is None
    assert note in caplog.text if note else not caplog.text


@pytest.mark.parametrize(
    ("options", "controls"),
    [
        ({"rate": 50}, {"FrameDurationLimits": (20_000, 20_000)}),
        ({"exposure": 2000.0, "gain": 4}, {"ExposureTime": 2000, "AnalogueGain": 4.0}),
        ({"focus": "auto"}, {"AfMode": 2}),
        ({"focus": 0.0}, {"AfMode": 0, "LensPosition": 0.0}),
    ],
)
def test_options_become_controls(board, options, controls):
    board.sensors[0].model = "imx708"
    next_time(Camera(**options), board)
    assert board.camera.controls == {"FrameDurationLimits": (33_333, 33_333), "AfMode": 2} | controls


@pytest.mark.parametrize(
    "options",
    [
        {"index": -1},
        {"size": (641, 480)},
        {"size": (0, 0)},
        {"rate": 0},
        {"rate": 0.05},
        {"rate": float("nan")},
        {"exposure": 0},
        {"gain": float("inf")},
        {"focus": "near"},
        {"focus": -1.0},
    ],
)
def test_impossible_options_are_refused_at_once(options):
    with pytest.raises(SourceError, match=": use "):
        Camera(**options)


@pytest.mark.parametrize(
    ("model", "options", "controls", "note"),
    [
        ("imx219", {"focus": "auto"}, {}, ""),
        ("imx219", {"focus": 2.0}, {}, "no focus control"),
        ("imx219", {"gain": 50}, {"AnalogueGain": 10.666667}, "gain of 50: using the nearest, 10.67"),
        ("imx708", {"gain": 1}, {"AnalogueGain": 1.1228070, "AfMode": 2}, "gain of 1: using the nearest, 1.12"),
        ("imx708", {"gain": 1.12}, {"AnalogueGain": 1.1228070, "AfMode": 2}, ""),
        ("imx708", {"focus": 40.0}, {"AfMode": 0, "LensPosition": 32}, "focus of 40: using the nearest, 32"),
        ("webcam", {"gain": 2}, {}, "no gain control"),
    ],
)
def test_a_control_that_this_camera_lacks_becomes_the_nearest(board, caplog, model, options, controls, note):
    board.sensors[0].model = model
    next_time(Camera(**options), board)
    board.camera.controls.pop("FrameDurationLimits", None)
    assert board.camera.controls == pytest.approx(controls)
    assert note in caplog.text if note else not caplog.text


def test_a_module_3_starts_with_little_contiguous_memory(board):
    board.sensors[0].model, board.cma_bytes = "imx708", 20e6
    next_time(Camera(), board)
    assert board.camera.mode["size"] == (2304, 1296)


@pytest.mark.parametrize("own_file", [None, "/etc/mine.yaml"])
def test_a_pi_5_that_was_taken_for_a_pi_4_on_import_finds_its_camera(board, monkeypatch, own_file):
    real_import = builtins.__import__

    def early_import(name, *arguments, **keywords):
        if name == "picamera2":
            fake_picamera2.export_pipeline_file()
        return real_import(name, *arguments, **keywords)

    board.is_pi_5 = True
    monkeypatch.setattr(os, "environ", {"LIBCAMERA_RPI_CONFIG_FILE": own_file} if own_file else {})
    monkeypatch.setattr(builtins, "__import__", early_import)
    next_time(Camera(), board)
    assert os.environ.get("LIBCAMERA_RPI_CONFIG_FILE") == own_file


def test_a_camera_without_raw_frames_is_final_and_is_freed(board):
    board.sensors[0] = sensor = Sensor("webcam", usb_formats=("MJPEG",))
    with pytest.raises(SourceError, match="gives MJPEG") as raised:
        next_time(Camera(), board)
    assert not isinstance(raised.value, CameraDownError)
    assert not sensor.owner


def test_adjustments_are_logged_once(board, caplog):
    board.sensors[0] = Sensor("webcam")
    camera = Camera(size=(400, 300), rate=10)
    for _ in range(3):
        next_time(camera, board)
        camera.close()
    assert len(caplog.messages) == 2
    assert "640x480 frames, not 400x300" in caplog.text
    assert "sets its own frame rate" in caplog.text


def test_usb_cameras_are_numbered_last(board):
    board.sensors[:] = Sensor("webcam", busy=True), Sensor()
    next_time(Camera(0), board)
    with pytest.raises(CameraDownError, match="busy"):
        next_time(Camera(1), board)
    with pytest.raises(CameraDownError, match=r"no camera 2.*0 \(imx219\), 1 \(webcam\)"):
        next_time(Camera(2), board)


def test_frame_age_does_not_grow_behind_a_slow_tracker(board):
    camera = Camera()
    for _ in range(50):
        with camera.borrow() as capture:
            assert 0 <= board.clock.now - capture.time < 1 / 30
            board.clock.sleep(0.11)


@pytest.mark.parametrize("offset", [None, 3600.0])
def test_missing_or_foreign_timestamp_becomes_the_arrival_time(board, offset):
    board.sensors[0].clock_offset = offset
    assert next_time(Camera(), board) == board.clock.now


@pytest.mark.parametrize(
    ("options", "start_delay", "period"), [({}, 4, 1 / 30), ({"rate": 0.2}, 35, 5), ({"exposure": 3e6}, 21, 3)]
)
def test_slow_is_not_dead(board, options, start_delay, period):
    board.sensors[0].start_delay = start_delay
    camera = Camera(**options)
    times = [next_time(camera, board) for _ in range(8)]
    np.testing.assert_allclose(np.diff(times), period, rtol=1e-3)
    assert board.opens == 1
    assert len(board.camera.free) == board.camera.config["buffer_count"]


def test_a_pause_is_not_silence_and_leaves_no_stale_frame(board):
    board.sensors[0].start_delay = 1
    camera = Camera()
    with pytest.raises(FramePendingError), camera.borrow():
        pass
    for _ in range(2):
        board.clock.sleep(60)
        assert board.clock.now - next_time(camera, board) < 0.04
    assert board.opens == 1


FAULTS = {
    "no camera found": lambda board, on: board.sensors.__setitem__(slice(None), [] if on else [Sensor()]),
    "is busy": lambda board, on: setattr(board.sensors[0], "busy", on),
    "sends no frames": lambda board, on: setattr(board.sensors[0], "silent", on),
    "usermod": lambda board, on: setattr(board, "heap_error", PermissionError() if on else None),
    "needs /dev/dma_heap": lambda board, on: setattr(board, "heap_error", RuntimeError("no heap") if on else None),
    "Cannot allocate memory.*cma-128": lambda board, on: setattr(board, "heap_exhausted", on),
}


@pytest.mark.parametrize("message", FAULTS)
def test_fault_at_boot_is_reported_until_it_clears_and_leaks_nothing(board, message):
    camera = Camera()
    FAULTS[message](board, True)
    for _ in range(3):
        with pytest.raises(CameraDownError, match=message) as raised:
            next_time(camera, board)
        assert "\n" not in str(raised.value)
    FAULTS[message](board, False)
    next_time(camera, board)
    assert board.leaks == 0


def test_silence_mid_stream_is_found_quickly_and_survived(board):
    camera, sensor = Camera(), board.sensors[0]
    for _ in range(3):
        with camera.borrow() as capture:  # `capture` goes on viewing a buffer, as in any loop
            pass
        sensor.silent = True
        with pytest.raises(CameraDownError, match="sends no frames"):
            next_time(camera, board)
        assert board.clock.now - capture.time < 1.5
        with pytest.raises(CameraDownError, match="sends no frames"), camera.borrow():
            pass
        sensor.silent = False
    camera.close()
    assert (board.opens, board.leaks, sensor.owner) == (4, 0, None)


def test_unplugging_while_a_frame_is_out(board):
    camera = Camera()
    with camera.borrow():
        board.sensors.pop().unplugged = True
    with pytest.raises(CameraDownError, match="no camera found"):
        next_time(camera, board)
    board.sensors.append(Sensor())
    next_time(camera, board)


def test_the_callers_error_passes_through_and_frees_the_buffer(board):
    camera = Camera()
    for _ in range(10):
        with pytest.raises(OSError, match="disk full"), camera.borrow():
            raise OSError("disk full")
    assert board.opens == 1


def test_opens_lazily_and_closes_twice(board):
    camera = Camera()
    camera.close()
    assert board.opens == 0
    with camera.borrow():
        camera.close()
    camera.close()
    assert not board.sensors[0].owner


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (ModuleNotFoundError("No module named 'picamera2'"), "apt install python3-picamera2"),
        (ModuleNotFoundError("No module named 'libcamera'"), "--system-site-packages"),
        (ValueError("numpy.dtype size changed. Expected 96 from C header, got 88"), "pip uninstall numpy"),
        (ImportError("\nA module that was compiled using NumPy 1.x cannot be run in\nNumPy 2"), "pip uninstall numpy"),
    ],
)
def test_import_failure_is_one_line_of_advice(monkeypatch, error, advice):
    real_import = builtins.__import__

    def failing_import(name, *arguments, **keywords):
        if name == "picamera2":
            raise error
        return real_import(name, *arguments, **keywords)

    monkeypatch.setattr(builtins, "__import__", failing_import)
    with pytest.raises(SourceError, match=advice) as raised, Camera().borrow():
        pass
    assert not isinstance(raised.value, CameraDownError)
    assert "\n" not in str(raised.value)


def test_old_picamera2_is_refused(board, monkeypatch):
    monkeypatch.delattr(fake_picamera2.Picamera2, "cancel_all_and_flush")
    with pytest.raises(SourceError, match="older than"):
        next_time(Camera(), board)


def test_time_is_on_the_monotonic_clock(monkeypatch):
    fake_picamera2.install(monkeypatch, paced=True)
    before = time.monotonic()
    with Camera().borrow() as capture:
        assert before <= capture.time <= time.monotonic()


def test_opencv_is_never_imported():
    program = (
        "import sys, fake_picamera2; fake_picamera2.install()\n"
        "from edgetrack.sources.camera import Camera\n"
        "with Camera().borrow(): print('cv2' in sys.modules)"
    )
    assert output_of("-c", program) == "False\n"


@pytest.mark.parametrize(
    ("model", "size", "rate", "degrees"),
    [
        ("imx219", (640, 480), 30, 62.3),
        ("imx219", (320, 240), 120, 26.5),  # The fast mode sees 1280 of the sensor's 3280 columns.
        ("imx708", (640, 360), 30, 68.5),
        ("imx708", (640, 480), 30, 54.1),  # The sides of its wide picture are cut off.
        ("ov5647", (640, 480), 30, 53.5),
        ("webcam", (640, 480), 30, None),
    ],
)
def test_the_focal_length_follows_the_module_and_its_crop(board, model, size, rate, degrees):
    board.sensors[0] = Sensor(model)
    camera = Camera(size=size, rate=rate)
    with camera.borrow():
        assert camera.setup.focal == (degrees and pytest.approx(focal_length(degrees, size[0]), rel=0.003))
