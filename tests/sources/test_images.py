import sys

import cv2
import numpy as np
import pytest

from edgetrack.sources import footage, image_files
from edgetrack.sources.base import SourceError
from edgetrack.sources.images import IMAGE_SUFFIXES, Images, list_images

NOISE = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


def encoded(suffix, pixels=NOISE):
    return cv2.imencode(suffix, pixels[..., 0] if suffix == ".pgm" else pixels)[1].tobytes()


def play(source):
    while True:
        with source.borrow() as capture:
            if capture is None:
                return
            yield capture


def test_images_play_in_natural_order_and_other_files_are_ignored(tmp_path):
    for number, name in enumerate(["f1.png", "F2.PNG", "f09.bmp", "f10.Png", "g².png"]):
        (tmp_path / name).write_bytes(encoded(".png", np.full((4, 6, 3), number, np.uint8)))
    for name in ("._f1.png", "Thumbs.db", "f3.txt"):
        (tmp_path / name).write_text("other")
    (tmp_path / "f4.png").mkdir()
    assert [(c.frame[0, 0, 0], c.time) for c in play(Images(tmp_path, rate=4))] == [(n, n / 4) for n in range(5)]
    part = Images(list_images(tmp_path)[3:])
    first = next(play(part))
    part.close()
    assert (first.frame[0, 0, 0], first.time, list(play(part))) == (3, 0, [])


def test_grey_transparent_and_16_bit_images_all_become_bgr(tmp_path):
    grey = NOISE[..., 0]
    for number, pixels in enumerate([grey, np.dstack([grey] * 4), grey.astype(np.uint16) * 257]):
        (tmp_path / f"{number}.png").write_bytes(encoded(".png", pixels))
    np.testing.assert_array_equal([capture.frame for capture in play(Images(tmp_path))], [np.dstack([grey] * 3)] * 3)


def test_a_photograph_taken_sideways_is_turned_upright(tmp_path):
    exif = b"Exif\0\0MM\0*" + bytes.fromhex("00000008 0001 0112 0003 00000001 00060000 00000000")
    jpeg = encoded(".jpg")
    (tmp_path / "1.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:])
    assert next(play(Images(tmp_path))).frame.shape == (40, 24, 3)


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_each_format_plays_up_to_the_size_limit(tmp_path, monkeypatch, suffix):
    (tmp_path / f"1{suffix}").write_bytes(encoded(suffix))
    monkeypatch.setattr(footage, "MAX_SIDE", 40)
    assert next(play(Images(tmp_path))).frame.shape == NOISE.shape
    monkeypatch.setattr(footage, "MAX_SIDE", 39)
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("the header should have been enough"))
    with pytest.raises(SourceError, match="is 40x24; a frame may be at most 39 pixels"):
        Images(tmp_path).borrow()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"some text", "is not an image"),
        (encoded(".jpg")[:30], "is cut short"),
        (encoded(".jpg")[:-300], "is cut short"),
        (encoded(".png")[:-300], "is cut short"),
        (encoded(".png", NOISE[:20]), "is 40x20, but the images before it are 40x24"),
        (bytes(5000), "is larger than"),
    ],
    ids=["empty", "text", "cut header", "cut jpeg", "cut png", "other size", "huge"],
)
def test_a_bad_image_is_named_after_the_good_ones_have_played(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(image_files, "MAX_IMAGE_BYTES", 4999)
    (tmp_path / "1.jpg").write_bytes(encoded(".jpg"))
    (tmp_path / "2.jpg").write_bytes(data)
    captures = play(Images(tmp_path))
    assert next(captures).time == 0
    with pytest.raises(SourceError, match=f"2.jpg {message}"):
        next(captures)


@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_a_header_that_claims_a_huge_image_is_refused_quietly_and_undecoded(tmp_path, monkeypatch, recwarn, side):
    (tmp_path / "1.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    monkeypatch.setattr(cv2, "imdecode", lambda *_: pytest.fail("the header should have been enough"))
    with pytest.raises(SourceError, match="at most 8192 pixels"):
        Images(tmp_path).borrow()
    assert not recwarn


def test_a_thumbnails_end_marker_does_not_hide_a_cut(tmp_path):
    jpeg, thumbnail = encoded(".jpg"), b"Exif\0\0" + encoded(".jpg", NOISE[:8, :8])
    whole = jpeg[:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + jpeg[2:]
    (tmp_path / "1.jpg").write_bytes(whole)
    (tmp_path / "2.jpg").write_bytes(whole[:-300])
    captures = play(Images(tmp_path))
    assert next(captures).frame.shape == NOISE.shape
    with pytest.raises(SourceError, match=r"2\.jpg is cut short"):
        next(captures)


def test_without_pillow_one_line_says_how_to_get_it(tmp_path, monkeypatch):
    (tmp_path / "1.png").write_bytes(encoded(".png"))
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(SourceError, match=r"needs Pillow.*pip install pillow"):
        Images(tmp_path).borrow()


def test_a_missing_folder_image_or_decoder_is_named(tmp_path, monkeypatch):
    with pytest.raises(SourceError, match="nowhere: No such file"):
        Images(tmp_path / "nowhere")
    with pytest.raises(SourceError, match="holds no images"):
        Images(tmp_path)
    (tmp_path / "1.png").symlink_to("gone.png")
    with pytest.raises(SourceError, match=r"1\.png: No such file"):
        Images(tmp_path).borrow()
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(SourceError, match="needs OpenCV"):
        Images(tmp_path).borrow()
