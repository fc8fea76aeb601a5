import cv2
import numpy as np

from edgetrack.evaluation.formats import convert
from edgetrack.tracking.frames import frame_size


def test_conversions_agree_with_opencv_and_take_odd_sizes():
    colours = np.random.default_rng(0).integers(0, 256, (8, 9, 3), np.uint8)
    bgr = colours.repeat(2, 0).repeat(2, 1)[:-1, :-1]
    planes = convert(bgr, "yuv420")
    assert frame_size(planes) == (17, 15)
    ours = np.dstack([planes.y[::2, ::2], planes.v, planes.u])
    np.testing.assert_allclose(ours.astype(int), cv2.cvtColor(colours, cv2.COLOR_BGR2YCrCb), atol=1)
    np.testing.assert_array_equal(convert(bgr, "grey"), planes.y)
    np.testing.assert_array_equal(convert(bgr, "grey", for_peer=True), np.dstack([planes.y] * 3))
