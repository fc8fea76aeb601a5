"""What scripts/virtual-camera.sh checks, inside its root. The camera films a square that goes round a circle."""

import itertools
import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT, SIDE = 640, 480, 80
PLACES = [
    (round(200 + 100 * math.cos(turn)), round(160 + 100 * math.sin(turn)))
    for turn in np.linspace(0, 2 * math.pi, 60, endpoint=False)
]
REPEATS = 4  # libcamera delivers each picture this many times.
LAUNCH = [sys.executable, str(Path(__file__).with_name("launch.py"))]
DESCRIPTION = Path("/usr/share/libcamera/pipeline/virtual/virtual.yaml")
PICTURES = Path("/tmp/pictures")


def connect_camera(count=1, rate=30):
    formats = [{"width": WIDTH, "height": HEIGHT, "frame_rates": [rate]}]
    camera = {"supported_formats": formats, "model": "circle", "frames": {"path": f"{PICTURES}/"}}
    staged = DESCRIPTION.with_suffix(".new")
    staged.write_text(json.dumps({f"Virtual{number}": camera for number in range(count)}))  # JSON is YAML.
    staged.rename(DESCRIPTION)


@pytest.fixture(scope="module", autouse=True)
def _pictures():
    random = np.random.default_rng(0)
    background = Image.fromarray(random.integers(60, 120, (12, 16, 3), dtype=np.uint8)).resize((WIDTH, HEIGHT))
    square = Image.fromarray(random.integers(0, 256, (5, 5, 3), dtype=np.uint8)).resize((SIDE, SIDE), Image.NEAREST)
    PICTURES.mkdir(exist_ok=True)
    for number, place in enumerate(PLACES):
        picture = background.copy()
        picture.paste(square, place)
        picture.save(PICTURES / f"{number}.jpg", quality=95)


class Run:
    """An edgetrack process and the receiver of its datagrams."""

    def __init__(self, receiver, flags, place, environment):
        self.receiver = receiver
        box, address = f"{place[0]},{place[1]},{SIDE},{SIDE}", f"127.0.0.1:{receiver.getsockname()[1]}"
        command = [*LAUNCH, "--camera", "--box", box, "--udp", address, *flags]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=os.environ | environment
        )

    def receive(self, count):
        return [json.loads(self.receiver.recv(2000)) for _ in range(count)]

    def wait_for(self, *states):
        deadline = time.monotonic() + 15
        while self.receive(1)[0]["state"] not in states:
            assert time.monotonic() < deadline, f"never {states}"

    def holdings(self):
        """Its descriptors, threads and mapped camera buffers."""
        folder = Path(f"/proc/{self.process.pid}")
        buffers = (folder / "maps").read_text().count("memfd:picamera2")
        return len(os.listdir(folder / "fd")), len(os.listdir(folder / "task")), buffers

    def terminate(self):
        began = time.monotonic()
        self.process.terminate()
        _, log = self.process.communicate(timeout=5)
        assert time.monotonic() - began < 1
        assert self.process.returncode == 0, log
        assert all(line.startswith("edgetrack: ") for line in log.splitlines()), log


@pytest.fixture
def start():
    connect_camera()
    runs = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(15)

        def start_run(*flags, place=PLACES[0], **environment):
            runs.append(Run(receiver, flags, place, environment))
            return runs[-1]

        yield start_run
    for run in runs:
        if run.process.returncode is None:
            run.process.kill()
            print(run.process.communicate()[1])


@pytest.mark.parametrize("flips", [(), ("--hflip", "--vflip")], ids=["upright", "flipped"])
def test_boxes_follow_the_known_motion(start, flips):
    places = [(WIDTH - SIDE - x, HEIGHT - SIDE - y) for x, y in PLACES] if flips else PLACES
    run = start(*flips, place=places[0])
    messages = run.receive(len(places) * REPEATS + 20)
    run.terminate()

    assert [message["seq"] for message in messages] == list(range(len(messages)))
    assert {message["state"] for message in messages} == {"tracking"}
    boxes = np.array([message["targets"][0]["box"] for message in messages])
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    distances = np.linalg.norm(centres[:, None] - (np.array(places) + SIDE / 2), axis=2)
    errors, nearest = distances.min(axis=1), distances.argmin(axis=1)
    times = np.array([message["time"] for message in messages])
    rate = (len(times) - 1) / (times[-1] - times[0])
    print(f"\ncentre error: mean {errors.mean():.2f} pixels, worst {errors.max():.2f}; {rate:.1f} frames a second")
    assert errors.mean() < 2
    assert errors.max() < 5
    assert np.abs(boxes[:, 2:] / SIDE - 1).max() < 0.15
    # Being near the circle is not enough: the box must visit every position on it, in order.
    visited = [place for place, _ in itertools.groupby(nearest)]
    assert visited[: len(places) + 1] == [*range(len(places)), 0]
    assert (np.diff(times) > 0).all()
    assert 25 < rate < 31
    assert 0 < np.median([message["latency"] for message in messages]) < 0.1


def test_a_slow_camera_is_not_reported_down(start):
    connect_camera(rate=1)
    messages = start("--rate", "1").receive(4)
    assert {message["state"] for message in messages} == {"tracking"}
    assert messages[-1]["time"] - messages[-2]["time"] == pytest.approx(1, abs=0.1)


def test_sigterm_on_a_slow_camera(start):
    connect_camera(rate=1)
    run = start("--rate", "1")
    run.receive(2)
    run.terminate()


def test_a_silent_camera_is_reported_and_reopened_without_leaks(start):
    run, holdings = start(), []
    for _ in range(4):
        run.wait_for("tracking", "lost")
        run.receive(5)
        holdings.append(run.holdings())
        run.process.send_signal(signal.SIGUSR1)
        run.wait_for("camera_down")
    run.terminate()
    assert len(set(holdings)) == 1, holdings


def test_sigterm_while_waiting_on_a_silent_camera(start):
    run = start()
    run.wait_for("tracking")
    run.process.send_signal(signal.SIGUSR1)
    time.sleep(0.2)
    run.terminate()


def test_a_service_waits_for_a_camera_that_is_absent_at_boot(start, tmp_path):
    """The late camera is the second one, because the virtual driver never rescans if it first finds none."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        run = start("--camera", "1", NOTIFY_SOCKET=systemd.getsockname())
        assert {message["state"] for message in run.receive(3)} == {"camera_down"}
        connect_camera(count=2)
        run.wait_for("tracking")
        run.terminate()


def test_no_camera_is_one_line(start):
    DESCRIPTION.unlink()
    process = start().process
    [line] = process.communicate(timeout=15)[1].splitlines()
    assert line.startswith("edgetrack: no camera found")
    assert process.returncode == 1


def test_an_unsupported_option_is_one_line_and_tracking_goes_on(start):
    run = start("--focus", "2")
    run.wait_for("tracking")
    assert "no focus control" in run.process.stderr.readline()


@pytest.mark.filterwarnings("ignore:setDaemon")  # picamera2's own
def test_a_busy_camera_leaks_nothing_and_opens_once_free(monkeypatch):
    """The virtual camera is locked only within a process, so this one runs through the library."""
    from stand_ins import adapt_picamera2

    from edgetrack.sources.base import CameraDownError
    from edgetrack.sources.camera import Camera

    monkeypatch.setenv("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    connect_camera()
    rival, camera, descriptors = adapt_picamera2().Picamera2(), Camera(), set()
    time.sleep(0.2)  # The other Picamera2's thread opens a descriptor as it starts.
    for _ in range(50):
        with pytest.raises(CameraDownError, match="busy"), camera.borrow():
            pass
        descriptors.add(len(os.listdir("/proc/self/fd")))
    assert len(descriptors) == 1
    rival.close()
    descriptors.clear()
    for _ in range(3):
        with camera.borrow() as capture:
            assert capture.frame.y.shape == (HEIGHT, WIDTH)
            assert not capture.frame.y.flags.owndata
        camera.close()  # `capture` still views a buffer, which picamera2 alone could not close.
        descriptors.add(len(os.listdir("/proc/self/fd")))
    assert len(descriptors) == 1
    assert "cv2" not in sys.modules


def test_memory_is_close_to_that_of_picamera2_alone(start):
    alone = """
from stand_ins import adapt_picamera2
camera = adapt_picamera2().Picamera2()
camera.start(camera.create_video_configuration({"format": "YUV420", "size": (640, 480)}, raw=None, buffer_count=4))
for _ in range(60):
    camera.capture_request().release()
print(open("/proc/self/status").read())
"""
    status = subprocess.check_output([sys.executable, "-c", alone], stderr=subprocess.DEVNULL, text=True)
    run = start()
    run.receive(60)
    bare, whole = map(peak_megabytes, (status, Path(f"/proc/{run.process.pid}/status").read_text()))
    run.terminate()
    print(f"\npeak memory: {whole:.1f} MB, and {bare:.1f} MB for picamera2 alone")
    assert whole - bare <= 10


def peak_megabytes(status):
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def test_doctor():
    connect_camera()
    report = subprocess.run([*LAUNCH, "doctor"], capture_output=True, text=True, timeout=60)
    print(f"\n{report.stdout}{report.stderr}")
    assert report.returncode == 0
    assert "circle, 640x480 YUV420" in report.stdout
