"""Follow the strongest part of a blob on trial, for a thing that is waved about and never keeps its blob's shape.

A plant swings to and fro along one arc. A thing in a hand goes both across and along.
"""

import math

import numpy as np

from edgetrack.tracking.boxes import centre_of
from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.tracker import Tracker

_LONGEST_SECONDS, _STILL_SECONDS, _LOST_SECONDS = 8.0, 1.5, 0.7
_LEAST_SAMPLES = 8
_LEAST_LENGTH, _LEAST_BREADTH, _WIDEST_SWING = 0.08, 0.03, 0.3  # Of the path, as shares of the frame's longer side.
_DETOUR = 1.4  # A straighter path is that of a passing thing, whose whole blob makes a better box.
_LEAST_CONFIDENCE = 0.8


class Probe:
    def __init__(self, frame: Frame, box: Box, time: float, frame_side: int) -> None:
        self._tracker = Tracker(preset="fast")
        self._result = self._tracker.init(frame, box, time)
        self._frame_side, self._started, self._seen = frame_side, time, time
        self._path = [centre_of(box)]
        self._solid_votes = 0

    @property
    def box(self) -> Box:
        return self._result.box

    def follow(self, frame: Frame, time: float) -> bool:
        """Return False once it is not worth following."""
        self._result = self._tracker.update(frame, time)
        if self._is_sure:
            self._path.append(centre_of(self.box))
            self._seen = time
        age = time - self._started
        is_still = age > _STILL_SECONDS and self._path_extents()[0] < _LEAST_BREADTH
        return age < _LONGEST_SECONDS and time - self._seen < _LOST_SECONDS and not is_still

    def is_waved(self) -> bool:
        if not self._is_sure or len(self._path) < _LEAST_SAMPLES:
            return False
        length, breadth = self._path_extents()
        steps = np.diff(self._path, axis=0) / self._frame_side
        has_turned_back = bool(np.hypot(*steps.T).sum() >= _DETOUR * length)
        return has_turned_back and (length >= _WIDEST_SWING or (length >= _LEAST_LENGTH and breadth >= _LEAST_BREADTH))

    def vote(self, looks_like_light: bool) -> bool:
        """Count this sample, and return whether most looked solid. Asked often enough, a shadow would pass once."""
        self._solid_votes += -1 if looks_like_light else 1
        return self._solid_votes > 0

    @property
    def _is_sure(self) -> bool:
        return self._result.state == "tracking" and self._result.confidence >= _LEAST_CONFIDENCE

    def _path_extents(self) -> tuple[float, float]:
        """Along its main axis, and across the arc that fits it best."""
        x, y = (np.array(self._path) - np.mean(self._path, axis=0)).T / self._frame_side
        angle = math.atan2(2 * (x * y).sum(), (x * x - y * y).sum()) / 2
        along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
        bend = along**2 - (along**2).mean()
        across = across - bend * (bend * across).sum() / ((bend * bend).sum() + 1e-12)
        return float(np.ptp(along)), float(np.ptp(across))
