"""Every change to the set of targets, as plain data. The same frames and commands give the same boxes."""

from typing import Literal, NamedTuple

from edgetrack.system.ranges import Range
from edgetrack.tracking.frames import Box

MAX_TARGETS = 8
MAX_ID = 2**16 - 1
IDS = Range(1, MAX_ID)
MAX_VIA = 64
MAX_FRAME_GAP_SECONDS = 0.3
"""Across a longer gap between the frames that a command names, the object is re-detected instead of tracked."""


class Command(NamedTuple):
    kind: Literal["add", "load", "drop"]
    id: int | None = None
    """None means a new id, or for a drop, every target. Adding or loading under an id in use replaces that target."""
    box: Box | None = None
    frame: int | None = None
    """The number of the earlier frame that `box` was drawn on. None is the frame that the command is applied with."""
    via: tuple[int, ...] = ()
    """The frames after `frame` through which the object is followed to the present."""
    target: bytes | None = None
    """What to load, from `Target.to_bytes`."""
    origin: Literal["api", "settings", "restart", "acquire"] = "api"

    @property
    def named_frames(self) -> tuple[int, ...]:
        return () if self.frame is None else (self.frame, *self.via)


class CommandError(ValueError):
    """A well-formed command cannot be applied in the present state. Nothing has changed."""


class UnknownTargetError(CommandError):
    pass
