"""The recording format, its writer and its reader."""

import errno
import os
import shutil
import threading
import types
from pathlib import Path

import numpy as np
import pytest
from app_support import frames_of, report, wait_until
from footage_support import SCENE, contents, play

from edgetrack import YUV420
from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.outputs.base import OutputError
from edgetrack.pipeline.replay import open_replay
from edgetrack.recording import records, writer
from edgetrack.recording.reader import Recording
from edgetrack.recording.writer import Recorder
from edgetrack.sources.base import SourceError
from edgetrack.tracking.frames import LimitedRangeYUV420

VERSION_1 = Path(__file__).parents[1] / "data" / "demo-version-1.etrec"
SETTINGS = {"method": "fields", "seed": 2**64 - 1, "note": "é"}
FORMS = {
    "bgr": lambda frame: frame,
    "grey": lambda frame: frame[::-1, :, 1],
    "yuv": lambda frame: YUV420(frame[:63, :95, 1], frame[::2, ::2, 0], frame[::2, ::2, 2]),
}
# What the version 1 file holds: commands, frame and time.
SMALL = [
    ([Command("add", 1, (1.5, 1, 4, 3), origin="settings")], FORMS["yuv"](SCENE[0]), 1234.000000001),
    ([Command("add", 2, (0.1, 1 / 3, 2, 2), frame=0, via=(1,))], FORMS["yuv"](SCENE[1]), 1234.1),
    ([Command("drop", 1), Command("load", 2, target=b"\n\0\xff")], FORMS["yuv"](SCENE[2]), 1234.2),
]
SMALL = [
    (commands, YUV420(y[30:35, 46:53], u[15:18, 23:27], v[15:18, 23:27]), time) for commands, (y, u, v), time in SMALL
]
SMALL_CONTENTS = [(commands, contents(frame), time) for commands, frame, time in SMALL]


def new_recorder(path, max_bytes=10**9, **options):
    return Recorder(path, SETTINGS, max_bytes=max_bytes, **options)


def send(recorder, commands, frame=None, time=0):
    recorder.send(report()._replace(commands=commands, capture=None if frame is None else Capture(frame, time)))


def record(path, steps, **options):
    recorder = new_recorder(path, **options)
    for step in steps:
        send(recorder, *step)
    recorder.close()
    recorder.close()
    return recorder


def plain(count):
    return [([], SCENE[number % 20], number) for number in range(count)]


def read(path):
    recording = Recording(path)
    return [(recording.commands, contents(frame), time) for frame, time in frames_of(recording)]


@pytest.fixture
def disk(monkeypatch):
    """Holds the writer while `ready` is clear, and fails once `room` records have been written."""
    disk = types.SimpleNamespace(ready=threading.Event(), room=10**9)
    disk.ready.set()

    def slow_open(*arguments, **options):
        file = open(*arguments, **options)  # noqa: SIM115
        flush = file.flush

        def slow_flush():
            disk.ready.wait()
            flush()
            disk.room -= 1
            if not disk.room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        file.flush = slow_flush
        return file

    monkeypatch.setattr(writer, "open", slow_open, raising=False)
    monkeypatch.setattr(writer, "MAX_BUFFERS", 4)
    return disk


@pytest.mark.parametrize("form", FORMS)
def test_frames_times_and_commands_come_back_exactly(tmp_path, caplog, form):
    times = 86400 + np.random.default_rng(0).uniform(0.02, 0.05, 20).cumsum()
    late = Command("add", 2, (0.1, 1 / 3, 30, 30), frame=3, via=(7, 12))
    steps = [([late] if number == 12 else [], FORMS[form](SCENE[number]), times[number]) for number in range(20)]
    record(tmp_path / "a", steps)
    assert read(tmp_path / "a") == [(commands, contents(frame), time) for commands, frame, time in steps]

    replay = open_replay(tmp_path / "a")
    assert (replay.recording.settings, replay.origin, replay.frames) == (SETTINGS, times[0], 20)
    earlier = [
        each
        for _ in frames_of(replay)
        for c in replay.recording.commands
        for each in replay.recording.read_named_frames(c)
    ]
    assert [(contents(frame), time) for frame, time in earlier] == [
        (contents(steps[n][1]), times[n]) for n in (3, 7, 12)
    ]
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0
    assert not caplog.text


def test_version_1_keeps_opening():
    assert read(VERSION_1) == SMALL_CONTENTS
    replay = open_replay(VERSION_1, end=1)
    assert (replay.recording.settings, replay.rate) == (SETTINGS, pytest.approx(10))
    assert len(play(replay)[0]) == 2


def test_from_a_later_start_it_is_plain_footage(caplog):
    replay = open_replay(VERSION_1, start=1)
    assert replay.recording is None
    assert play(replay)[1] == [1234.1, 1234.2]
    assert "without its settings and commands" in caplog.text


@pytest.mark.parametrize("harm", ["cut", "zeros", "flip"])
def test_harm_at_any_byte_leaves_the_frames_before_it_and_is_reported(tmp_path, caplog, harm):
    record(tmp_path / "a", SMALL)
    data = (tmp_path / "a").read_bytes()
    ends = [data.index(planes[2][1]) + 12 for _, planes, _ in SMALL_CONTENTS]
    for at in range(1, len(data)):
        rest = {"cut": b"", "zeros": bytes(999), "flip": bytes([data[at] ^ 16]) + data[at + 1 :]}[harm]
        harmed = data[:at] + rest
        (tmp_path / "a").write_bytes(harmed)
        caplog.clear()
        if whole := sum(harmed[:end] == data[:end] for end in ends):
            assert read(tmp_path / "a") == SMALL_CONTENTS[:whole]
            assert f"ends after {whole} frames" in caplog.text
        else:
            with pytest.raises(SourceError):
                Recording(tmp_path / "a")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (b"X", b""),
        (b"C", b"[]\n"),
        (b"C", b"[" * 100_000),
        (b"C", b'{"kind": "grow"}'),
        (b"C", b'{"kind": "drop", "id": 70000}'),
        (b"C", b'{"kind": "add", "box": 5}'),
        (b"C", b'{"kind": "add", "box": [1, 1, 1, 1], "frame": 1}'),
        (b"C", b'{"kind": "add", "box": [1, 1, 1, 1], "frame": 0, "via": [0]}'),
        (b"F", b"short"),
        (b"F", records.FRAME_HEAD.pack(0, 2, 2, records.GREY, True) + bytes(5)),
        (b"F", records.FRAME_HEAD.pack(0, 2, 2, 3, True) + bytes(4)),
        (b"F", records.FRAME_HEAD.pack(float("nan"), 2, 2, records.GREY, True) + bytes(4)),
    ],
    ids=range(12),
)
def test_nonsense_under_a_good_checksum_is_refused(tmp_path, kind, body):
    data, checksum = records.SIGNATURE, 0
    for record_kind, record_body in [(b"S", b'{"settings": {}}'), (kind, body)]:
        checksum = records.checksum(checksum, record_kind, record_body)
        data += records.RECORD_HEAD.pack(record_kind, len(record_body), checksum) + record_body
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(SourceError, match="holds no frames: it is damaged"):
        open_replay(tmp_path / "a")


def test_a_later_format_is_named(tmp_path):
    (tmp_path / "a").write_bytes(VERSION_1.read_bytes().replace(b"recording 1", b"recording 2"))
    with pytest.raises(SourceError, match="format that this version of edgetrack cannot read"):
        open_replay(tmp_path / "a")


@pytest.mark.parametrize("reason", ["it reached its size cap", "the disk is nearly full"])
@pytest.mark.parametrize("live", [True, False])
def test_it_ends_within_its_room(tmp_path, monkeypatch, caplog, disk, reason, live):
    room = SCENE[0].size * 3
    if "disk" in reason:
        monkeypatch.setattr(
            shutil, "disk_usage", lambda _: types.SimpleNamespace(free=writer.DISK_RESERVE_BYTES + room)
        )
    recorder = record(tmp_path / "a", plain(4 if live else 30), max_bytes=room + ("disk" in reason), live=live)
    assert (tmp_path / "a").stat().st_size <= room
    assert (recorder.ended, recorder.frames, len(read(tmp_path / "a"))) == (reason, 2, 2)
    assert f"ends after 2 frames: it was stopped early because {reason}" in caplog.text


def test_a_stuck_disk_ends_the_recording_without_a_gap_and_holds_nothing_up(tmp_path, caplog, disk):
    disk.ready.clear()
    recorder = new_recorder(tmp_path / "a")
    for step in plain(10):
        send(recorder, *step)
    assert "the disk could not keep up" in caplog.text
    disk.ready.set()
    wait_until(lambda: recorder.frames == 4)
    send(recorder, [], SCENE[10], 10)
    recorder.close()
    assert [time for *_, time in read(tmp_path / "a")] == [0, 1, 2, 3]


def test_waiting_commands_are_bounded_too(tmp_path, monkeypatch, disk):
    monkeypatch.setattr(writer, "MAX_WAITING_COMMAND_BYTES", 2500)
    load = Command("load", 1, target=bytes(1000))
    recorder = new_recorder(tmp_path / "a")
    for number in range(5):
        send(recorder, [load], SCENE[0], number)
        wait_until(lambda count=number + 1: recorder.frames == count)
    assert recorder.ended is None
    disk.ready.clear()
    for _ in range(3):
        send(recorder, [load])
    assert recorder.ended == "the disk could not keep up"
    disk.ready.set()
    recorder.close()


def test_a_source_that_can_wait_loses_nothing(tmp_path, disk):
    record(tmp_path / "a", plain(60), live=False)
    assert read(tmp_path / "a") == [([], contents(frame), time) for _, frame, time in plain(60)]


def test_a_failing_disk_stops_a_live_recording_and_fails_any_other(tmp_path, caplog, disk):
    disk.room = 3
    assert record(tmp_path / "a", plain(4)).ended == "No space left on device"
    assert "tracking goes on: No space left" in caplog.text
    assert len(read(tmp_path / "a")) == 2
    disk.room = 3
    with pytest.raises(OutputError, match="No space left"):
        record(tmp_path / "b", plain(30), live=False)


def test_frames_of_another_size_end_it(tmp_path):
    assert record(tmp_path / "a", [*plain(2), ([], SCENE[0, :9], 2), *plain(1)]).frames == 2


def test_a_file_is_replaced_only_when_asked_and_only_by_frames(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(OutputError, match="already exists"):
        new_recorder(tmp_path / "a")
    with pytest.raises(OutputError, match="folder that exists"):
        new_recorder(tmp_path / "nowhere" / "a")
    record(tmp_path / "a", [], overwrite=True)
    assert (tmp_path / "a").read_text() == "mine"
    record(tmp_path / "a", SMALL, overwrite=True)
    assert read(tmp_path / "a") == SMALL_CONTENTS


@pytest.mark.parametrize("kind", [YUV420, LimitedRangeYUV420])
def test_frames_keep_their_range(tmp_path, kind):
    record(tmp_path / "a.etrec", [([], kind(*SMALL[0][1]), 0)])
    assert type(next(frames_of(Recording(tmp_path / "a.etrec"))).frame) is kind


def test_the_frames_of_0_1_0_have_the_limited_range():
    assert type(next(frames_of(Recording(VERSION_1))).frame) is LimitedRangeYUV420


def test_a_time_that_no_clock_gives_is_damage(tmp_path, caplog):
    record(tmp_path / "a.etrec", [([], SCENE[0], time) for time in (0, 1e308)])
    assert len(read(tmp_path / "a.etrec")) == 1
    assert "is damaged" in caplog.text
