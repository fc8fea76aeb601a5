import csv
import os
import re
import signal
import threading
import time

import pytest
from app_support import PATIENCE_SECONDS, ROOT, Receiver, frames_of, free_port, output_of, python, write_clip

import edgetrack
from edgetrack.cli.main import main
from edgetrack.sources.clip import Clip

BOX = "140,100,40,40"


@pytest.fixture
def clip(tmp_path):
    write_clip(tmp_path / "clip.avi")
    return str(tmp_path / "clip.avi")


def test_the_demo_ends_by_itself_and_reports_its_error_and_speed(capsys):
    assert main(["--demo"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"^300 frames .* tracking in 2[1-4]\d\.\n.*\d us a frame", printed)
    assert float(re.search(r"Centre error: mean ([\d.]+)", printed)[1]) < 4


@pytest.mark.parametrize("options", [{}, {"preset": "fast", "seed": 7}, {"method": "gramil", "components": 12}])
def test_table_and_stream_both_hold_the_librarys_results(clip, tmp_path, options):
    tracker, expected = edgetrack.Tracker(**options), []
    for frame, seconds in frames_of(Clip(clip)):
        expected.append(tracker.update(frame, seconds) if expected else tracker.init(frame, (140, 100, 40, 40), 0))
    flags = [f"--{name}={value}" for name, value in options.items()]
    with Receiver() as receiver:
        outputs = ["--udp", receiver.address, "--output", str(tmp_path / "t.csv")]
        assert main(["--replay", clip, "--box", BOX, *outputs, *flags]) == 0
        messages = receiver.waiting()
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    for number, (result, row, message) in enumerate(zip(expected, rows, messages, strict=True)):
        assert int(row["frame"]) == message["frame"] == message["seq"] == number
        assert float(row["time"]) == message["time"] == pytest.approx(number / 25)
        assert row["state"] == message["state"] == result.state
        assert [float(row[name]) for name in "xywh"] == message["targets"][0]["box"]
        assert message["targets"][0]["box"] == pytest.approx(result.box, abs=0.006)


def test_a_folder_of_images_replays_as_its_clip_does(clip, tmp_path):
    cv2 = pytest.importorskip("cv2")
    for number, capture in enumerate(frames_of(Clip(clip, bgr=True))):
        cv2.imwrite(str(tmp_path / f"f{number}.png"), capture.frame)
    lefts = []
    for source in (clip, str(tmp_path)):
        assert main(["--replay", source, "--box", BOX, "--output", str(tmp_path / "t.csv"), "--overwrite"]) == 0
        lefts.append([float(row["x"]) for row in csv.DictReader((tmp_path / "t.csv").read_text().splitlines())])
    assert lefts[1] == pytest.approx(lefts[0], abs=2)


def test_a_saved_target_is_loaded_beside_a_box(clip, tmp_path):
    tracker = edgetrack.Tracker()
    tracker.init(next(frames_of(Clip(clip))).frame, (140, 100, 40, 40))
    tracker.save(tmp_path / "a.target")
    with Receiver() as receiver:
        assert main(["--replay", clip, "--box", BOX, f"--load={tmp_path}/a.target", "--udp", receiver.address]) == 0
        drawn, loaded = receiver.waiting()[-1]["targets"]
    assert (loaded["id"], loaded["state"], loaded["box"]) == (2, "tracking", pytest.approx(drawn["box"], abs=4))


def test_realtime_waits_for_each_frames_moment(clip, monkeypatch):
    clock, wait = [0.0], threading.Event.wait
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(
        threading.Event, "wait", lambda event, t=None: wait(event) if t is None else clock.insert(0, clock[0] + t)
    )
    assert main(["--replay", clip, "--box", BOX]) == 0
    assert clock[0] == 0
    assert main(["--replay", clip, "--box", BOX, "--realtime", "--start", "5"]) == 0
    assert clock[0] == pytest.approx(14 / 25)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--replay clip.avi --box 400,0,9,9 --output new.csv", 2, "inside the 320x240 frame"),
        ("--replay clip.avi --box 400,0,9,9 --output old.csv --overwrite", 2, "inside the 320x240 frame"),
        (f"--replay clip.avi --box {BOX} --output old.csv", 1, "old.csv already exists"),
        ("--replay old.csv --output ./old.csv --overwrite", 2, "the clip itself"),
        (f"--replay clip.avi --box {BOX} --video ./clip.avi --overwrite", 2, "the clip itself"),
        (f"--replay clip.avi --box {BOX} --record clip.avi --overwrite", 2, "the clip itself"),
        ("--demo --record new.avi --video ./new.avi", 2, "also the file of --video"),
        ("--demo --record -", 2, "name a file"),
        ("--demo --output new.csv --record old.csv", 1, "old.csv already exists"),
        ("--demo --output new.csv --record new --video new.gif", 1, "must end in one of"),
        (f"--replay clip.avi --box {BOX} --start 20 --output new.csv", 1, "has 20 frames"),
        (f"--replay clip.avi --box {BOX} --output no/new.csv", 1, "cannot write no/new.csv"),
        (f"--replay absent.avi --box {BOX} --output new.csv", 1, "cannot read absent.avi"),
        ("--camera --box 700,0,9,9 --check", 2, "inside the 640x480 frame"),
        ("--demo --components 3", 2, "--components must be"),
        ("--demo --load old.csv", 2, "old.csv: not an edgetrack target"),
        ("--demo --load absent", 2, "cannot read absent"),
        ("--demo --seed", 2, "expected one argument"),
    ],
)
def test_a_mistake_is_one_line_and_touches_no_file(clip, tmp_path, monkeypatch, capsys, options, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(options.split()) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_check_and_version_need_no_camera():
    assert "valid" in output_of("-m", "edgetrack", "--config", ROOT / "deploy" / "edgetrack.toml", "--check")
    assert output_of("-m", "edgetrack", "--version") == f"edgetrack {edgetrack.__version__}\n"


def test_a_table_on_standard_output_is_alone_there_and_ends_with_its_reader():
    assert len(output_of("-m", "edgetrack", "--demo", "--frames", 3, "--output", "-").splitlines()) == 4
    with python("-m", "edgetrack", "--demo", "--frames", 10**9, "--output", "-") as process:
        assert process.stdout.readline().startswith("frame,")
        process.stdout.close()
        assert process.wait(PATIENCE_SECONDS) == 128 + signal.SIGPIPE
        assert process.stderr.read() == ""


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads Linux's count of peak memory")
def test_the_demo_takes_at_most_10_mb_more_than_numpy_and_loads_nothing_heavy(tmp_path):
    def peak_bytes(program):
        printed = output_of("-c", f"{program}; print(open('/proc/self/status').read())")
        return int(re.search(r"VmHWM:\s*(\d+) kB", printed)[1]) * 1024

    argv = ["--demo", "--udp", f"127.0.0.1:{free_port()}", "--output", str(tmp_path / "t.csv")]
    demo = f"import sys; from edgetrack.cli.main import main; assert main({argv}) == 0; assert 'cv2' not in sys.modules"
    assert peak_bytes(demo) - peak_bytes("import numpy") <= 10e6
