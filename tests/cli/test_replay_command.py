"""Replays, recordings and videos, through the command."""

import csv
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, Receiver, frames_of, output_of, wait_until, write_clip
from control_support import serving
from footage_support import encode

from edgetrack.cli.main import main
from edgetrack.media.annotation import COLOURS
from edgetrack.recording.reader import Recording
from edgetrack.sources.clip import Clip
from edgetrack.sources.pattern import Pattern


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(*argv):
    assert main([*map(str, argv), "--output", "rows.csv", "--overwrite"]) == 0
    return table("rows.csv")


def table(name):
    with open(name) as file:
        return list(csv.DictReader(file))


def commands_in(name):
    recording = Recording(name)
    return [command for _ in frames_of(recording) for command in recording.commands]


def test_a_camera_steered_from_the_page_replays_to_the_boxes_sent(tmp_path):
    with Receiver() as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        options = ["--acquire", "center", "--preset", "fast", "--seed", 5, "--udp", receiver.address]
        (tmp_path / "scene").write_text("[[140, 100], [30, 40]]")
        with serving(tmp_path, *options, "--record", "field", "--output", "sent.csv") as running:
            sent = receiver.until("tracking")
            seen = json.loads(running.ask("GET", "/api/snapshot.jpg").headers["Edgetrack-Status"])["frame"]
            for step in range(1, 6):
                running.set_scene(f"[[140, 100], [{30 + 2 * step}, 40]]")
                running.status()
            assert running.ask("POST", "/api/targets", {"box": [30, 40, 40, 40], "frame": seen}).json() == {"id": 2}
            saved = running.ask("GET", "/api/targets/2").body
            assert running.ask("DELETE", "/api/targets/2").status == 200
            running.ask("POST", "/api/targets", saved, **{"Content-Type": "application/octet-stream"})
            running.wait_for(3, (40, 40, 40, 40))
            running.set_scene("down")
            sent += receiver.until("camera_down")
            assert running.ask("DELETE", "/api/targets/1").status == 200
            running.set_scene("[[140, 100], [44, 42]]")
            wait_until(lambda: running.ask("GET", "/api/status").json()["state"] != "camera_down" or time.sleep(0.05))
            running.ask("PUT", "/api/targets/7", {"box": [140.25, 100, 40, 40]})
            running.wait_for(7, (140, 100, 40, 40))
            running.process.send_signal(signal.SIGTERM)
            assert running.process.wait(PATIENCE_SECONDS) == 0
        sent = [message for message in sent + receiver.waiting() if message["state"] != "camera_down"]

    commands = commands_in("field")
    assert [(command.kind, command.id) for command in commands] == (
        [("add", 1), ("add", 2), ("drop", 2), ("load", 3), ("drop", 1), ("add", 7)]
    )
    assert commands[1].via

    # The board's own settings and saved targets must not get in the way.
    (tmp_path / "site.toml").write_text('camera = 0\nrate = 30\nacquire = "motion"\nbox = [1, 2, 30, 40]\nseed = 1')
    replayed = rows("--config", "site.toml", "--replay", "field", "--state-directory", tmp_path)
    assert replayed == table("sent.csv")
    assert [(int(row["frame"]), int(row["id"]), [float(row[key]) for key in "xywh"]) for row in replayed] == [
        (message["frame"], target["id"], target["box"]) for message in sent for target in message["targets"]
    ]


def test_a_box_drawn_while_paused_after_a_late_start_is_recorded(tmp_path):
    boxes = write_clip("clip.avi")
    with serving(tmp_path, "--replay", "clip.avi", "--start", 12, "--record", "a", "--output", "sent.csv") as running:
        assert running.status()["frame"] == 12
        assert running.ask("POST", "/api/targets", {"box": boxes[12], "frame": 12}).status == 200
        running.ask("POST", "/api/play")
        assert running.process.wait(PATIENCE_SECONDS) == 0
    sent, replayed = ([list(row.values())[2:] for row in each] for each in (table("sent.csv"), rows("--replay", "a")))
    assert len(sent) == 8
    assert replayed == sent


def test_flags_change_a_recordings_tracker_but_not_its_targets(capsys):
    sent = rows("--demo", "--frames", 20, "--components", 9, "--record", "a")
    assert "Recorded 20 frames in a." in capsys.readouterr().out
    assert rows("--replay", "a", "--box", "1,1,30,30") == sent
    assert "ignoring --box" in capsys.readouterr().err
    assert rows("--replay", "a", "--preset", "fast") == rows("--demo", "--frames", 20, "--preset", "fast") != sent


def test_a_recorded_command_that_no_longer_fits_is_left_out(monkeypatch, capsys):
    rows("--demo", "--frames", 3, "--record", "a")
    monkeypatch.setattr("edgetrack.targets.tracker_set.MAX_TARGETS", 0)
    assert rows("--replay", "a") == []
    assert "a recorded command is left out" in capsys.readouterr().err


def test_the_limit_ends_the_recording_and_not_the_run():
    sent = rows("--demo", "--frames", 9, "--record", "a", "--record-limit", "1MB")
    assert (len(sent), rows("--replay", "a")) == (9, sent[:4])


def test_a_service_keeps_the_recording_from_before_its_restart(tmp_path, monkeypatch, capsys):
    (tmp_path / "a").write_text("evidence")
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    assert main(["--demo", "--frames", "3", "--record", "a"]) == 0
    assert "goes on without it" in capsys.readouterr().err
    assert (tmp_path / "a").read_text() == "evidence"


def test_a_part_of_a_padded_raw_file_keeps_its_frame_numbers_at_the_rate_given():
    demo, boxes = Pattern(frames=12), []
    with open("a.yuv", "wb") as file:
        for frame, _ in frames_of(demo):
            file.write(np.pad(frame[..., 1], ((0, 120), (0, 64)), constant_values=128).tobytes())
            boxes.append(demo.box)
    box = ",".join(map(str, boxes[4]))
    found = rows(*f"--replay a.yuv --size 320x240 --stride 384 --start 4 --end 9 --rate 10 --box {box}".split())
    assert [(int(row["frame"]), float(row["time"])) for row in found] == [(n, n / 10) for n in range(4, 10)]
    assert [float(found[-1][key]) for key in "xywh"] == pytest.approx(boxes[9], abs=3)


def test_the_video_shows_the_box_and_on_request_the_components():
    write_clip("clip.avi")
    last = []
    for extra in ([], ["--show-components"]):
        row = rows("--replay", "clip.avi", "--box", "140,100,40,40", "--video", "seen.avi", *extra)[-1]
        seen = Clip("seen.avi", bgr=True)
        assert (seen.frames, seen.rate) == (20, 25)
        last.append([frame.astype(int) for frame, _ in frames_of(seen)][-1])
    x, y, w, h = (round(float(row[key])) for key in "xywh")
    bottom = round(float(row["y"]) + float(row["h"]))
    assert last[0][bottom - 1, x + 5 : x + w - 5].mean(axis=0) == pytest.approx(COLOURS["tracking"], abs=70)
    assert (last[1] - last[0])[y + 4 : y + h - 4, x + 4 : x + w - 4].mean() > 5


def test_a_terminal_shows_a_bar_over_the_frames_to_be_played(monkeypatch):
    write_clip("clip.avi")
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        rows("--replay", "clip.avi", "--box", "140,100,40,40", "--start", 5)
        assert b"| 1/15 " in shown.read(4096)


@pytest.mark.parametrize("through", ["-", "fifo"])
@pytest.mark.parametrize("container", ["h264", "mpegts", "yuv4mpegpipe", "rawvideo"])
def test_a_pipe_from_ffmpeg_gives_the_table_that_the_file_does(tmp_path, container, through):
    file = encode(tmp_path / ("a.yuv" if container == "rawvideo" else "a"), f"-pix_fmt yuv420p -f {container}")
    options = ["--box", "36,20,24,24", *["--size", "96x64"] * (container == "rawvideo")]
    os.mkfifo("fifo")
    with subprocess.Popen(["sh", "-c", f"cat {file} > fifo"]):
        redirect = ["sh", "-c", 'exec "$@" < fifo', "sh"] if through == "-" else []
        output_of("-m", "edgetrack", "--replay", through, *options, "--output", "piped.csv", prefix=redirect)
    assert len(table("piped.csv")) == 20
    assert table("piped.csv") == rows("--replay", file, *options)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.mp4", "No such file"),
        (__file__, "not a video"),
        ("rtmp://127.0.0.1/a", "must begin with"),
        *((url, "host or port") for url in ("udp://127.0.0.1", "tcp://127.0.0.1:99999", "rtsp://")),
    ],
)
def test_check_notices_a_source_that_cannot_work(capsys, source, message):
    assert main(["--replay", source, "--check"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [("--start 500", "no frame 500"), ("--box 900,900,9,9", "inside"), ("--point 900,9", "inside")],
)
def test_check_holds_the_start_and_the_picks_against_the_clip(capsys, options, message):
    write_clip("clip.avi")
    assert main(["--replay", "clip.avi", "--check", *options.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("a.yuv", "add --stride 384"), ("a.mp4", "index comes last")])
def test_what_cannot_play_rightly_from_a_pipe_is_refused(tmp_path, capsys, name, message):
    frames = [capture.frame[..., 1] for capture in frames_of(Pattern(frames=3))]
    np.pad(frames, ((0, 0), (0, 120), (0, 64)), constant_values=128).tofile("a.yuv")
    write_clip("a.mp4", 200, "mp4v")
    os.mkfifo("fifo")
    with subprocess.Popen(["sh", "-c", f"cat {name} > fifo"]):
        assert main(["--replay", "fifo", *["--size", "320x240"] * (name == "a.yuv")]) == 1
    assert message in capsys.readouterr().err


def test_check_neither_connects_nor_waits_for_a_pipe(monkeypatch):
    monkeypatch.setattr("av.open", lambda *_, **__: pytest.fail("nothing should be opened"))
    os.mkfifo("fifo")
    assert [main(["--replay", source, "--check"]) for source in ("fifo", "-", "rtsp://127.0.0.1/a")] == [0] * 3


def test_a_clip_plays_and_is_drawn_without_opencv(monkeypatch, tmp_path):
    encode(tmp_path / "a.mp4")
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert len(rows("--replay", "a.mp4", "--box", "36,20,24,24", "--video", "seen.mp4")) == 20
