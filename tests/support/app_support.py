"""Shared by the tests of the command, the loop and the outputs."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import edgetrack
from edgetrack.outputs import wire
from edgetrack.outputs.base import Report
from edgetrack.sources.pattern import Pattern

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 30  # Only bounds a hang: no test passes or fails by being quick.
RESULT = edgetrack.Result((100.0, 50.5, 40.0, 30.25), "tracking", 0.875, (12.5, -3.0))


def report(frame=0, target=RESULT, state=None, captured=None):
    """`target` is one result, a dict of them by id, or None."""
    targets = target if isinstance(target, dict) else {1: target} if target else {}
    state = state or next((each.state for each in targets.values()), "no_target")
    return Report(state, frame, (320, 240), frame / 30, time.monotonic() if captured is None else captured, targets)


def frames_of(source):
    """Yield each capture of a source that ends."""
    with contextlib.closing(source):
        while True:
            with source.borrow() as capture:
                if capture is None:
                    return
                yield capture


def write_clip(path, frames=20, codec="MJPG"):
    """Record the demo scene, and return its true boxes."""
    cv2 = pytest.importorskip("cv2")
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 25, (320, 240))
    demo, boxes = Pattern(frames=frames), []
    for capture in frames_of(demo):
        writer.write(capture.frame)
        boxes.append(demo.box)
    writer.release()
    return boxes


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@contextlib.contextmanager
def python(*arguments, prefix=(), **environment):
    """Run Python with the edgetrack under test and the tests' own modules importable."""
    folders = [Path(edgetrack.__file__).parent.parent, ROOT / "tests/support", *environment.pop("folders", ())]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders)), **environment}
    command = [*prefix, sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            yield child
        finally:
            child.kill()


def calling(function, *arguments):
    """A program for `python("-c", ...)` that calls a test file's function. Test files cannot be imported by name."""
    return f"import runpy; runpy.run_path({function.__code__.co_filename!r})[{function.__name__!r}](*{arguments!r})"


def output_of(*arguments, **options):
    with python(*arguments, **options) as child:
        out, err = child.communicate(timeout=PATIENCE_SECONDS)
    assert child.returncode == 0, err
    return out


def in_namespace(kind, setup):
    """A prefix for `python` that gives it a "net" or "mount" namespace of its own, prepared by a shell command."""
    prefix = ["unshare", "--map-root-user", f"--{kind}", "sh", "-c", f'{setup} && exec "$@"', "sh"]
    try:
        subprocess.run([*prefix, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"this machine cannot set up a {kind} namespace")
    return prefix


class Receiver(socket.socket):
    def __init__(self, host="127.0.0.1"):
        super().__init__(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
        self.bind((host, 0))
        self.settimeout(PATIENCE_SECONDS)
        self.port = self.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    def next(self):
        return wire.decode(self.recv(2000))

    def until(self, state):
        """Return the messages up to and including the next in this state."""
        messages = []
        wait_until(lambda: messages.append(self.next()) or messages[-1]["state"] == state)
        return messages

    def waiting(self):
        messages = []
        self.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(self.next())
        self.settimeout(PATIENCE_SECONDS)
        return messages


def free_port():
    with Receiver() as receiver:
        return receiver.port
