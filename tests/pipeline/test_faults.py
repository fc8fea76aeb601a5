"""The whole command, from a fake picamera2 to a UDP receiver, while things go wrong."""

import gc
import itertools
import os
import signal
import sys
import threading
import time
import tracemalloc

import fake_picamera2
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, calling, free_port, python, wait_until
from fake_board import moving_square, square_box
from service_support import CAMERA, SIZE, after_each_report, states, track

import edgetrack
from edgetrack.cli.main import main
from edgetrack.pipeline import loop
from edgetrack.sources import camera


def break_camera(board, fault):
    """Return a function that mends it."""
    sensor = board.sensors[0]
    if fault == "absent":
        board.sensors.clear()
        return lambda: board.sensors or board.sensors.append(sensor)
    setattr(sensor, fault, True)
    return lambda: setattr(sensor, fault, False)


@pytest.mark.parametrize("fault", ["absent", "busy", "silent"])
def test_from_a_terminal_no_camera_is_one_line(board, capsys, tmp_path, fault):
    break_camera(board, fault)
    assert main(["--camera", "--output", str(tmp_path / "t.csv")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "camera" in line
    assert not (tmp_path / "t.csv").exists()


def test_even_a_service_gives_up_at_once_without_picamera2(systemd, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    assert main(CAMERA) == 1
    assert "picamera2" in capsys.readouterr().err
    assert not systemd()


def test_a_camera_that_is_slow_to_start_is_not_down(board, receiver):
    board.sensors[0].start_delay = 4 * camera.LONGEST_WAIT
    assert states(track(receiver, 3)) == ["tracking"]


@pytest.mark.parametrize("fault", ["absent", "busy"])
def test_a_service_waits_for_its_camera(board, systemd, receiver, monkeypatch, capsys, fault):
    mend, attempts = break_camera(board, fault), itertools.count()
    after_each_report(monkeypatch, lambda _: next(attempts) == 20 and mend())
    messages = track(receiver, 5)
    assert states(messages) == ["camera_down", "tracking"]
    assert [message["seq"] for message in messages] == list(range(26))
    assert systemd()[0] == "READY=1\nWATCHDOG=1\nSTATUS=camera down"
    assert capsys.readouterr().err.count("camera down") == 1


def test_a_service_whose_camera_never_comes_exits_to_be_restarted(board, systemd, monkeypatch, capsys):
    break_camera(board, "absent")
    after_each_report(monkeypatch, lambda _: board.clock.sleep(10))
    assert main(CAMERA) == 1
    assert "exiting to be restarted" in capsys.readouterr().err
    assert len(systemd()) == 7


@pytest.mark.parametrize("fault", ["silent", "unplugged"])
def test_a_camera_that_dies_sends_no_box_and_the_same_target_is_resumed(board, receiver, monkeypatch, fault):
    changes = {9: True, 12: False}
    reports, steps = itertools.count(), itertools.count()
    board.sensors[0].scene = lambda _, *size: moving_square(next(steps), *size)

    def change(_):
        if (broken := changes.get(next(reports))) is not None:
            setattr(board.sensors[0], fault, broken)

    after_each_report(monkeypatch, change)
    messages = track(receiver, 40)
    assert states(messages)[:2] == ["tracking", "camera_down"]
    assert all(not message["targets"] for message in messages if message["state"] == "camera_down")
    assert messages[-1]["state"] == "tracking"
    assert messages[-1]["targets"][0]["box"] == pytest.approx(square_box(next(steps), *SIZE), abs=6)
    assert board.leaks == 0


def test_a_wall_clock_that_jumps_moves_only_unix_time(board, receiver, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: board.clock.now + (2e9 if 5 <= board.sensors[0].frames < 10 else 0))
    messages = track(receiver, 15)
    assert np.diff([message["time"] for message in messages]) == pytest.approx(1 / 30, abs=1e-4)
    assert max(message["latency"] for message in messages) < 1e-3
    assert np.ptp([message["unix_time"] for message in messages]) > 1e9


def test_slow_frames_admit_their_age_and_build_no_backlog(board, receiver, monkeypatch):
    update = edgetrack.Tracker.update
    monkeypatch.setattr(
        edgetrack.Tracker, "update", lambda *given, **named: board.clock.sleep(0.1) or update(*given, **named)
    )
    ages = [message["latency"] for message in track(receiver, 30)[1:]]
    assert 0.1 <= min(ages) <= max(ages) < 0.1 + 1.1 / 30
    assert board.sensors[0].frames > 80


def test_a_full_disk_stops_no_datagram(board, receiver, capsys):
    assert len(track(receiver, 100, "--output", "/dev/full")) == 100
    assert capsys.readouterr().err.count("No space left") == 1


def test_the_frame_loop_feeds_the_watchdog_even_without_a_target(board, systemd, receiver, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "2000000")
    assert states(track(receiver, 60, "--box=none")) == ["no_target"]
    first, *later = systemd()
    assert first == "READY=1\nWATCHDOG=1\nSTATUS=no target, frame 0"
    assert len(later) == 3
    assert all(message.startswith("WATCHDOG=1\nSTATUS=") and message.endswith(" 30.0 frames/s") for message in later)


def test_a_restarted_service_is_a_new_run_and_appends_to_its_table(board, systemd, receiver, tmp_path):
    first, second = (track(receiver, 2, "--output", tmp_path / "t.csv") for _ in range(2))
    assert first[0]["run"] == first[1]["run"] != second[0]["run"]
    assert [row.split(",")[0] for row in (tmp_path / "t.csv").read_text().splitlines()] == ["frame", "0", "1", "0", "1"]


@pytest.mark.parametrize(("brightening_frames", "earliest", "latest"), [(20, 32, 38), (10**6, 89, 92)])
def test_centre_waits_for_the_exposure_but_not_for_ever(board, receiver, brightening_frames, earliest, latest):
    def scene(number, width, height):
        return np.roll(moving_square(0, width, height), 100, axis=1) // 4 + min(number, brightening_frames) * 8 % 192

    board.sensors[0].scene = scene
    messages = track(receiver, 95, "--box=none", "--acquire=center")
    first = next(message for message in messages if message["state"] != "no_target")
    assert earliest <= first["frame"] <= latest
    assert first["targets"][0]["box"] == [130, 90, 60, 60]


def test_repeated_faults_leak_no_memory_descriptor_or_thread(board, systemd, monkeypatch, tmp_path):
    sensor, still, readings = board.sensors[0], moving_square(0, *SIZE), []
    sensor.scene = lambda *_: still
    monkeypatch.setattr(loop.log, "disabled", True)  # pytest would keep every record.
    monkeypatch.setattr("edgetrack.outputs.csv_file.FLUSH_SECONDS", 0)  # Rows that wait would count as growth.

    def disturb(report):
        sensor.silent = report.state != "camera_down" and report.frame % 10 == 5
        if report.frame in (201, 1201):
            gc.collect()
            readings.append((tracemalloc.get_traced_memory()[0], len(os.listdir("/dev/fd")), threading.active_count()))

    after_each_report(monkeypatch, disturb)
    tracemalloc.start()
    try:
        outputs = ["--udp", f"127.0.0.1:{free_port()}", "--output", str(tmp_path / "t.csv")]
        assert main([*CAMERA, *outputs, "--frames", "1202"]) == 0
    finally:
        tracemalloc.stop()
    (memory_before, *handles_before), (memory_after, *handles_after) = readings
    assert board.opens > 100
    assert handles_after == handles_before
    assert memory_after - memory_before < 8000


def run_on_a_fake_camera(hang_at=None):
    """Runs in a process of its own. From frame `hang_at`, the camera holds the main thread as a driver can."""

    def scene(number, width, height):
        if hang_at is not None and number >= hang_at:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            print("hung", flush=True)
            time.sleep(10 * PATIENCE_SECONDS)
        return moving_square(number, width, height)

    camera._Session.close = lambda _: print("closed")  # libcamera can take seconds over it.
    fake_picamera2.install(paced=hang_at is None).sensors[0].scene = scene
    sys.exit(main())


def camera_process(receiver, folder, hang_at=None):
    outputs = ["--udp", receiver.address, "--output", folder / "t.csv", "--state-directory", folder]
    return python("-c", calling(run_on_a_fake_camera, hang_at), *CAMERA, *outputs)


@pytest.mark.parametrize(("number", "hang_at"), [(signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGTERM, 10)])
def test_a_signal_ends_the_run_with_its_outputs_complete(receiver, tmp_path, number, hang_at):
    with camera_process(receiver, tmp_path, hang_at) as process:
        messages = [receiver.next() for _ in range(5)]
        assert hang_at is None or process.stdout.readline() == "hung\n"
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == 0
        assert "closed" not in process.stdout.read()
    rows = (tmp_path / "t.csv").read_text().splitlines()[1:]
    assert [int(row.split(",")[0]) for row in rows] == [message["frame"] for message in messages + receiver.waiting()]


def test_kill_9_leaves_whole_rows_and_a_restart_that_works(board, systemd, receiver, tmp_path, capsys):
    with camera_process(receiver, tmp_path) as process:
        killed = [receiver.next() for _ in range(3)]
        wait_until((tmp_path / "targets" / "1.target").exists)
        process.kill()
    receiver.waiting()
    restarted = track(receiver, 20, "--output", tmp_path / "t.csv", "--state-directory", tmp_path)
    assert restarted[0]["run"] != killed[0]["run"]
    assert states(restarted)[-1] == "tracking"
    assert {row.count(",") for row in (tmp_path / "t.csv").read_text().splitlines()} == {9}
    assert "cannot" not in capsys.readouterr().err
    assert sorted(os.listdir(tmp_path)) == ["t.csv", "targets"]
