import numpy as np
import pytest

from edgetrack.evaluation.formats import convert
from edgetrack.media.annotation import COLOURS, Annotation, draw
from edgetrack.tracking.frames import planes_of

TARGET = Annotation(1, "tracking", 0.875, (30, 24, 40, 30))


def drawn(annotation, kind="bgr", size=(120, 160)):
    frame = convert(np.zeros((*size, 3), np.uint8), kind)
    draw(frame, [annotation])
    return frame


def test_each_fact_shows_and_the_inside_is_left_alone():
    changes = [{}, {"id": 2}, {"blocks": [(35, 30, 10, 10)]}, {"confidence": 0.5}, {"state": "lost"}]
    pictures = [drawn(TARGET._replace(**change)) for change in changes]
    assert len({picture.tobytes() for picture in pictures}) == len(changes)
    assert pictures[0][53, 69].tolist() == list(COLOURS["tracking"])
    assert pictures[-1][53, 69].tolist() == list(COLOURS["lost"])
    assert not pictures[0][25:53, 31:69].any()


@pytest.mark.parametrize("kind", ["grey", "yuv420"])
def test_other_kinds_of_frame_get_the_same_colour(kind):
    wanted = convert(np.full((2, 2, 3), COLOURS["tracking"], np.uint8), kind)
    for plane, level, step in zip(planes_of(drawn(TARGET, kind)), planes_of(wanted), (1, 2, 2), strict=False):
        assert int(plane[54 // step, 50 // step]) == pytest.approx(int(level[0, 0]), abs=1)


@pytest.mark.parametrize("kind", ["bgr", "grey", "yuv420"])
@pytest.mark.parametrize("size", [(120, 160), (9, 11), (901, 1201)])
@pytest.mark.parametrize("box", [(9000, -9000, 5, 5), (-90, -90, 20, 20), (-3, 3, 9000, 0.1)])
def test_a_target_anywhere_keeps_its_label(kind, size, box):
    assert planes_of(drawn(TARGET._replace(box=box), kind, size))[0].any()
