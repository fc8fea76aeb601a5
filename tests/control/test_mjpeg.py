"""The video that a player opens by its address alone."""

import contextlib
import socket
import urllib.request

import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, Receiver, wait_until
from control_support import SIZE, scene, serving
from footage_support import ffmpeg

from edgetrack.cli.main import main
from edgetrack.control.access import view_token

simplejpeg = pytest.importorskip("simplejpeg")
pytest.importorskip("waitress")

from edgetrack.control.api import MAX_STREAMS  # noqa: E402

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def pictures(url):
    with OPENER.open(url, timeout=PATIENCE_SECONDS) as stream:
        while line := stream.readline():
            if line.startswith(b"Content-Length"):
                yield simplejpeg.decode_jpeg(stream.read(2 + int(line.split()[1]))[2:], "BGR")


@pytest.mark.parametrize("flag", ["--view", "--boxes"])
def test_ffmpeg_plays_the_address_that_ctl_prints(tmp_path, capsys, flag):
    with serving(tmp_path, "--box", "40,60,40,40") as running:
        running.wait_for(1, [40, 60, 40, 40])
        assert main(["ctl", "--state-directory", str(tmp_path), "url", flag]) == 0
        url = capsys.readouterr().out.strip()
        ffmpeg("-i", url, "-frames", 3, "-pix_fmt", "bgr24", "-f", "rawvideo", tmp_path / "seen")
    assert running.access.token not in url
    frames = np.fromfile(tmp_path / "seen", np.uint8).reshape(3, *SIZE[::-1], 3)
    assert abs(frames[-1, 64:96, 44:76, 1].astype(int) - scene((40, 60))[64:96, 44:76]).mean() < 4
    blue, green, _ = frames[-1, 59:61, 45:75].mean(axis=(0, 1))
    assert (green - blue > 40) == (flag == "--boxes")


def test_the_view_token_can_only_watch(tmp_path):
    with serving(tmp_path, "--box", "40,60,40,40") as running:
        token = view_token(running.access.token)
        assert running.ask("GET", f"/still.jpg?token={token}", Authorization=None).status == 200
        for path in "/stream.mjpg", "/still.jpg?token=", f"/still.jpg?token={running.access.token}":
            assert running.ask("GET", path, Authorization=None).status == 403
        for method, path in ("GET", "status"), ("GET", "targets/1"), ("DELETE", "targets"):
            assert running.ask(method, f"/api/{path}?token={token}", Authorization=f"Bearer {token}").status == 401
        assert running.ids() == [1]


def test_the_stream_turns_black_while_the_camera_is_down(tmp_path):
    with serving(tmp_path) as running, contextlib.closing(pictures(running.access.view_url(False))) as stream:
        for text, is_black in ("[[40, 60]]", False), ("down", True), ("[[40, 60]]", False):
            running.set_scene(text)
            wait_until(lambda is_black=is_black: (not next(stream).any()) == is_black)
        assert next(stream).shape[:2] == SIZE[::-1]


def test_stalled_viewers_are_limited_hold_nothing_up_and_free_their_places(tmp_path):
    with Receiver() as receiver, serving(tmp_path, "--udp", receiver.address) as running:
        path = f"/stream.mjpg?token={view_token(running.access.token)}"
        with contextlib.ExitStack() as stack:
            for _ in range(MAX_STREAMS):
                viewer = stack.enter_context(socket.create_connection(("127.0.0.1", running.access.port)))
                viewer.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                assert b" 200 " in viewer.recv(15)
            assert running.ask("GET", path).status == 429
            assert running.ask("POST", "/api/targets", {"box": [40, 60, 40, 40]}).status == 200
            receiver.until("tracking")
            assert running.ids() == [1]
        wait_until(lambda: running.ask("HEAD", path).status == 200)
