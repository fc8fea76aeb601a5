import cv2
import numpy as np
import pytest

from edgetrack.evaluation.adapters import PeerError
from edgetrack.evaluation.peers import OpenCvAdapter


def test_a_peer_gets_a_whole_box_inside_the_frame_and_keeps_it_while_lost():
    class Blind:
        def init(self, frame, box):
            given.append(box)

        def update(self, frame):
            return False, (0, 0, 0, 0)

    given, frame = [], np.zeros((40, 40, 3), np.uint8)
    adapter = OpenCvAdapter(Blind, cv2.error)
    adapter.start(frame, (-3.2, 30.4, 20, 20), 0)
    assert given == [(0, 30, 17, 10)]
    assert adapter.step(frame, 0)[:2] == ((-3.2, 30.4, 20, 20), True)
    with pytest.raises(PeerError, match="at least 6 pixels"):
        adapter.start(frame, (5, 5, 3, 3), 0)
