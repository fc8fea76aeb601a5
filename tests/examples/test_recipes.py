"""Run docs/recipes.md as it is written, but for its addresses."""

import json
import re
import shlex
import signal
import socket

import cv2
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, ROOT, Receiver, free_port, python, wait_until
from control_support import Running, free_tcp_port
from scenes import demo_frames, overlap

from edgetrack.cli.main import main

SECTIONS = (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
CODE = {section.partition("\n")[0]: re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1] for section in SECTIONS}


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def commands(title, replacements=None):
    code = CODE[title]
    for written, ours in (replacements or {}).items():
        assert written in code
        code = code.replace(written, str(ours))
    return [shlex.split(line)[1:] for line in code.splitlines()]


def run_on_a_camera():
    """In a process of its own. A dark bird lands after three seconds, and pecks."""
    import fake_picamera2

    def scene(number, width, height):
        picture = np.full((height, width), 170, np.uint8)
        if number > 90:
            picture[200:240, 250:310] = np.random.default_rng(0).integers(10, 70, (5, 6)).repeat(8, 0).repeat(10, 1)
            picture[190 + 20 * (number % 18 < 6) :][:20, 305:325] = 30
        return picture

    fake_picamera2.install(paced=True).sensors[0].scene = scene
    main()


def on_a_camera(arguments):
    program = f"import runpy; runpy.run_path({__file__!r})['run_on_a_camera']()"
    return python("-c", program, *arguments, "--state-directory", ".")


def test_every_recipe_has_a_test():
    assert len(CODE) == 6


def test_a_trajectory_from_a_video(tmp_path):
    pytest.importorskip("matplotlib")
    assert main(["--demo", "--frames", "60", "--video", "clip.mp4", "--no-draw-boxes"]) == 0
    assert [main(command) for command in commands("A trajectory from a video")] == [0, 0]
    last = (tmp_path / "track.csv").read_text().splitlines()[-1].split(",")
    assert overlap([float(number) for number in last[4:8]], (106, 24, 40, 40)) > 0.6
    assert cv2.imread("path.png").std() > 0
    assert cv2.VideoCapture("seen.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 60


def test_a_bird_feeder(tmp_path):
    with on_a_camera(*commands("A bird feeder", {"5080": free_tcp_port()})) as process:
        running = Running(process, tmp_path)
        wait_until(lambda: any(visit["bytes"] for visit in running.ask("GET", "/api/visits").json()["visits"]))
    start = json.loads((tmp_path / "visits/events.jsonl").read_text().splitlines()[0])
    assert overlap(start["box"], (250, 190, 75, 50)) > 0.5


def test_a_pan_tilt_head(tmp_path):
    """test_examples.py closes the loop. This one sees the two programs meet."""
    pytest.importorskip("gpiozero")
    camera, (script, *arguments) = commands("A pan-tilt head", {"5080": free_tcp_port(), "5005": free_port()})
    program = f"""
import runpy
from gpiozero.pins.mock import MockPWMPin
MockPWMPin._set_state = lambda pin, duty: 0.02 < duty < 0.07 and pin.info.name == "GPIO12" and exit(7)
runpy.run_path({str(ROOT / script)!r})"""
    pins = {"GPIOZERO_PIN_FACTORY": "mock", "GPIOZERO_MOCK_PIN_CLASS": "mockpwmpin"}
    with on_a_camera(camera) as process, python("-c", program, *arguments, folders=[ROOT / "examples"], **pins) as head:
        running = Running(process, tmp_path)
        assert any("listening" in line for line in head.stderr)
        wait_until(lambda: running.status()["frame"] > 90)
        assert head.poll() is None
        running.ask("POST", "/api/targets", {"box": [290, 180, 100, 70]})
        assert head.wait(PATIENCE_SECONDS) == 7  # It has turned to the right.


def test_a_drone():
    from mavlink_support import udp_peer

    with udp_peer() as peer, Receiver() as video:
        addresses = {"udpout:127.0.0.1:14550": peer.address, "192.168.1.20:5600": video.address}
        with on_a_camera(*commands("A drone", addresses)) as process:
            video.settimeout(PATIENCE_SECONDS)
            assert video.recv(2000, socket.MSG_PEEK)[1] & 127 == 96
            peer.next("HEARTBEAT")
            peer.component(1, 1).gimbal_manager_status_send(0, 0, 1, 0, 0, 0, 0)
            assert peer.command(2005, 0.3, 0.3, 0.6, 0.6) == 0
            peer.next("COMMAND_LONG", lambda message: message.command == 1001)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize("title", ["A detector", "Coming from OpenCV"])
def test_the_recipes_in_python(title):
    frames, boxes = demo_frames(40)
    late = ([(boxes[number - 6], (number - 6) / 30)] * (number % 10 == 6) for number in range(1, 40))
    names = {"first_frame": frames[0], "first_box": boxes[0], "new_detections": lambda: next(late)}
    names["later_frames"] = [(frame, number / 30) for number, frame in enumerate(frames)][1:]
    exec(CODE[title], names)
    assert overlap(names["result"].box if "result" in names else names["box"], boxes[-1]) > 0.8
