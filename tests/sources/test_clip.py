import itertools
import sys

import numpy as np
import pytest
from app_support import frames_of, write_clip

from edgetrack.sources.base import SourceError
from edgetrack.sources.clip import Clip
from edgetrack.sources.pattern import Pattern


@pytest.mark.parametrize(("name", "codec"), [("cam:1 é.avi", "MJPG"), ("a.mp4", "mp4v"), ("raw.mjpeg", "MJPG")])
def test_a_clip_lends_every_frame_with_its_time(tmp_path, monkeypatch, caplog, name, codec):
    write_clip(tmp_path / name, codec=codec)
    monkeypatch.chdir(tmp_path)
    times = []
    for read, drawn in itertools.zip_longest(frames_of(Clip(name, bgr=True)), frames_of(Pattern(frames=20))):
        assert np.abs(read.frame.astype(int) - drawn.frame).mean() < 6
        times.append(read.time)
    rate = 30 if name == "raw.mjpeg" else 25
    assert times == pytest.approx([number / rate for number in range(20)])
    assert not caplog.text


def test_a_truncated_clip_lends_what_it_has_and_says_where_it_ended(tmp_path, caplog):
    path = tmp_path / "cut.avi"
    write_clip(path, frames=40)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    count = len(list(frames_of(Clip(path, bgr=True))))
    assert 15 < count < 25
    assert f"ends after {count} frames" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.mp4", None, "No such file"),
        ("empty.mp4", "", "is empty"),
        ("junk.mp4", "junk", "not a video"),
        pytest.param("labels.txt", "10,20,30,40\n" * 999, "not a video", id="text"),
    ],
)
def test_what_is_no_video_is_named(tmp_path, name, content, message):
    pytest.importorskip("cv2")
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(SourceError, match=f"{name}.*{message}"):
        Clip(tmp_path / name)


def test_without_pyav_one_line_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(SourceError, match="pip install"):
        Clip(__file__)


def test_an_old_pyav_is_refused(monkeypatch):
    monkeypatch.setattr("av.__version__", "10.0.0")
    with pytest.raises(SourceError, match="needs PyAV 12 or later"):
        Clip(__file__)
