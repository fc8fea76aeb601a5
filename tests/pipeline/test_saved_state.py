"""A target that a person picked is deleted only when a person drops it."""

import fcntl
import os
import shutil
import socket
from contextlib import nullcontext

import numpy as np
import pytest
from app_support import ROOT
from control_support import scene
from fake_board import Sensor, moving_square, square_box
from service_support import CAMERA, SIZE, states, track

import edgetrack
from edgetrack.cli.main import main
from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.pipeline import loop
from edgetrack.sources.stream import Stream
from edgetrack.targets.life_cycle import LifeCycle


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def ids(message):
    return [target["id"] for target in message["targets"]]


@pytest.fixture
def run(board, receiver, tmp_path):
    return lambda frames, *options: track(receiver, frames, "--state-directory", tmp_path / "state", *options)


@pytest.fixture
def stream(monkeypatch, receiver, tmp_path):
    """Play frames as if they came from an address. Nothing connects to it."""

    def play(address, frames, *options):
        captures = (Capture(frame, number / 30) for number, frame in enumerate(frames))
        monkeypatch.setattr(Stream, "__init__", lambda self, *_: setattr(self, "rate", 30))
        monkeypatch.setattr(Stream, "borrow", lambda _: nullcontext(next(captures, None)))
        monkeypatch.setattr(Stream, "close", lambda _: None)
        state = ["--state-directory", tmp_path / "state"]
        assert main([*map(str, ["--replay", address, "--udp", receiver.address, *state, *options])]) == 0
        return receiver.waiting()

    return play


def test_after_a_restart_a_stranger_in_the_box_is_not_learned(board, receiver, monkeypatch, tmp_path):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    track(receiver, 2)
    saved = (tmp_path / "targets" / "1.target").read_bytes()
    x, y, side, _ = square_box(0, *SIZE)
    stranger = np.full(SIZE[::-1], 60, np.uint8)
    stranger[y + side // 2 - 3 : y + side // 2 + 3, x : x + side] = 0

    board.sensors[0].scene = lambda *_: stranger
    assert states(track(receiver, 30)) == ["lost"]
    board.sensors[0].scene = lambda *_: np.roll(moving_square(0, *SIZE), 150, axis=1)
    found = track(receiver, 150)[-1]
    assert found["state"] == "tracking"
    assert found["targets"][0]["box"] == pytest.approx((x + 150, y, side, side), abs=6)
    assert (tmp_path / "targets" / "1.target").read_bytes() == saved

    board.sensors[0].scene = lambda *_: stranger
    (tmp_path / "targets" / "1.target").unlink()
    assert states(track(receiver, 3)) == ["tracking"]


@pytest.mark.parametrize("change", ["--box=10,10,30,30", "--hflip", "--vflip", "--size=640x480", "--box=none"])
def test_only_another_box_or_flip_picks_a_new_target(board, receiver, tmp_path, capsys, change):
    track(receiver, 1, "--state-directory", tmp_path)
    track(receiver, 1, "--state-directory", tmp_path, change)
    assert ("looking for the saved targets: 1" in capsys.readouterr().err) == (
        change in ("--size=640x480", "--box=none")
    )


def test_a_service_with_a_damaged_target_says_so_and_starts(board, systemd, receiver, tmp_path, capsys):
    track(receiver, 1, "--state-directory", tmp_path)
    (tmp_path / "targets" / "1.target").write_bytes(b"")
    assert states(track(receiver, 2, "--state-directory", tmp_path)) == ["tracking"]
    assert "1.target: the target is empty; it is kept as" in capsys.readouterr().err


def test_a_run_with_a_flip_in_between_loses_nothing(run, board, tmp_path):
    run(2)
    picked = (tmp_path / "state/targets/1.target").read_bytes()
    board.sensors[0].scene = lambda *_: scene((140, 100))
    assert states(run(30, "--box=none", "--vflip", "--acquire=center")) == ["no_target", "tracking"]
    board.sensors[0].scene = lambda _, *size: moving_square(0, *size)
    assert run(20, "--box=none", "--acquire=center")[-1]["targets"][0]["box"] == pytest.approx(
        square_box(0, *SIZE), abs=4
    )
    assert (tmp_path / "state/targets/1.target").read_bytes() == picked


def test_a_start_that_fails_changes_no_file(run, tmp_path):
    run(2)
    before = files(tmp_path)
    start = [*CAMERA, "--vflip", "--state-directory", str(tmp_path / "state")]
    assert main([*start, "--camera", "5"]) == 1
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main([*start, "--web", str(taken.getsockname()[1])]) == 1
    assert files(tmp_path) == before


def test_another_camera_resumes_nothing(run, board):
    board.sensors.append(Sensor())
    run(2)
    assert states(run(2, "--box=none", "--camera=1")) == ["no_target"]


@pytest.mark.parametrize(
    ("address", "resumes"),
    [
        ("rtsp://you:new@127.0.0.1/live?channel=1&password=new", True),
        ("rtsp://me:secret@127.0.0.1/live?channel=2&password=secret", False),
        ("rtsp://me:secret@127.0.0.1/other?channel=1&password=secret", False),
    ],
)
def test_a_stream_is_known_by_its_channel_and_not_its_password(stream, tmp_path, address, resumes):
    stream("rtsp://me:secret@127.0.0.1/live?channel=1&password=secret", [scene((40, 60))], "--box=40,60,40,40")
    assert ids(stream(address, [scene((40, 60))])[0]) == [1] * resumes
    assert not any(b"secret" in data for data in files(tmp_path).values())


def test_a_stream_that_changes_size_looks_for_the_same_target_and_outlives_its_video(stream, tmp_path, capsys):
    frames = [scene((40, 60))] * 3 + [scene((100, 60)).repeat(2, 0).repeat(2, 1)] * 30
    last = stream("rtsp://127.0.0.1/live", frames, "--box=40,60,40,40", "--video", tmp_path / "seen.avi")[-1]
    assert (last["state"], last["size"], ids(last)) == ("tracking", [640, 480], [1])
    assert last["targets"][0]["box"] == pytest.approx((200, 120, 80, 80), abs=8)
    assert "tracking goes on without it" in capsys.readouterr().err


def test_a_file_replaced_under_its_name_is_loaded_anew(run, board, tmp_path):
    board.sensors[0].scene = lambda *_: scene((40, 60), (140, 60))
    for left in 40, 140:
        tracker = edgetrack.Tracker()
        tracker.init(scene((40, 60), (140, 60)), (left, 60, 40, 40))
        tracker.save(tmp_path / "pet.target")
        (target,) = run(10, "--box=none", "--load", tmp_path / "pet.target")[-1]["targets"]
        assert target["box"][0] == pytest.approx(left, abs=4)


def test_an_id_is_not_used_again_after_drop_all(run, monkeypatch):
    with monkeypatch.context() as patch:
        process = loop.Loop._process

        def drop_at_the_second_frame(self, capture):
            if self.frames == 1:
                self._manager.apply(Command("drop"), capture)
            process(self, capture)

        patch.setattr(loop.Loop, "_process", drop_at_the_second_frame)
        assert [ids(message) for message in run(2)] == [[1], []]
    assert ids(run(1)[0]) == [2]


def test_motions_picks_expire_across_a_restart_and_never_a_persons(run, board, monkeypatch, tmp_path):
    monkeypatch.setattr(LifeCycle.__init__, "__defaults__", (None, 0.5))
    monkeypatch.setattr("edgetrack.pipeline.target_saver.ACQUIRED_SECONDS", 0)
    run(2)
    picked = (tmp_path / "state/targets/1.target").read_bytes()
    for number, (level, height) in enumerate([(0, 24), (255, 70)], 2):

        def visitor(frame, *_, first=board.sensors[0].frames, level=level, height=height):
            picture = scene()
            if (step := frame - first - 85) > 0:
                picture[150 : 150 + height, 20 + 3 * step :][:, :30] = level
            return picture

        board.sensors[0].scene = visitor
        assert ids(run(135, "--acquire=motion")[-1]) == [1, number]
    assert sorted(path.name for path in tmp_path.rglob("*.target")) == ["1.target", "3.target"]
    assert (tmp_path / "state/targets/1.target").read_bytes() == picked


@pytest.mark.parametrize("choice", [["--box=none", "--acquire=center"], ["--box=140,100,40,40"]])
@pytest.mark.parametrize("noise", [0, 10])
def test_a_first_boot_in_the_dark_waits_for_the_light(run, board, tmp_path, choice, noise):
    random = np.random.default_rng(0)
    board.sensors[0].scene = lambda *_: random.normal(18, noise, SIZE[::-1]).clip(0, 255)
    assert states(run(120, *choice)) == ["no_target"]
    assert not files(tmp_path)
    board.sensors[0].scene = lambda number, *_: scene((140, 100)) * (number > 150)
    assert states(run(80, *choice)) == ["no_target", "tracking"]


@pytest.mark.parametrize("box", ["40,60,40,40", "none"])
def test_a_state_directory_of_0_1_0_resumes_whole(run, board, tmp_path, box):
    """It was written by 0.1.0 with that box. Targets 2 and 4 were dropped, and 3 was added on the page."""
    shutil.copytree(ROOT / "tests/data/state-0.1.0", tmp_path / "state")
    before = files(tmp_path)
    board.sensors[0].scene = lambda *_: scene((200, 150), (60, 20))
    for _ in range(2):
        first, second = run(40, f"--box={box}")[-1]["targets"]
        assert [(each["id"], each["state"]) for each in (first, second)] == [(1, "tracking"), (3, "tracking")]
        assert first["box"][:2] + second["box"][:2] == pytest.approx((200, 150, 60, 20), abs=4)
    after = files(tmp_path)
    assert [path.name for path in after if after[path] != before.get(path)] == ["index.json"]
    assert b'"last_id": 4' in after[tmp_path / "state/targets/index.json"]


def test_a_second_instances_leftover_does_not_take_the_place_of_the_first_ones_targets(run, tmp_path):
    run(2)
    first = os.open(tmp_path / "state/targets", os.O_RDONLY)
    fcntl.flock(first, fcntl.LOCK_EX)
    run(2)
    os.close(first)
    assert (tmp_path / "state/targets/2/1.target").exists()
    (tmp_path / "state/targets/1.target").unlink()
    assert ids(run(1)[0]) == [2]
