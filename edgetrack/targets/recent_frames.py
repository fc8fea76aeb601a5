"""Copies of the last second's frames, so that a late detection can start its target in its own frame."""

from edgetrack.media.capture import Capture
from edgetrack.tracking.correction import OLDEST_SECONDS, is_too_old
from edgetrack.tracking.frames import copy_of, planes_of

_MOST_BYTES = 32 << 20
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.025, 0.24  # Seconds.
_CATCH_UP_INTERVAL = 0.06


class RecentFrames:
    """Large frames are kept farther apart."""

    def __init__(self) -> None:
        self._frames: dict[int, Capture] = {}

    def keep(self, number: int, capture: Capture) -> None:
        self._frames = {key: each for key, each in self._frames.items() if not is_too_old(each.time, capture.time)}
        share = sum(plane.nbytes for plane in planes_of(capture.frame)) / _MOST_BYTES
        interval = min(max(OLDEST_SECONDS * share, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        if all(capture.time - each.time >= interval for each in self._frames.values()):
            self._frames[number] = Capture(copy_of(capture.frame), capture.time)

    def since(self, time: float) -> dict[int, Capture]:
        """By number: the frame nearest that time, and enough later ones to track through. Empty if it is too early."""
        if not self._frames or time < next(iter(self._frames.values())).time - _SHORTEST_INTERVAL:
            return {}
        last = min(self._frames, key=lambda number: abs(self._frames[number].time - time))
        chain = {last: self._frames[last]}
        for number, capture in self._frames.items():
            if capture.time - chain[last].time >= _CATCH_UP_INTERVAL:
                chain[last := number] = capture
        return chain
