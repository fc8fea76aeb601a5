"""Choose a box: from a point, or with nobody there, by offering each frame to an acquirer until it returns one."""

__lazy_modules__ = ["edgetrack.acquire.extent"]  # From Python 3.15, this spares most runs its memory.

from typing import Protocol

from edgetrack.acquire.centre import Centre, centre_box
from edgetrack.acquire.extent import box_around
from edgetrack.acquire.motion import Motion
from edgetrack.tracking.frames import Box, Frame

__all__ = ["Acquirer", "Centre", "Motion", "box_around", "centre_box"]


class Acquirer(Protocol):
    def offer(self, frame: Frame, time: float) -> Box | None:
        """Return a box in this frame to start on, or None to wait. `time` is in seconds, on any clock."""

    def reset(self) -> None:
        """Forget all frames so far."""
