import socket

import pytest
from app_support import RESULT, ROOT, free_port, output_of, python, report, write_clip

from edgetrack.outputs import wire

EXAMPLES = ROOT / "examples"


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
        send(wire.encode_json(report(), run=1, seq=8, latency=0))
        send(b"stray")
        send(wire.encode_json(report(), run=1, seq=7, latency=0))
        send(wire.encode_json(report(), run=1, seq=9, latency=3))
        send(wire.encode_json(report(0, None, "camera_down"), run=2, seq=0, latency=0))
        lines = (line for line in receiver.stdout if line != "the sender is down\n")
        assert [next(lines), next(lines)] == ["tracking 100.0 50.5 40.0 30.25\n", "camera_down\n"]


def test_the_pan_tilt_bridge_centres_a_target_and_holds_still_while_it_is_lost(send, tmp_path):
    (tmp_path / "pantilthat.py").write_text("def pan(angle): print(angle, flush=True)\ntilt = pan")
    target_pan, target_tilt, pixels_per_degree = 20.0, -10.0, 5.0

    def show(frame, pan, tilt, state="tracking"):
        x, y = 140 - (target_pan - pan) * pixels_per_degree, 100 + (target_tilt - tilt) * pixels_per_degree
        send(wire.encode_json(report(frame, RESULT._replace(box=(x, y, 40, 40), state=state)), 1, frame, 0))

    with python(EXAMPLES / "pan_tilt.py", send.port, "127.0.0.1", folders=[tmp_path]) as bridge:

        def head():
            return float(bridge.stdout.readline()), float(bridge.stdout.readline())

        assert "listening" in bridge.stderr.readline()
        angles = head()
        show(0, *angles)
        for frame in range(1, 60):
            show(frame, *angles)
            angles = head()
        assert angles == pytest.approx((target_pan, target_tilt), abs=0.2)

        for frame in range(60, 70):
            show(frame, -50, 50, "lost")
        for frame in (70, 71):
            show(frame, target_pan, target_tilt)
        assert head() == angles
