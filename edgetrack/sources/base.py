"""What every source of frames has in common."""

from contextlib import AbstractContextManager
from typing import Protocol

from edgetrack.media.capture import Capture
from edgetrack.system.errors import EdgetrackError

LONGEST_WAIT = 0.4
"""Seconds that a live source waits in one `borrow`. Closing can take as long again, and SIGTERM allows one second."""


class SourceError(EdgetrackError):
    """The source cannot work as set up."""


class CameraDownError(SourceError):
    """The camera is absent, busy or silent. Borrowing again later may succeed."""


class FramePendingError(CameraDownError):
    """No frame yet, but none is overdue: the camera is starting or slow. Borrow again at once."""


class Source(Protocol):
    def borrow(self) -> AbstractContextManager[Capture | None]:
        """Lend the next frame, or None at the end. A camera opens or reopens itself as needed."""

    def close(self) -> None:
        """Release everything. Safe to call twice."""
