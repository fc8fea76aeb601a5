"""Live sources: HTTP and RTSP from servers on loopback, and a USB camera from a stand-in for the device."""

import base64
import contextlib
import http.server
import itertools
import queue
import re
import struct
import subprocess
import threading
import time
from unittest import mock

import pytest
from app_support import PATIENCE_SECONDS, free_port, output_of, wait_until, write_clip
from control_support import free_tcp_port
from footage_support import SCENE, difference, encode, limited_luma, luma

from edgetrack.cli.main import main
from edgetrack.pipeline.replay import open_replay
from edgetrack.sources import stream
from edgetrack.sources.base import CameraDownError, SourceError
from edgetrack.sources.camera import FramePendingError
from edgetrack.system.urls import public_name

av = pytest.importorskip("av")

LOGIN = "admin:hunter2"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def answer(self, status, headers, body=b""):
        lines = [f"{self.protocol_version} {status}", *(f"{key}: {value}" for key, value in headers.items()), "", ""]
        self.wfile.write("\r\n".join(lines).encode() + body)

    def allowed(self):
        return self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}"

    def pictures(self):
        while self.server.mode != "down":
            time.sleep(0.01)
            if self.server.mode == "up":
                yield self.server.content


class Mjpeg(Handler):
    def do_GET(self):
        if not self.allowed():
            return self.answer("401 No", {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
        if self.path == "/file":
            return self.answer("200 OK", {"Content-Length": len(self.server.content)}, self.server.content)
        self.answer("200 OK", {"Content-Type": "multipart/x-mixed-replace; boundary=next"})
        for jpeg in self.pictures():
            self.wfile.write(
                b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )


class Rtsp(Handler):
    """H.264 over the control connection, one NAL unit a packet."""

    protocol_version = "RTSP/1.0"
    SDP = b"v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def handle_one_request(self):
        method = self.rfile.readline().partition(b" ")[0]
        self.headers = http.client.parse_headers(self.rfile)
        self.close_connection = method in (b"", b"PLAY")
        headers = {"CSeq": self.headers["CSeq"], "Session": 1}
        if not self.allowed():
            return self.answer("401 No", headers | {"WWW-Authenticate": 'Basic realm="camera"'})
        if method == b"SETUP":
            if "TCP" not in self.headers["Transport"]:
                return self.answer("461 Unsupported Transport", headers)
            headers["Transport"] = "RTP/AVP/TCP;unicast;interleaved=0-1"
        body = self.SDP * (method == b"DESCRIBE")
        self.answer("200 OK", headers | {"Content-Length": len(body)}, body)
        sequence = itertools.count()
        for number, picture in enumerate(self.pictures() if method == b"PLAY" else ()):
            for unit in re.split(rb"\0{2,3}\x01", picture)[1:]:
                packet = struct.pack(">BBHII", 0x80, 96, next(sequence), number * 3000, 1) + unit
                self.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)


@contextlib.contextmanager
def serving(handler, content):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.mode, server.content = "up", content
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.mode = "down"
            server.shutdown()


def outcome(source):
    """The next capture or error."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            with source.borrow() as capture:
                return capture
        except FramePendingError:
            pass
        except SourceError as error:
            return error
    pytest.fail("neither a frame nor an error came")


def shows(source, picture):
    capture = outcome(source)
    return not isinstance(capture, SourceError) and difference(limited_luma(capture.frame), luma(picture)) < 8


@pytest.mark.parametrize("fault", ["down", "silent"])
@pytest.mark.parametrize(("scheme", "handler", "name"), [("http", Mjpeg, "a.jpg"), ("RTSP", Rtsp, "a.h264")])
def test_a_stream_reports_a_fault_and_comes_back(tmp_path, monkeypatch, scheme, handler, name, fault):
    monkeypatch.setattr(stream, "SILENT_SECONDS", 0.3)
    monkeypatch.setattr(stream, "RECONNECT_SECONDS", 0.02)
    options = "-frames 1 -pix_fmt yuvj420p -q:v 2 -crf 15"
    first = encode(tmp_path / name, options).read_bytes()
    flipped = encode(tmp_path / f"flipped {name}", f"{options} -vf vflip").read_bytes()
    with (
        serving(handler, first) as server,
        contextlib.closing(open_replay(f"{scheme}://{LOGIN}@{server.host}/live")) as source,
    ):
        wait_until(lambda: shows(source, SCENE[0]))
        server.mode = fault
        wait_until(lambda: isinstance(outcome(source), CameraDownError))
        server.content, server.mode = flipped, "up"
        wait_until(lambda: shows(source, SCENE[0, ::-1]))


@pytest.mark.parametrize(("scheme", "handler"), [("http", Mjpeg), ("rtsp", Rtsp)])
def test_a_refused_password_is_printed_by_nobody(scheme, handler):
    # The source is opened before this file is loaded, so that edgetrack is the first to import PyAV.
    program = (
        "import os, runpy, sys; os.dup2(1, 2); from edgetrack.pipeline.replay import open_replay\n"
        f"source = open_replay(sys.argv[1]); print(runpy.run_path({__file__!r})['outcome'](source)); source.close()"
    )
    with serving(handler, b"") as server:
        printed = output_of("-c", program, f"{scheme}://admin:secret@{server.host}/live?password=secret")
    assert printed == f"cannot open {scheme}://{server.host}: check the address, the password and the network\n"


def test_the_command_records_a_stream_and_keeps_its_password_out_of_every_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with serving(Mjpeg, encode(tmp_path / "a.jpg", "-frames 1").read_bytes()) as server:
        options = "--box 36,20,24,24 --frames 5 --record a --video a.avi --output sent.csv --state-directory ."
        assert main(["--replay", f"http://{LOGIN}@{server.host}/live", *options.split()]) == 0
    assert main(["--replay", "a", "--output", "again.csv"]) == 0
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "sent.csv").read_text()
    assert open_replay("a.avi").frames == 5
    wait_until((tmp_path / "targets" / "1.target").exists)
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"hunter2" not in b"".join(kept) + "".join(capsys.readouterr()).encode()


def test_a_file_on_a_web_server_is_not_played_as_if_live(tmp_path):
    write_clip(tmp_path / "a.avi")
    with (
        serving(Mjpeg, (tmp_path / "a.avi").read_bytes()) as server,
        contextlib.closing(open_replay(f"http://{LOGIN}@{server.host}/file")) as source,
    ):
        error = outcome(source)
    assert type(error) is SourceError
    assert "download it" in str(error)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://me:se@cret@camera:554/live", "rtsp://camera:554"),
        ("rtsp://[::1]/user=me&password=secret", "rtsp://[::1]"),
        ("rtsp://me:se/cret@camera/live", "rtsp://..."),
        ("http://camera?password=se@cret", "http://..."),
        ("http://me:secret", "http://..."),
        ("usb:0", "usb:0"),
    ],
)
def test_only_the_host_is_public(address, name):
    assert public_name(address) == name


@pytest.mark.parametrize(
    "address",
    ["rtps://me:secret@camera", "rtsp:/me:secret@camera", "me:secret@camera/live", "rtsp://me:secret\udce9@camera"],
)
def test_a_mistyped_url_is_refused_without_its_password(monkeypatch, address):
    monkeypatch.setattr(av, "open", lambda *_, **__: pytest.fail("nothing should be opened"))
    with pytest.raises(SourceError, match="URL") as refusal:
        open_replay(address)
    assert "secret" not in str(refusal.value)


@pytest.fixture
def nodes(monkeypatch, tmp_path):
    """A Pi's: a ribbon camera, two USB cameras with a metadata node each, and a codec."""
    for number, bus, index in (0, "platform", 0), (2, "usb", 0), (3, "usb", 1), (10, "platform", 0), (11, "usb", 0):
        (tmp_path / f"video{number}/device").mkdir(parents=True)
        (tmp_path / f"video{number}/device/subsystem").symlink_to(f"../../bus/{bus}")
        (tmp_path / f"video{number}/index").write_text(f"{index}\n")
    monkeypatch.setattr(stream, "VIDEO_NODES", tmp_path)


def test_usb_numbers_count_only_usb_cameras(nodes):
    assert [stream.usb_device(number) for number in (0, 1)] == ["/dev/video2", "/dev/video11"]
    with pytest.raises(CameraDownError, match=r"no USB camera usb:2.*2 are connected"):
        stream.usb_device(2)


@pytest.mark.parametrize("has_mjpeg", [True, False])
@pytest.mark.parametrize("address", ["usb:0", "/dev/video2"])
def test_a_usb_camera_gives_its_newest_frame_once_and_is_reopened(monkeypatch, nodes, address, has_mjpeg):
    levels, opened = queue.Queue(), []

    def packets(_):
        while (level := levels.get()) is not None:
            frame = av.VideoFrame(2, 2, "yuyv422")
            frame.planes[0].update(bytes([level, 128]) * (frame.planes[0].buffer_size // 2))
            yield mock.Mock(decode=lambda frame=frame: [frame])
            levels.task_done()  # Only now is it sure to have been passed on.
        levels.task_done()

    def open_device(name, format, options, **_):
        if "input_format" in options and not has_mjpeg:
            raise av.FFmpegError(22, "Invalid argument")
        opened.append((name, format, options))
        return contextlib.nullcontext(mock.Mock(demux=packets, **{"streams.video": [mock.Mock(average_rate=15)]}))

    monkeypatch.setattr(av, "open", open_device)
    monkeypatch.setattr(stream, "RECONNECT_SECONDS", 0)
    monkeypatch.setattr(stream, "LONGEST_WAIT", 0.01)
    source = open_replay(address, size=(320, 240), rate=15)

    def after(*sent):
        for level in sent:
            levels.put(level)
        wait_until(lambda: not levels.unfinished_tasks)
        return outcome(source)

    began = time.monotonic()
    newest = after(1, 2, 3)
    assert (newest.frame.y[0, 0], newest.frame.u[0, 0]) == (3, 128)
    assert began <= newest.time <= time.monotonic()
    with pytest.raises(CameraDownError):
        source.borrow()
    assert str(after(None)) == f"{address} sends no frames"
    assert after(4).frame.y[0, 0] == 4
    options = {"video_size": "320x240", "framerate": "15"} | ({"input_format": "mjpeg"} if has_mjpeg else {})
    assert opened == [("/dev/video2", "v4l2", options)] * 2
    source.close()
    levels.put(None)
    assert outcome(source) is None


@pytest.mark.parametrize("container", ["h264", "mpegts"])
@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_ffmpeg_is_joined_late_over_udp_or_tcp(tmp_path, scheme, container):
    clip = encode(tmp_path / "a.mp4", "-frames 1")
    address = f"{scheme}://127.0.0.1:{free_port() if scheme == 'udp' else free_tcp_port()}"
    options = f"-v fatal -nostdin -re -stream_loop -1 -i {clip} -pix_fmt yuv420p -tune zerolatency -g 10 -f {container}"
    with subprocess.Popen(["ffmpeg", *options.split(), address + "?listen" * (scheme == "tcp")]) as sender:
        try:
            time.sleep(0.5)
            with contextlib.closing(open_replay(address)) as source:
                wait_until(lambda: shows(source, SCENE[0]))
        finally:
            sender.kill()
