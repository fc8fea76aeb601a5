import re
import sys

import fake_board
import fake_picamera2
import numpy as np
import pytest
from fake_board import Clock, Sensor

import edgetrack
from edgetrack.cli.main import main
from edgetrack.doctor import board as board_checks
from edgetrack.doctor import camera as camera_checks
from edgetrack.sources import camera as camera_source
from edgetrack.sources.base import SourceError


@pytest.fixture
def board(monkeypatch, tmp_path):
    """A healthy Pi 4 with a v2 camera, whose files are under tmp_path."""
    clock = Clock()
    monkeypatch.setattr(camera_source, "time", clock)
    monkeypatch.setattr(camera_checks, "time", clock)
    monkeypatch.setattr(board_checks, "ROOT", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("EDGETRACK_VECTOR", raising=False)
    write(tmp_path / "proc/device-tree/model", "Raspberry Pi 4 Model B Rev 1.4\0")
    write(tmp_path / "sys/class/thermal/thermal_zone0/temp", "48312\n")
    write(tmp_path / "dev/media0", "")
    answer_vcgencmd(tmp_path, "throttled=0x0")
    return fake_picamera2.install(monkeypatch, clock=clock, paced=True)


@pytest.fixture
def doctor(board, capsys):
    def run(*argv):
        """Return the exit status and the report by topic, having checked that every finding has a fix."""
        status = main(["doctor", *argv])
        printed = capsys.readouterr()
        assert not printed.err
        entries = re.findall(r"^(?:ok|warn|FAIL|skip).*(?:\n +fix: .*)?", printed.out, re.MULTILINE)
        assert all("fix: " in entry for entry in entries if entry.startswith(("warn", "FAIL")))
        return status, {entry[6:20].strip(): f"{entry[:5].strip()} {' '.join(entry[21:].split())}" for entry in entries}

    return run


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def answer_vcgencmd(folder, text):
    write(folder / "vcgencmd", f"#!/bin/sh\necho '{text}'\n")
    (folder / "vcgencmd").chmod(0o755)


def test_healthy_board(board, doctor):
    status, report = doctor()
    assert status == 0
    assert report["board"].startswith("ok Raspberry Pi 4 Model B Rev 1.4,")
    assert report["vector path"].endswith(edgetrack.vector_path())
    assert report["stream"].startswith("ok imx219, 640x480 YUV420")
    assert report["field of view"].startswith("ok 100% of the sensor's width")
    assert report["frame rate"].startswith("ok 30.0 frames")
    assert {report[topic][:2] for topic in ("permissions", "picture", "throttling", "temperature")} == {"ok"}
    assert not board.sensors[0].owner


def test_the_advised_size_gives_the_full_view(board, doctor):
    board.sensors[0].model = "imx708"
    finding = doctor()[1]["field of view"]
    assert finding.startswith("warn 75%")
    assert doctor(*re.search(r"--size \w+", finding)[0].split())[1]["field of view"].startswith("ok")


def test_settings_file_and_flags_choose_what_is_checked(board, doctor, tmp_path):
    board.sensors.append(Sensor("ov5647"))
    write(tmp_path / "settings.toml", "camera = 1\nsize = [320, 240]\nrate = 5\n")
    _, report = doctor("--config", str(tmp_path / "settings.toml"), "--rate", "1")
    assert report["stream"].startswith("ok ov5647, 320x240")
    assert report["frame rate"].startswith("ok 1.0 frames")


@pytest.mark.parametrize(
    ("sensors", "argv", "topic", "expected"),
    [
        ([], [], "cameras", "FAIL none found fix: .*camera_auto_detect"),
        ([Sensor(busy=True)], [], "stream", "FAIL camera 0 is busy.*fix: stop .*systemctl stop"),
        ([Sensor(silent=True)], [], "stream", "FAIL camera 0 sends no frames fix: check its cable"),
        ([Sensor()], ["--camera", "3"], "stream", "FAIL there is no camera 3"),
        ([Sensor()], ["--gain", "99"], "settings", "warn .*gain of 99"),
        ([Sensor()], ["--rate", "100"], "field of view", "warn 39%.*lower --rate"),
        ([Sensor("webcam")], ["--size", "320x240"], "settings", "warn webcam gives 640x480"),
        ([Sensor(scene=lambda _, w, h: np.full((h, w), 16))], [], "picture", "warn .*dark"),
        ([Sensor(scene=lambda _, w, h: np.full((h, w), 235))], [], "picture", "warn .*washed out"),
        ([Sensor(scene=lambda _, w, h: np.full((h, w), 99))], [], "picture", "warn .*featureless"),
    ],
)
def test_camera_findings(board, doctor, sensors, argv, topic, expected):
    board.sensors[:] = sensors
    status, report = doctor(*argv)
    assert re.match(expected, report[topic])
    assert status == expected.startswith("FAIL")
    assert "throttling" in report


def test_dropped_frames(board, doctor):
    def slow_scene(*arguments):
        board.clock.sleep(0.1)
        return fake_board.moving_square(*arguments)

    board.sensors[0].scene = slow_scene
    assert re.match(r"warn 10\.\d frames.*expected 30", doctor()[1]["frame rate"])


def test_missing_picamera2(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    status, report = doctor()
    assert status == 1
    assert re.match("FAIL .*fix: .*apt install python3-picamera2", report["picamera2"])


def test_the_fix_is_the_errors_own_hint_whatever_it_holds(doctor, monkeypatch):
    def fail():
        raise SourceError("it broke: badly", "do this: then that")

    monkeypatch.setattr(camera_checks, "list_cameras", fail)
    assert doctor()[1]["cameras"] == "FAIL it broke: badly fix: do this: then that"


def test_numpy_clash(doctor, monkeypatch, tmp_path):
    write(tmp_path / "picamera2.py", "raise ValueError('numpy.dtype size changed, may indicate incompatibility')")
    monkeypatch.delitem(sys.modules, "picamera2")
    monkeypatch.syspath_prepend(tmp_path)
    assert re.match("FAIL .*fix: run `pip uninstall numpy`", doctor()[1]["picamera2"])


def test_a_failure_shows_libcameras_own_error(board, doctor, monkeypatch):
    monkeypatch.delenv("LIBCAMERA_LOG_LEVELS", raising=False)
    monkeypatch.setenv("LIBCAMERA_RPI_CONFIG_FILE", "/etc/vc4/mine.yaml")
    board.is_pi_5 = True
    assert 'expected "pisp", got bcm2835' in doctor()[1]["libcamera"]


@pytest.mark.parametrize(("free", "expected"), [(60000, "ok 58 of 64 MB"), (9000, "warn 8 of 64 MB.*cma-128")])
def test_free_contiguous_memory(doctor, tmp_path, free, expected):
    write(tmp_path / "proc/meminfo", f"MemTotal: 427072 kB\nCmaTotal:    65536 kB\nCmaFree:    {free} kB\n")
    assert re.match(expected, doctor()[1]["camera memory"])


def test_closed_devices(doctor, monkeypatch):
    monkeypatch.setattr(board_checks.os, "access", lambda *_: False)  # Root, as in CI, may open anything.
    assert re.match("FAIL .*media0 fix: .*usermod", doctor()[1]["permissions"])


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("throttled=0x50005", "warn low voltage now.*power supply"),
        ("throttled=0x50000", "warn low voltage earlier"),
        ("throttled=0x20002", "warn slowed by heat now.*fan"),
        ("throttled=0x80000", "warn slowed by heat earlier"),
        ("VCHI initialization failed", "skip"),
    ],
)
def test_throttling(board, tmp_path, answer, expected):
    answer_vcgencmd(tmp_path, answer)
    [(verdict, _, seen, fix)] = board_checks.throttling()
    assert re.match(expected, f"{verdict} {seen} {fix}")


def test_heat_and_a_missing_vector_unit(doctor, monkeypatch, tmp_path):
    write(tmp_path / "sys/class/thermal/thermal_zone0/temp", "83000\n")
    monkeypatch.setattr(edgetrack, "vector_path", lambda: "scalar")
    _, report = doctor()
    assert report["temperature"].startswith("warn 83 C")
    assert report["vector path"].startswith("warn scalar")


def test_tracker_that_cannot_keep_up():
    [finding] = board_checks.tracker_speed(edgetrack.Tracker(), rate=1e9)
    assert finding.verdict == "warn"


def test_a_broken_install_does_not_end_the_report(doctor, monkeypatch):
    monkeypatch.setattr(edgetrack, "vector_path", lambda: __import__("edgetrack.tracking._native.missing"))
    status, report = doctor()
    assert status == 1
    assert report["vector path"].startswith("FAIL ModuleNotFoundError")
    assert report["stream"].startswith("ok")
