"""Run the whole command in the test's process, on a fake camera with a clock of its own."""

import contextlib
import itertools
import os
import socket
import time

import fake_picamera2
import pytest
from app_support import Receiver
from fake_board import square_box

from edgetrack.cli.main import main
from edgetrack.pipeline import loop

SIZE = (320, 240)
BOX = ",".join(map(str, square_box(0, *SIZE)))
CAMERA = ["--camera", "--size", "320x240", "--box", BOX]


class Clock:
    """Stands in for the monotonic clock, and moves only when someone sleeps."""

    def __init__(self):
        self.now = 1000.0

    def monotonic(self):
        self.now += 1e-6
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def board(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "monotonic", clock.monotonic)
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0)
    for name in ("NOTIFY_SOCKET", "STATE_DIRECTORY", "WATCHDOG_USEC"):
        monkeypatch.delenv(name, raising=False)
    return fake_picamera2.install(monkeypatch, paced=True, clock=clock)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def systemd(board, monkeypatch):
    """Make the command a service. Returns a function that gives the notifications so far."""
    name = f"edgetrack-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")

    def notifications():
        messages = []
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(manager.recv(4096, socket.MSG_DONTWAIT).decode())
        return messages

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        yield notifications


def after_each_report(monkeypatch, action):
    send = loop.Loop._send
    monkeypatch.setattr(loop.Loop, "_send", lambda self, report: send(self, report) or action(report))


def track(receiver, frames, *options):
    source = CAMERA[:-2] if any(str(option).startswith("--box") for option in options) else CAMERA
    assert main([*source, "--udp", receiver.address, "--frames", str(frames), *map(str, options)]) == 0
    return receiver.waiting()


def states(messages):
    return [state for state, _ in itertools.groupby(message["state"] for message in messages)]
