import numpy as np
import pytest
from app_support import RESULT, output_of
from footage_support import SCENE, difference, play

from edgetrack import YUV420
from edgetrack.evaluation.formats import convert
from edgetrack.outputs.base import OutputError
from edgetrack.outputs.video import CODECS, COLOURS, AnnotatedVideo, Annotation, annotate
from edgetrack.sources.clip import Clip
from edgetrack.tracking.frames import LimitedRangeYUV420

cv2 = pytest.importorskip("cv2")

ANNOTATION = Annotation(1, RESULT._replace(box=(30, 24, 40, 30)))


@pytest.mark.parametrize("suffix", CODECS)
def test_the_video_holds_every_annotated_frame(tmp_path, suffix):
    video = AnnotatedVideo(tmp_path / f"a{suffix}", 30000 / 1001)
    for frame in SCENE:
        video.write(frame[:63, :95], [ANNOTATION])
    video.close()
    video.close()
    frames, times = play(Clip(tmp_path / f"a{suffix}"))
    assert difference(frames, np.array([annotate(frame[:63, :95], [ANNOTATION]) for frame in SCENE])) < 10
    assert times[-1] == pytest.approx(19 / 29.97, abs=0.001)


def test_each_fact_shows_and_the_frame_is_left_alone():
    frame = np.zeros((120, 160, 3), np.uint8)
    annotations = [
        ANNOTATION,
        ANNOTATION._replace(id=2),
        ANNOTATION._replace(blocks=[(35, 30, 10, 10)]),
        Annotation(1, ANNOTATION.result._replace(confidence=0.5)),
        Annotation(1, ANNOTATION.result._replace(state="lost")),
    ]
    pictures = [annotate(frame, [annotation]) for annotation in annotations]
    assert len({picture.tobytes() for picture in pictures}) == len(annotations)
    assert pictures[0][53, 69].tolist() == list(COLOURS["tracking"])
    assert pictures[-1][53, 69].tolist() == list(COLOURS["lost"])
    assert not pictures[0][27:51, 33:67].any()
    assert not frame.any()


def test_a_target_outside_the_frame_keeps_its_label():
    assert annotate(np.zeros((120, 160), np.uint8), [Annotation(1, RESULT._replace(box=(900, -900, 5, 5)))]).any()


@pytest.mark.parametrize("kind", [YUV420, LimitedRangeYUV420])
def test_yuv_of_either_range_keeps_its_colours_at_an_odd_size(kind):
    limited = YUV420.from_buffer(cv2.cvtColor(SCENE[0], cv2.COLOR_BGR2YUV_I420), 96)
    y, u, v = convert(SCENE[0], "yuv420") if kind is YUV420 else limited
    assert difference(annotate(kind(y[:63, :95], u, v), []), SCENE[0]) < 6
    for level in (0, 255) if kind is YUV420 else (16, 235):
        flat = annotate(kind(np.full_like(y, level), *[np.full_like(u, 128)] * 2), [])
        assert (flat == 255 * (level > 128)).all()


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "a.mp4"
    late = AnnotatedVideo(path, 30)
    path.write_text("mine")
    with pytest.raises(OutputError, match="already exists"):
        AnnotatedVideo(path, 30)
    with pytest.raises(OutputError, match="File exists"):
        late.write(SCENE[0], [])
    with pytest.raises(OutputError, match="must end in one of"):
        AnnotatedVideo(tmp_path / "a.gif", 30)
    video = AnnotatedVideo(path, 30, overwrite=True)
    assert path.read_text() == "mine"
    video.write(SCENE[0], [])
    with pytest.raises(OutputError, match="from 96x64 to 96x10"):
        video.write(SCENE[0, :10], [])
    video.close()
    assert len(play(Clip(path))[0]) == 1


def test_a_video_that_did_not_fit_is_reported(tmp_path):
    program = """
import resource, sys, pathlib
from footage_support import SCENE
from edgetrack.outputs.video import CODECS, AnnotatedVideo, OutputError
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
for suffix in CODECS:
    video = AnnotatedVideo(pathlib.Path(sys.argv[1] + suffix), 30)
    for frame in [*SCENE] * 3:
        video.write(frame, [])
    try:
        video.close()
    except OutputError as error:
        print(error)
"""
    assert output_of("-c", program, tmp_path / "a").count("was not written in full") == len(CODECS)
