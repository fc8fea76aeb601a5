"""The API and `edgetrack ctl`, against the whole command in a process of its own."""

import contextlib
import http.client
import json
import signal
import socket

import control_support
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, Receiver, output_of, wait_until, write_clip
from control_support import free_tcp_port, idle_bridge, scene, serving

import edgetrack
from edgetrack.cli.main import main
from edgetrack.control import access
from edgetrack.media.capture import Capture
from edgetrack.tracking.frames import LimitedRangeYUV420

simplejpeg = pytest.importorskip("simplejpeg")
pytest.importorskip("waitress")

from edgetrack.control import server  # noqa: E402
from edgetrack.control.pictures import Picture  # noqa: E402

BOX = [40, 60, 40, 40]
BYTES = {"Content-Type": "application/octet-stream"}


@pytest.fixture(scope="module")
def tracking(tmp_path_factory):
    """One target, which no test may disturb."""
    with serving(tmp_path_factory.mktemp("state"), "--box", "40,60,40,40") as running:
        running.wait_for(1, BOX)
        yield running


@pytest.fixture
def ctl(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(access, "SERVICE_FOLDER", tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("EDGETRACK_URL", raising=False)
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(["ctl", *map(str, words)]) == status
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == bool(status)
        return (err if status else out).strip()

    return run


def test_status_and_snapshot_describe_the_camera(tracking):
    status = tracking.ask("GET", "/api/status").json()
    assert (status["state"], status["size"], status["paused"]) == ("tracking", [320, 240], None)
    assert status["targets"][0]["box"] == pytest.approx(BOX, abs=2)
    answer = tracking.ask("GET", "/api/snapshot.jpg")
    assert answer.headers["Content-Type"] == "image/jpeg"
    assert np.abs(simplejpeg.decode_jpeg(answer.body, "GRAY")[..., 0].astype(int) - scene((40, 60))).mean() < 1


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer " + "x" * 22, "Bearer é"])
def test_without_the_token_nothing_is_seen_or_changed(tracking, authorization):
    token = tracking.access.token
    for route in (
        "GET status",
        "GET snapshot.jpg",
        "GET view.jpg",
        "GET targets/1",
        "DELETE targets",
        "OPTIONS status",
    ):
        method, path = route.split()
        headers = {"Authorization": authorization, "Cookie": f"token={token}", "Origin": "http://other.test"}
        answer = tracking.ask(method, f"/api/{path}?token={token}", **headers)
        assert answer.status == 401
        assert not any(name.lower().startswith("access-control") for name in answer.headers)
    assert tracking.ids() == [1]


def test_the_token_is_in_a_private_file_and_nowhere_else(tracking):
    (file,) = tracking.folder.glob("web-*.json")
    assert file.stat().st_mode & 0o777 == 0o600
    assert tracking.access.host == "127.0.0.1"
    page = tracking.ask("GET", "/", Authorization=None)
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert tracking.access.token not in tracking.greeting + page.body.decode()


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("POST targets", b"{box", 400, "not JSON"),
        ("POST targets", b"[" * 1000, 400, "not JSON"),
        ("POST targets", b" " * 2100, 400, "at most 2048 bytes"),
        ("POST targets", {"boxes": BOX}, 400, "no keys but box, point, frame, label"),
        ("POST targets", {"box": [1, 2, 3, "4"]}, 400, "four numbers"),
        ("POST targets", {"box": [1, 2, 3, float("nan")]}, 400, "finite"),
        ("POST targets", {"box": [0.2, 0.3, 0.4, 0.5]}, 400, "in pixels"),
        ("POST targets", {"box": [10, 10, 1e-9, 1e-9]}, 400, "at least 1 long"),
        ("PUT targets/1", {"box": [900, 2, 30, 40]}, 400, "inside the 320x240 frame"),
        ("PUT targets/1", {"box": BOX, "frame": 10**9}, 409, "take a new picture"),
        ("PUT targets/1", {"box": BOX, "frame": 0.5}, 400, "whole number"),
        ("PUT targets/65536", {"box": BOX}, 400, "from 1 to 65535"),
        ("DELETE targets/", None, 400, "from 1 to 65535"),
        ("DELETE targets/2", None, 404, "no target 2: the ids are 1"),
        ("GET targets/2", None, 404, "no target 2"),
        ("POST pause", None, 409, "only a clip"),
        ("POST status", None, 405, "takes GET"),
        ("GET stats", None, 404, "/api/status"),
    ],
)
def test_a_bad_request_fails_its_caller_and_leaves_the_track(tracking, route, body, status, message):
    method, path = route.split()
    answer = tracking.ask(method, f"/api/{path}", body)
    assert answer.status == status
    assert message in answer.json()["error"]
    (target,) = tracking.status()["targets"]
    assert (target["id"], target["state"], target["box"]) == (1, "tracking", pytest.approx(BOX, abs=2))


def test_damaged_and_oversized_targets_are_refused(tracking):
    cut = tracking.ask("GET", "/api/targets/1").body[:-9]
    assert "damaged" in tracking.ask("PUT", "/api/targets/1", cut, **BYTES).json()["error"]
    assert tracking.ask("POST", "/api/targets", **BYTES, **{"Content-Length": str(2**30)}).status == 413
    assert tracking.ids() == [1]


def test_ctl_finds_the_service_and_does_everything(tmp_path, ctl):
    assert "found no running edgetrack" in ctl(status=1)
    with Receiver() as receiver, serving(tmp_path, "--udp", receiver.address) as running:
        assert ctl("url") == f"http://127.0.0.1:{running.access.port}/#token={running.access.token}"
        frame = ctl("snapshot", "a.jpg")
        assert ctl().startswith("no target, frame ")
        assert simplejpeg.decode_jpeg_header((tmp_path / "a.jpg").read_bytes())[:2] == (240, 320)

        running.set_scene("[[240, 150], [100, 20]]")
        running.status()
        assert ctl("add", "40,60,40,40", "--frame", frame) == "1"
        assert ctl("add", "100,20,40,40") == "2"
        running.wait_for(1, [240, 150, 40, 40])
        assert [target["id"] for target in json.loads(ctl("status", "--json"))["targets"]] == [1, 2]
        receiver.waiting()
        assert [target["id"] for target in receiver.next()["targets"]] == [1, 2]

        ctl("save", 2, "two.target")
        assert edgetrack.Target.load("two.target").box == pytest.approx((100, 20, 40, 40), abs=2)
        assert "--overwrite" in ctl("save", 1, "two.target", status=1)
        ctl("drop", 2)
        running.set_scene("[[240, 150], [20, 180]]")
        assert ctl("--url", running.access.url, "load", "two.target") == "3"
        running.wait_for(3, [20, 180, 40, 40])
        assert ctl("add", "-5,-5,40,40", "--id", 1) == "1"

        assert "no target 2" in ctl("drop", 2, status=1)
        assert "not an edgetrack target" in ctl("load", "a.jpg", status=1)
        assert "cannot use absent" in ctl("load", "absent", status=1)
        assert "four numbers" in ctl("add", "1,2,3", status=2)
        assert "token is missing or wrong" in ctl("--url", running.access.url + "x", status=1)
        assert running.ids() == [1, 3]
        ctl("drop", "all")
        assert running.ids() == []
    assert "found no running edgetrack" in ctl(status=1)


def test_a_restart_keeps_the_token_and_the_targets_chosen_live(tmp_path):
    port = free_tcp_port()
    with serving(tmp_path, port=port) as first:
        first.ask("PUT", "/api/targets/7", {"box": BOX})
        wait_until((tmp_path / "targets" / "7.target").exists)
        first.set_scene("[[200, 100]]")
    with serving(tmp_path, port=port) as second, socket.create_connection(("127.0.0.1", port)):
        assert second.access == first.access
        second.wait_for(7, [200, 100, 40, 40])
        second.process.send_signal(signal.SIGTERM)
        assert second.process.wait(PATIENCE_SECONDS) == 0
        assert second.process.stderr.read() == ""


@pytest.mark.parametrize("harm", [lambda file: file.chmod(0o644), lambda file: file.write_text("{")])
def test_an_exposed_or_damaged_token_is_replaced(tmp_path, harm):
    first, lock = access.announce(tmp_path, "::", 80)
    lock.close()
    harm(tmp_path / "web-80.json")
    second, lock = access.announce(tmp_path, "::", 80)
    with lock:
        assert access.find(tmp_path) == second != first
    assert (tmp_path / "web-80.json").stat().st_mode & 0o777 == 0o600


def test_while_the_camera_is_down_targets_can_be_saved_and_dropped_but_not_added(tmp_path):
    with serving(tmp_path, "--box", "40,60,40,40") as running:
        running.wait_for(1, BOX)
        running.set_scene("down")
        wait_until(lambda: running.ask("GET", "/api/view.jpg").status == 503)
        assert running.ask("GET", "/api/status").json()["state"] == "camera_down"
        assert running.ask("POST", "/api/targets", {"box": BOX}).json() == {"error": "the camera is down"}
        assert [running.ask(method, "/api/targets/1").status for method in ("GET", "DELETE")] == [200, 200]


def test_a_clip_waits_for_its_first_box_and_gives_the_same_table_as_the_flag(tmp_path, ctl):
    write_clip(tmp_path / "clip.avi", frames=8)
    with serving(tmp_path, "--replay", tmp_path / "clip.avi", "--output", tmp_path / "drawn.csv") as running:
        assert (running.status()["paused"], running.status()["frame"]) == (True, 0)
        ctl("add", "140,100,40,40", "--frame", 0)
        ctl("play")
        assert running.process.wait(PATIENCE_SECONDS) == 0
    assert main(["--replay", "clip.avi", "--box", "140,100,40,40", "--output", "given.csv"]) == 0
    assert (tmp_path / "drawn.csv").read_text() == (tmp_path / "given.csv").read_text()


def test_a_busy_port_stops_a_command_but_a_service_waits_for_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(server, "RETRY_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = taken.getsockname()
        assert main(["--demo", "--web", str(address[1]), "--state-directory", str(tmp_path)]) == 1
        assert "already in use; change --web" in capsys.readouterr().err
        keep_trying = server.Server(idle_bridge(), address, tmp_path, keep_trying=True)
    with contextlib.closing(keep_trying):
        wait_until(lambda: hasattr(keep_trying, "access"))
        assert access.find(tmp_path).port == address[1]


def test_clients_that_stall_hold_up_neither_the_stream_nor_other_clients(tmp_path):
    with Receiver() as receiver, serving(tmp_path, "--udp", receiver.address) as running:
        request = f"GET /api/snapshot.jpg HTTP/1.1\r\nAuthorization: Bearer {running.access.token}\r\n\r\n".encode()
        with contextlib.ExitStack() as stack:
            for message in [request * 50, *[request[:30]] * 20]:
                stack.enter_context(socket.create_connection(("127.0.0.1", running.access.port))).sendall(message)
            assert running.ask("POST", "/api/targets", {"box": BOX}).json() == {"id": 1}
            receiver.until("tracking")


@pytest.mark.parametrize("message", [b"G", b"GET /page.js HTTP/1.1\r\n\r\n" * 300])
def test_clients_without_the_token_cannot_lock_the_owner_out(tracking, monkeypatch, message):
    monkeypatch.setattr(control_support, "PATIENCE_SECONDS", server.IDLE_SECONDS / 2)  # Before any is closed as idle.
    owner = http.client.HTTPConnection("127.0.0.1", tracking.access.port, PATIENCE_SECONDS)

    def owners_status():
        owner.request("GET", "/api/status", headers={"Authorization": f"Bearer {tracking.access.token}"})
        with owner.getresponse() as reply:
            return json.load(reply)["state"]

    with contextlib.closing(owner), contextlib.ExitStack() as stack:
        owners_status()
        for _ in range(3 * server.MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection(("127.0.0.1", tracking.access.port))).sendall(message)
        assert tracking.ask("GET", "/api/status").status == 200
        assert owners_status() == "tracking"


def test_ctl_passes_on_the_hint_that_a_box_looks_like_corners(tmp_path, capsys):
    with serving(tmp_path) as running:
        running.status()
        assert main(["ctl", "--state-directory", str(tmp_path), "add", "200,150,230,180"]) == 0
    assert "use 200,150,30,30" in capsys.readouterr().err


@pytest.mark.parametrize(("kind", "black", "white"), [(edgetrack.YUV420, 0, 255), (LimitedRangeYUV420, 16, 235)])
def test_pictures_span_black_to_white_in_either_range(kind, black, white):
    luma, grey = np.repeat(np.uint8([black, white]), 16 * 16).reshape(32, 16), np.full((16, 8), 128, np.uint8)
    jpeg = Picture(0, Capture(kind(luma, grey, grey), 0), {}).snapshot()
    assert simplejpeg.decode_jpeg(jpeg)[[0, -1], 0].tolist() == [[0] * 3, [255] * 3]


def test_the_server_is_loaded_only_with_web_and_brings_no_opencv(tmp_path):
    program = "import sys; from edgetrack.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    demo = ["-c", program, "--demo", "--frames", 2, "--state-directory", tmp_path]
    heavy = {"waitress", "simplejpeg", "cv2"}
    assert not heavy & set(output_of(*demo).split())
    assert heavy - set(output_of(*demo, "--web", free_tcp_port()).split()) == {"cv2"}
