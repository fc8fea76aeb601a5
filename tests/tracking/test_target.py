"""Saved targets: finding them again, and their file."""

import dataclasses
import os
import random
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from scenes import KINDS, demo_frames, overlap

import edgetrack
from edgetrack import Target, TargetError

FRAMES, BOXES = demo_frames(130)
LEARNED, LATER = 20, 50  # The target has moved well away by the later frame.
VERSION_1 = Path(__file__).parents[1] / "data" / "demo-version-1.target"
PLANE = 112 * 112


def trained(method="fields", kind="bgr", frames=LEARNED):
    tracker = edgetrack.Tracker(method)
    tracker.init(KINDS[kind](FRAMES[0]), BOXES[0])
    for frame in FRAMES[1:frames]:
        tracker.update(KINDS[kind](frame))
    return tracker


def resumed(target, method="fields"):
    tracker = edgetrack.Tracker(method)
    tracker.resume(target)
    return tracker


def assert_finds(tracker, convert=KINDS["bgr"], zoom=1):
    for frame, box in zip(FRAMES[LATER:100], BOXES[LATER:100], strict=True):
        result = tracker.update(convert(frame))
        assert result.state == "lost" or overlap(result.box, np.multiply(box, zoom)) > 0.5
    assert result.state == "tracking"


def file_bytes(version=1, side=112, count=1, size=(320, 240), box=(1, 2, 3, 4), layouts=b"\0", packed=None):
    """A file built from the description in docs/formats.md."""
    packed = zlib.compress(b"\1" * PLANE) if packed is None else packed
    body = b"ETTARGET" + struct.pack("<6H4d", version, side, 40, count, *size, *box) + layouts + packed
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize("method", edgetrack.METHODS)
def test_a_saved_target_is_found_elsewhere_in_the_frame(method, tmp_path):
    trained(method).save(tmp_path / "target")
    tracker = edgetrack.Tracker(method)
    tracker.load(tmp_path / "target")
    assert overlap(BOXES[LEARNED], BOXES[LATER]) == 0
    tracker.time_stages()
    assert_finds(tracker)
    assert tracker.stage_seconds.keys() == trained(method).stage_seconds.keys()
    assert sum(tracker.stage_seconds.values()) > 0
    assert tracker.target().keyframes[0] == trained(method).target().keyframes[0]
    assert_finds(resumed(tracker.target()))


@pytest.mark.parametrize("saved", ["bgr", "grey", "limited yuv"])
@pytest.mark.parametrize("shown", KINDS)
def test_a_target_moves_between_kinds_of_frame(saved, shown):
    assert_finds(resumed(Target.from_bytes(trained(kind=saved).target().to_bytes())), KINDS[shown])


@pytest.mark.parametrize(
    ("zoom", "convert"), [(0.5, lambda frame: frame[::2, ::2]), (2, lambda frame: frame.repeat(2, 0).repeat(2, 1))]
)
def test_the_first_frame_fixes_the_size(zoom, convert):
    tracker = resumed(trained().target())
    assert_finds(tracker, convert, zoom)
    with pytest.raises(ValueError, match="frames must stay"):
        tracker.update(FRAMES[0])


@pytest.mark.parametrize("method", ["fields", "gramil"])
def test_an_absent_target_stays_lost_until_it_comes(method):
    tracker, (elsewhere, _) = resumed(trained().target(), method), demo_frames(60, seed=5)
    assert {tracker.update(frame).state for frame in elsewhere} == {"lost"}
    assert_finds(tracker)


def test_restarts_do_not_wear_a_target_out():
    original = target = trained(kind="yuv", frames=130).target()
    assert len(original.keyframes) > 2
    assert resumed(target).target() == target
    for blank in [np.zeros((240, 320), np.uint8), np.zeros((120, 160, 3), np.uint8)] * 2:
        tracker = resumed(target)
        tracker.update(blank)
        target = tracker.target()
    assert target.keyframes == original.keyframes


@pytest.mark.parametrize("box", [(-9.99, -9.99, 10, 10), (0, 0, 1280, 1280), (5, 5, 5e-324, 900), (319.9, 0, 1, 1)])
@pytest.mark.parametrize("shape", [(1, 1), (2, 4000), (480, 640)])
def test_any_valid_box_fits_any_frame(box, shape):
    tracker = resumed(Target.from_bytes(file_bytes(box=box)))
    for _ in range(5):
        assert np.isfinite(tracker.update(np.zeros(shape, np.uint8)).box).all()
    assert Target.from_bytes(tracker.target().to_bytes()).frame_size == shape[::-1]


def test_a_refused_frame_or_file_leaves_the_target_alone(tmp_path):
    tracker = resumed(trained().target())
    (tmp_path / "bad").write_text("holiday plans")
    with pytest.raises(TargetError, match=r"bad: not an edgetrack target"):
        tracker.load(tmp_path / "bad")
    with pytest.raises(FileNotFoundError):
        tracker.load(tmp_path / "missing")
    with pytest.raises(TypeError, match="load takes a path"):
        tracker.resume("target")
    with pytest.raises(ValueError, match="pixels on each side"):
        tracker.update(np.zeros((0, 5), np.uint8))
    assert_finds(tracker)


def test_a_target_is_a_snapshot():
    tracker = trained()
    target = tracker.target()
    data = target.to_bytes()
    for frame in FRAMES[LEARNED:]:
        tracker.update(frame)
    assert Target.from_bytes(data) == target != tracker.target()
    with pytest.raises(dataclasses.FrozenInstanceError):
        target.box = (0, 0, 1, 1)
    with pytest.raises(TargetError, match="do not match"):
        dataclasses.replace(target, keyframes=((1, b"short"),))


def test_a_version_1_file_still_opens():
    assert_finds(resumed(Target.load(VERSION_1)))


def test_the_documented_format_opens():
    ramp = bytes((index + 1) % 256 for index in range(PLANE))
    assert Target.from_bytes(file_bytes()) == Target(((0, ramp),), (1, 2, 3, 4), (320, 240))


def test_the_largest_target_fits_the_limit():
    generator = random.Random(0)
    target = Target(tuple((2, generator.randbytes(3 * PLANE)) for _ in range(5)), (1, 2, 3, 4), (16384, 16384))
    assert Target.from_bytes(target.to_bytes()) == target


def test_any_cut_or_flipped_bit_is_refused():
    data = file_bytes()
    for index in range(len(data)):
        for damaged in (data[:index], data[:index] + bytes([data[index] ^ 1 << index % 8]) + data[index + 1 :]):
            with pytest.raises(TargetError):
                Target.from_bytes(damaged)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"version": 2}, "version 2"),
        ({"side": 64}, "112 pixels"),
        ({"count": 0}, "1 to 5 keyframes"),
        ({"count": 6}, "1 to 5 keyframes"),
        ({"count": 5, "layouts": b"", "packed": b""}, "do not match"),
        ({"size": (0, 240)}, "on each side"),
        ({"size": (65535, 240)}, "on each side"),
        ({"box": (0, 0, float("nan"), 4)}, "finite"),
        ({"box": (0, 0, 1e18, 4)}, "at most"),
        ({"box": (999, 0, 4, 4)}, "inside"),
        ({"layouts": b"\1"}, "do not match"),
        ({"layouts": b"\3", "packed": zlib.compress(b"")}, "do not match"),
        ({"packed": b"not zlib"}, "cannot be unpacked"),
        ({"packed": zlib.compress(bytes(PLANE))[:-2]}, "do not match"),
        ({"packed": zlib.compress(bytes(PLANE)) + b"more"}, "do not match"),
        ({"packed": bytes(2**18)}, "larger than"),
    ],
)
def test_a_good_checksum_does_not_excuse_bad_contents(fields, reason):
    with pytest.raises(TargetError, match=reason):
        Target.from_bytes(file_bytes(**fields))


def test_huge_input_is_refused_in_little_memory(tmp_path):
    (tmp_path / "bomb").write_bytes(file_bytes(packed=zlib.compress(bytes(2**24))))
    (tmp_path / "long").write_bytes(file_bytes())
    os.truncate(tmp_path / "long", 2**26)
    tracemalloc.start()
    try:
        for path in tmp_path.iterdir():
            with pytest.raises(TargetError):
                Target.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path, old = tmp_path / "target", trained().target()
    old.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space") as failure:
        trained(kind="grey").save(path)
    assert failure.value.filename == str(path)
    assert Target.load(path) == old
    assert list(tmp_path.iterdir()) == [path]


def test_a_save_follows_a_link_and_replaces_only_a_regular_file(tmp_path):
    target = trained().target()
    (tmp_path / "link").symlink_to("real")
    target.save(tmp_path / "link")
    assert Target.load(tmp_path / "real") == target
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        target.save(tmp_path / "pipe")
