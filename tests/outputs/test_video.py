"""--video and --stream, with the ffmpeg program as the player."""

import contextlib
import signal
import socket
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, Receiver, calling, free_port, in_namespace, output_of, report, wait_until
from control_support import SIZE, serving
from footage_support import SCENE, difference, ffmpeg, play

from edgetrack import YUV420
from edgetrack.cli.main import main
from edgetrack.evaluation.formats import convert
from edgetrack.media.annotation import Annotation, draw
from edgetrack.media.capture import Capture
from edgetrack.outputs import video_stream
from edgetrack.outputs.base import OutputError
from edgetrack.outputs.encoder import Picture
from edgetrack.outputs.encoding_thread import EncodingThread
from edgetrack.outputs.video_file import FORMATS, VideoFile
from edgetrack.outputs.video_pictures import VideoPictures
from edgetrack.sources.clip import Clip
from edgetrack.tracking.frames import LimitedRangeYUV420

TARGET = Annotation(1, "tracking", 0.875, (30, 24, 40, 30))


def write(path, frames, times=None, annotations=(), live=False):
    with contextlib.closing(VideoFile(path, lambda: 30000 / 1001, overwrite=False, live=live)) as video:
        for number, frame in enumerate(frames):
            video.write(Picture(frame, number / 29.97 if times is None else times[number], annotations))
    return play(Clip(path, bgr=True))


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("suffix", FORMATS)
def test_the_video_holds_every_frame_with_its_boxes(tmp_path, suffix, live):
    frames, times = write(tmp_path / f"a{suffix}", SCENE[:, :63, :95], annotations=[TARGET], live=live)
    wanted = np.pad(SCENE[:, :63, :95], ((0, 0), (0, 1), (0, 1), (0, 0)), "edge")
    for frame in wanted:
        draw(frame, [TARGET])
    assert difference(frames, wanted) < 10
    assert times[-1] == pytest.approx(19 / 29.97, abs=0.001)


def test_frames_keep_their_own_times(tmp_path):
    assert write(tmp_path / "a.mp4", SCENE[:4], [5, 5.04, 5.5, 7])[1] == pytest.approx([0, 0.04, 0.5, 2], abs=0.001)


@pytest.mark.parametrize("kind", ["bgr", "grey", "full", "limited"])
def test_every_kind_of_frame_keeps_its_black_white_and_colours(tmp_path, kind):
    bgr = np.uint8([[(0, 0, 0), (255, 255, 255), (40, 90, 200)]]).repeat(32, 0).repeat(32, 1)
    frame = convert(bgr, kind if kind in ("bgr", "grey") else "yuv420")
    if kind == "limited":
        planes = zip(frame, (219, 224, 224), strict=True)
        frame = LimitedRangeYUV420(*(np.uint8(16.5 + plane * (levels / 255)) for plane, levels in planes))
    assert isinstance(frame, YUV420) == (kind in ("full", "limited"))
    seen = write(tmp_path / "a.mp4", [frame])[0][0, 16, 16::32].astype(int)
    assert abs(seen - (frame[..., None] if kind == "grey" else bgr)[16, 16::32]).max() <= 5


@pytest.mark.parametrize(("shape", "is_thorough"), [((1080, 1920), True), ((1440, 2560), False)])
def test_a_picture_above_full_hd_is_encoded_the_quickest_way(tmp_path, shape, is_thorough):
    write(path := tmp_path / "seen.mp4", [np.zeros(shape, np.uint8)])
    assert f"cabac={is_thorough:d}".encode() in path.read_bytes()  # x264 writes its settings into the stream.


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path, first = tmp_path / "a.mp4", Picture(SCENE[0], 0, [])
    late = VideoFile(path, lambda: 30, overwrite=False, live=False)
    path.write_text("mine")
    with pytest.raises(OutputError, match="already exists"):
        VideoFile(path, lambda: 30, overwrite=False, live=False)
    with pytest.raises(OutputError, match="File exists"):
        late.write(first)
    with contextlib.closing(VideoFile(path, lambda: 30, overwrite=True, live=False)) as video:
        assert path.read_text() == "mine"
        video.write(first)
        with pytest.raises(OutputError, match="from 96x64 to 96x10"):
            video.write(Picture(SCENE[0, :10], 1, []))
    assert len(play(Clip(path, bgr=True))[0]) == 1


def test_a_video_that_does_not_fit_fails_a_replay(tmp_path):
    program = """
import os, resource, sys
from edgetrack.cli.main import main
os.dup2(1, 2)
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
for suffix in sys.argv[2:]:
    assert main(["--demo", "--frames", "20", "--video", sys.argv[1] + suffix]) == 1
"""
    lines = output_of("-c", program, tmp_path / "a", *FORMATS).splitlines()
    assert [line.rpartition(": ")[2] for line in lines] == ["File too large"] * len(FORMATS)


def test_a_stuck_encoder_costs_a_live_run_frames_and_no_wait():
    class Sink:
        def write(self, picture):
            release.wait(PATIENCE_SECONDS)
            written.append(picture.time)

        def close(self):
            pass

    release, written = threading.Event(), []
    with contextlib.closing(EncodingThread(Sink(), VideoPictures(None).copied, live=True, backlog=2)) as output:
        for number in range(30):
            output.send(report(number)._replace(capture=Capture(SCENE[0], 0)))
        assert not written
        release.set()
    assert written == [0, 1 / 30]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cameras_video_outlives_kill_9(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    with serving(tmp_path, "--video", path, "--no-draw-boxes", "--box", "40,60,40,40") as running:
        wait_until(lambda: running.status()["time"] > 2.5)
        running.process.send_signal(signal.SIGKILL)
    frames, times = play(Clip(path, bgr=True))
    assert times[-1] > 0.5
    assert np.ptp(frames[-1].astype(int), axis=2).max() < 8


def first_picture_of(scheme, port, folder, size):
    sdp = folder / "a.sdp"
    sdp.write_text(f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n")
    source = (
        ["-i", f"udp://127.0.0.1:{port}"] if scheme == "udp" else ["-protocol_whitelist", "file,udp,rtp", "-i", sdp]
    )
    output = ["-frames", 1, "-pix_fmt", "bgr24", "-f", "rawvideo", folder / "seen"]
    ffmpeg("-v", "fatal", "-analyzeduration", 1_500_000, *source, *output)
    return np.fromfile(folder / "seen", np.uint8).reshape(*size[::-1], 3)


def shows_the_box(picture):
    """Its lower edge, around the fake camera's square."""
    scale = len(picture) // SIZE[1]
    blue, green, _ = picture[100 * scale - 1 : 100 * scale + 1, 45 * scale : 75 * scale].mean(axis=(0, 1))
    return green - blue > 60


@pytest.mark.parametrize(
    ("scheme", "hardware", "video_size"),
    [("udp", "", "same"), ("rtp", "", "640x480"), ("udp", "1", "640x480"), ("rtp", "1", "same")],
)
def test_ffmpeg_joins_a_cameras_stream_late_and_sees_the_box(tmp_path, scheme, hardware, video_size):
    port, size = free_port(), SIZE if video_size == "same" else (640, 480)
    options = "--stream", f"{scheme}://127.0.0.1:{port}", "--box", "40,60,40,40", "--video-size", video_size
    with serving(tmp_path, *options, FAKE_HARDWARE_ENCODER=hardware) as running:
        wait_until(lambda: running.status()["time"] > 0.3)
        assert shows_the_box(first_picture_of(scheme, port, tmp_path, size))
        assert running.status()["size"] == list(SIZE)
        seen = cv2.imdecode(np.frombuffer(running.ask("GET", "/api/view.jpg").body, np.uint8), cv2.IMREAD_COLOR)
        assert not shows_the_box(seen)


def test_a_stalled_hardware_encoder_leaves_the_camera_its_buffers_and_is_restarted(tmp_path):
    port, stalled = free_port(), tmp_path / "scene.stalled"
    stalled.touch()
    options = "--stream", f"udp://127.0.0.1:{port}", "--box", "40,60,40,40"
    with serving(tmp_path, *options, FAKE_HARDWARE_ENCODER="1") as running:
        assert "the hardware encoder takes no frames" in running.process.stderr.readline()
        assert running.status()["frame"] > 20
        stalled.unlink()
        assert shows_the_box(first_picture_of("udp", port, tmp_path, SIZE))


def test_the_hardware_encoder_goes_on_after_the_camera_was_down(tmp_path):
    port = free_port()
    options = "--stream", f"udp://127.0.0.1:{port}", "--box", "40,60,40,40"
    with serving(tmp_path, *options, FAKE_HARDWARE_ENCODER="1") as running:
        running.wait_for(1, (40, 60, 40, 40))
        running.set_scene("down")
        assert any("camera down" in line for line in running.process.stderr)
        running.set_scene("[[40, 60]]")
        assert any("the camera is back" in line for line in running.process.stderr)
        running.wait_for(1, (40, 60, 40, 40))
        assert shows_the_box(first_picture_of("udp", port, tmp_path, SIZE))


def test_a_cameras_video_may_be_larger_than_the_tracked_frames(tmp_path):
    options = "--video", tmp_path / "a.mp4", "--video-size", "640x480", "--box", "40,60,40,40", "--frames", 20
    with serving(tmp_path, *options) as running:
        assert running.process.wait(PATIENCE_SECONDS) == 0
    frames, _ = play(Clip(tmp_path / "a.mp4", bgr=True))
    assert frames[-1].shape == (480, 640, 3)
    assert shows_the_box(frames[-1])


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--camera", "--video-size", "1280x720"], "set the size to 640x360"),
        (["--camera", "--video-size", "320x240"], "at least as large"),
        (["--demo", "--video-size", "1280x960"], "needs --camera"),
    ],
)
def test_a_video_size_that_cannot_work_is_refused(capsys, options, advice):
    assert main([*options, "--stream", "udp://127.0.0.1:5600", "--check"]) == 2
    assert advice in capsys.readouterr().err


def test_a_stream_has_a_key_frame_with_its_parameters_every_second_even_at_a_low_rate():
    with Receiver() as receiver:
        with contextlib.closing(video_stream.VideoStream("rtp", "127.0.0.1", receiver.port, lambda: 30)) as stream:
            for number in range(10):
                stream.write(Picture(SCENE[0], number / 2, []))
        receiver.setblocking(False)
        packets = []
        with contextlib.suppress(BlockingIOError):
            while True:
                packets.append(receiver.recv(9000))
    aggregate, parameters = 24, 7  # H.264's types of unit.
    stamps = [int.from_bytes(p[4:8]) for p in packets if p[12 + 3 * (p[12] & 31 == aggregate)] & 31 == parameters]
    assert (np.diff(stamps) % 2**32).tolist() == [90_000] * 4
    assert max(map(len, packets)) <= 1400


def stream_through_an_outage():
    """Runs in a network of its own, whose loopback starts down."""
    video_stream.RETRY_SECONDS = 0
    with contextlib.closing(video_stream.VideoStream("udp", "127.0.0.1", 5600, lambda: 30)) as stream:
        stream.write(Picture(SCENE[0], 0, []))
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 5600))
            for number in 1, 2:
                stream.write(Picture(SCENE[0, : 32 * number], number, []))
            print(receiver.recv(2000, socket.MSG_DONTWAIT)[:1])


def test_a_stream_starts_once_the_network_is_up():
    network = in_namespace("net", "ip link set lo down")
    assert output_of("-c", calling(stream_through_an_outage), prefix=network) == "b'G'\n"


def test_without_pyav_one_line_says_how_to_get_it(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "av", None)
    assert main(["--demo", "--video", str(tmp_path / "a.mp4")]) == 1
    assert "python3-av" in capsys.readouterr().err
