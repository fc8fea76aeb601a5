"""What every output has in common."""

from typing import Literal, NamedTuple, Protocol, TypeAlias

from edgetrack.tracker import Result

State: TypeAlias = Literal["no_target", "tracking", "lost", "camera_down"]
TARGET_ID = 1


class Report(NamedTuple):
    """What became of one frame, or of one failed attempt to get a frame."""

    state: State
    frame: int
    """Counted from 0. While the camera is down, this and `size` stay as they last were."""
    size: tuple[int, int]
    time: float
    """Of capture, in seconds since the first report."""
    captured: float
    """The same moment on the `time.monotonic` clock."""
    target: Result | None


class OutputError(Exception):
    """An output cannot work as set up. The message is one line that says what to do."""


class Output(Protocol):
    def send(self, report: Report) -> None: ...

    def close(self) -> None:
        """Deliver what is pending and release everything. Safe to call twice."""
