import contextlib
import runpy
import shutil
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from app_support import RESULT, ROOT, free_port, output_of, python, report, write_clip
from viewport import SIDE, SIZE, Viewport

import edgetrack
from edgetrack.outputs import wire

EXAMPLES = ROOT / "examples"
LOST = RESULT._replace(box=(-8.0, 200.0, 16.0, 24.5), state="lost", confidence=0.125, velocity=(0.0, 0.0))


def about(targets, frame=0, state=None):
    state = state or next(iter(targets.values())).state
    return report(frame, None, state)._replace(targets=targets)


@pytest.fixture
def send():
    """A function that sends a datagram to its own `port`."""

    def send(datagram):
        sender.sendto(datagram, ("127.0.0.1", send.port))

    send.port = free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        yield send


def test_the_library_loop_follows_the_target(tmp_path):
    boxes = write_clip(tmp_path / "clip.avi")
    lines = output_of(EXAMPLES / "library_loop.py", tmp_path / "clip.avi", *boxes[0]).splitlines()
    for line, box in zip(lines, boxes[1:], strict=True):
        state, *numbers, _ = line.split()
        assert state == "tracking"
        assert [float(number) for number in numbers] == pytest.approx(box, abs=6)


def test_the_receiver_drops_what_is_late_or_stale_and_follows_a_restart(send):
    with python(EXAMPLES / "receiver.py", send.port, "127.0.0.1") as receiver:
        assert "listening" in receiver.stderr.readline()
        send(wire.encode_json(about({1: RESULT}), run=1, seq=8, latency=0))
        send(b"stray")
        send(wire.encode_json(about({1: RESULT}), run=1, seq=7, latency=0))
        send(wire.encode_json(about({1: RESULT}), run=1, seq=9, latency=3))
        send(wire.encode_json(about({}, state="camera_down"), run=2, seq=0, latency=0))
        send(wire.encode_json(about({2: RESULT, 5: LOST}), run=2, seq=1, latency=0))
        lines = (line for line in receiver.stdout if line != "the sender is down\n")
        assert [next(lines).strip() for _ in range(4)] == [
            "1 tracking 100.0 50.5 40.0 30.25",
            "camera_down",
            "2 tracking 100.0 50.5 40.0 30.25",
            "5 lost",
        ]


@pytest.mark.filterwarnings("ignore:To reduce servo jitter")
def test_the_pan_tilt_example_centres_a_target_with_servos_and_holds_still_while_it_is_lost(monkeypatch):
    """The loop is closed: the pulses on gpiozero's mock pins turn the camera whose frames a real tracker sees."""
    gpiozero = pytest.importorskip("gpiozero")
    from gpiozero.pins.mock import MockFactory, MockPWMPin

    viewport, tracker, target, clock, heads = Viewport(20), edgetrack.Tracker(), (5, -3), [0.0], [np.zeros(2)]

    def reports():
        for frame in range(150):
            clock[0] = frame / 30
            milliseconds = np.array([20 * pins.pin(number).state for number in (12, 13)])
            heads.append(heads[-1] + 0.3 * ((milliseconds - 1.5) * (-90, 90) - heads[-1]))
            picture = viewport.frame(heads[-1], target if frame < 90 else None)
            box = (*(viewport.place(heads[-1], target) - SIDE / 2), SIDE, SIDE)
            result = tracker.update(picture) if frame else tracker.init(picture, box)
            yield wire.decode(
                wire.encode_json(about({1: result}, frame)._replace(size=SIZE, focal=viewport.focal), 1, frame, 0)
            )

    monkeypatch.setitem(sys.modules, "receiver", SimpleNamespace(reports=reports))
    monkeypatch.setattr(sys, "argv", ["pan_tilt.py"])
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    with contextlib.closing(MockFactory(pin_class=MockPWMPin)) as pins:
        monkeypatch.setattr(gpiozero.Device, "pin_factory", pins)
        example = runpy.run_path(str(EXAMPLES / "pan_tilt.py"))
        example["pan_servo"].close()
        example["tilt_servo"].close()
    assert abs(np.array(heads[70:]) - target).max() < 0.3


@pytest.fixture(scope="module", params=[("cc", "-std=c99"), ("c++", "-xc++")], ids=["C", "C++, as in a sketch"])
def decode_in_c(request, tmp_path_factory):
    if not shutil.which(request.param[0]):
        pytest.skip(f"there is no {request.param[0]}")
    program = tmp_path_factory.mktemp("decoder") / "print_datagram"
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Wcast-align", "-pedantic", "-Werror"]
    subprocess.run([*request.param, *warnings, EXAMPLES / "print_datagram.c", "-o", program], check=True)
    return lambda datagram: subprocess.run([program], input=datagram, capture_output=True, check=False)


def binary(count, state="tracking"):
    targets = {3 * number + 1: LOST if number % 3 == 1 else RESULT for number in range(count)}
    return wire.encode_binary(about(targets, 90, state), 2**31 - 1, 2**32 - 1, 0.012)


@pytest.mark.parametrize(
    ("count", "state"), [(0, "no_target"), (0, "camera_down"), *((n, "tracking") for n in (1, 2, 8))]
)
def test_the_c_decoder_reads_what_python_does(decode_in_c, count, state):
    message = wire.decode(binary(count, state))
    header, *targets = (line.split() for line in decode_in_c(binary(count, state)).stdout.decode().splitlines())
    assert header == [state, *map(str, (2**31 - 1, 2**32 - 1, 90, 3000, 12000, 320, 240))]
    assert len(targets) == count
    for (word, *numbers), target in zip(targets, message["targets"], strict=True):
        assert word == target["state"]
        expected = [target["id"], 1000 * target["confidence"], *target["box"], *target["velocity"], *target["offset"]]
        assert [float(number) for number in numbers] == pytest.approx(expected, abs=1e-4)


def test_the_c_decoder_refuses_anything_else(decode_in_c):
    one, two, eight = binary(1), binary(2), binary(8)
    for datagram in [
        b"",
        one[:-1],
        two[:-4],
        one + b"\0",
        eight + eight[-40:],
        b"XX" + one[2:],
        b"ET\2" + one[3:],
        b"ET\1\4" + one[4:],
        two[:64] + b"\7" + two[65:],
        wire.encode_json(about({1: RESULT}), 1, 1, 0),
    ]:
        refusal = decode_in_c(datagram)
        assert (refusal.returncode, refusal.stdout) == (1, b"")


def test_a_real_detector_in_a_thread_starts_a_target_that_is_tracked_where_the_detector_fails(tmp_path):
    cv2 = pytest.importorskip("cv2")
    marker = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(7, 60)
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), 25, (320, 240))
    for step in range(50):
        frame = np.full((240, 320, 3), 200, np.uint8)
        frame[90:150, 40 + 3 * step :][:, :60] = marker[..., None]
        if step > 35:  # A marker with a corner missing cannot be read.
            frame[85:110, 35 + 3 * step :][:, :25] = 200
        writer.write(frame)
    writer.release()
    rows = [line.split(maxsplit=7) for line in output_of(EXAMPLES / "detector.py", tmp_path / "a.avi").splitlines()]
    assert {(row[1], row[2], row[7]) for row in rows} == {("1", "tracking", "marker 7")}
    assert [float(number) for number in rows[-1][3:7]] == pytest.approx([187, 90, 60, 60], abs=8)
