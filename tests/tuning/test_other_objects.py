from types import SimpleNamespace

import numpy as np

from edgetrack import YUV420
from tuning.extent.other_objects import objects_in


def test_a_detectors_boxes_are_centred_and_those_too_small_or_large_are_left_out():
    frame = YUV420(np.zeros((120, 160), np.uint8), *np.zeros((2, 60, 80), np.uint8))
    corners = (10, 20, 40, 60), (10, 20, 14, 60), (0, 0, 150, 100)
    detections = [{"box": dict(zip(("xmin", "ymin", "xmax", "ymax"), each, strict=True))} for each in corners]
    found = objects_in(SimpleNamespace(frames=[frame] * 9), lambda image: detections)
    assert [(other.box.tolist(), other.weight) for other in found] == [([25, 40, 30, 40], 0.5)] * 4
