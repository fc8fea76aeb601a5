"""Every kind of file that --replay takes."""

import itertools
import os
import sys

import numpy as np
import pytest
from app_support import frames_of, output_of, write_clip
from footage_support import SCENE, contents, difference, encode, ffmpeg, luma, play, play_luma

from edgetrack import YUV420
from edgetrack.pipeline.replay import open_replay
from edgetrack.sources import footage
from edgetrack.sources.base import SourceError
from edgetrack.tracking.frames import LimitedRangeYUV420

cv2 = pytest.importorskip("cv2")

LUMA = luma(SCENE)
H264 = "-c:v libx264 -preset veryfast -crf 10 -pix_fmt yuv420p"
VP9 = "-c:v libvpx-vp9 -deadline realtime -crf 10 -b:v 0 -pix_fmt yuv420p"
KINDS = {
    "a.mp4": f"{H264} -movflags faststart",
    "a.MOV": f"{H264} -movflags frag_keyframe -g 5",
    "a.mkv": H264,
    "a.avi": "-c:v mjpeg -q:v 2",
    "a.webm": VP9,
    "a.h264": H264,
    "a.mjpeg": "-q:v 2",
    "ten.mp4": f"{H264}10le -movflags faststart",
}


def y4m(path, header=b"W4 H2 F10:1", frames=6, mark=b"FRAME\n"):
    path.write_bytes(b"YUV4MPEG2 %s\n" % header + b"".join(mark + bytes([n] * 12) for n in range(frames)))
    return path


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_plays_whole_from_the_middle_and_up_to_a_cut(tmp_path, caplog, name):
    path = encode(tmp_path / name, KINDS[name])
    frames, times = play_luma(open_replay(path))
    assert difference(frames, LUMA) < 6
    rate = 30 if name in ("a.h264", "a.mjpeg") else 25
    assert times == pytest.approx(np.arange(20) / rate)
    part, part_times = play_luma(open_replay(path, start=7, end=11))
    assert np.array_equal(part, frames[7:12])
    assert part_times == times[7:12]
    assert "cut short" not in caplog.text

    os.truncate(path, path.stat().st_size * 9 // 10)
    kept, _ = play_luma(open_replay(path))
    assert 5 < len(kept) < 20
    assert np.array_equal(kept[:3], frames[:3])
    assert (f"ends after {len(kept)} frames" in caplog.text) == (name != "a.h264")


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_clip_is_upright(tmp_path, turns):
    data = bytearray(encode(tmp_path / "a.mp4", H264).read_bytes())
    cosine, sine = [(0, 1), (-1, 0), (0, -1)][turns - 1]
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = (np.array([cosine, sine, 0, -sine, cosine]) << 16).astype(">i4").tobytes()
    (tmp_path / "a.mp4").write_bytes(data)
    assert difference(play_luma(open_replay(tmp_path / "a.mp4"))[0], np.rot90(LUMA, -turns, (1, 2))) < 6


def test_odd_sizes_and_a_variable_rate_are_kept_unless_the_rate_is_given(tmp_path):
    path = encode(tmp_path / "a.webm", f"-vf crop=95:63:0:0,select=lt(n\\,3)+not(mod(n\\,6)) -vsync vfr {VP9}")
    frames, times = play_luma(open_replay(path))
    assert difference(frames, LUMA[[0, 1, 2, 6, 12, 18], :63, :95]) < 6
    assert times == pytest.approx([0, 0.04, 0.08, 0.24, 0.48, 0.72])
    assert play_luma(open_replay(path, start=2, rate=4))[1] == [0.5, 0.75, 1, 1.25]


def test_a_trimmed_clip_is_not_taken_for_a_cut_one(tmp_path, caplog):
    ffmpeg("-ss", 0.4, "-i", encode(tmp_path / "a.mp4", H264), "-c", "copy", tmp_path / "b.mp4")
    assert difference(play_luma(open_replay(tmp_path / "b.mp4"))[0], LUMA[10:]) < 6
    assert not caplog.text


def test_a_frame_that_will_not_decode_renumbers_none(tmp_path, caplog):
    path = encode(tmp_path / "a.avi", KINDS["a.avi"])
    data = bytearray(path.read_bytes())
    start = data.index(b"\xff\xd8\xff", len(data) // 2)
    end = data.index(b"\xff\xd9", start)
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    frames, _ = play_luma(open_replay(path))
    assert len(frames) == 20
    assert sum(np.array_equal(*pair) for pair in itertools.pairwise(frames)) == 1
    assert difference(frames[-1], LUMA[-1]) < 6
    assert "is a copy of the one before" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_sound_that_outlasts_the_picture_and_a_latin_1_title_change_nothing(tmp_path, caplog, name):
    title = os.fsdecode(b"title=caf\xe9")
    path = encode(tmp_path / name, f"-f lavfi -i sine=duration=2 -metadata {title} -c:a aac {H264}")
    assert difference(play_luma(open_replay(path))[0], LUMA) < 6
    assert not caplog.text


def test_an_mp4_that_lost_its_index_says_so(tmp_path):
    write_clip(tmp_path / "a.mp4", codec="mp4v")
    os.truncate(tmp_path / "a.mp4", 5000)
    with pytest.raises(SourceError, match=r"a\.mp4 is cut short before its index"):
        open_replay(tmp_path / "a.mp4")


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv444p", "yuv444p10le", "gray"])
def test_y4m_gives_the_planes_that_ffmpeg_does_without_opencv(tmp_path, monkeypatch, pixel_format):
    path = encode(tmp_path / "a.y4m", f"-vf crop=95:63:0:0 -pix_fmt {pixel_format} -strict -1")
    ffmpeg("-i", path, "-pix_fmt", "gray" if pixel_format == "gray" else "yuv420p", "-f", "rawvideo", tmp_path / "raw")
    monkeypatch.setitem(sys.modules, "cv2", None)
    replay = open_replay(path)
    assert (replay.frames, replay.rate) == (20, 25)
    data = b"".join(plane for capture in frames_of(replay) for _, plane in contents(capture.frame))
    assert difference(np.frombuffer(data, np.uint8), np.fromfile(tmp_path / "raw", np.uint8)) < 1.5


def test_raw_yuv_loses_its_padding_and_a_missing_stride_is_noticed(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "cv2", None)
    path = tmp_path / "a.YUV"
    buffers = np.random.default_rng(0).integers(0, 256, (3, 9, 64), np.uint8)
    buffers.tofile(path)
    played = [contents(capture.frame) for capture in frames_of(open_replay(path, size=(40, 6), stride=64))]
    assert played == [contents(YUV420.from_buffer(buffer, 40)) for buffer in buffers]
    assert not caplog.text
    with pytest.raises(SourceError, match="add --stride 64"):
        open_replay(path, size=(40, 6))
    os.truncate(path, buffers.size - 1)
    assert len(play(open_replay(path, size=(40, 6), stride=64))[0]) == 2
    assert "ends after 2 frames: it is cut short, or the size or stride is wrong" in caplog.text


@pytest.mark.parametrize("stride", [96, 128])
def test_padding_is_noticed_even_when_the_length_suits_the_width(tmp_path, stride):
    buffers = np.zeros((12, 96, stride), np.uint8)
    buffers[:, :64, :96] = SCENE[:12, ..., 1]
    buffers.tofile(tmp_path / "a.yuv")
    assert buffers.size % (96 * 96) == 0
    if stride == 96:
        assert len(play(open_replay(tmp_path / "a.yuv", size=(96, 64)))[0]) == 12
    else:
        with pytest.raises(SourceError, match="add --stride 128"):
            open_replay(tmp_path / "a.yuv", size=(96, 64))


def test_a_y4m_header_that_claims_more_than_there_is_memory_gets_one_line(tmp_path):
    program = (
        "import av, os, resource, sys; from edgetrack.cli.main import main; os.dup2(1, 2)\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2); assert main(['--replay', sys.argv[1]]) == 1"
    )
    assert "shorter than one frame" in output_of("-c", program, y4m(tmp_path / "a.y4m", b"W8192 H8192 C444p16"))


@pytest.mark.parametrize(("tag", "is_limited"), [(b"", True), (b"XCOLORRANGE=FULL", False)])
def test_y4m_has_the_range_that_it_states(tmp_path, tag, is_limited):
    frame, _ = next(frames_of(open_replay(y4m(tmp_path / "a.y4m", b"W4 H2 " + tag))))
    assert isinstance(frame, LimitedRangeYUV420) == is_limited


@pytest.mark.parametrize("kind", ["y4m", "images"])
def test_start_end_and_rate(tmp_path, kind):
    path = y4m(tmp_path / "no suffix", mark=b"FRAME Ip\n") if kind == "y4m" else tmp_path
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"f{number * 3}.png"), np.full((2, 4), number, np.uint8))
    replay = open_replay(path, start=2, end=4, rate=8)
    assert (replay.start, replay.frames, replay.rate) == (2, 3, 8)
    frames, times = play(replay)
    assert ([frame.flat[0] for frame in frames], times) == ([2, 3, 4], [0.25, 0.375, 0.5])
    assert len(play(open_replay(path, start=5, end=99))[0]) == 1
    for start in (6, 7, 10**12):
        with pytest.raises(SourceError, match=f"has 6 frames, counted from 0, so it has no frame {start}"):
            play(open_replay(path, start=start))


@pytest.mark.parametrize("edit", [(b"\5", b""), (b"FRAME\n\5", b"FRAMY\n\5")])
def test_a_broken_y4m_plays_up_to_the_break(tmp_path, caplog, edit):
    path = y4m(tmp_path / "a.y4m")
    path.write_bytes(path.read_bytes().replace(*edit))
    assert play(open_replay(path))[1] == [0, 0.1, 0.2, 0.3, 0.4]
    assert "ends after 5 frames: it is cut short or damaged" in caplog.text


@pytest.mark.parametrize(
    ("name", "header", "options", "message"),
    [
        ("a.y4m", b"W4", {}, "damaged y4m header"),
        ("a.y4m", b"W-4 H2", {}, "damaged y4m header"),
        ("a.y4m", b"W4 H2 C999", {}, "damaged y4m header"),
        ("a.y4m", b"W99999999 H2", {}, "at most 8192 pixels"),
        ("a.y4m", b"W400 H200", {}, "shorter than one frame"),
        ("a.y4m", b"W4 H2", {"size": (4, 2)}, "has its own size"),
        ("a.y4m", b"W4 H2", {"start": 3, "end": 2}, "comes before the start"),
        ("a.y4m", b"W4 H2", {"start": -1}, "start frame must be from 0"),
        ("a.y4m", b"W4 H2", {"rate": float("nan")}, "rate must be"),
        ("a.yuv", None, {}, "add --size"),
        ("a.yuv", None, {"size": (4, 2), "stride": 3}, "stride from the width"),
        ("a.yuv", None, {"size": (9000, 2)}, "at most 8192 pixels"),
        ("a.h264", None, {}, "not a video"),
    ],
)
def test_bad_files_and_options_get_one_line(tmp_path, name, header, options, message):
    y4m(tmp_path / name, header) if header else (tmp_path / name).write_text("words\n" * 99)
    with pytest.raises(SourceError, match=f"^.*{message}.*$"):
        open_replay(tmp_path / name, **options)


def test_a_device_and_large_frames_are_refused_and_any_name_will_do(tmp_path, monkeypatch):
    with pytest.raises(SourceError, match="null is not an ordinary file"):
        open_replay(os.devnull)
    write_clip(tmp_path / "a.avi", frames=1)
    os.link(tmp_path / "a.avi", tmp_path / "\udce9.avi")
    assert len(play(open_replay(tmp_path / "\udce9.avi"))[0]) == 1
    monkeypatch.setattr(footage, "MAX_SIDE", 319)
    with pytest.raises(SourceError, match=r"a\.avi is 320x240; a frame may be at most 319"):
        open_replay(tmp_path / "a.avi")
