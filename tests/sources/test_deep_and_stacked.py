"""TIFF stacks, and samples of more than 8 bits."""

import os

import cv2
import numpy as np
import pytest
from footage_support import ffmpeg, play
from PIL import Image

from edgetrack.pipeline.replay import open_replay
from edgetrack.sources import tiff_stack
from edgetrack.sources.base import SourceError

SCENE = np.random.default_rng(0).integers(0, 200, (20, 24, 40)).astype(np.uint16)
SCENE[10:, 5:10, 5:10] = 400  # Something warm comes in.
THERMAL = SCENE + 29_300


def stack(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def y4m(path, frames):
    path.write_bytes(b"YUV4MPEG2 W40 H24 Cmono16\n" + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    return path


def folder(path, frames, suffix):
    for number, frame in enumerate(frames):
        cv2.imwrite(str(path / f"{number}{suffix}"), frame)
    return path


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_every_page_of_a_tiff_plays(tmp_path, compression):
    pages = np.random.default_rng(0).integers(0, 256, (100, 6, 8, 3), np.uint8)
    path = stack(tmp_path / "a.tif", pages, compression=compression)
    assert np.array_equal(play(open_replay(path))[0], pages[..., ::-1])
    assert np.array_equal(play(open_replay(path, start=98))[0], pages[98:, ..., ::-1])


@pytest.mark.parametrize(
    "save",
    [
        lambda path: folder(path, THERMAL, ".png"),
        lambda path: folder(path, THERMAL, ".pgm"),
        lambda path: folder(path, np.float32(SCENE / 100 - 2), ".tif"),
        lambda path: stack(path / "a.tif", THERMAL),
        lambda path: stack(path / "a.tif", THERMAL.astype(">u2")),
        lambda path: stack(path / "a.tif", np.float32(SCENE / 100 - 2)),
        lambda path: y4m(path / "a.y4m", THERMAL),
        lambda path: ffmpeg("-i", y4m(path / "a.y4m", THERMAL), "-c:v", "ffv1", path / "a.mkv") or path / "a.mkv",
    ],
)
def test_a_narrow_range_is_stretched_alike_in_every_frame(tmp_path, save):
    path = save(tmp_path)
    frames = np.array(play(open_replay(path))[0]).reshape(*SCENE.shape, -1)[..., 0]
    assert np.ptp(frames) > 200
    gain, black = np.polyfit(SCENE.ravel(), frames.ravel(), 1)
    assert abs(gain * SCENE + black - frames).max() < 1
    later = np.array(play(open_replay(path, start=12))[0])
    assert np.array_equal(later.reshape(8, 24, 40, -1)[..., 0], frames[12:])


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp"])
def test_a_file_of_several_frames_in_a_folder_is_refused(tmp_path, suffix):
    stack(tmp_path / f"a{suffix}", SCENE[:3].astype(np.uint8))
    with pytest.raises(SourceError, match="holds several frames"):
        play(open_replay(tmp_path))


@pytest.mark.parametrize(
    ("description", "message"),
    [("ImageJ=1.54\nimages=900\n", "900 images, but lists only 20"), ("ImageJ=1.54\nchannels=2\n", "2 channels")],
)
def test_an_imagej_stack_that_would_be_misread_is_refused(tmp_path, description, message):
    with pytest.raises(SourceError, match=message):
        open_replay(stack(tmp_path / "a.tif", THERMAL, description=description))


def test_a_stack_that_is_too_long_is_refused_and_a_cut_one_plays_up_to_the_cut(tmp_path, monkeypatch, caplog):
    path = stack(tmp_path / "a.tif", THERMAL)
    with monkeypatch.context() as patch:
        patch.setattr(tiff_stack, "MAX_PAGES", 19)
        with pytest.raises(SourceError, match="more than 19 pages"):
            open_replay(path)
    os.truncate(path, path.stat().st_size // 2)
    assert len(play(open_replay(path))[0]) == 10
    assert "ends after 10 pages" in caplog.text
