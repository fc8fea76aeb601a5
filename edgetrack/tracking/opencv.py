"""The tracker behind OpenCV's interface, so that a program written for `cv2.TrackerCSRT_create()` changes one line.

tracker = edgetrack.Tracker_create()
tracker.init(first_frame, box)
ok, box = tracker.update(frame)
"""

import copy
from collections.abc import Iterable

from edgetrack.tracking.frames import Frame
from edgetrack.tracking.methods import DEFAULT_METHOD
from edgetrack.tracking.tracker import Tracker


class OpenCVTracker:
    """The names of the methods and of their arguments are OpenCV's."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._confidence = 0.0

    def __copy__(self) -> "OpenCVTracker":
        return OpenCVTracker(copy.copy(self._tracker))

    def init(self, image: Frame, boundingBox: Iterable[float]) -> None:  # noqa: N803
        self._confidence = self._tracker.init(image, boundingBox).confidence

    def update(self, image: Frame) -> tuple[bool, tuple[int, int, int, int]]:
        """Return True and the box in whole pixels, or False and zeros while the target is lost."""
        result = self._tracker.update(image)
        self._confidence = result.confidence
        if result.state == "lost":
            return False, (0, 0, 0, 0)
        x, y, w, h = map(round, result.box)
        return True, (x, y, max(w, 1), max(h, 1))

    def getTrackingScore(self) -> float:  # noqa: N802
        """The last frame's confidence, from 0 to 1."""
        return self._confidence


def Tracker_create(  # noqa: N802
    *, method: str = DEFAULT_METHOD, preset: str | None = None, components: int | None = None, seed: int = 0
) -> OpenCVTracker:
    """A stand-in for `cv2.TrackerCSRT_create()`. The settings are those of `edgetrack.Tracker`."""
    return OpenCVTracker(Tracker(method, preset, components, seed))
