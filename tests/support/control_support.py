"""Shared by the tests of the API, `edgetrack ctl` and the page."""

import contextlib
import http.client
import json
import os
import socket
import sys
import threading
import time
from typing import NamedTuple

import fake_picamera2
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, python, wait_until

from edgetrack import Tracker
from edgetrack.cli.main import main
from edgetrack.control import access
from edgetrack.control.command_queue import CommandQueue
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.sources import camera

SIZE = (320, 240)
SIDE = 40


def idle_bridge(commands=None):
    from edgetrack.control.bridge import ControlBridge  # It needs the web extra.

    return ControlBridge(commands or CommandQueue(), TrackManager(Tracker).life_cycle, pausable=False)


def free_tcp_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Running:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.greeting = ""
        while "the page is at" not in self.greeting:
            line = process.stderr.readline()
            assert line, self.greeting
            self.greeting += line
        self.access = access.find(folder)

    def ask(self, method, path, body=None, **headers):
        headers = {"Authorization": f"Bearer {self.access.token}", **headers}
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        link = http.client.HTTPConnection("127.0.0.1", self.access.port, PATIENCE_SECONDS)
        with contextlib.closing(link):
            link.request(method, path, body, {name: value for name, value in headers.items() if value})
            reply = link.getresponse()
            return Answer(reply.status, reply.headers, reply.read())

    def status(self):
        """As of a frame that began after this call."""
        return json.loads(self.ask("GET", "/api/view.jpg").headers["Edgetrack-Status"])

    def ids(self):
        return [target["id"] for target in self.status()["targets"]]

    def wait_for(self, number, box):
        def found():
            target = {each["id"]: each for each in self.status()["targets"]}.get(number)
            return target and target["state"] == "tracking" and target["box"] == pytest.approx(box, abs=4)

        wait_until(found)

    def set_scene(self, text):
        (self.folder / "scene.new").write_text(text)
        (self.folder / "scene.new").replace(self.folder / "scene")


@contextlib.contextmanager
def serving(folder, *options, port=None, **environment):
    """Run the command with --web: on a fake camera that shows `scene`, unless the options name another source."""
    pytest.importorskip("waitress")
    pytest.importorskip("simplejpeg")
    source = [] if {"--demo", "--replay"} & set(options) else ["--camera", "--size", "320x240"]
    program = f"import control_support; control_support.run_on_a_fake_camera({str(folder / 'scene')!r})"
    web = ["--web", port or free_tcp_port(), "--state-directory", folder]
    with python("-c", program, *source, *web, *options, **environment) as process:
        yield Running(process, folder)


def scene(*places):
    """A plain wall, with a square of its own pattern at each place, by turns light and dark."""
    picture = np.full(SIZE[::-1], 60, np.uint8)
    for seed, (x, y) in enumerate(places):
        blocks = np.random.default_rng(seed).integers(*((0, 40) if seed % 2 else (100, 236)), (5, 5), dtype=np.uint8)
        picture[y : y + SIDE, x : x + SIDE] = blocks.repeat(SIDE // 5, 0).repeat(SIDE // 5, 1)
    return picture


def run_on_a_fake_camera(path):
    """Runs in a process of its own. The file lists the squares' places, or says "down"."""
    camera.START_SECONDS = camera.START_FRAMES = camera.SILENT_FRAMES = 0.5
    sensor = fake_picamera2.install(paced=True).sensors[0]

    if has_encoder := os.environ.get("FAKE_HARDWARE_ENCODER"):
        import fake_hardware_encoder

        fake_hardware_encoder.install(os.path.dirname(path))

    def read(*_):
        text = "[[40, 60]]"
        with contextlib.suppress(FileNotFoundError), open(path) as file:
            text = file.read()
        sensor.unplugged = text == "down"
        if has_encoder and os.path.exists(f"{path}.stalled"):
            fake_hardware_encoder.H264Encoder.is_working.clear()
        elif has_encoder:
            fake_hardware_encoder.H264Encoder.is_working.set()
        return scene() if sensor.unplugged else scene(*json.loads(text))

    def watch():  # An unplugged sensor is asked for no scene.
        while True:
            time.sleep(0.05)
            if sensor.unplugged:
                read()

    sensor.scene = read
    threading.Thread(target=watch, daemon=True).start()
    sys.exit(main())
