"""What every output has in common."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol, TypeAlias

from edgetrack.commands import Command, Identity
from edgetrack.media.capture import Capture
from edgetrack.system.errors import EdgetrackError
from edgetrack.tracking.tracker import Result

State: TypeAlias = Literal["no_target", "tracking", "lost", "camera_down"]


class Report(NamedTuple):
    """The result of one frame, or of one failed attempt to get a frame."""

    state: State
    """With targets, the state of the first."""
    frame: int
    """Counted from 0. While the camera is down, this and `size` stay as they last were."""
    size: tuple[int, int]
    time: float
    """Of capture, in seconds since the first report, or since a clip's frame 0."""
    captured: float
    """The same moment on the `time.monotonic` clock."""
    targets: dict[int, Result]
    """By rising id."""
    commands: tuple[Command, ...] = ()
    """Those applied since the last report, in order."""
    capture: Capture | None = None
    """What the trackers were given. It is lent for the call to `send` alone: to keep it, copy it."""
    identities: Mapping[int, Identity] = MappingProxyType({})
    focal: float | None = None
    """The focal length in the frame's pixels, if it is known."""

    def identity(self, number: int) -> Identity:
        return self.identities.get(number, Identity())


class OutputError(EdgetrackError):
    """An output cannot work as set up."""


class Output(Protocol):
    def send(self, report: Report) -> None: ...

    def close(self) -> None:
        """Send what is pending and release everything. Safe to call twice."""
