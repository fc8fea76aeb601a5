"""The box of the object at a point."""

import cv2
import numpy as np
import pytest
from scenes import KINDS, overlap
from staged_scenes import Stage, mottled

from edgetrack.acquire import box_around


@pytest.mark.parametrize("kind", KINDS)
def test_the_box_fits_things_of_many_sizes_and_shapes(kind):
    found = []
    for seed, (w, h) in enumerate([(16, 16), (40, 40), (30, 80), (90, 45), (120, 130), (24, 36)]):
        box = (150 - w / 2, 115 - h / 2, w, h)
        frame = Stage(seed, 2).frame((mottled(seed) // 3 + np.uint8([10, 20, 160]) * (seed % 2), box))
        found.append(overlap(box_around(KINDS[kind](frame), (150 + w / 10, 115 - h / 10)), box))
    assert np.mean(found) > 0.7


def test_the_box_grows_with_the_frame():
    frame = Stage(0).frame((mottled(0) // 3, (100, 80, 50, 40)))
    assert overlap(box_around(cv2.resize(frame, None, fx=6, fy=6), (750, 600)), (600, 480, 300, 240)) > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (241, 323, 4), (30, 40, 1)])
def test_any_point_in_any_frame_gives_a_box_inside_it(shape):
    height, width = shape[:2]
    for frame in np.zeros(shape, np.uint8), np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8):
        for point in (0, 0), (width, height), (width // 2, 0):
            x, y, w, h = box_around(frame, point)
            assert 0 <= x < x + w <= width
            assert 0 <= y < y + h <= height


@pytest.mark.parametrize(
    ("point", "error"), [((400, 10), "inside the 320x240"), ((0.5, 0.5), "in pixels"), ((1, 2, 3), "two numbers")]
)
def test_a_bad_point_is_refused(point, error):
    with pytest.raises(ValueError, match=error):
        box_around(Stage(0).frame(), point)
