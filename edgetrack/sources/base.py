"""What every source of frames has in common."""

from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from edgetrack.tracking.frames import Frame


class Capture(NamedTuple):
    """One borrowed frame, valid only inside the `with` block that borrowed it."""

    frame: Frame
    time: float
    """Seconds: on the `time.monotonic` clock for a camera, from the first frame for a clip."""


class SourceError(Exception):
    """The source cannot work as set up. The message is one line that says what to do."""


class CameraDownError(SourceError):
    """The camera is absent, busy or silent. Borrowing again later may succeed."""


class Source(Protocol):
    def borrow(self) -> AbstractContextManager[Capture | None]:
        """Lend the next frame, or None at the end. A camera opens or reopens itself as needed."""

    def close(self) -> None:
        """Release everything. Safe to call twice."""
