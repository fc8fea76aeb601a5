"""Choose a target with nobody there. Offer each frame to an acquirer until it returns a box."""

from typing import Protocol

from edgetrack.acquire.centre import Centre, centre_box
from edgetrack.acquire.motion import Motion
from edgetrack.tracking.frames import Box, Frame

__all__ = ["LONG_LOSS", "Acquirer", "Centre", "Motion", "centre_box"]

LONG_LOSS = 10.0
"""Seconds after which motion looks for another target, and gives up one that it chose itself."""


class Acquirer(Protocol):
    def offer(self, frame: Frame, time: float) -> Box | None:
        """Return a box in this frame to start on, or None to wait. `time` is in seconds, on any clock."""

    def reset(self) -> None:
        """Forget all frames so far."""
